"""Writes that fail and processes that die, at many points. Cut files are in the unit tests.

The moments are seeded, but load moves them, so each check must hold for any moment.
"""

import contextlib
import ctypes
import itertools
import os
import platform
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from lab import NO_LEAK_CHECK, closed_pipe, wait_until

# Each needs a target, and writes to `out`.
AS_USER = [["record"], ["record", "--off-cpu"], ["stat", "-e", "task-clock"]]
AS_ROOT = [["record"], ["record", "--off-cpu"], ["trace", "-e", "clock_nanosleep"]]
WATCHERS = [pytest.param(fixture, verb, id=" ".join([fixture, *verb[:2]]))
            for fixture, verbs in (("lab", AS_USER), ("root_lab", AS_ROOT)) for verb in verbs]
PROBER = pytest.param("root_lab", ["bpf", "-e", "u:./server:short_work { @[ustack] = count(); }"],
                      id="bpf")
READERS = [["fold"], ["script"], ["report"], ["report", "--json"], ["info"], ["flame"],
           ["diff", "stacks"], *(["export", "--format", name] for name in
                                 ("pprof", "perf", "firefox", "speedscope", "chrome", "sear"))]


@pytest.fixture(scope="module")
def server(shared_lab):
    return shared_lab / shared_lab.build("server.c")


@pytest.fixture
def stacks(lab):
    """Enough for most outputs to take a few writes."""
    generator = random.Random(1)
    (lab / "stacks").write_text("".join(
        f"main;f{generator.getrandbits(200):x} {weight}\n" for weight in range(1, 70)))
    return "stacks"


def failing(call, number, *options):
    return ["strace", "-f", "-qq", "-o", f"calls{number}", *options, "-e", f"trace={call}",
            "-e", f"inject={call}:error=EIO:when={number}"]


def failed_call(lab, number):
    return re.search(r"(\w+\(.* EIO .*)\(INJECTED\)|$", (lab / f"calls{number}").read_text())[1]


@pytest.mark.parametrize("verb", [
    ["fold"], ["flame"], ["export", "--format", "pprof"], ["export", "--format", "perf"],
    ["merge", "stacks"]], ids=" ".join)
def test_whichever_write_fails_the_earlier_output_is_kept(lab, stacks, verb):
    lab.run("sh", "-c", "mkdir to; echo earlier > to/out")
    for number in itertools.count(1):
        result = lab.run(*failing("write", number), lab.program, *verb, stacks, "-o", "to/out",
                         status=None, env=NO_LEAK_CHECK)
        assert os.listdir(lab / "to") == ["out"]
        if (failed_call(lab, number) or "write(2,").startswith("write(2,"):
            break
        assert result.returncode == 1 and "cannot write to/out: Input/output error" in result.stderr
        assert (lab / "to/out").read_text() == "earlier\n"
    assert number > 1 and result.returncode == 0


def test_whichever_write_of_a_recording_fails_the_rest_is_readable(lab):
    """Only that one fails. strace counts for each thread, and knows the file once it is named.
    It never learns a nameless file's name, so this is also a file system that has no such files."""
    program = lab.build("three.c")
    recorders = {number: lab.start(
        *failing("write", number, "-P", lab / f"{number}.sear", "-P", "."), "-e",
        "trace=write,openat", "-e", "inject=openat:error=EOPNOTSUPP", lab.program, "record", "-o",
        f"{number}.sear", "sh", "-c", f"{program}; sleep 1.1; echo done", env=NO_LEAK_CHECK)
        for number in (1, 2, 3)}
    for number, recorder in recorders.items():
        printed, said = recorder.communicate(timeout=120)
        has_failed = bool(failed_call(lab, number))
        assert has_failed or number > 1
        assert printed == "done\n" and recorder.returncode == 125 * has_failed, said
        assert (f"cannot write {number}.sear: Input/output error" in said) == has_failed, said
        assert lab.recording(f"{number}.sear").info["finished"] != has_failed


def test_a_disk_that_fills_up(root_lab):
    lab = root_lab
    lab.build("flood.c")
    lab.build_library("fault_library.c", "libfault.so")
    result = lab.run("unshare", "--mount", "sh", "-c", """
        mkdir disk; mount -t tmpfs -o size=64k none disk
        "$0" record -o disk/out -e page-faults:u -c 1 sh -c '
            cat /dev/zero > disk/filler; ./flood ./libfault.so 15000; echo done'
        echo $?; cp disk/out kept
        "$0" record -o disk/out echo ran; echo $?
        "$0" flame kept -o disk/out; echo $?
        cmp disk/out kept; ls disk""", lab.program)
    assert result.stdout.split()[-6:] == ["done", "125", "125", "1", "filler", "out"]
    assert result.stderr.count("cannot write disk/out: No space left on device") == 3
    assert not lab.recording("kept").info["finished"]


def test_no_output_is_lost_in_silence(lab, stacks):
    commands = [*([*verb, stacks] for verb in READERS), ["list"], ["--help"]]
    with open("/dev/full", "wb") as full, closed_pipe() as pipe:
        for command in commands:
            result = lab.sear(*command, stdout=full, status=None)
            assert result.returncode == 1 and "No space left on device" in result.stderr, command
            assert "pipe" not in lab.sear(*command, stdout=pipe, status=-signal.SIGPIPE).stderr


@pytest.mark.parametrize("fixture, verb", WATCHERS)
def test_a_command_outlives_the_pipe_that_sear_writes_to(request, fixture, verb):
    lab = request.getfixturevalue(fixture)
    reader = lab.start("true" if "record" not in verb else "od", "-N1", stdin=subprocess.PIPE)
    watcher = lab.start(lab.program, *verb, "-o", "-", "--", "sh", "-c",
                        "read line; sleep 0.01; touch done", stdin=subprocess.PIPE,
                        stdout=reader.stdin)
    reader.wait(60)
    said = watcher.communicate("\n", timeout=60)[1]
    assert watcher.returncode == 125 and "Broken pipe" in said and (lab / "done").exists(), said


@pytest.mark.parametrize("fixture, verb", WATCHERS)
def test_a_closed_pipe_for_messages_costs_no_output(request, fixture, verb):
    lab = request.getfixturevalue(fixture)
    with closed_pipe() as pipe:
        lab.sear(*verb, "-o", "out", "--", "sh", "-c", "sleep 0.01; exit 3", stderr=pipe, status=3)
    assert lab.recording("out").info["finished"] if "record" in verb else (lab / "out").read_text()


def moments(verb):
    """Seconds, from before sear has read its options until it is well under way."""
    generator = random.Random(" ".join(verb))
    return [generator.uniform(0, 0.006 * 3**step) for step in range(4)]


def bpf_programs_of(pid):
    found = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            found += map(int, re.findall(r"prog_id:\s*(\d+)", path.read_text()))
    return found


def is_loaded(program_id):
    bpf, get_descriptor_by_id = {"x86_64": 321, "aarch64": 280}[platform.machine()], 13
    descriptor = ctypes.CDLL(None).syscall(bpf, get_descriptor_by_id,
                                           struct.pack("III", program_id, 0, 0), 12)
    return descriptor >= 0 and not os.close(descriptor)


def answer_of(process):
    """The server's reply to a line; nothing if it has gone, or never began."""
    with contextlib.suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), b"\n")
    return process.stdout.readline() and process.stdout.readline()


def assert_is_left_alone(target):
    assert answer_of(target)
    assert re.search(r"State:\t[RSD].*TracerPid:\t0\n",
                     Path(f"/proc/{target.pid}/status").read_text(), flags=re.S)


@pytest.mark.parametrize("fixture, verb", [*WATCHERS, PROBER])
def test_a_killed_watcher_leaves_nothing_attached(request, fixture, verb, server):
    lab = request.getfixturevalue(fixture)
    shutil.copy(server, lab.directory)
    for moment in moments(verb):
        target = lab.start("./server", "0", stdin=subprocess.PIPE)
        watcher = lab.start(lab.program, *verb, "-o", "out", "-p", target.pid)
        time.sleep(moment)
        programs = bpf_programs_of(watcher.pid)
        watcher.kill()
        said = watcher.communicate(timeout=60)[1]  # So no process of its own lives on.
        assert watcher.returncode == -signal.SIGKILL, said
        assert_is_left_alone(target)
        wait_until(lambda: not any(map(is_loaded, programs)))
        target.communicate()
        if "record" in verb and (lab / "out").exists():
            assert not lab.recording("out").info["finished"]


@pytest.mark.parametrize("fixture, verb", [
    *WATCHERS, pytest.param("lab", ["causal", "run", "-p", "short_work"], id="causal")])
def test_a_killed_watchers_command_runs_to_its_end_or_not_at_all(request, fixture, verb, server):
    lab = request.getfixturevalue(fixture)
    for moment in moments(verb)[1:]:
        watcher = lab.start(lab.program, *verb, "-o", "out", "--", "sh", "-c",
                            f"echo begun; {server} 0 > /dev/null; echo ended $?",
                            stdin=subprocess.PIPE)
        time.sleep(moment)
        watcher.kill()
        assert watcher.wait() == -signal.SIGKILL
        assert watcher.communicate(timeout=60)[0] in ("", "begun\nended 0\n")


@pytest.mark.parametrize("fixture, verb", WATCHERS)
def test_a_killed_target_ends_the_watch_cleanly(request, fixture, verb, server):
    lab = request.getfixturevalue(fixture)
    for index, moment in enumerate(moments(verb)):
        target = lab.start(server, "0", stdin=subprocess.PIPE)
        watcher = lab.start(lab.program, *verb, "-o", f"out{index}", "-p", target.pid)
        time.sleep(moment)
        target.kill()
        if index % 2:  # Otherwise it stays a zombie.
            target.wait()
        said = watcher.communicate(timeout=60)[1]
        target.communicate()
        assert "Sanitizer" not in said and not list(lab.directory.glob(".sear-*")), said
        if watcher.returncode:
            assert watcher.returncode == 1 and re.search("no process has|has ended", said), said
        elif "record" in verb:
            assert lab.recording(f"out{index}").info["finished"]
