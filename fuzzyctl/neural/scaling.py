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
    def of_data(cls, rows: np.ndarray, centred: bool = True) -> Self:
        """To mean 0 and deviation 1. A column that is constant but for rounding becomes zeros.

        If it is not `centred`, zero stays zero and the root mean square becomes 1.
        """
        shifted = rows - rows[0]
        centre = rows[0] + np.einsum("ij->j", shifted) / len(rows)
        if not centred:
            centre = np.zeros_like(centre)
        np.subtract(rows, centre, out=shifted)
        spread = np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / len(rows))
        constant = spread <= 1e-14 * abs(centre)
        size = np.where(rows[0] == 0, 1.0, abs(rows[0]))
        return cls(centre, np.where(constant, size, spread))

    @classmethod
    def of_ranges(cls, ranges: Iterable[tuple[float, float]]) -> Self:
        """Each range to ±1."""
        low, high = np.array(list(ranges), dtype=float).T
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, 1.0))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        scaled = rows - self.centre
        scaled /= self.spread
        return scaled

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.spread + self.centre
