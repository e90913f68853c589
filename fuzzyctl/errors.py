"""The errors that a user can cause, and how they point at their place."""

import difflib
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

_NAMES_LISTED = 12


class FuzzyctlError(Exception):
    """Base of every error that a user can cause."""


class FuzzyctlWarning(UserWarning):
    """A note on a result that is right, but that came the slow way or needs care."""


class InputError(FuzzyctlError, ValueError):
    """A model was given an input that is missing, unknown or not a number."""


class NoRuleFires(FuzzyctlError):
    """No rule concludes an output at this input, and the output has no default."""


@dataclass(frozen=True)
class Source:
    """The text of a file, and the name by which messages call it."""

    name: str
    text: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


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
        return self.start - self.source.line_starts[self.line - 1] + 1

    def __repr__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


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
