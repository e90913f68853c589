"""A readable table of rules that fits samples of a control law."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from fuzzyctl.control.signals import Ranges
from fuzzyctl.formats.rules_shorthand import even_terms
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
from fuzzyctl.fuzzy.sums import with_plain_signs
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.simulation.plant import Plant

MOST_TERMS = 7
_LEVELS = ("lowest", "very_low", "low", "medium", "high", "very_high", "highest")
_SIGNS = (
    "negative_big",
    "negative",
    "negative_small",
    "zero",
    "positive_small",
    "positive",
    "positive_big",
)
_DIGITS = 4
_PULL = 1e-6  # towards the one plane that fits all samples, which rules with few samples follow
_REFITS = 4
_WORTH_MORE_RULES = 0.9  # of the error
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

    def grown(self, X: np.ndarray, Y: np.ndarray, rules: int) -> "Table":
        """From no terms, add them one input at a time where they help most, up to so many rules."""
        tables, errors = [self], [math.inf]
        while errors[-1] > _CLOSE_ENOUGH and (larger := list(tables[-1]._larger(rules))):
            scored = [(table.error(X, Y), place) for place, table in enumerate(larger)]
            errors.append(min(scored)[0])
            tables.append(larger[min(scored)[1]])
        return next(
            t for t, e in zip(tables, errors, strict=True) if _WORTH_MORE_RULES * e <= min(errors)
        )

    def _larger(self, rules: int) -> Iterator["Table"]:
        for axis, count in enumerate(self.counts):
            # Odd counts have a term in the middle, where a controller is most often at work.
            for more in (count + 1, count + 2):
                counts = (*self.counts[:axis], more, *self.counts[axis + 1 :])
                if more <= MOST_TERMS and math.prod(counts) <= rules and (more % 2 or count == 1):
                    yield Table(self.plant, self.ranges, counts, self.linear)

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
        span, half = self.ranges[name], count // 2
        words = _SIGNS if span[0] == -span[1] else _LEVELS
        sides = {0: [], 1: [2 if words is _LEVELS else 1], 2: [1, 2], 3: [0, 1, 2]}[half]
        places = [*sides, *[3] * (count % 2), *[6 - side for side in reversed(sides)]]
        terms = even_terms("input", span, [(words[i], None) for i in places]) if half else ()
        return Variable(name, "input", span, terms, self.plant.units.get(name, ""))

    def _formula(self, numbers: np.ndarray, size: float) -> Expression:
        if not self.linear:
            return _number(numbers[0], size)
        centre, spread = self._scaling
        slopes = [_number(x / s, size / s) for x, s in zip(numbers[1:], spread, strict=True)]
        offset = _number(numbers[0] - centre @ [slope.value for slope in slopes], size)
        products = [Call("*", (x, Name(name))) for x, name in zip(slopes, self.ranges, strict=True)]
        return with_plain_signs(Call("+", (offset, *products)))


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
