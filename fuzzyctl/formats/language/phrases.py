"""Writes the small parts of the rule language: names, numbers, formulas and premises."""

import re
from collections.abc import Sequence

from fuzzyctl.formats.language.lexer import RESERVED, WORD
from fuzzyctl.fuzzy.rulebase import And, Call, Expression, Is, Name, Not, Number, Or, Premise, Term
from fuzzyctl.printing import padded

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_BINDING = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "negative": _SIGN, "^": _POWER}
_PLAIN = re.compile(WORD)


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def format_name(name: str) -> str:
    plain = _PLAIN.fullmatch(name) and name.lower() not in (*RESERVED, "is")
    return name if plain else quote(name)


def format_number(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def format_formula(expression: Expression) -> str:
    """A formula, with the parentheses that make it read back as the same tree."""
    if isinstance(expression, Number):
        return format_number(expression.value)
    if isinstance(expression, Name):
        return format_name(expression.name)
    function, arguments = expression.function, expression.arguments
    first, *rest = arguments
    match function:
        case "+" | "-":
            return _operand(first, _PRODUCT) + "".join(_addend(expression, x) for x in rest)
        case "*" | "/":
            same = isinstance(first, Call) and first.function == function
            operands = [_operand(first, _SIGN if same else _PRODUCT)]
            return function.join([*operands, *(_operand(x, _SIGN) for x in rest)])
        case "^":
            return f"{_operand(first, _ATOM)}^{_operand(rest[0], _SIGN)}"
        case "negative" if isinstance(first, Number):
            return f"-({format_formula(first)})"
        case "negative":
            return f"-{_operand(first, _POWER)}"
    return f"{function}({', '.join(map(format_formula, arguments))})"


def _addend(total: Call, addend: Expression) -> str:
    if len(total.arguments) > 2 and isinstance(addend, Call) and addend.function == "negative":
        return f" - {_operand(addend.arguments[0], _PRODUCT)}"
    return f" {total.function} {_operand(addend, _PRODUCT)}"


def _operand(expression: Expression, loosest: int) -> str:
    text = format_formula(expression)
    if isinstance(expression, Call):
        binding = _BINDING.get(expression.function, _ATOM)
    else:
        binding = _SIGN if text.startswith("-") else _ATOM
    return text if binding >= loosest else f"({text})"


def format_term(term: Term) -> str:
    arguments = [format_formula(argument) for argument in term.arguments]
    if term.shape == "points":
        arguments = [f"({x}, {y})" for x, y in zip(arguments[::2], arguments[1::2], strict=True)]
    height = "" if term.height == 1 else f"{format_number(term.height)} * "
    return f"{height}{term.shape}({', '.join(arguments)})" if term.shape else arguments[0]


def format_terms(terms: Sequence[Term]) -> list[str]:
    """A line for each term, with the signs of equality one below another."""
    rows = padded([[format_name(term.name)] for term in terms])
    return [f"{name} = {format_term(term)}" for (name,), term in zip(rows, terms, strict=True)]


def format_premise(premise: Premise) -> str:
    match premise:
        case Is():
            return _clause(premise, "IS")
        case Not(Is() as clause):
            return _clause(clause, "IS NOT")
        case Not(operand):
            return f"NOT ({format_premise(operand)})"
    word = " AND " if isinstance(premise, And) else " OR "
    # An AND within an OR needs no parentheses, but a reader is glad of them.
    return word.join(
        f"({format_premise(x)})" if isinstance(x, And | Or) else format_premise(x)
        for x in premise.operands
    )


def _clause(clause: Is, verb: str) -> str:
    words = [hedge.replace("not", "NOT") for hedge in clause.hedges if isinstance(hedge, str)]
    words += ["concluded"] if clause.concluded else []
    powers = [f"^{format_number(hedge)}" for hedge in clause.hedges if not isinstance(hedge, str)]
    term = format_name(clause.term) + "".join(powers)
    return " ".join([format_name(clause.variable), verb, *words, term])
