"""Short loops, searches and sums that work alike on numbers and on traced values."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

from fuzzyctl.compiler.buffers import Buffer, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import divide, maximum, minimum, multiply_add, sqrt, where
from fuzzyctl.compiler.trees import leaves, refill

_MOST_UNROLLED = 9


def repeat(body: Callable[[Value, Any], Any], count: Value, initial: Any) -> Any:
    """`fold`, written out in full if it is short."""
    if not isinstance(count, int) or count > _MOST_UNROLLED:
        return fold(body, count, initial)
    for index in range(count):
        initial = body(index, initial)
    return initial


def buffer_of(values: Sequence[Value], size: int = 0) -> Buffer:
    """A buffer that starts with some values. A greater `size` leaves room after them."""
    buffer = zeros(size or len(values))
    for index, value in enumerate(values):
        buffer = store(buffer, index, value)
    return buffer


def dot(weights: Iterable[Value], values: Iterable[Value]) -> Value:
    pairs = zip(weights, values, strict=True)
    return reduce(lambda total, pair: multiply_add(*pair, total), pairs, 0.0)


def either(condition: Value, yes: Any, no: Any) -> Any:
    """`where`, for tuples of values."""
    pairs = zip(leaves(yes), leaves(no), strict=True)
    return refill(yes, [where(condition, *pair) for pair in pairs])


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
