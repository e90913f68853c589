"""Finds a table's separator, its header under any title rows, and its rows of data."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import mode
from typing import NamedTuple
from unicodedata import normalize

_HEAD = re.compile(r"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){0,400}")  # the lines that show the layout
_SEPARATORS = "\t;|, "  # a comma comes late, since it may be a decimal mark
_VALUE = re.compile(r"\s*[-+−]?[.,]?\d")  # the start of a number, a date or a time
_UNIT = re.compile(r"\s*(\[.*\]|\(.*\))?\s*")
_BARE_UNIT = re.compile(r"(?!n/?a$|nan|null|none|inf|#|\?)\S{0,6}", re.IGNORECASE)
_COMMON_UNIT = re.compile(r"[-%]|[µumck]?[smgVANWK]|sec|min|h|rad|deg|rpm|°[CF]?|\w+/\w+")
_COMMENT = re.compile(r"\s*(#+(\s|$)|```)")
_TOTALS = ("total", "totals", "grand total", "subtotal")


class Layout(NamedTuple):
    separator: str
    header: list[str]
    #: How many rows come before the data.
    start: int

    @property
    def names(self) -> list[str]:
        return _names(self.header)

    def body(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each row of data, made as wide as the header."""
        width = len(self.header)
        for number, row in islice(enumerate(_read(lines, self.separator), 1), self.start, None):
            # Nearly every row begins with a digit, and needs no closer look.
            if not (row and row[0][:1].isdigit()):
                missing = width == 1 and row == [""]  # quoted, unlike a blank line
                if row == self.header or (_is_remark(row) and not missing):
                    continue
                if row[0].strip().casefold() in _TOTALS:
                    raise ValueError(f"row {number} is a total, not a measurement; delete it")
            if self.separator == " " and not any(row[width - 1 :]):
                raise ValueError(f"row {number} lacks a cell, and spaces do not show which")
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise ValueError(
                        f"row {number} has {len(row)} cells, and the header has {width}"
                    )
                row = (row + [""] * width)[:width]
            yield number, row


def lines_of(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def first_lines(text: str) -> list[str]:
    return list(lines_of(next(_HEAD.finditer(text))[0]))


def find_layout(lines: Sequence[str], expected: Sequence[str]) -> Layout:
    """The first separator that splits both the header and the data. Or else, one column."""
    for separator in _SEPARATORS:
        layout = _layout(lines, separator, expected, narrowest=2)
        if layout and sum(map(bool, layout.names)) > 1:
            return layout
    if layout := _layout(lines, "\t", expected, narrowest=1):
        return layout
    raise ValueError("it needs a row that names the columns, with rows of numbers under it")


def _is_remark(row: Sequence[str]) -> bool:
    """Whether a row is blank or a comment."""
    return not "".join(row).strip() or bool(_COMMENT.match(row[0]))


def _read(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _names(header: Sequence[str]) -> list[str]:
    return [normalize("NFC", " ".join(_COMMENT.sub("", name).split())) for name in header]


def _values(row: Sequence[str]) -> int:
    return sum(bool(_VALUE.match(cell)) for cell in row)


def _layout(
    lines: Sequence[str], separator: str, expected: Sequence[str], narrowest: int
) -> Layout | None:
    rows = list(_read(lines, separator))
    data = {i: row for i, row in enumerate(rows) if _values(row) and not _is_remark(row)}
    if not data:
        return None
    # Counted from the end, so that a tie goes to the data and not to a title.
    width, values = mode((len(row), _values(row)) for row in reversed(data.values()))
    typical = [i for i, row in data.items() if (len(row), _values(row)) == (width, values)]
    wanted = {name.strip().casefold() for name in expected}

    def merit(position: int) -> tuple[int, bool, int, bool, int]:
        names = [name.casefold() for name in _names(rows[position]) if name]
        words = sum(not (_VALUE.match(name) or _UNIT.fullmatch(name)) for name in names)
        units = all(_COMMON_UNIT.fullmatch(cell.strip()) for cell in rows[position])
        return len(wanted.intersection(names)), 0 < words <= width, words, not units, position

    above = [i for i in range(typical[len(typical) // 2]) if _values(rows[i]) < values]
    # Text among the data is a fault to report, unless it has the names that were asked for.
    first = next((i for i in typical if above and i > above[0]), 0)
    candidates = [i for i in above if (i < first or merit(i)[0]) and merit(i)[2]]
    if width < narrowest or not candidates:
        return None
    most = max(merit(i)[0] for i in candidates)
    at = next(i for i in candidates if merit(i)[0] == most) if most else max(candidates, key=merit)
    cells = max(len(row) - (separator == " " and not row[-1]) for i, row in data.items() if i > at)
    return Layout(separator, _header(rows[at], separator, cells), at + 1 + _are_units(rows[at + 1]))


def _header(row: list[str], separator: str, cells: int) -> list[str]:
    """A name for each of so many cells. In `# t (s) y`, not every space separates columns."""
    names: list[str] = []
    for name in row:
        if names and separator == " " and name.startswith(("(", "[")):
            names[-1] += f" {name}"
        elif name or separator != " ":
            names.append(name)
    if names[0].strip() in ("#", "%") and any(names[cells:]):  # else it may head the rows' numbers
        del names[0]
    if any(names[cells:]):
        raise ValueError(
            f"its header has more names than a row has cells; quote a name that holds {separator!r}"
        )
    return names


def _are_units(row: Sequence[str]) -> bool:
    bare = len(row) > 1 and not _values(row) and all(map(_BARE_UNIT.fullmatch, row))
    return bare or all(map(_UNIT.fullmatch, row))
