"""Each export, as the tool that it is for reads it, and as sear reads it back."""

import base64
import gzip
import json
import os
import random
import re
from collections import Counter

import pytest

import made_up
from lab import alone, needs


@pytest.fixture(scope="module")
def three(shared_lab):
    return shared_lab.record("--", shared_lab.build("three.c"))


def export(recording, name):
    recording.view("export", "-o", name)
    return recording.lab / name


def time_in_second(recording):
    return sum(weight for stack, weight in recording.fold().items() if "second" in stack)


@needs("perf")
def test_perf_reads_the_export(three):
    export(three, "x.data")
    script = three.lab.run("perf", "script", "-i", "x.data", "--no-inline").stdout
    assert script.count(" cpu-clock") == three.info["samples"]
    assert len(re.findall(r" second\+.*\n.* main\+", script)) == \
        three.count("second")
    report = three.lab.run("perf", "report", "-i", "x.data", "--stdio").stdout
    assert f"Event count (approx.): {three.fold().total()}\n" in report


@needs("perf")
def test_perf_reads_what_record_writes(lab):
    recording = lab.record("--", lab.build("three.c"), name="perf.data")
    assert lab.run("perf", "script").stdout.count(" second+") == recording.count("second") > 20


@needs("go")
def test_pprof_reads_the_export(three):
    top = three.lab.tool("go", "tool", "pprof", "-top", "-unit=ns", export(three, "x.pb.gz"))
    assert f"of {three.fold().total()}ns total" in top
    assert re.search(rf" {time_in_second(three)}ns +[\d.]+%  second\b", top), top


@needs("npm")
@needs("chromium")
def test_speedscope_reads_the_export(three, node_tools):
    lab = three.lab
    contents = base64.b64encode(export(three, "x.speedscope.json").read_bytes()).decode()
    (lab / "load.js").write_text(f'speedscope.loadFileFromBase64("x.json", "{contents}")')
    page = lab.tool(
        "chromium", "--headless", "--no-first-run", "--enable-unsafe-swiftshader",
        "--disable-background-networking", "--disable-component-update",
        *["--no-sandbox"] * (os.geteuid() == 0), "--virtual-time-budget=5000", "--dump-dom",
        f"file://{node_tools}/speedscope/dist/release/index.html"
        f"#view=sandwich&localProfilePath={lab / 'load.js'}")
    cells = re.sub("<[^>]*>", " ", page)
    total_ms = float(re.search(r"([\d.]+)ms \S+ +\S+ \S+ +second\b", cells)[1])
    assert total_ms == pytest.approx(time_in_second(three) / 1e6, abs=0.01)


@needs("npm")
def test_the_firefox_profiler_reads_the_export(three, node_tools):
    def command(*arguments):
        return three.lab.tool(node_tools / ".bin/profiler-cli", *arguments, env={
            "PROFILER_CLI_SESSION_DIR": str(three.lab / "viewer"),
            "PROFILER_CLI_NO_SYMBOLICATE": "1"})

    command("load", export(three, "x.json.gz"))
    try:
        functions = json.loads(command("thread", "functions", "--json"))["functions"]
    finally:
        command("stop")
    inner = next(function for function in functions if function["name"] == "second")
    assert inner["totalSamples"] == pytest.approx(time_in_second(three) / 1e6)


def stacks_in_speedscope(path):
    document, stacks = json.loads(path.read_text()), Counter()
    names = [frame["name"] for frame in document["shared"]["frames"]]
    for profile in document["profiles"]:
        for frames, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[frame] for frame in frames)] += weight
    return stacks


def stacks_in_trace(path):
    """Also checks what the format asks: slices nest, and time never goes back."""
    stacks, threads = Counter(), {}
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["ph"] == "M":
            continue
        since, stack = threads.get(event["tid"], (0, ()))
        assert event["ts"] >= since and "pid" in event and (stack or event["ph"] == "B")
        if stack:
            stacks[stack] += event["ts"] - since
        threads[event["tid"]] = event["ts"], (
            (*stack, event["name"]) if event["ph"] == "B" else stack[:-1])
    assert not any(stack for _, stack in threads.values())
    return +stacks


@alone
def test_a_trace_has_slices_as_long_as_the_samples(three):
    stacks = stacks_in_trace(export(three, "x.trace.json"))
    microseconds = sum(length for stack, length in stacks.items() if "second" in stack)
    assert microseconds == pytest.approx(time_in_second(three) / 1e3, rel=0.1)


NAMES = ["main", "f", "stage 2", "a::b<c (d)>::operator()", 'q"\\', "長い", "x_[k]", "0x10", "#1"]


@pytest.mark.parametrize("seed", range(8))
def test_round_trips_keep_every_stack_and_weight(lab, seed):
    generator, stacks = random.Random(seed), Counter()
    for _ in range(generator.choice([1, 20, 300])):
        frames = ["top", *generator.choices(NAMES, k=generator.choice([0, 1, 3, 9, 200]))]
        stacks[tuple(frames)] += generator.choice([1, 2, generator.randrange(1, 2**30)])
    (lab / "first").write_text("".join(f"{';'.join(s)} {n}\n" for s, n in stacks.items()))
    first = lab.recording("first")
    for name in ("x.sear", "x.folded", "x.pb.gz"):
        export(first, name)
        assert lab.recording(name).fold() == stacks, name
    export(first, "x.data")  # There every sample has a thread, whose name is the first frame.
    assert {s[1:]: n for s, n in lab.recording("x.data").fold().items()} == stacks
    assert stacks_in_speedscope(export(first, "x.speedscope.json")) == stacks
    assert stacks_in_trace(export(first, "x.trace.json")) == stacks
    firefox = json.loads(gzip.decompress(export(first, "x.json.gz").read_bytes()))
    assert sum(sum(thread["samples"]["weight"]) for thread in firefox["threads"]) == stacks.total()


@pytest.mark.parametrize("source", ["family.c", "names.cpp"])
def test_round_trips_of_a_recording(lab, source):
    recording = lab.record("--", lab.build(source, "-pthread",
                                           cc="g++" if source.endswith("pp") else "gcc"))
    (lab / "x.txt").write_text(recording.view("script"))
    for name in ("x.folded", "x.pb.gz", "x.data"):
        export(recording, name)
    for name in ("x.folded", "x.pb.gz", "x.data", "x.txt"):
        assert lab.recording(name).fold() == recording.fold(), name


def test_semicolons_change_only_in_folded_text(lab):
    (lab / "text").write_text("a 1 1.0: 3 cycles:\n\t10 <[u8; 4] as T>::f (/a)\n\t20 main (/a)\n")
    text = lab.recording("text")
    assert [len(stack) for stack in text.fold()] == [3]
    assert stacks_in_speedscope(export(text, "x.speedscope.json")) == {
        ("main", "<[u8; 4] as T>::f"): 3}


def script_text(*samples):
    """Each is (thread's name and ids, seconds, frames from the leaf up)."""
    return "".join(f"{thread} {time}: 1000 cpu-clock:\n" +
                   "".join(f"\t10 {frame}\n" for frame in frames) + "\n"
                   for thread, time, *frames in samples)


def test_a_filtered_export_holds_nothing_of_the_rest(lab):
    (lab / "text").write_text(script_text(("open 1/1", 1.0, "plain (/public)"),
                                          ("secret 2/2", 2.0, "secret (/secret)")))
    for name, unpack in {"x.sear": "zstdcat", "x.pb.gz": "zcat", "x.data": "cat"}.items():
        lab.sear("export", "text", "--pids=1", "-o", name)
        assert b"secret" not in lab.run(unpack, name, text=False).stdout, name
        assert lab.recording(name).fold() == {("open", "plain"): 1000}, name


def test_each_name_of_a_thread_has_a_track_of_its_own(lab):
    (lab / "text").write_text(script_text(
        ("sh 7/7", 1.0, "f (/sh)"), ("app 7/7", 2.0, "g (/app)"), ("app 7/7", 3.0, "g (/app)")))
    threads = json.loads(gzip.decompress(
        export(lab.recording("text"), "x.json.gz").read_bytes()))["threads"]
    assert [(thread["name"], thread["pid"], thread["tid"] == 7, thread["isMainThread"])
            for thread in threads] == [("sh", "7", False, False), ("app", "7", True, True)]


def test_a_merge_is_exported_in_time_order(lab):
    for time in (1.0, 2.0):
        (lab / str(time)).write_text(script_text(("app 7/7", time, "f (/app)")))
    lab.sear("merge", "2.0", "1.0", "-o", "x.trace.json")
    assert stacks_in_trace(lab / "x.trace.json") == {("f",): 2}


@needs("go")
def test_pprof_takes_the_program_for_the_main_binary(lab):
    (lab / "text").write_text(script_text(("app 7", 1.0, "main (/app)", "_start (/ld.so.2)")))
    assert "File: app" in lab.tool("go", "tool", "pprof", "-top",
                                   export(lab.recording("text"), "x.pb.gz"))


def test_the_units_of_a_pprof_profile_are_converted(lab):
    def field(tag, contents):
        return made_up.plain([tag << 3 | 2, len(contents)]) + contents

    (lab / "wall").write_bytes(b"".join([
        field(1, b"\x08\1\x10\2"), field(2, b"\x10\7"),
        *(field(6, text) for text in (b"", b"wall", b"microseconds"))]))
    assert lab.recording("wall").fold().total() == 7000
