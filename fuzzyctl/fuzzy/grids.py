"""Rules that form a table: find the cell that holds the inputs, and read only its rules."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fuzzyctl.compiler.buffers import load, load_row
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, multiply_add, where
from fuzzyctl.fuzzy.families import MOST_WRITTEN_OUT, Sloped, as_row
from fuzzyctl.fuzzy.firing import Entry, Rows, Visit
from fuzzyctl.fuzzy.premises import Degrees, Sets
from fuzzyctl.fuzzy.rulebase import And, Is
from fuzzyctl.fuzzy.shapes import Polyline, last_reached

#: The range to which each variable is clamped, if it is.
Spans = Mapping[str, tuple[float, float] | None]

_MOST_VISITS = 256
_LARGEST_TABLE = 2**23
_LARGEST_INTERPOLATION = 2**20
_SPARSEST = 16  # cells for each rule
# Sums that vary more than this over the grid would lose digits when they are interpolated.
_GREATEST_CONTRAST = 100
# Coefficients are divided by a cell's width along every axis, and must stay far from overflow.
_MOST_DECADES = 150


class Axis(NamedTuple):
    variable: str
    terms: list[str]
    sets: list[Polyline]

    def window(self) -> tuple[int, list[float]]:
        """How many neighbouring terms can hold at once, and the points where that window moves."""
        ends = list(accumulate((shape.support[1] for shape in self.sets), max))
        starts = [shape.support[0] for shape in self.sets]
        for width in range(1, len(starts)):
            if all(start >= end for start, end in zip(starts[width:], ends, strict=False)):
                return width, ends[:-width]
        return len(starts), []

    def held(self, degrees: Degrees, width: int, first: Value) -> list[Value]:
        """The degrees in the window that starts at a term. Term i has the place i mod width."""
        kinds, rows = zip(*map(as_row, self.sets), strict=True)
        if len(rows) <= max(MOST_WRITTEN_OUT, 4 * width) or set(kinds) != {Sloped}:
            held = [degrees.of_clause(Is(self.variable, term)) for term in self.terms]
            return [sum(held[place::width]) for place in range(width)]
        table = Rows(np.array(rows)[_windows(len(rows), width)])
        found = table.read(first * (width * table.width), width)
        return [Sloped(*row).degree(degrees.point[self.variable]) for row in found]


def _windows(terms: int, width: int) -> np.ndarray:
    """For each window, the term in each of its places."""
    first = np.arange(terms - width + 1)[:, np.newaxis]
    return first + (np.arange(width) - first) % width


def _locate(x: Value, knots: Sequence[float], stride: float) -> tuple[Value, Value]:
    """The last knot that `x` has reached, or else the first, and its position times a stride."""
    if len(knots) > MOST_WRITTEN_OUT:
        position = last_reached(table := np.array(knots), x)
        return load(table, position), position * stride
    left, offset = knots[0], 0.0
    for position, knot in enumerate(knots[1:], start=1):
        left, offset = where(x >= knot, knot, left), where(x >= knot, position * stride, offset)
    return left, offset


class Grid(NamedTuple):
    """`rows` has a dimension for each axis, and then a rule's row: zeros where there is none."""

    axes: list[Axis]
    rows: np.ndarray
    entries: list[Entry]


def find_grids(entries: Sequence[Entry], sets: Sets) -> tuple[list[Grid], list[Entry]]:
    """The tables among some rules, and the rules that are in none."""
    cells: dict[tuple[str, ...], dict[tuple[str, ...], Entry]] = defaultdict(dict)
    is_line = cache(lambda variable, term: isinstance(sets.get(variable, {}).get(term), Polyline))
    others = []
    for entry in entries:
        parts = entry.premise.operands if isinstance(entry.premise, And) else [entry.premise]
        terms = {
            p.variable: p.term
            for p in parts
            if isinstance(p, Is) and not p.hedges and is_line(p.variable, p.term)
        }
        if len(terms) == len(parts) and not entry.is_traced:
            variables = tuple(sorted(terms))
            if (
                cells[variables].setdefault(tuple(map(terms.__getitem__, variables)), entry)
                is entry
            ):
                continue
        others.append(entry)
    grids = []
    for variables, rules in cells.items():
        columns = list(zip(*rules, strict=True))
        used = zip(variables, columns, strict=True)
        axes = [_axis(variable, column, sets[variable]) for variable, column in used]
        if math.prod(len(axis.terms) for axis in axes) <= _SPARSEST * len(rules):
            grids.append(_grid(axes, columns, list(rules.values())))
        else:
            others += rules.values()
    return grids, others


def _axis(variable: str, used: Sequence[str], sets: Any) -> Axis:
    terms = sorted(dict.fromkeys(used), key=lambda term: sets[term].support)
    return Axis(variable, terms, [sets[term] for term in terms])


def _grid(axes: list[Axis], columns: list[tuple[str, ...]], entries: list[Entry]) -> Grid:
    """`columns` has each entry's term on each axis."""
    rows = np.zeros([*(len(axis.terms) for axis in axes), len(entries[0].row)])
    places = [{term: place for place, term in enumerate(axis.terms)} for axis in axes]
    cells = [[place[term] for term in terms] for place, terms in zip(places, columns, strict=True)]
    rows[tuple(cells)] = [entry.row for entry in entries]
    return Grid(axes, rows, entries)


def _strides(cells: Sequence[int], cell_size: int) -> list[float]:
    return [float(cell_size * math.prod(cells[axis + 1 :])) for axis in range(len(cells))]


class Window:
    """Visits the few rules whose terms can hold together, under any norm."""

    @classmethod
    def over(cls, grid: Grid) -> Self | None:
        """None unless that is much less work than visiting every rule."""
        windows = [axis.window() for axis in grid.axes]
        visits = math.prod(width for width, _ in windows)
        size = visits * grid.rows.shape[-1] * math.prod(len(moves) + 1 for _, moves in windows)
        worthwhile = visits <= min(_MOST_VISITS, len(grid.entries) / 5) and size <= _LARGEST_TABLE
        return cls(grid, windows) if worthwhile else None

    def __init__(self, grid: Grid, windows: list[tuple[int, list[float]]]) -> None:
        self.axes, self.windows = grid.axes, windows
        self.visits = math.prod(width for width, _ in windows)
        picks = []
        for axis, (width, moves) in enumerate(windows):
            shape = [1] * (2 * len(windows))
            shape[axis], shape[len(windows) + axis] = len(moves) + 1, width
            picks.append(_windows(len(moves) + width, width).reshape(shape))
        self.rows = Rows(grid.rows[tuple(picks)])

    def fire(self, degrees: Degrees, visit: Visit, carry: Any) -> Any:
        cells = [len(moves) + 1 for _, moves in self.windows]
        strides = _strides(cells, self.visits * self.rows.width)
        start, places = 0.0, []
        for axis, (width, moves), stride in zip(self.axes, self.windows, strides, strict=True):
            x, knots = degrees.point[axis.variable], [-math.inf, *moves]
            start = start + _locate(x, knots, stride)[1]
            places.append(axis.held(degrees, width, _locate(x, knots, 1.0)[1]))
        for corner, row in zip(product(*places), self.rows.read(start, self.visits), strict=True):
            carry = visit(carry, reduce(degrees.both, corner), row)
        return carry


class Interpolation:
    """The sum of strength times row over a whole grid, in one visit of strength 1.

    Under the product, that sum is multilinear between the terms' corners. So each cell keeps the
    coefficients of a polynomial in the distances from its lowest corner.
    """

    visits = 1

    @classmethod
    def over(cls, grid: Grid, spans: Spans) -> Self | None:
        """None if a term jumps, if the first column nears zero, or if the table would not do."""
        knots = [_knots(axis, spans[axis.variable]) for axis in grid.axes]
        corners = 2 ** len(knots)
        size = corners * math.prod(map(len, knots))
        if not 0 < size <= _LARGEST_INTERPOLATION or corners > min(_MOST_VISITS, len(grid.entries)):
            return None
        if sum(len(axis.sets) for axis in grid.axes) * max(map(len, knots)) > _LARGEST_TABLE:
            return None
        if sum(abs(np.log10(np.diff(xs))).max(initial=0) for xs in knots) > _MOST_DECADES:
            return None
        sums = grid.rows
        for dimension, (axis, xs) in enumerate(zip(grid.axes, knots, strict=True)):
            held = np.array([shape.degree(xs) for shape in axis.sets]).T
            sums = np.moveaxis(np.tensordot(held, sums, (1, dimension)), 0, dimension)
        least, greatest = sums[..., 0].min(), sums[..., 0].max()
        if not least * _GREATEST_CONTRAST > greatest:
            return None
        return cls({axis.variable: spans[axis.variable] for axis in grid.axes}, knots, sums)

    def __init__(self, spans: Spans, knots: list[np.ndarray], sums: np.ndarray) -> None:
        self.spans, self.knots = spans, [xs.tolist() for xs in knots]
        count = len(knots)
        level = np.ptp(sums, axis=tuple(range(count))) <= 4e-15 * abs(sums[(0,) * count])
        self.level = [
            x if same else None for x, same in zip(sums[(0,) * count].tolist(), level, strict=True)
        ]
        # The last knot gets a cell of its own, so that every knot gives its value exactly.
        padded = np.pad(sums[..., ~level], [(0, 1)] * count + [(0, 0)], mode="edge")
        corners = sliding_window_view(padded, [2] * count, tuple(range(count)))
        cells = corners.copy()  # by cell, column and corner
        for axis, xs in enumerate(knots):
            ends = np.moveaxis(cells, (count + 1 + axis, axis), (0, -1))
            ends[1] = (ends[1] - ends[0]) / np.append(np.diff(xs), 1.0)
        self.table, self.width = cells.ravel(), cells.shape[count]

    def fire(self, degrees: Degrees, visit: Visit, carry: Any) -> Any:
        size = self.width * 2 ** len(self.knots)
        strides = _strides([len(xs) for xs in self.knots], size)
        start, distances = 0.0, []
        for (variable, span), xs, stride in zip(
            self.spans.items(), self.knots, strides, strict=True
        ):
            x = degrees.point[variable]
            x = x if span else clip(x, xs[0], xs[-1])
            left, offset = _locate(x, xs, stride)
            start = start + offset
            distances.append(x - left)
        values = load_row(self.table, start, size) if size else []
        unread = iter(values)
        return visit(
            carry, 1.0, [_blend(unread, distances) if x is None else x for x in self.level]
        )


def _blend(coefficients: Iterator[Value], distances: Sequence[Value]) -> Value:
    """Depth first, so that few values are held at once."""
    if not distances:
        return next(coefficients)
    low = _blend(coefficients, distances[1:])
    return multiply_add(_blend(coefficients, distances[1:]), distances[0], low)


def _knots(axis: Axis, span: tuple[float, float] | None) -> np.ndarray:
    """The corners of an axis within the span of its input; none if a term jumps there."""
    corners = sorted({x for shape in axis.sets for x, _ in shape.corners})
    low, high = span or (corners[0], corners[-1])
    for shape in axis.sets:
        for (x, before), (same, after) in pairwise(shape.corners):
            # A clamped input never gets beyond an edge that faces outwards at the end of its span.
            outside = span and (x <= low or x > high if after > before else x < low or x >= high)
            if x == same and not outside:
                return np.zeros(0)
    return np.unique([low, *(x for x in corners if low < x < high), high])
