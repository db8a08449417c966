"""Measures sear beside its peers. Usage: run.py BUILD_DIRECTORY [BENCHMARK...]"""

import sys
import tempfile
from pathlib import Path

import causal
import counting
import interpreted
import large_targets
import memory
import one_liners
import reading
import recording
import rooted
import scale
import soaks
import system_calls
import terminal
import waiting
from harness import Bench

BENCHMARKS = {benchmark.__name__: benchmark
              for group in (recording, rooted, reading, counting, waiting, terminal, memory,
                            system_calls, causal, one_liners, interpreted, scale, large_targets,
                            soaks)
              for benchmark in group.BENCHMARKS}
LAYOUT = "{:<44} {:>15} {:>15} {:>8} {:>10}  {}"


def main(build: str, *names: str) -> int:
    unknown = [name for name in names if name not in BENCHMARKS]
    if unknown:
        print(f"no benchmark {unknown[0]}; there are: {', '.join(BENCHMARKS)}", file=sys.stderr)
        return 2
    print(LAYOUT.format("Work", "sear", "Peer", "Ratio", "Target", ""))
    misses = 0
    with tempfile.TemporaryDirectory(prefix="sear-bench-") as directory:
        bench = Bench(Path(directory), Path(build))
        for name in names or [name for name in BENCHMARKS if not name.startswith("soak_")]:
            for row in BENCHMARKS[name](bench):
                misses += not row.holds
                print(LAYOUT.format(row.work, row.sear, row.peer, row.result, row.target,
                                    "holds" if row.holds else "MISSES"), flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
