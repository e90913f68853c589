"""Norms, hedges and the names of the defuzzifiers."""

from collections.abc import Callable
from operator import add, mul

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import divide, maximum, minimum, where

Norm = Callable[[Value, Value], Value]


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
    "lukasiewicz": lambda a, b: maximum(0.0, minimum(a, b) - (1 - maximum(a, b))),
    "einstein": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
    "hamacher": _hamacher_product,
    "drastic": lambda a, b: where(maximum(a, b) >= 1, minimum(a, b), 0.0),
}

#: For OR: the dual of each t-norm, in the same order.
T_CONORMS: dict[str, Norm] = {
    "maximum": maximum,
    "probabilistic_sum": lambda a, b: a + b * (1 - a),
    "lukasiewicz": lambda a, b: minimum(1.0, a + b),
    "einstein": lambda a, b: (a + b) / (1 + a * b),
    "hamacher": _hamacher_sum,
    "drastic": lambda a, b: where(minimum(a, b) <= 0, maximum(a, b), 1.0),
}

AGGREGATES: dict[str, Norm] = {"sum": add, **T_CONORMS}

#: The power to which each hedge raises a degree.
HEDGES = {"very": 2.0, "somewhat": 0.5}

DEFUZZIFIERS = (
    "centroid",
    "bisector",
    "first_of_maxima",
    "mean_of_maxima",
    "last_of_maxima",
    "weighted_sum",
)
