"""Python's frames: how right their shares are, and what reading them costs the program."""

import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Bench, Row

PARTS = ["plain", "generators", "tasks", "threads", "processes", "extensions"]
USERS = [("with BPF", False, 2), ("any user", True, 5)]

# It times its own rounds, thirty calls deep, and takes the middle one.
TIMED = """
import statistics, time
def work(): return sum(len(str(i * i)) for i in range(100000))
def descend(depth): return descend(depth - 1) if depth else work()
def timed():
    started = time.perf_counter(); descend(30); return time.perf_counter() - started
print("seconds", statistics.median(timed() for _ in range(25)))
"""


def pythons() -> Iterator[tuple[str, str]]:
    for minor in range(9, 16):
        path = subprocess.check_output([ROOT / "scripts/find-python", f"3.{minor}", "--install"],
                                       text=True).strip()
        if path:
            yield f"3.{minor}", path


def within_reach(bench: Bench, python: str) -> list[str]:
    """The command for an interpreter; one in a private home is copied for any user to run."""
    if all(place.stat().st_mode & 1 for place in Path(python).parents):
        return [python]
    home = bench.directory / Path(python).name
    shutil.copytree(Path(python).parent.parent, home, symlinks=True,
                    ignore=shutil.ignore_patterns("test", "site-packages", "*.a"))
    return ["env", f"LD_LIBRARY_PATH={home}/lib", f"{home}/bin/{home.name}"]


def worst_error(bench: Bench, python: list[str], part: str, ordinary: bool) -> float:
    """In points, of all the samples that fall in the part: those that lack frames count against."""
    run = bench.record("-F", "3999", *python, "shares.py", "1.5", part, ordinary=ordinary)
    truth = {name: float(seconds) for name, seconds in map(str.split, run.output.splitlines())}
    lines = [line.rsplit(" ", 1)
             for line in bench.run([bench.sear, "fold", "--count"]).output.splitlines()]
    counts = {name: sum(int(count) for stack, count in lines if name in stack.split(";"))
              for name in truth}
    total = sum(counts.values()) + int(bench.info()["lacking_script_frames"])
    return 100 * max(abs(counts[name] / total - truth[name] / sum(truth.values()))
                     for name in truth)


def python_shares(bench: Bench) -> Iterator[Row]:
    shutil.copy(ROOT / "tests/programs/shares.py", bench.directory)
    for version, path in pythons():
        python = within_reach(bench, path)
        for who, ordinary, most in USERS:
            worst = max(worst_error(bench, python, part, ordinary) for part in PARTS)
            yield Row(f"Worst share, Python {version}, {who}", f"{worst:.1f} points", "", "",
                      f"<= {most}", worst <= most)


def python_slowdown(bench: Bench) -> Iterator[Row]:
    # A fixed layout, since chance in it moves the time by as much as sear does.
    command = ["setarch", "-R", "env", "PYTHONHASHSEED=0", "python3", "-c", TIMED]
    for who, ordinary, _ in USERS:
        slowdown = 100 * statistics.median(
            bench.record(*command, ordinary=ordinary).figure("seconds")
            / bench.run(command).figure("seconds") - 1 for _ in range(31))
        yield Row(f"Slowdown of Python at 999 Hz, {who}", f"{slowdown:.1f}%", "", "", "<= 3%",
                  slowdown <= 3)


BENCHMARKS = [python_shares, python_slowdown]
