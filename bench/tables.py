"""Compares the cpn command's maps with R's kohonen on a folder of tables.

Each table is a folder with train.csv and test.csv, whose last column is the target:

    python bench/tables.py FOLDER wines:5x5 digits:15x15 concrete:15x15

cpn runs with its defaults, and its time is that of the whole command, with reading and saving. The
peer's time is that of the fit alone, and it takes cpn's word for whether the target is classes.
"""

import argparse
import csv
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PEER = Path(__file__).with_suffix(".R")


def output_of(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def run_cpn(arguments: argparse.Namespace, table: Path, size: str, seed: int) -> dict:
    """What `cpn eval` says of one model, and the seconds of its training."""
    with (table / "train.csv").open() as file:
        target = next(csv.reader(file))[-1]
    machine = ["--device", "cpu", "--threads", 1]
    options = ["--target", target, "--map", size, "--seed", seed, *shlex.split(arguments.options)]
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.safetensors")
        start = time.perf_counter()
        output_of(arguments.cpn, "train", table / "train.csv", *options, *machine, "-o", model)
        seconds = time.perf_counter() - start
        report = output_of(arguments.cpn, "eval", model, table / "test.csv", "--json", *machine)
    return {**json.loads(report), "seconds": seconds}


def spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"


def compare(arguments: argparse.Namespace, case: str) -> list[str]:
    name, size = case.split(":")
    table = arguments.folder / name
    ours = [run_cpn(arguments, table, size, seed) for seed in range(arguments.seeds)]
    classes = "accuracy" in ours[0]
    seconds = statistics.median(run["seconds"] for run in ours)
    cells = [
        name,
        size,
        "accuracy %" if classes else "RMSE",
        spread([100 * run["accuracy"] if classes else run["rmse"] for run in ours]),
        f"{statistics.mean(run['in_domain'] / run['rows'] for run in ours):.0%}",
        f"{seconds:.3f}",
    ]
    if arguments.no_peer:
        return cells
    setting = *size.split("x"), arguments.seeds, classes, name not in arguments.peer_unscaled
    lines = output_of("Rscript", PEER, table, *setting).splitlines()
    xyf, cp_ann, times = ([float(value) for value in line.split()] for line in lines)
    peer = statistics.median(times)
    return [*cells, spread(xyf), spread(cp_ann), f"{peer:.3f}", f"{peer / seconds:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", metavar="TABLE:WxH")
    parser.add_argument("--cpn", default="build/bin/cpn", help="the command")
    parser.add_argument("--options", default="", help="more for cpn train, in one word")
    parser.add_argument("--seeds", type=int, default=5, help="at least 2")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--peer-unscaled", action="append", default=[], metavar="TABLE")
    arguments = parser.parse_args()
    header = ["Table", "Map", "Measure", "cpn", "In domain", "cpn, s"]
    header += [] if arguments.no_peer else ["xyf", "CP-ANN", "xyf, s", "Speed-up"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for case in arguments.cases:
        print("|", " | ".join(compare(arguments, case)), "|", flush=True)


if __name__ == "__main__":
    main()
