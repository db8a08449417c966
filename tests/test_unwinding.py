"""Stacks are whole and right, or marked as incomplete with the reason."""

import os
import re

import pytest

from lab import INCOMPLETE, figure, x86_only

LINKERS = ["bfd", "gold", "lld", "mold"]
CLANG = ["clang++", "-O2", "-c", "templates.cpp", "-o", os.devnull]


@pytest.mark.parametrize("command, least", [
    (["sqlite3", ":memory:", ".read index.sql"], 0.995), (["python3", "parse.py"], 0.995),
    (CLANG, 0.97)], ids=["sqlite3", "python", "clang"])
def test_real_programs_as_an_ordinary_user(user_lab, command, least):
    user_lab.copy("templates.cpp", "index.sql", "parse.py")
    recording = user_lab.record("--", *command)
    info = recording.info
    assert info["complete"] >= least * info["samples"] > 200
    marked = sum(count for stack, count in recording.stacks.items() if stack[1] == INCOMPLETE)
    assert marked == info["samples"] - info["complete"]


def test_shares_and_depth_of_split(lab):
    recording = lab.record(lab.build("split.c"), "2")
    for leaf in ("shallow_leaf", "deep_leaf", "wide_leaf"):
        share = recording.count(leaf) / recording.info["samples"]
        assert share == pytest.approx(figure(recording.result.stdout, leaf), abs=0.02)
    recording.assert_whole("main", "deep", *["descend"] * 200, "deep_leaf")
    recording.assert_whole("main", "wide", "wide_leaf")


@pytest.mark.parametrize("command", [
    ["python3", "parse.py"], ["clang++", "-fsyntax-only", "templates.cpp"],
    ["./signals", "handler"], ["./frames", "realigned", "99"], ["./frames", "with_33k"]],
    ids=lambda command: " ".join(command[:2]))
def test_agrees_with_elfutils(lab, programs, command):
    lab.copy("templates.cpp", "index.sql", "parse.py")
    lab.build("signals.c")
    lab.build("frames.c")
    counts = lab.run(programs / "elfutils-oracle", *command).stdout
    assert figure(counts, "same") >= 30 and figure(counts, "frames") > 5 * figure(counts, "same")
    assert figure(counts, "different") == 0
    # Where the copy runs out, elfutils may go on by an unchecked frame pointer.
    assert figure(counts, "theirs_longer") <= 0.01 * figure(counts, "same")


@x86_only
@pytest.mark.parametrize("flags", [
    ["-Wl,-z,lazy"], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"]], ids=lambda f: f[-1])
@pytest.mark.parametrize("linker", LINKERS)
def test_plt_stubs(lab, linker, flags):
    if linker in ("gold", "lld") and "ibtplt" in flags[-1]:
        flags = ["-fcf-protection"] + ["-Wl,-z,force-ibt"] * (linker == "lld")
    library = lab.build_library("empty_library.c", "libempty.so")
    program = lab.build("call_library.c", library, f"-fuse-ld={linker}", *flags)
    recording = lab.record("-F", "9999", program, "often")
    recording.assert_whole("main", "call_often", "entry@plt", least=5)


@pytest.mark.parametrize("linker", LINKERS)
def test_lazy_binding_passes_through_the_stubs_and_the_loader(lab, linker):
    library = lab.build_library("empty_library.c", "libempty.so")
    program = lab.build("call_library.c", library, f"-fuse-ld={linker}", "-Wl,-z,lazy")
    recording = lab.record("-F", "9999", "env", "LD_BIND_NOT=1", program, "often")
    assert recording.module("/ld-linux")["samples"] > 1000
    assert recording.count("call_often") > 0.9 * recording.info["samples"]
    assert recording.info["incomplete"] <= 1


def test_a_call_that_ends_its_function(lab):
    recording = lab.record(lab.build("signals.c", "-fno-toplevel-reorder"), "noreturn")
    recording.assert_whole("main", "ends_with_call", "never_returns")


def assert_handler_sits_on(recording, *callers):
    stacks = recording.through("in_handler")
    assert stacks.total() > 100
    for stack in stacks:  # Between them is the trampoline, whose name depends on the C library.
        assert stack[-3 - len(callers):-3] + stack[-2:] == (*callers, "handler", "in_handler")


@pytest.mark.parametrize("cc, flags", [("gcc", []), ("musl-gcc", []), ("musl-gcc", ["-static"])])
def test_signal_handlers(lab, cc, flags):
    recording = lab.record(lab.build("signals.c", *flags, cc=cc), "handler")
    assert_handler_sits_on(recording, "main", "interrupted")
    if cc == "gcc":
        recording.assert_whole("handler", "in_handler")


@pytest.mark.parametrize("cc", ["gcc", "musl-gcc"])
def test_a_handler_on_its_own_stack_shows_what_it_interrupted(user_lab, cc):
    recording = user_lab.record(user_lab.build("signals.c", cc=cc), "altstack")
    assert_handler_sits_on(recording, INCOMPLETE, "interrupted")
    recording.assert_cut("in_handler", "another_stack")


def test_the_vdso(lab):
    recording = lab.record(lab.build("clocks.c"))
    assert recording.module("[vdso]")["samples"] > 50
    in_vdso = recording.fold("--count", "--dsos", "[vdso]", "--no-inline")
    assert sum(count for stack, count in in_vdso.items()
               if "main;outer;middle;inner;" in ";".join(stack)) > 0.9 * in_vdso.total()
    assert not any(INCOMPLETE in stack for stack in in_vdso)


@x86_only
@pytest.mark.parametrize("algorithm", ["sha512", "rsa2048", "-evp chacha20"])
def test_hand_written_assembly_in_openssl(lab, algorithm):
    recording = lab.record("openssl", "speed", "-seconds", "1", "-bytes", "4096",
                           *algorithm.split())
    whole = [stack for stack in recording.stacks if INCOMPLETE not in stack]
    assert all(re.match("_start|_dl_start|.(openssl|ld-linux)", stack[1]) for stack in whole)
    ends = recording.info["stack_ends"]
    assert ends["whole"] + ends.get("red_zone", 0) > 0.95 * recording.info["samples"], ends


@x86_only
@pytest.mark.parametrize("is_stripped", [False, True])
def test_assembly_with_no_unwind_data_is_right_or_incomplete(lab, is_stripped):
    program = lab.build("bare_assembly.c")
    if is_stripped:
        lab.tool("strip", "--discard-all", program)
    recording = lab.record(program)
    stacks = recording.through(r"bare_.*leaf|\[bare_assembly.*")
    right = sum(count for stack, count in stacks.items()
                if stack[-4:-1] == ("main", "with_frame_pointer", "direct_caller"))
    cut = sum(count for stack, count in stacks.items() if stack[1] == INCOMPLETE)
    assert right > 50 and cut > 50 and right + cut == stacks.total()
    assert recording.info["guessed"] >= right


def test_frame_pointers_stand_in_for_unwind_data(lab):
    program = lab.build("ping.c", lab.source("pong.c"), "-g0", "-fno-omit-frame-pointer",
                        "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    recording = lab.record(program)
    chains = {stack[stack.index("main"):] for stack in recording.through("p[io]ng")}
    assert ("main", "ping", "pong", "ping", "pong", "ping") in chains
    assert all(chain == ("main", *["ping", "pong"] * 3)[:len(chain)] for chain in chains)
    assert recording.info["complete"] > 0.98 * recording.info["samples"]
    assert "checked guess" in recording.result.stderr


@pytest.mark.parametrize("shape", ["realigned", "with_31k", "with_33k", "with_alloca"])
def test_unusual_frames(lab, shape):
    lab.record(lab.build("frames.c"), shape, "20000" if "alloca" in shape else "99").assert_whole(
        "main", shape, "leaf")


@pytest.mark.parametrize("shape, reason", [
    ("with_70k", "larger_than_copy"), ("with_100k", "larger_than_copy"),
    ("with_1m", "larger_than_copy"), ("untouched", "untouched_page")])
def test_a_stack_beyond_the_copy_is_marked(lab, shape, reason):
    program = lab.build("frames.c", "-fno-stack-clash-protection")
    recording = lab.record("--call-graph", "dwarf,65528", program, shape)
    recording.assert_cut("leaf", reason)
    assert set(recording.through("leaf")) == {("frames", INCOMPLETE, shape, "leaf")}
    assert "of stacks are [incomplete]" in recording.result.stderr


def test_vfork_keeps_its_return_address_in_a_register(root_lab):
    recording = root_lab.record("-e", "context-switches", "-c", "1", root_lab.build("vforks.c"))
    recording.assert_whole("main", "spawn", "vfork", least=100)


@pytest.mark.parametrize("depth", [100, 127, 128, 129, 1000])
def test_recursion_has_its_exact_depth(lab, depth):
    recording = lab.record(lab.build("frames.c"), "recurse", depth)
    recording.assert_whole("main", *["recurse"] * depth, "leaf")


def test_recursion_beyond_the_copy_is_marked(user_lab):
    recording = user_lab.record(user_lab.build("frames.c"), "recurse", 20000)
    recording.assert_cut("leaf", "larger_than_copy")


@pytest.mark.parametrize("form", ["plain", "zlib", "zlib-gnu", "zstd", "debuglink"])
def test_debug_frame_beside_eh_frame(lab, form):
    lab.build("pong.c", "-c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
              output="pong.o")
    program = lab.build("ping.c", "pong.o")
    if form == "debuglink":
        lab.tool("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "ping.debug")
        lab.tool("objcopy", "--strip-all", "--add-gnu-debuglink=ping.debug", program)
    elif form != "plain":
        lab.tool("objcopy", f"--compress-debug-sections={form}", program)
    recording = lab.record(program)
    recording.assert_whole("main", "ping", "pong", "ping", "pong", "pong_inner")
    recording.assert_whole("main", *["ping", "pong"] * 2, "ping", "ping_outer", "ping_inner")
    assert recording.info["guessed"] == 0


@pytest.mark.parametrize("has_sections", [True, False], ids=["sections", "no-sections"])
@pytest.mark.parametrize("flag", ["-pie", "-static", "-static-pie", "-Wl,--no-eh-frame-hdr"])
def test_binaries_that_lack_headers(lab, flag, has_sections):
    program = lab.build("frames.c", flag)
    if not has_sections:
        image = bytearray((lab / program).read_bytes())
        image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
        (lab / program).write_bytes(image)
    recording = lab.record(program, "recurse", 10)
    (stack, count), = recording.fold("--count", "--no-inline").most_common(1)
    assert count > 50 and INCOMPLETE not in stack
    assert len(stack) == len(["comm", "_start", "libc", "libc", "main", "leaf"]) + 10
    assert len(set(stack[-11:-1])) == 1


def test_short_processes_lose_nothing(lab):
    recording = lab.record("-F", "4999", lab.build("swarm.c"), 1000)
    sampled = recording.fold("-S", "brief_work").total() / 1e9
    assert sampled == pytest.approx(sum(map(float, recording.result.stdout.split())), rel=0.1)
    assert recording.info["lost"] == 0
    recording.assert_whole("main", "brief_work")
    assert recording.info["complete"] > 0.99 * recording.info["samples"]


def test_a_library_used_for_a_moment_before_the_exit(lab):
    library = lab.build_library("plugin.c", "libbrief.so", "-DWORK_NAME=brief")
    recording = lab.record(lab.build("load.c"), library, 0.01)
    recording.assert_whole("main", "run", "brief", least=5)


def test_fork_and_exec_at_the_same_addresses(lab):
    recording = lab.record(lab.build("family.c", "-no-pie"), lab.build("three.c", "-no-pie"))
    for comm, name in [("family", "in_parent"), ("family", "in_child"), ("three", "second")]:
        recording.assert_whole("main", name)
        assert {stack[0] for stack in recording.through(name)} == {comm}
    recording.assert_whole("in_thread")
    assert {stack[0] for stack in recording.through("in_thread")} == {"worker"}


def test_two_libraries_take_turns_at_one_address(lab):
    one = lab.build_library("plugin.c", "libone.so", "-DWORK_NAME=one")
    two = lab.build_library("plugin.c", "libtwo.so", "-DWORK_NAME=two")
    recording = lab.record(lab.build("load.c"), *[one, 0.06, two, 0.02] * 6)
    assert len(set(recording.result.stdout.split())) == 1
    assert recording.count("one") / recording.count("two") == pytest.approx(3, rel=0.15)
