"""Reads what is typed as NAME=VALUE: numbers, ranges and profiles. Nothing is executed."""

import ast
import inspect
import math
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from fuzzyctl.errors import FuzzyctlError, hint

T = TypeVar("T")

_PROFILES = ("step", "ramp", "sine", "square", "recorded", "random_steps")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_TABLE = re.compile(r"(.+?\.(?:csv|tsv|txt))(?::(.+))?", re.IGNORECASE)
# A comma that has another NAME= after it, and is outside all brackets.
_BETWEEN_PAIRS = re.compile(r",(?=[^,=()]+=)(?![^(]*\))")


def assignments(texts: Iterable[str] | None, option: str, read: Callable[[str], T]) -> dict[str, T]:
    """The values of `a=1`, `b=2` or `a=1,b=2` by name. Messages begin with `option`."""
    values: dict[str, T] = {}
    for pair in (pair for text in texts or () for pair in _BETWEEN_PAIRS.split(text)):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise FuzzyctlError(f"{option}: expected NAME=VALUE, not '{pair}'")
        if name in values:
            raise FuzzyctlError(f"{option}: '{name}' is given twice")
        values[name] = _read(read, value, f"{option} {name}")
    return values


def assignments_or_value(
    texts: list[str] | None, option: str, read: Callable[[str], T]
) -> dict[str, T] | T | None:
    """As `assignments`, but a lone value may leave out its name. None if nothing is given."""
    if not texts:
        return None
    if len(texts) == 1 and "=" not in texts[0].partition("(")[0]:
        return _read(read, texts[0], option)
    return assignments(texts, option, read)


def number(text: str) -> float:
    """`0.5` or `-pi/4`."""
    value = _evaluate(text, "a number")
    if not isinstance(value, float) or not math.isfinite(value):
        raise FuzzyctlError(f"expected a finite number, not '{text}'")
    return value


def number_or_range(text: str) -> float | tuple[float, float]:
    """A number, or `LOW:HIGH`."""
    low, colon, high = text.partition(":")
    return (number(low), number(high)) if colon else number(text)


def profile(text: str) -> Any:
    """A number, a function of time such as `step(0, 1, at=5) + sine(0.1, 2)`, or `log.csv:y`."""
    if table := _TABLE.fullmatch(text):
        from fuzzyctl.formats.profile_files import read_profile

        return read_profile(*table.groups())
    expected = "a number, a profile such as step(0, 1, at=5), or FILE.csv:COLUMN"
    value = _evaluate(text, expected)
    if isinstance(value, list | bool):
        raise FuzzyctlError(f"expected {expected}, not '{text}'")
    return value


def _read(read: Callable[[str], T], text: str, place: str) -> T:
    try:
        return read(text)
    except FuzzyctlError as error:
        raise FuzzyctlError(f"{place}: {error}") from None


def _evaluate(text: str, expected: str) -> Any:
    typed = " ".join(text.replace("−", "-").lower().split())  # as pasted from a document
    with suppress(ValueError):
        return float(typed)
    try:
        return _value(ast.parse(typed, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        raise FuzzyctlError(f"expected {expected}, not '{text:.60}'") from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int(value) | float(value)):
            return float(value)
        case ast.Name("pi" | "true" | "false" as name):
            return math.pi if name == "pi" else name == "true"
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.List(items):
            return [_value(item) for item in items]
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return _make_profile(name, [_value(argument) for argument in arguments], named)
    raise ValueError(node)


def _make_profile(name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
    if name not in _PROFILES:
        raise FuzzyctlError(f"unknown profile '{name}'; {hint(name, _PROFILES)}")
    from fuzzyctl.simulation import profiles

    make = getattr(profiles, name)
    signature = inspect.signature(make)
    try:
        signature.bind(*arguments, **named)
    except TypeError as error:
        parameters = signature.parameters.values()
        usage = [f"{p.name}=..." if p.kind is p.KEYWORD_ONLY else p.name for p in parameters]
        raise FuzzyctlError(f"{name}({', '.join(usage)}): {error}") from None
    return make(*arguments, **named)
