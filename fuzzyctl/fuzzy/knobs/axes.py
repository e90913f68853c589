"""The knots of one variable's terms, which slide along its axis but never pass each other."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, sqrt
from fuzzyctl.fuzzy.knobs.slots import ROLES, Template, arguments_of
from fuzzyctl.fuzzy.knobs.ties import Ties
from fuzzyctl.fuzzy.rulebase import Expression, Name, Number, Variable, names_in
from fuzzyctl.fuzzy.shapes import SHAPES

_GREATEST_AMOUNT = 25.0  # so that nothing grows or shrinks more than 50 times
_SAME_PLACE = 1e-9  # of the span


def stretch(amount: Value) -> Value:
    """A factor that is like exp(amount) near zero, but grows slowly and takes little code."""
    amount = clip(amount, -_GREATEST_AMOUNT, _GREATEST_AMOUNT)
    return amount + sqrt(1 + amount * amount)


class Run(NamedTuple):
    """Knots that move between two fixed places. `starts` has those places too."""

    names: list[str]
    starts: list[float]

    def places(self, amounts: Sequence[Value]) -> list[Value]:
        """Each amount widens the gap before its knot, and narrows the one after."""
        pairs = zip(pairwise(self.starts), pairwise([0.0, *amounts, 0.0]), strict=True)
        *sums, whole = accumulate((b - a) * stretch(y - x) for (a, b), (x, y) in pairs)
        low, high = self.starts[0], self.starts[-1]
        return [low + total * ((high - low) / whole) for total in sums]


class Axis:
    """Ties the knots that terms share, and pins those that the range's cover depends on."""

    def __init__(self, template: Template, variable: Variable, ties: Ties) -> None:
        self.template, self.variable, self.ties = template, variable, ties
        self.anchors = ties.anchors[variable.name]
        self.terms = [
            term
            for term in variable.terms
            if term.shape in (None, *ROLES) and all(map(template.is_constant, term.arguments))
        ]
        knots = [x for term in self.terms for x in arguments_of(term, "knot")]
        self.knots = sorted(knots, key=template.value)
        places = [template.value(knot) for knot in self.knots] or [0.0]
        self.low, self.high = variable.range or (places[0], places[-1])
        self.span = (self.high - self.low) or abs(self.low) or 1.0
        #: The sets that reach zero, and so could leave holes.
        self.lines = [term for term in self.terms if term.shape and not arguments_of(term, "size")]
        #: Ends of the range that knots must not cross. Curves cover it wherever they are.
        self.walls = [end for end in (self.low, self.high) if self._is_wall(end)]

    def _is_wall(self, end: float) -> bool:
        if not self.lines:
            return False
        value, repeats, covered = self.template.value, [], False
        for line in self.lines:
            repeats.append(sum(self._same(value(x), end) for x in arguments_of(line, "knot")))
            covered |= SHAPES[str(line.shape)](*map(value, line.arguments)).degree(end) > 0
        # A knot may leave the end if the cover goes on beyond it, as it does under a ramp's top.
        return not (self.variable.role == "input" and covered and max(repeats) == 1)

    def _same(self, a: float, b: float) -> bool:
        return abs(a - b) <= _SAME_PLACE * self.span

    def share_knots(self) -> None:
        value, slots = self.template.value, self.template.slots
        lifted = [knot for knot in self.knots if isinstance(knot, Name) and knot.name in slots]
        for a, b in pairwise(lifted):
            if self._same(value(a), value(b)):
                self.ties.join(a.name, b.name)
        self._pin_unmatched([knot.name for knot in lifted])
        fixed = [*self.anchors, *self.walls]
        fixed += [value(knot) for knot in self.knots if knot not in lifted]
        # Parameters that move knots are kept within the others, which must then stand still.
        steered = any(self.ties.leader(name)[0] for name in self._parameters(self.knots))
        # Nothing is known of where other shapes end, so their neighbours stay too.
        steered |= any(term.shape not in (None, *ROLES) for term in self.variable.terms)
        for knot in lifted:
            x = value(knot)
            outside = self.lines and not self.low <= x <= self.high
            if steered or outside or any(self._same(x, place) for place in fixed):
                self.ties.pin([knot.name])

    def _pin_unmatched(self, names: list[str]) -> None:
        """Only leaders are kept in order, so the two halves of a mirrored axis must be alike."""
        starts, leaders = self.template.starts, {name: self.ties.leader(name) for name in names}
        self.ties.pin(name for name in names if leaders[name][0] not in leaders)
        mirrored = {lead: name for name, (lead, sign) in leaders.items() if lead and sign < 0}
        for leader, image in list(mirrored.items())[:1]:
            self.ties.pin(name for name in names if leaders[name][0] not in mirrored)
            still = [starts[name] for name in names if not self.ties.leader(name)[0]]
            twice = starts[leader] + starts[image]
            self.anchors |= {twice / 2, *(twice - x for x in [*self.anchors, *still])}

    def _parameters(self, knots: list[Expression]) -> set[str]:
        return self.template.original.params.keys() & names_in(knots)

    def runs(self) -> Iterator[Run]:
        """The knots that lead their groups, in runs between the places that stay."""
        leaders = {}
        for knot in self.knots:
            moves = isinstance(knot, Name) and knot.name in self.template.slots
            leader = self.ties.leader(knot.name)[0] if isinstance(knot, Name) and moves else ""
            leaders[self.template.starts[leader] if leader else self.template.value(knot)] = leader
        stops = dict.fromkeys([*self.anchors, *self.walls], "") | leaders
        places = sorted(stops)
        if not any(stops.values()):
            return
        margin = self.span / max(2, len(places) - 1)
        names, starts = [], [min(self.low, places[0]) - margin]
        for place in [*places, max(self.high, places[-1]) + margin]:
            starts.append(place)
            if name := stops.get(place):
                names.append(name)
                continue
            if names:
                yield Run(names, starts)
            names, starts = [], [place]

    def orders(self) -> Iterator[tuple[Expression, Expression]]:
        """Pairs that must stay in order, whatever the file's parameters do to them."""
        value = self.template.value
        for term in self.terms:
            yield from pairwise(sorted(arguments_of(term, "knot"), key=value))
            for size in arguments_of(term, "size"):
                yield (Number(0.0), size) if value(size) > 0 else (size, Number(0.0))
            for degree in arguments_of(term, "fixed") if term.shape == "points" else ():
                yield from ((Number(0.0), degree), (degree, Number(1.0)))
        for knot in self.knots:
            x = value(knot)
            if self._parameters([knot]):
                yield from ((other, knot) for other in self.knots if value(other) < x)
                yield from ((knot, other) for other in self.knots if value(other) > x)
            if self.lines and (x < self.low or (x == self.low and x in self.walls)):
                yield knot, Number(self.low)
            if self.lines and (x > self.high or (x == self.high and x in self.walls)):
                yield Number(self.high), knot
