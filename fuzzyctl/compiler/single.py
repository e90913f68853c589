"""Single precision, played in double, to measure what `float` costs with no C compiler at hand."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from fuzzyctl.compiler.graph import EVALUATE, REAL, Node, Value, ancestry, apply, kind_of
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.replay import replay

_LEAST, _MOST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
_SPLIT = 2.0**29 + 1  # Veltkamp's factor, which leaves 24 bits of 53
_COARSE = 1.5 * 2.0 ** (52 - 149)  # next to this, doubles are as far apart as subnormal floats
_for_floats = ContextVar("for_floats", default=False)


@contextmanager
def tracing_for(precision: str) -> Iterator[None]:
    token = _for_floats.set(precision == "float")
    try:
        yield
    finally:
        _for_floats.reset(token)


def margin(in_double: float, in_float: float) -> float:
    """An allowance for rounding, in the precision that the formula is being traced for."""
    return in_float if _for_floats.get() else in_double


def single(constants: Any) -> Any:
    """The nearest floats. Guards such as 1e-300 and 1e300 do not turn to zero and infinity."""
    size = np.abs(constants)
    size = np.where((size > 0) & np.isfinite(size), np.clip(size, _LEAST, _MOST), size)
    rounded = np.copysign(size, constants).astype(np.float32).astype(float)
    return rounded if rounded.ndim else float(rounded)


def replay_in_single(roots: Sequence[Node], values: dict[int, Any]) -> list[Value]:
    """`replay`, with each constant and each result rounded to a float."""
    for node in ancestry(roots)[0]:
        if node.op == "table" or (node.op == "constant" and node.kind is REAL):
            values[node.number] = single(node.data)
    exact = ("select", "minimum", "maximum", "negative", "absolute")
    rewrites = {op: _rounding(op) for op in EVALUATE if op not in exact}
    rewrites["multiply_add"] = lambda a, b, c: _rounded(_rounded(a * b) + c)
    return replay(roots, values, rewrites=rewrites)


def _rounding(op: str) -> Callable[..., Value]:
    return lambda *args: _rounded(apply(op, *args))


def _rounded(x: Value) -> Value:
    if kind_of(x) is not REAL:
        return x
    spread = x * _SPLIT
    nearest = where(abs(x) < _LEAST, (x + _COARSE) - _COARSE, spread - (spread - x))
    return where(abs(x) > _MOST, x * np.inf, nearest)
