"""The shapes that are timed, and their data."""

import gzip
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]


@dataclass(frozen=True)
class Shape:
    rows: int
    units: int
    dim: int
    source: Literal["gaussian", "uniform", "clusters", "fashion", "sentences"] = "gaussian"

    def __str__(self) -> str:
        suffix = "" if self.source == "gaussian" else f"-{self.source}"
        return f"{self.rows}x{self.units}x{self.dim}{suffix}"

    def scaled(self, scale: float) -> "Shape":
        """With `scale` times the rows and units, but 64 rows and 32 units at least if it had."""
        return replace(
            self,
            rows=max(round(scale * self.rows), min(self.rows, 64)),
            units=max(round(scale * self.units), min(self.units, 32)),
        )


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "cpn"


def fashion(split: Literal["train", "t10k"], rows: int) -> Rows:
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    path = folder / f"{split}-images-idx3-ubyte.gz"
    if not path.exists():
        raise FileNotFoundError(
            f"{path} is missing; install dataset-fashion-mnist, or set FASHION_MNIST to its folder"
        )
    with gzip.open(path) as file:
        pixels = np.frombuffer(file.read(16 + rows * 784), np.uint8, offset=16)
    return pixels.reshape(rows, 784).astype(np.float32)


def embeddings_shape(path: Path | None) -> Shape | None:
    """A ninth of the embeddings as queries against the rest; None if there are none to be had."""
    if path is None:
        return Shape(2048, 16384, 384, "sentences") if find_spec("sentence_transformers") else None
    size = np.load(path, mmap_mode="r").shape
    if len(size) != 2 or size[0] < 36:
        raise ValueError(f"{path} has shape {size}, but must be a matrix of 36 rows or more")
    return Shape(size[0] // 9, size[0] - size[0] // 9, size[1], "sentences")


def embeddings(path: Path | None, rows: int) -> Rows:
    """Rows drawn at random from `path`, or else from a cached run of embed.py."""
    if path is None:
        cache = cache_folder()
        path = cache / f"sentences-{rows}.npy"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            # In a process of its own, which keeps PyTorch's threads out of this one.
            script = Path(__file__).parents[1] / "embed.py"
            subprocess.run([sys.executable, script, path, f"--rows={rows}"], check=True)
    stored = np.load(path, mmap_mode="r")
    return np.array(stored[np.random.default_rng(0).permutation(len(stored))[:rows]], np.float32)


def synthetic(source: str, rows: int, dim: int, seed: int) -> Rows:
    random = np.random.default_rng(seed)
    if source == "uniform":
        return random.random((rows, dim), np.float32)
    values = random.standard_normal((rows, dim), np.float32)
    if source == "clusters":  # 64 Gaussian centres, each with a spread of a tenth.
        centres = synthetic("gaussian", 64, dim, seed=0)
        return centres[random.integers(64, size=rows)] + np.float32(0.1) * values
    return values


def training_rows(source: str, rows: int, dim: int) -> Rows:
    return fashion("train", rows) if source == "fashion" else synthetic(source, rows, dim, seed=1)


@lru_cache(maxsize=1)
def stored_and_queries(shape: Shape, embeddings_path: Path | None) -> tuple[Rows, Rows]:
    if shape.source == "sentences":
        both = embeddings(embeddings_path, shape.units + shape.rows)
        return both[: shape.units], both[shape.units :]
    stored = training_rows(shape.source, shape.units, shape.dim)
    if shape.source == "fashion":
        return stored, fashion("t10k", shape.rows)
    return stored, synthetic(shape.source, shape.rows, shape.dim, seed=2)
