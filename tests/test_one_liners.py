"""sear bpf on this machine's kernel. Every probe is on a process that the test has started."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from lab import INCOMPLETE, ROOT, Lab, needs, wait_until, x86_only

CASES = [case.split("\n", 1)
         for case in re.split(r"^\$ ", (ROOT / "tests/one_liners.txt").read_text(), flags=re.M)[1:]]
WORD = 1 << 64


@pytest.fixture(scope="module")
def probed(shared_lab):
    return shared_lab / shared_lab.build("probed.c")


@pytest.fixture
def shop(root_lab, probed):
    """A copy of its own, so that no other test's process fires its uprobes."""
    shutil.copy(probed, root_lab.directory)
    return root_lab


def bpf(lab: Lab, script, *arguments, job=None, **options):
    command = ["-c", f"./probed {job}"] if job else []
    return lab.sear("bpf", "-q", "-e", script, *command, *arguments, **options)


def printed(lab, body):
    return bpf(lab, f"BEGIN {{ {body}; exit(); }}").stdout.split()


def maps_of(result):
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    return {name: value for line in lines if line["type"] in ("map", "hist", "stats")
            for name, value in line["data"].items()}


def frames_of(stack):
    return [line.strip().split("+")[0] for line in stack.strip().splitlines()]


@pytest.mark.parametrize("script, expected", CASES, ids=range(len(CASES)))
def test_output_is_bpftraces(shop, script, expected):
    command = ["-c", "./probed"] if "exit()" not in script or "./probed" in script else []
    result = shop.sear("bpf", "-e", script, *command, "41", "word")
    assert (result.stdout, result.stderr) == (expected, "")


class Value:
    """An expression's text, with what a plain evaluator makes of it."""

    def __init__(self, text, number, is_signed, bits=64):
        number %= 1 << bits
        self.text, self.is_signed, self.bits = text, is_signed, bits
        self.number = number - (1 << bits) * (is_signed and number >> (bits - 1))


def combine(left, mark, right):
    is_signed = left.is_signed and right.is_signed
    a, b = (side.number if is_signed else side.number % WORD for side in (left, right))
    quotient = b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    numbers = {"+": a + b, "-": a - b, "*": a * b, "/": quotient, "%": a - quotient * b, "&": a & b,
               "|": a | b, "^": a ^ b, "<<": a << b % 64, ">>": a % WORD >> b % 64}
    truths = {"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b,
              "&&": bool(a and b), "||": bool(a or b)}
    return Value(f"({left.text} {mark} {right.text})", (numbers | truths)[mark],
                 is_signed or mark in truths)


def random_value(chance, variables, depth):
    def operand():
        return random_value(chance, variables, depth - 1)

    kind = chance.random()
    if not depth:
        number = chance.choice([0, 1, 3, 63, 64, 255, 1 << 31, 1 << 63, chance.getrandbits(64)])
        return chance.choice(variables) if kind < 0.7 else Value(str(number), number, True)
    if kind < 0.7:
        marks = "+ - * / % & | ^ << >> + - * / % ^ == != < <= > >= && ||".split()
        return combine(operand(), chance.choice(marks), operand())
    first = operand()
    if kind < 0.8:
        bits, is_signed = chance.choice([8, 16, 32, 64]), chance.random() < 0.5
        return Value(f"(({'u' * (not is_signed)}int{bits}){first.text})", first.number, is_signed,
                     bits)
    if kind < 0.9:
        return chance.choice([Value(f"(-{first.text})", -first.number, first.is_signed),
                              Value(f"(~{first.text})", ~first.number, first.is_signed, first.bits),
                              Value(f"(!{first.text})", not first.number, True)])
    chosen, other = operand(), operand()
    return Value(f"({first.text} ? {chosen.text} : {other.text})",
                 (chosen if first.number else other).number, chosen.is_signed)


@pytest.mark.parametrize("seed", range(20))
def test_random_expressions_agree_with_a_plain_evaluator(root_lab, seed):
    """The values come through a map, so that the verifier cannot work them out. With the later
    seeds, the variables outgrow first the registers and then the stack."""
    chance = random.Random(seed)
    lines, variables = [], []
    for i in range(3 + seed * 4):
        number = chance.choice([chance.getrandbits(64), chance.randrange(-70, 70) % WORD])
        lines.append(f"@m[{i}] = {number}; $v{i} = ({'u' * (i % 2)}int64)@m[{i}]")
        variables += [Value(text, number, not i % 2)
                      for text in (f"$v{i}", f"(({'u' * (i % 2)}int64)@m[{i}])")]
    values = [random_value(chance, variables, chance.randint(1, 5)) for _ in range(50)] + variables
    lines += [f"print({value.text})" for value in values]
    assert printed(root_lab, "; ".join(lines) + "; clear(@m)") == [str(v.number) for v in values]


@pytest.mark.parametrize("body, expected", [
    ("@a[1, 2] = 3; @a[4, 5] = 6; delete(@a, (1, 2)); print(has_key(@a, 4, 5)); print(len(@a));"
     "print(has_key(@a, (1, 2))); clear(@a)", "1 1 0"),
    ("@a[1] = 10; @a[2] = 20; $sum = 0; for ($kv : @a) { $sum += $kv.0 * $kv.1; } print($sum);"
     "clear(@a)", "50"),
    ("@a[1] = 1; @b[5] = 2; @b[6] = 2; for ($x : @a) { for ($y : @b) { print($y.1); exit(); } }"
     "print(0)", "2 @a[1]: 1 @b[5]: 2 @b[6]: 2"),
    ("@a[1] = 1; if (len(@a)) { exit(); print(len(@a)); } print(len(@a))", "@a[1]: 1"),
    ("for ($i : 2..5) { if ($i == 3) { continue; } print($i); }", "2 4"),
    ("let $x: uint8 = 300; let $y; $y = true; print(($x, $y, 2ms, 'a'))",
     "(44, true, 2000000, 97)"),
    ("@low = min(-5); @low = min(3); @high = max(-5); @high = max(-7)", "@high: -5 @low: -5"),
    ("@c = count(); @c = count(); @m = avg(-9); @m = avg(2); print((int64)@c + @m); "
     "clear(@c); clear(@m)",
     "-1"),
    ("$a = -7; print(($a / 2, $a % 2, $a / 0))", "(-3, -1, 0)"),
    ("@n = 3; $i = 0; while ($i < @n) { $i++; } print($i); clear(@n)", "3"),
    ("$n = 0; for ($i : 0..20000) { $n += $i; } print($n)", "199990000"),
    ('if (pid) { $x = "text"; print($x); } else { $x = 1; print($x); }', "text"),
    ('$s = "ab"; $s = "longer than that"; @[$s] = 1; @["ab"] = 2; print($s[1])',
     "111 @[longer than that]: 1 @[ab]: 2"),
    ('$n = str(curtask->comm); print((strcontains(comm, $n), strcontains("ear", $n)))', "(1, 0)"),
    ("print((ppid == curtask->real_parent->tgid, offsetof(struct list_head, prev), TCP_LISTEN))",
     "(1, 8, 10)"),
    ("$i = @late; for ($i : 0..2) { print($i); } @late = 7; clear(@late)",
     "0 1"),
    ("$n = 256; let $b: bool = $n; print(($b, (int64)$b))", "(true, 1)"),
    ('@[ksym(kaddr("schedule"))] = 5; @[ksym(kaddr("schedule") + 1)] = 5', "@[schedule]: 5"),
])
def test_newer_spellings(root_lab, body, expected):
    assert printed(root_lab, body) == expected.split()


def test_finer_histograms_and_deleting_from_them(root_lab):
    maps = maps_of(bpf(root_lab, "BEGIN { @h[1] = hist(5, 2); @h[2] = hist(100, 2);"
                                 "@h[2] = hist(112, 2); delete(@h[1]); exit(); }", "-f", "json"))
    assert maps == {"@h": {"2": [{"min": 96, "max": 111, "count": 1},
                                 {"min": 112, "max": 127, "count": 1}]}}


def test_the_last_linear_bucket_starts_where_it_says(root_lab):
    maps = maps_of(bpf(root_lab, "BEGIN { @ = lhist(95, 0, 100, 30); exit(); }", "-f", "json"))
    assert maps == {"@": [{"min": 90, "count": 1}]}


def test_an_extreme_reads_as_0_once_zeroed(root_lab):
    script = "BEGIN { @ = max(5); zero(@); exit(); } END { print(@ + 0); }"
    assert bpf(root_lab, script).stdout.split() == ["0", "@:", "0"]


def test_enums_are_signed_as_in_c(root_lab):
    script = ("enum e { LOW = -1 }; BEGIN { print(((enum e)LOW == LOW, "
              "BPF_RINGBUF_BUSY_BIT)); exit(); }")
    assert bpf(root_lab, script).stdout.split() == ["(1,", "2147483648)"]


@x86_only
def test_places_that_are_easily_misread(root_lab):
    program = root_lab.build("probe_places.cpp", "-fno-pie", "-no-pie", cc="g++")
    result = bpf(root_lab, f"usdt:{program}:places {{ print((arg0, arg1, arg2, arg3 + 0)); }}",
                 "-c", program)
    assert result.stdout.splitlines()[0] == "(30, 20, 10, 4294967295)"
    listed = root_lab.sear("bpf", "-l", f"u:{program}:odd_*").stdout
    assert [line.split(":")[-1] for line in listed.split()] == ["odd_function"]
    for function in ("owned", "wide"):
        refusal = bpf(root_lab, f"u:{program}:{function} {{ print(args.number); }}", "--dump",
                      status=1)
        assert "cannot tell where" in refusal.stderr
    assert "'__strlen_*'" in bpf(root_lab, "u:libc:strlen { }", "--dump").stderr


def test_a_programs_own_types_symbols_and_stack_arguments(shop):
    result = bpf(shop, """
        u:./probed:my_func /args.number == 2/ {
            print((args.order->kind, args.order.next.name, ((struct order *)arg2)->sizes[arg0],
                   *uaddr("grand_total"), func)); }
        u:./probed:many { print((arg8, args.i)); }""", job="shop")
    assert result.stdout.splitlines()[:2] == ["(23, last, 100, 4200, my_func)", "(9, 9)"]


def test_system_calls_are_the_same_raw_as_classic(shop):
    """A probe that takes a kernel stack is attached to the classic tracepoint."""
    def seen(extra):
        return maps_of(bpf(shop, f"""
            t:syscalls:sys_enter_write /pid == cpid/ {{ {extra} @in[args.fd, args.count]++; }}
            t:syscalls:sys_exit_write /pid == cpid/ {{ {extra} @out[args.__syscall_nr]++; }}
            t:syscalls:sys_e*_* /pid == cpid/ {{ @all[probe] = count(); }}""",
                           "-f", "json", job="shop"))

    raw = seen("")
    assert raw == seen("kstack;") and len(raw["@in"]) == 6
    assert [raw["@all"][f"tracepoint:syscalls:sys_{way}_write"] for way in ("enter", "exit")] == [
        6, 6]


def test_a_functions_latency(shop):
    script = """uprobe:./probed:nap { @start[tid] = nsecs; } uretprobe:./probed:nap /@start[tid]/ {
        @lat = hist((nsecs - @start[tid]) / 1000); delete(@start[tid]); }"""
    buckets = maps_of(bpf(shop, script, "-f", "json", job="naps 3000"))["@lat"]
    assert sum(bucket["count"] for bucket in buckets) == 3 and buckets[0]["max"] >= 3000
    maps = maps_of(shop.sear("bpf", "-f", "json", "-c", "./probed naps 3000", "funclat", "./probed",
                             "nap"))
    buckets = maps["@nanoseconds"]["nap"]
    assert sum(bucket["count"] for bucket in buckets) == 3 and buckets[0]["max"] >= 3e6


def test_user_stacks_are_whole_and_named_after_exit(shop):
    """The uretprobes have replaced the return addresses of all the calls of descend."""
    maps = maps_of(bpf(shop, """
        u:./probed:leaf { @[ustack] = count(); @kept[tid] = ustack(2); @at[usym(reg("ip"))]++; }
        ur:./probed:main { @later[@kept[tid]] = sum(5); } ur:./probed:descend { }""",
                       "-f", "json", job="descend 40"))
    (stack, count), = maps["@"].items()
    assert frames_of(stack)[:43] == ["leaf", *["descend"] * 41, "main"] and count == 1
    assert frames_of(stack)[-1] == "_start" and INCOMPLETE not in stack
    assert [(frames_of(key), value) for key, value in maps["@later"].items()] == [
        (["leaf", "descend"], 5)]
    assert maps["@at"] == {"leaf": 1}


def test_ended_programs_are_let_go_unless_a_stack_has_them(shop):
    (shop / "job").write_text("""./probed descend 1
        for i in $(seq 800); do cp /bin/sleep nap$i; ./nap$i 0.002; done
        sleep 0.3; grep -o '/nap[0-9]*' /proc/$PPID/maps | sort -u | wc -l > mapped""")
    result = bpf(shop, "u:./probed:leaf { @[ustack] = count(); }", "-f", "json", "-c", "sh job")
    (stack, _), = maps_of(result)["@"].items()
    assert frames_of(stack)[:4] == ["leaf", "descend", "descend", "main"]
    assert 0 < int((shop / "mapped").read_text()) < 600


def test_stacks_as_a_profile(shop):
    bpf(shop, "u:./probed:leaf { @[comm, ustack] = sum(7); }", "-o", "x.sear", job="descend 1000")
    (stack, weight), = shop.recording("x.sear").fold().items()
    assert stack[:2] == ("probed", "_start") and stack.count("descend") == 1001 and weight == 7
    assert "leaf" in shop.sear("flame", "x.sear").stdout
    assert "would be empty" in bpf(shop, "BEGIN { @ = 1; }", "-o", "y.sear", status=1).stderr


def test_fifty_thousand_stacks_and_keys_all_count(shop):
    """A stack that sear had no room for is counted too, under a key that says so."""
    maps = maps_of(bpf(shop, """config = { perf_rb_pages = 4096 }
        u:./probed:leaf { @stacks[ustack] = count(); @keys[arg0] = count(); }""",
                       "-f", "json", job="paths 50000"))
    assert sum(maps["@stacks"].values()) == 50000
    whole = [count for stack, count in maps["@stacks"].items() if "_start" in stack]
    assert len(whole) > 4096 and set(whole) == {1}
    assert maps["@keys"] == {str(key): 1 for key in range(50000)}


def test_a_full_map_is_counted(shop):
    result = bpf(shop, "u:./probed:leaf { @[arg0] = count(); }", "-f", "json", job="paths 100",
                 env={"BPFTRACE_MAX_MAP_KEYS": "10"})
    counts = maps_of(result)["@"]
    assert sum(counts.values()) == 100 and counts["[overflow]"] == 90
    assert "lost 90 updates of @, which was full at 10 keys" in result.stderr


def test_dropped_events_are_counted(root_lab):
    result = bpf(root_lab, "config = { perf_rb_pages = 1 } "
                           "BEGIN { unroll(1000) { print(1); } } interval:ms:1 { exit(); }")
    lost = int(re.search(r"lost (\d+) events", result.stderr)[1])
    assert lost > 0 and len(result.stdout.split()) + lost in (1000, 1001)  # exit's own may be lost


@pytest.mark.parametrize("body", ["$i++", "@a[1] = len(@a)"])
def test_an_endless_loop_is_stopped_and_counted(root_lab, body):
    result = bpf(root_lab, f'BEGIN {{ $i = 0; while (1) {{ {body}; }} print("after"); exit(); }}')
    assert "after" in result.stdout and "stdin:1:17: this loop was stopped early" in result.stderr


def test_threads_lose_no_count_to_each_other_or_to_clear(shop):
    result = bpf(shop, """u:./probed:leaf { @a = count(); @b++; @c[arg0 % 2] = sum(1); }
        interval:ms:2 { print(@a); clear(@a); }""", job="threads 20000")
    assert sum(map(int, re.findall(r"@a: (\d+)", result.stdout))) == 40000
    assert result.stdout.endswith("@b: 40000\n@c[0]: 20000\n@c[1]: 20000\n")


def test_strings_from_a_target_stay_text(shop):
    script = 'u:./probed:take_text { printf("%s\\n", str(arg0)); @[str(arg0, 9)] = count(); }'
    result = bpf(shop, script, job="texts")
    assert result.stdout.splitlines()[:3] == ['a\\x1b[31m\\xff"é', "x" * 253 + "..", ""]
    assert "\033" not in result.stdout and "1 string could not be read" in result.stderr
    assert 'a\\x1b[31m\\xff"\\xc3' in maps_of(bpf(shop, script, "-f", "json", job="texts"))["@"]


def test_unread_buffers_and_lists_are_counted(shop):
    result = bpf(shop, 'u:./probed:my_func { printf("%r", buf(8, 4)); join(arg2); }', job="shop")
    assert result.stderr.count("could not be read") == 2


@needs("go")
def test_a_uretprobe_on_go_is_refused(root_lab):
    root_lab.tool("go", "build", "-o", "loops", root_lab.source("loops.go"),
                  env={"GOCACHE": str(root_lab / "go")})
    assert "since it is Go code" in bpf(root_lab, "ur:./loops:main.descend { }", status=1).stderr
    assert "main.descend" in bpf(root_lab, "u:./loops:main.descend { }", "--dump").stdout


def start_attached(lab, script, *arguments):
    process = lab.start(lab.program, "bpf", "-e", script, *arguments)
    assert process.stdout.readline().startswith("Attaching")
    return process


def test_a_running_process_is_probed_alone_until_it_ends(shop):
    target = shop.start("./probed", "wait", stdin=subprocess.PIPE)
    tracer = start_attached(shop, "u:probed:my_func { @[ustack(2)] = count(); } "
                                  "usdt:*:sale { @sold = sum(arg3); }", "-p", target.pid)
    shop.run("./probed")
    target.communicate("\n")
    output = tracer.communicate(timeout=20)[0]
    assert re.search(r"my_func\+0\n +\w+\+\d+\n\]: 6\n@sold: 42\n", output), output
    assert tracer.returncode == 0


def test_signals_print_the_maps(root_lab):
    tracer = start_attached(root_lab, 'BEGIN { @x = 1; } END { print("end"); }')
    tracer.send_signal(signal.SIGUSR1)
    assert tracer.stdout.readline() == "@x: 1\n"
    tracer.send_signal(signal.SIGINT)
    assert tracer.communicate(timeout=20)[0] == "end\n\n\n@x: 1\n" and tracer.returncode == 0


def test_nothing_stays_attached_after_kill(shop):
    """A uprobe is a breakpoint in the target's own memory."""
    target = shop.start("./probed", "wait", stdin=subprocess.PIPE)
    wait_until(lambda: Path(f"/proc/{target.pid}/comm").read_text() == "probed\n")

    def code():
        start, end = re.search(r"(\w+)-(\w+) r-xp.*probed",
                               Path(f"/proc/{target.pid}/maps").read_text()).groups()
        with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))

    wait_until(lambda: "libc" in Path(f"/proc/{target.pid}/maps").read_text())
    original = code()
    tracer = start_attached(shop, "u:./probed:my_func { @ = count(); }")
    assert code() != original
    tracer.kill()
    wait_until(lambda: code() == original)


def test_a_classic_tracepoint_is_held_by_a_link_alone(shop):
    """Closing the link detaches it, and its perf event is left for the kernel to free."""
    script = "t:sched:sched_process_exec /pid == cpid/ { print(str(args.filename)); }"
    tracer = shop.start(shop.program, "bpf", "-q", "-e", script, "-c", "./probed wait",
                        stdin=subprocess.PIPE)
    assert tracer.stdout.readline() == "./probed\n"
    held = [os.readlink(path) for path in Path(f"/proc/{tracer.pid}/fd").iterdir()]
    assert any(re.search("bpf.link", name) for name in held)
    assert not any("perf_event" in name for name in held)
    tracer.communicate("\n", timeout=20)
    assert tracer.returncode == 0


def test_exit_statuses(shop):
    bpf(shop, "END { exit(0); }", job="fail")
    bpf(shop, "BEGIN { }", job="fail", status=3)
    bpf(shop, "BEGIN { exit(7); }", status=7)
    bpf(shop, "BEGIN { }", "-c", "no-such-program", status=127)
    bpf(shop, "BEGIN { nonsense }", job="shop", status=125)
    bpf(shop, "interval:ms:1 { exit(); }", "-c", "sleep 1000")
    assert "cannot write" in bpf(shop, "BEGIN { exit(); }", "-o", "/dev/full", status=1).stderr


def test_script_files_as_people_save_them(root_lab):
    script = ("#!/usr/bin/env bpftrace\n#include <linux/sched.h>\n#define TWICE (2 * \\\n 21)\n"
              "#ifndef BPFTRACE_HAVE_BTF\nnonsense\n#else\nenum { ONE = 1 };\n#endif\n"
              "BEGIN // comment\n{\n\tprint((TWICE, ONE, TASK_UNINTERRUPTIBLE));\n\texit();\n}")
    for variant in (script, script + "\n", "\ufeff" + script.replace("\n", "\r\n")):
        (root_lab / "a.bt").write_text(variant, newline="")
        assert root_lab.sear("bpf", "-q", "a.bt").stdout == "(42, 1, 2)\n\n\n"
    root_lab.sear("bpf", "-q", "-o", "out", "-", input=script)
    assert (root_lab / "out").read_text() == "(42, 1, 2)\n\n\n"
    (root_lab / "a.bt").write_text(script, encoding="utf-16")
    assert "UTF-16" in root_lab.sear("bpf", "a.bt", status=1).stderr


@pytest.mark.parametrize("script, said", [
    ("t:sched:sched_swich { }", "Did you mean sched:sched_switch?"),
    ("t:sched:sched_switch { print(args.next_pd); }", "Did you mean next_pid?"),
    ("u:./probed:my_fnuc { }", "Did you mean my_func?"),
    ("u:./absent:f { }", "cannot open ./absent"),
    ("ur:./probed:_start { }", "a function that is called"),
    ("u:./probed:my_func+99999 { }", "outside the code"),
    ("u:./probed:leaf { print(@[ustack]); @[ustack] = 1; }", "cannot read @"),
    ("BEGIN { print(curtask->tgd); }", "Did you mean tgid?"),
    ("BEGIN { print(((struct task_strcut *)0)->pid); }", "Did you mean task_struct?"),
    ("interval:s:0 { }", "a number above 0"),
])
def test_errors_that_need_the_machine(shop, script, said):
    error = bpf(shop, script, "--dump", status=1).stderr
    assert said in error and re.match(r"sear: stdin:1:\d+: .*\n.*\n +\^", error), error


@pytest.mark.parametrize("nesting", ["", "unshare -pf "])
def test_ids_are_those_of_sears_pid_namespace(shop, nesting):
    """sear is 1. The probe is on a file that only this test runs."""
    script = "uprobe:./probed:main { print((pid, tid, ppid, cpid)); @[ustack] = count(); }"
    result = shop.run("unshare", "-pf", "--mount-proc", shop.program, "bpf", "-q", "-e", script,
                      "-c", f"{nesting}./probed")
    ids = re.search(r"^\((.*)\)$", result.stdout, re.M)[1]
    pid, tid, parent, command = map(int, ids.split(","))
    assert pid == tid and "main+" in result.stdout
    assert (pid > command and parent == command) if nesting else (pid, parent) == (command, 1)


def test_listing(shop):
    def listed(*arguments):
        return shop.sear("bpf", *arguments).stdout.splitlines()

    assert listed("-l", "t:syscalls:sys_e*_getpid") == [
        "tracepoint:syscalls:sys_enter_getpid", "tracepoint:syscalls:sys_exit_getpid"]
    assert "    char prev_comm[16]" in listed("-lv", "tracepoint:sched:sched_switch")
    assert listed("-lv", "u:./probed:my_*") == [
        "uprobe:./probed:my_func", "    int64 number", "    char * word",
        "    struct order * order"]
    assert listed("-l", "usdt:./probed") == ["usdt:./probed:shop:sale"]
    assert "\tstruct list_head * next;" in listed("-lv", "struct list_head")


def test_without_privilege_it_compiles_but_does_not_run(user_lab):
    assert "call get_current_comm" in bpf(user_lab, "BEGIN { @[comm] = 1; }", "--dump").stdout
    assert "sudo" in bpf(user_lab, "BEGIN { exit(); }", status=1).stderr
