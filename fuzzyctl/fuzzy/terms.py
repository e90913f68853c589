"""The set that a term stands for, at given values of the parameters, which may be traced."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.ops import clip, log, maximum, minimum, sqrt
from fuzzyctl.fuzzy.curves import across
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.operators import hedged, log_hedged, seldom
from fuzzyctl.fuzzy.rulebase import (
    Call,
    Expression,
    Hedge,
    Number,
    Term,
    Variable,
    names_in,
    parts,
)
from fuzzyctl.fuzzy.shapes import SHAPES, Curve, FuzzySet, Polyline, edge_slope

_NARROWEST_EDGE = 1e-100
_CORNER_DEGREES = {"triangle": (0.0, 1.0, 0.0), "trapezoid": (0.0, 1.0, 1.0, 0.0)}

#: The place at which each shape that only rises or only falls has a degree, given its arguments.
INVERSES: dict[str, Callable[..., Value]] = {
    "ramp": lambda y, start, end: start + (end - start) * y,
    "s_curve": lambda y, start, end: start + (end - start) * seldom(y),
    "arc": lambda y, start, end: end - (end - start) * sqrt(1 - y * y),
    "sigmoid": lambda y, center, slope: center + (log(y) - log(1 - y)) / slope,
    "concave": lambda y, inflection, end: end - (end - inflection) * (1 / maximum(y, 1e-300) - 1),
}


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


@dataclass(frozen=True, eq=False)
class FormulaCurve(Curve):
    """A degree by a formula of its variable, and of `values`."""

    formula: Expression
    variable: Variable
    values: Mapping[str, Value]

    def degree(self, x: Value) -> Value:
        degree = evaluate(self.formula, {**self.values, self.variable.name: x})
        return minimum(maximum(degree + 0 * x, 0.0), 1.0)

    def landmarks(self) -> list[float]:
        low, high = self.variable.range or (0, 1)
        even = [low + (high - low) * i / 256 for i in range(-1, 258)]
        # A formula that jumps or kinks most often does so at one of its own numbers.
        return even + [part.value for part in parts(self.formula) if isinstance(part, Number)]


@dataclass(frozen=True)
class Modified(Curve):
    """Another set, with hedges on its degree, and then scaled to a height."""

    inner: FuzzySet
    hedges: tuple[Hedge, ...]
    height: float

    def degree(self, x: Value) -> Value:
        return self.height * hedged(self.inner.degree(x), self.hedges)

    def log_degree(self, x: Value) -> Value:
        return log(self.height) + log_hedged(self.inner.log_degree(x), self.hedges)

    def landmarks(self) -> list[float]:
        if isinstance(self.inner, Curve):
            return self.inner.landmarks()
        xs = [x for x, _ in self.inner.corners]
        return [mark for ends in pairwise([xs[0] - 1, *xs, xs[-1] + 1]) for mark in across(*ends)]


def modified(shape: FuzzySet, hedges: tuple[Hedge, ...] = (), height: float = 1.0) -> FuzzySet:
    """A polyline stays one where it can, since closed forms then apply."""
    if isinstance(shape, Polyline | MovingPolyline) and height != 1 and not hedges:
        return replace(shape, corners=tuple((x, height * y) for x, y in shape.corners))
    if isinstance(shape, Polyline) and hedges == ("not",):
        return Polyline(tuple((x, height * (1 - y)) for x, y in shape.corners))
    return Modified(shape, hedges, height) if hedges or height != 1 else shape


def inverse(term: Term, values: Mapping[str, Value]) -> Callable[[Value], Value]:
    """Tsukamoto's conclusion: the place at which a term's degree equals a strength."""
    invert, arguments = INVERSES[str(term.shape)], [evaluate(x, values) for x in term.arguments]
    return lambda strength: invert(minimum(strength / term.height, 1.0), *arguments)


def fuzzy_set(
    term: Term,
    usual: Mapping[str, float],
    values: Mapping[str, Value],
    owner: Variable | None = None,
) -> FuzzySet:
    """`usual` holds the parameters as numbers, and `values` holds them as they are to be used."""
    if term.shape != "curve":
        return modified(_named_shape(term, usual, values), height=term.height)
    assert owner is not None
    formula = Call("*", (Number(term.height), *term.arguments))
    read = names_in([formula])
    return FormulaCurve(formula, owner, {name: values[name] for name in read if name in values})


def _named_shape(term: Term, usual: Mapping[str, float], values: Mapping[str, Value]) -> FuzzySet:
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


def is_curved(shape: FuzzySet) -> bool:
    """Whether its degree could be above zero and yet underflow."""
    return not isinstance(shape, Polyline | MovingPolyline)


def is_moving(shape: FuzzySet) -> bool:
    if isinstance(shape, Modified):
        return is_moving(shape.inner)
    fields = (shape.values if isinstance(shape, FormulaCurve) else vars(shape)).values()
    return isinstance(shape, MovingPolyline) or any(isinstance(field, Node) for field in fields)


def _corners(shape: str, arguments: list[Value]) -> tuple[tuple[Value, Value], ...]:
    if shape == "points":
        return tuple(zip(arguments[::2], arguments[1::2], strict=True))
    return tuple(zip(arguments, _CORNER_DEGREES.get(shape, (0.0, 1.0)), strict=True))
