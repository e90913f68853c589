"""Interval arithmetic on arrays: for each operation, bounds on what machine code can give.

Rounding keeps order, so an operation that rounds correctly is bounded by its own values at the
ends, and a zero stays a zero. Only the others are rounded outward.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy import inf, pi

_SLACK = 2.0**-48  # relative: several times the error of any elementary function
_TINY = 2.0**-1020  # absolute, for results that underflow


class Interval(NamedTuple):
    """From `low` to `high`, or NaN too where `nan` holds. A truth value lies within 0 to 1."""

    low: Any
    high: Any
    nan: Any = np.False_

    @property
    def certainly(self) -> Any:
        return self.low > 0

    @property
    def possibly(self) -> Any:
        return self.high > 0

    def holds(self, x: Any) -> Any:
        return (self.low <= x) & (x <= self.high)


ANYTHING = Interval(np.float64(-inf), np.float64(inf), np.True_)
NOTHING = Interval(np.float64(inf), np.float64(-inf))


def exactly(values: Any) -> Interval:
    values = np.asarray(values, dtype=float)
    return _spanning([values], np.isnan(values))


def hull(a: Interval, b: Interval) -> Interval:
    return Interval(np.minimum(a.low, b.low), np.maximum(a.high, b.high), a.nan | b.nan)


def either(condition: Any, yes: Interval, no: Interval) -> Interval:
    return Interval(*[np.where(condition, a, b) for a, b in zip(yes, no, strict=True)])


def truth(certainly: Any, possibly: Any) -> Interval:
    return Interval(certainly * 1.0, possibly * 1.0)


def _spanning(corners: list[Any], nan: Any) -> Interval:
    low, high = reduce(np.fmin, corners), reduce(np.fmax, corners)
    return Interval(np.fmax(low, -inf), np.fmin(high, inf), nan)  # no end is ever NaN


def _outward(x: Interval, margin: float = 0.0) -> Interval:
    low = np.minimum(x.low * (1 - _SLACK), x.low * (1 + _SLACK)) - margin
    high = np.maximum(x.high * (1 - _SLACK), x.high * (1 + _SLACK)) + margin
    largest = np.finfo(float).max * (1 - _SLACK)  # one function may overflow just before another
    return Interval(np.minimum(low, largest), np.maximum(high, -largest), x.nan)


def _within(x: Interval, low: float, high: float) -> Interval:
    return Interval(np.clip(x.low, low, high), np.clip(x.high, low, high), x.nan)


def _is_infinite(x: Interval) -> Any:
    return (x.low == -inf) | (x.high == inf)


def _corners(function: Callable[..., Any], a: Interval, b: Interval) -> list[Any]:
    return [function(x, y) for x in a[:2] for y in b[:2]]


def _negative(a: Interval) -> Interval:
    return Interval(-a.high, -a.low, a.nan)


def _absolute(a: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(a.low, -a.high), 0.0), np.maximum(-a.low, a.high), a.nan)


def _add(a: Interval, b: Interval) -> Interval:
    cancels = ((a.low == -inf) & (b.high == inf)) | ((a.high == inf) & (b.low == -inf))
    low, high = np.fmax(a.low + b.low, -inf), np.fmin(a.high + b.high, inf)
    return Interval(low, high, a.nan | b.nan | cancels)


def _multiply(a: Interval, b: Interval) -> Interval:
    if a is b:
        size = _absolute(a)
        return Interval(size.low * size.low, size.high * size.high, a.nan)
    undefined = (a.holds(0) & _is_infinite(b)) | (b.holds(0) & _is_infinite(a))
    corners = _corners(np.multiply, a, b)
    if np.any(undefined):
        corners.append(np.where(undefined, 0.0, np.nan))
    return _spanning(corners, a.nan | b.nan | undefined)


def _multiply_add(a: Interval, b: Interval, c: Interval) -> Interval:
    """The product may or may not be rounded, so it is bounded for both."""
    low, high, nan = _multiply(a, b)
    low, high = (np.where(x == 0, x, np.nextafter(x, to)) for x, to in ((low, -inf), (high, inf)))
    return _add(Interval(low, high, nan), c)


def _divide(a: Interval, b: Interval) -> Interval:
    nan = a.nan | b.nan | (a.holds(0) & b.holds(0)) | (_is_infinite(a) & _is_infinite(b))
    return either(b.holds(0), ANYTHING._replace(nan=nan), _spanning(_corners(np.divide, a, b), nan))


def _minimum(a: Interval, b: Interval) -> Interval:
    high = np.where(a.nan, b.high, np.minimum(a.high, b.high))  # a NaN gives way to `b`
    return Interval(np.minimum(a.low, b.low), high, b.nan)


def _select(condition: Interval, yes: Interval, no: Interval) -> Interval:
    return hull(either(condition.possibly, yes, NOTHING), either(condition.certainly, NOTHING, no))


def _compare(holds: Callable[..., Any], a: Interval, b: Interval) -> Interval:
    return truth(holds(a.high, b.low) & ~(a.nan | b.nan), holds(a.low, b.high))


def _equal(a: Interval, b: Interval) -> Interval:
    is_one_point = (a.high <= b.low) & (b.high <= a.low) & ~(a.nan | b.nan)
    return truth(is_one_point, (a.low <= b.high) & (b.low <= a.high))


def _not_equal(a: Interval, b: Interval) -> Interval:
    same = _equal(a, b)
    return truth(~same.possibly, ~same.certainly)


def _rising(function: Any, a: Interval, start: float = -inf, end: float = inf) -> Interval:
    """A function that never falls, and is NaN outside `start` to `end`."""
    inside = _within(a, start, end)
    nan = a.nan | (a.low < start) | (a.high > end)
    return Interval(function(inside.low), function(inside.high), nan)


def _elementary(
    function: Any, domain: tuple[float, float] = (-inf, inf), least: float = -inf
) -> Callable[[Interval], Interval]:
    return lambda a: _within(_outward(_rising(function, a, *domain), _TINY), least, inf)


def _passes(a: Interval, point: float, period: float) -> Any:
    """Whether `a` may hold `point` plus a whole number of periods."""
    turns = _outward(Interval((a.low - point) / period, (a.high - point) / period), _SLACK)
    return np.floor(turns.high) >= np.ceil(turns.low)


def _wave(function: Any, crest: float, a: Interval) -> Interval:
    low, high, nan = _spanning([function(a.low), function(a.high)], a.nan | _is_infinite(a))
    low = np.where(_passes(a, crest + pi, 2 * pi), -1.0, low)
    high = np.where(_passes(a, crest, 2 * pi), 1.0, high)
    return _outward(Interval(low, high, nan), _SLACK)


def _tan(a: Interval) -> Interval:
    nan = a.nan | _is_infinite(a)
    branch = _outward(_spanning([np.tan(a.low), np.tan(a.high)], nan), _SLACK)
    return either(_passes(a, pi / 2, pi), ANYTHING._replace(nan=nan), branch)


def _power(a: Interval, b: Interval) -> Interval:
    size = _spanning(_corners(np.power, _absolute(a), b), a.nan | b.nan)
    size = _within(_outward(size, _TINY), 0.0, inf)
    is_whole = (b.low == b.high) & (b.low == np.rint(b.low))
    may_be_odd = (np.floor(b.high) >= b.low) & ~(is_whole & (b.low % 2 == 0))
    may_flip = may_be_odd & ((a.low < 0) | ((a.low == 0) & (b.low < 0)))  # -0.0 too
    nan = size.nan | ((a.low < 0) & ~is_whole)
    result = Interval(np.where(may_flip, -size.high, size.low), size.high, nan)
    return hull(result, either(size.nan, exactly(1.0), NOTHING))  # NaN ** 0 and 1 ** NaN are 1


def _copysign(a: Interval, b: Interval) -> Interval:
    size = _absolute(a)
    return _select(truth((b.low > 0) & ~b.nan, (b.high >= 0) | b.nan), size, _negative(size))


def _arctan2(a: Interval, b: Interval) -> Interval:
    nan = a.nan | b.nan
    angles = _spanning(_corners(np.arctan2, a, b), nan)
    return _outward(either(a.holds(0) & (b.low <= 0), Interval(-pi, pi, nan), angles), _TINY)


def _hypot(a: Interval, b: Interval) -> Interval:
    a, b = _absolute(a), _absolute(b)
    lengths = Interval(np.hypot(a.low, b.low), np.hypot(a.high, b.high), a.nan | b.nan)
    return _within(_outward(lengths, _TINY), 0.0, inf)


def _modulo(function: Any, follows_divisor: bool, a: Interval, b: Interval) -> Interval:
    nan = a.nan | b.nan | _is_infinite(a) | b.holds(0)
    reach, signed = _absolute(b).high, b if follows_divisor else a
    whole = Interval(np.where(signed.low < 0, -reach, 0), np.where(signed.high > 0, reach, 0), nan)
    ends = Interval(function(a.low, b.low), function(a.high, b.low), nan)
    is_short = (b.low == b.high) & (a.high - a.low < reach / 2) & ~a.holds(0) & (reach < inf)
    rounded = _within(_outward(ends, reach * _SLACK), whole.low, whole.high)
    return either(is_short & (ends.low <= ends.high), rounded, whole)


RULES: dict[str, Callable[..., Interval]] = {
    "add": _add,
    "subtract": lambda a, b: _add(a, _negative(b)),
    "multiply": _multiply,
    "multiply_add": _multiply_add,
    "divide": _divide,
    "negative": _negative,
    "absolute": _absolute,
    "minimum": _minimum,
    "maximum": lambda a, b: _negative(_minimum(_negative(a), _negative(b))),
    "select": _select,
    "less": partial(_compare, np.less),
    "less_equal": partial(_compare, np.less_equal),
    "equal": _equal,
    "not_equal": _not_equal,
    "and": lambda a, b: truth(a.certainly & b.certainly, a.possibly & b.possibly),
    "or": lambda a, b: truth(a.certainly | b.certainly, a.possibly | b.possibly),
    "xor": _not_equal,
    **{op: partial(_rising, getattr(np, op)) for op in ("floor", "ceil", "trunc", "rint")},
    "sqrt": lambda a: _rising(np.sqrt, a, 0.0),
    **{op: _elementary(getattr(np, op)) for op in ("tanh", "arctan", "sinh", "expm1", "cbrt")},
    "exp": _elementary(np.exp, least=0.0),
    "log": _elementary(np.log, (0.0, inf)),
    "log1p": _elementary(np.log1p, (-1.0, inf)),
    "arcsin": _elementary(np.arcsin, (-1.0, 1.0)),
    "arccos": lambda a: _elementary(lambda x: np.arccos(-x), (-1.0, 1.0), 0.0)(_negative(a)),
    "cosh": lambda a: _elementary(np.cosh)(_absolute(a)),
    "sin": partial(_wave, np.sin, pi / 2),
    "cos": partial(_wave, np.cos, 0.0),
    "tan": _tan,
    "power": _power,
    "copysign": _copysign,
    "arctan2": _arctan2,
    "hypot": _hypot,
    "fmod": partial(_modulo, np.fmod, False),
    "remainder": partial(_modulo, np.remainder, True),
}
