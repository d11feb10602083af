"""Lists, tables and unusual NumPy arrays, as arrays that the core reads in place."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpn._errors import InvalidArgument

# Native byte order only.
_PLAIN = frozenset(np.dtype(code) for code in "?bhilqBHILQefd")


def is_plain(array: Any) -> bool:
    """Whether the core reads `array` as it is. Subclasses may mean something else."""
    return type(array) is np.ndarray and array.dtype in _PLAIN and array.flags.aligned


def to_plain(values: Any, name: str) -> NDArray[Any]:
    """`values` as a plain array, copied only if need be. Masked entries become NaN."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(values.mask, np.nan, to_plain(values.filled(0), name))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidArgument(f"{name} is not a rectangular array: {error}") from None
    if array.dtype == object:
        array = _from_objects(array, name)
    native = array.dtype.newbyteorder("=")
    if native not in _PLAIN:
        if not np.can_cast(array.dtype, np.float32, "same_kind"):
            raise TypeError(f"{name} has dtype {array.dtype}, but must hold real numbers")
        native = np.dtype(np.float32)
    return np.require(array, native, ["ALIGNED"])


def _from_objects(array: NDArray[Any], name: str) -> NDArray[Any]:
    for index, value in np.ndenumerate(array):
        if not isinstance(value, (numbers.Real, np.bool_)):
            if not index:
                raise TypeError(f"{name} must be a dense array, not {type(value).__name__}")
            raise TypeError(
                f"{name}{list(index)} is {value!r}, but {name} must hold real numbers, "
                "with NaN for a missing one"
            )
    # Whole numbers stay whole, so that large labels keep every digit.
    inferred = np.array(array.tolist()).reshape(array.shape)
    return array.astype(np.float64) if inferred.dtype == object else inferred


def to_unit_numbers(units: NDArray[Any]) -> NDArray[np.int32]:
    """One unit's number or several, as the core takes them."""
    if units.size and (units.dtype.kind not in "iu" or units.ndim > 1):
        raise TypeError(
            f"units must be a list of whole numbers, not {units.dtype} of shape {units.shape}; "
            "numpy.flatnonzero turns a mask into one"
        )
    narrow = units.astype(np.int32)
    if (narrow != units).any():
        raise InvalidArgument(f"there is no unit {units[narrow != units][0]}")
    return narrow.ravel()
