"""Right answers, the cost of recording, and the wait for a flame graph."""

import os
import re
import subprocess
import time
from collections.abc import Iterator

from harness import Bench, Row, medians, ratio_row

CLANG = ["clang++", "-O2", "-c", "templates.cpp", "-o", os.devnull]
PROGRAMS = [
    ("clang", CLANG, os.devnull, 97.0),
    ("sqlite3", ["sqlite3", ":memory:"], "index.sql", 99.5),
    ("CPython", ["python3", "parse.py"], os.devnull, 99.5),
]
PERF_LARGEST_COPY = ["-m", "1024", "--call-graph", "dwarf,65528"]


def perf_whole_percent(bench: Bench) -> float:
    """perf does not say, so count the stacks that pass through the start of a program."""
    script = bench.run(["perf", "script", "--no-inline", "-F", "tid,ip,sym"]).output
    stacks = script.strip().split("\n\n")
    whole = sum(bool(re.search(r" (__libc_start_main|_dl_start|start_thread)", stack))
                for stack in stacks)
    return 100 * whole / len(stacks)


def whole_stacks(bench: Bench) -> Iterator[Row]:
    for name, command, stdin, least in PROGRAMS:
        bench.record("--", *command, ordinary=True, stdin=stdin)
        info = bench.info()
        ours = 100 * info["complete"] / info["samples"]
        bench.perf_record("-F", "999", "--call-graph", "dwarf", "--", *command, stdin=stdin)
        yield Row(f"Whole stacks, {name}, any user", f"{ours:.2f}%",
                  f"{perf_whole_percent(bench):.1f}%", "", f">= {least}%", ours >= least)


def shares(bench: Bench) -> Iterator[Row]:
    run = bench.record("--", bench.build("split.c"), ordinary=True)
    folded = [line.rsplit(" ", 1) for line in bench.run([bench.sear, "fold"]).output.splitlines()]
    total = sum(int(weight) for _, weight in folded)
    worst = 100 * max(
        abs(sum(int(weight) for stack, weight in folded if leaf in stack) / total
            - run.figure(leaf))
        for leaf in ("shallow_leaf", "deep_leaf", "wide_leaf"))
    yield Row("Worst share of split.c", f"{worst:.2f} points", "", "", "<= 2", worst <= 2)
    size = bench.size("profile.sear") / bench.info()["samples"]
    yield Row("File size, split.c", f"{size:.1f} B/sample", "", "", "<= 8 B", size <= 8)


def pause_row(bench: Bench, ordinary: bool) -> Row:
    plain, framed = bench.build("pause.c"), bench.build("pause.c", "-fno-omit-frame-pointer")
    ours, theirs = medians(
        7,
        lambda: bench.record("-F", "4999", plain, "50", "1", ordinary=ordinary)
        .figure("median_pause_us"),
        lambda: bench.perf_record("-F", "4999", "-g", framed, "50", "1").figure("median_pause_us"))
    return ratio_row(f"Pause per sample, {'any user' if ordinary else 'with BPF'}", ours, theirs,
                     "us", 1.2 if ordinary else 1)


def pause(bench: Bench) -> Iterator[Row]:
    yield pause_row(bench, ordinary=True)


def own_cpu_row(bench: Bench, ordinary: bool, *flags: str, seconds: int = 2) -> Row:
    command = ["-F", "4999", bench.build("pause.c", *flags), "50", str(seconds)]
    samples = 4999 * seconds
    ours, theirs = medians(
        5 if seconds == 2 else 3,
        lambda: bench.record(*command, ordinary=ordinary).own_cpu_seconds * 1e6 / samples,
        lambda: bench.perf_record(*PERF_LARGEST_COPY, *command).own_cpu_seconds * 1e6 / samples)
    who = " ".join(["any user" if ordinary else "with BPF", *flags])
    return ratio_row(f"Recorder's CPU per sample, {seconds} s, {who}", ours, theirs, "us", 1 / 8)


def own_cpu(bench: Bench) -> Iterator[Row]:
    yield own_cpu_row(bench, True)
    yield own_cpu_row(bench, True, "-static")  # Then there is no debug file of libc's to inflate.
    yield own_cpu_row(bench, True, seconds=10)  # What is done once then counts for less.


def throughput(bench: Bench) -> Iterator[Row]:
    busy = [bench.build("busy.c"), "20"]
    bare, slow, fast = medians(
        3,
        lambda: bench.run(busy).figure("lost_percent"),
        lambda: bench.record("-F", "99", *busy, ordinary=True).figure("lost_percent"),
        lambda: bench.record("-F", "999", *busy, ordinary=True).figure("lost_percent"))
    for rate, lost, most in ((99, slow - bare, 0.3), (999, fast - bare, 2.0)):
        yield Row(f"Throughput lost at {rate} Hz", f"{lost:.2f}%", "", "", f"<= {most}%",
                  lost <= most)


def peak_megabytes(bench: Bench, command: list[str]) -> float:
    """Read from /proc, since getrusage would give the compiler's peak in place of sear's."""
    peak = 0
    with subprocess.Popen([bench.sear, "record", "-q", "-o", bench.fresh("profile.sear"), *command],
                          cwd=bench.directory) as process:
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                found = re.search(r"VmHWM:\s*(\d+)", status.read())
            peak = int(found[1]) if found else peak
            time.sleep(0.005)
    return peak / 1024


def size_and_memory(bench: Bench) -> Iterator[Row]:
    peak = peak_megabytes(bench, CLANG)
    size = bench.size("profile.sear") / bench.info()["samples"]
    bench.perf_record("-F", "999", "--call-graph", "dwarf", "--", *CLANG)
    samples = len(bench.run(["perf", "script", "-F", "tid"]).output.split())
    yield Row("File size, clang", f"{size:.1f} B/sample",
              f"{bench.size('perf.data') / samples:.0f} B/sample", "", "<= 60 B", size <= 60)
    yield Row("Recorder's peak memory, clang", f"{peak:.0f} MB", "", "", "<= 100 MB", peak <= 100)


def start_up(bench: Bench) -> Iterator[Row]:
    ours, theirs = medians(21, lambda: bench.record("--", "true").seconds * 1e3,
                           lambda: bench.perf_record("--", "true").seconds * 1e3)
    yield ratio_row("record -- true", ours, theirs, "ms", 1 / 4)


def exit_to_flame(bench: Bench) -> Iterator[Row]:
    def wait_ms() -> float:
        bench.fresh("profile.sear")
        run = bench.run([bench.sear, "flame", "-o", "clang.svg", "--",
                         "sh", "-c", '"$@"; date +%s.%N', "sh", *CLANG])
        return (run.ended + time.time() - time.monotonic() - float(run.output)) * 1e3

    bench.perf_record("-F", "999", "--call-graph", "dwarf", "--", *CLANG)
    ours, theirs = medians(
        3, wait_ms, lambda: bench.run(["perf", "script", "--no-inline"]).seconds * 1e3)
    yield ratio_row("From clang's exit to its flame graph", ours, theirs, "ms", 1 / 4)


BENCHMARKS = [whole_stacks, shares, pause, own_cpu, throughput, size_and_memory, start_up,
              exit_to_flame]
