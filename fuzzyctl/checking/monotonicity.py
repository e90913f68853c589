"""Whether an output only rises, or only falls, as one input rises."""

import math
import time
from contextlib import suppress

import numpy as np

from fuzzyctl.checking.findings import Finding, spell
from fuzzyctl.checking.jumps import is_continuous
from fuzzyctl.checking.reach import averaged_points
from fuzzyctl.checking.surface import Surface
from fuzzyctl.compiler.derivatives import NotDifferentiable, gradient
from fuzzyctl.fuzzy.accumulators import Average
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import And, Is, Premise
from fuzzyctl.fuzzy.shapes import Polyline

DIRECTIONS = {"rising": 1, "falling": -1, "either": 0}

_ROUNDING = 1e-9  # of the output's spread
_LARGEST_LATTICE = 2_000_000


def monotonicity(surface: Surface, name: str, along: str, sign: int, covered: bool) -> Finding:
    """With a `sign` of 0, the claim is about the way that the output mostly goes."""
    row, slack = surface.model.inputs.index(along), _ROUNDING * surface.spread(name)
    is_whole = covered and isinstance(surface.model, FuzzyModel) and is_continuous(surface.model)
    lattice = _multilinear_lattice(surface, name, slack) if is_whole else None
    if lattice is None:
        left, right = surface.steps_along(row, 512)
    else:
        ends = [np.delete(lattice, end, axis=1 + row) for end in (-1, 0)]
        left, right = np.reshape(ends, (2, len(lattice), -1))
    changes = np.nan_to_num(surface.values(right)[name] - surface.values(left)[name])
    sign = sign or (1 if changes.sum() >= 0 else -1)
    wrong = "falls" if sign > 0 else "rises"

    def refuted(start: np.ndarray, end: np.ndarray) -> Finding:
        before, after = surface.values(np.column_stack([start, end]))[name]
        at, other = surface.named(start), surface.named(end)
        message = (
            f"'{name}' {wrong} by {abs(after - before):.4g}, from {before:.6g} at {spell(at)}, "
            f"as '{along}' rises to {other[along]!r}"
        )
        return surface.answer("monotonic", name, message, at=at, other=other)

    if (sign * changes).min() < -slack:
        worst = (sign * changes).argmin()
        return refuted(left[:, worst], right[:, worst])
    outcome: np.ndarray | bool = lattice is not None
    if is_whole and not outcome:
        with suppress(NotDifferentiable):
            outcome = _by_slopes(surface, name, row, sign, slack)
    if isinstance(outcome, np.ndarray):
        return refuted(outcome, _nudged(surface, outcome[:, np.newaxis], row)[:, 0])
    claim = f"'{name}' never {wrong} as '{along}' rises"
    return surface.answer("monotonic", name, claim, "proved" if outcome else "undecided")


def _multilinear_lattice(surface: Surface, name: str, slack: float) -> np.ndarray | None:
    """Points, as (inputs, ...), between which the output is proved to be multilinear.

    In a cell of a table it is N / D, both multilinear. If g interpolates its corners, N - g D is
    quadratic in each input, and so is zero throughout if it is at three places along each.
    """
    model = surface.model
    axes = [np.sort([*xs, *(xs[1:] + xs[:-1]) / 2]) for xs in surface.knots]
    shape = [len(xs) for xs in axes]
    is_table = isinstance(model, FuzzyModel) and _is_table(model, name)
    if not is_table or math.prod(shape) > _LARGEST_LATTICE:
        return None
    lattice = np.array(np.meshgrid(*axes, indexing="ij"))
    values = surface.values(lattice.reshape(len(axes), -1))[name].reshape(shape)
    bends = [np.diff(np.moveaxis(values, axis, 0), 2, axis=0)[::2] for axis in range(len(axes))]
    return lattice if all(abs(bend).max() <= slack for bend in bends) else None


def _is_table(model: FuzzyModel, name: str) -> bool:
    """Whether it is an unclipped mean of fixed points, weighted by products of polylines."""
    engine = model.engine

    def is_multilinear(premise: Premise) -> bool:
        factors = premise.operands if isinstance(premise, And) else [premise]
        plain = [p for p in factors if isinstance(p, Is) and {*p.hedges} <= {"not"}]
        lines = {p.variable for p in plain if isinstance(engine.sets[p.variable][p.term], Polyline)}
        return len(lines.intersection(model.inputs)) == len(factors)

    points, (low, high) = averaged_points(model, name), engine.spans[name] or (-math.inf, math.inf)
    rules = [model.rules[index] for index, _ in model.base.about.get(name, ())]
    return (
        bool(points and not engine.special and low <= min(points) and max(points) <= high)
        and isinstance(engine.output_rules[name].conclusions.accumulator, Average)
        and engine.inferences[name].conjunction == "product"
        and all(is_multilinear(rule.premise) for rule in rules)
    )


def _nudged(surface: Surface, points: np.ndarray, row: int) -> np.ndarray:
    moved = points.copy()
    moved[row] += 1e-6 * (surface.highs - surface.lows)[row]
    return np.minimum(moved, surface.highs)


def _by_slopes(surface: Surface, name: str, row: int, sign: int, slack: float) -> np.ndarray | bool:
    column, width = surface.model.outputs.index(name), (surface.highs - surface.lows)[row]
    slopes = surface.bounds_on(lambda *x: sign * gradient(surface.formula(*x)[column], x[row]))

    def settled(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        slope = slopes.over(lows, highs).values
        return (slope.low * width >= -slack) & ~slope.nan

    def refutes(points: np.ndarray) -> np.ndarray:
        change = surface.values(_nudged(surface, points, row))[name] - surface.values(points)[name]
        return sign * change < -slack

    deadline = time.monotonic() + surface.seconds
    return surface.search(surface.lows, surface.highs, settled, refutes, deadline)
