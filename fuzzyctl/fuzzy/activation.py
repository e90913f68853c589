"""The ways in which a block chooses among its rules, given their strengths in order."""

from collections.abc import Callable, Sequence
from functools import partial

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import maximum, where
from fuzzyctl.fuzzy.formulas import COMPARISONS, FUNCTIONS

Strengths = Sequence[Value]


def _first(strengths: Strengths, count: float, threshold: float) -> Strengths:
    chosen, passed = [], 0.0
    for strength in strengths:
        passes = (strength > 0) & (strength >= threshold)
        chosen.append(where(passes & (passed < count), strength, 0.0))
        passed = passed + where(passes, 1.0, 0.0)
    return chosen


def _last(strengths: Strengths, count: float, threshold: float) -> Strengths:
    return _first(strengths[::-1], count, threshold)[::-1]


def _extreme(sign: float, strengths: Strengths, count: float) -> Strengths:
    """Of the rules that fire. A tie goes to the earlier rule."""
    scores = [where(strength > 0, sign * strength, -1e300) for strength in strengths]

    def rank(index: int, own: Value) -> Value:
        ahead = [score >= own if i < index else score > own for i, score in enumerate(scores)]
        return sum(where(is_ahead, 1.0, 0.0) for is_ahead in ahead)

    return [where(rank(i, own) < count, strengths[i], 0.0) for i, own in enumerate(scores)]


def _proportional(strengths: Strengths) -> Strengths:
    total = maximum(sum(strengths), 1e-300)
    return [strength / total for strength in strengths]


def _compared(comparison: str, strengths: Strengths, threshold: float) -> Strengths:
    return [x * FUNCTIONS[comparison].compute(x, threshold) for x in strengths]


#: Each method, and how many numbers it takes after the strengths.
ACTIVATIONS: dict[str, tuple[Callable[..., Strengths], int]] = {
    "first": (_first, 2),
    "last": (_last, 2),
    "highest": (partial(_extreme, 1.0), 1),
    "lowest": (partial(_extreme, -1.0), 1),
    "proportional": (_proportional, 0),
    **{name: (partial(_compared, name), 1) for name in COMPARISONS},
}
