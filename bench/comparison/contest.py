"""Times contestants in turns, so that a change in the machine's load falls on them all."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

OURS = "cpn"
# A quick call is repeated for this long in each turn.
TURN_SECONDS = 0.2
# Idle OpenMP and OpenBLAS threads spin for a while, on cores that the next contestant needs.
PAUSE_SECONDS = 0.15

# A contestant's timed calls, by the setting that each one uses.
Variants = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True)
class Settings:
    threads: int
    scale: float
    embeddings: Path | None = None
    avx2: bool = False
    device: str = "cpu"
    # On a GPU: whether the Triton peers also tune themselves, and the cuBLAS baseline's module.
    autotune: bool = False
    baseline: Path = Path("build/bin/cublas_baseline.so")


@dataclass(frozen=True)
class Contest:
    # Each makes its variants, untimed: it imports its library, builds its index and warms up.
    contestants: Mapping[str, Callable[[], Variants]]
    # From a call's result to its quality: the share of wrong rows, or the quantisation error.
    judge: Callable[[Any], float]


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[], Contest]
    # The peers that do the same job, of which the fastest sets the speedup.
    rivals: tuple[str, ...]
    # Whether it counts towards the geometric mean.
    probe: bool = False


@dataclass
class Figure:
    seconds: float
    quality: float
    variant: str


@dataclass
class Outcome:
    name: str
    rivals: tuple[str, ...]
    probe: bool
    figures: dict[str, Figure] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def speedup(self, also: tuple[str, ...] = ()) -> float | None:
        """The fastest time of the rivals and `also`, over ours; None if any of them failed."""
        peers = {*self.rivals, *also}
        times = [figure.seconds for name, figure in self.figures.items() if name in peers]
        if not times or OURS not in self.figures or self.failures.keys() & peers:
            return None
        return min(times) / self.figures[OURS].seconds

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Records an exception as `name`'s failure, so that the others go on."""
        try:
            yield
        except Exception as error:
            self.figures.pop(name, None)
            self.failures[name] = f"{type(error).__name__}: {error}"
            print(f"  {name} failed: {self.failures[name]}", file=sys.stderr)


def take_turn(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least time of `call`, and its result."""
    time.sleep(PAUSE_SECONDS)
    best, end = math.inf, time.perf_counter() + TURN_SECONDS
    while True:
        start = time.perf_counter()
        result = call()
        stop = time.perf_counter()
        best = min(best, stop - start)
        if stop >= end:
            return best, result


def fastest_variant(variants: Variants) -> tuple[float, str, Any]:
    """Gives each variant a turn, and returns the least time, its variant and its result."""
    turns = {variant: take_turn(call) for variant, call in variants.items()}
    seconds, fastest = min((turn[0], variant) for variant, turn in turns.items())
    return seconds, fastest, turns[fastest][1]


def hold(case: Case, selected: Callable[[str], bool], threads: int, rounds: int) -> Outcome:
    """The first round tries every variant, and later rounds each contestant's fastest."""
    outcome = Outcome(case.name, case.rivals, case.probe)
    with outcome.attempt("data"):
        contest = case.prepare()
        entered: dict[str, Variants] = {}
        for name in filter(selected, contest.contestants):
            with outcome.attempt(name):
                entered[name] = contest.contestants[name]()

        with threadpool_limits(threads):  # Only now, since it reaches only loaded libraries.
            for name, variants in entered.items():
                with outcome.attempt(name):
                    seconds, fastest, result = fastest_variant(variants)
                    outcome.figures[name] = Figure(seconds, contest.judge(result), fastest)
            for _ in range(rounds - 1):
                for name, figure in list(outcome.figures.items()):
                    with outcome.attempt(name):
                        seconds, _ = take_turn(entered[name][figure.variant])
                        figure.seconds = min(figure.seconds, seconds)
    return outcome
