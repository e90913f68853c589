import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import fuzzyctl as fz


def van_der_pol(t, x, u, params):
    return [x[1], 5 * (1 - x[0] ** 2) * x[1] - x[0] + u[0] + math.sin(3 * t)]


def plant_of(derivative, order=1, dt=0.5):
    return fz.Plant(derivative=derivative, states=["a", "b"][:order], inputs=["u"], dt=dt)


def test_a_nonlinear_plant_matches_scipy():
    run = fz.simulate(plant_of(van_der_pol, 2), lambda b: -0.3 * b, initial={"a": 2}, duration=15)
    x = np.array([2.0, 0.0])
    for k, t in enumerate(run.time[:-1]):
        arguments = ([-0.3 * x[1]], {})
        x = solve_ivp(
            van_der_pol, (t, t + 0.5), x, "DOP853", args=arguments, rtol=1e-13, atol=1e-13
        ).y[:, -1]
        assert [run["a"][k + 1], run["b"][k + 1]] == pytest.approx(x, abs=1e-8)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("rate", [0.1, 10, 20_000])
def test_accuracy_depends_on_neither_units_nor_stiffness(scale, rate):
    plant = plant_of(lambda t, x, u, p: rate * (u - x))
    run = fz.simulate(plant, lambda: scale, duration=3)
    assert run["a"] / scale == pytest.approx(1 - np.exp(-rate * run.time), abs=1e-9)


def test_a_jump_in_the_derivative_is_found():
    run = fz.simulate(plant_of(lambda t, x, u, p: 1 if x[0] < 0.3 else 3), duration=1)
    assert run["a"][-1] == pytest.approx(0.3 + 0.7 * 3, abs=1e-7)


@pytest.mark.parametrize(
    ("derivative", "expected"),
    [(lambda t, x, u, p: 7 * t**6, 2**7), (lambda t, x, u, p: t >= 1, 1)],
)
def test_a_state_can_leave_zero_gently_or_at_once(derivative, expected):
    run = fz.simulate(plant_of(derivative), duration=2)
    assert run["a"][-1] == pytest.approx(expected, rel=1e-9)


def test_dry_friction_stops_a_mass():
    plant = plant_of(lambda t, x, u, p: [x[1], -2 * np.sign(x[1])], 2, dt=0.1)
    run = fz.simulate(plant, initial={"b": 0.9}, duration=1)
    assert (run["a"][-1], run["b"][-1]) == pytest.approx((0.9**2 / 4, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("derivative", "time"), [(lambda t, x, u, p: x**2 / 1.2, 1), (lambda t, x, u, p: -1e9 * x, 0)]
)
def test_what_cannot_be_integrated_fails(derivative, time):
    run = fz.simulate(plant_of(derivative), initial={"a": 1})
    assert "cannot be integrated" in run.reason
    assert run.lasted == time
