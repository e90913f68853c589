"""The area and moment of clipped polylines and of their union, in closed form.

A polygon clipped at height h has an area and a moment that are piecewise polynomials in h. The
union of clipped sets is the alternating sum of their overlaps, each clipped at its lowest height.
The polynomials are worked out in fractions, so a narrow set or a far-off span loses no digits.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import maximum, minimum, multiply_add
from fuzzyctl.fuzzy.shapes import Polyline

# The sum doubles with each set that joins an overlap. Past this, marching is the cheaper way.
_MOST_OVERLAPS_A_SET = 16
_THINNEST_BAND = 1e-100  # a thinner one adds nothing, and its coefficients could overflow


class Edge(NamedTuple):
    """The line `intercept + slope * x` from `left` to `right`. The span is from -1/2 to 1/2."""

    left: Fraction
    right: Fraction
    intercept: Fraction
    slope: Fraction

    def at(self, x: Fraction) -> Fraction:
        return self.intercept + self.slope * x


class Band(NamedTuple):
    """A polygon between two levels. Filled to `bottom + t`, it has area t (a₀ + a₁t) and moment
    t (m₀ + m₁t + m₂t²)."""

    bottom: float
    thickness: float
    a0: float
    a1: float
    m0: float
    m1: float
    m2: float


class Overlap(NamedTuple):
    """What some sets have in common. Its bands carry the sign that it has in the sum."""

    members: tuple[int, ...]
    bands: list[Band]


def bands_of(shape: Polyline, span: tuple[float, float]) -> list[Band]:
    return _bands(_outline(shape, span), sign=1)


def overlaps_of(sets: Sequence[Polyline], span: tuple[float, float]) -> list[Overlap] | None:
    """Every set and every overlap of several, or None if there are too many."""
    found: list[tuple[tuple[int, ...], list[Edge]]] = []
    for term, shape in enumerate(sets):
        start, end = shape.support
        near = {k for k in range(term) if sets[k].support[0] < end and start < sets[k].support[1]}
        outline = _outline(shape, span)
        shared = [((*ks, term), _common(edges, outline)) for ks, edges in found if near >= {*ks}]
        found += [(members, edges) for members, edges in [((term,), outline), *shared] if edges]
        if len(found) > _MOST_OVERLAPS_A_SET * (term + 1):
            return None
    return [Overlap(ks, _bands(edges, 1 if len(ks) % 2 else -1)) for ks, edges in found]


def filled(
    bands: Iterable[Band], height: Value, area: Value = 0.0, moment: Value = 0.0
) -> tuple[Value, Value]:
    """An area and a moment, with those of some bands up to a height added."""
    for bottom, thickness, a0, a1, m0, m1, m2 in bands:
        t = minimum(maximum(height - bottom, 0.0) if bottom else height, thickness)
        area = multiply_add(t, multiply_add(t, a1, a0), area)
        moment = multiply_add(t, multiply_add(t, multiply_add(t, m2, m1), m0), moment)
    return area, moment


def union_moments(overlaps: Sequence[Overlap], heights: Sequence[Value]) -> tuple[Value, Value]:
    # A sum for each sign gives the processor two chains of additions to work on at once.
    sums: list[tuple[Value, Value]] = [(0.0, 0.0), (0.0, 0.0)]
    for members, bands in overlaps:
        lowest = reduce(minimum, [heights[term] for term in members])
        sums[len(members) % 2] = filled(bands, lowest, *sums[len(members) % 2])
    return sums[0][0] + sums[1][0], sums[0][1] + sums[1][1]


def _outline(shape: Polyline, span: tuple[float, float]) -> list[Edge]:
    """The edges under which a set has some area within the span."""
    low, high = map(Fraction, span)
    middle, width, half = (low + high) / 2, high - low, Fraction(1, 2)
    corners = [((Fraction(x) - middle) / width, Fraction(y)) for x, y in shape.corners]
    edges = []
    for (x0, y0), (x1, y1) in pairwise([(-half, corners[0][1]), *corners, (half, corners[-1][1])]):
        left, right = max(x0, -half), min(x1, half)
        if left < right and (y0 or y1):
            slope = (y1 - y0) / (x1 - x0)
            edges.append(Edge(left, right, y0 - slope * x0, slope))
    return edges


def _common(first: list[Edge], second: list[Edge]) -> list[Edge]:
    edges: list[Edge] = []
    for edge in (edge for one in first for other in second for edge in _lower(one, other)):
        if edges and edges[-1].right == edge.left and edges[-1][2:] == edge[2:]:
            edge = edge._replace(left=edges.pop().left)
        edges.append(edge)
    return edges


def _lower(one: Edge, other: Edge) -> Iterator[Edge]:
    left, right = max(one.left, other.left), min(one.right, other.right)
    if left >= right:
        return
    cuts = [left, right]
    if one.slope != other.slope:
        crossing = (other.intercept - one.intercept) / (one.slope - other.slope)
        if left < crossing < right:
            cuts.insert(1, crossing)
    for start, end in pairwise(cuts):
        middle = (start + end) / 2
        lowest = one if one.at(middle) < other.at(middle) else other
        yield lowest._replace(left=start, right=end)


def _bands(edges: list[Edge], sign: int) -> list[Band]:
    ends = [sorted([edge.at(edge.left), edge.at(edge.right)]) for edge in edges]
    bands = []
    for bottom, top in pairwise(sorted({Fraction(0)}.union(*ends))):
        if top - bottom < _THINNEST_BAND:
            continue
        sums = [Fraction(0)] * 5
        for edge, (lowest, highest) in zip(edges, ends, strict=True):
            if highest >= top:
                for side, (x, drift) in zip((-1, 1), _sides(edge, bottom, lowest), strict=True):
                    parts = (x, drift / 2, x * x / 2, x * drift / 2, drift * drift / 6)
                    sums = [total + side * part for total, part in zip(sums, parts, strict=True)]
        bands.append(Band(float(bottom), float(top - bottom), *[sign * float(s) for s in sums]))
    return bands


def _sides(edge: Edge, level: Fraction, lowest: Fraction) -> list[tuple[Fraction, Fraction]]:
    """Where the strip under an edge starts and ends at a level, and how each drifts with height."""
    sides = [(edge.left, Fraction(0)), (edge.right, Fraction(0))]
    if lowest <= level:
        sides[edge.slope < 0] = ((level - edge.intercept) / edge.slope, 1 / edge.slope)
    return sides
