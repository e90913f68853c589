"""The maximum of clipped or scaled sets of any shape, piece by piece.

A piece is a part of one set that lies above all others: a flank, or a level top. Its area is a
difference of two entries in a table, so the work is in finding where it ends. The highest set is
first found at each checkpoint of `chords`. A piece that leads at two neighbouring checkpoints leads
between them, and where the lead changes, a binary search finds the cell.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, buffer_of, load, load_row, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import divide, maximum, minimum, multiply_add, polynomial, where
from fuzzyctl.compiler.single import margin
from fuzzyctl.compiler.trees import choose
from fuzzyctl.fuzzy.arithmetic import last_where, trapezoid_share
from fuzzyctl.fuzzy.defuzzify.chords import Chords
from fuzzyctl.fuzzy.defuzzify.measuring import gap_slack

_NOTED_A_SET = 3  # pieces that a bisector keeps, so as not to walk twice

#: The cell in which a piece is overtaken, the share of it (1 if it is not), and the new lead.
Overtaking = tuple[Value, Value, Value]


class Cursor(NamedTuple):
    """Where a piece starts: a share of the way across a cell.

    `lead` is the piece's set, or for a level top, -1 less that. The piece leads at every
    checkpoint before `checkpoint`.
    """

    area: Value  # of all the pieces before
    place: Value
    cell: Value
    share: Value
    lead: Value
    checkpoint: Value

    @property
    def term(self) -> Value:
        return maximum(self.lead, -1 - self.lead)


class Envelope:
    """Made anew for each trace, from one height for each set."""

    def __init__(self, chords: Chords, heights: Sequence[Value], clipped: bool) -> None:
        self.chords, self.heights, self.clipped = chords, heights, clipped
        self.count = len(heights)
        self._places = np.hstack([chords.left, chords.width]).ravel()
        self._degrees = np.hstack([chords.start, chords.end]).ravel()
        self._areas = chords.areas().ravel()
        cells, degrees = chords.checkpoints(clipped, inset=margin(1e-10, 1e-4))
        #: The first and last of the cells that lead up to each checkpoint.
        self._approaches = cells.ravel()
        self._last = len(cells) - 1
        self._longest_approach = int(np.diff(cells).max()) + 1
        self._most_pieces = (self._last + 1) * (self.count + 1)
        self._leads = self._survey(degrees.ravel())

    def moments(self) -> tuple[Value, Value]:
        moments = self.chords.moments().ravel()

        def add_piece(_: Value, carry: tuple[Cursor, Value]) -> tuple[Cursor, Value]:
            start, moment = carry
            end = self._following(start)
            level = (end.place - start.place) * (end.place + start.place) * 0.5
            return end, moment + self._integral(moments, start, end, level)

        end, moment = fold(
            add_piece, self._most_pieces, (self._first(), 0.0), lambda c: self._is_over(c[0])
        )
        return end.area, moment

    def bisector(self) -> tuple[Value, Value]:
        """The place, and the whole area."""
        room, fields = _NOTED_A_SET * self.count, len(Cursor._fields)

        def note(number: Value, carry: Any) -> Any:
            start, noted, notes = carry
            for field, value in enumerate(end := self._following(start)):
                notes = store(notes, minimum(number + 1, room + 1) * fields + field, value)
            return end, minimum(noted + 1, room), notes

        notes = buffer_of(self._first(), (room + 2) * fields)
        last, noted, notes = fold(
            note, self._most_pieces, (self._first(), 0.0, notes), lambda c: self._is_over(c[0])
        )

        def locate(area: Value) -> tuple[Value, Cursor, Cursor]:
            """The piece in which an area is reached, and how much of the area is left for it."""

            def count_passed(i: Value, count: Value) -> Value:
                return count + where(load(notes, (i + 1) * fields) < area, 1.0, 0.0)

            number = fold(count_passed, noted - 1, 0.0)
            piece = [Cursor(*load_row(notes, (number + i) * fields, fields)) for i in (0, 1)]
            start, end = fold(  # only if there were too many pieces to note
                lambda _, piece: [piece[1], self._following(piece[1])],
                self._most_pieces,
                piece,
                until=lambda piece: (piece[1].area >= area) | self._is_over(piece[1]),
            )
            return area - start.area, start, end

        slack = last.area * gap_slack(self.chords.are_exact)

        def add_side(side: Value, carry: tuple[Value, Value]) -> tuple[Value, Value]:
            area, start, end = locate(last.area * 0.5 + slack * (2 * side - 1))
            place_of, most = self._inverse(area, start, end)
            # Nearly always both sides lie in one cell, and so there is no gap.
            has_both = (side == 0) & (area + 2 * slack < most)
            place = place_of(where(has_both, area + slack, area))
            return where(side == 0, place, (carry[0] + place) * 0.5), has_both

        return fold(add_side, 2, (0.0, False), until=lambda carry: carry[1])[0], last.area

    def _survey(self, degrees: np.ndarray) -> Buffer:
        """For each checkpoint, the lead there, and the next checkpoint that has another lead."""

        def step(back: Value, carry: Any) -> Any:
            later, change, leads = carry
            checkpoint = self._last - back
            top, lead = -1.0, 0.0
            row = load_row(degrees, checkpoint * self.count, self.count)
            for term, (height, degree) in enumerate(zip(self.heights, row, strict=True)):
                own = where(height < degree, -1.0 - term, term) if self.clipped else float(term)
                value = minimum(height, degree) if self.clipped else height * degree
                top, lead = maximum(value, top), where(value > top, own, lead)
            change = where(lead == later, change, minimum(checkpoint + 1.0, self._last))
            leads = store(leads, 2 * checkpoint, lead)
            return lead, change, store(leads, 2 * checkpoint + 1, change)

        return fold(step, self._last + 1, (0.0, self._last, zeros(2 * self._last + 2)))[2]

    def _first(self) -> Cursor:
        return Cursor(0.0, -0.5, 0.0, 0.0, load(self._leads, 0), load(self._leads, 1))

    def _is_over(self, cursor: Cursor) -> Value:
        return cursor.checkpoint > self._last

    def _following(self, start: Cursor) -> Cursor:
        """Where a piece ends, and the next one starts."""
        first, last = load_row(self._approaches, start.checkpoint * 2, 2)
        first = minimum(maximum(first, start.cell + where(start.share < 1, 0.0, 1.0)), last)
        overtake = self._overtake_clipped if self.clipped else self._overtake_scaled
        cell, share, lead = overtake(start, first, last)
        expected, change = load_row(self._leads, start.checkpoint * 2, 2)
        has_arrived = (share >= 1) & (cell >= last)
        lead = where(share < 1, lead, where(has_arrived, expected, start.lead))
        # The piece that leads at the checkpoint goes on until the lead next changes.
        further = maximum(change, start.checkpoint + where(has_arrived, 1.0, 0.0))
        checkpoint = where(lead == expected, further, start.checkpoint)
        share = minimum(maximum(share, where(cell > start.cell, 0.0, start.share)), 1.0)
        left, width = load_row(self._places, cell * 2, 2)
        end = Cursor(0.0, multiply_add(share, width, left), cell, share, lead, checkpoint)
        area = self._integral(self._areas, start, end, end.place - start.place)
        return end._replace(area=start.area + area)

    def _overtake_scaled(self, piece: Cursor, first: Value, last: Value) -> Overtaking:
        def scaled(cell: Value, side: int) -> tuple[Value, list[Value]]:
            """The piece's degree at one side of a cell, and that of every set."""
            row = load_row(self._degrees, (cell * 2 + side) * self.count, self.count)
            degrees = list(map(mul, self.heights, row))
            return load(degrees, piece.term), degrees

        def leads_into(cell: Value) -> Value:
            own, degrees = scaled(cell, 0)
            return own >= reduce(maximum, degrees)

        cell = last_where(leads_into, first, last, self._longest_approach)
        (start, starts), (end, ends) = scaled(cell, 0), scaled(cell, 1)
        share, lead = 1.0, 0.0
        for term in range(self.count):
            passes = _passing(start - starts[term], ends[term] - end)
            share, lead = minimum(passes, share), where(passes < share, float(term), lead)
        return cell, share, lead

    def _overtake_clipped(self, piece: Cursor, first: Value, last: Value) -> Overtaking:
        """Sets do not cross between checkpoints, so flanks and level tops take turns.

        A top ends at the highest flank of a taller set, and a flank at the top of the tallest set
        above it, unless it meets its own flank or top first.
        """
        height, is_level = load(self.heights, piece.term), piece.lead < 0
        row = load_row(self._degrees, last * (2 * self.count), 2 * self.count)
        middles = list(map(add, row[: self.count], row[self.count :]))
        bar, best, rival = where(is_level, height, load(middles, piece.term)), 0.0, piece.term
        for term, (other, middle) in enumerate(zip(self.heights, middles, strict=True)):
            rank, score = choose(is_level, (other, middle), (middle, other))
            score = where(rank > bar, score, 0.0)
            best, rival = maximum(score, best), where(score > best, float(term), rival)

        def margins(cell: Value, side: int) -> tuple[Value, Value]:
            """How far the piece is from its rival, and from itself, at one side of a cell."""
            at = (cell * 2 + side) * self.count
            own, theirs = load(self._degrees, at + piece.term), load(self._degrees, at + rival)
            of_top = where(best > 0, height - theirs, 1.0), own - height
            return choose(is_level, of_top, (own - best, height - own))

        cell = last_where(
            lambda cell: minimum(*margins(cell, 0)) >= 0, first, last, self._longest_approach
        )
        pairs = zip(margins(cell, 0), margins(cell, 1), strict=True)
        by_rival, by_itself = (_passing(start, -end) for start, end in pairs)
        term = where(by_rival < by_itself, rival, piece.term)
        return cell, minimum(by_rival, by_itself), where(is_level, term, -1 - term)

    def _integral(self, sums: np.ndarray, start: Cursor, end: Cursor, level: Value) -> Value:
        """A piece's area or moment. `level` is that of a level top of height 1."""
        before = self._running(sums, start.term, *_opening(start, end))
        after = self._running(sums, start.term, end.cell, end.share)
        flank = (after[0] - before[0]) + (after[1] - before[1])
        height = load(self.heights, start.term)
        return where(start.lead < 0, height * level, flank) if self.clipped else height * flank

    def _running(self, sums: np.ndarray, term: Value, cell: Value, u: Value) -> tuple[Value, Value]:
        """A running sum part of the way across a cell, and its base."""
        before, after, base, *bulge = self._row(sums, cell, term)
        return (1 - u) * multiply_add(u, polynomial(u, bulge), before) + u * after, base

    def _row(self, sums: np.ndarray, cell: Value, term: Value) -> list[Value]:
        width = len(sums) // self.chords.start.size
        return load_row(sums, (cell * self.count + term) * width, width)

    def _inverse(
        self, area: Value, start: Cursor, end: Cursor
    ) -> tuple[Callable[[Value], Value], Value]:
        """The place that has so much of a piece on its left, as a function that holds near an area;
        and the greatest area for which it holds."""
        term, height = start.term, load(self.heights, start.term)
        scale = 1.0 if self.clipped else height
        origin = self._running(self._areas, term, *_opening(start, end))

        def areas_at(cell: Value) -> list[Value]:
            before, after, base, bulge = self._row(self._areas, cell, term)
            sums = [(x - origin[0]) + (base - origin[1]) for x in (before, after)]
            return [scale * x for x in (*sums, bulge)]

        is_level = self.clipped and start.lead < 0
        most = len(self.chords.left)
        cell = last_where(lambda at: areas_at(at)[0] < area, start.cell, end.cell, most)
        before, after, bulge = areas_at(cell)
        left, width = load_row(self._places, cell * 2, 2)
        per_mass = divide(1.0, maximum(after - before, 1e-300))

        def place_of(area: Value) -> Value:
            share = trapezoid_share((area - before) * per_mass, -2 * bulge * per_mass)
            on_flank = multiply_add(share, width, left)
            return where(is_level, start.place + area / maximum(height, 1e-300), on_flank)

        whole = end.area - start.area
        return place_of, where(is_level, whole, minimum(after, whole))


def _opening(start: Cursor, end: Cursor) -> tuple[Value, Value]:
    """A piece's first cell and share. After a jump, only the next cell has a faint one's digits."""
    skips = (start.share >= 1) & (start.cell < end.cell)
    return where(skips, start.cell + 1, start.cell), where(skips, 0.0, start.share)


def _passing(behind: Value, ahead: Value) -> Value:
    """The share of a cell after which a line is ahead of another; 1 if it is not so at the end."""
    return where(ahead > 0, divide(behind, abs(behind) + ahead), 1.0)
