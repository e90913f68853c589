"""The set that a term stands for, at given values of the parameters, which may be traced."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.ops import clip, log, maximum
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.rulebase import Term
from fuzzyctl.fuzzy.shapes import SHAPES, Curve, FuzzySet, Polyline, edge_slope

_NARROWEST_EDGE = 1e-100
_CORNER_DEGREES = {"triangle": (0.0, 1.0, 0.0), "trapezoid": (0.0, 1.0, 1.0, 0.0)}


@dataclass(frozen=True, eq=False)
class MovingPolyline(Curve):
    """A polyline whose corners are traced. Nothing is known of its support."""

    corners: tuple[tuple[Value, Value], ...]
    rises: tuple[bool, ...]

    def degree(self, x: Value) -> Value:
        degree = self.corners[0][1]
        for ((left, before), (right, after)), rises in zip(
            pairwise(self.corners), self.rises, strict=True
        ):
            if before is not after:
                slope = edge_slope(0.0, maximum(right - left, _NARROWEST_EDGE))
                # Measured from the top, so that a vertical edge takes its top value.
                descent = clip(slope * (right - x if rises else x - left), 0.0, 1.0)
                degree = degree + (after - before) * (1 - descent if rises else descent)
        return maximum(0.0, degree)

    def log_degree(self, x: Value) -> Value:
        return log(self.degree(x))

    def moments(self, low: float, high: float) -> tuple[Value, Value]:
        """The area and first moment between two points."""
        area = moment = 0.0
        cuts = [low, *[clip(x, low, high) for x, _ in self.corners], high]
        for left, right in pairwise(cuts):
            # Two Gauss points are exact for a line's moment, and never fall on an edge.
            for share in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
                x = left + share * (right - left)
                mass = 0.5 * (right - left) * self.degree(x)
                area, moment = area + mass, moment + mass * x
        return area, moment


def fuzzy_set(term: Term, usual: Mapping[str, float], values: Mapping[str, Value]) -> FuzzySet:
    """`usual` holds the parameters as numbers, and `values` holds them as they are to be used."""
    assert term.shape is not None
    arguments = [evaluate(argument, values) for argument in term.arguments]
    if not any(isinstance(argument, Node) for argument in arguments):
        return SHAPES[term.shape](*arguments)
    numbers = [evaluate(argument, usual) for argument in term.arguments]
    shape = SHAPES[term.shape](*numbers)
    if not isinstance(shape, Polyline):
        return replace(shape, **dict(zip(vars(shape), arguments, strict=False)))
    order = -1 if term.shape == "ramp" and numbers[1] < numbers[0] else 1
    corners, fixed = (_corners(term.shape, given)[::order] for given in (arguments, numbers))
    return MovingPolyline(corners, tuple(a[1] < b[1] for a, b in pairwise(fixed)))


def is_moving(shape: FuzzySet) -> bool:
    fields = vars(shape).values()
    return isinstance(shape, MovingPolyline) or any(isinstance(field, Node) for field in fields)


def _corners(shape: str, arguments: list[Value]) -> tuple[tuple[Value, Value], ...]:
    if shape == "points":
        return tuple(zip(arguments[::2], arguments[1::2], strict=True))
    return tuple(zip(arguments, _CORNER_DEGREES.get(shape, (0.0, 1.0)), strict=True))
