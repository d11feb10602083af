"""Where an array lives, how it is lent to the core, and how results like it are made."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpn import _core
from cpn._errors import InvalidArgument
from cpn._host import to_plain

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for device and for managed memory
_LEGACY_STREAM = 1  # DLPack's name for CUDA's stream 0


class HostArray:
    """Whatever NumPy can read. Results are NumPy arrays."""

    #: The GPU that holds the array.
    gpu: int | None = None
    #: Whether memory is freed in stream order, so that work on it may outlast the call.
    stream_ordered = False

    def __init__(self, array: Any, name: str) -> None:
        self.array = array
        self.name = name

    def stream(self) -> int:
        """The `cudaStream_t` on which the caller is working."""
        return 0

    def lend(self, stream: int) -> object:
        """What the core takes. The array's pending writes come before later work on `stream`."""
        return self.to_numpy()

    def to_numpy(self) -> NDArray[Any]:
        """The values on the host."""
        return to_plain(self.array, self.name)

    def from_numpy(self, result: NDArray[Any]) -> Any:
        """`result` in this array's framework and on its device."""
        return result

    def empty(self, pool: _core.Pool, shape: tuple[int, int], dtype: np.dtype[Any]) -> Any:
        """An array to fill, on this one's GPU."""
        assert self.gpu is not None
        return pool.empty_on_gpu(self.gpu, *shape, dtype.kind == "i")

    def adopt(self, filled: Any) -> Any:
        """An array from `empty`, in this one's framework."""
        return filled


class DLPackArray(HostArray):
    """JAX, and any other producer. Results come through its array API namespace, if it has one."""

    def __init__(self, array: Any, name: str) -> None:
        super().__init__(array, name)
        kind, number = array.__dlpack_device__()
        self.gpu = number if kind in _CUDA_DEVICE_TYPES else None

    def lend(self, stream: int) -> object:
        order = {} if self.gpu is None else {"stream": stream or _LEGACY_STREAM}
        try:
            return _core.check_capsule(self.array.__dlpack__(max_version=(1, 0), **order))
        except TypeError:  # The protocol's way to tell of a producer older than DLPack 1.0.
            return self.array.__dlpack__(**order)

    def to_numpy(self) -> NDArray[Any]:
        if hasattr(self.array, "__array__"):
            return super().to_numpy()
        if self.gpu is not None:
            raise InvalidArgument(f"{self.name} is on cuda:{self.gpu}, but must be on the host")
        return to_plain(np.from_dlpack(self.array), self.name)

    def from_numpy(self, result: NDArray[Any]) -> Any:
        if not hasattr(self.array, "__array_namespace__"):
            return result
        made = self.array.__array_namespace__().asarray(result, device=self.array.device)
        # By default JAX narrows int64 without a word.
        if result.dtype == np.int64 and not np.array_equal(np.asarray(made), result):
            raise InvalidArgument(f"the labels do not fit {made.dtype}; pass x as a NumPy array")
        return made

    def adopt(self, filled: Any) -> Any:
        if not hasattr(self.array, "__array_namespace__"):
            return filled
        return self.array.__array_namespace__().from_dlpack(filled)


class TorchArray(DLPackArray):
    stream_ordered = True

    def __init__(self, array: Any, name: str) -> None:
        super().__init__(array.detach().resolve_neg(), name)
        self.torch = sys.modules["torch"]

    def stream(self) -> int:
        return int(self.torch.cuda.current_stream(self.gpu).cuda_stream)

    def lend(self, stream: int) -> object:
        if self.gpu is None:
            return super().lend(stream)
        with self.torch.cuda.device(self.gpu):
            return super().lend(stream)

    def to_numpy(self) -> NDArray[Any]:
        tensor = self.array.float() if self.array.dtype == self.torch.bfloat16 else self.array
        return to_plain(tensor.cpu().numpy(), self.name)

    def from_numpy(self, result: NDArray[Any]) -> Any:
        return self.torch.from_numpy(result).to(self.array.device)

    def empty(self, pool: _core.Pool, shape: tuple[int, int], dtype: np.dtype[Any]) -> Any:
        return self.array.new_empty(shape, dtype=getattr(self.torch, dtype.name))

    def adopt(self, filled: Any) -> Any:
        return filled


class CuPyArray(DLPackArray):
    stream_ordered = True

    def __init__(self, array: Any, name: str) -> None:
        super().__init__(array, name)
        self.cupy = sys.modules["cupy"]

    def stream(self) -> int:
        with self.array.device:
            return int(self.cupy.cuda.get_current_stream().ptr)

    def lend(self, stream: int) -> object:
        with self.array.device:
            return super().lend(stream)

    def to_numpy(self) -> NDArray[Any]:
        return to_plain(self.array.get(), self.name)

    def from_numpy(self, result: NDArray[Any]) -> Any:
        with self.array.device:
            return self.cupy.asarray(result)

    def empty(self, pool: _core.Pool, shape: tuple[int, int], dtype: np.dtype[Any]) -> Any:
        with self.array.device:
            return self.cupy.empty(shape, dtype)

    def adopt(self, filled: Any) -> Any:
        return filled


def wrap(array: Any, name: str) -> HostArray:
    """`array` with the ways of its framework. No framework is imported that the caller has not."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return HostArray(array, name)
    if isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ())):
        return TorchArray(array, name)
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CuPyArray(array, name)
    return DLPackArray(array, name)


class Arguments:
    """The arrays of one call; None stands for one that is left out.

    The first that is on a GPU, or else the first, decides where the call runs and its results go.
    """

    def __init__(self, **arrays: Any) -> None:
        self._arrays = {name: wrap(a, name) for name, a in arrays.items() if a is not None}
        if not self._arrays:
            raise TypeError(f"{' or '.join(arrays)} must be an array, not None")
        given = list(self._arrays.values())
        on_gpu = [array for array in given if array.gpu is not None]
        self.lead = (on_gpu or given)[0]
        for other in on_gpu:
            if other.gpu != self.lead.gpu:
                raise InvalidArgument(
                    f"{self.lead.name} is on cuda:{self.lead.gpu} but {other.name} is on "
                    f"cuda:{other.gpu}; move them to one device"
                )
        self.stream = self.lead.stream() if on_gpu else 0
        self.can_queue = self.lead.stream_ordered and all(
            type(array) is type(self.lead) and array.gpu is not None for array in given
        )

    def lend(self, name: str) -> object:
        """What the core takes for that argument."""
        return self._arrays[name].lend(self.stream) if name in self._arrays else None

    def allocate(
        self, pool: _core.Pool, shape: tuple[int, int], dtype: np.dtype[Any]
    ) -> tuple[Any, object]:
        """A result on the call's GPU, and what the core takes to fill it."""
        result = self.lead.empty(pool, shape, dtype)
        return result, wrap(result, "the result").lend(self.stream)
