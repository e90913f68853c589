"""A normalised Gaussian RBF network as the Takagi-Sugeno model that it equals: a rule a unit."""

import math
from typing import Any

import numpy as np

from fuzzyctl.fuzzy.rulebase import (
    Conclusion,
    Expression,
    Is,
    Number,
    Rule,
    RuleBase,
    Term,
    Variable,
)
from fuzzyctl.fuzzy.sums import plane
from fuzzyctl.learn.fuzzy.naming import all_of, term_names, with_terms_in_order
from fuzzyctl.neural.network import Network

_FLATTEST = 1e-100  # in place of a sharpness of zero, which no width stands for


def rule_base(network: Network, term_step: float = 0.0, conclusion_steps: Any = 0.0) -> RuleBase:
    """Rules name only the inputs that some unit tests.

    Numbers keep every digit, unless rounding may move each term by `term_step` of its width, and
    each output's conclusions by its one of `conclusion_steps`.
    """
    scaling, hidden = network.scaling, network.parameters[network.weight_count :]
    centres, sharpness = hidden.reshape(2, -1, len(network.inputs))
    centres, widths = scaling.undo(centres), scaling.spread / np.maximum(abs(sharpness), _FLATTEST)
    names, tested = term_names(len(centres)), sharpness.any(axis=0) | (not sharpness.any())
    variables = []
    for i, name in enumerate(network.inputs):
        terms = tuple(
            Term(
                term, "gaussian", tuple(Number(_rounded(x, term_step * width)) for x in (at, width))
            )
            for term, at, width in zip(names, centres[:, i], widths[:, i], strict=True)
            if tested[i]
        )
        low, high = network.ranges.get(name, scaling.centre[i] + scaling.spread[i] * np.r_[-1, 1])
        step = 1e-3 * (high - low) if term_step else 0.0
        span = _rounded(low, step), _rounded(high, step)
        variables.append(Variable(name, "input", span, terms, unbounded=True))
    for name in network.outputs:
        variables.append(Variable(name, "output", network.ranges.get(name), unbounded=True))
    rules = []
    for unit, term in enumerate(names):
        premise = all_of([Is(variable.name, term) for variable in variables if variable.terms])
        rules.append(Rule(premise, conclusions(network, unit, len(names), conclusion_steps)))
    return with_terms_in_order(RuleBase(tuple(variables), tuple(rules)))


def conclusions(
    network: Network, unit: int, units: int, steps: Any = 0.0
) -> tuple[Conclusion, ...]:
    """What one unit concludes, in the signals' own units."""

    def formula(weights: np.ndarray, step: float) -> Expression:
        """The weights are a constant, and then slopes by the scaled inputs if there are any."""
        middle, spread = (part[: len(weights) - 1] for part in network.scaling)
        slopes = list(map(_rounded, weights[1:] / spread, step / spread))
        offset = _rounded(weights[0] - middle @ slopes, step)
        return plane(offset, dict(zip(network.inputs, slopes, strict=False)))

    steps = np.broadcast_to(steps, len(network.outputs))
    formulas = map(formula, network.weights[:, unit::units], steps)
    return tuple(map(Conclusion, network.outputs, formulas))


def _rounded(value: float, step: float) -> float:
    return round(float(value), -math.floor(math.log10(step))) if step else float(value)
