"""A model run on its own outputs, and the derivatives of that run by the model's parameters."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtbtrs

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.derivatives import jacobian
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy, fold
from fuzzyctl.compiler.ops import clip, where
from fuzzyctl.compiler.program import Program
from fuzzyctl.learn.identification.lags import with_changes
from fuzzyctl.model import Model


def predicted(
    model: Model, order: int, x: Sequence[Value], parameters: Buffer, bounds: np.ndarray
) -> list[Value]:
    """The next outputs, each kept within its row of `bounds`."""
    values = model.formula((), with_changes(x, order, len(bounds)), parameters, 1.0)[1]
    return [clip(y, low, high) for y, (low, high) in zip(values, bounds.tolist(), strict=False)]


class FreeRun:
    """The machine code for one shape of model, whose first inputs are `order` of each output."""

    def __init__(self, model: Model, order: int, bounds: np.ndarray) -> None:
        self.model, self.order, self.bounds = model, order, bounds
        self._width, self._outputs = len(model.inputs), len(model.outputs)
        self.fed_back = order * self._outputs

    def run(
        self, parameters: np.ndarray, X: np.ndarray, restarts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs for rows of regressors, and the regressors that the model really saw.

        It takes past outputs from `X` only in the first row and where `restarts` is true.
        """
        seen, Y = X.copy(), np.empty((len(X), self._outputs))
        # A table cannot be empty, but a rule file may have no parameters.
        tables = [np.append(parameters, 0.0), np.append(1.0, restarts[1:])]
        self._run.run(1, (), [*tables, seen.reshape(1, -1), Y.reshape(1, -1)])
        return Y, seen

    def slopes(self, parameters: np.ndarray, seen: np.ndarray, restarts: np.ndarray) -> np.ndarray:
        """The derivatives of a run's outputs by the parameters, and then by the past outputs in
        its first row, as (rows, outputs, numbers).

        The graph gives each step's derivatives: A by past outputs, and B by the parameters. The
        whole run's are S = A S + B, a banded triangular system. One solve gives every row, where
        a sweep back through the loop gives only their sum.
        """
        rows, outputs = len(seen), self._outputs
        direct = np.empty((rows, outputs, len(parameters)))
        by_past = self._slopes.run(rows, seen.T, [parameters, *direct.swapaxes(0, 1)])
        by_past = by_past.reshape(outputs, outputs, self.order, rows)
        since = np.arange(rows) - np.maximum.accumulate(np.arange(rows) * restarts)
        by_start = np.zeros((rows, outputs, outputs, self.order))
        band = np.zeros(((self.order + 1) * outputs, rows * outputs))
        for made, read, lag in np.ndindex(by_past.shape[:3]):
            back = lag + 1
            felt = np.where(since >= back, by_past[made, read, lag], 0.0)[back:]
            band[back * outputs + made - read, read::outputs][: len(felt)] = -felt
            early = np.flatnonzero(since[:back] == np.arange(rows)[:back])
            by_start[early, made, read, lag - early] = by_past[made, read, lag, early]
        direct = np.concatenate([direct, by_start.reshape(rows, outputs, -1)], axis=2)
        total, _ = dtbtrs(band, direct.reshape(rows * outputs, -1), uplo="L", diag="U")
        return total.reshape(direct.shape)

    def _next(self, x: Sequence[Value], parameters: Buffer) -> list[Value]:
        with caught():  # a model that gives out shows it by its error
            return predicted(self.model, self.order, x, parameters, self.bounds)

    @cached_property
    def _run(self) -> Program:
        def run(parameters: Buffer, restarts: Buffer, *records: Buffer) -> Any:
            def step(k: Value, carry: Any) -> Any:
                past, seen, Y = carry
                x = [load(seen, k * self._width + i) for i in range(self._width)]
                for i, own in enumerate(past):
                    x[i] = where(load(restarts, k) > 0, x[i], own)
                    seen = store(seen, k * self._width + i, x[i])
                past = []
                for i, y in enumerate(self._next(x, parameters)):
                    Y = store(Y, k * self._outputs + i, y)
                    past += [y, *x[i * self.order : (i + 1) * self.order - 1]]
                return past, seen, Y

            return fold(step, size(restarts), ([0.0] * self.fed_back, *records))[1:]

        return Program(run, tables=2, records=2)

    @cached_property
    def _slopes(self) -> Program:
        def slopes(*arguments: Any) -> Any:
            x, (parameters, *records) = arguments[: self._width], arguments[self._width :]
            by = [list(x[: self.fed_back]), parameters]
            found = jacobian(self._next(x, parameters), by, len(self.model.parameters))
            pairs = zip(found, records, strict=True)
            return [(by_past, copy(direct, record)) for (by_past, direct), record in pairs]

        return Program(slopes, self._width, tables=1, records=self._outputs)
