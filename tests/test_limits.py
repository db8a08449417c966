"""Small files that ask for a great deal, each under a cap on memory and on CPU time."""

import gzip
import resource
import struct

import pytest

import made_up
from fuzz.seeds import rich_perf_pipe
from test_perf_data import ATTR, made_up_pipe, record, words

MB = 1 << 20
EXPANDS, DEEP = "expands to over 1,000 times its size", "a stack of over 1,000,000 frames"
SIMPLE = {"events": [("e",)], "modules": [("app",)], "functions": [("f", 1)], "locations": [(1,)],
          "frames": [(1,)], "stacks": [(0, 1)], "threads": [(7, 7, "t")], "samples": [(1, 1, 1, 1)]}
PIPE_HEADING = made_up_pipe()[:16 + 144]


def recording(*more_chunks, **tables):
    return made_up.HEADER + made_up.packed(made_up.chunk(**SIMPLE | tables)) + b"".join(more_chunks)


def repeated(start, text, megabytes):
    """Members of a gzip file may be joined, which saves compressing them all."""
    return gzip.compress(start) + gzip.compress(text * (MB // len(text))) * megabytes


def chain(length, *rest):
    return [(row, *rest) for row in range(length)]


def forks():
    task = 7 << 32 | 7
    packed = made_up.packed(b"".join([
        *(record(1, words(task, page << 12, 4096, 0) + b"/app\0\0\0\0" + words(task, 1), misc=2)
          for page in range(10000)),
        *(record(7, words(*[7 << 32 | pid] * 2, 2, task, 2)) for pid in range(8, 10000))]))
    return PIPE_HEADING + b"".join(record(81, packed[at:at + 60000])
                                   for at in range(0, len(packed), 60000))


def shared_ids():
    entry = bytes(64) + words(0, MB)
    return (b"PERFILE2" + words(104, len(entry), 104, 10000 * len(entry)) + bytes(64) +
            entry * 10000).ljust(MB, b"\1")


PAST_A_LIMIT = {
    "samples": (EXPANDS, lambda: recording(
        made_up.packed(made_up.section(15, 10 * MB, bytes(10 * MB))) * 100)),
    "chunks": (EXPANDS, lambda: recording(
        made_up.packed(made_up.section(99, 0, bytes(8 * MB))) * 1000)),
    "threads times frames": (EXPANDS, lambda: recording(
        stacks=chain(20000, 1), threads=[(tid, tid, "t") for tid in range(20000)],
        samples=[(0, 1, 20000, 1 + thread) for thread in range(20000)])),
    "a shared name": (EXPANDS, lambda: recording(functions=[("f" * MB, 1)] * 10000)),
    "inlining": (DEEP, lambda: recording(
        locations=[(1, 0, 0, row) for row in range(1000)], frames=[(1000,)],
        stacks=chain(1001, 1))),
    "labels": ("over 4,096 fields", lambda: recording(labels=chain(4097, "a"))),
    "weights": ("more than 2^64", lambda: recording(samples=[(1, 2**62, 1, 1)] * 4)),
    "a huge count": ("malformed", lambda: recording(
        made_up.packed(made_up.section(15, 2**40, b"0")))),
    "perf records": (EXPANDS, lambda: PIPE_HEADING + record(
        81, made_up.packed(record(99, b"") * 4 * MB)) * 5),
    "perf events": ("over 16,384 events", lambda: PIPE_HEADING + record(ATTR, bytes(64)) * 17000),
    "perf forks": (EXPANDS, forks),
    "perf ids": ("header is cut or damaged", shared_ids),
    "pprof stack": (EXPANDS, lambda: repeated(
        b"\x0a\x00" + b"\x32\x00" * 70 + b"\x12" + made_up.number(32 * MB), b"\x08\x01", 32)),
    "folded lines": (EXPANDS, lambda: repeated(b"", b"a 1\n", 40)),
    "folded frames": (DEEP, lambda: repeated(b"", b"a;", 8) + gzip.compress(b"a 1\n")),
    "an endless line": ("line 2 is longer than 64 MB", lambda: repeated(b"a 1\n", b"x", 10000)),
    "script frames": (DEEP, lambda: repeated(b"a 1 1.0: 1 e:\n", b"\t1 f (a)\n", 10000)),
    "script fields": ("over 4,096 fields", lambda: b"a 1 1.0: 1 e: " + b"x=1 " * 5000),
    "bpftrace frames": (DEEP, lambda: repeated(b"@[\n", b"    f\n", 10000)),
}


@pytest.fixture
def capped(lab, programs):
    """AddressSanitizer reserves terabytes, so it is asked to keep the cap itself."""
    is_sanitized = b"__asan_init" in (programs / "sear").read_bytes()
    lab.environment["ASAN_OPTIONS"] += ":hard_rss_limit_mb=2000:quarantine_size_mb=16"

    def set_caps():
        resource.setrlimit(resource.RLIMIT_CPU, (60 if is_sanitized else 10,) * 2)
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (1024 * MB,) * 2)

    def run(contents, *arguments, is_piped=False, **options):
        if is_piped:
            return lab.sear(*arguments, "-", input=contents, text=False, preexec_fn=set_caps,
                            **options)
        (lab / "input").write_bytes(contents)
        return lab.sear(*arguments, "input", preexec_fn=set_caps, **options)

    return run


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(capped, name):
    reason, make = PAST_A_LIMIT[name]
    assert reason in capped(make(), "report", status=1).stderr


def test_gzip_through_a_pipe_is_weighed_as_it_came(capped):
    bomb = PAST_A_LIMIT["folded lines"][1]()
    assert EXPANDS.encode() in capped(bomb, "report", is_piped=True, status=1).stderr


def test_deep_stacks_that_share_their_frames_are_within_the_limits(capped):
    """Each of 200 threads has 2,000 frames and 100 leaves, out of 200,000 stacks in all."""
    samples = [(0, 1, 2001 + leaf, 1 + thread) for thread in range(200) for leaf in range(100)]
    more_stacks = made_up.section(9, 200000, bytes(200000), b"\2" * 200000)
    assert '"samples": 20000' in capped(recording(
        made_up.packed(more_stacks), stacks=chain(2000, 1) + [(2000, 1)] * 100, samples=samples,
        threads=[(tid, tid, "t") for tid in range(200)]), "info", "--json").stdout


def test_the_deepest_stack_is_read_whole(capped):
    text = "a;" * 999999 + "b 1\n"
    assert capped(text.encode(), "fold").stdout == text


def test_many_modules_with_notes(capped):
    rows = range(1, 50001)
    text = capped(recording(
        modules=[(f"m{row}",) for row in rows], notes=[(row, "problem", "lost") for row in rows],
        functions=[("f", row) for row in rows], locations=[(row,) for row in rows],
        frames=[(row,) for row in rows]), "info").stdout
    assert text.count(" lost\n") >= len(rows)


def test_a_fact_that_is_repeated_is_kept_once(capped):
    fact = record(80, words(5) + struct.pack("<I", 4) + b"6.1\0")
    assert capped(made_up_pipe() + fact * 1000, "info").stdout.count(" 6.1\n") == 1


def test_a_malformed_tracepoint_format_costs_only_its_own_fields(capped):
    damaged = rich_perf_pipe().replace(b"REC->ret", b"1000 % 0").replace(b"comm[4];", b"comm[4]\"")
    assert " path=abc ret=-2" in capped(damaged, "script").stdout


def test_weights_too_large_for_a_trace_are_clipped(capped):
    assert '"ts":18446744073709551.615' in capped(
        f"a {2**63}".encode(), "export", "--format", "chrome").stdout
