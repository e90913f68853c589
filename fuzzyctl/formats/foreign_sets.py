"""Our sets as other tools spell them. The arguments of these terms are plain numbers."""

import math
import re
from dataclasses import replace

import numpy as np

from fuzzyctl.formats.foreign_terms import numeric_term
from fuzzyctl.formats.vocabulary import SHAPES, Dialect
from fuzzyctl.fuzzy.rulebase import Number, Term
from fuzzyctl.fuzzy.shapes import SHAPES as OUR_SHAPES
from fuzzyctl.fuzzy.shapes import Polyline

_FAR = 1e9  # sizes of the range, at which an open shoulder is closed


def numbers_of(term: Term) -> list[float]:
    return [argument.value for argument in term.arguments if isinstance(argument, Number)]


def polyline(term: Term) -> Polyline | None:
    """At a height of 1."""
    shape = OUR_SHAPES[term.shape](*numbers_of(term)) if term.shape in OUR_SHAPES else None
    return shape if isinstance(shape, Polyline) else None


def level_outside(term: Term, span: tuple[float, float]) -> Term | None:
    (low, high), line = span, polyline(term)
    if line is None:
        return None
    first, last = (low, float(line.degree(low))), (high, float(line.degree(high)))
    before, after = (
        {y for x, y in line.corners if x <= low},
        {y for x, y in line.corners if x >= high},
    )
    if before <= {first[1]} and after <= {last[1]}:
        return term
    # Just inside an end, the degree differs if an edge stands there.
    inner = [corner for corner in line.corners if low < corner[0] < high]
    start = line.ends(low, [*inner, last][0][0])[0]
    end = line.ends([first, *inner][-1][0], high)[1]
    jumps = [
        [(x, y)] * (not math.isclose(y, held)) for (x, held), y in ((first, start), (last, end))
    ]
    corners = [first, *jumps[0], *inner, *jumps[1], last]
    return replace(
        numeric_term(term.name, "points", np.ravel(corners).tolist(), None), height=term.height
    )


def as_trapezoid(term: Term, span: tuple[float, float]) -> Term | None:
    """The same set as a triangle or trapezoid, if it is one. An open shoulder ends far away."""
    line = polyline(term)
    if line is None or term.shape in ("triangle", "trapezoid"):
        return line and term
    far = _FAR * 10 ** math.ceil(math.log10(max(map(abs, span))))
    pattern = "".join({0: "0", 1: "1"}.get(degree, "?") for _, degree in line.corners)  # type: ignore[call-overload]
    if not (match := re.fullmatch("(0*)(1+)(0*)", pattern)):
        return None
    xs, (first, last) = [x for x, _ in line.corners], match.span(2)
    left = xs[first - 1 : first + 1] if match[1] else [-2 * far, -far]
    right = xs[last - 1 : last + 1] if match[3] else [far, 2 * far]
    return replace(numeric_term(term.name, "trapezoid", [*left, *right], None), height=term.height)


def spelt_shape(term: Term, dialect: Dialect) -> tuple[str, list[float]] | None:
    """A dialect's name and numbers for a shape."""
    numbers = numbers_of(term)
    rows = [row for row in SHAPES[dialect] if row.ours == term.shape]
    if not rows:
        return None
    row = rows[term.shape == "s_curve" and numbers[0] > numbers[1]]
    return row.theirs, row.write(numbers) if row.their_letters else numbers
