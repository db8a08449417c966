import fcntl
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from lab import IS_ROOT, PARANOID, PERF_RECORD, ROOT, Lab

BAD_INPUT = ("bpf", "fuzz", "limits", "sweeps", "text_formats", "units", "untrusted")
MAIN_JOB = ("exports", "naming", "perf_data", "recording", "stored", "svg", "unwinding", "views",
            "waits")
SECOND_TRIES = iter(range(1, 9))  # More failures than that are no accident.


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the directory that holds the programs")
    parser.addoption("--brief", action="store_true", help="leave out what a second run can spare")


def pytest_collection_modifyitems(config, items):
    """A brief run has every case in BAD_INPUT, and in MAIN_JOB each test's first case for each kind
    of user."""
    if not config.getoption("--brief"):
        return
    kept = {}
    for item in items:
        topic = item.path.stem.removeprefix("test_")
        if topic not in BAD_INPUT + MAIN_JOB or item.get_closest_marker("alone"):
            continue
        given = item.callspec.params if hasattr(item, "callspec") else {}
        case = item.name if topic in BAD_INPUT else given.get("either")
        kept.setdefault((topic, item.originalname, case), item)
    items[:] = kept.values()


def pytest_configure():
    """A background job starts with these ignored, and would pass that on to what is tested."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def build_directory(config):
    return Path(config.getoption("--build")).resolve()


def pytest_generate_tests(metafunc):
    if "unit_test" in metafunc.fixturenames:
        program = build_directory(metafunc.config) / "tests/unit-tests"
        metafunc.parametrize("unit_test",
                             subprocess.check_output([program, "--list"], text=True).split())


def seconds_used_by_others():
    """Of all CPUs, since some moment. It includes what a hypervisor took."""
    user, nice, system, *_, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + steal) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def run_in_turn(item, following, is_alone):
    """Two files serve as locks. Whoever waits to be alone holds the gate, so that none overtake."""
    with open(ROOT / "tests/pytest.ini") as gate, open(__file__) as machine:
        fcntl.flock(gate, fcntl.LOCK_EX)
        fcntl.flock(machine, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        gate.close()
        started, used = time.monotonic(), seconds_used_by_others()
        reports = runtestprotocol(item, log=False, nextitem=following)
        return reports, (seconds_used_by_others() - used) / (time.monotonic() - started)


def mild_failure(reports):
    """What a sanitizer finds is final."""
    return next((report for report in reports if report.failed and report.when == "call"
                 and not re.search("Sanitizer|runtime error", report.longreprtext)), None)


def pytest_runtest_protocol(item, nextitem):
    """Samples and waits depend on what else runs, so a test that fails gets one more try, alone.
    The summary names it. One that needs an idle machine, and fails on a busy one, is skipped."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    needs_idle = item.get_closest_marker("alone")
    reports, other_load = run_in_turn(item, nextitem, needs_idle)
    if mild_failure(reports) and next(SECOND_TRIES, None):
        item.session._setupstate.teardown_exact(None)  # Shared recordings are made again too.
        item.user_properties.append(("first failure", mild_failure(reports).longreprtext))
        reports, other_load = run_in_turn(item, nextitem, True)
    if needs_idle and other_load > os.cpu_count() - 1.7 and (report := mild_failure(reports)):
        report.outcome = "skipped"
        report.longrepr = (*item.location[:2],
                           f"needs two idle CPUs, and others used {other_load:.1f}")
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("passed", []):
        for _, failure in report.user_properties:
            cause = re.search(r"^E +(.{0,160})", failure, re.M)
            terminalreporter.line(f"SECOND TRY {report.nodeid} - {cause and cause[1]}")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")


@pytest.fixture(scope="session")
def programs(request):
    """Copies that an ordinary user can reach, even if the project is in root's home."""
    with tempfile.TemporaryDirectory(prefix="sear-programs-") as name:
        Path(name).chmod(0o755)
        for program in ("sear", "tests/unit-tests", "tests/elfutils-oracle", "tests/decode-text",
                        "tests/fuzz-parsers"):
            if (build_directory(request.config) / program).exists():
                shutil.copy(build_directory(request.config) / program, name)
        yield Path(name)


@pytest.fixture(scope="session")
def node_tools():
    return Path(subprocess.check_output([ROOT / "scripts/node-tools"], text=True).strip())


def make_lab(programs, is_ordinary):
    with tempfile.TemporaryDirectory(prefix="sear-test-") as name:
        Path(name).chmod(0o777)
        lab = Lab(Path(name), programs / "sear", is_ordinary)
        yield lab
        lab.close()


@pytest.fixture
def lab(programs):
    """With the least privilege that this machine lets profile anything."""
    yield from make_lab(programs, PARANOID <= 2)


@pytest.fixture(scope="module")
def shared_lab(programs):
    yield from make_lab(programs, PARANOID <= 2)


@pytest.fixture
def user_lab(programs):
    if PARANOID != 2:
        pytest.skip(f"needs perf_event_paranoid=2, and it is {PARANOID}")
    yield from make_lab(programs, True)


@pytest.fixture
def root_lab(programs):
    if not IS_ROOT:
        pytest.skip("needs root")
    yield from make_lab(programs, False)


@pytest.fixture
def perf_lab(programs):
    """Runs everything as whoever runs the tests: some kernels refuse perf to ordinary users."""
    for lab in make_lab(programs, False):
        if lab.run("sh", "-c", f"{PERF_RECORD} -o probe true", status=None).returncode:
            pytest.skip("needs perf, and the rights to record with it")
        yield lab
