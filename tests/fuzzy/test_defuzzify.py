import pickle
from itertools import product

import brute_force
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

from fuzzyctl.compiler.derivatives import gradient
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.fuzzy.accumulators import HeightLists
from fuzzyctl.fuzzy.defuzzify.output_sets import OutputSets
from fuzzyctl.fuzzy.operators import AGGREGATES, T_NORMS
from fuzzyctl.fuzzy.rulebase import Inference
from fuzzyctl.fuzzy.shapes import SHAPES, Bell, Gaussian, Sigmoid, SigmoidDifference

triangle, trapezoid, ramp, points = map(SHAPES.get, ("triangle", "trapezoid", "ramp", "points"))

SPAN = (0.0, 10.0)
MAXIMA = ("first_of_maxima", "mean_of_maxima", "last_of_maxima")
FAMILIES = {
    "lines": [
        ramp(3, -1),
        trapezoid(2, 2, 4, 7),
        triangle(1, 6.5, 12),
        points(7, 0, 8, 0.6, 9, 0.3),
    ],
    "gaussians": [Gaussian(-0.5, 1), Gaussian(3, 0.3), Gaussian(4.5, 2), Gaussian(8, 0.7)],
    "mixed": [triangle(0, 1, 3), Bell(4, 1, 2.5), SigmoidDifference(5, 4, 7, 2), Sigmoid(9, 3)],
}
HEIGHTS = [[0.3, 0.8, 0.55, 0.9], [0.7, 0, 0.1, 0], [0.2, 1.6, 0.4, 0.05], [0, 0, 0, 0]]


def using(implication="minimum", aggregate="maximum", defuzzify="centroid"):
    return Inference(implication=implication, aggregate=aggregate, defuzzify=defuzzify)


def crisp(fired, inference=None, span=SPAN, samples=None):
    """The value of (set, height) pairs on floats, or NaN if nothing fires."""
    sets, heights = zip(*fired, strict=True)
    value, fires = OutputSets(sets, span, inference or using(), samples).from_terms(heights)
    return value if fires else np.nan


def compiled(function, rows):
    columns = np.array(rows, dtype=float).T.copy()
    return Program(lambda *row: function(row), len(columns)).run(len(rows), columns)


def from_rules(output, terms, heights, count):
    """Only the first `count` rules fire."""
    accumulator = HeightLists(output, [len(terms)] * len(output.sets))
    carry = accumulator.start(len(terms), loops=False)
    for index, (term, height) in enumerate(zip(terms.tolist(), heights.tolist(), strict=True)):
        carry = accumulator.add(None, None, carry, where(index < count, height, 0.0), (1.0, term))
    return accumulator.finish(carry, None)


def tolerance(sets, inference, span=SPAN):
    linear = brute_force.is_linear(sets, inference)
    share = 1e-4 if inference.defuzzify != "centroid" else 1e-12 if linear else 1e-5
    return share * (span[1] - span[0])


def check(sets, inference, rows, span=SPAN):
    """Compiled code agrees with brute force in every row, and with floats in the first."""
    output = OutputSets(sets, span, inference)
    values, fires = compiled(output.from_terms, rows)
    pairs = [list(zip(sets, row, strict=True)) for row in rows]
    expected = [brute_force.defuzzify(fired, span, inference) for fired in pairs]
    close = tolerance(sets, inference, span)
    assert np.isfinite(values).all()
    assert_allclose(np.where(fires, values, np.nan), expected, rtol=0, atol=close)
    assert output.from_terms(rows[0]) == pytest.approx((values[0], fires[0]), abs=close)


@pytest.mark.parametrize(
    ("fired", "expected"),
    [
        ([((-4, -2, 0), 0.25), ((-2, 0, 2), 0.75), ((0, 2, 4), 0.5)], 1 / 3),
        ([((-8, -2, 0), 0.5), ((-1, 0, 1), 1.0)], -571 / 207),
        ([((3, 3, 6), 1.0)], 4),
        ([((2.001, 2.002, 2.003), 1.0)], 2.002),
    ],
)
def test_known_centroids(fired, expected):
    fired = [(triangle(*corners), height) for corners, height in fired]
    assert crisp(fired, span=(-10, 10)) == pytest.approx(expected, abs=1e-14)


def test_known_maxima_and_bisector():
    fired = [(triangle(-9, -7, -1), 0.5)]
    found = [crisp(fired, using(defuzzify=name), (-10, 10)) for name in MAXIMA]
    assert found == pytest.approx([-8, -6, -4])
    fired = [(triangle(1, 2, 3), 1.0), (triangle(6, 7, 8), 0.0)]
    assert crisp(fired, using(defuzzify="bisector")) == pytest.approx(2)


@pytest.mark.parametrize(
    "norms", [("minimum", "maximum"), ("minimum", "probabilistic_sum"), ("product", "sum")]
)
@pytest.mark.parametrize(
    ("sets", "middle"),
    [
        ([triangle(0, 1, 2), triangle(7, 9, 9)], 4.5),
        ([Gaussian(2, 0.1), Gaussian(7, 0.1)], 4.5),
        ([SHAPES["pi_curve"](1, 1, 2, 2), trapezoid(7, 7, 8, 8)], 4.5),
    ],
)
def test_the_bisector_of_a_gap_is_its_middle(sets, middle, norms):
    value = crisp([(shape, 0.6) for shape in sets], using(*norms, "bisector"))
    assert value == pytest.approx(middle, abs=1e-3)


@pytest.mark.parametrize("aggregate", ["maximum", "sum"])
def test_the_mean_of_maxima_is_by_length_or_else_by_count(aggregate):
    inference = using("product", aggregate, "mean_of_maxima")
    peaks = [(triangle(0, 0, 1), 0.5), (triangle(1, 2, 3), 0.5), (triangle(9, 10, 11), 0.5)]
    plateaus = [(trapezoid(3, 4, 5, 5), 0.5), (trapezoid(6, 6, 8, 9), 0.7 - 0.2)]
    assert crisp(peaks, inference) == pytest.approx(4)
    assert crisp(peaks + plateaus, inference) == pytest.approx((4.5 + 2 * 7) / 3)


@pytest.mark.parametrize("defuzzify", MAXIMA)
def test_a_scaled_bell_has_one_maximum_however_flat_its_top(defuzzify):
    fired = [(Bell(3.3, 2, 8), 0.5), (Gaussian(7, 1), 0.4)]
    assert crisp(fired, using("product", "maximum", defuzzify)) == pytest.approx(3.3)


@pytest.mark.parametrize(("implication", "aggregate"), list(product(T_NORMS, AGGREGATES)))
def test_every_pair_of_norms(implication, aggregate):
    check(FAMILIES["lines"], using(implication, aggregate), HEIGHTS)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("defuzzify", ["centroid", "bisector", "mean_of_maxima"])
@pytest.mark.parametrize(
    "norms",
    [("minimum", "maximum"), ("product", "maximum"), ("product", "sum"), ("einstein", "sum")],
)
def test_every_method(family, norms, defuzzify):
    faint = [1e-150 * height for height in HEIGHTS[0]]
    check(FAMILIES[family], using(*norms, defuzzify), [HEIGHTS[0], faint, HEIGHTS[-1]])


@pytest.mark.parametrize("defuzzify", ["centroid", "bisector", "first_of_maxima"])
@pytest.mark.parametrize("aggregate", ["sum", "lukasiewicz", "probabilistic_sum"])
def test_only_the_counted_rules_fire_and_terms_may_repeat(aggregate, defuzzify):
    sets, inference = FAMILIES["lines"], using("minimum", aggregate, defuzzify)
    terms, heights, counts = (
        np.array([2, 0, 2, 1, 3.0]),
        np.array([0.3, 0.6, 0.5, 0.2, 0.9]),
        range(6),
    )
    output = OutputSets(sets, SPAN, inference)
    values, fires = compiled(lambda row: from_rules(output, terms, heights, *row), np.c_[counts])
    fired = [(sets[int(term)], height) for term, height in zip(terms, heights, strict=True)]
    expected = [brute_force.defuzzify(fired[:count], SPAN, inference) for count in counts]
    assert_allclose(np.where(fires, values, np.nan), expected, 0, tolerance(sets, inference))


@pytest.mark.parametrize("implication", ["minimum", "product", "hamacher"])
@pytest.mark.parametrize("shape", [FAMILIES["lines"][2], *FAMILIES["mixed"][1:], Gaussian(14, 1)])
def test_moments_match_scipy(shape, implication):
    def integral(power):
        def integrand(x):
            return x**power * brute_force.T_NORMS[implication](0.4, brute_force.degree(shape, x))

        return quad(integrand, *SPAN, epsabs=0, limit=200)[0]

    found = OutputSets([triangle(0, 1, 2), shape], SPAN, using(implication)).moments(1, 0.4)
    assert_allclose(found, [integral(0), integral(1)], 1e-8 if implication == "product" else 2e-5)


@pytest.mark.parametrize("implication", ["minimum", "product"])
def test_narrow_sets_in_a_far_off_span_keep_their_weights(implication):
    start, step = 2.0**20, 2.0**-30
    narrow = triangle(*(start + 1 + step * np.array([-1, 0, 1])))
    wider = triangle(*(start + 9 + step * np.array([-3, 0, 3])))
    value = crisp([(narrow, 0.5), (wider, 0.5)], using(implication), (start, start + 10))
    assert value == start + 7


@pytest.mark.parametrize(
    "norms", [("minimum", "maximum"), ("product", "maximum"), ("minimum", "sum")]
)
@pytest.mark.parametrize("curve", [Gaussian, lambda center, width: Bell(center, width, 3)])
def test_narrow_curves_keep_their_weights(curve, norms):
    fired = [(curve(1, 1e-6), 0.5), (curve(9, 3e-6), 0.5)]
    assert crisp(fired, using(*norms)) == pytest.approx(7, abs=1e-4)


@pytest.mark.parametrize("defuzzify", ["centroid", "bisector", "last_of_maxima"])
@pytest.mark.parametrize("outside", [triangle(11, 12, 13), Gaussian(99, 1)])
def test_a_set_outside_the_span_fires_nothing(outside, defuzzify):
    assert np.isnan(crisp([(outside, 1.0)], using(defuzzify=defuzzify)))


@pytest.mark.parametrize("defuzzify", MAXIMA)
def test_a_bounded_sum_of_curves_is_greatest_wherever_it_saturates(defuzzify):
    rows = np.random.default_rng(0).uniform(0.7, 1, (3, 4)).tolist()
    check(FAMILIES["gaussians"], using("product", "lukasiewicz", defuzzify), rows)


def test_a_drastic_implication_leaves_the_peaks_alone():
    fired = [(triangle(1, 2, 3), 0.4), (triangle(4, 7, 8), 0.6)]
    assert crisp(fired, using("drastic", "probabilistic_sum", "mean_of_maxima")) == pytest.approx(7)


def test_a_curve_that_does_not_fire_leaves_no_tip():
    for center in np.linspace(1, 9, 12).tolist():
        assert np.isnan(crisp([(Gaussian(center, 0.37), 0.0)], using("lukasiewicz", "sum")))


def test_clipped_curves_add_up_rule_by_rule():
    sets, inference = FAMILIES["mixed"], using("minimum", "sum")
    terms, heights = np.array([1, 3, 1, 2.0]), np.array([0.3, 0.6, 0.5, 1e-3])
    output = OutputSets(sets, SPAN, inference)
    value, _ = compiled(lambda row: from_rules(output, terms, heights, *row), [[4]])
    fired = [(sets[int(term)], height) for term, height in zip(terms, heights, strict=True)]
    assert value == pytest.approx(brute_force.defuzzify(fired, SPAN, inference), abs=1e-4)


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: triangle(x - 0.2, x, x + 0.2),
        lambda x: triangle(x - 3, x, x + 2),
        lambda x: Gaussian(x, 0.1),
    ],
)
def test_fifty_sets(shape):
    heights = np.random.default_rng(0).random((1, 50)).tolist()
    check([shape(x) for x in np.linspace(*SPAN, 50).tolist()], using(), heights)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("inference", [using(), using("product"), using(defuzzify="bisector")])
def test_derivatives_by_heights_match_differences_of_brute_force(family, inference):
    sets, heights = FAMILIES[family], np.array(HEIGHTS[0])
    output = OutputSets(sets, SPAN, inference)
    slopes = compiled(lambda row: gradient(output.from_terms(row)[0], row), [heights])[:, 0]
    direction = np.array([0.5, -1, 0.8, 0.3])
    up, down = (
        brute_force.defuzzify(
            list(zip(sets, heights + step * direction, strict=True)), SPAN, inference
        )
        for step in (1e-3, -1e-3)
    )
    assert slopes @ direction == pytest.approx((up - down) / 2e-3, abs=3e-3)


@pytest.mark.parametrize("implication", ["minimum", "product"])
@pytest.mark.parametrize("defuzzify", ["centroid", "bisector"])
def test_derivatives_of_curves_are_smooth(implication, defuzzify):
    sets, inference = FAMILIES["mixed"], using(implication, defuzzify=defuzzify)
    output, rows = OutputSets(sets, SPAN, inference), np.array([HEIGHTS[0], [0.9, 0.35, 0.7, 0.2]])
    slopes = compiled(lambda row: gradient(output.from_terms(row)[0], row), rows).T

    def exact(heights):
        return brute_force.defuzzify(list(zip(sets, heights, strict=True)), SPAN, inference)

    for row, found in zip(rows, slopes, strict=True):
        expected = [(exact(row + step) - exact(row - step)) / 2e-3 for step in 1e-3 * np.eye(4)]
        assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(
    "fired",
    [
        # A level top ends just where a cell does.
        [(trapezoid(0, 8.5, 9, 10.5), 0.75), (Bell(7.3, 0.7, 1.5), 1.0), (Sigmoid(0, 5), 0.5)],
        # The height is just above a hump far out in a tail.
        [(SigmoidDifference(3.6, 21, 5.6, 32), 1e-14), (Bell(2, 2, 1), 0.0)],
        # There are more pieces than the walk makes notes of.
        [(points(*[v for x in range(21) for v in (x / 2, x % 2)]), 0.6), (Bell(9, 1, 2), 0.9)],
        [(trapezoid(1, 1, 2, 2), 1e-90), (Bell(6, 0.1, 30), 3e-90)],
    ],
)
def test_bisectors_of_awkward_outlines(fired):
    inference = using(defuzzify="bisector")
    expected = brute_force.defuzzify(fired, SPAN, inference)
    assert crisp(fired, inference) == pytest.approx(expected, abs=1e-4)


def test_samples_give_matlabs_sums():
    fired = list(zip(FAMILIES["mixed"], [0.6, 0.6, 0.2, 0.5], strict=True))
    x = np.linspace(*SPAN, 101)
    degrees = brute_force.aggregate(fired, using(), x)
    tops = x[degrees == degrees.max()]
    expected = {
        "centroid": np.average(x, weights=degrees),
        "bisector": x[np.searchsorted(np.cumsum(degrees), degrees.sum() / 2)],
        **dict(zip(MAXIMA, (tops[0], tops.mean(), tops[-1]), strict=True)),
    }
    found = {name: crisp(fired, using(defuzzify=name), samples=101) for name in expected}
    assert found == pytest.approx(expected, abs=1e-12)


def test_sampled_sets_may_be_traced():
    def centroid_and_slope(row):
        output = OutputSets([Gaussian(row[0], 0.5)], SPAN, using("product"), samples=101)
        value = output.from_terms([0.7])[0]
        return value, gradient(value, row[0])

    assert_allclose(compiled(centroid_and_slope, [[4.0], [5.5]]), [[4, 5.5], [1, 1]])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("implication", ["minimum", "product"])
def test_prepared_sets_survive_pickling(family, implication):
    output = OutputSets(FAMILIES[family], SPAN, using(implication))
    before = output.from_terms(HEIGHTS[0])
    assert pickle.loads(pickle.dumps(output)).from_terms(HEIGHTS[0]) == before


PLACES = st.integers(-16, 96).map(lambda eighths: eighths / 8)
WIDTHS = st.floats(0.05, 4)
LINES = (
    st.lists(PLACES, min_size=3, max_size=4)
    .filter(lambda xs: min(xs) < max(xs) and max(xs) > 0 and min(xs) < 10)
    .map(lambda xs: (triangle if len(xs) == 3 else trapezoid)(*sorted(xs)))
)
GAUSSIANS = st.builds(Gaussian, PLACES, WIDTHS)
CURVES = GAUSSIANS | st.builds(Bell, PLACES, WIDTHS, st.floats(0.7, 5))
STRENGTHS = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(1e-3, 1.5)


def firings(shapes):
    return st.lists(st.tuples(shapes, STRENGTHS), min_size=1, max_size=6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    firings(LINES),
    st.sampled_from(["minimum", "product", "lukasiewicz"]),
    st.sampled_from(["maximum", "sum", "lukasiewicz"]),
    st.sampled_from(["centroid", "bisector", *MAXIMA]),
)
def test_any_polylines(fired, implication, aggregate, defuzzify):
    sets, heights = zip(*fired, strict=True)
    check(sets, using(implication, aggregate, defuzzify), [heights, heights[::-1]])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(firings(GAUSSIANS) | firings(CURVES | LINES), st.sampled_from(["minimum", "product"]))
def test_any_curves(fired, implication):
    sets, heights = zip(*fired, strict=True)
    check(sets, using(implication), [heights, heights[::-1]])
