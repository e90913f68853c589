"""The least and greatest values of the integers that come from loop counters.

An index that is known to lie within its buffer needs no clamp.
"""

from itertools import product

from fuzzyctl.compiler.graph import EVALUATE, INT, Node

_LARGEST = 2**31  # so that no product of two overflows


class Extents:
    def __init__(self) -> None:
        self._known: dict[int, tuple[int, int] | None] = {}

    def enter(self, index: Node, count: Node) -> None:
        """Take note of a loop, before anything in its body is asked about."""
        counts = self.of(count)
        self._known[index.number] = counts and (0, max(counts[1] - 1, 0))

    def within(self, node: Node, stop: int) -> bool:
        extent = self.of(node)
        return extent is not None and extent[0] >= 0 and extent[1] < stop

    def of(self, node: Node) -> tuple[int, int] | None:
        if node.number not in self._known:
            found = self._values(node) if node.kind is INT else []
            fits = found and max(map(abs, found)) < _LARGEST
            self._known[node.number] = (min(found), max(found)) if fits else None
        return self._known[node.number]

    def _values(self, node: Node) -> list[int]:
        """Values among which the extremes are; none if they are not known."""
        if node.op == "constant":
            return [node.data]
        shifts = node.op == "shift_right" and self.within(node.args[1], 32)
        if node.op in ("add", "subtract", "multiply") or (
            shifts and self.within(node.args[0], _LARGEST)
        ):
            a, b = map(self.of, node.args)
            return [EVALUATE[node.op](*ends) for ends in product(a or (), b or ())]
        return []
