"""Sets of one kind as rows of numbers, so that one piece of code serves any number of them."""

import math
from dataclasses import dataclass

from fuzzyctl.compiler.graph import Value
from fuzzyctl.fuzzy.shapes import Curve, FuzzySet, Polyline, under_edges

#: Up to so many sets, it is faster to write each one out.
MOST_WRITTEN_OUT = 40


@dataclass(frozen=True)
class Sloped(Curve):
    """A ramp, triangle or trapezoid with no vertical edge."""

    foot: float
    slope: float
    other_foot: float
    other_slope: float

    def degree(self, x: Value) -> Value:
        return under_edges([(self.foot, self.slope), (self.other_foot, self.other_slope)], x)


def as_row(shape: FuzzySet) -> tuple[type[Curve] | None, list[float]]:
    """A class and the fields that make the set of it, or else None."""
    kind, row = type(shape), list(vars(shape).values())
    if isinstance(shape, Polyline) and shape.edges:
        kind, row = Sloped, [*shape.edges[0], *shape.edges[-1]]
    if issubclass(kind, Curve) and all(isinstance(x, float) and math.isfinite(x) for x in row):
        return kind, row
    return None, []
