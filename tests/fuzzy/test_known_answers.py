"""Textbook values, and faults that are common in other tools."""

import numpy as np
import pytest

import fuzzyctl as fz


def fire(*terms, span="[-10, 10]", inference="mamdani"):
    """The output when each (set, strength) is fired by a rule of its own."""
    names = {shape: f"t{number}" for number, (shape, _) in enumerate(terms)}
    lines = [f"inference {inference}", "input x [0, 1]", "on = ramp(0, 1)", f"output y {span}"]
    lines += [f"{name} = {shape}" for shape, name in names.items()]
    lines += [f"IF x IS on THEN y IS {names[shape]} WITH {height}" for shape, height in terms]
    model = fz.parse("\n".join(lines))
    assert model.explain(1).outputs["y"] == pytest.approx(model(1), abs=1e-12)
    return model(1)


def test_kecman_example_6_15():
    assert fire((16.67, 0.35), (50, 0.65), span="", inference="additive") == pytest.approx(38.3345)


SHARED = [("triangle(0,2,4)", 0.75), ("triangle(0,2,4)", 0.25), ("triangle(6,8,10)", 0.25)]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (SHARED, 43 / 11),
        (SHARED[::-1], 43 / 11),
        (
            [("triangle(-4,-2,0)", 0.25), ("triangle(-2,0,2)", 0.75), ("triangle(0,2,4)", 0.5)],
            1 / 3,
        ),
        ([("triangle(-8,-2,0)", 0.5), ("triangle(-1,0,1)", 1)], -571 / 207),
        ([(7, 1)], 7),
        ([("triangle(3,3,3)", 1)], 3),
        ([("triangle(3,3,6)", 1)], 4),
        ([("triangle(2.001,2.002,2.003)", 1)], 2.002),
        ([(2, 0.5), (2, 0.25), (8, 0.5)], 5),
    ],
)
def test_mamdani_centroids(terms, expected):
    assert fire(*terms) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("which", "expected"), [("first", -8), ("mean", -6), ("last", -4)])
def test_maxima_are_signed(which, expected):
    inference = f"mamdani(defuzzify={which}_of_maxima)"
    assert fire(("triangle(-9,-7,-1)", 0.5), inference=inference) == pytest.approx(expected)


def test_a_silent_set_does_not_move_the_bisector():
    terms = ("triangle(1,2,3)", 1), ("triangle(6,7,8)", 0)
    assert fire(*terms, inference="mamdani(defuzzify=bisector)") == pytest.approx(2)


def test_a_vertical_edge_is_no_shoulder():
    model = fz.parse("""
        inference additive(defuzzify=weighted_sum)
        input x [0, 10]
          edge = triangle(4, 4, 8)
        output y
          default 0
        IF x IS edge THEN y = 1""")
    assert model(np.array([2, 3.95, 4])).tolist() == [0, 0, 1]


GAP = """
input x [0, 10]
  low = triangle(0, 1, 3)
  high = triangle(7, 9, 10)
output y [0, 3]
  {}
IF x IS low THEN y = 1
IF x IS high THEN y = 2
"""


def test_no_value_is_invented_in_a_gap():
    model = fz.parse(GAP.format(""))
    for x, expected in [(9.0, 2), (1.0, 1)]:
        assert model(x) == expected
        with pytest.raises(fz.FuzzyctlError, match="no rule fires for 'y' at x=5"):
            model(5.0)
    with pytest.raises(fz.FuzzyctlError, match=r"x=5 \(row 1\)"):
        model.predict([9, 5, 1, 5])


def test_defaults():
    assert fz.parse(GAP.format("default 1.5"))(5) == 1.5
    assert np.isnan(fz.parse(GAP.format("default nan"))(5))
    holds = fz.parse(GAP.format("default previous"))
    assert holds.predict([9, 5, 1, 5]).tolist() == [2, 2, 1, 1]
    with pytest.raises(fz.FuzzyctlError, match="no previous value"):
        holds.start()(5)


@pytest.mark.parametrize(
    "premise", ["NOT (x IS high) AND z IS low", "z IS low AND NOT (x IS high)"]
)
def test_not_binds_to_its_own_clause(premise):
    model = fz.parse(f"""
        inference mamdani
        input x [0, 1]: low, high
        input z [0, 1]: low, high
        output y
        IF {premise} THEN y = 1""")
    assert model.explain(0.25, 0.25).rules[0].strength == pytest.approx(0.75)


@pytest.mark.parametrize("inference", ["additive", "mamdani"])
def test_degrees_that_underflow_still_decide(inference):
    model = fz.parse(f"""
        inference {inference}
        input x [0, 1]
          left = gaussian(0, 0.01)
          right = gaussian(1, 0.01)
        output y
        IF x IS left THEN y = 1
        IF x IS right THEN y = 3""")
    assert model.predict([0.4, 0.5, 0.6]) == pytest.approx([1, 2, 3])
    assert [fired.shares["y"] for fired in model.explain(0.5).rules] == pytest.approx([0.5, 0.5])


def test_a_difference_of_sigmoids_is_positive():
    model = fz.parse("""
        input x [-5, 5]
          hump = sigmoid_difference(2, 1, -2, 1)
        output y
        IF x IS hump THEN y = 1""")
    assert model.explain(0).rules[0].strength == pytest.approx(0.761594, abs=1e-6)


def test_a_formula_counts_only_where_its_rule_fires():
    model = fz.parse("""
        input x [-1, 1]: negative, zero, positive
        output y
        IF x IS positive THEN y = sqrt(x)
        IF x IS NOT positive THEN y = 0""")
    assert model.predict([-0.5, 4]).tolist() == [0, 2]


def test_explanations_share_out_the_output():
    model = fz.load("braking")
    explained = model.explain(speed=49.5, distance=20)
    assert [fired.strength for fired in explained.rules] == pytest.approx([0.52, 0.28, 0.13, 0.07])
    assert sum(fired.shares["force"] for fired in explained.rules) == pytest.approx(1)
    assert "IF distance IS near AND speed IS moderate THEN force IS hard" in str(explained)
