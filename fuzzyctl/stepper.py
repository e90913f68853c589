"""A model with its state, for a user's own loop."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyctl.arguments import as_numbers, in_order
from fuzzyctl.compiler.buffers import Buffer, is_buffer, load, size, store
from fuzzyctl.compiler.builtin import as_builtin
from fuzzyctl.compiler.faults import RowFault, caught, fault_code, require
from fuzzyctl.compiler.graph import BOOL, Value, kind_of
from fuzzyctl.compiler.loops import copy, fold, when
from fuzzyctl.compiler.ops import negate
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.errors import FuzzyctlError, InputError

if TYPE_CHECKING:
    from fuzzyctl.model import Model


class Stepper:
    """Each call is one sample, `dt` after the last. A call that fails changes nothing."""

    __slots__ = ("__call__", "__dict__")
    __call__: Callable[..., Any]

    def __init__(self, model: "Model", dt: float | None) -> None:
        if dt is None and model.needs_dt:
            raise FuzzyctlError("this model integrates or differentiates: give the sample time, dt")
        if dt is not None and not (isinstance(dt, int | float | np.number) and 0 < dt < math.inf):
            raise FuzzyctlError(f"the sample time dt must be a positive number, not {dt!r}")
        self.model, self.dt = model, float(dt or 1)
        self._state = self._first_state()
        self.__call__ = self._call
        self._program: Program | None = None

    def reset(self) -> None:
        """Forget the past, as if just started."""
        self._state[:] = self._first_state()

    def run(self, columns: Any) -> np.ndarray:
        """The outputs for rows in order, as an array of (outputs, rows)."""
        rows, inputs = len(columns[0]), len(columns)
        results = np.empty((len(self.model.outputs), 1, rows))
        if rows:
            faults: list[Any] = []
            program = Program(
                lambda *buffers: self._rows(buffers[:inputs], buffers[inputs:], faults),
                tables=inputs,
                records=1 + len(results),
            )
            tables = [np.ascontiguousarray(column) for column in columns]
            row, code = map(int, program.run(1, (), [*tables, self._state, *results], rows)[:, 0])
            if code:
                error = RowFault(row, faults[code - 1]).error
                raise self.model.located(error, [column[row] for column in columns], row)
        return results[:, 0]

    def _first_state(self) -> np.ndarray:
        values = [np.ravel(leaf) for leaf in leaves(self.model.initial_state())]
        return np.concatenate([*values, [0.0]], dtype=float)[np.newaxis]

    def _read(self, stored: Buffer) -> Any:
        template, values, at = self.model.initial_state(), [], 0
        for leaf in leaves(template):
            if is_buffer(leaf):
                values.append(copy(stored, leaf, start=at))
            else:
                values.append(load(stored, at) != 0 if kind_of(leaf) is BOOL else load(stored, at))
            at += size(leaf) if is_buffer(leaf) else 1
        return refill(template, values)

    def _row(self, inputs: Sequence[Value], stored: Buffer) -> Any:
        with caught() as faults:
            state, values = self.model.step(self._read(stored), inputs, self.dt)
        for fault in faults:
            require(negate(fault.happens), fault.reason, fault.error)
        stored = when(fault_code(faults) == 0, lambda into: _write(state, into), stored)
        return values[: len(self.model.outputs)], stored

    def _rows(self, columns: Sequence[Buffer], records: Sequence[Buffer], faults: list[Any]) -> Any:
        def advance(row: Value, carry: Any) -> Any:
            inputs = [load(column, row) for column in columns]
            with caught() as found:
                state, values = self.model.step(carry[2], inputs, self.dt)
            faults.extend(found)
            written = [store(into, row, y) for into, y in zip(carry[3], values, strict=False)]
            return row, fault_code(found), state, written

        start = (0.0, 0.0, self._read(records[0]), list(records[1:]))
        row, code, state, written = fold(advance, size(columns[0]), start, lambda c: c[1] != 0)
        return row, code, written, when(code == 0, lambda into: _write(state, into), records[0])

    def _call(self, /, *args: Any, **named: Any) -> Any:
        names = self.model.inputs
        arrays = as_numbers(in_order(names, args, named), names)
        if arrays[0].size != 1:
            raise InputError("a step takes one number an input; `predict(X, dt=...)` runs many")
        if self._program is None:
            self._program = Program(lambda *a: self._row(a[:-1], a[-1]), len(names), records=1)
            self.__call__ = as_builtin(self._program, self._call, [self._state])
        inputs = np.array(arrays).reshape(-1, 1)
        try:
            outputs = self._program.run(1, inputs, [self._state])[:, 0].tolist()
        except RowFault as failed:
            raise self.model.located(failed.error, inputs[:, 0].tolist()) from None
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __getstate__(self) -> tuple["Model", float, np.ndarray]:
        return self.model, self.dt, self._state

    def __setstate__(self, saved: tuple["Model", float, np.ndarray]) -> None:
        Stepper.__init__(self, *saved[:2])
        self._state[:] = saved[2]


def _write(state: Any, stored: Buffer) -> Buffer:
    at = 0
    for leaf in leaves(state):
        stored = _write_buffer(leaf, stored, at) if is_buffer(leaf) else store(stored, at, leaf)
        at += size(leaf) if is_buffer(leaf) else 1
    return stored


def _write_buffer(buffer: Buffer, stored: Buffer, at: int) -> Buffer:
    return fold(lambda i, into: store(into, at + i, load(buffer, i)), size(buffer), stored)
