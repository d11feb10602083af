"""Times each contestant in a process of its own.

A fault on a GPU spoils every later call of its process, and a peer may also crash or hang.
"""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from .contest import Case, Figure, Outcome, Variants, fastest_variant, take_turn


class Failure(Exception):
    """What became of a contestant's process."""


def serve(connection: Connection) -> None:
    while True:
        work, arguments = connection.recv()
        try:
            connection.send((work(*arguments), None))
        except Exception as error:
            connection.send((None, f"{type(error).__name__}: {error}"))


class Workers:
    """A process for each name. It lasts from case to case, and is replaced after any failure."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.running: dict[str, tuple[BaseProcess, Connection]] = {}

    def call(self, name: str, work: Callable[..., Any], *arguments: Any) -> Any:
        if name not in self.running:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self.running[name] = process, ours
        worker, connection = self.running[name]
        try:
            connection.send((work, arguments))
            if connection.poll(self.limit):
                result, failure = connection.recv()
            else:
                failure = f"no answer in {self.limit:g} s"
        except (EOFError, ConnectionError):
            worker.join(self.limit)
            failure = f"its process ended with status {worker.exitcode}"
        if failure is None:
            return result
        self.dismiss(name)
        raise Failure(failure)

    def dismiss(self, name: str) -> None:
        worker, connection = self.running.pop(name)
        worker.kill()
        worker.join()
        connection.close()

    def close(self) -> None:
        for name in list(self.running):
            self.dismiss(name)


def compete(enter: Callable[[], Variants], rounds: int) -> tuple[float, str, Any]:
    """A contestant's least time, its fastest variant, and that one's result."""
    variants = enter()
    seconds, variant, result = fastest_variant(variants)
    for _ in range(rounds - 1):
        seconds = min(seconds, take_turn(variants[variant])[0])
    return seconds, variant, result


def hold_apart(
    case: Case,
    selected: Callable[[str], bool],
    rounds: int,
    workers: Workers,
    work: Callable[..., tuple[float, str, Any]] = compete,
) -> Outcome:
    """As `hold`, but each contestant takes all its turns at once, so that it has all the memory.

    The contestants must pickle. `work` is `compete`, or a function around it.
    """
    outcome = Outcome(case.name, case.rivals, case.probe)
    with outcome.attempt("data"):
        contest = case.prepare()
        for name in filter(selected, contest.contestants):
            with outcome.attempt(name):
                seconds, variant, result = workers.call(
                    name, work, contest.contestants[name], rounds
                )
                outcome.figures[name] = Figure(seconds, contest.judge(result), variant)
    return outcome
