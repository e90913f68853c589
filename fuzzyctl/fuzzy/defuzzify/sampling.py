"""Defuzzification by plain sums over evenly spaced samples, as MATLAB does it.

Nothing is prepared in advance, so the sets' fields may be traced.
"""

from collections.abc import Callable, Sequence
from typing import Any

from fuzzyctl.compiler.buffers import buffer_of, load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import where
from fuzzyctl.fuzzy.defuzzify.layers import Fired
from fuzzyctl.fuzzy.defuzzify.maxima import Maxima
from fuzzyctl.fuzzy.implication import imply
from fuzzyctl.fuzzy.operators import AGGREGATES
from fuzzyctl.fuzzy.rulebase import Inference
from fuzzyctl.fuzzy.shapes import FuzzySet


class Samples:
    """Both ends of the span are samples. Results are in spans from its middle."""

    def __init__(
        self,
        sets: Sequence[FuzzySet],
        span: tuple[float, float],
        inference: Inference,
        count: int,
        fired: Fired,
    ) -> None:
        self.sets, self.span, self.inference = sets, span, inference
        self.count, self.fired = count, fired

    def moments(self) -> tuple[Value, Value]:
        def add(place: Value, degree: Value, totals: tuple[Value, Value]) -> tuple[Value, Value]:
            return totals[0] + degree, totals[1] + degree * place

        total, moment = self._across(add, (0.0, 0.0))
        return total / (self.count - 1), moment / (self.count - 1)

    def bisector(self) -> tuple[Value, Value]:
        """The first sample at which the running sum reaches half, and the whole sum."""
        total = self._across(lambda _, degree, total: total + degree, 0.0)

        def advance(place: Value, degree: Value, carry: tuple[Value, Value]) -> tuple[Value, Value]:
            found, before = carry
            return where(before < total / 2, place, found), before + degree

        return self._across(advance, (0.0, 0.0))[0], total

    def maxima(self, zero: float) -> Maxima:
        return self._across(lambda place, degree, tally: tally.meet(degree, place), Maxima(zero))

    def _across(self, visit: Callable[[Value, Value, Any], Any], initial: Any) -> Any:
        (low, high), last = self.span, self.count - 1

        def step(index: Value, carry: Any) -> Any:
            x = where(index < last, low + (high - low) * index / last, high)
            return visit(index / last - 0.5, self._aggregate(x), carry)

        return fold(step, self.count, initial)

    def _aggregate(self, x: Value) -> Value:
        combine = AGGREGATES[self.inference.aggregate]
        degrees = buffer_of([shape.degree(x) for shape in self.sets])

        def add(term: Value, height: Value, total: Value) -> Value:
            return combine(total, imply(self.inference, term, height, load(degrees, term)))

        return self.fired.each(add, 0.0)
