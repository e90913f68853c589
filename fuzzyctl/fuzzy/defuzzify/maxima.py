"""Where an aggregate is greatest: its first and last maximum, and the mean of them all."""

import math
from functools import partial, reduce
from typing import NamedTuple, Self

from fuzzyctl.compiler.buffers import Buffer, buffer_of, load, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import clip, divide, maximum, minimum, negate, where
from fuzzyctl.compiler.trees import choose
from fuzzyctl.fuzzy.defuzzify.layers import Layer, Layers
from fuzzyctl.fuzzy.defuzzify.marching import March, Piece
from fuzzyctl.fuzzy.implication import for_set, imply

_TIE = 1 - 1e-12  # a degree this near to the top differs from it by rounding alone
_NEAR_THE_TOP = 0.98  # a step that holds the top has a node as high as this
_SAME_PLACE = 1e-7
_NO_LENGTH = 1e-13


class Maxima(NamedTuple):
    """A tally, from left to right, of the stretches and points at the greatest degree so far.

    `nearest` is the one that is nearest to `zero`, the place of the output's own zero.
    """

    zero: Value
    top: Value = 0.0
    first: Value = 1.0
    last: Value = -1.0
    length: Value = 0.0
    moment: Value = 0.0
    points: Value = 0.0
    point_sum: Value = 0.0
    nearest: Value = 1e300

    def meet(self, degree: Value, left: Value, length: Value = 0.0) -> Self:
        """The tally after a level stretch, or with no length, a point."""
        tally = choose(degree * _TIE > self.top, Maxima(self.zero, degree), self)
        return tally.including((degree > 0) & (degree >= tally.top * _TIE), left, length)

    def including(self, is_top: Value, left: Value, length: Value) -> Self:
        is_new = where(is_top & (left > self.last + _SAME_PLACE), 1.0, 0.0)
        length = where(is_top, length, 0.0)
        near = clip(self.zero, left, left + length)
        is_nearer = is_top & (abs(near - self.zero) < abs(self.nearest - self.zero) - _NO_LENGTH)
        return self._replace(
            nearest=where(is_nearer, near, self.nearest),
            first=where(is_top, minimum(left, self.first), self.first),
            last=where(is_top, maximum(left + length, self.last), self.last),
            length=self.length + length,
            moment=self.moment + length * (left + length / 2),
            points=self.points + is_new,
            point_sum=self.point_sum + is_new * left,
        )

    def pick(self, defuzzifier: str) -> Value:
        if defuzzifier == "smallest_of_maxima":
            return minimum(self.nearest, 1.0)
        if defuzzifier == "largest_of_maxima":
            is_first = self.zero - self.first > self.last - self.zero - _NO_LENGTH
            return where(is_first, self.first, self.last)
        if defuzzifier != "mean_of_maxima":
            return self.first if defuzzifier == "first_of_maxima" else self.last
        by_count = self.point_sum / maximum(self.points, 1.0)
        return where(self.length > _NO_LENGTH, divide(self.moment, self.length), by_count)


def maxima_of_union(layers: Layers, zero: float) -> Maxima:
    """Under the maximum, only the tallest layers count: each where it is clipped, or at its peak.

    In a stretch where no set turns, that is from the start until some place, or since some place
    to the end.
    """
    cells, (top, levels) = layers.cells, _tallest(layers)

    def add_stretch(stretch: Value, tally: Maxima) -> Maxima:
        first, last = load(cells.stretches, stretch), load(cells.stretches, stretch + 1) - 1
        left, right = cells.place(first)[0], sum(cells.place(last))

        def widen(layer: Layer, carry: tuple[Value, Value]) -> tuple[Value, Value]:
            term, segment, _ = layer
            level = load(levels, term)
            at_start, at_end = segment.start >= level, cells.segment(last, term).end >= level
            place = when(at_start ^ at_end, lambda _: cells.passes(first, last, term, level), right)
            until, since = where(at_start, place, -1.0), where(at_end, place, 1.0)
            return maximum(until, carry[0]), minimum(where(at_start, 1.0, since), carry[1])

        until, since = layers.over(first, widen, (-1.0, 1.0))
        since = maximum(since, until)
        tally = tally.including(until > -1, left, until - left)
        return tally.including(since < 1, since, right - since)

    return fold(add_stretch, len(cells.stretches) - 1, Maxima(zero, top))


def _tallest(layers: Layers) -> tuple[Value, Buffer]:
    """The greatest degree, and for each set the level from which it is at that degree, if ever."""
    cells, tops, levels = layers.cells, [], []
    for term, peak in enumerate(cells.peaks.tolist()):
        height, highest = load(layers.fired.heights, term), cells.degree(peak)
        clips = for_set(layers.inference, term, lambda own: float(own.implication == "minimum"))
        is_clipped = clips > 0 and height < highest * _TIE
        tops.append(imply(layers.inference, term, height, highest))
        levels.append(where(is_clipped, cells.level(height), peak))
    top = reduce(maximum, tops)
    pairs = zip(tops, levels, strict=True)
    return top, buffer_of([where(own >= top * _TIE, level, math.inf) for own, level in pairs])


def maxima_by_marching(layers: Layers, zero: float) -> Maxima:
    """Unless the march is exact, a rough one first finds the places that are worth a fine one."""
    march, count = March(layers), layers.cells.count
    if march.is_exact:
        meet = partial(_meet_piece, march)
        return fold(lambda cell, tally: march.within(cell, meet, tally), count, Maxima(zero))

    def survey(cell: Value, carry: tuple[Value, Buffer]) -> tuple[Value, Buffer]:
        top = maximum(*layers.aggregate(cell, [0.0, 1.0]))
        top = march.within(cell, lambda piece, top: reduce(maximum, piece.degrees, top), top)
        return maximum(top, carry[0]), store(carry[1], cell, top)

    top, tops = fold(survey, count, (0.0, zeros(count)))
    fine = March(layers, fine_above=_NEAR_THE_TOP * top)

    def visit(piece: Piece, tally: Maxima) -> Maxima:
        # A drastic norm may leave a lone peak at the end of a cell, which no node sees.
        is_at_end = (piece.start <= 0) | (piece.end >= 1)
        may_top = (reduce(maximum, piece.degrees) > fine.fine_above) | is_at_end
        return when(may_top & (piece.width > 0), partial(_meet_piece, fine, piece), tally)

    def search(cell: Value, tally: Maxima) -> Maxima:
        return when(load(tops, cell) > fine.fine_above, partial(fine.within, cell, visit), tally)

    return fold(search, count, Maxima(zero))


def _meet_piece(march: March, piece: Piece, tally: Maxima) -> Maxima:
    """The tally after a piece's start, its level stretch or its summit, and its end."""
    layers = march.layers

    def summit(tally: Maxima) -> Maxima:
        u = _highest(layers, piece)
        left, width = layers.cells.place(piece.cell)
        is_inside = (piece.start < u) & (u < piece.end)
        degree = where(is_inside, layers.aggregate(piece.cell, [u])[0], 0.0)
        return tally.meet(degree, left + u * width)

    # A step that is not exact may start or end just past the edge of a plateau.
    inner = piece.degrees if march.is_exact else piece.degrees[1:-1]
    highest, lowest = reduce(maximum, inner), reduce(minimum, inner)
    is_level = (lowest >= highest * _TIE) & (piece.width > _SAME_PLACE)
    at_start, at_end = layers.aggregate(piece.cell, [piece.start, piece.end])
    tally = tally.meet(at_start, piece.left)
    tally = tally.meet(where(is_level, highest, 0.0), piece.left, piece.width)
    if not march.is_exact:
        tally = when(negate(is_level), summit, tally)
    return tally.meet(at_end, piece.left + piece.width)


def _highest(layers: Layers, piece: Piece) -> Value:
    """The top of a piece, by ever closer parabolas through three of its points."""

    def closer(_: Value, carry: tuple[Value, Value]) -> tuple[Value, Value]:
        u, radius = carry
        u = clip(u, piece.start + radius, piece.end - radius)
        before, here, after = layers.aggregate(piece.cell, [u - radius, u, u + radius])
        move = divide(after - before, 2 * maximum(2 * here - before - after, 1e-300))
        return clip(u + radius * move, piece.start, piece.end), radius / 16

    return fold(closer, 3, (piece.start, (piece.end - piece.start) / 2))[0]
