"""A graph told apart into its shape and its constants, so that caches can know it again."""

from collections.abc import Hashable, Sequence

import numpy as np

from fuzzyctl.compiler.graph import REAL, Node

# These help LLVM to choose instructions. Other constants are data, and leave the code alone.
_LITERALS = (0.0, 1.0, -1.0, 2.0)


class Outline:
    """Two graphs with the same `shape`, `pool` and `calls` compute the same."""

    def __init__(self, roots: Sequence[Node]) -> None:
        nodes = all_nodes(roots)
        place = {node.number: position for position, node in enumerate(nodes)}
        #: The constants and tables whose values lie end to end in `pool`.
        self.pooled: list[Node] = []
        #: The nodes that call Python.
        self.calls: list[Node] = []
        described = [
            (node.op, node.depth, self._detail(node), *[place[p.number] for p in _parts(node)])
            for node in nodes
        ]
        self.shape: Hashable = (*[place[root.number] for root in roots], *described)
        values: list[Sequence[float] | np.ndarray] = [pooled_values(n) for n in self.pooled]
        self.pool = np.concatenate([*values, [0.0]], dtype=float)

    def _detail(self, node: Node) -> Hashable:
        """What the shape needs of a node's data. The rest is put aside."""
        match node.op:
            case "constant" if node.kind is not REAL or node.data in _LITERALS:
                return str(node.data)  # which tells 0, 0.0, -0.0 and False apart
            case "constant" | "table":
                self.pooled.append(node)
                return len(pooled_values(node))
            case "callback":
                self.calls.append(node)
                return node.data._replace(function=None)
            case "fold":
                return len(node.data.carries), len(node.args)
            case "carry":
                return None
        return node.data


def pooled_values(node: Node) -> Sequence[float] | np.ndarray:
    """An empty table takes a place too, since a clamped index must land somewhere."""
    if node.op == "constant":
        return [node.data]
    return np.ravel(node.data) if np.size(node.data) else [0.0]


def all_nodes(roots: Sequence[Node]) -> list[Node]:
    """In program order, with the bodies of loops."""
    seen, pending = {}, list(roots)
    while pending:
        node = pending.pop()
        if node.number not in seen:
            seen[node.number] = node
            pending += _parts(node)
    return [seen[number] for number in sorted(seen)]


def _parts(node: Node) -> Sequence[Node]:
    if node.op != "fold":
        return node.args
    loop = node.data
    done = () if loop.done is None else (loop.done,)
    return (*node.args, loop.index, *loop.carries, *loop.results, *done)
