"""What an adaptive controller learned in a run.

Its weights depend on its readings alone. So those are played again when the weights are asked
for, and the loop spends neither time nor memory on them.
"""

from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import is_finite
from fuzzyctl.compiler.program import Program
from fuzzyctl.control.neural import Memory, NeuralController
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.run import Run

MOST_MOMENTS = 1000


def weight_history(run: Run) -> dict[str, np.ndarray]:
    """Each adapting network's weights as (moments, weights), and the "time" of each moment."""
    controller, samples = _adaptive(run), len(run.time)
    stride = -(-samples // MOST_MOMENTS)
    ends = np.minimum(np.arange(stride, samples + stride, stride), samples) - 1
    counts = {role: p.network.feature_count for role, p in controller.parts.items() if p.rule}
    tables = {role: np.empty((len(ends), count)) for role, count in counts.items()}

    def replay(ys: Buffer, references: Buffer, *records: Buffer) -> Any:
        def sample(k: Value, state: Memory) -> Memory:
            inputs = load(ys, k), load(references, k)
            ran = is_finite(inputs[0]) & is_finite(inputs[1]) & (k < samples)
            return when(ran, lambda old: controller.formula(old, inputs, None, 1)[0], state)

        def moment(row: Value, carry: Any) -> Any:
            state = fold(lambda k, old: sample(row * stride + k, old), stride, carry[0])
            pairs = zip(tables, carry[1], strict=True)
            return state, [_put(into, row, state.learned[role].weights) for role, into in pairs]

        return fold(moment, len(ends), (controller.initial_state(), records))[1]

    readings = [np.ascontiguousarray(run.read[name]) for name in controller.inputs]
    rows = [table.reshape(1, -1) for table in tables.values()]
    Program(replay, tables=2, records=len(rows)).run(1, (), [*readings, *rows], samples)
    return {"time": run.time[ends], **tables}


def adapted(run: Run) -> NeuralController:
    """A controller that starts with the weights at the end of a run."""
    controller = _adaptive(run)
    learned = run.controller_state.learned
    return controller.replace(parts={r: p.having(learned[r]) for r, p in controller.parts.items()})


def _adaptive(run: Run) -> NeuralController:
    controller = run.controller
    if not isinstance(controller, NeuralController) or not controller.adapts:
        raise FuzzyctlError("this run's controller does not adapt; 'backthrough' is one that does")
    if not run.single:
        raise FuzzyctlError("each episode adapts for itself: choose one, as in runs[0]")
    return controller


def _put(table: Buffer, row: Value, values: Buffer) -> Buffer:
    count = size(values)
    return fold(lambda i, into: store(into, row * count + i, load(values, i)), count, table)
