"""With BPF, stacks that perf's own copy cannot hold come out whole."""

import os

import pytest

from lab import NO_LEAK_CHECK, NOBODY, x86_only
from test_unwinding import assert_handler_sits_on


@pytest.fixture
def bpf_lab(root_lab):
    origin = root_lab.record("true").info["origin"]
    if "BPF" not in origin["recorder"] and not os.path.exists("/sys/kernel/btf/vmlinux"):
        pytest.skip("needs a kernel with BTF")
    return root_lab


def record_slowly(lab, *command):
    """A gigabyte of stack a second is more than a busy test machine may keep up with."""
    return lab.record("-F", "400", "-m", "64M", *command)


@pytest.mark.parametrize("shape", ["with_70k", "with_100k", "with_500k", "with_1m", "untouched"])
def test_huge_frames(bpf_lab, shape):
    program = bpf_lab.build("frames.c", "-fno-stack-clash-protection")
    record_slowly(bpf_lab, program, shape).assert_whole("main", shape, "leaf")


@pytest.mark.parametrize("depth", [5000, 20000])
def test_deep_recursion(bpf_lab, depth):
    recording = record_slowly(bpf_lab, bpf_lab.build("frames.c"), "recurse", depth)
    recording.assert_whole("main", *["recurse"] * depth, "leaf")


def test_recursion_beyond_even_that_is_marked(bpf_lab):
    recording = record_slowly(bpf_lab, bpf_lab.build("frames.c"), "recurse", 200000)
    recording.assert_cut("leaf", "larger_than_copy")


def test_stacks_cut_by_a_stall_are_not_blamed_on_their_size(bpf_lab):
    stall = f"kill -STOP $PPID; {bpf_lab.build('frames.c')} with_500k; kill -CONT $PPID"
    recording = bpf_lab.record("sh", "-c", stall)
    ends = recording.info["stack_ends"]
    assert ends["not_copied"] > 50 and "larger_than_copy" not in ends and ends["whole"] > 5


def test_a_threads_stack_is_copied_to_its_end(bpf_lab):
    script = ("import threading, json; threading.stack_size(4 << 20)\n"
              "def work():\n for _ in range(3000): json.loads('[' * 900 + ']' * 900)\n"
              "threading.Thread(target=work).start()")
    recording = record_slowly(bpf_lab, "python3", "-c", script)
    assert max(map(len, recording.stacks)) > 600
    assert recording.info["complete"] > 0.98 * recording.info["samples"]


def test_a_handler_on_its_own_stack(bpf_lab):
    recording = bpf_lab.record(bpf_lab.build("signals.c"), "altstack")
    assert_handler_sits_on(recording, "main", "interrupted")
    recording.assert_whole("in_handler")


@x86_only
def test_a_frame_kept_in_the_red_zone(bpf_lab):
    info = bpf_lab.record("openssl", "speed", "-seconds", "1", "-bytes", "4096", "sha512").info
    assert info["complete"] > 0.995 * info["samples"]


def test_every_drop_is_counted(bpf_lab):
    library = bpf_lab.build_library("fault_library.c", "libfault.so")
    command = ["-e", "page-faults:u", "-c", "1", bpf_lab.build("flood.c"), library]
    few, many = (bpf_lab.record(*command, faults, name=f"{faults}.sear").info
                 for faults in (1000, 41000))
    assert many["lost"] > 20000
    assert many["samples"] + many["lost"] - few["samples"] - few["lost"] == pytest.approx(
        40000, abs=20)


def test_copies_stay_with_their_samples_when_only_samples_are_lost(bpf_lab):
    library = bpf_lab.build_library("fault_library.c", "libfault.so")
    recording = bpf_lab.record("-e", "page-faults:u", "-c", "1", "-m", "1",
                               bpf_lab.build("flood.c"), library, 100)
    assert recording.info["lost"] > 50
    recording.assert_whole("main", "fault", least=15)


def test_a_refusal_falls_back_and_says_why(bpf_lab):
    result = bpf_lab.run("strace", "-o", os.devnull, "-e", "inject=bpf:error=EPERM",
                         bpf_lab.program, "record", bpf_lab.build("three.c"), env=NO_LEAK_CHECK)
    assert "not using BPF" in result.stderr and "not permitted" in result.stderr
    bpf_lab.recording().assert_whole("main", "first")


def test_two_capabilities_are_enough(bpf_lab):
    program = bpf_lab.build("frames.c")
    bpf_lab.run("setpriv", f"--reuid={NOBODY}", "--inh-caps=+bpf,+perfmon",
                "--ambient-caps=+bpf,+perfmon", bpf_lab.program, "record", "-o", "caps.sear",
                "-m", "32M", program, "with_100k", env=NO_LEAK_CHECK)
    bpf_lab.recording("caps.sear").assert_whole("main", "with_100k", "leaf")
