"""A log of inputs and outputs, from the arrays or data frames that a user has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fuzzyctl.arguments import as_columns
from fuzzyctl.errors import InputError
from fuzzyctl.learn.data import column_names
from fuzzyctl.learn.names import signal_name
from fuzzyctl.learn.timestamps import is_time, sample_time
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.simulation.checks import positive


@dataclass(frozen=True)
class Log:
    """`u` is (samples, inputs), and `y` is (samples, outputs). An input at k acts after k."""

    u: np.ndarray
    y: np.ndarray
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    dt: float = 1.0

    def __len__(self) -> int:
        return len(self.y)

    def part(self, start: int, stop: int) -> Self:
        return replace(self, u=self.u[start:stop], y=self.y[start:stop])

    @cached_property
    def signals(self) -> np.ndarray:
        return np.hstack([self.y, self.u])

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of_data(self.signals)

    @property
    def spread(self) -> np.ndarray:
        """Each output's standard deviation."""
        return self.scaling.spread[: len(self.outputs)]

    def bounds(self, margin: float) -> np.ndarray:
        """Each output's range with a share of itself on each side, as (outputs, 2)."""
        low, high = self.y.min(axis=0), self.y.max(axis=0)
        return np.column_stack([low - margin * (high - low), high + margin * (high - low)])

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        ends = zip(self.signals.min(0).tolist(), self.signals.max(0).tolist(), strict=True)
        return dict(zip(self.outputs + self.inputs, ends, strict=True))


def as_log(u: Any, y: Any, time: Any, dt: float | None) -> Log:
    outputs, inputs = _names(y, "y"), () if u is None else _names(u, "u")
    Y = as_signals(y, outputs)
    U = as_signals(u, inputs) if inputs else Y[:, :0]
    if twice := [name for name in inputs + outputs if (inputs + outputs).count(name) > 1]:
        raise InputError(f"two signals are called '{twice[0]}'")
    index: Any = getattr(y, "index", None)
    if time is None and hasattr(index, "dtype") and len(Y) and is_time(str(index.name), index[0]):
        time = index
    for what, other in (("the inputs", U), ("the times", Y if time is None else time)):
        if len(other) != len(Y):
            raise InputError(f"{what} have {len(other)} samples, but the outputs have {len(Y)}")
    spacing = 1.0 if time is None else sample_time(np.asarray(time), str(getattr(time, "name", "")))
    return Log(U, Y, inputs, outputs, spacing if dt is None else positive(dt, "dt"))


def as_signals(given: Any, names: Sequence[str]) -> np.ndarray:
    """Finite numbers, as (samples, names). A data frame or a dict gives its columns by name."""
    if not names:
        return np.empty((len(given), 0))
    if labels := _labels(given):
        given = {signal_name(label): given[label] for label in labels}
    rows = np.array(as_columns(np.atleast_1d(given) if np.isscalar(given) else given, names)).T
    if not (finite := np.isfinite(rows)).all():
        sample, column = np.argwhere(~finite)[0]
        raise InputError(f"'{names[column]}' is {rows[sample, column]} at sample {sample}")
    return rows


def _labels(given: Any) -> list[str]:
    labels = given if isinstance(given, Mapping) else getattr(given, "columns", ())
    return [label for label in labels if isinstance(label, str)]


def _names(given: Any, letter: str) -> tuple[str, ...]:
    name = getattr(given, "name", None)
    if labels := _labels(given) or ([name] if isinstance(name, str) else []):
        return tuple(map(signal_name, labels))
    shape = np.shape(given)
    if len(shape) not in (1, 2) or (shape[1:] and shape[1] > shape[0]):
        raise InputError(f"{letter} must have a row for each sample, not the shape {shape}")
    return column_names(None, shape[1] if shape[1:] else 1, letter)
