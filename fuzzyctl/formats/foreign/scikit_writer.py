"""A rule base as a scikit-fuzzy `ControlSystem`."""

from functools import reduce
from operator import and_, or_
from typing import Any, NoReturn

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.foreign.scikit_reader import METHODS
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.operators import CONJUNCTIONS, DISJUNCTIONS, hedged
from fuzzyctl.fuzzy.rulebase import (
    And,
    Conclusion,
    Hedge,
    Is,
    Not,
    Premise,
    Rule,
    Variable,
    clauses,
)
from fuzzyctl.fuzzy.shapes import Polyline

_OWN = {"minimum": np.fmin, "maximum": np.fmax}
_MOST_POINTS = 10_000_000
_NARROW = 1e-7  # of a range: the width of a singleton, and that of a vertical edge


def to_scikit_fuzzy(engine: Engine, points: int) -> Any:
    try:
        from skfuzzy import control
    except ImportError:
        raise FuzzyctlError("this needs scikit-fuzzy: pip install 'fuzzyctl[skfuzzy]'") from None
    if not isinstance(points, int) or not 2 <= points <= _MOST_POINTS:
        raise FuzzyctlError(
            f"points must be a whole number from 2 to {_MOST_POINTS:,}, not {points!r}"
        )
    return _Converter(engine, control, points).system()


def _refuse(what: str, reason: str) -> NoReturn:
    raise FuzzyctlError(f"scikit-fuzzy cannot express {what}: {reason}")


class _Converter:
    def __init__(self, engine: Engine, control: Any, points: int) -> None:
        self.engine, self.base, self.control, self.points = engine, engine.base, control, points
        #: For each output that is an average, the place and the weight of each conclusion.
        self.masses: dict[str, list[tuple[float, float]]] = {}
        self.variables = {v.name: self._variable(v) for v in self.base.variables}

    def system(self) -> Any:
        return self.control.ControlSystem(
            [self._rule(*pair) for pair in enumerate(self.base.rules)]
        )

    def _variable(self, variable: Variable) -> Any:
        name, what = variable.name, f"{variable.role} '{variable.name}'"
        if variable.computed_from is not None or variable.role == "signal":
            _refuse(what, "it has no signals and no 'from'")
        if name not in self.engine.output_rules:
            return self.control.Antecedent(self._universe(variable), name)
        conclusions = self.engine.output_rules[name].conclusions
        inference = conclusions.inference
        norms = inference.implication, inference.aggregate
        method = {ours: theirs for theirs, ours in METHODS.items()}.get(inference.defuzzify)
        if method and conclusions.are_sets and norms == ("minimum", "maximum"):
            return self.control.Consequent(self._universe(variable), name, method)
        averages = norms == ("product", "sum") or not conclusions.are_sets
        if (
            conclusions.has_formulas
            or not averages
            or inference.defuzzify != "centroid"
            or norms[1] not in ("sum", "maximum")
        ):
            _refuse(what, "it has only Mamdani's method, and averages of fixed conclusions")
        return self._average(variable, conclusions.masses, inference.aggregate == "sum")

    def _universe(self, variable: Variable) -> np.ndarray:
        low, high = variable.range or (0, 1)
        places = [np.linspace(low, high, self.points)]
        for shape in self.engine.sets[variable.name].values():
            xs = np.array([x for x, _ in shape.corners] if isinstance(shape, Polyline) else [])
            edges, step = xs[1:][np.diff(xs) == 0], _NARROW * (high - low)
            places += [xs, edges - step, edges + step]
        return np.unique(np.clip(np.concatenate(places), low, high))

    def _average(self, variable: Variable, masses: list[tuple[float, float]], adds: bool) -> Any:
        """Narrow rectangles of one width, whose areas when clipped follow their strengths."""
        # Strengths that add up must stay below the top of a rectangle.
        most = sum(self.engine.weights) * max(area for area, _ in masses) or 1.0
        found = self.masses[variable.name] = [(m / a if a else 0.0, a / most) for a, m in masses]
        places = np.unique([place for place, _ in found])
        low, high = self.engine.spans[variable.name] or (-np.inf, np.inf)
        if places[0] < low or places[-1] > high:
            _refuse(f"output '{variable.name}'", "it does not clip; add 'unbounded'")
        width = np.diff(places).min(initial=1.0) / 4
        offsets = width * np.array([-1, _NARROW - 1, 1 - _NARROW, 1])
        output = self.control.Consequent(np.ravel(places[:, None] + offsets), variable.name)
        for place, own in zip(places, np.eye(len(places)), strict=True):
            output[repr(float(place))] = np.outer(own, [0, 1, 1, 0]).ravel()
        output.accumulation_method = np.add if adds else np.fmax
        return output

    def _term(self, variable: str, term: str, hedges: tuple[Hedge, ...]) -> Any:
        theirs, label = self.variables[variable], " ".join([*map(str, hedges), term])
        if label not in theirs.terms:
            with np.errstate(all="ignore"):
                theirs[label] = hedged(
                    self.engine.sets[variable][term].degree(theirs.universe), hedges
                )
        return theirs[label]

    def _rule(self, index: int, rule: Rule) -> Any:
        tests_outputs = any(c.variable in self.engine.output_rules for c in clauses(rule.premise))
        if index in self.engine.special or tests_outputs:
            _refuse(f"rule {index + 1} ({rule})", "its strength must follow from its inputs alone")
        inference = self.base.inference_of(rule.block)
        return self.control.Rule(
            self._premise(rule.premise),
            [self._conclusion(index, conclusion) for conclusion in rule.conclusions],
            f"rule {index + 1}",
            _OWN.get(inference.conjunction) or CONJUNCTIONS[inference.conjunction],
            _OWN.get(inference.disjunction) or DISJUNCTIONS[inference.disjunction],
        )

    def _conclusion(self, index: int, conclusion: Conclusion) -> Any:
        name, weight = conclusion.variable, float(self.engine.weights[index])
        if name not in self.masses:
            return self._term(name, str(conclusion.value), conclusion.hedges) % weight
        number = self.engine.output_rules[name].conclusions.number[
            self.engine.stated(index, conclusion)
        ]
        place, mass = self.masses[name][number]
        return self.variables[name][repr(float(place))] % float(weight * mass)

    def _premise(self, premise: Premise) -> Any:
        if isinstance(premise, Is):
            return self._term(premise.variable, premise.term, premise.hedges)
        if isinstance(premise, Not):
            return ~self._premise(premise.operand)
        return reduce(
            and_ if isinstance(premise, And) else or_, map(self._premise, premise.operands)
        )
