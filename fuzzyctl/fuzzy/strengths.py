"""Strengths one rule at a time, for the rules that need more than the degrees of their inputs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, maximum
from fuzzyctl.fuzzy.activation import ACTIVATIONS
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.operators import AGGREGATES, hedged
from fuzzyctl.fuzzy.premises import Degrees, Sets
from fuzzyctl.fuzzy.rulebase import Block, Conclusion, Is, RuleBase
from fuzzyctl.fuzzy.terms import FormulaCurve


def hedges_strength(base: RuleBase, conclusion: Conclusion) -> bool:
    """Whether a conclusion has hedges that change its rule's strength, and not its set."""
    if not conclusion.hedges:
        return False
    variable = base.variable[conclusion.variable]
    inference, has_sets = base.inference_of(variable), any(term.shape for term in variable.terms)
    return inference.hedges == "strength" or inference.implication == "inverse" or not has_sets


class Strengths:
    """At one sample. Each is worked out when it is asked for, from the `values` known by then."""

    def __init__(self, base: RuleBase, sets: Sets, values: Mapping[str, Value]) -> None:
        self.base, self.sets, self.values = base, sets, values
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
        hedges = conclusion.hedges if hedges_strength(self.base, conclusion) else ()
        return hedged(self.of_rule(index), hedges)

    def _chosen(self, block: Block) -> dict[int, Value]:
        assert block.activation is not None
        members = [index for index, rule in enumerate(self.base.rules) if rule.block == block]
        choose, _ = ACTIVATIONS[block.activation.function]
        numbers = [evaluate(argument, {}) for argument in block.activation.arguments]
        chosen = choose([self._weighted(index, above=members[0]) for index in members], *numbers)
        return dict(zip(members, chosen, strict=True))

    def _weighted(self, index: int, above: int) -> Value:
        rule = self.base.rules[index]
        degrees = Degrees(self.sets, {}, self.base.inference_of(rule.block))
        degree = degrees.of_premise(rule.premise, lambda clause: self._of_clause(clause, above))
        if rule.weight is None:
            return degree
        return degree * maximum(evaluate(rule.weight, self.values), 0.0)

    def _of_clause(self, clause: Is, above: int) -> Value:
        variable = self.base.variable[clause.variable]
        if clause.concluded:
            aggregate = AGGREGATES[self.base.inference_of(variable).aggregate]
            heights = [
                self.of_conclusion(index, conclusion)
                for index, rule in enumerate(self.base.rules[:above])
                for conclusion in rule.conclusions
                if (conclusion.variable, conclusion.value) == (clause.variable, clause.term)
            ]
            return hedged(reduce(aggregate, heights or [0.0]), clause.hedges)
        shape, x = self.sets[clause.variable][clause.term], self.values[clause.variable]
        if isinstance(shape, FormulaCurve):
            shape = replace(shape, values=self.values)
        if variable.range and not variable.unbounded:
            x = clip(x, *variable.range)
        return hedged(shape.degree(x), clause.hedges)
