"""Python's frames: with BPF, and read from outside by an ordinary user."""

import os
import re
import shutil
import signal
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from lab import ROOT, needs, wait_until

MINORS = range(9, 16)
SYSTEM = "/usr/bin/python3"
LOOP = "_PyEval_EvalFrameDefault"
PARTS = {"plain": ("light", "heavy"), "generators": ("generate", "light"),
         "tasks": ("small_task", "large_task"), "threads": ("short_job", "long_job"),
         "processes": ("short_job", "long_job"), "extensions": ("compress", "query", "light")}


def python(minor):
    found = subprocess.run([ROOT / "scripts/find-python", f"3.{minor}"], text=True,
                           stdout=subprocess.PIPE, check=False).stdout.strip()
    if not found:
        pytest.skip(f"needs Python 3.{minor}")
    return found


@pytest.fixture(params=["with BPF", "any user"])
def either_lab(request):
    lab = request.getfixturevalue("root_lab" if request.param == "with BPF" else "user_lab")
    lab.copy("frames.py", "shares.py")
    return lab


def record(lab, program, *arguments, options=()):
    """An interpreter in root's home is lent to an ordinary user through a mount of its own."""
    home = Path(program).parent.parent
    command = [lab.program, "record", "-F", "3999", *options, program, "-S", *arguments]
    if not lab.is_ordinary or os.geteuid() or all(
            place.stat().st_mode & 1 for place in (home, *home.parents)):
        result = lab.run(*command)
    else:
        (lab / "home").mkdir()
        command[command.index(program)] = lab / "home/bin" / Path(program).name
        result = lab.run(
            "unshare", "-m", "sh", "-c", 'mount --bind "$0" home && exec "$@"', home, "setpriv",
            "--reuid=65534", "--regid=65534", "--clear-groups", *command, as_user=False,
            env={"LD_LIBRARY_PATH": str(lab / "home/lib")})
    recording = lab.recording()
    recording.result = result
    return recording


def weight(stacks, *frames):
    """Of the stacks that have these frames, one right after another."""
    return sum(count for stack, count in stacks.items()
               if f";{';'.join(frames)};" in f";{';'.join(stack)};")


def line_of(lab, words):
    return 1 + next(number for number,
                    line in enumerate((lab / "frames.py").read_text().split("\n"))
                    if line.endswith(words))


@pytest.mark.parametrize("minor", MINORS)
def test_names_lines_and_places(either_lab, minor):
    recording = record(either_lab, python(minor), "frames.py", "names", "long_function", "reborn",
                       "deep")
    stacks = recording.stacks
    method = "Café.淹れる"
    assert weight(stacks, "<module>", "names", method, f"{method}.<locals>.inner", "burn") > 100
    assert weight(stacks, "<module>", "deep", *["descend"] * 401, "burn") > 50
    born = [weight(stacks, "reborn", f"born_{number}", "burn") for number in range(8)]
    assert min(born) > 5 and max(born) < 80, born
    assert not any(LOOP in stack for stack in stacks if "burn" in stack)

    lines = either_lab.sear("script", "-F", "ip,sym,srcline").stdout
    for name, place in ((method, f"frames.py:{line_of(either_lab, 'of the method')}"),
                        ("<locals>.inner", f"frames.py:{line_of(either_lab, 'of inner')}"),
                        (" far", "made.py:1502")):
        places = Counter(re.findall(rf"{name}\n\s+(\S+)", lines))
        assert places[place] > 0.9 * places.total() > 50, places


@pytest.mark.parametrize("minor", [9, 11, 12, 14, 15])
def test_extensions_and_callbacks_stand_in_their_places(either_lab, minor):
    recording = record(either_lab, python(minor), "shares.py", "0.2", "extensions")
    texts = Counter({";".join(stack): count for stack, count in recording.stacks.items()})
    for leaf, whole in (("deflate", r".*;take_turns;compress;(.*;)?deflate.*"),
                        ("callback", r".*;take_turns;query;.*sqlite3_step;.*;callback(;.*)?")):
        found = {text: count for text, count in texts.items() if leaf in text.split(";")}
        right = sum(count for text, count in found.items() if re.fullmatch(whole, text))
        assert right > 0.8 * sum(found.values()) > 50, found
        owner = "compress" if leaf == "deflate" else "query"
        assert set(re.findall(r";take_turns;([a-zR][^;]*)", " ".join(found))) == {owner}, found


@pytest.mark.parametrize("minor", [9, 11, 12, 13, 14, 15])
def test_a_subinterpreter_stands_on_its_caller(either_lab, minor):
    stacks = record(either_lab, python(minor), "frames.py", "nest").stacks
    inner = Counter({stack: count for stack, count in stacks.items() if "nested" in stack})
    assert inner.total() > 400 and weight(inner, "<module>", "nested") == inner.total(), stacks
    for start in ("nest", "Thread.run"):
        assert weight(inner, start, "enter_another") > 0.3 * inner.total(), inner


@pytest.mark.parametrize("part", PARTS)
def test_known_shares(either_lab, part):
    """The benchmark runs for longer, on every version, and holds them to the target."""
    recording = record(either_lab, SYSTEM, "shares.py", "0.3", part)
    truth = {name: float(seconds) for name, seconds in
             map(str.split, recording.result.stdout.splitlines())}
    counts = {name: recording.count(name) for name in PARTS[part]}
    assert sum(counts.values()) > 600, recording.stacks
    for name, count in counts.items():
        assert count / sum(counts.values()) == pytest.approx(truth[name] / sum(truth.values()),
                                                             abs=0.08)


def test_the_kernel_is_on_top(root_lab):
    script = "import os\ndef fill():\n for _ in range(50): os.urandom(1 << 20)\nfill()"
    stacks = record(root_lab, SYSTEM, "-c", script).fold("--count", "--kernel")
    assert sum(count for stack, count in stacks.items()
               if "fill" in stack and stack[-1].endswith("_[k]")) > 0.5 * stacks.total()


def test_the_interpreters_own_frames_can_be_kept(either_lab):
    stacks = record(either_lab, SYSTEM, "frames.py", "names",
                    options=["--native-interpreter"]).stacks
    assert weight(stacks, "PyEval_EvalCode", LOOP, "<module>", "names") > 100, stacks
    assert weight(stacks, LOOP, "Café.淹れる") > 100


@pytest.mark.parametrize("minor", [11, 13])
def test_waits_and_the_gil(either_lab, minor):
    recording = record(either_lab, python(minor), "frames.py", "nap", "contend",
                       options=["--off-cpu"])
    assert weight(recording.fold("--class", "sleep"), "<module>", "nap") > 0.09e9
    waits = recording.fold("--class", "gil")
    assert all("[GIL]" in stack for stack in waits)
    assert min(weight(waits, "hog"), weight(waits, "rival")) > 0.03e9, waits
    if not either_lab.is_ordinary:
        wakers = recording.fold("--view", "waker", "--class", "gil")
        assert sum(ns for stack, ns in wakers.items() if "--" in stack
                   and "rival" in stack[:stack.index("--")]
                   and "hog" in stack[stack.index("--"):]) > 0.5 * weight(waits, "rival"), wakers


def test_a_process_that_was_already_blocked(either_lab):
    process = either_lab.start(SYSTEM, "-S", "frames.py", "idle", stdin=subprocess.PIPE)
    process.stdout.readline()
    wait_until(lambda: ") S " in Path(f"/proc/{process.pid}/stat").read_text())
    recording = either_lab.record("--off-cpu", "-p", process.pid, "--", "sleep", "0.1")
    if "ptrace_scope" in recording.result.stderr:
        pytest.skip("needs kernel.yama.ptrace_scope=0")
    assert weight(recording.fold(), "<module>", "idle") > 0.05e9


def test_a_prefork_server_by_its_masters_pid(either_lab):
    master = either_lab.start(SYSTEM, "-S", "frames.py", "prefork")
    port = int(master.stdout.readline())
    recorder = either_lab.start(either_lab.program, "record", "-F", "3999", "-p", master.pid)
    wait_until((either_lab / "profile.sear").exists)
    for _ in range(50):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            assert connection.recv(4) == b"done"
    recorder.send_signal(signal.SIGINT)
    if "ptrace_scope" in recorder.communicate()[1]:
        pytest.skip("needs kernel.yama.ptrace_scope=0")
    stacks = either_lab.recording().stacks
    assert weight(stacks, "<module>", "prefork", "handle", "burn") > 0.7 * stacks.total() > 200


@needs("unshare")
def test_in_a_container(root_lab):
    """It has its own process ids, and its interpreter is at a path that the host lacks."""
    root_lab.copy("frames.py")
    (root_lab / "inside").mkdir()
    if root_lab.run("unshare", "-mpf", "true", status=None).returncode:
        pytest.skip("needs namespaces")
    recording = root_lab.record(
        "unshare", "-mpf", "sh", "-c",
        f"mount -t tmpfs none inside && cp {SYSTEM} inside && inside/python3 -S frames.py names")
    assert weight(recording.stacks, "<module>", "names", "Café.淹れる") > 30


def test_traced_calls(root_lab):
    root_lab.copy("frames.py")
    text = root_lab.sear("trace", "--call-graph", "dwarf", "-e", "clock_nanosleep,*select*", SYSTEM,
                         "-S", "frames.py", "names", "nap").stderr
    assert re.search(rf"nap \(frames.py:{line_of(root_lab, 'sleep(0.1)')}\)\n +<module> ",
                     text), text


def test_annotate_shows_the_source(lab):
    lab.copy("frames.py")
    text = record(lab, SYSTEM, "frames.py", "names").view("annotate", "--stdio", "burn")
    shares = re.findall(r"([\d.]+) : +\d+ +(?:for _ in range\(5000\):|pass)\n", text)
    assert sum(map(float, shares)) > 70 and "def burn(seconds):" in text, text


def test_an_unknown_version_keeps_its_native_frames(lab):
    program = Path(shutil.copy(SYSTEM, lab / "python3"))
    symbols = lab.tool("objdump", "-DF", "--disassemble=Py_Version", "-j", ".rodata", program)
    with program.open("r+b") as file:
        file.seek(int(re.search(r"<Py_Version\S*> \(File Offset: (\w+)", symbols)[1], 16) + 2)
        file.write(bytes([99]))
    lab.copy("frames.py")
    recording = lab.record(program, "-S", "frames.py", "names")
    assert "sear knows CPython 3.9 to 3.15, and it is 3.99" in recording.result.stderr
    assert recording.count(LOOP) > 30 and not recording.info["with_script_frames"]


def test_garbage_in_the_targets_memory(either_lab):
    recording = record(either_lab, python(11), "frames.py", "garbage")
    assert weight(recording.stacks, "<module>", "garbage", "scribble", "recovered", "burn") > 80
    assert either_lab.is_ordinary or recording.info["lacking_script_frames"] > 100
