"""The change of units between a user's signals and numbers near 1."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np


class Scaling(NamedTuple):
    """A value is `centre + spread * scaled`, column by column."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def identity(cls, count: int) -> Self:
        return cls(np.zeros(count), np.ones(count))

    @classmethod
    def of_data(cls, rows: np.ndarray) -> Self:
        """To mean 0 and deviation 1. A column that is constant but for rounding becomes zeros."""
        centre, spread = rows.mean(axis=0), (rows - rows[0]).std(axis=0)
        constant = spread <= 1e-14 * abs(centre)
        size = np.where(rows[0] == 0, 1.0, abs(rows[0]))
        return cls(np.where(constant, rows[0], centre), np.where(constant, size, spread))

    @classmethod
    def of_ranges(cls, ranges: Iterable[tuple[float, float]]) -> Self:
        """Each range to ±1."""
        low, high = np.array(list(ranges), dtype=float).T
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, 1.0))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.centre) / self.spread

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.spread + self.centre
