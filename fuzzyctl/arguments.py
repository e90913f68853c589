"""What a user passes to a model, checked and put in the order of its inputs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from fuzzyctl.errors import InputError, hint

_FLOAT = np.dtype(float)


def match_name(name: Any, valid: Collection[str]) -> str | None:
    """The valid name that is meant. Letter case matters only where it tells two apart."""
    if name in valid:
        return name
    folded = str(name).strip().casefold()
    matches = [candidate for candidate in valid if candidate.strip().casefold() == folded]
    return matches[0] if len(matches) == 1 else None


def in_order(inputs: Sequence[str], args: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
    if len(args) == len(inputs) and not named:
        return args
    if len(args) > len(inputs):
        raise InputError(f"{len(args)} values were given, but the inputs are {', '.join(inputs)}")
    values = dict(zip(inputs, args, strict=False))
    for given, value in named.items():
        name = match_name(given, inputs)
        if name is None:
            raise InputError(f"unknown input '{given}'; {hint(given, inputs)}")
        if name in values:
            raise InputError(f"input '{name}' is given twice")
        values[name] = value
    if len(values) < len(inputs):
        missing = ", ".join(f"'{name}'" for name in inputs if name not in values)
        packed = len(args) == 1 and isinstance(args[0], list | tuple | Mapping | np.ndarray)
        advice = f"; give ({', '.join(inputs)}) one by one, or rows to `predict`" if packed else ""
        raise InputError(f"no value is given for input {missing}{advice}")
    return [values[name] for name in inputs]


def _floats(value: Any, what: str) -> np.ndarray:
    """A missing value, whether masked or None, becomes NaN, which the model then names."""
    if type(value) is np.ndarray and value.dtype == _FLOAT:
        return value
    try:
        array = np.asanyarray(value)
        if array.dtype.kind in "cmM":
            raise ValueError(f"it is {array.dtype}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold real numbers: {error}") from None
    return array.filled(np.nan) if hasattr(array, "filled") else np.asarray(array)


def as_numbers(values: Sequence[Any], inputs: Sequence[str]) -> Sequence[np.ndarray]:
    """Arrays of floats, all of one shape."""
    arrays = [_floats(value, f"input '{name}'") for name, value in zip(inputs, values, strict=True)]
    if len({array.shape for array in arrays}) == 1:  # broadcasting takes longer than a small batch
        return arrays
    try:
        return np.broadcast_arrays(*arrays)
    except ValueError:
        shapes = ", ".join(f"{name} {a.shape}" for name, a in zip(inputs, arrays, strict=True))
        raise InputError(f"the inputs' shapes do not fit together: {shapes}") from None


def as_columns(table: Any, inputs: Sequence[str]) -> np.ndarray | list[np.ndarray]:
    """One array for each input, from rows, a data frame or a dict of columns."""
    if labels := _labels(table):
        arrays = as_numbers([table[_label_of(name, labels)] for name in inputs], inputs)
        if arrays[0].ndim > 1:
            raise InputError(f"each input needs one column, not shape {arrays[0].shape}")
        return [array.reshape(-1) for array in arrays]
    rows = _floats(table, "the rows")
    if rows.ndim == 1:
        # A series has labels, which need not be in the inputs' order.
        is_one_row = rows.size == len(inputs) and not hasattr(table, "keys")
        if is_one_row or len(inputs) == 1 or not rows.size:
            rows = rows.reshape(-1, len(inputs))
    if rows.ndim != 2 or rows.shape[1] != len(inputs):
        expected = f"(samples, {len(inputs)}), a column each for {', '.join(inputs)}"
        raise InputError(f"the rows must have shape {expected}, not {rows.shape}")
    return rows.T


def _labels(table: Any) -> list[str]:
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    labels = table if isinstance(table, Mapping) else getattr(table, "columns", ())
    return [label for label in labels if isinstance(label, str)]


def _label_of(name: str, labels: Sequence[str]) -> str:
    if (label := match_name(name, labels)) is None:
        raise InputError(f"no column is named '{name}'; {hint(name, labels)}")
    return label
