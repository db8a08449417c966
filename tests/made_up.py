"""Writes a .sear file from docs/file-format.md alone, for events that need other hardware."""

import struct
import subprocess

KINDS = {"strings": 1, "events": 2, "modules": 3, "functions": 5, "locations": 6, "frames": 7,
         "stacks": 9, "threads": 12, "samples": 15, "totals": 16}


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def plain(values):
    return b"".join(map(number, values))


def ids(values):
    return plain(2 * value for value in values)


def deltas(values):
    steps = [after - before for before, after in zip([0, *values], values)]
    return plain(2 * step if step >= 0 else -2 * step - 1 for step in steps)


def section(kind, rows, *columns):
    return plain([KINDS[kind], rows, len(columns)]) + b"".join(
        number(len(column)) + column for column in columns)


def write(path, samples):
    """Each sample is (event, function, period)."""
    events, functions = (list(dict.fromkeys(s[i] for s in samples)) for i in range(2))
    strings = ["app", *events, *functions]
    each = range(1, len(functions) + 1)
    chunk = b"".join([
        section("strings", len(strings), b"".join(text.encode() + b"\0" for text in strings)),
        section("events", len(events), ids(strings.index(event) + 1 for event in events)),
        section("modules", 1, ids([1])),
        section("functions", len(each), ids(strings.index(name) + 1 for name in functions),
                ids(1 for _ in each)),
        section("locations", len(each), ids(each)),
        section("frames", len(each), ids(each)),
        section("stacks", len(each), ids(0 for _ in each), ids(each)),
        section("threads", 1, deltas([7]), deltas([7]), ids([1])),
        section("samples", len(samples), deltas(range(len(samples))),
                deltas([s[2] for s in samples]), ids(functions.index(s[1]) + 1 for s in samples),
                ids(1 for _ in samples), b"", ids(events.index(s[0]) for s in samples)),
        section("totals", 7, plain([0, 0, 0, 0, 0, 0, 1]))])
    packed = subprocess.run(["zstd", "-c"], input=chunk, stdout=subprocess.PIPE, check=True).stdout
    path.write_bytes(struct.pack("<II4sI", 0x184D2A5E, 8, b"SEAR", 1) + packed)
