import control as ct
import numpy as np
import pytest
from scipy.optimize import minimize

import fuzzyctl as fz

DT = 0.1
LAG = fz.transfer_function(1, [1, 3, 1], dt=DT, duration=20)
REFERENCE = fz.step(0, 1, at=1)


@pytest.mark.parametrize(("b", "c"), [(None, None), (0.6, 0.2)])
def test_the_loop_is_python_controls(b, c):
    kp, ki, kd, n = 3, 1.5, 0.8, 8
    run = fz.simulate(LAG, fz.PID(kp, ki, kd, n=n, b=b, c=c), reference=REFERENCE)
    s = ct.tf([1, -1], [DT, 0], DT)  # backward differences
    integral, derivative = ki / s, kd * s / (1 + s * kd / (n * kp))
    plant = ct.c2d(ct.tf(1, [1, 3, 1]), DT)
    inner = ct.feedback(ct.ss(plant), ct.ss(kp + integral + derivative))
    loop = inner * ct.ss(kp * (b or 1) + integral + (c or 1) * derivative)
    expected = ct.forced_response(loop, run.time, run["reference"]).outputs
    assert run["y"] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_integral_stops_at_the_limit(sign):
    step = fz.PID(sign * 0.5, sign * 1, limits=(-1, 1)).start(dt=DT)
    assert [step(1.0) for _ in range(1000)][-1] == sign
    assert step(0.0) == pytest.approx(sign * 0.5)


def test_it_takes_a_plants_names_limits_and_rest():
    pid = fz.PID([8, 9], 2).for_plant(fz.load_plant("coupled_tanks"))
    assert (pid.inputs, pid.outputs) == (("level1_error", "level2_error"), ("pump1", "pump2"))
    assert pid.start(dt=0.5)(0.0, 5.0) == (0.4, 1.0)
    assert pid.with_params(pump2_ki=3).params["pump2_ki"] == 3
    run = fz.simulate("coupled_tanks", fz.PID(8, 2))
    assert (run["level1"][-1], run["level2"][-1]) == pytest.approx((0.6, 0.7), abs=1e-4)


@pytest.mark.parametrize(
    "pid", [fz.PID(1, 2, 3), fz.PID([1, 2], 3, b=0.5, limits={"u1": (0, None)})], ids=repr
)
def test_it_is_saved_whole(pid, tmp_path):
    pid.save(tmp_path / "pid.json")
    loaded, rows = fz.load(tmp_path / "pid.json"), np.random.default_rng(0).normal(size=(20, 4))
    rows = rows[:, : len(pid.inputs)]
    assert loaded.settings == pid.settings
    assert (loaded.predict(rows, dt=DT) == pid.predict(rows, dt=DT)).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fz.PID(np.nan), "kp is nan"),
        (lambda: fz.PID([1, 2], [1, 2, 3]), "3 loop.*2 values of kp"),
        (lambda: fz.PID(1, limits=(1, 0)), "low to high"),
        (lambda: fz.PID(1).with_params(kpp=2), "did you mean 'kp'"),
        (lambda: fz.simulate("tank", fz.PID([1, 2])), "one loop for each input"),
        (lambda: fz.design("cartpole", "pid"), "tracks none"),
        (lambda: fz.design("ball_beam", "pid", duration=4), "found no PID"),
        (lambda: fz.design("tank", "lqg"), "did you mean 'lqr'"),
        (lambda: fz.simulate("tank", "pdi"), "did you mean 'pid'"),
        (lambda: fz.design("tank", "pid", dealy=1), "did you mean 'delay'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        make()


def test_the_design_is_as_good_as_a_search_from_a_good_start():
    def cost(gains):
        return fz.simulate("second_order", fz.PID(*gains), record=False).cost

    found = minimize(cost, [1, 1, 0.5], method="Nelder-Mead", options={"maxfev": 80})
    assert fz.simulate("second_order", "pid").cost < 1.01 * found.fun


def test_the_design_keeps_a_gain_margin_where_the_cost_would_not():
    plant = fz.transfer_function(-2, [5, 1], dt=0.5, dead_time=2, duration=200, cost="ise")
    pid = fz.design(plant, "pid", reference=REFERENCE)
    run = fz.simulate(plant.with_params(gain=1.45), pid, reference=REFERENCE)
    assert np.abs(run["error"][-50:]).max() < 0.01


def test_a_cost_that_hardly_notices_a_limit_cycle_still_gets_a_margin():
    pid = fz.design("room", "pid")
    greater = pid.with_params(**{name: 1.3 * pid.params[name] for name in ("kp", "ki", "kd")})
    assert np.ptp(fz.simulate("room", greater, duration=16 * 3600)["heater"][-50:]) < 0.01


def test_the_peak_sensitivity_is_python_controls():
    k = fz.design(LAG, "pid", reference=REFERENCE, cost="ise", sensitivity=1.5).params
    s = ct.tf([1, -1], [DT, 0], DT)
    pid = k["kp"] + k["ki"] / s + k["kd"] * s / (1 + s * k["kd"] / (k["n"] * k["kp"]))
    loop = pid * ct.c2d(ct.tf(1, [1, 3, 1]), DT)
    peak = 1 / abs(1 + loop(np.exp(1j * np.geomspace(0.01, np.pi, 2000)))).min()
    assert peak == pytest.approx(1.5, abs=0.02)


def test_the_design_crosses_the_loops_if_the_plant_does():
    crossed = fz.state_space(-np.eye(2), [[0.1, 1], [-1, 0.1]], dt=DT, tracks=["x1", "x2"])
    pid = fz.design(crossed, "pid", duration=10)
    assert pid.settings["loops"] == {"u1": "x2", "u2": "x1"}
    run = fz.simulate(crossed, pid, reference={"x1": 1, "x2": -0.5}, duration=10)
    assert (run["x1"][-1], run["x2"][-1]) == pytest.approx((1, -0.5), abs=0.01)


def test_a_name_is_designed_for_the_scenario_at_hand():
    prompt = fz.design("tank", "pid")
    assert (
        fz.simulate("tank", "pid", delay=2).cost < 0.8 * fz.simulate("tank", prompt, delay=2).cost
    )
