"""Reads a rule table: a grid under a corner `a \\ b`, or a list with one column a variable."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fuzzyctl.errors import Place, Problems, RuleFileError, hint
from fuzzyctl.formats.language.lexer import QUOTED, Statement, Token, names_in
from fuzzyctl.formats.language.names import Names, fold
from fuzzyctl.formats.language.parser import Labels, Parser, parse
from fuzzyctl.fuzzy.rulebase import (
    And,
    Conclusion,
    Expression,
    Name,
    Premise,
    Rule,
    Variable,
    clauses,
)
from fuzzyctl.fuzzy.validation import unconcludable

_CELL = re.compile(rf"\s*+((?:{QUOTED}|[^|\s]++|\s++(?!\||\Z))*)\s*+(\||\Z)")
_PASTED_CELL = re.compile(r" *+([^\t]*[^\t ]|) *+(\t|\Z)")  # from a spreadsheet
RULING = re.compile(r"[-−–—:=+|\s]*+")
_NO_RULE = ("", "-", "--", "---", "−", "–", "—")

Clauses = tuple[Premise, ...]


class _Layout(NamedTuple):
    """The variables that label the rows, in how many cells, and what each other column tests."""

    row_variables: list[str]
    label_cells: int
    columns: list[Clauses]


def _cells(row: Place) -> list[Place]:
    cells = []
    for match in (_CELL if "|" in row.text else _PASTED_CELL).finditer(
        row.source.text, row.start, row.end
    ):
        cells.append(Place(row.source, *match.span(1)))
        if not match[2]:
            break
    return cells


def inner_cells(row: Place) -> list[Place]:
    cells = _cells(row)
    if cells[0].text:
        return cells
    return cells[1:] if cells[-1].text else cells[1:-1]


def _rows(table: Statement) -> list[Place]:
    return [row for row in table.rows if not RULING.fullmatch(row.text)]


def count_rules(table: Statement) -> Iterator[int]:
    """The number of rules in each row, found without parsing them."""
    rows = _rows(table)
    is_grid = bool(rows) and "\\" in rows[0].text
    for row in rows[1:]:
        cells = row.text.split("|" if "|" in row.text else "\t")
        filled = sum(cell.strip() not in _NO_RULE for cell in cells) - 1
        yield filled if is_grid else min(filled, 1)


class TableReader:
    def __init__(
        self, table: Statement, variables: Mapping[str, Variable], names: Names, problems: Problems
    ) -> None:
        self.table, self.variables, self.names, self.problems = table, variables, names, problems
        self.output = ""
        self.term_cells: dict[str, tuple[Conclusion, ...]] = {}

    def rules(self) -> Iterator[Rule]:
        self.output = self._output()
        rows = _rows(self.table)
        if len(rows) < 2:
            message = "a table needs a header and a row below it, with '|' between the cells"
            raise RuleFileError.at(self.table.place, message)
        header = inner_cells(rows[0])
        while len(header) > 2 and not header[-1].text:
            header.pop()
        layout = self._layout(header)
        seen: set[Clauses] = set()
        for row in rows[1:]:
            try:
                yield from self._row(row, layout, seen)
            except RuleFileError as error:
                self.problems.include(error)

    def _output(self) -> str:
        body = self.table.body
        name = self._variable(parse(Parser.table, body))
        variable = self.variables[name]
        if variable.role == "input" or variable.computed_from is not None:
            raise RuleFileError.at(body.find(name), unconcludable(variable))
        return name

    def _variable(self, token: Token) -> str:
        name = self.names.variables.declared(token.value, token.place)
        if name not in self.variables:
            self.problems.unknown(token.place, "variable", name, self.variables)
            raise RuleFileError()
        return name

    def _variables(self, labels: Labels) -> list[str]:
        for label in labels:
            if len(label) > 1:
                raise RuleFileError.at(label[1].place, "expected ',' or '\\' between variables")
        return [self._variable(label[0]) for label in labels]

    def _layout(self, header: list[Place]) -> _Layout:
        down, across = map(self._variables, parse(Parser.heading, header[0]))
        if len(header) < 2 or not (down or across):
            message = "a header begins with its inputs, as in '| angle \\ rate | low | high |'"
            raise RuleFileError.at(header[0], message)
        if not across and self._names_output(header[-1]):
            for cell in header[1:-1]:
                down += self._variables(self._labels(cell))
            return _Layout(down, len(header) - 1, [()])
        if not across:
            down, across = [], down
        seen: set[Clauses] = set()
        return _Layout(down, 1, [self._clauses(across, [cell], seen) for cell in header[1:]])

    def _names_output(self, cell: Place) -> bool:
        return [fold(name) for name in names_in(cell.text)] == [fold(self.output)] or not cell.text

    def _labels(self, cell: Place) -> Labels:
        if cell.text.isidentifier():  # as most are
            return [[Token("NAME", cell.text, cell)]]
        labels, beyond = parse(Parser.heading, cell)
        if beyond:
            raise RuleFileError.at(cell, "only a table's corner has a '\\'; is 'table' missing?")
        return labels

    def _clauses(self, variables: list[str], cells: Sequence[Place], seen: set[Clauses]) -> Clauses:
        """What the label of a row or column says of its variables."""
        place = cells[0].through(cells[-1])
        if variables:
            labels = [label for cell in cells for label in self._labels(cell)]
        elif self._names_output(place):
            labels = []
        else:
            message = f"expected '{self.output}' here, or else two inputs in the corner: 'a \\ b'"
            raise RuleFileError.at(place, message)
        if len(labels) != len(variables):
            raise RuleFileError.at(place, f"expected one term of each of: {', '.join(variables)}")
        found = tuple(map(self._clause, variables, labels))
        if found in seen:
            self.problems.add(place, f"the table has '{place.text}' twice")
        seen.add(found)
        return found

    def _clause(self, variable: str, label: list[Token]) -> Premise:
        place = label[0].place.through(label[-1].place)
        premise = self.names.clause(variable, [word.value for word in label], place)
        term = next(clauses(premise)).term
        if term not in self.names.terms[variable] and not self.problems.excuses(term):
            valid = [known.name for known in self.variables[variable].terms]
            self.problems.add(place, f"'{variable}' has no term '{term}'; {hint(term, valid)}")
            self.problems.excuse([term])
        return premise

    def _row(self, row: Place, layout: _Layout, seen: set[Clauses]) -> Iterator[Rule]:
        cells, width = inner_cells(row), layout.label_cells + len(layout.columns)
        if len(cells) < width or any(cell.text for cell in cells[width:]):
            message = f"this row has {len(cells)} cells, but the header has {width}"
            raise RuleFileError.at(row, f"{message}; '-' marks a cell with no rule")
        shared = self._clauses(layout.row_variables, cells[: layout.label_cells], seen)
        for column, cell in zip(layout.columns, cells[layout.label_cells :], strict=False):
            if cell.text not in _NO_RULE:
                tested = shared + column
                premise = And(tested) if len(tested) > 1 else tested[0]
                try:
                    yield Rule(premise, *self._cell(cell), cell)
                except RuleFileError as error:
                    self.problems.include(error)

    def _cell(self, cell: Place) -> tuple[tuple[Conclusion, ...], Expression | None]:
        if conclusions := self.term_cells.get(cell.text):
            return conclusions, None
        formula, weight = parse(Parser.cell, cell, self.names.read_clause)
        terms = self.names.terms[self.output]
        value: str | Expression = self.names.formula(formula)
        if isinstance(formula, Name) and (
            formula.name in terms or not self.names.is_value(formula.name)
        ):
            value = terms.declared(formula.name, cell)
        conclusions = (Conclusion(self.output, value),)
        if isinstance(value, str) and weight is None:
            self.term_cells[cell.text] = conclusions
        return conclusions, weight and self.names.formula(weight)
