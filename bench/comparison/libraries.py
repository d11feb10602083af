"""Loads the peers so that they run at their best, and says what was loaded."""

import importlib
import os
import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

# From a current OpenBLAS's kernel to the best one that version 0.3.15 has for the same processor.
OLD_OPENBLAS_KERNELS = {
    "Haswell": "Haswell",
    "Zen": "Zen",
    "SkylakeX": "SkylakeX",
    "Cooperlake": "SkylakeX",
    "SapphireRapids": "SkylakeX",
}
PACKAGES = {"cpn", "faiss-cpu", "minisom", "numpy", "scikit-learn", "superkmeans"}
GPU_PACKAGES = {"cpn", "flash-kmeans", "flashlib", "torch", "triton"}


def blas_kernels() -> dict[str, str]:
    """The kernel that each loaded BLAS runs, by the package that brought it."""
    return {
        Path(library["filepath"]).parent.name.removesuffix(".libs"): str(
            library.get("architecture")
        )
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }


@cache
def load_faiss() -> ModuleType:
    """Imports FAISS on the BLAS kernel that NumPy chose.

    Its wheel bundles an OpenBLAS that does not know recent processors. On Zen 5 that falls back on
    an SSE kernel, and large searches take three to four times as long.
    """
    if "OPENBLAS_CORETYPE" in os.environ:  # By --avx2, for every library.
        return importlib.import_module("faiss")
    if kernel := OLD_OPENBLAS_KERNELS.get(blas_kernels().get(np.__name__, "")):
        os.environ["OPENBLAS_CORETYPE"] = kernel
    try:
        return importlib.import_module("faiss")
    finally:
        os.environ.pop("OPENBLAS_CORETYPE", None)


def describe(gpu: bool) -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    installed = {
        package.name.lower().replace("_", "-"): package.version
        for package in metadata.distributions()
    }
    wanted = GPU_PACKAGES if gpu else PACKAGES
    return {
        "processor": model[1] if model else platform.machine(),
        "versions": {name: installed[name] for name in sorted(wanted & installed.keys())},
        "blas_kernels": {} if gpu else blas_kernels(),
    }
