"""Causal runs. The margins here only tell a right account of waiting from a wrong one."""

import json
import os
import random
import signal
from pathlib import Path

import pytest

from lab import ROOT, alone, needs, wait_until

COZ = ROOT.parent / "shared/corpus/other/coz"
HALVE = ["--fixed-speedup", "50", "--fixed-function"]


@pytest.fixture(scope="module")
def lab(shared_lab):
    for name in ("progress.c", "rounds.c", "workers.c"):
        shared_lab.build(name, f"-I{ROOT}/include")
    return shared_lab


def run(lab, *arguments, **options):
    return lab.sear("causal", "run", "--fresh", *arguments, **options)


def report(lab, *arguments):
    return json.loads(lab.tool(lab.program, "causal", "report", "--json", *arguments))


def gain(lab):
    return report(lab)["sites"][0]["curve"][1]["gain"]


def sampled(lab):
    """Milliseconds by function and line."""
    records = [dict(field.split("=", 1) for field in line.split("\t")[1:])
               for line in (lab / "profile.causal").read_text().splitlines() if "samples\t" in line]
    return {(record["function"], os.path.basename(record["location"])): int(record["count"])
            for record in records}


@pytest.mark.parametrize("command, function, least, most", [
    ("rounds relay futex", "prepare", 0.1, 0.35), ("rounds timer cond", "prepare", -0.1, 0.1),
    ("workers stages", "work", 0.3, 0.65), ("workers stdio", "work", 0.2, 0.5),
    ("workers timerfd", "work", -0.1, 0.1), ("workers nap", "nap", 0.25, 0.65)])
@alone
def test_each_way_of_waiting(lab, command, function, least, most):
    point = "round_done" if "rounds" in command else "item_done"
    said = run(lab, "--progress", point, *HALVE, function, "---",
               *f"./{command} 1.8".split()).stderr
    assert least < gain(lab) < most
    assert ("unknown cause" in said) == ("stdio" in command)
    assert report(lab)["sites"][0]["waits"] == (function == "nap")


@needs("rustc")
def test_rust_points_at_the_users_loop(lab):
    lab.tool("rustc", "-O", "-g", lab.source("meeting.rs"))
    run(lab, "--progress", "meeting::item_done", "--lines", "--", "./meeting", "1")
    heavy = {line for (_, line), ms in sampled(lab).items() if ms > 100}
    assert heavy == {"meeting.rs:8", "meeting.rs:13"}
    run(lab, "--progress", "item_done", "--", "./meeting", "0.9")
    assert {name for (name, _), ms in sampled(lab).items() if ms > 50} == {
        "meeting::work", "meeting::think"}


@needs("go")
def test_goroutines_have_no_room_for_a_signal(lab):
    lab.tool("go", "build", "-o", "goroutines", lab.source("goroutines.go"),
             env={"GOCACHE": str(lab / "go")})
    run(lab, "--progress", "main.done", "---", "./goroutines")
    assert report(lab)["sites"][0]["function"] == "main.work"


@pytest.mark.parametrize("mode", ["fork", "exec", "thread_exit", "c11"])
def test_workers_that_outlive_main(lab, mode):
    run(lab, "---", "./progress", mode, "1")
    [site] = report(lab)["sites"]
    assert (site["function"], report(lab)["point"]) == ("serve", "item")


def test_the_program_cannot_tell(lab):
    assert run(lab, "---", "./progress", "traces", "1.2", 7, status=7).stdout == "descriptor 3\n"
    assert sum(sampled(lab).values()) > 1000


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_other_allocators(lab, allocator):
    if not os.path.isabs(lab.tool("gcc", f"-print-file-name={allocator}")):
        pytest.skip(f"needs {allocator}")
    program = lab.build("workers.c", "-Wl,--no-as-needed", f"-l:{allocator}", output="allocating")
    run(lab, "--progress", "item_done", "---", program, "lock", "0.9", timeout=20)
    assert report(lab)["sites"][0]["function"] == "work"


def test_time_in_libraries_goes_to_the_caller(lab):
    run(lab, "---", "./progress", "library", "1.2")
    [site] = report(lab)["sites"]
    assert site["function"] == "in_library" and site["share"] > 0.7


@alone
@pytest.mark.parametrize("points, mode", [
    ("", "latency"), ("--begin begin_request --end end_request", "requests")])
def test_latency(lab, points, mode):
    run(lab, *points.split(), *HALVE, "serve", "---", "./progress", mode, "3")
    assert report(lab)["latency"] and 0.37 < gain(lab) < 0.63


@alone
def test_end_to_end_and_runs_that_add_up(lab):
    arguments = ["--end-to-end", "-r", "13", *HALVE, "tidy", "---", "./progress", "once", "0"]
    run(lab, *arguments)
    assert "adding to the 12" in lab.sear("causal", "run", *arguments).stderr
    assert report(lab)["experiments"] == 24 and 0.05 < gain(lab) < 0.45


def test_runs_of_another_build_do_not_add_up(lab):
    arguments = ["-o", "rebuilt.causal", "--end-to-end", "-r", "5", *HALVE, "tidy", "---",
                 "./rebuilt", "once", "0"]
    for flag in "-O1", "-O2":
        lab.build("progress.c", f"-I{ROOT}/include", flag, output="rebuilt")
        said = lab.sear("causal", "run", *arguments).stderr
        assert ("has changed" in said) == (flag == "-O2")
    assert (lab / "rebuilt.causal").read_text().count("startup") == 1
    assert (lab / "rebuilt.causal.old").exists()


def test_lines_are_the_same_however_the_dwarf_comes(lab):
    lab.build("pong.c", "-c", "-gdwarf-4", output="pong.o")
    lab.build("workers.c", "pong.o", "-Wl,--defsym=ping=main", "-gdwarf-5", output="mixed")
    lab.tool("objcopy", "--only-keep-debug", "mixed", "apart.debug")
    lab.tool("objcopy", "--strip-all", "--add-gnu-debuglink=apart.debug", "mixed", "apart")
    source = lab.source("workers.c").read_text().splitlines()
    done, work, think = (f"workers.c:{1 + next(i for i, line in enumerate(source) if text in line)}"
                         for text in ("items++", "BURN(2e6", "BURN(7e5"))
    for program in ("./mixed", "./apart"):
        run(lab, "--progress", done, "--fixed-line", work, "---", program, "lock", "0.9")
        assert {line for (_, line), ms in sampled(lab).items() if ms > 50} == {work, think}
        assert [os.path.basename(site["line"]) for site in report(lab)["sites"]] == [work]


@pytest.mark.parametrize("flags, arguments, words", [
    ([], "--- ./workers lock 0.3", "has no progress point"),
    ([], "--- ./progress idle 0.3", "never reached"),
    ([], "--progress tidy --- ./progress idle 0.3", "tidy is never reached"),
    ([], "--progress nothing --- ./progress idle 0.3", "in no program"),
    ([], "--- ./progress plain 0.02", "too short"),
    ([], "--fixed-function tidy --- ./progress plain 0.3", "no time is spent in tidy"),
    ([], "--source-scope %/other.c --- ./progress plain 0.3", "is in scope"),
    (["-s"], "--- ./other plain 0.3", "no symbols"),
    (["-g0"], "--lines --- ./other plain 0.3", "no debug information"),
    (["-static", "-w"], "--- ./other plain 0.1", "statically")])
def test_each_obstacle_has_its_own_diagnosis(lab, flags, arguments, words):
    if flags:
        lab.build("progress.c", f"-I{ROOT}/include", *flags, output="other")
    assert words in run(lab, "-o", "none.causal", *arguments.split(), status=125).stderr
    assert not (lab / "none.causal").exists()


def test_a_diagnosis_comes_while_the_program_still_runs(lab):
    process = lab.start(lab.program, "causal", "run", "--fresh", "---", "./progress", "idle", "60")
    assert "never reached" in process.stderr.readline()
    process.terminate()
    process.communicate()


def test_a_kill_leaves_what_was_found_and_an_unsampled_program(lab):
    process = lab.start(lab.program, "causal", "run", "-o", "killed.causal", "---", "./progress",
                        "plain", "60")
    wait_until((lab / "killed.causal").exists)
    child = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
    maps = Path(f"/proc/{child}/maps")
    assert "[perf_event]" in maps.read_text()
    process.kill()
    wait_until(lambda: "[perf_event]" not in maps.read_text())
    assert "/progress" in maps.read_text()
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert report(lab, "killed.causal")["sites"][0]["function"] == "serve"


def made_up(choose, slopes, pairs):
    lines = ["startup\ttime=1"]
    for name, slope in slopes.items():
        for speedup in [0, 0.5, 0, 0.25] * pairs:
            ns = 2e8 * (1 - slope * speedup) * choose.gauss(1, 0.03)
            lines += [f"experiment\tselected={name}\tspeedup={speedup}\tduration={ns:.0f}"
                      "\tselected-samples=9", "throughput-point\tname=done\tdelta=100"]
    return "\n".join(lines) + "\n"


def test_the_intervals_hold_the_truth_19_times_in_20(lab):
    slopes = {f"a.c:{line}": 0.4 for line in range(400)}
    (lab / "many.coz").write_text(made_up(random.Random(1), slopes, 2))
    points = [site["curve"][2] for site in report(lab, "many.coz")["sites"]]
    assert 0.92 <= sum(abs(point["gain"] - 0.2) <= point["error"] for point in points) / 400 <= 0.98


def test_the_report_in_each_form(lab):
    text = made_up(random.Random(2), {"<b>\x1b.c:1": 0.6, "lock.c:2": -0.4, "flat.c:3": 0}, 8)
    text += made_up(random.Random(3), {"rare.c:4": 0.9}, 1)
    (lab / "a.coz").write_text(text)
    rows = lab.sear("causal", "report", "a.coz").stdout.splitlines()[3:7]
    assert [row[32:] for row in rows] == [
        r"<b>\x1b.c:1", "flat.c:3", "lock.c:2; contention: faster would be slower",
        "rare.c:4; not enough data"]
    lab.sear("causal", "report", "a.coz", "-o", "a.html")
    page = (lab / "a.html").read_text()
    assert page.count("<svg") == 4 and "&lt;b&gt;" in page and "http" not in page
    (lab / "saved.coz").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").rstrip().encode())
    (lab / "a.jsonl").write_text("".join(json.dumps({"type": kind} | {
        key.replace("-", "_"): value if key in ("selected", "name") else float(value)
        for key, value in (field.split("=") for field in fields)}) + "\n"
        for kind, *fields in (line.split("\t") for line in text.splitlines())))
    assert report(lab, "a.coz") == report(lab, "saved.coz") == report(lab, "a.jsonl")
    assert "no causal experiments" in lab.sear("causal", "report", "rounds", status=1).stderr
    assert "also the output" in lab.sear("causal", "report", "a.coz", "-o", "a.coz",
                                         status=1).stderr


def test_a_site_that_is_active_for_part_of_the_run_gains_that_part(lab):
    (lab / "phase.causal").write_text(made_up(random.Random(4), {"a.c:1": 1}, 8) + (
        "runtime\ttime=20800000000\tsampled=1\nsamples\tlocation=a.c:1\tcount=288\n"))
    [site] = report(lab, "phase.causal")["sites"]
    assert (site["active_share"], site["curve"][2]["gain"]) == pytest.approx((0.25, 0.125),
                                                                             abs=0.01)


@pytest.mark.skipif(not COZ.exists(), reason="needs the corpus")
@pytest.mark.parametrize("name", ["dedup", "ferret", "memcached", "swaptions"])
def test_cozs_files_give_cozs_gains(lab, name):
    sums = {}
    for kind, *fields in (line.split("\t") for line
                          in (COZ / f"{name}.coz").read_text().splitlines()):
        record = dict(field.split("=") for field in fields)
        if kind == "experiment":
            ns, key = int(record["duration"]), (record["selected"], float(record["speedup"]))
        elif kind == "progress-point":
            total = sums.setdefault(key, [0, 0])
            total[:] = total[0] + ns * (ns < 2**63), total[1] + int(record["delta"])
    result = report(lab, COZ / f"{name}.coz")
    assert result["sites"] and not result["warnings"]
    for site in result["sites"]:
        periods = [ns / visits for ns, visits in (
            sums[site["line"], point["speedup"]] for point in site["curve"])]
        assert [point["gain"] for point in site["curve"]] == pytest.approx(
            [1 - period / periods[0] for period in periods], abs=1e-6)
