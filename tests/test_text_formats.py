"""perf script text, folded stacks, and what bpftrace and bcc print."""

import gzip
import json
from collections import Counter

import pytest

SCRIPT = """\
app 7/8 [001] 10.000100:       1000 cycles:
\t    ffffffff81000010 do_syscall_64+0x10 ([kernel.kallsyms])
\t        401000 read+0x4 (/lib/libc.so.6)
\t        402000 main+0x20 (/opt/my app (old)/app)

app 7/8 [001] 10.000200:         30 cycles:
\t        7f0000 stage 2 (/tmp/perf-7.map)
\t        402000 main+0x20 (/opt/my app (old)/app)

"""
FOLDED = "main;parse;lex 5\nmain;run 7\nmain;parse;lex 1\n"
BPFTRACE = """\
Attaching 1 probe...

@[
    vfs_read+12
    do_syscall_64+90
,
    read+18
    main+40
, app]: 31
@[
    idle+3
, , swapper]: 2
"""
BCC = """\
Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.

    vfs_read
    do_syscall_64
    --
    read
    main
    -                app (812)
        31

    idle
    -                swapper (0)
        2
"""
TRACED = "app;main;read;do_syscall_64;vfs_read 31\nswapper;idle 2\n"
ANSWERS = {
    SCRIPT: "app;main;read;do_syscall_64 1000\napp;main;stage 2 30\n",
    FOLDED: "main;parse;lex 6\nmain;run 7\n", BPFTRACE: TRACED, BCC: TRACED}
AS_SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "comments": lambda text: b"# taken on Monday\n\n\n" + text + b"\n# end\n",
    "trailing blanks": lambda text: text.replace(b"\n", b" \t\n"),
    "no final newline": lambda text: text.rstrip(),
    "tabs expanded": lambda text: text.expandtabs(),
    "indented by tabs": lambda text: text.replace(b"\n    ", b"\n\t"),
    "gzip": gzip.compress,
    "gzip in parts, padded": lambda text: (gzip.compress(text[:9]) + gzip.compress(b"") +
                                           gzip.compress(text[9:]) + bytes(100)),
}


def fold(lab, text, *options, status=0):
    (lab / "input").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lab.sear("fold", *options, "input", status=status)


@pytest.mark.parametrize("text", ANSWERS, ids=["script", "folded", "bpftrace", "bcc"])
def test_text_as_people_save_it(lab, text):
    for name, save in AS_SAVED.items():
        result = fold(lab, save(text.encode()))
        assert result.stdout == ANSWERS[text] and "could not" not in result.stderr, name
    assert lab.sear("fold", input=text).stdout == ANSWERS[text]


@pytest.mark.parametrize("option, first_line", [
    ("--pid", "app-7;main;read;do_syscall_64 1000"),
    ("--tid", "app-7/8;main;read;do_syscall_64 1000"),
    ("--all", "app;main;read;do_syscall_64_[k] 1000\napp;main;stage 2_[j] 30")])
def test_fold_takes_the_options_of_stackcollapse(lab, option, first_line):
    assert fold(lab, SCRIPT, option).stdout.startswith(first_line + "\n")


@pytest.mark.parametrize("contents, message", [
    (FOLDED.encode("utf-16"), "line 1 starts with the mark of UTF-16"),
    (b"", "empty"),
    (b"a 1\rb 2\r", "line 1 ends in a carriage return"),
    (gzip.compress(FOLDED.encode() * 9000)[:-20], "gzip data is cut"),
    (f"a {2**63}\nb {2**63}\n".encode(), "at line 2, its weights add up to more than 2^64")],
    ids=["utf-16", "empty", "cr", "cut gzip", "overflow"])
def test_what_cannot_be_read_names_the_cause(lab, contents, message):
    assert message in fold(lab, contents, status=1).stderr


def test_no_line_is_dropped_in_silence(lab):
    result = fold(lab, "a;b 1\nno weight\na;c 2\na;d -3\n")
    assert result.stdout == "a;b 1\na;c 2\n" and "lines 2, 4" in result.stderr


def test_huge_fractional_and_empty_stacks(lab):
    assert fold(lab, "a 1.5\nb 0.25\na 2\n").stdout == "a 3.5\nb 0.25\n"
    assert fold(lab, "a 1\n 4\n").stdout == "[unknown] 4\na 1\n"
    assert fold(lab, f"a {3 * 2**61}\nb {2**61}\n").stdout == f"a {3 * 2**61}\nb {2**61}\n"
    assert "75.00%" in lab.sear("report", "input").stdout


def test_two_columns_are_read_as_such_only_on_request(lab):
    text = "a;b 1 5\na;c 4 0\n"
    assert "give --differential" in fold(lab, text).stderr
    assert fold(lab, text, "--differential", "--event=before").stdout == "a;b 1\na;c 4\n"
    assert fold(lab, text, "--differential").stdout.startswith("a;b 5\n")


def test_odd_thread_names(lab):
    names = ["q", "io 7", "[pool 1]", "#x", "a) b", "1 2/3", "x: 1.0:"]
    for heading in ("{} 41/42 [003] 5.5: 9 cycles:", "{:>16} 42 5.500000: 9 cycles:"):
        text = "".join(heading.format(name) + "\n\t1000 f (/a)\n\n" for name in names)
        assert fold(lab, text).stdout.splitlines() == sorted(
            name.replace(" ", "_") + ";f 9" for name in names)


HEADING, STACK = "app 7 [001] {}1.5: 9 cycles:{}\n", "\t10 f (/a)\n\t20 main (/a)\n"
DATA = "     7f9f87aa2ba0 table+0x0 (/a)"
WITH_OTHER_FIELDS = {
    "misc": HEADING.format("U         ", "") + STACK,
    "misc and tod": HEADING.format("K     2024-01-31 12:00:00.123456     ", "") + STACK,
    "addr": HEADING.format("", DATA) + STACK,
    "insn": HEADING.format("", "") + STACK + " ilen: 2 insn: 75 f5",
    "srccode": HEADING.format("", "") + STACK + "\n|6        case 1: return 2",
    "other records": ("app 0 [000] 0.0: PERF_RECORD_COMM: app:7/7\n"
                      "app 7 [001] 1.0: PERF_RECORD_NAMESPACES 7/7 - nr_namespaces: 7\n"
                      "\t\t[0/net: 3/0xf0000000]\n" + HEADING.format("", "") + STACK +
                      "\nPERF_RECORD_FINISHED_ROUND"),
}


def test_other_fields_and_records_are_no_samples_frames_or_names(lab):
    for name, text in WITH_OTHER_FIELDS.items():
        result = fold(lab, (text + "\n") * 2)
        assert result.stdout == "app;main;f 18\n" and "showing" not in result.stderr, name
    assert fold(lab, HEADING.format("", DATA + "           401000 f (/a)")).stdout == "app;f 9\n"


def test_a_map_of_histograms_is_not_dropped_in_silence(lab):
    result = fold(lab, "@ns[\n    f+1\n]:\n[0, 1)    3 |@@|\n\n" + BPFTRACE.split("\n", 1)[1])
    assert result.stdout == TRACED and "line 3" in result.stderr


def test_cpp_names_lose_only_their_parameters(lab):
    names = ["std::function<int (int)>::operator()", "(anonymous namespace)::f", "s::operator<<",
             "t<(Colour)1>::f", "t<(Colour)2>::f", "main::{lambda(int)#2}::operator()"]
    for parameters in ("", "(int, void (*)(int)) const"):
        text = "".join(f"a 1 1.0: 1 cycles:\n\t10 {name}{parameters}+0x1 (/a)\n\n"
                       for name in names)
        assert fold(lab, text).stdout.splitlines() == sorted(f"a;{name} 1" for name in names)


def test_periods_are_weights_and_events_stay_apart(lab):
    text = "".join(f"a 1 1.0: {period} {event}:\n\t10 {name} (/a)\n\n" for period, event, name in [
        (1, "faults", "f"), (1000000, "faults", "g"), (1, "faults", "f"), (7, "cycles", "h")])
    result = fold(lab, text)
    assert result.stdout == "a;f 2\na;g 1000000\n" and "showing faults" in result.stderr
    assert fold(lab, text, "--count").stdout == "a;f 2\na;g 1\n"
    assert fold(lab, text, "--event-filter=cycles").stdout == "a;h 7\n"


def test_perfs_sums_of_waits_are_times_and_do_not_stretch_the_run(lab):
    (lab / "in").write_text("".join(f"a 1 {heading}:\n\t10 main (/a)\n\n" for heading in [
        "100.000100: 1000 cpu-clock", "100.500100: 1000 cpu-clock",
        "18446744069.414584: 300000000 offcpu-time"]))
    info = lab.sear("info", "in").stdout
    assert "duration   500 ms" in info and "offcpu-time: 1 sample, standing for 300 ms" in info


def test_merge_sums_and_labels(lab):
    (lab / "one").write_text(FOLDED)
    (lab / "two").write_text("main;run 0.5\nother 2\n")
    lab.sear("merge", "one", "two")
    assert lab.sear("fold", "merged.sear").stdout == "main;parse;lex 6\nmain;run 7.5\nother 2\n"
    assert lab.sear("fold", "merged.sear", "--label=run=two").stdout == "main;run 0.5\nother 2\n"


def test_merge_keeps_fractions_in_any_order_or_says_why_not(lab):
    for name, text in {"fine": "a 0.25", "whole": "a 2", "huge": f"a {2**63}"}.items():
        (lab / name).write_text(text)
    for order in (["fine", "whole"], ["whole", "fine"]):
        lab.sear("merge", *order)
        assert lab.sear("fold", "merged.sear").stdout == "a 2.25\n"
    for order in (["fine", "huge"], ["huge", "fine"]):
        assert "too large" in lab.sear("merge", *order, status=1).stderr


def test_merge_of_recordings_keeps_host_run_and_trust(lab):
    program = lab.build("three.c")
    runs = [lab.record("--", program, name=f"{name}.sear") for name in ("a", "b")]
    lab.sear("merge", "-o", "both.sear", "a.sear", "b.sear")
    both = lab.recording("both.sear")
    assert both.fold() == runs[0].fold() + runs[1].fold()
    assert Counter(both.info["stack_ends"]) == sum(
        (Counter(run.info["stack_ends"]) for run in runs), Counter())
    rows = json.dumps(json.loads(both.view("report", "--json", "--sort=host,run")))
    assert all(text in rows for text in (lab.tool("uname", "-n").strip(), "a.sear", "b.sear"))
