"""Where a network's calls run."""

import functools

from cpn import _core
from cpn._errors import InvalidArgument
from cpn._frameworks import HostArray


@functools.lru_cache(maxsize=16, typed=True)
def _shared_pool(device: str, threads: int | None, memory_budget: int | None) -> _core.Pool:
    """Networks share contexts, so that many of them hold no more scratch memory than one."""
    return _core.Pool(device, threads, memory_budget, queues=False)


class Placement:
    """A device, threads and a memory budget as the user gave them, and the contexts for those."""

    def __init__(self, device: str, threads: int | None, memory_budget: int | None = None) -> None:
        self.device = device
        self.threads = threads
        self.memory_budget = memory_budget
        self.pool = _shared_pool(device, threads, memory_budget)
        # Not shared, so that a queued call's error is never raised by another network.
        self._queues: dict[str, _core.Pool] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Placement, (self.device, self.threads, self.memory_budget)

    def checked(self) -> "Placement":
        """Itself, once a context has been made; raises if none can be."""
        self.pool.device()
        return self

    def pool_for(self, array: HostArray, queue: bool = False) -> _core.Pool:
        """The contexts for a call on `array`."""
        if array.gpu is None:
            return self.pool
        device = f"cuda:{array.gpu}"
        if self.device.startswith(f"{device},"):
            device = self.device  # A list of GPUs takes arrays on its first.
        elif self.device not in ("auto", "cuda", device):
            raise InvalidArgument(
                f"{array.name} is on {device} but the network's device is {self.device!r}; "
                'move the array, or set the device to "auto" or to a list that starts with its GPU'
            )
        if not queue:
            return _shared_pool(device, self.threads, self.memory_budget)
        if device not in self._queues:
            pool = _core.Pool(device, self.threads, self.memory_budget, queues=True)
            self._queues.setdefault(device, pool)
        return self._queues[device]

    def synchronize(self) -> None:
        """Waits for queued calls, and raises what they have met."""
        for pool in list(self._queues.values()):
            pool.synchronize()
