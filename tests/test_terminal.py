"""report, annotate and top, driven through tmux."""

import os
import re
import signal
import unicodedata

import pytest

from lab import wait_until
from tmux import Terminal

BAR = r"\? Help q Quit\Z"
FOLDED = """app;main;parse;read 500
app;main;parse;memcpy 300
app;main;draw;memcpy 150
helper;idle 50
"""


@pytest.fixture
def terminal(lab):
    (lab / "app.folded").write_text(FOLDED)
    with Terminal(lab) as terminal:
        yield terminal


def open_report(terminal, arguments="app.folded"):
    terminal.type(f"sear report {arguments}")
    return terminal.shows(BAR)


def chosen(name):
    """In a styled picture: the cursor, which is in reverse video, is on this."""
    return rf"\x1b\[(\d+;)*7m(?:\x1b\[[34]9m|[^\x1b])*{name}"


def test_the_table_and_its_header(lab, terminal):
    recording = lab.record(lab.build("three.c"))
    lines = open_report(terminal, "profile.sear").splitlines()
    assert len(lines) == 24
    assert re.match(rf"{recording.info['samples']} samples, 0 lost, [\d.]+% whole stacks.*"
                    r"; (\d+% user, \d+% kernel|user space only)$", lines[1])
    terminal.shows(r"Overhead.* Children +Command +Shared Object +Symbol",
                   r"^\+ +[23]\d\.\d\d% +[23]\d\.\d\d% +three +three +\[\.\] second$")


def test_enter_opens_callers_or_callees(terminal):
    open_report(terminal)
    terminal.press("Down", "Enter")
    terminal.shows(r"^- +45.00%.* memcpy\n +30.00% +\+ parse\n +15.00% +\+ draw$")
    terminal.press("Down", "Enter")
    terminal.shows(r"30.00% +- parse\n +30.00% +main$")
    terminal.press("/", *"parse", "Enter", "c", "Home", "Enter")
    terminal.shows(r"80.00%.* parse\n +50.00% +read\n +30.00% +memcpy$", "callees")


def test_search_and_sorting(terminal):
    open_report(terminal)
    terminal.press("/", *"MEMx", "BSpace")
    terminal.shows("memcpy", absent="read$")
    terminal.press("Escape")
    terminal.shows("read$", BAR)
    terminal.press("s", "Down", "Enter")
    terminal.shows(r"Children▾.*\n.* 95.00%.* app$")
    terminal.press("s", "Home", *["Down"] * 6, "Enter")
    terminal.shows(r"100.00% +\[unknown\]$", absent="memcpy")


def test_zooming_into_a_thread_and_a_module(lab, terminal):
    lab.record("sh", "-c", f"{lab.build('three.c')}; {lab.build('ping.c', lab.source('pong.c'))}")
    open_report(terminal, "profile.sear")
    terminal.press("t")
    threads = terminal.shows("All threads", " three$").split("All threads")[1].splitlines()
    row = next(i for i, line in enumerate(threads) if "three" in line)
    terminal.press("Home", *["Down"] * row, "Enter")
    terminal.shows("second", "libc.so", absent=r"\] ping")
    terminal.press("d")
    terminal.shows("second", "in three", absent="libc.so")
    terminal.press("Escape")
    terminal.shows("libc.so", absent=r"\] ping")
    terminal.press("Escape")
    terminal.shows("second", r"\] ping")


def test_switching_the_view(lab, terminal):
    lab.record("--off-cpu", "sh", "-c", f"{lab.build('three.c')}; sleep 0.2")
    assert re.search(r"wall$", open_report(terminal, "profile.sear").splitlines()[0])
    terminal.shows(r"\[sleep\]")
    terminal.press("e", "Home", "Enter")
    terminal.shows("second", "cpu-clock", absent=r"\[sleep\]")


def test_the_flame_graph_and_its_zoom(terminal):
    open_report(terminal)
    terminal.press("f")
    text = terminal.shows(r"▏memcpy.*▏memcpy.*▏read.*\n▏draw.*▏parse.*\n▏main.*\n▏app.*\n▏all$",
                          "95.00% in all, 0.00% itself:  main")
    assert re.search(r"^▏draw +▏", text, re.M).group().index("▏", 1) == 12  # 15% of 80 columns
    terminal.press("Up", "Enter")
    terminal.shows(r"^▏memcpy {23}▏read\n▏parse$", "80.00% in all", absent="draw")
    terminal.press("Escape")
    terminal.shows("draw")


def test_the_mouse_picks_rows_and_keys(terminal):
    lines = open_report(terminal).splitlines()
    row = next(i for i, line in enumerate(lines) if "memcpy" in line)
    terminal.click(row, 30)
    terminal.shows(chosen("memcpy"), styled=True)
    terminal.click(row, 30)
    terminal.shows(r"15.00% +\+ draw")
    terminal.click(23, lines[23].index("Help"))
    terminal.shows("^Help")


@pytest.mark.parametrize("columns, rows", [(140, 40), (30, 6), (2, 2)])
def test_any_size(terminal, columns, rows):
    open_report(terminal)
    terminal.tmux("resize-window", "-x", columns, "-y", rows)
    if columns > 80:
        wait_until(lambda: len(terminal.shows(BAR).splitlines()) == rows)
    terminal.press("Down", "Enter", "?", "q", "f", "Up", "Up", "Enter", "f", "End", "NPage", "Home")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    wait_until(lambda: len(terminal.shows(BAR, "50.00%.* read$").splitlines()) == 24)


def test_wide_characters_line_up_and_control_bytes_stay_text(lab, terminal):
    (lab / "odd.folded").write_bytes(
        "日本語;main;関数 30\nplain;main;leaf 20\n".encode() + b"x;\x1b]2\x07\x1b[2J\x9b\xc2\x9b 10\n"
        + f"y;{'長' * 90} 5\n".encode())
    terminal.tmux("pipe-pane", "cat > sent")
    text = open_report(terminal, "odd.folded")

    def column_of(name):
        before = re.search(rf"^(.*){name}$", text, re.M)[1]
        return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in before)

    assert column_of("関数") == column_of("leaf")
    assert r"\x1b]2\x07\x1b[2J\x9b\xc2\x9b" in text and re.search("長… ?$", text, re.M)
    terminal.press("f")
    terminal.shows("▏関数", r"▏\\x1b")
    sent = wait_until(lambda: b"itself" in (data := (lab / "sent").read_bytes()) and data)
    assert b"\x1b]" not in sent and b"\x07" not in sent and b"\xc2\x9b" not in sent


def test_no_color(terminal):
    colour = r"\x1b\[(\d+;)*[34][0-8][;m]"
    open_report(terminal)
    terminal.shows(colour, styled=True)
    terminal.press("q")
    terminal.shows(absent=BAR)
    terminal.type("NO_COLOR=1 sear report app.folded")
    terminal.shows(BAR)
    terminal.shows(chosen("read"), absent=colour, styled=True)
    terminal.press("f")
    terminal.shows("▏parse", absent=colour, styled=True)


def test_a_profile_from_a_pipe_and_text_into_one(terminal):
    terminal.type("cat app.folded | sear report -")
    terminal.shows(BAR)
    terminal.press("q")
    terminal.shows(absent=BAR)
    terminal.type("sear report -g none app.folded | cat")
    terminal.shows("^# Children", absent=BAR)


def pid_of_sear(terminal):
    shell = terminal.state("pane_pid")
    with open(f"/proc/{shell}/task/{shell}/children") as children:
        return int(children.read().split()[-1])


@pytest.mark.parametrize("command", ["report app.folded", "top sleep 60"])
@pytest.mark.parametrize("ending", ["q", "C-c", "C-z", signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_put_back(lab, terminal, command, ending):
    terminal.type(f"ulimit -c 0; stty -g > before; sear {command}")
    terminal.shows(BAR)
    assert terminal.state("alternate_on") and terminal.state("mouse_any_flag")
    pid = pid_of_sear(terminal)
    terminal.press(ending) if isinstance(ending, str) else os.kill(pid, ending)
    wait_until(lambda: not terminal.state("alternate_on"))
    terminal.type("stty -g > after; echo $((6 * 7))")
    terminal.shows("42$")
    assert (lab / "after").read_text() == (lab / "before").read_text()
    assert terminal.state("cursor_flag") and not terminal.state("mouse_any_flag")
    if ending == "C-z":
        terminal.type("fg")
        terminal.shows(BAR)
        terminal.press("q")
        terminal.shows("42$")


def test_errors_come_before_the_screen_or_inside_it(terminal):
    terminal.type("sear report --sort nonsense app.folded")
    terminal.shows("sear: .*nonsense")
    terminal.type("TERM=no-such sear report app.folded")
    terminal.shows("the terminal 'no-such' is not known")
    assert not terminal.state("alternate_on")
    open_report(terminal)
    terminal.press("a")
    terminal.shows("cannot annotate read", BAR)


def test_annotating(lab, terminal):
    lab.copy("ping.c", "spin.h")  # An ordinary user may not be able to read the project.
    lab.record(lab.build(lab / "ping.c", lab.source("pong.c")))
    open_report(terminal, "profile.sear")
    terminal.press("/", *"ping_inner", "Enter", "a")
    terminal.shows(r"Percent +ping in ping", "BURN.300000.*ping_inner", "┌.*>", "lands just after")
    shares = []
    while len(shares) < 2:
        text = terminal.shows(chosen(r"\d\.\d\d"), styled=True,
                              absent=chosen(f" {shares[-1]:.2f}") if shares else None)
        shares.append(float(re.search(chosen(r" (\d+\.\d\d)"), text)[2]))
        terminal.press("Tab")
    assert shares[0] > shares[1] > 0
    terminal.press("s")
    terminal.shows(r"\d\d\.\d\d +8 +BURN.300000.;$", absent="┌")
    terminal.press("Left")
    terminal.shows("Overhead")


def test_top_fades_pauses_and_saves(lab, terminal):
    terminal.type(f"sear top -d 0.1 -- sh -c '{lab.build('three.c')}; {lab.build('split.c')} 60'")
    terminal.shows(r"\] third$")
    terminal.shows(r"^\+ +[45]\d\.\d\d%.* shallow_leaf$", absent=r"^\+ +\d?[1-9]\.\d\d%.* third$")
    terminal.press("p", "w")
    text = terminal.shows("paused", "Wrote top-1.sear")
    share = float(re.search(r"^\+ +([\d.]+)%.* shallow_leaf$", text, re.M)[1])
    saved = lab.recording("top-1.sear")
    saved.assert_whole("main", "shallow_leaf")
    assert f"\n{saved.info['samples']:,} samples" in text
    assert share == pytest.approx(100 * saved.fold("-S", "shallow_leaf").total()
                                  / saved.fold().total(), abs=1)
    terminal.press("p", "f")
    terminal.shows("▏shallow_leaf", absent="paused")


def test_top_as_text_leaves_its_target_running(lab):
    target = lab.start(lab.build("split.c"), "60")
    text = lab.sear("top", "-p", target.pid, "-d", "0.2", "-F", "2000", "-g", "-E", "3", "--sort",
                    "comm,symbol", "--", "sleep", "0.7").stdout
    tables = re.findall(r"Command +Symbol\n.*\n#\n((?:.+\n)+)", text)
    assert len(tables) >= 2 and target.poll() is None
    assert re.findall(r"split +\[\.\] (\w+)", tables[-1]) == [
        "shallow_leaf", "deep_leaf", "wide_leaf"]


def test_top_shows_python_functions(lab):
    lab.copy("shares.py")
    text = lab.sear("top", "-g", "-d", "0.5", "/usr/bin/python3", "shares.py", 1, "plain").stdout
    shares = re.findall(r"([\d.]+)% +shares\.py +\[\.\] spin$", text, re.M)
    assert float(shares[-1]) > 60


@pytest.mark.parametrize("option, shown, hidden", [("-K", "[.]", "[k]"), ("-U", "[k]", "[.]")])
def test_top_hides_either_side(root_lab, option, shown, hidden):
    text = root_lab.sear("top", option, "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
                         "count=400000").stdout
    assert shown in text and hidden not in text
