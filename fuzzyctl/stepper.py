"""A model with its state, for a user's own loop."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyctl.arguments import as_numbers, in_order
from fuzzyctl.compiler.buffers import Buffer, is_buffer, load, size, store
from fuzzyctl.compiler.faults import Fault, RowFault, caught, fault_code, require
from fuzzyctl.compiler.graph import BOOL, Value, kind_of
from fuzzyctl.compiler.loops import copy, fold, when
from fuzzyctl.compiler.machine.builtin import as_builtin
from fuzzyctl.compiler.ops import negate
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.errors import InputError

if TYPE_CHECKING:
    from fuzzyctl.model import Model


class Stepper:
    """Each call is one sample, `dt` after the last. A call that fails changes nothing."""

    __slots__ = ("__call__", "__dict__")
    __call__: Callable[..., Any]

    def __init__(self, model: "Model", dt: float | None) -> None:
        self.model, self.dt = model, model.sample_time(dt)
        #: The state's numbers, as `read_state` takes them. Writing here changes the state.
        self.memory = _first_memory(model)
        self.__call__ = self._call
        self._record = self.memory[np.newaxis] if self.memory.size else np.zeros((1, 1))

    def reset(self) -> None:
        """Forget the past, as if just started."""
        self.memory[:] = _first_memory(self.model)

    def run(self, columns: Any) -> np.ndarray:
        """The outputs for rows in order, as an array of (outputs, rows)."""
        rows, steps = len(columns[0]), self.model.compiled_steps(self.dt)
        results = np.empty((len(self.model.outputs), 1, rows))
        if rows:
            buffers = [*map(np.ascontiguousarray, columns), self._record, *results]
            row, code = map(int, steps.many.run(1, (), buffers, rows)[:, 0])
            if code:
                error = RowFault(row, steps.faults[code - 1]).error
                raise self.model.located(error, [column[row] for column in columns], row)
        return results[:, 0]

    @cached_property
    def _program(self) -> Program:
        program = self.model.compiled_steps(self.dt).one
        self.__call__ = as_builtin(program, self.model.inputs, self._call, [self._record])
        return program

    def _call(self, /, *args: Any, **named: Any) -> Any:
        names = self.model.inputs
        arrays = as_numbers(in_order(names, args, named), names)
        if arrays[0].size != 1:
            raise InputError("a step takes one number an input; `predict(X, dt=...)` runs many")
        inputs = np.array(arrays).reshape(-1, 1)
        try:
            outputs = self._program.run(1, inputs, [self._record])[:, 0].tolist()
        except RowFault as failed:
            raise self.model.located(failed.error, inputs[:, 0].tolist()) from None
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __getstate__(self) -> tuple["Model", float, np.ndarray]:
        return self.model, self.dt, self.memory

    def __setstate__(self, saved: tuple["Model", float, np.ndarray]) -> None:
        Stepper.__init__(self, *saved[:2])
        self.memory[:] = saved[2]


class Steps:
    """Programs for one sample and for many, which keep a model's state in a record."""

    def __init__(self, model: "Model", dt: float) -> None:
        self.model, self.dt = model, dt
        #: What the codes that `many` gives stand for.
        self.faults: list[Fault] = []

    @cached_property
    def one(self) -> Program:
        return Program(lambda *a: self._row(a[:-1], a[-1]), len(self.model.inputs), records=1)

    @cached_property
    def many(self) -> Program:
        inputs, outputs = len(self.model.inputs), len(self.model.outputs)
        return Program(lambda *a: self._rows(a[:inputs], a[inputs:]), 0, inputs, 1 + outputs)

    def _row(self, inputs: Sequence[Value], stored: Buffer) -> Any:
        with caught() as faults:
            state, values = self.model.step(read_state(self.model, stored), inputs, self.dt)
        for fault in faults:
            require(negate(fault.happens), fault.reason, fault.error)
        stored = when(fault_code(faults) == 0, lambda into: write_state(state, into), stored)
        return values[: len(self.model.outputs)], stored

    def _rows(self, columns: Sequence[Buffer], records: Sequence[Buffer]) -> Any:
        def advance(row: Value, carry: Any) -> Any:
            inputs = [load(column, row) for column in columns]
            with caught() as found:
                state, values = self.model.step(carry[2], inputs, self.dt)
            self.faults = [fault._replace(happens=None) for fault in found]
            written = [store(into, row, y) for into, y in zip(carry[3], values, strict=False)]
            return row, fault_code(found), state, written

        start = (0.0, 0.0, read_state(self.model, records[0]), list(records[1:]))
        row, code, state, written = fold(advance, size(columns[0]), start, lambda c: c[1] != 0)
        stored = when(code == 0, lambda into: write_state(state, into), records[0])
        return row, code, written, stored


def read_state(model: "Model", stored: Buffer) -> Any:
    """A model's state, from a buffer that holds its leaves end to end."""
    template, values, at = model.initial_state(), [], 0
    for leaf in leaves(template):
        if is_buffer(leaf):
            values.append(copy(stored, leaf, start=at))
        else:
            values.append(load(stored, at) != 0 if kind_of(leaf) is BOOL else load(stored, at))
        at += size(leaf) if is_buffer(leaf) else 1
    return refill(template, values)


def write_state(state: Any, stored: Buffer) -> Buffer:
    at = 0
    for leaf in leaves(state):
        stored = _write_buffer(leaf, stored, at) if is_buffer(leaf) else store(stored, at, leaf)
        at += size(leaf) if is_buffer(leaf) else 1
    return stored


def _write_buffer(buffer: Buffer, stored: Buffer, at: int) -> Buffer:
    return fold(lambda i, into: store(into, at + i, load(buffer, i)), size(buffer), stored)


def _first_memory(model: "Model") -> np.ndarray:
    return np.concatenate([[], *map(np.ravel, leaves(model.initial_state()))], dtype=float)
