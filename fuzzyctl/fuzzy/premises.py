"""How strongly a premise holds: directly, or in logarithms where degrees would underflow."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

from fuzzyctl.compiler.buffers import Buffer, load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import exp, log, maximum, minimum, where
from fuzzyctl.fuzzy.operators import CONJUNCTIONS, DISJUNCTIONS, falls_short, hedged, log_hedged
from fuzzyctl.fuzzy.rulebase import And, Inference, Is, Not, Premise
from fuzzyctl.fuzzy.shapes import FuzzySet

Sets = Mapping[str, Mapping[str, FuzzySet]]

#: Strengths below the first are near underflow, and are scaled so that the greatest is the second.
FAINT, RESCALED = 1e-150, 1e-100
_TINY = math.log(1e-20)  # below this, a product of two degrees is nothing beside their sum


class Stored(NamedTuple):
    """A degree in a buffer. A loop can read many, where loading each would be slow to compile."""

    buffer: Buffer
    at: int


def loaded(degree: Value | Stored) -> Value:
    return load(*degree) if isinstance(degree, Stored) else degree


class Degrees:
    """The degrees of clauses at one point, whose coordinates are numbers, arrays or nodes.

    `given` has the degrees of any clauses that are worked out in some other way.
    """

    zero = 0.0
    hedged = staticmethod(hedged)

    def __init__(
        self,
        sets: Sets,
        point: Mapping[str, Value],
        inference: Inference,
        given: Mapping[Is, Value] | None = None,
    ) -> None:
        self.sets, self.point, self.inference = sets, point, inference
        self.known: dict[Is, Value | Stored] = dict(given or {})

    @staticmethod
    def of_degree(degree: Value) -> Value:
        return degree

    @staticmethod
    def of_shape(shape: FuzzySet, x: Value) -> Value:
        return shape.degree(x)

    @staticmethod
    def plus(a: Value, b: Value) -> Value:
        return a + b

    def of_clause(self, clause: Is) -> Value:
        if clause not in self.known:
            shape, x = self.sets[clause.variable][clause.term], self.point[clause.variable]
            self.known[clause] = self.hedged(self.of_shape(shape, x), clause.hedges)
        return loaded(self.known[clause])

    def of_premise(self, premise: Premise, degree: Callable[[Is], Value] | None = None) -> Value:
        """`degree` stands in for `of_clause`, and is asked from left to right."""
        if isinstance(premise, Is):
            return (degree or self.of_clause)(premise)
        if isinstance(premise, Not):
            return self.complement(self.of_premise(premise.operand, degree))
        combine = self.both if isinstance(premise, And) else self.either
        return reduce(combine, [self.of_premise(operand, degree) for operand in premise.operands])

    def complement(self, a: Value) -> Value:
        return 1 - a

    def both(self, a: Value, b: Value) -> Value:
        return CONJUNCTIONS[self.inference.conjunction](a, b)

    def either(self, a: Value, b: Value) -> Value:
        return DISJUNCTIONS[self.inference.disjunction](a, b)


class LogDegrees(Degrees):
    """The logarithms of the same degrees."""

    zero = -math.inf
    hedged = staticmethod(log_hedged)

    @staticmethod
    def of_degree(degree: Value) -> Value:
        return log(degree)

    @staticmethod
    def of_shape(shape: FuzzySet, x: Value) -> Value:
        return shape.log_degree(x)

    @staticmethod
    def plus(a: Value, b: Value) -> Value:
        least, greatest = minimum(a, b), maximum(a, b)
        return greatest + log(1 + _ratio(least, greatest))

    def complement(self, a: Value) -> Value:
        return log(1 - exp(a))

    def both(self, a: Value, b: Value) -> Value:
        least, greatest = minimum(a, b), maximum(a, b)
        match self.inference.conjunction:
            case "product":
                return a + b
            case "minimum":
                return least
            case "einstein":
                return a + b - log(1 + (1 - exp(a)) * (1 - exp(b)))
            case "hamacher":
                return least - log(1 + _ratio(least, greatest) - exp(least))
        return where(greatest >= 0, least, log(super().both(exp(a), exp(b))))

    def either(self, a: Value, b: Value) -> Value:
        least, greatest = minimum(a, b), maximum(a, b)
        match self.inference.disjunction:
            case "maximum":
                return greatest
            case "drastic":
                return where(least > -math.inf, 0.0, greatest)
            case "nilpotent":
                return where(falls_short(exp(a), exp(b)), greatest, 0.0)
        return where(greatest < _TINY, self.plus(a, b), log(super().either(exp(a), exp(b))))


def _ratio(least: Value, greatest: Value) -> Value:
    return exp(least - maximum(greatest, -1e300))
