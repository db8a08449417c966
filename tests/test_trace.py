"""System calls, with BPF and through the tracepoints alone."""

import json
import re
import signal
import subprocess
from collections import Counter

import pytest

from lab import needs, wait_until, x86_only

LINE = r" *\d+\.\d{3} \((?: *\d+\.\d{3} ms| {9})\): (.+)/(\d+) (.*)"
WITHOUT_BPF = ["unshare", "-m", "sh", "-c",
               "mount -t tracefs none /sys/kernel/tracing 2>/dev/null; "
               'exec setpriv --bounding-set=-bpf,-sys_admin "$@"', "sh"]


class Tracer:
    def __init__(self, lab, has_bpf):
        self.lab, self.has_bpf = lab, has_bpf
        self.command = [*WITHOUT_BPF * (not has_bpf), lab.program, "trace"]

    def run(self, *arguments, **options):
        result = self.lab.run(*self.command, "-o", "calls.txt", *arguments, **options)
        assert ("not using BPF" in result.stderr) != self.has_bpf
        return (self.lab / "calls.txt").read_text()

    def objects(self, *arguments):
        return [json.loads(line) for line in self.run("--json", *arguments).splitlines()]

    def names(self, *arguments):
        return Counter(call["name"] for call in self.objects(*arguments))


@pytest.fixture
def bpf(root_lab):
    return Tracer(root_lab, True)


@pytest.fixture(params=["bpf", "tracepoints"])
def either(root_lab, request):
    return Tracer(root_lab, request.param == "bpf")


def assert_lines_are_as_expected(patterns, text):
    text = text.replace(r"\xc3\xa9", "é")  # A guest has no locale to say that it is printable.
    calls = iter(re.sub(r"\) +=", ") =", re.fullmatch(LINE, line)[3]) for line in text.splitlines())
    for pattern in patterns.splitlines():
        wanted = ".*".join(map(re.escape, pattern.split("*")))
        assert any(re.fullmatch(wanted, call.replace("... [continued]: ", "")) for call in calls), (
            pattern, text)
    assert len(patterns.splitlines()) > 20 and "top secret" not in text and "\x1b" not in text


def test_each_call_gives_the_line_that_its_maker_expects(bpf):
    result = bpf.lab.sear("trace", bpf.lab.build("calls.c", "-w"), "known")
    assert_lines_are_as_expected(result.stdout, result.stderr)
    assert re.match(r".*: calls/\d+ execve\(filename: \"./calls\"", result.stderr)


def test_json_and_buffers(bpf):
    calls = bpf.objects("--buffers=8", "-e", "write,read,lseek", bpf.lab.build("calls.c", "-w"),
                        "known")
    write = next(call for call in calls if call["name"] == "write")
    assert write["args"] == {"fd": 3, "fd_path": rf'{bpf.lab.directory}/a \"b\"\n\x1b[2J\xff é',
                             "buf": '"top secr"...', "count": 10}
    assert (write["comm"], write["result"]) == ("calls", 10) and write["duration_ns"] > 0
    assert any(call["args"].get("offset") == -4 for call in calls)
    assert any(call.get("errno") == "EBADF" for call in calls)
    assert (bpf.lab / "calls.txt").stat().st_mode & 0o777 == 0o600


@needs("strace")
@pytest.mark.parametrize("command", ["ls -lR /usr/include/linux", "sqlite3 :memory: .tables"])
def test_counts_equal_straces(either, command):
    either.lab.run("strace", "-fc", "-U", "name,calls,errors", "-o", "counts", *command.split())
    theirs = {name: (int(calls), int(errors or 0)) for name, calls, errors in re.findall(
        r"^([a-z]\w+) +(\d+) *(\d*)$", (either.lab / "counts").read_text(), re.M)
              if name != "total"}
    *calls, last = either.objects("-S", *command.split())
    [thread] = last["summary"]
    assert {row["name"]: (row["count"], row["errors"]) for row in thread["calls"]} == theirs
    assert Counter(call["name"] for call in calls) == {
        "exit_group": 1, **{name: count for name, (count, _) in theirs.items()}}


def test_the_summary(either):
    (either.lab / "naps.py").write_text(
        "import os, time\nfor i in range(20): time.sleep(0.05 if i == 7 else 0.001)\n"
        "for path in ['/no', '/no', '/etc/passwd/x']: os.access(path, 0)\n")
    arguments = ["-s", "--histogram", "-e", "clock_nanosleep,*access*", "python3", "naps.py"]
    [[thread]] = [line["summary"] for line in either.objects(*arguments)]
    naps = thread["calls"][0]
    assert (thread["comm"], naps["name"], naps["count"]) == ("python3", "clock_nanosleep", 20)
    assert 0.9e6 < naps["min_ns"] <= naps["p50_ns"] < 40e6 < naps["p99_ns"] <= naps["max_ns"]
    assert naps["mean_ns"] == naps["total_ns"] // 20
    assert sum(bucket["count"] for bucket in naps["histogram"]) == 20
    assert sum(row["errnos"].get("ENOTDIR", 0) for row in thread["calls"]) == 1
    assert re.search(r" python3 \(\d+\), .*\n(.*\n){4} +clock_nanosleep +20 +0( +[\d.]+){7}\n"
                     r"(.*█+\n)(.*\n)* +ENOTDIR +1\n", either.run(*arguments))


def test_choosing_calls(either):
    known = [either.lab.build("calls.c", "-w"), "known"]
    assert set(either.names("-e", "%network,!*sockopt,getsock*", *known)) == {
        "socket", "bind", "connect"}
    assert set(either.names("-e", "syscalls:sys_enter_pipe*", "-e", "kill,999", *known)) == {
        "pipe2", "kill", "syscall_999"}
    assert not {"chdir", "openat", "execve"} & set(rest := either.names("-e", "!%file", *known))
    assert rest["lseek"] and rest["syscall_999"]
    assert all("errno" in call for call in either.objects("--failure", *known))
    assert set(either.names("--duration", "150", "sleep", "0.16")) == {"clock_nanosleep"}


@pytest.mark.parametrize("choice, words", [
    ("opnat", "Did you mean openat"), ("%nets", "%network"), ("sched:no_such", "no_such")])
def test_a_wrong_choice_is_named(root_lab, choice, words):
    assert words in root_lab.sear("trace", "-e", choice, "true", status=2).stderr


def test_other_tracepoints_stand_among_the_calls(bpf):
    lines = bpf.run("-e", "sched:sched_process_exec,exit_group", "true").splitlines()
    assert [re.fullmatch(LINE, line)[3][:52] for line in lines] == [
        "sched:sched_process_exec(filename: /usr/bin/true, pi",
        "exit_group(error_code: 0)".ljust(52)]


def test_children_threads_and_the_exit_status(either):
    calls = either.lab.build("calls.c", "-w")
    text = either.run("-e", "getppid", "sh", "-c", f"{calls} many 3; {calls} threads 5; exit 7",
                      status=7)
    assert sorted(Counter(re.findall(r"calls/(\d+)", text)).values()) == [3, 5]


@x86_only
def test_a_32_bit_call_is_not_taken_for_another(either):
    calls = either.lab.build("calls.c", "-w")
    if either.lab.run(calls, "narrow", status=None).returncode:
        pytest.skip("needs a kernel that takes 32-bit calls")
    assert either.names("-e", "writev,getpid", calls, "narrow") == {"getpid@32": 1}
    assert not either.names("-e", "writev", calls, "narrow")


def test_stacks_and_a_profile(either):
    calls = either.lab.build("calls.c", "-w")
    text = either.run("--call-graph", "dwarf", "-e", "getppid", calls, "many", "2")
    assert len(re.findall(r"getppid\(\).*\n +\S*getppid .*\n +ask_often \(calls.c:\d+\)\n +main ",
                          text)) == 2
    either.lab.run(*either.command, "-o", "calls.sear", "sh", "-c", f"{calls} many 30; sleep 0.2")
    recording = either.lab.recording("calls.sear")
    recording.assert_whole("main", "ask_often", least=30)
    assert recording.fold("-S", "clock_nanosleep()").total() == pytest.approx(0.25e9, abs=0.06e9)


def test_calls_that_are_blocked(bpf):
    lab = bpf.lab
    target = lab.start("head", "-c1", stdin=subprocess.PIPE)
    wait_until(lambda: "pipe" in open(f"/proc/{target.pid}/wchan").read())
    text = bpf.run("-g", "-t", target.pid, "true")
    assert re.search(r"head/\d+ read\(fd: 0<pipe:\[\d+\]>.*still blocked\n +\S*read ", text)
    (lab / "calls.txt").unlink()
    tracer = lab.start(*bpf.command, "-o", "calls.txt", "-p", target.pid)
    wait_until(lambda: (lab / "calls.txt").exists() and " ...\n" in (lab / "calls.txt").read_text())
    target.communicate("x")
    tracer.communicate()
    assert re.search(r"\( +\): .*\[continued\]: read\(.* = 1\n", (lab / "calls.txt").read_text())


def test_a_call_that_is_open_at_the_end(either):
    text = either.run("-e", "clock_nanosleep", "sh", "-c", "sleep 3 >&- 2>&- & sleep 0.3")
    assert text.count("still blocked") == 1 and text.count("= 0") == 1


@pytest.mark.parametrize("options", [[], ["--max-stack", "2"]], ids=["plain", "stacks"])
def test_shown_plus_lost_is_what_was_made(bpf, options):
    lab, made = bpf.lab, 20000
    (lab / "ask.c").write_text("int getppid(void); int ask(void) { return getppid() + 1; }")
    target = lab.start(lab.build("calls.c", "-w"), "flood", lab.build_library("ask.c", "libask.so"),
                       made, stdin=subprocess.PIPE)
    target.stdout.readline()
    tracer = lab.start(*bpf.command, "-S", "-m1", *options, "-o", "calls.txt", "-p", target.pid)
    wait_until(lambda: (lab / "calls.txt").exists() and "read(" in (lab / "calls.txt").read_text())
    tracer.send_signal(signal.SIGSTOP)
    print(file=target.stdin, flush=True)
    target.stdout.readline()
    tracer.send_signal(signal.SIGCONT)
    wait_until(lambda: "LOST" in (lab / "calls.txt").read_text())
    target.communicate()
    said = tracer.communicate()[1]
    text = (lab / "calls.txt").read_text()
    lost = sum(map(int, re.findall(r"^LOST (\d+)", text, re.M)))
    assert re.search(rf"getppid +{made} ", text) and f"{lost:,} events were lost" in said
    assert len(re.findall(r"\) += [^?]", text)) + lost == int(re.search(r"(\d+) calls,", text)[1])
    assert lost > made / 2 and (not options or " ask (ask.c:1)" in text)


@pytest.mark.parametrize("depth", [0, 1])
def test_in_a_pid_namespace(bpf, depth):
    inside = ["unshare", "--pid", "--fork", "--mount-proc"]
    text = bpf.lab.run(*inside, *bpf.command, "--json", "-e", "getppid", *inside * depth,
                       bpf.lab.build("calls.c", "-w"), "many", "10").stderr
    calls = [json.loads(line) for line in text.splitlines()]
    assert len(calls) == 10 and {call["comm"] for call in calls} == {"calls"}
    assert 1 < calls[0]["pid"] == calls[0]["tid"] < 100


def test_an_ordinary_user_is_told_what_is_needed(user_lab):
    said = user_lab.sear("trace", "touch", "ran", status=125).stderr
    assert "cap_bpf,cap_perfmon" in said and not (user_lab / "ran").exists()


def test_a_full_disk_is_an_error(bpf):
    assert "No space left" in bpf.lab.sear("trace", "-o", "/dev/full", "true", status=125).stderr
