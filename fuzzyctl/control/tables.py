"""A readable table of rules that fits samples of a control law."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fuzzyctl.control.signals import Ranges
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import (
    And,
    Call,
    Conclusion,
    Expression,
    Is,
    Name,
    Number,
    Rule,
    RuleBase,
    Variable,
)
from fuzzyctl.fuzzy.shorthand import even_terms
from fuzzyctl.fuzzy.sums import with_plain_signs
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.simulation.plant import Plant

#: The names of so many terms: on any range, and on one about zero.
_NAMES = {
    2: ("low high", "negative positive"),
    3: ("low medium high", "negative zero positive"),
    5: ("very_low low medium high very_high", "very_negative negative zero positive very_positive"),
    7: ("lowest very_low low medium high very_high highest", "NB NM NS zero PS PM PB"),
}
TERM_COUNTS = tuple(_NAMES)
_DIGITS = 4
_PULL = 1e-6  # towards the one plane that fits all samples, which rules with few samples follow
_REFITS = 4
_CLOSE_ENOUGH = 0.01  # of the spread of the commands


@dataclass(frozen=True)
class Table:
    """`counts` has the number of terms of each input; rules do not test an input that has one.

    Each rule concludes a number, or if `linear`, a linear formula of all the inputs.
    """

    plant: Plant
    ranges: Ranges
    counts: tuple[int, ...]
    linear: bool

    def fitted(self, X: np.ndarray, Y: np.ndarray) -> FuzzyModel:
        variables = [self._input(*pair) for pair in zip(self.ranges, self.counts, strict=True)]
        cells = product(
            *[[Is(v.name, term.name) for term in v.terms] for v in variables if v.terms]
        )
        premises = [And(cell) if len(cell) > 1 else cell[0] for cell in cells]
        columns = []
        for name, commands in zip(self.plant.inputs, Y.T, strict=True):
            rows = self._solve(X, commands, name)[0].reshape(len(premises), -1)
            columns.append([Conclusion(name, self._formula(row, abs(rows).max())) for row in rows])
            span, unit = self.plant.ranges.get(name), self.plant.units.get(name, "")
            limited = span == self.plant.limits[name]
            variables.append(Variable(name, "output", span if limited else None, unit=unit))
        rules = tuple(map(Rule, premises, zip(*columns, strict=True)))
        return FuzzyModel(RuleBase(tuple(variables), rules))

    def error(self, X: np.ndarray, Y: np.ndarray) -> float:
        """The worst output's RMS error, as a share of its spread."""
        pairs = zip(Y.T, self.plant.inputs, strict=True)
        return max(self._solve(X, y, name)[1] / (y.std() or 1.0) for y, name in pairs)

    def grown(self, X: np.ndarray, Y: np.ndarray, rules: int) -> list["Table"]:
        """The first and last of the tables that come from adding terms where they help most."""
        tables, error = [self], math.inf
        while error > _CLOSE_ENOUGH and (larger := list(tables[-1].larger(rules))):
            errors = [table.error(X, Y) for table in larger]
            error = min(errors)
            tables.append(larger[errors.index(error)])
        return tables[1:2] + tables[2:][-1:]

    def larger(self, rules: int) -> Iterator["Table"]:
        """Each table of at most so many rules in which one input has more terms."""
        for axis, count in enumerate(self.counts):
            for more in [n for n in TERM_COUNTS if n > count][:2]:
                counts = (*self.counts[:axis], more, *self.counts[axis + 1 :])
                if math.prod(counts) <= rules:
                    yield replace(self, counts=counts)

    @property
    def _scaling(self) -> Scaling:
        return Scaling.of_ranges(self.ranges.values())

    def _solve(self, X: np.ndarray, y: np.ndarray, name: str) -> tuple[np.ndarray, float]:
        """The rules' numbers for scaled inputs, and their RMS error."""
        scaled, (low, high) = self._scaling.apply(X), self.plant.limits[name]
        affine, design = np.column_stack([np.ones(len(X)), scaled]), np.ones((len(X), 1))
        peaks = [np.linspace(-1, 1, count) if count > 1 else [0.0] for count in self.counts]
        factors = [
            np.transpose([np.interp(x, own, row) for row in np.eye(len(own))])
            for x, own in zip(scaled.T, peaks, strict=True)
        ]
        for factor in [*factors, affine] if self.linear else factors:
            design = (design[:, :, np.newaxis] * factor[:, np.newaxis]).reshape(len(X), -1)
        plane = _clipped_fit(affine, y, low, high, np.zeros(affine.shape[1]), 0.0)
        centres = np.array(list(product([1.0], *peaks)))
        prior = np.tile(plane, len(centres)) if self.linear else centres @ plane
        numbers = _clipped_fit(design, y, low, high, prior, _PULL * len(X))
        return numbers, float(np.sqrt(np.mean((np.clip(design @ numbers, low, high) - y) ** 2)))

    def _input(self, name: str, count: int) -> Variable:
        span = self.ranges[name]
        words = _NAMES[count][span[0] == -span[1]].split() if count > 1 else []
        terms = even_terms("input", span, [(word, None) for word in words]) if words else ()
        return Variable(name, "input", span, terms, self.plant.units.get(name, ""))

    def _formula(self, numbers: np.ndarray, size: float) -> Expression:
        if not self.linear:
            return _number(numbers[0], size)
        centre, spread = self._scaling
        slopes = [_number(x / s, size / s) for x, s in zip(numbers[1:], spread, strict=True)]
        offset = _number(numbers[0] - centre @ [slope.value for slope in slopes], size)
        pairs = zip(slopes, self.ranges, strict=True)
        parts: list[Expression] = [Call("*", (x, Name(name))) for x, name in pairs if x.value]
        parts += [offset] if offset.value or not parts else []
        return with_plain_signs(Call("+", tuple(parts))) if parts[1:] else parts[0]


def _clipped_fit(
    design: np.ndarray, y: np.ndarray, low: float, high: float, prior: np.ndarray, pull: float
) -> np.ndarray:
    """Least squares, where it is no error to go beyond a limit at which the command stands."""
    counted = np.ones(len(y), dtype=bool)
    for _ in range(_REFITS):
        numbers = prior + ridge(design[counted], (y - design @ prior)[counted], pull)
        fit, before = design @ numbers, counted
        counted = ~(((y >= high) & (fit > high)) | ((y <= low) & (fit < low)))
        if (counted == before).all() or not counted.any():
            break
    return numbers


def _number(value: float, size: float) -> Number:
    return Number(round(float(value), _DIGITS - 1 - math.floor(math.log10(size or 1.0))) + 0.0)
