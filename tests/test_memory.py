"""mem and c2c: estimated here, read from others' hardware, and set up on made-up hardware."""

import json
import os
import re

import pytest

from lab import ROOT, alone, x86_only
from test_hardware import Cpu

CORPUS = ROOT.parent / "shared/corpus/perf-data"
needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="needs the corpus")
needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0),
                                    reason="needs CPUs 0 and 1")


def report(lab, verb, *arguments):
    return json.loads(lab.tool(lab.program, verb, "report", "--json", *arguments))


def uses_of(line):
    return {(use["data"], use["writes"]) for use in line["accesses"]}


@needs_two_cpus
@pytest.mark.parametrize("mode, fields", [
    ("false", {"hits": 0, "misses": 8}), ("true", {"hits": 0}), ("none", None)])
@alone
def test_the_three_modes_of_sharing(lab, mode, fields):
    lab.sear("c2c", "record", lab.build("sharing.c"), mode, "0.7")
    result, text = report(lab, "c2c"), lab.sear("c2c", "report", "--stdio").stdout
    assert result["estimated"] and "Estimated" in text and "L1" not in text
    if not fields:
        assert not result["lines"] and "No contended" in text
        return
    [line] = result["lines"]
    assert (line["symbol"], line["sharing"], line["offsets"]) == ("tallies", mode,
                                                                  [*fields.values()])
    assert uses_of(line) == {(f"tallies.{field}", True) for field in fields}
    assert ["bump", "main"] in [use["stack"][:2] for use in line["accesses"]]
    assert f"{mode.title()} sharing" in text and "(sharing.c:23)" in text
    assert set(re.findall(r"^sharing \d+ +([.W]{64})$", text, re.M)) == {
        ("." * offset + "W" * 8).ljust(64, ".") for offset in fields.values()}


@pytest.fixture(scope="module")
def neighbours(shared_lab):
    return shared_lab.build("neighbours.cpp", cc="g++")


@needs_two_cpus
@pytest.mark.parametrize("mode, sharing, uses", [
    ("stores", "false", {("pair.left", True), ("pair.right", True)}),
    ("increments", "false", {("pair.left", True), ("pair.right", True)}),
    ("reader", "false", {("pair.left", True), ("pair.right", False)}),
    ("watcher", "true", {("pair.left", True), ("pair.left", False)}),
    ("fields", "false", {(f"pool::workers[1][{i}].count", True) for i in (1, 2)}),
    ("heap", "false", None), ("processes", "false", {("memfd:board (deleted)", True)}),
    ("readers", None, None), ("turns", None, None), ("copies", None, None)])
@alone
def test_other_ways_to_share(shared_lab, neighbours, mode, sharing, uses):
    shared_lab.sear("c2c", "record", neighbours, mode)
    result = report(shared_lab, "c2c")
    assert result["loads"] + result["stores"] > 100
    assert [line["sharing"] for line in result["lines"]] == [sharing] * bool(sharing)
    assert not uses or uses_of(result["lines"][0]) == uses
    assert mode != "heap" or result["lines"][0]["offsets"] == [0, 8]


def assert_accesses_are_placed(recording):
    """Every address that was worked out is in the one variable that its function uses."""
    found = {}
    for line in recording.view("report", "-q", "--no-children", "-g", "none", "-t", "|", "--sort",
                               "symbol,data_object,data_symbol,data_field").splitlines():
        cells = line.split("|")
        if "use_" in line and cells[2] and cells[2] != "[stack]":
            found.setdefault(cells[1][8:], set()).add(cells[3] + re.sub(r"\d+\]$", "]", cells[4]))
    assert found == {"plain": {"plain"}, "counter": {"counter"}, "flag": {"flag"},
                     "cells": {"cells[1].rows[2][]"}, "stream": {"stream[]"}}


@pytest.mark.parametrize("cc, flags", [("gcc", []), ("clang", ["-no-pie", "-fuse-ld=lld"])])
def test_estimated_addresses_are_right(lab, cc, flags):
    lab.sear("mem", "record", lab.build("accesses.c", *flags, cc=cc))
    assert_accesses_are_placed(lab.recording())
    tables = report(lab, "mem")["tables"]
    assert set(tables) == {"type", "symbol", "symbol_iaddr", "symbol_daddr"}
    assert {"counter", "flag"} <= {row["symbol_daddr"] for row in tables["symbol_daddr"]}


def test_a_running_process_with_no_stacks_and_only_stores(lab):
    target = lab.start(lab.build("sharing.c"), "none", "60")
    lab.sear("mem", "-t", "store", "record", "--call-graph", "none", "-p", target.pid, "sleep",
             "0.2")
    [table] = report(lab, "mem", "-s", "data,type")["tables"].values()
    assert (table[0]["symbol_daddr"][:8], table[0]["type"]) == ("tallies.", "locked update")
    assert report(lab, "mem")["loads"] == 0


def test_only_addresses_are_stored(lab):
    lab.sear("mem", "record", lab.build("sharing.c"), "none", "0.1")
    text = lab.recording().view("script", "-F", "trace")
    assert set(re.findall(r"(\w+)=", text)) <= {
        "addr",
        *(f"data_{part}" for part in ("src", "size", "passing", "object", "symbol", "field"))}
    assert "addr=" in text


@pytest.mark.parametrize("verb", ["mem", "c2c"])
def test_a_recording_with_no_accesses_says_how_to_make_one(lab, verb):
    lab.record("true")
    assert f"sear {verb} record" in lab.sear(verb, "report", status=1).stderr
    assert f"sear {verb} report" in lab.sear(verb, status=2).stderr


@needs_corpus
def test_ibs_agrees_with_perf_c2c(lab):
    path = CORPUS / "lob-zen4-ibs-c2c-ring.data"
    expected = (CORPUS / "expected/lob-zen4-ibs-c2c-ring.c2c-report.txt").read_text()
    theirs = {name: int(count) for name,
              count in re.findall(r"^  (\S.*?) +: +(\d+)$", expected, re.M)}
    ours = report(lab, "c2c", path)
    for key, names in {
            "samples": ["Total records"], "loads": ["Load Operations"],
            "stores": ["Store Operations"], "locked": ["Locked Load/Store Operations"],
            "local_hitm": ["Load Local HITM"], "remote_hitm": ["Load Remote HITM"],
            "without_address": ["Loads - no mapping", "Store - no mapping"]}.items():
        assert ours[key] == sum(theirs[name] for name in names)
    assert [(line["address"], line["remote_hitm"], line["stores"]) for line in ours["lines"]] == [
        (row[0], int(row[6]), int(row[9]))
        for row in map(str.split, re.findall(r"^ +\d +(0x.*%.*)$", expected, re.M))]
    assert sum(line["loads"] for line in ours["lines"]) == theirs["Load HITs on shared lines"]
    assert [line["sharing_is_guessed"] for line in ours["lines"]] == [False, True]
    levels = {row["mem"]: row["samples"] for row in report(
        lab, "mem", "-t", "load", path)["tables"]["mem"]}
    assert (levels["L1"] - theirs["Loads - no mapping"], levels["L2"], levels["RAM"]) == (
        theirs["Load L1D hit"], theirs["Load L2D hit"], theirs["Load Local DRAM"])


@needs_corpus
def test_pebs_agrees_with_perf_mem(perf_lab):
    path = CORPUS / "quipper-weight_struct.data"
    rows = [re.split(r"  +", line.strip()) for line in perf_lab.tool(
        "perf", "mem", "report", "-f", "--stdio", "-i", path, "--sort",
        "local_weight,mem,tlb,locked,dso").splitlines() if "%" in line and "#" not in line]
    words = {"LFB/MAB": "fill buffer", "L2 miss": "miss"}
    theirs = [(float(share.strip("% ")), weight, words.get(level.split()[0], level.split()[0]),
               words.get(tlb, tlb), locked.lower(), module)
              for share, _, weight, level, tlb, locked, module in rows]
    [ours] = report(perf_lab, "mem", "-s", "local_weight,mem,tlb,locked,dso",
                    path)["tables"].values()
    assert len(theirs) == 14 and sorted(theirs) == sorted(
        (round(100 * row["share"], 2), row["local_weight"], row["mem"], row["tlb"], row["locked"],
         row["dso"]) for row in ours)
    assert re.search(r" 10 +\d+  64 to 127 +█{30}\n", perf_lab.tool(perf_lab.program, "mem",
                                                                    "report", path))


LOADS, STORES, AUX = 0x1cd, 0x82d0, 0x8203
WITH_ACCESS = 1 << 3 | 1 << 14 | 1 << 15  # The address, the latency and the source.


def add_intel(cpu, name="cpu", number=4, events=(), **files):
    cpu.add_pmu(name, number, {"mem-loads": LOADS, "mem-stores": STORES, **dict(events)},
                **{"format/ldlat": "config1:0-15"}, **files)


def sampled(cpu, *arguments, status=0):
    """By config: the latency and the precision of each event that was last opened."""
    (cpu.lab / "sampled").write_text("")
    said = cpu.sear("mem", "record", *arguments, "true", status=status).stderr
    rows = [[int(word, 16) for word in line.split()]
            for line in (cpu.lab / "sampled").read_text().splitlines()]
    assert all(row[3] & WITH_ACCESS == WITH_ACCESS for row in rows)
    return {config: (latency, precision) for config, latency, precision, _ in rows}, said


@x86_only
class TestMadeUpHardware:
    def test_intel(self, root_lab):
        add_intel(cpu := Cpu(root_lab))
        events, said = sampled(cpu)
        assert events == {LOADS: (30, 3), STORES: (0, 3)} and "estimated" not in said
        assert sampled(cpu, "-t", "load", "--ldlat", "200")[0] == {LOADS: (200, 3)}
        assert sampled(cpu, "-t", "store")[0] == {STORES: (0, 3)}
        assert sampled(cpu, "--estimate")[0] == {}

    def test_the_auxiliary_leader(self, root_lab):
        add_intel(cpu := Cpu(root_lab), events={"mem-loads-aux": AUX})
        cpu.environment["FAKE_NEEDS_LEADER"] = "1"
        assert "cannot sample" not in sampled(cpu)[1]
        assert cpu.opened[-3:] == [(4, AUX, False), (4, LOADS, True), (4, STORES, False)]

    @needs_two_cpus
    def test_two_kinds_of_core(self, root_lab):
        add_intel(cpu := Cpu(root_lab), "cpu_core", 4, {"mem-loads-aux": AUX}, cpus=0)
        add_intel(cpu, "cpu_atom", 10, cpus=1)
        sampled(cpu)
        assert {(4, LOADS, True), (10, LOADS, False), (10, STORES, False)} <= set(cpu.opened)
        assert (10, AUX, False) not in cpu.opened

    def test_ibs(self, root_lab):
        (cpu := Cpu(root_lab)).write("pmus/ibs_op/type", 11)
        events, said = sampled(cpu, "--ldlat", "256")
        assert events == {0: (0, 0)} and cpu.opened[-1][0] == 11 and "does nothing" in said
        cpu.write("pmus/ibs_op/format/ldlat", "config1:0-11")
        assert sampled(cpu, "--ldlat", "256")[0] == {0: (256, 0)}
        assert "multiple of 128" in sampled(cpu, "--ldlat", "30", status=125)[1]

    def test_hardware_that_refuses_gives_an_estimate(self, root_lab):
        (cpu := Cpu(root_lab)).write("pmus/ibs_op/type", 11)
        cpu.environment["FAKE_REFUSES"] = "1"
        said = sampled(cpu)[1]
        assert "cannot sample ibs_op//" in said and "estimated" in said
