"""The area and moment of a union of scaled curves, by a quadrature that is laid out in advance.

Where one set overtakes another, Gauss's two points err by the cell's width times the sets' change
across it. Cells are made so narrow that this cannot matter, and so no crossing need be found.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fuzzyctl.compiler.buffers import load_row
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import maximum, multiply_add
from fuzzyctl.fuzzy.cells import log_degrees, turns, whole_moments
from fuzzyctl.fuzzy.shapes import FuzzySet

# Each as a share of a set's area: width times change, and Gauss's rule less Simpson's.
_MOST_CHANGE, _MOST_ROUGHNESS = 5e-4, 1e-7
_MOST_DEGREES = 24_000  # past this, marching is the cheaper way
_NODES = np.array([[0.5 - 12**-0.5], [0.5 + 12**-0.5]])
_PROBES = np.vstack([[0.0], _NODES[0], [0.5], _NODES[1], [1.0]])
_NULL_RULE = np.array([-1 / 6, 1 / 2, -2 / 3, 1 / 2, -1 / 6])


def table_of(sets: Sequence[FuzzySet], span: tuple[float, float]) -> np.ndarray | None:
    """For each node, its place and each set's weighted degree; or None if they are too many."""
    knots, (low, high) = _knots(sets, span), span
    if knots is None:
        return None
    left, right = knots[:-1], knots[1:]
    widths = (right - left) / (high - low)
    places = (left - low) / (high - low) - 0.5 + widths * _NODES
    masses = [np.exp(log_degrees(shape, left, right, _NODES)) * widths / 2 for shape in sets]
    return np.array([places, *masses]).T.ravel()


def union_moments(table: np.ndarray, heights: Sequence[Value]) -> tuple[Value, Value]:
    width = len(heights) + 1

    def add_cell(cell: Value, totals: tuple[Value, Value]) -> tuple[Value, Value]:
        row = load_row(table, cell * (2 * width), 2 * width)
        for place, *masses in (row[:width], row[width:]):
            mass = reduce(maximum, [h * m for h, m in zip(heights, masses, strict=True)])
            totals = totals[0] + mass, multiply_add(mass, place, totals[1])
        return totals

    return fold(add_cell, len(table) // (2 * width), (0.0, 0.0))


def _knots(sets: Sequence[FuzzySet], span: tuple[float, float]) -> np.ndarray | None:
    areas = [whole_moments(shape, span)[0] or np.inf for shape in sets]
    knots = np.unique([*span, *[x for shape in sets for x in turns(shape, *span)]])
    while 2 * len(knots) * len(sets) <= _MOST_DEGREES:
        left, right = knots[:-1], knots[1:]
        excess, widths = np.zeros(len(left)), (right - left) / (span[1] - span[0])
        for shape, area in zip(sets, areas, strict=True):
            masses = np.exp(log_degrees(shape, left, right, _PROBES)) * widths / area
            excess = np.maximum(excess, np.ptp(masses, axis=0) / _MOST_CHANGE)
            excess = np.maximum(excess, abs(_NULL_RULE @ masses) / _MOST_ROUGHNESS)
        if excess.max() <= 1:
            return knots
        # A cell that is nearly narrow enough is cut just as often as it needs.
        parts = np.where(excess < 50, np.ceil(np.sqrt(1.2 * excess)), 2)
        cuts = [
            np.linspace(left[i], right[i], int(parts[i]) + 1) for i in np.flatnonzero(excess > 1)
        ]
        knots, before = np.unique(np.concatenate([knots, *cuts])), knots
        if len(knots) == len(before):
            break
    return None
