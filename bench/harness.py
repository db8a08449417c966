"""Runs and times commands in a scratch directory, as an ordinary user where that is asked for."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOBODY = 65534


@dataclass
class Run:
    output: str
    seconds: float
    ended: float
    own_cpu_seconds: float  # of the process itself, without its children

    def figure(self, name: str) -> float:
        """The number that a workload printed after `name`."""
        words = self.output.split()
        return float(words[words.index(name) + 1])


@dataclass
class Row:
    work: str
    sear: str
    peer: str
    result: str
    target: str
    holds: bool


def process_cpu_seconds(pid: int) -> float:
    """What clock_getcpuclockid would name; it can still be read from a zombie."""
    return time.clock_gettime(~pid << 3 | 2)


class Bench:
    def __init__(self, directory: Path, build: Path) -> None:
        self.directory = directory
        shutil.copytree(ROOT / "examples", directory, dirs_exist_ok=True, copy_function=shutil.copy)
        directory.chmod(0o777)
        self.sear = str(shutil.copy(build / "sear", directory))
        self.build_directory = build.resolve()

    def build(self, source: str, *flags: str) -> str:
        program = f"./{Path(source).stem}{''.join(flags)}"
        self.run(["cc", "-O2", "-g", "-pthread", *flags, source, "-o", program])
        return program

    def run(self, command: Sequence[str], ordinary: bool = False, stdin: str = os.devnull) -> Run:
        user = NOBODY if ordinary and os.geteuid() == 0 else None
        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin",
                       "HOME": str(self.directory)}
        output, errors = self.directory / "stdout", self.directory / "stderr"
        with open(self.directory / stdin) as source, open(output, "w") as out:
            with open(errors, "w") as err:
                started = time.monotonic()
                process = subprocess.Popen(
                    command, cwd=self.directory, env=environment, stdin=source, stdout=out,
                    stderr=err, user=user, group=user, extra_groups=[] if user else None)
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                ended = time.monotonic()
        own_cpu = process_cpu_seconds(process.pid)
        if process.wait() != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read_text()}")
        return Run(output.read_text(errors="replace"), ended - started, ended, own_cpu)

    def fresh(self, name: str) -> str:
        """A name for an output that an earlier run, perhaps another user's, may have left."""
        for leftover in (name, name + ".old"):
            (self.directory / leftover).unlink(missing_ok=True)
        return name

    def record(self, *arguments: str, ordinary: bool = False, stdin: str = os.devnull) -> Run:
        self.fresh("profile.sear")
        return self.run([self.sear, "record", *arguments], ordinary, stdin)

    def perf_record(self, *arguments: str, stdin: str = os.devnull) -> Run:
        self.fresh("perf.data")
        return self.run(["perf", "record", "--no-bpf-event", *arguments], stdin=stdin)

    def info(self) -> Any:
        return json.loads(self.run([self.sear, "info", "--json", "profile.sear"]).output)

    def size(self, name: str) -> int:
        return (self.directory / name).stat().st_size


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Takes turns, so that a change in the machine's load falls on all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results)]


def ratio_row(work: str, ours: float, theirs: float, unit: str, most: float) -> Row:
    ratio = ours / theirs
    return Row(work, f"{ours:.1f} {unit}", f"{theirs:.1f} {unit}", f"{ratio:.3f}x",
               f"<= {most:.3g}x", ratio <= most)
