"""Numbers as they are spelt in tables. One that can be read in two ways is never guessed."""

import math
import re
from contextlib import suppress

import numpy as np

from fuzzyctl.learn.timestamps import BadCell

_SPACES = " \u00a0\u202f\u2009'’"  # these group thousands under either decimal mark
_OTHER = {".": ",", ",": "."}


def _spelling(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}{_SPACES}]\d{{3}})+"
    return re.compile(rf"[-+−]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")


_SPELLINGS = {mark: _spelling(mark) for mark in ".,"}
_TO_PYTHON = {mark: str.maketrans(f"{mark}−", ".-", _OTHER[mark] + _SPACES) for mark in ".,"}


def looks_numeric(cell: str) -> bool:
    return bool(_marks(cell))


def decimal_mark(column: np.ndarray) -> str | None:
    """The mark of the first cell that has only one reading, such as 0,25 or 1,234.5."""
    marks = map(_marks, column[contains(column, ".") | contains(column, ",")])
    return next((each[0] for each in marks if len(each) == 1), None)


def parse_numbers(column: np.ndarray, mark: str | None, dots_are_decimal: bool) -> np.ndarray:
    """With no known `mark`, 1,234 is refused, and so is 1.234 unless `dots_are_decimal`."""
    if mark is None:
        unsure = contains(column, ",") | (contains(column, ".") & (not dots_are_decimal))
        for index in np.flatnonzero(unsure):
            if looks_numeric(cell := column[index]):
                large, small = (
                    f"{_parse(cell, each):.15g}" for each in sorted(".,", key=cell.find)
                )
                remedy = "name the decimal mark, with --decimal . or --decimal ,"
                raise BadCell(int(index), f"'{cell}' may be {large} or {small}; {remedy}")
    mark = mark or "."
    with suppress(ValueError):
        if not (contains(column, _OTHER[mark]) | contains(column, "_")).any():
            values = (column if mark == "." else np.strings.replace(column, ",", ".")).astype(float)
            if np.isfinite(values).all():
                return values
    values = np.array([_parse(cell, mark) for cell in column.tolist()])
    if not (finite := np.isfinite(values)).all():
        cell = column[finite.argmin()]
        mixed = f" with '{mark}' as its decimal mark" if _marks(cell) == [_OTHER[mark]] else ""
        raise BadCell(int(finite.argmin()), f"{cell[:40]!r} is not a number{mixed}")
    return values


def _marks(cell: str) -> list[str]:
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]


def contains(column: np.ndarray, character: str) -> np.ndarray:
    return np.strings.find(column, character) >= 0


def _parse(cell: str, mark: str) -> float:
    return float(cell.translate(_TO_PYTHON[mark])) if _SPELLINGS[mark].fullmatch(cell) else math.nan
