import control as ct
import numpy as np
import pytest
from scipy import signal

import fuzzyctl as fz


@pytest.mark.parametrize("late", [0, 0.13])
@pytest.mark.parametrize("cause", ["delay", "dead_time"])
def test_direct_feedthrough_gives_the_true_step_response(late, cause):
    top, bottom = [3, -1, 4], [2, 3, 5]
    plant = fz.transfer_function(top, bottom, dt=0.1, dead_time=late * (cause == "dead_time"))
    run = fz.simulate(plant, lambda: 1, delay=late * (cause == "delay"), params={"gain": 2})
    since = run.time - late
    expected = [signal.step((top, bottom), T=[0, t])[1][1] if t > 0 else 0 for t in since[:40]]
    assert run["y"][:40] == pytest.approx(2 * np.array(expected), abs=1e-8)


def test_direct_feedthrough_passes_on_the_input_that_is_still_held():
    plant = fz.state_space(0, [[1, 0]], [[1], [0]], [[0, 2], [3, 0]], dt=1)
    run = fz.simulate(plant, lambda t: {"u1": t + 1, "u2": -1}, duration=3)
    assert run["y1"] == pytest.approx([0, 1 - 2, 3 - 2, 6 - 2])
    assert run["y2"] == pytest.approx([0, 3, 6, 9])


def test_a_bare_initial_value_is_that_of_the_one_measured_state():
    assert fz.simulate(fz.transfer_function(1, [1, 2, 1], dt=1), initial=3)["y"][0] == 3


def test_a_stiff_plant_is_stepped_exactly():
    run = fz.simulate(fz.transfer_function(1e9, np.poly([-1, -1e9]), dt=0.5), lambda: 1, duration=5)
    assert run["y"] == pytest.approx(1 - np.exp(-run.time), abs=1e-7)


@pytest.mark.parametrize("cause", ["delay", "dead_time"])
@pytest.mark.parametrize("late", [0, 1, 3])
def test_discrete_feedthrough_is_python_controls(late, cause):
    top, bottom = [0.4, -0.1, 0.2], [1, -0.5, 0.3]
    plant = fz.transfer_function(
        top, bottom, dt=1, discrete=True, dead_time=late * (cause == "dead_time")
    )
    scenario = fz.Scenario(delay=late * (cause == "delay"), reference=fz.sine(1, 7), duration=30)
    system = ct.tf(top, bottom, 1) / ct.tf("z") ** late
    run = fz.simulate(plant, lambda reference: reference, scenario)
    assert run["y"] == pytest.approx(ct.forced_response(system, run.time, run["reference"]).outputs)
    if late:  # so the loop is not algebraic
        run = fz.simulate(plant, lambda error: 0.8 * error, scenario)
        expected = ct.forced_response(ct.feedback(0.8 * system), run.time, run["reference"])
        assert run["y"] == pytest.approx(expected.outputs)


@pytest.mark.parametrize("kind", ["update", "derivative"])
def test_an_output_function_may_read_an_input(kind):
    plant = fz.Plant(
        **{kind: lambda t, x, u, p: [0 * x[0]]},
        states=["x"],
        inputs={"u": (0, 3)},
        outputs={"y": lambda x, u: x + u**2},
        dt=1,
    )
    run = fz.simulate(plant, lambda t, y: t + 1, duration=4)
    assert run.read["y"].tolist() == [0, 1, 4, 9, 9]
    assert run["y"].tolist() == ([1, 4, 9, 9, 9] if kind == "update" else [0, 1, 4, 9, 9])
    linear = fz.linearise(plant, u=2)
    assert (linear.A.shape, linear.D.item()) == ((1, 1), pytest.approx(4))


@pytest.mark.parametrize("delay", [0, 0.1, 0.25])
@pytest.mark.parametrize("discrete", [False, True])
def test_designs_and_margins_know_of_feedthrough(discrete, delay):
    plant = fz.state_space(0.6 if discrete else -2, 1, 1, 0.5, discrete=discrete, dt=0.1)
    scenario = fz.Scenario(reference=1, delay=delay, duration=20)
    run = fz.simulate(plant, "lqr", scenario, params={"gain": 1.2})
    assert run["y"][-1] == pytest.approx(1, abs=1e-4)
    # The gain at which the linear model reaches -1 is where the simulated loop turns unstable.
    response = fz.linearise(plant).response(np.linspace(1, 10 * np.pi, 20_000), delay / 0.1).ravel()
    crossings = np.append(np.diff(np.sign(response.imag)) != 0, True)
    limit = -1 / response.real[crossings].min()
    for share in (0.97, 1.03):
        y = fz.simulate(plant, fz.PID(share * limit), scenario, duration=400)["y"]
        assert (np.ptp(y[-20:]) < 1e-3) == (share < 1)
