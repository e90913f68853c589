"""Sums and searches that work alike on numbers and on traced values."""

from collections.abc import Callable, Iterable
from functools import reduce

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import divide, maximum, minimum, multiply_add, sqrt, where


def dot(weights: Iterable[Value], values: Iterable[Value]) -> Value:
    pairs = zip(weights, values, strict=True)
    return reduce(lambda total, pair: multiply_add(*pair, total), pairs, 0.0)


def last_where(holds: Callable[[Value], Value], first: Value, last: Value, most: int) -> Value:
    """Binary search among `most` positions at most. The first is taken to hold, without a test."""
    for bit in reversed(range((most - 1).bit_length())):
        further = minimum(first + 2.0**bit, last)
        first = where(holds(further), further, first)
    return first


def trapezoid_share(area: Value, change: Value) -> Value:
    """How much of a trapezoid of width 1 and area 1 holds an area, given its change in height.

    It is between 0 and 1, even for NaN.
    """
    start = 1 - change / 2
    root = sqrt(maximum(start * start + 2 * change * area, 0.0))
    return minimum(maximum(divide(2 * area, start + root), 0.0), 1.0)
