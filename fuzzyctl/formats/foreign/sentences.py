"""The words of FCL and FLL, and the IF ... THEN sentences that the two have in common."""

import re
from functools import lru_cache
from typing import NamedTuple

from fuzzyctl.errors import Place, RuleFileError, Source
from fuzzyctl.formats.language.lexer import MOST_NESTING
from fuzzyctl.formats.language.parser import either_of
from fuzzyctl.fuzzy.operators import HEDGES
from fuzzyctl.fuzzy.rulebase import (
    And,
    Conclusion,
    Expression,
    Hedge,
    Is,
    Name,
    Not,
    Number,
    Premise,
    Rule,
)

NUMBER = re.compile(r"[-+]?(?a:(?:\d++(?:\.(?!\.)\d*+)?|\.\d++)(?:[eE][-+]?\d++)?|(?i:inf|nan))")
_NUMBER = re.compile(rf" *+({NUMBER.pattern})(?=[\s;]|\Z)", re.ASCII)
#: Most rules are this plain, and are read far sooner whole than word by word.
PLAIN_RULE = r"(if (\w++ is \w++(?: and \w++ is \w++)*+) then (\w++) is (\w++))"
_AFTER_A_TERM = {"AND", "OR", "THEN", "WITH", "RULE", "END_RULEBLOCK"}


class Words:
    """A cursor. `pattern` skips what means nothing, and has a word as its first group."""

    def __init__(self, place: Place, pattern: re.Pattern[str]) -> None:
        self._pattern, (self.source, start, self._end) = pattern, place
        self._seek(start)

    def _seek(self, position: int) -> None:
        match = self._pattern.match(self.source.text, position, self._end)
        assert match is not None
        self._match: re.Match[str] = match
        #: The next word, in capitals. It is empty at the end.
        self.next: str = match[1].upper()

    @property
    def place(self) -> Place:
        """That of the next word, or at the end, just after the last."""
        return Place(self.source, *(self._match.span(1) if self.next else [self._match.pos] * 2))

    def since(self, first: Place) -> Place:
        return Place(self.source, first.start, max(first.start, self._match.pos))

    def peek(self) -> str:
        """The word after the next."""
        match = self._pattern.match(self.source.text, self._match.end(), self._end)
        return match[1] if match else ""

    def take(self) -> str:
        word = self._match[1]
        if word:
            self._seek(self._match.end())
        return word

    def phrases(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Take what a pattern matches from the next word on, for as many times as it does."""
        matches, position = [], self._match.start(1)
        while match := pattern.match(self.source.text, position, self._end):
            matches.append(match)
            position = match.end()
        if matches:
            self._seek(position)
        return matches

    def accept(self, *words: str) -> bool:
        return self.next in words and bool(self.take())

    def expect(self, *words: str) -> str:
        if self.next not in words:
            listed = [word if word[0].isalpha() else f"'{word}'" for word in words]
            raise self.unexpected(" or ".join(filter(None, [", ".join(listed[:-1]), listed[-1]])))
        word = self.next
        self._seek(self._match.end())
        return word

    def unexpected(self, wanted: str) -> RuleFileError:
        found = f"not {self._match[1][:40]!r}" if self.next else "but the text ends here"
        return RuleFileError.at(self.place, f"expected {wanted}, {found}")

    @property
    def is_on_new_line(self) -> bool:
        return bool({"\r", "\n"} & {*self.source.text[self._match.pos : self._match.start(1)]})

    @property
    def at_name(self) -> bool:
        return bool(self.next) and self.next[0] not in "(),;:=|'\"/*"

    @property
    def at_number(self) -> bool:
        return bool(NUMBER.fullmatch(self.next))

    def name(self) -> str:
        if not self.at_name:
            raise self.unexpected("a name")
        return self.take()

    def number(self) -> float:
        if not self.at_number:
            raise self.unexpected("a number")
        return float(self.take())

    def numbers(self) -> list[float]:
        numbers: list[float] = []
        while self.at_number:
            numbers += [float(match[1]) for match in self.phrases(_NUMBER)] or [self.number()]
        return numbers

    def value(self) -> Expression:
        place = self.place
        return Number(self.number(), place) if self.at_number else Name(self.name(), place)


_plain_clause = lru_cache(maxsize=4096)(Is)


@lru_cache(maxsize=4096)
def _plain_conclusions(variable: str, term: str) -> tuple[Conclusion, ...]:
    return (Conclusion(variable, term),)


def plain_rule(source: Source, match: re.Match[str]) -> Rule:
    """The rule that `PLAIN_RULE` has matched. Its clauses are shared with other rules."""
    names = match[2].split()
    tested = tuple(map(_plain_clause, names[::4], names[2::4]))
    premise = And(tested) if len(tested) > 1 else tested[0]
    conclusions = _plain_conclusions(match[3], match[4])
    return Rule(premise, conclusions, None, Place(source, *match.span(1)))


class _Part(NamedTuple):
    """Conclusions that share a weight."""

    conclusions: tuple[Conclusion, ...]
    weight: Expression | None


class Sentence:
    """A rule, or one for each conclusion that has its own weight. A bare variable's term is ""."""

    def __init__(self, words: Words) -> None:
        self._words = words
        self.connectives: set[str] = set()
        #: Whether an AND follows an OR, with no parentheses to say which binds first.
        self.is_mixed = False
        self.has_bare_variable = False
        first = words.place
        words.expect("IF")
        premise = self._either(0)
        if not words.accept("THEN"):
            raise words.unexpected("AND, OR or THEN")
        parts = self._parts()
        self.place = words.since(first)
        self.rules = [
            Rule(premise, conclusions, None if weight == Number(1) else weight, self.place)
            for conclusions, weight in parts
        ]

    def _either(self, depth: int) -> Premise:
        runs = [[self._operand(depth)]]
        while (word := self._words.next) in ("AND", "OR"):
            self._words.take()
            self.connectives.add(word)
            runs += [[]] if word == "OR" else []
            runs[-1].append(self._operand(depth))
        self.is_mixed |= any(len(run) > 1 for run in runs[1:])
        return either_of(runs)

    def _operand(self, depth: int) -> Premise:
        words = self._words
        if depth > MOST_NESTING // 2:  # each level may hold an AND within an OR
            raise RuleFileError.at(words.place, f"this is nested deeper than {MOST_NESTING // 2}")
        if words.accept("NOT"):
            return Not(self._operand(depth + 1))
        if not words.accept("("):
            return self._clause()
        premise = self._either(depth + 1)
        words.expect(")")
        return premise

    def _clause(self) -> Is:
        words = self._words
        variable = words.name()
        if not words.accept("IS"):
            self.has_bare_variable = True
            return Is(variable, "")
        if words.next in _AFTER_A_TERM:
            raise words.unexpected("a term")
        hedges, term = [], words.name()
        while term.lower() in HEDGES and words.at_name and words.next not in _AFTER_A_TERM:
            hedges.append(term.lower())
            term = words.name()
        return Is(variable, term, tuple(hedges))

    def _parts(self) -> list[_Part]:
        """One WITH at the end is for the whole rule; otherwise each is for its own conclusion."""
        words = self._words
        parts: list[_Part] = []
        hedges: tuple[Hedge, ...] = ()
        while not parts or words.accept(",", "AND"):
            is_enclosed = words.accept("(")
            clause = self._clause()
            if is_enclosed:
                words.expect(")")
            hedges = clause.hedges + hedges  # in fuzzylite, they carry over to later conclusions
            weight = words.value() if words.accept("WITH") else None
            parts.append(_Part((Conclusion(clause.variable, clause.term, hedges),), weight))
        if any(part.weight for part in parts[:-1]):
            return parts
        return [_Part(tuple(part.conclusions[0] for part in parts), parts[-1].weight)]
