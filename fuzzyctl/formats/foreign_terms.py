"""Another tool's membership function as a term, with the odd cases that those tools allow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fuzzyctl.errors import Place, RuleFileError, Source, hint
from fuzzyctl.formats.rules_parser import parse
from fuzzyctl.formats.vocabulary import FUNCTIONS, SHAPES, Dialect, Shape
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number, Term

_WIDTHS = {"gaussian": [1], "gaussian_product": [1, 3], "bell": [1], "cosine": [1], "spike": [1]}
_STEPS = {"smf": 1, "linsmf": 1, "SShape": 1, "zmf": 0, "linzmf": 0, "ZShape": 0}
# Formulas of x and of the arguments, for what no shape of ours says.
_INVERTED_BELL = "1 - 1/(1 + abs((x - {0})/{1})^(-2*{2}))"
_CLIPPED_DIFFERENCE = "1/(1 + exp(-{1}*(x - {0}))) - 1/(1 + exp(-{3}*(x - {2})))"
_ONE_HALF = "exp(-(lt(x, {0})*((x - {0})/{1})^2 + ge(x, {0})*((x - {2})/{3})^2)/2)"


def numeric_term(
    name: str, shape: str | None, numbers: Sequence[float], place: Place | None
) -> Term:
    return Term(name, shape, tuple(Number(number, place) for number in numbers), place)


def formula_term(name: str, formula: Place, place: Place) -> Term:
    """It has no shape until its variable is known. `x` stands for that variable."""
    return Term(name, None, (parse("property", formula),), place)


def renamed(formula: Expression, names: Mapping[str, Expression]) -> Expression:
    """With some names replaced, and with our names for the functions."""
    if isinstance(formula, Call):
        arguments = tuple(renamed(argument, names) for argument in formula.arguments)
        return Call(FUNCTIONS.get(formula.function, formula.function), arguments, formula.place)
    return names.get(formula.name, formula) if isinstance(formula, Name) else formula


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
        formula = found.format(*[f"({number!r})" for number in ours])
        return formula_term(name, Place(Source(word, formula), 0, len(formula)), place)
    return replace(numeric_term(name, shape, found, place), height=height)


def _mended(row: Shape, numbers: list[float]) -> tuple[str | None, Sequence[float] | str]:
    """Our shape, and its numbers or else its formula."""
    for index in _WIDTHS.get(row.ours, ()):
        numbers[index] = abs(numbers[index]) * (2 if row.theirs == "COSINE" else 1)
    match row.ours, *numbers:
        case "constant", _:
            return None, numbers
        case "binary", start, direction:
            return _step(start, direction > start)
        case _, a, b if row.theirs in _STEPS and (a >= b if _STEPS[row.theirs] else a <= b):
            return _step((a + b) / 2, bool(_STEPS[row.theirs]))
        case "triangle" | "trapezoid", first, *_, last if math.isinf(first) or math.isinf(last):
            corners = zip([first, numbers[1], numbers[-2], last], [0, 1, 1, 0], strict=True)
            finite = [n for corner in corners if math.isfinite(corner[0]) for n in corner]
            return "points", finite or (0, 1)
        case "semi_ellipse" | "trapezoid", *_ if row.theirs in ("SemiEllipse", "Rectangle"):
            return row.ours, sorted(numbers)
        case "sigmoid", center, 0:
            return "points", (center, 0.5)
        case "bell", _, _, slope if slope <= 0:
            return None, _INVERTED_BELL
        case _, c, slope, d, other if row.theirs == "DSIGM" and (
            slope != other or slope * c > slope * d
        ):
            return None, _CLIPPED_DIFFERENCE
        case _, center, _, other, _ if row.theirs == "GAUSS2" and center > other:
            return None, _ONE_HALF
    return row.ours, numbers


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
