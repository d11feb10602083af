"""The contestants on a GPU. Each runs in a process of its own, at one precision.

A timed call starts from float32 rows in device memory, and ends when its result is there. So it
pays for casting its rows, but not its stored units, which are an index that is built beforehand.
"""

import ctypes
import gc
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import apart
from .contest import Settings, Variants
from .data import cache_folder
from .training import BATCH_EPOCHS

PRECISIONS = ("float32", "tf32", "16-bit")
# The scores that a matrix product writes at once: within the L2 cache, or as few calls as fit.
SCORE_BLOCKS = {"32 MiB": 2**23, "2 GiB": 2**29}
FEWEST_BLOCK_ROWS = 128


@dataclass(frozen=True)
class Job:
    folder: Path
    settings: Settings
    k: int = 1

    def load(self) -> tuple[Any, Any]:
        """The units and the rows, as float32 tensors on the device."""
        import torch

        units, rows = (np.load(self.folder / f"{name}.npy", "c") for name in ("units", "rows"))
        device = self.settings.device
        return torch.from_numpy(units).to(device), torch.from_numpy(rows).to(device)

    def load_at(self, precision: str) -> tuple[Any, Any]:
        """As `load`, with the units cast. It comes before the import of any Triton kernel."""
        import torch

        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        os.environ["TRITON_F32_DEFAULT"] = "ieee" if precision == "float32" else "tf32"
        os.environ["TRITON_CACHE_DIR"] = str(cache_folder() / f"triton-{precision}")
        units, rows = self.load()
        if precision != "16-bit":
            return units, rows
        # float16 is the more accurate, where squared distances fit it.
        longest = max(float(each.norm(dim=1).max()) for each in (units, rows))
        fits = (2 * longest) ** 2 < torch.finfo(torch.float16).max
        return units.to(torch.float16 if fits else torch.bfloat16), rows

    def ready(self, like: Any, calls: dict[str, Callable[[], Any]]) -> Variants:
        """Names the calls by the type of the tensor `like`, warms them up, and makes them wait."""
        import torch

        wait = torch.get_device_module(like.device).synchronize

        def finished(call: Callable[[], Any]) -> Any:
            result = call()
            wait()
            return result

        for call in calls.values():
            finished(call)
        note = "" if like.dtype == torch.float32 else str(like.dtype).replace("torch.", " in ")
        return {name + note: partial(finished, call) for name, call in calls.items()}

    def tunings(self) -> dict[str, bool]:
        """Whether to autotune, by the name of the variant."""
        return {"heuristic": False} | ({"autotuned": True} if self.settings.autotune else {})


def require_gpu() -> None:
    import torch

    torch.cuda.init()


def compete(enter: Callable[[], Variants], rounds: int) -> tuple[float, str, Any]:
    """As `apart.compete`, with the result on the host and the GPU's memory given back."""
    import torch

    seconds, variant, result = apart.compete(enter, rounds)
    if torch.is_tensor(result):
        result = (result.float() if result.is_floating_point() else result).cpu().numpy()
    gc.collect()
    torch.cuda.empty_cache()
    return seconds, variant, result


def recall_with_cpn(job: Job) -> Variants:
    import cpn

    units, rows = job.load()
    net = cpn.Network.store(units, units[:, :1], device=job.settings.device)
    return job.ready(rows, {net.backend: lambda: net.winners(rows, k=job.k)[0]})


def recall_with_flashlib(job: Job, precision: str) -> Variants:
    """For one winner it also has a k-means assignment, which returns no distances."""
    units, rows = job.load_at(precision)
    from flashlib.primitives.kmeans import euclid_assign_triton
    from flashlib.primitives.knn import flash_knn

    squares = units.float().square().sum(1)[None]

    def knn(tune: bool) -> Any:
        return flash_knn(rows.to(units.dtype), units, job.k, backend="triton", autotune=tune)[1]

    def assign(tune: bool) -> Any:
        x = rows.to(units.dtype)[None]
        return euclid_assign_triton(x, units[None], c_sq=squares, use_heuristic=not tune).T

    calls = {
        f"{call.__name__} {name}": partial(call, tune)
        for call in ((knn, assign) if job.k == 1 else (knn,))
        for name, tune in job.tunings().items()
    }
    return job.ready(units, calls)


def recall_with_flash_kmeans(job: Job, precision: str) -> Variants:
    """One winner, and no distances. The kernel needs the rows' squared lengths."""
    units, rows = job.load_at(precision)
    from flash_kmeans.assign_euclid_triton import euclid_assign_triton

    squares = units.float().square().sum(1)[None]

    def assign(tune: bool) -> Any:
        x, lengths = rows.to(units.dtype)[None], rows.norm(dim=1).square()[None]
        return euclid_assign_triton(x, units[None], lengths, c_sq=squares, use_heuristic=not tune).T

    return job.ready(units, {name: partial(assign, tune) for name, tune in job.tunings().items()})


def block_rows(units: Any, rows: Any) -> dict[str, int]:
    """The rows to a matrix product that are worth trying, by the name of the variant."""
    blocks = {name: scores // len(units) for name, scores in SCORE_BLOCKS.items()}
    worthwhile = {name: block for name, block in blocks.items() if block >= FEWEST_BLOCK_ROWS}
    worthwhile = worthwhile or {f"{FEWEST_BLOCK_ROWS} rows": FEWEST_BLOCK_ROWS}
    return {name: min(block, len(rows)) for name, block in worthwhile.items()}


def recall_with_torch(job: Job, precision: str) -> Variants:
    """A matrix product with the units' bias, then `topk` or `argmax`. No distances."""
    import torch

    units, rows = job.load_at(precision)
    bias = (units.float().square().sum(1) / -2).to(units.dtype)

    def best(x: Any) -> Any:
        scores = torch.addmm(bias, x, units.T)
        return scores.argmax(1, keepdim=True) if job.k == 1 else scores.topk(job.k).indices

    def find(block: int) -> Any:
        return torch.cat([best(x) for x in rows.to(units.dtype).split(block)])

    blocks = block_rows(units, rows)
    return job.ready(units, {name: partial(find, block) for name, block in blocks.items()})


def recall_with_cublas(job: Job, precision: str) -> Variants:
    """cublas_baseline.cu, on memory that PyTorch holds. No distances."""
    import torch

    units, rows = job.load_at(precision)
    search = ctypes.CDLL(str(job.settings.baseline.absolute())).search
    search.restype = ctypes.c_char_p
    search.argtypes = [ctypes.c_char_p, *[ctypes.c_int64] * 5, *[ctypes.c_void_p] * 5]
    arithmetic = "tf32" if precision == "tf32" else str(units.dtype).removeprefix("torch.")
    bias = units.float().square().sum(1) / 2

    def finder(block: int) -> Callable[[], Any]:
        products = rows.new_empty((block, len(units)))
        winners = rows.new_empty((len(rows), job.k), dtype=torch.int32)

        def find() -> Any:
            sizes = len(rows), *units.shape, job.k, block
            arrays = rows.to(units.dtype), units, bias, products, winners
            if error := search(arithmetic.encode(), *sizes, *(each.data_ptr() for each in arrays)):
                raise RuntimeError(error.decode())
            return winners

        return find

    blocks = block_rows(units, rows)
    return job.ready(units, {name: finder(block) for name, block in blocks.items()})


def train_with_cpn(job: Job) -> Variants:
    import cpn

    start, rows = job.load()
    options = {"init": start.cpu().numpy(), "epochs": BATCH_EPOCHS, "device": job.settings.device}
    backend = cpn.Network.store(start, device=job.settings.device).backend
    return job.ready(rows, {backend: lambda: cpn.Network.train(rows, **options).instar})


def train_with(kmeans: Callable[..., Any], job: Job, start: Any, rows: Any) -> Variants:
    def train(tune: bool) -> Any:
        x = rows.to(start.dtype)[None]
        # FlashLib writes over the centroids that it is given.
        options = {"init_centroids": start[None].clone(), "use_heuristic": not tune}
        return kmeans(x, len(start), max_iters=BATCH_EPOCHS, tol=0.0, **options)[1][0]

    return job.ready(start, {name: partial(train, tune) for name, tune in job.tunings().items()})


def train_with_flash_kmeans(job: Job, precision: str) -> Variants:
    start, rows = job.load_at(precision)
    # The package's own name for it would fall back on plain PyTorch in silence.
    from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid

    return train_with(batch_kmeans_Euclid, job, start, rows)


def train_with_flashlib(job: Job, precision: str) -> Variants:
    start, rows = job.load_at(precision)
    from flashlib.primitives.kmeans import batch_kmeans_Euclid

    return train_with(batch_kmeans_Euclid, job, start, rows)
