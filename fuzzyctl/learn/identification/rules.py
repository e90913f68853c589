"""A trained network of local linear models, as rules that a person can read."""

import math

import numpy as np

from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Conclusion, Is, Number, Rule, RuleBase, Term, Variable
from fuzzyctl.fuzzy.sums import plane
from fuzzyctl.learn.fuzzy.starts import all_of, term_names, with_terms_in_order
from fuzzyctl.neural.network import Network

# How far rounding may move things, as shares of the model's error. A run adds up the conclusions'.
_TERMS_MOVE, _CONCLUSIONS_MOVE = 1e-2, 1e-5


def readable(network: Network, size: int, error: np.ndarray, spread: np.ndarray) -> FuzzyModel:
    """Rules that name only the inputs that they test, with no more digits than matter.

    `error` is each output's error in a free run, and `spread` its deviation.
    """
    scaling, names = network.scaling, term_names(size)
    centres, sharpness = network.parameters[network.weight_count :].reshape(2, size, -1)
    variables, share = [], _TERMS_MOVE * min((error / spread).min(), 0.1)
    for i, name in enumerate(network.inputs):
        terms = []
        for j in np.flatnonzero(sharpness[:, i]).tolist():
            numbers = scaling.undo(centres[j])[i], scaling.spread[i] / abs(sharpness[j, i])
            rounded = (Number(_rounded(each, share * numbers[1])) for each in numbers)
            terms.append(Term(names[j], "gaussian", tuple(rounded)))
        low, high = network.ranges.get(name, scaling.centre[i] + scaling.spread[i] * np.r_[-1, 1])
        span = _rounded(low, 1e-3 * (high - low)), _rounded(high, 1e-3 * (high - low))
        variables.append(Variable(name, "input", span, tuple(terms), unbounded=True))
    for name in network.outputs:
        variables.append(Variable(name, "output", network.ranges.get(name), unbounded=True))
    rules = []
    for j in range(size):
        tests = [Is(variable.name, names[j]) for variable in variables if variable.terms]
        conclusions = []
        for name, own, miss in zip(network.outputs, network.weights, error, strict=True):
            step = _CONCLUSIONS_MOVE * miss
            slopes = list(map(_rounded, own[j::size][1:] / scaling.spread, step / scaling.spread))
            offset = _rounded(own[j] - scaling.centre @ slopes, step)
            formula = plane(offset, dict(zip(network.inputs, slopes, strict=True)))
            conclusions.append(Conclusion(name, formula))
        rules.append(Rule(all_of(tests), tuple(conclusions)))
    return FuzzyModel(with_terms_in_order(RuleBase(tuple(variables), tuple(rules))))


def _rounded(value: float, step: float) -> float:
    return round(float(value), -math.floor(math.log10(step)))
