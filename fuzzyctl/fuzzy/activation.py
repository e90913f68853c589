"""The ways in which a block chooses among its rules, given their strengths in order.

Strengths may be degrees or their logarithms; `kind` tells which.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import maximum, minimum, where
from fuzzyctl.fuzzy.formulas import COMPARISONS
from fuzzyctl.fuzzy.operators import rounding
from fuzzyctl.fuzzy.premises import Degrees, LogDegrees, log_sum

Strengths = Sequence[Value]
Kind = type[Degrees]


def _meets(comparison: str, kind: Kind, strength: Value, threshold: float) -> Value:
    """A strength that misses the threshold by rounding alone equals it."""
    low, level, high = (
        kind.of_degree(max(threshold, 0.0) * (1 + side * rounding())) for side in (-1, 0, 1)
    )
    snapped = where((low <= strength) & (strength <= high), level, strength)
    return getattr(operator, comparison)(snapped, level)


def _first(kind: Kind, strengths: Strengths, count: float, threshold: float) -> Strengths:
    chosen, passed = [], 0.0
    for strength in strengths:
        passes = (strength > kind.zero) & _meets("ge", kind, strength, threshold)
        chosen.append(where(passes & (passed < count), strength, kind.zero))
        passed = passed + where(passes, 1.0, 0.0)
    return chosen


def _last(kind: Kind, strengths: Strengths, count: float, threshold: float) -> Strengths:
    return _first(kind, strengths[::-1], count, threshold)[::-1]


def _extreme(sign: float, kind: Kind, strengths: Strengths, count: float) -> Strengths:
    """Of the rules that fire. A tie goes to the earlier rule."""
    scores = [where(strength > kind.zero, sign * strength, -math.inf) for strength in strengths]
    best: list[Value] = [-math.inf] * min(math.ceil(count), len(scores))
    for score in scores:
        for rank, held in enumerate(best):
            best[rank], score = maximum(held, score), minimum(held, score)
    bar = best[-1] if best else math.inf
    chosen, ties = [], sum(where(score == bar, 1.0, 0.0) for score in best)
    for strength, score in zip(strengths, scores, strict=True):
        chosen.append(where((score > bar) | ((score == bar) & (ties > 0)), strength, kind.zero))
        ties = ties - where(score == bar, 1.0, 0.0)
    return chosen


def _proportional(kind: Kind, strengths: Strengths) -> Strengths:
    if kind is LogDegrees:
        total = maximum(reduce(log_sum, strengths), -1e300)
        return [strength - total for strength in strengths]
    total = maximum(sum(strengths), 1e-300)
    return [strength / total for strength in strengths]


def _compared(comparison: str, kind: Kind, strengths: Strengths, threshold: float) -> Strengths:
    return [where(_meets(comparison, kind, x, threshold), x, kind.zero) for x in strengths]


#: Each method, and how many numbers it takes after the strengths.
ACTIVATIONS: dict[str, tuple[Callable[..., Strengths], int]] = {
    "first": (_first, 2),
    "last": (_last, 2),
    "highest": (partial(_extreme, 1.0), 1),
    "lowest": (partial(_extreme, -1.0), 1),
    "proportional": (_proportional, 0),
    **{name: (partial(_compared, name), 1) for name in COMPARISONS},
}
