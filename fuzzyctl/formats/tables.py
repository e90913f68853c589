"""Tables as spreadsheets and loggers save them, and as we save them for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.files import write_whole
from fuzzyctl.formats.table_layout import LINES_SURVEYED, Layout, find_layout, is_remark
from fuzzyctl.formats.table_numbers import decimal_mark, looks_numeric, parse_numbers
from fuzzyctl.learn.names import signal_name
from fuzzyctl.learn.timestamps import BadCell, is_time, sample_time
from fuzzyctl.simulation.checks import fits_in_memory

TEXT = np.dtypes.StringDType()
_TOTALS = ("total", "totals", "grand total", "subtotal")
_ROWS_AT_ONCE = 500  # with many more, Python's collector of cycles takes most of the time
_WORDS_FOR_A_CELL = 8  # of memory, as text that is copied on its way to the file
_WORDS_FOR_A_BYTE = 2  # of a file, at worst, once its cells are in arrays


@dataclass(frozen=True)
class Table:
    """`cells` is text, as (rows, columns). A column is checked only when it is used."""

    path: str
    names: list[str]
    cells: np.ndarray
    #: Each row's number, as a spreadsheet shows it.
    rows: np.ndarray
    separator: str
    decimal: str | None = None

    def find(self, name: str) -> str:
        """The header's spelling of a name. `Level (m)` also answers to `level_m`."""
        if (found := self._match(name)) is None:
            choices = hint(name, filter(None, self.names))
            raise FuzzyctlError(f"{self.path} has no column '{name}'; {choices}")
        return found

    def has(self, name: str) -> bool:
        return self._match(name) is not None

    def is_filled(self, name: str) -> bool:
        return bool((self._column(name) != "").any())

    def text(self, name: str) -> np.ndarray:
        """A column's cells, of which none may be empty."""
        column = self._column(name)
        if (empty := column == "").any():
            raise self._located(BadCell(int(empty.argmax()), "the cell is empty"), name)
        return column

    def numbers(self, name: str) -> np.ndarray:
        column = self.text(name)
        try:
            mark = self.decimal or decimal_mark(column) or self._usual_mark
            return parse_numbers(column, mark, dots_are_decimal=self.separator != ";")
        except BadCell as fault:
            raise self._located(fault, name) from None

    def is_numeric(self, name: str) -> bool:
        """Whether a column is one of numbers, though some cells may be empty or mistyped."""
        column = self._column(name)
        filled = column[column != ""]
        sample = filled[:: len(filled) // 200 + 1].tolist()
        return 2 * sum(map(looks_numeric, sample)) >= max(len(sample), 1)

    def time_columns(self) -> list[str]:
        return [n for n, first in zip(self.names, self.cells[0], strict=True) if is_time(n, first)]

    def clock(self, used: Sequence[str]) -> list[str]:
        """The unused column that tells the time; or two, if the date has one to itself."""
        found = [name for name in self.time_columns() if name not in used]
        timed = [name for name in found if ":" in self._column(name)[0]]
        dates = [name for name in found if name not in timed and not self.is_numeric(name)]
        return dates[:1] + timed[:1] if timed else found[:1]

    def sample_time(self, names: Sequence[str]) -> float:
        """Seconds between rows, by a column of times, or one of dates and one of clock times."""
        if self.is_numeric(names[-1]):
            times = self.numbers(names[-1])
        else:
            times = reduce(lambda date, time: date + " " + time, map(self.text, names))
        try:
            return sample_time(times, names[-1])
        except BadCell as fault:
            raise self._located(fault, names[-1]) from None

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark of the other columns, if they show one and agree."""
        numeric = [self.cells[:, i] for i, name in enumerate(self.names) if self.is_numeric(name)]
        marks = {decimal_mark(np.strings.strip(column)) for column in numeric} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _match(self, name: str) -> str | None:
        labels = list(dict.fromkeys(self.names))
        plain = [label for label in labels if signal_name(label).casefold() == name.casefold()]
        return match_name(name, labels) or (plain[0] if len(plain) == 1 else None)

    def _column(self, name: str) -> np.ndarray:
        found = self.find(name)
        first, *others = (self.cells[:, i] for i, each in enumerate(self.names) if each == found)
        if found and any((other != first).any() for other in others):
            raise FuzzyctlError(f"{self.path} has two columns called '{found}'; rename one")
        return np.strings.strip(first)

    def _located(self, fault: BadCell, name: str) -> FuzzyctlError:
        place = f"row {self.rows[fault.index]}, column '{self.find(name)}'"
        return FuzzyctlError(f"{self.path}, {place}: {fault.reason}")


def read_table(
    path: str | PathLike[str], expected: Sequence[str] = (), decimal: str | None = None
) -> Table:
    """`expected` names help to tell the header from a title. `decimal` is "." or ","."""
    if decimal not in (None, ".", ","):
        raise FuzzyctlError(f"the decimal mark must be '.' or ',', not '{decimal}'")
    try:
        fits_in_memory(_WORDS_FOR_A_BYTE * Path(path).stat().st_size, str(path), "use part of it")
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            head = list(islice(file, LINES_SURVEYED))
            layout = find_layout(head, expected)
            rows: list[int] = []
            body = _body(layout.read(chain(head, file)), layout, rows)
            blocks = iter(lambda: list(islice(body, _ROWS_AT_ONCE)), [])
            cells = [np.array(block, dtype=TEXT) for block in blocks]
    except UnicodeDecodeError:
        raise FuzzyctlError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise FuzzyctlError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    except (csv.Error, ValueError) as error:
        raise FuzzyctlError(f"cannot read {path}: {error}") from None
    if not cells:
        raise FuzzyctlError(f"{path} has no rows under its header")
    joined = np.concatenate(cells)
    return Table(str(path), layout.names, joined, np.array(rows), layout.separator, decimal)


def _body(records: Iterable[list[str]], layout: Layout, rows: list[int]) -> Iterator[list[str]]:
    """The rows of data, all as wide as the header. Their numbers are added to `rows`."""
    width = len(layout.names)
    for number, row in islice(enumerate(records, start=1), layout.start, None):
        # Nearly every row begins with a digit, and needs no closer look.
        if not (row and row[0][:1].isdigit()):
            missing = width == 1 and row == [""]  # quoted, unlike a blank line
            if row == layout.header or (is_remark(row) and not missing):
                continue
            if row[0].strip().casefold() in _TOTALS:
                raise ValueError(f"row {number} is a total, not a measurement; delete it")
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise ValueError(f"row {number} has {len(row)} cells, and the header has {width}")
            row = (row + [""] * width)[:width]
        rows.append(number)
        yield row


def format_table(columns: Sequence[tuple[str, np.ndarray]]) -> str:
    """CSV, with every digit of each number, and no text that would be taken for a formula."""
    count = len(columns[0][1])
    fits_in_memory(_WORDS_FOR_A_CELL * count * len(columns), "this table", "save less at once")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_inert(name) for name, _ in columns)
    for start in range(0, count, _ROWS_AT_ONCE):
        cells = [_cells(values[start : start + _ROWS_AT_ONCE]) for _, values in columns]
        writer.writerows(zip(*cells, strict=True))
    return text.getvalue()


def write_table(path: str | PathLike[str], columns: Sequence[tuple[str, np.ndarray]]) -> None:
    if Path(path).suffix.lower() not in (".csv", ""):
        raise FuzzyctlError(f"cannot write {path}: a table is saved as CSV; name the file .csv")
    write_whole(path, format_table(columns))


def _cells(values: np.ndarray) -> list[object]:
    cells = values.tolist()
    return cells if values.dtype.kind in "biuf" else [c and _inert(str(c)) for c in cells]


def _inert(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # a bare return would go unquoted
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not looks_numeric(text)
    return f"'{text}" if formula else text
