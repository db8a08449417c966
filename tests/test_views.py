"""report, script, fold, info and flame, on one recording of a known program."""

import json
import os
import re
from collections import Counter
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

import made_up
from lab import needs

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def family(shared_lab):
    """Two processes and a thread, and then a program with recursion and inlining."""
    ping = shared_lab.build("ping.c", shared_lab.source("pong.c"))
    return shared_lab.record("-e", "cpu-clock:u", shared_lab.build("family.c"), ping)


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()
            if re.match(r" +[\d.]+%", line)]


def share(recording, count):
    return f"{100 * count / recording.info['samples']:.2f}%"


def test_children_and_self_agree_with_the_folded_stacks(family):
    table = rows(family.view("report", "--stdio", "-n", "--sort", "symbol"))
    by_name = {row[3][4:].removesuffix(" (inlined)"): row for row in table}
    for name in ("__libc_start_main", "ping", "pong", "ping_outer", "ping_inner", "in_thread"):
        own = sum(count for stack, count in family.stacks.items() if stack[-1] == name)
        assert by_name[name][:3] == [share(family, family.count(name)), share(family, own),
                                     str(own)]
    children = [float(row[0][:-1]) for row in table]
    assert children == sorted(children, reverse=True)


def test_the_heading_is_perfs(family):
    text = family.view("report", "--stdio")
    assert re.search(r"^# Children      Self  Command +Shared Object +Symbol$", text, re.M)
    assert f"# Samples: {family.info['samples']}  of event 'cpu-clock:u'" in text
    assert f"# Total Lost Samples: {family.info['lost']}\n" in text and "whole stacks" in text


def test_no_children_adds_up_to_everything(family):
    table = rows(family.view("report", "--no-children", "-n"))
    assert sum(int(row[1]) for row in table) == family.info["samples"]


def graph_of(family, symbol, *options):
    text = family.view("report", "-q", "-S", symbol, "-c", "ping", *options)
    return [re.sub(r"^[ |]*(---|--[\d.]+%--)?", "", line) for line in text.splitlines()[1:]
            if re.search("[a-z]", line)]


def test_caller_and_callee_trees(family):
    upwards = ["pong_inner (inlined)", "pong", "ping", "pong", "ping", "main"]
    assert graph_of(family, "pong_inner", "--no-children")[:6] == upwards
    assert graph_of(family, "pong_inner", "--no-children", "-g", "caller")[-6:] == upwards[::-1]
    assert graph_of(family, "ping_outer", "-g", "callee")[:3] == [
        "ping_outer (inlined)", "ping", "pong"]
    callees = graph_of(family, "main", "-g", "graph,5,caller")
    assert callees[:2] == ["main", "ping"] and "ping_inner (inlined)" in callees
    assert graph_of(family, "main", "-g", "none") == []


@pytest.mark.parametrize("key, cell", [
    ("comm", "worker"), ("dso", "ping"), ("srcfile", "pong.c"), ("srcline", r"pong\.c:\d+"),
    ("pid", r"\d+:worker"), ("tgid", r"\d+"), ("cpu", r"\d{3}")])
def test_sort_keys(family, key, cell):
    table = rows(family.view("report", "--no-children", "-n", "--sort", key))
    assert sum(int(row[1]) for row in table) == family.info["samples"]
    assert len({row[2] for row in table}) == len(table)
    assert any(re.fullmatch(cell, row[2]) for row in table)


def samples_of(family, *options):
    text = family.view("script", "-F", "comm,pid,tid,time", "--ns", *options)
    return [re.fullmatch(r" *(\S+) +(\d+)/(\d+) +([\d.]+): ", line).groups()
            for line in text.splitlines()]


def test_filters_by_thread(family):
    samples = samples_of(family)
    _, pid, tid, _ = next(sample for sample in samples if sample[0] == "worker")
    for option, column, value in [("--comm", 0, "worker"), ("--pid", 1, pid), ("--tid", 2, tid)]:
        expected = [sample for sample in samples if sample[column] == value]
        assert samples_of(family, option, value) == expected != samples
        table = rows(family.view("report", "--no-children", "--sort", "tgid", option, value))
        assert table[0][0] == share(family, len(expected))
    assert rows(family.view("report", "--no-children", "--sort", "comm", "--comm", "worker",
                            "--percentage", "relative")) == [["100.00%", "worker"]]


@pytest.mark.parametrize("option", [["--count"], ["--event", "page-faults"], ["-c", "sh"],
                                    ["-C", "9999"], ["--cpu", "9999"], ["--symbols", "main"]])
def test_flame_takes_the_options_that_record_also_has(lab, option):
    lab.record("-e", "cpu-clock,page-faults", "sh", "-c", "seq 2000000 | md5sum")
    assert lab.recording().view("flame", *option) != lab.recording().view("flame")


def test_filters_by_code(family):
    assert {row[3] for row in rows(family.view("report", "--dso", "ping"))} == {"ping"}
    assert {row[4] for row in rows(family.view("report", "-S", "pong,in_child"))} == {
        "[.] pong", "[.] in_child"}
    assert family.fold("--count", "--symbols", "pong").total() == family.count("pong")


def test_filters_by_time(family):
    samples = samples_of(family)
    assert samples_of(family, "--time", f"{samples[10][3]},{samples[20][3]}") == samples[10:21]
    halves = [samples_of(family, "--time", half) for half in ("0%-50%", "50%/2")]
    assert halves[0] + halves[1] == samples and all(halves)
    assert family.fold("--time", "+0,+0.05", "--symbols", "in_child,ping") == Counter()


def test_percent_limit(family):
    table = rows(family.view("report", "--percent-limit", "20"))
    assert table == [row for row in rows(family.view("report")) if float(row[0][:-1]) >= 20] != []


def test_json_and_separated_reports_match_the_text(family):
    options = ["report", "--no-children", "-n", "--sort", "dso"]
    expected = [(row[2], int(row[1])) for row in rows(family.view(*options))]
    event, = json.loads(family.view(*options, "--json"))["events"]
    assert [(row["dso"], row["self"]["samples"]) for row in event["rows"]] == expected
    lines = family.view(*options, "-q", "-t", ",").split()
    assert [(line.split(",")[2], int(line.split(",")[1])) for line in lines] == expected


def test_script_has_perfs_layout_and_every_stack(family):
    folded = Counter()
    for block in family.view("script").strip("\n").split("\n\n"):
        head, *frames = block.split("\n")
        comm, period = re.fullmatch(r"(\S+) +\d+ +\d+\.\d{6}: +(\d+) cpu-clock:u: ", head).groups()
        names = [re.fullmatch(r"\t *[0-9a-f]+ (.+?)(\+0x[0-9a-f]+)? \(.+\)", frame)[1]
                 for frame in frames]
        folded[(comm, *reversed(names))] += int(period)
    assert folded == family.fold()


def test_inlining_can_be_hidden(family):
    stacks = family.fold("--count", "--no-inline")
    assert stacks.total() == family.info["samples"]
    assert not any("ping_inner" in stack for stack in stacks)


def test_info_json_keeps_its_contract(family):
    event, = family.info["events"]
    assert event["samples"] == family.info["samples"] == family.stacks.total()
    assert event["period"] == family.fold().total()
    assert family.info["lost"] < 10 and family.info["complete"] == family.info["samples"]


def boxes(text):
    frames = ElementTree.fromstring(text).find(f"{SVG}g[@id='frames']")
    return [(re.sub(r" \([^(]*$", "", group[0].text), float(group[1].get("width")))
            for group in frames]


def test_boxes_are_as_wide_as_their_shares(family):
    picture = boxes(family.view("flame", "--width", "1024", "--minwidth", "0"))
    assert picture[0] == ("all", 1000)
    for name in ("in_thread", "in_child", "pong_inner"):
        width = sum(width for box, width in picture if box == name)
        assert width == pytest.approx(1000 * family.count(name) / family.info["samples"], abs=0.02)
    assert family.view("flame") == family.view("flame")


DRIVER = """<script><![CDATA[
const find = (name) => [...document.querySelectorAll("#frames g")]
    .find((group) => group.firstChild.textContent.startsWith(name + " ("));
const fire = (target, kind) => target.dispatchEvent(new MouseEvent(kind, {bubbles: true}));
const width = () => Number(find("in_thread").children[1].getAttribute("width"));
const seen = {before: width()};
fire(find("in_thread").children[1], "mouseover");
seen.details = document.getElementById("details").textContent;
fire(find("in_thread").children[1], "click");
seen.zoomed = width();
seen.other = find("in_child").getAttribute("display");
fire(document.getElementById("reset"), "click");
seen.after = width();
window.prompt = () => "^pong";
fire(document.getElementById("search"), "click");
seen.matched = document.getElementById("matched").textContent;
document.documentElement.setAttribute("data-seen", encodeURIComponent(JSON.stringify(seen)));
]]></script></svg>"""


@needs("chromium")
def test_zoom_search_and_hover_in_a_browser(family):
    lab = family.lab
    (lab / "driven.svg").write_text(family.view("flame").replace("</svg>", DRIVER))
    page = lab.tool("chromium", "--headless", "--disable-gpu", "--no-first-run",
                    "--disable-background-networking", "--disable-component-update",
                    *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom", lab / "driven.svg")
    seen = json.loads(unquote(re.search('data-seen="(.*?)"', page)[1]))
    assert seen["details"].startswith(f"in_thread ({family.count('in_thread')} samples")
    assert (seen["zoomed"], seen["other"], seen["after"]) == (1176, "none", seen["before"])
    matched = 100 * family.count("pong") / family.info["samples"]
    assert float(re.search(r"[\d.]+", seen["matched"])[0]) == pytest.approx(matched, abs=0.06)


NASTY = ['a<b>&"c"]]>', "\x1b[31mred\x07", "bad\udcffbyte;x", "長い名前" * 30]


def test_names_stay_text_everywhere(lab):
    program = lab.build("three.c", "-g0")
    for old, new in zip(["first", "second", "third", "main"], NASTY):
        lab.tool("objcopy", "--redefine-sym", f"{old}={new}", program)
    (lab / program).rename(lab / "p\x1b<\udcff")
    recording = lab.record(lab.build("family.c"), "./p\x1b<\udcff", env={"THREAD_NAME": "a\n<\x1b"})
    shown = ['a<b>&"c"]]>', r"\x1b[31mred\x07", r"bad\xffbyte;x", NASTY[3], r"a\x0a<\x1b"]
    for width in (100, 233, 467, 1200, 3001):
        lab.sear("flame", "-o", "out.svg", "--width", width, "--title", "".join(NASTY))
        lab.run("xmllint", "--noout", "out.svg")
        assert set(shown) <= {name for name, _ in boxes((lab / "out.svg").read_text())}
    for view in (["report"], ["report", "--json"], ["script"], ["fold"], ["info", "-v"],
                 ["info", "--json"]):
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f]", recording.view(*view)), view
    assert recording.count(r"bad\\xffbyte:x") > 20
    assert "\x1b" not in lab.sear("report", "no\x1bsuch", status=1).stderr


def test_few_samples_get_a_warning_in_every_view(lab):
    lab.sear("record", "true")
    for verb in ("report", "script", "fold", "flame", "info"):
        result = lab.sear(verb)
        assert "too few samples" in result.stdout + result.stderr, verb
        assert "reading profile.sear" in result.stderr


def test_a_childs_output_stays_out_of_the_picture(lab):
    result = lab.sear("flame", "--", lab.build("split.c"), "0.1")
    assert "deep_leaf" in dict(boxes(result.stdout)) and "deep_leaf 0." in result.stderr


def test_an_empty_pipe_is_not_the_input(family):
    assert family.lab.sear("fold", input="").stdout == family.view("fold")


@pytest.mark.parametrize("spoil, words", [
    (lambda data: b"", "it is empty"),
    (lambda data: b"\x89PNG\r\n\x1a\n\0\0" + data, "not a"),
    (lambda data: b"\x7fELF" + data, "it is a program"),
    (lambda data: data[:14], "cut inside its header"),
    (lambda data: data[:40], "before the end of its first chunk"),
    (lambda data: data[:12] + b"\x63" + data[13:], "format version 99"),
])
def test_a_bad_file_is_named_and_the_output_is_kept(family, spoil, words):
    lab = family.lab
    (lab / "bad").write_bytes(spoil((lab / family.name).read_bytes()))
    lab.run("sh", "-c", "echo earlier > kept.svg")
    message = lab.sear("flame", "bad", "-o", "kept.svg", status=1).stderr
    assert "cannot read bad" in message and words in message
    assert (lab / "kept.svg").read_text() == "earlier\n"


@pytest.mark.parametrize("arguments, status, words", [
    (["report", "--sort", "colour"], 2, "unknown sort key 'colour'"),
    (["report", "--time", "soon"], 2, "cannot read --time 'soon'"),
    (["report", "-g", "fractal"], 2, "'fractal'"),
    (["report", "--hierarchy"], 2, "--hierarchy"),
    (["script", "-F", "iregs"], 2, "unknown field 'iregs'"),
    (["fold", "--event", "cycles"], 1, "no event 'cycles'"),
    (["fold", "-o", "profile.sear"], 1, "also the output"),
    (["fold", "-o", "/dev/full"], 1, "No space left"),
    (["flame", "-F", "99"], 2, "nothing to record"),
    (["burn"], 2, "unknown command 'burn'"),
])
def test_bad_options(family, arguments, status, words):
    assert words in family.lab.sear(*arguments, status=status).stderr


def made_up_file(lab, **tables):
    usual = {"events": [("e",)], "modules": [("app",)], "functions": [("f", 1, 16)],
             "locations": [(1,)], "frames": [(1,)], "stacks": [(0, 1)], "threads": [(7, 7, "t")],
             "samples": [(1, 1, 1, 1)]}
    (lab / "made").write_bytes(made_up.HEADER + made_up.packed(made_up.chunk(**usual | tables)))
    return "made"


@pytest.mark.parametrize("label, weight", [
    ("n=0xff", 1), ("n=255", 1), ("n=18446744073709551615", 2), ("n=-1", 2), ("n=x", 4), ("n=", 0)])
def test_a_label_matches_a_number_as_any_view_prints_it(lab, label, weight):
    name = made_up_file(
        lab, labels=[(0, "n", 2, 255), (0, "n", 0, 2**64 - 1), (0, "n", 3, 0, "x")],
        samples=[(row, 1 << row, 1, 1, 0, 0, 0, 0, 1 + row) for row in range(3)])
    assert lab.sear("fold", "--label", label, name).stdout == (f"t;f {weight}\n" if weight else "")


def test_of_many_events_only_cycles_has_the_ratios(lab):
    events = ["cycles", "instructions", *(f"e{row}" for row in range(2000))]
    made_up.write(lab / "many", [(event, "f", 1) for event in events[:2] * 9 + events])
    tables = json.loads(lab.sear("report", "--json", "many").stdout)["events"]
    assert [table["name"] for table in tables] == events
    assert [table["name"] for table in tables if "IPC" in table["rows"][0]] == ["cycles"]


def test_kept_code_with_no_bytes_is_refused(lab):
    name = made_up_file(lab, notes=[(0, "machine", "x86_64")], code=[(1, "zz", 16)])
    assert "its code is empty" in lab.sear("annotate", "-i", name, status=1).stderr
