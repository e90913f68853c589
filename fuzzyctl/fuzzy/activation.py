"""The ways in which a block chooses among its rules, given their strengths in order.

Strengths may be degrees or their logarithms; `kind` tells which.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import repeat
from fuzzyctl.compiler.ops import maximum, minimum, where
from fuzzyctl.fuzzy.formulas import COMPARISONS
from fuzzyctl.fuzzy.operators import rounding
from fuzzyctl.fuzzy.premises import Degrees, LogDegrees

#: A list is written out and a buffer is looped over. Either is changed in place.
Strengths = list[Value] | Buffer
Step = Callable[[Any, Value], tuple[Any, Value]]
Kind = type[Degrees]


def _meets(comparison: str, kind: Kind, strength: Value, threshold: float) -> Value:
    """A strength that misses the threshold by rounding alone equals it."""
    low, level, high = (
        kind.of_degree(max(threshold, 0.0) * (1 + side * rounding())) for side in (-1, 0, 1)
    )
    snapped = where((low <= strength) & (strength <= high), level, strength)
    return getattr(operator, comparison)(snapped, level)


def scan(
    step: Step, carry: Any, strengths: Strengths, backward: bool = False
) -> tuple[Any, Strengths]:
    """`step(carry, strength)` gives the next carry, and the value that replaces the strength."""
    count = size(strengths)

    def advance(index: Value, both: tuple[Any, Strengths]) -> tuple[Any, Strengths]:
        (carry, strengths), at = both, count - 1 - index if backward else index
        carry, strength = step(carry, load(strengths, at))
        if not isinstance(strengths, list):
            return carry, store(strengths, at, strength)
        strengths[at] = strength
        return carry, strengths

    unrolled = count if isinstance(strengths, list) else 0
    return repeat(advance, count, (carry, strengths), unrolled)


def mapped(function: Callable[[Value], Value], strengths: Strengths) -> Strengths:
    return scan(lambda _, strength: ((), function(strength)), (), strengths)[1]


def _first(
    kind: Kind, strengths: Strengths, count: float, threshold: float, backward: bool = False
) -> Strengths:
    def choose(passed: Value, strength: Value) -> tuple[Value, Value]:
        passes = (strength > kind.zero) & _meets("ge", kind, strength, threshold)
        return passed + where(passes, 1.0, 0.0), where(
            passes & (passed < count), strength, kind.zero
        )

    return scan(choose, 0.0, strengths, backward)[1]


def _extreme(sign: float, kind: Kind, strengths: Strengths, count: float) -> Strengths:
    """Of the rules that fire. A tie goes to the earlier rule."""

    def score_of(strength: Value) -> Value:
        return where(strength > kind.zero, sign * strength, -math.inf)

    def rank(best: list[Value], strength: Value) -> tuple[list[Value], Value]:
        ranked, score = [], score_of(strength)
        for held in best:
            ranked.append(maximum(held, score))
            score = minimum(held, score)
        return ranked, strength

    best, strengths = scan(rank, [-math.inf] * min(math.ceil(count), size(strengths)), strengths)
    bar = best[-1] if best else math.inf

    def choose(ties: Value, strength: Value) -> tuple[Value, Value]:
        score = score_of(strength)
        is_chosen = (score > bar) | ((score == bar) & (ties > 0))
        return ties - where(score == bar, 1.0, 0.0), where(is_chosen, strength, kind.zero)

    return scan(choose, sum(where(score == bar, 1.0, 0.0) for score in best), strengths)[1]


def _proportional(kind: Kind, strengths: Strengths) -> Strengths:
    total, strengths = scan(lambda total, x: (kind.plus(total, x), x), kind.zero, strengths)
    if kind is LogDegrees:
        return mapped(lambda strength: strength - maximum(total, -1e300), strengths)
    return mapped(lambda strength: strength / maximum(total, 1e-300), strengths)


def _compared(comparison: str, kind: Kind, strengths: Strengths, threshold: float) -> Strengths:
    return mapped(lambda x: where(_meets(comparison, kind, x, threshold), x, kind.zero), strengths)


#: Each method, and how many numbers it takes after the strengths.
ACTIVATIONS: dict[str, tuple[Callable[..., Strengths], int]] = {
    "first": (_first, 2),
    "last": (partial(_first, backward=True), 2),
    "highest": (partial(_extreme, 1.0), 1),
    "lowest": (partial(_extreme, -1.0), 1),
    "proportional": (_proportional, 0),
    **{name: (partial(_compared, name), 1) for name in COMPARISONS},
}
