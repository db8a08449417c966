"""A target chooses the files that sear opens. All of it happens in scratch directories."""

import http.server
import os
import random
import re
import struct
import threading
import time

import pytest

from lab import NO_LEAK_CHECK, NOBODY, wait_until


@pytest.mark.parametrize("plant, words", [
    (f"echo '10000000 100 planted' > $map; chown {NOBODY} $map", "another user owns it"),
    ("echo '10000000 100 planted' > canary; ln -s $(pwd -P)/canary $map", "it is a link"),
    ("mkfifo $map", "not a regular file"),
    ("echo '10000000 100 planted' > $map; touch -d yesterday $map", "older than the process"),
    ("echo '10000000 100 planted' > $map", None),
], ids=["owner", "link", "fifo", "stale", "genuine"])
def test_perf_maps_are_checked(root_lab, plant, words):
    root_lab.build("toy_jit.c")
    recording = root_lab.record("unshare", "--mount", "sh", "-c",
                                "mount -t tmpfs none /tmp; mkdir -p $PWD; cp toy_jit $PWD;"
                                f"cd $PWD; map=/tmp/perf-$$.map; {plant}; exec ./toy_jit none")
    assert recording.count("for_a") > 100
    assert (recording.count("planted") > 0) == (words is None)
    assert words is None or words in recording.view("info")


@pytest.mark.parametrize("escape", ["absolute", "dots", "fifo", "inside"])
def test_a_target_cannot_lead_sear_out_of_its_root(root_lab, escape):
    lab = root_lab
    (lab / "jail").mkdir()
    lab.build("three.c", "-static", output="jail/three")
    lab.tool("objcopy", "--only-keep-debug", "jail/three", "three.debug")
    lab.tool("objcopy", "--strip-all", "--add-gnu-debuglink=three.debug", "jail/three")
    lab.move("three.debug", "jail/canary" if escape == "inside" else "canary")
    if escape == "fifo":
        os.mkfifo(lab / "jail/three.debug")
    else:
        (lab / "jail/three.debug").symlink_to(
            {"absolute": lab / "canary", "dots": "../canary", "inside": "/canary"}[escape])
    lab.run("strace", "-f", "-y", "-o", "calls", "-e", "trace=openat,openat2", lab.program,
            "record", "chroot", "jail", "/three", env=NO_LEAK_CHECK)
    assert f"<{lab / 'canary'}>" not in (lab / "calls").read_text()
    assert (lab.recording().count("first") > 0) == (escape == "inside")
    assert lab.recording().info["complete"] > 150


def test_split_dwarf_that_is_a_fifo_does_not_hang(lab):
    lab.build("three.c", "-c", "-gsplit-dwarf", output="three.o")
    lab.tool("gcc", "three.o", "-o", "three")
    (lab / "three.dwo").unlink()
    os.mkfifo(lab / "three.dwo")
    lab.record("./three", timeout=20).assert_whole("main", "first")


def test_a_link_at_the_output_is_replaced_and_not_followed(lab):
    lab.run("sh", "-c", "echo kept > canary; ln -s canary profile.sear; ln -s canary out.svg")
    lab.sear("flame", "-o", "out.svg", "--", "true")
    assert (lab / "canary").read_text() == "kept\n" and not (lab / "out.svg").is_symlink()


def sections_of(lab, program):
    rows = re.findall(r"\] (\S+) +\S+ +\w+ (\w+) (\w+)", lab.tool("readelf", "-SW", program))
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows[1:]}


def test_damaged_binaries_cost_only_their_names(lab):
    program = lab.build("frames.c")
    image = (lab / program).read_bytes()
    # What the loader never reads: everything after the segments, and the unwind tables.
    sections = sections_of(lab, program)
    tail = sections[".comment"][0]
    spans = [(tail, len(image) - tail), sections[".eh_frame"], sections[".eh_frame_hdr"],
             sections[".debug_info"], sections[".debug_abbrev"], sections[".debug_line"]]
    chance = random.Random(1)
    for index in range(36):
        damaged = bytearray(image[:chance.randrange(tail, len(image))] if index < 6 else image)
        start, size = spans[index % len(spans)]
        for _ in range(0 if index < 6 else 12):
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        (lab / f"damaged{index}").write_bytes(damaged)
        (lab / f"damaged{index}").chmod(0o755)
    recording = lab.record("sh", "-c", "for it in ./damaged*; do $it recurse 3; done; ./frames"
                           " with_31k", env=NO_LEAK_CHECK)
    assert sum("/damaged" in module["path"] for module in recording.info["modules"]) == 36
    recording.assert_whole("main", "with_31k")


def test_a_section_that_claims_to_be_huge(lab):
    program = lab.build("three.c", "-gz")
    image = bytearray((lab / program).read_bytes())
    struct.pack_into("<Q", image, sections_of(lab, program)[".debug_info"][0] + 8, 1 << 45)
    (lab / program).write_bytes(image)
    recording = lab.record(program)
    recording.assert_whole("main", "first")
    assert ".debug_info cannot be decompressed" in recording.view("info")


def test_a_file_that_shrinks_while_it_is_being_read(lab):
    lab.build("frames.c")
    lab.tool("objcopy", "--only-keep-debug", "frames", "frames.debug")
    lab.tool("objcopy", "--strip-all", "--add-gnu-debuglink=frames.debug", "frames")
    (lab / "frames.debug").chmod(0o666)
    recording = lab.record("sh", "-c", "./frames with_31k; sleep 0.6; : > frames.debug;"
                           "./frames with_33k")
    assert recording.count("with_31k") > 50 and recording.info["finished"]
    assert recording.module("/frames")["samples"] > 150


class SymbolServer(http.server.ThreadingHTTPServer):
    """On loopback. It serves `body` for one build ID, or stalls if that is None."""

    def __init__(self, build_id):
        super().__init__(("127.0.0.1", 0), Handler)
        self.path, self.body, self.requests = f"/buildid/{build_id}/debuginfo", None, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.body is None:
            self.server.closing.wait(60)
            return
        self.send_response(200 if self.path == self.server.path else 404)
        self.send_header("Content-Length", len(self.server.body))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(lab):
    lab.build("three.c", output="full")
    lab.tool("strip", "full", "-o", "three")
    with SymbolServer(lab.build_id("three")) as server:
        threading.Thread(target=server.serve_forever).start()
        lab.environment |= {"DEBUGINFOD_URLS": server.url, "DEBUGINFOD_TIMEOUT": "2"}
        yield server
        server.closing.set()
        server.shutdown()


def test_no_server_is_asked_without_the_option(lab, server):
    lab.sear("flame", "-o", "out.svg", "--", "./three")
    lab.sear("report", "--symbols", ".")
    assert server.requests == []


def test_debuginfod_names_a_recording_then_or_later(lab, server):
    server.body = (lab / "full").read_bytes()
    assert "main;first" in lab.record("./three").view("fold", "--debuginfod")
    assert server.path in server.requests
    lab.record(f"--debuginfod={server.url}", "./three").assert_whole("main", "first")


def test_a_stalled_server_is_given_up_on(lab, server):
    lab.record("./three")
    started = time.monotonic()
    assert "debuginfod" in lab.sear("fold", "--debuginfod").stderr
    assert time.monotonic() - started < 20 and len(set(server.requests)) == 1


def test_a_download_after_recording_can_be_interrupted(lab, server):
    recorder = lab.start(lab.program, "record", "--debuginfod", "./three",
                         env={"DEBUGINFOD_TIMEOUT": "100"})
    wait_until(lambda: server.requests)
    recorder.terminate()
    assert "as asked" in recorder.communicate(timeout=30)[1]
    assert lab.recording().info["samples"] > 0


def test_a_wrong_file_from_the_server_is_not_used(lab, server):
    server.body = (lab / lab.build("three.c", "-Dfirst=impostor", output="other")).read_bytes()
    lab.record("./three")
    result = lab.sear("fold", "--debuginfod")
    assert "impostor" not in result.stdout and "sent the wrong file" in result.stderr
