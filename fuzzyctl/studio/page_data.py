"""Arrays and places in the forms that the page takes."""

from typing import Any

import numpy as np

from fuzzyctl.errors import Place

Data = dict[str, Any]

_HUGE = 1e150  # a diverging signal would overflow the arithmetic of the plots


def numbers(values: Any) -> Any:
    """JSON has no NaN, so it becomes null, where a plot leaves a gap."""
    values = np.asarray(values, dtype=float)
    return np.where(abs(values) < _HUGE, values.astype(object), np.array(None)).tolist()


def span(place: Place | None) -> list[int] | None:
    """The row and column of each end, from zero, in the UTF-16 units that a browser counts."""
    if place is None:
        return None
    ends = []
    for offset in (place.start, place.end):
        row = place._replace(start=offset).line - 1
        before = place.source.text[place.source.line_starts[row] : offset]
        ends += [row, len(before.encode("utf-16-le", "surrogatepass")) // 2]
    return ends


def remark(message: str, place: Place | None) -> Data:
    return {"message": message, "span": span(place)}
