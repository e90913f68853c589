import math
import warnings

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.compiler.buffers import add_at, load, zeros
from fuzzyctl.compiler.derivatives import value_and_gradient
from fuzzyctl.compiler.program import Program
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode

GAPPED = """
input x [0, 10]
  low = triangle(-1, 0, 3)
output u [0, 1]
IF x IS low THEN u = 1
"""


def integrator(**options):
    given = {"states": ["x"], "inputs": ["u"], "dt": 0.1, "duration": 2} | options
    return fz.Plant(derivative=lambda t, x, u, params: u[0], **given)


def lag(gain=1.0, **options):
    given = {"states": ["y"], "inputs": {"u": (-1, 1)}, "dt": 0.5, "duration": 20} | options
    return fz.Plant(lambda t, x, u, params: 0.8 * x + 0.2 * gain * u, **given)


class Tally(fz.Model):
    """Commands -gain · x, and keeps a count and a sum."""

    def __init__(self, gain=1.0):
        super().__init__(["x"], ["u"], [gain], inner=["count"])

    def initial_state(self):
        return 0.0, zeros(2)

    def formula(self, state, inputs, parameters, dt):
        count, sums = state
        return (count + 1, add_at(sums, 1, inputs[0])), [-load(parameters, 0) * inputs[0], count]


def test_a_pulse_of_one_sample_is_felt_whole():
    run = fz.simulate(integrator(), lambda t: 10 if t == 10 else 0, duration=20)
    assert run.time[[3, 100, -1]].tolist() == [0.3, 10, 20]
    assert run["x"][[100, 101, -1]] == pytest.approx([0, 1, 1], abs=1e-14)
    assert run.cost is None


def test_tracking_signals_match_a_loop_by_hand():
    def controller(error, error_rate, y_error_integral, next_reference):
        return 0.3 * error + 0.05 * error_rate + 0.1 * y_error_integral + 0.01 * next_reference

    run = fz.simulate(lag(), controller, reference=lambda t: 0.2 + 0.01 * t)
    y, integral, last, cost, before = 0.0, 0.0, 0.2, 0.0, 0.0
    for k, t in enumerate(run.time):
        error = 0.2 + 0.01 * t - y
        integral += 0.5 * error
        u = controller(error, (error - last) / 0.5, integral, 0.205 + 0.01 * t)
        found = [run[name][k] for name in ("y", "u", "error", "error_integral")]
        assert found == pytest.approx([y, u, error, integral], abs=1e-14)
        cost += (k < 40) * ((error / 0.405) ** 2 + 0.01 * ((u - before) / 2) ** 2)
        y, last, before = 0.8 * y + 0.2 * u, error, u
    assert run.cost == pytest.approx(cost)
    assert "default" in run.cost_description


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["function", "rules", "python"])
def test_the_integral_does_not_wind_up_whichever_way_the_plant_acts(sign, kind):
    calls = []

    def counting(error, error_integral):
        calls.append(1)
        return sign * (error + 0.5 * error_integral)

    controller = {
        "function": lambda error, error_integral: sign * (error + 0.5 * error_integral),
        "python": counting,
        "rules": fz.parse(
            "input error [-9, 9]\n any = points((-9, 1), (9, 1))\ninput error_integral [-9, 9]\n"
            " any = points((-9, 1), (9, 1))\noutput u [-1, 1]\n"
            f"IF error IS any THEN u = {sign} * (error + 0.5 * error_integral)"
        ),
    }[kind]
    with warnings.catch_warnings(action="ignore"):
        run = fz.simulate(lag(sign), controller, reference=fz.step(3, 0.5, at=100), duration=140)
    assert run["error_integral"].max() < 2
    assert abs(run["u"][200]) < 1
    assert run["y"][-1] == pytest.approx(0.5, abs=1e-3)
    assert len(calls) == (281 if kind == "python" else 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_integral_does_not_wind_up_in_a_controller_that_is_flat_far_away(sign):
    def fading(error, error_integral):
        return sign * (error + 0.5 * error_integral * math.exp(-((error_integral / 50) ** 2)))

    run = fz.simulate(lag(sign), fading, reference=fz.step(3, 0.5, at=100), duration=140)
    assert run["error_integral"].max() < 2
    assert run["y"][-1] == pytest.approx(0.5, abs=1e-3)


def test_the_integral_lifts_a_command_that_starts_below_its_limit():
    plant = lag(inputs={"u": (1, 5)})
    run = fz.simulate(plant, lambda error_integral: 0.1 * error_integral, reference=3, duration=200)
    assert run["y"][-1] == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize(("cost", "expected"), [("iae", 4), ("ISE", 8), ("itae", 3.8)])
def test_named_costs(cost, expected):
    assert fz.simulate(integrator(), reference=2, cost=cost).cost == pytest.approx(expected)


def test_several_inputs_and_outputs_are_wired_by_name():
    plant = fz.Plant(
        lambda t, x, u, params: u,
        states=["a", "b"],
        inputs={"p": (-9, 9), "q": (0, 1)},
        outputs={"b": "b", "double": lambda a, scale: scale * a},
        params={"scale": 2},
        dt=1,
        cost=lambda q, a, scale: q + scale * a,
    )
    run = fz.simulate(
        plant,
        lambda e, *, double, gain=3: {"Q": gain, "first": e + double},
        wire={"e": "b_error", "first": "p"},
        reference={"b": 2},
        duration=2,
    )
    assert (run["a"].tolist(), run["b"].tolist()) == ([0, 2, 5], [0, 1, 1])
    assert run.cost == 1 + 1 + 2 * 2


def test_an_episode_fails_where_no_rule_fires_and_the_others_go_on():
    runs = fz.simulate(integrator(), fz.parse(GAPPED), initial={"x": [0.0, 2.55, 7.0]})
    assert runs.failed.tolist() == [False, True, True]
    assert runs.lasted.tolist() == [2, 0.5, 0]
    assert "no rule" in runs[1].reason
    assert runs["x"][0, -1] == pytest.approx(2)
    assert np.isnan(runs["x"]).sum(axis=1).tolist() == [0, 15, 20]


@pytest.mark.parametrize(
    ("update", "controller", "reason", "time"),
    [
        (lambda t, x, u, p: x * 1e8, None, "'x' diverged", 4),
        (lambda t, x, u, p: math.sqrt(x[0]) - 1.5, None, "undefined", 2),
        (lambda t, x, u, p: x - 1, lambda x: 1 / x, "controller's 'u' is not", 1),
    ],
)
def test_failures_have_a_time_and_a_reason(update, controller, reason, time):
    plant = fz.Plant(update, states=["x"], inputs=["u"], dt=1, initial={"x": 1})
    run = fz.simulate(plant, controller)
    assert reason in run.reason
    assert run.lasted == time


def test_a_stateful_controller_runs_in_python_once_a_sample():
    seen = []

    def controller(x):
        seen.append(x)
        return -x

    with pytest.warns(fz.FuzzyctlWarning, match="seen.append") as notes:
        run = fz.simulate(integrator(), controller, initial={"x": 1})
    assert notes[0].filename == __file__
    assert seen == run["x"].tolist()
    assert seen == pytest.approx(0.9 ** np.arange(21))


def test_an_object_with_state_is_reset_for_each_episode():
    class Ramp:
        def __init__(self):
            self.reset()

        def reset(self):
            self.value = 0

        def __call__(self):
            self.value += 1
            return self.value

    with pytest.warns(fz.FuzzyctlWarning):
        runs = fz.simulate(integrator(), Ramp(), episodes=2, duration=0.2)
    assert runs["u"].tolist() == [[1, 2, 3]] * 2


def test_an_untraceable_plant_gives_the_same_answer():
    times = []

    def update(t, x, u, params):
        times.append(t)
        return 0.8 * x + 0.2 * u

    options = {"reference": 0.5, "noise": 0.1, "dropout": 0.2}
    with pytest.warns(fz.FuzzyctlWarning):
        slow = fz.simulate(lag().replace(update=update), lambda error: error, **options)
    assert slow["y"] == pytest.approx(fz.simulate(lag(), lambda error: error, **options)["y"])
    assert times == slow.time[:-1].tolist()


def test_draws_depend_on_the_seed_and_the_episode_alone(monkeypatch):
    options = {"seed": 5, "noise": {"angle": 0.01}, "dropout": 0.1, "jitter": 0.03, "duration": 1}
    monkeypatch.setenv("FUZZYCTL_THREADS", "1")
    runs = fz.simulate("cartpole", episodes=1001, **options)
    monkeypatch.setenv("FUZZYCTL_THREADS", "3")
    assert (fz.simulate("cartpole", episodes=1001, record=False, **options).cost == runs.cost).all()
    assert (fz.simulate("cartpole", episode=777, **options)["force"] == runs[777]["force"]).all()
    assert len(np.unique(runs["angle"][:, 0])) == 1001
    assert np.abs(runs["angle"][:, 0]).max() == pytest.approx(0.05, rel=0.01)
    assert fz.simulate("cartpole", **options | {"seed": 6}).cost not in runs.cost


def test_a_run_returns_inner_signals_and_the_final_state():
    runs = fz.simulate(integrator(), Tally(), initial={"x": np.arange(11.0)})
    count, sums = runs[3].controller_state
    assert count == 21
    assert sums == pytest.approx([0, runs["x"][3].sum()])
    assert runs["count"][5].tolist() == list(range(21))
    assert runs.controller_state[1].shape == (11, 2)


def test_episodes_can_each_have_their_own_controller_parameters():
    loop = ClosedLoop(integrator(initial={"x": 1}, cost=lambda x: x), Tally())
    program = Program(
        lambda gain: Episode(loop, Draws(0, 0), parameters=gain).run().cost, records=1
    )
    gains = np.array([[1.0], [2.0], [5.0]])
    expected = (1 - (1 - 0.1 * gains[:, 0]) ** 20) / (0.1 * gains[:, 0])
    assert program.run(3, buffers=[gains])[0] == pytest.approx(expected)


@pytest.mark.parametrize("timing", [{}, {"jitter": 0.25, "dropout": 0.2, "noise": 0.1}])
@pytest.mark.parametrize("discrete", [True, False])
def test_the_cost_has_a_gradient_through_the_loop(timing, discrete):
    plant = fz.state_space(-0.5, 1, states=["x"], dt=0.1, dead_time=0.1, discrete=discrete)
    scenario = fz.Scenario(initial={"x": 1}, reference=0, duration=2, **timing)
    loop = ClosedLoop(plant, Tally(), scenario)

    def cost_and_slope(gain):
        cost = Episode(loop, Draws(0, 0), parameters=gain).run().cost
        cost, slopes = value_and_gradient(cost, gain, sizes=1)
        return cost, load(slopes, 0)

    gains = 0.3 + np.array([[-1e-5], [0], [1e-5]])
    costs, slopes = Program(cost_and_slope, records=1).run(3, buffers=[gains])
    assert slopes[1] == pytest.approx((costs[2] - costs[0]) / 2e-5, rel=1e-6)
    assert slopes[1] != 0


def test_letter_case_does_not_matter_in_a_scenario():
    assert fz.simulate(integrator(), initial={"X": 3})["X"][0] == 3
    with pytest.raises(fz.FuzzyctlError, match="named twice"):
        fz.simulate(integrator(), initial={"X": 3, "x": 1})
