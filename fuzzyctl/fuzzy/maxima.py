"""Where an aggregate is greatest: its first and last maximum, and the mean of them all."""

from typing import NamedTuple, Self

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import clip, divide, maximum, minimum, negate, where
from fuzzyctl.fuzzy.layers import Layer, Layers, imply
from fuzzyctl.fuzzy.marching import March, Piece, either

_TIE = 1 - 1e-12  # a degree this near to the top differs from it by rounding alone
_SAME_PLACE = 1e-7
_NO_LENGTH = 1e-13


class Maxima(NamedTuple):
    """A tally, from left to right, of the stretches and points at the greatest degree so far."""

    top: Value = 0.0
    first: Value = 1.0
    last: Value = -1.0
    length: Value = 0.0
    moment: Value = 0.0
    points: Value = 0.0
    point_sum: Value = 0.0

    def meet(self, degree: Value, left: Value, length: Value = 0.0) -> Self:
        """The tally after a level stretch, or with no length, a point."""
        tally = either(degree * _TIE > self.top, Maxima(degree), self)
        return tally.including((degree > 0) & (degree >= tally.top * _TIE), left, length)

    def including(self, is_top: Value, left: Value, length: Value) -> Self:
        is_new = where(is_top & (left > self.last + _SAME_PLACE), 1.0, 0.0)
        length = where(is_top, length, 0.0)
        return self._replace(
            first=where(is_top, minimum(left, self.first), self.first),
            last=where(is_top, maximum(left + length, self.last), self.last),
            length=self.length + length,
            moment=self.moment + length * (left + length / 2),
            points=self.points + is_new,
            point_sum=self.point_sum + is_new * left,
        )

    def pick(self, defuzzifier: str) -> Value:
        if defuzzifier != "mean_of_maxima":
            return self.first if defuzzifier == "first_of_maxima" else self.last
        by_count = self.point_sum / maximum(self.points, 1.0)
        return where(self.length > _NO_LENGTH, divide(self.moment, self.length), by_count)


def maxima_of_union(layers: Layers) -> Maxima:
    """Under the maximum, the tallest layers alone count: each where it is clipped, or at its peak.

    In a cell, that is a stretch from one end or the other.
    """
    cells, inference = layers.cells, layers.inference

    def top_of(term: Value, height: Value) -> Value:
        return imply(inference, height, layers.degree(load(cells.peaks, term)))

    top = layers.fired.each(lambda term, height, top: maximum(top, top_of(term, height)), 0.0)

    def widen(layer: Layer, stretches: tuple[Value, Value]) -> tuple[Value, Value]:
        segment, level = layer.segment, load(cells.peaks, layer.term)
        height = load(layers.fired.heights, layer.term)
        if inference.implication == "minimum":
            level = where(height < layers.degree(level) * _TIE, layer.height, level)
        is_tallest = top_of(layer.term, height) >= top * _TIE
        at_start, at_end = segment.start >= level, segment.end >= level
        u = where(segment.end == level, 1.0, segment.reaches(level))
        return (
            maximum(stretches[0], where(is_tallest & at_start, where(at_end, 1.0, u), -1.0)),
            minimum(stretches[1], where(is_tallest & at_end & negate(at_start), u, 2.0)),
        )

    def add_cell(cell: Value, tally: Maxima) -> Maxima:
        left, width = cells.place(cell)
        until, since = layers.over(cell, widen, (-1.0, 2.0))
        since = maximum(since, until)
        tally = tally.including(until >= 0, left, until * width)
        return tally.including(since <= 1, left + since * width, (1 - since) * width)

    return fold(add_cell, cells.count, Maxima(top))


def maxima_by_marching(layers: Layers) -> Maxima:
    march = March(layers, tolerance=1e-8)

    def summit(piece: Piece, tally: Maxima) -> Maxima:
        u = _highest(layers, piece)
        left, width = layers.cells.place(piece.cell)
        is_inside = (piece.start < u) & (u < piece.end)
        degree = where(is_inside, layers.aggregate(piece.cell, [u])[0], 0.0)
        return tally.meet(degree, left + u * width)

    def visit(piece: Piece, tally: Maxima) -> Maxima:
        highest, lowest = piece.degrees[0], piece.degrees[0]
        for degree in piece.degrees[1:]:
            highest, lowest = maximum(highest, degree), minimum(lowest, degree)
        is_level = (lowest >= highest * _TIE) & (piece.width > _SAME_PLACE)
        at_start, at_end = layers.aggregate(piece.cell, [piece.start, piece.end])
        tally = tally.meet(at_start, piece.left)
        tally = tally.meet(where(is_level, highest, 0.0), piece.left, piece.width)
        if not march.is_exact:
            may_top = negate(is_level) & (piece.width > 0) & (highest > 0.9 * tally.top)
            tally = when(may_top, lambda tally: summit(piece, tally), tally)
        return tally.meet(at_end, piece.left + piece.width)

    return march.across(visit, Maxima())


def _highest(layers: Layers, piece: Piece) -> Value:
    """The top of a piece, by ever closer parabolas through three of its points."""

    def closer(_: Value, carry: tuple[Value, Value]) -> tuple[Value, Value]:
        u, radius = carry
        u = clip(u, piece.start + radius, piece.end - radius)
        before, here, after = layers.aggregate(piece.cell, [u - radius, u, u + radius])
        move = divide(after - before, 2 * maximum(2 * here - before - after, 1e-300))
        return clip(u + radius * move, piece.start, piece.end), radius / 16

    return fold(closer, 3, (piece.start, (piece.end - piece.start) / 2))[0]
