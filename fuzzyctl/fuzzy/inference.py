"""A whole rule base at one sample: each variable in turn, from its formula or its rules."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, is_finite, negate, where
from fuzzyctl.errors import NoRuleFires
from fuzzyctl.fuzzy.conclusions import Conclusions, slot
from fuzzyctl.fuzzy.dependencies import Influences, evaluation_order, read_by_curves
from fuzzyctl.fuzzy.formulas import CONSTANTS, evaluate
from fuzzyctl.fuzzy.implication import Mixed
from fuzzyctl.fuzzy.memory import Memory, Recall, first_memories
from fuzzyctl.fuzzy.output_rules import OutputRules
from fuzzyctl.fuzzy.premises import Degrees
from fuzzyctl.fuzzy.rulebase import (
    Block,
    Conclusion,
    Expression,
    Is,
    Rule,
    RuleBase,
    Variable,
    clauses,
    distinct_clauses,
    names_in,
)
from fuzzyctl.fuzzy.strengths import Strengths, hedges_strength, point_height
from fuzzyctl.fuzzy.terms import Modified, fuzzy_set, inverse, is_curved, modified

_MOST_NAMED = 5  # rules in a message


class Engine:
    """A rule base made ready to run. `parameters` replaces its own, and may be traced."""

    def __init__(self, base: RuleBase, parameters: Mapping[str, Value] | None = None) -> None:
        self.base, self.order = base, evaluation_order(base)
        self.memories = first_memories(base)
        usual = {name: x for name, x in CONSTANTS.items() if name not in base.variable}
        usual |= base.params
        self.constants = {**usual, **(parameters or {})}
        self.spans = {v.name: None if v.unbounded else v.range for v in base.variables}
        # A curve that reads other variables is drawn with those at the middle of their ranges.
        typical = {v.name: sum(v.range or (0, 0)) / 2 for v in base.variables} | self.constants
        self.sets = {
            v.name: {t.name: fuzzy_set(t, usual, typical, v) for t in v.terms if t.shape}
            for v in base.variables
        }
        about = base.about
        #: That of most of each variable's rules, since any others are worked out one by one.
        self.inferences = {
            name: base.inference_of(base.variable[name], _usual_block(base, name)) for name in about
        }
        curves = read_by_curves(base)
        self._special_clauses = {
            c for c in base.tested if c.concluded or (c.variable, c.term) in curves
        }
        self._low_points = {
            (name, term)
            for name in about
            for term in base.terms[name]
            if point_height(base, Conclusion(name, term)) not in (None, 1)
        }
        #: The rules that need more than the degrees of their inputs, such as a block's activation.
        #: Their strengths, weights included, come from `Strengths`.
        self.special = {index for index, rule in enumerate(base.rules) if self._is_special(rule)}
        self.weights = [
            1.0
            if rule.weight is None or i in self.special
            else evaluate(rule.weight, self.constants)
            for i, rule in enumerate(base.rules)
        ]
        self._given = {
            name: {Is("", f"{i} {c}"): (i, c) for i, c in found if i in self.special}
            for name, found in about.items()
        }
        self.output_rules = {name: self._output_rules(name, found) for name, found in about.items()}

    def _is_special(self, rule: Rule) -> bool:
        base, block = self.base, rule.block
        for conclusion in rule.conclusions:
            name = conclusion.variable
            if hedges_strength(base, conclusion):
                return True
            if self._low_points and (name, conclusion.value) in self._low_points:
                return True
            if base.blocks and (
                base.inference_of(base.variable[name], block) != self.inferences[name]
            ):
                return True
        if block and block.activation:
            return True
        if self._special_clauses and not self._special_clauses.isdisjoint(clauses(rule.premise)):
            return True
        return bool(rule.weight) and any(x not in self.constants for x in names_in([rule.weight]))

    def stated(self, index: int, conclusion: Conclusion) -> str | Expression:
        """What a rule concludes, as `Conclusions` knows it. No declared name has a line break."""
        inference = self.inferences[conclusion.variable]
        if inference.implication == "inverse" and inference.aggregate == "sum":
            return f"{conclusion.value}\n{index}"  # each rule has a place of its own
        hedges = () if hedges_strength(self.base, conclusion) else conclusion.hedges
        implication = self._implication(index, conclusion)
        if hedges or implication != inference.implication:
            return f"{conclusion.value}\n{hedges}\n{implication}"
        return conclusion.value

    def _implication(self, index: int, conclusion: Conclusion) -> str:
        """Only to a set can that of a block make a difference."""
        name, term = conclusion.variable, conclusion.value
        shape = (
            self.sets[name].get(term) if isinstance(term, str) and index in self.special else None
        )
        if shape is None or shape.singleton is not None:
            return self.inferences[name].implication
        base = self.base
        return base.inference_of(base.variable[name], base.rules[index].block).implication

    def _output_rules(self, name: str, found: list[tuple[int, Conclusion]]) -> OutputRules:
        variable, inference = self.base.variable[name], self.inferences[name]
        terms = self.base.terms[name]
        sets: dict[Any, Any] = dict(self.sets[name])
        stand_ins = {pair: clause for clause, pair in self._given[name].items()}
        rules, implications = [], {}
        for index, conclusion in found:
            stated, premise = self.stated(index, conclusion), self.base.rules[index].premise
            if inference.implication == "inverse":
                sets[stated] = inverse(terms[str(conclusion.value)], self.constants)
            elif stated is not conclusion.value:
                # A sample may fall on a vertical edge, where a polyline would take its top value.
                modify = Modified if inference.samples else modified
                hedges = () if hedges_strength(self.base, conclusion) else conclusion.hedges
                sets[stated] = modify(sets[conclusion.value], hedges, 1.0)
            implications[stated] = self._implication(index, conclusion)
            if index in self.special:
                premise = stand_ins[index, conclusion]
            rules.append((premise, stated, self.weights[index]))
        if len(set(implications.values())) > 1:
            fields: dict[str, Any] = asdict(inference) | {"implication": "mixed"}
            inference = Mixed(**fields, implications=tuple(implications.values()))
        conclusions = Conclusions(variable, [r[1] for r in rules], sets, self.constants, inference)
        given_curves = bool(self._given[name]) and self._special_curves
        is_all = len(self.base.about) == 1 and not self.special
        tested = self.base.tested if is_all else distinct_clauses(rule[0] for rule in rules)
        return OutputRules(rules, tested, conclusions, self.sets, self.spans, given_curves)

    @cached_property
    def _special_curves(self) -> bool:
        tested = (clause for clause in self.base.tested if not clause.concluded)
        return any(is_curved(self.sets[c.variable][c.term]) for c in tested)

    @cached_property
    def _influences(self) -> Influences:
        return Influences(self.base)

    def initial_state(self) -> Any:
        return (False, *self.memories.values()) if self.memories else ()

    def step(
        self, state: Any, inputs: Mapping[str, Value], dt: Value
    ) -> tuple[Any, dict[str, Value]]:
        """The next state, and the value of every name."""
        values = {**self.constants, **inputs}
        memory = Memory(self.memories, state, values, dt)
        for variable in self.order:
            if variable.computed_from is not None:
                value = memory.feed(variable, partial(evaluate, variable.computed_from, values))
                require(is_finite(value), _not_finite(variable))
                values[variable.name] = self._limited(variable, value)
            elif variable.role != "input":
                values[variable.name] = self._conclude(variable, values, memory)
        return memory.state(), values

    def point(self, values: Mapping[str, Value], names: Sequence[str]) -> dict[str, Value]:
        """Where the degrees of some variables are taken."""
        spans = self.spans
        return {n: clip(values[n], *span) if (span := spans[n]) else values[n] for n in names}

    def _limited(self, variable: Variable, value: Value) -> Value:
        span = self.spans[variable.name]
        return clip(value, *span) if span and variable.role != "input" else value

    def _conclude(self, variable: Variable, values: dict[str, Value], memory: Memory) -> Value:
        name, rules = variable.name, self.output_rules.get(variable.name)
        fired: Value = False

        def infer(recall: Recall) -> Value:
            def compute(formula: Expression, numbers: Sequence[Value]) -> Value:
                lifted = {slot(position): number for position, number in enumerate(numbers)}
                return evaluate(formula, ChainMap(lifted, values), recall)

            nonlocal fired
            if rules is None:
                return 0.0
            self._check_strengths(name, values)
            point, given = self.point(values, rules.tested), partial(self._of_given, name, values)
            value, fired = rules.evaluate(point, compute, given)
            return value

        value = memory.feed(variable, infer)
        if rules and rules.conclusions.has_formulas:
            require(is_finite(value) | negate(fired), _not_finite(variable))
        value, default = self._limited(variable, value), variable.default
        if default is None:
            require(fired, f"no rule fires for '{name}'", NoRuleFires)
            return value
        if default == "previous":
            (default,) = memory.old[name, None]
            if variable.first_default is not None:
                return where(
                    fired, value, where(default == default, default, variable.first_default)
                )
            reason = f"no rule fires for '{name}', which has no previous value yet,"
            require(fired | (default == default), reason, NoRuleFires)
        return where(fired, value, default)

    def _check_strengths(self, name: str, values: Mapping[str, Value]) -> None:
        special = [index for index, _ in self._given[name].values()]
        read = [*self.output_rules[name].tested]
        read += self._influences.names(special) if special else []
        for variable in filter(None, map(self.base.variable.get, dict.fromkeys(read))):
            if variable.default is not None:
                require(is_finite(values[variable.name]), _not_finite(variable))
        for sharing, is_sound in Strengths(self.base, self.sets, values).sound_weights(special):
            rule = " or ".join(str(index + 1) for index in sharing[:_MOST_NAMED])
            rule += " or a later one" * (len(sharing) > _MOST_NAMED)
            require(is_sound, f"for '{name}' the weight of rule {rule} is not a finite number")

    def _of_given(
        self, name: str, values: Mapping[str, Value], kind: type[Degrees]
    ) -> dict[Is, Value]:
        strengths, given = Strengths(self.base, self.sets, values, kind), self._given[name]
        return dict(zip(given, strengths.of_conclusions(given.values()), strict=True))


def _usual_block(base: RuleBase, name: str) -> Block | None:
    return Counter(base.rules[index].block for index, _ in base.about[name]).most_common(1)[0][0]


def _not_finite(variable: Variable) -> str:
    return f"{variable.role} '{variable.name}' is not a finite number"
