"""Counting."""

from collections.abc import Iterator

from harness import Bench, Row, medians, ratio_row


def stat(bench: Bench) -> Iterator[Row]:
    ours, theirs = medians(51, lambda: bench.run([bench.sear, "stat", "true"]).seconds * 1e3,
                           lambda: bench.run(["perf", "stat", "true"]).seconds * 1e3)
    yield ratio_row("stat true", ours, theirs, "ms", 1 / 2)


BENCHMARKS = [stat]
