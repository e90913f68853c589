"""What the rules conclude about one variable, as rows of numbers for an accumulator."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.ops import maximum
from fuzzyctl.fuzzy.accumulators import (
    MOST_POINTS_WRITTEN_OUT,
    Accumulator,
    Average,
    HeightLists,
    Heights,
    MergedAverage,
    PointHeights,
    SetHeights,
)
from fuzzyctl.fuzzy.formulas import MEMORIES, evaluate
from fuzzyctl.fuzzy.operators import AGGREGATES
from fuzzyctl.fuzzy.rulebase import Call, Expression, Inference, Name, Number, Variable
from fuzzyctl.fuzzy.shapes import FuzzySet
from fuzzyctl.fuzzy.terms import MovingPolyline, is_moving

if TYPE_CHECKING:
    from fuzzyctl.fuzzy.defuzzify.output_sets import OutputSets

# Sets that are being trained have no known corners, and so are integrated by sampling.
_SAMPLES_WHILE_TRAINING = 201


def slot(position: int) -> str:
    """The name of a number that was lifted out of a formula. No declared name has a line break."""
    return f"\n{position}"


class Conclusions:
    """The distinct conclusions about a variable, numbered, and the accumulator that suits them."""

    def __init__(
        self,
        variable: Variable,
        stated: Sequence[str | Expression],
        sets: Mapping[str, Any],
        constants: Mapping[str, Value],
        inference: Inference,
    ) -> None:
        self.variable, self.constants, self.inference = variable, constants, inference
        terms = {term.name: term for term in variable.terms}
        numbers: dict[Hashable, int] = {}
        #: A set, a number, a formula that reads variables, or a function of the strength.
        self.items: list[Any] = []
        self.number: dict[str | Expression, int] = {}
        for conclusion in dict.fromkeys(stated):
            if not isinstance(conclusion, str):
                item = self._point(conclusion)
            elif conclusion in sets and getattr(sets[conclusion], "singleton", None) is None:
                item = sets[conclusion]
            else:
                item = self._point(terms[conclusion].arguments[0])
            by_value = inference.merge == "values" and not isinstance(item, Node | FuzzySet)
            key = item if by_value else conclusion
            self.number[conclusion] = numbers.setdefault(key, len(numbers))
            if len(numbers) > len(self.items):
                self.items.append(item)
        self.are_sets = isinstance(self.items[0], FuzzySet)
        self.has_formulas = any(
            isinstance(item, Expression) or callable(item) for item in self.items
        )
        self._rule_counts = np.bincount([self.number[conclusion] for conclusion in stated]).tolist()

    def _point(self, expression: Expression) -> Any:
        return evaluate(expression, self.constants) if self._is_fixed(expression) else expression

    def _is_fixed(self, expression: Expression) -> bool:
        if isinstance(expression, Call):
            fixed_arguments = all(map(self._is_fixed, expression.arguments))
            return fixed_arguments and expression.function not in MEMORIES
        return isinstance(expression, Number) or expression.name in self.constants

    @cached_property
    def sets(self) -> "OutputSets":
        # Only now, since it is large and singletons do without it.
        from fuzzyctl.fuzzy.defuzzify.output_sets import OutputSets

        assert self.variable.range is not None
        moving = any(map(is_moving, self.items))
        samples = self.inference.samples or (_SAMPLES_WHILE_TRAINING if moving else None)
        return OutputSets(self.items, self.variable.range, self.inference, samples=samples)

    @cached_property
    def masses(self) -> list[tuple[Value, Any]]:
        """The area and first moment of each conclusion at full strength; a formula is its own."""
        if not self.are_sets:
            return [(1.0, item) for item in self.items]
        return [
            item.moments(*self.sets.span)
            if isinstance(item, MovingPolyline) and not self.inference.samples
            else self.sets.moments(number, 1.0)
            for number, item in enumerate(self.items)
        ]

    @cached_property
    def accumulator(self) -> Accumulator:
        implication, method = self.inference.implication, self.inference.defuzzify
        aggregate = self.inference.aggregate
        adds = aggregate == "sum" or (aggregate == "maximum" and max(self._rule_counts) == 1)
        if self.are_sets and method != "weighted_sum":
            if (implication, aggregate, method) == ("product", "sum", "centroid"):
                return Average(normalised=True)
            if aggregate == "maximum" or (implication, aggregate) == ("product", "sum"):
                return SetHeights(self.sets, AGGREGATES[aggregate])
            return HeightLists(self.sets, self._rule_counts)
        bounded = aggregate not in ("sum", "maximum")
        if method in ("centroid", "weighted_sum") and implication != "inverse":
            average, count = Average(normalised=method == "centroid"), len(self.items)
            if adds:
                return average
            if count > MOST_POINTS_WRITTEN_OUT:
                return MergedAverage(Heights(count, AGGREGATES[aggregate], bounded), average)
        points = [(a, m / maximum(a, 1e-300) if self.are_sets else m) for a, m in self.masses]
        return PointHeights(points, AGGREGATES[aggregate], bounded, method)

    def row(
        self, conclusion: str | Expression, weight: Value
    ) -> tuple[Hashable, tuple[Value, ...]]:
        """A rule's form and row. Formulas that differ only in their numbers have one form."""
        number = self.number[conclusion]
        if isinstance(self.accumulator, Average):
            return self._averaged(number, weight)
        is_merged = isinstance(self.accumulator, MergedAverage)
        form, row = self._averaged(number, 1.0) if is_merged else (None, ())
        return form, (weight, float(number), *row)

    def _averaged(self, number: int, weight: Value) -> tuple[Hashable, tuple[Value, ...]]:
        area, moment = self.masses[number]
        if not isinstance(moment, Expression):
            return None, (weight * area, weight * moment)
        row = [weight]
        return self._lift(moment, row), tuple(row)

    def _lift(self, expression: Expression, row: list[Value]) -> Expression:
        if self._is_fixed(expression):
            row.append(evaluate(expression, self.constants))
            return Name(slot(len(row) - 2))
        if not isinstance(expression, Call) or expression.function in MEMORIES:
            return expression
        arguments = expression.arguments
        negated = arguments[0] if expression.function == "negative" else None
        if (
            isinstance(negated, Call)
            and negated.function == "*"
            and self._is_fixed(negated.arguments[0])
        ):
            # `- 2*x` is `-2 * x`, so that the signs of coefficients make no forms of their own.
            factor, *others = negated.arguments
            return self._lift(Call("*", (Call("negative", (factor,)), *others)), row)
        return Call(expression.function, tuple([self._lift(part, row) for part in arguments]))
