"""From the fired sets of one output to a crisp value."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import maximum, multiply_add
from fuzzyctl.fuzzy import clipping
from fuzzyctl.fuzzy.rulebase import Inference
from fuzzyctl.fuzzy.shapes import FuzzySet, Polyline


class OutputSets:
    def __init__(
        self, sets: Sequence[FuzzySet], span: tuple[float, float], inference: Inference
    ) -> None:
        self.sets, self.span, self.inference = tuple(sets), span, inference

    def moments(self, term: int, height: Value) -> tuple[Value, Value]:
        shape, (low, high) = self.sets[term], self.span
        scale = height if self.inference.implication == "product" else 1.0
        level = 1.0 if self.inference.implication == "product" else height
        if isinstance(shape, Polyline):
            area, moment = clipping.filled(clipping.bands_of(shape, self.span), level)
            area = area * (high - low)
            return scale * area, scale * (moment * (high - low) ** 2 + area * (low + high) / 2)
        knots = np.array([low, *shape.knots(low, high), high])
        nodes, weights = np.polynomial.legendre.leggauss(8)
        halves = np.diff(knots)[:, None] / 2
        x = knots[:-1, None] + halves * (1 + nodes)
        mass = shape.degree(x) * halves * weights
        return scale * float(mass.sum()), scale * float((mass * x).sum())

    def from_terms(self, heights: Sequence[Value]) -> tuple[Value, Value]:
        assert self._overlaps is not None
        low, high = self.span
        area, moment = clipping.union_moments(self._overlaps, heights)
        return multiply_add(moment / maximum(area, 1e-300), high - low, (low + high) / 2), area > 0

    def from_rules(self, terms: Buffer, heights: Buffer, count: Value) -> tuple[Value, Value]:
        raise NotImplementedError

    @cached_property
    def _overlaps(self) -> list[clipping.Overlap] | None:
        lines = [shape for shape in self.sets if isinstance(shape, Polyline)]
        return clipping.overlaps_of(lines, self.span)
