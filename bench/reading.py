"""Reading what other tools recorded, drawing it, and comparing."""

import json
import os
import re
import statistics
import subprocess
from collections.abc import Iterator

from harness import ROOT, Bench, Row, medians, ratio_row
from recording import CLANG

TEXT_SIZE = 119_000_000
FOLDED_SIZE = 2_800_000
FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def fold_ms(bench: Bench, name: str) -> float:
    return bench.run([bench.sear, "fold", "-o", os.devnull, name]).seconds * 1e3


def fold_perf(bench: Bench) -> Iterator[Row]:
    bench.perf_record("-F", "999", "--call-graph", "dwarf", "--", *CLANG)
    script = ["perf", "script", "--no-inline"]
    ours, theirs = medians(5, lambda: fold_ms(bench, "perf.data"),
                           lambda: bench.run(script).seconds * 1e3)
    yield ratio_row("perf's DWARF recording to folded stacks", ours, theirs, "ms", 1 / 5)

    text = bench.run(script).output
    with open(bench.directory / "script.txt", "w") as file:
        for copy in range(round(TEXT_SIZE / len(text))):  # Each is later than the one before.
            file.write(re.sub(r" (?=\d+\.\d+: )", f" {copy + 1}0", text))
    os.sync()
    ours, theirs = medians(9, lambda: fold_ms(bench, "script.txt"),
                           lambda: bench.run(["wc", "-l", "script.txt"]).seconds * 1e3)
    yield ratio_row("Folding 119 MB of perf script text (wc -l)", ours, theirs, "ms", 5)


def svg(bench: Bench) -> Iterator[Row]:
    bench.record("--", *CLANG)
    bench.run([bench.sear, "fold", "profile.sear", "-o", "clang.folded"])
    lines = (bench.directory / "clang.folded").read_text().splitlines(keepends=True)
    step = max(sum(map(len, lines)) / FOLDED_SIZE, 1)
    (bench.directory / "clang.folded").write_text(
        "".join(lines[int(i * step)] for i in range(int(len(lines) / step))))
    ours, theirs = medians(
        15, lambda: bench.run([bench.sear, "flame", "clang.folded"]).seconds * 1e3,
        lambda: bench.run([FLAMEGRAPH_PL, "clang.folded"]).seconds * 1e3)
    yield ratio_row("SVG from 2.8 MB of folded stacks", ours, theirs, "ms", 1 / 30)


OPEN_AND_ZOOM = """
    const drawn = () => new Promise((done) => requestAnimationFrame(() => done(performance.now())));
    const open = await page.evaluate(drawn);
    await page.evaluate(() => {
      addEventListener("click", () => (window.started = performance.now()), true);
      addEventListener("click", () => (window.zoom = performance.now() - window.started));
    });
    await page.mouse.click(...await at(0.5, 8));
    return [open, await page.evaluate("zoom")];"""


def page(bench: Bench) -> Iterator[Row]:
    bench.record("--", *CLANG)
    copies = 1_000_000 // bench.info()["samples"] + 1
    bench.run([bench.sear, "flame", "profile.sear", "-o", "clang.html"])
    size = bench.size("clang.html")
    yield Row("Size of clang's page", f"{size / 1e3:.0f} KB", "", "", "< 1 MB", size < 1e6)

    bench.run([bench.sear, "merge", *["profile.sear"] * copies])
    bench.run([bench.sear, "flame", "merged.sear", "-o", "million.html"])
    tools = subprocess.check_output([ROOT / "scripts/node-tools"], text=True).strip()
    drive = ["env", f"NODE_PATH={tools}", "node", str(ROOT / "tests/browser.js"),
             str(bench.directory / "million.html"), OPEN_AND_ZOOM]
    runs: list[list[float]] = [json.loads(bench.run(drive).output) for _ in range(3)]
    for column, (work, most) in enumerate([("opens", 1000), ("zooms", 50)]):
        taken = statistics.median(run[column] for run in runs)
        yield Row(f"A page of a million samples {work}", f"{taken:.0f} ms", "", "",
                  f"<= {most} ms", taken <= most)


def diff(bench: Bench) -> Iterator[Row]:
    program = bench.build("varied.c")

    def flagged(percent: str) -> list[str]:
        report = json.loads(bench.run([bench.sear, "diff", "--json", "-r1", "--run",
                                       f"{program} 100", f"{program} {percent}"]).output)
        return [row["name"] for row in [report["total"], *report["functions"]]
                if row["verdict"] != "noise"]

    alarms = sum(bool(flagged("100")) for _ in range(20))
    yield Row("diff flags an unchanged program", f"{alarms} of 20", "", "", "<= 1", alarms <= 1)
    found = sum("varied" in flagged("120") for _ in range(20))
    yield Row("diff finds a function 20% slower", f"{found} of 20", "", "", ">= 19", found >= 19)


BENCHMARKS = [fold_perf, svg, page, diff]
