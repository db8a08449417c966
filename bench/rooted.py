"""What BPF adds, and whether sear keeps up with a large machine."""

import os
from collections.abc import Iterator

from harness import Bench, Row
from recording import PROGRAMS, own_cpu_row, pause_row

MORE_PROGRAMS = [
    ("g++", ["g++", "-O2", "-c", "templates.cpp", "-o", os.devnull]),
    ("rustc", ["sh", "-c", "echo 'fn main() {}' | rustc -O -Clto -o rusty -"]),
    ("openssl", ["openssl", "speed", "-seconds", "1", "-bytes", "4096", "sha512", "rsa2048"]),
    ("xz, two threads", ["sh", "-c", "seq 1500000 | xz -T2 --block-size=1M >/dev/null"]),
    ("perl", ["perl", "-e", "$h{$_ % 50000} .= sprintf('%x', $_) for 1..2e7"]),
]


def bpf_whole_stacks(bench: Bench) -> Iterator[Row]:
    programs = [(name, command, stdin) for name, command, stdin, _ in PROGRAMS]
    for name, command, stdin in programs + [(*program, os.devnull) for program in MORE_PROGRAMS]:
        bench.record("--", *command, stdin=stdin)
        info = bench.info()
        whole = 100 * info["complete"] / info["samples"]
        yield Row(f"Whole stacks, {name}, with BPF", f"{whole:.2f}%", "", "", ">= 99.9%",
                  whole >= 99.9 and "BPF" in info["origin"]["recorder"])


def bpf_cost(bench: Bench) -> Iterator[Row]:
    yield pause_row(bench, ordinary=False)
    yield own_cpu_row(bench, ordinary=False)
    yield own_cpu_row(bench, ordinary=False, seconds=10)


def large_machine(bench: Bench) -> Iterator[Row]:
    run = bench.run([str(bench.build_directory / "tests/replay"), bench.fresh("profile.sear"),
                     *PROGRAMS[0][1]])
    rate, needed = run.figure("samples_per_second"), 128 * 999
    yield Row("Replay of 128 CPUs and 5,000 compilers", f"{rate:,.0f}/s", "",
              f"{rate / needed:.2f}x", f">= {needed:,}",
              rate >= needed and bench.info()["samples"] == run.figure("samples"))


BENCHMARKS = [bpf_whole_stacks, bpf_cost, large_machine]
