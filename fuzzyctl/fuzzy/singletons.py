"""From singletons with heights to a crisp value."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import repeat
from fuzzyctl.compiler.ops import divide, maximum, minimum, where

_TIE = 1e-12  # heights that differ by less than this share differ only by rounding


def weigh(height: Value, value: Value) -> Value:
    """Their product. A formula does not count where its rule is silent, even if it is NaN."""
    return where(height > 0, height * value, 0.0)


class Points(NamedTuple):
    """`read` gives the value and height at a position, which is traced if it `loops`."""

    read: Callable[[Any], tuple[Value, Value]]
    number: int
    in_order: bool
    loops: bool

    def each(self, body: Callable[[Value, Value, Any], Any], carry: Any) -> Any:
        """Fold `body(value, height, carry)` over them."""
        unrolled = 0 if self.loops else self.number
        return repeat(lambda at, carry: body(*self.read(at), carry), self.number, carry, unrolled)

    def total(self, of: Callable[[Value, Value], Value]) -> Value:
        return self.each(lambda value, height, total: total + of(value, height), 0.0)


class _Chosen(NamedTuple):
    first: Value = math.inf
    last: Value = -math.inf
    nearest: Value = math.inf  # to zero; the lower of two
    total: Value = 0.0
    number: Value = 0.0

    def including(self, value: Value, is_chosen: Value) -> "_Chosen":
        size, least = abs(value), abs(self.nearest)
        is_nearer = (size < least) | ((size == least) & (value < self.nearest))
        return _Chosen(
            minimum(where(is_chosen, value, math.inf), self.first),
            maximum(where(is_chosen, value, -math.inf), self.last),
            where(is_chosen & is_nearer, value, self.nearest),
            self.total + where(is_chosen, value, 0.0),
            self.number + where(is_chosen, 1.0, 0.0),
        )


def defuzzify_points(method: str, points: Points) -> tuple[Value, Value]:
    """The value, and whether any point has a height."""
    total = points.total(lambda _, height: height)
    moment = points.total(lambda value, height: weigh(height, value))
    if method in ("centroid", "weighted_sum"):
        return divide(moment, total) if method == "centroid" else moment, total > 0
    chosen = _medians(points, total) if method == "bisector" else _maxima(points)
    result = {
        "bisector": (chosen.first + chosen.last) / 2,
        "first_of_maxima": chosen.first,
        "mean_of_maxima": divide(chosen.total, chosen.number),
        "last_of_maxima": chosen.last,
        "smallest_of_maxima": chosen.nearest,
        "largest_of_maxima": where(-chosen.first >= chosen.last, chosen.first, chosen.last),
    }[method]
    return where(moment == moment, result, math.nan), total > 0


def _maxima(points: Points) -> _Chosen:
    top = points.each(lambda _, height, peak: maximum(peak, height), 0.0) * (1 - _TIE)
    return points.each(lambda x, height, chosen: chosen.including(x, height >= top), _Chosen())


def _medians(points: Points, total: Value) -> _Chosen:
    """The points that fire, and have at most half of the whole on either side."""

    def visit(value: Value, height: Value, carry: tuple[Value, _Chosen]) -> tuple[Value, _Chosen]:
        passed, chosen = carry
        below, above = passed, total - (passed + height)
        if not points.in_order:
            below = points.total(lambda other, h: where(other < value, h, 0.0))
            above = points.total(lambda other, h: where(other > value, h, 0.0))
        is_median = (height > 0) & (maximum(below, above) <= total * (0.5 + _TIE))
        return passed + height, chosen.including(value, is_median)

    return points.each(visit, (0.0, _Chosen()))[1]
