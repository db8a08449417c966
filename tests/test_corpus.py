"""Recordings that other people's tools made, and their known answers."""

import csv
import json
import os
import re
import subprocess
from collections import Counter

import pytest

from lab import ROOT, needs

CORPUS = ROOT.parent / "shared/corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason=f"needs the corpus, in {CORPUS}")


def sear(lab, *arguments, **options):
    return lab.tool(lab.program, *arguments, errors="replace", **options)


def recordings():
    with open(CORPUS / "perf-data/SAMPLES.tsv") as table:
        return [(CORPUS / "perf-data" / row["file"], int(row["sample_records"]))
                for row in csv.DictReader(table, delimiter="\t")]


def test_every_recording_has_all_its_samples(lab):
    for path, count in recordings():
        assert json.loads(sear(lab, "info", "--json", path))["samples"] == count, path.name
        with subprocess.Popen(["gzip", "-1c", path], stdout=subprocess.PIPE) as pipe:
            piped = json.loads(sear(lab, "info", "--json", "-", stdin=pipe.stdout))
        assert piped["samples"] == count, path.name


BY_MODULE = ["--stdio", "--no-children", "-g", "none", "-s", "dso", "--show-total-period", "-t\t"]
# perf 6.1 exits happily from these, having stopped at a record that it does not know.
MISREAD_BY_PERF = {"lpd-sleep.compressed2.pipe.data", "quipper-piped.intel_pt-4.14.data"}
# Here perf has no module for some addresses that the recording maps to the kernel.
KERNEL_UNKNOWN_TO_PERF = {"hiperf-armv7-callchain.data", "quipper-lost_samples-4.4.data",
                          "simpleperf-arm64-jit-symbols.data"}


def periods_by_module(report, kernel_names):
    events = []
    for part in report.split("# Samples: ")[1:]:
        periods = Counter()
        for row in re.findall(r"^[^#\n]*\t.*", part, re.M):
            _, period, *_, module = (cell.strip() for cell in row.split("\t"))
            periods["kernel" if module in kernel_names else module] += int(period)
        events += [periods] if periods else []
    return events


@needs("perf")
def test_totals_and_modules_agree_with_perf(lab):
    compared = 0
    for path, _ in recordings():
        theirs = lab.run("perf", "report", "-f", "--no-group", "--no-branch-stack", "--no-itrace",
                         "-i", path, *BY_MODULE, status=None, as_user=False, errors="replace")
        if theirs.returncode or not theirs.stdout or path.name in MISREAD_BY_PERF:
            continue
        kernel = ["[kernel.kallsyms]", "[kernel.vmlinux]",
                  *["[unknown]"] * (path.name in KERNEL_UNKNOWN_TO_PERF)]
        ours = sear(lab, "report", path, *BY_MODULE)
        assert periods_by_module(ours, kernel) == periods_by_module(theirs.stdout, kernel), path
        compared += 1
    assert compared >= 40


@needs("perf")
def test_branches_agree_with_perf(lab):
    arguments = ["report", "-i", CORPUS / "perf-data/autofdo-skylake-lbr32.data", "--stdio", "-b",
                 "-n", "-t\t", "-s", "mispredict"]
    ours, theirs = (sorted(re.findall(r"^[^#\n]*\t *(\d+) *\t *(\S+)", report, re.M))
                    for report in (sear(lab, *arguments), lab.tool("perf", *arguments, "-f")))
    assert ours == theirs and len(ours) == 2


@pytest.mark.parametrize("name, verb, text", [
    ("quipper-intel_pt-4.14", "info", "Intel PT, was skipped"),
    ("pm-unfinished-recording", "info", "cut short"),
    ("perfparser-parallel-dwarf-zstd", "script", "prev_comm="),
    ("simpleperf-arm64-jit-symbols", "fold", ";__start_thread;__pthread_start;")])
def test_what_recordings_hold_besides_samples(lab, name, verb, text):
    assert text in sear(lab, verb, CORPUS / f"perf-data/{name}.data")


def weights(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[stack] += int(weight)
    return stacks


# FlameGraph drops a last sample that no blank line follows. inferno keeps it, and so does sear.
WITH_LAST_SAMPLE = ("dd-stacks", "iperf", "java-stacks-01", "mirageos", "numa", "vertx")
# Names that the expected stacks cut short, and which sear keeps whole.
CUT_SHORT = {
    "js-stacks": (r"(?<=Bar)\(\?:.*\)|(?<=\\)['\"]", ""),
    "vertx": (r"\[libc-2.15.so.*?\]", " "),
    "std-function": (r"operator\(\)", "operator"),
    "single-event": (r"GcBox\$LT\$T\$GT\$::new::[^;]*", "GcBox<T>::new::_{{closure}}"),
}


def test_folded_script_text_is_as_expected(lab):
    answers = sorted((CORPUS / "perf-script/expected").iterdir())
    assert len(answers) > 70
    for answer in answers:
        name, option = answer.stem.replace("inferno-example", "flamegraph-example").split(
            "-collapsed")
        command = ["fold", CORPUS / f"perf-script/{name}.txt", *["-" + option] * bool(option)]
        text = sear(lab, *command)
        if "single-line" in name:  # inferno adds cycles:u to cycles; sear keeps events apart.
            text += sear(lab, *command, "--event=cycles")
        for part, (whole, cut) in CUT_SHORT.items():
            text = re.sub(whole, cut, text, flags=re.M) if part in name else text
        ours, expected = weights(text), weights(answer.read_text())
        assert not expected - ours, answer.name
        assert len(ours - expected) == any(part in name for part in WITH_LAST_SAMPLE), answer.name


def test_all_script_text_is_understood(lab):
    for path in (CORPUS / "perf-script").glob("*.txt"):
        result = lab.sear("fold", path, as_user=False, errors="replace")
        assert result.stdout and "could not" not in result.stderr, path.name


def test_folded_files_keep_their_totals(lab):
    def total(text):
        return sum(map(float, re.findall(r"^[^#\n].* (\d+\.?\d*)\s*$", text, re.M)))

    for path in (CORPUS / "folded").iterdir():
        if "utf16" not in path.name:
            assert total(sear(lab, "fold", path)) == pytest.approx(total(path.read_text())), path


@needs("go")
def test_pprof_files_agree_with_pprof(lab):
    for path in (CORPUS / "other/pprof").iterdir():
        top = lab.tool("go", "tool", "pprof", "-top", "-unit=ns", "-symbolize=none", path,
                       env={"GOCACHE": os.fspath(lab / "go")})
        own, name = re.search(r"cum%\n *(\d+)ns +\S+ +\S+ +\S+ +\S+ +(\S+)", top).groups()
        stacks = weights(sear(lab, "fold", path))
        assert stacks.total() == int(re.search(r"of (\d+)ns total", top)[1])
        assert int(own) == sum(weight for stack, weight in stacks.items()
                               if stack.split(";")[-1] == name)
