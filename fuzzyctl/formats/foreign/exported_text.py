"""The terms and rules of FLL, which are also those of FCL, and the frame of an FCL file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from fuzzyctl.formats.foreign.exported_formulas import decimal, infix
from fuzzyctl.formats.foreign.exported_sets import as_trapezoid, polyline, spelt_shape
from fuzzyctl.formats.foreign.exporting import Export, identifiers
from fuzzyctl.formats.language.grids import one_conclusion_each
from fuzzyctl.fuzzy.rulebase import (
    And,
    Block,
    Call,
    Hedge,
    Is,
    Not,
    Number,
    Premise,
    Rule,
    Term,
    Variable,
)

_POWERS: dict[Hedge, str] = {
    1.0: "",
    2.0: "very",
    4.0: "very very",
    0.5: "somewhat",
    0.25: "somewhat somewhat",
}


class RuleBlock(NamedTuple):
    """`operators` has the format's words for the conjunction, disjunction and implication."""

    operators: list[str]
    activation: Call | None
    rules: list[str]


class Printer:
    """Spells an export's names, terms and rules. `keywords` can name nothing in the format."""

    def __init__(self, export: Export, keywords: Sequence[str] = ()) -> None:
        self.export = export
        variables = [*export.inputs, *export.outputs]
        has_formulas = any(
            term.shape == "curve" or (not term.shape and export.linear(term) is None)
            for variable in variables
            for term in variable.terms
        )
        self.names = identifiers([v.name for v in variables], [*keywords, *["x"] * has_formulas])
        self.terms = {v.name: identifiers([t.name for t in v.terms], keywords) for v in variables}
        self._with_sets = {v.name: v for v in export.outputs if not export.is_weighted(v)}

    def term(self, variable: Variable, term: Term) -> str:
        """What follows its name."""
        if (row := self.export.linear(term)) is not None:
            shape, numbers = ("Linear", row) if row[:-1].any() else ("Constant", row[-1:])
            return " ".join([shape, *map(decimal, numbers)])
        if term.shape in (None, "curve"):
            return self._function(variable, term)
        if term.shape == "points" and len(set(term.arguments[::2])) < len(term.arguments) / 2:
            term = as_trapezoid(term, variable.range or (0, 1)) or term  # sure of its edges
        spelt = spelt_shape(term, "fll")
        assert spelt is not None
        return " ".join([spelt[0], *map(decimal, spelt[1] + [term.height] * (term.height != 1))])

    def _function(self, variable: Variable, term: Term) -> str:
        formula, names = term.arguments[0], self.names
        if term.shape:
            if term.height != 1:
                formula = Call("*", (Number(term.height), formula))
            formula = Call("clip", (formula, Number(0), Number(1)))
            names = {**names, variable.name: "x"}
        try:
            return f"Function {infix(formula, names)}"
        except ValueError as error:
            self.export.refuse_term(variable, term, str(error))

    def blocks(self, rules: list[tuple[int, Rule]]) -> Iterator[RuleBlock]:
        """Of rules and their indices. A new one starts wherever an operator changes."""
        export = self.export
        pieces = [(index, piece) for index, rule in rules for piece in self._pieces(index, rule)]
        for (block, implication), run in groupby(pieces, lambda piece: self._kind(piece[1])):
            inference = replace(export.base.inference_of(block), implication=implication)
            fields = ("conjunction", "disjunction", "implication")
            operators = [export.word(field, getattr(inference, field)) for field in fields]
            texts = [self.rule(*piece) for piece in run]
            yield RuleBlock(operators, block.activation if block else None, texts)

    def _kind(self, rule: Rule) -> tuple[Block | None, str]:
        return rule.block, self._implication(rule, rule.conclusions[0].variable)

    def _implication(self, rule: Rule, name: str) -> str:
        if name not in self._with_sets:
            return "minimum"
        return self.export.base.inference_of(self._with_sets[name], rule.block).implication

    def _pieces(self, index: int, rule: Rule) -> list[Rule]:
        """Conclusions stand apart if a hedge would carry over, or if their implications differ."""
        implications = {self._implication(rule, c.variable) for c in rule.conclusions}
        if len(implications) == 1 and not any(c.hedges for c in rule.conclusions[:-1]):
            return [rule]
        if rule.block and rule.block.activation:
            self.export.refuse_rule(index, "its conclusions need rules of their own")
        return one_conclusion_each(rule)

    def rule(self, index: int, rule: Rule) -> str:
        concluded = [Is(c.variable, str(c.value), c.hedges) for c in rule.conclusions]
        results = " and ".join(self._premise(index, clause) for clause in concluded)
        weight = f" with {decimal(rule.weight.value)}" if isinstance(rule.weight, Number) else ""
        return f"if {self._premise(index, rule.premise)} then {results}{weight}"

    def _premise(self, index: int, premise: Premise) -> str:
        if isinstance(premise, Is):
            words = [self.names[premise.variable], "is"]
            for hedge in premise.hedges:
                if not isinstance(word := _POWERS.get(hedge, hedge), str):
                    self.export.refuse_rule(index, "it has no hedge for this power")
                words += word.split()
            return " ".join([*words, self.terms[premise.variable][premise.term]])
        assert not isinstance(premise, Not)
        texts = [
            (self._premise(index, operand), isinstance(operand, Is)) for operand in premise.operands
        ]
        word = " and " if isinstance(premise, And) else " or "
        return word.join(text if is_clause else f"({text})" for text, is_clause in texts)


def point_list(term: Term) -> str | None:
    """None for a curve, and for a vertical edge, at which tools differ."""
    line = polyline(term)
    if line is None or len(dict(line.corners)) < len(line.corners):
        return None
    return " ".join(f"({decimal(x)}, {decimal(term.height * y)})" for x, y in line.corners)


def section(title: str, lines: Iterable[str]) -> str:
    return "\n".join(
        [title, *(f"  {line};" for line in lines), f"END_{re.split('[ _]', title)[0]}"]
    )


def function_block(
    printer: Printer,
    describe: Callable[[Printer, Variable], Iterable[str]],
    rule_blocks: Iterable[str],
) -> str:
    inputs, outputs, names = printer.export.inputs, printer.export.outputs, printer.names
    sections = [
        section("VAR_INPUT", [f"{names[v.name]} : REAL" for v in inputs]),
        section("VAR_OUTPUT", [f"{names[v.name]} : REAL" for v in outputs]),
        *(section(f"FUZZIFY {names[v.name]}", describe(printer, v)) for v in inputs),
        *(section(f"DEFUZZIFY {names[v.name]}", describe(printer, v)) for v in outputs),
    ]
    parts = ["FUNCTION_BLOCK controller", *sections, *rule_blocks, "END_FUNCTION_BLOCK"]
    return printer.export.finished(["\n\n".join(parts)])
