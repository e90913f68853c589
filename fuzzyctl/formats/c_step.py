"""One call of an exported model as a graph on three arrays, and what `float` does to it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, store
from fuzzyctl.compiler.c import Check
from fuzzyctl.compiler.graph import BUFFER, Graph, Value, as_node
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.replay import replay
from fuzzyctl.compiler.single import replay_in_single, single, tracing_for
from fuzzyctl.model import Model
from fuzzyctl.stepper import read_state, write_state

INPUTS, OUTPUTS, MEMORY = range(3)
CALLS, _CALLS_IN_A_RUN = 100_000, 200
_RANGE_IF_NONE = (-1.0, 1.0)
# What float may cost: a share of each output's spread, and of the calls with another status.
_MOST_ERROR, _MOST_REFUSALS = 1e-3, 1e-4


class FloatError(NamedTuple):
    """How far `float` strayed from `double` over random inputs."""

    largest: dict[str, float]  # by output
    other_status: int  # calls that got different statuses
    works_in_double: bool  # because floats throughout were too far out


class Step:
    """Reads the inputs and the memory, makes every check, and only then writes."""

    def __init__(self, model: Model, dt: float | None, precision: str = "double") -> None:
        stepper = model.start(dt)
        self.model, self.precision = model, precision
        self.dt = dt or getattr(model, "dt", None)  # some controllers are designed for one
        self.first_memory = stepper.memory
        with Graph().recording() as graph, tracing_for(precision):
            self._arrays = [graph.argument(slot, BUFFER) for slot in (INPUTS, OUTPUTS, MEMORY)]
            inputs, outputs, memory = self._arrays
            given = [load(inputs, i) for i in range(len(model.inputs))]
            state, values = model.step(read_state(model, memory), given, stepper.dt)
            #: The meaning of each status, from 1.
            self.reasons = list(dict.fromkeys(fault.reason for fault in graph.faults))
            self.checks = [
                Check(as_node(fault.happens), self.reasons.index(fault.reason) + 1)
                for fault in graph.faults
            ]
            for position, value in enumerate(values[: len(model.outputs)]):
                outputs = store(outputs, position, value)
            self.written = [outputs, write_state(state, memory)] if model.has_state else [outputs]

    def in_floats(self) -> tuple["Step", FloatError]:
        """One in floats throughout or, if its error is too great, this with floats at the ends."""
        step = Step(self.model, self.dt, "float")
        exact = self._trial(replay, self.first_memory)
        rough = step._trial(replay_in_single, single(self.first_memory))
        answered = exact.statuses == 0
        agreed = rough.statuses == exact.statuses
        errors = _largest_errors(exact.outputs, rough.outputs, answered & agreed)
        spans = np.ptp(np.nan_to_num(exact.outputs[answered]), axis=0) if answered.any() else 0.0
        rounding = _largest_errors(exact.outputs, single(exact.outputs), answered)
        holds = agreed.mean() >= 1 - _MOST_REFUSALS and np.all(
            errors <= _MOST_ERROR * spans + 4 * rounding
        )
        if not holds:
            step, errors = self, rounding
        largest = dict(zip(self.model.outputs, errors.tolist(), strict=True))
        return step, FloatError(largest, int((~agreed).sum()) if holds else 0, not holds)

    def _trial(self, evaluate: Callable[..., Any], first_memory: np.ndarray) -> "_Trial":
        """Always the same inputs, from their ranges: in runs, if the model has state."""
        model, random = self.model, np.random.default_rng(0)
        length = _CALLS_IN_A_RUN if model.has_state else 1
        runs = CALLS // length
        lows, highs = np.transpose([model.ranges.get(x, _RANGE_IF_NONE) for x in model.inputs])
        inputs = single(random.uniform(lows, highs, (length, runs, len(lows))))
        statuses, outputs = np.zeros((length, runs)), np.zeros((length, runs, len(model.outputs)))
        memory = np.tile([*first_memory, 0.0], (runs, 1))
        program = Program(partial(self._call, evaluate), records=3)
        for k in range(length):
            before = memory.copy()
            (statuses[k],) = program.run(runs, (), [inputs[k], outputs[k], memory])
            memory[statuses[k] != 0] = before[statuses[k] != 0]
        return _Trial(statuses.ravel(), outputs.reshape(CALLS, -1))

    def _call(self, evaluate: Callable[..., Any], *arrays: Buffer) -> tuple[Value, list[Buffer]]:
        values = {node.number: array for node, array in zip(self._arrays, arrays, strict=True)}
        evaluate([*self.written, *(check.fails for check in self.checks)], values)
        status: Value = 0.0
        for fails, code in reversed(self.checks):
            status = where(values[fails.number], float(code), status)
        return status, [values[buffer.number] for buffer in self.written]


class _Trial(NamedTuple):
    statuses: np.ndarray
    outputs: np.ndarray


def _largest_errors(exact: np.ndarray, rough: np.ndarray, counted: np.ndarray) -> np.ndarray:
    differs = counted[:, np.newaxis] & ~np.isclose(exact, rough, 0, 0, equal_nan=True)
    return abs(np.subtract(rough, exact, out=np.zeros_like(exact), where=differs)).max(axis=0)
