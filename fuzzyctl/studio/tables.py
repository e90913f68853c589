"""The rules as tables. A cell is a stretch of the text, and an edit replaces just that."""

from collections.abc import Iterator

from fuzzyctl.errors import FuzzyctlError, Place, RuleFileError, Source
from fuzzyctl.formats.language.lexer import Statement, names_in, statements, tokens
from fuzzyctl.formats.language.names import fold
from fuzzyctl.formats.language.patching import realigned
from fuzzyctl.formats.language.phrases import format_name
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.tables import RULING, inner_cells
from fuzzyctl.fuzzy.rulebase import RuleBase
from fuzzyctl.studio.page_data import Data

_MOST_RULES = 1000  # a browser takes too long over more boxes than this


def rule_tables(base: RuleBase) -> Iterator[Data]:
    """Each table as it is written, and then one of all the rules that are sentences."""
    if base.source is None or len(base.rules) > _MOST_RULES:
        return
    found = list(statements(base.source))
    terms = {fold(v.name): [format_name(term.name) for term in v.terms] for v in base.variables}
    for table in (statement for statement in found if statement.kind == "table"):
        output = names_in(table.body.text)[0]
        yield {"title": output, "terms": terms[fold(output)], "rows": _grid(table, output)}
    if sentences := [_sentence(statement) for statement in found if statement.kind == "if"]:
        yield {"title": "", "terms": [], "rows": [[{"text": "IF"}, {"text": "THEN"}], *sentences]}


def _grid(table: Statement, output: str) -> list[list[Data]]:
    header, *rows = (inner_cells(row) for row in table.rows if not RULING.fullmatch(row.text))
    is_list = [fold(name) for name in names_in(header[-1].text)] == [fold(output)]
    labels = len(header) - 1 if is_list else 1
    return [
        [{"text": cell.text} for cell in header],
        *(
            [{"text": cell.text} for cell in row[:labels]]
            + [_editable(cell, cell) for cell in row[labels : len(header)]]
            for row in rows
        ),
    ]


def _sentence(rule: Statement) -> list[Data]:
    words = list(tokens(rule.body, in_rule=True))
    then = [word.type for word in words].index("then")
    premise = words[0].place.through(words[then - 1].place)
    return [
        {"text": premise.text},
        _editable(words[then + 1].place.through(rule.place), rule.place),
    ]


def _editable(cell: Place, rule: Place) -> Data:
    """A rule is known by where it starts. One that runs over lines is left to the editor."""
    ends = None if "\n" in cell.text else [cell.start, cell.end]
    return {"text": cell.text, "ends": ends, "rule": rule.start}


def with_cell(text: str, start: int, end: int, value: str) -> str:
    """The text with a cell rewritten, and its table lined up. It must still be a rule file."""
    edited = text[:start] + (value.strip() or "-") + text[end:]
    try:
        parse_rules(edited)
    except RuleFileError as error:
        raise FuzzyctlError(error.problems[0].message) from None
    return realigned(edited, Source("", text))
