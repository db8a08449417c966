"""Source and instructions, as text."""

import json
import os
import re
import time

import pytest

from lab import x86_only


def annotated(recording, *arguments):
    return json.loads(recording.view("annotate", "--json", *arguments))["functions"]


def counts_of(function):
    return {int(row["address"], 16): row["samples"] for row in function["instructions"]}


def record_ping(lab, *options):
    lab.copy("ping.c", "pong.c", "spin.h")
    lab.tool("gcc", "-O2", "-g", f"-I{lab.source('workload.h').parent}", "ping.c", "pong.c", "-o",
             "ping")
    return lab.record(*options, "./ping")


def test_every_instruction_of_libc_decodes_where_objdump_says(lab, programs):
    libc = lab.tool("gcc", "-print-file-name=libc.so.6").strip()
    theirs = re.findall(r"^ +(\w+):\t(\S+)", lab.tool(
        "objdump", "-dz", "--no-show-raw-insn", "-j", ".text", libc), re.M)
    ours = set(lab.run(programs / "decode-text", libc).stdout.split())
    assert len(theirs) > 200_000 and not {address for address, _ in theirs} - ours
    # objdump reads fwait as part of the instruction after it.
    assert len(ours) - len(theirs) == sum(
        name in ("fstsw", "fstcw", "fstenv", "fsave", "fclex", "finit") for _, name in theirs)


def test_counts_agree_with_perf_annotate(perf_lab):
    lab = perf_lab
    lab.run("perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock:u", "-F", "9999",
            "-o", "perf.data",
            lab.build("sorting.c"))
    functions = annotated(lab.recording("perf.data"))
    assert len(functions) >= 2
    for function in functions:
        # By address, since perf may know a function by another of its names.
        text = lab.run("perf", "annotate", "--stdio", "-n", "--dsos",
                       function["dso"].rpartition("/")[2], errors="replace").stdout
        theirs = {int(address, 16): int(count) for count, address in re.findall(
            r"^ +([1-9]\d*) +: +([0-9a-f]+):", text, re.M) if int(address, 16)
                  in counts_of(function)}
        assert theirs == {at: count for at, count in counts_of(function).items() if count}


def test_source_inlined_calls_targets_and_arrows(lab):
    recording = record_ping(lab)
    result = lab.sear("annotate", "ping")
    assert re.search(r"ping.c:8  BURN\(300000\);  \(ping_inner, inlined at line 13 of ping_outer",
                     result.stdout)
    assert "<pong>" in result.stdout and re.search(r"┌─*>(.*\n)+.*└─", result.stdout)
    assert "lands just after" in result.stderr
    assert "<clock_gettime@plt>" in lab.sear("annotate", "-i", lab.record(
        lab.build("three.c"), name="three.sear").name, "first").stdout
    [function] = annotated(recording, "ping_inner")
    assert function["symbol"] == "ping"
    assert sum(counts_of(function).values()) == function["samples"] > 100


def test_shares_by_line(lab):
    recording = record_ping(lab)
    shares = {int(line): float(share) for share, line in re.findall(
        r"([\d.]+) : +(\d+) +BURN", recording.view("annotate", "--source-only", "ping"))}
    assert shares == pytest.approx({8: 75, 14: 25}, abs=15)
    table = recording.view("report", "--no-children", "-g", "none", "--sort", "srcline")
    assert re.search(r"% +ping.c:8$", table, re.M) and re.search(r"% +ping.c:14$", table, re.M)


@x86_only
def test_either_syntax(lab):
    recording = record_ping(lab)
    assert re.search(r"imul +%r\w+, %r\w+", recording.view("annotate", "ping"))
    assert re.search(r"imul +r\w+, r\w+", recording.view("annotate", "-M", "intel", "ping"))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_changed_binary_is_refused(lab, build_id):
    """Its date says nothing: the changed one is older than the recording, and the copy is newer."""
    sources = ["ping.c", lab.source("pong.c"), f"-Wl,--build-id={build_id}"]
    lab.build(*sources, "-O1", output="other")
    recording = lab.record(lab.build(*sources))
    lab.move("ping", "recorded")
    lab.move("other", "ping")
    result = lab.sear("annotate", "ping", status=1)
    assert not result.stdout and "not the one that was recorded" in result.stderr
    (lab / "ping").write_bytes((lab / "recorded").read_bytes())
    assert annotated(recording, "ping")


def test_kept_code_needs_no_binary(lab):
    recording = record_ping(lab, "--keep-code")
    [before] = annotated(recording, "ping")
    (lab / "ping").unlink()
    lab.sear("merge", "-o", "merged.sear", "profile.sear")
    for name in ("profile.sear", "merged.sear"):
        [after] = annotated(lab.recording(name), "ping")
        assert counts_of(after) == counts_of(before)
        assert [row["text"] for row in after["instructions"]] == [
            row["text"] for row in before["instructions"]]
        assert all(row["line"] for row in after["instructions"] if row["samples"])


def test_a_changed_source_is_flagged_and_left_out(lab):
    recording = record_ping(lab)
    (lab / "ping.c").write_text("// new\n" * 40)
    os.utime(lab / "ping.c", (time.time() + 5,) * 2)
    text = recording.view("annotate", "ping")
    assert "ping.c has changed" in text and "// new" not in text and "ping.c:8" in text
    assert "// new" in recording.view("annotate", "--trust-source", "ping")


def test_source_as_people_save_it(lab):
    recording = record_ping(lab)
    clean = recording.view("annotate", "--source-only", "ping")
    source = (lab / "ping.c").read_bytes()
    (lab / "ping.c").write_bytes(b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n").rstrip())
    assert recording.view("annotate", "--source-only", "--trust-source", "ping") == clean
    (lab / "ping.c").write_bytes(source.replace(b"BURN", b"\x1b[2J"))
    assert r"\x1b[2J" in recording.view("annotate", "--trust-source", "ping")


@x86_only
def test_generated_code_comes_from_a_jitdump(lab):
    program = lab.build("toy_jit.c")
    [function] = annotated(lab.record(program, "loop"), "spinning")
    assert [row["text"].split()[0] for row in function["instructions"]] == [
        "mov", "dec", "jnz", "ret"]
    assert function["samples"] > 20 and not function["warnings"]


def test_names_that_cannot_be_annotated(lab):
    record_ping(lab)
    assert "only in what it calls" in lab.sear("annotate", "_start", status=1).stderr
    assert "ping_inner" in lab.sear("annotate", "ping_iner", status=1).stderr
