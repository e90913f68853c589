"""The derivative of each operation on reals.

At a corner, `minimum`, `maximum` and `select` follow the operand that they return (on a tie, the
second), and `abs` slopes upward. A jump, and a slope that is infinite, count as level.
"""

from collections.abc import Callable, Sequence
from functools import partial

from fuzzyctl.compiler.graph import Node, Value, apply
from fuzzyctl.compiler.ops import cos, divide, is_finite, log, power, sin, sqrt, where

_copysign = partial(apply, "copysign")


def _ratio(above: Value, below: Value) -> Value:
    return _finite(divide(above, below))


def _finite(slope: Value) -> Value:
    return where(is_finite(slope), slope, 0.0)


def _modulo(y: Value, a: Value, b: Value) -> Sequence[Value]:
    return 1.0, apply("rint", divide(y - a, b))


def _arctan2(_: Value, a: Value, b: Value) -> Sequence[Value]:
    return _ratio(b, a * a + b * b), _ratio(-a, a * a + b * b)


#: From the result and the operands, the slope along each operand.
_SLOPES: dict[str, Callable[..., Sequence[Value]]] = {
    "add": lambda y, a, b: (1.0, 1.0),
    "subtract": lambda y, a, b: (1.0, -1.0),
    "negative": lambda y, a: (-1.0,),
    "multiply": lambda y, a, b: (b, a),
    "multiply_add": lambda y, a, b, c: (b, a, 1.0),
    "divide": lambda y, a, b: (divide(1.0, b), -y * divide(1.0, b)),
    "remainder": _modulo,
    "fmod": _modulo,
    "power": lambda y, a, b: (_finite(b * power(a, b - 1.0)), _finite(y * log(a))),
    "absolute": lambda y, a: (where(a < 0, -1.0, 1.0),),
    "copysign": lambda y, a, b: (_copysign(1.0, a) * _copysign(1.0, b), 0.0),
    "arctan2": _arctan2,
    "hypot": lambda y, a, b: (_ratio(a, y), _ratio(b, y)),
    "sqrt": lambda y, a: (_ratio(0.5, y),),
    "cbrt": lambda y, a: (_ratio(1 / 3, y * y),),
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (apply("exp", a),),
    "log": lambda y, a: (_ratio(1.0, a),),
    "log1p": lambda y, a: (_ratio(1.0, 1.0 + a),),
    "sin": lambda y, a: (cos(a),),
    "cos": lambda y, a: (-sin(a),),
    "tan": lambda y, a: (1.0 + y * y,),
    "arcsin": lambda y, a: (_ratio(1.0, sqrt(1.0 - a * a)),),
    "arccos": lambda y, a: (_ratio(-1.0, sqrt(1.0 - a * a)),),
    "arctan": lambda y, a: (divide(1.0, 1.0 + a * a),),
    "sinh": lambda y, a: (apply("cosh", a),),
    "cosh": lambda y, a: (apply("sinh", a),),
    "tanh": lambda y, a: (1.0 - y * y,),
    **dict.fromkeys(("floor", "ceil", "trunc", "rint"), lambda y, a: (0.0,)),
}
#: Whether the first of the last two operands is the one returned.
_CHOICES: dict[str, Callable[..., Value]] = {
    "select": lambda condition, yes, no: condition,
    "minimum": lambda a, b: a < b,
    "maximum": lambda a, b: a > b,
}


def is_zero(value: Value) -> bool:
    return not isinstance(value, Node) and value == 0


def _scaled(adjoint: Value, slope: Value) -> Value:
    if is_zero(slope):
        return 0.0
    if not isinstance(slope, Node) and is_finite(slope):
        return adjoint * slope
    # What does not reach the output passes nothing back, even through infinity or NaN.
    return where(adjoint == 0, 0.0, adjoint * slope)


def pull_back(op: str, adjoint: Value, result: Value, operands: Sequence[Value]) -> list[Value]:
    """Each operand's share of `adjoint`, the derivative of the output by the result."""
    if op in _CHOICES:
        first = _CHOICES[op](*operands)
        return [0.0, where(first, adjoint, 0.0), where(first, 0.0, adjoint)][-len(operands) :]
    return [_scaled(adjoint, slope) for slope in _SLOPES[op](result, *operands)]
