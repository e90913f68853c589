"""An output's sets as chords over shared cells: the tables that `envelope` and `summing` read.

Polylines are their own chords. A curve gets cells so narrow that chords will do for finding
crossings, and its true area in each. Checkpoints are so placed that no set can overtake another
twice between two of them, whatever the heights. Places are in spans from the middle.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fuzzyctl.fuzzy.defuzzify.measuring import (
    PROBES,
    Misfits,
    breadth_of,
    degrees_across,
    halved,
    turns_of,
)
from fuzzyctl.fuzzy.shapes import Curve, FuzzySet

_MOST_SETS = 40  # each step looks at every set, so past this, marching is the cheaper way
_MOST_CHORDS = 200_000  # cells times sets
_MOST_CROSSINGS_A_SET = 50  # noisy polylines cross more often, and are quicker to march across
_MOST_SAG = 4e-4  # of a set's peak. It bounds the error of derivatives
_MOST_MISPLACED = 4e-5  # sag times width, as a share of the area; the error is a fifteenth of it
_FAINTEST_SCALED = 1e-8  # of its peak: no height can make a scaled set's tail matter below this
_ROUNDING = 1e-12
_FEWEST_CHECKPOINTS = 16


class Chords(NamedTuple):
    """Arrays by cell, and then by set."""

    left: np.ndarray
    width: np.ndarray
    start: np.ndarray
    end: np.ndarray
    fullness: np.ndarray  # the area under the set, over that under its chord

    @property
    def are_exact(self) -> bool:
        return bool((self.fullness == 1).all())

    def cell_areas(self) -> np.ndarray:
        return self.fullness * self.width * (self.start + self.end) / 2

    def areas(self) -> np.ndarray:
        """The running area of each set, as `_running` lays it out, and then its bulge.

        A share u of the way across a cell, it is (1 - u) (before + u bulge) + u after + base.
        """
        bulge = self.width * (self.start - self.end) / 2
        return np.dstack([self._running(self.cell_areas()), bulge])

    def moments(self) -> np.ndarray:
        """The same for the first moment, whose bulge is linear in u."""
        left, width, start, end, fullness = self
        moment = fullness * width * (left * (start + end) / 2 + width * (start + 2 * end) / 6)
        slope = width**2 * (start - end) / 3
        bulge = (width * (left * (start - end) - width * end) - slope) / 2
        return np.dstack([self._running(moment), bulge, slope])

    def _running(self, amounts: np.ndarray) -> np.ndarray:
        """The running sum of each set's amounts before and after a cell, and a base to add to both.

        Between two peaks they count from the trough, and the bases count from the lowest hump. So
        a piece of a tail keeps its digits, however faint it is.
        """
        sums = np.zeros((*amounts.shape, 3))
        for term, own in enumerate(amounts.T):
            degrees = np.stack([self.start[:, term], self.end[:, term]], axis=-1).ravel()
            changes = np.flatnonzero(np.diff(degrees))
            rises = np.diff(degrees)[changes] > 0
            peaks = (changes[1:][rises[:-1] & ~rises[1:]] + 1) // 2
            dips = list(pairwise(np.unique([0, *peaks, len(own)])))
            troughs = [a + (degrees[2 * a : 2 * b].argmin() + 1) // 2 for a, b in dips]
            humps = [degrees[2 * a : 2 * b].max(initial=0) for a, b in pairwise(troughs)]
            origin = troughs[np.argmin(humps) if humps else 0]
            for (first, stop), trough in zip(dips, troughs, strict=True):
                before = -np.cumsum(own[first:trough][::-1])[::-1]
                local = np.concatenate([before, [0], np.cumsum(own[trough:stop])])
                sums[first:stop, term, :2] = np.stack([local[:-1], local[1:]], axis=-1)
                sums[first:stop, term, 2] = own[origin:trough].sum() - own[trough:origin].sum()
        return sums

    @np.errstate(all="ignore")
    def checkpoints(self, clipped: bool, inset: float) -> tuple[np.ndarray, np.ndarray]:
        """The first and last of the cells that lead up to each checkpoint, and the degrees there.

        Between two checkpoints, clipped sets keep their order and direction, and scaled ones the
        order of their growth rates. Where sets jump or may tie, one lies on either side, `inset`
        into its cell.
        """
        start, end, middle = self.start, self.end, self.start + self.end
        growth = (end - start) / middle
        ties = _changes(middle > 0) | (abs(start[1:] - end[:-1]) > _ROUNDING * middle[1:]).any(
            axis=1
        )
        if clipped:
            ties |= _changes(_gaps(np.log(middle)))
        bounds = np.flatnonzero(
            [True, *(ties | _changes(growth if clipped else _gaps(growth))), True]
        )
        longest = 2 ** (len(middle) // _FEWEST_CHECKPOINTS).bit_length()
        cells: list[list[int]] = []
        degrees = []
        for first, stop in pairwise(bounds.tolist()):
            if first == 0 or ties[first - 1]:
                cells.append([first - 1, first - 1])
                degrees.append(start[first] + inset * (end[first] - start[first]))
            for since in range(first, stop, longest):
                last = min(since + longest, stop) - 1
                cells.append([since, last])
                degrees.append(end[last] - inset * (end[last] - start[last]))
        return np.array(cells, dtype=float), np.array(degrees)


def _gaps(values: np.ndarray) -> np.ndarray:
    """The difference between each pair of columns."""
    one, other = np.triu_indices(values.shape[1], 1)
    return values[:, one] - values[:, other]


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether any column changes its sign from one cell to the next, other than by rounding."""
    signs = np.hstack([values > _ROUNDING, values < -_ROUNDING])
    return (signs[1:] != signs[:-1]).any(axis=1)


@np.errstate(all="ignore")
def chords_of(sets: Sequence[FuzzySet], span: tuple[float, float], clipped: bool) -> Chords | None:
    """The chords of sets that will be clipped or else scaled, or None if they are too many."""
    if len(sets) > _MOST_SETS:
        return None
    knots = turns_of(sets, span)
    knots = halved(knots, _misfit_test(sets, knots, clipped), most=_MOST_CHORDS // len(sets))
    if len(knots) * len(sets) > _MOST_CHORDS:
        return None
    (low, high), left, right = span, knots[:-1], knots[1:]
    start, end = np.stack([degrees_across(s, left, right, PROBES[::4]) for s in sets], axis=-1)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    fullness = np.ones_like(start)
    for term, shape in enumerate(sets):
        if isinstance(shape, Curve):
            twice_mean = weights @ degrees_across(shape, left, right, (1 + nodes[:, None]) / 2)
            ends = start[:, term] + end[:, term]
            np.divide(twice_mean, ends, out=fullness[:, term], where=ends > 0)
    places = (left[:, None] - low) / (high - low) - 0.5, (right - left)[:, None] / (high - low)
    chords = Chords(*places, start, end, fullness)
    return _cut_at_crossings(chords) if clipped else chords


def _misfit_test(sets: Sequence[FuzzySet], turns: np.ndarray, clipped: bool) -> Misfits:
    span = turns[0], turns[-1]
    curves = [
        (shape, degrees_across(shape, turns[:-1], turns[1:]).max(), breadth_of(shape, span))
        for shape in sets
        if isinstance(shape, Curve)
    ]

    def misfits(left: np.ndarray, right: np.ndarray, width: np.ndarray) -> Iterator[np.ndarray]:
        for shape, peak, breadth in curves:
            shares = degrees_across(shape, left, right) / peak
            sag = abs(shares - (shares[0] + PROBES * (shares[-1] - shares[0]))).max(axis=0)
            level, misplaced = shares.max(axis=0), sag * width / breadth
            # Clipped at a low level, a set has less area, but is broader.
            broader = np.sqrt(1 - np.log(level)).clip(max=max(1.0, 0.5 / breadth))
            left_over = level * broader if clipped else level + _FAINTEST_SCALED
            yield misplaced > _MOST_MISPLACED * left_over
            yield (sag > _MOST_SAG) & (misplaced > 1e-9)

    return misfits


def _cut_at_crossings(chords: Chords) -> Chords | None:
    left, width, start, end, fullness = chords
    shares = _gaps(start) / (_gaps(start) - _gaps(end))
    crosses = (shares > _ROUNDING) & (shares < 1 - _ROUNDING)
    count, crossings = start.shape[1], crosses.sum()
    is_noisy = chords.are_exact and crossings > _MOST_CROSSINGS_A_SET * count
    if is_noisy or (len(left) + crossings) * count > _MOST_CHORDS:
        return None
    cell = np.append(np.arange(len(left)), np.nonzero(crosses)[0])
    since = np.append(np.zeros(len(left)), shares[crosses])
    order = np.lexsort([since, cell])
    cell, since = cell[order], since[order, None]
    until = np.roll(np.where(since > 0, since, 1), -1)
    start, end = ((1 - u) * start[cell] + u * end[cell] for u in (since, until))
    places = left[cell] + since * width[cell], (until - since) * width[cell]
    return Chords(*places, start, end, fullness[cell])
