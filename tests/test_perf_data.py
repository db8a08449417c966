"""What perf records on this machine, and records that only newer kernels write."""

import json
import os
import random
import shutil
import struct

import pytest

from lab import PERF_RECORD


def perf_record(lab, *arguments):
    lab.run(*PERF_RECORD.split(), "-o", "perf.data", *arguments)
    return lab.recording("perf.data")


@pytest.mark.parametrize("options", [["--call-graph=dwarf"], ["--call-graph=dwarf", "-z"], ["-g"]],
                         ids=" ".join)
def test_stacks_from_perf(perf_lab, options):
    lab = perf_lab
    program = lab.build("three.c", *["-O0"] * (options == ["-g"]))
    recording = perf_record(lab, *options, "--", program)
    assert recording.count("second") > 20
    for stack in recording.through("second"):
        assert stack[-2:] == ("main", "second") and (stack[1] == "_start" or options == ["-g"])
    assert recording.info["samples"] == len(lab.run("perf", "script", "-F", "tid", "-G")
                                            .stdout.split())


def test_a_pipe_from_perf(perf_lab):
    lab = perf_lab
    perf = f"{PERF_RECORD} --call-graph=dwarf -o - {lab.build('three.c')}"
    assert ";main;second" in lab.run("sh", "-c", f"{perf} | {lab.program} fold").stdout


def test_a_rebuilt_binary_gives_no_names_but_the_cache_does(perf_lab):
    lab = perf_lab
    recording = perf_record(lab, "--", lab.build("three.c"))
    lab.build("three.c", "-Dsecond=impostor", "-O1")
    assert "second" in recording.view("fold")
    shutil.rmtree(lab / ".debug")
    text = recording.view("fold")
    assert "second" not in text and "impostor" not in text and "[three]" in text


def test_a_binary_with_no_build_id_gives_names_until_it_is_touched(perf_lab):
    recording = perf_record(perf_lab, "--", perf_lab.build("three.c", "-Wl,--build-id=none"))
    assert "third" in recording.view("fold")
    os.utime(perf_lab / "three", ns=((perf_lab / recording.name).stat().st_mtime_ns + 1000,) * 2)
    assert "third" not in recording.view("fold")


@pytest.mark.parametrize("fields", [[], ["-F", "comm,pid,tid,period,ip,sym,dso"], ["-F", "+pid"],
                                    ["--header", "--ns"], ["-F", "+srcline"], ["-F", "+misc"],
                                    ["-F", "comm,tid,time,period,event,ip,sym"]], ids=" ".join)
def test_script_text_folds_like_its_recording(perf_lab, fields):
    lab = perf_lab
    recording = perf_record(lab, "-g", "--", lab.build("three.c", "-O0"))
    (lab / "text").write_text(lab.run("perf", "script", *fields).stdout)

    def in_second(profile):
        return sum(weight for stack, weight in profile.fold().items()
                   if stack[0] == "three" and ";main;second" in ";".join(stack))

    assert in_second(lab.recording("text")) == in_second(recording) > 0


LOST, SAMPLE, LOST_SAMPLES, SWITCH, DEFERRED, ATTR, FEATURE = 2, 9, 13, 14, 22, 64, 80
IP, TID, TIME, CALLCHAIN, PERIOD = 1, 2, 4, 32, 256
KERNEL, USER_DEFERRED = 2**64 - 128, 2**64 - 640


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def made_up_pipe(attr_size=136):
    task, in_kernel = 7 << 32 | 7, 0xffffffff81000000
    attr = struct.pack("<II", 1, attr_size) + words(0, 1000, IP | TID | TIME | CALLCHAIN | PERIOD,
                                                    0, 1 << 18)
    return b"PERFILE2" + words(16) + b"".join([
        record(ATTR, attr.ljust(attr_size, b"\0")),
        record(1, words(task, 0x1000, 0x9000, 0) + b"/app\0\0\0\0" + words(task, 1), misc=2),
        *(record(SAMPLE, words(in_kernel, task, time, 500, 4, KERNEL, in_kernel, USER_DEFERRED, 77),
                 misc=1) for time in (10, 20)),
        record(DEFERRED, words(77, 2, 0x1100, 0x1201, task, 30))])


@pytest.mark.parametrize("attr_size", [64, 136, 512])
def test_deferred_callchains_and_future_attributes(lab, attr_size):
    (lab / "made").write_bytes(made_up_pipe(attr_size))
    (stack, weight), = lab.recording("made").fold().items()
    assert weight == 1000 and stack[-3:-1] == ("[app]", "[app]")


@pytest.mark.parametrize("system, shown", [(b"sched", "sched"), (b"two\nx", "two\\x0ax")])
def test_a_tracepoint_with_no_name_is_named_by_its_format(lab, system, shown):
    text = b"name: tick\nID: 9\n"
    tracing = b"".join([b"\x17\x08\x44tracing0.6\0", bytes(6), 2 * (b"\0" + words(0)),
                        struct.pack("<II", 0, 1), system, struct.pack("<xIQ", 1, len(text)), text])
    attr = struct.pack("<II", 2, 64) + words(9, 1, IP | TID, 0, 0, 0, 0)
    (lab / "made").write_bytes(b"PERFILE2" + words(16) + b"".join([
        record(ATTR, attr), record(FEATURE, words(1) + tracing),
        record(SAMPLE, words(0x1000, 7 << 32 | 7), misc=2)]))
    assert f"event      {shown}:tick" in lab.sear("info", "made").stdout


def test_losses_are_counted_once_and_what_a_filter_drops_is_none(lab):
    def lost(*records):
        (lab / "made").write_bytes(made_up_pipe() + b"".join(records))
        return lab.recording("made").info["lost"]

    in_ring, by_hardware = record(LOST, words(0, 5, 0, 40)), record(LOST_SAMPLES, words(2, 0, 41))
    summary, filtered = (record(LOST_SAMPLES, words(count, 0, 0), misc)
                         for count, misc in [(5, 0), (900, 1 << 15)])
    assert lost(filtered) == 0
    assert lost(summary, filtered) == lost(in_ring, summary) == 5
    assert lost(in_ring, by_hardware) == 7


def test_switches_are_said_to_be_only_counted(lab):
    (lab / "made").write_bytes(made_up_pipe() + record(SWITCH, words(7, 40)) * 3)
    assert "3 records, which are only counted" in lab.recording("made").view("info")


def test_the_made_up_time_of_an_off_cpu_sum_is_no_duration(lab):
    (lab / "made").write_bytes(made_up_pipe() + record(
        SAMPLE, words(0x1100, 7 << 32 | 7, 2**64 - 2**32, 500, 0), misc=2))
    made = lab.recording("made")
    assert made.info["samples"] == 3 and made.info["duration_ns"] == 20


def test_a_directory_is_refused_with_a_way_to_read_it(lab):
    assert "perf script -i DIRECTORY" in lab.sear("report", ".", status=1).stderr


def test_cut_and_damaged_files_never_crash(lab):
    lab.record("--", lab.build("three.c"))
    generator = random.Random(4)
    for name in ("x.data", "x.pb.gz"):
        lab.sear("export", "-o", name)
        whole = lab.run("zcat", "-f", name, text=False).stdout
        for _ in range(40):
            damaged = bytearray(whole[:generator.choice([None, generator.randrange(len(whole))])])
            for _ in range(4):
                near = generator.choice([min(len(damaged), 600), len(damaged)])
                damaged[generator.randrange(near)] = generator.randrange(256)
            (lab / "damaged").write_bytes(damaged)
            result = lab.sear("report", "damaged", status=None, errors="replace")
            assert result.returncode == 0 or (result.returncode == 1 and "sear" in result.stderr)


def test_an_unfinished_recording_keeps_its_samples(lab):
    recording = lab.record("--", lab.build("three.c"), name="x.data")
    contents = bytearray((lab / "x.data").read_bytes())
    start, size = struct.unpack_from("<QQ", contents, 40)
    contents[48:56] = bytes(8)
    (lab / "cut").write_bytes(contents[:start + size - 20])
    info = json.loads(lab.sear("info", "--json", "cut").stdout)
    assert recording.info["samples"] - info["samples"] in (0, 1) and not info["finished"]
