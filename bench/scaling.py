"""Times the cpn command on one and on several MPI ranks, and measures its heap on large files.

Times are those of the whole command, mpirun's start and all files included.
"""

import argparse
import filecmp
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

DIM = 128
BLOCK_ROWS = 1 << 16


def write_gaussian(path: Path, rows: int, cols: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (rows, cols)}
        np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, rows, BLOCK_ROWS):
            shape = (min(BLOCK_ROWS, rows - first), cols)
            random.standard_normal(shape, dtype=np.float32).tofile(file)


def store(cpn: str, folder: Path, units: int) -> None:
    write_gaussian(folder / "w.npy", units, DIM, seed=1)
    write_gaussian(folder / "v.npy", units, 8, seed=2)
    arguments = ["store", "--x", "w.npy", "--y", "v.npy", "-o", "model", "-q"]
    subprocess.run([cpn, *arguments], cwd=folder, check=True)


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    return time.perf_counter() - start


def time_ranks(cpn: str, folder: Path, ranks: int, scale: float, turns: int) -> None:
    units = 262144
    store(cpn, folder, units)
    queries, rows = int(262144 * scale), int(2097152 * scale)
    write_gaussian(folder / "q.npy", queries, DIM, seed=3)
    write_gaussian(folder / "x.npy", rows, DIM, seed=4)
    recall = f"{queries} x {units} x {DIM}, k = 3"
    cases = {
        f"Recall by rows, {recall}": "recall model q.npy -k 3 --split rows",
        f"Recall by units, {recall}": "recall model q.npy -k 3 --split units",
        f"Batch training, {rows} x 4096 x {DIM}, k-means++ and 10 epochs": (
            "train --x x.npy --units 4096 --epochs 10 --split rows"
        ),
    }
    print(f"| Case | One process, s | {ranks} ranks, s | Speed-up |\n|---|---|---|---|")
    for name, arguments in cases.items():
        command = [cpn, *arguments.split(), "--device", "cpu", "--threads", "1", "-q", "-o"]
        alone, shared = [], []
        for _ in range(turns):
            alone.append(seconds([*command, "one.npy"], folder))
            shared.append(seconds(["mpirun", "-n", str(ranks), *command, "many.npy"], folder))
        if not filecmp.cmp(folder / "one.npy", folder / "many.npy", shallow=False):
            raise SystemExit(f"{name}: the ranks wrote other bytes than one process")
        one, many = min(alone), min(shared)
        print(f"| {name} | {one:.1f} | {many:.1f} | {one / many:.2f} |", flush=True)


def peak_heap(command: list[str], folder: Path) -> int:
    """The most anonymous memory seen, in bytes. Pages of mapped files are not anonymous."""
    peak = 0
    with subprocess.Popen(command, cwd=folder) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"RssAnon:\s*(\d+) kB", status):
                peak = max(peak, int(found[1]) * 1024)
            time.sleep(0.005)
    if process.returncode != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return peak


def measure_heap(cpn: str, folder: Path, gigabytes: float) -> None:
    store(cpn, folder, 256)
    rows = int(gigabytes * 1e9 / (4 * DIM))
    write_gaussian(folder / "x.npy", rows, DIM, seed=3)
    print(f"| On {rows} rows of {DIM} floats | Peak heap, MB |\n|---|---|")
    for arguments in (
        "recall model x.npy -k 3 -o y.npy --winners units.npy",
        "train --x x.npy --units 256 --epochs 2 --checkpoint state -o trained",
    ):
        peak = peak_heap([cpn, *arguments.split(), "--device", "cpu", "-q"], folder)
        print(f"| `cpn {arguments}` | {peak / 1e6:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpn", type=Path, default=Path("build/bin/cpn"), help="the command")
    parser.add_argument("--folder", type=Path, help="where the data goes until the end")
    jobs = parser.add_subparsers(dest="job", required=True)
    ranks = jobs.add_parser("ranks", help="single-threaded ranks against one process")
    ranks.add_argument("-n", type=int, default=2, help="ranks")
    ranks.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    ranks.add_argument("--turns", type=int, default=1, help="runs, of which the best counts")
    heap = jobs.add_parser("heap", help="recall and training on one large file")
    heap.add_argument("--gigabytes", type=float, default=10, help="the file's size")
    arguments = parser.parse_args()

    cpn = str(arguments.cpn.resolve())
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        if arguments.job == "ranks":
            time_ranks(cpn, Path(folder), arguments.n, arguments.scale, arguments.turns)
        else:
            measure_heap(cpn, Path(folder), arguments.gigabytes)


if __name__ == "__main__":
    main()
