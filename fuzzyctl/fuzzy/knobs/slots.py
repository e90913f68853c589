"""Lifts the numbers that can be trained out of a rule base, and puts others in their place."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from fuzzyctl.fuzzy.formulas import CONSTANTS, MEMORIES, evaluate
from fuzzyctl.fuzzy.rulebase import (
    Call,
    Conclusion,
    Expression,
    Name,
    Number,
    Parameter,
    Rule,
    RuleBase,
    Term,
    Variable,
    names_in,
)
from fuzzyctl.fuzzy.sums import addends, with_plain_signs

Role = Literal["knot", "size", "number", "fixed"]

#: What the arguments of each shape are, in a cycle. A knot is a place on the variable's axis,
#: and a size is a width or a slope, which keeps its sign. Other shapes stay as they are.
ROLES: dict[str, tuple[Role, ...]] = {
    **dict.fromkeys(("triangle", "trapezoid", "ramp", "s_curve", "pi_curve"), ("knot",)),
    **dict.fromkeys(("gaussian", "gaussian_product", "spike"), ("knot", "size")),
    **dict.fromkeys(("sigmoid", "sigmoid_difference", "sigmoid_product"), ("knot", "size")),
    "points": ("knot", "fixed"),
    "bell": ("knot", "size", "size"),
}


@dataclass(frozen=True)
class Slot:
    """A number of the rule base. A change by `scale` has a large effect, but no wild one.

    A conclusion is `linear` in its coefficients. One that multiplies a variable pivots about
    `middle`, the middle of that variable's range. `reach` is the scale of the whole conclusion.
    """

    role: Role
    start: float
    written: Expression
    scale: float = 1.0
    linear: bool = False
    middle: float = 0.0
    reach: float = 1.0


def arguments_of(term: Term, role: Role) -> list[Expression]:
    roles = ROLES.get(term.shape, ("fixed",)) if term.shape else ("knot",)
    return [x for i, x in enumerate(term.arguments) if roles[i % len(roles)] == role]


class Template:
    """`base` is the `original`, with a parameter of its own for each number that was lifted."""

    def __init__(self, original: RuleBase, weigh_all: bool = False) -> None:
        self.original, self._weigh_all = original, weigh_all
        self.slots: dict[str, Slot] = {}
        self._declared = {*original.variable, *original.params}
        self._shared: dict[Conclusion, Conclusion] = {}
        self._reaches: dict[str, float] = {}
        variables = [
            replace(v, terms=tuple(self._term(v, term) for term in v.terms))
            for v in original.variables
        ]
        rules = tuple(map(self._rule, original.rules))
        lifted = [Parameter(name, slot.start) for name, slot in self.slots.items()]
        parameters = (*original.parameters, *lifted)
        self.base = replace(
            original, variables=tuple(variables), rules=rules, parameters=parameters
        )
        #: The value of each parameter and slot.
        self.starts = self.base.params

    def value(self, expression: Expression) -> float:
        return evaluate(expression, self.starts)

    def is_constant(self, expression: Expression) -> bool:
        """Whether it reads nothing but parameters and slots."""
        return self._reads_only(expression, self.starts)

    def term(self, variable: str, name: str) -> Term:
        return self.base.terms[variable][name]

    def concluded(self, conclusion: Conclusion) -> Term:
        """The term that a conclusion names, or else its formula as a term with no name."""
        if isinstance(conclusion.value, str):
            return self.term(conclusion.variable, conclusion.value)
        return Term("", None, (conclusion.value,))

    def filled(self, values: Mapping[str, float]) -> RuleBase:
        """The original with these values. Numbers that have not moved keep their spelling."""

        def fill(expression: Expression) -> Expression:
            if isinstance(expression, Call):
                call = replace(expression, arguments=tuple(map(fill, expression.arguments)))
                return with_plain_signs(call)
            if isinstance(expression, Number) or expression.name not in self.slots:
                return expression
            slot, value = self.slots[expression.name], values[expression.name]
            return slot.written if value == slot.start else Number(value)

        def fill_term(old: Term, new: Term) -> Term:
            copies = len(old.arguments) // len(new.arguments)
            return replace(old, arguments=tuple(map(fill, new.arguments)) * copies)

        variables = [
            replace(old, terms=tuple(map(fill_term, old.terms, new.terms)))
            for old, new in zip(self.original.variables, self.base.variables, strict=True)
        ]
        pairs = zip(self.original.rules, self.base.rules, strict=True)
        return replace(
            self.original,
            variables=tuple(variables),
            rules=tuple(_filled_rule(old, new, fill) for old, new in pairs),
            parameters=tuple(replace(p, value=values[p.name]) for p in self.original.parameters),
        )

    def _is_number(self, expression: Expression) -> bool:
        return self._reads_only(expression, ())

    def _reads_only(self, expression: Expression, names: Container[str]) -> bool:
        if isinstance(expression, Call):
            plain = all(self._reads_only(x, names) for x in expression.arguments)
            return plain and expression.function not in MEMORIES
        if isinstance(expression, Number) or expression.name in names:
            return True
        return expression.name in CONSTANTS and expression.name not in self._declared

    def _lift(self, expression: Expression, role: Role, **details: Any) -> Expression:
        if role == "fixed" or not self._is_number(expression):
            return expression
        name = f"\r{len(self.slots)}"  # no declared name has a line break
        start = float(evaluate(expression, {}))
        self.slots[name] = Slot(role, start, expression, **details)
        return Name(name)

    def _term(self, variable: Variable, term: Term) -> Term:
        first = term.arguments[0]
        is_spike = term.shape in ("triangle", "trapezoid") and set(term.arguments) == {first}
        if self._is_number(first) and (not term.shape or (is_spike and variable.role == "output")):
            return replace(term, shape=None, arguments=(self._lift(first, "knot"),))
        if not term.shape:
            return replace(term, arguments=(self._formula(first, self._reach(variable)),))
        roles = ROLES.get(term.shape, ("fixed",))
        lifted = [self._lift(x, roles[i % len(roles)]) for i, x in enumerate(term.arguments)]
        return replace(term, arguments=tuple(lifted))

    def _rule(self, rule: Rule) -> Rule:
        weight = rule.weight or (Number(1.0) if self._weigh_all else None)
        conclusions = tuple(self._conclusion(rule, each) for each in rule.conclusions)
        return replace(rule, conclusions=conclusions, weight=weight and self._lift(weight, "size"))

    def _conclusion(self, rule: Rule, conclusion: Conclusion) -> Conclusion:
        if isinstance(conclusion.value, str):
            return conclusion
        # Unless rules add up, those with equal conclusions count once, and so must stay equal.
        variable = self.original.variable[conclusion.variable]
        adds = self.original.inference_of(variable, rule.block).aggregate == "sum"
        if adds or conclusion not in self._shared:
            formula = self._formula(conclusion.value, self._reach(variable))
            self._shared[conclusion] = replace(conclusion, value=formula)
        return self._shared[conclusion]

    def _reach(self, variable: Variable) -> float:
        """Half of a variable's range, or a guess at that from the numbers that rules give it."""
        if variable.range:
            return (variable.range[1] - variable.range[0]) / 2
        if variable.name not in self._reaches:
            stated = [c for rule in self.original.rules for c in rule.conclusions]
            values = [c.value for c in stated if c.variable == variable.name]
            sizes = [abs(value.value) for value in values if isinstance(value, Number)]
            self._reaches[variable.name] = max(sizes, default=0.0) or 1.0
        return self._reaches[variable.name]

    def _formula(self, formula: Expression, reach: float, linear: bool = True) -> Expression:
        """Lifts offsets and coefficients, but no exponents, divisors or limits."""
        if self._is_number(formula):
            size = abs(evaluate(formula, {}))
            scale = reach if linear else size or 1.0
            return self._lift(formula, "number", scale=scale, linear=linear)
        if not isinstance(formula, Call) or formula.function in ("^", "pow"):
            return formula
        arguments = list(formula.arguments)
        if formula.function in ("+", "-", "negative"):
            arguments = [self._formula(argument, reach, linear) for argument in arguments]
        elif formula.function != "*":
            arguments[0] = self._formula(arguments[0], reach, linear and formula.function == "/")
        elif any(map(self._is_number, arguments)):
            position = next(i for i, x in enumerate(arguments) if self._is_number(x))
            others = arguments[:position] + arguments[position + 1 :]
            arguments[position] = self._coefficient(arguments[position], others, reach, linear)
        return replace(formula, arguments=tuple(arguments))

    def _coefficient(
        self, number: Expression, factors: list[Expression], reach: float, linear: bool
    ) -> Expression:
        variables = [isinstance(x, Name) and self.original.variable.get(x.name) for x in factors]
        spans = [variable.range for variable in variables if variable and variable.range]
        if not linear or len(spans) < len(factors):
            scale = abs(evaluate(number, {})) or (reach if linear else 1.0)
            return self._lift(number, "number", scale=scale, linear=linear)
        scale = reach / math.prod((high - low) / 2 for low, high in spans)
        middle = math.prod((low + high) / 2 for low, high in spans)
        return self._lift(number, "number", scale=scale, linear=True, middle=middle, reach=reach)

    def pivots(self) -> dict[str, list[tuple[str, float]]]:
        """For the offset of each sum, how it makes up for a change of each coefficient."""
        found = {}
        stated = {c: self.concluded(c) for rule in self.base.rules for c in rule.conclusions}
        for term in stated.values():
            offsets, levers = [], []
            for sign, addend in addends(term.arguments[0]):
                is_product = isinstance(addend, Call) and addend.function == "*"
                for name in filter(self.slots.__contains__, names_in([addend])):
                    if addend == Name(name):
                        offsets.append((name, sign))
                    elif is_product and self.slots[name].middle:
                        levers.append((name, sign * self.slots[name].middle))
            for offset, sign in offsets[:1]:
                found[offset] = [(name, -sign * arm) for name, arm in levers]
        return found


def _filled_rule(old: Rule, new: Rule, fill: Callable[[Expression], Expression]) -> Rule:
    conclusions = tuple(
        c if isinstance(c.value, str) else replace(c, value=fill(c.value)) for c in new.conclusions
    )
    weight = new.weight and fill(new.weight)
    unwritten = old.weight is None and weight == Number(1.0)
    return replace(old, conclusions=conclusions, weight=None if unwritten else weight)
