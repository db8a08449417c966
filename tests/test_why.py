"""The verdict on programs whose cause is known."""

import json
import os
import re
import shlex

import pytest

from lab import alone, needs

# The cause, its kind, its function, and words of the answer.
CAUSES = [
    ("computing", "cpu", "compute", "computing"),
    ("calls", "kernel", "read_bytes", "sear trace -s"),
    ("faults", "kernel", "touch_pages", "page faults"),
    ("lock", "blocked", "update_table", "blocked on a lock"),
    ("sleep", "blocked", "back_off", "asleep"),
    ("child", "cpu", "compute", "which causes waits for in run_child"),
    ("sleeper", "blocked", None, "the child process sleep, which causes waits for in run_sleeper"),
]


def ask(lab, *arguments, **options):
    return json.loads(lab.sear("why", "--json", *arguments, **options).stdout)


def assert_verdict(answer, kind, function, words):
    """On a busy machine any program may rightly be found starved, so then the rest is judged."""
    if answer["verdict"] == "starved" != kind:
        assert max(set(answer["shares"]) - {"starved"}, key=answer["shares"].get) == kind, answer
    else:
        assert answer["verdict"] == kind and words in json.dumps(answer), answer
    top = next(finding for finding in answer["findings"] if finding["kind"] == kind)
    assert function in (None, top["function"]), answer
    assert sum(answer["shares"].values()) == pytest.approx(1)


@pytest.mark.parametrize("privilege", ["user_lab", "root_lab"])
@pytest.mark.parametrize("cause, kind, function, words", CAUSES, ids=[row[0] for row in CAUSES])
def test_each_cause(request, privilege, cause, kind, function, words):
    lab = request.getfixturevalue(privilege)
    answer = ask(lab, lab.build("causes.c"), cause, 0.6)
    assert_verdict(answer, kind, function, words)
    assert ("inside the kernel (needs root)" in answer["not_seen"]) == lab.is_ordinary
    assert all(finding["function"] not in ("await_work", "tick") or finding["share"] < 0.15
               for finding in answer["findings"]), answer


@alone
def test_the_holder_of_a_lock_is_named(root_lab):
    answer = ask(root_lab, root_lab.build("causes.c"), "lock", 0.6)
    assert answer["verdict"] == "starved" or "held up by update_table" in answer["cause"], answer
    assert "rebuild_table" in [finding["function"] for finding in answer["findings"]]


@alone
def test_fsync(lab):
    if lab.tool("stat", "-fc", "%T", ".").strip() in ("tmpfs", "ramfs", "overlayfs"):
        pytest.skip("needs a scratch directory on a disk")
    answer = ask(lab, lab.build("causes.c"), "fsync", 0.6)
    waits = [(finding["function"], finding["doing"]) for finding in answer["findings"]]
    assert waits[0][0] == "commit" and ("commit", "waiting for the disk") in waits, answer


def test_starvation(lab):
    answer = ask(lab, "taskset", "-c", min(os.sched_getaffinity(0)), lab.build("causes.c"),
                 "crowd", 0.6)
    assert answer["verdict"] == "starved" and answer["shares"]["starved"] > 0.6
    assert answer["findings"][0]["function"] == "compute"


@alone
def test_false_sharing(lab):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    answer = ask(lab, lab.build("sharing.c"), "false", 1)
    if answer["shares"]["starved"] > 0.3:
        pytest.skip("needs two idle CPUs")
    assert_verdict(answer, "memory", "bump", "False sharing: 2 threads")


def test_a_mix_names_both_parts(lab):
    answer = ask(lab, lab.build("causes.c"), "mix", 0.6)
    assert {"compute", "back_off"} <= {finding["function"] for finding in answer["findings"]}
    assert min(answer["shares"]["cpu"], answer["shares"]["blocked"]) > 0.1, answer


@needs("python3")
def test_python_is_blamed_by_its_own_lines(lab):
    (lab / "slow.py").write_text("def add_up():\n    sum(i * i for i in range(8000000))\nadd_up()")
    answer = ask(lab, "python3", "slow.py")
    assert answer["findings"][0]["line"] == "slow.py:2", answer


def test_the_answer_the_page_and_the_next_command(lab):
    result = lab.sear("why", "-o", "answer.txt", "--", lab.build("causes.c"), "computing", 0.4)
    text = (lab / "answer.txt").read_text()
    assert not result.stdout and re.search(r"\d+%  compute \(causes.c:\d+\), computing\n", text)
    assert len(text.splitlines()) < 14 and lab.recording().count("compute") > 50
    lab.sear(*shlex.split(re.search(r"Next:  sear (.*)", text)[1]))
    assert lab.sear("why", "-i", "profile.sear").stdout.split("\n")[0] == text.split("\n")[0]
    assert (lab / "why.html").stat().st_size > 10000


def test_a_running_process(lab):
    server = lab.start(lab.build("causes.c"), "sleep", 1000)
    answer = ask(lab, "-p", server.pid, "--duration", "0.5s")
    assert_verdict(answer, "blocked", "back_off", "asleep")
    assert server.poll() is None


def test_a_short_run_is_unsure_and_keeps_its_status(lab):
    assert "unsure" in ask(lab, "sh", "-c", "echo noise; exit 7", status=7)["confidence"]


def test_what_it_cannot_judge(lab):
    lab.record("true")
    assert "has no waits" in lab.sear("why", "-i", "profile.sear", status=1).stderr
    assert "nothing to look at" in lab.sear("why", status=2).stderr
    assert "no/such" in lab.sear("why", "-o", "no/such", "touch", "ran", status=125).stderr
    lab.sear("why", "-o", "no/such.html", "touch", "ran", status=125)
    assert "not both" in lab.sear("why", "-F", 99, "-i", "profile.sear", status=2).stderr
    assert not (lab / "ran").exists()


def test_quiet_and_private(lab):
    result = lab.sear("why", "-q", "--no-command-line", "--", "dd", "if=/dev/zero", "of=/dev/null",
                      "bs=1", "count=200000", "status=none", umask=0)
    assert "Next:" in result.stdout and "/dev/zero" not in result.stdout and not result.stderr
    assert (lab / "why.html").stat().st_mode & 0o777 == 0o600


def test_the_input_is_read_once_and_the_page_is_optional(lab):
    lab.record("--off-cpu", "sleep", "0.05")
    lab.run("mkdir", "why.html")
    result = lab.run("sh", "-c", 'cat profile.sear | "$0" why -i -', lab.program)
    assert "Next:" in result.stdout and "warning: there is no page" in result.stderr
