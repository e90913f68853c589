"""One call of an exported model as a graph on three arrays, and what `float` does to it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, store
from fuzzyctl.compiler.c import Check
from fuzzyctl.compiler.graph import BUFFER, Graph, Value, as_node
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.replay import replay
from fuzzyctl.compiler.single import replay_in_single, single
from fuzzyctl.model import Model
from fuzzyctl.stepper import _write

INPUTS, OUTPUTS, MEMORY = range(3)
CALLS, CALLS_IN_A_RUN = 100_000, 200
_RANGE_IF_NONE = (-1.0, 1.0)


class FloatError(NamedTuple):
    """How far `float` strayed from `double` over random inputs."""

    largest: dict[str, float]  # by output
    calls: int  # that both answered
    other_status: int  # calls that got different statuses


class Step:
    """Reads the inputs and the memory, makes every check, and only then writes."""

    def __init__(self, model: Model, dt: float | None) -> None:
        stepper = model.start(dt)
        self.model, self.dt = model, dt
        self.first_memory = stepper._state[0, :-1]
        with Graph().recording() as graph:
            self._arrays = [graph.argument(slot, BUFFER) for slot in (INPUTS, OUTPUTS, MEMORY)]
            inputs, outputs, memory = self._arrays
            given = [load(inputs, i) for i in range(len(model.inputs))]
            state, values = model.step(stepper._read(memory), given, stepper.dt)
            #: The meaning of each status, from 1.
            self.reasons = list(dict.fromkeys(fault.reason for fault in graph.faults))
            self.checks = [
                Check(as_node(fault.happens), self.reasons.index(fault.reason) + 1)
                for fault in graph.faults
            ]
            for position, value in enumerate(values[: len(model.outputs)]):
                outputs = store(outputs, position, value)
            self.written = [outputs, _write(state, memory)] if model.has_state else [outputs]

    def float_error(self) -> FloatError:
        """Compare the precisions on inputs from their ranges: in runs, if the model has state."""
        model, random = self.model, np.random.default_rng(0)
        length = CALLS_IN_A_RUN if model.has_state else 1
        runs = CALLS // length
        lows, highs = np.transpose([model.ranges.get(x, _RANGE_IF_NONE) for x in model.inputs])
        memory = np.tile([*self.first_memory, 0.0], (runs, 1))
        players = [self._player(replay, memory), self._player(replay_in_single, single(memory))]
        largest, calls, other_status = np.zeros(len(model.outputs)), 0, 0
        for _ in range(length):
            inputs = single(random.uniform(lows, highs, (runs, len(lows))))
            (status, exact), (rough_status, rough) = (play(inputs) for play in players)
            answered = (status == 0) & (rough_status == 0)
            differs = answered[:, np.newaxis] & ~np.isclose(exact, rough, 0, 0, equal_nan=True)
            errors = np.subtract(rough, exact, out=np.zeros_like(exact), where=differs)
            largest = np.maximum(largest, abs(errors).max(axis=0))
            calls += int(answered.sum())
            other_status += int((status != rough_status).sum())
        return FloatError(
            dict(zip(model.outputs, largest.tolist(), strict=True)), calls, other_status
        )

    def _player(self, evaluate: Callable[..., Any], memory: np.ndarray) -> Callable[..., Any]:
        """A function from rows of inputs to their statuses and outputs. Each row has its memory."""

        def call(*arrays: Buffer) -> tuple[Value, list[Buffer]]:
            values = {node.number: array for node, array in zip(self._arrays, arrays, strict=True)}
            evaluate([*self.written, *(check.fails for check in self.checks)], values)
            status: Value = 0.0
            for fails, code in reversed(self.checks):
                status = where(values[fails.number], float(code), status)
            return status, [values[buffer.number] for buffer in self.written]

        program = Program(call, records=3)

        def play(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            outputs, before = np.zeros((len(inputs), len(self.model.outputs))), memory.copy()
            (status,) = program.run(len(inputs), (), [inputs, outputs, memory])
            memory[status != 0] = before[status != 0]
            return status, outputs

        return play
