"""Debian's stock kernel at each paranoid level, and with its other limits."""

import json

import pytest

from machine import names_of_threads, outcome, recording, stock_guest

PROGRAMS = ["three"]
SCRIPT = """
run default cat /proc/sys/kernel/perf_event_paranoid
for level in 3 2 1 0; do
    sysctl -qw kernel.perf_event_paranoid=$level
    as_user own$level sh -c "'three; dd if=/dev/zero of=/dev/null bs=64k count=2000'"
    as_user all$level -a sleep 0.2
    run stat$level su nobody -c 'sear stat three'
    run stat_all$level su nobody -c 'sear stat -a true'
    run doctor$level su nobody -c 'sear doctor --json'
done
sysctl -qw kernel.perf_event_paranoid=3

sysctl -qw kernel.kptr_restrict=2
record hidden dd if=/dev/zero of=/dev/null bs=64k count=4000
run doctor_hidden sear doctor
sysctl -qw kernel.kptr_restrict=0

sysctl -qw kernel.perf_event_max_sample_rate=500
record lowered three
record throttled -e cpu-clock -c 20000 three
"""


@pytest.fixture(scope="module")
def guest(request, shared_lab):
    return stock_guest(request, shared_lab, PROGRAMS, SCRIPT)


def test_debians_default_refuses_with_the_one_command_needed(guest):
    assert (guest / "default.out").read_text() == "3\n"
    said = outcome(guest, "own3", 125)
    assert "perf_event_paranoid is 3" in said and "sysctl kernel.perf_event_paranoid=2" in said
    assert not (guest / "own3.sear").exists()


@pytest.mark.parametrize("level", [2, 1, 0])
def test_own_programs_at_each_level(guest, level):
    profile = recording(guest, f"own{level}")
    profile.assert_whole("main", "first")
    assert (profile.info["in_kernel"] > 0) == (level < 2)
    assert ("user space only" in outcome(guest, f"own{level}")) == (level == 2)


def test_the_whole_machine_needs_level_0(guest):
    for level in (3, 2, 1):
        assert "sysctl kernel.perf_event_paranoid=0" in outcome(guest, f"all{level}", 125)
    assert "swapper" in names_of_threads(recording(guest, "all0"))


def test_hidden_kernel_symbols_give_one_frame(guest):
    profile = recording(guest, "hidden")
    stacks = profile.through(r"\[kernel\]")
    assert stacks.total() == profile.info["in_kernel"] > 20
    assert all(stack.count("[kernel]") == 1 for stack in stacks)
    assert "kptr_restrict" in profile.view("info")


def test_the_kernels_limit_on_the_rate(guest):
    assert "sampling at 500 Hz, not 999" in outcome(guest, "lowered")
    report = recording(guest, "throttled").view("report")
    assert "CPU time has no samples: the kernel throttled sampling" in report


def test_stat_at_each_level(guest):
    refused = outcome(guest, "stat3")
    assert "only what getrusage knows" in refused and "perf_event_paranoid=2" in refused
    assert "msec task-clock " in refused and "peak memory" in refused
    assert "task-clock:u" in outcome(guest, "stat2") and ":u" not in outcome(guest, "stat1")
    for level in (3, 2, 1):
        assert "perf_event_paranoid=0" in outcome(guest, f"stat_all{level}", 125)
    assert "'system wide'" in outcome(guest, "stat_all0")


@pytest.mark.parametrize("level", [3, 2, 1, 0])
def test_doctor_gives_the_narrowest_fix_at_each_level(guest, level):
    checks = json.loads((guest / f"doctor{level}.out").read_text())["checks"]
    fixes = {check["topic"]: check["fix"] for check in checks}
    for needed, topic in enumerate(["whole machine", "kernel time", "your programs"]):
        assert fixes[topic] == (
            f"sudo sysctl kernel.perf_event_paranoid={needed}" if level > needed else None)
    assert "sysctl kernel.kptr_restrict=1" in (guest / "doctor_hidden.out").read_text()
