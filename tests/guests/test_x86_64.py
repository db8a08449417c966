"""Debian's stock kernel: each paranoid level, whole machines, cgroups and hotplug."""

import json
import re

import pytest

from conftest import build_directory
from machine import outcome, recording, x86_64
from test_annotate import annotated
from test_commands import WHOLE_MACHINE
from test_events import counts_by
import test_waits as waits
from test_trace import assert_lines_are_as_expected
from test_stat import rows_of

CONTAINER = "0123456789abcdef" * 4
PROGRAMS = {name: (f"{name}.c",) for name in (
    "three", "frames", "split", "opens", "busy_bpf", "server", "signals", "waits", "waiting",
    "calls", "app", "causes")}
TYPED = "\n".join(f"run typed{number} timeout -s INT {20 if 'sleep' in line else 4} {line}"
                  for number, line in enumerate(WHOLE_MACHINE))
SCRIPT = f"""
run default cat /proc/sys/kernel/perf_event_paranoid
for level in 3 2 1 0; do
    sysctl -qw kernel.perf_event_paranoid=$level
    as_user own$level sh -c "'three; dd if=/dev/zero of=/dev/null bs=64k count=2000'"
    as_user all$level -a sleep 0.2
    run stat$level su nobody -c 'sear stat three'
    run stat_all$level su nobody -c 'sear stat -a true'
    run doctor$level su nobody -c 'sear doctor --json'
done
as_user waits_by_cpu --off-cpu -a waits 1
sysctl -qw kernel.perf_event_paranoid=3

record waits --off-cpu -F 200 waits 2
record rhythm --off-cpu -F 200 waiting rhythm
record contest --off-cpu -F 100 taskset -c 1 waiting contest
record vfork --off-cpu waiting vfork
waiting four >/tmp/four & four=$!
until [ -s /tmp/four ]; do sleep 0.1; done
record four --off-cpu -F 100 -p $four -- sh -c "sleep 1; kill -USR1 $four; sleep 1"
kill $four
record waits_everywhere --off-cpu -F 100 -a waits 1

# An emulated sear cannot keep up with 100 MB of stack a second, so the buffers hold the whole run.
record deep -F 200 -m 64M frames recurse 5000
record wide -F 200 -m 64M frames with_500k
record altstack signals altstack
record paths -e 'syscalls:sys_enter_open*' opens
run no_btf unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; sear record -o no_btf.sear three'

run calls sear trace -o calls.txt calls known
run calls_everywhere sear trace -e 'syscalls:sys_enter_open*,write' -a sh -c 'opens; sleep 1'
run calls_stacks sear trace -o calls_stacks.sear calls many 50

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
record kernel_code --keep-code dd if=/dev/zero of=/dev/null bs=64k count=2000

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

app 1000 >/dev/null & app=$!
{TYPED}
kill $app

echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/capped && echo 20000 100000 > /sys/fs/cgroup/capped/cpu.max
causes computing 1000 & capped=$!
echo $capped > /sys/fs/cgroup/capped/cgroup.procs
run capped sear why -F 200 -p $capped --duration 2s
kill $capped

mkfifo /tmp/input; server 2000 </tmp/input >/tmp/ready & server=$!
exec 3>/tmp/input; until [ -s /tmp/ready ]; do sleep 0.2; done
run crowd sh -c "ulimit -n 256; sear record -F 200 -o crowd.sear -p $server -- \\
    sh -c 'three; sleep 1'"
exec 3>&-; wait

cpu=/sys/devices/system/cpu/cpu1/online
echo 0 > $cpu
run unplugged sear stat -x, -A -a -e cpu-clock true
record plugged sh -c "echo 1 > $cpu; taskset -c 1 three"
echo 0 > $cpu
record replugged -F 200 -a sh -c "echo 1 > $cpu; sleep 2; taskset -c 1 frames with_31k;
    echo 0 > $cpu; echo 1 > $cpu; sleep 2; taskset -c 1 three"

record late_code sh -c 'dd if=/dev/zero of=/dev/null count=2000; sleep 1; insmod /brd.ko*;
    busy_bpf; for i in 1 2 3 4; do dd if=/dev/zero of=/dev/ram0 bs=64k count=200 conv=fsync; done'
sysctl -qw kernel.kptr_restrict=2
record hidden dd if=/dev/zero of=/dev/null bs=64k count=4000
run doctor_hidden sear doctor
sysctl -qw kernel.kptr_restrict=0

record suspended sh -c 'three; echo +4 > /sys/class/rtc/rtc0/wakealarm; echo mem > /sys/power/state'

sysctl -qw kernel.perf_event_max_sample_rate=500
record lowered three
record throttled -e cpu-clock -c 20000 three
"""


@pytest.fixture(scope="module")
def guest(request, shared_lab):
    machine = x86_64(build_directory(request.config))
    machine.prepare(shared_lab, PROGRAMS, ["libZydis.so.4.0"])
    machine.boot(shared_lab, SCRIPT)
    shared_lab.least_samples = 2  # An emulated timer misses many of its ticks.
    return shared_lab


def names_of_threads(profile):
    return {stack[0] for stack in profile.stacks}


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


def test_bpf_loads_on_the_stock_kernel(guest):
    recording(guest, "deep").assert_whole("main", *["recurse"] * 5000, "leaf")
    recording(guest, "wide").assert_whole("main", "with_500k", "leaf")
    recording(guest, "altstack").assert_whole("handler", "in_handler")


def test_without_btf_sear_falls_back_and_says_why(guest):
    assert "this kernel has no BTF" in outcome(guest, "no_btf")
    recording(guest, "no_btf").assert_whole("main", "first")


def test_paths_are_copied_where_the_kernel_gives_only_pointers(guest):
    paths = counts_by(recording(guest, "paths"), "filename", "--event", "syscalls:sys_enter_openat")
    assert (paths["/no/such/one"], paths[r"/no/such/\x1btwo"]) == (30, 10)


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


def test_two_thousand_threads_under_a_low_hard_limit(guest):
    profile = recording(guest, "crowd")
    profile.assert_whole("steady_work")
    assert names_of_threads(profile) == {"server"}


def test_cpus_that_come_online(guest):
    for name, leaves in (("plugged", ["first"]), ("replugged", ["leaf", "first"])):
        for leaf in leaves:
            assert recording(guest, name).fold("--count", "--cpu", "1", "-S", leaf).total() >= 2


def test_modules_and_bpf_programs_loaded_half_way(guest):
    profile = recording(guest, "late_code")
    assert profile.count(r"bpf_prog_\w+_busy") > 20 and profile.module("[bpf]")
    assert profile.count("brd_.*") > 0 and profile.module("[brd]")


def test_hidden_kernel_symbols_give_one_frame(guest):
    profile = recording(guest, "hidden")
    stacks = profile.through(r"\[kernel\]")
    assert stacks.total() == profile.info["in_kernel"] > 20
    assert all(stack.count("[kernel]") == 1 for stack in stacks)
    assert "kptr_restrict" in profile.view("info")


def test_a_suspend_shows_as_a_gap(guest):
    assert "the machine was suspended for" in recording(guest, "suspended").view("report")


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


def test_waits_and_wakers_on_the_stock_kernel(guest):
    profile = recording(guest, "waits")
    assert "not using BPF" not in outcome(guest, "waits")
    waits.assert_printed_times(profile, (guest / "waits.out").read_text(), 0.1, skip="short_nap")
    waits.assert_wakers(profile)


def test_the_hard_cases_of_waiting_on_the_stock_kernel(guest):
    waits.assert_four_threads(recording(guest, "four"), 2)
    waits.assert_rhythm(recording(guest, "rhythm"), (guest / "rhythm.out").read_text())
    waits.assert_contest(recording(guest, "contest"), (guest / "contest.out").read_text(), 0.25)
    waits.assert_vfork(recording(guest, "vfork"))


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


def test_the_running_kernels_code_is_kept_and_annotated(guest):
    functions = annotated(recording(guest, "kernel_code"))
    kernels = [function for function in functions if "kernel" in function["dso"]]
    assert kernels and not any(function["warnings"] for function in kernels)
    texts = {row["text"].split()[0] for function in kernels for row in function["instructions"]}
    assert {"mov", "push"} <= texts and "(bad)" not in texts


def test_system_calls_on_the_stock_kernel(guest):
    assert "not using BPF" not in outcome(guest, "calls")
    assert_lines_are_as_expected((guest / "calls.out").read_text(),
                                 (guest / "calls.txt").read_text())
    recording(guest, "calls_stacks").assert_whole("main", "ask_often", "getppid", "getppid()")


def test_system_calls_of_the_whole_machine_and_a_cgroup(guest):
    everywhere = outcome(guest, "calls_everywhere")
    assert everywhere.count('"/no/such/one"') == 30 and " sear" not in everywhere
    assert " split (" in outcome(guest, "calls_of_cgroup")
    assert " opens (" not in outcome(guest, "calls_of_cgroup")


@pytest.mark.parametrize("number, line", enumerate(WHOLE_MACHINE))
def test_the_typed_lines_that_see_the_whole_machine(guest, number, line):
    said = outcome(guest, f"typed{number}") + (guest / f"typed{number}.out").read_text()
    assert re.search(WHOLE_MACHINE[line], said), said


def test_why_names_a_cgroups_limit(guest):
    outcome(guest, "capped")
    answer = (guest / "capped.out").read_text()
    assert answer.startswith("It is waiting for a CPU") and "raise cpu.max" in answer, answer
