"""Times each feature through C++, C, Python and the command line, at one size and at ten times it.

Figures are processor milliseconds on one thread, the least of three runs. The command line's
include starting, reading its files and writing its results.
"""

import argparse
import contextlib
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import cpn

Job = tuple[Callable[[], object] | None, str | None]


def write_csv(name: str, header: list[str], rows: list[tuple]) -> None:
    lines = (",".join(cell or "" for cell in row) for row in [header, *rows])
    Path(name).write_text("\n".join(lines) + "\n")


def prepare(rows: int, command: Callable[[str], object]) -> dict[str, Job]:
    """Writes the files that the jobs read, and returns each job for Python and the command line."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 64), np.float32)
    y = np.sin(x[:, :8])
    gaps = np.where(random.random(x.shape) < 0.2, np.float32("nan"), x)
    for name, values in {"x": x, "y": y, "gaps": gaps}.items():
        np.save(name, values)
    header = ",".join([*(f"x{i}" for i in range(64)), "y"])
    np.savetxt("table.csv", np.c_[x, y[:, 0]], "%.5g", ",", header=header, comments="")
    records = [(f"id{n}", f"town{n % 997}", "ab"[n % 2], f"year{n % 80}") for n in range(rows)]
    cues = [(records[n][0], None, None, None) for n in random.permutation(rows)]
    write_csv("records.csv", ["id", "town", "kind", "year"], records)
    write_csv("cues.csv", ["id", "town", "kind", "year"], cues)

    on = {"device": "cpu", "threads": 1}
    net = cpn.Network.store(x[:4096], y[:4096], full=True, **on)
    big = cpn.Network.store(x, y, **on)
    net.save("net.safetensors")
    big.save("big.safetensors")
    table_train = "train table.csv --target y --map 16x16 --epochs 5 -o table.safetensors"
    ccn_store = "ccn store records.csv -o memory.safetensors"
    command(table_train)
    command(ccn_store)
    table = cpn.TableModel.load("table.safetensors", **on)
    memory = cpn.ccn.RecordMemory.load("memory.safetensors", **on)

    def recall(array: np.ndarray, file: str, flags: str = "", **options: object) -> Job:
        line = f"recall net.safetensors {file} -k 3 {flags} -o out.npy"
        return lambda: net.recall(array, k=3, **options), line

    def train(**options: str) -> Job:
        flags = " ".join(f"--{name} {value}" for name, value in options.items())
        line = f"train --x x.npy --y y.npy --epochs 5 {flags} -o out.safetensors"
        return lambda: cpn.Network.train(x, y, epochs=5, **options, **on), line

    return {
        "store": (
            lambda: cpn.Network.store(x, y, **on),
            "store --x x.npy --y y.npy -o out.safetensors",
        ),
        "load": (lambda: cpn.Network.load("big.safetensors", **on), "info big.safetensors"),
        "save": (lambda: big.save("out.safetensors"), None),
        "recall": recall(x, "x.npy"),
        "barycentric": recall(x, "x.npy", "--blend barycentric", blend="barycentric"),
        "partial": recall(gaps, "gaps.npy", "--missing mask", missing="mask"),
        "reverse": (
            lambda: net.recall_reverse(y),
            "recall net.safetensors y.npy --reverse -o out.npy",
        ),
        "eval": (None, "eval net.safetensors --x x.npy --y y.npy -k 3"),
        "batch": train(),
        "minibatch": train(rule="minibatch"),
        "online": train(rule="online"),
        "map": train(map="16x16"),
        "online map": train(map="16x16", rule="online"),
        "table train": (
            lambda: cpn.TableModel.train(x, y[:, 0], map="16x16", epochs=5, **on),
            table_train,
        ),
        "table recall": (
            lambda: table.predict("table.csv"),
            "recall table.safetensors table.csv -o out.csv",
        ),
        "plot": (None, "plot table.safetensors -o out.svg"),
        "ccn store": (lambda: cpn.ccn.RecordMemory(4, **on).store(records), ccn_store),
        "ccn recall": (
            lambda: memory.recall(cues),
            "ccn recall memory.safetensors cues.csv -o out.csv",
        ),
    }


def seconds_so_far() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = seconds_so_far()
        work()
        times.append(seconds_so_far() - start)
    return min(times)


def measure(rows: int, programs: Path) -> dict[str, list[float]]:
    """For each job, its seconds through each interface, or -1 where that lacks it."""

    def run(program: str, *arguments: str) -> bytes:
        environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(
            [programs / program, *arguments], env=environment, capture_output=True
        )
        if done.returncode != 0:
            raise SystemExit(done.stderr.decode())
        return done.stdout

    def command(line: str) -> bytes:
        return run("cpn", *line.split())

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return {
            name: [
                *map(float, run("cpn_bench_interfaces", name).split()),
                least(in_python) if in_python else -1,
                least(lambda line=line: command(line)) if line else -1,
            ]
            for name, (in_python, line) in prepare(rows, command).items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="the smaller size")
    parser.add_argument("--programs", type=Path, default="build/bin", help="default: %(default)s")
    arguments = parser.parse_args()
    small, large = (measure(arguments.rows * n, arguments.programs.resolve()) for n in (1, 10))
    print("| Job | C++ | C | Python | Command line |\n|---|---:|---:|---:|---:|")
    for name in small:
        pairs = zip(small[name], large[name], strict=True)
        cells = ("" if a < 0 else f"{a * 1e3:.1f} / {b * 1e3:.0f}" for a, b in pairs)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
