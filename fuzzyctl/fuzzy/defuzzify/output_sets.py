"""From the fired sets of one output to a crisp value, by the fastest method that applies.

`clipping`, `flanks`, `gaussians` and `summing` serve the usual cases, and `envelope` the maximum of
any other clipped or scaled sets. `marching` and `maxima` take any sets and norms, and `sampling` is
for those who ask for it. All measure places in spans from the middle, so that a far-off span costs
no digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, buffer_of
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import maximum, multiply_add
from fuzzyctl.fuzzy.arithmetic import dot
from fuzzyctl.fuzzy.defuzzify import clipping, flanks, gaussians, summing
from fuzzyctl.fuzzy.defuzzify.cells import Cells, Tolerance
from fuzzyctl.fuzzy.defuzzify.chords import Chords, chords_of
from fuzzyctl.fuzzy.defuzzify.envelope import Envelope
from fuzzyctl.fuzzy.defuzzify.layers import Fired, Layers
from fuzzyctl.fuzzy.defuzzify.marching import March
from fuzzyctl.fuzzy.defuzzify.maxima import maxima_by_marching, maxima_of_union
from fuzzyctl.fuzzy.defuzzify.measuring import whole_moments
from fuzzyctl.fuzzy.defuzzify.sampling import Samples
from fuzzyctl.fuzzy.implication import Mixed
from fuzzyctl.fuzzy.rulebase import Inference
from fuzzyctl.fuzzy.shapes import FuzzySet, Polyline
from fuzzyctl.fuzzy.terms import is_curved

_AT_EDGES = Tolerance(sideways=2e-5)  # of a clipped top
_AT_SUMMITS = Tolerance(area=3e-8, sideways=2e-5)  # where slopes cancel, or only tips are left
_MOST_WRITTEN_OUT = 16
_MOST_MARCHED_LAYERS = 3  # polylines that overlap no more than this are quicker to march across


@dataclass(frozen=True)
class OutputSets:
    """The sets of an output, none a singleton. With `samples`, their fields may be traced.

    A crisp value comes with whether anything fired. If nothing did, it is finite but meaningless.
    """

    sets: Sequence[FuzzySet]
    span: tuple[float, float]
    inference: Inference
    samples: int | None = None

    def moments(self, term: int, height: Value) -> tuple[Value, Value]:
        """The area and first moment of one set under the implication, within the span."""
        area, moment = self._singles[term]._moments_of_terms([height])
        width = self.span[1] - self.span[0]
        return area * width, (moment * width + area * self._middle) * width

    def from_terms(self, heights: Sequence[Value]) -> tuple[Value, Value]:
        """The crisp value, given one height for each set."""
        if self.inference.defuzzify == "centroid":
            return self._centroid(*self._moments_of_terms(heights))
        if self.inference.defuzzify != "bisector":
            return self._defuzzify(Fired(buffer_of(heights)))
        if self._uses("product", "sum") and self._chords:
            return self._crisp(*summing.bisector(self._chords, heights))
        return self._crisp(*self._integrator_of_terms(heights).bisector())

    def from_lists(
        self, heights: Buffer, starts: np.ndarray, counts: Buffer, most: int
    ) -> tuple[Value, Value]:
        """The crisp value, given a list of heights for each set, laid out as in `Fired`.

        Under the maximum, rules merge by term, and `from_terms` serves instead.
        """
        fired = Fired(heights, starts, counts, most)
        adds_up = self._uses("minimum", "sum") and self.inference.defuzzify == "centroid"
        if not adds_up or len(self.sets) > _MOST_WRITTEN_OUT:
            return self._defuzzify(fired)
        totals = 0.0, 0.0
        for term, single in enumerate(self._singles):
            totals = fired.of_term(term, single._add_moments, totals)
        return self._centroid(*totals)

    def _defuzzify(self, fired: Fired) -> tuple[Value, Value]:
        defuzzifier = self.inference.defuzzify
        if defuzzifier == "centroid":
            return self._centroid(*self._integrator(fired).moments())
        if defuzzifier == "bisector":
            return self._crisp(*self._integrator(fired).bisector())
        zero = -self._middle / (self.span[1] - self.span[0])
        if self.samples:
            maxima = Samples(self.sets, self.span, self.inference, self.samples, fired).maxima(zero)
        else:
            find = maxima_of_union if self.inference.aggregate == "maximum" else maxima_by_marching
            maxima = find(Layers(self._cells, self.inference, fired), zero)
        return self._crisp(maxima.pick(defuzzifier), maxima.top)

    def _integrator(self, fired: Fired) -> March | Samples:
        if self.samples:
            return Samples(self.sets, self.span, self.inference, self.samples, fired)
        return March(Layers(self._cells, self.inference, fired))

    def _integrator_of_terms(
        self, heights: Sequence[Value]
    ) -> gaussians.Union | Envelope | March | Samples:
        clipped = self._uses("minimum", "maximum")
        if clipped or self._uses("product", "maximum"):
            if (table := gaussians.table_of(self.sets, self.span)) is not None:
                return gaussians.Union(table, heights, clipped)
            is_deep = any(map(is_curved, self.sets)) or self._cells.depth > _MOST_MARCHED_LAYERS
            if is_deep and self._chords:
                return Envelope(self._chords, heights, clipped)
        return self._integrator(Fired(buffer_of(heights)))

    def _moments_of_terms(self, heights: Sequence[Value]) -> tuple[Value, Value]:
        if self._wholes is not None:
            areas, moments = zip(*self._wholes, strict=True)
            return dot(heights, areas), dot(heights, moments)
        if self._overlaps is not None:
            return clipping.union_moments(self._overlaps, heights)
        if self._outline is not None:
            return self._outline.moments(heights)
        return self._integrator_of_terms(heights).moments()

    def _add_moments(self, height: Value, totals: tuple[Value, Value]) -> tuple[Value, Value]:
        area, moment = self._moments_of_terms([height])
        return totals[0] + area, totals[1] + moment

    def _centroid(self, area: Value, moment: Value) -> tuple[Value, Value]:
        return self._crisp(moment / maximum(area, 1e-305), area)

    def _crisp(self, place: Value, amount: Value) -> tuple[Value, Value]:
        return multiply_add(place, self.span[1] - self.span[0], self._middle), amount > 0

    def _uses(self, implication: str, aggregate: str) -> bool:
        """Whether a closed form for these norms may be used."""
        norms = self.inference.implication, self.inference.aggregate
        return not self.samples and norms == (implication, aggregate)

    @property
    def _middle(self) -> float:
        return (self.span[0] + self.span[1]) / 2

    @cached_property
    def _singles(self) -> list["OutputSets"]:
        """Each set alone, under the aggregate that has a closed form for the implication."""
        singles = []
        for term, shape in enumerate(self.sets):
            own = self.inference
            implication = own.implications[term] if isinstance(own, Mixed) else own.implication
            aggregate = "maximum" if implication == "minimum" else "sum"
            inference = Inference(implication=implication, aggregate=aggregate)
            singles.append(replace(self, sets=[shape], inference=inference))
        return singles

    @cached_property
    def _wholes(self) -> list[tuple[float, float]] | None:
        if not self._uses("product", "sum"):
            return None
        return [whole_moments(shape, self.span) for shape in self.sets]

    @cached_property
    def _overlaps(self) -> list[clipping.Overlap] | None:
        lines = [shape for shape in self.sets if isinstance(shape, Polyline) and not shape.is_long]
        if not self._uses("minimum", "maximum") or len(lines) < len(self.sets):
            return None
        return clipping.overlaps_of(lines, self.span)

    @cached_property
    def _outline(self) -> flanks.Outline | None:
        applies = self._uses("minimum", "maximum") and any(map(is_curved, self.sets))
        return flanks.outline_of(self.sets, self.span) if applies else None

    @cached_property
    def _chords(self) -> Chords | None:
        return chords_of(self.sets, self.span, clipped=self._uses("minimum", "maximum"))

    @cached_property
    def _cells(self) -> Cells:
        tolerance = Tolerance()
        if self.inference.defuzzify.endswith("maxima"):
            tolerance = _AT_EDGES if self.inference.aggregate == "maximum" else _AT_SUMMITS
        if self.inference.implication == "lukasiewicz":
            tolerance = _AT_SUMMITS
        return Cells(self.sets, self.span, tolerance)
