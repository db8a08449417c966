"""stat, with the counters that every machine has."""

import csv
import json
import os
import re
import resource
import signal
import subprocess

import pytest

from lab import NO_LEAK_CHECK, figure, limited, needs, needs_root, wait_until


def rows_of(text):
    return list(csv.reader(text.splitlines()))


def values_of(text):
    return {row[2]: row[0] if row[0].startswith("<") else float(row[0]) for row in rows_of(text)}


def counted(lab, *arguments, **options):
    result = lab.sear("stat", "-x,", *arguments, **options)
    values = values_of(result.stderr)
    return {name.removesuffix(":u"): value for name, value in values.items()}, result.stdout


def on_a_terminal(lab, *arguments, **options):
    """What stat printed, with its lines joined."""
    mine, theirs = os.openpty()
    lab.run(*arguments, stderr=theirs, **options)
    os.close(theirs)
    with open(mine, "rb", buffering=0) as terminal:
        return " ".join(terminal.read(1 << 16).decode().split())


def test_counts_agree_with_getrusage(lab):
    values, truth = counted(lab, "-e", "task-clock,page-faults,peak_memory,user_time,system_time",
                            lab.build("touch_pages.c"), 3, 15000)
    assert values["page-faults"] == pytest.approx(figure(truth, "faults"), rel=0.05)
    assert values["task-clock"] > 0.9 * figure(truth, "cpu_ms")
    assert (values["user_time"] + values["system_time"]) / 1e6 == pytest.approx(
        figure(truth, "cpu_ms"), rel=0.25)
    assert values["peak_memory"] == pytest.approx(figure(truth, "peak"), rel=0.03)


@needs("perf")
@pytest.mark.parametrize("options", [["-x,"], ["-x;", "-r2"], ["-x,", "-I", "5000"], ["-j"]])
def test_fields_and_counts_are_perfs(root_lab, options):
    command = ["stat", *options, "-e", "task-clock,faults,cs", root_lab.build("touch_pages.c"),
               1, 5000]
    ours, theirs = root_lab.sear(*command).stderr, root_lab.run("perf", *command).stderr
    if options == ["-j"]:
        ours, theirs = ([json.loads(line) for line in text.splitlines()] for text in (ours, theirs))
        assert [list(row) for row in ours] == [list(row) for row in theirs]
        faults = [float(rows[1]["counter-value"]) for rows in (ours, theirs)]
    else:
        shapes = [re.sub(r" *\d+|[KM](?=/sec)", "", text) for text in (ours, theirs)]
        assert shapes[0] == shapes[1]
        faults = [int(re.search(r"(\d+)..faults", text)[1]) for text in (ours, theirs)]
    assert faults[0] == pytest.approx(faults[1], abs=20)


def test_the_text_layout(lab):
    text = lab.sear("stat", "-d", "-d", "-d", "sh", "-c", "echo out").stderr
    assert "\n Performance counter stats for 'sh -c echo out':\n" in text
    assert re.search(r"^ +\d+\.\d\d msec task-clock\S* +# +\d\.\d{3} CPUs utilized$", text, re.M)
    assert re.search(r"^ +\d\.\d{9} seconds time elapsed$", text, re.M) and "peak memory" in text
    for event in ("cycles", "LLC-load-misses", "iTLB-loads", "L1-dcache-prefetch-misses"):
        assert re.search(rf"^ +(<not \w+>|[\d,]+) +{event}", text, re.M)
    assert " > " not in text


def test_what_only_the_kernel_sees_is_never_a_false_zero(user_lab):
    values, _ = counted(user_lab, "sh", "-c", "sleep 0.01; sleep 0.01; sleep 0.01")
    assert values["context-switches"] >= 3 and values["cpu-migrations"] == "<not supported>"
    assert "paranoid=1" in user_lab.sear("stat", "-e", "cs:k", "true", status=125).stderr


@pytest.mark.parametrize("error", ["EPERM", "EACCES", "ENOSYS"])
def test_getrusage_serves_where_perf_events_are_refused(lab, error):
    result = lab.run("strace", "-o", os.devnull, "-e", f"inject=perf_event_open:error={error}",
                     lab.program, "stat", "--no-big-num", lab.build("touch_pages.c"), 1, 3000,
                     env=NO_LEAK_CHECK)
    assert "only what getrusage knows" in result.stderr
    assert re.search(r"<not supported> +cycles", result.stderr)
    assert int(re.search(r"(\d+) +page-faults", result.stderr)[1]) == pytest.approx(
        figure(result.stdout, "faults"), abs=20)


def test_a_passing_shortage_is_not_taken_for_an_unsupported_event(lab):
    said = lab.run("strace", "-o", os.devnull, "-e", "inject=perf_event_open:error=ENOMEM:when=2",
                   lab.program, "stat", "-etask-clock", "true", env=NO_LEAK_CHECK,
                   status=125).stderr
    assert "no room for task-clock" in said


def test_repeats_and_hooks(lab):
    result = lab.sear("stat", "-r3", "--pre", "echo pre", "--post", "echo post", "echo", "run")
    assert result.stdout.split() == ["pre", "run", "post"] * 3
    assert "(3 runs)" in result.stderr and re.search(r"\+- +[\d.]+% \)", result.stderr)
    failed = lab.sear("stat", "--pre", "exit 4", "echo", "run", status=125)
    assert "--pre command ended with status 4" in failed.stderr and not failed.stdout


def test_the_mean_and_its_error(lab):
    program = lab.build("touch_pages.c")
    (lab / "sizes").mkdir(mode=0o777)
    (lab / "sizes").chmod(0o777)
    growing = f"mktemp -p sizes; exec {program} 1 $(ls sizes | wc -l)0000"
    row, = rows_of(lab.sear("stat", "-x,", "-r3", "-e", "faults", "sh", "-c", growing).stderr)
    assert float(row[0]) == pytest.approx(20000, rel=0.05)
    assert float(row[3].rstrip("%")) == pytest.approx(100 * 0.5 / 3 ** 0.5, rel=0.05)


def test_intervals_add_up(lab):
    command = ["-e", "faults", lab.build("touch_pages.c"), 4, 3000]
    rows = rows_of(lab.sear("stat", "-x,", "-I", "20", *command).stderr)
    times = [float(row[0]) for row in rows]
    assert len(rows) >= 3 and times == sorted(times)
    assert sum(float(row[1]) for row in rows if row[1] != "<not counted>") == pytest.approx(
        counted(lab, *command)[0]["faults"], abs=20)
    limited_run = lab.sear("stat", "-x,", "-I10", "--interval-count", "3", "-ecs", "sleep", "60")
    assert len(rows_of(limited_run.stderr)) == 3


def test_no_inherit_and_delay(lab):
    command = ["-e", "faults", lab.build("touch_pages.c"), 1, 5000]
    assert counted(lab, "-i", *command)[0]["faults"] < 1000
    late, _ = counted(lab, "-D", "30000", *command)
    assert late["faults"] == "<not counted>"


def attached(lab, target, *options):
    """Lets the target go on once stat has started, which its timer command shows."""
    stat = lab.start(lab.program, "stat", "-x,", "-e", "faults", *options,
                     "sh", "-c", "echo; exec sleep 60")
    stat.stdout.readline()
    target.communicate("")
    said = stat.communicate()[1]
    assert stat.returncode == 0, said
    return rows_of(said)


@pytest.mark.parametrize("option, least, most", [("-p", 6000, 6500), ("-t", 0, 500)])
def test_a_process_has_its_later_threads_and_a_thread_is_alone(lab, option, least, most):
    target = lab.start(lab.build("touch_pages.c"), 2, 3000, stdin=subprocess.PIPE)
    assert least <= float(attached(lab, target, option, target.pid)[0][0]) < most


def test_each_thread_has_a_row_and_names_stay_text(lab):
    lab.build("server.c", output='=a,"\x1b')
    target = lab.start('./=a,"\x1b', 3, stdin=subprocess.PIPE)
    target.stdout.readline()
    rows = attached(lab, target, "--per-thread", "-p", target.pid)
    assert len(rows) > 3 and {len(row) for row in rows} == {8}
    assert rows[0][0] == f"'=a,\"\\x1b-{target.pid}"


@needs_root
def test_another_users_process_is_refused_with_the_reason(user_lab):
    target = user_lab.start("sleep", 60, as_user=False)
    assert "another user" in user_lab.sear("stat", "-p", target.pid, status=1).stderr


def test_tracepoints_and_filters(root_lab):
    values, _ = counted(root_lab, "-e", "syscalls:sys_enter_write", "--filter", "count == 7",
                        "dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=321", "status=none")
    assert values == {"syscalls:sys_enter_write": 321}
    assert "refuses the filter" in root_lab.sear(
        "stat", "-e", "syscalls:sys_enter_write", "--filter", "no ==", "true", status=125).stderr


def test_exit_statuses_and_limits(lab):
    assert "task-clock" in lab.sear("stat", "sh", "-c", "exit 7", status=7).stderr
    assert "SIGSEGV" in lab.sear("stat", "sh", "-c", "kill -SEGV $$", status=139).stderr
    assert "command not found" in lab.sear("stat", "no-such-command", status=127).stderr
    limits = lab.sear("stat", "-r2", "sh", "-c", "ulimit -n",
                      **limited(resource.RLIMIT_NOFILE, 200, 400))
    assert limits.stdout.split() == ["200", "200"]


def test_ctrl_c_still_gives_the_counts(lab):
    stat = lab.start(lab.program, "stat", "-r0", "sh", "-c", "touch started; exec sleep 60")
    wait_until((lab / "started").exists)
    stat.send_signal(signal.SIGINT)
    assert "seconds time elapsed" in stat.communicate()[1] and stat.returncode == 130


def test_the_output_file(lab):
    assert lab.sear("stat", "-x,", "-e", "faults", "-o", "counts", "true").stderr == ""
    lab.sear("stat", "-x,", "-e", "faults", "-o", "counts", "--append", "true")
    lab.sear("stat", "-o", "counts", "no-such-command", status=127)
    assert len(rows_of((lab / "counts").read_text())) == 2
    unwritable = lab.sear("stat", "-o", "no/counts", "echo", "ran", status=125)
    assert "cannot write no/counts" in unwritable.stderr and not unwritable.stdout
    assert "No space" in lab.sear("stat", "-o", "/dev/full", "true", status=125).stderr


def test_on_a_terminal_the_figures_are_read_out(lab):
    assert "it mostly waits" in on_a_terminal(lab, lab.program, "stat", "sleep", "0.3")
    assert "in the kernel" in on_a_terminal(
        lab, lab.program, "stat", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60")


def compared(lab, *arguments, status=0):
    said = lab.sear("stat", "-j", "-r5", "--compare", *arguments, status=status).stderr
    return {row["event"].removesuffix(":u"): row for row in map(json.loads, said.splitlines())}


def test_compare_finds_a_change_and_gates_on_it(lab):
    program = lab.build("touch_pages.c")
    commands = [f"{program} 1 4000", f"{program} 1 8000"]
    rows = compared(lab, "--fail-above", "50", *commands, status=3)
    faults = rows["page-faults"]
    assert faults["is-measurable"] and rows["peak_memory"]["is-measurable"]
    assert faults["after"] - faults["before"] == pytest.approx(4000, abs=20)
    assert faults["margin"] < 40
    compared(lab, "--fail-above", "1000", *commands)


def test_compare_takes_turns_after_a_warm_up(lab):
    result = lab.sear("stat", "--compare", "-r2", "echo A", "echo B")
    assert "".join(result.stdout.split()) == "ABABBA"
    assert "no measurable difference" in result.stderr
    assert "nothing to compare" in lab.sear("stat", "--compare", "true", "exit 5", status=5).stderr


@pytest.mark.parametrize("events, column, advice", [
    ("faults,cylces", 7, "Did you mean cycles?"),
    ("branch-miss", 0, "Did you mean branch-misses?"),
    ("L1-dcache-load-mises", 0, "Did you mean L1-dcache-load-misses?"),
    ("faults:uz", 8, "The modifiers are"),
    ("{faults,cs", 10, ""),
    ("faults/period=x/", 7, ""),
    ("faults/period=1", 15, "")])
def test_a_wrong_event_is_pointed_at(lab, events, column, advice):
    lines = [line[6:] for line in
             lab.sear("stat", "-e", events, "true", status=2).stderr.splitlines()]
    assert lines[1:3] == [events, " " * column + "^"] and advice in "".join(lines[3:])


@pytest.mark.parametrize("arguments, complaint", [
    ([], "nothing to count"), (["-A", "true"], "-A needs"), (["-r2", "-I9", "true"], "-I"),
    (["--compare", "true"], "two commands"), (["-M", "Other", "true"], "TopDownL1"),
    (["--fail-above", "1", "true"], "needs --compare"), (["--per-die", "true"], "--per-die")])
def test_usage_errors(lab, arguments, complaint):
    assert complaint in lab.sear("stat", *arguments, status=2).stderr
