"""Where an output goes, who may read it, and what is left when sear or its reader goes away."""

import os
import signal

import pytest

from lab import NOBODY, closed_pipe, wait_until


def is_opening_a_pipe(process):
    with open(f"/proc/{process.pid}/stat") as state, open(f"/proc/{process.pid}/comm") as name:
        return name.read() == "sear\n" and state.read().split()[2] == "S"


@pytest.mark.parametrize("verb", [["merge", "pipe", "-o", "out"], ["record", "-o", "pipe", "true"]])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_a_wait_for_a_pipe_and_leaves_no_file(lab, verb, number):
    lab.run("mkfifo", "pipe")
    process = lab.start(lab.program, *verb)
    wait_until(lambda: is_opening_a_pipe(process))
    process.send_signal(number)
    assert process.wait(20) == -number and os.listdir(lab.directory) == ["pipe"]


def test_a_strangers_link_is_replaced_and_their_pipe_refused(root_lab):
    lab = root_lab
    os.mkfifo(lab / "pipe")
    os.chown(lab / "pipe", NOBODY, NOBODY)
    assert "Permission denied" in lab.sear("fold", "-o", "pipe", input="a 1\n", status=1).stderr
    (lab / "link").symlink_to("/dev/null")
    lab.sear("fold", "-o", "link", input="a 1\n")
    assert (lab / "link").is_symlink()
    os.lchown(lab / "link", NOBODY, NOBODY)
    lab.sear("fold", "-o", "link", input="a 1\n")
    assert (lab / "link").read_text() == "a 1\n"


def test_modes(lab):
    lab.run("sh", "-c", "echo a 1 > in; touch private; chmod 600 private")
    longest = "x" * 255
    for verb, name, mode in [("fold", longest, 0o644), ("fold", "private", 0o600),
                             ("script", "samples", 0o600)]:
        lab.sear(verb, "in", "-o", name, umask=0o022)
        assert (lab / name).stat().st_mode & 0o777 == mode and (lab / name).read_text()


def test_standard_input_is_not_replaced(lab):
    result = lab.run("sh", "-c", 'echo a 1 > in; "$0" flame -o in < in', lab.program, status=1)
    assert "also the output" in result.stderr and (lab / "in").read_text() == "a 1\n"


def test_a_discarded_recording_leaves_the_commands_output_alone(lab):
    with open(os.devnull, "w") as nowhere:
        assert not lab.sear("record", "-qo", os.devnull, "echo", "hello", stdout=nowhere).stderr


@pytest.mark.parametrize("verb, written", [
    (["why", "true"], "why.html"), (["diff", "in", "in", "-o", "diff.svg"], "diff.svg"),
    (["flame", "--", "true"], "profile.sear"), (["top", "-d", "0.1", "sleep", "99"], "in")])
def test_a_reader_that_has_gone_costs_no_file_and_gets_no_complaint(lab, verb, written):
    (lab / "in").write_text("a 1\n")
    with closed_pipe() as pipe:
        said = lab.sear(*verb, stdout=pipe, status=128 + signal.SIGPIPE).stderr
    assert "cannot write" not in said and (lab / written).stat().st_size


def test_no_browser_is_run_as_root_under_sudo(root_lab):
    said = root_lab.sear("flame", "--open", input="a 1\n",
                         env={"SUDO_UID": "1234", "SUDO_GID": "55", "PATH": "/nowhere"}).stderr
    assert "open flame.html yourself" in said and "xdg-open" not in said
