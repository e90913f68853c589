"""The functions that formulas are written with. Each takes numbers, arrays or nodes."""

import math
from collections.abc import Sequence
from functools import partial

from fuzzyctl.compiler.graph import INT, REAL, Value, apply, convert

sqrt = partial(apply, "sqrt")
exp = partial(apply, "exp")
log = partial(apply, "log")
sin = partial(apply, "sin")
cos = partial(apply, "cos")
floor = partial(apply, "floor")
power = partial(apply, "power")

#: `a / b`, where `b` may be zero.
divide = partial(apply, "divide")
#: `a * b + c`, rounded once where the processor can. Nothing else is ever fused.
multiply_add = partial(apply, "multiply_add")
#: `yes if condition else no`. Both sides are computed.
where = partial(apply, "select")
#: With a NaN, these two give their second operand, as the processor does.
minimum = partial(apply, "minimum")
maximum = partial(apply, "maximum")


def clip(x: Value, low: Value, high: Value) -> Value:
    """Keep `x` within its bounds. NaN stays NaN."""
    return minimum(high, maximum(low, x))


def negate(condition: Value) -> Value:
    return condition ^ True


def is_finite(x: Value) -> Value:
    return abs(x) < math.inf


def sign(x: Value) -> Value:
    return where(x > 0, 1.0, where(x < 0, -1.0, x))


def polynomial(x: Value, coefficients: Sequence[Value]) -> Value:
    """c₀ + c₁x + c₂x² + ... by Estrin's scheme, whose steps can overlap in the processor."""
    while len(coefficients) > 1:
        pairs = zip(coefficients[::2], coefficients[1::2], strict=False)
        odd_one = coefficients[-1:] if len(coefficients) % 2 else []
        coefficients = [*[multiply_add(high, x, low) for low, high in pairs], *odd_one]
        x = x * x
    return coefficients[0]


_WORD = 2**64 - 1
_GOLDEN = 0x9E3779B97F4A7C15


def _scramble(bits: Value) -> Value:
    """The output function of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9 & _WORD
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB & _WORD
    return bits ^ (bits >> 31)


def uniform(*counters: Value) -> Value:
    """A random number in (0, 1) that depends on its integer counters and on nothing else."""
    bits = 0
    for counter in counters:
        bits = _scramble((bits + (convert(counter, INT) + 1) * _GOLDEN) & _WORD)
    return (convert(bits >> 12, REAL) + 0.5) * 2.0**-52
