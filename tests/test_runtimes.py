"""Code that is not plain C: JITs, Go, musl and fibers."""

import os
import re
import shutil
from pathlib import Path

import pytest

from lab import INCOMPLETE, alone, needs, x86_only


def record_jit(lab, *command):
    """The command prints its pid first, so that its map can be removed again."""
    recording = lab.record(*command)
    Path(f"/tmp/perf-{recording.result.stdout.split()[0]}.map").unlink(missing_ok=True)
    return recording


def test_generated_code_with_no_names(lab):
    recording = record_jit(lab, lab.build("toy_jit.c"), "none")
    recording.assert_whole("main", "[anon]", "for_a")
    assert recording.info["guessed"] > 300


def test_a_perf_map_with_a_reused_address(lab):
    recording = record_jit(lab, lab.build("toy_jit.c"), "map", "1.5")
    recording.assert_whole("main", "stage 1: a", "for_a")
    recording.assert_whole("main", "stage 2", "for_b")
    assert recording.info["ambiguous"] == recording.count("stage 2")
    assert "has had several names" in recording.view("report")


def test_a_perf_map_written_only_at_the_exit(lab):
    recording = record_jit(lab, lab.build("toy_jit.c"), "late", "1.5")
    recording.assert_whole("main", "at exit", "for_a")


@pytest.mark.parametrize("mode", ["dump", "cut"])
def test_a_jitdump_tells_reused_addresses_apart(lab, mode):
    recording = record_jit(lab, lab.build("toy_jit.c"), mode)
    recording.assert_whole("main", "stage 1: a", "for_a")
    recording.assert_whole("main", "stage 2", "for_b")
    assert recording.info["ambiguous"] == 0


def test_a_very_long_name_in_a_jitdump_is_cut(lab):
    record_jit(lab, lab.build("toy_jit.c"), "long").assert_whole("main", "x" * 4096, "for_b")


def test_a_jitdump_on_another_clock_says_so(lab):
    recording = record_jit(lab, lab.build("toy_jit.c"), "cycles")
    recording.assert_whole("main", "stage 2", "for_b")
    assert "not timed by CLOCK_MONOTONIC" in recording.view("info")


NODE = """console.log(process.pid); const zlib = require("zlib"), data = Buffer.alloc(3e6, "abcde");
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
function squeeze() { zlib.gzipSync(data); }
for (let i = 0; i < 30; i++) { squeeze(); fibonacci(30); }"""


@needs("node")
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(lab, flag):
    recording = record_jit(lab, "node", flag, "--interpreted-frames-native-stack", "-e", NODE)
    assert recording.count(".*fibonacci.*") > 50
    assert any("squeeze" in ";".join(stack) and "deflate" in ";".join(stack)
               for stack in recording.stacks)
    assert recording.info["complete"] > 0.95 * recording.info["samples"]
    assert "fibonacci" in recording.view("flame")


@needs("javac")
@alone
def test_java(lab):
    lab.tool("javac", "-d", ".", lab.source("Hot.java"))
    recording = record_jit(lab, "java", "-XX:+PreserveFramePointer", "-XX:-Inline",
                           "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "Hot")
    stacks = recording.through(r".*Hot\.mix.*")
    assert stacks.total() > 500
    assert sum(count for stack, count in stacks.items()
               if "JavaMain" in stack and INCOMPLETE not in stack) > 0.95 * stacks.total()
    assert "Hot.mix" in recording.view("flame")


def newer_python():
    found = [shutil.which(f"/usr/bin/python3.{minor}") for minor in (12, 13, 14)]
    return next(filter(None, found + sorted(Path.home().glob(".pyenv/versions/3.12*/bin/python3"))),
                None)


@pytest.mark.skipif(not newer_python(), reason="needs Python 3.12 or later")
def test_pythons_trampolines(root_lab):
    script = ("import os; print(os.getpid())\ndef inner():\n for i in range(100000): i * i\n"
              "def outer():\n for _ in range(100): inner()\nouter()")
    recording = record_jit(root_lab, "--native-interpreter", newer_python(),
                           "-X", "perf", "-c", script)
    stacks = recording.through("py::inner.*")
    assert stacks.total() > 50
    assert all("py::outer:<string>" in stack and INCOMPLETE not in stack for stack in stacks)


def build_go(lab, source, *flags):
    lab.copy(source)
    cache = Path(os.environ.get("TMPDIR", "/tmp")) / f"sear-go-cache-{os.geteuid()}"
    lab.tool("go", "build", *flags, "-o", "program", source, env={"GOCACHE": str(cache)})
    return "./program"


def assert_go_stacks(recording):
    stacks = recording.through(r"main\.spin")
    whole = {stack[1:] for stack in stacks if INCOMPLETE not in stack}
    assert whole == {
        ("runtime.goexit", "runtime.main", "main.main", "main.compute", "main.spin"),
        ("runtime.goexit", "main.recurseInGoroutine.func1", *["main.descend"] * 500, "main.spin")}
    assert sum(count for stack, count in stacks.items() if INCOMPLETE in stack) == 0
    # The runtime's own work is on another stack, and is labelled as such.
    assert recording.info["complete"] + recording.info["stack_ends"].get("another_stack", 0) > (
        0.97 * recording.info["samples"])
    assert "loops.go:" in recording.view("script", "-F", "+srcline")


@needs("go")
@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-s -w"],
                                   ["-ldflags=-s -w -linkmode=external"]],
                         ids=["plain", "stripped", "pie", "linked with C"])
def test_go(lab, flags):
    assert_go_stacks(lab.record(build_go(lab, "loops.go", *flags)))


@needs("go")
def test_c_called_from_go_is_labelled(lab):
    recording = lab.record(build_go(lab, "calls_c.go"))
    recording.assert_cut("hot", "another_stack")
    assert all(re.match(r"runtime\.asmcgocall", stack[2]) for stack in recording.through("hot"))


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_musl(lab, flags):
    recording = lab.record(lab.build("sorting.c", *flags, cc="musl-gcc"))
    assert recording.count("compare") > 50
    for stack in recording.stacks:
        # Stripped code with no unwind data has one name for many functions.
        assert all(a != b or a.startswith("[libc") for a, b in zip(stack[1:], stack[2:])), stack
        assert "compare" not in stack or "sort_often" in stack or stack[1] == INCOMPLETE


def test_fibers_end_at_their_entry(lab):
    recording = lab.record(lab.build("fibers.c"))
    recording.assert_whole("fiber", "work")
    assert {len(stack) for stack in recording.through("work")} == {4}


@x86_only
@pytest.mark.skipif(not Path("/usr/include/boost/context").exists(), reason="needs Boost.Context")
def test_boost_fibers(lab):
    recording = lab.record(lab.build("boost_fibers.cpp", "-lboost_context", cc="g++"))
    recording.assert_whole("work")
    assert not any("main" in stack for stack in recording.through("work"))
