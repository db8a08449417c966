"""A real terminal with a shell in it, in which sear is on the path."""

import os
import re
import time


class Terminal:
    def __init__(self, lab, columns=80, rows=24):
        self.lab = lab
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "sh", "-i",
                  env={"SHELL": "/bin/sh", "PS1": "$ ",
                       "PATH": f"{lab.program.parent}:{lab.environment['PATH']}"})
        self.shows(r"[$#]")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        everything = self.tmux("capture-pane", "-p", "-S", "-")
        self.tmux("kill-server")
        assert not re.search("Sanitizer|runtime error", everything), everything

    def tmux(self, *arguments, **options):
        return self.lab.run("tmux", "-u", "-S", self.lab / "socket", "-f", os.devnull, *arguments,
                            **options).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def click(self, row, column):
        for button, end in ((0, "M"), (3, "m")):
            self.tmux("send-keys", "-l",
                      f"\x1b[<0;{column + 1};{row + 1}{end}" if self.state("mouse_sgr_flag")
                      else f"\x1b[M{32 + button:c}{33 + column:c}{33 + row:c}")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options).rstrip()

    def shows(self, *patterns, absent=None, styled=False, seconds=20):
        """Waits until one picture has all of the patterns, and not `absent`."""
        deadline = time.monotonic() + seconds
        while True:
            text = self.screen(*["-e"] * styled)
            if all(re.search(pattern, text, re.M) for pattern in patterns) and not (
                    absent and re.search(absent, text, re.M)):
                return text
            assert time.monotonic() < deadline, f"{patterns}, without {absent}:\n{text}"
            time.sleep(0.01)

    def state(self, name):
        return int(self.tmux("display", "-p", f"#{{{name}}}"))
