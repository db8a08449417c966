"""Recording programs that are large in one way each, at a size and at ten times that."""

import time
from collections.abc import Callable, Iterator

from harness import Bench, Row

MOST_GROWTH = 12  # Ten, and room for noise.

# Each unit adds its function to a list. Every function gets samples, in every thread's last call.
MAIN = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
void (*units[2000])(void); int unit_count, thread_count;
static void *work(void *unused) {
    for (int i = 0; i < 2000 / thread_count; i++) { units[i % unit_count](); }
    return usleep(200000), unused;
}
int main(int argc, char **argv) {
    static pthread_t threads[2000];
    thread_count = atoi(argv[1]);
    for (int i = 0; i < thread_count; i++) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; i < thread_count; i++) pthread_join(threads[i], 0);
}
"""
UNIT = """
extern void (*units[])(void); extern int unit_count;
static inline void step(volatile int *count) { ++*count; }
static void run(void) { for (volatile int count = 0; count < 4000000;) step(&count); }
__attribute__((constructor)) static void enrol(void) { units[unit_count++] = run; }
"""


def compile_unit(bench: Bench, type_count: int) -> None:
    """With 5,900 types, it has a megabyte of DWARF."""
    fields = "".join(f"long f{field};" for field in range(13))
    (bench.directory / "main.c").write_text(MAIN)
    (bench.directory / "unit.c").write_text(
        "".join(f"struct s{number} {{{fields}}};\n" for number in range(type_count)) + UNIT)
    bench.run("cc -O2 -g -fPIC -fno-eliminate-unused-debug-types -c main.c unit.c".split())


def with_dwarf(bench: Bench, megabytes: int) -> list[str]:
    compile_unit(bench, 5900)
    bench.run(["cc", "-o", "large", "main.o", *["unit.o"] * megabytes])
    return ["./large", "1"]


def with_libraries(bench: Bench, count: int) -> list[str]:
    compile_unit(bench, 50)
    names = [f"./unit{number}.so" for number in range(count)]
    bench.run(["cc", "-shared", "unit.o", "-o", "unit.so"])
    for name in names:
        (bench.directory / name).write_bytes((bench.directory / "unit.so").read_bytes())
    bench.run(["cc", "-rdynamic", "-o", "large", "main.o", "-Wl,--no-as-needed", *names])
    return ["./large", "1"]


def with_threads(bench: Bench, count: int) -> list[str]:
    return [with_libraries(bench, 1)[0], str(count)]


def cost(bench: Bench, command: list[str], options: list[str]) -> tuple[float, float]:
    """The recorder's CPU time, and the wait from the program's exit to its flame graph."""
    bench.fresh("profile.sear")
    run = bench.run([bench.sear, "flame", "-o", "large.svg", *options, "--",
                     "sh", "-c", '"$@"; date +%s.%N', "sh", *command])
    info = bench.info()
    if info["lost"] or "step" not in (bench.directory / "large.svg").read_text():
        raise RuntimeError(f"samples or inlined calls are missing: {info}")
    return run.own_cpu_seconds, run.ended + time.time() - time.monotonic() - float(run.output)


def large_targets(bench: Bench) -> Iterator[Row]:
    kinds: list[tuple[str, Callable[[Bench, int], list[str]], int, list[str]]] = [
        ("MB of DWARF", with_dwarf, 1000, []), ("libraries", with_libraries, 500, []),
        ("threads, --off-cpu", with_threads, 2000, ["--off-cpu"])]
    for what, make, size, options in kinds:
        small, large = (cost(bench, make(bench, count), options) for count in (size // 10, size))
        growth = large[0] / small[0]
        yield Row(f"{size:,} {what} ({size // 10}): CPU, wait",
                  "{:.2f} s, {:.2f} s".format(*large), "{:.2f} s, {:.2f} s".format(*small),
                  f"{growth:.1f}x", f"<= {MOST_GROWTH}x", growth <= MOST_GROWTH)


BENCHMARKS = [large_targets]
