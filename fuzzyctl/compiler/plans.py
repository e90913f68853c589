"""What graphs of one shape share, whatever their constants: their machine code."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from fuzzyctl.compiler import native
from fuzzyctl.compiler.callbacks import Callback
from fuzzyctl.compiler.elementary import EXPANSIONS
from fuzzyctl.compiler.graph import BOOL, REAL, Graph, Node, ancestry, as_node
from fuzzyctl.compiler.kernel import Kernel, Trace
from fuzzyctl.compiler.replay import replay

# These help LLVM to choose instructions. Other constants are data, and leave the code alone.
_LITERALS = (0.0, 1.0, -1.0, 2.0)
_CACHED_PLANS = 64
_STEPS_UNTIL_DONE = 8  # a guess: the count of such a loop is only a cap


class Plan:
    """A trace with its constants moved to a pool and its elementary functions expanded."""

    def __init__(self, trace: Trace, pooled: Sequence[Node]) -> None:
        with Graph().recording() as graph:
            values, start = {}, 0
            for node in pooled:
                places = range(start, start + _values(node).size)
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
    nodes = _all_nodes(trace.roots)
    pooled = [node for node in nodes if _is_pooled(node)]
    pool = np.concatenate([*map(_values, pooled), [0.0]], dtype=float)
    calls = [node for node in nodes if node.op == "callback"]
    callbacks = [node.data for node in calls]
    for number, node in enumerate(calls):
        node.data = node.data._replace(function=number)
    shelf = _shelf(_shape(trace, nodes))
    if not shelf:
        shelf.append(Plan(trace, pooled))
    return shelf[0], pool, callbacks


@lru_cache(_CACHED_PLANS)
def _shelf(shape: Hashable) -> list[Plan]:
    return []


def _is_pooled(node: Node) -> bool:
    if node.op == "constant":
        return node.kind is REAL and node.data not in _LITERALS
    return node.op == "table"


def _values(node: Node) -> np.ndarray:
    return np.ravel(node.data) if np.size(node.data) else np.zeros(1)


def _parts(node: Node) -> Sequence[Node]:
    if node.op != "fold":
        return node.args
    loop = node.data
    done = () if loop.done is None else (loop.done,)
    return (*node.args, loop.index, *loop.carries, *loop.results, *done)


def _all_nodes(roots: Sequence[Node]) -> list[Node]:
    """In program order, with the bodies of loops."""
    seen, pending = {}, list(roots)
    while pending:
        node = pending.pop()
        if node.number not in seen:
            seen[node.number] = node
            pending += _parts(node)
    return [seen[number] for number in sorted(seen)]


def _shape(trace: Trace, nodes: Sequence[Node]) -> Hashable:
    """All that machine code depends on."""
    place = {node.number: position for position, node in enumerate(nodes)}

    def detail(node: Node) -> Hashable:
        if _is_pooled(node):
            return np.size(node.data) if node.op == "table" else None
        if node.op == "fold":
            return len(node.data.carries), len(node.args)
        return (
            None if node.op == "carry" else str(node.data) if node.op == "constant" else node.data
        )

    described = [
        (node.op, node.depth, detail(node), *[place[part.number] for part in _parts(node)])
        for node in nodes
    ]
    roots = [place[root.number] for root in trace.roots]
    return trace.columns, trace.tables, len(trace.outputs), *roots, *described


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
