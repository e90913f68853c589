"""Writes the Fuzzy Control Language: the standard's forms where they serve, else fuzzylite's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fuzzyctl.formats.exporting import Export
from fuzzyctl.formats.foreign_formulas import decimal
from fuzzyctl.formats.foreign_sets import polyline
from fuzzyctl.formats.foreign_text import Text
from fuzzyctl.formats.importing import warn
from fuzzyctl.fuzzy.rulebase import Conclusion, Or, Rule, RuleBase, Term, Variable, clauses


def format_fcl(base: RuleBase) -> str:
    export = Export(base, "fcl")
    for index, rule in enumerate(export.rules):
        if rule.block and rule.block.activation:
            export.refuse_rule(index, "every rule fires there, whatever its block's activation")
    rules = list(enumerate(export.rules))
    for output in filter(export.merges, export.outputs):
        rules = _joined(export.base, output, rules)
    text = Text(export)
    sections = ["// In the dialect of fuzzylite.\nFUNCTION_BLOCK controller"]
    for word, group in (("VAR_INPUT", export.inputs), ("VAR_OUTPUT", export.outputs)):
        sections.append(_section(word, "VAR", [f"{text.names[v.name]} : REAL" for v in group]))
    for variable in [*export.inputs, *export.outputs]:
        word = "FUZZIFY" if variable.role == "input" else "DEFUZZIFY"
        title = f"{word} {text.names[variable.name]}"
        sections.append(_section(title, word, list(_variable(text, variable))))
    for number, block in enumerate(text.blocks(rules), start=1):
        keys = zip(("AND", "OR", "ACT"), block.operators, strict=True)
        lines = [f"{key} : {word}" for key, word in keys]
        lines += [f"RULE {index} : {rule}" for index, rule in enumerate(block.rules, start=1)]
        sections.append(_section(f"RULEBLOCK block{number}", "RULEBLOCK", lines))
    return "\n\n".join([*sections, "END_FUNCTION_BLOCK\n"])


def _section(title: str, word: str, lines: list[str]) -> str:
    return "\n".join([title, *(f"  {line};" for line in lines), f"END_{word}"])


def _joined(
    base: RuleBase, output: Variable, rules: list[tuple[int, Rule]]
) -> list[tuple[int, Rule]]:
    """fuzzylite 6 ignores ACCU for singletons, so the rules on each become one, joined by OR."""
    sharing: dict[Conclusion, list[tuple[int, Rule]]] = defaultdict(list)
    result = []
    for index, rule in rules:
        for conclusion in rule.conclusions:
            if conclusion.variable == output.name:
                sharing[conclusion].append((index, rule))
        if others := tuple(c for c in rule.conclusions if c.variable != output.name):
            result.append((index, replace(rule, conclusions=others)))
    for conclusion, found in sharing.items():
        index, first = found[0]
        if (
            conclusion.hedges
            or base.inference_of(first.block).disjunction != base.inference_of(output).aggregate
            or any(rule.weight or rule.block != first.block for _, rule in found)
            or any(clause.concluded for _, rule in rules for clause in clauses(rule.premise))
        ):
            warn(None, f"fuzzylite 6 ignores the ACCU of '{output.name}', and gives other values")
            return rules
        premise = Or(tuple(rule.premise for _, rule in found)) if found[1:] else first.premise
        result.append((index, replace(first, premise=premise, conclusions=(conclusion,))))
    return result


def _variable(text: Text, variable: Variable) -> Iterator[str]:
    export = text.export
    yield "RANGE := ({} .. {})".format(*map(decimal, variable.range or ()))
    for term in variable.terms:
        yield f"TERM {text.terms[variable.name][term.name]} := {_term(text, variable, term)}"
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


def _term(text: Text, variable: Variable, term: Term) -> str:
    line = polyline(term)
    inverts = text.export.base.inference_of(variable).implication == "inverse"
    if (
        line
        and len(dict(line.corners)) == len(line.corners)
        and not (inverts and variable.role != "input")
    ):
        return " ".join(f"({decimal(x)}, {decimal(term.height * y)})" for x, y in line.corners)
    if inverts and variable.role != "input" and term.shape not in ("ramp", "sigmoid"):
        text.export.refuse_term(variable, term, "fuzzylite 6 does not invert this shape truly")
    if term.shape in ("arc", "semi_ellipse"):
        text.export.refuse_term(variable, term, f"it has no {term.shape} shape")
    return text.term(variable, term).removeprefix("Constant ")
