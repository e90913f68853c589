"""The fired sets of an output, stacked cell by cell, and the aggregate that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import exp, minimum, where
from fuzzyctl.fuzzy.cells import LOG_ZERO, Cells, Segment
from fuzzyctl.fuzzy.operators import AGGREGATES, T_NORMS
from fuzzyctl.fuzzy.rulebase import Inference
from fuzzyctl.fuzzy.tracing import repeat


@dataclass(frozen=True, slots=True)
class Mixed(Inference):
    """That of an output whose blocks differ in their implication, which each set then has."""

    implications: tuple[str, ...] = ()


def for_set(inference: Inference, term: Value, job: Callable[[Inference], Value]) -> Value:
    """The result of a job under the implication of one set."""
    if not isinstance(inference, Mixed):
        return job(inference)
    result: Value = 0.0
    for name in dict.fromkeys(inference.implications):
        has_it = load(np.array([float(own == name) for own in inference.implications]), term) > 0
        result = where(has_it, job(replace(inference, implication=name)), result)
    return result


def imply(inference: Inference, term: Value, height: Value, degree: Value) -> Value:
    """What a rule leaves of a set's degree."""
    return for_set(inference, term, lambda own: _imply(own, height, degree))


def _imply(inference: Inference, height: Value, degree: Value) -> Value:
    """Most norms are defined only up to 1."""
    if inference.implication not in ("minimum", "product"):
        height = minimum(height, 1.0)
    implied = T_NORMS[inference.implication](height, degree)
    return minimum(implied, 1.0) if _is_capped(inference) else implied


def _is_capped(inference: Inference) -> bool:
    return inference.implication == "product" and inference.aggregate not in ("sum", "maximum")


class Fired(NamedTuple):
    """The first `length` rules of two buffers, or with no `terms`, a height for each set."""

    terms: Buffer | None
    heights: Buffer
    length: Value

    def each(self, body: Callable[[Value, Value, Any], Any], initial: Any) -> Any:
        """Fold `body(term, height, carry)` over them."""

        def step(index: Value, carry: Any) -> Any:
            term = index if self.terms is None else load(self.terms, index)
            return body(term, load(self.heights, index), carry)

        return repeat(step, self.length, initial)


class Layer(NamedTuple):
    term: Value
    height: Value
    segment: Segment


class Layers:
    def __init__(self, cells: Cells, inference: Inference, fired: Fired) -> None:
        self.cells, self.inference, self.fired = cells, inference, fired
        #: The most layers that one cell has.
        self.depth = cells.depth if fired.terms is None else fired.length
        # Logarithms keep their order, so only the greatest need be turned into a degree.
        self.in_logs = (
            cells.logarithmic
            and inference.aggregate == "maximum"
            and inference.implication in ("minimum", "product")
        )
        self._heights = fired.heights
        if self.in_logs:
            self._heights = fold(
                lambda i, logs: store(logs, i, cells.level(load(fired.heights, i))),
                cells.terms,
                zeros(cells.terms),
            )
        self.floor = LOG_ZERO if self.in_logs else 0.0

    def over(self, cell: Value, body: Callable[[Layer, Any], Any], initial: Any) -> Any:
        """Fold `body(layer, carry)` over the layers of a cell."""

        def step(slot: Value, carry: Any) -> Any:
            if self.fired.terms is None:
                term = slot = load(self.cells.alive, cell * self.depth + slot)
            else:
                term = load(self.fired.terms, slot)
            return body(
                Layer(term, load(self._heights, slot), self.cells.segment(cell, term)), carry
            )

        return repeat(step, self.depth, initial)

    def implied(self, layer: Layer, u: Value) -> Value:
        """A layer's degree, or `in_logs`, its logarithm."""
        value = layer.segment.at(u)
        if self.in_logs:
            is_clipped = self.inference.implication == "minimum"
            return minimum(value, layer.height) if is_clipped else value + layer.height
        return imply(self.inference, layer.term, layer.height, self.degree(value))

    def degree(self, level: Value) -> Value:
        return exp(minimum(level, 0.0)) if self.cells.logarithmic else level

    def kink(self, layer: Layer) -> Value:
        """Where the implication puts a corner in a layer, or else an end of the cell."""
        return for_set(self.inference, layer.term, lambda own: self._kink(own, layer))

    def _kink(self, inference: Inference, layer: Layer) -> Value:
        if inference.implication == "minimum":
            level = layer.height if self.in_logs else self.cells.level(layer.height)
        elif inference.implication == "lukasiewicz":
            level = self.cells.level(1 - layer.height)
        elif _is_capped(inference):
            level = self.cells.level(1 / where(layer.height > 1, layer.height, 1.0))
        else:
            return 1.0
        return layer.segment.reaches(level)

    def aggregate(self, cell: Value, places: Sequence[Value], by: str = "") -> list[Value]:
        """The aggregate's degrees at some places in a cell, by its own norm or by another."""
        combine = AGGREGATES[by or self.inference.aggregate]

        def add(layer: Layer, totals: list[Value]) -> list[Value]:
            pairs = zip(totals, places, strict=True)
            return [combine(total, self.implied(layer, u)) for total, u in pairs]

        totals = self.over(cell, add, [self.floor] * len(places))
        return [exp(total) for total in totals] if self.in_logs else totals
