"""A scratch directory in which a test builds programs and runs sear on them."""

import contextlib
import json
import os
import platform
import re
import resource
import shutil
import subprocess
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}  # It cannot work under strace.
INCOMPLETE = "[incomplete]"
PERF_RECORD = "perf record --no-bpf-event -e cpu-clock:u -F 999"

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64 only")
alone = pytest.mark.alone
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program, path=PATH), reason=f"needs {program}")


def figure(text, name):
    """The number that a program printed after `name`."""
    words = text.split()
    return float(words[words.index(name) + 1])


def limited(kind, soft, hard=None):
    """Options that run a command under a resource limit."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (soft, soft if hard is None else hard))}


@contextlib.contextmanager
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        yield pipe


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class Recording:
    def __init__(self, lab, name, result=None):
        self.lab, self.name, self.result = lab, name, result

    def view(self, verb, *arguments):
        return self.lab.sear(verb, "-i", self.name, *arguments).stdout

    @cached_property
    def info(self):
        return json.loads(self.view("info", "--json"))

    def fold(self, *arguments):
        """Weights by stack, each a tuple from the thread's name to the leaf."""
        stacks = Counter()
        for line in self.view("fold", *arguments).splitlines():
            stack, weight = line.rsplit(" ", 1)
            stacks[tuple(stack.split(";"))] += int(weight)
        return stacks

    @cached_property
    def stacks(self):
        return self.fold("--count")

    def through(self, pattern):
        """The stacks with a frame that matches, each cut after the last such frame."""
        found = Counter()
        for stack, count in self.stacks.items():
            depths = [i for i, frame in enumerate(stack) if i and re.fullmatch(pattern, frame)]
            if depths:
                found[stack[:depths[-1] + 1]] += count
        return found

    def count(self, pattern):
        return self.through(pattern).total()

    def assert_whole(self, *tail, least=None):
        """Every stack through the last name is whole, and ends with these names."""
        stacks = self.through(re.escape(tail[-1]))
        assert stacks.total() >= (least or self.lab.least_samples), self.stacks
        for stack in stacks:
            assert stack[-len(tail):] == tail and INCOMPLETE not in stack, (
                stack, self.info["stack_ends"])

    def assert_cut(self, leaf, reason):
        stacks = self.through(leaf)
        assert stacks.total() >= 20 and all(stack[1] == INCOMPLETE for stack in stacks), stacks
        assert self.info["stack_ends"][reason] >= stacks.total() * 0.9, self.info["stack_ends"]

    def module(self, name):
        return next(module for module in self.info["modules"] if name in module["path"])


class Lab:
    """sear runs as an ordinary user if `is_ordinary`, and otherwise as whoever runs the tests."""

    def __init__(self, directory, program, is_ordinary):
        self.directory, self.program, self.is_ordinary = directory, program, is_ordinary
        self.processes = []
        self.least_samples = 20
        self.environment = {
            "PATH": PATH, "LC_ALL": "C.UTF-8", "HOME": str(directory),
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
            "ASAN_OPTIONS": "allocator_may_return_null=1"}

    def __truediv__(self, name):
        return self.directory / name

    def _options(self, as_user=True, env=None, **options):
        if as_user and self.is_ordinary and IS_ROOT:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return {"cwd": self.directory, "env": self.environment | (env or {}), "text": True,
                "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}

    def run(self, *command, status=0, timeout=120, **options):
        result = subprocess.run(list(map(str, command)), timeout=timeout,
                                **self._options(**options))
        assert not re.search("Sanitizer|runtime error", str(result.stderr)), result.stderr
        assert status is None or result.returncode == status, result.stderr
        return result

    def start(self, *command, **options):
        """In a process group of its own, which is killed when the test ends."""
        self.processes.append(subprocess.Popen(list(map(str, command)), start_new_session=True,
                                               **self._options(**options)))
        return self.processes[-1]

    def tool(self, *command, **options):
        """As the user who runs the tests, who can read the project wherever it is."""
        return self.run(*command, as_user=False, umask=0o022, **options).stdout

    def source(self, name):
        places = (ROOT / "tests/programs" / name, ROOT / "examples" / name, self / name)
        return next(place for place in places if place.exists())

    def build(self, source, *flags, cc="gcc", output=None):
        output = output or Path(source).stem
        self.tool(cc, "-O2", "-g", "-pthread", *["-std=gnu++23"] * (cc == "g++"),
                  *["-Wl,--build-id"] * ("-c" not in flags),  # Not every compiler asks for one.
                  f"-I{ROOT}/examples", self.source(source), *flags, "-o", output)
        return f"./{output}"

    def build_library(self, source, output, *flags):
        return self.build(source, "-shared", "-fPIC", *flags, output=output)

    def copy(self, *names):
        for name in names:
            (self / name).write_bytes(self.source(name).read_bytes())

    def move(self, source, destination):
        (self / destination).parent.mkdir(parents=True, exist_ok=True)
        (self / source).rename(self / destination)

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", program))[1]

    def sear(self, *arguments, **options):
        return self.run(self.program, *arguments, **options)

    def recording(self, name="profile.sear"):
        return Recording(self, name)

    def record(self, *arguments, name="profile.sear", **options):
        return Recording(self, name, self.sear("record", "-o", name, *arguments, **options))

    def close(self):
        for process in self.processes:
            if process.returncode is None:
                os.killpg(process.pid, 9)
                process.communicate()
