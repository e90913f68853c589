"""Finds the runs of rules that form a grid, and writes them as tables."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from fuzzyctl.errors import text_width
from fuzzyctl.formats.rules_phrases import format_formula, format_name
from fuzzyctl.fuzzy.rulebase import And, Is, Number, Rule, Variable, clauses

#: The output of a table, and its inputs.
Heading = tuple[str, tuple[str, ...]]


def heading_of(rule: Rule) -> Heading | None:
    """The table in which a rule could be a cell, if there is one."""
    if not isinstance(rule.premise, And) or len(rule.conclusions) > 1:
        return None
    conclusion, operands = rule.conclusions[0], rule.premise.operands
    inputs = [x.variable for x in operands if isinstance(x, Is) and not x.hedges]
    if len(inputs) < max(2, len(operands)) or not isinstance(conclusion.value, str | Number):
        return None
    return conclusion.variable, tuple(inputs)


def format_table(
    heading: Heading, rules: Sequence[Rule], variables: Mapping[str, Variable]
) -> str | None:
    """A table that reads back as these rules in this order, if they fill more than half of one."""
    output, inputs = heading
    keyed = [([clause.term for clause in clauses(rule.premise)], rule) for rule in rules]
    rows = [
        (tuple(label), [(terms[-1], rule) for terms, rule in run])
        for label, run in groupby(keyed, key=lambda pair: pair[0][:-1])
    ]
    orders = [[term for term, _ in cells] for _, cells in rows]
    declared = [term.name for term in variables[inputs[-1]].terms]
    columns = next((c for c in (declared, max(orders, key=len)) if _fits(orders, c)), None)
    if columns is None or len(dict(rows)) < max(2, len(rows)):
        return None
    lines = [[f"{_names(inputs[:-1])} \\ {format_name(inputs[-1])}", *map(format_name, columns)]]
    for label, cells in rows:
        texts = {term: format_cell(rule) for term, rule in cells}
        lines.append([_names(label), *(texts.get(column, "-") for column in columns)])
    return f"table {format_name(output)}\n{_aligned(lines)}"


def _fits(orders: list[list[str]], columns: list[str]) -> bool:
    position = {term: index for index, term in enumerate(columns)}
    return (
        len(position) == len(columns) > 1
        and 2 * sum(map(len, orders)) > len(orders) * len(columns)
        and all(term in position for order in orders for term in order)
        and all(position[a] < position[b] for order in orders for a, b in pairwise(order))
    )


def _names(names: Sequence[str]) -> str:
    return ", ".join(map(format_name, names))


def format_cell(rule: Rule) -> str:
    value = rule.conclusions[0].value
    text = format_name(value) if isinstance(value, str) else format_formula(value)
    return text if rule.weight is None else f"{text} WITH {format_formula(rule.weight)}"


def _aligned(lines: list[list[str]]) -> str:
    widths = [max(map(text_width, column)) for column in zip(*lines, strict=True)]
    padded = [
        [
            f" {cell}{' ' * (width - text_width(cell))} "
            for cell, width in zip(line, widths, strict=True)
        ]
        for line in lines
    ]
    padded.insert(1, ["-" * (width + 2) for width in widths])
    return "\n".join(f"|{'|'.join(line)}|" for line in padded)
