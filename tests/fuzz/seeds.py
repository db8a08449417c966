"""The inputs that each fuzz target starts from. They are the same on every run."""

import gzip
import random
import re
import struct

import made_up
import test_causal
import test_text_formats
from lab import ROOT
from test_one_liners import CASES
from test_perf_data import ATTR, KERNEL, SAMPLE, made_up_pipe, record, words

VIEWS = 16  # An input's size picks its view.


def every_table():
    """With inlining, waits and their wakers, accesses, branches, a script and generated code."""
    names = [("main", 1), ("_ZN2ns4workIiEEvT_", 1), ("inlined", 1), ("schedule", 2), ("[lock]", 3),
             ("--", 3), ("other", 3), ("jitted", 4), ("step", 5), ("[runnable]", 3)]
    each = range(1, len(names) + 1)
    return made_up.chunk(
        events=[("cpu-clock", 1, 4, 999), ("off-cpu", 1, 32), ("loads", 0, 128, 0, 100, 2)],
        modules=[("/opt/app", "0123abcd", 1, 3, 4096), ("[kernel.kallsyms]", "", 4, 1),
                 ("[wait]", "", 5, 4), ("[anon]", "", 3), ("a.py", "", 6, 4)],
        notes=[(0, "command", "app 1"), (0, "host", "web"), (0, "warning", "w"),
               (1, "problem", "p")],
        functions=[(name, module, 4096 * row) for row, (name, module) in enumerate(names, 1)],
        locations=[(row, "a.c", row, 2 if row == 3 else 0) for row in each],
        frames=[(row, 8) for row in each], renames=[(8, 8)],
        stacks=[(0, 1), (1, 3), (2, 4), (3, 5), (4, 6), (5, 7), (6, 1), (1, 8), (8, 9), (2, 10)],
        labels=[(0, "addr", 2, 4096), (1, "weight", 0, 30), (2, "data_src", 0, 0x268100142),
                (3, "data_symbol", 3, 0, "tally"), (4, "data_size", 0, 8), (0, "length_ns", 0, 50),
                (0, "cpu_holder", 3, 0, "other"), (1, "data_src", 0, 4)],
        branches=[(0, 1, 2, 3, 1), (1, 2, 4, 0, 2)], threads=[(7, 7, "app"), (7, 8, "worker")],
        code=[(8, "90c3", 32768)],
        measures=[(thread, measure, 900) for thread in (1, 2) for measure in (0, 1, 2, 3, 4, 33)],
        samples=[(1000, 100, 2, 1, 0, 0, 0, 0, 0, 2), (1100, 100, 9, 2, 1, 0, 2, 9),
                 (1500, 300, 7, 1, 0, 1, 0, 0, 6), (1600, 90, 10, 2, 1, 1, 0, 0, 7),
                 *((1700 + i, 100, 2, 1 + i % 2, i % 2, 2, 0, 0, 5 + i % 2 * 3) for i in range(4))])


def exported(lab, name):
    (lab / "all.sear").write_bytes(made_up.HEADER + made_up.packed(every_table()))
    lab.sear("export", "all.sear", "-o", name)
    return (lab / name).read_bytes()


def sear(lab):
    unknown_sections = (made_up.section(99, 0, bytes(size)) for size in range(VIEWS))
    return [exported(lab, "out.sear"), *(every_table() + more for more in unknown_sections)]


def sized(text):
    return struct.pack("<I", len(text) + 1) + text + b"\0"


def rich_perf_pipe(compress=False):
    """A tracepoint whose samples have every field, among the records of tasks and mappings."""
    task, fields = 7 << 32 | 7, (1 << 20) - 1
    attr = (struct.pack("<II", 2, 128) + words(5, 1, fields, 12, 1 << 18, 0, 0, 0, 8, 0x1c0, 64))
    layout = (b"name: tick\nID: 5\nformat:\n"
              b"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
              b"\tfield:char comm[4];\toffset:8;\tsize:4;\tsigned:0;\n"
              b"\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;\n"
              b"\tfield:long ret;\toffset:16;\tsize:4;\tsigned:1;\n\nprint fmt: \"%d\", REC->ret\n")
    tracing = (b"\x17\x08\x44tracing0.6\0" + bytes(6) + b"header_page\0" + words(0) +
               b"header_event\0" + words(0) + struct.pack("<II", 0, 1) + b"sched\0" +
               struct.pack("<IQ", 1, len(layout)) + layout)
    ids = words(task, 1, 3, 3, 0, 3)
    events = b"".join([
        record(3, words(task) + b"app\0\0\0\0\0" + ids, misc=1 << 13),
        record(7, words(7 << 32 | 8, 7 << 32 | 8, 2) + ids),
        record(1, words(task, KERNEL - 2**30, 2**20, 0) + b"[kernel.kallsyms]_text\0\0" + ids, 1),
        record(10, words(task, 0x1000, 0x9000, 0, 0, 0, 0, 5) + b"/app\0\0\0\0" + ids, misc=2),
        record(10, words(task, 0x20000, 0x1000, 0, 0, 0, 0, 5) + b"[vdso]\0\0" + ids, misc=2),
        record(17, words(KERNEL - 2**20, 1 << 32 | 64) + b"bpf_a\0\0\0" + ids),
        *(record(SAMPLE, words(3, 0x1100, task, time, 0x5000, 3, 3, 0, 1, 1, time, 3, 2, KERNEL,
                               KERNEL - 2**30) +
                 struct.pack("<IQ4sIi", 20, 5, b"abc", 3 << 16 | 8, -2) +
                 words(1, 0x1100, 0x1200, 1, 2, 0x7008, 0x7000, 0x1100, 24, 0, 0, 0x1201, 24, 30,
                       0x268100142, 0, 0, 0x9000), misc=2) for time in (10, 20)),
        record(2, words(3, 4) + ids), record(5, words(5, 3, 3) + ids), record(14, ids),
        record(4, words(task, task, 30) + ids), record(68, b"")])
    symbols = b"/app\0" + struct.pack("<IQIQI", 2, 0, 1, 0x100, 0x200) + b"main\0" + words(0)
    return b"PERFILE2" + words(16) + b"".join([
        record(ATTR, attr.ljust(128, b"\0") + words(3)),
        record(80, words(6) + sized(b"x86_64")),
        record(80, words(11) + struct.pack("<I", 1) + sized(b"perf")),
        record(80, words(128) + sized(symbols)),
        record(80, words(129) + b"event_type_info\0sched:tick,2,5\0"),
        record(80, words(132) + sized(b"\n\2/b\x10\2\x22\7\x08\1\x10\2\x1a\1f")),
        record(66, struct.pack("<Q", len(tracing))) + tracing,
        record(67, bytes(4) + bytes(range(24)) + b"/app\0\0\0\0"),
        record(32774, words(1, 0, 4)),
        record(78, words(2, 3) + b"tick\0\0\0\0"),
        record(81, made_up.packed(events)) if compress else events])


def perf_data(lab):
    return [exported(lab, "out.data"), made_up_pipe(), rich_perf_pipe(compress=True),
            *(rich_perf_pipe() + record(68, b"") * count for count in range(VIEWS))]


def script(lab):
    exported(lab, "out.sear")
    return [test_text_formats.SCRIPT, *(
        lab.sear("script", "all.sear", "-F", fields).stdout for fields in
        ("+pid,+cpu", "+srcline", "+brstack", "comm,tid,ip,sym", "comm,pid,time,event,trace"))]


def folded(lab):
    return [test_text_formats.FOLDED, test_text_formats.BPFTRACE, test_text_formats.BCC,
            "a;[incomplete];b_[k] 1.5 2\r\na;c_[j] 3 0.25\r\n", gzip.compress(b"a;b 1\n", mtime=0)]


def pprof(lab):
    plain = gzip.decompress(exported(lab, "out.pb.gz"))
    return [plain + b"\x32" + bytes([size]) + b"x" * size for size in range(VIEWS)]


def unwind(lab):
    generator = random.Random(1)
    seeds = []
    for flags in ("x86_64", "x86_64 -fno-asynchronous-unwind-tables -g -gz", "i386 -O0", "aarch64",
                  "aarch64 -mbranch-protection=standard -Wl,--no-eh-frame-hdr",
                  "x86_64 -O0 -fno-asynchronous-unwind-tables"):
        machine, *others = flags.split()
        lab.tool("clang", f"--target={machine}-linux-gnu", "-O2", "-shared", "-fPIC", "-nostdlib",
                 "-fuse-ld=lld", "-Wl,-z,norelro,-z,max-page-size=16", *others,
                 f"-ffile-prefix-map={lab.directory}=.", f"-ffile-prefix-map={ROOT}=.",
                 lab.source("odd_frames.c"), "-o", "frames.so")
        image = (lab / "frames.so").read_bytes()
        start, size = (int(text, 16) for text in re.search(
            r"\.text +\w+ +\w+ (\w+) (\w+)", lab.tool("readelf", "-SW", "frames.so")).groups())
        pointers = [generator.choice([start + generator.randrange(size), 0x8000 + 8 * place % 512])
                    if not 33 <= place < 41 else start + generator.randrange(size)
                    for place in range(33 + 64)]
        seeds.append(struct.pack("<I97H", 0, *pointers) + image)
    return seeds


def jit(lab):
    def entry(kind, time, body):
        return struct.pack("<IIQ", kind, 16 + len(body), time) + body

    return ["1000 20 first\n0x1010 800 second one\r\n1000 8 half",
            struct.pack("<10I", 0x4a695444, 1, 40, *[0] * 7) +
            entry(0, 5, words(0, 0x1000, 0x1000, 2, 0) + b"first\0\x90\xc3") +
            entry(1, 9, words(0, 0x2000, 0x1000, 0x2000, 2, 0)) + entry(3, 12, b"")]


def coz(lab):
    return [test_causal.made_up(random.Random(1), {"a.c:1": 0.5, "b.c:2": -0.3}, 2) +
            "samples\tlocation=a.c:1\tcount=30\nruntime\ttime=9e9\tsampled=8e9\tdelay=1\n",
            "".join('{"type":"experiment","selected":"a.c:1","function":"f","kind":"wait",'
                    f'"extent":"function","speedup":{speedup},"duration":1e8}}\n'
                    '{"type":"latency-point","name":"x","arrivals":9,"difference":2}\n'
                    for speedup in (0, 0.5, 0, 0.5))]


def events(lab):
    for name, text in {"type": 4, "cpus": "0-3", "format/event": "config:0-7,32-35",
                       "format/ldlat": "config1:0-15", "events/loads": "event=0xcd,ldlat=3",
                       "events/loads.scale": 0.5, "events/loads.unit": "MiB"}.items():
        for unit in ("cpu_core", "cpu_atom"):
            (lab / "pmus" / unit / name).parent.mkdir(parents=True, exist_ok=True)
            (lab / "pmus" / unit / name).write_text(f"{text}\n")
    return ["cycles:upp,L1-dcache-load-misses", "r1a8,loads:P", "sched:sched_*", "duration_time",
            "cpu_core/event=0x3c,ldlat=2,period=100000,name=a/k", "mem:0x601040/8:w",
            "{cpu-clock/freq=99,call-graph=no/,instructions}:uD"]


RARER_EXPRESSIONS = """macaddr(arg0) kptr(arg1) usym(reg("ip")) uaddr("a") has_key(@m,1) len(@m)
    ppid ncpus true func kaddr("a") cgroup_path(cgroupid("a")) pton("::1") curtask->comm sarg0 cpid
    kstack(perf,3) nsecs(boot) (pid_t)TCP_CLOSE strerror(2) buf(arg0,arg1) username"""


def bpf(lab):
    return [*(f"u:a:b {{ @m[1] = 1; @[{text}] = count(); }}" for text in RARER_EXPRESSIONS.split()),
            "#ifdef A\n#if 0\n#endif\n#elif 1\n#else\n#endif\nprofile:hz:9 { print(func); }",
            *(case[0] for case in CASES),
            *(path.read_text() for path in sorted((ROOT / "one-liners").iterdir())),
            "config = { max_strlen = 32 } #define N 2\nenum { A = N }; struct s { int a : 3, b[2];"
            "union { char n[4]; struct s *p; }; } k:f*, k:none /pid/ { let $p = (struct s *)arg0;"
            "$t = ($p->n, *$p); @v[tid] = $t; for ($k : @v) { print($k.1); } while ($p) {"
            "$p = $p->p; @n[ustack, kstack]++; } for ($i : 0..A) { continue; } }",
            "t:a:b, t:syscalls:sys_enter_x, fexit:f, usdt:a:b { printf(\"%s %s %d\", args.comm,"
            "str(args.filename), args.task->real_parent->flags + args.ret); print(args); }"]


TARGETS = {make.__name__: make for make in
           (sear, perf_data, script, folded, pprof, unwind, jit, coz, events, bpf)}


def write(lab, target):
    """Gives their directory."""
    directory = lab / f"seeds-{target}"
    directory.mkdir()
    for index, seed in enumerate(TARGETS[target](lab)):
        (directory / f"{index:03}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    return directory
