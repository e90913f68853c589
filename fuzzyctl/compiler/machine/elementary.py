"""Elementary functions as arithmetic, so that all lanes compute them at once.

Only the machine-code back end uses these. The C library takes the rarer functions, and the
arguments that are too large to reduce here, one lane at a time.
"""

import math
from collections.abc import Callable
from functools import partial

from fuzzyctl.compiler.graph import INT, REAL, Kind, Value, apply, as_node, current
from fuzzyctl.compiler.loops import when
from fuzzyctl.compiler.ops import clip, floor, multiply_add, negate, polynomial, where

# Adding this rounds a real to a whole number, which is then in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**52
# Constants in parts, of which all but the last are short enough for exact multiples.
_LN2 = (float.fromhex("0x1.62e42feep-1"), 1.9082149292705877e-10)
_HALF_PI = (
    float.fromhex("0x1.921fb544p0"),
    float.fromhex("0x1.0b4611a6p-34"),
    float.fromhex("0x1.3198a2e037073p-69"),
)
_LARGEST_ANGLE = 1e5
_LARGEST_QUOTIENT = 2.0**26


def _reinterpret(value: Value, kind: Kind) -> Value:
    return current().node("reinterpret", (as_node(value),), kind, kind)


def _libm(function: str, *args: Value) -> Value:
    return current().node("libm", tuple(as_node(arg, REAL) for arg in args), REAL, function)


def _reduce(x: Value, parts: tuple[float, ...]) -> tuple[Value, Value]:
    """The nearest multiple of a constant, still with the rounder added, and what remains."""
    rounded = multiply_add(x, 1 / sum(parts), _ROUNDER)
    for part in parts:
        x = multiply_add(rounded - _ROUNDER, -part, x)
    return rounded, x


def _power_of_two(rounded: Value) -> Value:
    return _reinterpret((_reinterpret(rounded, INT) + 1023) << 52, REAL)


def _small_expm1(r: Value) -> Value:
    return multiply_add(r * r, polynomial(r, [1 / math.factorial(n) for n in range(2, 14)]), r)


def exp(x: Value) -> Value:
    rounded, r = _reduce(clip(x, -750.0, 710.0), _LN2)
    # Two factors, since one could neither overflow nor underflow as the result should.
    half = multiply_add(rounded - _ROUNDER, 0.5, _ROUNDER)
    other_half = (rounded - half) + _ROUNDER
    return (1 + _small_expm1(r)) * _power_of_two(half) * _power_of_two(other_half)


def tanh(x: Value) -> Value:
    rounded, r = _reduce(apply("minimum", 40.0, 2 * abs(x)), _LN2)
    scale = _power_of_two(rounded)
    expm1 = multiply_add(scale, _small_expm1(r), scale - 1)
    return apply("copysign", expm1 / (expm1 + 2), x)


def log(x: Value) -> Value:
    subnormal = x < 2.0**-1022
    bits = _reinterpret(where(subnormal, x * 2.0**54, x), INT)
    # x = 2ᵏm, with m between √½ and √2.
    exponent = (bits + (0x3FF0000000000000 - 0x3FE6A09E667F3BCD)) >> 52
    f = _reinterpret(bits - ((exponent - 1023) << 52), REAL) - 1
    k = _reinterpret(exponent | 0x4330000000000000, REAL) - where(
        subnormal, 2.0**52 + 1023 + 54, 2.0**52 + 1023
    )
    # log(1 + f) = 2 artanh(s), and 2s = f − sf.
    s = f / (2 + f)
    series = s * s * polynomial(s * s, [2 / n for n in range(3, 23, 2)])
    result = multiply_add(k, _LN2[0], f + multiply_add(s, series - f, k * _LN2[1]))
    special = where(x == 0, -math.inf, where(x > 0, x, math.nan))
    return where((x > 0) & (x < math.inf), result, special)


def _sine_and_cosine(x: Value) -> tuple[Value, Value]:
    """A loop that holds something upright sees small angles, and so skips both branches."""
    wide = abs(x) > math.pi / 4
    rounded, r = when(wide, lambda _: _reduce(x, _HALF_PI), (_ROUNDER, x))
    square = r * r
    odd = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 8)]
    even = [(-1) ** n / math.factorial(2 * n) for n in range(1, 9)]
    sine = multiply_add(r * square, polynomial(square, odd), r)
    cosine = multiply_add(square, polynomial(square, even), 1.0)

    def signed(value: Value, quarter_turns: Value) -> Value:
        return _reinterpret(_reinterpret(value, INT) ^ ((quarter_turns & 2) << 62), REAL)

    def turn(_: object) -> tuple[Value, Value]:
        quadrant = _reinterpret(rounded, INT)
        swapped = (quadrant << 63) < 0
        usual = (
            signed(where(swapped, cosine, sine), quadrant),
            signed(where(swapped, sine, cosine), quadrant + 1),
        )
        return when(abs(x) > _LARGEST_ANGLE, lambda _: (_libm("sin", x), _libm("cos", x)), usual)

    return when(wide, turn, (sine, cosine))


def _circular(name: str, x: Value) -> Value:
    shared, keys = current().shared, [("sine", x.number), ("cosine", x.number)]
    if keys[0] not in shared:  # branches are not shared as other nodes are
        shared.update(zip(keys, _sine_and_cosine(x), strict=True))
    sine, cosine = (shared[key] for key in keys)
    return sine if name == "sin" else cosine if name == "cos" else sine / cosine


def remainder(a: Value, b: Value) -> Value:
    """Python's `%`, which takes the sign of `b`."""

    def with_sign(r: Value) -> Value:
        return where((r != 0) & ((r < 0) ^ (b < 0)), r + b, r)

    quotient = floor(a / b)
    # Each half of b has an exact multiple, whether or not the processor fuses.
    high = _reinterpret(_reinterpret(as_node(b, REAL), INT) & -(2**27), REAL)
    usual = with_sign(multiply_add(-quotient, b - high, multiply_add(-quotient, high, a)))
    moderate = (abs(quotient) < _LARGEST_QUOTIENT) & (abs(b) < math.inf)
    return when(negate(moderate), lambda _: with_sign(_libm("fmod", a, b)), usual)


_C_NAMES = {
    "power": "pow",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")},
    **{name: name for name in ("sinh", "cosh", "expm1", "log1p", "cbrt", "fmod", "hypot")},
}
EXPANSIONS: dict[str, Callable[..., Value]] = {
    "exp": exp,
    "log": log,
    "tanh": tanh,
    "remainder": remainder,
    **{name: partial(_circular, name) for name in ("sin", "cos", "tan")},
    **{name: partial(_libm, c_name) for name, c_name in _C_NAMES.items()},
}
