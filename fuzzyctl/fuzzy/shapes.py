"""Membership functions: polylines, given by their corners, and the shapes by name."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.ops import clip, log, minimum, where
from fuzzyctl.fuzzy import curves
from fuzzyctl.fuzzy.arithmetic import last_where
from fuzzyctl.fuzzy.curves import Bell, Curve, Gaussian, Sigmoid, SigmoidDifference

# Rounding a slope up makes a degree exactly 1 at the top of its edge, once it is clipped.
_ROUND_UP = 1 + 2.0**-51
_MOST_CORNERS = 40


def edge_slope(foot: float, top: float) -> float:
    return _ROUND_UP / (top - foot)


@dataclass(frozen=True)
class Polyline:
    """Linear between its corners and level outside them. A vertical edge takes its top value."""

    corners: tuple[tuple[float, float], ...]

    @classmethod
    def through(cls, *corners: tuple[float, float]) -> Self:
        repeats = (False, *(a == b for a, b in pairwise(corners)))
        return cls(tuple(c for c, repeat in zip(corners, repeats, strict=True) if not repeat))

    @cached_property
    def is_long(self) -> bool:
        """Whether it is a table of samples, which is searched rather than written out."""
        return len(dict(self.corners)) == len(self.corners) > _MOST_CORNERS

    @cached_property
    def edges(self) -> list[tuple[float, float]]:
        """The foot and slope of each side of a ramp, triangle or trapezoid; else nothing."""
        if [y for _, y in self.corners] not in ([0, 1], [1, 0], [0, 1, 0], [0, 1, 1, 0]):
            return []
        return [_edge(a, b) for a, b in pairwise(self.corners) if a[1] != b[1]]

    def degree(self, x: Value) -> Value:
        if self.is_long:
            return _looked_up(x, *np.array(self.corners).T.copy())
        if self.edges:
            return under_edges(self.edges, x)
        result: Value = self.corners[0][1] + 0 * x
        for (left, before), (right, after) in pairwise(self.corners):
            if left < right:
                line = before + (after - before) * ((x - left) / (right - left))
                result = where(x > left, line, result)
            top = max(degree for corner, degree in self.corners if corner == right)
            result = where(x > right, after, where(x == right, top, result))
        return result

    def log_degree(self, x: Value) -> Value:
        return log(self.degree(x))

    @cached_property
    def support(self) -> tuple[float, float]:
        """The open interval outside which the degree is zero."""
        corners = self.corners
        positive = [i for i, (_, degree) in enumerate(corners) if degree > 0]
        if not positive:
            return corners[0][0], corners[0][0]
        first, last = positive[0], positive[-1]
        low = corners[first - 1][0] if first else -math.inf
        high = corners[last + 1][0] if last + 1 < len(corners) else math.inf
        return (
            min(low, math.nextafter(corners[first][0], -math.inf)),
            max(high, math.nextafter(corners[last][0], math.inf)),
        )

    @property
    def singleton(self) -> float | None:
        """Where the set stands, if it has no width."""
        (first, before), (last, after) = self.corners[0], self.corners[-1]
        return first if first == last and before == after == 0 else None

    def knots(self, low: float, high: float) -> list[float]:
        """Points that cut the set into pieces that are each smooth and gentle."""
        return [x for x, _ in self.corners if low < x < high]


def last_reached(xs: np.ndarray, x: Value) -> Value:
    """The position of the last of some ordered places that is not above `x`, or else 0."""
    return last_where(lambda at: load(xs, at) <= x, 0.0, len(xs) - 1.0, len(xs))


def _looked_up(x: Value, xs: np.ndarray, degrees: np.ndarray) -> Value:
    if not isinstance(x, Node):
        return np.interp(x, xs, degrees)
    x = clip(x, float(xs[0]), float(xs[-1]))
    cell, slopes = last_reached(xs, x), np.append(np.diff(degrees) / np.diff(xs), 0.0)
    return clip(load(degrees, cell) + load(slopes, cell) * (x - load(xs, cell)), 0.0, 1.0)


def _edge(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    rises = b[1] > a[1]
    if a[0] == b[0]:
        return a[0], math.inf if rises else -math.inf
    foot, top = (a[0], b[0]) if rises else (b[0], a[0])
    return foot, edge_slope(foot, top)


def under_edges(edges: Iterable[tuple[Value, Value]], x: Value) -> Value:
    """A degree, given `Polyline.edges`. Those that are traced must not be vertical."""

    def line(foot: Value, slope: Value) -> Value:
        if isinstance(slope, Node) or math.isfinite(slope):
            return (x - foot) * slope
        return where(x >= foot if slope > 0 else x <= foot, 1.0, 0.0)

    return clip(reduce(minimum, starmap(line, edges)), 0.0, 1.0)


FuzzySet = Polyline | Curve


def _in_order(*xs: float) -> None:
    if any(a > b for a, b in pairwise(xs)):
        raise ValueError(f"its points must be in order, not {', '.join(f'{x:g}' for x in xs)}")


def _positive(**values: float) -> None:
    for name, value in values.items():
        if value <= 0:
            raise ValueError(f"its {name} must be positive, not {value:g}")


def _not_level(*slopes: float) -> None:
    if 0 in slopes:
        raise ValueError("its slope must not be zero")


def _triangle(a: float, b: float, c: float) -> FuzzySet:
    _in_order(a, b, c)
    return Polyline.through((a, 0.0), (b, 1.0), (c, 0.0))


def _trapezoid(a: float, b: float, c: float, d: float) -> FuzzySet:
    _in_order(a, b, c, d)
    return Polyline.through((a, 0.0), (b, 1.0), (c, 1.0), (d, 0.0))


def _distinct(start: float, end: float) -> tuple[float, float]:
    if start == end:
        raise ValueError("its start and end must differ")
    return start, end


def _ramp(start: float, end: float) -> FuzzySet:
    _distinct(start, end)
    return Polyline.through(*sorted([(start, 0.0), (end, 1.0)]))


def _points(*flat: float) -> FuzzySet:
    xs, degrees = flat[::2], flat[1::2]
    _in_order(*xs)
    if not all(0 <= degree <= 1 for degree in degrees):
        raise ValueError("its degrees must lie between 0 and 1")
    return Polyline.through(*zip(xs, degrees, strict=True))


def _gaussian(center: float, sigma: float) -> FuzzySet:
    _positive(sigma=sigma)
    return Gaussian(center, sigma)


def _bell(center: float, width: float, slope: float) -> FuzzySet:
    _positive(width=width, slope=slope)
    return Bell(center, width, slope)


def _sigmoid(center: float, slope: float) -> FuzzySet:
    _not_level(slope)
    return Sigmoid(center, slope)


def _sigmoid_difference(center1: float, slope1: float, center2: float, slope2: float) -> FuzzySet:
    _not_level(slope1, slope2)
    return SigmoidDifference(center1, slope1, center2, slope2)


def _sigmoid_product(center1: float, slope1: float, center2: float, slope2: float) -> FuzzySet:
    _not_level(slope1, slope2)
    return curves.SigmoidProduct(center1, slope1, center2, slope2)


def _gaussian_product(center1: float, sigma1: float, center2: float, sigma2: float) -> FuzzySet:
    _positive(sigma1=sigma1, sigma2=sigma2)
    return curves.GaussianProduct(center1, sigma1, center2, sigma2)


def _pi_curve(a: float, b: float, c: float, d: float) -> FuzzySet:
    _in_order(a, b)
    _in_order(c, d)
    return curves.PiCurve(a, b, c, d)


def _cosine(center: float, width: float) -> FuzzySet:
    _positive(width=width)
    return curves.Cosine(center, width)


def _spike(center: float, width: float) -> FuzzySet:
    _positive(width=width)
    return curves.Spike(center, width)


#: Each builds a set from a term's arguments, or raises `ValueError` with what is wrong.
SHAPES: dict[str, Callable[..., FuzzySet]] = {
    "triangle": _triangle,
    "trapezoid": _trapezoid,
    "ramp": _ramp,
    "points": _points,
    "gaussian": _gaussian,
    "bell": _bell,
    "sigmoid": _sigmoid,
    "sigmoid_difference": _sigmoid_difference,
    "sigmoid_product": _sigmoid_product,
    "gaussian_product": _gaussian_product,
    "s_curve": lambda start, end: curves.SCurve(*_distinct(start, end)),
    "pi_curve": _pi_curve,
    "cosine": _cosine,
    "spike": _spike,
    "concave": lambda inflection, end: curves.Concave(*_distinct(inflection, end)),
    "arc": lambda start, end: curves.Arc(*_distinct(start, end)),
    "semi_ellipse": lambda start, end: curves.SemiEllipse(*_distinct(start, end)),
}
