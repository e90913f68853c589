"""NumPy's functions as formulas, on bare nodes and numbers and on object arrays of them."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from fuzzyctl.compiler import ops
from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.graph import (
    BOOL,
    REAL_FUNCTIONS,
    Node,
    Untraceable,
    Value,
    apply,
    convert,
    kind_of,
)
from fuzzyctl.compiler.ops import divide, where
from fuzzyctl.compiler.tracing.signals import undefined_if

_LARGEST_SYSTEM = 12  # the graph of an elimination grows with the cube


def _logical(combine: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: combine(*[convert(value, BOOL) for value in values])


def _maximum(a: Value, b: Value) -> Value:
    return where(a != a, a, ops.maximum(a, b))


def _minimum(a: Value, b: Value) -> Value:
    return where(a != a, a, ops.minimum(a, b))


def _clip(x: Value, low: Value, high: Value) -> Value:
    x = x if low is None else _maximum(low, x)
    return x if high is None else _minimum(high, x)


#: By the name of NumPy's ufunc.
ELEMENTWISE: dict[str, Callable[..., Value]] = {
    **{name: partial(apply, name) for name in (*REAL_FUNCTIONS, "subtract", "negative")},
    **{name: partial(apply, name) for name in ("less", "less_equal", "equal", "not_equal")},
    "add": lambda a, b: a | b if kind_of(a) is kind_of(b) is BOOL else a + b,
    "multiply": lambda a, b: a & b if kind_of(a) is kind_of(b) is BOOL else a * b,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "floor_divide": operator.floordiv,
    "float_power": ops.power,
    "absolute": abs,
    "fabs": abs,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: divide(1.0, x),
    "sign": ops.sign,
    "heaviside": lambda x, at_zero: where(x == 0, at_zero, ops.maximum(0.0, ops.sign(x))),
    "maximum": _maximum,
    "minimum": _minimum,
    "fmax": lambda a, b: where(b != b, a, ops.maximum(a, b)),
    "fmin": lambda a, b: where(b != b, a, ops.minimum(a, b)),
    "clip": _clip,
    "exp2": lambda x: ops.power(2.0, x),
    "log2": lambda x: ops.log(x) / math.log(2),
    "log10": lambda x: ops.log(x) / math.log(10),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": ops.is_finite,
    "logical_and": _logical(operator.and_),
    "logical_or": _logical(operator.or_),
    "logical_xor": _logical(operator.xor),
    "logical_not": _logical(ops.negate),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": ops.negate,
}


def objects(value: Any) -> np.ndarray:
    return np.asarray(value, dtype=object)


def each(formula: Callable[..., Value], *operands: Any) -> Any:
    """A formula of scalars, broadcast over arrays."""
    if not any(isinstance(operand, np.ndarray | list | tuple) for operand in operands):
        return formula(*operands)
    return np.frompyfunc(formula, len(operands), 1)(*map(objects, operands))


def reduction(
    name: str, values: Any, axis: int | None = None, *, keepdims: bool = False, **options: Any
) -> Any:
    if options.pop("where", True) is not True or set(options.values()) - {None, np.dtype(bool)}:
        raise Untraceable("a sum or the like has options other than `axis`; leave them out")
    first = {"add": 0.0, "multiply": 1.0, "logical_and": True, "logical_or": False}
    start: dict[str, Any] = {"initial": first[name]} if name in first else {}
    combine = np.frompyfunc(ELEMENTWISE[name], 2, 1, identity=None)
    return combine.reduce(objects(values), axis=axis, keepdims=keepdims, **start)


def _mean(values: Any, axis: int | None = None) -> Any:
    return each(divide, reduction("add", values, axis), np.size(objects(values), axis))


def _norm(values: Any, ord: float | None = None, axis: int | None = None) -> Any:
    if ord is not None and (ord not in (1, 2, math.inf) or objects(values).ndim != 1):
        raise Untraceable("this kind of norm is not compiled; write out its formula")
    if ord in (1, math.inf):
        return reduction("add" if ord == 1 else "maximum", each(abs, values), axis)
    return each(ops.sqrt, reduction("add", each(ELEMENTWISE["square"], values), axis))


def _interp(x: Any, xp: Any, fp: Any, left: Value = None, right: Value = None) -> Any:
    knots, heights = (
        list(row) if any(isinstance(v, Node) for v in row) else np.array(row, dtype=float)
        for row in (xp, fp)
    )
    if len(xp) != len(fp) or (isinstance(knots, np.ndarray) and (np.diff(knots) < 0).any()):
        raise Untraceable("`np.interp` needs points in rising order, and a value for each")

    def at(x: Value) -> Value:
        cell: Value = 0.0
        for bit in reversed(range((len(xp) - 1).bit_length())):
            cell = where(x >= load(knots, cell + 2**bit), cell + 2**bit, cell)
        start, height = load(knots, cell), load(heights, cell)
        slope = divide(load(heights, cell + 1) - height, load(knots, cell + 1) - start)
        inside = where(x >= xp[-1], fp[-1], slope * (x - start) + height)
        inside = inside if right is None else where(x > xp[-1], right, inside)
        return where(x < xp[0], fp[0] if left is None else left, inside)

    return each(at, x)


def _polyval(coefficients: Any, x: Any) -> Any:
    return each(lambda x: reduce(lambda y, c: y * x + c, coefficients, 0.0), x)


def _solve(matrix: Any, right: Any) -> np.ndarray:
    """Gauss-Jordan elimination, which picks its pivots by selection."""
    size, width = objects(matrix).shape
    if size != width or size > _LARGEST_SYSTEM:
        raise Untraceable(f"only square systems of up to {_LARGEST_SYSTEM} equations are compiled")
    rows = np.column_stack([objects(matrix), objects(right)])
    for k in range(size):
        for i in range(k + 1, size):
            larger = abs(rows[i, k]) > abs(rows[k, k])
            rows[[k, i]] = each(where, larger, rows[[i, k]], rows[[k, i]])
        undefined_if(rows[k, k] == 0)
        pivot_row = each(divide, rows[k], rows[k, k])
        rows = rows - np.outer(rows[:, k], pivot_row)
        rows[k] = pivot_row
    return rows[:, size:].reshape(objects(right).shape)


def _select(conditions: Any, choices: Any, default: Value = 0.0) -> Any:
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        default = each(where, condition, choice, default)
    return default


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    def close(a: Value, b: Value) -> Value:
        return (abs(a - b) <= atol + rtol * abs(b)) & ops.is_finite(b) | (a == b)

    return each(close, a, b)


def _round(x: Any, decimals: int = 0) -> Any:
    scale = 10.0**decimals
    return each(lambda x: apply("rint", x * scale) / scale, x)


#: NumPy's functions that are no ufuncs.
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda condition, yes, no: objects(each(where, condition, yes, no)),
    np.clip: lambda a, a_min=None, a_max=None, *, min=None, max=None: each(
        _clip, a, min if a_min is None else a_min, max if a_max is None else a_max
    ),
    np.full: lambda shape, fill_value: np.full(shape, objects(fill_value)),
    np.full_like: lambda a, fill_value: np.full(objects(a).shape, objects(fill_value)),
    np.select: _select,
    np.sum: partial(reduction, "add"),
    np.prod: partial(reduction, "multiply"),
    np.any: partial(reduction, "logical_or"),
    np.all: partial(reduction, "logical_and"),
    **dict.fromkeys((np.max, np.amax), partial(reduction, "maximum")),
    **dict.fromkeys((np.min, np.amin), partial(reduction, "minimum")),
    **dict.fromkeys((np.round, np.around), _round),
    np.mean: _mean,
    np.isclose: _isclose,
    np.interp: _interp,
    np.polyval: _polyval,
    np.linalg.norm: _norm,
    np.linalg.solve: _solve,
    np.linalg.inv: lambda matrix: _solve(matrix, np.eye(len(matrix))),
}
