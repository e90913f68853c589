"""Cuts the text of a rule file into statements, and a statement into tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fuzzyctl.errors import Place, RuleFileError, Source

MOST_NESTING = 100
KEYWORDS = ("if", "input", "signal", "output", "param", "inference", "table", "block")
PROPERTIES = ("from", "default", "unbounded", "using")
CONNECTIVES = ("and", "or", "then", "with")
RESERVED = (*CONNECTIVES, "not")
#: Lines that may end in a semicolon or a full stop.
_SENTENCES = ("if", "term", "param", *CONNECTIVES)

#: What word processors and other languages put in place of an operator.
_SPELLINGS = {"−": "-", "–": "-", "—": "-", "×": "*", "·": "*", "÷": "/", "**": "^", "\\\\": "\\"}

_SPACE = r"[\s\ufeff\u200b]"
# Defined by exclusion, because `\w` leaves out the vowel marks of many scripts.
LETTER = r"[^\s\x00-/:-@\[-^`{-\x7f\ufeff\u200b−–—×·÷“”]"
QUOTED = r'"(?>(?:[^"\r\n]++|"")*)"|“[^“”\r\n]*+”'
WORD = rf"(?![0-9]){LETTER}++"
_NAME = rf"(?:{WORD}|{QUOTED})"
NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-−+]?[0-9]++)?"


def _any_of(*words: str) -> str:
    return rf"(?ai:{'|'.join(words)})(?!{LETTER})"


_LINE = re.compile(
    rf"""{_SPACE}*+(?P<code>
        (?: (?P<term>{_NAME}[^\S\r\n]*+=)
          | (?P<keyword>{_any_of(*KEYWORDS, *PROPERTIES, *CONNECTIVES)})(?![^\S\r\n]*+[|\\,]) )?
        (?:[^"“\#|\r\n]++|{QUOTED}|["“]|(?P<bar>\|))*
    )[^\r\n]*+""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(r"(?:[-−+*/,(:]|\b(?ai:and|or|then|with))\Z")
_TOKEN = re.compile(
    rf"""{_SPACE}*+(?:\#[^\r\n]*+{_SPACE}*+)*
    (?: (?P<reserved>{_any_of(*RESERVED)})
      | (?P<name>{_NAME})
        (?P<clause>[^\S\r\n]*+{_any_of("is")}(?:[^\S\r\n]*+(?!{_any_of(*CONNECTIVES)}){_NAME})*
            (?:\^{NUMBER})?)?
      | (?P<number>{NUMBER})
      | (?P<symbol>\*\*|\\\\|.)
      | (?P<end>\Z) )""",
    re.VERBOSE,
)
_UNIT = re.compile(rf"[^\S\r\n]*+({QUOTED}(?=\s*+(?:[:#]|\Z))|[^:#\r\n]*+)")
_NAMES = re.compile(_NAME)


@dataclass(slots=True)
class Statement:
    """`kind` is a keyword, "term", or "unknown". The keyword ends where `body` begins."""

    kind: str
    place: Place
    body_start: int
    rows: list[Place] = field(default_factory=list)

    @property
    def body(self) -> Place:
        return Place(self.place.source, self.body_start, self.place.end)


class Token(NamedTuple):
    """`type` is NAME, NUMBER, UNIT, END, a symbol, a reserved word, or CLAUSE (`x IS low`)."""

    type: str
    value: Any
    place: Place


def statements(source: Source) -> Iterator[Statement]:
    """A file's statements. Each is given as it begins, and grows by the lines that continue it."""
    last, last_code = None, ""
    for line in _LINE.finditer(source.text):
        code = line["code"].rstrip()
        if not code:
            continue
        kind = "term" if line["term"] else (line["keyword"] or "unknown").lower()
        if kind in _SENTENCES:
            code = code.rstrip(";. \t")
        start = line.start("code")
        place = Place(source, start, start + len(code))
        has_cells = line["bar"] or (kind == "unknown" and "\t" in code)
        if last and last.kind == "table" and has_cells and kind not in KEYWORDS:
            last.rows.append(place)
        elif last and last.kind != "table" and _continues(last.kind, last_code, kind, code):
            last.place = last.place.through(place)
        else:
            last = Statement(kind, place, max(start, line.end("keyword")))
            yield last
        last_code = code


def _continues(last_kind: str, last_code: str, kind: str, code: str) -> bool:
    if kind in CONNECTIVES:
        return last_kind == "if"
    if kind == "unknown" or (kind == "term" and last_kind == "if"):
        return code[0] in "+-−)" or bool(_UNFINISHED.search(last_code[-5:]))
    return False


def tokens(place: Place, in_rule: bool = False) -> Iterator[Token]:
    """The tokens in a place. Only in a rule are the words of `RESERVED` no names."""
    source, position, end = place
    depth = 0
    while match := _TOKEN.match(source.text, position, end):
        kind, position = match.lastgroup or "", match.end()
        here = Place(source, match.start("name" if kind == "clause" else kind), position)
        text = match[kind]
        if kind == "number":
            yield Token("NUMBER", float(text.replace("−", "-")), here)
        elif kind == "symbol":
            symbol = _SPELLINGS.get(text, text)
            depth += (symbol == "(") - (symbol == ")")
            if depth > MOST_NESTING:
                raise too_deep(here)
            yield Token(symbol, symbol, here)
            unit = symbol == "]" and _UNIT.match(source.text, position, end)
            if unit and unit[1]:
                position = unit.end()
                yield Token("UNIT", unquote(unit[1].rstrip()), Place(source, *unit.span(1)))
        elif kind == "clause":
            yield Token("CLAUSE", None, here)
        elif kind == "reserved" and in_rule:
            yield Token(text.lower(), text, here)
        elif kind == "end":
            yield Token("END", "", here)
            return
        else:
            yield Token("NAME", unquote(text), here)


def too_deep(place: Place) -> RuleFileError:
    return RuleFileError.at(place, f"this is nested deeper than the limit of {MOST_NESTING}")


def unquote(name: str) -> str:
    if name[0] not in '"“' or not re.fullmatch(QUOTED, name):
        return name
    return name[1:-1].replace('""', '"') if name[0] == '"' else name[1:-1]


def names_in(text: str) -> list[str]:
    return [unquote(name) for name in _NAMES.findall(text)]
