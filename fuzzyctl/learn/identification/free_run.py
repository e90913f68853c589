"""A model run on its own outputs, and the derivatives of that run by the model's parameters."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.derivatives import jacobian
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import clip, multiply_add, where
from fuzzyctl.compiler.program import Program
from fuzzyctl.learn.identification.lags import with_changes
from fuzzyctl.model import Model

_BLOCK = 2048


def predicted(
    model: Model, order: int, x: Sequence[Value], parameters: Buffer, bounds: np.ndarray
) -> list[Value]:
    """The next outputs, each kept within its row of `bounds`."""
    values = model.formula((), with_changes(x, order, len(bounds)), parameters, 1.0)[1]
    return [clip(y, low, high) for y, (low, high) in zip(values, bounds.tolist(), strict=False)]


class FreeRun:
    """The machine code for one shape of model, whose first inputs are `order` of each output.

    A run takes past outputs from the regressors only in its first row and at `restarts`.
    """

    def __init__(self, model: Model, order: int, bounds: np.ndarray) -> None:
        self._model, self.order, self.bounds = model, order, bounds
        self._width, self.outputs = len(model.inputs), len(model.outputs)
        self.fed_back = order * self.outputs
        self._count = len(model.parameters)

    def run(
        self, parameters: np.ndarray, X: np.ndarray, restarts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and the regressors that the model really saw."""
        seen, Y = X.copy(), np.empty((len(X), self.outputs))
        self._run.run(
            1, (), [*_tables(parameters, restarts), seen.reshape(1, -1), Y.reshape(1, -1)]
        )
        return Y, seen

    def slopes(
        self, parameters: np.ndarray, seen: np.ndarray, restarts: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """For a block of rows at a time, the derivatives of a run's outputs by the parameters and
        then by the past outputs in its first row, as (rows, outputs, numbers)."""
        before = np.zeros((self.order, self.outputs, self._count + self.fed_back))
        for i in range(self.fed_back):
            before[-1 - i % self.order, i // self.order, self._count + i] = 1
        restarts, age = np.append(False, restarts[1:]), np.full((1, 1), float(self.order))
        for start in range(0, len(seen), _BLOCK):
            rows = slice(start, start + _BLOCK)
            slopes = np.empty((self.order + len(seen[rows]), *before.shape[1:]))
            slopes[: self.order] = before
            tables = [*_tables(parameters, restarts[rows]), seen[rows].ravel()]
            age = self._slopes.run(1, age, [*tables, slopes.reshape(1, -1)])
            before = slopes[-self.order :].copy()
            yield rows, slopes[self.order :]

    def _next(self, x: Sequence[Value], parameters: Buffer) -> list[Value]:
        with caught():  # a model that gives out shows it by its error
            return predicted(self._model, self.order, x, parameters, self.bounds)

    @cached_property
    def _run(self) -> Program:
        def run(parameters: Buffer, restarts: Buffer, *records: Buffer) -> Any:
            def step(k: Value, carry: Any) -> Any:
                past, seen, Y = carry
                x = [load(seen, k * self._width + i) for i in range(self._width)]
                afresh = (load(restarts, k) > 0) | (k == 0)
                for i, own in enumerate(past):
                    x[i] = where(afresh, x[i], own)
                    seen = store(seen, k * self._width + i, x[i])
                past = []
                for i, y in enumerate(self._next(x, parameters)):
                    Y = store(Y, k * self.outputs + i, y)
                    past += [y, *x[i * self.order : (i + 1) * self.order - 1]]
                return past, seen, Y

            return fold(step, size(restarts), ([0.0] * self.fed_back, *records))[1:]

        return Program(run, tables=2, records=2)

    @cached_property
    def _slopes(self) -> Program:
        """The graph gives each step's derivatives: A by the past outputs, and B by the parameters.
        The run's are S = B + A S, from the S of those past outputs."""
        numbers = self._count + self.fed_back

        def place(k: Value, output: int) -> Value:
            return ((k + self.order) * self.outputs + output) * numbers

        def chain(k: Value, output: int, A: list[Value], B: Buffer, S: Buffer) -> Buffer:
            at = place(k, output)
            past = [place(k - 1 - i % self.order, i // self.order) for i in range(self.fed_back)]

            def entry(j: Value, S: Buffer) -> Buffer:
                total = load(B, j)
                for gain, start in zip(A, past, strict=True):
                    total = multiply_add(gain, load(S, start + j), total)
                return store(S, at + j, total)

            return fold(entry, numbers, S)

        def run(age: Value, parameters: Buffer, restarts: Buffer, seen: Buffer, S: Buffer) -> Any:
            def step(k: Value, carry: Any) -> Any:
                age, S = carry  # the age counts the past outputs that the run made itself
                age = where(load(restarts, k) > 0, 0.0, age)
                x = [load(seen, k * self._width + i) for i in range(self._width)]
                found = jacobian(
                    self._next(x, parameters), [x[: self.fed_back], parameters], numbers
                )
                for output, (A, B) in enumerate(found):
                    A = [where(age > i % self.order, gain, 0.0) for i, gain in enumerate(A)]
                    S = chain(k, output, A, B, S)
                return age + 1, S

            return fold(step, size(restarts), (age, S))

        return Program(run, columns=1, tables=3, records=1)


def _tables(parameters: np.ndarray, restarts: np.ndarray) -> list[np.ndarray]:
    # A table cannot be empty, but a rule file may have no parameters.
    return [parameters if len(parameters) else np.zeros(1), restarts.astype(float)]
