"""A network's squared error on some rows, with derivatives that come from its graph."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, zeros
from fuzzyctl.compiler.derivatives import gradient, jacobian
from fuzzyctl.compiler.graph import INT, Value, convert
from fuzzyctl.compiler.loops import copy, fold
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.learn.marquardt import Fit
from fuzzyctl.neural.network import Hidden, Network
from fuzzyctl.neural.vectors import add_scaled, tabulate

_CURVATURE_RESIDUALS = 4000  # of more than this, a sample gives the curvature
_LANES = 4  # derivatives run hardly faster on more, and compile more slowly
_SHARES = 32  # lanes that sum the gradient; fixed, so that no result depends on the machine


class Objective:
    """Half the sum of squared errors of a network that does no scaling of its own."""

    def __init__(self, network: Network, X: np.ndarray, Y: np.ndarray) -> None:
        self.X, self.Y = X, Y
        self._programs = _programs(network.hidden, X.shape[1], Y.shape[1])
        self._table = np.hstack([X, Y]).ravel()

    def residuals(self, parameters: np.ndarray) -> np.ndarray:
        """Outputs less targets, as (rows, outputs)."""
        return self._programs.outputs.run(len(self.X), self.X.T, [parameters]).T - self.Y

    def fit(self, parameters: np.ndarray) -> Fit:
        residuals = self.residuals(parameters)
        return Fit(parameters, residuals, partial(self._linearised, parameters, residuals))

    def jacobian(self, parameters: np.ndarray, stride: int = 1) -> np.ndarray:
        """The slopes of the residuals of every so many rows, as (rows × outputs, parameters)."""
        X = self.X[::stride]
        slopes = np.empty((len(X), self.Y.shape[1], len(parameters)))
        buffers = [parameters, *slopes.swapaxes(0, 1)]
        self._programs.jacobian.run(len(X), X.T, buffers, lanes=_LANES)
        return slopes.reshape(-1, len(parameters))

    def _linearised(self, parameters: np.ndarray, residuals: np.ndarray) -> tuple[Any, Any]:
        stride = -(-residuals.size // _CURVATURE_RESIDUALS)
        slopes = self.jacobian(parameters, stride)
        gradient = slopes.T @ residuals.ravel() if stride == 1 else self.gradient(parameters)
        return slopes.T @ slopes * (residuals.size / len(slopes)), gradient

    def gradient(self, parameters: np.ndarray) -> np.ndarray:
        sums, rows = np.empty((_SHARES, len(parameters))), len(self.X)
        columns = np.array([np.arange(_SHARES), np.full(_SHARES, rows)], dtype=float)
        steps = -(-rows // _SHARES)
        tables = [parameters, self._table, np.array([steps], dtype=float)]
        self._programs.gradient.run(_SHARES, columns, [*tables, sums], steps, _LANES)
        return sums.sum(axis=0)

    def descend(
        self, state: np.ndarray, order: np.ndarray, rate: float, momentum: float, decay: float
    ) -> None:
        """Backpropagate after each row of `order`. `state` holds parameters and their velocity."""
        settings = np.array([[len(order)], [rate], [momentum], [decay]], dtype=float)
        buffers = [order.astype(float), self._table, *state[:, np.newaxis]]
        self._programs.descent.run(1, settings, buffers)


class _Programs:
    """The machine code for one shape of network. Each program is made when it is first needed."""

    def __init__(self, hidden: Hidden, inputs: int, outputs: int) -> None:
        self._inputs, self._width = inputs, inputs + outputs
        self._count = outputs * hidden.feature_count(inputs) + hidden.parameter_count(inputs)
        self._network = Network(hidden, [""] * inputs, [""] * outputs, np.zeros(self._count))

    def _made(self, x: Sequence[Value], parameters: Buffer) -> Sequence[Value]:
        return self._network.formula((), x, parameters, 1.0)[1]

    def _slopes(self, parameters: Buffer, table: Buffer, row: Value) -> Buffer:
        values = [load(table, convert(row, INT) * self._width + i) for i in range(self._width)]
        x, targets = values[: self._inputs], values[self._inputs :]
        pairs = zip(self._made(x, parameters), targets, strict=True)
        return gradient(0.5 * sum((o - d) ** 2 for o, d in pairs), parameters, self._count)

    @cached_property
    def outputs(self) -> Program:
        return Program(lambda *a: self._made(a[:-1], a[-1]), self._inputs, tables=1)

    @cached_property
    def jacobian(self) -> Program:
        def write(*arguments: Any) -> Any:
            parameters, *records = arguments[self._inputs :]
            made = self._made(arguments[: self._inputs], parameters)
            return list(map(copy, jacobian(made, parameters, self._count), records))

        return Program(write, self._inputs, tables=1, records=self._width - self._inputs)

    @cached_property
    def gradient(self) -> Program:
        def write(share: Value, rows: Value, *buffers: Buffer) -> Buffer:
            parameters, table, steps, record = buffers

            def add(step: Value, total: Buffer) -> Buffer:
                row = step * _SHARES + share
                slopes = self._slopes(parameters, table, row)
                return add_scaled(total, 0, slopes, where(row < rows, 1.0, 0.0))

            return copy(fold(add, load(steps, 0), zeros(self._count)), record)

        return Program(write, columns=2, tables=3, records=1)

    @cached_property
    def descent(self) -> Program:
        def run(rows: Value, rate: Value, momentum: Value, decay: Value, *buffers: Buffer) -> Any:
            order, table, *state = buffers

            def learn(step: Value, carry: Any) -> Any:
                parameters, velocity = carry
                slopes = self._slopes(parameters, table, load(order, step))

                def speed(i: Value) -> Value:
                    pull = load(slopes, i) + decay * load(parameters, i)
                    return momentum * load(velocity, i) - rate * pull

                change = tabulate(speed, self._count)
                return [add_scaled(parameters, 0, change, 1.0), copy(change, velocity)]

            return fold(learn, rows, state)

        return Program(run, columns=4, tables=2, records=2)


_programs = lru_cache(32)(_Programs)
