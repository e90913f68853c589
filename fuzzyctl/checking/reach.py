"""The values that an output can really take."""

import math
import time
from typing import Literal, NamedTuple

import numpy as np

from fuzzyctl.checking.findings import Point
from fuzzyctl.checking.surface import Span, Surface
from fuzzyctl.fuzzy.accumulators import Average
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model

_TOLERANCE = 1e-3  # of the output's spread


class Reach(NamedTuple):
    """The output takes `low` and `high` at the witnesses, and provably stays within `bounds`."""

    low: float
    high: float
    at_low: Point
    at_high: Point
    bounds: Span
    verdict: Literal["proved", "undecided"]

    def __str__(self) -> str:
        if self.low > self.high:
            return "no value at any input that was tried"
        reached = f"{self.low:.6g} to {self.high:.6g}"
        if self.verdict == "proved":
            return f"{reached}, and no further (proved)"
        return f"{reached}, and at most {self.bounds[0]:.6g} to {self.bounds[1]:.6g}"


def reach(surface: Surface, name: str) -> Reach:
    slack, limits = _TOLERANCE * surface.spread(name), _limits(surface.model, name)
    low, at_low, least = _extreme(surface, name, -1, -limits[0], slack)
    high, at_high, most = _extreme(surface, name, 1, limits[1], slack)
    is_tight = low <= high and max(low - least, most - high) <= 1.001 * slack
    return Reach(low, high, at_low, at_high, (least, most), "proved" if is_tight else "undecided")


def averaged_points(model: FuzzyModel, name: str) -> list[float]:
    """The fixed points of which a variable is a mean, if it is one."""
    if name not in model.engine.output_rules:
        return []
    found = model.engine.output_rules[name].conclusions
    is_mean = isinstance(found.accumulator, Average) or not found.are_sets
    if not is_mean or found.has_formulas or found.inference.defuzzify == "weighted_sum":
        return []
    return [moment / area for area, moment in found.masses if area > 0]


def _limits(model: Model, name: str) -> Span:
    """A mean lies among its points, which interval bounds are slow to see."""
    if not (isinstance(model, FuzzyModel) and (points := averaged_points(model, name))):
        return -math.inf, math.inf
    default = model.base.variable[name].default
    ends = np.array([*np.clip(points, *model.engine.spans[name] or (None, None)), default], float)
    return np.nanmin(ends), np.nanmax(ends)


def _extreme(
    surface: Surface, name: str, sign: int, limit: float, slack: float
) -> tuple[float, Point, float]:
    """The furthest value in one direction, its witness, and a bound. All are kept times `sign`."""
    best, witness, bound = -math.inf, surface.lows[:, 0], -math.inf
    waiting = np.array([limit])  # a bound for each box in the search's queue

    def improve(points: np.ndarray) -> np.ndarray:
        nonlocal best, witness
        values = np.fmax(sign * surface.values(points)[name], -math.inf)
        if values.max() > best:
            best, witness = float(values.max()), points[:, values.argmax()]
        return np.zeros(len(values), bool)

    def settled(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        nonlocal bound, waiting
        interval = surface.bounds_over(lows, highs)[name]
        ends = np.minimum(interval.high if sign > 0 else -interval.low, waiting[: lows.shape[1]])
        done = ends <= best + slack
        bound = ends[done].max(initial=bound)
        waiting = np.concatenate([waiting[len(ends) :], ends[~done], ends[~done]])
        return done

    improve(surface.samples)
    if limit > best + slack:
        deadline = time.monotonic() + surface.seconds / 10
        surface.search(surface.lows, surface.highs, settled, improve, deadline)
    return sign * best, surface.named(witness), sign * float(waiting.max(initial=max(bound, best)))
