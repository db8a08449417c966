"""Telling changes from noise, on samples that are drawn from known rates."""

import json
import random
import re
import subprocess

import pytest

RATES = {"main;hot": 2500, "main;warm": 900, **{f"main;cold{i}": 20 for i in range(60)}}


def write(lab, name, counts):
    (lab / name).write_text("".join(
        ("app 1 1.0: 1000000 cpu-clock:\n" + "".join(
            f"\t10 {frame} (/app)\n" for frame in reversed(stack.split(";"))) + "\n") * count
        for stack, count in counts.items()))
    return name


def run_of(lab, name, generator, rates, speed=1):
    return write(lab, name, {stack: round(generator.gauss(rate * speed, rate ** 0.5))
                             for stack, rate in rates.items()})


def flagged(lab, *arguments):
    diff = json.loads(lab.sear("diff", "--json", *arguments).stdout)
    return {row["name"]: row["verdict"] for row in [diff["total"], *diff["functions"]]
            if row["verdict"] != "noise"}


def test_noise_is_rarely_flagged_and_a_slowdown_nearly_always(lab):
    generator, false_alarms, found = random.Random(5), 0, 0
    for _ in range(20):
        before, same = (run_of(lab, name, generator, RATES) for name in "ab")
        slower = run_of(lab, "c", generator, RATES | {"main;hot": 3000})
        false_alarms += bool(flagged(lab, before, same))
        found += flagged(lab, before, slower).get("hot") == "more"
    assert false_alarms <= 1 and found >= 19


@pytest.mark.parametrize("after, expected", [
    ([1.3, 0.9, 1.2, 1.5], None), ([1.9, 2.0, 2.1, 2.0], "more")])
def test_several_runs_bring_their_spread(lab, after, expected):
    generator = random.Random(6)
    runs = [run_of(lab, str(i), generator, RATES, speed)
            for i, speed in enumerate([1, 1.2, 0.8, 1, *after])]
    assert flagged(lab, runs[0], runs[4])["hot"] == "more"
    assert flagged(lab, *runs[:4], "--vs", *runs[4:]).get("hot") == expected
    lab.sear("diff", *runs[:4], "--vs", *runs[4:], "-o", "d.svg")
    fill = re.search(r'<title>hot .*? fill="(.*?)"', (lab / "d.svg").read_text())[1]
    assert (fill == "#dcd8cf") == (expected is None)


def test_a_uniform_slowdown_shows_in_time_but_not_in_shares(lab):
    files = write(lab, "a", {"f": 900, "g": 900}), write(lab, "b", {"f": 1350, "g": 1350})
    assert flagged(lab, *files) == {"total": "more", "f": "more", "g": "more"}
    assert flagged(lab, "--shares", *files) == {}
    assert "total grew by 50.00%" in lab.sear("diff", "--fail-above=30", *files, status=3).stderr
    lab.sear("diff", "--fail-above=51", *files)
    lab.sear("diff", "--fail-above=0", *reversed(files))


def test_the_gate_sees_one_function_and_ignores_noise(lab):
    before = write(lab, "a", {"f": 900, "g": 900})
    assert "f grew by 25.00%" in lab.sear(
        "diff", "--fail-above=10", before, write(lab, "b", {"f": 1350, "g": 450}), status=3).stderr
    lab.sear("diff", "--fail-above=0", before, write(lab, "b", {"f": 930, "g": 900}))


def test_rebuilds_and_changed_inlining(lab):
    files = (write(lab, "a", {"main;outer": 200, "main;outer;inner": 800, "main;f.isra.0": 500}),
             write(lab, "b", {"main;outer": 1000, "main;f.constprop.3": 500}))
    assert flagged(lab, *files) == {"outer": "moved", "inner": "moved"}
    assert "time moved to outer" in lab.sear("diff", "--fail-above=1", *files).stdout


def test_folded_input_claims_nothing_about_noise(lab):
    (lab / "a").write_text("f 1000000\ngone 50000\n")
    (lab / "b").write_text("f 2000000\n")
    assert set(flagged(lab, "a", "b").values()) == {"unknown"}
    assert "gone  (gone)" in lab.sear("diff", "a", "b", "-o", "d.svg").stdout
    assert "gone (50,000 samples before, 0 samples after" in (lab / "d.svg").read_text()
    assert "another event" in lab.sear("diff", "a", write(lab, "c", {"f": 9}), status=1).stderr


def test_modifiers_differ_only_on_request_and_nothing_never_passes(lab):
    before = write(lab, "a", {"f": 900})
    (lab / "b").write_text((lab / before).read_text().replace("cpu-clock", "cpu-clock:u"))
    assert "--event" in lab.sear("diff", "a", "b", status=1).stderr
    assert flagged(lab, "--event=cpu-clock", "a", "b") == {}
    assert "no samples" in lab.sear("diff", "--comms=other", "a", "a", status=1).stderr


def test_it_records_commands_in_turns(lab):
    program = lab.build("three.c")
    old, new = f"echo old >>log; {program}", f"echo new >>log; {program}; {program}"
    diff = json.loads(lab.sear("diff", "--json", "-r2", "--run", old, new, "-o", "d.svg").stdout)
    assert "has no samples" not in (lab / "d.svg").read_text()
    assert (lab / "log").read_text().split() == ["old", "new", "new", "old"]
    assert diff["runs"] == [2, 2] and diff["total"]["change_percent"] > 30
    assert "'false' failed" in lab.sear("diff", "--run", old, "false", status=1).stderr


def test_runs_end_with_sear_and_keep_no_file(lab):
    differ = lab.start(lab.program, "diff", "--run", "cat; ls -l /proc/$PPID/fd/1; exec sleep 99",
                       "true", stdin=subprocess.PIPE)
    assert "/memfd:" in differ.stderr.readline()
    differ.kill()
    differ.communicate(timeout=20)  # The command held its pipes.


def test_one_long_wait_is_more_than_one_sample(lab):
    said = lab.sear("diff", "--json", "-r1", "--view", "off-cpu", "--run",
                    "sleep 0.1", "sleep 0.3").stdout
    assert json.loads(said)["total"]["verdict"] == "more"
