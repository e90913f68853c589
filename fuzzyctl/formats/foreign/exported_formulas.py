"""Formulas as other tools take them: as coefficients, or as fuzzylite's text."""

from collections.abc import Mapping
from functools import partial, reduce

import numpy as np

from fuzzyctl.formats.language.phrases import format_number
from fuzzyctl.fuzzy.formulas import MEMORIES, evaluate
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number

_LONGEST = 100_000
_ABSENT = ("sign", "mod", "hypot", "round", *MEMORIES)


def folded(formula: Expression, constants: Mapping[str, float]) -> Expression:
    """With all that depends on constants alone worked out."""
    if isinstance(formula, Call):
        call = Call(formula.function, tuple(folded(x, constants) for x in formula.arguments))
        fixed = call.function not in MEMORIES and all(isinstance(x, Number) for x in call.arguments)
        return Number(float(evaluate(call, {}))) if fixed else call
    is_constant = isinstance(formula, Name) and formula.name in constants
    return Number(evaluate(formula, constants)) if is_constant else formula


def coefficients(formula: Expression, inputs: list[str]) -> np.ndarray | None:
    """One for each input, and then the constant. None unless the formula is linear."""
    if isinstance(formula, Number):
        return np.array([0.0] * len(inputs) + [formula.value])
    if isinstance(formula, Name):
        row = np.array([float(name == formula.name) for name in inputs] + [0.0])
        return row if row.any() else None
    found = [own for x in formula.arguments if (own := coefficients(x, inputs)) is not None]
    if len(found) < len(formula.arguments):
        return None
    rows = np.array(found)
    varies = np.array([row[:-1].any() for row in rows])
    match formula.function:
        case "+":
            return rows.sum(axis=0)
        case "-" | "negative":
            return rows[:-1].sum(axis=0) - rows[-1]
        case "*" if varies.sum() == 1:
            return rows[varies][0] * rows[~varies, -1].prod()
        case "/" if not varies[1:].any() and rows[1:, -1].all():
            return rows[0] / rows[1:, -1].prod()
    return None


def decimal(number: float) -> str:
    """Every digit, with no exponent, which fuzzylite would split in a formula."""
    text = format_number(number + 0.0)
    return np.format_float_positional(number, trim="-") if "e" in text else text


def _extreme(function: str, a: str, b: str) -> str:
    """By comparisons, since the min() and max() of pyfuzzylite fail on arrays."""
    if len(a) + len(b) > _LONGEST:
        raise ValueError("its min() and max() nest too deeply")
    first, second = ("le", "gt") if function == "min" else ("ge", "lt")
    return f"({a} * {first}({a}, {b}) + {b} * {second}({a}, {b}))"


def infix(formula: Expression, names: Mapping[str, str]) -> str:
    """Raises `ValueError` for a function that fuzzylite lacks. It has no sign of minus either."""
    if isinstance(formula, Number):
        return decimal(formula.value) if formula.value >= 0 else f"(0 - {decimal(-formula.value)})"
    if isinstance(formula, Name):
        return names[formula.name]
    texts = [infix(argument, names) for argument in formula.arguments]
    match function := formula.function:
        case "+" | "-" | "*" | "/" | "^":
            return f"({f' {function} '.join(texts)})"
        case "negative":
            return f"(0 - {texts[0]})"
        case "clip":
            return _extreme("min", _extreme("max", texts[0], texts[1]), texts[2])
        case "min" | "max":
            return reduce(partial(_extreme, function), texts)
    if function in _ABSENT:
        raise ValueError(f"it has no {function}()")
    return f"{'neq' if function == 'ne' else function}({', '.join(texts)})"
