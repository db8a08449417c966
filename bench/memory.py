"""Reports on memory. There may be no hardware to record, so page faults are dressed up as loads."""

import random
import struct
from collections.abc import Iterator

from harness import Bench, Row, medians, ratio_row

FAULTS = """
import mmap
for _ in range(250):
    with mmap.mmap(-1, 2000 << 12) as pages:
        pages[::4096] = bytes(2000)
"""
SAMPLE, LOAD, STORE, HIT, HITM = 9, 2, 4, 2 << 5, 0x10 << 19
SOURCES = [LOAD | HIT | 8 << 5] * 6 + [STORE | HIT | 8 << 5, LOAD | HIT | 0x20 << 5,
                                       LOAD | HIT | 0x80 << 5, LOAD | HIT | 0x40 << 5 | HITM]


def make_recording(bench: Bench) -> None:
    bench.perf_record("-e", "page-faults", "-c1", "-m", "4096", "-dW", "--sample-cpu", "python3",
                      "-c", FAULTS)
    data = bytearray((bench.directory / "perf.data").read_bytes())
    at, size = struct.unpack_from("QQ", data, 40)
    end, choose = at + size, random.Random(1)
    while at < end:
        kind, _, length = struct.unpack_from("IHH", data, at)
        at += length
        if kind == SAMPLE:  # It ends with the latency and the source.
            struct.pack_into("QQ", data, at - 16, choose.randrange(5, 400), choose.choice(SOURCES))
    (bench.directory / "perf.data").write_bytes(data)


def memory_reports(bench: Bench) -> Iterator[Row]:
    make_recording(bench)
    for verb in ("mem", "c2c"):
        ours, theirs = medians(
            3, lambda: bench.run([bench.sear, verb, "report", "perf.data"]).seconds * 1e3,
            lambda: bench.run(["perf", verb, "report", "--stdio"]).seconds * 1e3)
        yield ratio_row(f"{verb} report on 500,000 samples", ours, theirs, "ms", 1 / 2)


BENCHMARKS = [memory_reports]
