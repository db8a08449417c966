"""Whole machines and cgroups, with CPUs that come and go."""

import pytest

from machine import names_of_threads, outcome, recording, stock_guest
from test_stat import rows_of
import test_waits as waits

CONTAINER = "0123456789abcdef" * 4
PROGRAMS = ["three", "frames", "split", "opens", "waits"]
SCRIPT = f"""
sysctl -qw kernel.perf_event_paranoid=0
as_user waits_by_cpu --off-cpu -a waits 1
sysctl -qw kernel.perf_event_paranoid=3
record waits_everywhere --off-cpu -F 100 -a waits 1
run calls_everywhere sear trace -e 'syscalls:sys_enter_open*,write' -a sh -c 'opens; sleep 1'

taskset -c 1 split 1000 & background=$!
record machine -F 200 -a taskset -c 0 three
record cpu0 -F 200 -C 0 taskset -c 0 three
run top sear top -F 200 -d 1 -s comm,symbol -a sleep 1
run by_cpu sear stat -x, -A -a -e cpu-clock sleep 1
run one_cpu sear stat -x, -C 1 -e cpu-clock sleep 1
run by_thread sear stat -x, -a --per-thread -e task-clock sleep 1

sysctl -qw kernel.perf_event_paranoid=2
run own_top su nobody -c 'three_for_ever() {{ while three; do :; done; }}; three_for_ever &
    timeout -s INT 4 sear top -F 200 -d 1 -s comm,symbol; kill $!'
sysctl -qw kernel.perf_event_paranoid=3

mount -t cgroup2 none /sys/fs/cgroup
echo +pids > /sys/fs/cgroup/cgroup.subtree_control
scope=/sys/fs/cgroup/system.slice/docker-{CONTAINER}.scope
mkdir -p $scope/inner
record moved_in -F 200 -G system.slice sh -c "echo $background > $scope/inner/cgroup.procs
    three; sleep 1"
sleep 1000 & sleeper=$!
record waits_moved_in --off-cpu -F 100 -G system.slice sh -c "echo $sleeper > $scope/cgroup.procs
    sleep 2"
kill $sleeper
run calls_of_cgroup sear trace -s -G system.slice sh -c 'opens; sleep 1'
record by_id -F 200 --container {CONTAINER[:12]} sh -c 'three; sleep 1'
record by_pid -F 200 --container $background sh -c 'three; sleep 1'
mkdir /sys/fs/cgroup/empty
run by_cgroup sear stat -x, -G system.slice,empty -e task-clock sleep 1
kill $background

cpu=/sys/devices/system/cpu/cpu1/online
echo 0 > $cpu
run unplugged sear stat -x, -A -a -e cpu-clock true
record plugged sh -c "echo 1 > $cpu; taskset -c 1 three"
echo 0 > $cpu
record replugged -F 200 -a sh -c "echo 1 > $cpu; sleep 2; taskset -c 1 frames with_31k;
    echo 0 > $cpu; echo 1 > $cpu; sleep 2; taskset -c 1 three"

record suspended sh -c 'three; echo +4 > /sys/class/rtc/rtc0/wakealarm; echo mem > /sys/power/state'
"""


@pytest.fixture(scope="module")
def guest(request, shared_lab):
    return stock_guest(request, shared_lab, PROGRAMS, SCRIPT)


def test_the_whole_machine_and_one_cpu(guest):
    machine, cpu0 = recording(guest, "machine"), recording(guest, "cpu0")
    machine.assert_whole("main", "shallow_leaf")
    machine.assert_whole("main", "second")
    assert set(cpu0.view("script", "-F", "cpu").split()) == {"[000]"}
    assert "three" in names_of_threads(cpu0) and "split" not in names_of_threads(cpu0)


@pytest.mark.parametrize("name", ["moved_in", "by_id", "by_pid"])
def test_cgroups_and_containers(guest, name):
    profile = recording(guest, name)
    profile.assert_whole("main", "shallow_leaf")
    assert names_of_threads(profile) == {"split"}


def test_cpus_that_come_online(guest):
    for name, leaves in (("plugged", ["first"]), ("replugged", ["leaf", "first"])):
        for leaf in leaves:
            assert recording(guest, name).fold("--count", "--cpu", "1", "-S", leaf).total() >= 2


def test_a_suspend_shows_as_a_gap(guest):
    assert "the machine was suspended for" in recording(guest, "suspended").view("report")


def test_stat_by_cpu_thread_and_cgroup(guest):
    by_cpu = rows_of(outcome(guest, "by_cpu"))
    assert [row[0] for row in by_cpu] == ["CPU0", "CPU1"]
    for row in by_cpu + rows_of(outcome(guest, "one_cpu")):
        assert float(row[-2]) == pytest.approx(1, abs=0.25) and row[-1] == "CPUs utilized"
    assert [row[0] for row in rows_of(outcome(guest, "unplugged"))] == ["CPU0"]
    busiest = max(rows_of(outcome(guest, "by_thread")), key=lambda row: float(row[1]))
    assert busiest[0].startswith("split-") and float(busiest[1]) > 500
    cgroups = {row[3]: row[0] for row in rows_of(outcome(guest, "by_cgroup"))}
    assert float(cgroups["system.slice"]) > 500 and cgroups["empty"] == "<not counted>"


@pytest.mark.parametrize("name", ["waits_everywhere", "waits_by_cpu"])
def test_waits_of_the_whole_machine(guest, name):
    profile = recording(guest, name)
    assert waits.seconds_in(profile, "wait_for_ever") > 0.9
    threads = {thread["comm"] for thread in waits.tables(profile)["threads"]}
    assert {"init", "kthreadd", "waits"} <= threads and "swapper" not in threads


def test_a_sleeper_that_is_moved_into_the_cgroup(guest):
    threads = waits.tables(recording(guest, "waits_moved_in"))["threads"]
    assert {thread["comm"] for thread in threads} == {"split", "sleep"}


def test_top_watches_the_machine_or_else_the_users_own_processes(guest):
    assert "only your own" not in outcome(guest, "top")
    assert "] shallow_leaf" in (guest / "top.out").read_text()
    assert "only your own processes" in outcome(guest, "own_top")
    own = (guest / "own_top.out").read_text()
    assert "] first" in own and "shallow_leaf" not in own


def test_system_calls_of_the_whole_machine_and_a_cgroup(guest):
    everywhere = outcome(guest, "calls_everywhere")
    assert everywhere.count('"/no/such/one"') == 30 and " sear" not in everywhere
    assert " split (" in outcome(guest, "calls_of_cgroup")
    assert " opens (" not in outcome(guest, "calls_of_cgroup")
