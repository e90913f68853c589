"""The strengths of the rules that need more than the degrees of their inputs.

Such a rule has an activation, a weight that varies, or a test of what other rules conclude. A few
are written out, and many share a loop that leaves their strengths in a buffer.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import Any

from fuzzyctl.compiler.buffers import Buffer, buffer_of, load, store, zeros
from fuzzyctl.compiler.graph import Value, active
from fuzzyctl.compiler.ops import clip, exp, maximum, where
from fuzzyctl.fuzzy.activation import ACTIVATIONS, mapped
from fuzzyctl.fuzzy.firing import MOST_UNROLLED, Entry, Listed
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.premises import Degrees, LogDegrees, Sets, Stored, loaded
from fuzzyctl.fuzzy.rulebase import (
    Block,
    Conclusion,
    Inference,
    Is,
    RuleBase,
    clauses,
    distinct_clauses,
)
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
        self._known: dict[int, Value | Stored] = {}
        self.of_term = cache(self._of_term)

    def of_rule(self, index: int) -> Value:
        """With its weight, and after its block's choice."""
        self._work_out([index])
        return loaded(self._known[index])

    def _work_out(self, indices: Iterable[int]) -> None:
        """Rules that are asked for together can share a loop, unless they test conclusions."""
        groups = defaultdict(list)
        for index in indices:
            rule = self.base.rules[index]
            if index in self._known:
                continue
            if rule.block and rule.block.activation:
                self._note(self.base.blocks[rule.block], self._chosen(rule.block))
            elif any(clause.concluded for clause in clauses(rule.premise)):
                self._note([index], self._weighted([index]))
            else:
                groups[rule.block].append(index)
        for group in groups.values():
            self._note(group, self._weighted(group))

    def of_conclusion(self, index: int, conclusion: Conclusion) -> Value:
        """After any hedges on the strength, and the implication of a singleton's height."""
        strength, height = self._hedged(index, conclusion), point_height(self.base, conclusion)
        if height is None or height == 1:
            return strength
        owners = self.base.variable[conclusion.variable], self.base.rules[index].block
        implication = self.base.inference_of(*owners).implication
        return self._norms(conjunction=implication).both(strength, self.kind.of_degree(height))

    def of_conclusions(self, pairs: Collection[tuple[int, Conclusion]]) -> list[Value | Stored]:
        """The same for many, with those that are just their rule's strength left where they are."""
        self._work_out(index for index, _ in pairs)
        return [
            self.of_conclusion(index, conclusion)
            if conclusion.hedges or point_height(self.base, conclusion) not in (None, 1)
            else self._known[index]
            for index, conclusion in pairs
        ]

    def sound_weights(self, indices: Iterable[int]) -> Iterator[tuple[list[int], Value]]:
        """The rules that share each weight, and whether it is finite or else they are silent."""
        rules, sharing = self.base.rules, defaultdict(list)
        for index in dict.fromkeys(indices):
            if weight := rules[index].weight:
                sharing[weight].append(index)
        for weight, group in sharing.items():
            degrees = [self._degrees([index]).of_premise(rules[index].premise) for index in group]
            is_silent = reduce(maximum, degrees) <= self.kind.zero
            yield group, (evaluate(weight, self.values) < math.inf) | is_silent

    def _of_term(self, variable: str, term: str) -> Value:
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

    def _note(self, indices: Sequence[int], strengths: Buffer) -> None:
        if not isinstance(strengths, list):
            strengths = [Stored(strengths, at) for at in range(len(indices))]
        self._known.update(zip(indices, strengths, strict=True))

    def _chosen(self, block: Block) -> Buffer:
        assert block.activation is not None
        members = self.base.blocks[block]
        tested = [c for c in self._clauses(members) if not c.concluded]
        if self.kind is Degrees and any(is_curved(self.sets[c.variable][c.term]) for c in tested):
            # A rule that underflows may yet be chosen, or be all that its block has.
            logs = Strengths(self.base, self.sets, self.values, LogDegrees)
            return mapped(exp, logs._chosen(block))
        choose, _ = ACTIVATIONS[block.activation.function]
        numbers = [evaluate(argument, {}) for argument in block.activation.arguments]
        return choose(self.kind, self._weighted(members), *numbers)

    def _weighted(self, indices: Sequence[int]) -> Buffer:
        """The strengths of some rules of one block."""
        rules, degrees = [self.base.rules[index] for index in indices], self._degrees(indices)
        numbers = {w: n for n, w in enumerate(dict.fromkeys(rule.weight for rule in rules))}
        weights = [1.0 if w is None else maximum(evaluate(w, self.values), 0.0) for w in numbers]
        factors = list(map(self.kind.of_degree, weights))

        def weigh(degree: Value, factor: Value) -> Value:
            weighted = self._norms(conjunction="product").both(degree, factor)
            return where(degree > self.kind.zero, weighted, self.kind.zero)

        if len(rules) <= MOST_UNROLLED or not active():
            return [weigh(degrees.of_premise(r.premise), factors[numbers[r.weight]]) for r in rules]
        table = buffer_of(factors)

        def put(strengths: Buffer, degree: Value, row: Sequence[Value]) -> Buffer:
            return store(strengths, row[0], weigh(degree, load(table, row[1])))

        entries = [Entry(r.premise, (at, numbers[r.weight])) for at, r in enumerate(rules)]
        return Listed(entries).fire(degrees, put, zeros(len(rules)))

    def _degrees(self, indices: Sequence[int]) -> Degrees:
        """For the premises of some rules of one block, which see the rules above the first."""
        given = {c: self._of_clause(c, above=indices[0]) for c in self._clauses(indices)}
        return self.kind({}, {}, self.base.inference_of(self.base.rules[indices[0]].block), given)

    def _clauses(self, indices: Sequence[int]) -> list[Is]:
        return distinct_clauses(self.base.rules[index].premise for index in indices)

    def _of_clause(self, clause: Is, above: int) -> Value:
        if not clause.concluded:
            return self.kind.hedged(self.of_term(clause.variable, clause.term), clause.hedges)
        aggregate = self.base.inference_of(self.base.variable[clause.variable]).aggregate
        combine = (
            self.kind.plus if aggregate == "sum" else self._norms(disjunction=aggregate).either
        )
        about = self.base.about.get(clause.variable, ())
        heights = [self._hedged(i, c) for i, c in about if i < above and c.value == clause.term]
        return self.kind.hedged(reduce(combine, heights or [self.kind.zero]), clause.hedges)
