"""Runs fuzz targets from their seeds. Usage: python3 -m fuzz.run BUILD SECONDS [TARGET...]

What a long run learns stays in BUILD/corpus for the next, with any input that made it fail.
"""

import ctypes
import os
import shutil
import sys
import tempfile
from pathlib import Path

from fuzz import seeds
from lab import Lab

ADDR_NO_RANDOMIZE = 0x40000
# Each unknown name is compared with every event, and a real CPU has hundreds.
FEW_EVENTS = {"LIBPFM_FORCE_PMU": "ix86arch"}


def keep_addresses_fixed():
    """Some tables hash them, so they would change the course of a run."""
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)


def fuzz(lab, program, target, *options, **run_options):
    """It adds to the directory `learnt`, and writes an input that fails as `failed`."""
    (lab / "learnt").mkdir(exist_ok=True)
    (lab / "learnt").chmod(0o777)
    # With this many counters, the entropic schedule would take nine tenths of the time.
    process = lab.start(program, "-entropic=0", "-reload=0", "-rss_limit_mb=2048", "-max_len=8192",
                        "-malloc_limit_mb=512", "-exact_artifact_path=failed", *options, "learnt",
                        seeds.write(lab, target), env={"SEAR_FUZZ": target, **FEW_EVENTS},
                        errors="replace", preexec_fn=keep_addresses_fixed)
    log = process.communicate(**run_options)[1]
    return process.returncode, log


def run_long(build, seconds, target):
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="sear-fuzz-") as name:
        Path(name).chmod(0o777)
        lab = Lab(Path(name), shutil.copy(build / "sear", name), is_ordinary=True)
        shutil.copytree(corpus, lab / "learnt")
        try:
            status, log = fuzz(lab, shutil.copy(build / "tests/fuzz-parsers", name), target,
                               f"-max_total_time={seconds}", "-timeout=10")
        finally:
            lab.close()
        shutil.copytree(lab / "learnt", corpus, dirs_exist_ok=True)
        print(f"{target}: {log if status else log.splitlines()[-1]}", flush=True)
        if (lab / "failed").exists():
            print("The input is", shutil.copy(lab / "failed", corpus.with_suffix(".failed")))
    return status


if __name__ == "__main__":
    os.umask(0o022)
    build, seconds, *targets = sys.argv[1:]
    if set(targets) - set(seeds.TARGETS):
        sys.exit("The targets are: " + " ".join(seeds.TARGETS))
    sys.exit(int(any([run_long(Path(build), seconds, it) for it in targets or seeds.TARGETS])))
