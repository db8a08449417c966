"""Reading what other tools recorded."""

import os
from collections.abc import Iterator

from harness import Bench, Row, medians, ratio_row
from recording import CLANG

TEXT_SIZE = 119_000_000


def fold_ms(bench: Bench, name: str) -> float:
    return bench.run([bench.sear, "fold", "-o", os.devnull, name]).seconds * 1e3


def fold_perf(bench: Bench) -> Iterator[Row]:
    bench.perf_record("-F", "999", "--call-graph", "dwarf", "--", *CLANG)
    script = ["perf", "script", "--no-inline"]
    ours, theirs = medians(5, lambda: fold_ms(bench, "perf.data"),
                           lambda: bench.run(script).seconds * 1e3)
    yield ratio_row("perf's DWARF recording to folded stacks", ours, theirs, "ms", 1 / 5)

    text = bench.run(script).output
    (bench.directory / "script.txt").write_text(text * round(TEXT_SIZE / len(text)))
    os.sync()
    ours, theirs = medians(9, lambda: fold_ms(bench, "script.txt"),
                           lambda: bench.run(["wc", "-l", "script.txt"]).seconds * 1e3)
    yield ratio_row("Folding 119 MB of perf script text (wc -l)", ours, theirs, "ms", 5)


BENCHMARKS = [fold_perf]
