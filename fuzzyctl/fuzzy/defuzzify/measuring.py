"""Measurements of a set within a span, from which the tables of the other modules are built."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fuzzyctl.compiler.single import margin
from fuzzyctl.fuzzy.defuzzify import clipping
from fuzzyctl.fuzzy.shapes import Curve, FuzzySet, Polyline

LOG_ZERO = -2000.0  # finite, so that differences of it are numbers
LOG_NEGLIGIBLE = -380.0  # beside 1e-150, the weakest strength
#: Shares of the way across a cell.
PROBES = np.linspace(0, 1, 5)[:, None]

#: From the ends of some cells and their widths in spans, which fail each of some tests.
Misfits = Callable[[np.ndarray, np.ndarray, np.ndarray], Iterator[np.ndarray]]


def gap_slack(is_exact: bool) -> float:
    """A bisector is midway between the places that have this much less and more than half of the
    area on their left. They lie on either side of a gap, if there is one."""
    return margin(1e-10, 1e-6) if is_exact else 1e-6


def turns_of(sets: Sequence[FuzzySet], span: tuple[float, float]) -> np.ndarray:
    """The ends of the span, and in order between them, each place where a set turns."""
    return np.unique([*span, *[x for shape in sets for x in _turns(shape, *span)]])


def halved(knots: np.ndarray, misfits: Misfits, most: float = math.inf) -> np.ndarray:
    """The knots, with cells halved until all fit, or until there are more than `most`."""
    found, left, right, span = [knots], knots[:-1], knots[1:], knots[-1] - knots[0]
    while len(left) and sum(map(len, found)) <= most:
        width, middle = (right - left) / span, (left + right) / 2
        splits = np.any(list(misfits(left, right, width)), axis=0)
        splits = splits & (width > 1e-15) & (left < middle) & (middle < right)
        found.append(middle[splits])
        left, right = np.append(left[splits], found[-1]), np.append(found[-1], right[splits])
    return np.sort(np.concatenate(found))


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
def _turns(shape: FuzzySet, low: float, high: float) -> list[float]:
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
    knots = turns_of([shape], span)
    area = whole_moments(shape, span)[0]
    return area / np.exp(log_degrees(shape, knots[:-1], knots[1:]).max()) if area else 1.0


@np.errstate(all="ignore")
def log_degrees(
    shape: FuzzySet, left: np.ndarray, right: np.ndarray, shares: np.ndarray = PROBES
) -> np.ndarray:
    """A row for each share of the way across some intervals, which hold no corners."""
    x = np.where(shares < 1, left + (right - left) * shares, right)
    return shape.log_degree(x) if isinstance(shape, Curve) else np.log(_on_edge(shape, left, x))


@np.errstate(all="ignore")
def degrees_across(
    shape: FuzzySet, left: np.ndarray, right: np.ndarray, shares: np.ndarray = PROBES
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
