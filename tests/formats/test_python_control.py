import math

import control as ct
import numpy as np
import pytest

import fuzzyctl as fz


def open_loop(plant, **scenario):
    return fz.simulate(plant, lambda: 1.0, **scenario)


@pytest.mark.parametrize(
    "system",
    [ct.tf([1, 2], [1, 1, 3]), ct.tf([1], [50, 1]), ct.tf([0.5], [1, -0.8], dt=0.2)],
    ids=["fast", "slow", "discrete"],
)
def test_a_linear_system_has_its_own_step_response_and_time_to_settle(system):
    run = open_loop(system)
    assert run["y"] == pytest.approx(ct.step_response(system, run.time).outputs, abs=1e-8)
    assert run["y"][-1] == pytest.approx(ct.dcgain(system), rel=1e-3)


def test_options_name_and_limit_the_signals():
    plant = fz.load_plant(ct.tf(1, [1, 1]), dt=0.5, inputs={"gas": (0, 0.5)}, outputs=["v"], gain=4)
    assert open_loop(plant, duration=30)["v"][-1] == pytest.approx(2)


def test_a_nonlinear_system_is_compiled_with_its_outputs_and_parameters():
    system = ct.nlsys(
        lambda t, x, u, p: np.array([x[1], u[0] - p["g"] * math.sin(x[0]) - x[1]]),
        lambda t, x, u, p: np.array([p["length"] * np.sin(x[0])]),
        states=2,
        inputs=["torque"],
        outputs=["height"],
        params={"g": 4.0, "length": 2.0},
    )
    run = open_loop(fz.load_plant(system, dt=0.1, g=3.0), duration=5, params={"length": 5.0})
    expected = ct.input_output_response(
        system, run.time, 1.0, params={"g": 3.0, "length": 5.0}, solve_ivp_kwargs={"rtol": 1e-10}
    )
    assert run["height"] == pytest.approx(expected.outputs, abs=1e-5)


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
def test_an_interconnected_system_serves_too():
    cube = ct.nlsys(None, lambda t, x, u, p: 2 * u**3, inputs=1, outputs=1)
    run = open_loop(fz.load_plant(ct.ss(-1, 1, 1, 0) * cube, dt=0.1), duration=1)
    assert run["y"] == pytest.approx(2 * (1 - np.exp(-run.time)), abs=1e-8)


@pytest.mark.parametrize("passed", [lambda u: 2 * u, lambda u: 1.0 if u > 0.9 else 0.0])
def test_a_nonlinear_system_may_have_direct_feedthrough(passed):
    system = ct.nlsys(
        lambda t, x, u, p: x / 2 + u,
        lambda t, x, u, p: x + passed(u[0]),
        states=1,
        inputs=1,
        outputs=1,
        dt=1,
    )
    run = open_loop(system, duration=9)
    assert run["y"] == pytest.approx(ct.input_output_response(system, run.time, 1.0).outputs)


def test_a_system_goes_wherever_a_plant_does(tmp_path):
    path = tmp_path / "lag.py"
    path.write_text("import control\nplant = control.tf(2, [1, 3, 1])\n")
    assert fz.simulate(path, "lqr", reference=1)["y"][-1] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        (ct.tf([1, 1, 1], [1, 2]), {}, "no state-space form"),
        (ct.tf(3, 1), {}, "needs states"),
        (ct.tf(1, [1, 0.5], dt=0.1), {"dt": 0.2}, "its own, 0.1"),
        (ct.tf(1, [1, 1]), {"outputs": ["a", "b"]}, "1 outputs"),
    ],
)
def test_systems_that_cannot_serve_are_refused(system, options, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.load_plant(system, **options)


def test_a_rule_file_becomes_a_static_system():
    system = fz.to_control("braking")
    assert system.input_labels == ["speed", "distance"]
    assert system.output(0, [], [70, 30]) == pytest.approx([fz.load("braking")(70, 30)])


def test_a_model_with_state_closes_the_same_loop_in_python_control():
    plant, pid = ct.c2d(ct.ss(ct.tf(1, [1, 2, 1])), 0.1), fz.PID(2, 1, 0.5)
    run = fz.simulate(plant, pid, reference=1, duration=8)
    loop = ct.feedback(plant * fz.to_control(pid, dt=0.1), 1)
    assert ct.input_output_response(loop, run.time, 1.0).outputs == pytest.approx(run["y"])
