"""Writes the Fuzzy Control Language: the standard's forms where they serve, else fuzzylite's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fuzzyctl.formats.foreign.exported_formulas import decimal
from fuzzyctl.formats.foreign.exported_text import Printer, function_block, point_list, section
from fuzzyctl.formats.foreign.exporting import Export
from fuzzyctl.formats.foreign.jfuzzy_writer import format_for_jfuzzylogic
from fuzzyctl.fuzzy.rulebase import (
    And,
    Block,
    Conclusion,
    Or,
    Premise,
    Rule,
    RuleBase,
    Term,
    Variable,
    clauses,
)


def format_fcl(base: RuleBase, dialect: str = "fuzzylite") -> str:
    """Each tool refuses ACCU where the other needs it, so no file suits both."""
    export = Export(base, "fcl", dialect)
    for index, rule in enumerate(export.rules):
        if rule.block and rule.block.activation:
            export.refuse_rule(index, "every rule fires there, whatever its block's activation")
    if export.tool == "jfuzzylogic":
        return format_for_jfuzzylogic(export)
    rules = list(enumerate(export.rules))
    for output in filter(export.merges, export.outputs):
        rules = _joined(export, output, rules)
    printer, blocks = Printer(export), []
    for number, block in enumerate(printer.blocks(rules), start=1):
        keys = zip(("AND", "OR", "ACT"), block.operators, strict=True)
        lines = [f"{key} : {word}" for key, word in keys]
        lines += [f"RULE {index} : {rule}" for index, rule in enumerate(block.rules, start=1)]
        blocks.append(section(f"RULEBLOCK block{number}", lines))
    return "// In the dialect of fuzzylite.\n" + function_block(printer, _variable, blocks)


def _joined(
    export: Export, output: Variable, rules: list[tuple[int, Rule]]
) -> list[tuple[int, Rule]]:
    """fuzzylite 6 ignores ACCU for singletons, so the rules on each become one, joined by OR."""
    sharing: dict[Conclusion, list[tuple[int, Rule]]] = defaultdict(list)
    base, result = export.base, []
    aggregate = base.inference_of(output).aggregate
    for index, rule in rules:
        for conclusion in rule.conclusions:
            if conclusion.variable == output.name:
                sharing[conclusion].append((index, rule))
        if others := tuple(c for c in rule.conclusions if c.variable != output.name):
            result.append((index, replace(rule, conclusions=others)))
    is_chained = any(clause.concluded for _, rule in rules for clause in clauses(rule.premise))
    for conclusion, found in sharing.items():
        index, first = found[0]
        alike = all((r.weight, r.block) == (first.weight, first.block) for _, r in found)
        own = base.inference_of(first.block)
        keeps_its_or = own.disjunction == aggregate or not any(_has_or(r.premise) for _, r in found)
        # A weight that the rules share can stand outside their maximum, but no other norm.
        joins = alike and keeps_its_or and (aggregate == "maximum" or not first.weight)
        if is_chained or conclusion.hedges or (found[1:] and not joins):
            advice = "write the dialect 'jfuzzylogic', or .fll"
            export.refuse_rule(index, f"fuzzylite 6 would not merge it with other rules; {advice}")
        if found[1:]:
            block = Block("joined", (("conjunction", own.conjunction), ("disjunction", aggregate)))
            first = replace(first, premise=Or(tuple(r.premise for _, r in found)), block=block)
        result.append((index, replace(first, conclusions=(conclusion,))))
    return result


def _has_or(premise: Premise) -> bool:
    return (
        any(map(_has_or, premise.operands)) if isinstance(premise, And) else isinstance(premise, Or)
    )


def _variable(printer: Printer, variable: Variable) -> Iterator[str]:
    export = printer.export
    yield "RANGE := ({} .. {})".format(*map(decimal, variable.range or ()))
    for term in variable.terms:
        yield f"TERM {printer.terms[variable.name][term.name]} := {_term(printer, variable, term)}"
    if variable.role == "input":
        return
    yield f"METHOD : {export.word('defuzzify', export.method(variable))}"
    aggregate = export.base.inference_of(variable).aggregate
    if aggregate != "sum" or not export.is_weighted(variable):
        yield f"ACCU : {export.word('aggregate', aggregate)}"
    default = decimal(export.default(variable))
    if variable.default == "previous":
        default = "NC" if default == "nan" else f"{default} | NC"
    yield f"DEFAULT := {default}"
    locks = ["PREVIOUS"] * (variable.default == "previous") + ["RANGE"]
    if export.locks(variable):
        yield f"LOCK : {' | '.join(locks)}"


def _term(printer: Printer, variable: Variable, term: Term) -> str:
    inverts = printer.export.base.inference_of(variable).implication == "inverse"
    inverts &= variable.role != "input"
    if not inverts and (points := point_list(term)):
        return points
    if inverts and term.shape not in ("ramp", "sigmoid"):
        printer.export.refuse_term(variable, term, "fuzzylite 6 does not invert this shape truly")
    if term.shape in ("arc", "semi_ellipse"):
        printer.export.refuse_term(variable, term, f"it has no {term.shape} shape")
    return printer.term(variable, term).removeprefix("Constant ")
