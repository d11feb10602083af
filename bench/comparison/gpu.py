"""The cases on a GPU. Their data reaches the contestants' processes through files."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from . import gpu_peers
from .contest import OURS, Case, Contest, Settings, Variants
from .data import Rows, Shape, stored_and_queries
from .gpu_peers import PRECISIONS, Job
from .recall import Search, float64_judge
from .training import Training

PROBE_SHAPES = (
    Shape(1000000, 1024, 128),
    Shape(16384, 1000000, 128),
    Shape(65536, 262144, 768),
    Shape(10000, 60000, 784, "fashion"),
    Shape(4000000, 4096, 16),
    Shape(1000000, 12, 1024),
    Shape(1, 1000000, 128),
)
CLUSTERS_SHAPE = Shape(65536, 65536, 128, "clusters")
WIDE_SHAPE = Shape(16384, 1000000, 128)  # Also run with k = 32.
BATCH_SHAPES = (Shape(60000, 1024, 784, "fashion"), Shape(1000000, 1024, 128))

Peers = dict[str, Callable[[Job, str], Variants]]
RECALL_PEERS: Peers = {
    "flashlib": gpu_peers.recall_with_flashlib,
    "torch": gpu_peers.recall_with_torch,
    "cublas": gpu_peers.recall_with_cublas,
}
NEAREST_PEERS: Peers = RECALL_PEERS | {"flash-kmeans": gpu_peers.recall_with_flash_kmeans}
BATCH_PEERS: Peers = {
    "flash-kmeans": gpu_peers.train_with_flash_kmeans,
    "flashlib": gpu_peers.train_with_flashlib,
}


def entries(peers: Peers, job: Job) -> dict[str, Callable[[], Variants]]:
    return {
        f"{peer}/{precision}": partial(peers[peer], job, precision)
        for peer, precision in product(peers, PRECISIONS)
    }


class Stage:
    """A folder that holds one case's arrays at a time."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.job = Job(folder, settings)
        self.held = ""

    def put(self, name: str, units: Rows, rows: Rows, k: int = 1) -> Job:
        if name != self.held:
            self.held = ""
            np.save(self.job.folder / "units.npy", units)
            np.save(self.job.folder / "rows.npy", rows)
            self.held = name
        return Job(self.job.folder, self.job.settings, k)


def prepare_recall(stage: Stage, shape: Shape, k: int, peers: Peers) -> Contest:
    search = Search(*stored_and_queries(shape, None), k, stage.job.settings.threads)
    job = stage.put(f"recall/{shape}", search.stored, search.queries, k)
    ours = {OURS: partial(gpu_peers.recall_with_cpn, job)}
    return Contest(ours | entries(peers, job), float64_judge(search))


def prepare_batch(stage: Stage, shape: Shape) -> Contest:
    training = Training.of(shape, stage.job.settings.threads)
    job = stage.put(f"batch/{shape}", training.start, training.x)
    ours = {OURS: partial(gpu_peers.train_with_cpn, job)}
    return Contest(ours | entries(BATCH_PEERS, job), training.quantisation_error)


def cases(settings: Settings, folder: Path) -> Iterator[Case]:
    stage = Stage(folder, settings)
    for full in (*PROBE_SHAPES, CLUSTERS_SHAPE):
        shape = full.scaled(settings.scale)
        for k in (1, 3, 32) if full == WIDE_SHAPE else (1, 3):
            peers = NEAREST_PEERS if k == 1 else RECALL_PEERS
            yield Case(
                f"recall/{shape}/k{k}",
                partial(prepare_recall, stage, shape, k, peers),
                rivals=tuple(entries(peers, stage.job)),
                probe=full in PROBE_SHAPES and k <= 3,
            )
    for full in BATCH_SHAPES:
        shape = full.scaled(settings.scale)
        rivals = tuple(entries(BATCH_PEERS, stage.job))
        yield Case(f"batch/{shape}", partial(prepare_batch, stage, shape), rivals)
