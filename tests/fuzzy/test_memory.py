import copy

import numpy as np
import pytest

import fuzzyctl as fz

RULES = """
input x [0, 1]: low, high
signal gain
IF x IS low THEN gain = 1
IF x IS high THEN gain = 5
"""


def run(formula, errors, span="", x=0.0, dt=0.5):
    model = fz.parse(f"{RULES}\noutput u {span}\n  from {formula}")
    columns = {"x": np.broadcast_to(x, len(errors)), "e": errors}
    found, step = model.predict(columns, dt=dt), model.start(dt=dt)
    assert [
        step(float(x), float(e)) for x, e in zip(*columns.values(), strict=True)
    ] == found.tolist()
    return found.tolist()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("integral(e)", [1, 3, 2]),
        ("derivative(e)", [0, 4, -12]),
        ("previous(e)", [0, 2, 4]),
        ("previous(e, 7)", [7, 2, 4]),
        ("previous(previous(e))", [0, 0, 2]),
        ("previous(integral(e))", [0, 1, 3]),
        ("integral(e) + previous(integral(e))", [1, 4, 5]),
        ("previous(u) + e", [2, 6, 4]),
        ("pid(e, 2, 3, 0.5)", [4 + 3, 8 + 9 + 2, -4 + 6 - 6]),
    ],
)
def test_functions_with_state(formula, expected):
    assert run(formula, [2, 4, -2]) == expected


@pytest.mark.parametrize("formula", ["integral(e)", "2 * integral(e / 2)", "pid(e, 0, 1, 0)"])
def test_integrals_stop_winding_at_the_range(formula):
    assert run(formula, [3] * 50 + [-1], span="[0, 2]")[-2:] == pytest.approx([2, 1.5])


def test_pid_does_not_bump_when_rules_change_its_gain():
    assert run("pid(e, gain, 0, 0)", [1, 1, 2], x=[0, 1, 1]) == [1, 1, 6]


def test_a_step_that_fails_changes_nothing():
    step = fz.parse(f"{RULES}\noutput u\n  from integral(e)").start(dt=1)
    assert step(0.0, 1.0) == 1
    with pytest.raises(fz.FuzzyctlError, match="'x' is not a finite number"):
        step(np.nan, 1.0)
    twin = copy.deepcopy(step)
    assert step(0.0, 1.0) == twin(x=0, e=1) == 2
    step.reset()
    assert step(0.0, 1.0) == 1


def test_a_model_with_state_asks_for_its_sample_time():
    model = fz.parse(f"{RULES}\noutput u\n  from integral(e)")
    with pytest.raises(fz.FuzzyctlError, match=r"model\.start"):
        model(0.0, 1.0)
    with pytest.raises(fz.FuzzyctlError, match="dt"):
        model.predict([[0, 1]])


@pytest.mark.parametrize("formula", ["integral(integral(e))", "pid(integral(e), 0, 1, 0)"])
def test_an_inner_integral_unwinds_while_the_outer_one_is_held(formula):
    found = run(formula, [2] * 50 + [-1] * 8, span="[0, 2]")
    assert found[49] == 2
    assert found[-1] < 2


@pytest.mark.parametrize(
    "formula", ["previous(integral(e))", "integral(e) + 0 * previous(integral(e))"]
)
def test_a_delayed_integral_stops_winding_too(formula):
    found = run(formula, [3] * 50 + [-1] * 8, span="[0, 2]")
    assert found[49] == 2
    assert found[-1] < 2
