"""Causal predictions, each against really making the change. All run as an ordinary user."""

import json
from collections.abc import Iterator
from typing import Any

from harness import Bench, Row, medians


def sites(bench: Bench, *arguments: str) -> Any:
    bench.run([bench.sear, "causal", "run", "-o", bench.fresh("profile.causal"), *arguments], True)
    return json.loads(bench.run([bench.sear, "causal", "report", "--json"]).output)["sites"]


def round_ms(bench: Bench, *command: str) -> float:
    return bench.run(command, True).figure("round_ms")


def prediction_row(bench: Bench, command: list[str], change: list[str], point: str,
                   function: str) -> Row:
    before, after = medians(7, lambda: round_ms(bench, *command, "0.7"),
                            lambda: round_ms(bench, *command, "0.7", *change))
    [site, *_] = sites(bench, "--progress", point, "--fixed-function", function, "--fixed-speedup",
                       "50", "---", *command, "10")
    gain, truth = 100 * site["curve"][1]["gain"], 100 * (1 - after / before)
    return Row(f"Halving {function}: {' '.join(command)[2:]}",
               f"{gain:.1f} ±{100 * site['curve'][1]['error']:.1f}%", f"truly {truth:.1f}%",
               f"{gain - truth:+.1f}", "<= 2.5", abs(gain - truth) <= 2.5)


def causal_rounds(bench: Bench) -> Iterator[Row]:
    program = bench.build("rounds.c")
    for shape in ("overlap", "relay", "timer"):
        for kind in ("cond", "sem", "futex", "pipe"):
            yield prediction_row(bench, [program, shape, kind], ["prepare", "0.5"], "round_done",
                                 "prepare")


def causal_shapes(bench: Bench) -> Iterator[Row]:
    program = bench.build("workers.c")
    for shape in ("lock", "stages", "epoll", "stdio", "timerfd", "nap"):
        yield prediction_row(bench, [program, shape], ["0.5"], "item_done",
                             "nap" if shape == "nap" else "work")
    bench.run(["rustc", "-O", "-g", "meeting.rs"])
    yield prediction_row(bench, ["./meeting"], ["0.5"], "item_done", "work")


def causal_ranking(bench: Bench) -> Iterator[Row]:
    program = bench.build("rounds.c")
    names = [site["function"] for site in sites(bench, "--progress", "round_done", "---", program,
                                                "overlap", "cond", "30")]
    yield Row("Ranking of overlap, with no hints", " ".join(names), "", "", "prepare",
              names[0] == "prepare" and names.index("commit") < names.index("decoy"))
    idle = [bench.sear, "causal", "run", "-o", bench.fresh("idle.causal"), "--fixed-speedup", "0"]
    for point, command in (("round_done", [program, "overlap", "cond", "2"]),
                           ("item_done", [bench.build("workers.c"), "lock", "2"])):
        bare, ours = medians(5, lambda: round_ms(bench, *command),
                             lambda: round_ms(bench, *idle, "--progress", point, "---", *command))
        yield Row(f"Slowdown with no delay: {' '.join(command[:2])[2:]}",
                  f"{100 * (ours / bare - 1):.1f}%", "", "", "<= 3%", ours / bare <= 1.03)


BENCHMARKS = [causal_rounds, causal_shapes, causal_ranking]
