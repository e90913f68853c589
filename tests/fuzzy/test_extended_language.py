"""The shapes, hedges, blocks and settings that other tools' controllers need."""

from dataclasses import replace

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.compiler.buffers import buffer_of
from fuzzyctl.compiler.program import Program
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.writer import format_rules

Y = (np.arange(400_000) + 0.5) / 40_000  # the midpoints of [0, 10]


def s(t):
    t = np.clip(t, 0, 1)
    return np.where(t < 0.5, 2 * t**2, 1 - 2 * (1 - t) ** 2)


SETS = {
    "s_curve(7, 2)": lambda y: 1 - s((y - 2) / 5),
    "pi_curve(1, 3, 4, 9)": lambda y: s((y - 1) / 2) * (1 - s((y - 4) / 5)),
    "pi_curve(3, 3, 4, 9)": lambda y: (y >= 3) * (1 - s((y - 4) / 5)),
    "gaussian_product(5, 1, 4, 2)": lambda y: np.exp(
        -((y < 5) * (y - 5) ** 2 + (y > 4) * (y - 4) ** 2 / 4) / 2
    ),
    "sigmoid_product(2, 3, 6, -1)": lambda y: 1 / (1 + np.exp(6 - 3 * y)) / (1 + np.exp(y - 6)),
    "cosine(2, 6)": lambda y: (abs(y - 2) < 3) * (1 + np.cos(np.pi * (y - 2) / 3)) / 2,
    "spike(3, 8)": lambda y: np.exp(-abs(y - 3) / 0.8),
    "concave(4, 6)": lambda y: 2 / (8 - np.minimum(y, 6)),
    "arc(1, 6)": lambda y: np.sqrt(np.clip(1 - (np.minimum(y, 6) - 6) ** 2 / 25, 0, 1)),
    "semi_ellipse(1, 6)": lambda y: np.sqrt(np.clip(1 - (y - 3.5) ** 2 / 6.25, 0, 1)),
    "0.5 * gaussian(2, 3)": lambda y: 0.5 * np.exp(-((y - 2) ** 2) / 18),
    "0.5 * ramp(2, 3)": lambda y: 0.5 * np.clip(y - 2, 0, 1),
    "curve(lt(y, 6.1) * y^2 / 20)": lambda y: (y < 6.1) * np.minimum(y**2 / 20, 1),
}


def parse(text):
    """The model, after a check that it is written as it was read."""
    model = fz.parse(text)
    assert parse_rules(format_rules(replace(model.base, source=None))) == model.base
    return model


def mamdani(term, conclusion="a", settings="", span="0, 10"):
    return parse(f"""
        inference mamdani{settings}
        input x [0, 1]: low, high
        output y [{span}]
          a = {term}
          b = triangle(6, 8, 10)
        IF x IS high THEN y IS {conclusion}
        IF x IS low THEN y IS b""")


def centroid(degrees, x, imply=np.minimum):
    union = np.maximum(imply(degrees, x), imply(np.interp(Y, [6, 8, 10], [0, 1, 0]), 1 - x))
    return union @ Y / union.sum()


@pytest.mark.parametrize("term", SETS)
def test_a_shape_has_its_degrees_and_its_centroid(term):
    for settings, imply in [("", np.minimum), ("(implication=product)", np.multiply)]:
        model = mamdani(term, settings=settings)
        for x in (0.3, 1.0):
            found = model.step((), [x], 1.0)[1][0]
            assert found == pytest.approx(centroid(SETS[term](Y), x, imply), abs=2e-4)
    assert model.engine.sets["y"]["a"].degree(Y[::997]) == pytest.approx(SETS[term](Y[::997]))


@pytest.mark.parametrize(
    ("conclusion", "change"),
    [("NOT a", lambda a: 1 - a), ("NOT very a", lambda a: 1 - a**2), ("a^3", lambda a: a**3)],
)
def test_a_hedge_in_a_conclusion_changes_the_set_or_on_request_the_strength(conclusion, change):
    a = np.interp(Y, [1, 2, 6], [0, 1, 0])
    on_set = mamdani("triangle(1, 2, 6)", conclusion)
    assert on_set(0.6) == pytest.approx(centroid(change(a), 0.6), abs=2e-4)
    on_strength = mamdani("triangle(1, 2, 6)", conclusion, "(hedges=strength)")
    union = np.maximum(
        np.minimum(a, change(0.6)), np.interp(Y, [6, 6.8, 9.2, 10], [0, 0.4, 0.4, 0])
    )
    assert on_strength(0.6) == pytest.approx(union @ Y / union.sum(), abs=1e-6)


@pytest.mark.parametrize("more", ["", ", samples=201", ", aggregate=sum"])
@pytest.mark.parametrize(
    ("top", "smallest", "largest"), [("-8, -2", -2, -8), ("-2, 3", 0, 3), ("-5, 3", 0, -5)]
)
def test_smallest_and_largest_go_by_absolute_value(top, smallest, largest, more):
    for method, expected in [("smallest", smallest), ("largest", largest)]:
        settings = f"(defuzzify={method}_of_maxima{more})"
        model = mamdani(f"trapezoid(-9, {top}, 4)", "a", settings, "-10, 10")
        assert model.step((), [1.0], 1.0)[1][0] == pytest.approx(expected, abs=1e-6)


POINTS = """
    input x [0, 1]: low, mid, high
    output y [0, 100]
      default -1
      {using}
      a = 10
      b = 20
      c = 20
    {block}
    IF x IS low THEN y IS a
    IF x IS mid THEN y IS b
    IF x IS NOT high THEN y IS c WITH 0.5"""


@pytest.mark.parametrize(
    ("activation", "strengths"),
    [
        ("highest(1)", [0.8, 0, 0]),
        ("lowest(2)", [0, 0.2, 0.5]),
        ("first(2, 0.3)", [0.8, 0, 0.5]),
        ("last(1, 0)", [0, 0, 0.5]),
        ("lt(0.6)", [0, 0.2, 0.5]),
        ("proportional", [0.8 / 1.5, 0.2 / 1.5, 0.5 / 1.5]),
    ],
)
def test_a_block_chooses_among_its_rules(activation, strengths):
    block = f"block chosen(activation={activation})"
    model = parse(POINTS.format(using="using defuzzify=weighted_sum", block=block))
    assert model(0.1) == pytest.approx(np.dot(strengths, [10, 20, 20]))
    fired = {rule.number: rule.strength for rule in model.explain(0.1).rules}
    assert fired == pytest.approx({i + 1: x for i, x in enumerate(strengths) if x})


@pytest.mark.parametrize(("merge", "twenty"), [("values", 0.5), ("terms", 0.7)])
def test_singletons_merge_by_value_or_by_term(merge, twenty):
    model = parse(POINTS.format(using=f"using aggregate=max, merge={merge}", block=""))
    assert model(0.1) == pytest.approx((8 + 20 * twenty) / (0.8 + twenty))


def test_blocks_have_their_own_norms_and_rules_read_what_those_above_conclude():
    model = parse("""
        input x [0, 1]: low, high
        input gain [0, 2]
        output y
          a = 0
          b = 1
        output z
          using defuzzify=weighted_sum
        IF x IS low AND x IS high THEN y IS a
        block strict(and=minimum)
        IF x IS low AND x IS high THEN y IS b
        IF y IS very concluded b THEN z = 1 WITH gain
        IF x IS high THEN y IS b""")
    assert model(0.7, 2) == pytest.approx(((0.3 + 0.7) / (0.21 + 0.3 + 0.7), 2 * 0.09))


def test_tsukamoto_inverts_each_rule_at_its_own_strength():
    model = parse("""
        inference tsukamoto
        input x [0, 1]: low, high
        output y [0, 10]
          up = ramp(2, 6)
          down = sigmoid(5, -2)
        IF x IS low THEN y IS up
        IF x IS high THEN y IS up
        IF x IS high THEN y IS down""")
    places = [2 + 4 * 0.75, 2 + 4 * 0.25, 5 + np.log(3) / 2]
    assert model(0.25) == pytest.approx(np.average(places, weights=[0.75, 0.25, 0.25]))


def test_a_held_output_may_start_from_a_number():
    model = parse("""
        input x [0, 3]
          a = triangle(0, 1, 2)
        output y
          default previous(7)
        IF x IS a THEN y = x""")
    assert model.predict([[3], [0.5], [3]]).tolist() == [7, 0.5, 0.5]
    assert (model(0.5), model(3)) == (0.5, 7)


@pytest.mark.parametrize(
    "term",
    ["0.5 * cosine(p, 6)", "0.5 * triangle(0, p, 9)", "curve(y / p)", "pi_curve(0, p, 5, 8)"],
)
def test_parameters_of_new_shapes_may_be_traced(term):
    model = mamdani(f"{term}\nparam p = 2", "NOT a")
    traced = Program(lambda p: model.step((), [0.6], 1.0, buffer_of([p]))[1], 1)
    assert traced.run(1, [np.array([3.0])])[0] == pytest.approx(
        model.with_params(p=3)(0.6), abs=0.03
    )


def test_a_full_grid_in_any_order_becomes_a_table_for_each_output():
    head = "input a [0, 1]: low, high\ninput b [0, 1]: low, high\noutput y\noutput z\n"
    model = fz.parse(f"""{head}
        IF a IS high AND b IS low THEN y = 3 AND z = 7
        IF b IS high AND a IS low THEN y = 2 AND z = 6
        IF a IS very low THEN y = 0
        IF a IS low AND b IS low THEN y = 1 AND z = 5
        IF a IS high AND b IS high THEN y = 4 AND z = 8""")
    text = format_rules(replace(model.base, source=None))
    assert "| low   | 1   | 2    |\n| high  | 3   | 4    |\n\ntable z" in text
    assert fz.parse(text)(0.2, 0.7) == pytest.approx(model(0.2, 0.7))
