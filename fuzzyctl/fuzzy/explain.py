"""Which rules fire at a point, how strongly, and how much of the output each makes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyctl.compiler.graph import Value
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.premises import FAINT, RESCALED, Degrees, LogDegrees
from fuzzyctl.fuzzy.rulebase import Rule, clauses
from fuzzyctl.fuzzy.strengths import Strengths


@dataclass(frozen=True)
class FiredRule:
    """`number` counts from 1, and `strength` includes the weight.

    `shares` gives, for each variable that the rule concludes, its part of all that fired: its
    strength, or the area of its set at that strength. The shares of a variable add up to 1.
    """

    number: int
    rule: Rule
    strength: float
    shares: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """`signals` holds the computed inputs and inner signals. The strongest rules come first."""

    inputs: dict[str, float]
    signals: dict[str, float]
    outputs: dict[str, float]
    degrees: dict[str, dict[str, float]]
    rules: tuple[FiredRule, ...]

    def as_dict(self) -> dict[str, Any]:
        rules = [{**vars(fired), "rule": str(fired.rule)} for fired in self.rules]
        return {**vars(self), "rules": rules}

    def _repr_html_(self) -> str:
        from fuzzyctl.views.notebook import explanation_html

        return explanation_html(self)

    def __repr__(self) -> str:
        lines = []
        for name, value in {**self.inputs, **self.signals}.items():
            held = [f"{term} {x:.3g}" for term, x in self.degrees.get(name, {}).items()]
            lines.append(f"{name} = {value:.6g}" + (f": {', '.join(held)}" if held else ""))
        lines += ["", "rule  strength   share"] if self.rules else ["", "No rule fires."]
        for fired in self.rules:
            shares = " ".join(f"{share:6.1%}" for share in fired.shares.values())
            lines.append(f"{fired.number:4}  {fired.strength:8.3g}  {shares}  {fired.rule}")
        return "\n".join([*lines, "", *(f"{name} = {y:.6g}" for name, y in self.outputs.items())])


def rule_strengths(
    engine: Engine, values: Mapping[str, Value], kind: type[Degrees] = Degrees
) -> np.ndarray:
    """Each rule's strength without `engine.weights`, along the first dimension of any arrays."""
    base, point = engine.base, engine.point(values, _tested(engine))
    blocks = [None, *base.blocks]
    degrees = {block: kind(engine.sets, point, base.inference_of(block)) for block in blocks}
    special = Strengths(base, engine.sets, {**engine.constants, **values}, kind)
    with np.errstate(all="ignore"):
        strengths = [
            special.of_rule(index)
            if index in engine.special
            else degrees[rule.block].of_premise(rule.premise)
            for index, rule in enumerate(base.rules)
        ]
    return np.array(np.broadcast_arrays(*strengths) if engine.special else strengths)


def _tested(engine: Engine) -> list[str]:
    names = [name for rules in engine.output_rules.values() for name in rules.tested]
    premises = [engine.base.rules[index].premise for index in sorted(engine.special)]
    return names + [c.variable for premise in premises for c in clauses(premise) if not c.concluded]


def held_degrees(engine: Engine, values: Mapping[str, float]) -> dict[str, dict[str, float]]:
    """The terms that hold of each variable that rules test."""
    degree = Strengths(engine.base, engine.sets, {**engine.constants, **values}).of_term
    return {
        name: {term: float(x) for term in engine.sets[name] if (x := degree(name, term)) > 0}
        for name in dict.fromkeys(_tested(engine))
    }


@np.errstate(all="ignore")
def fired_rules(engine: Engine, values: Mapping[str, float]) -> tuple[FiredRule, ...]:
    rules, weights = engine.base.rules, np.array(engine.weights)
    strengths = rule_strengths(engine, values) * weights
    logarithms = rule_strengths(engine, values, LogDegrees) + np.log(weights)
    known = {**engine.constants, **values}
    special = [Strengths(engine.base, engine.sets, known, kind) for kind in (Degrees, LogDegrees)]
    claims: dict[str, list[tuple[int, int, float, float]]] = defaultdict(list)
    for index in sorted({*np.flatnonzero(logarithms > -np.inf).tolist(), *engine.special}):
        for conclusion in rules[index].conclusions:
            height, logarithm = strengths[index], logarithms[index]
            if index in engine.special:
                height, logarithm = (each.of_conclusion(index, conclusion) for each in special)
            numbers = engine.output_rules[conclusion.variable].conclusions.number
            item = numbers[engine.stated(index, conclusion)]
            claims[conclusion.variable].append((index, item, height, logarithm))
    shares: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for name, claimed in claims.items():
        indices, items, heights, logs = map(np.array, zip(*claimed, strict=True))
        if heights.max() < FAINT:
            heights = RESCALED * np.exp(logs - logs.max())
        fires = heights > 0
        found = _shares(engine, name, items[fires], heights[fires])
        for index, share in zip(indices[fires].tolist(), found.tolist(), strict=True):
            shares[index][name] += share
    ranked = sorted(shares, key=lambda index: (-logarithms[index], index))
    return tuple(FiredRule(i + 1, rules[i], float(strengths[i]), dict(shares[i])) for i in ranked)


def _shares(engine: Engine, name: str, items: np.ndarray, heights: np.ndarray) -> np.ndarray:
    conclusions = engine.output_rules[name].conclusions
    masses = heights.copy()
    if conclusions.are_sets:
        pairs = zip(items.tolist(), heights.tolist(), strict=True)
        if conclusions.inference.defuzzify == "weighted_sum":
            masses[:] = [height * conclusions.masses[item][0] for item, height in pairs]
        else:
            masses[:] = [conclusions.sets.moments(*pair)[0] for pair in pairs]
    if conclusions.inference.aggregate == "maximum":
        # Only the strongest rules on a term count, and they count once between them.
        greatest = np.zeros(len(conclusions.items))
        np.maximum.at(greatest, items, heights)
        counts = heights == greatest[items]
        masses = masses * counts / np.bincount(items, counts)[items]
    return masses / (masses.sum() or 1)
