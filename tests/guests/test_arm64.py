"""arm64, with a PMU and pointer authentication. The recordings are read on this machine."""

import json
import re

import pytest

import test_waits as waits
from conftest import build_directory
from machine import arm64, outcome, recording
from lab import INCOMPLETE
from test_annotate import annotated
from test_memory import assert_accesses_are_placed
from test_runtimes import assert_go_stacks
from test_stat import rows_of, values_of
from test_trace import assert_lines_are_as_expected
from test_unwinding import assert_handler_sits_on

PROGRAMS = {name: (f"{name}.c",) for name in (
    "split", "frames", "signals", "clocks", "fibers", "toy_jit", "known_loop", "waits",
    "calls")} | {
    "accesses": ("accesses.c", "-mno-outline-atomics"),
    "atomics": ("accesses.c", "-march=armv8.1-a"),
    "signed": ("frames.c", "-mbranch-protection=standard"),
    "inlined": ("ping.c", "pong.o"),
    "bare": ("ping.c", "bare_pong.o", "-fno-omit-frame-pointer"),
    "libempty.so": ("empty_library.c", "-shared", "-fPIC"),
    "stubs": ("call_library.c", "-Lroot/bin", "-Wl,-rpath,/bin", "-lempty"),
    "loops": ("loops.go", "-ldflags=-s -w")}
SCRIPT = """
sysctl -qw kernel.perf_event_paranoid=2
for who in record as_user; do
    $who $who-split split 0.5
    $who $who-signed signed recurse 50
    $who $who-handler signals handler
    $who $who-loops loops
    $who $who-waits --off-cpu waits 1
done
record deep -m 64M frames recurse 5000
record wide -m 64M frames with_500k
record altstack signals altstack
record clocks clocks
record fibers fibers
record jit toy_jit dump
record inlined --keep-code inlined
record bare bare
for name in accesses atomics; do run $name sear mem record -F 9973 -o $name.sear $name; done
record stubs stubs often
record group -e '{cycles,cpu-clock,cache-misses}' frames recurse 1
record raw -e r11 -e armv8_pmuv3/cpu_cycles/u frames recurse 1

for turns in 00000001 10000001; do
    run loop$turns sear stat -x, -e '{instructions:u,cycles:u}' known_loop $turns
done
run default sear stat -j known_loop 10000000
twelve=$(for i in 1 2 3 4 5 6 7 8 9 10 11; do printf instructions:u,; done)instructions:u
run multiplexed sear stat -x, -e $twelve known_loop 400000000
run crowded sear stat -e "{$twelve}" known_loop 10000000
run topdown sear stat --topdown known_loop 10000000
run calls sear trace -o calls.txt calls known
run calls_stacks sear trace -o calls_stacks.sear calls many 50
run list sear list --json hw pmu
run doctor sear doctor
"""


@pytest.fixture(scope="module")
def guest(request, shared_lab):
    machine = arm64(build_directory(request.config))
    machine.fetch()
    for name, flags in (("pong.o", []), ("bare_pong.o", [
            "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"])):
        shared_lab.build("pong.c", "-c", *machine.target, *flags, cc="clang", output=name)
    machine.prepare(shared_lab, PROGRAMS, ["libcapstone.so.4"])
    machine.boot(shared_lab, SCRIPT, "-cpu", "max,pauth-impdef=on")
    return shared_lab


@pytest.mark.parametrize("who", ["record", "as_user"])
class TestAsRootAndAsAnOrdinaryUser:
    def test_cycles_give_the_true_shares(self, guest, who):
        profile = recording(guest, f"{who}-split")
        assert profile.info["events"][0]["name"] == ("cycles" if who == "record" else "cycles:u")
        assert ("BPF" in profile.info["origin"]["recorder"]) == (who == "record")
        profile.assert_whole("main", "deep", *["descend"] * 200, "deep_leaf")
        for line in (guest / f"{who}-split.out").read_text().splitlines():
            leaf, share = line.split()
            assert profile.fold("-S", leaf).total() / profile.fold().total() == pytest.approx(
                float(share), abs=0.04)

    def test_signed_return_addresses(self, guest, who):
        assert "paciasp" in guest.tool("llvm-objdump", "-d", "--mattr=+pauth", "root/bin/signed")
        stacks = recording(guest, f"{who}-signed").through("leaf")
        # A rare sample ends early here, and is marked. None may be wrong.
        whole = [stack for stack in stacks.elements() if INCOMPLETE not in stack]
        assert len(whole) >= max(20, 0.97 * stacks.total()), stacks
        assert {stack[-52:] for stack in whole} == {("main", *["recurse"] * 50, "leaf")}

    def test_waits(self, guest, who):
        profile = recording(guest, f"{who}-waits")
        waits.assert_printed_times(profile, (guest / f"{who}-waits.out").read_text(), 0.1)
        if who == "record":
            waits.assert_wakers(profile)

    def test_signal_handlers(self, guest, who):
        assert_handler_sits_on(recording(guest, f"{who}-handler"), "main", "interrupted")

    def test_stripped_go(self, guest, who):
        assert_go_stacks(recording(guest, f"{who}-loops"))


def test_deep_and_wide_stacks(guest):
    recording(guest, "deep").assert_whole("main", *["recurse"] * 5000, "leaf")
    recording(guest, "wide").assert_whole("main", "with_500k", "leaf")
    assert_handler_sits_on(recording(guest, "altstack"), "main", "interrupted")


def test_the_vdso(guest):
    profile = recording(guest, "clocks")
    assert profile.module("[vdso]")["samples"] > 20
    assert profile.count("middle") > 0.9 * profile.info["samples"]


def test_fibers_and_generated_code(guest):
    recording(guest, "fibers").assert_whole("fiber", "work")
    recording(guest, "jit").assert_whole("main", "stage 2", "for_b")


@pytest.mark.parametrize("name", ["inlined", "bare"])
def test_with_and_without_unwind_data(guest, name):
    recording(guest, name).assert_whole("main", *["ping", "pong"] * 2, "ping", "ping_outer")
    assert name != "bare" or recording(guest, name).info["guessed"] > 100


def test_plt_stubs(guest):
    recording(guest, "stubs").assert_whole("main", "call_often", "entry@plt", least=5)


def test_groups_raw_events_and_terms(guest):
    assert "cannot sample cache-misses" in outcome(guest, "group")
    for name in ("group", "raw"):
        events = recording(guest, name).info["events"]
        assert len(events) == 2 and all(event["samples"] > 50 for event in events)


def test_a_known_loop_is_counted_exactly_in_a_group(guest):
    short, long = (values_of(outcome(guest, f"loop{turns}")) for turns in ("00000001", "10000001"))
    assert long["instructions:u"] - short["instructions:u"] == pytest.approx(20_000_000, abs=100)
    assert long["cycles:u"] == pytest.approx(long["instructions:u"], rel=0.001)


def test_derived_figures_of_real_counters(guest):
    rows = {row["event"]: row for row in map(json.loads, outcome(guest, "default").splitlines())}
    assert (rows["cycles"]["metric-unit"], rows["instructions"]["metric-unit"]) == (
        "GHz", "insn per cycle")
    assert rows["cycles"]["metric-value"] == pytest.approx(1, rel=0.05)
    assert rows["instructions"]["metric-value"] == pytest.approx(1, rel=0.01)


def test_multiplexed_counts_are_scaled_and_marked(guest):
    rows = rows_of(outcome(guest, "multiplexed"))
    assert len(rows) == 12
    for row in rows:
        assert float(row[0]) == pytest.approx(800_000_000, rel=0.01) and 30 < float(row[4]) < 70


def test_a_group_that_cannot_fit_is_never_shown_as_zero(guest):
    lines = [line for line in outcome(guest, "crowded").splitlines() if "instructions:u  " in line]
    assert len(lines) == 12
    assert all("<not counted>" in line or " 20," in line or " 19," in line for line in lines)


def test_an_unknown_cpu_says_so(guest):
    assert "no top-down formulas for this CPU (arm-00-051-" in outcome(guest, "topdown")


def test_list_and_doctor_see_the_pmu(guest):
    names = {event["name"] for event in json.loads((guest / "list.out").read_text())}
    assert {"cycles", "instructions", "armv8_pmuv3/cpu_cycles/"} <= names
    assert "cache-misses" not in names
    assert "cycles can be counted" in (guest / "doctor.out").read_text()


def test_kept_code_is_annotated_on_another_machine(guest):
    [function] = annotated(recording(guest, "inlined"), "ping")
    rows = function["instructions"]
    theirs = guest.tool("llvm-objdump", "--disassemble-symbols=ping", "--no-show-raw-insn",
                        "root/bin/inlined")
    assert [(row["address"][2:], re.match(r"\w\w?", row["text"])[0]) for row in rows] == re.findall(
        r"^ +(\w+): +\t(\w\w?)", theirs, re.M)
    assert sum(row["samples"] for row in rows) == function["samples"] > 100
    assert "pong" in {row.get("target") for row in rows}


@pytest.mark.parametrize("name", ["accesses", "atomics"])
def test_estimated_accesses(guest, name):
    assert_accesses_are_placed(recording(guest, name))


def test_system_calls(guest):
    assert "not using BPF" not in outcome(guest, "calls")
    assert_lines_are_as_expected((guest / "calls.out").read_text(),
                                 (guest / "calls.txt").read_text())
    recording(guest, "calls_stacks").assert_whole("main", "ask_often", "getppid", "getppid()")
