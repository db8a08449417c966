"""The interactive screen, on a pseudo-terminal."""

import os
import pty
import select
import shlex
import statistics
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Bench, Row, process_cpu_seconds, ratio_row
from recording import CLANG

DOWN, UP = "\x1bOB", "\x1bOA"
TOUR = [DOWN, "\n", DOWN, "\n", "c", "d", "\x7f", "t", "\n", "\x7f", "/", "m", "a", "\n",
        "\x7f", "s", DOWN, "\n", "f", UP, "\n", "f"]


class Screen:
    def __init__(self, master: int, pid: int) -> None:
        self.master, self.pid = master, pid

    def drain(self, quiet_seconds: float) -> None:
        while select.select([self.master], [], [], quiet_seconds)[0]:
            os.read(self.master, 1 << 16)

    def await_text(self, text: bytes) -> None:
        seen = b""
        while text not in seen:
            seen += os.read(self.master, 1 << 16)

    def press_ms(self, key: str) -> float:
        """Until the screen changes; for a key that leaves it as it was, the CPU time taken."""
        self.drain(0.03)
        started, cpu = time.monotonic(), process_cpu_seconds(self.pid)
        os.write(self.master, key.encode())
        if not select.select([self.master], [], [], 0.5)[0]:
            return (process_cpu_seconds(self.pid) - cpu) * 1e3
        return (time.monotonic() - started) * 1e3

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.drain(0.1)

    def anonymous_mb(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) / 1e3


@contextmanager
def on_screen(bench: Bench, *command: str) -> Iterator[Screen]:
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (50, 160))
    with subprocess.Popen(command, cwd=bench.directory, stdin=slave, stdout=slave, stderr=slave,
                          env={"TERM": "xterm-256color", "PATH": "/usr/bin"}) as process:
        try:
            yield Screen(master, process.pid)
        finally:
            process.kill()
            os.close(master)
            os.close(slave)


def browse(bench: Bench) -> Iterator[Row]:
    bench.record("-F", "9999", "--", *CLANG)
    bench.run([bench.sear, "merge", *["profile.sear"] * (1_000_000 // bench.info()["samples"] + 1)])
    firsts, keys = [], []
    for _ in range(5):
        started = time.monotonic()
        with on_screen(bench, bench.sear, "report", "merged.sear") as screen:
            screen.await_text(b"Quit")
            firsts.append((time.monotonic() - started) * 1e3)
            keys.append([screen.press_ms(key) for key in TOUR])
    slowest = max(statistics.median(column) for column in zip(*keys))
    for work, taken, most in (("first screen", statistics.median(firsts), 300),
                              ("slowest key", slowest, 50)):
        yield Row(f"report on a million samples: {work}", f"{taken:.0f} ms", "", "",
                  f"<= {most} ms", taken <= most)


def compiler(bench: Bench) -> list[str]:
    """One process that stays busy in much code, on deep stacks."""
    steps = subprocess.run(["clang++", "-###", "-fsyntax-only", "templates.cpp"], check=True,
                           cwd=bench.directory, capture_output=True, text=True).stderr
    words = [word for word in shlex.split(steps.splitlines()[-1]) if word != "-disable-free"]
    return words + ["templates.cpp"] * 500


@contextmanager
def running(bench: Bench, command: list[str]) -> Iterator[str]:
    with subprocess.Popen(command, cwd=bench.directory, stdout=subprocess.DEVNULL) as process:
        try:
            yield str(process.pid)
        finally:
            process.kill()


def top(bench: Bench) -> Iterator[Row]:
    def cpu_ms(tool: str) -> float:
        with running(bench, command) as pid:
            with on_screen(bench, tool, "top", "-p", pid, *options.split()) as screen:
                screen.watch(10)
                return process_cpu_seconds(screen.pid) * 1e3

    for name, command in (("sqlite3",
                           ["sqlite3", ":memory:", *[".read index.sql", ".open :memory:"] * 100]),
                          ("clang", compiler(bench))):
        for options in ("", "-g", "-g -F 999"):
            yield ratio_row(f"CPU for 10 s of top {options}: {name}",
                            cpu_ms(bench.sear), cpu_ms("perf"), "ms", 1 / 2)


def top_memory(bench: Bench) -> Iterator[Row]:
    with running(bench, compiler(bench)) as pid:
        with on_screen(bench, bench.sear, "top", "-p", pid, "-F", "9999", "-d", "0.2") as screen:
            sizes = []
            for _ in range(40):
                screen.watch(1)
                sizes.append(screen.anonymous_mb())
    yield ratio_row("top's memory, second 20 s against first", max(sizes[20:]), max(sizes[:20]),
                    "MB", 1.1)


BENCHMARKS = [browse, top, top_memory]
