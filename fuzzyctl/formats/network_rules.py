"""A normalised Gaussian RBF network as the Takagi-Sugeno model that it equals: a rule a unit."""

import numpy as np

from fuzzyctl.errors import FuzzyctlError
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
    Term,
    Variable,
)
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial

_FLATTEST = 1e-100  # in place of a sharpness of zero, which no width stands for


def as_rule_base(model: Model) -> RuleBase:
    match model:
        case FuzzyModel():
            return model.base
        case Network(hidden=Radial(basis="gaussian", normalised=True, bias=False) as hidden):
            terms = [f"unit{j + 1}" for j in range(hidden.units)]
            rules = tuple(_rule(model, terms, unit) for unit in range(hidden.units))
            return RuleBase(_variables(model, terms), rules)
    raise FuzzyctlError(
        "this model has no rules; save it as .json. "
        "Of networks, only a normalised Gaussian RBF is also a rule base"
    )


def _variables(network: Network, terms: list[str]) -> tuple[Variable, ...]:
    scaling, variables = network.scaling, []
    centres, sharpness = network.parameters[network.weight_count :].reshape(2, len(terms), -1)
    widths = scaling.spread / np.maximum(abs(sharpness), _FLATTEST)
    shapes = np.stack([scaling.undo(centres), widths]).T.tolist()
    for name, pairs, centre, spread in zip(network.inputs, shapes, *scaling, strict=True):
        sets = [
            Term(t, "gaussian", tuple(map(Number, p))) for t, p in zip(terms, pairs, strict=True)
        ]
        span = network.ranges.get(name, (float(centre - spread), float(centre + spread)))
        variables.append(Variable(name, "input", span, tuple(sets), unbounded=True))
    for name in network.outputs:
        variables.append(Variable(name, "output", network.ranges.get(name), unbounded=True))
    return tuple(variables)


def _rule(network: Network, terms: list[str], unit: int) -> Rule:
    clauses = tuple(Is(name, terms[unit]) for name in network.inputs)
    formulas = [_formula(network, row) for row in network.weights[:, unit :: len(terms)]]
    conclusions = tuple(map(Conclusion, network.outputs, formulas))
    return Rule(And(clauses) if len(clauses) > 1 else clauses[0], conclusions)


def _formula(network: Network, weights: np.ndarray) -> Expression:
    """A unit's constant, and its slopes by the scaled inputs if it has them."""
    if len(weights) == 1:
        return Number(float(weights[0]))
    slopes = weights[1:] / network.scaling.spread
    constant = Number(float(weights[0] - slopes @ network.scaling.centre))
    pairs = zip(slopes.tolist(), network.inputs, strict=True)
    return Call("+", (constant, *[Call("*", (Number(slope), Name(x))) for slope, x in pairs]))
