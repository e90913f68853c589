"""Another tool's membership function as a term, with the odd cases that those tools allow."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

from fuzzyctl.errors import Place, RuleFileError, Source, hint
from fuzzyctl.formats.foreign.vocabulary import FUNCTIONS, SHAPES, Dialect, Shape
from fuzzyctl.formats.language.parser import Parser, call, parse
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number, Term

#: Stands in a curve for its variable, until that is known.
OWN = Name("")

_WIDTHS = {"gaussian": [1], "gaussian_product": [1, 3], "bell": [1], "cosine": [1], "spike": [1]}
#: Shapes that are a step if their two numbers are out of order, and which way each goes.
_STEPS = {"smf": 1, "linsmf": 1, "SShape": 1, "zmf": -1, "linzmf": -1, "ZShape": -1}
#: The shapes that we lack, as formulas of x and of their arguments.
CURVES = {
    "inverted_bell": "1 - 1/(1 + abs((x - a)/b)^(-2*c))",
    "clipped_difference": "1/(1 + exp(-b*(x - a))) - 1/(1 + exp(-d*(x - c)))",
    "gaussian_halves": "exp(-(lt(x, a)*((x - a)/b)^2 + ge(x, a)*((x - c)/d)^2)/2)",
}


def numeric_term(
    name: str,
    shape: str | None,
    numbers: Sequence[float],
    place: Place | None = None,
    height: float = 1.0,
) -> Term:
    return Term(name, shape, tuple([Number(number, place) for number in numbers]), place, height)


def numbers_of(term: Term) -> list[float]:
    return [argument.value for argument in term.arguments if isinstance(argument, Number)]


def formula_term(name: str, formula: Place, place: Place, dialect: Dialect = "fll") -> Term:
    """Its variable decides whether it is a conclusion or a curve: in fuzzylite, one of `x`."""
    shape, parser = ("function", _FuzzyliteParser) if dialect == "fll" else (None, Parser)
    parsed = parser(formula).whole(parser.formula)
    return Term(name, shape, (renamed(parsed, FUNCTIONS[dialect]),), place)


class _FuzzyliteParser(Parser):
    """Adds fuzzylite's operators: from the loosest, `or`, `and`, `%`, and then `!` and `~`."""

    def formula(self) -> Expression:
        runs = [[super().formula()]]
        while self.next.type == "NAME" and (word := self.next.value) in ("and", "or"):
            self.accept("NAME")
            runs += [[]] if word == "or" else []
            runs[-1].append(super().formula())
        return _logical("max", [_logical("min", run) for run in runs])

    def product(self) -> Expression:
        result = super().product()
        while self.accept("%"):
            result = self.factors(call("mod", result, self.signed()))
        return result

    def atom(self) -> Expression:
        if self.accept("~"):
            return call("negative", self.atom())
        return _against_zero("eq", self.atom()) if self.accept("!") else super().atom()


def _logical(function: str, operands: list[Expression]) -> Expression:
    truths = [_against_zero("ne", operand) for operand in operands]
    return call(function, *truths) if len(operands) > 1 else operands[0]


def _against_zero(comparison: str, operand: Expression) -> Expression:
    return call(comparison, operand, Number(0.0, operand.place))


def curve_of(term: Term) -> Expression:
    """The degree in a shape of `CURVES`."""
    text = CURVES[str(term.shape)]
    formula = parse(Parser.formula, Place(Source(term.name, text), 0, len(text)))
    return renamed(formula, {"x": OWN, **dict(zip("abcd", term.arguments, strict=False))})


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
    """The term that a word of some dialects means. `Draft` later resolves "linear" and `CURVES`."""
    rows = _rows(dialects)
    row = rows.get(word) or {known.lower(): row for known, row in rows.items()}.get(word.lower())
    if row is None:
        raise RuleFileError.at(place.find(word), f"unknown shape '{word}'; {hint(word, rows)}")
    count = len(numbers) // 2 * 2 if row.ours == "points" else len(row.their_letters or numbers)
    extra, height = list(numbers[count:]), 1.0
    if "fis" in dialects and not any(extra):  # MATLAB pads with zeros
        extra = []
    elif len(extra) == 1 and row in SHAPES["fll"] and row.ours != "constant":
        height = extra.pop()
    if extra or len(numbers) < count:
        raise RuleFileError.at(place, f"{word} takes {count} numbers, not {len(numbers)}")
    ours = row.read(numbers) if row.their_letters else list(numbers[:count])
    shape, found = _regular(row, ours)
    return numeric_term(name, shape, found, place, height)


@cache
def _rows(dialects: tuple[Dialect, ...]) -> dict[str, Shape]:
    return {row.theirs: row for dialect in dialects for row in SHAPES[dialect]}


def _regular(row: Shape, numbers: list[float]) -> tuple[str | None, Sequence[float]]:
    """Our shape and numbers for the same set, where theirs have a negative width, say."""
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
    return None if shape == "constant" else _curve(word, shape, numbers) or shape, numbers


def _curve(word: str, shape: str, numbers: Sequence[float]) -> str | None:
    if shape == "bell" and numbers[2] <= 0:
        return "inverted_bell"
    if word == "GAUSS2" and numbers[0] > numbers[2]:
        return "gaussian_halves"
    if word == "DSIGM" and (numbers[1] != numbers[3] or numbers[1] * (numbers[0] - numbers[2]) > 0):
        return "clipped_difference"
    return None


def _step(x: float, rises: bool) -> tuple[str, Sequence[float]]:
    return "points", (x, 0, x, 1) if rises else (x, 1, x, 0)


def earlier_point_wins(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Our vertical edges take their top value, so one that rises moves just past its place."""
    rising = {x for (x, before), (same, after) in pairwise(corners) if x == same and after > before}
    return [(x + math.ulp(max(abs(x), 1)) if x in rising else x, y) for x, y in corners]


def line_through(points: list[tuple[Expression, float]]) -> Expression:
    """The degree on the line through points whose places are variables."""
    addends: list[Expression] = [Number(points[0][1])]
    for (left, before), (right, after) in pairwise(points):
        width = Call("max", (Call("-", (right, left)), Number(1e-100)))
        share = Call("/", (Call("-", (OWN, left)), width))
        addends.append(
            Call("*", (Number(after - before), Call("clip", (share, Number(0), Number(1)))))
        )
    return Call("+", (*addends, Number(0)))


def hull(terms: Sequence[Term]) -> tuple[float, float]:
    """The range that jFuzzyLogic gives to a variable that has none."""
    places = [x for term in terms for x in _extent(term) if math.isfinite(x)] or [0.0, 1.0]
    low, high = min(places), max(places)
    return (low, high) if low < high else (low - 1, high + 1)


def _extent(term: Term) -> Sequence[float]:
    numbers = numbers_of(term)
    centers, sizes = numbers[::2], numbers[1::2]
    match term.shape:
        case "points":
            return centers
        case "gaussian" | "gaussian_product" | "gaussian_halves":
            reaches = [4 * sigma for sigma in sizes]
        case "sigmoid" | "sigmoid_difference" | "sigmoid_product" | "clipped_difference":
            reaches = [9 / slope if slope else 0 for slope in sizes]
        case "bell":
            reaches = [sizes[0] * 999 ** min(0.5 / numbers[2], 50)]
        case "cosine" | "spike":
            reaches = [sizes[0] / 2]
        case _:
            return numbers
    return [c + side * r for c, r in zip(centers, reaches, strict=False) for side in (-1, 1)]
