"""The public face of the core's network: signatures, documentation and the choice of arrays."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from cpn import _core
from cpn._errors import InvalidArgument
from cpn._frameworks import Arguments, wrap
from cpn._host import is_plain, to_unit_numbers
from cpn._placement import Placement

#: A NumPy, PyTorch, CuPy or JAX array, any other DLPack producer, or whatever NumPy can read.
Array: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float32]
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Activation: TypeAlias = Literal["euclidean", "cosine", "dot"]
Blend: TypeAlias = Literal["auto", "proportional", "inverse_distance", "barycentric"]
Missing: TypeAlias = Literal["error", "mask"]
Rule: TypeAlias = Literal["batch", "minibatch", "online"]
Start: TypeAlias = Literal["kmeans++", "rows", "classes", "unit_vectors"]
Schedule: TypeAlias = float | str
Topology: TypeAlias = Literal["hexagonal", "rectangular"]
Neighbourhood: TypeAlias = Literal["gaussian", "bubble"]

# The results that the core's recall can give.
_WINNERS, _Y, _X = 1 | 2, 4, 8


class Epoch(NamedTuple):
    """What an epoch did. Errors are means, over the rows, of squared distances to their winners."""

    #: From 1. The online rule's outstar epochs continue the count.
    number: int
    #: From x to the instar, as it was when it won.
    quantisation_error: float
    #: From y to the outstar; NaN while no outstar is learning.
    output_error: float
    #: Units that won no row.
    dead_units: int


class Map(NamedTuple):
    """A grid of units. Unit `row * width + column` sits at that row and column."""

    width: int
    height: int
    topology: Topology
    toroidal: bool
    #: [units, 2] places, with neighbours 1 apart.
    positions: NDArray[np.float64]


class Network:
    """A counterpropagation network: units compete on their instars and answer with their outstars.

    Make one with `store`, `train` or `load`. It gives the same bits on every device.

    Arrays are [rows, columns], of any real dtype and strides; a 1-D `y` is one column. They are
    read in place, and results come in the framework and on the device of the input. Calls release
    the GIL and answer Ctrl-C. Threads may use and change one network at once. A call that raises
    leaves the network as it was.
    """

    __module__ = "cpn"

    _handle: _core.Network
    _placement: Placement

    def __init__(self) -> None:
        raise TypeError("make a network with Network.store, Network.train or Network.load")

    @classmethod
    def _around(cls, core: _core.Network, placement: Placement) -> Network:
        network = cls.__new__(cls)
        network._handle = core
        network._placement = placement
        return network

    @classmethod
    def store(
        cls,
        x: Array,
        y: Array | None = None,
        activation: Activation = "euclidean",
        full: bool = False,
        device: str = "auto",
        threads: int | None = None,
        *,
        labels: bool = False,
        missing: Missing = "error",
        balance: float = 0.5,
        memory_budget: int | None = None,
    ) -> Network:
        """Makes one unit for each pair, without training.

        Args:
            x: [units, inputs]. No rows makes an empty network to `add` to, except with `labels`.
            y: [units, outputs]. Without it, each row is paired with itself.
            activation: How units are scored: by squared distance, cosine or dot product.
            full: Whether the network also recalls from y.
            device: "auto", "reference", "cpu", "cuda" or "cuda:N". "auto" takes a GPU where one
                works, and follows arrays to theirs.
            threads: CPU threads. None takes OMP_NUM_THREADS, or else the cores that are allowed.
            labels: Whether y holds whole numbers that name classes; see `classify`.
            missing: Under "mask", NaN is a gap, which is filled with its column's mean.
            balance: The weight of y, in (0, 1), when a full "euclidean" network scores x and y.
            memory_budget: The most scratch memory that a call holds, in bytes. None is 1 GiB.
        """
        placement = Placement(device, threads, memory_budget)
        pool, pairs, _ = _pairs(placement, x, y, labels)
        options: dict[str, object] = {
            "activation": activation,
            "missing": missing,
            "full": full,
            "balance": balance,
        }
        return cls._around(_core.Network.store(pool, pairs, options), placement)

    @classmethod
    def train(
        cls,
        x: Array,
        y: Array | None = None,
        units: int = 256,
        rule: Rule = "batch",
        epochs: int = 20,
        init: Start | Array = "kmeans++",
        seed: int = 0,
        *,
        activation: Activation = "euclidean",
        labels: bool = False,
        missing: Missing = "error",
        full: bool = False,
        balance: float = 0.5,
        map: tuple[int, int] | str | None = None,
        topology: Topology = "hexagonal",
        toroidal: bool = False,
        neighbourhood: Neighbourhood = "gaussian",
        radius: Schedule | None = None,
        alpha: Schedule | None = None,
        beta: Schedule | None = None,
        alpha_y: Schedule | None = None,
        beta_x: Schedule | None = None,
        init_outstar: Array | None = None,
        together: bool = False,
        conscience: float = 0,
        shuffle: bool = True,
        batch_size: int = 4096,
        restart_dead: bool = True,
        tolerance: float = 0,
        on_epoch: Callable[[Epoch], bool | None] | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: int = 1,
        resume: bool = False,
        device: str = "auto",
        threads: int | None = None,
        memory_budget: int | None = None,
    ) -> Network:
        """Learns a codebook of instars from `x`, and each unit's output from `y`.

        A unit that ends without having learned an output is removed. The arguments that are not
        listed are those of `store`.

        Args:
            units: The most units. A start that draws rows makes no more than there are rows, and
                "kmeans++" no more than there are distinct rows.
            rule: "batch" moves each instar to the mean of its rows once an epoch, "minibatch" to
                their running mean every `batch_size` rows, and "online" a step after every row.
            epochs: The most passes over the rows. "batch" stops once no winner changes.
            init: "kmeans++", "rows", "classes" (each class's mean first), "unit_vectors", or
                [units, inputs] instars, which override `units`. A full network takes
                [units, inputs + outputs].
            seed: Decides the start and the order of the rows.
            map: (width, height) or "WIDTHxHEIGHT" of a grid for the units, which overrides
                `units`. The winner's neighbours then learn with it, by "batch" or "online".
                With `full`, winners are chosen on x and y together.
            topology: Whether a unit on the map has six neighbours or four.
            toroidal: Whether the map's opposite edges meet.
            neighbourhood: How a neighbour's share of the step falls with its distance.
            radius: Of the neighbourhood, in steps between neighbours, as a schedule like `alpha`.
                None shrinks from one that spans the map.
            alpha: Online rule: the instars' rate, in (0, 1]. A number is constant; otherwise
                "linear:START:END", "exponential:START:END" or "inverse_wins". None is
                "linear:0.3:0.01".
            beta: Online rule: the outstars' rate. None is "inverse_wins".
            alpha_y: Online rule, full network: the rate of the instars for y, if not `alpha`.
            beta_x: Online rule, full network: the rate of the outstars for x, if not `beta`.
            init_outstar: Online rule: [units, outputs] starting outstars. Without them, an outstar
                starts at the y of its first win.
            together: Online rule: whether outstars learn along with the instars, rather than in
                `epochs` more epochs after them.
            conscience: Online rule: a unit sits out while it has won more than this multiple of
                its even share of the rows. At least 1, or 0 for none.
            shuffle: Online and mini-batch rules: whether each epoch takes the rows in a new order.
            batch_size: Mini-batch rule: rows to a step.
            restart_dead: Batch and mini-batch rules: whether units that won nothing move to the
                worst-served rows.
            tolerance: Training stops once an epoch's output error is at most this. 0 is no test.
            on_epoch: Called with each `Epoch`. Returning False ends training, which then returns
                the network as far as it has come.
            checkpoint: A file to which the state of training is saved, atomically.
            checkpoint_every: Epochs between saves.
            resume: Whether to go on from `checkpoint`, if it exists. With the same data and
                options, the result has the bits of a run that was never interrupted.
        """
        named = isinstance(init, str)
        placement = Placement(device, threads, memory_budget)
        pool, pairs, arguments = _pairs(
            placement, x, y, labels, init=None if named else init, init_outstar=init_outstar
        )
        options: dict[str, object] = {
            "units": units,
            "activation": activation,
            "rule": rule,
            "epochs": epochs,
            "init": init if named else None,
            "seed": seed,
            "missing": missing,
            "full": full,
            "balance": balance,
            "map": map,
            "topology": topology,
            "toroidal": toroidal,
            "neighbourhood": neighbourhood,
            "radius": radius,
            "alpha": alpha,
            "beta": beta,
            "alpha_y": alpha_y,
            "beta_x": beta_x,
            "together": together,
            "conscience": conscience,
            "shuffle": shuffle,
            "batch_size": batch_size,
            "restart_dead": restart_dead,
            "tolerance": tolerance,
            "on_epoch": None if on_epoch is None else functools.partial(_report, on_epoch),
            "checkpoint": None if checkpoint is None else _encode(checkpoint),
            "checkpoint_every": checkpoint_every,
            "resume": resume,
        }
        start = arguments.lend("init"), arguments.lend("init_outstar")
        return cls._around(_core.Network.train(pool, pairs, *start, options), placement)

    @classmethod
    def load(
        cls,
        path: Path,
        device: str = "auto",
        threads: int | None = None,
        *,
        memory_budget: int | None = None,
    ) -> Network:
        """Reads a model. Raises `FileError` unless the file is a whole, unaltered one."""
        placement = Placement(device, threads, memory_budget).checked()
        return cls._around(_core.Network.load(_encode(path)), placement)

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        device: str = "auto",
        threads: int | None = None,
        *,
        memory_budget: int | None = None,
    ) -> Network:
        """As `load`, from a file's content."""
        placement = Placement(device, threads, memory_budget).checked()
        return cls._around(_core.Network.from_bytes(data), placement)

    def save(self, path: Path) -> None:
        """Writes one safetensors file. `path` holds its old content or the whole new one."""
        self._handle.save(_encode(path))

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        return self._handle.to_bytes()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": self.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _handle=_core.Network.from_bytes(state["_handle"]))

    def __repr__(self) -> str:
        return (
            f"<cpn.Network: {self.live_units} {self.activation} units, "
            f"{self.inputs} inputs, {self.outputs} outputs{', full' if self.full else ''}>"
        )

    @overload
    def winners(
        self, x: NDArray[Any], k: int = ..., *, missing: Missing = ..., wait: bool = ...
    ) -> tuple[NDArray[np.int32], Floats]: ...
    @overload
    def winners(
        self, x: Array, k: int = ..., *, missing: Missing = ..., wait: bool = ...
    ) -> tuple[Array, Array]: ...
    def winners(
        self, x: Array, k: int = 1, *, missing: Missing = "error", wait: bool = True
    ) -> tuple[Array, Array]:
        """Finds the `k` best units for each row. The arguments are those of `recall`.

        Returns:
            Units (int32) and scores (float32), both [rows, k]. They come best first, and equal
            scores go to the lower unit. A place that no unit takes has unit -1 and score NaN.
        """
        units, scores = self._recall(x, None, _WINNERS, k, "auto", missing, wait)
        return units, scores

    @overload
    def recall(
        self,
        x: NDArray[Any],
        k: int = ...,
        blend: Blend = ...,
        missing: Missing = ...,
        *,
        wait: bool = ...,
    ) -> Floats: ...
    @overload
    def recall(
        self,
        x: Array,
        k: int = ...,
        blend: Blend = ...,
        missing: Missing = ...,
        *,
        wait: bool = ...,
    ) -> Array: ...
    def recall(
        self,
        x: Array,
        k: int = 1,
        blend: Blend = "auto",
        missing: Missing = "error",
        *,
        wait: bool = True,
    ) -> Array:
        """Blends the outstars of each row's `k` winners.

        Args:
            x: [rows, inputs].
            k: From 1 to the number of units. With 1, a row gets its winner's outstar, bit for bit.
            blend: "proportional" shares by score, "inverse_distance" by 1 / squared distance, and
                "barycentric" by the affine mix of the instars that is closest to the row. "auto"
                is the first under "dot", and otherwise the second.
            missing: Under "mask", NaN components take no part; under "error" they are refused.
            wait: False lets a call on PyTorch or CuPy GPU arrays return once its work is queued on
                the current stream. A row with a bad value then gets no winner, and `synchronize`
                raises the error.

        Returns:
            [rows, outputs] float32; NaN where a row has no winner.
        """
        return self._recall(x, None, _Y, k, blend, missing, wait)[0]

    def recall_reverse(
        self,
        y: Array,
        k: int = 1,
        blend: Blend = "auto",
        missing: Missing = "error",
        *,
        wait: bool = True,
    ) -> Array:
        """As `recall`, but [rows, inputs] from [rows, outputs]. The network must be full."""
        return self._recall(None, y, _X, k, blend, missing, wait)[0]

    def recall_both(
        self,
        x: Array | None = None,
        y: Array | None = None,
        k: int = 1,
        blend: Blend = "auto",
        missing: Missing = "error",
        *,
        wait: bool = True,
    ) -> tuple[Array, Array]:
        """As `recall`, but (x, y) from x, from y or from both. The network must be full."""
        outputs, inputs = self._recall(x, y, _Y | _X, k, blend, missing, wait)
        return inputs, outputs

    def _recall(
        self, x: Array, y: Array, wanted: int, k: int, blend: str, missing: str, wait: bool
    ) -> list[Array]:
        placement = self._placement
        if y is None and is_plain(x):
            return self._handle.recall(placement.pool, x, None, wanted, k, blend, missing, 0, None)
        arguments = Arguments(x=x, y=y)
        lead = arguments.lead
        pool = placement.pool_for(lead, queue=arguments.can_queue and not wait)
        cue = arguments.lend("x"), arguments.lend("y")
        allocate = None if lead.gpu is None else functools.partial(arguments.allocate, pool)
        found = self._handle.recall(
            pool, *cue, wanted, k, blend, missing, arguments.stream, allocate
        )
        return list(map(lead.from_numpy if lead.gpu is None else lead.adopt, found))

    def classify(
        self,
        x: Array,
        k: int = 1,
        blend: Blend = "auto",
        missing: Missing = "error",
        *,
        unknown: int = -1,
    ) -> Array:
        """The label with the highest class score for each row; the first among equals.

        The network must have been made with `labels=True`. `recall` gives the class scores, in the
        order of `classes`. A row with no winner gets `unknown`, which must then not be a label.
        """
        arguments = Arguments(x=x)
        pool = self._placement.pool_for(arguments.lead)
        found = self._handle.classify(
            pool, arguments.lend("x"), k, blend, missing, arguments.stream
        )
        classes = self._handle.classes()
        if unknown in classes and (found < 0).any():
            raise InvalidArgument(
                f"classify: row {found.argmin()} has no winner, but unknown={unknown} is a label; "
                "pass another value for unknown"
            )
        return arguments.lead.from_numpy(np.append(classes, unknown)[found])

    def synchronize(self) -> None:
        """Waits for the calls made with `wait=False`, and raises for a bad value that one met."""
        self._placement.synchronize()

    def add(self, x: Array, y: Array | None = None, *, missing: Missing = "error") -> int:
        """Appends a unit for each pair, and returns the number of the first."""
        return self._handle.add(*self._new_pairs(x, y), missing)

    def replace(
        self, units: Array, x: Array, y: Array | None = None, *, missing: Missing = "error"
    ) -> None:
        """Gives `units` new pairs. A removed unit comes back, with no threshold."""
        numbers = to_unit_numbers(wrap(units, "units").to_numpy())
        pool, pairs = self._new_pairs(x, y)
        self._handle.replace(pool, numbers, pairs, missing)

    def remove(self, units: Array) -> None:
        """Takes a unit, or several, out of the competition. The others keep their numbers."""
        self._handle.remove(to_unit_numbers(wrap(units, "units").to_numpy()))

    def partial_fit(self, x: Array, y: Array | None = None, *, missing: Missing = "error") -> None:
        """One step of the mini-batch rule: each winner moves to the mean of all that it has won."""
        self._handle.partial_fit(*self._new_pairs(x, y), missing)

    def _new_pairs(self, x: Array, y: Array) -> tuple[_core.Pool, _core.Pairs]:
        return _pairs(self._placement, x, y, self._handle.labelled())[:2]

    @property
    def thresholds(self) -> Floats:
        """[units], read-only: the worst score with which each may win a recall from x, or NaN.

        That is the highest under "euclidean", and otherwise the lowest. Assign one for each unit,
        one for all, or None. See `threshold_for_distance` and `threshold_for_angle`.
        """
        return _read_only(self._handle.thresholds())

    @thresholds.setter
    def thresholds(self, thresholds: Array | None) -> None:
        values = wrap([] if thresholds is None else thresholds, "thresholds").to_numpy()
        if values.ndim > 1:
            raise InvalidArgument(f"thresholds has shape {values.shape}, but must be [units]")
        self._handle.set_thresholds(np.ascontiguousarray(values, np.float32))

    @property
    def instar(self) -> Floats:
        """[units, inputs]. Like all weights, a read-only view that later changes leave as it is."""
        return self._handle.instar()

    @property
    def outstar(self) -> Floats:
        """[units, outputs]."""
        return self._handle.outstar()

    @property
    def reverse_instar(self) -> Floats | None:
        """[units, outputs]; None unless the network is full."""
        return self._handle.reverse_instar()

    @property
    def reverse_outstar(self) -> Floats | None:
        """[units, inputs]; None unless the network is full."""
        return self._handle.reverse_outstar()

    @property
    def classes(self) -> NDArray[np.int64] | None:
        """The label of each output; None unless the network was made with `labels=True`."""
        return _read_only(self._handle.classes()) if self._handle.labelled() else None

    @property
    def wins(self) -> NDArray[np.int64]:
        """[units]: how many rows each stands for; 1 for a stored pair."""
        return _read_only(self._handle.wins())

    @property
    def removed(self) -> NDArray[np.bool_]:
        """[units]: whether each is out of the competition."""
        return _read_only(self._handle.removed())

    @property
    def units(self) -> int:
        """The number of units, removed ones included."""
        return self._handle.units()

    @property
    def live_units(self) -> int:
        """The number of units that can win."""
        return self._handle.live_units()

    @property
    def inputs(self) -> int:
        """The width of x."""
        return self._handle.inputs()

    @property
    def outputs(self) -> int:
        """The width of y, or the number of classes."""
        return self._handle.outputs()

    @property
    def activation(self) -> str:
        """How units are scored: "euclidean", "cosine" or "dot"."""
        return self._handle.activation()

    @property
    def full(self) -> bool:
        """Whether the network also recalls from y."""
        return self._handle.full()

    @property
    def balance(self) -> float:
        """The weight of y when a full "euclidean" network scores x and y together."""
        return self._handle.balance()

    @property
    def map(self) -> Map | None:
        """The grid that the units were trained on, if any."""
        fields = self._handle.map()
        return None if fields is None else Map(*fields[:4], np.array(fields[4]))

    @property
    def autoassociative(self) -> bool:
        """Whether each row is paired with itself."""
        return self._handle.autoassociative()

    @property
    def device(self) -> str:
        """Where calls on host arrays run: "reference", "cpu" or "cuda:N". Assign as in `store`."""
        return self._placement.pool.device()

    @device.setter
    def device(self, device: str) -> None:
        self._move(Placement(device, self._placement.threads, self._placement.memory_budget))

    @property
    def threads(self) -> int:
        """The CPU threads that a call uses. Assign as in `store`."""
        return self._placement.pool.threads()

    @threads.setter
    def threads(self, threads: int | None) -> None:
        self._move(Placement(self._placement.device, threads, self._placement.memory_budget))

    @property
    def backend(self) -> str:
        """For people: "cpu (avx512-vnni, 2 threads)", "cuda:0 (NVIDIA H100)"."""
        return self._placement.pool.description()

    def _move(self, placement: Placement) -> None:
        self.synchronize()
        self._placement = placement.checked()


def _pairs(
    placement: Placement, x: Array, y: Array, labels: bool, **others: Array
) -> tuple[_core.Pool, _core.Pairs, Arguments]:
    if x is None:
        raise TypeError("x must be an array, not None")
    if labels and y is None:
        raise InvalidArgument("y is None, but must hold a label for each row")
    arguments = Arguments(x=x, y=wrap(y, "y").to_numpy() if labels else y, **others)
    pool = placement.pool_for(arguments.lead)
    pairs = _core.Pairs(arguments.lend("x"), arguments.lend("y"), bool(labels), arguments.stream)
    return pool, pairs, arguments


def _report(on_epoch: Callable[[Epoch], bool | None], *figures: Any) -> bool:
    answer = on_epoch(Epoch(*figures))
    return answer is None or bool(answer)


def _encode(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidArgument(f"the path {path!r} holds a null byte")
    return encoded


def _read_only(copy: NDArray[Any]) -> NDArray[Any]:
    """So that assigning to an entry is refused, rather than lost."""
    copy.flags.writeable = False
    return copy
