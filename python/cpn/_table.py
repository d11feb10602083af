"""The public face of the core's table model."""

from __future__ import annotations

import functools
import inspect
import logging
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cpn import _core
from cpn._errors import InvalidArgument
from cpn._frameworks import wrap
from cpn._network import Array, Blend, Floats, Network, Path, _encode, _report
from cpn._placement import Placement

Scaling: TypeAlias = Literal["auto", "standard", "range", "snv", "none"]
WinnersOn: TypeAlias = Literal["auto", "x", "xy"]
Units: TypeAlias = int | Literal["auto", "all"]

_TRAINING = frozenset(inspect.signature(Network.train).parameters)


class Predictions(NamedTuple):
    """One entry for each row. A row with nothing observed has NaN, None, -1 and False."""

    #: [rows, outputs]: the targets in their own units, class scores that sum to 1, or the inputs.
    outputs: Floats
    #: The class with the highest score, as text; None unless the model has classes.
    labels: NDArray[np.object_] | None
    #: The winning unit.
    units: NDArray[np.int32]
    #: To that unit, after scaling.
    distances: Floats
    #: Whether the row is as near to a unit as rows like those of training are.
    in_domain: NDArray[np.bool_]


class TableModel:
    """A network with its columns' names, their scaling, and the domain in which it can be trusted.

    It is the model that `cpn train TABLE` saves, and gives the same bits. Make one with `train` or
    `load`. It never changes. NaN is a missing cell, and results are NumPy arrays.
    """

    __module__ = "cpn"

    _handle: _core.TableModel
    _placement: Placement

    #: The names of the columns of x.
    inputs: list[str]
    #: The names of the targets. Without any, the model answers with the inputs.
    targets: list[str]
    #: The label of each output; empty if the targets are numbers.
    classes: list[str]
    scaling: Scaling
    #: The winners that share a prediction, and how they do, unless `predict` says otherwise.
    k: int
    blend: Blend
    #: The greatest distance that is in the domain.
    max_distance: float

    def __init__(self) -> None:
        raise TypeError("make a model with TableModel.train or TableModel.load")

    @classmethod
    def _around(cls, core: _core.TableModel, placement: Placement) -> TableModel:
        model = cls.__new__(cls)
        vars(model).update(core.facts(), _handle=core, _placement=placement)
        return model

    @classmethod
    def train(
        cls,
        x: Array,
        y: Array | None = None,
        units: Units = "auto",
        *,
        labels: bool = False,
        inputs: Sequence[str] | None = None,
        targets: Sequence[str] | None = None,
        scaling: Scaling = "auto",
        winners_on: WinnersOn = "auto",
        balance: float = 0.3,
        k: int | None = None,
        blend: Blend = "auto",
        coverage: float = 0.95,
        device: str = "auto",
        threads: int | None = None,
        memory_budget: int | None = None,
        **training: Any,
    ) -> TableModel:
        """Fits the scaling, trains a network and calibrates the domain.

        Rows without an input, or without a target where there are targets, take no part.

        Args:
            x: [rows, inputs].
            y: [rows] or [rows, targets] numbers, or [rows] labels.
            units: The most units. "auto" is 4 sqrt(rows), but at least 256. "all" stores every row
                without training.
            labels: Whether numbers in y name classes. Text always does.
            inputs: The names of x's columns. None takes a data frame's, or else V1, V2 and so on.
            targets: The names of y's columns, likewise, or else Y1 and so on.
            scaling: Each column to mean 0 and deviation 1 ("standard") or to [0, 1] ("range"), or
                each row to mean 0 and deviation 1 ("snv"). "auto" is "standard", but "range" where
                most columns plainly share one bounded scale, as pixels and fingerprint bits do.
            winners_on: What decides the winners in training. "auto" is "xy" for classes.
            balance: The weight of y under "xy", in (0, 1).
            k: The winners that share a prediction. None takes the k that errs least on the
                training rows, each left out in turn, and under "auto" the blend too.
            coverage: The share of rows like those of training that are to be in the domain.
            training: The other options of `Network.train`, such as `map`, `rule` and `seed`.
                Starting weights are in the units of x and y.
        """
        if unknown := sorted(training.keys() - (_TRAINING - {"missing"})):
            raise TypeError(f"train() got an unexpected keyword argument {unknown[0]!r}")
        if units == "all" and training.get("map") is not None:
            raise InvalidArgument('units="all" stores the rows, and so cannot make a map')
        options: dict[str, Any] = {**dict.fromkeys(_TRAINING), **training}
        start = None if isinstance(options["init"], str) else options["init"]
        values, classes = _encode_targets(y, labels)
        options.update(
            store=units == "all",
            units=None if units in ("auto", "all") else units,
            init=options["init"] if start is None else None,
            inputs=_names_of(x) if inputs is None else _text(inputs),
            targets=_names_of(y) if targets is None else _text(targets),
            classes=classes,
            scaling=scaling,
            winners_on=winners_on,
            balance=balance,
            k=k,
            blend=blend,
            coverage=coverage,
        )
        if options["on_epoch"] is not None:
            options["on_epoch"] = functools.partial(_report, options["on_epoch"])
        if options["checkpoint"] is not None:
            options["checkpoint"] = _encode(options["checkpoint"])
        placement = Placement(device, threads, memory_budget)
        weights = _on_host(start, "init"), _on_host(options["init_outstar"], "init_outstar")
        rows = wrap(x, "x").to_numpy()
        core = _core.TableModel.learn(placement.pool, rows, values, *weights, options)
        return cls._around(core, placement)

    @classmethod
    def load(cls, path: Path, device: str = "auto", threads: int | None = None) -> TableModel:
        """Reads a model. Raises `FileError` unless the file is a whole, unaltered one."""
        placement = Placement(device, threads).checked()
        return cls._around(_core.TableModel.load(_encode(path)), placement)

    def save(self, path: Path) -> None:
        """Writes one safetensors file. `path` holds its old content or the whole new one."""
        self._handle.save(_encode(path))

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, (self._handle.to_bytes(), self._placement)

    def __repr__(self) -> str:
        return f"<cpn.TableModel: {len(self.inputs)} inputs, targets {self.targets}>"

    def predict(self, x: Array | Path, k: int | None = None, blend: Blend = "auto") -> Predictions:
        """Answers each row. None and "auto" take the model's own k and blend.

        Args:
            x: A data frame or the path of a CSV file, whose columns are matched by name; or an
                array, whose columns are in the order of `inputs`. What the reader has to say of a
                file goes to the logger "cpn".
        """
        rows: object
        if isinstance(x, (str, bytes, os.PathLike)):
            rows = _encode(x)
        else:
            rows = wrap(self._by_name(x), "x").to_numpy()
        outputs, indices, units, distances, in_domain, notices = self._handle.predict(
            self._placement.pool, rows, k, blend
        )
        for notice in notices:
            logging.getLogger("cpn").warning(notice)
        labels = np.array([*self.classes, None], object)[indices] if self.classes else None
        return Predictions(outputs, labels, units, distances, in_domain)

    def _by_name(self, x: Array) -> Array:
        if not (names := _names_of(x)):
            return x
        columns = dict(zip(names, x.columns, strict=True))
        if absent := [name for name in self.inputs if name not in columns]:
            raise InvalidArgument(f"x has no column {absent[0]!r}, which the model needs")
        return x[[columns[name] for name in self.inputs]]

    @functools.cached_property
    def network(self) -> Network:
        """A copy of the network, which takes scaled rows. It has the `map` and the `wins`."""
        return Network._around(self._handle.network(), self._placement)

    @property
    def instar(self) -> Floats:
        """[units, inputs] in the units of x, but as they are under "snv"."""
        return self._handle.instar()

    @property
    def outstar(self) -> Floats:
        """[units, outputs] in the units of y."""
        return self._handle.outstar()


def _unpickle(data: bytes, placement: Placement) -> TableModel:
    return TableModel._around(_core.TableModel.from_bytes(data), placement)


def _text(names: Sequence[object]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _names_of(table: Array) -> list[str]:
    """A data frame's or a series' names; none for the numbers that stand in for absent ones."""
    names = list(table.columns) if hasattr(table, "columns") else [getattr(table, "name", None)]
    return [] if names in ([None], list(range(len(names)))) else _text(names)


def _on_host(array: Array | None, name: str) -> NDArray[Any] | None:
    return None if array is None else wrap(array, name).to_numpy()


def _is_label(value: object) -> bool:
    """pandas' NA is neither equal nor unequal to itself."""
    same = value == value
    return value is not None and isinstance(same, (bool, np.bool_)) and bool(same)


def _encode_targets(y: Array | None, labels: bool) -> tuple[NDArray[Any] | None, list[str]]:
    """Numbers as they are, or labels as indices into their sorted classes."""
    if y is None:
        return None, []
    values = np.asarray(y)
    text = values.dtype.kind in "OU" and any(isinstance(value, str) for value in values.flat)
    if not (labels or text):
        return _on_host(y, "y"), []
    if text:  # Beside text, NumPy would spell a list's NaN as "nan".
        values = np.asarray(y, object)
    known = np.vectorize(_is_label, [bool])(values) if values.dtype == object else values == values
    indices = np.full(values.shape, np.nan, np.float32)
    classes, indices[known] = np.unique(values[known], return_inverse=True)
    return indices, _text(classes.tolist())
