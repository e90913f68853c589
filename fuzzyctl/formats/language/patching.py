"""Writes a rule base by changing the text that it came from, as little as can be."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from fuzzyctl.errors import FuzzyctlError, Place, Source, text_width
from fuzzyctl.formats.language.grids import format_cell
from fuzzyctl.formats.language.lexer import QUOTED, Statement, statements
from fuzzyctl.formats.language.phrases import format_formula, format_number, format_terms
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.tables import RULING, inner_cells
from fuzzyctl.fuzzy.rulebase import Call, Expression, Number, Rule, RuleBase, Variable
from fuzzyctl.fuzzy.sums import addends

Patch = tuple[Any, str]  # a place, and its new text

_COMMENT = r"#[^\r\n]*"
_LINE_END = re.compile(r"\r\n?|\n|\Z")


def patched_text(base: RuleBase, source: Source) -> str | None:
    """None if the two differ in more than their numbers, terms and what the rules say."""
    try:
        written = parse_rules(source.text)
        if written == base:
            return source.text
        text = realigned(_applied(source.text, _patches(written, base)), source)
        return text if parse_rules(text) == base else None
    except FuzzyctlError:
        return None


def _applied(text: str, patches: Iterable[Patch]) -> str:
    pieces, position = [], 0
    for place, new in sorted(patches, key=lambda patch: patch[0].start):
        pieces += [text[position : place.start], new]
        position = place.end
    return "".join(pieces) + text[position:]


def _patches(old: RuleBase, new: RuleBase) -> Iterator[Patch]:
    for before, after in zip(old.parameters, new.parameters, strict=False):
        if before.value != after.value:
            yield before.value_place, format_number(after.value)
        if before.bounds and after.bounds and before.bounds != after.bounds:
            yield before.bounds_place, ", ".join(map(format_number, after.bounds))
    for variables in zip(old.variables, new.variables, strict=False):
        yield from _terms(*variables)
    for rules in zip(old.rules, new.rules, strict=False):
        yield from _rule(*rules)


def _terms(old: Variable, new: Variable) -> Iterator[Patch]:
    count = sum(term.arguments[0].place is None for term in old.terms)  # those in shorthand
    if old.terms[:count] != new.terms[:count]:
        yield from _spelt_out(old, count, format_terms(new.terms[:count]))
    for before, after in zip(old.terms[count:], new.terms[count:], strict=False):
        resized = len(before.arguments) != len(after.arguments)
        if resized or replace(before, arguments=after.arguments) != after:
            yield before.place, format_terms([after])[0]
            continue
        for arguments in zip(before.arguments, after.arguments, strict=True):
            yield from _formula(*arguments)


def _spelt_out(variable: Variable, count: int, lines: list[str]) -> Iterator[Patch]:
    """Takes `: a, b, c` off a variable's line, and puts a line for each term below it."""
    name, first, last = variable.place, variable.terms[0].place, variable.terms[count - 1].place
    assert name and first and last
    source = name.source
    colons = re.compile(rf"{QUOTED}|{_COMMENT}|([ \t]*:)").finditer(
        source.text, name.end, first.end
    )
    start = next(match.start() for match in colons if match[1])
    end = next(_LINE_END.finditer(source.text, last.end))
    comments = re.findall(rf"{QUOTED}|([ \t]*{_COMMENT})", source.text[start : end.start()])
    newline = next(_LINE_END.finditer(source.text))[0] or "\n"
    kept = newline.join(filter(None, comments))
    yield Place(source, start, end.start()), f"{newline}  ".join([kept, *lines])


def _rule(old: Rule, new: Rule) -> Iterator[Patch]:
    assert old.place
    if _outline(old) != _outline(new) or (old.weight and not new.weight):
        is_cell = not re.match(r"(?i)if\b", old.place.text)
        yield old.place, format_cell(new) if is_cell else str(new)
        return
    for before, after in zip(old.conclusions, new.conclusions, strict=True):
        if not isinstance(before.value, str) and not isinstance(after.value, str):
            yield from _formula(before.value, after.value)
    if old.weight and new.weight:
        yield from _formula(old.weight, new.weight)
    elif new.weight:
        yield old.place._replace(start=old.place.end), f" WITH {format_formula(new.weight)}"


def _outline(rule: Rule) -> Any:
    named = [(c.variable, isinstance(c.value, str) and c.value) for c in rule.conclusions]
    return rule.premise, named


def _formula(old: Expression, new: Expression, inside: str = "") -> Iterator[Patch]:
    """`inside` is the function of which these are an argument."""
    if old == new:
        return
    before, after = addends(old), addends(new)
    if len(before) == len(after) > 1:
        for index, ((sign, was), (new_sign, now)) in enumerate(zip(before, after, strict=True)):
            if sign != new_sign:
                yield _sign(before[index - 1][1], was), "+" if new_sign > 0 else "-"
            yield from _formula(was, now, "+")
    elif isinstance(old, Call) and isinstance(new, Call) and _form(old) == _form(new):
        for was, now in zip(old.arguments, new.arguments, strict=True):
            yield from _formula(was, now, old.function)
    else:
        bare = not inside or (isinstance(new, Number) and inside not in ("^", "negative"))
        yield old.place, format_formula(new) if bare else f"({format_formula(new)})"


def _form(call: Call) -> tuple[str, int]:
    return call.function, len(call.arguments)


def _sign(left: Expression, right: Expression) -> Place:
    """The place of the operator between two addends."""
    assert left.place and right.place
    source, signs = left.place.source, re.compile(rf"{_COMMENT}|([-+−–—](?:\s*[-−–—])?)")
    found = signs.finditer(source.text, left.place.end, right.place.start)
    return next(Place(source, *match.span()) for match in found if match[1])


def realigned(text: str, original: Source) -> str:
    """Lines up the columns of each table that has changed."""
    pairs = zip(_tables(original), _tables(Source("", text)), strict=False)
    changed = [new.rows for old, new in pairs if _texts(old.rows) != _texts(new.rows)]
    return _applied(text, [patch for rows in changed for patch in _aligned(rows)])


def _tables(source: Source) -> list[Statement]:
    return [statement for statement in statements(source) if statement.kind == "table"]


def _texts(places: Iterable[Place]) -> list[str]:
    return [place.text for place in places]


def _aligned(rows: Sequence[Place]) -> Iterator[Patch]:
    cells = {row: _texts(inner_cells(row)) for row in rows}
    filled = [texts for row, texts in cells.items() if not RULING.fullmatch(row.text)]
    widths = [max(map(text_width, column)) for column in zip(*filled, strict=False)]
    for row, texts in cells.items():
        pairs = list(zip(texts, widths, strict=False))
        if not RULING.fullmatch(row.text):
            padded = [f" {text}{' ' * (width - text_width(text))} " for text, width in pairs]
        elif len(texts) == len(widths) and all(texts):
            padded = [text[0] + text[len(text) // 2] * width + text[-1] for text, width in pairs]
        else:
            continue
        line = "|".join(padded)
        yield row, f"|{line}|" if row.text.startswith("|") else line.strip()
