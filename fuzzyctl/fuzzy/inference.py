"""A whole rule base at one sample: each variable in turn, from its formula or its rules."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, is_finite, negate, where
from fuzzyctl.errors import NoRuleFires
from fuzzyctl.fuzzy.conclusions import Conclusions, slot
from fuzzyctl.fuzzy.dependencies import evaluation_order
from fuzzyctl.fuzzy.formulas import CONSTANTS, evaluate
from fuzzyctl.fuzzy.memory import Memory, Recall, first_memories
from fuzzyctl.fuzzy.rulebase import Expression, Premise, RuleBase, Variable
from fuzzyctl.fuzzy.terms import fuzzy_set
from fuzzyctl.fuzzy.verdicts import Verdict


class Engine:
    """A rule base made ready to run. `parameters` replaces its own, and may be traced."""

    def __init__(self, base: RuleBase, parameters: Mapping[str, Value] | None = None) -> None:
        self.base, self.order = base, evaluation_order(base)
        self.memories = first_memories(base)
        usual = {name: x for name, x in CONSTANTS.items() if name not in base.variable}
        usual |= {parameter.name: parameter.value for parameter in base.parameters}
        self.constants = {**usual, **(parameters or {})}
        self.spans = {v.name: None if v.unbounded else v.range for v in base.variables}
        self.sets = {
            v.name: {t.name: fuzzy_set(t, usual, self.constants) for t in v.terms if t.shape}
            for v in base.variables
        }
        self.weights = [
            1.0 if rule.weight is None else evaluate(rule.weight, self.constants)
            for rule in base.rules
        ]
        about: dict[str, list[tuple[Premise, str | Expression, Value]]] = defaultdict(list)
        for rule, weight in zip(base.rules, self.weights, strict=True):
            for conclusion in rule.conclusions:
                about[conclusion.variable].append((rule.premise, conclusion.value, weight))
        self.verdicts = {name: self._verdict(name, rules) for name, rules in about.items()}

    def _verdict(self, name: str, rules: list[tuple[Premise, str | Expression, Value]]) -> Verdict:
        stated = [conclusion for _, conclusion, _ in rules]
        conclusions = Conclusions(
            self.base.variable[name], stated, self.sets[name], self.constants, self.base.inference
        )
        return Verdict(rules, conclusions, self.sets, self.spans)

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
        name, verdict = variable.name, self.verdicts.get(variable.name)
        fired: Value = False

        def reach(recall: Recall) -> Value:
            def compute(formula: Expression, numbers: Sequence[Value]) -> Value:
                lifted = {slot(position): number for position, number in enumerate(numbers)}
                return evaluate(formula, ChainMap(lifted, values), recall)

            nonlocal fired
            if verdict is None:
                return 0.0
            for tested in verdict.tested:
                if self.base.variable[tested].default is not None:
                    require(is_finite(values[tested]), _not_finite(self.base.variable[tested]))
            value, fired = verdict.reach(self.point(values, verdict.tested), compute)
            return value

        value = memory.feed(variable, reach)
        if verdict and verdict.conclusions.has_formulas:
            require(is_finite(value) | negate(fired), _not_finite(variable))
        value, default = self._limited(variable, value), variable.default
        if default is None:
            require(fired, f"no rule fires for '{name}'", NoRuleFires)
            return value
        if default == "previous":
            (default,) = memory.old[name, None]
            reason = f"no rule fires for '{name}', which has no previous value yet,"
            require(fired | (default == default), reason, NoRuleFires)
        return where(fired, value, default)


def _not_finite(variable: Variable) -> str:
    return f"{variable.role} '{variable.name}' is not a finite number"
