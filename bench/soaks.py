"""Long runs that look for growth. They run only when they are named."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack

from harness import Bench, Row, ratio_row
from terminal import Screen, on_screen

CHURN = ("while :; do ls -R /usr/include/linux; sqlite3 :memory: 'select 1'; python3 -Sc pass; "
         "cc -E split.c; xz -1 <parse.py; sleep 0.4; done >/dev/null")
# Busy for a tenth of the time, so that 9,999 Hz gives the samples of one busy CPU at 999 Hz.
STEADY = """
import ast, json, re, time, zlib
text = open(ast.__file__).read()
while True:
    started = time.thread_time()
    zlib.compress(json.dumps(re.findall(r"\\w+", ast.dump(ast.parse(text)))).encode())
    time.sleep(9 * (time.thread_time() - started))
"""


def growth_rows(bench: Bench, seconds: int, commands: dict[str, list[str]]) -> Iterator[Row]:
    with ExitStack() as stack:
        screens: dict[str, Screen] = {
            name: stack.enter_context(on_screen(bench, bench.sear, *command))
            for name, command in commands.items()}
        readings: dict[tuple[str, str], list[float]] = {}
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name, screen in screens.items():
                screen.watch(0.5)
                readings.setdefault((name, "MB"), []).append(screen.anonymous_mb())
                readings.setdefault((name, "files"), []).append(
                    len(os.listdir(f"/proc/{screen.pid}/fd")))
        for screen in screens.values():
            os.kill(screen.pid, signal.SIGTERM)
            os.waitid(os.P_PID, screen.pid, os.WEXITED | os.WNOWAIT)
    for (name, unit), values in readings.items():
        quarter = len(values) // 4
        yield ratio_row(f"{name}: last quarter against second", max(values[-quarter:]),
                        max(values[quarter:2 * quarter]), unit, 1.1)


def soak_churn(bench: Bench) -> Iterator[Row]:
    churn = ["-F", "9999", "sh", "-c", CHURN]
    yield from growth_rows(bench, 20 * 60, {
        "top": ["top", "-g", *churn],
        "--every": ["record", "-q", "--off-cpu", "--every", "2s", "--keep", "3", *churn]})


def soak_steady(bench: Bench) -> Iterator[Row]:
    yield from growth_rows(bench, 60 * 60,
                           {"record": ["record", "-q", "-F", "9999", "python3", "-c", STEADY]})


BENCHMARKS = [soak_churn, soak_steady]
