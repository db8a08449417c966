"""Tracing a million system calls. Each figure is what dd's own run gains, by dd's own clock."""

import re
from collections.abc import Iterator

from harness import Bench, Row, medians, ratio_row

DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000"]
TIMING = """
tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @start[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /pid == cpid/ { @ns[args->id] = stats(nsecs - @start[tid]); }
"""
# The peers need tracefs, which is mounted where only they see it.
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh"]


def dd_ms(bench: Bench, *command: str) -> float:
    bench.run(command)
    said = (bench.directory / "stderr").read_text()
    return float(re.findall(r"copied, ([\d.]+) s", said)[0]) * 1e3


def call_summary(bench: Bench) -> Iterator[Row]:
    bare, ours, theirs = medians(
        5, lambda: dd_ms(bench, *DD), lambda: dd_ms(bench, bench.sear, "trace", "-s", *DD),
        lambda: dd_ms(bench, *WITH_TRACEFS, "bpftrace", "-e", TIMING, "-c",
                      f"/usr/bin/{' '.join(DD)}"))
    yield ratio_row("Added by a summary of a million calls", ours - bare, theirs - bare, "ms",
                    1 / 2)


def call_lines(bench: Bench) -> Iterator[Row]:
    def whole_ms(*command: str) -> float:
        return bench.run(command).seconds * 1e3

    bare, ours = medians(5, lambda: whole_ms(*DD),
                         lambda: whole_ms(bench.sear, "trace", "-o", bench.fresh("calls"), *DD))
    with open(bench.directory / "calls") as lines:
        shown = sum("</dev/" in line and "count: 1)" in line for line in lines)
    theirs = whole_ms(*WITH_TRACEFS, "perf", "trace", "-o", bench.fresh("calls"), *DD)
    yield ratio_row("Added by printing them, until the last", ours - bare, theirs - bare, "ms",
                    1 / 8)
    yield Row("Calls printed", f"{shown:,}", "", "", "1,000,000", shown == 1_000_000)


BENCHMARKS = [call_summary, call_lines]
