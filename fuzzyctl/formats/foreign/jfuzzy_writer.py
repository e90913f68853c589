"""Writes the Fuzzy Control Language as the standard has it, with jFuzzyLogic's curves."""

import math
from collections.abc import Iterator
from itertools import groupby

from fuzzyctl.formats.foreign.exported_formulas import decimal, infix
from fuzzyctl.formats.foreign.exported_sets import as_trapezoid, spelt_shape
from fuzzyctl.formats.foreign.exported_text import Printer, function_block, point_list, section
from fuzzyctl.formats.foreign.exporting import Export
from fuzzyctl.formats.language.grids import one_conclusion_each
from fuzzyctl.fuzzy.operators import DUALS
from fuzzyctl.fuzzy.rulebase import Number, Rule, Term, Variable, clauses

_SHAPES = ("TRIAN", "TRAPE", "GAUSS", "GBELL", "SIGM")
# Words that can name nothing there, in any letter case.
_KEYWORDS = """
abs accu act and asum bdif bsum coa cog cogf cogs cos cosine default dmax dmin dsigm einstein exp
function gauss gauss2 gbell hamacher if is ln lm log max method min mm nc nipmax nipmin not nsum or
probor prod range real rm rule sigm sin singletons sum tan term then trape trian with
"""
_OPERATORS = {
    "AND": ("conjunction", {"minimum": "MIN", "product": "PROD", "lukasiewicz": "BDIF"}),
    "ACT": ("implication", {"minimum": "MIN", "product": "PROD"}),
    "ACCU": (
        "aggregate",
        {"maximum": "MAX", "lukasiewicz": "BSUM", "sum": "SUM", "probabilistic_sum": "PROBOR"},
    ),
}


def format_for_jfuzzylogic(export: Export) -> str:
    printer = Printer(export, _KEYWORDS.split())
    rules = [
        (index, part)
        for output in export.outputs  # a block has one ACCU, so each output has its own
        for index, rule in enumerate(export.rules)
        for part in one_conclusion_each(rule)
        if part.conclusions[0].variable == output.name
    ]
    blocks: list[str] = []
    for operators, run in groupby(rules, lambda pair: _operators(export, *pair)):
        lines = [
            f"RULE {number} : {printer.rule(*pair)}" for number, pair in enumerate(run, start=1)
        ]
        blocks.append(section(f"RULEBLOCK block{len(blocks) + 1}", [*operators, *lines]))
    return function_block(printer, _variable, blocks)


def _operators(export: Export, index: int, rule: Rule) -> list[str]:
    (conclusion,) = rule.conclusions
    if conclusion.hedges or any(
        clause.concluded or clause.hedges not in ((), ("not",)) for clause in clauses(rule.premise)
    ):
        export.refuse_rule(index, "jFuzzyLogic has no hedges, and its rules test only inputs")
    inference = export.base.inference_of(export.base.variable[conclusion.variable], rule.block)
    if DUALS[inference.conjunction] != inference.disjunction:
        export.refuse_rule(index, "in jFuzzyLogic, AND and OR are a pair")
    lines = []
    for key, (field, words) in _OPERATORS.items():
        if (choice := getattr(inference, field)) not in words:
            export.refuse(f"{field}={choice}", "jFuzzyLogic has no such method")
        lines.append(f"{key} : {words[choice]}")
    return lines


def _variable(printer: Printer, variable: Variable) -> Iterator[str]:
    export, what = printer.export, f"output '{variable.name}'"
    for term in variable.terms:
        yield f"TERM {printer.terms[variable.name][term.name]} := {_term(printer, variable, term)}"
    if variable.role == "input":
        return
    method, default = export.method(variable), export.default(variable)
    if method == "weighted_sum" or export.needs_clip(variable):
        export.refuse(what, "jFuzzyLogic has no weighted sum and no clip")
    inference = export.base.inference_of(variable)
    if inference.merge == "terms" and inference.aggregate != "sum":
        export.refuse(what, "jFuzzyLogic merges equal singletons, whatever their names")
    if variable.default == "previous" and not math.isnan(default):
        export.refuse(what, "in jFuzzyLogic, the first previous value is nan")
    yield f"METHOD : {export.word('defuzzify', method)}"
    yield f"DEFAULT := {'NC' if math.isnan(default) else decimal(default)}"
    yield "RANGE := ({} .. {})".format(*map(decimal, variable.range or ()))


def _term(printer: Printer, variable: Variable, term: Term) -> str:
    if term.shape is None and isinstance(term.arguments[0], Number):
        return decimal(term.arguments[0].value)
    if (row := printer.export.linear(term)) is not None:
        inputs = [printer.names[each.name] for each in printer.export.inputs]
        pairs = zip(row, [*inputs, "1"], strict=True)
        return "FUNCTION " + " + ".join(f"({infix(Number(k), {})} * {x})" for k, x in pairs)
    if points := point_list(term):
        return points
    spelt = spelt_shape(as_trapezoid(term, variable.range or (0, 1)) or term, "fcl")
    if spelt is None or spelt[0] not in _SHAPES or term.height != 1:
        printer.export.refuse_term(variable, term, "jFuzzyLogic has no such shape or formula")
    return " ".join([spelt[0], *map(decimal, spelt[1])])
