import control as ct
import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.api import bundled_plants

POLES = -np.array([1, 2, 5, 8, 10, 12, 15])


@pytest.mark.parametrize("name", bundled_plants())
def test_each_plant_says_all_that_a_comparison_needs(name):
    plant = fz.load_plant(name)
    assert all([plant.description, plant.uncertainty, plant.cost, plant.duration])
    assert set(plant.ranges) == set(plant.signals)
    assert fz.simulate(plant, duration=2 * plant.dt).cost is not None


@pytest.mark.parametrize(
    ("name", "system"),
    [
        ("second_order", ct.tf(3, [1, 1, 3])),
        ("nonminimum_phase", ct.tf([1, -0.5], [1, 1, 5, 4])),
        ("seventh_order", ct.zpk([], POLES, -0.5 * POLES.prod())),
    ],
)
def test_the_linear_plants_are_the_books(name, system):
    run = fz.simulate(name, lambda: 1, duration=40)
    assert run["y"] == pytest.approx(ct.step_response(system, run.time).outputs, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tangent", 0.05 + np.tan(0.8)),
        ("narendra", 0.4 + 0.512),
        ("nonmonotonic", np.sin(0.5) * np.sin(0.8) - 0.8 / np.pi),
    ],
)
def test_the_nonlinear_plants_are_the_books(name, expected):
    assert fz.simulate(name, lambda: 0.8, initial={"y": 0.5})["y"][1] == pytest.approx(expected)


def test_the_tank_empties_as_torricelli_says():
    run = fz.simulate("tank", lambda: 0, duration=30)
    expected = np.maximum(np.sqrt(0.5) - 0.0424 * run.time, 0) ** 2
    assert run["level"] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "rules", "final_error"),
    [
        ("tank", None, 1e-3),
        ("coupled_tanks", None, 1e-3),
        ("room", None, 0.01),
        ("dc_motor", None, 0.1),
        ("vehicle", None, 0.01),
        ("car_following", None, 4),
        ("ball_beam", None, 0.07),
        ("ball_beam", "ball_beam_blend", 0.02),
    ],
)
def test_the_rules_settle_and_are_not_far_from_lqr(name, rules, final_error):
    runs = fz.simulate(name, rules, episodes=100, uncertainty=True)
    assert not runs.failed.any()
    for h in runs.tracked:
        assert np.abs(runs[f"{h}_error"][:, -1]).max() < final_error
    lqr = fz.simulate(name, "lqr", episodes=100, uncertainty=True, record=False)
    assert runs.cost.mean() < (2.5 if name == "vehicle" else 1.3) * lqr.cost.mean()


@pytest.mark.parametrize("place", [-0.4, 0.0, 0.4])
def test_the_blend_has_the_local_lqr_gains(place):
    blend, lqr = fz.load("ball_beam_blend"), fz.design("ball_beam", "lqr", reference=place)
    moved = {"velocity": 0.1, "angle": -0.05, "rate": 0.2}
    torque = blend(position=place, error=0.05, reference=place + 0.05, **moved)
    expected = -1.96 * (place + 0.05) - lqr.gain[0] @ [-0.05, *moved.values()]
    assert torque == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("name", "method", "share"),
    [
        ("second_order", "lqr", 0.1),
        ("nonminimum_phase", "lqr", 0.1),
        ("seventh_order", "lqr", 0.02),
        ("tangent", "pid", 0.01),
        ("narendra", "pid", 0.6),
        ("nonmonotonic", "lqr", 0.3),
    ],
)
def test_a_design_cuts_the_cost_of_each_of_the_books_plants(name, method, share):
    assert fz.simulate(name, method).cost < share * fz.simulate(name, lambda: 0).cost
