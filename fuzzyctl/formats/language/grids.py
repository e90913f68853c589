"""Finds the runs of rules that form a grid, and writes them as tables."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from fuzzyctl.errors import text_width
from fuzzyctl.formats.language.phrases import format_formula, format_name
from fuzzyctl.fuzzy.rulebase import And, Is, Number, Rule, Variable, clauses
from fuzzyctl.printing import padded

#: The output of a table, and its inputs.
Heading = tuple[str, tuple[str, ...]]


def one_conclusion_each(rule: Rule) -> list[Rule]:
    if len(rule.conclusions) == 1:
        return [rule]
    return [replace(rule, conclusions=(conclusion,)) for conclusion in rule.conclusions]


def heading_of(rule: Rule) -> Heading | None:
    """The table in which a rule could be a cell, if there is one."""
    if not isinstance(rule.premise, And) or len(rule.conclusions) > 1 or rule.conclusions[0].hedges:
        return None
    conclusion, operands = rule.conclusions[0], rule.premise.operands
    inputs = [x.variable for x in operands if isinstance(x, Is) and not (x.hedges or x.concluded)]
    if len(inputs) < max(2, len(operands)) or not isinstance(conclusion.value, str | Number):
        return None
    return conclusion.variable, tuple(inputs)


def in_grid_order(rules: Sequence[Rule], variables: Mapping[str, Variable]) -> list[Rule]:
    """The rules of a block, with each full grid gathered where it starts, row by row.

    A rule that concludes several outputs becomes a cell of the grid of each.
    """
    order = {(v.name, t.name): i for v in variables.values() for i, t in enumerate(v.terms)}
    groups: dict[Heading | None, list[Rule]] = defaultdict(list)
    headings = []
    for rule in rules:
        cells = one_conclusion_each(rule)
        headings.append([_unordered_heading(cell) for cell in cells])
        for heading, cell in zip(headings[-1], cells, strict=True):
            groups[heading].append(cell)
    grids = {key: _full_grid(group, order) for key, group in groups.items() if key}
    full = {key for key, grid in grids.items() if grid}
    ordered: list[Rule] = []
    for rule, keys in zip(rules, headings, strict=True):
        loose = [c for c, key in zip(rule.conclusions, keys, strict=True) if key not in full]
        ordered += [cell for key in keys if key for cell in grids.pop(key, ())]
        ordered += [replace(rule, conclusions=tuple(loose))] if loose else []
    return ordered


def _unordered_heading(cell: Rule) -> Heading | None:
    heading = heading_of(cell)
    return heading and (heading[0], tuple(sorted(heading[1])))


def _full_grid(cells: list[Rule], order: Mapping[tuple[str, str], int]) -> list[Rule]:
    """The cells in order, or none unless each combination of their terms has exactly one."""
    inputs = [clause.variable for clause in clauses(cells[0].premise)]
    by_place = {}
    for cell in cells:
        tested = sorted(clauses(cell.premise), key=lambda clause: inputs.index(clause.variable))
        place = tuple(order[clause.variable, clause.term] for clause in tested)
        by_place[place] = Rule(And(tuple(tested)), cell.conclusions, cell.weight, None, cell.block)
    sizes = [len(set(axis)) for axis in zip(*by_place, strict=True)]
    is_full = len(cells) == len(by_place) == math.prod(sizes) and min(sizes) > 1
    return [by_place[place] for place in sorted(by_place)] if is_full else []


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
    return f"table {format_name(output)}\n{format_grid(lines)}"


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


def format_grid(lines: list[list[str]]) -> str:
    rows = [[f" {cell} " for cell in line] for line in padded(lines)]
    rows.insert(1, ["-" * text_width(cell) for cell in rows[0]])
    return "\n".join(f"|{'|'.join(row)}|" for row in rows)
