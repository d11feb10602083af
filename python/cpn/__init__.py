"""Counterpropagation networks and associative memories, exact on CPUs and GPUs.

>>> import cpn
>>> net = cpn.Network.store([[0, 0], [4, 0]], [10, 20])
>>> net.recall([[1, 0], [3, 1]]).tolist()
[[10.0], [20.0]]
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from cpn import _core, ccn
from cpn._errors import DeviceError, Error, FileError, InvalidArgument
from cpn._network import Epoch, Map, Network
from cpn._table import Predictions, TableModel

__all__ = [
    "DeviceError",
    "Epoch",
    "Error",
    "FileError",
    "InvalidArgument",
    "Map",
    "Network",
    "Predictions",
    "TableModel",
    "ccn",
    "cuda_device_count",
    "simd_targets",
    "threshold_for_angle",
    "threshold_for_distance",
]
__version__: str = _core.version()


def cuda_device_count() -> int:
    """The GPUs that CUDA can see; 0 without a driver, or in a build without CUDA."""
    return _core.cuda_device_count()


def simd_targets() -> list[str]:
    """The SIMD targets that this processor can run, best first."""
    return _core.simd_targets()


def threshold_for_distance(distance: float) -> float:
    """The threshold that admits rows within `distance` of a "euclidean" unit."""
    return _core.threshold_for_distance(distance)


def threshold_for_angle(radians: float) -> float:
    """The threshold that admits rows within `radians` of a "cosine" unit."""
    return _core.threshold_for_angle(radians)


if TYPE_CHECKING:
    from cpn import sklearn as sklearn
else:

    def __getattr__(name: str) -> ModuleType:
        """Imports scikit-learn only for those who use `cpn.sklearn`."""
        if name == "sklearn":
            return importlib.import_module("cpn.sklearn")
        raise AttributeError(f"module 'cpn' has no attribute {name!r}")
