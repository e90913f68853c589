"""Reads the Fuzzy Control Language of IEC 61131-7, as jFuzzyLogic and fuzzylite write it."""

import os
import re
from collections.abc import Iterator
from typing import Any

from fuzzyctl.errors import FuzzyctlError, Place, RuleFileError, hint
from fuzzyctl.formats.foreign.imported_terms import (
    earlier_point_wins,
    formula_term,
    line_through,
    numeric_term,
    shaped_term,
)
from fuzzyctl.formats.foreign.imported_variables import Draft, distinct
from fuzzyctl.formats.foreign.importing import BlockDraft, Import, operator, read_source, warn
from fuzzyctl.formats.foreign.sentences import NUMBER, PLAIN_RULE, Sentence, Words, plain_rule
from fuzzyctl.formats.foreign.vocabulary import Dialect
from fuzzyctl.formats.language.lexer import LETTER
from fuzzyctl.formats.language.names import Spellings
from fuzzyctl.fuzzy.operators import DUALS
from fuzzyctl.fuzzy.rulebase import Expression, Name, Number, Parameter, RuleBase, Term

_WORD = re.compile(
    rf"""(?:[\s\ufeff\x1a]++|(?://|\#)[^\r\n]*+|\(\*.*?(?:\*\)|\Z)|/\*.*?(?:\*/|\Z))*+
    ((?:{NUMBER.pattern})(?!\w)|{LETTER}++(?:[.-]{LETTER}++)*+|:=|\.\.|.|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_RULE = re.compile(r"\b(RULE)[ \t]*+\w*+[ \t]*+:", re.IGNORECASE)
_PLAIN_RULE = re.compile(rf"\s*+RULE \w++ ?: {PLAIN_RULE}(?:;|(?=\s++RULE ))", re.IGNORECASE)
_PLAIN_POINT = re.compile(rf",? ?\( ?({NUMBER.pattern}), ?({NUMBER.pattern}) ?\)")
# fuzzylite names itself in a comment, and ends its rules with no semicolon.
_BY_FUZZYLITE = re.compile(
    r"(?:generated with|dialect of) \w*fuzzylite|[\r\n][ \t]*+RULE \d+ : if [^;\r\n]*+(?!\s*;)"
)
_ROLES = {"VAR_INPUT": "input", "VAR_OUTPUT": "output", "VAR": "signal"}
_OPERATORS = {"AND": "conjunction", "OR": "disjunction", "ACT": "implication"}
_USUAL = {"conjunction": "minimum", "disjunction": "maximum", "implication": "minimum"}
_JFUZZY_PAIRS = {"HAMACHER": ("hamacher", "einstein"), "EINSTEIN": ("hamacher", "einstein")}


def read_fcl(path: str | os.PathLike[str], block: str | None = None) -> RuleBase:
    """`block` names one of several function blocks."""
    source = read_source(path, _RULE)
    words = Words(Place(source, 0, len(source.text)), _WORD)
    by_fuzzylite = bool(_BY_FUZZYLITE.search(source.text))
    blocks = [_FunctionBlock(words, by_fuzzylite)]
    while words.next:
        blocks.append(_FunctionBlock(words, by_fuzzylite))
    names = [each.name for each in blocks]
    if block is None and len(blocks) > 1:
        warn(None, f"{path} has the function blocks {', '.join(names)}; the first is read")
    elif block is not None and block not in names:
        raise FuzzyctlError(f"{path} has no function block '{block}'; {hint(block, names)}")
    return blocks[0 if block is None else names.index(block)].rule_base()


class _FunctionBlock:
    def __init__(self, words: Words, by_fuzzylite: bool) -> None:
        self.words, self.by_fuzzylite = words, by_fuzzylite
        self.found = Import(words.source, "strength", "terms" if by_fuzzylite else "values")
        self.drafts: dict[str, Draft] = {}
        self.spellings = Spellings()
        self.declared: dict[str, tuple[Any, float | None]] = {}
        self.accumulations: list[tuple[BlockDraft, str, Place]] = []
        words.expect("FUNCTION_BLOCK")
        sections = (*_ROLES, "FUZZIFY", "DEFUZZIFY", "RULEBLOCK", "OPTION", "OPTIONS")
        self.name = self._title(*sections)
        while (section := words.expect(*sections, "END_FUNCTION_BLOCK")) in sections:
            if section in _ROLES:
                self._declarations(_ROLES[section])
            elif section == "RULEBLOCK":
                self._rule_block()
            elif section.endswith("FUZZIFY"):
                self._variable(section)
            else:
                while words.next and words.next not in ("END_OPTION", "END_OPTIONS"):
                    words.take()
                words.expect("END_OPTIONS", "END_OPTION")
            self._end()
        self._end()

    def rule_base(self) -> RuleBase:
        found = self.found
        for name in [*self.declared, *(n for n in self.drafts if n not in self.declared)]:
            draft = self.drafts[name]
            role, value = self.declared.get(name, (None, None))
            if role is None:
                found.problems.add(draft.place, f"'{name}' is in no VAR_INPUT or VAR_OUTPUT")
            elif role == "signal" and value is not None and not draft.terms:
                found.parameters.append(Parameter(name, value, place=draft.place))
            else:
                # Of terms with one name, fuzzylite 6 means the first, and jFuzzyLogic the last.
                draft.role, draft.terms = role, distinct(draft.terms, not self.by_fuzzylite)
                draft.default = value if draft.holds and value is not None else draft.default
                found.drafts.append(draft)
        chosen: dict[str, str] = {}
        for block, aggregate, place in self.accumulations:
            for name in {c.variable for rule in block.rules for c in rule.conclusions}:
                if chosen.setdefault(name, aggregate) != aggregate:
                    found.problems.add(place, f"the blocks that conclude '{name}' need one ACCU")
                self._draft(name, place).aggregate = aggregate
        return found.rule_base()

    def _title(self, *following: str) -> str:
        """The words on the rest of the line, since a title is optional."""
        words, title = self.words, []
        while words.next and words.next not in following and not words.is_on_new_line:
            title.append(words.take())
        if not title and words.at_name and words.next not in following:
            title.append(words.take())
        return " ".join(title)

    def _end(self) -> None:
        while self.words.next == ";":
            self.words.take()

    def _draft(self, name: str, place: Place) -> Draft:
        """That of a variable, in any letter case. It is new if there is none."""
        name = self.spellings.declared(name, place)
        return self.drafts.get(name) or self._new_draft(name, place)

    def _new_draft(self, name: str, place: Place) -> Draft:
        self.spellings.add(name)
        draft = Draft(name, "input", place, holds=not self.by_fuzzylite)
        return self.drafts.setdefault(name, draft)

    def _declarations(self, role: str) -> None:
        words = self.words
        while not words.accept("END_VAR"):
            drafts: list[Draft] = []
            while not drafts or words.accept(","):
                place = words.place
                drafts.append(self._new_draft(words.name(), place))
                if drafts[-1].name in self.declared:
                    raise RuleFileError.at(place, f"'{drafts[-1].name}' is declared twice")
            if words.next != "REAL":  # FFLL has no colon
                words.expect(":")
            words.name()
            value = words.number() if words.accept(":=") else None
            self._end()
            span = self._range() if words.peek() == ":=" and words.accept("RANGE") else None
            for draft in drafts:
                self.declared[draft.name], draft.range = (role, value), span or draft.range
            self._end()

    def _range(self) -> tuple[float, float]:
        words = self.words
        words.expect(":=", "=", ":")
        words.expect("(")
        low, _, high = words.number(), words.expect("..", ","), words.number()
        words.expect(")")
        return low, high

    def _variable(self, section: str) -> None:
        words, place = self.words, self.words.place
        draft = self._draft(words.name(), place)
        seen = {term.name for term in draft.terms}
        self._end()
        keys = ["TERM", "RANGE", "LOCK", "ENABLED"]
        keys += ["METHOD", "ACCU", "DEFAULT"] if section == "DEFUZZIFY" else []
        while (key := words.expect(*keys, f"END_{section}")) in keys:
            if key == "TERM":
                term = self._term(section == "FUZZIFY")
                if term.name in seen and not self.by_fuzzylite:
                    warn(term.place, f"'{term.name}' is defined twice; rules mean the last")
                seen.add(term.name)
                draft.terms.append(term)
            elif key == "RANGE":
                draft.range = self._range()
            else:
                words.expect(":", ":=", "=")
                self._property(draft, key)
            self._end()

    def _property(self, draft: Draft, key: str) -> None:
        words, place = self.words, self.words.place
        if key == "METHOD":
            draft.method = operator("defuzzify", words.name(), place, "fcl", "fll")
        elif key == "ACCU":
            draft.aggregate = operator("aggregate", words.name(), place, "fcl", "fll")
        elif key == "ENABLED":
            draft.enabled = words.expect("TRUE", "FALSE") == "TRUE"
        elif key == "DEFAULT":
            draft.holds = words.accept("NC")
            if not draft.holds:
                draft.default = words.number()
                draft.holds = words.accept("|") and bool(words.expect("NC"))
        else:
            locks = [words.expect("RANGE", "PREVIOUS")]
            locks += [words.expect("RANGE", "PREVIOUS")] if words.accept("|") else []
            draft.locked, draft.holds = "RANGE" in locks, draft.holds or "PREVIOUS" in locks

    def _term(self, is_input: bool) -> Term:
        words, first = self.words, self.words.place
        name = words.name()
        words.expect(":=", "=")
        if words.next == "(":
            return self._points(name, first, is_input)
        if words.at_number:
            numbers = [words.number()] * (3 if is_input else 1)
            return numeric_term(name, "triangle" if is_input else None, numbers, words.since(first))
        shape = words.name()
        if shape.upper() == "FUNCTION":
            start = words.place
            while words.next not in (";", "", "TERM", "METHOD", "END_FUZZIFY", "END_DEFUZZIFY"):
                words.take()
            dialect: Dialect = "fll" if self.by_fuzzylite else "fcl"
            return formula_term(name, words.since(start), words.since(first), dialect)
        if not words.at_number:
            return Term(name, None, (Name(shape, words.since(first)),), words.since(first))
        # fuzzylite's `Cosine` is not jFuzzyLogic's `COSINE`; otherwise the two share no name.
        return shaped_term(name, shape, words.numbers(), words.since(first), "fll", "fcl")

    def _points(self, name: str, first: Place, is_input: bool) -> Term:
        words, points = self.words, list(self._point_list())
        place = words.since(first)
        if not all(0 <= degree <= 1 for _, degree in points):
            raise RuleFileError.at(place, f"the degrees of term '{name}' must lie between 0 and 1")
        corners = [(x, degree) for x, degree in points if isinstance(x, float)]
        if len(corners) < len(points):
            moving = [(Number(x) if isinstance(x, float) else x, y) for x, y in points]
            return Term(name, "curve", (line_through(moving),), place)
        if is_input and not self.by_fuzzylite:
            corners = earlier_point_wins(corners)
        return numeric_term(name, "points", [n for corner in corners for n in corner], place)

    def _point_list(self) -> Iterator[tuple[Expression | float, float]]:
        words = self.words
        while words.next == "(":
            if plain := words.phrases(_PLAIN_POINT):
                yield from [(float(point[1]), float(point[2])) for point in plain]
            else:
                _, x, _, degree = words.take(), words.value(), words.expect(","), words.number()
                words.expect(")")
                yield x.value if isinstance(x, Number) else x, degree
            words.accept(",")

    def _rule_block(self) -> None:
        words, keys = self.words, (*_OPERATORS, "ACCU", "ACCUM", "ENABLED", "RULE")
        block = BlockDraft(self._title(*keys, "END_RULEBLOCK"), words.place)
        named: dict[str, tuple[str, Place]] = {}
        while not words.accept("END_RULEBLOCK"):
            if plain := words.phrases(_PLAIN_RULE):
                block.rules += [plain_rule(words.source, rule) for rule in plain]
            elif (key := words.expect(*keys, "END_RULEBLOCK")) == "RULE":
                self._rule(block)
            else:
                words.expect(":", ":=", "=")
                place = words.place
                named["ACCU" if key == "ACCUM" else key] = words.name(), place
            self._end()
        block.operators = self._operators(named)
        if "ACCU" in named:
            word, place = named["ACCU"]
            self.accumulations.append((block, operator("aggregate", word, place, "fcl"), place))
        if named.get("ENABLED", ("",))[0].upper() != "FALSE":
            self.found.blocks.append(block)

    def _operators(self, named: dict[str, tuple[str, Place]]) -> dict[str, str]:
        """Naming AND sets OR, and the reverse. Only in fuzzylite may they be of two pairs."""
        own = {
            _OPERATORS[key]: operator(_OPERATORS[key], *choice, "fcl", "fll")
            for key, choice in named.items()
            if key in _OPERATORS
        }
        connectives = [key for key in named if key in ("AND", "OR")]
        if not connectives:
            return _USUAL | own
        word, place = named[last := connectives[-1]]
        pair = _JFUZZY_PAIRS.get(word.upper()) or next(
            pair for pair in DUALS.items() if pair[last == "OR"] == own[_OPERATORS[last]]
        )
        paired = {"conjunction": pair[0], "disjunction": pair[1]}
        if self.by_fuzzylite or paired | own == own | paired:
            return _USUAL | paired | own
        message = "AND and OR are no pair; as in jFuzzyLogic, the last sets both"
        warn(place, f"{message}: {', '.join(pair)}")
        return _USUAL | own | paired

    def _rule(self, block: BlockDraft) -> None:
        if self.words.next != ":":
            self.words.name()
        self.words.accept(":")
        sentence = Sentence(self.words)
        if sentence.is_mixed and not self.by_fuzzylite:
            message = "AND binds before OR, as IEC says; jFuzzyLogic reads from left to right"
            warn(sentence.place, f"{message}, so add parentheses")
        block.rules += sentence.rules
