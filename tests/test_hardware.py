"""CPUs that no test machine has, through a made-up sysfs and a stand-in for the PMU."""

import json
import os
import re

import pytest

from lab import ROOT, x86_only
from test_stat import on_a_terminal, rows_of

METRICS = {"slots": 0x400, "topdown-retiring": 0x8000, "topdown-bad-spec": 0x8100,
           "topdown-fe-bound": 0x8200, "topdown-be-bound": 0x8300}
DEEPER = METRICS | {"topdown-heavy-ops": 0x8400, "topdown-br-mispredict": 0x8500,
                    "topdown-fetch-lat": 0x8600, "topdown-mem-bound": 0x8700}
ATOM = {"topdown-retiring": 0xc2, "topdown-bad-spec": 0x73, "topdown-fe-bound": 0x71,
        "topdown-be-bound": 0x74}
ZEN_4 = {"ls_not_halted_cyc": 0x76, "de_no_dispatch_per_slot.no_ops_from_frontend": 0x1000001a0,
         "cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=0x6/": 0x1060001a0,
         "de_no_dispatch_per_slot.backend_stalls": 0x100001ea0, "de_src_op_disp.all": 0x7aa,
         "ex_ret_ops": 0xc1, "ex_ret_brn_misp": 0xc3, "resyncs_or_nc_redirects": 0x96,
         "ex_no_retire.not_complete": 0x2d6, "ex_no_retire.load_not_complete": 0xa2d6,
         "ex_ret_ucode_ops": 0x1000000c2}
LIBPFM_NAMES = {
    "ls_not_halted_cyc": "cycles_not_in_halt", "ex_ret_ops": "retired_ops",
    "de_no_dispatch_per_slot.no_ops_from_frontend": "dispatch_stalls_1.fe_no_ops",
    "de_no_dispatch_per_slot.backend_stalls": "dispatch_stalls_1.be_stalls",
    "de_no_dispatch_per_slot.smt_contention": "dispatch_stalls_1.smt_contention",
    "ex_ret_brn_misp": "retired_branch_instructions_mispredicted",
    "resyncs_or_nc_redirects": "resyncs", "ex_ret_ucode_ops": "retired_ucode_ops"}
ZEN_4_RUNS = sorted((ROOT / "../shared/corpus/other/perf-stat").glob("*.txt"))


class Cpu:
    def __init__(self, lab):
        self.lab, self.environment = lab, {"ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.shim = lab.build_library("fake_pmu.c", "libfake.so")
        self.write("cpu/present", f"0-{os.cpu_count() - 1}")
        self.write("pmus/software/type", 1)

    def write(self, path, text):
        (self.lab / path).parent.mkdir(parents=True, exist_ok=True)
        (self.lab / path).write_text(f"{text}\n")

    def add_pmu(self, name, number, events, **files):
        for file, text in {"type": number, "format/event": "config:0-7,32-35",
                           "format/umask": "config:8-15", "format/cmask": "config:24-31",
                           **files}.items():
            self.write(f"pmus/{name}/{file}", text)
        for event, config in events.items():
            self.write(f"pmus/{name}/events/{event}", f"event={config & 255},umask={config >> 8}")

    def x86(self, vendor, family, model, events=None, smt=0):
        self.write("cpu/modalias", f"cpu:type:x86,ven{vendor:04X}fam{family:04X}mod{model:04X}:")
        self.write("cpu/smt/active", smt)
        if events is not None:
            self.add_pmu("cpu", 4, events)
        return self

    def arm(self, midr):
        self.write("cpu/cpu0/regs/identification/midr_el1", hex(midr))
        return self

    def hybrid(self):
        if not {0, 1} <= os.sched_getaffinity(0):
            pytest.skip("needs CPUs 0 and 1")
        self.x86(0, 6, 0x97)
        self.add_pmu("cpu_core", 4, DEEPER, cpus=0)
        self.add_pmu("cpu_atom", 10, ATOM, cpus=1)
        self.environment["FAKE_HYBRID"] = "1"
        return self

    def command(self, *arguments, counts=None):
        (self.lab / "opened").write_text("")
        self.environment["FAKE_COUNTS"] = "".join(
            f" {config:x}={count}" for config, count in (counts or {}).items())
        return ["unshare", "-m", "sh", "-c",
                "mount --bind pmus /sys/bus/event_source/devices && "
                f'mount --bind cpu /sys/devices/system/cpu && LD_PRELOAD={self.shim} exec "$@"',
                "sh", self.lab.program, *arguments]

    def sear(self, *arguments, counts=None, **options):
        return self.lab.run(*self.command(*arguments, counts=counts), env=self.environment,
                            **options)

    @property
    def opened(self):
        """The type, the config, and whether it follows a leader."""
        return [(int(kind), int(config, 16), follows == "1") for kind, config, follows, _ in
                map(str.split, (self.lab / "opened").read_text().splitlines())]

    def shares(self, counts, metric="TopDownL2", *command):
        rows = map(json.loads, self.sear("stat", "-j", "-M", metric, *(command or ["true"]),
                                         counts=counts).stderr.splitlines())
        return {row["metric-unit"].removeprefix("%  ").removeprefix("tma_"): row["metric-value"]
                for row in rows if "event" not in row}


@pytest.fixture
def cpu(root_lab):
    if root_lab.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    return Cpu(root_lab)


def assert_shares(shares, **expected):
    assert shares == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("path", ZEN_4_RUNS or [None], ids=lambda path: path and path.stem)
def test_zen_4_gives_the_percentages_that_perf_printed(cpu, path):
    if not path:
        pytest.skip("needs the corpus")
    cpu.x86(2, 0x19, 0x11, {})
    # perf counted each pair of figures in a group of its own, with its own cycles.
    groups = [{}]
    for count, event, rest in re.findall(r"^ +([\d,]+) +(\S+)(.*(?:\n +#.*)?)",
                                         path.read_text(), re.M):
        if figures := re.findall(r"([\d.]+) %  (\w+)", rest):
            if ZEN_4[event] != 0x1060001a0:
                groups.append({})
            groups[-1].update({name: float(share) for share, name in figures})
        if event in ZEN_4:
            groups[-1][ZEN_4[event]] = int(count.replace(",", ""))
    checked = 0
    for group in groups[1:]:
        shares = cpu.shares({key: count for key, count in group.items() if isinstance(key, int)})
        for name in filter(lambda key: isinstance(key, str), group):
            assert shares[name] == pytest.approx(group[name], abs=0.051), name
            checked += 1
    assert checked == 8


def test_zen_5_is_eight_wide_with_five_parts(cpu):
    counts = {0x76: 1000, 0x1000001a0: 800, 0x100001ea0: 2400, 0x1000060a0: 400, 0x7aa: 4400,
              0xc1: 4000}
    assert_shares(cpu.x86(2, 0x1a, 2, {}).shares(counts, "topdownl1"), frontend_bound=10,
                  backend_bound=30, smt_contention=5, bad_speculation=5, retiring=50)
    assert sorted(cpu.opened) == sorted((4, config, False) for config in counts)


SKYLAKE = {0x3c: 1000, 0xc0: 1900, 0x19c: 800, 0x10e: 2200, 0x2c2: 2000, 0x10d: 50, 0x400019c: 150,
           0xc5: 30, 0x10401c3: 10, 0x140014a3: 250, 0x40004a3: 400, 0x40a6: 50, 0x2a6: 100,
           0x4a6: 100, 0x4c2: 100}


@pytest.mark.parametrize("smt, more", [(0, {}), (1, {0x3c: 1600, 0x23c: 25, 0x13c: 100})])
def test_skylake(cpu, smt, more):
    assert_shares(cpu.x86(0, 6, 0x55, {}, smt).shares(SKYLAKE | more),
                  frontend_bound=20, fetch_latency=15, fetch_bandwidth=5,
                  bad_speculation=10, branch_mispredicts=7.5, machine_clears=2.5,
                  backend_bound=20, memory_bound=10, core_bound=10,
                  retiring=50, heavy_operations=5, light_operations=45)
    assert {config for _, config, _ in cpu.opened} == set(SKYLAKE | more)


def test_ice_lake_reads_its_metrics_in_a_group_led_by_slots(cpu):
    counts = {0x400: 1000, 0x8000: 400, 0x8100: 100, 0x8200: 200, 0x8300: 300, 0x100d: 20,
              0x104010d: 2}
    assert_shares(cpu.x86(0, 6, 0x6a, METRICS).shares(counts, "TOPDOWNL1"),
                  frontend_bound=18, backend_bound=31, retiring=40, bad_speculation=11)
    assert cpu.opened[0] == (4, 0x400, False)
    assert {config for _, config, follows in cpu.opened if follows} == {
        0x8000, 0x8100, 0x8200, 0x8300}


@pytest.mark.parametrize("model, dropped", [(0x8f, 2), (0xbd, 0), (0xfe, 0)])
def test_later_intel_cores(cpu, model, dropped):
    counts = {0x400: 1000, 0x8000: 400, 0x8100: 100, 0x8200: 200, 0x8300: 300, 0x8400: 50,
              0x8500: 80, 0x8600: 120, 0x8700: 250, 0x10ad: 20}
    assert_shares(cpu.x86(0, 6, model, DEEPER).shares(counts),
                  frontend_bound=20 - dropped, fetch_latency=12 - dropped, fetch_bandwidth=8,
                  bad_speculation=10 + dropped, branch_mispredicts=8, machine_clears=2 + dropped,
                  backend_bound=30, memory_bound=25, core_bound=5,
                  retiring=40, heavy_operations=5, light_operations=35)


NEOVERSE = {0x11: 1000, 0x10: 10, 0x3a: 900, 0x3b: 1000, 0x23: 200, 0x24: 400}


@pytest.mark.parametrize("midr, width, excess, frontend, backend", [
    (0x410fd490, 5, 1000, 19, 27), (0x410fd493, 5, 0, 19, 27), (0x410fd4f0, 8, 0, 19, 27),
    (0x411fd401, 8, 0, 16, 30)])
def test_neoverse(cpu, midr, width, excess, frontend, backend):
    counts = NEOVERSE | {0x3f: 500 * width + excess, 0x3e: 200 * width + excess, 0x3d: 300 * width}
    assert_shares(cpu.arm(midr).shares(counts), frontend_bound=frontend, backend_bound=backend,
                  retiring=45, bad_speculation=9)


@pytest.mark.parametrize("midr, width", [(0x410fd8e0, 5), (0x410fd840, 10)])
def test_neoverse_with_a_second_level(cpu, midr, width):
    counts = NEOVERSE | {0x3f: 500 * width, 0x3e: 200 * width, 0x3d: 300 * width, 0x8162: 40,
                         0x8158: 150, 0x8160: 50, 0x8164: 100, 0x816a: 300}
    assert_shares(cpu.arm(midr).shares(counts), frontend_bound=16, frontend_mem_bound=12,
                  frontend_core_bound=4, backend_bound=30, backend_mem_bound=7.5,
                  backend_core_bound=22.5, retiring=45, bad_speculation=9)


def test_cores_with_less_say_so_and_show_what_they_can(cpu):
    unknown = cpu.x86(2, 0x19, 0x21, {}).sear("stat", "--topdown", "true",
                                              counts={0: 1000, 7: 100, 8: 600}).stderr
    assert "no top-down formulas for this CPU (amd-19-21)" in unknown
    assert "60.0 %  backend_stalled_cycles" in unknown
    n1 = cpu.arm(0x413fd0c1).sear("stat", "-M", "TopDownL2", "true", counts=NEOVERSE).stderr
    assert "N1 has only level 1" in n1 and "20.0 %  frontend_stalled_cycles" in n1


@x86_only
@pytest.mark.parametrize("table, identity, events, least", [
    ("skl", (0, 6, 0x5e), {}, 13), ("icl", (0, 6, 0x7e), METRICS, 12),
    ("spr", (0, 6, 0x8f), DEEPER, 1), ("amd64_fam19h_zen4", (2, 0x19, 0x11), {}, 8)])
def test_encodings_agree_with_libpfm(cpu, table, identity, events, least):
    said = cpu.x86(*identity, events).sear("stat", "-x,", "-M", "TopDownL2", "true").stderr
    ours = dict(zip([LIBPFM_NAMES.get(row[2], row[2]) for row in rows_of(said)[1:]], cpu.opened))
    cpu.environment["LIBPFM_FORCE_PMU"] = table
    known = [name for name in ours if name not in events
             and cpu.sear("stat", "-e", name, "true", status=None).returncode == 0]
    cpu.sear("stat", "-e", ",".join(known), "true")
    assert dict(zip(known, cpu.opened)) == {name: ours[name] for name in known}
    assert len(known) >= least, known


@x86_only
def test_vendor_events_are_listed_suggested_and_take_terms(cpu):
    cpu.x86(0, 6, 0x5e, {}).environment["LIBPFM_FORCE_PMU"] = "skl"
    assert re.search(r"machine_clears\.smc +\w+", cpu.sear("list", "machine_clears").stdout)
    assert "TopDownL2" in cpu.sear("list", "metric").stdout
    assert "Did you mean uops_issued.any?" in cpu.sear(
        "stat", "-e", "uops_isued.any", "true", status=2).stderr
    cpu.sear("stat", "-e", "cpu/uops_issued.any,cmask=2/u,cpu/cmask=2,uops_issued.any/", "true")
    assert cpu.opened == [(4, 0x200010e, False)] * 2


def test_time_on_the_other_kind_of_core_is_not_multiplexing(cpu):
    split = cpu.lab.build("split.c")
    rows = rows_of(cpu.hybrid().sear(
        "stat", "-x,", "-e", "task-clock,cycles,cpu_core/event=60/,cpu_atom/event=60/", "sh", "-c",
        f"taskset -c 0 {split} 0.05; taskset -c 1 {split} 0.3").stderr)
    assert cpu.opened[1:3] == [(0, 10 << 32, False), (0, 4 << 32, False)]  # after a probe
    clock, cycles, core, atom = (float(row[0]) for row in rows)
    assert cycles == pytest.approx(clock * 1e6, rel=0.02)
    assert core + atom == pytest.approx(cycles, rel=0.02) and core < atom
    assert all(float(row[4]) > 99 for row in rows)


def test_cores_that_cannot_be_named_are_counted_cpu_by_cpu(cpu):
    cpu.hybrid().environment["FAKE_APPLE"] = "1"
    split = cpu.lab.build("split.c")
    clock, cycles = rows_of(cpu.sear("stat", "-x,", "-e", "task-clock,cycles", "taskset", "-c", "0",
                                     "taskset", "-c", "1", split, "0.1").stderr)
    assert float(cycles[0]) == pytest.approx(float(clock[0]) * 1e6, rel=0.02)
    cpu.sear("record", "-e", "cycles", split, "0.1")
    assert cpu.lab.recording().info["samples"] > 20


def test_a_kind_of_core_that_is_offline_does_not_hide_the_others(cpu):
    cpu.hybrid().add_pmu("cpu_lowpower", 11, ATOM, cpus="")
    cpu.sear("stat", "-e", "instructions", "true")
    assert cpu.opened[1:] == [(0, 10 << 32 | 1, False), (0, 4 << 32 | 1, False)]


def test_each_kind_of_core_has_its_own_top_down(cpu):
    counts = {0x400: 1000, 0x8000: 400, 0x8100: 100, 0x8200: 200, 0x8300: 300, 0x10ad: 0,
              0x3c: 200, 0xc2: 250, 0x73: 50, 0x71: 100, 0x74: 600}
    shares = cpu.hybrid().shares(counts, "TopDownL1", "taskset", "-c", "0", "taskset", "-c", "1",
                                 "true")
    assert (shares["retiring on cpu_core"], shares["retiring on cpu_atom"]) == pytest.approx(
        (40, 25), rel=0.02)


def test_shared_units_are_read_once_summed_and_scaled(cpu):
    for index in (0, 1):
        cpu.add_pmu(f"uncore_imc_{index}", 20 + index, {"reads": 0x304}, cpumask=0,
                    **{"events/reads.scale": "6.103515625e-5", "events/reads.unit": "MiB"})
    said = cpu.sear("stat", "-x,", "-e", "uncore_imc/reads/", "true", counts={0x304: 1 << 20})
    assert rows_of(said.stderr)[0][:3] == ["128.00", "MiB", "uncore_imc/reads/"]
    assert cpu.opened == [(20, 0x304, False), (21, 0x304, False)]


@pytest.mark.parametrize("counts, sentence", [
    ({1: 400, 0x2: 1000, 0x10002: 310},
     "0.4 instructions per cycle and 31% of last-level loads miss: memory-bound; "
     "next, sear record -e cache-misses"),
    ({1: 3000}, "3.0 instructions per cycle: it is computing"),
    ({1: 500}, "it is stalling"),
    ({5: 80}, "8.0% of branches are missed"),
    ({7: 500}, "Front-end stalls are 50%"),
    ({8: 700}, "Back-end stalls are 70%"),
    ({}, "far under its nominal 3.00")])
def test_rules_of_thumb(cpu, counts, sentence):
    cpu.write("cpu/cpu0/cpufreq/base_frequency", 3000000)
    usual = {0: 1000, 1: 1500, 4: 1000, 5: 10, 7: 10, 8: 10, 0x2: 1000, 0x10002: 10}
    events = ("task-clock,cycles,instructions,branches,branch-misses,LLC-loads,LLC-load-misses,"
              "stalled-cycles-frontend,stalled-cycles-backend")
    command = cpu.command("stat", "-e", events, cpu.lab.build("known_loop.c"), 5 * 10 ** 8,
                          counts=usual | counts)
    assert sentence in on_a_terminal(cpu.lab, *command, env=cpu.environment)
