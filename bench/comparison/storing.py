"""Storing: from float32 rows to the first answer, so that what is prepared lazily is counted."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from .contest import OURS, Case, Contest, Settings, Variants
from .data import Shape, stored_and_queries
from .libraries import load_faiss
from .recall import Search, float64_judge

SHAPES = (Shape(1, 65536, 128), Shape(1, 16384, 768), Shape(1, 1000000, 128))


def with_cpn(search: Search) -> Variants:
    import cpn

    store = partial(cpn.Network.store, device="cpu", threads=search.threads)
    return {store(search.queries).backend: lambda: store(search.stored).winners(search.queries)[0]}


def with_faiss(search: Search) -> Variants:
    faiss = load_faiss()

    def store() -> Any:
        index = faiss.IndexFlatL2(search.stored.shape[1])
        index.add(search.stored)
        return index.search(search.queries, 1)[1]

    return {"": store}


def with_sklearn(search: Search) -> Variants:
    """It checks the rows, but keeps the caller's array and not a copy."""
    from sklearn.neighbors import NearestNeighbors

    def store() -> Any:
        index = NearestNeighbors(n_neighbors=1, algorithm="brute", n_jobs=search.threads)
        return index.fit(search.stored).kneighbors(search.queries)[1]

    return {"": store}


def prepare(shape: Shape, threads: int) -> Contest:
    search = Search(*stored_and_queries(shape, None), 1, threads)
    contestants = {OURS: with_cpn, "faiss": with_faiss, "sklearn": with_sklearn}
    entries = {name: partial(enter, search) for name, enter in contestants.items()}
    return Contest(entries, float64_judge(search))


def cases(settings: Settings) -> Iterator[Case]:
    for full in SHAPES:
        shape = full.scaled(settings.scale)
        name = f"store/{shape.units}x{shape.dim}"
        yield Case(name, partial(prepare, shape, settings.threads), rivals=("faiss", "sklearn"))
