"""sear's BPF programs on Debian's stock kernel, and that kernel's own code."""

import pytest

from machine import outcome, recording, stock_guest
from test_annotate import annotated
from test_events import counts_by
from test_trace import assert_lines_are_as_expected
import test_waits as waits

PROGRAMS = ["three", "frames", "opens", "busy_bpf", "signals", "waits", "waiting", "calls"]
SCRIPT = """
record waits --off-cpu -F 200 waits 2
record rhythm --off-cpu -F 200 waiting rhythm
record contest --off-cpu -F 100 taskset -c 1 waiting contest
record vfork --off-cpu waiting vfork
waiting four >/tmp/four & four=$!
until [ -s /tmp/four ]; do sleep 0.1; done
record four --off-cpu -F 100 -p $four -- sh -c "sleep 1; kill -USR1 $four; sleep 1"
kill $four

# An emulated sear cannot keep up with 100 MB of stack a second, so the buffers hold the whole run.
record deep -F 200 -m 64M frames recurse 5000
record wide -F 200 -m 64M frames with_500k
record altstack signals altstack
record paths -e 'syscalls:sys_enter_open*' opens
run no_btf unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; sear record -o no_btf.sear three'

run calls sear trace -o calls.txt calls known
run calls_stacks sear trace -o calls_stacks.sear calls many 50

record kernel_code --keep-code dd if=/dev/zero of=/dev/null bs=64k count=2000
record late_code sh -c 'dd if=/dev/zero of=/dev/null count=2000; sleep 1; insmod /brd.ko*;
    busy_bpf; for i in 1 2 3 4; do dd if=/dev/zero of=/dev/ram0 bs=64k count=200 conv=fsync; done'
"""


@pytest.fixture(scope="module")
def guest(request, shared_lab):
    return stock_guest(request, shared_lab, PROGRAMS, SCRIPT)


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


def test_modules_and_bpf_programs_loaded_half_way(guest):
    profile = recording(guest, "late_code")
    assert profile.count(r"bpf_prog_\w+_busy") > 20 and profile.module("[bpf]")
    assert profile.count("brd_.*") > 0 and profile.module("[brd]")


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


def test_the_running_kernels_code_is_kept_and_annotated(guest):
    functions = annotated(recording(guest, "kernel_code"))
    kernels = [function for function in functions if "kernel" in function["dso"]]
    assert kernels and not any(function["warnings"] for function in kernels)
    texts = {row["text"].split()[0] for function in kernels for row in function["instructions"]}
    assert {"mov", "push", "ret"} & texts and "(bad)" not in texts


def test_system_calls_on_the_stock_kernel(guest):
    assert "not using BPF" not in outcome(guest, "calls")
    assert_lines_are_as_expected((guest / "calls.out").read_text(),
                                 (guest / "calls.txt").read_text())
    recording(guest, "calls_stacks").assert_whole("main", "ask_often", "getppid", "getppid()")
