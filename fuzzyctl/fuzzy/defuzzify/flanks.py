"""The area and moment of a union of clipped curves, from its flanks alone.

Area is the integral of x dy round the outline, and the moment that of x²/2 dy, so level stretches
count for nothing. A flank shows from its set's height down to where a higher set hides it. Along
a flank, each integral is y times a polynomial in the depth, (-log y)^¼, fitted in advance.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import buffer_of, load, load_row
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, repeat, when
from fuzzyctl.compiler.ops import log, maximum, minimum, multiply_add, polynomial, sqrt
from fuzzyctl.fuzzy.defuzzify.measuring import (
    LOG_NEGLIGIBLE,
    LOG_ZERO,
    breadth_of,
    log_degrees,
    turns_of,
)
from fuzzyctl.fuzzy.shapes import FuzzySet

_POWERS = 10
_ROW = 7 + 2 * _POWERS
_TOLERANCE = 2e-5  # of the integrand, as a share of the set's breadth at that level
_DEEPEST = (-LOG_NEGLIGIBLE) ** 0.25
_LEVELS = 8192  # at which flanks are put in order; an error here counts only by its square
_MOST_ARCS_A_SET = 60
_TOWARD_BOTH_ENDS = 1 / (1 + np.exp(np.linspace(25, -25, 6001)))
_NODES = np.cos(np.pi * (np.arange(32) + 0.5) / 32)


class Flank(NamedTuple):
    """A stretch over which a set only rises (`side` is -1) or only falls (1), from the top down."""

    term: int
    side: float
    depths: np.ndarray
    places: np.ndarray

    def at(self, depths: np.ndarray) -> np.ndarray:
        return np.interp(depths, self.depths, self.places, left=np.nan, right=np.nan)


class Outline(NamedTuple):
    """Arcs of flanks, each with a row in `arcs`, and a pair for each set in `covers`."""

    arcs: np.ndarray
    covers: np.ndarray  # the degree, and its depth, up to which a set lies over the arc
    at_ends: list[list[float]]  # each set's degree at the left end of the span, and at the right

    def moments(self, heights: Sequence[Value]) -> tuple[Value, Value]:
        depths = [sqrt(sqrt(maximum(-log(height), 0.0))) for height in heights]
        terms, fired = len(heights), buffer_of([*heights, *depths])

        def add_arc(arc: Value, totals: list[Value]) -> list[Value]:
            def cover(term: Value, foot: tuple[Value, Value]) -> tuple[Value, Value]:
                degree, depth = load_row(self.covers, (arc * terms + term) * 2, 2)
                degree = minimum(load(fired, term), degree)
                depth = maximum(load(fired, terms + term), depth)
                return maximum(degree, foot[0]), minimum(depth, foot[1])

            own, low, deep, high, shallow, scale, shift, *series = load_row(
                self.arcs, arc * _ROW, _ROW
            )
            foot = repeat(cover, terms, (low, deep))
            top = minimum(load(fired, own), high), maximum(load(fired, terms + own), shallow)

            def integral(level: tuple[Value, Value], powers: list[Value]) -> Value:
                return level[0] * polynomial(multiply_add(level[1], scale, shift), powers)

            def add_shown(totals: list[Value]) -> list[Value]:
                pairs = zip(totals, (series[:_POWERS], series[_POWERS:]), strict=True)
                return [total + (integral(top, p) - integral(foot, p)) for total, p in pairs]

            return when(top[0] > foot[0], add_shown, totals)

        left, right = (_highest(heights, degrees) for degrees in self.at_ends)
        area, moment = fold(
            add_arc, len(self.arcs) // _ROW, [(left + right) / 2, (right - left) / 8]
        )
        return area, moment


def _highest(heights: Sequence[Value], degrees: list[float]) -> Value:
    highest: Value = 0.0
    for height, degree in zip(heights, degrees, strict=True):
        highest = maximum(minimum(height, degree), highest)
    return highest


def outline_of(sets: Sequence[FuzzySet], span: tuple[float, float]) -> Outline | None:
    """The outline, or None if the flanks weave in and out of each other too often."""
    paths = [list(_flanks(term, shape, span)) for term, shape in enumerate(sets)]
    most = _MOST_ARCS_A_SET * len(sets)
    breadths = [breadth_of(shape, span) for shape in sets]
    arcs = list(islice(_arcs([flank for path in paths for flank in path], breadths), most))
    if not 0 < len(arcs) < most:
        return None
    rows, covers = zip(*arcs, strict=True)
    at_ends = [[float(_degree(path[end].depths[0])) for path in paths] for end in (0, -1)]
    return Outline(np.ravel(rows), np.ravel(covers), at_ends)


def _arcs(flanks: list[Flank], breadths: list[float]) -> Iterator[tuple[list[float], np.ndarray]]:
    ends = [depth for flank in flanks for depth in flank.depths[[0, -1]] if depth < _DEEPEST]
    levels = np.union1d(np.linspace(0, _DEEPEST, _LEVELS), ends)
    # Of two flanks in one place, one must hide the other.
    places = [flank.at((levels[:-1] + levels[1:]) / 2) + 1e-14 * flank.term for flank in flanks]
    for flank, own in zip(flanks, places, strict=True):
        inside = np.flatnonzero(abs(own) < 0.9)
        covered = np.zeros((len(breadths), len(inside)))
        for other, theirs in zip(flanks, places, strict=True):
            if other.term != flank.term:
                covered[other.term] -= other.side * (theirs[inside] < own[inside])
        for shallow, deep, entries in _runs(covered > 0, levels[inside], levels[inside + 1]):
            for row in _fit(flank, shallow, deep, breadths[flank.term]):
                yield row, np.stack([_degree(entries), entries], axis=-1)


def _degree(depth: Value) -> Value:
    return np.exp(-(depth**4))


def _flanks(term: int, shape: FuzzySet, span: tuple[float, float]) -> Iterator[Flank]:
    """From left to right. The first and the last drop to zero, well outside the span."""
    low, high = span
    bottom = before = (-LOG_ZERO) ** 0.25

    def upright(place: float, start: float, end: float) -> Flank:
        return Flank(term, np.sign(end - start), np.sort([start, end]), np.full(2, place))

    for left, right in pairwise(turns_of([shape], span)):
        knots = (np.array([left, *shape.knots(left, right), right]) - left) / (right - left)
        shares = np.union1d(np.linspace(knots[:-1], knots[1:], 128), _TOWARD_BOTH_ENDS)
        logs = log_degrees(shape, np.array([left]), np.array([right]), shares[:, None])[:, 0]
        depths = np.clip(-logs, 0, -LOG_ZERO) ** 0.25
        places = ((left - low) + (right - left) * shares) / (high - low) - 0.5
        if left == low or depths[0] != before:
            yield upright(-1 if left == low else places[0], before, depths[0])
        if side := int(np.sign(depths[-1] - depths[0])):
            downward = np.minimum(np.maximum.accumulate(depths[::side]), depths[::side][-1])
            yield Flank(term, side, downward, places[::side])
        before = depths[-1]
    yield upright(1, before, bottom)


def _runs(
    covered: np.ndarray, tops: np.ndarray, feet: np.ndarray
) -> Iterator[tuple[float, float, np.ndarray]]:
    """Cut a flank wherever it comes out from under a set. Give the depth at which it goes under
    each set, or the foot if it does not."""
    emerges = np.flatnonzero((covered[:, :-1] & ~covered[:, 1:]).any(axis=0)) + 1
    for start, end in pairwise(sorted({0, *emerges, len(tops)})):
        entries = tops[start + covered[:, start:end].argmax(axis=1)]
        yield tops[start], feet[end - 1], np.where(covered[:, end - 1], entries, feet[end - 1])


def _fit(flank: Flank, shallow: float, deep: float, breadth: float) -> Iterator[list[float]]:
    """Rows for a run, halved until they fit. That (yP)' = x is a linear equation for P."""
    middle, radius = (shallow + deep) / 2, (deep - shallow) / 2
    depths = np.clip(middle + radius * _NODES, shallow, deep)
    x, rate = flank.at(depths)[:, None], 4 * depths[:, None] ** 3
    powers = np.vander(_NODES, _POWERS, increasing=True)
    slopes = np.roll(powers, 1, axis=1) * np.arange(_POWERS)
    integrands = flank.side * np.hstack([x, x * x / 2])
    weights = 1 / (1 + radius * rate)
    matrix = weights * (radius * rate * powers - slopes)
    wanted = weights * radius * rate * (integrands - integrands[0])
    series = np.linalg.lstsq(matrix, wanted, rcond=1e-12)[0]
    tolerance = _TOLERANCE * max(breadth, abs(x - flank.places[0]).min())
    if abs(matrix @ series - wanted).max() > tolerance and radius > 1e-9:
        yield from _fit(flank, shallow, middle, breadth)
        yield from _fit(flank, middle, deep, breadth)
    elif radius > 0:
        series[0] += integrands[0]
        levels = _degree(deep), deep, _degree(shallow), shallow
        yield [flank.term, *levels, 1 / radius, -middle / radius, *series.T.ravel()]
