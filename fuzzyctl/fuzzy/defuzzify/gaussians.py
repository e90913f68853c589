"""The union of clipped or scaled Gaussians, in closed form.

In terms of z = (x - center) / sigma, a clipped Gaussian is three straight lines and a scaled one
is a parabola. So the places where one gives way to another are simple roots, and the arcs
between those are integrated by the error function. Places are in spans from the middle.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import buffer_of, load, load_row, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, repeat, when
from fuzzyctl.compiler.ops import (
    clip,
    divide,
    exp,
    log,
    maximum,
    minimum,
    multiply_add,
    polynomial,
    sqrt,
    where,
)
from fuzzyctl.compiler.single import margin
from fuzzyctl.compiler.trees import choose
from fuzzyctl.fuzzy.shapes import FuzzySet, Gaussian

_HALF_AREA = math.sqrt(math.pi / 2)
_SIGMAS = (1e-7, 100.0)  # in spans; beyond these, the formulas lose digits
_UNFIRED = 1e30  # stands for -2 log 0


def table_of(sets: Sequence[FuzzySet], span: tuple[float, float]) -> np.ndarray | None:
    """The center, sigma and 1 / sigma of each set, or None if the closed form does not apply."""
    low, high = span
    rows = [
        ((shape.center - low) / (high - low) - 0.5, sigma, 1 / sigma)
        for shape in sets
        if isinstance(shape, Gaussian)
        and _SIGMAS[0] < (sigma := shape.sigma / (high - low)) < _SIGMAS[1]
    ]
    return np.ravel(rows) if len(rows) == len(sets) else None


class Bump(NamedTuple):
    """A fired set. Its `drop` is -2 log(height), or if it is clipped, the z of that place."""

    center: Value
    sigma: Value
    per_sigma: Value
    height: Value
    drop: Value

    def z(self, x: Value) -> Value:
        return (x - self.center) * self.per_sigma


class Arc(NamedTuple):
    """A stretch of the union: level at its height, or else a Gaussian of that height."""

    start: Value
    end: Value
    bump: Bump
    is_level: Value

    def moments(self) -> tuple[Value, Value]:
        center, sigma, _, height, _ = self.bump
        z0, z1 = self.bump.z(self.start), self.bump.z(self.end)
        peak = where((z0 < 0) & (z1 >= 0), 2 * _HALF_AREA, 0.0)
        area = sigma * (peak + (_tail(z0) - _tail(z1)))
        moment = multiply_add(area, center, sigma * sigma * (_density(z0) - _density(z1)))
        length = self.end - self.start
        level = length, length * (self.start + self.end) * 0.5
        area, moment = choose(self.is_level, level, (area, moment))
        return height * area, height * moment

    def place_holding(self, area: Value) -> Value:
        area, z0 = divide(area, self.bump.height), self.bump.z(self.start)
        tail = _tail(z0) - area * self.bump.per_sigma
        is_left = (z0 < 0) & (tail > -_HALF_AREA)
        tail = where(is_left, -tail, where(z0 < 0, tail + 2 * _HALF_AREA, tail))
        z = _z_of_tail(tail) * where(is_left, -1.0, 1.0)
        x = where(self.is_level, self.start + area, self.bump.center + z * self.bump.sigma)
        return minimum(maximum(x, self.start), self.end)


class Union:
    def __init__(self, table: np.ndarray, heights: Sequence[Value], is_clipped: bool) -> None:
        self.table, self.is_clipped, self.count = table, is_clipped, len(heights)
        drops = [minimum(-2 * log(height), _UNFIRED) for height in heights]
        if is_clipped:
            drops = [sqrt(clip(drop, 0.0, 1600.0)) for drop in drops]
        self.heights, self.drops = buffer_of(heights), buffer_of(drops)
        # An arc is chosen this far past its start, where the last one has clearly given way.
        self.nudge = max(1e-6 * min(1.0, float(table[1::3].min())), margin(0.0, 1e-5))
        self.most_arcs = 8 * self.count

    def moments(self) -> tuple[Value, Value]:
        def add(_: Value, arc: Arc, totals: tuple[Value, Value]) -> tuple[Value, Value]:
            area, moment = arc.moments()
            return totals[0] + area, totals[1] + moment

        return self._across(add, (0.0, 0.0))

    def bisector(self) -> tuple[Value, Value]:
        """The place, and the whole area."""

        def note(number: Value, arc: Arc, carry: Any) -> Any:
            _, before, starts, areas = carry
            noted = store(starts, number, arc.start), store(areas, number, before)
            return number + 1, before + arc.moments()[0], *noted

        empty = 0.0, 0.0, zeros(self.most_arcs), zeros(self.most_arcs)
        count, total, starts, areas = self._across(note, empty)

        def place_after(share: float) -> tuple[Value, Value]:
            """The place that has a share of the area on its left, and the degree there."""

            def is_reached(number: Value) -> Value:
                return (load(areas, number + 1) >= share * total) | (number + 1 >= count)

            number = fold(lambda _, number: number + 1, self.most_arcs, 0.0, until=is_reached)
            arc = self._arc_from(load(starts, number))
            place = arc.place_holding(share * total - load(areas, number))
            return place, arc.bump.height * where(arc.is_level, 1.0, _density(arc.bump.z(place)))

        # A little short of half and a little past it lie on either side of a gap, if there is one.
        slack = margin(1e-9, 1e-6)
        place, degree = place_after(0.5 - slack)
        may_be_gap = degree < 1e-3 * total
        return when(may_be_gap, lambda near: (near + place_after(0.5 + slack)[0]) / 2, place), total

    def _across(self, visit: Callable[[Value, Arc, Any], Any], initial: Any) -> Any:
        def step(number: Value, carry: Any) -> Any:
            arc = self._arc_from(carry[0])
            return arc.end, visit(number, arc, carry[1])

        return fold(step, self.most_arcs, (-0.5, initial), until=lambda c: c[0] >= 0.5)[1]

    def _bump(self, term: Value) -> Bump:
        center, sigma, per_sigma = load_row(self.table, term * 3, 3)
        return Bump(center, sigma, per_sigma, load(self.heights, term), load(self.drops, term))

    def _arc_from(self, start: Value) -> Arc:
        x = start + self.nudge

        def higher(term: Value, lead: tuple[Value, Bump]) -> tuple[Value, Bump]:
            bump = self._bump(term)
            z = bump.z(x)
            depth = maximum(abs(z), bump.drop) if self.is_clipped else multiply_add(z, z, bump.drop)
            return minimum(depth, lead[0]), choose(depth < lead[0], bump, lead[1])

        depth, lead = repeat(higher, self.count, (math.inf, self._bump(0)))
        z = lead.z(x)
        is_level = abs(z) < lead.drop if self.is_clipped else False
        if self.is_clipped:
            to_clip = where(is_level, lead.drop, -lead.drop) - z
            length = where(to_clip >= 0, to_clip * lead.sigma, 1.0)
            slope = where(is_level, 0.0, where(z < 0, -lead.per_sigma, lead.per_sigma))
            lead = lead._replace(height=where(is_level, lead.height, 1.0))
        else:
            length, slope = 1.0, z * lead.per_sigma

        def shorter(term: Value, length: Value) -> Value:
            if self.is_clipped:
                return minimum(_passes_line(self._bump(term), x, depth, slope), length)
            return minimum(_passes_parabola(self._bump(term), x, depth, slope, lead), length)

        return Arc(start, minimum(x + repeat(shorter, self.count, length), 0.5), lead, is_level)


def _passes_line(bump: Bump, x: Value, depth: Value, slope: Value) -> Value:
    """How far past x a clipped set passes the lead, whose depth is a line."""
    z, depth = bump.z(x), depth - margin(1e-12, 1e-5)  # so that the lead does not pass itself
    by_level = (bump.drop - depth) * (1 / maximum(slope, 1e-100))
    # Only the side that x is on can be above the line there.
    side = where(z < 0, -bump.per_sigma, bump.per_sigma)
    length = maximum(by_level, (abs(z) - depth) / maximum(slope - side, 1e-100))
    there = maximum(abs(multiply_add(length, bump.per_sigma, z)), bump.drop)
    return where(there < multiply_add(length, slope, depth + margin(1e-7, 3e-5)), length, 1.0)


def _passes_parabola(bump: Bump, x: Value, depth: Value, slope: Value, lead: Bump) -> Value:
    """How far past x a scaled set passes the lead: the first root of at² + 2bt + c."""
    z = bump.z(x)
    a = bump.per_sigma * bump.per_sigma - lead.per_sigma * lead.per_sigma
    b, c = z * bump.per_sigma - slope, multiply_add(z, z, bump.drop) - depth
    below = sqrt(b * b - a * c) - b
    return where(below > 0, divide(c, below), 1.0)


def _density(z: Value) -> Value:
    return exp(-0.5 * z * z)


def _tail(z: Value) -> Value:
    """The area beyond z, away from the center. It is negative on the left."""
    side = where(z < 0, -1.0, 1.0)
    return side * _density(z) * _mills_ratio(side * z)


def _z_of_tail(area: Value) -> Value:
    """By Newton's method on the logarithm, which is concave."""
    level = log(clip(area, 1e-300, _HALF_AREA))
    z = sqrt(maximum(2 * (math.log(_HALF_AREA) - level), 1e-20))
    for _ in range(3):
        ratio = _mills_ratio(z)
        z = multiply_add(ratio, log(ratio) - 0.5 * z * z - level, z)
    return z


def _mills_ratio(z: Value) -> Value:
    """The area beyond z ≥ 0 over the density at z, to ten digits."""
    t = 4 / (4 + z)
    return t * polynomial(t - 0.55, _mills_series())


@cache
def _mills_series() -> list[float]:
    offsets = 0.45 * np.cos(np.linspace(0, np.pi, 13))
    zs = 4 / (offsets + 0.55) - 4
    ratios = [_HALF_AREA * math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) for z in zs]
    return np.linalg.solve(np.vander(offsets, increasing=True), ratios / (offsets + 0.55)).tolist()
