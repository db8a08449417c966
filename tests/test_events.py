"""Events other than CPU time."""

import json
import re

import pytest

import made_up


def counts_by(recording, key, *options):
    report = recording.view("report", "--json", "--sort", key, *options)
    return {row[key.split(".")[-1]]: row["self"]["samples"]
            for row in json.loads(report)["events"][0]["rows"]}


@pytest.fixture
def tracing_lab(root_lab):
    """Before a kernel supplies paths itself, sear's probe for them sees the whole machine."""
    formats = root_lab.run("unshare", "--mount", "sh", "-c",
                           "mount -t tracefs none /mnt; cat /mnt/events/syscalls/*openat/format",
                           status=None).stdout
    if "__filename_val" not in formats:
        pytest.skip("on this kernel, tracepoints are tested in a guest")
    return root_lab


def test_a_tracepoints_fields_and_paths(tracing_lab):
    recording = tracing_lab.record("-e", "syscalls:sys_enter_openat", tracing_lab.build("opens.c"))
    paths = counts_by(recording, "filename")
    assert (paths["/no/such/one"], paths["/no/such/.two"]) == (30, 10)  # The kernel's own dot.
    assert counts_by(recording, "syscalls:sys_enter_openat.dfd") == {"-100": sum(paths.values())}
    assert "dfd=-100 filename=/no/such/one flags=0 " in recording.view("script")
    recording.assert_whole("main", "open_many", least=40)


def test_tracepoint_globs_and_filters(tracing_lab):
    recording = tracing_lab.record("-e", "syscalls:sys_e*_write", "-e", "syscalls:sys_exit_openat",
                                   "--filter", "ret < 0", tracing_lab.build("opens.c"))
    assert {event["name"]: event["samples"] for event in recording.info["events"]} == {
        "syscalls:sys_enter_write": 1, "syscalls:sys_exit_write": 1, "syscalls:sys_exit_openat": 40}
    assert counts_by(recording, "ret", "--event", "syscalls:sys_exit_openat") == {"-2": 40}
    assert "written-secret" not in tracing_lab.run("zstd", "-dc", recording.name,
                                                   errors="replace").stdout


def test_text_fields(tracing_lab):
    recording = tracing_lab.record("-e", "sched:sched_switch,sched:sched_process_exec",
                                   tracing_lab.build("opens.c"))
    assert counts_by(recording, "prev_comm")["opens"] >= 40
    assert counts_by(recording, "filename", "--event", "sched:sched_process_exec") == {"./opens": 1}


def test_bad_tracepoints(tracing_lab):
    assert "no tracepoint matches" in tracing_lab.sear("record", "-e", "sched:nothing", "true",
                                                       status=2).stderr
    assert "refuses the filter" in tracing_lab.sear(
        "record", "-e", "sched:sched_switch", "--filter", "colour == 1", "true", status=125).stderr


def test_tracepoints_without_root_say_so(user_lab):
    assert "sudo" in user_lab.sear("record", "-e", "sched:sched_switch", "true", status=125).stderr


@pytest.mark.parametrize("symbol, access, count",
                         [("watched", "/8:w", 50), ("store_many", ":x", 1)])
def test_breakpoints(lab, symbol, access, count):
    program = lab.build("opens.c", "-no-pie")
    address = re.search(rf"(\w+) \w {symbol}\n", lab.tool("nm", program))[1]
    recording = lab.record("-e", f"mem:0x{address}{access}:u", program)
    recording.assert_whole("main", "store_many", least=count)
    assert recording.info["samples"] == count


def test_groups_and_terms(lab):
    recording = lab.record("-e", "{software/config=0,period=2000000,name=slow/,"
                           "page-faults/period=1,call-graph=no/}:u", lab.build("three.c"))
    slow, faults = recording.info["events"]
    assert slow["name"] == "slow" and slow["samples"] == pytest.approx(105, rel=0.25)
    assert faults["samples"] == faults["period"] > 20
    assert max(map(len, recording.fold("--event", faults["name"], "--no-inline"))) == 2


@pytest.mark.parametrize("options", [["-e", "cache-misses"], ["-e", "{cycles,dTLB-load-misses}"],
                                     ["--call-graph", "lbr"], ["-b"], ["-e", "cycles:P"]])
def test_what_the_machine_lacks_is_said_and_the_rest_is_given(lab, options):
    recording = lab.record(*options, lab.build("three.c"))
    if recording.info["events"][0]["name"].startswith("cpu-clock"):
        assert "this machine cannot sample" in recording.result.stderr
        assert ("LBR" in recording.result.stderr) == ("lbr" in options)
        assert ("branches cannot" in recording.result.stderr) == ("-b" in options)
        recording.assert_whole("main", "first")
    assert recording.info["samples"] > 0


def test_ipc_and_miss_rates_for_each_function(lab):
    periods = {"cycles:u": (1000, 1000), "instructions:u": (3000, 250), "branches": (400, 100),
               "branch-misses": (2, 10), "cache-misses": (3, 50)}
    made_up.write(lab / "profile.sear", [
        (event, function, period) for event, pair in periods.items()
        for function, period in zip(("tight", "stalled"), pair)] * 20 + [("cycles:u", "rare", 9)])
    text = lab.recording().view("report", "--event", "cycles", "--no-children", "-g", "none",
                                "--sort", "symbol", "-t", "|")
    assert text.split("\n# ")[-1].split() == """Overhead|IPC|branch-miss%|cache-miss/1k insn|Symbol
        49.99%|3.00|0.50|1.00|[.] tight  49.99%|0.25|10.00|200.00|[.] stalled
        0.02%|-|-|-|[.] rare""".split()
    assert lab.recording().fold("--event", "instructions").total() == 20 * 3250
