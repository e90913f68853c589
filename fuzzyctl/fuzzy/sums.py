"""Sums in formulas, taken apart and put together as a person would write them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number

#: A sign, 1 or -1, and what follows it.
Addend = tuple[int, Expression]


def addends(expression: Expression) -> list[Addend]:
    if not isinstance(expression, Call) or expression.function not in ("+", "-"):
        return [(1, expression)]
    first, *rest = expression.arguments
    if len(rest) == 1:
        return [(1, first), (1 if expression.function == "+" else -1, rest[0])]
    return [(1, first)] + [
        (-1, x.arguments[0]) if isinstance(x, Call) and x.function == "negative" else (1, x)
        for x in rest
    ]


def plane(offset: float, slopes: Mapping[str, float]) -> Expression:
    """`offset + slope*name + ...`"""
    products = [Call("*", (Number(float(slope)), Name(name))) for name, slope in slopes.items()]
    constant = Number(float(offset))
    return with_plain_signs(Call("+", (constant, *products))) if products else constant


def with_plain_signs(call: Call) -> Call:
    """`a - 2*x` in place of `a + -2*x`, where that number is not the user's own writing."""
    first, *rest = addends(call)
    plain = [(-sign, y) if (y := _without_minus(x)) else (sign, x) for sign, x in rest]
    return call if plain == rest else _sum(first[1], plain)


def _without_minus(addend: Expression) -> Expression | None:
    if isinstance(addend, Number):
        return Number(-addend.value) if addend.value < 0 and not addend.place else None
    if isinstance(addend, Call) and addend.function in ("*", "/"):
        lead = _without_minus(addend.arguments[0])
        return lead and replace(addend, arguments=(lead, *addend.arguments[1:]))
    return None


def _sum(first: Expression, rest: Sequence[Addend]) -> Call:
    if len(rest) == 1:
        return Call("+" if rest[0][0] > 0 else "-", (first, rest[0][1]))
    return Call("+", (first, *(x if sign > 0 else Call("negative", (x,)) for sign, x in rest)))
