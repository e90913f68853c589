"""The sample time of a log, from its timestamps. They must be evenly spaced."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from fuzzyctl.errors import InputError

_DAY = 86400.0
_EPOCH = datetime(2025, 1, 1, tzinfo=UTC)  # a near one, so that microseconds survive rounding
_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], 3600.0),
    **dict.fromkeys(["d", "days"], _DAY),
}
_TIME_NAME = re.compile(
    r"(sampl(e|ing) |elapsed |unix )?(t|time|time ?stamp|date ?time|date|elapsed|epoch|seconds)"
    rf"( (utc|{'|'.join(_UNITS)}))?"
)
_STAMP = re.compile(r"\d+:\d\d|\d{4}-\d\d|\d+([-/.])\w+\1\d+|\d+,? [^\W\d]{3,},? \d+")
_CLOCK = re.compile(r"\d+:\d\d:\d\d([.,]\d+)?")
_JITTER = 0.6  # of a sample; a missing or repeated row is a whole one


class BadCell(InputError):
    """A fault at one place in a column. A caller who knows more names the row and the file."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index, self.reason = index, reason

    def __str__(self) -> str:
        return f"sample {self.index}: {self.reason}"


def is_time(name: str, first: object) -> bool:
    """Whether a column holds times, by its name or its first cell."""
    stamped = isinstance(first, datetime | np.datetime64) or _STAMP.match(str(first).strip())
    return bool(stamped or _TIME_NAME.fullmatch(" ".join(_words(name))))


def sample_time(times: np.ndarray, name: str = "") -> float:
    """In seconds. Numbers are seconds, unless the name ends in a unit, as `time (ms)` does."""
    if len(times) < 2:
        raise BadCell(0, "one row gives no sample time")
    if times.dtype.kind in "mM":
        return _spacing((times - times[0]) / np.timedelta64(1, "s"))
    if times.dtype.kind in "iuf":
        return _spacing(times * time_unit(times, name))
    spacings, faults = set(), []
    for seconds in _readings([str(time).strip() for time in times.tolist()]):
        try:
            spacings.add(_spacing(seconds))
        except BadCell as fault:
            faults.append(fault)
    if len(spacings) > 1:
        raise BadCell(
            1, f"'{times[1]}' may have the day or the month first; write it as 2030-12-31"
        )
    if not spacings:
        raise max(faults, key=lambda fault: fault.index)
    return spacings.pop()


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def time_unit(times: np.ndarray, name: str) -> float:
    """A spreadsheet counts days from 1900, and loggers count fractions of a second from 1970."""
    unit = _UNITS.get(["", *_words(name)][-1])
    dated = "date" in name.casefold() or "stamp" in name.casefold()
    if unit is None and (times[0] > 1e11 or (dated and 3e4 < times[0] < 7e4)):
        example = f"{name} ({'ms' if times[0] > 1e11 else 'days'})"
        raise BadCell(0, f"{times[0]:.15g} may not be seconds; name the unit, as in '{example}'")
    return unit or 1.0


def _readings(cells: list[str]) -> Iterator[np.ndarray]:
    """Seconds, in each way that the cells can be read."""
    if all(map(_CLOCK.fullmatch, cells)):
        parts = np.array([cell.replace(",", ".").split(":") for cell in cells], dtype=float)
        yield np.unwrap(parts @ [3600, 60, 1], period=_DAY)  # on past midnight
        return
    with suppress(ValueError):
        yield np.array([_seconds(datetime.fromisoformat(cell)) for cell in cells])
        return
    for day_first in [False] if cells[0][:4].isdecimal() else [True, False]:
        yield np.array([_parsed(cell, day_first) for cell in cells])


def _parsed(cell: str, day_first: bool) -> float:
    try:
        return _seconds(parser.parse(cell, default=_EPOCH, dayfirst=day_first, ignoretz=True))
    except (ValueError, OverflowError):
        return np.nan


def _seconds(moment: datetime) -> float:
    zoned = moment.replace(tzinfo=moment.tzinfo or UTC)
    return (zoned - _EPOCH).total_seconds()


def _spacing(seconds: np.ndarray) -> float:
    if not (known := np.isfinite(seconds)).all():
        raise BadCell(int(known.argmin()), "this is not a date or a time")
    steps = np.diff(seconds)
    usual = np.quantile(steps, 0.5, method="lower")
    if (backward := steps <= 0).any():
        raise BadCell(int(backward.argmax()) + 1, "the time is no later than in the row before")
    if (uneven := abs(steps - usual) > _JITTER * usual).any():
        at = int(uneven.argmax())
        kind = "there is a gap" if steps[at] > usual else "the rows are unevenly spaced"
        raise BadCell(at + 1, f"{kind}: {steps[at]:.6g} s since the row before, not {usual:.6g} s")
    return float(f"{steps.mean():.6g}")
