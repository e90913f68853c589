"""Writes a `RuleBase` in the rule language."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import groupby

from fuzzyctl.formats.language.declarations import STRAY_PROPERTY
from fuzzyctl.formats.language.grids import format_table, heading_of, in_grid_order
from fuzzyctl.formats.language.inference import KINDS, format_settings
from fuzzyctl.formats.language.patching import patched_text
from fuzzyctl.formats.language.phrases import (
    format_formula,
    format_name,
    format_number,
    format_premise,
    format_terms,
    quote,
)
from fuzzyctl.fuzzy.rulebase import (
    Block,
    Conclusion,
    Inference,
    Is,
    Parameter,
    Rule,
    RuleBase,
    Variable,
    clauses,
)
from fuzzyctl.fuzzy.shorthand import even_terms

_LINE_WIDTH = 100
_POINTS = re.compile(r"(.{60,200}?\),) (?=\()")


def format_rule(rule: Rule) -> str:
    """A rule on one line."""
    return " ".join(_halves(rule))


def format_rules(base: RuleBase) -> str:
    """The text that a rule base came from, with its numbers up to date, or else a new text."""
    base = replace(base, parameters=tuple(map(_within_bounds, base.parameters)))
    if base.source and (text := patched_text(base, base.source)):
        return text
    paragraphs = [
        _inference(base.inference),
        "\n".join(map(_parameter, base.parameters)),
        *map(_variable, base.variables),
        *_rule_paragraphs(base),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _within_bounds(parameter: Parameter) -> Parameter:
    """Widens a parameter's bounds to hold its value, without which the file would not load."""
    if parameter.bounds is None:
        return parameter
    low, high = parameter.bounds
    return replace(parameter, bounds=(min(low, parameter.value), max(high, parameter.value)))


def _pair(ends: tuple[float, float]) -> str:
    return ", ".join(map(format_number, ends))


def _inference(inference: Inference) -> str:
    def overrides(kind: str) -> list[str]:
        usual = asdict(KINDS[kind]).items()
        return format_settings(pair for pair in asdict(inference).items() if pair not in usual)

    if inference == Inference():
        return ""
    alike = [kind for kind in KINDS if KINDS[kind].implication == inference.implication]
    kind = min(alike or KINDS, key=lambda kind: len(overrides(kind)))
    settings = ", ".join(overrides(kind))
    return f"inference {kind}({settings})" if settings else f"inference {kind}"


def _parameter(parameter: Parameter) -> str:
    line = f"param {format_name(parameter.name)} = {format_number(parameter.value)}"
    return f"{line} [{_pair(parameter.bounds)}]" if parameter.bounds else line


def _variable(variable: Variable) -> str:
    head = f"{variable.role} {format_name(variable.name)}"
    if variable.range or variable.unit:
        head += f" [{_pair(variable.range) if variable.range else ''}]"
    if variable.unit:
        head += f" {_unit(variable.unit)}"
    names = [format_name(term.name) for term in variable.terms]
    lines = list(_properties(variable))
    if _is_evenly_spaced(variable):
        head += f": {', '.join(names)}"
    else:
        lines += map(_wrapped, format_terms(variable.terms))
    return "\n  ".join([head, *lines])


def _wrapped(line: str) -> str:
    """A long list of points goes on over several lines. A quoted name cannot be broken."""
    return line if len(line) <= _LINE_WIDTH or '"' in line else _POINTS.sub(r"\1\n    ", line)


def _unit(unit: str) -> str:
    unit = " ".join(unit.splitlines())
    is_plain = unit == unit.strip() and not set(unit) & set(':#"“')
    return unit if is_plain and not STRAY_PROPERTY.search(unit) else quote(unit)


def _is_evenly_spaced(variable: Variable) -> bool:
    if variable.range is None or len(variable.terms) < 2:
        return False
    names = [(term.name, None) for term in variable.terms]
    return variable.terms == even_terms(variable.role, variable.range, names)


def _properties(variable: Variable) -> Iterator[str]:
    if variable.computed_from is not None:
        yield f"from {format_formula(variable.computed_from)}"
    if variable.unbounded:
        yield "unbounded"
    if variable.settings:
        yield f"using {', '.join(format_settings(variable.settings))}"
    if variable.first_default is not None:
        yield f"default previous({format_number(variable.first_default)})"
    elif (default := variable.default) is not None:
        yield f"default {default if isinstance(default, str) else format_number(default)}"


def _rule_paragraphs(base: RuleBase) -> Iterator[str]:
    chained = any(clause.concluded for rule in base.rules for clause in clauses(rule.premise))
    for number, (block, run) in enumerate(groupby(base.rules, key=lambda rule: rule.block)):
        if block or number:
            yield _block(block or Block("plain"))
        rules = list(run)
        order_counts = chained or (block and block.activation)
        yield from _tables_and_lines(
            rules if order_counts else in_grid_order(rules, base.variable), base
        )


def _block(block: Block) -> str:
    settings = format_settings(block.settings)
    if call := block.activation:
        settings.append(f"activation={format_formula(call) if call.arguments else call.function}")
    return f"block {format_name(block.name)}" + (f"({', '.join(settings)})" if settings else "")


def _tables_and_lines(ordered: list[Rule], base: RuleBase) -> Iterator[str]:
    lines: list[str] = []
    for heading, run in groupby(ordered, key=heading_of):
        rules = list(run)
        if heading and (table := format_table(heading, rules, base.variable)):
            yield from ("\n".join(lines), table)
            lines = []
            continue
        for condition, result in map(_halves, rules):
            fits = len(condition) + len(result) < _LINE_WIDTH
            lines.append(f"{condition} {result}" if fits else f"{condition}\n  {result}")
    yield "\n".join(lines)


def _halves(rule: Rule) -> tuple[str, str]:
    result = " AND ".join(map(_conclusion, rule.conclusions))
    weight = "" if rule.weight is None else f" WITH {format_formula(rule.weight)}"
    return f"IF {format_premise(rule.premise)}", f"THEN {result}{weight}"


def _conclusion(conclusion: Conclusion) -> str:
    name, value = format_name(conclusion.variable), conclusion.value
    if isinstance(value, str):
        return format_premise(Is(conclusion.variable, value, conclusion.hedges))
    return f"{name} = {format_formula(value)}"
