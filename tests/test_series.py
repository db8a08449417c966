"""record --every, and --push to a receiver that checks the request that Pyroscope documents."""

import base64
import http.server
import os
import re
import signal
import socket
import threading
import time
import urllib.parse

import pytest

from lab import wait_until


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        address = urllib.parse.urlsplit(self.path)
        self.server.requests.append((address.path, dict(urllib.parse.parse_qsl(address.query)),
                                     self.headers,
                                     self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def pieces(lab, stem="profile"):
    return [lab.recording(path.name) for path in sorted(lab.directory.iterdir())
            if re.fullmatch(re.escape(stem) + r"-\d{8}T\d{6}\.\d{3}Z\.sear", path.name)]


def test_the_pieces_stand_alone_and_add_up(lab):
    lab.sear("record", "--every", "0.3s", lab.build("split.c"), 1)
    found = pieces(lab)
    assert len(found) >= 2 and not (lab / "profile.sear").exists()
    lab.sear("merge", "-o", "all.sear", *[piece.name for piece in found])
    whole = lab.recording("all.sear")
    whole.assert_whole("main", "wide", "wide_leaf")
    assert whole.info["samples"] == sum(piece.info["samples"] for piece in found)
    assert whole.fold().total() == pytest.approx(1e9, rel=0.25)


def test_only_the_newest_are_kept_across_runs_and_no_other_file_goes(lab):
    others = ["a[1]-notes.sear", "a1-20200101T000000.000Z.sear", "a[1].sear"]
    for name in (*others, "a[1]-20200101T000000.000Z.sear"):
        lab.run("touch", name)
    said = lab.sear("record", "--every", "0.1s", "--keep", 2, "-o", "a[1].sear", "sleep", 1).stderr
    written = re.findall(r"wrote (\S+):", said)
    assert len(written) > 2 and [piece.name for piece in pieces(lab, "a[1]")] == written[-2:]
    assert all((lab / name).exists() for name in others)


def test_a_clock_that_was_set_back_costs_no_new_piece(lab):
    lab.run("touch", "profile-99990101T000000.000Z.sear")
    said = lab.sear("record", "--every", "1s", "--keep", 1, "true").stderr
    assert (lab / re.findall(r"wrote (\S+):", said)[-1]).exists()


def test_a_service_that_is_stopped_writes_its_last_piece(lab):
    target = lab.start(lab.build("split.c"), 1000)
    recorder = lab.start(lab.program, "record", "--every", "0.2s", "-p", target.pid)
    wait_until(lambda: pieces(lab))
    recorder.send_signal(signal.SIGSTOP)
    before = len(pieces(lab))
    recorder.send_signal(signal.SIGTERM)
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(60) == 0 and len(pieces(lab)) > before and target.poll() is None


def test_waits_are_in_the_pieces(lab):
    lab.sear("record", "--every", "0.3s", "--off-cpu", lab.build("causes.c"), "sleep", 1)
    lab.sear("merge", "-o", "all.sear", *[piece.name for piece in pieces(lab)])
    stacks = lab.recording("all.sear").fold("--view", "off-cpu")
    assert 0.4e9 < sum(ns for stack, ns in stacks.items() if "back_off" in stack) < 1.2e9


def test_each_piece_is_pushed_as_documented(lab, server):
    started = time.time()
    lab.sear("record", "--every", "0.4s", "--push", server.url, "--label", "env=a b&c",
             "--label", "zone=west", lab.build("split.c"), 0.8, env={"PYROSCOPE_TENANT_ID": "team"})
    found = [piece for piece in pieces(lab) if piece.info["samples"]]
    assert len(server.requests) == len(found) > 1
    for (path, query, headers, body), piece in zip(server.requests, found):
        assert (path, query["name"], query["format"]) == \
            ("/ingest", "split{env=a b&c,zone=west}", "pprof")
        assert int(started) <= int(query["from"]) <= int(query["until"]) <= time.time()
        assert headers["X-Scope-OrgID"] == "team" and "Authorization" not in headers
        (lab / "body").write_bytes(body)
        assert lab.recording("body").fold().total() == piece.fold().total()


@pytest.mark.parametrize("secrets, header", [
    ({"PYROSCOPE_AUTH_TOKEN": "hush"}, "Bearer hush"),
    ({"PYROSCOPE_BASIC_AUTH_USER": "me", "PYROSCOPE_BASIC_AUTH_PASSWORD": "hush"},
     "Basic " + base64.b64encode(b"me:hush").decode())], ids=["token", "password"])
def test_credentials_go_to_the_server_and_nowhere_else(lab, server, secrets, header):
    result = lab.sear("record", "--push", server.url, "sh", "-c",
                      f"env; {lab.build('split.c')} 0.1", env=secrets)
    assert [request[2]["Authorization"] for request in server.requests] == [header]
    assert "hush" not in result.stdout + result.stderr + pieces(lab)[0].view("info", "--json")


@pytest.mark.parametrize("statuses, tries, warning", [
    ([503, 429], 3, None), ([503] * 9, 5, "answered 503"), ([401], 1, "answered 401")])
def test_retries_are_bounded_and_only_for_what_may_pass(lab, server, statuses, tries, warning):
    server.statuses = list(statuses)
    said = lab.sear("record", "--push", server.url, lab.build("split.c"), 0.1).stderr
    assert len(server.requests) == tries
    assert warning in said if warning else "not pushed" not in said


def test_a_server_that_never_answers_holds_nothing_up(lab):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        recorder = lab.start(lab.program, "record", "--every", "0.1s", "--push",
                             f"http://127.0.0.1:{mute.getsockname()[1]}",
                             lab.build("split.c"), 1000)
        next(line for line in recorder.stderr if "not pushed: too many are waiting" in line)
        assert len(pieces(lab)) > 30
        recorder.terminate()
        assert "the recording ended first" in recorder.communicate(timeout=60)[1]


@pytest.mark.parametrize("arguments, status, words", [
    (["--keep", 3], 2, "--keep goes with --every"),
    (["--every", "1s", "-o", "no/such.sear"], 125, "No such file"),
    (["--push", "127.0.0.1:1"], 125, "such as http://"),
    (["--push", "http://me:hush@127.0.0.1:1"], 125, "PYROSCOPE_BASIC_AUTH_USER"),
    (["--push", "http://127.0.0.1:1", "--label", "a=b,c"], 125, "NAME=VALUE")])
def test_mistakes_are_refused_before_anything_runs(lab, arguments, status, words):
    said = lab.sear("record", *arguments, "touch", "ran", status=status).stderr
    assert words in said and "hush" not in said and not list(lab.directory.iterdir())


def test_ended_programs_and_containers_are_let_go(root_lab):
    """Each copy is a new binary, in a mount namespace of its own."""
    lab = root_lab
    lab.build("three.c")
    script = ("for i in $(seq 700); do cp /bin/sleep nap$i; unshare -m ./nap$i 0.004; done;"
              "./three; sleep 0.3; grep -o '/nap[0-9]*' /proc/$PPID/maps | sort -u | wc -l;"
              "ls /proc/$PPID/fd | wc -l")
    recording = lab.record("sh", "-c", script)
    mapped, descriptors = map(int, recording.result.stdout.split()[-2:])
    assert 0 < mapped < 600 and descriptors < 600 + 4 * os.cpu_count()
    assert recording.count("first") > 0


def test_names_stay_right_when_their_tables_start_afresh(root_lab):
    """Each path is a new string, and there are more of them than sear holds."""
    (root_lab / "ask.c").write_text("""#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) int ask(int i) { char s[32]; sprintf(s, "/no/%d", i); return !chdir(s); }
int main(void) {
    for (int i = 0; i < 400000; i++) if (ask(i) || (i % 500 == 0 && usleep(1000))) return 1;
}""")
    root_lab.sear("record", "--every", "0.2s", "-e", "syscalls:sys_enter_chdir", "--call-graph",
                  "none", root_lab.build("ask.c"))
    found = pieces(root_lab)
    assert sum(piece.info["samples"] for piece in found) > 300000
    assert all("chdir" in stack[-1] for piece in found for stack in piece.stacks)
    assert "/no/399999" in "".join(piece.view("script") for piece in found[-2:])
