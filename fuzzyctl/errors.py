"""The errors that a user can cause, and how they point at their place."""

import difflib
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_NAMES_LISTED = 12
MOST_PROBLEMS = 50
_EXCERPT = 100  # characters shown on each side of a mistake in a long line


class FuzzyctlError(Exception):
    """Base of every error that a user can cause."""


class FuzzyctlWarning(UserWarning):
    """A note on a result that is right, but that came the slow way or needs care."""


class InputError(FuzzyctlError, ValueError):
    """A model was given an input that is missing, unknown or not a number."""


class NotFinite(InputError):
    """A model was given NaN or infinity."""


class NoRuleFires(FuzzyctlError):
    """No rule concludes an output at this input, and the output has no default."""


@dataclass(frozen=True)
class Source:
    """The text of a file, and the name by which messages call it."""

    name: str
    text: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]


class Place(NamedTuple):
    """The characters of a source from `start` up to `end`."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        before = self.source.text[self.source.line_starts[self.line - 1] : self.start]
        return len(before.removeprefix("\ufeff")) + 1

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def through(self, last: "Place") -> "Place":
        return Place(self.source, self.start, last.end)

    def find(self, *words: str) -> "Place":
        """The last of some words that stand here in this order, or else all of this place."""
        found, start = self, self.start
        for word in words:
            pattern = re.compile(rf"#[^\r\n]*|(?<!\w)({re.escape(word)})(?!\w)", re.IGNORECASE)
            matches = pattern.finditer(self.source.text, start, self.end)
            match = next((match for match in matches if match[1]), None)
            if match is None:
                return self
            found, start = Place(self.source, *match.span()), match.end()
        return found

    def excerpt(self) -> str:
        """The line of the source, over a line of carets."""
        text = self.source.text
        line_start = self.source.line_starts[self.line - 1]
        before = text[max(line_start, self.start - _EXCERPT) : self.start].lstrip("\ufeff")
        after = re.split(r"[\r\n]", text[self.start : self.start + _EXCERPT])[0]
        before, after = ("".join(c if c.isprintable() else " " for c in s) for s in (before, after))
        carets = "^" * max(1, text_width(after[: self.end - self.start]))
        return f"    {before}{after}".rstrip() + f"\n    {' ' * text_width(before)}{carets}"

    def __repr__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


def text_width(text: str) -> int:
    """The columns that a text takes in a terminal."""
    spacing = [c for c in text if unicodedata.category(c) != "Mn"]
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


class Problem(NamedTuple):
    message: str
    place: Place | None = None

    def __str__(self) -> str:
        if self.place is None:
            return self.message
        return f"{self.place!r}: {self.message}\n{self.place.excerpt()}"


class RuleFileError(FuzzyctlError, ValueError):
    """The mistakes in a rule file, or in a rule base that was built some other way."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    @classmethod
    def at(cls, place: Place | None, message: str) -> "RuleFileError":
        return cls(Problem(message, place))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems:
    """Gathers independent mistakes, so that a user learns of them all at once."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self._excused: set[str] = set()

    def add(self, place: Place | None, message: str) -> None:
        self._found[Problem(message, place)] = None
        if len(self._found) >= MOST_PROBLEMS:
            last = Problem(f"stopped after {MOST_PROBLEMS} mistakes; there may be more")
            raise RuleFileError(*self._in_order(), last)

    def include(self, error: RuleFileError) -> None:
        for message, place in error.problems:
            self.add(place, message)

    def excuse(self, names: Iterable[str]) -> None:
        """Keep quiet about uses of these names, whose declaration is already reported."""
        self._excused.update(name.casefold() for name in names)

    def excuses(self, name: str) -> bool:
        return name.casefold() in self._excused

    def unknown(self, place: Place | None, what: str, name: str, valid: Iterable[str]) -> None:
        if not self.excuses(name):
            self.add(place, f"unknown {what} '{name}'; {hint(name, valid)}")

    def raise_any(self) -> None:
        if self._found:
            raise RuleFileError(*self._in_order())

    def _in_order(self) -> list[Problem]:
        return sorted(self._found, key=lambda problem: problem.place.start if problem.place else 0)


def hint(name: str, valid: Iterable[str]) -> str:
    """Words to follow "unknown name": the nearest valid name, or else a list of them."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean '{by_folded[nearest[0]]}'?"
    names = list(by_folded.values())
    if not names:
        return "there are none"
    more = ", ..." if len(names) > _NAMES_LISTED else ""
    return f"choose from {', '.join(names[:_NAMES_LISTED])}{more}"
