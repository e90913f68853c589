"""An output's span cut into cells, in each of which every set is one simple, monotone segment.

Polylines are tabulated exactly. If there is a curve among the sets, the tables hold logarithms of
degrees as parabolas: these are exact for Gaussians, and keep their digits far out in any tail.
Places are measured in spans from the middle, and within a cell by `u`, from 0 to 1.
"""

from collections.abc import Iterator, Sequence
from functools import partial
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
from fuzzyctl.fuzzy.arithmetic import last_where
from fuzzyctl.fuzzy.defuzzify.measuring import (
    LOG_NEGLIGIBLE,
    LOG_ZERO,
    PROBES,
    breadth_of,
    degrees_across,
    halved,
    log_degrees,
    turns_of,
)
from fuzzyctl.fuzzy.shapes import Curve, FuzzySet

_STEEPEST = 500.0  # a greater change in a cell would cost its top some digits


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
        breaks = turns_of(sets, span)
        breadths = np.array([breadth_of(shape, span) for shape in sets])
        misfits = partial(_misfits, sets, breadths, tolerance)
        knots = halved(breaks, misfits) if self.logarithmic else breaks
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


def _lines(shape: FuzzySet, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.array([*degrees_across(shape, left, right, PROBES[::4]), 0 * left])


@np.errstate(all="ignore")
def _parabolas(shape: FuzzySet, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The start, end and bend of a set's logarithm in each cell, and the error of that fit."""
    logs = log_degrees(shape, left, right)
    logs = np.where(logs.max(axis=0) > LOG_NEGLIGIBLE, np.maximum(logs, LOG_ZERO), LOG_ZERO)
    steep = abs(logs[-1] - logs[0]) > _STEEPEST
    start, end = np.where(steep, logs[2], logs[[0, -1]])
    bend = np.where(start == end, 0, np.clip(4 * (logs[2] - start) / (end - start) - 2, -1, 1))
    error = abs(Segment(start, end, None, bend).at(PROBES) - logs).max(axis=0)
    return np.array([start, end, bend, np.minimum(error, 1)])


def _misfits(
    sets: Sequence[FuzzySet], breadths: np.ndarray, tolerance: Tolerance, *cells: np.ndarray
) -> Iterator[np.ndarray]:
    left, right, width = cells
    for shape, breadth in zip(sets, breadths, strict=True):
        start, end, _, error = _parabolas(shape, left, right)
        yield error * np.minimum(width / breadth, np.maximum(width, 0.1)) > tolerance.area
        yield error * width / tolerance.sideways > np.maximum(abs(end - start), 1e-13)
