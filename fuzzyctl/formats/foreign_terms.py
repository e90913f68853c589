"""Another tool's membership function as a term, with the odd cases that those tools allow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fuzzyctl.errors import Place, RuleFileError, Source, hint
from fuzzyctl.formats.rules_parser import parse
from fuzzyctl.formats.vocabulary import FUNCTIONS, SHAPES, Dialect, Shape
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number, Term

#: Stands in a curve for its variable, until that is known.
OWN = Name("")

_WIDTHS = {"gaussian": [1], "gaussian_product": [1, 3], "bell": [1], "cosine": [1], "spike": [1]}
#: Shapes that are a step if their two numbers are out of order, and which way each goes.
_STEPS = {"smf": 1, "linsmf": 1, "SShape": 1, "zmf": -1, "linzmf": -1, "ZShape": -1}
# Formulas of x and of the arguments, for what no shape of ours says.
_INVERTED_BELL = "1 - 1/(1 + abs((x - {0})/{1})^(-2*{2}))"
_CLIPPED_DIFFERENCE = "1/(1 + exp(-{1}*(x - {0}))) - 1/(1 + exp(-{3}*(x - {2})))"
_ONE_HALF = "exp(-(lt(x, {0})*((x - {0})/{1})^2 + ge(x, {0})*((x - {2})/{3})^2)/2)"


def numeric_term(
    name: str, shape: str | None, numbers: Sequence[float], place: Place | None
) -> Term:
    return Term(name, shape, tuple(Number(number, place) for number in numbers), place)


def formula_term(name: str, formula: Place, place: Place, dialect: Dialect = "fll") -> Term:
    """Its variable decides whether it is a conclusion, or a curve of `x`."""
    return Term(name, "function", (renamed(parse("property", formula), FUNCTIONS[dialect]),), place)


def renamed(formula: Expression, names: Mapping[str, Expression | str]) -> Expression:
    """With formulas in place of some names, and names in place of some functions."""
    if isinstance(formula, Call):
        function = names.get(formula.function)
        arguments = tuple(renamed(argument, names) for argument in formula.arguments)
        own = function if isinstance(function, str) else formula.function
        return Call(own, arguments, formula.place)
    found = names.get(formula.name) if isinstance(formula, Name) else None
    return found if isinstance(found, Expression) else formula


def shaped_term(
    name: str, word: str, numbers: Sequence[float], place: Place, *dialects: Dialect
) -> Term:
    """The term that one of some dialects means. Its shape may be "linear", for now."""
    rows = {row.theirs: row for dialect in dialects for row in SHAPES[dialect]}
    row = rows.get(word) or {known.lower(): row for known, row in rows.items()}.get(word.lower())
    if row is None:
        raise RuleFileError.at(place.find(word), f"unknown shape '{word}'; {hint(word, rows)}")
    count = len(row.their_letters) or len(numbers) - (
        len(numbers) % 2 if row.ours == "points" else 0
    )
    extra, height = list(numbers[count:]), 1.0
    if "fis" in dialects and not any(extra):  # MATLAB pads with zeros
        extra = []
    elif row in SHAPES["fll"] and len(extra) == 1 and row.ours != "constant":
        height = extra.pop()
    if extra or len(numbers) < count:
        raise RuleFileError.at(place, f"{word} takes {count} numbers, not {len(numbers)}")
    ours = row.read(numbers) if row.their_letters else list(numbers[:count])
    shape, found = _mended(row, ours)
    if isinstance(found, str):
        if not all(map(math.isfinite, ours)):
            raise RuleFileError.at(place, f"the numbers of {word} must be finite")
        formula = found.format(*[f"({number!r})" for number in ours])
        parsed = parse("property", Place(Source(word, formula), 0, len(formula)))
        return Term(name, "curve", (renamed(parsed, {"x": OWN}),), place, height)
    return replace(numeric_term(name, shape, found, place), height=height)


def _mended(row: Shape, numbers: list[float]) -> tuple[str | None, Sequence[float] | str]:
    """Our shape, and its numbers or else its formula."""
    for index in _WIDTHS.get(row.ours, ()):
        numbers[index] = abs(numbers[index]) * (2 if row.theirs == "COSINE" else 1)
    shape, word = row.ours, row.theirs
    if shape == "binary":
        return _step(numbers[0], numbers[1] > numbers[0])
    if word in _STEPS and (numbers[0] - numbers[1]) * _STEPS[word] >= 0:
        return _step(sum(numbers) / 2, _STEPS[word] > 0)
    if shape in ("triangle", "trapezoid") and math.inf in (-numbers[0], numbers[-1]):
        corners = zip([*numbers[:2], *numbers[-2:]], [0, 1, 1, 0], strict=True)
        return "points", [n for c in corners if math.isfinite(c[0]) for n in c] or (0, 1)
    if word in ("SemiEllipse", "Rectangle"):
        return shape, sorted(numbers)
    if shape == "sigmoid" and numbers[1] == 0:
        return "points", (numbers[0], 0.5)
    return None if shape == "constant" else shape, _formula(word, shape, numbers) or numbers


def _formula(word: str, shape: str, numbers: Sequence[float]) -> str | None:
    if shape == "bell" and numbers[2] <= 0:
        return _INVERTED_BELL
    if word == "GAUSS2" and numbers[0] > numbers[2]:
        return _ONE_HALF
    if word == "DSIGM" and (numbers[1] != numbers[3] or numbers[1] * (numbers[0] - numbers[2]) > 0):
        return _CLIPPED_DIFFERENCE
    return None


def _step(x: float, rises: bool) -> tuple[str, Sequence[float]]:
    return "points", (x, 0, x, 1) if rises else (x, 1, x, 0)


def hull(terms: Sequence[Term]) -> tuple[float, float]:
    """The range that jFuzzyLogic gives to a variable that has none."""
    places = [x for term in terms for x in _extent(term) if math.isfinite(x)] or [0.0, 1.0]
    low, high = min(places), max(places)
    return (low, high) if low < high else (low - 1, high + 1)


def _extent(term: Term) -> Sequence[float]:
    numbers = [argument.value for argument in term.arguments if isinstance(argument, Number)]
    centers, sizes = numbers[::2], numbers[1::2]
    match term.shape:
        case "points":
            return centers
        case "gaussian" | "gaussian_product":
            reaches = [4 * sigma for sigma in sizes]
        case "sigmoid" | "sigmoid_difference" | "sigmoid_product":
            reaches = [9 / slope if slope else 0 for slope in sizes]
        case "bell":
            reaches = [sizes[0] * 999 ** min(0.5 / numbers[2], 50)]
        case "cosine" | "spike":
            reaches = [sizes[0] / 2]
        case _:
            return numbers
    return [c + side * r for c, r in zip(centers, reaches, strict=False) for side in (-1, 1)]
