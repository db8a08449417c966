"""A short run of each fuzz target, which tries the same inputs every time."""

import pytest

from fuzz import seeds
from fuzz.run import fuzz

RUNS = 3000
# Each of the rest would let the clock or an address steer the run. Leaks are still found at exit.
REPEATABLE = ["-seed=1", "-rss_limit_mb=0", "-purge_allocator_interval=-1", "-detect_leaks=0",
              "-use_counters=0", "-use_cmp=0", "-use_memmem=0"]


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_a_seeded_run_finds_nothing(lab, programs, target):
    if not (programs / "fuzz-parsers").exists():
        pytest.skip("needs the build of make test-sanitized")
    status, log = fuzz(lab, programs / "fuzz-parsers", target, *REPEATABLE, f"-runs={RUNS}",
                       "-len_control=0", timeout=300)
    assert status == 0 and f"Done {RUNS} runs" in log, log[-6000:]
