"""Rule bases to start from. Every rule concludes the one plane that fits all of the data."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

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
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.fuzzy.naming import all_of, term_names
from fuzzyctl.learn.least_squares import validated_ridge
from fuzzyctl.learn.selection import linear_programming, orthogonal_least_squares

SCATTERED = ("kmeans", "cmeans", "ols", "lp")
CURVES = ("gaussian", "bell")
SHAPES = (*CURVES, "triangle", "trapezoid")

_HALF_HEIGHT = 1.1774  # how many sigmas from its centre a Gaussian is a half
# Curves that overlap widely start out smooth, and train to better ends than narrow ones do.
_GRID_WIDTH = 0.65  # at half height, in gaps between peaks
_SCATTERED_WIDTH = 3.0  # in deviations of the rows from their nearest centres
_MARGIN = 0.5  # how far an output may go beyond the data, in spans
_MOST_ROWS = {"kmeans": 20_000, "cmeans": 20_000, "ols": 2000, "lp": 300}
_MOST_CANDIDATES = 300
_ROWS_FOR_A_PLANE = 20_000


def varying(data: Data) -> list[str]:
    """The inputs that rules test. If all are constant, the first stands in."""
    return [name for name in data.inputs if name in data.ranges] or [data.inputs[0]]


def grid(data: Data, terms: int, shape: str, linear: bool) -> RuleBase:
    """Evenly spaced terms, and a rule for each combination of them."""
    sets = {}
    for name in varying(data):
        peaks = np.linspace(*_span(data, name), terms).tolist()
        sets[name] = [_even_term(shape, peaks, index) for index in range(terms)]
    return _rule_base(data, sets, list(product(range(terms), repeat=len(sets))), linear)


def _even_term(shape: str, peaks: list[float], index: int) -> Term:
    gap, peak = peaks[1] - peaks[0], peaks[index]
    if shape in CURVES:
        return _curve(shape, peak, _GRID_WIDTH * gap / _HALF_HEIGHT)
    top = gap / 6 if shape == "trapezoid" else 0.0
    rise = [peaks[index - 1] + top, peak - top]
    if index == len(peaks) - 1:
        return _term("ramp", *rise)
    fall = [peak + top, peaks[index + 1] - top]
    if index == 0:
        return _term("ramp", *fall[::-1])
    return _term(shape, *dict.fromkeys(rise + fall))


def scattered(
    data: Data, start: str, rules: int, shape: str, linear: bool, random: np.random.RandomState
) -> RuleBase:
    """Rules that each have a term of their own on every input."""
    names = varying(data)
    columns = [data.inputs.index(name) for name in names]
    chosen = random.permutation(len(data.X))[: _MOST_ROWS[start]]
    points, targets = (part[chosen] for part in data.scaled())
    points = points[:, columns]
    rules = min(rules, len(np.unique(points.round(9), axis=0)))
    if start in ("ols", "lp"):
        centres = _selected(points, targets, start, rules)
    else:
        centres = _clustered(points, start, rules, random)
    nearest = cdist(points, centres).argmin(axis=1)
    variance = ((points - centres[nearest]) ** 2).mean(axis=0)
    width = _SCATTERED_WIDTH * np.maximum(np.sqrt(variance), 0.3 / rules)
    middle, spread = (part[columns] for part in data.x_scaling)
    pairs = np.array(np.broadcast_arrays(middle + spread * centres, spread * width)).T.tolist()
    sets = {n: [_curve(shape, *pair) for pair in own] for n, own in zip(names, pairs, strict=True)}
    return _rule_base(data, sets, [(i,) * len(names) for i in range(len(centres))], linear)


def _clustered(
    points: np.ndarray, start: str, rules: int, random: np.random.RandomState
) -> np.ndarray:
    if start == "kmeans":
        return KMeans(rules, n_init=1, random_state=random).fit(points).cluster_centers_
    try:
        from skfuzzy.cluster import cmeans
    except ImportError:
        raise FitError("start='cmeans' needs: pip install 'fuzzyctl[skfuzzy]'") from None
    degrees = random.dirichlet(np.ones(rules), len(points)).T
    # At the usual exponent of 2, all centres meet in the middle when there are many inputs.
    exponent = 1 + min(1.0, 2 / points.shape[1])
    return cmeans(points.T, rules, exponent, error=1e-4, maxiter=200, init=degrees)[0]


def _selected(points: np.ndarray, targets: np.ndarray, start: str, rules: int) -> np.ndarray:
    """The rows whose Gaussians best explain what a plane leaves."""
    candidates = np.unique(points[:_MOST_CANDIDATES], axis=0)
    distances = cdist(points, candidates, "sqeuclidean")
    design = np.exp(-distances / (np.quantile(distances, 1 / (rules + 1)) or 1.0))
    rest = validated_ridge(np.column_stack([points, np.ones(len(points))]), targets).residuals
    rest = rest / (rest.std() or 1.0)
    if start == "ols":
        return candidates[orthogonal_least_squares(design, rest, rules)[0]]
    return candidates[linear_programming(design, rest, tolerance=0.5)[:rules]]


def _curve(shape: str, centre: float, sigma: float) -> Term:
    if shape == "gaussian":
        return _term(shape, centre, sigma)
    return _term(shape, centre, _HALF_HEIGHT * sigma, 2.0)


def _term(shape: str, *arguments: float) -> Term:
    return Term("", shape, tuple(map(Number, arguments)))


def _span(data: Data, name: str) -> tuple[float, float]:
    first = float(data.X[0, data.inputs.index(name)])
    reach = max(abs(first), 1)
    return _widened(data.ranges.get(name, (first - reach, first + reach)), 0.0)


def _widened(span: tuple[float, float], share: float) -> tuple[float, float]:
    """A span with a share of itself on each side, and then out to round numbers."""
    low, high = span
    margin, digits = share * (high - low), 2 - math.floor(math.log10(high - low))
    ends = math.floor((low - margin) * 10**digits), math.ceil((high + margin) * 10**digits)
    return round(ends[0] / 10**digits, digits), round(ends[1] / 10**digits, digits)


def _rule_base(
    data: Data, sets: dict[str, list[Term]], premises: Sequence[Sequence[int]], linear: bool
) -> RuleBase:
    names = term_names(len(next(iter(sets.values()))))
    variables = []
    for name in data.inputs:
        terms = (replace(t, name=n) for t, n in zip(sets.get(name, ()), names, strict=False))
        variables.append(Variable(name, "input", _span(data, name), tuple(terms)))
    for name in data.outputs:
        span = _widened(data.ranges[name], _MARGIN) if name in data.ranges else None
        # One rule is a plane, which has no wild slopes to guard against.
        variables.append(Variable(name, "output", span, unbounded=len(premises) == 1))
    conclusions = tuple(map(Conclusion, data.outputs, _planes(data, linear)))
    rules = []
    for premise in premises:
        tests = [Is(name, names[index]) for name, index in zip(sets, premise, strict=True)]
        rules.append(Rule(all_of(tests), conclusions))
    return RuleBase(tuple(variables), tuple(rules))


def _planes(data: Data, linear: bool) -> list[Expression]:
    (middle, spread), (means, sizes) = data.x_scaling, data.y_scaling
    X, Y = (part[:: len(part) // _ROWS_FOR_A_PLANE + 1] for part in data.scaled())
    slopes = linear * validated_ridge(X, Y).weights * sizes / spread[:, np.newaxis]
    used = {name: i for i, name in enumerate(data.inputs) if linear and name in data.ranges}
    return [
        plane(mean - own @ middle, {name: own[i] for name, i in used.items()})
        for mean, own in zip(means, slopes.T, strict=True)
    ]
