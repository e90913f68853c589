"""Samples to learn from, with their names and scalings. It needs no scikit-learn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.scaling import Scaling

_FEWEST_ROWS_TO_SPLIT = 20


class FitError(FuzzyctlError, ValueError, TypeError):
    """Data or settings that cannot be fitted. scikit-learn expects either of the other bases."""


@dataclass(frozen=True)
class Data:
    """Finite samples in the user's units: X is (rows, inputs), and Y is (rows, outputs)."""

    X: np.ndarray
    Y: np.ndarray
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @cached_property
    def x_scaling(self) -> Scaling:
        return Scaling.of_data(self.X)

    @cached_property
    def y_scaling(self) -> Scaling:
        return Scaling.of_data(self.Y)

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each input and output that varies."""
        lows, highs = ([*end(self.X, 0), *end(self.Y, 0)] for end in (np.min, np.max))
        named = zip(self.inputs + self.outputs, lows, highs, strict=True)
        return {name: (float(low), float(high)) for name, low, high in named if low < high}

    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x_scaling.apply(self.X), self.y_scaling.apply(self.Y)

    def with_scalings(self, inputs: Scaling, outputs: Scaling) -> Self:
        other = replace(self)
        vars(other).update(x_scaling=inputs, y_scaling=outputs)
        return other

    def restore(self, network: Network) -> Network:
        """A network of the scaled data, made to work in the user's units."""
        return network.in_units(self.x_scaling, self.y_scaling, self.ranges)

    def error(self, scaled_residuals: np.ndarray) -> float:
        """The RMS of residuals (rows, outputs) of the scaled targets, in the outputs' units."""
        return rms(scaled_residuals * self.y_scaling.spread)

    def split(self, share: float, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """Random row numbers to train on and to validate on. Of very few, none is held out."""
        order = random.permutation(len(self.X))
        held = int(share * len(order)) if len(order) >= _FEWEST_ROWS_TO_SPLIT else 0
        return order[held:], order[:held]


def rms(values: np.ndarray) -> float:
    """The root mean square, or NaN if there are no values."""
    return math.sqrt(np.vdot(values, values) / values.size) if values.size else math.nan


def column_names(given: Sequence[str] | None, count: int, letter: str) -> tuple[str, ...]:
    if given is None:
        return (letter,) if count == 1 else tuple(f"{letter}{i + 1}" for i in range(count))
    names = (given,) if isinstance(given, str) else tuple(map(str, given))
    if len(names) != count:
        raise FitError(f"{len(names)} names ({', '.join(names)}) were given for {count} columns")
    return names
