"""A linear unit that learns row by row, in machine code."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy, fold, repeat, when
from fuzzyctl.compiler.machine.builtin import as_builtin
from fuzzyctl.compiler.ops import is_finite, maximum, minimum, multiply_add, where
from fuzzyctl.compiler.program import Program
from fuzzyctl.learn.data import FitError
from fuzzyctl.learn.online import Rule, StableLMS
from fuzzyctl.neural.layers import layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.neural.vectors import dot

Names = tuple[str, ...]

_ROWS_AT_ONCE = 2**18  # Ctrl-C takes effect between them
_SAMPLED = 1000  # rows that show the size of an input
_TINY, _ROUNDING = 0.1, 1e-14


@dataclass(frozen=True)
class Unit:
    """Weights are (outputs, inputs), and a last column if there is a bias. They see scaled inputs.

    `lows` and `highs` are the extremes that each input has reached, and `memory` is what the rule
    remembers. With `threshold`, outputs are ±1 while it learns.
    """

    inputs: Names
    outputs: Names
    threshold: bool
    scaling: Scaling
    weights: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    memory: np.ndarray | None = None

    @classmethod
    def blank(cls, inputs: Names, outputs: Names, bias: bool, threshold: bool = False) -> Self:
        weights, ends = np.zeros((len(outputs), len(inputs) + bias)), np.full(len(inputs), np.inf)
        return cls(inputs, outputs, threshold, Scaling.identity(len(inputs)), weights, ends, -ends)

    @property
    def idle(self) -> np.ndarray:
        """Which inputs have been zero all along."""
        return (self.lows == 0) & (self.highs == 0) | (self.memory is None)

    def magnified(self, X: np.ndarray) -> Self:
        """With tiny inputs scaled up, so that the first covariance of RLS is large for them too.

        An input's scale is free to choose for as long as that input has been zero.
        """
        sizes = abs(X[:: len(X) // _SAMPLED + 1]).max(axis=0) / _TINY
        spread = np.where(self.idle & (sizes > _ROUNDING) & (sizes < 1), sizes, self.scaling.spread)
        return replace(self, scaling=self.scaling._replace(spread=spread))

    def after(self, X: np.ndarray, Y: np.ndarray, rule: Rule) -> tuple[Self, float]:
        """The unit after one pass, and the RMS of its errors, each taken before its correction."""
        if Y.shape[1] != len(self.outputs):
            raise FitError(f"expected {len(self.outputs)} outputs, not {Y.shape[1]}")
        unit, program, buffers = self.working_copy(rule)
        if isinstance(rule, StableLMS) and len(X) > 1:  # or small first rows would cause a leap
            buffers[-1][:] = max(buffers[-1].item(), self._greatest_energy(X))
        squares = 0.0
        for at in range(0, len(X), _ROWS_AT_ONCE):
            x, y = (table[at : at + _ROWS_AT_ONCE] for table in (X, Y))
            count = np.array([[len(x)]], dtype=float)
            squares += program.run(1, count, [x.ravel(), y.ravel(), *buffers]).item()
        if not math.isfinite(squares):
            raise FitError("the weights diverged: lower the rate, or use the method 'nlms'")
        return unit, (squares / Y.size) ** 0.5

    def working_copy(self, rule: Rule) -> tuple[Self, Program, list[np.ndarray]]:
        """A copy, the program of a pass, and the buffers through which that changes the copy."""
        count = self.weights.shape[1]
        memory = rule.start(count)
        if self.memory is not None and len(self.memory) == len(memory):  # the method may change
            memory = self.memory
        weights, lows, highs, memory = (
            part.copy() for part in (self.weights, self.lows, self.highs, memory)
        )
        records = [part.reshape(1, -1) for part in (weights, lows, highs, memory)]
        return (
            replace(self, weights=weights, lows=lows, highs=highs, memory=memory),
            _pass(rule, len(self.inputs), len(self.outputs), count, self.threshold),
            [self.scaling.centre, 1 / self.scaling.spread, *records],
        )

    def plane(self) -> tuple[np.ndarray, np.ndarray]:
        """The slopes, (outputs, inputs), and each output's bias, in the data's own units."""
        slopes = self.weights[:, : len(self.inputs)] / self.scaling.spread
        bias = self.weights[:, len(self.inputs) :].sum(axis=1) - slopes @ self.scaling.centre
        return slopes, bias

    def network(self) -> Network:
        ends = zip(self.inputs, self.lows.tolist(), self.highs.tolist(), strict=True)
        ranges = {name: (low, high) for name, low, high in ends if low < high}
        return layered([np.column_stack(self.plane())], self.inputs, self.outputs, ranges=ranges)

    def _greatest_energy(self, X: np.ndarray) -> float:
        """The greatest xᵀx among the scaled rows."""
        blocks = np.array_split(X, -(-X.size // 2**15))  # small enough to stay in the cache
        greatest = max(np.einsum("ij,ij->i", x, x).max() for x in map(self.scaling.apply, blocks))
        return float(greatest) + self.weights.shape[1] - X.shape[1]


class Stream:
    """A copy of a unit that learns in place, from one row at a time.

    Put the row in `x` and `y`, and call `learn(1)`. It gives the sum of squared errors; if that is
    not finite, nothing has changed.
    """

    def __init__(self, unit: Unit, rule: Rule) -> None:
        self.unit, program, buffers = unit.working_copy(rule)
        self.x, self.y = np.zeros((1, len(unit.inputs))), np.zeros(len(unit.outputs))
        self.learn: Callable[[int], float] = as_builtin(
            program, ["rows"], lambda _: math.nan, [self.x[0], self.y, *buffers]
        )


@lru_cache(32)
def _pass(rule: Rule, inputs: int, outputs: int, count: int, threshold: bool) -> Program:
    sizes = outputs * count, inputs, inputs, len(rule.start(count))

    def run(rows: Value, X: Buffer, Y: Buffer, centre: Buffer, gain: Buffer, *records: Any) -> Any:
        def learn(row: Value, carry: Any) -> Any:
            weights, lows, highs, memory, squares = carry

            def with_feature(i: Value, feature: Value, features: Buffer, sums: list[Value]) -> Any:
                # Summing here, and not in a loop of its own, hides the wait for each addition.
                own = [load(weights, k * count + i) for k in range(outputs)]
                sums = [multiply_add(feature, *pair) for pair in zip(own, sums, strict=True)]
                return store(features, i, feature), sums

            def read(i: Value, into: Any) -> Any:
                features, sums, lows, highs = into
                x = load(X, row * inputs + i)
                return (
                    *with_feature(i, (x - load(centre, i)) * load(gain, i), features, sums),
                    store(lows, i, minimum(x, load(lows, i))),
                    store(highs, i, maximum(x, load(highs, i))),
                )

            blank = zeros(count), [0.0] * outputs
            features, sums, lows, highs = repeat(read, inputs, (*blank, lows, highs))
            if count > inputs:
                features, sums = with_feature(inputs, 1.0, features, sums)
            made = map(_sign, sums) if threshold else sums
            errors = [load(Y, row * outputs + k) - output for k, output in enumerate(made)]
            missed = sum(error * error for error in errors)
            memory, weights = when(
                missed != 0 if threshold else True,
                lambda state: rule.update(state[0], state[1], features, errors),
                (memory, weights),
            )
            return weights, lows, highs, memory, squares + missed

        # Local copies have sizes that the compiler knows, which spares it most checks of an index.
        local = [copy(record, zeros(length)) for record, length in zip(records, sizes, strict=True)]
        *local, squares = fold(learn, rows, (*local, 0.0))
        squares = where(is_finite(dot(local[0], local[0])), squares, math.nan)
        kept = when(is_finite(squares), lambda into: list(map(copy, local, into)), list(records))
        return squares, kept

    return Program(run, columns=1, tables=4, records=4)


def _sign(total: Value) -> Value:
    """±1; or NaN, so that an input which is not finite cannot pass as a right answer."""
    return where(is_finite(total), where(total >= 0, 1.0, -1.0), math.nan)
