"""Compiled and uncompiled inference against the rule-by-rule reference."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import reference
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from strategies import ANY_INFERENCE, POLYLINES, rule_bases

from fuzzyctl.compiler.program import Program
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import INFERENCES

QUICK = settings(
    max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
# The drastic implication can leave a spike with no width, which brute force does not see.
WITH_AREA = ANY_INFERENCE.filter(lambda inference: inference.implication != "drastic")


def points_of(model, count, seed=0):
    low, high = np.transpose([model.ranges[name] for name in model.inputs])
    return low + (high - low) * np.random.default_rng(seed).uniform(-0.1, 1.1, (count, len(low)))


def assert_agrees(model, points, tolerance):
    compiled = model.predict(points).reshape(len(points), -1)
    for point, found in zip(points.tolist(), compiled, strict=True):
        uncompiled = model.step((), point, 1.0)[1]
        for name, one, other in zip(model.outputs, found, uncompiled, strict=True):
            variable = model.base.variable[name]
            inputs = dict(zip(model.inputs, point, strict=True))
            expected = reference.output(model.base, variable, inputs)
            close = pytest.approx(expected, abs=tolerance * np.ptp(variable.range), nan_ok=True)
            assert (one, other) == (close, close)
    np.testing.assert_array_equal(np.ravel(model(*points[0].tolist())), compiled[0])


@QUICK
@given(rule_bases(shapes=POLYLINES, inferences=st.sampled_from(list(INFERENCES.values()))))
def test_piecewise_linear_centroids_are_exact(base):
    model = FuzzyModel(base)
    points = points_of(model, 6)
    points[3:] = np.round(points[3:] * 8) / 8  # where corners lie
    assert_agrees(model, points, 1e-12)


@QUICK
@given(rule_bases(shapes=POLYLINES, inferences=WITH_AREA))
def test_any_norms_and_defuzzifier(base):
    model = FuzzyModel(base)
    assert_agrees(model, points_of(model, 2), 1e-4)


@QUICK
@given(rule_bases(inferences=st.sampled_from(list(INFERENCES.values()))))
def test_curved_sets(base):
    model = FuzzyModel(base)
    assert_agrees(model, points_of(model, 2), 1e-5)


def grid_text(inference, counts, shape, conclude, keep=1.0):
    rng, lines = np.random.default_rng(1), [f"inference {inference}"]
    for axis, count in enumerate(counts):
        peaks = [-0.3, 0, *np.sort(rng.uniform(0.05, 0.95, count - 2)), 1, 1.3]
        lines.append(f"input x{axis} [0, 1]")
        lines += [f"t{i} = {shape(*peaks[i : i + 3])}" for i in range(count)]
    lines += ["output y [-5, 5]", "default nan"]
    for i in range(5):
        is_set = conclude is a_set
        lines.append(
            f"c{i} = " + (f"triangle({2 * i - 7}, {2 * i - 4}, {2 * i - 2})" if is_set else f"{i}")
        )
    for cell in product(*map(range, counts)):
        if rng.random() < keep:
            premise = " AND ".join(f"x{axis} IS t{i}" for axis, i in enumerate(cell))
            lines.append(f"IF {premise} THEN y {conclude(rng)}")
    return "\n".join(lines)


def partition(a, b, c):
    return f"triangle({a}, {b}, {c})"


def wide(a, b, c):
    return f"trapezoid({a - 0.03}, {b - 0.001}, {b + 0.001}, {c + 0.03})"


def stepped(a, b, c):
    return f"triangle({b}, {b}, {c + 0.01})"


def curved(a, b, c):
    return f"gaussian({b}, {(c - a) / 4})"


def a_set(rng):
    return f"IS c{rng.integers(5)}"


def a_singleton(rng):
    return f"IS c{rng.integers(5)} WITH {rng.uniform(0.2, 1):.2f}"


def a_number(rng):
    return f"= {rng.normal():.2f}"


def a_formula(rng):
    return "= {:.2f} * x0 {:+.2f} * x1 {:+.2f}".format(*rng.normal(size=3))


@pytest.mark.parametrize("inference", ["additive", "mamdani", "mamdani(aggregate=sum)"])
@pytest.mark.parametrize("conclude", [a_set, a_singleton, a_number, a_formula])
@pytest.mark.parametrize(
    ("counts", "shape", "keep"),
    [
        ((7, 9), partition, 1),
        ((9, 8), wide, 1),
        ((5, 4, 6), stepped, 0.7),
        ((7, 7, 6), curved, 1),
    ],
)
def test_every_way_of_firing_a_grid(inference, conclude, counts, shape, keep):
    model = FuzzyModel(parse_rules(grid_text(inference, counts, shape, conclude, keep)))
    slow = conclude is a_set and (shape is curved or "sum" in inference)
    assert_agrees(model, points_of(model, 1 if slow else 5), 1e-12)


@pytest.mark.parametrize("inference", ["additive", "mamdani"])
def test_traced_parameters_give_the_values_of_a_model_that_has_them(inference):
    model = FuzzyModel(
        parse_rules(f"""
        inference {inference}
        param a = 0.4
        param b = 0.5
        input x [0, 1]
          low = triangle(0, 0, 2 * a)
          high = ramp(1, a)
          near = gaussian(b, a)
        output y [0, 2]
          small = trapezoid(-1, a, b, 1)
          large = points((a, 0), (1.5, b), (2, 1))
        IF x IS low THEN y IS small WITH b
        IF x IS high OR x IS near THEN y IS large
        """)
    )
    x = np.linspace(0, 1, 11)
    program = Program(lambda x, table: model.step((), [x], 1.0, table)[1], 1, 1)
    found = program.run(len(x), [x], [np.array([0.3, 0.7])])[0]
    expected = model.with_params(a=0.3, b=0.7)(x)
    np.testing.assert_allclose(found, expected, atol=1e-12 if inference == "additive" else 1e-2)


@QUICK
@given(rule_bases(shapes=POLYLINES, inferences=st.just(INFERENCES["mamdani"])))
def test_the_order_of_rules_does_not_matter(base):
    model, reversed_model = FuzzyModel(base), FuzzyModel(replace(base, rules=base.rules[::-1]))
    for point in points_of(model, 3).tolist():
        expected = model.step((), point, 1.0)[1]
        assert reversed_model.step((), point, 1.0)[1] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("inference", "conclude", "shape"),
    [
        ("additive", a_number, partition),
        ("additive", a_formula, curved),
        ("mamdani", a_formula, partition),
        ("mamdani", a_number, curved),
        ("mamdani(aggregate=probor)", a_number, stepped),
        ("mamdani(defuzzify=bisector)", a_number, wide),
        ("mamdani(defuzzify=mean_of_maxima)", a_number, partition),
    ],
)
def test_axes_with_very_many_terms(inference, conclude, shape):
    text = grid_text(inference, (70, 2), shape, conclude)
    model = FuzzyModel(parse_rules(text + "\n" + text.splitlines()[-1]))  # a shared conclusion
    assert_agrees(model, points_of(model, 3), 1e-12)


@pytest.mark.parametrize("shape", [partition, curved])
def test_scattered_rules_with_terms_of_their_own(shape):
    rng, lines = np.random.default_rng(2), ["output y [-5, 5]", "unused = 0", "default nan"]
    for name in ("x0", "x1"):
        lines.append(f"input {name} [0, 1]")
        lines += [f"t{i} = {shape(x - 0.2, x, x + 0.3)}" for i, x in enumerate(rng.random(270))]
    lines += [f"IF x0 IS very t{i} AND x1 IS t{i} THEN y {a_number(rng)}" for i in range(270)]
    model = FuzzyModel(parse_rules("\n".join(lines)))
    assert_agrees(model, points_of(model, 3), 1e-12)
