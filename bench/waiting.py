"""Waits: how right they are, and what timing every switch costs."""

from collections.abc import Iterator

from harness import Bench, Row, medians, ratio_row

FUNCTIONS = ["long_nap", "short_nap", "wait_for_lock", "wait_for_pipe", "wait_for_ever"]


def wait_times(bench: Bench) -> Iterator[Row]:
    for who, flag, most in (("with BPF", "-O2", 5), ("any user", "-O2", 10),
                            ("any user, frame pointers", "-fno-omit-frame-pointer", 10)):
        run = bench.record("--off-cpu", bench.build("waits.c", flag), ordinary="any" in who)
        lines = bench.run([bench.sear, "fold"]).output.splitlines()
        worst = 100 * max(
            abs(sum(int(line.split()[-1]) for line in lines if f";{name};" in line) / 1e9
                / run.figure(name) - 1) for name in FUNCTIONS)
        yield Row(f"Worst of waits.c, {who}", f"{worst:.1f}%", "", "", f"<= {most}%", worst <= most)


def switches(bench: Bench) -> Iterator[Row]:
    command = [bench.build("switches.c"), "100000"]
    bare, rooted, ordinary, theirs = medians(
        11,
        lambda: bench.run(command).figure("round_trip_us"),
        lambda: bench.record("--off-cpu", *command).figure("round_trip_us"),
        lambda: bench.record("--off-cpu", *command, ordinary=True).figure("round_trip_us"),
        lambda: bench.perf_record("-e", "sched:sched_switch", "-g", *command)
        .figure("round_trip_us"))
    yield ratio_row("Added to a round trip, with BPF", rooted - bare, theirs - bare, "us", 1 / 4)
    yield ratio_row("Added to a round trip, any user", ordinary - bare, theirs - bare, "us", 1 / 2)


BENCHMARKS = [wait_times, switches]
