"""A rule base in the plain form that the writers of other tools' formats share."""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.foreign.exported_formulas import coefficients, folded
from fuzzyctl.formats.foreign.exported_sets import (
    as_trapezoid,
    complement,
    level_outside,
    polyline,
    separate_humps,
)
from fuzzyctl.formats.foreign.imported_terms import hull, numeric_term
from fuzzyctl.formats.foreign.imported_variables import unique
from fuzzyctl.formats.foreign.importing import warn
from fuzzyctl.formats.foreign.vocabulary import OPERATORS, Dialect
from fuzzyctl.fuzzy.formulas import CONSTANTS, FUNCTIONS
from fuzzyctl.fuzzy.operators import DUALS, HEDGES
from fuzzyctl.fuzzy.rulebase import (
    And,
    Call,
    Conclusion,
    Expression,
    Is,
    Name,
    Not,
    Number,
    Or,
    Premise,
    Rule,
    RuleBase,
    Term,
    Variable,
    clauses,
)
from fuzzyctl.fuzzy.strengths import hedges_strength

_OWNERS = {"fis": "matlab", "fcl": "jfuzzylogic"}
_RESERVED = {*HEDGES, *FUNCTIONS, "any", "if", "is", "then", "and", "or", "with", "neq", "rule"}


class Export:
    """Parameters are numbers, NOT is a hedge, and each conclusion names a term."""

    def __init__(self, base: RuleBase, dialect: Dialect, tool: str = "fuzzylite") -> None:
        self.base, self.dialect, self.tool = base, dialect, str(tool).lower()
        if self.tool not in (tools := ("fuzzylite", _OWNERS.get(dialect, "fuzzylite"))):
            raise FuzzyctlError(f"unknown dialect '{tool}' of .{dialect}; {hint(self.tool, tools)}")
        self._constants = {name: x for name, x in CONSTANTS.items() if name not in base.variable}
        self._constants |= {parameter.name: parameter.value for parameter in base.parameters}
        self._read_clamped: set[str] = set()
        self._read_raw: set[str] = set()
        self._unclamped: list[str] = []
        self._names: dict[tuple[str, Hashable], str] = {}
        self._terms = {v.name: self._plain_terms(v) for v in base.variables}
        self._inverted: set[tuple[str, str]] = set()
        self.rules = [self._rule(number, rule) for number, rule in enumerate(base.rules)]
        variables = [self._variable(variable) for variable in base.variables]
        self.inputs = [variable for variable in variables if variable.role == "input"]
        self.outputs = [variable for variable in variables if variable.role != "input"]

    def finished(self, lines: list[str]) -> str:
        """The text of the file. Warnings wait until here, where nothing more can be refused."""
        for name in self._unclamped:
            warn(None, f".{self.dialect} cannot clamp '{name}', so values differ outside its range")
        return "\n".join(lines) + "\n"

    def refuse(self, what: str, reason: str) -> NoReturn:
        raise FuzzyctlError(f".{self.dialect} cannot express {what}: {reason}")

    def refuse_rule(self, index: int, reason: str) -> NoReturn:
        self.refuse(f"rule {index + 1} ({self.base.rules[index]})", reason)

    def refuse_term(self, variable: Variable, term: Term, reason: str) -> NoReturn:
        self.refuse(f"term '{term.name}' of '{variable.name}'", reason)

    def word(self, field: str, choice: str) -> str:
        """The format's name for the choice of a field of `Inference`."""
        words = [word for word, ours in OPERATORS[self.dialect, field].items() if ours == choice]
        return words[0] if words else self.refuse(f"{field}={choice}", "it has no such method")

    def method(self, output: Variable) -> str:
        """The defuzzifier of an output, by its name in `vocabulary.py`."""
        inference = self.base.inference_of(output)
        method, weighted = inference.defuzzify, self.is_weighted(output)
        if inference.samples and not weighted and (self.dialect, inference.samples) != ("fis", 101):
            self.refuse(f"samples={inference.samples}", "its tools sample in their own way")
        if method != "centroid" and weighted != (method == "weighted_sum"):
            self.refuse(f"output '{output.name}'", f"it has no {method} of such terms")
        return "weighted_average" if weighted and method == "centroid" else method

    def is_weighted(self, output: Variable) -> bool:
        inverts = self.base.inference_of(output).implication == "inverse"
        return inverts or not any(term.shape for term in output.terms)

    def merges(self, output: Variable) -> bool:
        """Whether rules share a point of an output, and do not simply add up."""
        named = [c.value for r in self.rules for c in r.conclusions if c.variable == output.name]
        adds = self.base.inference_of(output).aggregate == "sum" or len(set(named)) == len(named)
        return self.is_weighted(output) and not adds

    def needs_clip(self, output: Variable) -> bool:
        """Whether an output may leave its range while the inputs stay in theirs."""
        if output.unbounded or not self.is_weighted(output):
            return False
        if self.method(output) == "weighted_sum":
            return True
        assert output.range is not None
        ends = np.array([*(variable.range for variable in self.inputs), (1, 1)]).T
        rows = [self.linear(term) for term in output.terms]
        return any(
            row is None
            or (row * ends).min(axis=0).sum() < output.range[0]
            or (row * ends).max(axis=0).sum() > output.range[1]
            for row in rows
        )

    def locks(self, output: Variable) -> bool:
        """Whether fuzzylite should clip an output, which it does to the default too."""
        varies = not all(
            isinstance(x, Number) for t in output.terms if not t.shape for x in t.arguments
        )
        locks = self.needs_clip(output) or (varies and not output.unbounded)
        default, (low, high) = self.default(output), output.range or (0, 1)
        if locks and (default < low or default > high):
            self.refuse(f"output '{output.name}'", "its default is outside its range")
        return locks

    def default(self, output: Variable) -> float:
        default = output.first_default if output.default == "previous" else output.default
        return math.nan if default is None else float(default)

    def linear(self, term: Term) -> np.ndarray | None:
        inputs = [variable.name for variable in self.inputs]
        return None if term.shape else coefficients(term.arguments[0], inputs)

    def _plain_terms(self, variable: Variable) -> dict[str, Term]:
        if variable.role == "signal" or variable.computed_from is not None:
            self.refuse(f"{variable.role} '{variable.name}'", "it has no signals and no 'from'")
        terms = {}
        by_value = self.base.inference_of(variable).merge == "values"
        for term in variable.terms:
            if not all(isinstance(x, Number) for x in term.arguments):
                term = replace(term, arguments=tuple(map(self._formula, term.arguments)))
            if variable.role != "input" and (line := polyline(term)) and line.singleton is not None:
                term = numeric_term(term.name, None, [line.singleton])
            if term.shape is None and by_value:
                first = self._names.setdefault((variable.name, term.arguments[0]), term.name)
                self._names[variable.name, term.name] = first
            terms[term.name] = term
        return terms

    def _formula(self, formula: Expression) -> Expression:
        """A clamp within a formula is taken off, and left to the input."""
        formula = folded(formula, self._constants)
        match formula:
            case Call("clip", (Name(name), Number(low), Number(high))) if (
                read := self.base.variable[name]
            ).range == (low, high) and not read.unbounded:
                self._read_clamped.add(name)
                return Name(name)
            case Call(function, arguments):
                return Call(function, tuple(map(self._formula, arguments)))
            case Name(name):
                self._read_raw.add(name)
        return formula

    def _rule(self, index: int, rule: Rule) -> Rule:
        for clause in clauses(rule.premise):
            tested = self.base.variable[clause.variable]
            if tested.role != "input" and (
                not clause.concluded or self.base.inference_of(tested).implication == "inverse"
            ):
                self.refuse_rule(index, f"no rule can test '{tested.name}' in this way")
        weight = rule.weight and folded(rule.weight, self._constants)
        if isinstance(weight, Name | Call):
            self.refuse_rule(index, "a weight must be a number")
        conclusions = tuple(x for c in rule.conclusions for x in self._conclusions(index, c))
        premise = self._premise(index, rule.premise, negated=False)
        return Rule(premise, conclusions, weight, rule.place, rule.block)

    def _premise(self, index: int, premise: Premise, negated: bool) -> Premise:
        """With each NOT moved into the clauses, by De Morgan's laws."""
        if isinstance(premise, Is):
            return replace(premise, hedges=("not", *premise.hedges)) if negated else premise
        if isinstance(premise, Not):
            return self._premise(index, premise.operand, not negated)
        if negated:
            inference = self.base.inference_of(self.base.rules[index].block)
            if DUALS[inference.conjunction] != inference.disjunction:
                self.refuse_rule(index, "NOT cannot stand before parentheses")
        operands = tuple(self._premise(index, x, negated) for x in premise.operands)
        return And(operands) if isinstance(premise, And) != negated else Or(operands)

    def _conclusions(self, index: int, conclusion: Conclusion) -> list[Conclusion]:
        name, value = conclusion.variable, conclusion.value
        if not isinstance(value, str):
            term = Term(f"rule{index + 1}", None, (self._formula(value),))
            return [Conclusion(name, self._shared(name, term.arguments[0], term))]
        term, inference = self._terms[name][value], self.base.inference_of(self.base.variable[name])
        if (inference.implication, inference.aggregate) == ("inverse", "sum"):
            # pyfuzzylite adds up the rules on a term before it inverts, so each gets its own copy.
            if (name, value) in self._inverted:
                copy = replace(term, name=f"{value}_rule{index + 1}")
                return [replace(conclusion, value=self._shared(name, index, copy))]
            self._inverted.add((name, value))
        elif (
            conclusion.hedges
            and self.tool != "matlab"
            and not hedges_strength(self.base, conclusion)
        ):
            opposite = complement(term) if conclusion.hedges == ("not",) else None
            if opposite is None:
                advice = "; write the dialect 'matlab'" * (self.dialect == "fis")
                self.refuse_rule(index, f"fuzzylite would change its strength, not its set{advice}")
            parts = separate_humps(opposite) if self.dialect == "fis" else [opposite]
            return [Conclusion(name, self._shared(name, part, part)) for part in parts]
        return [Conclusion(name, self._names.get((name, value), value), conclusion.hedges)]

    def _shared(self, variable: str, key: Hashable, term: Term) -> str:
        """The name of the term that has a key. It is declared if it is the first."""
        if (variable, key) not in self._names:
            name, terms = term.name, self._terms[variable]
            while name in terms:
                name += "_"
            terms[name], self._names[variable, key] = replace(term, name=name), name
        return self._names[variable, key]

    def _variable(self, variable: Variable) -> Variable:
        terms = tuple(self._terms[variable.name].values())
        span, unbounded = variable.range or hull(terms), variable.unbounded or not variable.range
        if variable.role == "input" and not unbounded:
            unbounded = self.dialect != "fll" or variable.name in self._read_raw
            if unbounded:
                terms = self._saturating(variable.name, terms, span)
        return replace(variable, range=span, terms=terms, unbounded=unbounded)

    def _saturating(
        self, name: str, terms: Sequence[Term], span: tuple[float, float]
    ) -> tuple[Term, ...]:
        """Terms that stay level outside the range, which does the work of a clamp."""
        held = [level_outside(term, span) for term in terms]
        if self.dialect == "fis":
            held = [term if term and as_trapezoid(term, span) else None for term in held]
        if not all(held) or name in self._read_clamped:
            self._unclamped.append(name)
        return tuple(new or old for new, old in zip(held, terms, strict=True))


def identifiers(names: Sequence[str], reserved: Sequence[str] = ()) -> dict[str, str]:
    """For each name, one of letters and digits that fuzzylite takes for no word of its own."""
    plain = [re.sub(r"\W+", "_", name, flags=re.ASCII) for name in names]
    plain = [f"_{name}" if name[0].isdigit() else name for name in plain]
    plain = [name + "_" * (name in _RESERVED or name.lower() in reserved) for name in plain]
    return dict(zip(names, unique(plain), strict=True))
