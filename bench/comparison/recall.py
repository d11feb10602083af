"""Recall: from float32 queries to the k nearest stored rows and their distances.

Indexes are built before the clock starts. Every timed call returns the [rows, k] winners.
"""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from .contest import OURS, Case, Contest, Settings, Variants
from .data import Rows, Shape, embeddings_shape, stored_and_queries
from .libraries import load_faiss

Units = NDArray[np.integer[Any]]

PROBE_SHAPES = (
    Shape(2000, 60000, 784, "fashion"),
    Shape(8192, 65536, 128),
    Shape(200000, 1024, 128),
    Shape(4096, 16384, 768),
    Shape(100000, 4096, 32),
    Shape(400000, 256, 16),
)
OTHER_SHAPES = (
    Shape(1, 1000000, 128),
    Shape(100000, 12, 1024),
    Shape(100000, 65536, 3, "uniform"),
    Shape(8192, 65536, 128, "clusters"),
)
WIDE_SHAPE = Shape(8192, 65536, 128)  # Also run with k = 32.
TASK_SHAPE = Shape(4096, 16384, 128)  # Run with partial cues, and with a threshold.
KD_TREE_MOST_DIM = 8
# Queries to a matrix product. FAISS's default is the first; the second's scores fit more caches.
FAISS_QUERY_BLOCKS = (4096, 1024)
WARM_UP_ROWS = 256
JUDGED_ROWS = 512


@dataclass(frozen=True)
class Search:
    stored: Rows
    queries: Rows
    k: int
    threads: int
    masked: bool = False  # Whether the queries have NaN for missing values.
    threshold: float | None = None  # The greatest squared distance of a winner.

    def admitted(self, distances: Any, units: Units, squared: bool = True) -> Units:
        """How a peer applies the threshold: after its search, which one for all units allows."""
        if self.threshold is None:
            return units
        return np.where(distances <= self.threshold ** (1 if squared else 0.5), units, -1)

    def warmed(self, find: Callable[[Rows], Any]) -> Callable[[], Any]:
        find(self.queries[:WARM_UP_ROWS])
        return partial(find, self.queries)


def with_cpn(search: Search) -> Variants:
    import cpn

    net = cpn.Network.store(search.stored, device="cpu", threads=search.threads)
    net.thresholds = search.threshold
    options: Any = {"k": search.k, "missing": "mask" if search.masked else "error"}
    return {net.backend: search.warmed(lambda queries: net.winners(queries, **options)[0])}


def widened_units(stored: Rows) -> Rows:
    """With `widened_queries`, these have their greatest product at the least masked distance."""
    return np.hstack([stored, -np.square(stored) / 2])


def widened_queries(queries: Rows) -> Rows:
    observed = ~np.isnan(queries)
    return np.hstack([np.where(observed, queries, 0), observed], dtype=np.float32)


def with_faiss(search: Search) -> Variants:
    faiss = load_faiss()
    stored = widened_units(search.stored) if search.masked else search.stored
    index = (faiss.IndexFlatIP if search.masked else faiss.IndexFlatL2)(stored.shape[1])
    index.add(stored)

    def find(block: int, queries: Rows) -> Any:
        faiss.cvar.distance_compute_blas_query_bs = block
        rows = widened_queries(queries) if search.masked else queries
        return search.admitted(*index.search(rows, search.k))

    return {f"block {block}": search.warmed(partial(find, block)) for block in FAISS_QUERY_BLOCKS}


def with_sklearn(search: Search, algorithm: str) -> Variants:
    from sklearn import config_context
    from sklearn.neighbors import NearestNeighbors

    metric = "nan_euclidean" if search.masked else "minkowski"
    index = NearestNeighbors(
        n_neighbors=search.k, algorithm=algorithm, metric=metric, n_jobs=search.threads
    )
    index.fit(search.stored)

    def find(queries: Rows) -> Any:
        with config_context(assume_finite=True):
            return search.admitted(*index.kneighbors(queries), squared=False)

    return {"": search.warmed(find)}


def numpy_finder(
    stored: Rows, k: int, threads: int, masked: bool = False
) -> Callable[[Rows], Units]:
    """A matrix product and a selection, for a block of queries on each thread. No distances."""
    half_norms = np.einsum("ij,ij->i", stored, stored) / 2
    if masked:
        stored, half_norms = widened_units(stored), np.float32(0)
    block = max(256, 2**18 // len(stored))
    libraries = ThreadpoolController()

    def find_block(queries: Rows) -> Units:
        costs = (widened_queries(queries) if masked else queries) @ stored.T
        np.subtract(half_norms, costs, out=costs)
        if k > 8:  # Up to here, repeated sweeps are faster than a partition.
            kept = np.argpartition(costs, k - 1, axis=1)[:, :k]
            order = np.take_along_axis(costs, kept, axis=1).argsort(axis=1)
            return np.take_along_axis(kept, order, axis=1)
        units = np.empty((len(queries), k), np.intp)
        for place in range(k):
            units[:, place] = costs.argmin(axis=1)
            costs[np.arange(len(queries)), units[:, place]] = np.inf
        return units

    def find(queries: Rows) -> Units:
        if len(queries) <= block:
            return find_block(queries)
        blocks = np.split(queries, range(block, len(queries), block))
        with libraries.limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(find_block, blocks)))

    return find


def with_numpy(search: Search) -> Variants:
    nearest = numpy_finder(search.stored, search.k, search.threads, search.masked)

    def within_threshold(queries: Rows) -> Units:
        units = nearest(queries)
        return search.admitted(np.square(search.stored[units] - queries[:, None]).sum(2), units)

    return {"": search.warmed(nearest if search.threshold is None else within_threshold)}


def float64_judge(search: Search) -> Callable[[Units], float]:
    """The share of sampled rows whose winners are not float64's, in order. Ties are not errors."""
    sample = np.linspace(0, len(search.queries) - 1, min(JUDGED_ROWS, len(search.queries)))
    rows = sample.astype(np.intp)
    queries = search.queries[rows].astype(np.float64)

    def distances(units: Units) -> NDArray[np.float64]:
        """Infinite for a place that is empty, or that names no unit."""
        known = (units >= 0) & (units < len(search.stored))
        gaps = search.stored[np.where(known, units, 0)] - queries[:, None]
        return np.where(known, np.nansum(np.square(gaps), axis=2), np.inf)

    # The expanded form only makes a generous shortlist; differences decide.
    stored = search.stored.astype(np.float64)
    half_norms = np.einsum("ij,ij->i", stored, stored) / 2
    cues = queries
    if search.masked:
        stored, cues, half_norms = widened_units(stored), widened_queries(queries), 0
    kept = min(search.k + 8, len(stored))
    shortlist = np.concatenate(
        [
            np.argpartition(half_norms - block @ stored.T, kept - 1, axis=1)[:, :kept]
            for block in np.split(cues, range(64, len(queries), 64))
        ]
    )
    least = np.sort(distances(shortlist), axis=1)[:, : search.k]
    if search.threshold is not None:
        least[least > search.threshold] = np.inf

    def judge(units: Units) -> float:
        right = np.isclose(distances(units[rows]), least, rtol=1e-12, atol=0).all(axis=1)
        return float(np.mean(~right))

    return judge


def half_hidden(search: Search) -> Search:
    hidden = np.random.default_rng(0).random(search.queries.shape) < 0.5
    return replace(search, queries=np.where(hidden, np.nan, search.queries), masked=True)


def limited(search: Search) -> Search:
    """With a threshold near the median distance of a winner, which half of the rows miss."""
    queries = search.queries[:64]
    units = numpy_finder(search.stored, 1, search.threads)(queries)[:, 0]
    distances = np.square(search.stored[units] - queries).sum(axis=1)
    return replace(search, threshold=float(np.float32(np.median(distances))))


def prepare(
    shape: Shape, k: int, settings: Settings, task: Callable[[Search], Search] | None = None
) -> Contest:
    search = Search(*stored_and_queries(shape, settings.embeddings), k, settings.threads)
    if task:
        search = task(search)
    contestants = {
        OURS: partial(with_cpn, search),
        "faiss": partial(with_faiss, search),
        "sklearn": partial(with_sklearn, search, "brute"),
        "numpy": partial(with_numpy, search),
    }
    if shape.dim <= KD_TREE_MOST_DIM:
        contestants["kd-tree"] = partial(with_sklearn, search, "kd_tree")
    return Contest(contestants, float64_judge(search))


def cases(settings: Settings) -> Iterator[Case]:
    shapes = [*PROBE_SHAPES, *OTHER_SHAPES]
    if sentences := embeddings_shape(settings.embeddings):
        shapes.append(sentences)
    else:
        print("No sentences: pass --embeddings, or install sentence-transformers.", file=sys.stderr)
    for full in shapes:
        shape = full.scaled(settings.scale)
        for k in (1, 3, 32) if full == WIDE_SHAPE else (1, 3):
            yield Case(
                f"recall/{shape}/k{k}",
                partial(prepare, shape, k, settings),
                rivals=("faiss", "sklearn", "kd-tree"),
                probe=full in PROBE_SHAPES and k <= 3,
            )
    shape = TASK_SHAPE.scaled(settings.scale)
    for name, task in {"partial": half_hidden, "threshold": limited}.items():
        for k in (1, 3):
            prepared = partial(prepare, shape, k, settings, task)
            yield Case(f"recall/{shape}-{name}/k{k}", prepared, ("faiss", "sklearn", "kd-tree"))
