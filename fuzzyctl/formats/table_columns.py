"""The columns of a table: quickly as floats if it is tidy, or else row by row as text."""

import re
from itertools import islice

import numpy as np

from fuzzyctl.formats.table_layout import Layout, first_lines, lines_of
from fuzzyctl.formats.table_numbers import contains, decimal_mark, looks_numeric

TEXT = np.dtypes.StringDType()
ROWS_AT_ONCE = 500  # with many more, Python's collector of cycles takes most of the time
_LARGE = 2**20  # characters; reading fewer takes less time than importing the reader of JSON
_BLOCK = re.compile(rb"(.{1,65536}[^\n]*)\n?", re.DOTALL)  # whole rows, few enough for the cache


def text_columns(text: str, layout: Layout) -> list[np.ndarray]:
    rows, blocks = (row for _, row in layout.body(lines_of(text))), []
    while block := list(islice(rows, ROWS_AT_ONCE)):
        blocks.append(np.array(block, dtype=TEXT))
    if not blocks:
        raise ValueError("it has no rows under its header")
    return list(np.concatenate(blocks).T)


def tidy_columns(text: str, layout: Layout, mark: str | None) -> list[np.ndarray] | None:
    """Floats or text for each column. None if any row needs more care."""
    head, separator = first_lines(text), layout.separator
    surveyed = [row for _, row in layout.body(head)]
    if not surveyed:
        return None
    sample = np.strings.strip(np.array(surveyed, dtype=TEXT))
    numeric = list(map(looks_numeric, sample[0]))
    mark = mark or decimal_mark(sample[:, numeric].ravel())
    body = text[len("".join(head[: layout.start])) :]
    if mark is None and separator == ";":
        return None  # 1.234 may be either number
    if separator == " " and re.search(r"[^\S \r\n]", body):
        return None  # NumPy would part cells at a tab too
    if mark == ",":
        if separator == "," or not all(numeric) or "." in body:
            return None
        body = body.replace(",", ".")
    columns = _as_json(body, separator, len(numeric)) if len(body) > _LARGE else None
    try:
        columns = columns or _by_numpy(body, separator, numeric)
    except ValueError:
        return None
    if not numeric[0] and not np.strings.isdigit(columns[0].astype("U1")).all():
        return None  # a row may be a comment or a total
    return None if any(map(_needs_care, columns)) else columns


def _as_json(body: str, separator: str, width: int) -> list[np.ndarray] | None:
    """Plain numbers are a JSON list but for their separators, and that is read twice as fast."""
    from pydantic_core import from_json

    data, row = body.rstrip("\r\n").encode(), f"{separator * (width - 1)}\n".encode()
    separators = data.translate(None, b"0123456789+-.eE\r") + b"\n"
    if separators != row * (len(separators) // width):
        return None
    commas = bytes.maketrans(row, b"," * width)
    lists = (b"[%b]" % block[1].translate(commas) for block in _BLOCK.finditer(data))
    try:
        values = np.concatenate([np.fromiter(from_json(each), float) for each in lists])
    except (ValueError, OverflowError):  # .5 and +1 are not JSON
        return None
    if len(values) != len(separators):  # a blank row made a block of its own
        return None
    loses_sign = not values.all() and re.search(rb"-0(?![.\d])", data)  # -0 is a whole number
    return None if loses_sign else list(values.reshape(-1, width).T)


def _by_numpy(body: str, separator: str, numeric: list[bool]) -> list[np.ndarray]:
    kinds = np.dtype([("", float if is_numeric else object) for is_numeric in numeric])
    delimiter = None if separator == " " else separator
    rows = np.loadtxt(lines_of(body), kinds, comments=None, delimiter=delimiter, ndmin=1)
    columns = [rows[field] for field in kinds.names or ()]
    return [x if x.dtype == float else x.astype(TEXT) for x in columns]


def _needs_care(column: np.ndarray) -> bool:
    if column.dtype == float:
        return not np.isfinite(column).all()
    # A comma may be a decimal mark, which would change how the other columns are read.
    return bool((contains(column, '"') | contains(column, ",")).any())
