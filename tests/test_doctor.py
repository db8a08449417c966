"""list and doctor."""

import json
import os

import pytest

from lab import NO_LEAK_CHECK


def listed(lab, *words):
    return {event["name"]: event for event in json.loads(lab.sear("list", "--json", *words).stdout)}


def checks(lab, *programs):
    report = json.loads(lab.sear("doctor", "--json", *programs).stdout)
    return {check["topic"]: check for check in report["checks"]}


def test_what_is_listed_can_be_counted(lab):
    names = list(listed(lab, "sw", "hw", "cache", "tool"))
    said = lab.sear("stat", "-x,", "-e", ",".join(names), "true").stderr
    unsupported = [line.split(",")[2] for line in said.splitlines() if "<not supported>" in line]
    assert "page-faults" in names and set(unsupported) <= {"cpu-migrations"}
    assert ("cycles" in names) == ("<not supported>" not in lab.sear(
        "stat", "-e", "cycles", "true").stderr)


def test_list_searches_names_and_descriptions(lab):
    assert list(listed(lab, "sw", "m*-faults")) == ["minor-faults", "major-faults"]
    assert list(listed(lab, "sw", "DISK")) == ["major-faults"]
    assert "no event" in lab.sear("list", "no-such-word").stderr


def test_tracepoints_come_with_their_fields(root_lab):
    fields = listed(root_lab, "sched:sched_switch")["sched:sched_switch"]["description"]
    assert fields.startswith("prev_comm, prev_pid")
    assert "Did you mean sched:sched_switch?" in root_lab.sear(
        "stat", "-e", "sched:sched_swich", "true", status=2).stderr


def test_an_ordinary_user_learns_what_is_missing(user_lab):
    found = checks(user_lab)
    assert found["your programs"]["status"] == "ok"
    assert found["kernel time"]["fix"] == "sudo sysctl kernel.perf_event_paranoid=1"
    assert {"capabilities", "seccomp", "BTF", "tracefs", "counters", "locked memory", "NUMA",
            "frequency scaling", "kernel names"} <= set(found)
    assert "tracepoints need root" in user_lab.sear("list").stderr


def test_a_refusal_is_not_blamed_on_the_setting(root_lab):
    said = root_lab.run("strace", "-o", os.devnull, "-e", "inject=perf_event_open:error=EPERM",
                        root_lab.program, "doctor", env=NO_LEAK_CHECK).stdout
    assert said.startswith("no ") and "refuses perf events" in said and "paranoid=" not in said


NO_CFI = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


@pytest.mark.parametrize("source", ["known_loop.c", "split.c"])
@pytest.mark.parametrize("flags, stacks, names, lines", [
    ([], "ok", "ok", "ok"),
    (["-g0"], "ok", "ok", "limited"),
    (["-s"], "ok", "limited", "limited"),
    (["-static"], "ok", "ok", "ok"),
    (NO_CFI, "ok", "ok", "ok"),
    (["-g0", *NO_CFI], "limited", "ok", "limited"),
    (["-s", *NO_CFI], "limited", "limited", "limited")])
def test_a_program(lab, source, flags, stacks, names, lines):
    found = checks(lab, lab.build(source, *flags))
    assert [found[topic]["status"] for topic in ("stacks", "names", "lines")] == [
        stacks, names, lines]
    assert all(bool(check["fix"]) == (check["status"] != "ok") for check in found.values())


def test_scripts_paths_and_other_files(lab):
    (lab / "script").write_bytes(b"#!/usr/bin/env -S A=1 sh\r\n")
    (lab / "loop").write_text("#!./loop\n")
    assert checks(lab, "./script")["program"]["text"] == os.path.realpath("/bin/sh")
    assert "No such file" in lab.sear("doctor", "no-such-program", status=1).stderr
    for other in ("./loop", "/dev/zero", "/tmp"):
        assert f"cannot read {other}" in lab.sear("doctor", other, status=1).stderr
