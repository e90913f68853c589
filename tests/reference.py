"""Inference rule by rule, as the manual states it, sharing no strategy with the package."""

from collections import defaultdict
from functools import reduce

import brute_force
import numpy as np

from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.rulebase import And, Inference, Is, Not
from fuzzyctl.fuzzy.shapes import SHAPES


def term_of(variable, name, values):
    term = next(term for term in variable.terms if term.name == name)
    arguments = [evaluate(argument, values) for argument in term.arguments]
    return SHAPES[term.shape](*arguments) if term.shape else arguments[0]


def strength(base, premise, values):
    if isinstance(premise, Is):
        variable = base.variable[premise.variable]
        x = np.clip(values[variable.name], *variable.range)
        shape = term_of(variable, premise.term, values)
        on_corner = [degree for corner, degree in getattr(shape, "corners", ()) if corner == x]
        degree = np.float64(max(on_corner) if on_corner else brute_force.degree(shape, x))
        return degree ** np.prod([2 if hedge == "very" else 0.5 for hedge in premise.hedges])
    if isinstance(premise, Not):
        return 1 - strength(base, premise.operand, values)
    if isinstance(premise, And):
        norm = brute_force.T_NORMS[base.inference.conjunction]
    else:
        norm = brute_force.T_CONORMS[base.inference.disjunction]
    return reduce(norm, [strength(base, operand, values) for operand in premise.operands])


def fired(base, variable, values):
    """The heights at which each conclusion fires, by its name or formula."""
    heights = defaultdict(list)
    for rule in base.rules:
        weight = 1 if rule.weight is None else evaluate(rule.weight, values)
        for conclusion in rule.conclusions:
            if conclusion.variable == variable.name:
                height = float(weight * strength(base, rule.premise, values))
                heights[conclusion.value] += [height] if height > 0 else []
    return {conclusion: found for conclusion, found in heights.items() if found}


def merge(heights, aggregate):
    heights = heights if aggregate in ("sum", "maximum") else np.minimum(heights, 1)
    return float(reduce(brute_force.AGGREGATES[aggregate], heights))


def of_points(points, method):
    values, heights = np.array(sorted(points)).T
    if method in ("centroid", "weighted_sum"):
        return values @ heights / (heights.sum() if method == "centroid" else 1)
    if method == "bisector":
        shares = np.cumsum(heights) / heights.sum()
        return values[np.searchsorted(shares, [0.5 - 1e-12, 0.5 + 1e-12])].mean()
    peaks = values[heights >= heights.max() * (1 - 1e-12)]
    return {"first": peaks.min(), "mean": peaks.mean(), "last": peaks.max()}[method.split("_")[0]]


def output(base, variable, inputs):
    """The value of an output that rules conclude from plain inputs; NaN if none fires."""
    values = {**inputs, **{parameter.name: parameter.value for parameter in base.parameters}}
    inference, heights = base.inference, fired(base, variable, values)
    if not heights:
        return np.nan
    if variable.terms[0].shape is None:
        by_point = defaultdict(list)
        for stated, found in heights.items():
            named = isinstance(stated, str)
            value = term_of(variable, stated, values) if named else evaluate(stated, values)
            by_point[value, stated if hasattr(stated, "function") else None] += found
        points = [(value, merge(h, inference.aggregate)) for (value, _), h in by_point.items()]
        return np.clip(of_points(points, inference.defuzzify), *variable.range)
    sets = {name: term_of(variable, name, values) for name in heights}
    if inference.defuzzify == "weighted_sum":
        total = sum(
            merge(found, inference.aggregate)
            * brute_force.moments([(sets[name], 1)], variable.range, Inference())[1]
            for name, found in heights.items()
        )
        return np.clip(total, *variable.range)
    pairs = [(sets[name], height) for name, found in heights.items() for height in found]
    return brute_force.defuzzify(pairs, variable.range, inference)
