"""Solving a forward model for the input that gives a wanted output, inside a formula."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import clip, divide, where
from fuzzyctl.compiler.trees import choose
from fuzzyctl.simulation.checks import Span

_CELLS = 16
_REFINEMENTS = 20
_PRECISION = 1e-5  # of the input's range, for the last step, which leaves a far smaller error

#: From an input to the model's output less the wanted one.
Miss = Callable[[Value], Value]


class _Point(NamedTuple):
    u: Value
    miss: Value


class _Cell(NamedTuple):
    """`distance` is that of a solution between the two points, or infinite if they have none."""

    inner: _Point
    outer: _Point
    distance: Value


def solve_linear(miss: Miss, last: Value, limits: Span) -> Value:
    here = miss(last)
    slope = miss(last + 1) - here
    return clip(last - where(slope != 0, divide(here, slope), 0.0), *limits)


def solve(miss: Miss, last: Value, limits: Span) -> Value:
    """The solution nearest to `last`; if there is none, the input that misses least.

    The search spreads from `last` a cell at a time, so it is short while the input moves little.
    """
    width = limits[1] - limits[0]

    def widen(_: Value, search: Any) -> Any:
        edges, best, closest = search
        wider = []
        for edge, direction in zip(edges, (-1, 1), strict=True):
            u = clip(edge.u + direction * width / _CELLS, *limits)
            point = _Point(u, miss(u))
            crossed = edge.miss * point.miss <= 0
            distance = where(crossed, abs(_crossing(edge, point) - last), math.inf)
            best = choose(distance < best.distance, _Cell(edge, point, distance), best)
            closest = choose(abs(point.miss) < abs(closest.miss), point, closest)
            wider.append(point)
        return wider, best, closest

    def settled(search: Any) -> Value:
        (left, right), best, _ = search
        return (best.distance < math.inf) | (right.u - left.u >= width)

    here = _Point(last, miss(last))
    start = [here, here], _Cell(here, here, math.inf), here
    _, best, closest = fold(widen, _CELLS + 1, start, until=settled)
    ends = choose(best.distance < math.inf, (best.inner, best.outer), (closest, closest))
    return _refine(miss, ends, _PRECISION * width)


def _refine(miss: Miss, ends: tuple[_Point, _Point], precision: float) -> Value:
    """False position, after Anderson and Björck: an end that stays put has its miss shrunk."""

    def narrow(_: Value, ends: Any) -> Any:
        older, newer = ends
        u = _crossing(older, newer)
        point = _Point(u, miss(u))
        left = divide(point.miss, newer.miss)
        shrunk = _Point(older.u, where(left < 1, 1 - left, 0.5) * older.miss)
        return choose(left > 0, shrunk, newer), point

    def settled(ends: Any) -> Value:
        return abs(_crossing(*ends) - ends[1].u) <= precision

    return _crossing(*fold(narrow, _REFINEMENTS, ends, until=settled))


def _crossing(a: _Point, b: _Point) -> Value:
    return b.u + (a.u - b.u) * where(a.miss != b.miss, divide(b.miss, b.miss - a.miss), 0.0)
