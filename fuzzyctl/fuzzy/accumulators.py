"""What is kept while an output's rules fire, and how it then becomes a value."""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, load_row, size, store, zeros
from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import divide, maximum, minimum, multiply_add, where
from fuzzyctl.fuzzy.operators import Norm
from fuzzyctl.fuzzy.rulebase import Expression
from fuzzyctl.fuzzy.singletons import Points, defuzzify_points, weigh

if TYPE_CHECKING:
    from fuzzyctl.fuzzy.defuzzify.output_sets import OutputSets

#: The value of a conclusion's formula, given the numbers that were lifted out of it.
Compute = Callable[[Expression, Sequence[Value]], Value]

_TERMS_IN_REGISTERS = 16
MOST_POINTS_WRITTEN_OUT = 64


class Accumulator:
    """A row starts with the rule's weight. Rules with one `form` have rows of one meaning."""

    def start(self, visits: int, loops: bool) -> Any:
        """The first carry, for so many visits, some of them in a loop or not."""
        raise NotImplementedError

    def add(self, form: Any, compute: Compute, carry: Any, strength: Value, row: Any) -> Any:
        raise NotImplementedError

    def strength(self, carry: Any) -> Value:
        """A measure of how strongly the rules have fired."""
        raise NotImplementedError

    def clear(self, carry: Any) -> Any:
        """As at the start, but with the same buffers."""
        raise NotImplementedError

    def finish(self, carry: Any, compute: Compute) -> tuple[Value, Value]:
        """The output's value, and whether any rule fired."""
        raise NotImplementedError


class Average(Accumulator):
    """Two sums. A row is a mass and a moment, or a weight and the numbers of a formula."""

    def __init__(self, normalised: bool) -> None:
        self.normalised = normalised

    def start(self, visits: int, loops: bool) -> Any:
        return 0.0, 0.0

    def add(self, form: Hashable, compute: Any, carry: Any, strength: Value, row: Any) -> Any:
        mass, moment = carry
        if form is None:
            return multiply_add(strength, row[0], mass), multiply_add(strength, row[1], moment)
        height = strength * row[0]
        return mass + height, moment + weigh(height, compute(form, row[1:]))

    def strength(self, carry: Any) -> Value:
        return carry[0]

    def clear(self, carry: Any) -> Any:
        return 0.0, 0.0

    def finish(self, carry: Any, compute: Compute) -> tuple[Value, Value]:
        mass, moment = carry
        return divide(moment, mass) if self.normalised else moment, mass > 0


class Heights(Accumulator):
    """A height for each conclusion. A row is a weight and the number of a conclusion."""

    def __init__(self, count: int, aggregate: Norm, bounded: bool) -> None:
        self.count, self.aggregate, self.bounded = count, aggregate, bounded

    def start(self, visits: int, loops: bool) -> Any:
        return (
            zeros(self.count) if loops or self.count > _TERMS_IN_REGISTERS else [0.0] * self.count
        )

    def add(self, form: Any, compute: Compute, carry: Any, strength: Value, row: Any) -> Any:
        height, term = strength * row[0], row[1]
        if self.bounded:
            height = minimum(height, 1.0)
        if not isinstance(carry, list):
            return store(carry, term, self.aggregate(load(carry, term), height))
        heights = list(carry)
        for number in range(self.count) if isinstance(term, Node) else [int(term)]:
            own, before = where(term == number, height, 0.0), heights[number]
            first = not isinstance(before, Node) and before == 0
            heights[number] = own if first else self.aggregate(before, own)
        return heights

    def strength(self, carry: Any) -> Value:
        if isinstance(carry, list):
            return reduce(maximum, carry)
        return fold(lambda term, greatest: maximum(load(carry, term), greatest), self.count, 0.0)

    def clear(self, carry: Any) -> Any:
        return [0.0] * self.count if isinstance(carry, list) else _cleared(carry)


class MergedAverage(Accumulator):
    """An `Average` of very many conclusions, to which each rule adds what its own gains in height.

    A row is a weight and the number of a conclusion, and then the `Average`'s row for it.
    """

    def __init__(self, heights: Heights, average: Average) -> None:
        self.heights, self.average = heights, average

    def start(self, visits: int, loops: bool) -> Any:
        return self.heights.start(visits, loops=True), self.average.start(visits, loops)

    def add(self, form: Any, compute: Compute, carry: Any, strength: Value, row: Any) -> Any:
        before = load(carry[0], row[1])
        heights = self.heights.add(form, compute, carry[0], strength, row)
        gain = load(heights, row[1]) - before
        return heights, self.average.add(form, compute, carry[1], gain, row[2:])

    def strength(self, carry: Any) -> Value:
        return self.average.strength(carry[1])

    def clear(self, carry: Any) -> Any:
        return self.heights.clear(carry[0]), self.average.clear(carry[1])

    def finish(self, carry: Any, compute: Compute) -> tuple[Value, Value]:
        return self.average.finish(carry[1], compute)


class SetHeights(Heights):
    def __init__(self, sets: "OutputSets", aggregate: Norm) -> None:
        super().__init__(len(sets.sets), aggregate, bounded=False)
        self.sets = sets

    def finish(self, carry: Any, compute: Compute) -> tuple[Value, Value]:
        return self.sets.from_terms([load(carry, term) for term in range(self.count)])


class PointHeights(Heights):
    """Each conclusion is a formula, a function of its height or a number, and has an area."""

    def __init__(
        self, points: Sequence[tuple[Value, Any]], aggregate: Norm, bounded: bool, method: str
    ) -> None:
        super().__init__(len(points), aggregate, bounded)
        self.points, self.method = points, method

    def finish(self, carry: Any, compute: Compute) -> tuple[Value, Value]:
        def value_of(term: int, point: Any) -> Value:
            if isinstance(point, Expression):
                return compute(point, ())
            return point(load(carry, term)) if callable(point) else point

        rows = [(value_of(term, x), area, term) for term, (area, x) in enumerate(self.points)]
        are_fixed = not any(isinstance(x, Node) for row in rows for x in row)
        loops = are_fixed and self.count > MOST_POINTS_WRITTEN_OUT
        rows = sorted(rows) if are_fixed else rows
        table = np.ravel(rows) if loops else None

        def read(at: Any) -> tuple[Value, Value]:
            value, area, term = load_row(table, 3 * at, 3) if loops else rows[at]
            return value, load(carry, term) * area

        return defuzzify_points(self.method, Points(read, self.count, are_fixed, loops))


class HeightLists(Accumulator):
    """For each set, the heights of the rules that fire, where these do not merge."""

    def __init__(self, sets: "OutputSets", rules: Sequence[int]) -> None:
        """`rules` tells how many conclude each set."""
        self.sets, self.rules = sets, rules

    def start(self, visits: int, loops: bool) -> Any:
        # A rule that does not fire is written too, after the end of its list.
        self._ends = np.cumsum([0.0, *np.minimum(self.rules, visits) + 1])
        self._most = min(sum(self.rules), visits)
        return zeros(int(self._ends[-1])), zeros(len(self.rules)), 0.0

    def add(self, form: Any, compute: Compute, carry: Any, strength: Value, row: Any) -> Any:
        (heights, counts, greatest), height, term = carry, strength * row[0], row[1]
        count = load(counts, term)
        heights = store(heights, load(self._ends, term) + count, height)
        counts = store(counts, term, count + where(height > 0, 1.0, 0.0))
        return heights, counts, maximum(greatest, height)

    def strength(self, carry: Any) -> Value:
        return carry[2]

    def clear(self, carry: Any) -> Any:
        return carry[0], _cleared(carry[1]), 0.0

    def finish(self, carry: Any, compute: Compute) -> tuple[Value, Value]:
        return self.sets.from_lists(carry[0], self._ends[:-1], carry[1], self._most)


def _cleared(buffer: Buffer) -> Buffer:
    return fold(lambda at, into: store(into, at, 0.0), size(buffer), buffer)
