"""Batch training beside k-means, and an online epoch beside MiniSom.

All rows are used. Every timed call returns the [units, dim] codebook.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .contest import OURS, Case, Contest, Settings, Variants
from .data import Rows, Shape, training_rows
from .libraries import load_faiss
from .recall import FAISS_QUERY_BLOCKS, numpy_finder

BATCH_SHAPES = (Shape(60000, 1024, 784, "fashion"), Shape(200000, 1024, 128))
ONLINE_SHAPES = (Shape(20000, 1024, 128), Shape(20000, 4096, 128))
BATCH_EPOCHS = 10
ONLINE_RATE = 0.1


@dataclass(frozen=True)
class Training:
    x: Rows
    start: Rows
    threads: int

    @classmethod
    def of(cls, shape: Shape, threads: int) -> "Training":
        x = training_rows(shape.source, shape.rows, shape.dim)
        chosen = np.random.default_rng(0).choice(shape.rows, shape.units, replace=False)
        return cls(x, x[chosen], threads)

    def quantisation_error(self, codebook: Rows) -> float:
        """The mean squared distance from a row to its nearest unit, summed in float64."""
        gaps = self.x - codebook[numpy_finder(codebook, 1, self.threads)(self.x)[:, 0]]
        return float(np.einsum("ij,ij->", gaps, gaps, dtype=np.float64)) / len(self.x)


def with_cpn(job: Training, **options: Any) -> Variants:
    import cpn

    def train() -> Any:
        net = cpn.Network.train(job.x, init=job.start, device="cpu", threads=job.threads, **options)
        return net.instar

    return {cpn.Network.store(job.start, device="cpu", threads=job.threads).backend: train}


def with_faiss(job: Training) -> Variants:
    faiss = load_faiss()
    units, dim = job.start.shape

    def train(block: int) -> Any:
        faiss.cvar.distance_compute_blas_query_bs = block
        kmeans = faiss.Kmeans(
            dim,
            units,
            niter=BATCH_EPOCHS,
            max_points_per_centroid=len(job.x),
            min_points_per_centroid=1,
            check_input_data_for_NaNs=False,
        )
        kmeans.train(job.x, init_centroids=job.start)
        return kmeans.centroids

    return {f"block {block}": partial(train, block) for block in FAISS_QUERY_BLOCKS}


def with_sklearn(job: Training) -> Variants:
    from sklearn.cluster import KMeans

    def train(algorithm: str) -> Any:
        kmeans = KMeans(
            len(job.start),
            init=job.start,
            n_init=1,
            max_iter=BATCH_EPOCHS,
            tol=0,
            algorithm=algorithm,
        )
        return kmeans.fit(job.x).cluster_centers_

    return {algorithm: partial(train, algorithm) for algorithm in ("lloyd", "elkan")}


def with_superkmeans(job: Training, quantizer: str) -> Variants:
    """It draws its own starting rows, and its assignments are approximate."""
    from superkmeans import SuperKMeans

    def train() -> Any:
        kmeans = SuperKMeans(
            *job.start.shape,
            hierarchical=False,
            quantizer=quantizer,
            iters=BATCH_EPOCHS,
            sampling_fraction=1.0,
            max_points_per_cluster=len(job.x),
            early_termination=False,
            n_threads=job.threads,
        )
        return kmeans.train(job.x)

    return {"": train}


def with_minisom(job: Training) -> Variants:
    """A bubble of radius 1 holds the winner alone, which makes its rule ours. It has no threads."""
    from minisom import MiniSom

    units, dim = job.start.shape
    height = max(side for side in range(1, math.isqrt(units) + 1) if units % side == 0)

    def train(dtype: str) -> Any:
        som = MiniSom(
            height,
            units // height,
            dim,
            sigma=1,
            learning_rate=ONLINE_RATE,
            decay_function=lambda rate, *_: rate,
            neighborhood_function="bubble",
            sigma_decay_function="linear_decay_to_one",
        )
        som._weights = job.start.reshape(height, -1, dim).astype(dtype)  # It has no setter.
        som.train(job.x, len(job.x))
        return som.get_weights().reshape(units, dim).astype(np.float32)

    return {dtype: partial(train, dtype) for dtype in ("float32", "float64")}


def prepare_batch(shape: Shape, settings: Settings) -> Contest:
    job = Training.of(shape, settings.threads)
    contestants = {
        OURS: partial(with_cpn, job, rule="batch", epochs=BATCH_EPOCHS),
        "faiss": partial(with_faiss, job),
        "sklearn": partial(with_sklearn, job),
    }
    if not settings.avx2:  # It cannot be held to AVX2.
        contestants["superkmeans"] = partial(with_superkmeans, job, "f32")
        contestants["superkmeans-sq8"] = partial(with_superkmeans, job, "sq8")
    return Contest(contestants, job.quantisation_error)


def prepare_online(shape: Shape, threads: int) -> Contest:
    job = Training.of(shape, threads)
    options = {"rule": "online", "epochs": 1, "alpha": ONLINE_RATE, "shuffle": False}
    contestants = {
        OURS: partial(with_cpn, job, together=True, **options),
        "minisom": partial(with_minisom, job),
    }
    return Contest(contestants, job.quantisation_error)


def cases(settings: Settings) -> Iterator[Case]:
    for full in BATCH_SHAPES:
        shape = full.scaled(settings.scale)
        prepare = partial(prepare_batch, shape, settings)
        yield Case(f"batch/{shape}", prepare, rivals=("faiss", "sklearn"))
    for full in ONLINE_SHAPES:
        shape = full.scaled(settings.scale)
        prepare = partial(prepare_online, shape, settings.threads)
        yield Case(f"online/{shape}", prepare, rivals=("minisom",))
