"""An output's span cut into cells, in each of which every set is one simple, monotone segment.

Polylines are tabulated exactly. If there is a curve among the sets, the tables hold logarithms of
degrees as parabolas: these are exact for Gaussians, and keep their digits far out in any tail.
Places are measured in spans from the middle, and within a cell by `u`, from 0 to 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import load_row
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import (
    clip,
    divide,
    exp,
    log,
    maximum,
    minimum,
    multiply_add,
    sqrt,
    where,
)
from fuzzyctl.compiler.single import margin
from fuzzyctl.fuzzy import clipping
from fuzzyctl.fuzzy.shapes import Curve, FuzzySet, Polyline
from fuzzyctl.fuzzy.tracing import last_where

LOG_ZERO = -2000.0  # finite, so that differences of it are numbers
LOG_NEGLIGIBLE = -380.0  # beside 1e-150, the weakest strength
_STEEPEST = 500.0  # a greater change in a cell would cost its top some digits
_PROBES = np.linspace(0, 1, 5)[:, None]


class Tolerance(NamedTuple):
    """How far a parabola may be from a set: by share of its area, and sideways in spans."""

    area: float = 1.5e-5
    sideways: float = np.inf


class Segment(NamedTuple):
    """A set within a cell: `start + (end - start) (u + bend u (1 - u))`."""

    start: Value
    end: Value
    per_change: Value
    bend: Value

    def at(self, u: Value) -> Value:
        change = self.end - self.start
        if self._is_straight:
            return multiply_add(u, change, self.start)
        bulge = change * self.bend
        return multiply_add(u, multiply_add(u, -bulge, change + bulge), self.start)

    def share(self, level: Value) -> Value:
        """How far a level is from its start toward its end."""
        return (level - self.start) * self.per_change

    def share_after(self, u: Value) -> Value:
        """Its share at a place. If it is bent, a little more, to allow for rounding."""
        return u if self._is_straight else u + self.bend * u * (1 - u) + margin(1e-12, 1e-5)

    def reaches(self, share: Value) -> Value:
        """Where it has made a share of its change, or else the end that is nearer to that."""
        share = clip(share, 0.0, 1.0)
        if self._is_straight:
            return share
        half = (1 + self.bend) / 2
        root = sqrt(maximum(half * half - self.bend * share, 1e-300))
        return where(share < 1, divide(share, half + root), 1.0)

    @property
    def _is_straight(self) -> bool:
        return isinstance(self.bend, float) and self.bend == 0


class Cells:
    def __init__(
        self, sets: Sequence[FuzzySet], span: tuple[float, float], tolerance: Tolerance
    ) -> None:
        low, high = span
        self.terms = len(sets)
        self.logarithmic = any(isinstance(shape, Curve) for shape in sets)
        breaks = np.unique([*span, *[x for shape in sets for x in turns(shape, low, high)]])
        breadths = np.array([breadth_of(shape, span) for shape in sets])
        knots = _refine(sets, breaks, breadths, tolerance) if self.logarithmic else breaks
        fit = _parabolas if self.logarithmic else _lines
        start, end, bend = np.stack([fit(s, knots[:-1], knots[1:])[:3] for s in sets], axis=-1)
        change, tops = end - start, np.maximum(start, end)
        per_change = np.divide(1, change, out=np.zeros_like(change), where=abs(change) > 1e-300)
        bounds = np.searchsorted(knots, breaks)
        alive = np.maximum.reduceat(tops, bounds[:-1]) > (LOG_ZERO if self.logarithmic else 0)

        self.count = len(knots) - 1
        #: The first cell of each stretch in which no set turns, and then the count of cells.
        self.stretches = bounds.astype(float)
        #: The most sets that are alive in one stretch.
        self.depth = max(1, int(alive.sum(axis=1).max()))
        terms = np.argsort(~alive, kind="stable")[:, : self.depth]
        #: For each cell, `depth` terms that include all those that are alive in its stretch.
        self.alive = np.repeat(terms, np.diff(bounds), axis=0).astype(float).ravel()
        #: For each term, its greatest value in the tables, and its area over its greatest degree.
        self.peaks, self.breadths = tops.max(axis=0), breadths
        places = [(knots[:-1] - low) / (high - low) - 0.5, np.diff(knots) / (high - low)]
        self._places = np.stack(places, axis=-1).ravel()
        self._segments = np.stack([start, end, per_change, bend], axis=-1).ravel()

    def place(self, cell: Value) -> list[Value]:
        """Where a cell starts, and its width."""
        return load_row(self._places, cell * 2, 2)

    def segment(self, cell: Value, term: Value) -> Segment:
        *line, bend = load_row(self._segments, (cell * self.terms + term) * 4, 4)
        return Segment._make([*line, bend if self.logarithmic else 0.0])

    def passes(self, first: Value, last: Value, term: Value, level: Value) -> Value:
        """The place where a set passes a level, among the cells of a stretch."""
        starts_above = self.segment(first, term).start >= level

        def is_before(cell: Value) -> Value:
            return (self.segment(cell, term).start < level) ^ starts_above

        cell = last_where(is_before, first, last, int(np.diff(self.stretches).max()))
        (left, width), segment = self.place(cell), self.segment(cell, term)
        u = where(segment.end == level, 1.0, segment.reaches(segment.share(level)))
        return multiply_add(u, width, left)

    def degree(self, level: Value) -> Value:
        return exp(minimum(level, 0.0)) if self.logarithmic else level

    def level(self, degree: Value) -> Value:
        """A degree as the tables would hold it."""
        return maximum(log(maximum(degree, 0.0)), LOG_ZERO) if self.logarithmic else degree


def whole_moments(shape: FuzzySet, span: tuple[float, float]) -> tuple[float, float]:
    """The area and moment of a set within the span, in spans from its middle."""
    if isinstance(shape, Polyline) and not shape.is_long:
        return clipping.filled(clipping.bands_of(shape, span), 1.0)
    low, high = span
    knots = np.array([low, *shape.knots(low, high), high])
    nodes, weights = np.polynomial.legendre.leggauss(8)
    halves = np.diff(knots)[:, None] / 2
    x = knots[:-1, None] + halves * (1 + nodes)
    with np.errstate(all="ignore"):
        masses = shape.degree(x) * halves * weights / (high - low)
    return float(masses.sum()), float((masses * ((x - low) / (high - low) - 0.5)).sum())


@np.errstate(all="ignore")
def turns(shape: FuzzySet, low: float, high: float) -> list[float]:
    """The corners of a polyline, or the peaks and troughs of a curve."""
    if isinstance(shape, Polyline):
        return shape.knots(low, high)
    marks = np.unique(shape.landmarks())
    heights = np.maximum(shape.log_degree(marks), LOG_ZERO)
    trends = np.sign(np.diff(heights))
    found = []
    for i in np.flatnonzero(trends[:-1] != trends[1:]):
        upward, (left, best, right) = trends[i] - trends[i + 1], marks[i : i + 3]
        for _ in range(6):  # zoom in, and stay on the landmark unless another place is better
            near, step = np.append(best, np.linspace(left, right, 33)), (right - left) / 32
            best = near[np.argmax(upward * shape.log_degree(near))]
            left, right = max(left, best - step), min(right, best + step)
        found.append(best)
    return [x for x in found if low < x < high]


def breadth_of(shape: FuzzySet, span: tuple[float, float]) -> float:
    """A set's area over its greatest degree, in spans."""
    knots = np.unique([*span, *turns(shape, *span)])
    area = whole_moments(shape, span)[0]
    return area / np.exp(log_degrees(shape, knots[:-1], knots[1:]).max()) if area else 1.0


@np.errstate(all="ignore")
def log_degrees(
    shape: FuzzySet, left: np.ndarray, right: np.ndarray, shares: np.ndarray = _PROBES
) -> np.ndarray:
    """A row for each share of the way across some intervals, which hold no corners."""
    x = np.where(shares < 1, left + (right - left) * shares, right)
    return shape.log_degree(x) if isinstance(shape, Curve) else np.log(_on_edge(shape, left, x))


@np.errstate(all="ignore")
def degrees_across(
    shape: FuzzySet, left: np.ndarray, right: np.ndarray, shares: np.ndarray = _PROBES
) -> np.ndarray:
    """The same, as degrees. Those too faint to matter are zero."""
    if isinstance(shape, Polyline):
        return _on_edge(shape, left, np.where(shares < 1, left + (right - left) * shares, right))
    logs = log_degrees(shape, left, right, shares)
    return np.where(logs.max(axis=0) > LOG_NEGLIGIBLE, np.exp(logs), 0.0)


@np.errstate(all="ignore")
def _on_edge(shape: Polyline, left: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Degrees on the edge that runs on from `left`, exact at both of its ends."""
    corners, degrees = np.transpose(shape.corners)
    following = np.searchsorted(corners, left, side="right")
    a, b = np.maximum(following - 1, 0), np.minimum(following, len(corners) - 1)
    along = np.where(a < b, (x - corners[a]) / (corners[b] - corners[a]), 0)
    remaining = np.where(a < b, (corners[b] - x) / (corners[b] - corners[a]), 1)
    rise = degrees[b] - degrees[a]
    return np.where(along < 0.5, degrees[a] + rise * along, degrees[b] - rise * remaining)


def _lines(shape: FuzzySet, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    assert isinstance(shape, Polyline)
    return np.array([_on_edge(shape, left, left), _on_edge(shape, left, right), 0 * left])


@np.errstate(all="ignore")
def _parabolas(shape: FuzzySet, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The start, end and bend of a set's logarithm in each cell, and the error of that fit."""
    logs = log_degrees(shape, left, right)
    logs = np.where(logs.max(axis=0) > LOG_NEGLIGIBLE, np.maximum(logs, LOG_ZERO), LOG_ZERO)
    steep = abs(logs[-1] - logs[0]) > _STEEPEST
    start, end = np.where(steep, logs[2], logs[[0, -1]])
    bend = np.where(start == end, 0, np.clip(4 * (logs[2] - start) / (end - start) - 2, -1, 1))
    error = abs(Segment(start, end, None, bend).at(_PROBES) - logs).max(axis=0)
    return np.array([start, end, bend, np.minimum(error, 1)])


def _refine(
    sets: Sequence[FuzzySet], knots: np.ndarray, breadths: np.ndarray, tolerance: Tolerance
) -> np.ndarray:
    """Halve cells until every set fits its parabolas."""
    found, left, right, span = [knots], knots[:-1], knots[1:], knots[-1] - knots[0]
    while len(left):
        width, middle = (right - left) / span, (left + right) / 2
        misfit = np.zeros(len(left), dtype=bool)
        for shape, breadth in zip(sets, breadths, strict=True):
            start, end, _, error = _parabolas(shape, left, right)
            misfit |= error * np.minimum(width / breadth, np.maximum(width, 0.1)) > tolerance.area
            misfit |= error * width / tolerance.sideways > np.maximum(abs(end - start), 1e-13)
        misfit &= (width > 1e-15) & (left < middle) & (middle < right)
        found.append(middle[misfit])
        left, right = np.append(left[misfit], found[-1]), np.append(found[-1], right[misfit])
    return np.sort(np.concatenate(found))
