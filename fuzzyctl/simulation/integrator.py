"""Dormand and Prince's adaptive Runge–Kutta method of order 5(4), as a formula."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import floor, maximum, minimum, multiply_add, negate, sqrt, where
from fuzzyctl.compiler.trees import choose
from fuzzyctl.simulation.guards import Vector

TOLERANCE = 1e-10  # of each state's own size, in a step
MOST_STEPS = 10_000  # in an interval
# Steps may be of any length at first, which finds a jump in the derivative closely. Later ones
# have a least length, and a looser tolerance that lets dry friction chatter.
_FREE_STEPS = 200
_LOOSE_TOLERANCE = 1e-4

_NODES = (1 / 5, 3 / 10, 4 / 5, 8 / 9, 1.0, 1.0)
_WEIGHTS = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
_ERROR = (71 / 57600, 0.0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)

Derivative = Callable[[Value, Vector], Vector]


class Solution(NamedTuple):
    x: Vector
    #: The greatest size of each state so far. It tells a small state from one that is near zero.
    peaks: Vector
    #: The shortest step was still too long.
    stuck: Value = False


class _Progress(NamedTuple):
    solution: Solution
    slope: Vector
    left: Value
    step: Value


def integrate(f: Derivative, t: Value, length: Value, start: Solution) -> Solution:
    """Follow dx/dt = f(t, x) for `length` seconds."""

    def attempt(count: Value, now: _Progress) -> _Progress:
        old = now.solution
        least = where(count < _FREE_STEPS, 0.0, length / MOST_STEPS)
        h = minimum(maximum(now.step, least), now.left)
        x, slope, errors = _step(f, t + (length - now.left), old.x, now.slope, h)
        peaks = [maximum(abs(new), peak) for new, peak in zip(x, old.peaks, strict=True)]
        excess = _excess(x, peaks, errors)
        forced = h <= least
        bearable = sum(abs(e) / maximum(p, 1.0) for e, p in zip(errors, peaks, strict=True))
        accepted = (excess <= 1) | (forced & (bearable < _LOOSE_TOLERANCE))
        kept = old.x, old.peaks, now.slope, now.left
        x, peaks, slope, left = choose(accepted, (x, peaks, slope, now.left - h), kept)
        solution = Solution(x, peaks, forced & negate(accepted))
        return _Progress(solution, slope, left, h * _growth(excess))

    end = fold(
        attempt,
        4 * MOST_STEPS,  # attempts, of which some are rejected
        _Progress(start, f(t, start.x), length, length),
        until=lambda now: (now.left <= 0) | now.solution.stuck,
    )
    return end.solution._replace(stuck=end.left > 0)


def _step(f: Derivative, t: Value, x: Vector, slope: Vector, h: Value) -> tuple[Vector, ...]:
    """The state after one step, its slope there, and an estimate of its error."""
    slopes = [slope]
    for node, weights in zip(_NODES, _WEIGHTS, strict=True):
        new = [multiply_add(h, s, at) for s, at in zip(_blend(weights, slopes), x, strict=True)]
        slopes.append(f(t + node * h, new))
    return new, slopes[-1], [h * error for error in _blend(_ERROR, slopes)]


def _blend(weights: Sequence[float], slopes: Sequence[Vector]) -> Vector:
    total: Vector = [0.0] * len(slopes[0])
    for weight, slope in zip(weights, slopes, strict=True):
        if weight:
            total = [multiply_add(weight, s, sum_) for s, sum_ in zip(slope, total, strict=True)]
    return total


def _excess(x: Vector, peaks: Vector, errors: Vector) -> Value:
    """The error as a multiple of what is allowed; NaN if the step left the equations' domain."""
    # Without these floors, a state that rests at zero would have its rounding errors chased.
    least = 1e-6 * reduce(maximum, peaks) + 1e-100
    shares = [
        abs(error) / (abs(new) + 1e-3 * peak + least)
        for new, peak, error in zip(x, peaks, errors, strict=True)
    ]
    return sum(shares) * (1 / TOLERANCE)


def _growth(excess: Value) -> Value:
    """The next step over this one. It is rounded, so that no gradient flows through it."""
    ideal = 0.85 / sqrt(sqrt(maximum(1e-3, where(excess < 1e4, excess, 1e4))))
    return floor(64 * ideal) / 64
