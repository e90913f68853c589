"""Norms, hedges and the names of the defuzzifiers."""

import math
from collections.abc import Callable, Sequence
from operator import add, mul

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import divide, exp, log, maximum, minimum, power, sqrt, where
from fuzzyctl.compiler.single import margin
from fuzzyctl.fuzzy.rulebase import Hedge

Norm = Callable[[Value, Value], Value]


def rounding() -> float:
    """How far rounding may put a degree, or the sum of two, from a threshold that it is on."""
    return margin(1e-12, 1e-6)


def _lukasiewicz_product(a: Value, b: Value) -> Value:
    excess = maximum(0.0, minimum(a, b) - (1 - maximum(a, b)))
    return where((excess > rounding()) | (maximum(a, b) >= 1), excess, 0.0)


def falls_short(a: Value, b: Value) -> Value:
    """Whether two degrees add up to less than 1."""
    return a + b < 1 - rounding()


def _hamacher_product(a: Value, b: Value) -> Value:
    either = a + b - a * b
    return where(either > 0, a * divide(b, either), 0.0)


def _hamacher_sum(a: Value, b: Value) -> Value:
    # (a + b - 2ab) / (1 - ab), arranged so that nothing cancels near 1.
    room = (1 - a) + a * (1 - b)
    return where(room > 0, divide(a * (1 - b) + b * (1 - a), room), 1.0)


#: For AND and for implication.
T_NORMS: dict[str, Norm] = {
    "minimum": minimum,
    "product": mul,
    "lukasiewicz": _lukasiewicz_product,
    "einstein": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
    "hamacher": _hamacher_product,
    "drastic": lambda a, b: where(maximum(a, b) >= 1, minimum(a, b), 0.0),
}

#: For OR, in the order of the t-norms that they are the duals of.
T_CONORMS: dict[str, Norm] = {
    "maximum": maximum,
    "probabilistic_sum": lambda a, b: a + b * (1 - a),
    "lukasiewicz": lambda a, b: minimum(1.0, a + b),
    "einstein": lambda a, b: (a + b) / (1 + a * b),
    "hamacher": _hamacher_sum,
    "drastic": lambda a, b: where(minimum(a, b) <= 0, maximum(a, b), 1.0),
}

# The nilpotent pair is for premises alone: it would put jumps in a set, at places not known.
CONJUNCTIONS = T_NORMS | {
    "nilpotent": lambda a, b: where(_lukasiewicz_product(a, b) > 0, minimum(a, b), 0.0)
}
DISJUNCTIONS = T_CONORMS | {
    "lukasiewicz": lambda a, b: where(falls_short(a, b), minimum(1.0, a + b), 1.0),
    "nilpotent": lambda a, b: where(falls_short(a, b), maximum(a, b), 1.0),
}
DUALS = dict(zip(CONJUNCTIONS, DISJUNCTIONS, strict=True))
AGGREGATES: dict[str, Norm] = {"sum": add, **T_CONORMS}


def extremely(a: Value) -> Value:
    return where(a <= 0.5, 2 * a * a, 1 - 2 * (1 - a) * (1 - a))


def seldom(a: Value) -> Value:
    """The inverse of `extremely`."""
    root = sqrt(maximum(minimum(a, 1 - a), 0.0) / 2)
    return where(a <= 0.5, root, 1 - root)


#: The hedges that raise a degree to a power.
POWERS: dict[Hedge, float] = {"very": 2.0, "somewhat": 0.5}
_OTHER_HEDGES = {"extremely": extremely, "seldom": seldom, "not": lambda a: maximum(0.0, 1 - a)}
_NEAR_ZERO = {"extremely": (2.0, 2.0), "seldom": (0.5**0.5, 0.5)}  # a factor times a power
HEDGES = (*map(str, POWERS), *_OTHER_HEDGES)


def hedged(degree: Value, /, hedges: Sequence[Hedge]) -> Value:
    """The last hedge applies first."""
    for hedge in reversed(hedges):
        hedge = POWERS.get(hedge, hedge)
        degree = _OTHER_HEDGES[hedge](degree) if isinstance(hedge, str) else power(degree, hedge)
    return degree


def log_hedged(logarithm: Value, /, hedges: Sequence[Hedge]) -> Value:
    """The same, from a degree's logarithm to another."""
    for hedge in reversed(hedges):
        hedge = POWERS.get(hedge, hedge)
        if not isinstance(hedge, str):
            logarithm = logarithm * hedge
            continue
        direct = log(_OTHER_HEDGES[hedge](exp(logarithm)))
        if hedge in _NEAR_ZERO:
            factor, exponent = _NEAR_ZERO[hedge]
            direct = where(logarithm < -1, math.log(factor) + exponent * logarithm, direct)
        logarithm = direct
    return logarithm


DEFUZZIFIERS = (
    "centroid",
    "bisector",
    "first_of_maxima",
    "mean_of_maxima",
    "last_of_maxima",
    "smallest_of_maxima",
    "largest_of_maxima",
    "weighted_sum",
)
