"""The bisector of a sum of scaled sets, whose running area is the same sum of theirs."""

from collections.abc import Sequence

import numpy as np

from fuzzyctl.compiler.buffers import load_row
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import divide, maximum
from fuzzyctl.fuzzy.arithmetic import dot, last_where, trapezoid_share
from fuzzyctl.fuzzy.defuzzify.chords import Chords
from fuzzyctl.fuzzy.defuzzify.measuring import gap_slack


def bisector(chords: Chords, heights: Sequence[Value]) -> tuple[Value, Value]:
    """The place, and the whole area."""
    areas, (cells, count) = chords.cell_areas(), chords.start.shape
    before = np.cumsum(areas, axis=0) - areas
    changes = chords.width * (chords.end - chords.start)
    table = np.hstack([before, areas, changes, chords.left, chords.width]).ravel()
    total, size = dot(areas.sum(axis=0).tolist(), heights), 3 * count + 2

    def weighted(cell: Value, part: int) -> Value:
        return dot(load_row(table, cell * size + part * count, count), heights)

    def place_after(area: Value) -> Value:
        cell = last_where(lambda at: weighted(at, 0) < area, 0.0, cells - 1.0, cells)
        left, width = load_row(table, cell * size + 3 * count, 2)
        per_area = divide(1.0, maximum(weighted(cell, 1), 1e-300))
        left_over, change = area - weighted(cell, 0), weighted(cell, 2)
        return left + width * trapezoid_share(left_over * per_area, change * per_area)

    slack = total * gap_slack(chords.are_exact)
    return (place_after(total / 2 - slack) + place_after(total / 2 + slack)) / 2, total
