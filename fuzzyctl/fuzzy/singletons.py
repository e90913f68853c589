"""From singletons with heights to a crisp value."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from operator import pos

from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.ops import divide, maximum, minimum, where

_TIE = 1e-12  # heights that differ by less than this share differ only by rounding


def weigh(height: Value, value: Value) -> Value:
    """Their product. A formula does not count where its rule is silent, even if it is NaN."""
    return where(height > 0, height * value, 0.0)


def defuzzify_points(method: str, values: Sequence[Value], heights: Sequence[Value]) -> Value:
    """Values that are plain numbers must be in order. Some height must be positive."""
    total = sum(heights)
    moment = sum(map(weigh, heights, values))
    if method in ("centroid", "weighted_sum"):
        return divide(moment, total) if method == "centroid" else moment
    if method == "bisector":
        chosen = _medians(values, heights, total)
    else:
        peak = reduce(maximum, heights)
        chosen = [height >= peak * (1 - _TIE) for height in heights]

    def extreme(
        choose: Callable[[Value, Value], Value], neutral: float, of: Callable[[Value], Value] = pos
    ) -> Value:
        return reduce(
            choose, [where(c, of(v), neutral) for c, v in zip(chosen, values, strict=True)]
        )

    first, last = extreme(minimum, math.inf), extreme(maximum, -math.inf)
    if method == "mean_of_maxima":
        shares = [where(is_chosen, 1.0, 0.0) for is_chosen in chosen]
        result = divide(sum(map(weigh, shares, values)), sum(shares))
    elif method == "largest_of_maxima":
        result = where(-first >= last, first, last)
    elif method == "smallest_of_maxima":
        least = extreme(minimum, math.inf, abs)
        result = extreme(minimum, math.inf, lambda v: where(abs(v) == least, v, math.inf))
    else:
        result = {"first_of_maxima": first, "last_of_maxima": last}.get(method, (first + last) / 2)
    return where(moment == moment, result, math.nan)


def _medians(values: Sequence[Value], heights: Sequence[Value], total: Value) -> list[Value]:
    """Which points fire, and have at most half of the whole on either side."""
    if any(isinstance(value, Node) for value in values):
        pairs = list(zip(values, heights, strict=True))
        below = [sum(where(other < value, h, 0.0) for other, h in pairs) for value in values]
        above = [sum(where(other > value, h, 0.0) for other, h in pairs) for value in values]
    else:
        below = list(accumulate(heights[:-1], initial=0.0))
        above = list(accumulate(heights[:0:-1], initial=0.0))[::-1]
    half = total * (0.5 + _TIE)
    return [
        (h > 0) & (maximum(a, b) <= half) for h, a, b in zip(heights, below, above, strict=True)
    ]
