"""Parses one statement or table cell by `rules.lark`. Names are left as they were typed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedToken

from fuzzyctl.errors import Place, RuleFileError
from fuzzyctl.formats.rules_lexer import MOST_NESTING, RESERVED, Token, tokens, too_deep
from fuzzyctl.fuzzy.rulebase import And, Call, Conclusion, Name, Not, Number, Or

#: The function of the call that stands for `(x, degree)`, until `points` takes it apart.
PAIR = ","

_STARTS = "variable parameter inference using term rule consequent table heading cell property"
_WITH_RESERVED_WORDS = ("rule", "consequent", "cell")
_DESCRIPTIONS = {
    "CLAUSE": "a clause such as 'speed IS high'",
    "NAME": "a name",
    "NUMBER": "a number",
    "UNIT": "a unit",
    "$END": "nothing more",
}


def _values(children: list[Any]) -> list[Any]:
    return [child.value if isinstance(child, Token) else child for child in children]


def _call(function: str, arguments: list[Any]) -> Call:
    return Call(function, tuple(arguments), arguments[0].place.through(arguments[-1].place))


class _Builder:
    """The parser calls the method of each rule of the grammar as soon as it has its children."""

    def _as_list(self, children: list[Any]) -> list[Any]:
        return children

    variable = names = range = parameter = inference = using = setting = term = _as_list
    rule = consequent = table = heading = labels = label = cell = _as_list

    def either(self, operands: list[Any]) -> Or:
        return Or(tuple(operands))

    def both(self, operands: list[Any]) -> And:
        return And(tuple(operands))

    def clause(self, children: list[Token]) -> Any:
        return children[0].value

    def negation(self, children: list[Any]) -> Not:
        return Not(children[0])

    def conclusion(self, children: list[Any]) -> Conclusion:
        if len(children) == 2:
            return Conclusion(*_values(children))
        _, clause, place = children[0]
        negation = ("not",) if isinstance(clause, Not) else ()
        clause = clause.operand if negation else clause
        if clause.concluded:
            raise RuleFileError.at(place, "'concluded' belongs in a premise")
        return Conclusion(clause.variable, clause.term, (*negation, *clause.hedges))

    def weight(self, children: list[Any]) -> Any:
        return children[0] if children else None

    def formula(self, children: list[Any]) -> Call:
        if len(children) == 3:
            return _call(children[1].value, children[::2])
        rest = zip(children[1::2], children[2::2], strict=True)
        addends = [x if sign.value == "+" else _call("negative", [x]) for sign, x in rest]
        return _call("+", [children[0], *addends])

    def product(self, children: list[Any]) -> Call:
        result = children[0]
        rest = zip(_values(children[1::2]), children[2::2], strict=True)
        for operator, run in groupby(rest, key=lambda pair: pair[0]):
            result = _call(operator, [result, *(operand for _, operand in run)])
        return result

    def signed(self, children: list[Any]) -> Any:
        sign, operand = children
        is_bare_number = isinstance(operand, Number) and not children[1].place.text.startswith("(")
        place = sign.place.through(operand.place)
        if sign.value == "+":
            return replace(operand, place=place)
        if is_bare_number:
            return Number(-operand.value, place)
        return Call("negative", (operand,), place)

    def power(self, children: list[Any]) -> Call:
        return _call("^", children)

    def number(self, children: list[Token]) -> Number:
        return children[0].value

    def name(self, children: list[Token]) -> Name:
        return Name(children[0].value, children[0].place)

    def call(self, children: list[Any]) -> Call:
        name, last = children[0], children[-1]
        return Call(name.value.lower(), tuple(children[2:-1:2]), name.place.through(last.place))

    def group(self, children: list[Any]) -> Any:
        place = children[0].place.through(children[-1].place)
        if len(children) == 3:
            return replace(children[1], place=place)
        return Call(PAIR, tuple(children[1::2]), place)


@cache
def _grammar() -> tuple[Lark, dict[str, str], dict[str, str]]:
    """The parser, the terminal of each symbol, and those together with the reserved words."""
    text = Path(__file__).with_name("rules.lark").read_text(encoding="utf-8")
    parser = Lark(text, parser="lalr", lexer="basic", start=_STARTS.split(), transformer=_Builder())
    terminals = {terminal.pattern.value: terminal.name for terminal in parser.terminals}
    return parser, {k: v for k, v in terminals.items() if k not in RESERVED}, terminals


def parse(start: str, place: Place, read_clause: Callable[[Place], Any] | None = None) -> Any:
    """What a rule of the grammar makes of the text in a place."""
    parser, symbols, terminals = _grammar()
    session = parser.parse_interactive(start=start)
    stream = tokens(place, terminals if start in _WITH_RESERVED_WORDS else symbols, read_clause)
    count = 0
    for token in stream:
        count += 1
        if len(session.parser_state.state_stack) > 10 * MOST_NESTING:
            raise too_deep(token.place)
        try:
            result = session.feed_token(token)  # type: ignore[arg-type]
        except UnexpectedToken:
            raise RuleFileError.at(token.place, _unexpected(token, session.accepts())) from None
    if count > MOST_NESTING and _nesting(result) > MOST_NESTING:
        raise too_deep(place)
    return result


def _unexpected(token: Token, accepted: set[str]) -> str:
    if token.value in ('"', "“") and token.type == "STRAY":
        return "this quotation mark is never closed"
    symbols = {name: symbol for symbol, name in _grammar()[2].items() if name in accepted}
    if "NUMBER" in accepted:
        expected = ["a number or a formula"]
    else:
        expected = [symbol.upper() for symbol in symbols.values() if symbol in RESERVED]
        expected += [f"'{symbol}'" for symbol in symbols.values() if symbol in ",:=[]()\\"]
        expected += ["an operator"] if "+" in symbols.values() else []
        expected += [words for name, words in _DESCRIPTIONS.items() if name in accepted]
    choices = " or ".join(filter(None, [", ".join(expected[:-1]), expected[-1]]))
    if token.type == "$END":
        return f"expected {choices} here"
    message = f"expected {choices}, not {token.place.text[:40]!r}"
    if token.type.lower() in RESERVED and "NAME" in accepted:
        message += f'; as a name, write "{token.value}" in quotes'
    return message


def _nesting(tree: Any) -> int:
    """How many operators lie one within another, below the outermost. It does not recurse."""
    deepest, pending = 0, [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        match node:
            case And(inner) | Or(inner) | Call(_, inner):
                deepest = max(deepest, depth)
                pending += [(child, depth + 1) for child in inner]
            case Not(operand):
                deepest = max(deepest, depth + 1)
                pending.append((operand, depth + 1))
            case Conclusion(_, value):
                pending.append((value, depth))
            case list() | tuple() if not isinstance(node, Token):
                pending += [(child, depth) for child in node]
    return deepest
