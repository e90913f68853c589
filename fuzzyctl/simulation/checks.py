"""Checks on the numbers and names with which users describe plants and scenarios."""

import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.errors import FuzzyctlError, hint

Span = tuple[float, float]
T = TypeVar("T")


def number(value: Any, what: str) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real) or not math.isfinite(value):
        raise FuzzyctlError(f"{what} must be a finite number, not {value!r:.60}")
    return float(value)


def positive(value: Any, what: str) -> float:
    if number(value, what) <= 0:
        raise FuzzyctlError(f"{what} must be positive, not {value}")
    return float(value)


def not_negative(value: Any, what: str) -> float:
    if number(value, what) < 0:
        raise FuzzyctlError(f"{what} cannot be negative: {value}")
    return float(value)


def whole(value: Any, what: str, least: int) -> int:
    counts = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not counts or value < least:
        raise FuzzyctlError(f"{what} must be a whole number, {least} or more, not {value!r:.60}")
    return int(value)


def limits(value: Any, what: str) -> Span:
    """A pair (low, high), where None stands for no limit."""
    try:
        low, high = (None, None) if value is None else value
        low, high = (
            float(-math.inf if low is None else low),
            float(math.inf if high is None else high),
        )
    except (TypeError, ValueError):
        raise FuzzyctlError(f"{what} must be a pair (low, high), not {value!r:.60}") from None
    if not low <= high:
        raise FuzzyctlError(f"{what} must go from low to high, not from {low:g} to {high:g}")
    return low, high


def span(value: Any, what: str) -> Span:
    low, high = limits(value, what)
    return number(low, f"the low end of {what}"), number(high, f"the high end of {what}")


def series(values: Any, what: str) -> np.ndarray:
    """A copy of some finite numbers, as a flat array."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise FuzzyctlError(f"{what} must be numbers, not {values!r:.60}") from None
    if array.ndim != 1 or not array.size:
        raise FuzzyctlError(f"{what} must be a flat list of numbers, not of shape {array.shape}")
    if not np.isfinite(array).all():
        position = np.argmin(np.isfinite(array))
        raise FuzzyctlError(f"{what} is {array[position]} at position {position}")
    return array


def known(names: Iterable[Any], place: str, kind: str, valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise FuzzyctlError(f"{place}: unknown {kind} '{name}'; {hint(str(name), valid)}")


def by_name(
    given: Any, option: str, kind: str, valid: Collection[str], check: Callable[[Any, str], T]
) -> dict[str, T]:
    """An option's checked values by name. Where only one name is valid, it may be left out."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if len(valid) != 1:
            raise FuzzyctlError(
                f"{option} must name its {kind}, as in {{'{next(iter(valid), 'name')}': ...}}"
            )
        given = dict.fromkeys(valid, given)
    values = {match_name(name, valid) or name: value for name, value in given.items()}
    known(values, option, kind, valid)
    if len(values) < len(given):
        raise FuzzyctlError(f"{option}: one {kind} is named twice, among {', '.join(given)}")
    return {name: check(value, f"{option} of '{name}'") for name, value in values.items()}


def fits_in_memory(values: int, what: str, remedy: str) -> None:
    """Refuse arrays of reals that would take over half of the memory that the process may use."""
    memory = 2**35  # a guess, for Windows
    if sys.platform != "win32":
        import resource

        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        memory = memory if cap == resource.RLIM_INFINITY else min(memory, cap)
    if 8 * values > memory / 2:
        raise FuzzyctlError(
            f"{what} would take {8 * values / 1e9:,.1f} GB, over half of this machine's memory; "
            + remedy
        )
