"""sear bpf beside bpftrace. Every probe is limited to the benchmark's own process."""

import json
import re
import sys
from collections.abc import Iterator
from functools import partial

from harness import ROOT, Bench, Row, medians, ratio_row
from system_calls import WITH_TRACEFS

AROUND_TRUE = {
    "system calls": "tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @[comm] = count(); }",
    "a classic tracepoint":
        't:sched:sched_process_exec /pid == cpid/ { printf("%s\\n", str(args->filename)); }',
    "kernel structs":
        "t:syscalls:sys_enter_exit_group /pid == cpid/ { @[curtask->parent->comm] = count(); }",
}
LATENCY = """uprobe:./probed:my_func { @start[tid] = nsecs; }
uretprobe:./probed:my_func /@start[tid]/ { @lat = hist((nsecs - @start[tid]) / 1000);
                                           delete(@start[tid]); }"""
PER_EVENT = [
    ("a count of system calls", "writes 2000000",
     "tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @[comm] = count(); }"),
    ("a histogram of one call", "writes 2000000",
     "tracepoint:syscalls:sys_enter_write /pid == cpid/ { @ = hist(args->count); }"),
    ("a string as a key", "writes 2000000",
     "tracepoint:syscalls:sys_enter_write /pid == cpid/ { @[str(args->buf)] = count(); }"),
    ("a printf", "writes 500000",
     'tracepoint:syscalls:sys_exit_write /pid == cpid/ { printf("%s %d\\n", comm, args->ret); }'),
    ("a uprobe's latency", "calls 200000", LATENCY),
]


def tracers(bench: Bench) -> list[list[str]]:
    return [[bench.sear, "bpf"], ["bpftrace"]]


def build_probed(bench: Bench) -> None:
    bench.run(["cc", "-O2", "-g", "-pthread", str(ROOT / "tests/programs/probed.c"),
               "-o", "probed"])


def one_liner_output(bench: Bench) -> Iterator[Row]:
    build_probed(bench)
    scripts = re.findall(r"^\$ (.*)", (ROOT / "tests/one_liners.txt").read_text(), re.MULTILINE)
    for form in ("text", "json"):
        same = 0
        for script in scripts:
            command = ["-c", "./probed"] * ("exit()" not in script or "./probed" in script)
            ours, theirs = (
                bench.run([*WITH_TRACEFS, *tracer, "-f", form, "-e", script, *command, "41",
                           "word"]).output for tracer in tracers(bench))
            # bpftrace puts two empty lines among its lines of JSON.
            same += ours == (theirs if form == "text" else theirs.replace("\n\n\n", "\n"))
        yield Row(f"One-liners that print the same {form}", f"{same} of {len(scripts)}", "", "",
                  "all", same == len(scripts))


def one_liner_start(bench: Bench) -> Iterator[Row]:
    def milliseconds(command: list[str]) -> float:
        return bench.run([*WITH_TRACEFS, *command]).seconds * 1e3

    def megabytes(command: list[str]) -> float:
        bench.run([*WITH_TRACEFS, "time", "-f", "%M", "-o", "peak", *command])
        return int((bench.directory / "peak").read_text()) / 1024

    for name, script in AROUND_TRUE.items():
        commands = [[*tracer, "-e", script, "-c", "/bin/true"] for tracer in tracers(bench)]
        ours, theirs = medians(9, *(partial(milliseconds, command) for command in commands))
        yield ratio_row(f"Around true, {name}", ours, theirs, "ms", 1 / 3)
        ours, theirs = medians(1, *(partial(megabytes, command) for command in commands))
        yield ratio_row("  its peak memory", ours, theirs, "MB", 1 / 5)


def one_liner_cost(bench: Bench) -> Iterator[Row]:
    def nanoseconds(command: list[str]) -> float:
        return bench.run([*WITH_TRACEFS, *command]).figure("nanoseconds")

    build_probed(bench)
    for name, job, script in PER_EVENT:
        commands = [["./probed", *job.split()]] + [
            [*tracer, "-o", "/dev/null", "-e", script, "-c", f"./probed {job}"]
            for tracer in tracers(bench)]
        bare, ours, theirs = medians(5, *(partial(nanoseconds, command) for command in commands))
        yield ratio_row(f"Added to each event by {name}", ours - bare, theirs - bare, "ns", 1)


def bpftrace_tools(bench: Bench) -> Iterator[Row]:
    (bench.directory / "guest").mkdir()
    command = [sys.executable, "-B", str(ROOT / "tests/guests/bpftrace_tools.py")]
    tools = json.loads(bench.run([*command, str(bench.build_directory), "guest"]).output).values()
    theirs = sum(tool["bpftrace"] for tool in tools)
    both = sum(tool["bpftrace"] and tool["sear"] for tool in tools)
    yield Row("bpftrace's tools that run, in the guest",
              f"{sum(tool['sear'] for tool in tools)} of {len(tools)}", f"{theirs} of {len(tools)}",
              f"{both / theirs:.0%}", ">= 80%", both >= 0.8 * theirs)


BENCHMARKS = [one_liner_output, one_liner_start, one_liner_cost, bpftrace_tools]
