"""Strengths one rule at a time, for the rules that need more than the degrees of their inputs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, exp, maximum, where
from fuzzyctl.fuzzy.activation import ACTIVATIONS
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.premises import Degrees, LogDegrees, Sets, log_sum
from fuzzyctl.fuzzy.rulebase import Block, Conclusion, Inference, Is, RuleBase, clauses
from fuzzyctl.fuzzy.shapes import Polyline
from fuzzyctl.fuzzy.terms import FormulaCurve, fuzzy_set, is_curved


def hedges_strength(base: RuleBase, conclusion: Conclusion) -> bool:
    """Whether a conclusion has hedges that change its rule's strength, and not its set."""
    if not conclusion.hedges:
        return False
    inference = base.inference_of(base.variable[conclusion.variable])
    by_choice = inference.hedges == "strength" or inference.implication == "inverse"
    return by_choice or point_height(base, conclusion) is not None


def point_height(base: RuleBase, conclusion: Conclusion) -> float | None:
    """The height of a conclusion that is a singleton or a formula; None for a set."""
    variable = base.variable[conclusion.variable]
    term = (
        base.terms[variable.name][conclusion.value] if isinstance(conclusion.value, str) else None
    )
    if term is None or term.shape is None:
        return term.height if term else 1.0
    shape = fuzzy_set(term, base.params, base.params, variable)
    if isinstance(shape, Polyline) and shape.singleton is not None:
        return max(degree for _, degree in shape.corners)
    return None


class Strengths:
    """At one sample. Each is worked out when it is asked for, from the `values` known by then."""

    def __init__(
        self, base: RuleBase, sets: Sets, values: Mapping[str, Value], kind: type[Degrees] = Degrees
    ) -> None:
        self.base, self.sets, self.values, self.kind = base, sets, values, kind
        self._known: dict[int, Value] = {}

    def of_rule(self, index: int) -> Value:
        """With its weight, and after its block's choice."""
        block = self.base.rules[index].block
        if index not in self._known:
            if block and block.activation:
                self._known |= self._chosen(block)
            else:
                self._known[index] = self._weighted(index, above=index)
        return self._known[index]

    def of_conclusion(self, index: int, conclusion: Conclusion) -> Value:
        """After any hedges on the strength, and the implication of a singleton's height."""
        strength, height = self._hedged(index, conclusion), point_height(self.base, conclusion)
        if height is None or height == 1:
            return strength
        owners = self.base.variable[conclusion.variable], self.base.rules[index].block
        implication = self.base.inference_of(*owners).implication
        return self._norms(conjunction=implication).both(strength, self.kind.of_degree(height))

    def has_sound_weight(self, index: int) -> Value:
        """A weight may be anything where its rule is silent."""
        weight = self.base.rules[index].weight
        if weight is None:
            return True
        is_silent = self._of_premise(index, above=index) <= self.kind.zero
        return (evaluate(weight, self.values) < math.inf) | is_silent

    def of_term(self, variable: str, term: str) -> Value:
        shape, x = self.sets[variable][term], self.values[variable]
        if isinstance(shape, FormulaCurve):
            shape = replace(shape, values=self.values)
        declared = self.base.variable[variable]
        if declared.range and not declared.unbounded:
            x = clip(x, *declared.range)
        return self.kind.of_shape(shape, x)

    def _norms(self, **norms: Any) -> Degrees:
        return self.kind({}, {}, Inference(**norms))

    def _hedged(self, index: int, conclusion: Conclusion) -> Value:
        hedges = conclusion.hedges if hedges_strength(self.base, conclusion) else ()
        return self.kind.hedged(self.of_rule(index), hedges)

    def _chosen(self, block: Block) -> dict[int, Value]:
        assert block.activation is not None
        members = self.base.blocks[block]
        tested = [
            c for i in members for c in clauses(self.base.rules[i].premise) if not c.concluded
        ]
        if self.kind is Degrees and any(is_curved(self.sets[c.variable][c.term]) for c in tested):
            # A rule that underflows may yet be chosen, or be all that its block has.
            logs = Strengths(self.base, self.sets, self.values, LogDegrees)
            return {index: exp(logs.of_rule(index)) for index in members}
        choose, _ = ACTIVATIONS[block.activation.function]
        numbers = [evaluate(argument, {}) for argument in block.activation.arguments]
        strengths = [self._weighted(index, above=members[0]) for index in members]
        return dict(zip(members, choose(self.kind, strengths, *numbers), strict=True))

    def _weighted(self, index: int, above: int) -> Value:
        degree, weight = self._of_premise(index, above), self.base.rules[index].weight
        if weight is None:
            return degree
        factor = self.kind.of_degree(maximum(evaluate(weight, self.values), 0.0))
        weighted = self._norms(conjunction="product").both(degree, factor)
        return where(degree > self.kind.zero, weighted, self.kind.zero)

    def _of_premise(self, index: int, above: int) -> Value:
        rule = self.base.rules[index]
        degrees = self.kind({}, {}, self.base.inference_of(rule.block))
        return degrees.of_premise(rule.premise, lambda clause: self._of_clause(clause, above))

    def _of_clause(self, clause: Is, above: int) -> Value:
        if not clause.concluded:
            return self.kind.hedged(self.of_term(clause.variable, clause.term), clause.hedges)
        aggregate = self.base.inference_of(self.base.variable[clause.variable]).aggregate
        adding = log_sum if self.kind is LogDegrees else add
        combine = adding if aggregate == "sum" else self._norms(disjunction=aggregate).either
        about = self.base.about.get(clause.variable, ())
        heights = [self._hedged(i, c) for i, c in about if i < above and c.value == clause.term]
        return self.kind.hedged(reduce(combine, heights or [self.kind.zero]), clause.hedges)
