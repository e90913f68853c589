"""The fired sets of an output, stacked cell by cell, and the aggregate that they make."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import exp, where
from fuzzyctl.fuzzy.defuzzify.cells import Cells, Segment
from fuzzyctl.fuzzy.defuzzify.measuring import LOG_ZERO
from fuzzyctl.fuzzy.implication import Mixed, corner, for_set, imply
from fuzzyctl.fuzzy.loops import repeat
from fuzzyctl.fuzzy.operators import AGGREGATES, Norm
from fuzzyctl.fuzzy.rulebase import Inference


class Fired(NamedTuple):
    """A height for each set. Or, where rules do not merge, a list of heights for each set: so many
    as `counts` says, from its place in `starts`."""

    heights: Buffer
    starts: np.ndarray | None = None
    counts: Buffer | None = None

    @property
    def terms(self) -> int:
        return size(self.heights) if self.starts is None else len(self.starts)

    def of_term(self, term: Value, body: Callable[[Value, Any], Any], initial: Any) -> Any:
        """Fold `body(height, carry)` over the heights of one set."""
        return self._slots(term, lambda at, carry: body(load(self.heights, at), carry), initial)

    def each(self, body: Callable[[Value, Value, Any], Any], initial: Any) -> Any:
        """Fold `body(term, height, carry)` over all heights."""
        return repeat(
            lambda t, carry: self.of_term(t, partial(body, t), carry), self.terms, initial
        )

    def mapped(self, function: Callable[[Value, Value], Value]) -> Self:
        """With `function(term, height)` in place of each height."""

        def put(term: Value, at: Value, into: Buffer) -> Buffer:
            return store(into, at, function(term, load(self.heights, at)))

        def put_all(term: Value, into: Buffer) -> Buffer:
            return self._slots(term, partial(put, term), into)

        return self._replace(heights=fold(put_all, self.terms, zeros(size(self.heights))))

    def _slots(self, term: Value, body: Callable[[Value, Any], Any], initial: Any) -> Any:
        if self.starts is None:
            return body(term, initial)
        start = load(self.starts, term)
        return fold(lambda i, carry: body(start + i, carry), load(self.counts, term), initial)


class Layers:
    """The sets that are alive in a cell are its layers."""

    def __init__(self, cells: Cells, inference: Inference, fired: Fired) -> None:
        self.cells, self.inference, self.fired = cells, inference, fired
        #: The most heights that one cell has.
        self.depth = cells.depth if fired.starts is None else size(fired.heights)
        # Logarithms keep their order, so only the greatest need be turned into a degree.
        self._in_logs = (
            cells.logarithmic
            and inference.aggregate == "maximum"
            and inference.implication in ("minimum", "product")
        )
        self._heights = fired.mapped(lambda _, h: cells.level(h)) if self._in_logs else fired

    def over(self, cell: Value, body: Callable[[Value, Segment, Any], Any], initial: Any) -> Any:
        """Fold `body(term, segment, carry)` over the layers of a cell."""

        def step(slot: Value, carry: Any) -> Any:
            term = load(self.cells.alive, cell * self.cells.depth + slot)
            return body(term, self.cells.segment(cell, term), carry)

        return repeat(step, self.cells.depth, initial)

    def aggregate(self, cell: Value, places: Sequence[Value], by: str = "") -> list[Value]:
        """The aggregate's degrees at some places in a cell, by its own norm or by another."""
        combine = AGGREGATES[by or self.inference.aggregate]
        floor = LOG_ZERO if self._in_logs else 0.0
        totals = self.over(cell, partial(self.stack, combine, places), [floor] * len(places))
        return [exp(total) for total in totals] if self._in_logs else totals

    def stack(
        self, combine: Norm, places: Sequence[Value], term: Value, segment: Segment, totals: Any
    ) -> list[Value]:
        """Combine each place's total with what rules leave of a layer there, or its logarithm."""
        levels = [segment.at(u) for u in places]
        degrees = levels if self._in_logs else list(map(self.cells.degree, levels))

        def implied(height: Value, degree: Value) -> Value:
            if self._in_logs and self.inference.implication == "product":
                return degree + height
            return imply(self.inference, term, height, degree)

        def add(height: Value, totals: list[Value]) -> list[Value]:
            pairs = zip(totals, degrees, strict=True)
            return [combine(total, implied(height, degree)) for total, degree in pairs]

        return self._heights.of_term(term, add, totals)

    def corners(self, faintest: Value) -> Fired | None:
        """The level at which each rule above some height puts a corner in its set, if any does."""
        if not isinstance(self.inference, Mixed) and corner(self.inference, 0.0) < 0:
            return None

        def level(term: Value, height: Value) -> Value:
            degree = for_set(self.inference, term, lambda own: corner(own, height))
            return self.cells.level(where(height > faintest, degree, -1.0))

        return self.fired.mapped(level)
