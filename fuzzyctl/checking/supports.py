"""Where premises hold, from their terms alone.

Each variable is cut into its knots and the stretches between them. A premise then holds on a
union of cubes, and a cube is a set of pieces for each variable, kept as the bits of an integer.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from itertools import chain, groupby
from operator import and_
from typing import Any

import numpy as np

from fuzzyctl.checking.surface import Span, Surface
from fuzzyctl.compiler.bounds import Bounds
from fuzzyctl.errors import MOST_PROBLEMS
from fuzzyctl.fuzzy.dependencies import read_by_curves
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.premises import LogDegrees
from fuzzyctl.fuzzy.rulebase import And, Inference, Is, Not, Premise, Rule, clauses
from fuzzyctl.fuzzy.shapes import Polyline

Cube = dict[str, int]
Region = dict[str, Span]
#: The first and the last piece, for each of some variables.
Block = tuple[tuple[int, int], ...]

ABRUPT_NORMS = ("lukasiewicz", "drastic", "nilpotent")  # these make 0 or 1 of degrees between
_ROUNDING = 2.0**-44  # of a range: how far a stretch keeps from its knots
_LOG_OF_ZERO = -1e300
_FAR = 1e100
_MOST_CUBES = 256


class Supports:
    """Treats the variables as independent, so it covers more cases than can occur."""

    def __init__(self, model: FuzzyModel, surface: Surface) -> None:
        self.base, self.sets = model.base, model.engine.sets
        #: The lowest and highest point of each piece of each variable, as (2, pieces).
        self.pieces = {}
        ranges = {name: span for name, span in surface.ranges.items() if name in model.inputs}
        if model.inner:
            # Formulas see inputs beyond their ranges too.
            anywhere = np.full((len(model.inputs), 1), _FAR)
            found = surface.bounds_over(-anywhere, anywhere)
            ranges |= {name: (x.low[0], x.high[0]) for name, x in found.items() if x.low <= x.high}
        for name, variable in self.base.variable.items():
            span = model.engine.spans[name] or (-_FAR, _FAR)
            if name in ranges:
                span = tuple(np.clip(ranges[name], *span))
            knots = [x for shape in self.sets[name].values() for x in shape.knots(*span)]
            self.pieces[name] = _cut(np.unique([*span, *knots]), variable.range or (0, 1))
        self._entangled = read_by_curves(self.base)
        self._known: dict[tuple[Is, int], tuple[int, int]] = {}

    def cubes(self, rule: Rule, surely: bool) -> list[Cube]:
        """Where a premise is surely above 0, or else all the places where it may be."""
        return self._cubes(rule.premise, 0, surely, self.base.inference_of(rule.block))

    def _cubes(self, premise: Premise, nots: int, surely: bool, norms: Inference) -> list[Cube]:
        unknown: list[Cube] = [] if surely else [{}]
        if isinstance(premise, Not):
            return self._cubes(premise.operand, nots + 1, surely, norms)
        if isinstance(premise, Is):
            if premise.concluded or (premise.variable, premise.term) in self._entangled:
                return unknown
            pieces = self._pieces_of(premise, nots)[surely]
            return [{premise.variable: pieces}] if pieces else []
        parts = [self._cubes(operand, nots, surely, norms) for operand in premise.operands]
        if isinstance(premise, And) == bool(nots % 2):
            return [cube for part in parts for cube in part]
        norm = norms.conjunction if isinstance(premise, And) else norms.disjunction
        # Under NOT, the tails of curves combine into what rounds to exactly 0.
        rounds = nots and norm not in ("minimum", "maximum") and self._is_curved(premise)
        too_many = math.prod(map(len, parts)) > _MOST_CUBES
        if too_many or (surely and (norm in ABRUPT_NORMS or rounds)):
            return unknown
        return reduce(lambda some, others: list(_overlaps(some, others)), parts)

    def _is_curved(self, premise: Premise) -> bool:
        shapes = [self.sets[c.variable].get(c.term) for c in clauses(premise)]
        return not all(isinstance(shape, Polyline) for shape in shapes)

    def _pieces_of(self, clause: Is, nots: int) -> tuple[int, int]:
        """The pieces in which a clause under some NOTs may hold, and those where it surely does."""

        def log_degree(x: Any) -> Any:
            degrees = LogDegrees(self.sets, {clause.variable: x}, self.base.inference)
            degree = degrees.of_clause(clause)
            for _ in range(nots):
                degree = degrees.complement(degree)
            return degree

        if (clause, nots) not in self._known:
            lows, highs = self.pieces[clause.variable][:, None]
            low, high, nan = Bounds(log_degree, 1).over(lows, highs).values
            possibly, surely = (high > _LOG_OF_ZERO) | nan, (low > _LOG_OF_ZERO) & ~nan
            self._known[clause, nots] = _bits(possibly), _bits(surely)
        return self._known[clause, nots]

    def uncovered(self, cubes: list[Cube], names: list[str], deadline: float) -> list[Region]:
        """Regions that hold every point that is in no cube."""
        holding = [self._holding(cubes, name) for name in names]
        whole = tuple((0, len(pieces) - 1) for pieces in holding)
        # For each depth, the cubes that include every piece of the variables from there on.
        unbound = [reduce(and_, chain(*holding[depth:]), -1) for depth in range(len(names) + 1)]

        @cache
        def left(depth: int, alive: int) -> list[Block]:
            """What the cubes that are still alive leave of the variables from `depth` on."""
            if alive & unbound[depth]:
                return []
            if not alive or time.monotonic() > deadline:
                return [whole[depth:]]
            runs: dict[Block, list[tuple[int, int]]] = {}
            for members, run in groupby(range(len(holding[depth])), holding[depth].__getitem__):
                pieces = list(run)
                for rest in left(depth + 1, alive & members):
                    found = runs.setdefault(rest, [])
                    joins = found and found[-1][1] == pieces[0] - 1
                    found.append((found.pop()[0] if joins else pieces[0], pieces[-1]))
                if len(runs) > MOST_PROBLEMS:
                    return [*_blocks(runs)[:MOST_PROBLEMS], whole[depth:]]
            return _blocks(runs)

        def span(name: str, run: tuple[int, int]) -> Span:
            return self.pieces[name].item(0, run[0]), self.pieces[name].item(1, run[1])

        blocks = left(0, (1 << len(cubes)) - 1)
        return [dict(zip(names, map(span, names, block), strict=True)) for block in blocks]

    def _holding(self, cubes: list[Cube], name: str) -> list[int]:
        """For each piece of a variable, the cubes that include it, as bits."""
        by_pieces: dict[int, int] = defaultdict(int)
        for number, cube in enumerate(cubes):
            by_pieces[cube.get(name, -1)] |= 1 << number
        return [
            sum(members for pieces, members in by_pieces.items() if pieces >> piece & 1)
            for piece in range(self.pieces[name].shape[1])
        ]

    def beside(self, name: str, x: float) -> str:
        """The terms that hold at a value, or else the nearest on each side."""
        sets = self.sets[name]
        with np.errstate(all="ignore"):
            degrees = {term: float(shape.degree(x)) for term, shape in sets.items()}
        faint = max(degrees.values(), default=0) / 100
        if held := [term for term, degree in degrees.items() if degree > faint]:
            return f"{name} is {' and '.join(held)}"
        below = {shape.support[1]: term for term, shape in sets.items() if shape.support[1] <= x}
        above = {shape.support[0]: term for term, shape in sets.items() if shape.support[0] >= x}
        sides = [f"above {below[max(below)]}"] if below else []
        sides += [f"below {above[min(above)]}"] if above else []
        return f"{name} is {' and '.join(sides) or 'in no term'}"


def _blocks(runs: dict[Block, list[tuple[int, int]]]) -> list[Block]:
    return [(run, *rest) for rest, found in runs.items() for run in found]


def _bits(flags: np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _cut(knots: np.ndarray, usual: Span) -> np.ndarray:
    ends = np.repeat([knots, knots], 2, axis=1)
    ends = np.array([ends[0, :-1], ends[1, 1:]])
    margins = _ROUNDING * np.maximum(abs(ends), np.ptp(usual))
    return ends + [[1], [-1]] * np.minimum(margins, (ends[1] - ends[0]) / 4)


def _overlaps(some: list[Cube], others: list[Cube]) -> Iterator[Cube]:
    for one in some:
        for other in others:
            both = one | {name: pieces & one.get(name, -1) for name, pieces in other.items()}
            if all(both.values()):
                yield both
