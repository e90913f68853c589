"""Where shortcuts and special rules could part from the plain meaning of a file."""

import math

import numpy as np
import pytest

import fuzzyctl as fz

FAR_APART = """
input x [0, 1]
  near = {near}
  far = gaussian(1, 0.01)
output y
IF x IS near THEN y = 1 {weight}
{block}
IF x IS far THEN y = 3
"""


def values_at(model, *point):
    """Compiled and uncompiled."""
    return [model(*point), model.explain(*point).outputs["y"]]


@pytest.mark.parametrize(
    ("near", "weight", "block", "factor"),
    [
        ("0.5 * gaussian(0, 0.01)", "", "", 0.5),
        ("gaussian(0, 0.01)", "WITH x", "", 0.5),
        ("gaussian(0, 0.01)", "", "block other(and=minimum)", 1),
        ("gaussian(0, 0.01)", "", "block other(activation=proportional)", 0),
    ],
)
def test_every_kind_of_rule_is_rescued_from_underflow(near, weight, block, factor):
    model = fz.parse(FAR_APART.format(near=near, weight=weight, block=block))
    assert values_at(model, 0.4) == pytest.approx([1 if factor else 3] * 2)
    assert values_at(model, 0.5) == pytest.approx([(factor + 3) / (factor + 1)] * 2)
    shares = {fired.number: fired.shares["y"] for fired in model.explain(0.5).rules}
    assert shares[2] == pytest.approx(1 / (factor + 1))


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("highest(1)", 1),
        ("lowest(1)", 3),
        ("first(1, 0)", 1),
        ("last(1, 0)", 3),
        ("gt(0)", 1),
        ("lt(0.5)", 1),
        ("proportional", 1),
    ],
)
def test_an_activation_chooses_among_rules_that_underflow(activation, expected):
    text = FAR_APART.format(near="gaussian(0, 0.01)", weight="", block="")
    model = fz.parse(f"block all(activation={activation})\n{text}")
    assert values_at(model, 0.4) == pytest.approx([expected] * 2)


def test_one_output_underflows_and_another_does_not():
    text = FAR_APART.format(near="gaussian(0, 0.01)", weight="", block="")
    model = fz.parse(f"{text}output z\nIF x IS NOT far THEN z = 5\nIF x IS near THEN z = 7")
    assert model(0.4) == pytest.approx((1, 5))


@pytest.mark.parametrize("inference", ["additive", "mamdani"])
def test_the_rescue_does_not_inflate_a_weighted_sum(inference):
    text = FAR_APART.format(near="gaussian(0, 0.01)", weight="", block="IF x IS far THEN y = 3")
    model = fz.parse(f"inference {inference}(defuzzify=weighted_sum)\n{text}")
    assert values_at(model, 0.3) == pytest.approx([math.exp(-450)] * 2, rel=1e-9, abs=0)
    assert values_at(model, 0.5) == [0, 0]


@pytest.mark.parametrize("point", ["{}", "triangle({0}, {0}, {0})"])
def test_a_hedge_on_a_singleton_changes_the_strength(point):
    model = fz.parse(f"""
        input x [0, 1]: low, high
        output y [0, 4]
          a = {point.format(1)}
          b = {point.format(3)}
        IF x IS low THEN y IS very a
        IF x IS high THEN y IS b
        IF x IS high THEN y IS NOT b
    """)
    for x, shares in [(0.5, [0.2, 0.4, 0.4]), (0.0, [0.5, 0, 0.5])]:
        assert values_at(model, x) == pytest.approx([np.dot(shares, [1, 3, 3])] * 2)
        found = {fired.number: fired.shares["y"] for fired in model.explain(x).rules}
        assert [found.get(number, 0) for number in (1, 2, 3)] == pytest.approx(shares)


@pytest.mark.parametrize("inference", ["additive", "mamdani"])
def test_a_singleton_keeps_its_height(inference):
    model = fz.parse(f"""
        inference {inference}
        input x [0, 1]: low, high
        output y [0, 4]
          a = 0.25 * triangle(1, 1, 1)
          b = points((3, 0), (3, 0.75), (3, 0))
        IF x IS low THEN y IS a
        IF x IS high THEN y IS b
    """)
    expected = 2.5 if inference == "additive" else (0.25 + 0.5 * 3) / 0.75
    assert values_at(model, 0.5) == pytest.approx([expected] * 2)


@pytest.mark.parametrize("weight", ["1 / z", "sqrt(z - 1)"])
def test_a_weight_that_is_no_number_is_an_error_where_its_rule_holds(weight):
    model = fz.parse(f"""
        input x [0, 1]: low, high
        input z [0, 1]
        output y
        IF x IS low THEN y = 1
        IF x IS high THEN y = 3 WITH {weight}
    """)
    assert values_at(model, 0.0, 0.0) == [1, 1]
    with pytest.raises(fz.FuzzyctlError, match="weight of rule 2 is not a finite number"):
        model(0.5, 0.0)


@pytest.mark.parametrize("weight", ["", "WITH x"])
def test_a_rule_cannot_test_a_signal_that_has_no_value(weight):
    model = fz.parse(f"""
        inference mamdani
        input x [0, 1]: low, high
        signal s [0, 1]
          some = ramp(0, 1)
          default nan
        output y
        IF x IS low THEN s IS some
        IF s IS some THEN y = 1 {weight}
        IF x IS high THEN y = 3
    """)
    with pytest.raises(fz.FuzzyctlError, match="signal 's' is not a finite number"):
        model(1.0)


@pytest.mark.parametrize(("low", "width"), [(0, 1e-120), (0, 1e120), (1e9, 1), (-1e-9, 2e-9)])
@pytest.mark.parametrize("unbounded", ["", "unbounded"])
def test_a_grid_does_not_depend_on_its_units(low, width, unbounded):
    lines = [f"input {v} [{low}, {low + width}]: t0, t1, t2\n{unbounded}" for v in "abc"]
    lines += [
        f"IF a IS t{a} AND b IS t{b} AND c IS t{c} THEN y = {a * b * c}"
        for a, b, c in np.ndindex(3, 3, 3)
    ]
    model = fz.parse("\n".join(["output y", *lines]))
    point = [low + width * share for share in (0.25, 0.875, 1.5)]
    assert values_at(model, *point) == pytest.approx([0.5 * 1.75 * 2] * 2, rel=1e-12)


def test_explain_takes_a_curve_at_the_variables_that_it_reads():
    model = fz.parse("""
        input x [0, 1]
          above = curve(x - z)
        input z [0, 1]
        output y
        IF x IS above THEN y = 1
    """)
    explanation = model.explain(1.0, 0.25)
    assert explanation.degrees["x"] == {"above": 0.75}
    assert explanation.rules[0].strength == 0.75


def test_explain_gives_each_rule_the_implication_of_its_block():
    model = fz.parse("""
        input x [0, 1]: low, high
        output y [0, 4]
          a = triangle(0, 1, 2)
          b = triangle(2, 3, 4)
        IF x IS low THEN y IS a
        block clipped(implication=minimum)
        IF x IS high THEN y IS b
    """)
    assert [fired.shares["y"] for fired in model.explain(0.5).rules] == pytest.approx([0.4, 0.6])
    assert model(0.5) == pytest.approx(0.4 * 1 + 0.6 * 3)


def test_rules_print_as_sentences():
    rules = ["IF x IS low THEN y = 1", "IF x IS high THEN y = 2"]
    assert repr(fz.parse(HALVES + "\n".join(rules)).rules) == "\n".join(rules)


HALVES = "input x [0, 0.3]: low, high\noutput y\n  default 7\n"


@pytest.mark.parametrize(
    "rules",
    [
        "inference additive(and=lukasiewicz)\nIF x IS low AND x IS high THEN y = 1",
        "inference additive(and=nilpotent)\nIF x IS low AND x IS high THEN y = 1",
        "inference additive(or=lukasiewicz)\nIF NOT (x IS low OR x IS high) THEN y = 1",
        "inference additive(or=nilpotent)\nIF NOT (x IS low OR x IS high) THEN y = 1",
    ],
)
def test_degrees_that_add_up_to_one_fire_nothing_by_rounding(rules):
    model = fz.parse(HALVES + rules)
    assert set(model(np.linspace(0, 0.3, 1001))) == {7}
    assert values_at(model, 0.15) == [7, 7]
    assert not model.explain(0.15).rules


@pytest.mark.parametrize(("test", "value"), [("gt", 7), ("lt", 7), ("ne", 7), ("eq", 1), ("le", 1)])
def test_a_strength_on_its_threshold_equals_it(test, value):
    model = fz.parse(HALVES + f"block b(activation={test}(0.5))\nIF x IS low THEN y = 1")
    assert values_at(model, 0.15) == [value, value]


def many_rules(block, shape, weight):
    """Sixty rules in several forms, and one that tests what they conclude."""
    random, lines = np.random.default_rng(0), []
    for name in "ab":
        lines.append(f"input {name} [0, 1]")
        lines += [f"t{i} = {shape.format(i / 4 - 0.3, i / 4, i / 4 + 0.3)}" for i in range(5)]
    lines += ["output y [0, 1]: low, middle, high", "default -1", block]
    for i, j, k in random.integers(5, size=(60, 3)).tolist():
        premise = f"a IS t{i} {'AND' if k else 'OR'} b IS {'very' * (k == 1)} t{j}"
        lines.append(
            f"IF {premise} THEN y IS {['low', 'middle', 'high'][k % 3]} {weight * (j % 2)}"
        )
    return fz.parse("\n".join([*lines, "block rest", "IF y IS concluded low THEN y IS high"]))


@pytest.mark.parametrize(
    ("activation", "shape"),
    [
        ("highest(3)", "triangle({}, {}, {})"),
        ("lowest(2)", "gaussian({1}, 0.004)"),
        ("last(2, 0.1)", "triangle({}, {}, {})"),
        ("proportional", "gaussian({1}, 0.2)"),
        ("gt(0.2)", "triangle({}, {}, {})"),
        ("", "gaussian({1}, 0.004)"),
    ],
)
def test_special_rules_in_a_loop_agree_with_plain_floats(activation, shape, monkeypatch):
    monkeypatch.setattr("fuzzyctl.fuzzy.strengths.MOST_UNROLLED", 10)
    monkeypatch.setattr("fuzzyctl.fuzzy.output_rules.MOST_UNROLLED", 10)
    block = f"block b(activation={activation})" if activation else ""
    model = many_rules(block, shape, "WITH a - 0.2")
    points = np.random.default_rng(1).random((12, 2))
    expected = [model.step((), point, 1.0)[1][0] for point in points.tolist()]
    assert model.predict(points) == pytest.approx(expected, abs=1e-9)
