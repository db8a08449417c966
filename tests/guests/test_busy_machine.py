"""The typed lines that see a whole machine, a cgroup at its limit, and a crowd of threads."""

import re

import pytest

from machine import names_of_threads, outcome, recording, stock_guest
from test_commands import WHOLE_MACHINE

PROGRAMS = ["three", "server", "app", "causes"]
TYPED = "\n".join(f"{'run' if 'sleep' in line else 'watch'} typed{number} {line}"
                  for number, line in enumerate(WHOLE_MACHINE))
SCRIPT = f"""
# Stops a command once it has shown the program.
watch() {{
    name=$1; shift; "$@" >$name.out 2>$name.err &
    for _ in $(seq 300); do grep -qE 'my_step|app/' $name.out $name.err && break; sleep 0.2; done
    kill $!; wait $!; echo $? >$name.status
}}
app 1000 >/dev/null & app=$!
{TYPED}
kill $app

mount -t cgroup2 none /sys/fs/cgroup
echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/capped && echo 20000 100000 > /sys/fs/cgroup/capped/cpu.max
causes computing 1000 & capped=$!
echo $capped > /sys/fs/cgroup/capped/cgroup.procs
run capped sear why -F 200 -p $capped --duration 2s
kill $capped

mkfifo /tmp/input; server 2000 </tmp/input >/tmp/ready & server=$!
exec 3>/tmp/input; until [ -s /tmp/ready ]; do sleep 0.2; done
run crowd sh -c "ulimit -n 256; sear record -F 200 -o crowd.sear -p $server -- \\
    sh -c 'three; sleep 1'"
exec 3>&-; wait
"""


@pytest.fixture(scope="module")
def guest(request, shared_lab):
    return stock_guest(request, shared_lab, PROGRAMS, SCRIPT)


def test_two_thousand_threads_under_a_low_hard_limit(guest):
    profile = recording(guest, "crowd")
    profile.assert_whole("steady_work")
    assert names_of_threads(profile) == {"server"}


@pytest.mark.parametrize("number, line", enumerate(WHOLE_MACHINE))
def test_the_typed_lines_that_see_the_whole_machine(guest, number, line):
    said = outcome(guest, f"typed{number}") + (guest / f"typed{number}.out").read_text()
    assert re.search(WHOLE_MACHINE[line], said), said


def test_why_names_a_cgroups_limit(guest):
    outcome(guest, "capped")
    answer = (guest / "capped.out").read_text()
    assert answer.startswith("It is waiting for a CPU") and "raise cpu.max" in answer, answer
