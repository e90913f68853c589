"""The fired sets of an output, stacked cell by cell, and the aggregate that they make."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, load_row, size, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, repeat
from fuzzyctl.compiler.ops import exp, where
from fuzzyctl.fuzzy.defuzzify.cells import Cells, Segment
from fuzzyctl.fuzzy.defuzzify.measuring import LOG_ZERO
from fuzzyctl.fuzzy.implication import Mixed, corner, for_set, imply
from fuzzyctl.fuzzy.operators import AGGREGATES, Norm
from fuzzyctl.fuzzy.rulebase import Inference


class Layer(NamedTuple):
    """A set within a cell, with all its heights, or only the one in a `slot` of `Fired.heights`."""

    term: Value
    segment: Segment
    slot: Value | None


class Fired(NamedTuple):
    """A height for each set. Or, where rules do not merge, a list of heights for each set: so many
    as `counts` says, from its place in `starts`, and at most `most_listed` in all."""

    heights: Buffer
    starts: np.ndarray | None = None
    counts: Buffer | None = None
    most_listed: int = 0

    @property
    def terms(self) -> int:
        return size(self.heights) if self.starts is None else len(self.starts)

    def of_term(self, term: Value, body: Callable[[Value, Any], Any], initial: Any) -> Any:
        """Fold `body(height, carry)` over the heights of one set."""
        return self._slots(term, lambda at, carry: body(load(self.heights, at), carry), initial)

    def of_layer(self, layer: Layer, body: Callable[[Value, Any], Any], initial: Any) -> Any:
        if layer.slot is None:
            return self.of_term(layer.term, body, initial)
        return body(load(self.heights, layer.slot), initial)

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

    def above_zero(self) -> tuple[Buffer, Value]:
        """The term and slot of each height that is above zero, and how many those are."""

        def append(term: Value, slot: Value, carry: tuple[Buffer, Value]) -> tuple[Buffer, Value]:
            pairs, count = carry
            pairs = store(store(pairs, 2 * count, term), 2 * count + 1, slot)
            return pairs, count + where(load(self.heights, slot) > 0, 1.0, 0.0)

        empty = zeros(2 * (self.most_listed or self.terms)), 0.0
        return fold(lambda t, carry: self._slots(t, partial(append, t), carry), self.terms, empty)

    def _slots(self, term: Value, body: Callable[[Value, Any], Any], initial: Any) -> Any:
        if self.starts is None:
            return body(term, initial)
        start = load(self.starts, term)
        return fold(lambda i, carry: body(start + i, carry), load(self.counts, term), initial)


class Layers:
    """A cell's layers are the sets that are alive in it, or if that is less work, those fired."""

    def __init__(self, cells: Cells, inference: Inference, fired: Fired) -> None:
        self.cells, self.inference, self.fired = cells, inference, fired
        #: The most heights that one cell has.
        self.depth = fired.most_listed or cells.depth
        # Logarithms keep their order, so only the greatest need be turned into a degree.
        self._in_logs = (
            cells.logarithmic
            and inference.aggregate == "maximum"
            and inference.implication in ("minimum", "product")
        )
        self._heights = fired.mapped(lambda _, h: cells.level(h)) if self._in_logs else fired
        # A curve costs exponentials in each cell, which those that do not fire are better spared.
        costs_exp = cells.logarithmic and not self._in_logs
        lists = costs_exp and (fired.most_listed or fired.terms) < 2 * cells.depth
        self._listed: tuple[Buffer, Value] | None = fired.above_zero() if lists else None

    def over(self, cell: Value, body: Callable[[Layer, Any], Any], initial: Any) -> Any:
        """Fold `body(layer, carry)` over the layers of a cell."""
        pairs, count = self._listed or (None, self.cells.depth)

        def step(index: Value, carry: Any) -> Any:
            if pairs is None:
                term, slot = load(self.cells.alive, cell * count + index), None
            else:
                term, slot = load_row(pairs, 2 * index, 2)
            return body(Layer(term, self.cells.segment(cell, term), slot), carry)

        return repeat(step, count, initial)

    def aggregate(self, cell: Value, places: Sequence[Value], by: str = "") -> list[Value]:
        """The aggregate's degrees at some places in a cell, by its own norm or by another."""
        combine = AGGREGATES[by or self.inference.aggregate]
        floor = LOG_ZERO if self._in_logs else 0.0
        totals = self.over(cell, partial(self.stack, combine, places), [floor] * len(places))
        return [exp(total) for total in totals] if self._in_logs else totals

    def stack(
        self, combine: Norm, places: Sequence[Value], layer: Layer, totals: Any
    ) -> list[Value]:
        """Combine each place's total with what rules leave of a layer there, or its logarithm."""
        levels = [layer.segment.at(u) for u in places]
        degrees = levels if self._in_logs else list(map(self.cells.degree, levels))

        def implied(height: Value, degree: Value) -> Value:
            if self._in_logs and self.inference.implication == "product":
                return degree + height
            return imply(self.inference, layer.term, height, degree)

        def add(height: Value, totals: list[Value]) -> list[Value]:
            pairs = zip(totals, degrees, strict=True)
            return [combine(total, implied(height, degree)) for total, degree in pairs]

        return self._heights.of_layer(layer, add, totals)

    def corners(self, faintest: Value) -> Fired | None:
        """The level at which each rule above some height puts a corner in its set, if any does."""
        if not isinstance(self.inference, Mixed) and corner(self.inference, 0.0) < 0:
            return None

        def level(term: Value, height: Value) -> Value:
            degree = for_set(self.inference, term, lambda own: corner(own, height))
            return self.cells.level(where(height > faintest, degree, -1.0))

        return self.fired.mapped(level)
