"""The command lines that people type for perf, FlameGraph, Coz and bpftrace, as they type them."""

import json
import re
import signal

import pytest

from lab import ROOT, wait_until

COUNT = r"(?:[\d,]+|<not supported>|<not counted>) +"
WHOLE = r"[1-9][\d,]* samples, 0 lost, (?:100|9\d[.\d]*)% whole stacks"
TABLE = r"%.* app +\[\.\] my_step"
TOP_DOWN = r"(?i)retiring|top-?down"
GRAPH = r"<title>my_step \("
LATENCY = ("sear bpf -e 'uprobe:APP:my_func { @start[tid] = nsecs; } uretprobe:APP:my_func "
           "/@start[tid]/ { @lat = hist((nsecs - @start[tid]) / 1000); delete(@start[tid]); }'")

# Each line, and what it must print or write. Those that read a file find one of app.
LINES = {
    "sear stat APP": r"msec task-clock.*CPUs utilized",
    "sear stat -r 5 APP": r"\(5 runs\)[\s\S]*\+-",
    "sear stat -d APP": COUNT + "L1-dcache-loads",
    "sear stat -d -d -d APP": COUNT + "L1-dcache-prefetches",
    "sear stat -e cycles,instructions,cache-misses,cache-references,dTLB-load-misses "
    "-e stalled-cycles-frontend,stalled-cycles-backend APP": COUNT + "stalled-cycles-backend",
    "sear stat -p PID -- sleep 1": r"process id '\d+'[\s\S]*[1-9][\d.,]* msec task-clock",
    "sear stat -x, -e task-clock,page-faults APP": r",msec,task-clock.*\n\d+,,page-faults",
    "sear stat -M TopDownL1 APP": TOP_DOWN,
    "sear stat -M TopDownL2 APP": TOP_DOWN,
    "sear list": r"page-faults",
    "sear record -F 99 -p PID -g -- sleep 1": WHOLE,
    "sear record -F 99 -g APP": WHOLE,
    "sear record -F 99 --call-graph dwarf -- APP": WHOLE,
    "sear record --call-graph=dwarf,65528 APP": WHOLE,
    "sear record --call-graph=fp APP": r"samples, 0 lost[\s\S]*frame pointers",
    "sear record --call-graph=lbr APP": r"[1-9]\d* samples",
    "sear record -e cycles:P APP": WHOLE,
    "sear record -e cache-misses APP": r"wrote profile.sear",
    "sear record -e major-faults APP": r"\b\d samples, 0 lost",
    "sear record -e sched:sched_switch APP": WHOLE,
    "sear record -e block:block_rq_issue APP": r"\b\d samples, 0 lost",
    "sear record -e syscalls:sys_enter_openat APP": WHOLE,
    "sear record --off-cpu APP": WHOLE,
    "sear report": TABLE,
    "sear report --stdio": TABLE,
    "sear report --stdio --no-children | head -n 25": TABLE,
    "sear annotate --stdio": r"steps\+\+;",
    "sear script > out.perf": r"my_step\+0x\w+ \(.*/app\)",
    "sear script -F comm,pid,time,ip,sym,dso": r"app +\d+ +[\d.]+: \n\t +\w+ my_step \(",
    "sear script report flamegraph": r"wrote flamegraph.html",
    "sear fold out.perf > out.folded": r"main;my_func;my_step \d+",
    'sear flame --title "api CPU, 60s" out.folded > cpu.svg': r">api CPU, 60s<",
    "sear flame --width 1600 --minwidth 0.5 out.folded > cpu.svg": r'<svg [^>]*width="1600"',
    "sear flame --flamechart out.perf > chart.svg": GRAPH,
    "sear script | sear fold | sear flame > cpu.svg": GRAPH,
    "sear diff before.folded after.folded -o diff.svg": GRAPH,
    "sear mem record APP": r"next:  sear mem report",
    "sear c2c record APP": r"next:  sear c2c report",
}
# These run until they are interrupted.
WATCHING = {
    "sear top -p PID": TABLE,
    "sear trace -p PID": r'openat\(dfd: CWD, filename: "/dev/null"',
    "sear trace --summary -p PID": r"openat +[1-9]\d* +0 ",
    LATENCY: r"@lat: \n\[.*\) +[1-9]\d* \|",
}
# These see the whole machine, so tests/guests runs them.
WHOLE_MACHINE = {
    "sear top": TABLE,
    "sear top -e cycles:u": TABLE,
    "sear top -F 99 -g": TABLE,
    "sear top --sort dso,symbol": TABLE,
    "sear record -F 99 -a -g -- sleep 1": r"[1-9]\d* samples",
    "sear trace -e 'syscalls:sys_enter_open*' -a": r'app/\d+ openat\(.*"/dev/null"',
}
CAUSAL = ["sear causal run --- APP",
          "sear causal run -o app.causal --progress my_func --fixed-function my_step "
          "--fixed-speedup 50 --- APP",
          "sear causal report --json -i app.causal"]
REPORTS = {f"sear {verb} report --stdio": verb for verb in ("mem", "c2c")}


@pytest.fixture
def shell(root_lab):
    root_lab.environment["PATH"] = f"{root_lab.program.parent}:{root_lab.environment['PATH']}"
    root_lab.build("app.c")
    return root_lab


def typed(lab, line, app="./app"):
    if "PID" in line or line == LATENCY:
        server = lab.start("./app", 1000)
        server.stdout.readline()
        line = line.replace("PID", str(server.pid))
    return line.replace("APP", app)


def run(lab, line, app="./app", **options):
    result = lab.run("sh", "-c", typed(lab, line, app), **options)
    written = re.search(r"(?:>|-o) (\S+\.(?:perf|folded|svg))$", line)
    return result.stdout + result.stderr + ((lab / written[1]).read_text() if written else "")


@pytest.mark.parametrize("line", LINES)
def test_a_line(shell, line):
    if not re.search("APP|PID|list", line):
        run(shell, "sear record -F 4999 ./app 0.06 && sear script >out.perf && "
                   "sear fold >out.folded && "
                   "cp out.folded before.folded && cp out.folded after.folded")
    output = run(shell, line, "./app 0.05" if " stat " in line else "./app")
    assert re.search(LINES[line], output), output


@pytest.mark.parametrize("line", WATCHING, ids=lambda line: line[:30])
def test_a_line_that_watches(shell, line):
    with open(shell / "said", "w") as said:
        watcher = shell.start("sh", "-c", f"exec {typed(shell, line)}", stdout=said, stderr=said)
    ran = shell.processes[0].pid
    wait_until(lambda: "anon_inode" in shell.tool("ls", "-l", f"/proc/{watcher.pid}/fd/",
                                                  status=None))
    shell.sear("stat", "-p", ran, "--", "sleep", "1.5")
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait(60) == 0
    assert re.search(WATCHING[line], (shell / "said").read_text()), (shell / "said").read_text()


@pytest.mark.parametrize("line", REPORTS)
def test_a_report_on_memory(shell, line):
    run(shell, f"sear {REPORTS[line]} record APP")
    assert {"mem": "my_step", "c2c": "No contended cache line"}[REPORTS[line]] in run(shell, line)


def test_the_causal_lines(shell):
    assert "--progress" in run(shell, CAUSAL[0], status=None)
    run(shell, CAUSAL[1], "./app 2")
    report = json.loads(shell.run("sh", "-c", CAUSAL[2]).stdout)
    assert [site["function"] for site in report["sites"]] == ["my_step"]


def test_no_line_is_left_out():
    path = ROOT.parent / "shared/commands.txt"
    if not path.exists():
        pytest.skip("needs the shared list of commands")
    lines = {line for line in path.read_text().splitlines() if line.startswith("sear")}
    assert lines == {*LINES, *WATCHING, *WHOLE_MACHINE, *CAUSAL, *REPORTS}
