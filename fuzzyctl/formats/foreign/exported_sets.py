"""Our sets as other tools spell them. The arguments of these terms are plain numbers."""

import math
import re
from itertools import pairwise

import numpy as np

from fuzzyctl.formats.foreign.imported_terms import numbers_of, numeric_term
from fuzzyctl.formats.foreign.vocabulary import SHAPES, Dialect
from fuzzyctl.fuzzy.rulebase import Term
from fuzzyctl.fuzzy.shapes import SHAPES as OUR_SHAPES
from fuzzyctl.fuzzy.shapes import Polyline

_FAR = 1e6  # sizes of the range, at which an open shoulder is closed


def polyline(term: Term) -> Polyline | None:
    """At a height of 1."""
    shape = OUR_SHAPES[term.shape](*numbers_of(term)) if term.shape in OUR_SHAPES else None
    return shape if isinstance(shape, Polyline) else None


def complement(term: Term) -> Term | None:
    """One less the term, if that has a shape."""
    name, numbers = f"not_{term.name}", numbers_of(term)
    if line := polyline(term):
        flat = [number for x, y in line.corners for number in (x, 1 - term.height * y)]
        return numeric_term(name, "points", flat)
    if term.height != 1 or term.shape not in ("s_curve", "sigmoid"):
        return None
    reverse = numbers[::-1] if term.shape == "s_curve" else [numbers[0], -numbers[1]]
    return numeric_term(name, term.shape, reverse)


def separate_humps(term: Term) -> list[Term]:
    """Sets that do not overlap, and together make a term."""
    if (line := polyline(term)) is None:
        return [term]
    corners = list(line.corners)
    cuts = [i for i, (_, y) in enumerate(corners[:-1]) if i and not y and corners[i + 1][1]]
    parts = [corners[a : b + 1] for a, b in pairwise([0, *cuts, len(corners)])]
    return [
        numeric_term(term.name, "points", np.ravel(part).tolist(), height=term.height)
        for part in parts
        if any(y for _, y in part)
    ]


def level_outside(term: Term, span: tuple[float, float]) -> Term | None:
    """The term as it is when its input is clamped to a span. None for a curve."""
    (low, high), line = span, polyline(term)
    if line is None:
        return None
    first, last = ((x, min(1.0, float(line.degree(x)))) for x in span)
    before = {y for x, y in line.corners if x <= low}
    after = {y for x, y in line.corners if x >= high}
    if before <= {first[1]} and after <= {last[1]}:
        return term
    inner = [corner for corner in line.corners if low < corner[0] < high]
    # Of the corners at an end, only the innermost counts, and only if it is an edge's foot.
    start = [corner for corner in line.corners if corner[0] == low][-1:]
    end = [corner for corner in line.corners if corner[0] == high][:1]
    corners = Polyline.through(first, *start, *inner, *end, last).corners
    return numeric_term(term.name, "points", np.ravel(corners).tolist(), height=term.height)


def as_trapezoid(term: Term, span: tuple[float, float]) -> Term | None:
    """The same set as a triangle or trapezoid, if it is one. An open shoulder ends far away."""
    line = polyline(term)
    if line is None or term.shape in ("triangle", "trapezoid"):
        return term if line else None
    xs = [x for x, _ in line.corners]
    size = max(map(abs, [*span, *xs]))
    far = _FAR * 10 ** math.ceil(math.log10(size)) if size < 1e300 else math.inf
    pattern = "".join(str(int(y)) if y in (0, 1) else "?" for _, y in line.corners)
    if not (match := re.fullmatch("(0*)(1+)(0*)", pattern)):
        return None
    first, last = match.span(2)
    left = xs[first - 1 : first + 1] if match[1] else [-2 * far, -far]
    right = xs[last - 1 : last + 1] if match[3] else [far, 2 * far]
    return numeric_term(term.name, "trapezoid", [*left, *right], height=term.height)


def spelt_shape(term: Term, dialect: Dialect) -> tuple[str, list[float]] | None:
    """A dialect's name and numbers for a shape."""
    numbers = numbers_of(term)
    rows = [row for row in SHAPES[dialect] if row.ours == term.shape]
    if not rows:
        return None
    row = rows[term.shape == "s_curve" and numbers[0] > numbers[1]]
    return row.theirs, row.write(numbers) if row.their_letters else numbers
