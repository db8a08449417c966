"""sear bpf where it may watch everything: kprobes and fentry on Debian's stock kernel, bpftrace's
own tools, and arm64."""

import re

import pytest

from bpftrace_tools import SET_UP, SHARED_USR
from conftest import build_directory, make_lab
from machine import arm64, outcome, x86_64

HEADER = ["-idirafter", "/usr/include/x86_64-linux-gnu", "-idirafter", "/usr/include"]
# The kernel would raise the semaphore in the first of two segments that share its page.
OWN_PAGES = "-Wl,-z,separate-loadable-segments"
PROGRAMS = {"chores": ("chores.c",), "probed": ("probed.c", *HEADER, OWN_PAGES)}
EVERYWHERE = """
bpf() { name=$1; shift; run $name sear bpf -q "$@"; }
bpf arguments -c probed -e '
    u:/bin/probed:my_func /arg0 == 2/ { print((str(arg1), args.order->change)); }
    ur:/bin/probed:many { print(retval); } u:/bin/probed:many { print((arg1, arg8)); }
    usdt:/bin/probed:sale /arg0 == 3/ { print((str(arg1), arg2, arg3)); }
    t:syscalls:sys_enter_write /pid == cpid/ { @[(int32)args.fd] = sum(args.count); }
    t:syscalls:sys_exit_write /pid == cpid/ { @failed[args.ret] = count(); }'
bpf stacks -c 'probed descend 3' -e '
    u:/bin/probed:leaf { print(ustack); } ur:/bin/probed:descend, ur:/bin/probed:leaf { }'
bpf kprobes -c probed -e '
    k:ksys_writ?, k:no_such_function /pid == cpid/ { @[func] = sum(arg2); }
    k:ksys_write /pid == cpid/ { @by[kstack] = count(); }
    kr:ksys_write /pid == cpid/ { @failed[retval] = count(); }'
bpf loops -e 'BEGIN { @a[1] = 2; @a[3] = 4; $n = 0; for ($kv : @a) { $n += $kv.1; }
    $i = 0; while ($i < $n + len(@a)) { $i++; } print($i); clear(@a); exit(); }'
"""
STOCK = SET_UP + EVERYWHERE + """
for tool in biosnoop execsnoop tcplife; do bpf $tool -c chores /shared/sbin/$tool.bt; done
for name in blocklat execs opens tcpspans queuelat; do bpf $name -c chores $name; done
bpf untouched -c 'probed texts' opens
bpf trampolines -c probed -e '
    kfunc:ksys_write /pid == cpid/ { @ = sum(args->count); }
    fexit:do_filp_open /pid == cpid && (int64)retval == -ENOENT/ {
        print(str(args.pathname->name)); }'
bpf timers -c 'probed calls 3000000' -e 'profile:hz:199 /pid == cpid/ { @[ustack] = count(); }
    software:faults:1 /pid == cpid/ { @faults = count(); }'
sear bpf -e 'u:/bin/probed:leaf { @[ustack] = count(); exit(); }' > anyone.out 2> anyone.err &
until grep -q Attaching anyone.out; do sleep 0.1; done
probed descend 1; wait $!; echo $? > anyone.status
bpf absent -e 'kprobe:no_such_function { }'
run namespace unshare -pf sear bpf -q -c probed -e \
    'u:/bin/probed:many { print((pid == cpid, ustack)); }'

sear bpf -e 'k:vfs_read, t:syscalls:sys_enter_read, t:sched:sched_switch, fentry:vfs_write,
    u:/bin/probed:leaf, i:s:1 { @[kstack] = count(); } k:vfs_open { }' > /tmp/attached & tracer=$!
until grep -q Attaching /tmp/attached; do sleep 0.1; done
run before grep -c ' bpf_prog_.*_sear' /proc/kallsyms
kill -9 $tracer
run after timeout 60 sh -c "while grep -q ' bpf_prog_.*_sear' /proc/kallsyms; do sleep 0.2; done"
"""


@pytest.fixture(scope="module")
def stock(request, programs):
    yield from booted(programs, x86_64(build_directory(request.config)), STOCK, SHARED_USR)


@pytest.fixture(scope="module")
def arm(request, programs):
    script = EVERYWHERE + "bpf cycles -c probed -e 'hardware:cycles:10000 { @ = count(); }'"
    yield from booted(programs, arm64(build_directory(request.config)), script,
                      ["-cpu", "cortex-a72"])


def booted(programs, machine, script, options):
    for lab in make_lab(programs, False):
        machine.prepare(lab, PROGRAMS)
        machine.boot(lab, script, *options)
        yield lab


def output(guest, name):
    outcome(guest, name)
    return (guest / f"{name}.out").read_text()


@pytest.mark.parametrize("machine", ["stock", "arm"])
class TestOnBothMachines:
    @pytest.fixture
    def guest(self, request, machine):
        return request.getfixturevalue(machine)

    def test_arguments(self, guest):
        assert output(guest, "arguments") == (
            "(plum, -9)\n(apple, -12, 7)\n(2, 9)\n45\n\n\n@[-1]: 21\n@failed[-9]: 6\n")

    def test_stacks_pass_through_uretprobes(self, guest):
        frames = re.findall(r"(\w+)\+\d+", output(guest, "stacks"))
        assert frames[:6] == ["leaf", *["descend"] * 4, "main"] and frames[-1] == "_start"

    def test_kprobes(self, guest):
        assert re.fullmatch(r"\s*@\[ksys_write\]: 21\n@by\[\n    ksys_write\+\d\n(    \S+\n)+"
                            r"\]: 6\n@failed\[-9\]: 6\n", output(guest, "kprobes"))
        assert "cannot attach to kprobe:no_such_function" in outcome(guest, "kprobes")

    def test_loops_without_the_kernels_help(self, guest):
        assert output(guest, "loops").split() == ["8"]


@pytest.mark.parametrize("name, pattern, count", [
    ("biosnoop", r"\d+ +loop0 +\S+ +\d+ +\d+", 5),
    ("execsnoop", r"\d+ +\d+ +echo -n", 1),
    ("tcplife", r"chores +127.0.0.1 +\d+ +127.0.0.1 +4321 +8 +0 \d+", 1),
    ("blocklat", r"@microseconds\[7, 0\]", 1),
    ("execs", r"chores +echo -n", 1),
    ("opens", r"chores +\d+ /dev/loop0", 1),
    ("untouched", r"probed +- /untouched \(No such file or directory\)", 1),
    ("tcpspans", r"chores +127.0.0.1:\d+ +127.0.0.1:4321 +8192 ", 1),
    ("queuelat", r"\d+ \|@", 1),
    ("trampolines", r"/nonexistent/file\n+@: 21", 1),
    ("timers", r"    main\+\d+\n(.*\n)+    _start\+\d+\n\]: \d+\n(?s:.*)@faults: \d+", 1),
    ("namespace", r"^\(1, \n +many\+0\n(.*\n)+ +_start", 1),
    ("anyone", r"leaf\+0\n(    descend.*\n){2}    main(.*\n)+    _start", 1),
])
def test_what_scripts_see(stock, name, pattern, count):
    assert len(re.findall(pattern, output(stock, name))) >= count


def test_a_missing_function_is_an_error(stock):
    assert "not in this kernel" in outcome(stock, "absent", 1)


def test_nothing_stays_after_kill(stock):
    assert int(output(stock, "before")) >= 7
    outcome(stock, "after")


def test_a_hardware_counter(arm):
    assert int(output(arm, "cycles").split()[-1]) > 10
