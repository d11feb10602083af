"""Competitive cooperative neurons: memories that recall a whole record from any part of it.

>>> memory = RecordMemory(zones=3)
>>> _ = memory.store([("Sarah", "Female", "1"), ("Mary", "Female", "2")])
>>> memory.recall([("Sarah", None, None), ("Sarah", "Male", None), (None, "Female", None)])
[('Sarah', 'Female', '1'), None, Ambiguous(('Sarah', 'Female', '1'), ties=2)]
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cpn import _core
from cpn._errors import InvalidArgument
from cpn._host import to_plain, to_unit_numbers
from cpn._network import Path, _encode
from cpn._placement import Placement

__all__ = ["Ambiguous", "Matches", "NeuronMemory", "RecordMemory", "Sensitivity", "Stored"]

Match: TypeAlias = Literal["all", "best", "first"]
Cues: TypeAlias = Iterable[Sequence[str | None]]
_Self = TypeVar("_Self", bound="_Memory")


class Stored(NamedTuple):
    """For each row, its neuron, and whether it was new."""

    neurons: NDArray[np.int32]
    added: NDArray[np.bool_]


class Matches(NamedTuple):
    """For each cue, the neuron that answers or -1, how many had as good a claim, and its sum."""

    neurons: NDArray[np.int32]
    ties: NDArray[np.int32]
    sums: NDArray[np.float32]


class Sensitivity(NamedTuple):
    """What it takes to activate a neuron. None keeps the default.

    A zone hears a signal within `tolerance` of its centre, whose amplitude reaches its threshold
    (one for all zones, or one for each). The winners' amplitudes must sum to `body_threshold`.
    """

    tolerance: float | None = None
    zone_thresholds: ArrayLike | None = None
    body_threshold: float | None = None


class Ambiguous(tuple[str, ...]):
    """The first of `ties` records that fit a cue equally well."""

    ties: int

    def __new__(cls, record: Iterable[str], ties: int = 2) -> Ambiguous:
        made = super().__new__(cls, record)
        made.ties = ties
        return made

    def __repr__(self) -> str:
        return f"Ambiguous({tuple(self)!r}, ties={self.ties})"


class _Memory:
    """What both memories share. Threads may share one, and a call that raises changes nothing."""

    _kind: ClassVar[Any]
    _handle: Any
    _placement: Placement

    @classmethod
    def load(
        cls: type[_Self], path: Path, device: str = "auto", threads: int | None = None
    ) -> _Self:
        """Reads a memory. Raises `FileError` unless the file is a whole one of this kind."""
        memory = cls.__new__(cls)
        memory._placement = Placement(device, threads).checked()
        memory._handle = cls._kind.load(_encode(path))
        return memory

    def save(self, path: Path) -> None:
        """Writes one safetensors file. `path` holds its old content or the whole new one."""
        self._handle.save(_encode(path))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": self._handle.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _handle=self._kind.from_bytes(state["_handle"]))

    def __len__(self) -> int:
        return int(self._handle.size())

    def __repr__(self) -> str:
        return f"<cpn.ccn.{type(self).__name__}: {len(self)} trained neurons, {self.zones} zones>"

    @property
    def zones(self) -> int:
        return int(self._handle.zones())

    @property
    def neurons(self) -> int | None:
        """The most neurons, or None for no limit."""
        return int(self._handle.neurons()) or None

    @property
    def nbytes(self) -> int:
        """The host memory held, with the index."""
        return int(self._handle.nbytes())

    def trained_neurons(self) -> NDArray[np.int32]:
        """Their numbers, in ascending order."""
        return np.asarray(self._handle.trained_neurons())

    def _store(self, *arguments: object) -> Stored:
        neurons, added = self._handle.store(self._placement.pool, *arguments)
        return Stored(neurons, added.view(np.bool_))

    def _find(self, cues: object, match: Match) -> Matches:
        return Matches(*self._handle.find(self._placement.pool, cues, match))

    def _active(self, cues: object, match: Match) -> list[NDArray[np.int32]]:
        offsets, neurons = self._handle.active(self._placement.pool, cues, match)
        return [neurons[start:end] for start, end in itertools.pairwise(offsets)]


class RecordMemory(_Memory):
    """A set of tuples of strings, a neuron to each.

    A cue has None where it leaves a zone open. With `match="all"` every field that it gives must
    match; "best" takes the record with the most matching fields, and "first" the first with any.

    Args:
        zones: How many fields a record has, or their names.
        neurons: The most records.
        tolerance: Symbols lie more than twice this apart, which limits how many a zone can have.
    """

    _kind = _core.RecordMemory
    _handle: _core.RecordMemory

    def __init__(
        self,
        zones: int | Sequence[str],
        *,
        neurons: int | None = None,
        tolerance: float = 0.0,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        named = isinstance(zones, Iterable) and not isinstance(zones, str)
        layout = {"zones": 0, "names": zones} if named else {"zones": zones, "names": ()}
        self._placement = Placement(device, threads).checked()
        self._handle = self._kind.make(
            {**layout, "neurons": _limit(neurons), "tolerance": tolerance}
        )

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self._handle.names()) or None

    @property
    def symbols(self) -> tuple[int, ...]:
        """How many distinct symbols each zone holds."""
        return tuple(self._handle.symbols())

    def store(self, records: Iterable[Sequence[str]]) -> Stored:
        """Gives each new record the lowest free neuron. Stores all of them, or raises."""
        return self._store(records)

    def recall(self, cues: Cues, match: Match = "all") -> list[tuple[str, ...] | None]:
        """Each cue's record, or None. Where several fit equally well, it is an `Ambiguous`."""
        return self._handle.recall(self._placement.pool, cues, match, Ambiguous)

    def find(self, cues: Cues, match: Match = "all") -> Matches:
        """The neurons behind `recall`. A sum is the number of fields that match."""
        return self._find(cues, match)

    def active(self, cues: Cues, match: Match = "all") -> list[NDArray[np.int32]]:
        """For each cue, the neurons with all of its fields, or unless `match` is "all", any."""
        return self._active(cues, match)

    def records(self, neurons: ArrayLike) -> list[tuple[str, ...] | None]:
        """What the neurons hold; None for neuron -1."""
        return self._handle.records(_numbers(neurons))

    def remove(self, records: Iterable[Sequence[str]]) -> NDArray[np.int32]:
        """Frees the neurons of whole records, and returns them; -1 for one that was not there."""
        return self._handle.remove(records)

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return iter(self._handle.records(self.trained_neurons()))

    def __contains__(self, record: Sequence[str]) -> bool:
        return bool(self.find([record]).sums[0] == self.zones)


class NeuronMemory(_Memory):
    """One layer of neurons, each of which holds a vector of frequencies in [0, 1].

    `frequency` is [rows, zones], or [rows, zones, signals] for several signals to a zone, with NaN
    where there is none. `amplitude`, in [0, 1], is broadcast to it. With `match="best"` the
    strongest body sum answers, with "first" the lowest index, and with "all" the strongest of those
    that have a winner in every zone that gets a signal.

    Args:
        neurons: The most neurons; by default the rows of `centres`, or no limit.
        centres: Those of free neurons: [neurons, zones], or [zones] for all alike. By default 0.5.
        free: By default a tolerance of 0.05, and thresholds of 0.15.
        trained: By default a tolerance of 0.01, and thresholds of 0.1.
        learners: Of the free neurons that a vector activates, the first learns, or "every" one.
        outputs: The width of each neuron's own output. With 0, its output is its centres.
    """

    _kind = _core.NeuronMemory

    def __init__(
        self,
        zones: int,
        *,
        neurons: int | None = None,
        centres: ArrayLike | None = None,
        free: Sensitivity | None = None,
        trained: Sensitivity | None = None,
        learners: Literal["priority", "every"] = "priority",
        outputs: int = 0,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        options = {
            "zones": zones,
            "neurons": _limit(neurons),
            "free": _plain_sensitivity(free),
            "trained": _plain_sensitivity(trained),
            "learners": learners,
            "outputs": outputs,
        }
        starts = None if centres is None else np.atleast_2d(to_plain(centres, "centres"))
        self._placement = Placement(device, threads).checked()
        self._handle = self._kind.make(options, starts)

    def store(
        self, frequency: ArrayLike, amplitude: ArrayLike = 1, outputs: ArrayLike | None = None
    ) -> Stored:
        """Stores the rows as if one by one, or raises and stores none."""
        values = None if outputs is None else to_plain(outputs, "outputs")
        return self._store(_signals(frequency, amplitude), values)

    def recall(
        self, frequency: ArrayLike, amplitude: ArrayLike = 1, match: Match = "best"
    ) -> NDArray[np.float32]:
        """The output of the neuron that answers each cue, or NaN."""
        cues = _signals(frequency, amplitude)
        return np.asarray(self._handle.recall(self._placement.pool, cues, match))

    def find(
        self, frequency: ArrayLike, amplitude: ArrayLike = 1, match: Match = "best"
    ) -> Matches:
        """The neurons behind `recall`, and how many tied."""
        return self._find(_signals(frequency, amplitude), match)

    def active(
        self, frequency: ArrayLike, amplitude: ArrayLike = 1, match: Match = "best"
    ) -> list[NDArray[np.int32]]:
        """Every trained neuron that each cue activates."""
        return self._active(_signals(frequency, amplitude), match)

    def centres(self, neurons: ArrayLike) -> NDArray[np.float32]:
        """A row for each of these trained neurons; NaN for neuron -1."""
        return np.asarray(self._handle.centres(_numbers(neurons)))

    def outputs(self, neurons: ArrayLike) -> NDArray[np.float32]:
        """A row for each of these trained neurons; NaN for neuron -1."""
        return np.asarray(self._handle.outputs(_numbers(neurons)))

    def remove(self, neurons: ArrayLike) -> None:
        """Frees trained neurons. Others keep their numbers."""
        self._handle.remove(_numbers(neurons))


def _limit(neurons: int | None) -> int:
    if neurons == 0:
        raise InvalidArgument("neurons is 0, but must be at least 1, or None for no limit")
    return 0 if neurons is None else neurons


def _numbers(neurons: ArrayLike) -> NDArray[np.int32]:
    return to_unit_numbers(np.asarray(neurons))


def _plain_sensitivity(given: Sensitivity | None) -> tuple[object, ...]:
    tolerance, zones, body = given or Sensitivity()
    thresholds = None if zones is None else to_plain(zones, "zone_thresholds").astype(float)
    return tolerance, None if thresholds is None else thresholds.ravel().tolist(), body


def _signals(frequency: ArrayLike, amplitude: ArrayLike) -> _core.Signals:
    frequencies = to_plain(frequency, "frequency")
    amplitudes = to_plain(amplitude, "amplitude")
    if frequencies.ndim not in (2, 3):
        raise InvalidArgument(
            f"frequency has shape {frequencies.shape}, but must be [rows, zones] or "
            "[rows, zones, signals]"
        )
    rows, zones, per_zone = (*frequencies.shape, 1)[:3]
    try:
        amplitudes = np.broadcast_to(amplitudes, frequencies.shape)
    except ValueError:
        raise InvalidArgument(
            f"amplitude has shape {amplitudes.shape}, which does not fit frequency's "
            f"{frequencies.shape}"
        ) from None
    flat = rows, zones * per_zone
    return _core.Signals(frequencies.reshape(flat), amplitudes.reshape(flat), per_zone)
