"""A linear unit that learns row by row, in machine code."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy, fold
from fuzzyctl.compiler.ops import maximum, minimum, where
from fuzzyctl.compiler.program import Program
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.online import Rule
from fuzzyctl.neural.layers import layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.neural.vectors import dot, repeat, tabulate

_ROWS_AT_ONCE = 2**18  # Ctrl-C is heard between them
_SAMPLED = 1000  # rows that show the size of an input
_TINY, _ROUNDING = 0.1, 1e-14


@dataclass(frozen=True)
class Unit:
    """Weights are (outputs, inputs), and a last column if there is a bias. They see scaled inputs.

    `lows` and `highs` are the extremes that each input has reached.
    """

    weights: np.ndarray
    scaling: Scaling
    lows: np.ndarray
    highs: np.ndarray
    memory: np.ndarray | None = None

    @classmethod
    def fresh(cls, data: Data, bias: bool, scaled: bool) -> Self:
        scaling = Scaling.of_data(data.X, bias) if scaled else Scaling.identity(len(data.inputs))
        weights = np.zeros((len(data.outputs), len(data.inputs) + bias))
        return cls(weights, scaling, data.X[0], data.X[0])

    def magnified(self, X: np.ndarray) -> Self:
        """With tiny inputs scaled up, so that the first covariance of RLS is large for them too.

        An input's scale is free to choose for as long as that input has been zero.
        """
        free = (self.lows == self.highs) & (self.lows == 0) | (self.memory is None)
        sizes = abs(X[:: len(X) // _SAMPLED + 1]).max(axis=0) / _TINY
        spread = np.where(free & (sizes > _ROUNDING) & (sizes < 1), sizes, self.scaling.spread)
        return replace(self, scaling=self.scaling._replace(spread=spread))

    def design(self, X: np.ndarray) -> np.ndarray:
        ones = np.ones((len(X), self.weights.shape[1] - X.shape[1]))
        return np.hstack([self.scaling.apply(X), ones])

    def greatest_energy(self, X: np.ndarray) -> float:
        """The greatest xᵀx among the scaled rows."""
        blocks = np.array_split(X, -(-X.size // 2**15))  # small enough to stay in the cache
        greatest = max(np.einsum("ij,ij->i", x, x).max() for x in map(self.scaling.apply, blocks))
        return float(greatest) + self.weights.shape[1] - X.shape[1]

    def after(self, data: Data, rule: Rule, threshold: bool = False) -> tuple[Self, float]:
        """The unit after one pass, and the RMS of its errors, each taken before its correction."""
        if len(data.outputs) != len(self.weights):
            raise FitError(f"expected {len(self.weights)} outputs, not {len(data.outputs)}")
        memory = rule.start(self.weights.shape[1]) if self.memory is None else self.memory
        records = [
            np.array(r).reshape(1, -1) for r in (self.weights, self.lows, self.highs, memory)
        ]
        program = _pass(rule, len(data.inputs), *self.weights.shape, threshold)
        scaling, squares = [self.scaling.centre, 1 / self.scaling.spread], 0.0
        for at in range(0, len(data.X), _ROWS_AT_ONCE):
            X, Y = (table[at : at + _ROWS_AT_ONCE] for table in (data.X, data.Y))
            count = np.array([[len(X)]], dtype=float)
            squares += program.run(1, count, [X.ravel(), Y.ravel(), *scaling, *records]).item()
        if not np.isfinite(squares + records[0].sum()):
            raise FitError("the weights diverged: lower the rate, or use the method 'nlms'")
        weights, lows, highs, memory = (record[0] for record in records)
        weights = weights.reshape(self.weights.shape)
        unit = replace(self, weights=weights, lows=lows, highs=highs, memory=memory)
        return unit, (squares / data.Y.size) ** 0.5

    def network(self, data: Data) -> Network:
        """The unit as a model, whose weights and bias are in the data's own units."""
        slopes = self.weights[:, : len(data.inputs)] / self.scaling.spread
        bias = self.weights[:, len(data.inputs) :].sum(axis=1) - slopes @ self.scaling.centre
        ends = zip(data.inputs, self.lows.tolist(), self.highs.tolist(), strict=True)
        ranges = {name: (low, high) for name, low, high in ends if low < high}
        return layered([np.column_stack([slopes, bias])], data.inputs, data.outputs, ranges=ranges)


@lru_cache(32)
def _pass(rule: Rule, inputs: int, outputs: int, count: int, threshold: bool) -> Program:
    sizes = outputs * count, inputs, inputs, len(rule.start(count))

    def run(rows: Value, X: Buffer, Y: Buffer, centre: Buffer, gain: Buffer, *records: Any) -> Any:
        def learn(row: Value, carry: Any) -> Any:
            weights, lows, highs, memory, squares = carry
            x = tabulate(lambda i: load(X, row * inputs + i), inputs)
            features = tabulate(
                lambda i: (load(x, i) - load(centre, i)) * load(gain, i), inputs, count - inputs
            )
            if count > inputs:
                features = store(features, inputs, 1.0)
            sums = [dot(features, weights, k * count) for k in range(outputs)]
            made = [where(total >= 0, 1.0, -1.0) for total in sums] if threshold else sums
            errors = [load(Y, row * outputs + k) - made[k] for k in range(outputs)]
            memory, weights = rule.update(memory, weights, features, errors)
            extremes = _widened(lows, x, minimum), _widened(highs, x, maximum)
            return weights, *extremes, memory, squares + sum(e * e for e in errors)

        # Local copies have sizes that the compiler knows, which spares it most checks of an index.
        local = [copy(record, zeros(length)) for record, length in zip(records, sizes, strict=True)]
        *local, squares = fold(learn, rows, (*local, 0.0))
        return squares, list(map(copy, local, records))

    return Program(run, columns=1, tables=4, records=4)


def _widened(ends: Buffer, x: Buffer, further: Any) -> Buffer:
    return repeat(lambda i, to: store(to, i, further(load(x, i), load(to, i))), size(x), ends)
