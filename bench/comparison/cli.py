"""The command line of compare.py."""

import argparse
import json
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path

from . import libraries, recall, report, training
from .contest import OURS, Outcome, Settings, hold


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--cases", type=re.compile, default="", help="a regular expression that selects cases")
    add("--peers", type=re.compile, default="", help="a regular expression that selects peers")
    add("--probe", action="store_true", help="only the six recall shapes of the geometric mean")
    add("--list", action="store_true", help="name the selected cases, and stop")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--rounds", type=int, default=3, help="turns for each contestant; its best counts")
    add("--scale", type=float, default=1.0, help="shrink rows and units by this, in (0, 1]")
    add("--embeddings", type=Path, help="a .npy of sentence embeddings, one to a row")
    add("--json", type=Path, help="a file for every figure, rewritten after each case")
    add("--markdown", type=Path, help="a file for the tables, likewise")
    arguments = parser.parse_args()
    if arguments.threads < 1 or arguments.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    if not 0 < arguments.scale <= 1:
        parser.error(f"--scale is {arguments.scale}, but must be in (0, 1]")
    return arguments


def save(arguments: argparse.Namespace, outcomes: list[Outcome]) -> str:
    """Writes the files that were asked for, and returns the tables."""
    setting = libraries.describe() | {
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
            "probe": report.probe_summary(outcomes),
        }
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
    return tables


def compare(arguments: argparse.Namespace) -> int:
    settings = Settings(arguments.threads, arguments.scale, arguments.embeddings)
    cases = [
        case
        for case in (*recall.cases(settings), *training.cases(settings))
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
            hold(
                case,
                lambda name: name == OURS or bool(arguments.peers.search(name)),
                arguments.threads,
                arguments.rounds,
            )
        )
        tables = save(arguments, outcomes)
    print(tables, end="")
    return int(any(outcome.failures for outcome in outcomes))


def main(description: str) -> int:
    arguments = parse_arguments(description)
    try:
        return compare(arguments)
    except (OSError, ValueError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 2
