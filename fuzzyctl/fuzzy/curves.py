"""Membership functions that are given by a formula."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, cos, exp, log, maximum, minimum, sqrt, where
from fuzzyctl.fuzzy.operators import extremely


@dataclass(frozen=True)
class Curve:
    """Gives `degree`, `log_degree` or both. Its fields may be traced."""

    support = (-math.inf, math.inf)
    singleton = None

    def log_degree(self, x: Value) -> Value:
        """The logarithm of the degree, which holds where the degree itself underflows."""
        return log(self.degree(x))

    def degree(self, x: Value) -> Value:
        return exp(self.log_degree(x))

    def landmarks(self) -> list[float]:
        """Places between which the curve is smooth and gentle."""
        raise NotImplementedError

    def knots(self, low: float, high: float) -> list[float]:
        return sorted(x for x in self.landmarks() if low < x < high)


def _around(center: float, scale: float, distances: Sequence[float]) -> list[float]:
    return [center + side * scale * distance for distance in distances for side in (-1, 1)]


def _logistic(z: Value) -> Value:
    return 1 / (1 + exp(-z))


def _log_logistic(z: Value) -> Value:
    # Short of 1 by too little for a sum to hold, a bell must still peak at its center alone.
    small = exp(-abs(z))
    return minimum(0.0, z) - where(small < 1e-5, small * (1 - small / 2), log(1 + small))


# Out to where a degree of 1e-150, the weakest strength that inference works with, is reached.
_GAUSSIAN_STEPS = [0.5 * i for i in range(55)]
_LOGISTIC_STEPS = [*(0.75 * i for i in range(8)), *range(6, 20, 2), *range(20, 350, 4)]


@dataclass(frozen=True)
class Gaussian(Curve):
    center: float
    sigma: float

    def log_degree(self, x: Value) -> Value:
        distance = (x - self.center) * (1 / self.sigma)
        return -0.5 * distance * distance

    def landmarks(self) -> list[float]:
        return _around(self.center, self.sigma, _GAUSSIAN_STEPS)


@dataclass(frozen=True)
class Bell(Curve):
    center: float
    width: float
    slope: float

    def _logit(self, x: Value) -> Value:
        return -2 * self.slope * log(abs(x - self.center) * (1 / self.width))

    def degree(self, x: Value) -> Value:
        return _logistic(self._logit(x))

    def log_degree(self, x: Value) -> Value:
        return _log_logistic(self._logit(x))

    def landmarks(self) -> list[float]:
        # A bell is a logistic curve in the logarithm of the distance from its centre.
        exponents = [z / (2 * self.slope) for z in _around(0, 1, _LOGISTIC_STEPS) if z > -20]
        if self.slope < 2:
            exponents = [0.4 * i for i in range(-25, 75)]
        distances = [math.exp(exponent) for exponent in exponents]
        return [self.center, *_around(self.center, self.width, distances)]


@dataclass(frozen=True)
class Sigmoid(Curve):
    center: float
    slope: float

    def degree(self, x: Value) -> Value:
        return _logistic(self.slope * (x - self.center))

    def log_degree(self, x: Value) -> Value:
        return _log_logistic(self.slope * (x - self.center))

    def landmarks(self) -> list[float]:
        return _around(self.center, 1 / self.slope, _LOGISTIC_STEPS)


@dataclass(frozen=True)
class SigmoidDifference(Curve):
    center: float
    slope: float
    other_center: float
    other_slope: float

    def log_degree(self, x: Value) -> Value:
        # σ(a) − σ(b) = σ(a) σ(−b) (1 − exp(b − a)), in which nothing cancels in the tails.
        one, other = self.slope * (x - self.center), self.other_slope * (x - self.other_center)
        a, b = maximum(one, other), minimum(one, other)
        return _log_logistic(a) + _log_logistic(-b) + log(1 - exp(b - a))

    def landmarks(self) -> list[float]:
        one, other = Sigmoid(self.center, self.slope), Sigmoid(self.other_center, self.other_slope)
        marks = one.landmarks() + other.landmarks()
        if self.slope != self.other_slope:
            offset = self.slope * self.center - self.other_slope * self.other_center
            marks.append(offset / (self.slope - self.other_slope))  # where the two cross
        return marks


@dataclass(frozen=True)
class SigmoidProduct(Curve):
    center: float
    slope: float
    other_center: float
    other_slope: float

    def log_degree(self, x: Value) -> Value:
        one, other = self.slope * (x - self.center), self.other_slope * (x - self.other_center)
        return _log_logistic(one) + _log_logistic(other)

    def landmarks(self) -> list[float]:
        one, other = Sigmoid(self.center, self.slope), Sigmoid(self.other_center, self.other_slope)
        return one.landmarks() + other.landmarks()


@dataclass(frozen=True)
class GaussianProduct(Curve):
    """The left half of one Gaussian times the right half of another."""

    center: float
    sigma: float
    other_center: float
    other_sigma: float

    def _halves(self) -> tuple[Gaussian, Gaussian]:
        return Gaussian(self.center, self.sigma), Gaussian(self.other_center, self.other_sigma)

    def log_degree(self, x: Value) -> Value:
        left, right = self._halves()
        return left.log_degree(minimum(x, left.center)) + right.log_degree(maximum(x, right.center))

    def landmarks(self) -> list[float]:
        return [x for half in self._halves() for x in half.landmarks()]


@dataclass(frozen=True)
class Spike(Curve):
    center: float
    width: float

    def log_degree(self, x: Value) -> Value:
        return -abs(x - self.center) * (10 / self.width)

    def landmarks(self) -> list[float]:
        return _around(self.center, self.width / 10, _LOGISTIC_STEPS)


@dataclass(frozen=True)
class Concave(Curve):
    inflection: float
    end: float

    def degree(self, x: Value) -> Value:
        return 1 / (1 + maximum(0.0, (self.end - x) * (1 / (self.end - self.inflection))))

    def landmarks(self) -> list[float]:
        return _around(self.end, self.end - self.inflection, [1.5**i - 1 for i in range(70)])


def across(start: float, end: float) -> list[float]:
    """Landmarks from one place to another, crowded at both, and one beyond each."""
    near = [2.0**-i for i in range(4, 24, 2)]
    shares = [-1, *near, *(i / 8 for i in range(1, 8)), *(1 - share for share in near), 2]
    return [start, end, *(start + (end - start) * share for share in shares)]


def _progress(x: Value, start: Value, end: Value) -> Value:
    return clip((x - start) / (end - start), 0.0, 1.0)


@dataclass(frozen=True)
class _Flank(Curve):
    start: float
    end: float

    def landmarks(self) -> list[float]:
        return across(self.start, self.end)


class SCurve(_Flank):
    def degree(self, x: Value) -> Value:
        return extremely(_progress(x, self.start, self.end))


class Arc(_Flank):
    def degree(self, x: Value) -> Value:
        share = _progress(x, self.start, self.end)
        return sqrt(share * (2 - share))


class SemiEllipse(_Flank):
    def degree(self, x: Value) -> Value:
        share = _progress(x, self.start, self.end)
        return 2 * sqrt(share * (1 - share))


@dataclass(frozen=True)
class PiCurve(Curve):
    a: float
    b: float
    c: float
    d: float

    def degree(self, x: Value) -> Value:
        # Measured from the top, so that a vertical edge takes its top value.
        left = (self.b - x) / maximum(self.b - self.a, 1e-100)
        right = (x - self.c) / maximum(self.d - self.c, 1e-100)
        return extremely(1 - clip(left, 0.0, 1.0)) * extremely(1 - clip(right, 0.0, 1.0))

    def landmarks(self) -> list[float]:
        return [*across(self.a, self.b), *across(self.c, self.d), *across(self.a, self.d)]


@dataclass(frozen=True)
class Cosine(Curve):
    center: float
    width: float

    def degree(self, x: Value) -> Value:
        distance = abs(x - self.center) / self.width
        root = cos(math.pi * distance)
        return where(distance < 0.5, root * root, 0.0)

    def landmarks(self) -> list[float]:
        return across(self.center - self.width / 2, self.center + self.width / 2)
