"""What graphs of one shape share, whatever their constants: their machine code."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from fuzzyctl.compiler.callbacks import Callback
from fuzzyctl.compiler.graph import BOOL, Graph, Node, ancestry, as_node
from fuzzyctl.compiler.machine import native
from fuzzyctl.compiler.machine.elementary import EXPANSIONS
from fuzzyctl.compiler.machine.kernel import Kernel, Trace
from fuzzyctl.compiler.outline import Outline, pooled_values
from fuzzyctl.compiler.replay import replay

_CACHED_PLANS = 64
_STEPS_UNTIL_DONE = 8  # a guess: the count of such a loop is only a cap


class Plan:
    """A trace with its constants moved to a pool and its elementary functions expanded."""

    def __init__(self, trace: Trace, pooled: Sequence[Node]) -> None:
        with Graph().recording() as graph:
            values, start = {}, 0
            for node in pooled:
                places = range(start, start + len(pooled_values(node)))
                op = "table" if node.op == "table" else "pooled"
                values[node.number] = graph.unique(op, (), node.kind, places)
                start = places.stop
            for node in ancestry(trace.roots)[0]:
                if node.op == "argument":
                    values[node.number] = graph.argument(node.data, node.kind)
            fault, *results = map(as_node, replay(trace.roots, values, rewrites=EXPANSIONS))
        count = len(trace.outputs)
        self.trace = trace._replace(fault=fault, outputs=results[:count], written=results[count:])
        self.operations = _operations(self.trace.roots)
        self._kernels: dict[tuple[int, native.Target], Kernel] = {}

    def kernel(self, lanes: int) -> Kernel:
        key = lanes, native.host()
        if key not in self._kernels:
            self._kernels[key] = Kernel(self.trace, *key)
        return self._kernels[key]


def plan_of(trace: Trace) -> tuple[Plan, np.ndarray, list[Callback]]:
    """A trace's plan, and what is taken out of the trace to share it: constants and callbacks."""
    outline = Outline(trace.roots)
    callbacks = [node.data for node in outline.calls]
    shelf = _shelf((trace.columns, trace.tables, len(trace.outputs), outline.shape))
    if not shelf:
        for number, node in enumerate(outline.calls):
            node.data = node.data._replace(function=number)
        shelf.append(Plan(trace, outline.pooled))
    return shelf[0], outline.pool, callbacks


@lru_cache(_CACHED_PLANS)
def _shelf(shape: Hashable) -> list[Plan]:
    return []


def _operations(roots: Sequence[Node], depth: int = 0) -> int:
    """Roughly how many a row takes. A loop counts once unless its count is a constant,
    and a branch not at all."""
    operations = 0
    for node in ancestry(roots, depth)[0]:
        operations += 1
        if node.op == "fold":
            count = node.args[0]
            repeats = int(count.data) if count.op == "constant" else int(count.kind is not BOOL)
            if node.data.done is not None:
                repeats = min(repeats, _STEPS_UNTIL_DONE)
            operations += repeats * _operations(node.data.results, node.data.depth)
    return operations
