"""--off-cpu, with BPF and as an ordinary user. The guests run several of these checks too."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest

from conftest import make_lab
from lab import (INCOMPLETE, IS_ROOT, NO_LEAK_CHECK, PARANOID, alone, figure, needs, wait_until,
                 x86_only)

FUNCTIONS = ["long_nap", "short_nap", "wait_for_lock", "wait_for_pipe", "wait_for_ever"]


@pytest.fixture(params=["bpf", "ordinary"])
def either(request):
    return request.getfixturevalue("root_lab" if request.param == "bpf" else "user_lab")


@pytest.fixture(scope="module")
def waits(programs):
    """One recording with BPF, for the tests of views."""
    if not IS_ROOT:
        pytest.skip("needs root")
    for lab in make_lab(programs, False):
        yield lab.record("--off-cpu", lab.build("waits.c"), 1.5)


def seconds_in(profile, function, *options):
    return sum(weight for stack, weight in profile.fold(*options).items()
               if function in stack[1:] and INCOMPLETE not in stack) / 1e9


def tables(profile, *options):
    return json.loads(profile.view("report", "--waits", "--json", *options))


def life(thread):
    return (thread["running_ns"] + thread["runnable_ns"] + thread["blocked_ns"]) / 1e9


def assert_printed_times(profile, printed, tolerance, skip=None):
    for name in set(FUNCTIONS) - {skip}:
        assert seconds_in(profile, name) == pytest.approx(
            figure(printed, name), rel=tolerance, abs=0.02), (name, profile.info["stack_ends"])


def assert_wakers(profile):
    heaviest = {}
    for row in tables(profile)["wakers"]:
        heaviest.setdefault(row.get("function"),
                            (row["class"], row.get("by_function", row.get("by"))))
    assert heaviest["wait_for_lock"] == ("[lock]", "hold_lock")
    assert heaviest["wait_for_pipe"] == ("[pipe]", "feed_pipe")
    assert heaviest["long_nap"] == ("[sleep]", "[interrupt]")


def assert_four_threads(profile, seconds):
    threads = {thread["comm"]: thread for thread in tables(profile)["threads"]}
    duration = profile.info["duration_ns"] / 1e9
    assert set(threads) == {"waiting", "wakes", "blocks", "spins"}
    for thread in threads.values():
        assert seconds < life(thread) <= duration
        assert life(thread) == pytest.approx(life(threads["spins"]), rel=0.1)
    blocked = {name: thread["blocked_ns"] / 1e9 / life(thread) for name, thread in threads.items()}
    assert blocked["waiting"] > 0.99 and blocked["spins"] == 0
    assert blocked["wakes"] + blocked["blocks"] == pytest.approx(1, abs=0.1)
    assert 0.1 < blocked["wakes"] < 0.9
    for name, function, clipped in (("waiting", "four", "both"), ("wakes", "wakes", "start"),
                                    ("blocks", "for_ever", "end")):
        assert seconds_in(profile, function, "--view", "off-cpu", "--comms", name, "--label",
                          f"clipped={clipped}") == pytest.approx(
                              threads[name]["blocked_ns"] / 1e9, rel=0.1)


def assert_rhythm(profile, printed):
    for name in ("short_sleep", "long_sleep"):
        assert seconds_in(profile, name) == pytest.approx(figure(printed, name), rel=0.15)
    threads = tables(profile)["threads"]
    assert len(threads) > 10 and max(map(life, threads)) <= profile.info["duration_ns"] / 1e9


def assert_contest(profile, printed, tolerance):
    threads = tables(profile)["threads"]
    spinners = [thread for thread in threads if thread["comm"] == "spinner"]
    totals = {key: sum(thread[key] for thread in spinners)
              for key in ("running_ns", "runnable_ns", "blocked_ns")}
    assert totals["runnable_ns"] == pytest.approx(figure(printed, "runnable_ns"), rel=tolerance)
    assert totals["running_ns"] == pytest.approx(figure(printed, "running_ns"), rel=2 * tolerance)
    assert totals["blocked_ns"] < 0.05 * totals["runnable_ns"]
    queue = spinners[0]["run_queue"]
    assert 0 < queue["p50_ns"] <= queue["p99_ns"] <= queue["max_ns"] and queue["count"] > 3
    assert sum(profile.fold("--class", "cpu", "--comms", "spinner").values()) == pytest.approx(
        totals["runnable_ns"], rel=0.1)


def assert_vfork(profile):
    stacks = profile.fold("--class", "child")
    stack, weight = stacks.most_common(1)[0]
    assert stack[stack.index("main"):][:2] == ("main", "spawn") and weight > 0.09e9
    assert "vfork" in stack[stack.index("spawn") + 1] and INCOMPLETE not in stack


@pytest.mark.parametrize("flags", [[], ["-fno-omit-frame-pointer"],
                                   ["-fno-omit-frame-pointer", "-O0"]], ids=" ".join)
@alone
def test_each_function_gets_the_time_that_it_measured(either, flags):
    profile = either.record("--off-cpu", either.build("waits.c", *flags), 1.5)
    assert_printed_times(profile, profile.result.stdout, 0.1 if either.is_ordinary else 0.05)
    assert ("only preemption" in profile.result.stderr) == either.is_ordinary
    for thread in tables(profile)["threads"]:
        assert sum(profile.fold("--view", "off-cpu", "--tids", thread["tid"]).values()) == (
            pytest.approx(thread["blocked_ns"] + thread["runnable_ns"], rel=0.02))
    ranked = tables(profile)
    assert sum(row["ns"] for row in ranked["wakers"]) == pytest.approx(
        sum(thread["blocked_ns"] for thread in ranked["threads"]), rel=0.02)


def test_each_wait_ends_in_its_class(either):
    stacks = either.record("--off-cpu", either.build("waiting.c"), "classes").fold("--view=off-cpu")
    for name in ("network", "pipe", "poll", "sleep", "lock", "child", "other"):
        assert any(f"on_{name}" in stack and stack[-1] == f"[{name}]" and weight > 0.08e9
                   for stack, weight in stacks.items()), (name, stacks)


def test_threads_blocked_before_and_after_account_for_all_of_it(either):
    target = either.start(either.build("waiting.c"), "four")
    target.stdout.readline()
    wait_until(lambda: "State:\tS" in open(f"/proc/{target.pid}/status").read())
    assert_four_threads(either.record("--off-cpu", "-p", target.pid, "sh", "-c",
                                      f"sleep 0.6; kill -USR1 {target.pid}; sleep 0.6"), 1.2)


@alone
def test_no_wait_is_counted_twice_or_given_to_another(either):
    profile = either.record("--off-cpu", either.build("waiting.c"), "rhythm")
    assert_rhythm(profile, profile.result.stdout)


@alone
def test_preemption_is_not_sleep(either):
    profile = either.record("--off-cpu", "taskset", "-c", min(os.sched_getaffinity(0)),
                            either.build("waiting.c"), "contest")
    assert_contest(profile, profile.result.stdout, 0.1)
    if either.is_ordinary:
        assert profile.count(r"\[waiting for a CPU, after preemption\]") > 10
    else:
        assert any(row["comm"] == "spinner" and row["by"].startswith("spinner (")
                   for row in tables(profile)["cpu_holders"])
        assert seconds_in(profile, "contestant", "--class", "cpu") > 0.4


def test_a_parent_waiting_in_vfork(either):
    assert_vfork(either.record("--off-cpu", either.build("waiting.c"), "vfork"))


def test_a_thread_that_execs_is_still_followed(either):
    profile = either.record("--off-cpu", either.build("waiting.c"), "exec")
    assert seconds_in(profile, "[sleep]", "--comms", "sleep") > 0.29


def test_a_single_thread_and_a_delay(either):
    target = either.start(either.build("waiting.c"), "four")
    target.stdout.readline()
    profile = either.record("--off-cpu", "-D", "300", "-t", target.pid, "sleep", 0.8)
    thread, = tables(profile)["threads"]
    assert thread["tid"] == target.pid
    assert 0.1 < life(thread) < profile.info["duration_ns"] / 1e9 - 0.25


def test_the_file_follows_the_length_and_not_the_switches(either):
    profile = either.record("--off-cpu", either.build("switches.c"), 100000)
    threads = tables(profile)["threads"]
    assert sum(thread["wakeups"] + thread["run_queue"]["count"] for thread in threads) > 100000
    assert profile.info["samples"] < 5000 * profile.info["duration_ns"] / 1e9


def test_a_crowd_is_sampled_more_thinly_and_still_adds_up(root_lab):
    profile = root_lab.record("--off-cpu", "-F", "200", root_lab.build("waiting.c"), "crowd")
    workers = tables(profile, "--comms", "worker")["threads"]
    assert sum(thread["wakeups"] for thread in workers) > 70000
    assert profile.info["samples"] < 30000
    assert sum(profile.fold("--view=off-cpu", "--comms", "worker").values()) == pytest.approx(
        sum(thread["blocked_ns"] + thread["runnable_ns"] for thread in workers), rel=0.25)


def test_inside_a_pid_namespace(root_lab):
    result = root_lab.run("unshare", "--pid", "--fork", "--mount-proc", root_lab.program, "record",
                          "--off-cpu", root_lab.build("waits.c"), 0.5, env=NO_LEAK_CHECK)
    assert_printed_times(root_lab.recording(), result.stdout, 0.1)
    assert max(thread["tid"] for thread in tables(root_lab.recording())["threads"]) < 20


@pytest.mark.skipif(PARANOID > 2, reason="needs perf events for ordinary users")
def test_stacks_that_may_not_be_read_are_labelled(lab):
    lab.run("strace", "-f", "-o", os.devnull, "-e", "trace=process_vm_readv", "--seccomp-bpf", "-e",
            "inject=process_vm_readv:error=EPERM", lab.program, "record", "--off-cpu", "sleep", 0.3,
            env=NO_LEAK_CHECK)
    assert lab.recording().fold()[("sleep", INCOMPLETE, "[sleep]")] > 0.29e9
    assert "ptrace_scope" in lab.recording().view("info")


def test_another_process_wakes_by_name_and_keeps_its_memory(root_lab):
    target = root_lab.start("cat", stdin=subprocess.PIPE)
    recorder = root_lab.start(root_lab.program, "record", "--off-cpu", "-p", target.pid,
                              "sh", "-c", "sleep 0.1; echo; exec sleep 60")
    recorder.stdout.readline()
    target.communicate("")
    recorder.communicate()
    stack, _ = root_lab.recording().fold("--view", "waker", "--kernel").most_common(1)[0]
    *frames, waker = stack[stack.index("--") + 1:]
    assert waker.startswith("python") and all(frame.endswith("_[k]") for frame in frames)


def test_wakers_stand_above_their_waits(waits):
    assert_wakers(waits)
    stack, _ = waits.fold("--view", "waker", "-S", "wait_for_lock").most_common(1)[0]
    mark = stack.index("--")
    assert stack[mark - 1:mark + 2] == ("[lock]", "--", "try_to_wake_up") and stack[-1] == "waits"
    assert mark < stack.index("hold_lock") < stack.index("main")
    assert re.search(r"\n#.*\[lock\] +wait_for_lock \(waits\) +hold_lock", waits.view("report"))


def test_wall_is_the_default_and_the_sum_of_the_other_two(waits):
    cpu, off_cpu, wall = (waits.fold("--view", view) for view in ("cpu", "off-cpu", "wall"))
    assert waits.fold() == wall == cpu + off_cpu
    assert not any("--" in stack for stack in wall)
    assert [event["name"] for event in waits.info["events"]][1:] == ["off-cpu"]


def test_filters_of_waits(waits):
    assert {stack[-1] for stack in waits.fold("--class", "lock,pipe")} == {"[lock]", "[pipe]"}
    assert seconds_in(waits, "short_nap", "--min-wait=25ms") < seconds_in(waits, "short_nap") / 5
    assert seconds_in(waits, "long_nap", "--min-wait", "25ms") == pytest.approx(
        seconds_in(waits, "long_nap"), rel=0.1)
    assert seconds_in(waits, "wait_for_ever", "--hide-idle") == 0
    assert seconds_in(waits, "wait_for_lock", "--hide-idle") > 0.5
    assert seconds_in(waits, "wait_for_ever", "--time", "+0.5,+0.75") == pytest.approx(0.25)


@pytest.mark.parametrize("view", ["wall", "off-cpu", "waker"])
@pytest.mark.parametrize("output", ["x.pb.gz", "x.data", "x.folded", "x.sear"])
def test_each_view_survives_an_export(waits, view, output):
    waits.view("export", "--view", view, "-o", output)
    exported, original = waits.lab.recording(output).fold(), waits.fold("--view", view)
    for name in ("wait_for_lock", "hold_lock"):
        assert sum(weight for stack, weight in exported.items() if name in stack) == sum(
            weight for stack, weight in original.items() if name in stack)


def test_merging_and_comparing_keep_the_waits(waits):
    waits.lab.sear("merge", waits.name, waits.name)
    merged = waits.lab.recording("merged.sear")
    assert merged.fold("--view", "waker").total() == 2 * waits.fold("--view", "waker").total()
    assert life(tables(merged)["threads"][0]) == 2 * life(tables(waits)["threads"][0])
    report = json.loads(waits.lab.sear("diff", "--json", waits.name, "merged.sear").stdout)
    assert report["total"]["after"] == pytest.approx(2 * waits.fold().total())


def test_a_flame_graph_in_one_step(lab):
    lab.sear("flame", "--off-cpu", "-o", "x.svg", "--", "sleep", 0.2)
    assert "<title>[sleep] (" in (lab / "x.svg").read_text()
    assert ">blocked<" in (lab / "x.svg").read_text()


def test_what_a_recording_lacks_is_said(user_lab):
    user_lab.record("true")
    assert "--off-cpu" in user_lab.sear("fold", "--view", "wall", status=1).stderr
    user_lab.sear("fold", "--view", "cpu")
    user_lab.record("--off-cpu", "sleep", 0.01)
    assert "no wakers" in user_lab.sear("fold", "--view", "waker", status=1).stderr
    assert "with its unit" in user_lab.sear("fold", "--min-wait", "5", status=2).stderr
    assert "no CPU" in user_lab.sear("record", "--off-cpu", "-C0", "-p1", status=2).stderr


@needs("redis-check-rdb")
def test_redis_with_an_fsync_for_every_write(either):
    if either.tool("stat", "-fc%T", ".").strip() in ("tmpfs", "ramfs"):
        pytest.skip("needs a disk under the temporary directory")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (either / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    server = either.start("./redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                          "--appendonly", "yes", "--appendfsync", "always")
    assert any("Ready to accept" in line for line in server.stdout)
    profile = either.record("--off-cpu", "-p", server.pid, "redis-benchmark", "-h", "127.0.0.1",
                            "-p", port, "-t", "set", "-c", 1, "-n", 2000, "-q")
    assert seconds_in(profile, "flushAppendOnlyFile", "--class", "disk") > 0
    assert "[disk]" in {stack[-1] for stack, _ in
                        profile.fold("--view=off-cpu", "--hide-idle").most_common(4)}


@x86_only
def test_a_thread_that_has_only_just_been_made(root_lab):
    (root_lab / "births.c").write_text("""#include <pthread.h>
static void *live(void *unused) { return unused; }
int main(void) {
    pthread_t thread;
    for (int i = 0; i < 5000; i++) { pthread_create(&thread, 0, live, 0); pthread_join(thread, 0); }
}""")
    recording = root_lab.record("--off-cpu", "-F", "9999", root_lab.build("births.c"))
    assert recording.count("ret_from_fork") > 10
    assert "no_unwind_data" not in recording.info["stack_ends"] and recording.info["guessed"] < 10
