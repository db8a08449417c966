"""Each verb that reads a recording, on those of large.c: one, and one of ten times its size."""

import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import Bench, Row

MILLION = 1_000_000
MOST_GROWTH = 12  # Ten, and room for noise.

# {} is a recording, and {}w one with waits. The slowest come first, so that both CPUs end together.
VERBS = {
    "diff": "diff {} {}",
    "why": "why -i {}w -o {}.why.html",
    "report": "report {}",
    "export speedscope": "export --format speedscope {}",
    "export perf": "export --format perf {}",
    "export pprof": "export --format pprof {}",
    "merge": "merge {} -o {}.merged.sear",
    "script": "script {}",
    "fold": "fold {}",
    "flame, page": "flame {} -o {}.html",
    "flame, SVG": "flame {}",
    "flame --reverse": "flame --reverse {}",
    "annotate": "annotate -i {} --percent-limit 0.2",
    "info": "info {}",
}

# These write kilobytes for each sample, and their viewers open nothing larger.
SMALL = 20_000
SMALL_VERBS = {
    "export chrome": "export --format chrome {}",
    "export firefox": "export --format firefox {}",
}


def cost(bench: Bench, command: list[str]) -> tuple[float, float]:
    """Seconds of CPU time, which a second job hardly changes, and the peak memory in MB."""
    # A child of this large process would start with its peak, so GNU time stands between.
    result = subprocess.run(["time", "-f", "%U %S %M", *command], cwd=bench.directory, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, check=False)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
    user, system, kilobytes = map(float, result.stderr.split()[-3:])
    return user + system, kilobytes / 1e3


def growth_row(bench: Bench, work: str, words: str, count: int) -> Row:
    (seconds, memory), (more_seconds, more_memory) = (
        cost(bench, [bench.sear, *words.replace("{}", f"scale-{size}").split()])
        for size in (count, 10 * count))
    growth = max(more_seconds / seconds, more_memory / memory)
    return Row(f"{work}: {10 * count / MILLION:g}M samples ({count / MILLION:g}M)",
               f"{more_seconds:.1f} s {more_memory:.0f} MB", f"{seconds:.2f} s {memory:.0f} MB",
               f"{growth:.1f}x", f"<= {MOST_GROWTH}x", growth <= MOST_GROWTH)


def scale(bench: Bench) -> Iterator[Row]:
    large = str(bench.build_directory / "tests/large")
    makers = [[large, f"scale-{size}w", str(size), "waits"] for size in (10 * MILLION, MILLION)]
    makers += [[large, f"scale-{size}", str(size)]
               for size in (10 * MILLION, MILLION, 10 * SMALL, SMALL)]
    jobs = [(*verb, MILLION) for verb in VERBS.items()]
    jobs += [(*verb, SMALL) for verb in SMALL_VERBS.items()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda command: cost(bench, command), makers))
        yield from pool.map(lambda job: growth_row(bench, *job), jobs)
    for path in bench.directory.glob("scale-*"):
        path.unlink()


BENCHMARKS = [scale]
