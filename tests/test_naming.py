"""Frames have the right names, lines and inlined calls, or say that they have none."""

import json
import re
import shutil

import pytest

from lab import NO_LEAK_CHECK, needs

THREE = ("first", "second", "third")


def assert_three_equal_parts(recording, *callers):
    for name in THREE:
        recording.assert_whole(*callers, name)
        assert recording.count(name) / recording.count("|".join(THREE)) == pytest.approx(
            1 / 3, abs=0.08)


@pytest.mark.parametrize("layout", [
    "-pie", "-no-pie", "-shared", "-Wl,-z,noseparate-code", "-Wl,-z,max-page-size=0x200000"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_linker_and_layout(lab, linker, layout):
    if (linker, layout) == ("gold", "-Wl,-z,noseparate-code"):
        layout = "-Wl,--rosegment"  # gold's default is the other one.
    if layout == "-shared":
        library = lab.build_library("three.c", "libthree.so", "-Dmain=entry", f"-fuse-ld={linker}")
        assert_three_equal_parts(lab.record(lab.build("call_library.c", library)), "main", "entry")
    else:
        program = lab.build("three.c", f"-fuse-ld={linker}", layout)
        assert_three_equal_parts(lab.record(program), "main")


@pytest.mark.parametrize("strip", ["--strip-all", "--discard-all"])
def test_stripped_code_is_not_blamed_on_its_neighbours(lab, strip):
    library = lab.build_library("innocent.c", "libinnocent.so", "-fno-toplevel-reorder")
    start = int(re.search(r"(\w+) t hidden_work", lab.tool("nm", library))[1], 16)
    lab.tool("strip", "--strip-debug", strip, library)
    recording = lab.record(lab.build("call_library.c", library))
    recording.assert_whole("main", "entry", f"[libinnocent.so+{start:#x}]")
    assert recording.count("innocent|sizeless_label") == 0
    assert "in code with no name" in recording.result.stderr


def split_debug_file(lab, *flags):
    """Gives the stripped program, whose debug file is left as three.debug."""
    program = lab.build("three.c", *flags)
    lab.tool("objcopy", "--only-keep-debug", program, "three.debug")
    lab.tool("objcopy", "--strip-all", "--add-gnu-debuglink=three.debug", program)
    return program


def build_id_path(lab, program):
    build_id = lab.build_id(program)
    return f"tree/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["three.debug", ".debug/three.debug"])
def test_debug_files_by_link(lab, place, build_id):
    program = split_debug_file(lab, f"-Wl,--build-id={build_id}")
    lab.move("three.debug", place)
    assert_three_equal_parts(lab.record(program), "main")


def test_debug_files_by_build_id(lab):
    program = split_debug_file(lab)
    lab.move("three.debug", build_id_path(lab, program))
    recording = lab.record("--symbols", "tree", program)
    assert_three_equal_parts(recording, "main")
    assert recording.module("/three")["lines"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_wrong_debug_files_are_passed_over_and_listed(lab, build_id):
    split_debug_file(lab, f"-Wl,--build-id={build_id}", "-Dfirst=stale")
    lab.move("three.debug", "old.debug")
    program = split_debug_file(lab, f"-Wl,--build-id={build_id}")
    lab.move("three.debug", ".debug/three.debug")
    lab.move("old.debug", "three.debug")
    (lab / "tree").mkdir()
    if build_id != "none":
        shutil.copy(lab / program, lab / "copy")
        lab.move("copy", build_id_path(lab, program))
    assert_three_equal_parts(lab.record("--symbols", "tree", program), "main")

    (lab / ".debug/three.debug").unlink()
    recording = lab.record("--symbols", "tree", program)
    assert recording.count("stale|first") == 0
    listing = recording.view("info", "-v")
    assert f"tried {lab.directory}/three.debug: from another build" in listing
    assert f"tried {lab.directory}/.debug/three.debug: not found" in listing
    assert ("adds nothing" in listing) == (build_id != "none")


def places_by_address(recording, module):
    """Each sampled address of a module, with its inlined calls as (function, file:line)."""
    text = recording.view("script", "-F", "ip,sym,dso,srcline")
    places, chain = {}, []
    for address, name, where, line in re.findall(r"\t *(\w+) (.*) \((.*)\)\n  (.*)", text):
        chain.append((name, line))
        if where != "inlined":
            if where.endswith(module):
                places[address] = chain
            chain = []
    return places


def llvm_places(lab, program, address):
    output = lab.tool("llvm-symbolizer", "--output-style=JSON", "-e", program, "0x" + address)
    return [(frame["FunctionName"],
             f"{frame['FileName'].split('/')[-1] if frame['Line'] else '??'}:{frame['Line']}")
            for frame in json.loads(output)[0]["Symbol"]]


@pytest.mark.parametrize("lto", ["none", "gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_lines_and_inlining_match_llvm(lab, version, lto):
    lab.build("ping.c", "-c", version, *["-flto"] * (lto == "gcc"), output="ping.o")
    lab.build("pong.c", "-c", version, *["-flto"] * (lto == "clang"), cc="clang", output="pong.o")
    link = ["clang", "-flto", "-fuse-ld=lld"] if lto == "clang" else ["gcc", "-flto"]
    lab.tool(*link, "-O2", "-g", version, "ping.o", "pong.o", "-o", "mixed")
    places = places_by_address(lab.record("./mixed"), "/mixed")
    assert {"ping_inner", "pong_inner"} <= {chain[0][0] for chain in places.values()}
    for address, chain in places.items():
        assert chain == llvm_places(lab, "mixed", address), address


@pytest.mark.parametrize("compilers", [("gcc", "clang"), ("clang", "gcc")])
def test_lines_where_only_some_units_are_indexed(lab, compilers):
    """gcc lists its units in .debug_aranges, and clang does not."""
    burn = "for (volatile long i = 0; i < 100000000; i++) {}"
    (lab / "inner.c").write_text(f"void inner(void) {{ {burn} }}")
    (lab / "outer.c").write_text(f"void inner(void);\nint main(void) {{ inner(); {burn} }}")
    lab.build("inner.c", "-c", cc=compilers[0], output="inner.o")
    recording = lab.record(lab.build("outer.c", "inner.o", cc=compilers[1]))
    lines = recording.view("script", "-F", "ip,sym,srcline")
    assert "inner.c:1" in lines and "outer.c:2" in lines


def test_cpp_names(lab):
    recording = lab.record(lab.build("names.cpp", cc="g++"))
    for name in ["(anonymous namespace)::hidden", "shop::pack<(shop::Mode)0>",
                 "shop::pack<(shop::Mode)1>", "shop::add(int)", "shop::add(double)",
                 "shop::Cart::operator()", "shop::Cart::operator<<", "shop::Cart::weigh"]:
        recording.assert_whole("main", name)
    assert recording.count(r"shop::check(\.cold)?") > 20
    lambdas = recording.through(r"main::\{lambda.*operator\(\)")
    assert len(lambdas) == 2 and min(lambdas.values()) > 20
    assert recording.count("_Z.*") == 0


@pytest.mark.parametrize("option", ["-Csymbol-mangling-version=v0", "-Clto"], ids=["v0", "legacy"])
def test_rust_names(lab, option):
    lab.tool("rustc", "-O", "-g", option, lab.source("generic.rs"))
    recording = lab.record("./generic")
    stacks = recording.through(r"<\[u8: 4(: usize)?\] as generic::Churn>::churn")
    assert stacks.total() > 20 and all(re.match("generic::drive", s[-2]) for s in stacks)
    assert recording.count("generic::mix") > 10
    assert recording.count(r"_[ZR].*|.*::h[0-9a-f]{16}|.*\.llvm\..*") == 0
    assert recording.info["complete"] == recording.info["samples"]


def test_naming_starts_no_helper(lab):
    program = lab.build("names.cpp", cc="g++")
    lab.run("strace", "-f", "-e", "trace=execve", "-o", "calls", "env", "PATH=", lab.program,
            "flame", "-o", "names.svg", "--", program, env=NO_LEAK_CHECK)
    started = re.findall(r'execve\("(.*?)"', (lab / "calls").read_text())
    assert started[1:] == [str(lab.program), program]
    assert "shop::Cart::weigh" in (lab / "names.svg").read_text()


def test_a_recording_needs_none_of_its_binaries(lab):
    recording = lab.record(lab.build("ping.c", lab.source("pong.c")))
    before = recording.view("script", "-F", "+srcline")
    lab.build("three.c", output="ping")
    assert recording.view("script", "-F", "+srcline") == before and "ping.c:" in before


def test_kernel_frames_sit_on_user_frames(root_lab):
    recording = root_lab.record("dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=200000")
    stacks = recording.through("vfs_read")
    assert stacks.total() > 20
    assert all("__libc_start_main" in stack and "ksys_read" in stack for stack in stacks)
    assert "[k] " in recording.view("report", "--no-children")


def test_mini_debug_info(lab):
    library = lab.build_library("three.c", "libthree.so", "-Dmain=entry")
    lab.tool("objcopy", "--only-keep-debug", library, "mini")
    lab.tool("objcopy", "--strip-all", *[f"--keep-symbol={name}" for name in THREE], "mini")
    lab.tool("xz", "mini")
    lab.tool("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", library)
    assert_three_equal_parts(lab.record(lab.build("call_library.c", library)), "main", "entry")


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf(lab, version):
    for name in ("ping", "pong"):
        lab.build(f"{name}.c", "-c", version, "-gsplit-dwarf", output=f"{name}.o")
    lab.tool("gcc", "ping.o", "pong.o", "-o", "ping")
    lab.record("./ping").assert_whole("ping", "ping_outer", "ping_inner")

    if version == "-gdwarf-4":  # llvm-dwp never finishes on gcc's DWARF 5.
        for name in ("ping.dwo", "pong.dwo"):
            lab.tool("objcopy", "--decompress-debug-sections", name)
        lab.tool("llvm-dwp", "ping.dwo", "pong.dwo", "-o", "ping.dwp")
    for name in ("ping.dwo", "pong.dwo"):
        (lab / name).unlink()
    recording = lab.record("./ping")
    recording.assert_whole("main", "ping", "pong", "ping", "pong")
    assert "packed in a .dwp" in recording.view("info")
    assert "ping.c:" in recording.view("script", "-F", "+srcline")


@needs("dwz")
def test_dwz(lab):
    for name in ("one", "two"):
        lab.build("names.cpp", cc="g++", output=name)
    lab.tool("dwz", "-m", lab / "common.debug", "one", "two")
    lab.record("./one").assert_whole("main", "shop::Cart::weigh")
    (lab / "common.debug").unlink()
    recording = lab.record("./one")
    recording.assert_whole("main", "shop::Cart::operator()")
    assert "the file that dwz made is missing" in recording.view("info")


@pytest.mark.parametrize("form", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_debug_sections(lab, form):
    program = lab.build("ping.c", lab.source("pong.c"))
    lab.tool("objcopy", f"--compress-debug-sections={form}", program, "packed")
    places = places_by_address(lab.record("./packed"), "/packed")
    assert len(places) > 4
    for address, chain in places.items():
        assert chain == llvm_places(lab, program, address)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_program_deleted_and_rebuilt_while_it_runs(lab, build_id):
    target = lab.start(lab.build("split.c", f"-Wl,--build-id={build_id}"), "20")
    (lab / "split").unlink()
    lab.build("three.c", output="split")
    lab.record("-p", target.pid, "--", "sleep", "0.4").assert_whole("main", "shallow_leaf")


def test_a_program_overwritten_between_two_runs(lab):
    lab.build("three.c")
    lab.build("three.c", "-Dfirst=other", "-Dsecond=another", output="later")
    recording = lab.record("sh", "-c", "cp three app; ./app; sleep 0.6; cp later app; ./app")
    assert recording.count("first") == pytest.approx(recording.count("other"), rel=0.3)
    assert recording.count("first") > 20


def test_a_program_run_from_a_memfd(lab):
    script = ("import os; memory = os.memfd_create('hidden');"
              "os.write(memory, open('three', 'rb').read()); os.execve(memory, ['x'], {})")
    lab.build("three.c")
    assert_three_equal_parts(lab.record("python3", "-c", script), "main")


def test_runs_at_different_addresses_share_their_frames(lab):
    program = lab.build("frames.c")
    recording = lab.record("sh", "-c", f"for i in 1 2 3; do {program} recurse 3; done")
    (count,) = recording.through("leaf").values()
    assert count == pytest.approx(300, rel=0.25)
    assert len(set(re.findall(r"(\w+) main", recording.view("script", "-S", "leaf")))) == 1


@pytest.mark.parametrize("option, place", [
    ("--symbols", "any-name"), ("--symbols", "tree"), ("--symfs", "own path")])
def test_debug_files_found_after_recording(lab, option, place):
    program = lab.build("ping.c", lab.source("pong.c"))
    lab.tool("objcopy", "--only-keep-debug", program, "kept")
    lab.tool("strip", program)
    recording = lab.record(program)
    assert recording.count("pong") == 0 and "stripped" in recording.view("info")

    (lab / "tree").mkdir()
    lab.build("three.c", output="tree/ping")
    assert recording.fold(option, "tree") == recording.fold()
    lab.move("kept", {"tree": build_id_path(lab, program), "own path": f"tree{lab / 'ping'}"}.get(
        place, f"tree/{place}"))
    named = recording.fold("--count", option, "tree")
    assert named.total() == recording.info["samples"]
    assert any(stack[-3:] == ("ping", "pong", "pong_inner") for stack in named)
    assert "stripped" not in recording.view("info", option, "tree")
    assert "pong_inner" in recording.view("flame", option, "tree")
