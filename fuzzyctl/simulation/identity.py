"""Keys that tell whether two loops have the same parts."""

import weakref
from collections.abc import Hashable, Sequence

from fuzzyctl.compiler.graph import Node, ancestry
from fuzzyctl.compiler.tracing import UserFunction


class Identity:
    """Equal to another of the same object, which it does not keep alive."""

    def __init__(self, target: object) -> None:
        self._target, self._hash = weakref.ref(target), id(target)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self._target() is other._target() is not None


def fingerprint(function: UserFunction) -> Hashable:
    """Equal for functions whose traces are, constants and all."""
    return function.calls_a_model, _described(function._roots)


def _described(roots: Sequence[Node], depth: int = 0) -> Hashable:
    def data(node: Node) -> Hashable:
        if node.op == "fold":
            loop = node.data
            return _described([*loop.results, *[loop.done] * (loop.done is not None)], loop.depth)
        return node.data.tobytes() if node.op == "table" else repr(node.data)

    nodes = ancestry(roots, depth)[0]
    described = [(n.number, n.op, data(n), *[arg.number for arg in n.args]) for n in nodes]
    return *[root.number for root in roots], *described
