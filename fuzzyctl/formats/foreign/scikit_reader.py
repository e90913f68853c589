"""A scikit-fuzzy `ControlSystem` as a rule base."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.foreign.imported_terms import numeric_term
from fuzzyctl.formats.foreign.imported_variables import Draft
from fuzzyctl.formats.foreign.importing import BlockDraft, Import
from fuzzyctl.fuzzy.operators import CONJUNCTIONS, DISJUNCTIONS, Norm
from fuzzyctl.fuzzy.rulebase import (
    And,
    Conclusion,
    Is,
    Not,
    Number,
    Or,
    Premise,
    Rule,
    RuleBase,
    Term,
)

METHODS = {
    "centroid": "centroid",
    "bisector": "bisector",
    "som": "first_of_maxima",
    "mom": "mean_of_maxima",
    "lom": "last_of_maxima",
}
_SHAPES = {(0, 1, 0): "triangle", (0, 1, 1, 0): "trapezoid", (0, 1): "ramp", (1, 0): "ramp"}
_PROBES = [(0.3, 0.9), (0.6, 0.2), (0.5, 0.75), (0.4, 1.0), (0.0, 0.7)]
_ROUNDING = 1e-13


def from_scikit_fuzzy(source: Any) -> RuleBase:
    """From a `ControlSystem`, or from a `ControlSystemSimulation` of one."""
    from skfuzzy import control

    system, clamps = getattr(source, "ctrl", source), getattr(source, "clip_to_bounds", True)
    rules = [node for node in system.graph.nodes if isinstance(node, control.Rule)]
    concluded = {each.term.parent.label for rule in rules for each in rule.consequent}
    if any(term.parent.label in concluded for rule in rules for term in rule.antecedent_terms):
        rules = list(system.rules)  # in the order of their dependencies, which is slow to find
    found = Import(None)
    for variable in system.fuzzy_variables:
        draft = Draft(str(variable.label), "input", locked=clamps, aggregate="maximum")
        draft.range = float(min(variable.universe)), float(max(variable.universe))
        if variable.label in concluded:
            _set_output(draft, variable, isinstance(variable, control.Consequent))
        closed = draft.role == "input" and not clamps
        draft.terms = [_term(term, variable.universe, closed) for term in variable.terms.values()]
        found.drafts.append(draft)
    found.drafts.sort(key=lambda draft: draft.role != "input")
    for operators, run in groupby(rules, _operators):
        converted = [each for rule in run for each in _rules(rule)]
        found.blocks.append(BlockDraft("rules", None, operators, None, converted))
    return found.rule_base()


def _set_output(draft: Draft, variable: Any, is_output: bool) -> None:
    draft.role, draft.default = ("output", None) if is_output else ("signal", np.nan)
    method = str(variable.defuzzify_method).lower()
    if method not in METHODS:
        raise FuzzyctlError(f"'{draft.name}' has the unknown defuzzify_method '{method}'")
    draft.method = METHODS[method]
    accumulate = getattr(variable, "accumulation_method", np.fmax)
    _identified(accumulate, {"maximum": np.fmax}, f"accumulation_method of '{draft.name}'")


def _identified(function: Callable[..., Any], norms: Mapping[str, Norm], what: str) -> str:
    """By its values, since it may be any Python function."""
    values = [float(function(a, b)) for a, b in _PROBES]
    for name, norm in norms.items():
        if all(abs(y - norm(a, b)) < 1e-12 for y, (a, b) in zip(values, _PROBES, strict=True)):
            return name
    raise FuzzyctlError(f"the {what} cannot be converted; it must be one of: {', '.join(norms)}")


def _operators(rule: Any) -> dict[str, str]:
    return {
        "conjunction": _identified(rule.and_func, CONJUNCTIONS, "and_func of a rule"),
        "disjunction": _identified(rule.or_func, DISJUNCTIONS, "or_func of a rule"),
        "implication": "minimum",
    }


def _term(term: Any, universe: np.ndarray, closed: bool) -> Term:
    """The line through a membership array, by its corners alone. `closed` is zero outside."""
    order = np.argsort(universe, kind="stable")
    x, y = np.asarray(universe, float)[order], np.clip(np.asarray(term.mf, float), 0, 1)[order]
    left, right = np.diff(x)[:-1], np.diff(x)[1:]
    bend = abs(y[1:-1] * (left + right) - y[:-2] * right - y[2:] * left)
    # Places are rounded too, which moves a degree by its slope times that rounding.
    noise = (left + right) * np.maximum(y[:-2], y[2:]) + abs(x[1:-1] * (y[2:] - y[:-2]))
    kept = np.concatenate([[True], ~(bend <= _ROUNDING * noise), [True]])
    corners = list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))
    if closed:
        corners = [(corners[0][0], 0.0), *corners, (corners[-1][0], 0.0)]
    while len(corners) > 2 and corners[0][1] == corners[1][1]:
        del corners[0]
    while len(corners) > 2 and corners[-1][1] == corners[-2][1]:
        del corners[-1]
    places, degrees = zip(*corners, strict=True)
    if (shape := _SHAPES.get(degrees)) is None:
        return numeric_term(str(term.label), "points", np.ravel(corners).tolist())
    return numeric_term(str(term.label), shape, places[:: -1 if degrees[0] else 1])


def _rules(rule: Any) -> Iterator[Rule]:
    premise = _premise(rule.antecedent)
    for weight, run in groupby(rule.consequent, lambda each: float(each.weight)):
        conclusions = [Conclusion(str(c.term.parent.label), str(c.term.label)) for c in run]
        yield Rule(premise, tuple(conclusions), None if weight == 1 else Number(weight))


def _premise(node: Any) -> Premise:
    if not hasattr(node, "kind"):
        return Is(str(node.parent.label), str(node.label))
    if node.kind == "not":
        return Not(_premise(node.term1))
    kind = node.kind
    later: list[Premise] = []
    while getattr(node, "kind", None) == kind:  # `a & b & c` leans to the left
        node, later = node.term1, [_premise(node.term2), *later]
    return (And if kind == "and" else Or)((_premise(node), *later))
