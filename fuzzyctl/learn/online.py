"""Rules that correct weights after each sample. They run on arrays, or inside a compiled loop.

    memory = rule.start(count)
    memory, weights = rule.update(memory, weights, features, errors)

`features` is a buffer of `count` values, from `zeros` or `vectors.pack`. `errors` has target −
output for each output. Output k is Σ features[i] weights[k count + i]; anything after those
weights is left alone, so `weights` may be a copy of all of a network's parameters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, repeat
from fuzzyctl.compiler.ops import maximum, minimum, multiply_add, where
from fuzzyctl.errors import InputError
from fuzzyctl.neural.vectors import add_scaled, dot
from fuzzyctl.simulation.checks import fits_in_memory


class Rule:
    """w += e k, for a gain vector k that a subclass works out."""

    def start(self, count: int) -> Buffer:
        """A new buffer with all that the rule remembers."""
        return zeros(1)

    def gain(self, memory: Buffer, features: Buffer) -> tuple[Buffer, Buffer, Value]:
        """The next memory, and the gain as a direction and a factor."""
        raise NotImplementedError

    def update(
        self, memory: Buffer, weights: Buffer, features: Buffer, errors: Sequence[Value]
    ) -> tuple[Buffer, Buffer]:
        memory, direction, factor = self.gain(memory, features)
        for output, error in enumerate(errors):
            weights = add_scaled(weights, output * size(features), direction, factor * error)
        return memory, weights


@dataclass(frozen=True)
class LMS(Rule):
    """k = rate x."""

    rate: float = 0.01

    def gain(self, memory: Buffer, features: Buffer) -> tuple[Buffer, Buffer, Value]:
        return memory, features, self.rate


@dataclass(frozen=True)
class StableLMS(Rule):
    """LMS at `rate` over the greatest xᵀx so far, which is its memory."""

    rate: float = 0.2

    def gain(self, memory: Buffer, features: Buffer) -> tuple[Buffer, Buffer, Value]:
        greatest = maximum(load(memory, 0), dot(features, features))
        factor = self.rate / where(greatest > 0, greatest, 1.0)
        return store(memory, 0, greatest), features, factor


@dataclass(frozen=True)
class NLMS(Rule):
    """k = rate x / (floor + xᵀx), which is stable for any rate between 0 and 2."""

    rate: float = 0.5
    floor: float = 0.0

    def gain(self, memory: Buffer, features: Buffer) -> tuple[Buffer, Buffer, Value]:
        energy = self.floor + dot(features, features)
        return memory, features, self.rate / where(energy > 1e-300, energy, math.inf)


@dataclass(frozen=True)
class RLS(Rule):
    """k = Px / (λ + xᵀPx) and P = (P − k xᵀP) / λ, from P = `covariance` I.

    P is held as U D Uᵀ (Bierman's form), which rounding cannot make indefinite. No entry of D
    grows past `covariance`: so P cannot wind up in a direction that the input leaves idle, while
    the other directions go on forgetting. Column j of the memory is U[:j, j] and then D[j].
    """

    forgetting: float = 1.0
    covariance: float = 1e8

    def __post_init__(self) -> None:
        if not 0 < self.forgetting <= 1:
            raise InputError(f"forgetting must be above 0 and at most 1, not {self.forgetting}")
        if not 0 < self.covariance < math.inf:
            raise InputError(f"covariance must be a finite number above 0, not {self.covariance}")

    def start(self, count: int) -> Buffer:
        fits_in_memory(2 * count**2, f"RLS on {count:,} weights", "use fewer, or LMS")
        memory = zeros(count * (count + 1) // 2)
        return fold(lambda j, into: store(into, _column(j) + j, self.covariance), count, memory)

    @staticmethod
    def resume(factor: np.ndarray) -> np.ndarray:
        """The memory in which P is (RᵀR)⁻¹, for an upper triangular `factor` R."""
        root = np.linalg.inv(factor)
        columns = (root / root.diagonal()).T
        np.fill_diagonal(columns, root.diagonal() ** 2)
        return columns[np.tril_indices(len(root))]

    def gain(self, memory: Buffer, features: Buffer) -> tuple[Buffer, Buffer, Value]:
        def column(j: Value, carry: Any) -> Any:
            memory, gain, before, above = carry
            at = _column(j)
            projected = load(features, j) + above  # entry j of Uᵀx
            weighted = load(memory, at + j) * projected
            after = multiply_add(weighted, projected, before)
            variance = load(memory, at + j) * before / (after * self.forgetting)
            memory = store(memory, at + j, minimum(variance, self.covariance))
            pull = -projected / before

            # To save a loop, this also sums what is `above` the diagonal in the next column.
            def entry(i: Value, inner: Any) -> Any:
                memory, gain, above = inner
                u, k = load(memory, at + i), load(gain, i)
                above = multiply_add(load(memory, at + j + 1 + i), load(features, i), above)
                memory = store(memory, at + i, multiply_add(k, pull, u))
                return memory, store(gain, i, multiply_add(u, weighted, k)), above

            above = load(memory, at + 2 * j + 1) * load(features, j)
            memory, gain, above = repeat(entry, j, (memory, gain, above))
            return memory, store(gain, j, weighted), after, above

        first = memory, zeros(size(features)), self.forgetting, 0.0
        memory, gain, total, _ = repeat(column, size(features), first)
        return memory, gain, 1 / total


def _column(j: Value) -> Value:
    return j * (j + 1) >> 1
