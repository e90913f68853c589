"""Whether mirroring every input about the middle of its range mirrors an output.

It does if the rules about each variable on the way, once mirrored, are the same rules again.
"""

import math
from collections import Counter
from collections.abc import Hashable
from functools import partial

import numpy as np

from fuzzyctl.checking.findings import Finding, spell
from fuzzyctl.checking.jumps import has_edge
from fuzzyctl.checking.rules import canonical
from fuzzyctl.checking.surface import Surface
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Conclusion, Expression, Is, Name, Number, Variable, names_in
from fuzzyctl.fuzzy.shapes import Polyline

_ODD_FUNCTIONS = ("+", "-", "negative", "sign", "sin", "tan", "asin", "atan", "sinh", "tanh")
_FAIR_METHODS = ("centroid", "bisector", "mean_of_maxima")
_CENTRED_SHAPES = ("Gaussian", "Bell", "Cosine", "Spike")
_ROUNDING = 1e-7  # of the output's spread


def symmetry(surface: Surface, name: str) -> Finding:
    model, claim = surface.model, f"mirroring the inputs mirrors '{name}'"
    if isinstance(model, FuzzyModel) and _Mirror(model).parities[name] == -1:
        return surface.answer("symmetry", name, claim, "proved")
    twice = {key: sum(model.ranges.get(key, ())) for key in (*model.inputs, name)}
    points = surface.samples
    mirrored = np.array([twice[key] - row for key, row in zip(model.inputs, points, strict=True)])
    here, there = surface.values(points)[name], surface.values(mirrored)[name]
    misses = np.nan_to_num(abs(here + there - twice[name]))
    worst = misses.argmax()
    if not misses[worst] > _ROUNDING * surface.spread(name):
        return surface.answer("symmetry", name, claim, "undecided")
    at, other = surface.named(points[:, worst]), surface.named(mirrored[:, worst])
    message = (
        f"'{name}' is {here[worst]:.6g} at {spell(at)}, so should be "
        f"{twice[name] - here[worst]:.6g} at the mirror of that, but is {there[worst]:.6g}"
    )
    return surface.answer("symmetry", name, message, at=at, other=other)


class _Mirror:
    """A parity is -1 for what the mirror turns over, 1 for what it leaves, and 0 if unknown."""

    def __init__(self, model: FuzzyModel) -> None:
        self.model, self.engine = model, model.engine
        self.parities = dict.fromkeys(self.engine.constants, 1) | dict.fromkeys(model.inputs, -1)
        for variable in self.engine.order:
            if variable.computed_from is not None:
                parity = self._parity(variable.computed_from)
                is_off_centre = parity < 0 and self._middle(variable.name)
                self.parities[variable.name] = 0 if is_off_centre else parity
            elif variable.role != "input":
                kept = [parity for parity in (-1, 1) if self._keeps_rules(variable, parity)]
                self.parities[variable.name] = kept[0] if kept else 0

    def _middle(self, name: str) -> float:
        return sum(self.model.ranges.get(name, ())) / 2

    def _parity(self, formula: Expression) -> int:
        """About zero."""
        if isinstance(formula, Number):
            return 1
        if isinstance(formula, Name):
            parity = self.parities.get(formula.name, 0)
            return 0 if parity < 0 and self._middle(formula.name) else parity
        found, last = [*map(self._parity, formula.arguments)], formula.arguments[-1]
        if formula.function in ("*", "/") or {*found} == {1}:
            return math.prod(found)
        if formula.function in ("abs", "cos", "cosh"):
            return abs(found[0])
        if formula.function == "^" and isinstance(last, Number) and last.value % 1 == 0:
            return found[0] if last.value % 2 else abs(found[0])
        return -1 if formula.function in _ODD_FUNCTIONS and {*found} == {-1} else 0

    def _is_fair(self, variable: Variable) -> bool:
        """Whether its defuzzifier favours neither side."""
        inference, sets = self.model.base.inference_of(variable), self.engine.sets[variable.name]
        # A sampled bisector takes the first sample past half, and a sample may just miss an edge.
        leans = inference.samples and (
            inference.defuzzify == "bisector"
            or any(has_edge(s, variable.range) for s in sets.values() if s.singleton is None)
        )
        return inference.defuzzify in _FAIR_METHODS and inference.merge == "values" and not leans

    def _keeps_rules(self, variable: Variable, parity: int) -> bool:
        base, middle = self.model.base, self._middle(variable.name)
        default = math.nan if variable.default is None else float(variable.default)
        if self.engine.special or not self._is_fair(variable) or abs(default - middle) > 0:
            return False

        def clause_key(mirrored: bool, clause: Is) -> Hashable:
            sign = self.parities[clause.variable] if mirrored else 1
            return self._shape(clause.variable, clause.term, sign), clause.hedges

        def rules(mirrored: bool) -> Counter[Hashable]:
            found: Counter[Hashable] = Counter()
            for index, conclusion in base.about.get(variable.name, ()):
                rule, weight = base.rules[index], self.engine.weights[index]
                premise = canonical(rule.premise, partial(clause_key, mirrored))
                concluded = self._conclusion(conclusion, parity, mirrored)
                found[premise, concluded, conclusion.hedges, weight, rule.block] += 1
            return found

        return rules(False) == rules(True)

    def _conclusion(self, conclusion: Conclusion, parity: int, mirrored: bool) -> Hashable:
        name, value, sign = conclusion.variable, conclusion.value, parity if mirrored else 1
        if isinstance(value, str):
            term = self.model.base.terms[name][value]
            if term.shape:
                return self._shape(name, value, sign)
            value = term.arguments[0]
        if {*names_in([value])} <= self.engine.constants.keys():
            return self._place(name, evaluate(value, self.engine.constants), sign)
        is_kept = self._parity(value) == parity and (parity > 0 or not self._middle(name))
        return value if is_kept else object()

    def _shape(self, name: str, term: str, sign: int) -> Hashable:
        """A key for a set, turned over if `sign` is -1. What is unknown equals nothing else."""
        shape = self.engine.sets[name][term]
        if sign and isinstance(shape, Polyline):
            return name, *[(self._place(name, x, sign), y) for x, y in shape.corners[::sign]]
        if sign and type(shape).__name__ in _CENTRED_SHAPES:
            center, *others = vars(shape).values()
            return name, type(shape).__name__, self._place(name, center, sign), *others
        return (name, term) if sign > 0 else object()

    def _place(self, name: str, x: float, sign: int) -> float:
        """Rounded, since evenly spaced terms are mirror images only to the last digit."""
        width = np.ptp(self.model.ranges.get(name, (0, 1)))
        return round(sign * (x - self._middle(name)) / width, 12)
