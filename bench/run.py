"""Measures sear beside its peers. Usage: run.py SEAR [BENCHMARK...]"""

import sys
import tempfile
from pathlib import Path

import recording
from harness import Bench

BENCHMARKS = {benchmark.__name__: benchmark for benchmark in recording.BENCHMARKS}
LAYOUT = "{:<44} {:>15} {:>15} {:>8} {:>10}  {}"


def main(sear: str, *names: str) -> int:
    unknown = [name for name in names if name not in BENCHMARKS]
    if unknown:
        print(f"no benchmark {unknown[0]}; there are: {', '.join(BENCHMARKS)}", file=sys.stderr)
        return 2
    print(LAYOUT.format("Work", "sear", "Peer", "Ratio", "Target", ""))
    misses = 0
    with tempfile.TemporaryDirectory(prefix="sear-bench-") as directory:
        bench = Bench(Path(directory), Path(sear))
        for name in names or BENCHMARKS:
            for row in BENCHMARKS[name](bench):
                misses += not row.holds
                print(LAYOUT.format(row.work, row.sear, row.peer, row.result, row.target,
                                    "holds" if row.holds else "MISSES"), flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
