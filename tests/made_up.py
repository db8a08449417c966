"""Writes .sear files from docs/file-format.md alone, for what no machine here would record."""

import struct
import subprocess

HEADER = struct.pack("<II4sI", 0x184D2A5E, 8, b"SEAR", 1)


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def plain(values):
    return b"".join(map(number, values))


def ids(values):
    return plain(2 * value for value in values)


def deltas(values):
    steps = [after - before for before, after in zip([0, *values], values)]
    return plain(2 * step if step >= 0 else -2 * step - 1 for step in steps)


TABLES = {
    "events": (2, ids, plain, plain, plain, plain, plain),
    "modules": (3, ids, ids, plain, plain, plain),
    "notes": (4, ids, ids, ids),
    "functions": (5, ids, ids, deltas),
    "locations": (6, ids, ids, plain, ids),
    "frames": (7, ids, plain),
    "renames": (8, ids, ids),
    "stacks": (9, ids, ids),
    "labels": (10, ids, ids, plain, plain, ids),
    "branches": (11, ids, ids, ids, plain, plain),
    "threads": (12, deltas, deltas, ids),
    "code": (13, ids, ids, deltas),
    "measures": (14, ids, deltas, plain),
    "samples": (15, deltas, deltas, ids, ids, plain, ids, plain, plain, ids, ids),
}


def section(kind, rows, *columns):
    return plain([kind, rows, len(columns)]) + b"".join(
        number(len(column)) + column for column in columns)


def chunk(**tables):
    """A finished recording. A row may hold text for the id of a string, and may stop early."""
    strings = {"": 0}
    sections = []
    for name, (kind, *codings) in TABLES.items():
        rows = [[strings.setdefault(cell, len(strings)) if isinstance(cell, str) else cell
                 for cell in row] + [0] * len(codings) for row in tables.get(name, [])]
        if rows:
            sections.append(section(kind, len(rows), *(
                coding(column) for coding, column in zip(codings, zip(*rows)))))
    text = b"".join(string.encode() + b"\0" for string in strings if string)
    return b"".join([section(1, len(strings) - 1, text), *sections,
                     section(16, 7, plain([0, 0, 0, 0, 0, 0, 1]))])


def packed(contents):
    return subprocess.run(["zstd", "-c"], input=contents, stdout=subprocess.PIPE, check=True).stdout


def write(path, samples):
    """Each sample is (event, function, period)."""
    events, functions = (list(dict.fromkeys(s[i] for s in samples)) for i in range(2))
    each = range(1, len(functions) + 1)
    path.write_bytes(HEADER + packed(chunk(
        events=[(name,) for name in events], modules=[("app",)],
        functions=[(name, 1) for name in functions], locations=[(row,) for row in each],
        frames=[(row,) for row in each], stacks=[(0, row) for row in each], threads=[(7, 7, "app")],
        samples=[(time, period, functions.index(function) + 1, 1, 0, events.index(event))
                 for time, (event, function, period) in enumerate(samples)])))
