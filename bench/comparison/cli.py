"""The command line of compare.py."""

import argparse
import json
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from . import gpu, gpu_peers, libraries, recall, report, storing, training
from .apart import Failure, Workers, hold_apart
from .contest import OURS, Case, Outcome, Settings, hold


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    add = parser.add_argument
    add("--cases", type=re.compile, default="", help="a regular expression that selects cases")
    add("--peers", type=re.compile, default="", help="a regular expression that selects peers")
    add("--probe", action="store_true", help="only the recall shapes of the geometric mean")
    add("--list", action="store_true", help="name the selected cases, and stop")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--rounds", type=int, default=3, help="turns for each contestant; its best counts")
    add("--scale", type=float, default=1.0, help="shrink rows and units by this, in (0, 1]")
    add("--embeddings", type=Path, help="a .npy of sentence embeddings, one to a row")
    add("--json", type=Path, help="a file for every figure, rewritten after each case")
    add("--markdown", type=Path, help="a file for the tables, likewise")
    add("--avx2", action="store_true", help="hold cpn and its peers to AVX2")
    add = parser.add_argument_group("on a GPU").add_argument
    add(
        "--device",
        choices=("cpu", "cuda"),
        default="cpu",
        help="cuda takes the GPU's cases and peers",
    )
    add("--autotune", action="store_true", help="let the Triton peers tune themselves too; slow")
    add("--baseline", type=Path, default=Settings.baseline, help="default: %(default)s")
    add("--limit", type=float, default=300, help="the most seconds for a contestant in a case")
    arguments = parser.parse_args()
    if arguments.threads < 1 or arguments.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    if not 0 < arguments.scale <= 1:
        parser.error(f"--scale is {arguments.scale}, but must be in (0, 1]")
    return arguments


def save(arguments: argparse.Namespace, outcomes: list[Outcome]) -> str:
    """Writes the files that were asked for, and returns the tables."""
    on_gpu = arguments.device == "cuda"
    setting = libraries.describe(on_gpu) | {
        "device": arguments.device,
        "avx2": arguments.avx2,
        "threads": arguments.threads,
        "rounds": arguments.rounds,
        "scale": arguments.scale,
    }
    tables = report.markdown(setting, outcomes)
    if arguments.markdown:
        arguments.markdown.write_text(tables, encoding="utf-8")
    if arguments.json:
        figures = {
            "setting": setting,
            "cases": [asdict(outcome) | {"speedup": outcome.speedup()} for outcome in outcomes],
            "probe": (report.gpu_summary if on_gpu else report.probe_summary)(outcomes),
        }
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
    return tables


def run(
    arguments: argparse.Namespace, offered: Iterable[Case], holder: Callable[..., Outcome]
) -> int:
    cases = [
        case
        for case in offered
        if arguments.cases.search(case.name) and (case.probe or not arguments.probe)
    ]
    if not cases:
        raise ValueError("no case matches; --list alone names them all")
    if arguments.list:
        print("\n".join(case.name for case in cases))
        return 0

    # Without this, scikit-learn takes no more threads than there are physical cores.
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    outcomes: list[Outcome] = []
    tables = save(arguments, outcomes)  # A path that cannot be written shows before the long work.
    for case in cases:
        print(case.name, file=sys.stderr, flush=True)
        outcomes.append(
            holder(case, lambda name: name == OURS or bool(arguments.peers.search(name)))
        )
        tables = save(arguments, outcomes)
    print(tables, end="")
    return int(any(outcome.failures for outcome in outcomes))


def compare(arguments: argparse.Namespace) -> int:
    settings = Settings(**{each.name: getattr(arguments, each.name) for each in fields(Settings)})
    if settings.device == "cpu":
        cases = (*recall.cases(settings), *storing.cases(settings), *training.cases(settings))
        return run(
            arguments, cases, partial(hold, threads=settings.threads, rounds=arguments.rounds)
        )
    # So that a time limit around this command leaves neither the arrays nor the workers behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory() as folder, closing(Workers(arguments.limit)) as workers:
        if not arguments.list:
            workers.call(OURS, gpu_peers.require_gpu)
        holder = partial(
            hold_apart, rounds=arguments.rounds, workers=workers, work=gpu_peers.compete
        )
        return run(arguments, gpu.cases(settings, Path(folder)), holder)


def main(description: str) -> int:
    arguments = parse_arguments(description)
    try:
        return compare(arguments)
    except (Failure, OSError, ValueError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 2
