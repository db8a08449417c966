"""The recorder under limits, losses, signals and bad input."""

import os
import re
import resource
import signal
import stat
import time

import pytest

from lab import NO_LEAK_CHECK, NOBODY, alone, limited, wait_until
from tmux import Terminal

SPIN = ["python3", "-c", "print(flush=True)\nwhile True: pass"]


def start_recording(lab, *command, **options):
    """Returns once the command has printed a line."""
    recorder = lab.start(lab.program, "record", *command, **options)
    recorder.stdout.readline()
    return recorder


def samples_so_far(lab):
    result = lab.sear("info", "--json", "profile.sear", status=None)
    return result.returncode == 0 and lab.recording().info["samples"]


def test_the_summary_and_the_previous_recording(lab):
    lab.sear("record", lab.build("three.c"))
    first = (lab / "profile.sear").read_bytes()
    summary = lab.sear("record", "./three").stderr
    assert (lab / "profile.sear.old").read_bytes() == first
    assert re.search(r"\d+ samples, \d+ lost, [\d.]+% whole stacks", summary)
    assert re.search(r"wrote profile.sear \([\d.]+ K?B\).*own cost", summary)
    assert "next:  sear flame" in summary
    assert lab.sear("record", "-q", "true").stderr == ""


def test_an_ordinary_user_is_told_what_is_left_out(user_lab):
    recording = user_lab.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=30000")
    notices = [line for line in recording.result.stderr.splitlines() if "sear: sampling" in line]
    assert len(notices) == 1 and "user space only (kernel.perf_event_paranoid is 2)" in notices[0]
    assert "CPU time has no samples: the kernel is left out" in recording.view("info")


@pytest.mark.parametrize("rate, expected", [
    (["-F", "99"], 21), (["-F", "3000"], 630), (["-e", "task-clock", "-c", "500000"], 420)])
def test_rates(lab, rate, expected):
    assert lab.record(*rate, lab.build("three.c")).info["samples"] == pytest.approx(
        expected, rel=0.3)


def test_a_rate_above_the_kernels_limit_is_lowered_with_a_notice(lab):
    assert "perf_event_max_sample_rate" in lab.record("-F", "9000000", "true").result.stderr


def test_several_events_keep_their_own_units(lab):
    recording = lab.record("-e", "cpu-clock:u", "-e", "page-faults:u", lab.build("three.c"))
    assert [(event["name"], event["unit"]) for event in recording.info["events"]] == [
        ("cpu-clock:u", "nanoseconds"), ("page-faults:u", "events")]
    faults = recording.fold("--event", "page-faults").total()
    assert faults == recording.info["events"][1]["period"] > 0
    assert recording.view("report").count("# Samples:") == 2


def test_user_and_kernel_modifiers(root_lab):
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000"]
    user, kernel = (root_lab.record("-e", f"cpu-clock:{m}", *copy).info for m in "uk")
    assert user["in_kernel"] == 0 < user["samples"]
    assert kernel["in_kernel"] == kernel["samples"] > 0


def test_call_graph_modes(lab):
    program = lab.build("frames.c", "-fno-omit-frame-pointer")
    walked = lab.record("--call-graph", "fp", program, "with_1m")
    assert {stack[-3:] for stack in walked.through("leaf")} == {("main", "with_1m", "leaf")}
    lab.record("--call-graph", "dwarf,1024", program, "with_31k").assert_cut(
        "leaf", "larger_than_copy")
    flat = lab.record("--call-graph", "none", program, "with_31k")
    assert set(flat.through("leaf")) == {("frames", "leaf")}
    assert "# Overhead" in flat.view("report")


@alone
def test_no_locked_memory(user_lab):
    no_memory = limited(resource.RLIMIT_MEMLOCK, 0)
    recording = user_lab.record(user_lab.build("three.c"), **no_memory)
    assert "buffers shrunk" in recording.result.stderr and recording.count("first") > 20
    recorders = [user_lab.start(user_lab.program, "record", "-o", f"{i}.sear", "sleep", "1",
                                **no_memory) for i in range(3)]
    outcomes = [(recorder.communicate()[1], recorder.returncode) for recorder in recorders]
    assert all(status in (0, 125) and "ulimit -l is 0" in text for text, status in outcomes)
    assert any(status == 0 for _, status in outcomes)


def test_delivered_plus_lost_is_what_happened(lab):
    library = lab.build_library("fault_library.c", "libfault.so")
    command = ["-e", "page-faults:u", "-c", "1", "-m", "1", "taskset", "-c",
               min(os.sched_getaffinity(0)), lab.build("flood.c"), library]
    few, many = (lab.record(*command, faults, name=f"{faults}.sear") for faults in (1000, 21000))
    events = [recording.info["samples"] + recording.info["lost"] for recording in (few, many)]
    assert events[1] - events[0] == pytest.approx(20000, abs=20)  # Start-up varies by a few.
    many.assert_whole("main", "fault", least=10)
    for verb in ("report", "script", "fold", "flame", "info"):
        result = lab.sear(verb, many.name)
        assert f"{many.info['lost']:,} lost" in result.stdout + result.stderr, verb


@pytest.mark.parametrize("error, calls", [
    ("ENOENT", "2..5"), ("EOPNOTSUPP", "2..5"), ("EPERM", "2..6"), ("EACCES", "2..6")])
def test_any_refusal_of_cycles_falls_back_to_the_clock(lab, error, calls):
    result = lab.run("strace", "-o", "calls", "-e", "trace=perf_event_open",
                     "-e", f"inject=perf_event_open:error={error}:when={calls}",
                     lab.program, "record", lab.build("three.c"), env=NO_LEAK_CHECK)
    injected = [line for line in (lab / "calls").read_text().splitlines() if "INJECTED" in line]
    assert injected and all("PERF_COUNT_HW_CPU_CYCLES" in line for line in injected)
    assert "cannot sample cycles" in result.stderr
    assert lab.recording().info["events"][0]["name"].startswith("cpu-clock")
    assert lab.recording().count("first") > 20


def test_a_seccomp_refusal_is_not_blamed_on_the_setting(lab):
    result = lab.run("strace", "-o", os.devnull, "-e", "inject=perf_event_open:error=EPERM",
                     lab.program, "record", "touch", "ran", status=125, env=NO_LEAK_CHECK)
    assert "seccomp" in result.stderr and "sysctl" not in result.stderr
    assert os.listdir(lab.directory) == []


def test_the_kernel_is_refused_with_the_narrowest_fix(user_lab):
    message = user_lab.sear("record", "-e", "cpu-clock:k", "true", status=125).stderr
    assert "kernel.perf_event_paranoid is 2" in message
    assert "sudo sysctl kernel.perf_event_paranoid=1" in message


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -SEGV $$", 139)])
def test_a_failing_child_keeps_its_profile_and_its_status(lab, script, status):
    lab.build("three.c")
    result = lab.sear("flame", "-o", "out.svg", "--", "sh", "-c", f"./three; {script}",
                      status=status)
    assert ("killed by SIGSEGV" in result.stderr) == (status == 139)
    assert lab.recording().info["finished"] and "second" in (lab / "out.svg").read_text()


def test_the_child_is_left_as_it_would_be(lab):
    probe = ["sh", "-c", "ulimit -n; ulimit -l; grep '^Sig[BI]' /proc/self/status; ls /proc/$$/fd"]
    soft = limited(resource.RLIMIT_NOFILE, 200, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    assert lab.sear("record", *probe, **soft).stdout == lab.run(*probe, **soft).stdout


@pytest.mark.parametrize("number, send", [
    (signal.SIGINT, os.killpg), (signal.SIGINT, os.kill), (signal.SIGTERM, os.kill)])
def test_interrupts_finish_the_file(lab, number, send):
    recorder = start_recording(lab, *SPIN)
    time.sleep(0.3)
    send(recorder.pid, number)
    assert recorder.wait(20) == 128 + number
    assert lab.recording().info["finished"] and lab.recording().info["samples"] > 20


def test_a_child_that_ignores_interrupts_is_terminated(lab):
    recorder = start_recording(lab, "sh", "-c", "trap '' INT; echo; while :; do :; done")
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.wait(20) == 128 + signal.SIGTERM
    assert lab.recording().info["finished"]


def test_repeated_interrupts_still_give_a_whole_picture(lab):
    recorder = lab.start(lab.program, "flame", "-o", "out.svg", "--", *SPIN)
    recorder.stdout.readline()
    time.sleep(0.2)
    while recorder.poll() is None:
        os.kill(recorder.pid, signal.SIGINT)
        time.sleep(0.002)
    lab.run("xmllint", "--noout", "out.svg")
    assert "&lt;module&gt;" in (lab / "out.svg").read_text()


def test_a_killed_recorder_leaves_a_readable_file(lab):
    recorder = start_recording(lab, *SPIN)
    written = wait_until(lambda: samples_so_far(lab))
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.communicate()
    assert lab.recording().count("<module>") > 0
    assert lab.recording().info["samples"] >= written and not lab.recording().info["finished"]
    assert "cut short" in lab.recording().view("report")


def test_a_write_that_fails_keeps_what_was_written_and_lets_the_child_finish(lab):
    program = lab.build("split.c")
    lab.record(program, "1")
    room = (lab / "profile.sear").stat().st_size * 2
    result = lab.sear("record", program, "5", status=125, **limited(resource.RLIMIT_FSIZE, room))
    assert "cannot write profile.sear: File too large" in result.stderr
    assert "deep_leaf" in result.stdout
    assert lab.recording().count("deep_leaf") > 20 and not lab.recording().info["finished"]


@pytest.mark.parametrize("arguments, status, words", [
    (["no-such-command"], 127, "cannot run no-such-command: command not found"),
    (["./plain"], 126, "cannot run ./plain: Permission denied"),
    (["-e", "cylces", "true"], 2, "unknown event 'cylces'"),
    (["-e", "cycles:z", "true"], 2, "unknown modifier 'z'"),
    (["--intr-regs", "true"], 2, "'--intr-regs'"),
    (["-F", "fast", "true"], 2, "-F takes a whole number"),
    (["--duration", "0s", "true"], 2, "--duration takes"),
    (["-F", "9", "-c", "9", "true"], 2, "-F and -c"),
    (["-m", "4Q", "true"], 2, "-m takes"),
    (["--call-graph", "magic", "true"], 2, "--call-graph takes"),
    ([], 2, "nothing to record"),
    (["-p", "2147483647"], 1, "no process has the id 2147483647"),
    (["-o", "missing/x.sear", "true"], 125, "cannot write missing/x.sear: No such file"),
    (["-o", "x" * 256, "touch", "ran"], 125, "File name too long"),
    (["-o", ".", "true"], 125, "Is a directory"),
    (["-o", "/dev/full", "touch", "ran"], 125, "No space left on device"),
])
def test_a_failed_start_names_the_cause_and_changes_nothing(lab, arguments, status, words):
    lab.run("sh", "-c", "echo earlier > profile.sear; touch plain")
    assert words in lab.sear("record", *arguments, status=status).stderr
    assert sorted(os.listdir(lab.directory)) == ["plain", "profile.sear"]
    assert (lab / "profile.sear").read_text() == "earlier\n"


def test_an_unwritable_picture_is_refused_before_the_command_runs(lab):
    lab.sear("flame", "-o", "missing/x.svg", "--", "touch", "ran", status=125)
    assert os.listdir(lab.directory) == []


def test_another_users_process_is_refused(root_lab):
    target = root_lab.start("sleep", "60")
    result = root_lab.sear("record", "-p", target.pid, status=1, user=NOBODY)
    assert "another user" in result.stderr or "perf_event_paranoid is 3" in result.stderr


def test_under_sudo_the_output_is_the_users(root_lab):
    root_lab.sear("flame", "-o", "out.svg", "--", "true",
                  env={"SUDO_UID": "1234", "SUDO_GID": "55"})
    for name in ("out.svg", "profile.sear"):
        assert ((root_lab / name).stat().st_uid, (root_lab / name).stat().st_gid) == (1234, 55)


def test_a_recording_can_go_through_a_pipe(lab):
    lab.build("split.c")
    result = lab.run("sh", "-c", '"$0" record -o - ./split 0.2 | "$0" fold', lab.program)
    assert "main;shallow_leaf " in result.stdout and "shallow_leaf 0." in result.stderr


@pytest.mark.parametrize("options", [[], ["--no-command-line"]])
def test_no_secret_reaches_any_output(lab, options):
    lab.sear("flame", "-o", "out.svg", *options, "--", lab.build("secret.c"), "argument-secret",
             env={"TOKEN": "environment-secret"}, umask=0)
    assert sorted(os.listdir(lab.directory)) == ["out.svg", "profile.sear", "secret"]
    assert stat.S_IMODE((lab / "profile.sear").stat().st_mode) == 0o600
    contents = lab.run("zstd", "-dc", "profile.sear", errors="replace").stdout
    assert "secret.c" in contents
    everything = contents + (lab / "out.svg").read_text() + lab.recording().view("script")
    assert "stack-secret-42" not in everything and "environment-secret" not in everything
    assert ("argument-secret" in everything) == (not options)


def test_progress_shows_on_a_terminal_and_leaves_the_childs_output_alone(lab):
    (lab / "talk.py").write_text(
        "import itertools\nfor i in itertools.count():\n"
        "    sum(range(2000000)); print('line', i, end=' ok\\n', flush=True)\n")
    with Terminal(lab, 120, 20) as terminal:
        terminal.type("sear record python3 talk.py 2>&1")
        lines = terminal.shows(r"\A.*line(.*\n)+.*Ctrl-C.*\Z").splitlines()
        assert re.match(r"sear: [\d.]+ s, [\d,]+ samples", lines[-1])
        assert all(re.fullmatch(r"line \d+ ok|", line) for line in lines[:-2]), lines
        terminal.press("C-c")
        assert "Ctrl-C" not in terminal.shows("next:")
        assert terminal.state("scroll_region_lower") == terminal.state("pane_height") - 1


def test_its_own_memory_is_not_that_of_whatever_started_it(lab):
    said = lab.run("python3", "-c", "import os, sys; held = b'x' * 900_000_000; "
                   "os.execv(sys.argv[1], sys.argv[1:])", lab.program, "record", "true").stderr
    assert 1 < float(re.search(r"([\d.]+) MB of memory", said)[1]) < 800
