"""Integrate any aggregate by marching across its cells, from one kink to the next.

Where the aggregate is piecewise linear every kink is found, and the result is exact. Otherwise
a step that misses its error bound is halved, which also takes care of the kinks left over.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import load, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import (
    clip,
    divide,
    maximum,
    minimum,
    multiply_add,
    polynomial,
    where,
)
from fuzzyctl.compiler.single import margin
from fuzzyctl.compiler.trees import choose
from fuzzyctl.fuzzy.arithmetic import dot, trapezoid_share
from fuzzyctl.fuzzy.defuzzify.layers import Layer, Layers
from fuzzyctl.fuzzy.defuzzify.measuring import gap_slack
from fuzzyctl.fuzzy.implication import imply

_LINEAR_IMPLICATIONS = ("minimum", "product", "lukasiewicz", "drastic")
_LINEAR_AGGREGATES = ("maximum", "sum", "lukasiewicz", "drastic")
_ERROR, _FINE_ERROR = 3e-6, 1e-10  # of a step, as a share of the whole area
# Margins, in double and in float.
_ROUNDING = 1e-14, 1e-6
_SHORTEST_HALVED = 1e-9, 1e-5


class Quadrature(NamedTuple):
    """A crossing within `blind`, as a share of a step, is left in the step."""

    nodes: tuple[float, ...]
    weights: tuple[float, ...]
    blind: float


# No node lies at the very end of a step, where the aggregate may jump.
_GAUSS = Quadrature((0.5 - 12**-0.5, 0.5 + 12**-0.5), (0.5, 0.5), blind=1e-9)
_LOBATTO = Quadrature(
    (1e-9, 0.5 - math.sqrt(3 / 28), 0.5, 0.5 + math.sqrt(3 / 28), 1 - 1e-9),
    (1 / 20, 49 / 180, 16 / 45, 49 / 180, 1 / 20),
    blind=1e-3,
)
# Lobatto's rule less Simpson's, and a little of a third difference, in case they agree by chance.
_NULL_RULES = (
    (-7 / 60, 49 / 180, -14 / 45, 49 / 180, -7 / 60),
    (-0.003, 0.003 * math.sqrt(7 / 3), 0.0, -0.003 * math.sqrt(7 / 3), 0.003),
)


class Piece(NamedTuple):
    """A smooth stretch of the aggregate. It has no width if its step must be taken again."""

    cell: Value
    start: Value
    end: Value
    left: Value
    width: Value
    degrees: list[Value]  # at the nodes


class Line(NamedTuple):
    """Just after the start of a step, and the change over the whole step."""

    value: Value
    slope: Value


class March:
    """Steps that rise above `fine_above` are held to a far smaller error, for finding maxima."""

    def __init__(self, layers: Layers, fine_above: Value = math.inf) -> None:
        self.fine_above = fine_above
        self.layers, self.cells, inference = layers, layers.cells, layers.inference
        self.is_exact = (
            not self.cells.logarithmic
            and inference.implication in _LINEAR_IMPLICATIONS
            and inference.aggregate in _LINEAR_AGGREGATES
        )
        self.rule = _GAUSS if self.is_exact else _LOBATTO
        self._blind = max(self.rule.blind, margin(0.0, 1e-4))
        area = layers.fired.each(self._larger_area, 0.0)
        self._allowances = area * _ERROR, area * _FINE_ERROR
        # The corners of faint rules cannot matter, and there may be very many.
        faintest = area * where(fine_above < math.inf, _FINE_ERROR, _ERROR)
        self._corners = layers.corners(0.0 if self.is_exact else faintest)

    def moments(self) -> tuple[Value, Value]:
        levers = [node * weight for node, weight in zip(*self.rule[:2], strict=True)]

        def add(piece: Piece, totals: tuple[Value, Value]) -> tuple[Value, Value]:
            area, about_left = self._area(piece), dot(levers, piece.degrees) * piece.width
            moment = multiply_add(area, piece.left, about_left * piece.width)
            return totals[0] + area, totals[1] + moment

        return fold(
            lambda cell, totals: self.within(cell, add, totals), self.cells.count, (0.0, 0.0)
        )

    def bisector(self) -> tuple[Value, Value]:
        """The place, and the whole area."""

        def add_cell(cell: Value, carry: Any) -> Any:
            area = self.within(cell, lambda piece, area: area + self._area(piece), carry[0])
            return area, store(carry[1], cell + 1, area)

        total, before = fold(add_cell, self.cells.count, (0.0, zeros(self.cells.count + 1)))
        slack = gap_slack(is_exact=not self.cells.logarithmic)
        targets = [total * (0.5 - slack), total * (0.5 + slack)]

        def count_passed(cell: Value, counts: list[Value]) -> list[Value]:
            pairs = zip(counts, targets, strict=True)
            return [n + where(load(before, cell + 1) < target, 1.0, 0.0) for n, target in pairs]

        first, last = fold(count_passed, self.cells.count, [0.0, 0.0])
        return self._between(targets, first, last, load(before, first)), total

    def _area(self, piece: Piece) -> Value:
        return piece.width * dot(self.rule.weights, piece.degrees)

    def _larger_area(self, term: Value, height: Value, area: Value) -> Value:
        peak = self.cells.degree(load(self.cells.peaks, term))
        top = imply(self.layers.inference, term, height, peak)
        breadth = load(self.cells.breadths, term)
        if self.layers.inference.implication == "lukasiewicz":  # it leaves only the tip
            breadth = breadth * top
        return maximum(area, top * breadth)

    def within(self, cell: Value, visit: Callable[[Piece, Any], Any], initial: Any) -> Any:
        """Fold `visit(piece, carry)` over a cell, from left to right."""
        left, width = self.cells.place(cell)

        def step(_: Value, carry: Any) -> Any:
            start, reach, visited = carry
            end = self._next_kink(
                cell, start, 1.0 if self.is_exact else minimum(start + reach, 1.0)
            )
            places = _places(start, end, self.rule.nodes)
            degrees = self.layers.aggregate(cell, places)
            if not self.is_exact:
                error = (end - start) * width * self._roughness(cell, places, degrees)
                usual, fine = self._allowances
                allowance = where(reduce(maximum, degrees) > self.fine_above, fine, usual)
                end, reach = _judge(start, end, reach, error, allowance)
            place = multiply_add(start, width, left), (end - start) * width
            return end, reach, visit(Piece(cell, start, end, *place, degrees), visited)

        most = (self.layers.depth + 1) * (8 if self.is_exact else 400)
        return fold(step, most, (0.0, 1.0, initial), until=lambda carry: carry[0] >= 1)[2]

    def _roughness(self, cell: Value, places: list[Value], degrees: list[Value]) -> Value:
        views = [degrees]
        if self.layers.inference.aggregate == "lukasiewicz":  # its ceiling would hide a dip
            views.append(self.layers.aggregate(cell, places, "sum"))
        roughness = sum(abs(dot(rule, view)) for rule in _NULL_RULES for view in views)
        return roughness - margin(1e-9, 1e-6) * degrees[2]  # rounding is no reason to halve a step

    def _next_kink(self, cell: Value, start: Value, end: Value) -> Value:
        end = self._next_corner(cell, start, end)
        places = _places(start, end, (self.rule.nodes[0], self.rule.nodes[-1]))
        if self.layers.inference.aggregate == "maximum":
            share = self._overtaking(cell, places)
        elif self.layers.inference.aggregate == "lukasiewicz":
            total, ceiling = self._chord(self.layers.aggregate(cell, places, "sum")), Line(1.0, 0.0)
            share = _catching_up(*choose(total.value < 1, (total, ceiling), (ceiling, total)))
        else:
            return end
        crossing = multiply_add(share + self._blind, end - start, start)
        return minimum(maximum(crossing, start + margin(*_ROUNDING)), end)

    def _next_corner(self, cell: Value, start: Value, end: Value) -> Value:
        """The first place after `start` where the implication bends a layer, or else `end`."""
        if (corners := self._corners) is None:
            return end

        def in_layer(layer: Layer, end: Value) -> Value:
            segment = layer.segment

            def nearer(level: Value, nearest: Value) -> Value:
                share = segment.share(level)
                return minimum(where(share > segment.share_after(start), share, 1.0), nearest)

            corner = segment.reaches(corners.of_layer(layer, nearer, 1.0))
            return minimum(where(corner > start, corner, 1.0), end)

        return self.layers.over(cell, in_layer, end)

    def _overtaking(self, cell: Value, places: list[Value]) -> Value:
        """The share of a step after which its highest layer is overtaken."""

        def chord(layer: Layer) -> Line:
            return self._chord(self.layers.stack(lambda _, own: own, places, layer, places))

        def higher(layer: Layer, lead: Line) -> Line:
            line = chord(layer)
            return choose(line.value > lead.value, line, lead)

        def sooner(layer: Layer, share: Value) -> Value:
            return minimum(_catching_up(chord(layer), lead), share)

        lead = self.layers.over(cell, higher, Line(-math.inf, 0.0))
        return self.layers.over(cell, sooner, 1.0)

    def _chord(self, values: list[Value]) -> Line:
        first, last = self.rule.nodes[0], self.rule.nodes[-1]
        slope = (values[1] - values[0]) * (1 / (last - first))
        return Line(multiply_add(slope, self._blind - first, values[0]), slope)

    def _between(self, targets: list[Value], first: Value, last: Value, before: Value) -> Value:
        """Midway between the places, in some cells, that have two areas to their left."""

        def note(piece: Piece, carry: Any) -> Any:
            area, found = carry
            here = (area, piece.left, piece.width, piece.degrees)
            pairs = zip(targets, found, strict=True)
            return area + self._area(piece), [choose(area < t, here, kept) for t, kept in pairs]

        nowhere = (before, self.cells.place(first)[0], 0.0, [0.0] * len(self.rule.nodes))
        _, found = fold(
            lambda offset, carry: self.within(first + offset, note, carry),
            last - first + 1,
            (before, [nowhere, nowhere]),
        )
        places = [
            left + width * self._share_holding(divide(target - area, width), degrees)
            for target, (area, left, width, degrees) in zip(targets, found, strict=True)
        ]
        return (places[0] + places[1]) / 2

    def _share_holding(self, area: Value, degrees: list[Value]) -> Value:
        """How much of a piece of width 1 it takes to hold an area."""
        to_powers = np.linalg.inv(np.vander(self.rule.nodes, increasing=True))
        mean = dot(self.rule.weights, degrees)  # scaled by this, squares cannot underflow
        area, powers = (
            divide(area, mean),
            [divide(dot(row, degrees), mean) for row in to_powers.tolist()],
        )
        share = trapezoid_share(area, 2 - 2 * clip(powers[0], 0.0, 2.0))
        integral = [power / (n + 1) for n, power in enumerate(powers)]
        for _ in range(0 if self.is_exact else 3):  # Newton's method, from the trapezoid's answer
            excess = share * polynomial(share, integral) - area
            share = _share(share - divide(excess, maximum(polynomial(share, powers), 1e-3)))
        return share


def _judge(
    start: Value, end: Value, reach: Value, error: Value, allowance: Value
) -> tuple[Value, Value]:
    """How far a step gets, and how far the next may reach."""
    length = end - start
    fails = (error > allowance) & (length > margin(*_SHORTEST_HALVED))
    longer = where(32 * error <= allowance, maximum(reach, 2 * length), reach)
    return where(fails, start, end), where(fails, length / 2, longer)


def _places(start: Value, end: Value, nodes: Sequence[float]) -> list[Value]:
    return [multiply_add(end - start, node, start) for node in nodes]


def _catching_up(line: Line, lead: Line) -> Value:
    """The share of a step after which a line passes a higher one. Rounding alone does not count."""
    gap, gain = lead.value - line.value, line.slope - lead.slope
    passes = gain > multiply_add(abs(lead.value), margin(*_ROUNDING), gap)
    return where(passes, divide(gap, gain), 1.0)


def _share(ratio: Value) -> Value:
    """Between 0 and 1, even for NaN."""
    return minimum(maximum(ratio, 0.0), 1.0)
