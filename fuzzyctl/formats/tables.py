"""Tables as spreadsheets and loggers save them, and as we save them for spreadsheets."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.files import read_foreign_text, write_whole
from fuzzyctl.formats.table_columns import ROWS_AT_ONCE, TEXT, text_columns, tidy_columns
from fuzzyctl.formats.table_layout import Layout, find_layout, first_lines, lines_of
from fuzzyctl.formats.table_numbers import decimal_mark, looks_numeric, parse_numbers
from fuzzyctl.learn.names import signal_name
from fuzzyctl.learn.timestamps import BadCell, is_time, sample_time
from fuzzyctl.simulation.checks import fits_in_memory

_WORDS_FOR_A_CELL = 8  # of memory, as text that is copied on its way to the file
_WORDS_FOR_A_BYTE = 2  # of a file, at worst, once its cells are in arrays


class Table:
    """Named columns, each checked only when it is used."""

    def __init__(self, path: str, text: str, layout: Layout, decimal: str | None) -> None:
        self.path, self.names = path, layout.names
        self._text, self._layout, self._decimal = text, layout, decimal
        self._tidy = tidy_columns(text, layout, decimal)
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(name, []).append(position)

    def __len__(self) -> int:
        return len((self._tidy or self._texts)[0])

    def find(self, name: str) -> str:
        """The header's spelling of a name. `Level (m)` also answers to `level_m` and `level`."""
        if (found := self._match(name)) is None:
            choices = hint(name, filter(None, self.names))
            raise FuzzyctlError(f"{self.path} has no column '{name}'; {choices}")
        return found

    def has(self, name: str) -> bool:
        return self._match(name) is not None

    def is_filled(self, name: str) -> bool:
        return self._tidy_numbers(name) is not None or bool((self._column(name) != "").any())

    def text(self, name: str, classes: Sequence[str] = ()) -> np.ndarray:
        """A column of labels. `cold` and `COLD` are spelt as in `classes`, or as most are."""
        labels = self._filled(name).tolist()
        usual = _usual_spellings(Counter(labels), classes)
        return np.array([usual[label] for label in labels], dtype=TEXT)

    def numbers(self, name: str) -> np.ndarray:
        if (values := self._tidy_numbers(name)) is not None:
            return values.copy()
        column = self._filled(name)
        try:
            mark = self._decimal or decimal_mark(column) or self._usual_mark
            return parse_numbers(column, mark, dots_are_decimal=self._layout.separator != ";")
        except BadCell as fault:
            raise self.located(fault, name) from None

    def is_numeric(self, name: str) -> bool:
        """Whether a column is one of numbers, though some cells may be empty or mistyped."""
        return self._tidy_numbers(name) is not None or _is_mostly_numbers(self._column(name))

    def time_columns(self) -> list[str]:
        _, first = next(self._layout.body(lines_of(self._text)))
        return [name for name, cell in zip(self.names, first, strict=True) if is_time(name, cell)]

    def clock(self, used: Sequence[str]) -> list[str]:
        """The unused column that tells the time; or two, if the date has one to itself."""
        found = [name for name in self.time_columns() if name not in used]
        written = [name for name in found if not self.is_numeric(name)]
        timed = [name for name in written if ":" in self._column(name)[0]]
        dates = [name for name in written if name not in timed]
        return dates[:1] + timed[:1] if timed else found[:1]

    def sample_time(self, names: Sequence[str]) -> float:
        """Seconds between rows, by a column of times, or one of dates and one of clock times."""
        if self.is_numeric(names[-1]):
            times = self.numbers(names[-1])
        else:
            times = reduce(lambda date, time: date + " " + time, map(self._filled, names))
        try:
            return sample_time(times, names[-1])
        except BadCell as fault:
            raise self.located(fault, names[-1]) from None

    def located(self, fault: BadCell, name: str) -> FuzzyctlError:
        number, _ = next(islice(self._layout.body(lines_of(self._text)), fault.index, None))
        place = f"row {number}, column '{self.find(name)}'"
        return FuzzyctlError(f"{self.path}, {place}: {fault.reason}")

    @cached_property
    def _texts(self) -> list[np.ndarray]:
        with _reading(self.path):
            return text_columns(self._text, self._layout)

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark of the other columns, if they show one and agree."""
        numeric = filter(_is_mostly_numbers, map(np.strings.strip, self._texts))
        marks = set(map(decimal_mark, numeric)) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _match(self, name: str) -> str | None:
        name, labels = normalize("NFC", name), self._positions
        if (found := match_name(name, labels)) is not None:
            return found
        short = [label for label in labels if name.casefold() in _short_forms(label)]
        return short[0] if len(short) == 1 else None

    def _tidy_numbers(self, name: str) -> np.ndarray | None:
        column = self._pick(self._tidy, name) if self._tidy else None
        return column if column is not None and column.dtype == float else None

    def _column(self, name: str) -> np.ndarray:
        columns = self._tidy if self._tidy and self._tidy_numbers(name) is None else self._texts
        return np.strings.strip(self._pick(columns, name))

    def _filled(self, name: str) -> np.ndarray:
        column = self._column(name)
        if (empty := column == "").any():
            raise self.located(BadCell(int(empty.argmax()), "the cell is empty"), name)
        return column

    def _pick(self, columns: list[np.ndarray], name: str) -> np.ndarray:
        found = self.find(name)
        first, *others = (columns[position] for position in self._positions[found])
        if found and any(not np.array_equal(other, first) for other in others):
            raise FuzzyctlError(f"{self.path} has two columns called '{found}'; rename one")
        return first


def _short_forms(label: str) -> set[str]:
    bare = re.split(r" ?[(\[]", label)[0] if label.endswith((")", "]")) else label
    return {form.casefold() for form in (signal_name(label), bare, signal_name(bare))}


def _is_mostly_numbers(column: np.ndarray) -> bool:
    filled = column[column != ""]
    sample = filled[:: len(filled) // 200 + 1].tolist()
    return 2 * sum(map(looks_numeric, sample)) >= max(len(sample), 1)


def _usual_spellings(counts: Counter[str], classes: Sequence[str]) -> dict[str, str]:
    """Letter case counts in labels as short as `a` and `A`, or as varied as `mPa` and `MPa`."""
    plain = {label: normalize("NFKC", label) for label in [*classes, *dict(counts.most_common())]}
    mixed = [x.casefold() for x in {*plain.values()} if x not in (x.lower(), x.upper(), x.title())]
    case_counts = len(set(mixed)) < len(mixed)
    first: dict[str, str] = {}
    usual = {}
    for label, form in plain.items():
        key = form if case_counts or len(form) < 3 else form.casefold().removesuffix(".")
        usual[label] = first.setdefault(key, label if label in classes else normalize("NFC", label))
    return usual | {label: label for label in classes}


def read_table(
    path: str | PathLike[str], expected: Sequence[str] = (), decimal: str | None = None
) -> Table:
    """`expected` names help to tell the header from a title. `decimal` is "." or ","."""
    if decimal not in (None, ".", ","):
        raise FuzzyctlError(f"the decimal mark must be '.' or ',', not '{decimal}'")
    with suppress(OSError, ValueError):  # reading will say what is wrong
        fits_in_memory(_WORDS_FOR_A_BYTE * Path(path).stat().st_size, str(path), "use part of it")
    text = read_foreign_text(path, limited=False)
    with _reading(path):
        table = Table(str(path), text, find_layout(first_lines(text), expected), decimal)
        len(table)  # which reads the rows
    return table


@contextmanager
def _reading(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (csv.Error, ValueError) as error:
        raise FuzzyctlError(f"cannot read {path}: {error}") from None


def format_table(columns: Sequence[tuple[str, np.ndarray]]) -> str:
    """CSV, with every digit of each number, and no text that would be taken for a formula."""
    from pydantic_core import to_json

    count = len(columns[0][1])
    fits_in_memory(_WORDS_FOR_A_CELL * count * len(columns), "this table", "save less at once")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_inert(name) for name, _ in columns)
    is_plain = all(x.dtype.kind in "iuf" and np.isfinite(x).all() for _, x in columns)
    for start in range(0, count, ROWS_AT_ONCE):
        rows = zip(*[_cells(x[start : start + ROWS_AT_ONCE]) for _, x in columns], strict=True)
        if is_plain:  # JSON has the digits of repr, and is written several times as fast
            text.write(to_json(list(rows))[2:-2].replace(b"],[", b"\n").decode() + "\n")
        else:
            writer.writerows(rows)
    return text.getvalue()


def write_table(path: str | PathLike[str], columns: Sequence[tuple[str, np.ndarray]]) -> None:
    if Path(path).suffix.lower() not in (".csv", ""):
        raise FuzzyctlError(f"cannot write {path}: a table is saved as CSV; name the file .csv")
    write_whole(path, format_table(columns))


def _cells(values: np.ndarray) -> list[Any]:
    cells = values.tolist()
    return cells if values.dtype.kind in "biuf" else [c and _inert(str(c)) for c in cells]


def _inert(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # a bare return would go unquoted
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not looks_numeric(text)
    return f"'{text}" if formula else text
