import control as ct
import numpy as np
import pytest

import fuzzyctl as fz

A, B = np.array([[0, 1], [2, -0.5]]), np.array([[0], [1.5]])
Q, R, N = np.array([[3, 0.5], [0.5, 1]]), 0.2, np.array([[0.1], [0]])
START = {"x1": 1.0, "x2": -0.5}


def cost(x1, x2, u):
    return 3 * x1**2 + x1 * x2 + x2**2 + 0.2 * u**2 + 0.2 * x1 * u


def unstable(**options):
    return fz.state_space(A, B, **{"dt": 0.1, "cost": cost, "initial": START} | options)


def test_the_linearisation_is_the_textbooks():
    linear = fz.linearise("tank", level=1.44)
    assert linear.u == pytest.approx([0.0424 * 1.2 / 0.1])
    assert (linear.A.item(), linear.B.item()) == pytest.approx((-0.0424 / 1.2, 0.2), rel=1e-12)


def test_a_stiff_plant_is_sampled_exactly():
    linear = fz.linearise(fz.load_plant("seventh_order"))
    poles = np.array([1, 2, 5, 8, 10, 12, 15])
    sampled = ct.c2d(ct.ss(ct.zpk([], -poles, 0.5 * poles.prod())), 1.75)
    frequencies = np.array([0.01, 0.3, 1.5])
    expected = sampled(np.exp(1.75j * frequencies))
    assert linear.response(frequencies)[:, 0, 0] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
def test_a_plant_that_runs_in_python_is_differenced():
    def derivative(t, x, u, params):
        return [u[0] - float(f"{x[0]:.17g}") ** 3]

    linear = fz.linearise(fz.Plant(derivative=derivative, states=["y"], inputs=["u"], dt=1), y=2)
    assert (linear.u.item(), linear.A.item()) == pytest.approx((8, -12))


def test_the_gain_and_the_cost_are_python_controls():
    K, P, _ = ct.dlqr(ct.c2d(ct.ss(A, B, np.eye(2), 0), 0.1), Q, R, N)
    lqr, x = fz.design(unstable(), "lqr"), np.array([*START.values()])
    assert lqr.gain == pytest.approx(K, rel=1e-7)
    assert lqr(*x) == pytest.approx(-(K @ x).item())
    assert fz.simulate(unstable(), lqr).cost == pytest.approx(x @ P @ x)


def test_cartpole_has_the_gain_of_python_controls_linearisation():
    plant = fz.load_plant("cartpole")
    system = ct.nlsys(plant.equations, states=4, inputs=1, outputs=4, params=plant.params, dt=0.02)
    K = ct.dlqr(system.linearize(np.zeros(4), 0), np.diag([1, 0.1, 10, 0.1]), 0.001)[0]
    assert fz.design(plant, "lqr").gain == pytest.approx(K, rel=1e-4)


@pytest.mark.parametrize("dead_time", [0.3, 0.34])
def test_dead_time_is_met_by_the_optimum_of_the_augmented_plant(dead_time):
    def held(seconds):
        return ct.c2d(ct.ss(A, B, np.eye(2), 0), seconds)

    whole, early = held(0.1), held(0.4 - dead_time).B
    a = np.eye(6, k=-1)  # x, and then the last four commands
    a[:3] = np.block([[whole.A, np.zeros((2, 2)), early, whole.B - early], [np.zeros((1, 6))]])
    P = ct.dlqr(a, np.eye(6, 1, k=-2), np.diag([3, 1, 0, 0, 0, 0]), 0.2)[1]
    plant = unstable(dead_time=dead_time, cost=lambda x1, x2, u: 3 * x1**2 + x2**2 + 0.2 * u**2)
    x = np.array([*START.values()])
    assert fz.simulate(plant, "lqr").cost == pytest.approx(x @ P[:2, :2] @ x)


def test_an_observer_finds_what_is_not_measured():
    plant = unstable(outputs=["x1"])
    run = fz.simulate(plant, "lqr")
    assert run.controller.inputs == ("x1",)
    assert run.cost < 1.1 * fz.simulate(unstable(), "lqr").cost


def test_noise_is_filtered():
    noise = {"noise": {"x1": 0.3, "x2": 0.3}, "episodes": 50}
    raw = fz.simulate(unstable(), fz.design(unstable(), "lqr"), **noise)
    assert fz.simulate(unstable(), "lqr", **noise).cost.mean() < 0.7 * raw.cost.mean()


def test_a_regulator_rests_where_the_cost_is_least():
    plant = fz.state_space(-1, 1, dt=0.1, cost=lambda x1, u: (x1 - 3) ** 2 + 0.5 * u**2)
    assert fz.simulate(plant, "lqr")["x1"][-1] == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize("name", ["tank", "room", "dc_motor", "coupled_tanks", "ball_beam"])
def test_no_error_lasts_on_a_plant_that_is_not_the_model(name):
    plant = fz.load_plant(name)
    longer = {"duration": 2 * plant.duration, "uncertainty": True, "episodes": 8}
    runs = fz.simulate(plant, fz.design(plant, "lqr"), **longer)
    for h in plant.tracks:
        assert np.abs(runs[f"{h}_error"][:, -1]).max() < 1e-6 * np.ptp(plant.ranges[h])


@pytest.mark.parametrize("cost", [None, "iae", "ise", "itae"])
def test_costs_that_are_no_quadratic_form_still_give_a_design(cost):
    plant = fz.transfer_function(1, [1, 1, 0], dt=0.1, inputs={"u": (-2, 2)}, cost=cost)
    run = fz.simulate(plant, "lqr", reference=1, disturbance={"u": 0.5})
    assert run["y"][-1] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["cartpole", "room"])
def test_it_is_saved_whole(name, tmp_path):
    lqr = fz.design(name, "lqr")
    lqr.save(tmp_path / "lqr.json")
    assert fz.simulate(name, tmp_path / "lqr.json").cost == fz.simulate(name, lqr).cost


@pytest.mark.parametrize(
    ("plant", "scenario", "message"),
    [
        (fz.state_space([[-1, 0], [0, 1]], B[::-1], dt=1, cost=cost), {}, "no input moves.*'x2'"),
        (fz.state_space(np.eye(2) * [1, 2], [1, 1], [1, 0], dt=1), {}, "no output shows.*'x2'"),
        ("narendra", {}, "no input moves"),
        ("tank", {"reference": 10}, "no point where tank stands still.*level = 10"),
        (fz.state_space(A, B, dt=1), {}, "needs a cost"),
        (fz.transfer_function([1, 0], [1, 2, 1], dt=1), {"reference": 0}, "no lasting effect"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(plant, scenario, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.design(plant, "lqr", **scenario)


def test_a_design_is_tied_to_its_sample_time():
    with pytest.raises(fz.FuzzyctlError, match=r"sample time of 0\.1 s, not 0\.2 s"):
        fz.simulate(fz.load_plant("tank").replace(dt=0.2), fz.design("tank", "lqr"))
