import math
from functools import cache

import numpy as np
import pytest
from c_tools import Exported
from scipy import signal

import fuzzyctl as fz
from fuzzyctl.control.neural import SCHEMES
from fuzzyctl.learn import MLP, RBF

WAVES = fz.sine(0.6, period=37) + fz.sine(0.4, period=13)
FAULT = {"reference": WAVES, "params": {"gain": fz.step(1, 0.7, at=50)}, "duration": 500}


@cache
def designed(plant, scheme="backthrough", **options):
    return fz.design(plant, scheme, pole=0, **options)


def rms(values):
    return np.sqrt(np.mean(values**2))


def lag(**changes):
    """y⁺ = 0.5 y + 2 u."""
    given = {"states": ["y"], "inputs": {"u": (-2, 2)}, "params": {"gain": 1.0}, "dt": 1}
    return fz.Plant(lambda t, x, u, p: 0.5 * x + 2 * p["gain"] * u, **given | changes)


LAG = lag()


@pytest.mark.parametrize(
    ("plant", "most"), [("narendra", 0.03), ("nonmonotonic", 0.02), ("tangent", 0.002)]
)
def test_backthrough_tracks_new_references(plant, most):
    for reference in (WAVES, fz.square(0, -0.9, 30), fz.random_steps(-1, 1, 7)):
        assert rms(fz.simulate(plant, designed(plant), reference=reference)["error"][1:]) < most


def test_adaptation_cuts_the_error_of_a_halving_gain_to_a_third():
    plant = fz.load_plant("narendra").replace(inputs={"u": (-1.6, 1.6)})
    halving = {"params": {"gain": fz.ramp(1, 0.5, end=500)}, "duration": 500}
    controller = fz.design(plant, "backthrough")
    adapting, fixed = (fz.simulate(plant, c, **halving) for c in (controller, controller.frozen()))
    assert rms(adapting["error"][-100:]) < rms(fixed["error"][-100:]) / 3


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_long_idle_spell_brings_no_burst(noise):
    def errors(idle):
        step = fz.step(0.7, -1.2, at=idle)
        run = fz.simulate(
            "narendra", designed("narendra"), reference=step, duration=idle + 99, noise=noise
        )
        return abs(run["error"][1:])

    long, short = errors(100_000), errors(100)
    assert long[:-100].max() < 1e-3 + 5 * noise
    assert long[-100:].max() < short[-100:].max() + 1e-3 + 2 * noise


def test_an_idle_loop_still_rejects_a_load():
    load = {"u": fz.step(0, 0.1, at=200)}
    run = fz.simulate(LAG, designed(LAG), reference=1, disturbance=load, duration=400)
    assert abs(run["error"][-1]) < 1e-6


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_finds_the_inverse_of_a_linear_plant(scheme):
    run = fz.simulate(LAG, designed(LAG, scheme), **FAULT)
    exact = (run["reference"][1:] - 0.5 * run["y"][:-1]) / 2
    assert run["u"][:49] == pytest.approx(exact[:49], abs=1e-8)
    gain = 1 if scheme == "inverse" else 0.7
    assert run["u"][-51:-1] == pytest.approx(exact[-50:] / gain, abs=0.01)


@pytest.mark.parametrize("family", ["adaline", "fuzzy", "mlp", "rbf", "svr"])
def test_each_family_adapts_and_is_saved_whole(family, tmp_path):
    controller = designed("tangent", "distal", model=family, inverse_model="mlp", samples=300)
    run = fz.simulate("tangent", controller, **FAULT)
    fixed = fz.simulate("tangent", controller.frozen(), **FAULT)
    assert rms(run["error"][-100:]) < rms(fixed["error"][-100:]) / 3
    run.adapted.save(tmp_path / "adapted.json")
    kept, loaded = (
        fz.simulate("tangent", each, **FAULT)["u"]
        for each in (run.adapted, fz.load(tmp_path / "adapted.json"))
    )
    assert loaded == pytest.approx(kept, abs=1e-9)


def test_recorded_weights_follow_the_coefficients_of_the_plant():
    run = fz.simulate(LAG, designed(LAG), **FAULT)
    network = run.controller.parts["forward"].network
    weights = run.weights["forward"]
    assert weights.shape == (501, 3)
    assert weights[40, :2] / network.scaling.spread == pytest.approx([-0.5, 2], abs=1e-8)
    assert weights[-1, :2] / network.scaling.spread == pytest.approx([-0.5, 1.4], abs=1e-3)
    assert np.array_equal(weights[-1], run.adapted.parts["forward"].network.weights[0])


def test_a_long_run_keeps_a_bounded_number_of_moments():
    runs = fz.simulate(LAG, designed(LAG), episodes=3, noise=0.01, **FAULT | {"duration": 7777})
    history = runs[2].weights
    assert 500 < len(history["time"]) == len(history["forward"]) <= 1000
    assert history["time"][-1] == 7777
    adapted = runs[2].adapted.parts["forward"].network
    assert np.array_equal(history["forward"][-1], adapted.weights[0])
    with pytest.raises(fz.FuzzyctlError, match=r"runs\[0\]"):
        _ = runs.adapted
    with pytest.raises(fz.FuzzyctlError, match="does not adapt"):
        _ = fz.simulate(LAG, designed(LAG).frozen(), reference=1).weights


def test_it_adapts_alike_in_a_loop_of_your_own_and_in_c(tmp_path):
    controller = designed("tangent", "backthrough2", model=MLP(6))
    run = fz.simulate("tangent", controller, **FAULT | {"duration": 150})
    rows = np.column_stack([run.read[name] for name in controller.inputs])
    step = controller.start()
    assert [step(*row) for row in rows] == pytest.approx(run["u"], abs=1e-9)
    controller.save(tmp_path / "neural.c")
    statuses, commands = Exported(tmp_path / "neural.c").run(rows)
    assert not statuses.any()
    assert commands[:, 0] == pytest.approx(run["u"], abs=1e-6)


def test_order_and_delay_are_found_for_a_plant_of_your_own():
    def update(t, x, u, params):
        return [x[0] + 0.1 * x[1], x[1] + 0.1 * (u[0] - x[1] - 3 * math.sin(x[0]))]

    plant = fz.Plant(update, states=["a", "rate"], outputs=["a"], inputs={"u": (-5, 5)}, dt=0.1)
    run = fz.simulate(plant, "backthrough", reference=fz.sine(0.8, 10), duration=20)
    assert run.controller.lags == (2, 2)
    assert abs(run["a"][31:] - run["reference"][30:-1]).max() < 0.005


def test_a_dead_time_only_makes_the_output_late():
    run = fz.simulate(lag(dead_time=2), "backthrough", reference=WAVES, delay=1, duration=60)
    assert run["y"][4:] == pytest.approx(run["reference"][1:-3], abs=1e-6)


def test_an_unstable_plant_with_a_stable_inverse_is_controlled():
    plant = fz.Plant(lambda t, x, u, p: 1.5 * x + u, states=["y"], inputs={"u": (-3, 3)}, dt=1)
    assert abs(fz.simulate(plant, "backthrough", reference=WAVES)["error"]).max() < 1e-6


def test_a_pole_leaves_that_share_of_the_error():
    run = fz.simulate(LAG, designed(LAG).replace(pole=0.6), reference=1, duration=9)
    assert run["error"] == pytest.approx(0.6 ** np.arange(10))


@pytest.mark.parametrize("scheme", ["inverse", "backthrough"])
def test_an_unstable_inverse_is_refused_with_its_zero(scheme):
    numerator, _, _ = signal.cont2discrete(([1, -1], [1, 2, 1]), 0.1)
    zero = abs(np.roots(numerator[0, 1:])).max()
    with pytest.raises(fz.FuzzyctlError, match=f"inverse .* is unstable.* {zero:.3g}"):
        fz.design(fz.transfer_function([1, -1], [1, 2, 1], dt=0.1), scheme)


def test_a_nonlinear_plant_with_an_unstable_inverse_is_refused():
    def update(t, x, u, params):
        return [0.5 * math.sin(x[0]) + u[0] + 2 * x[1], u[0]]

    plant = fz.Plant(update, states=["y", "last"], outputs=["y"], inputs={"u": (-1, 1)}, dt=1)
    with pytest.raises(fz.FuzzyctlError, match="unstable"):
        fz.design(plant, "distal")


def test_a_barely_stable_inverse_is_accepted():
    assert rms(fz.simulate("nonminimum_phase", designed("nonminimum_phase"))["error"]) < 1e-6


@pytest.mark.parametrize(
    ("plant", "options", "message"),
    [
        ("cartpole", {}, "one tracked output.*give a reference"),
        ("coupled_tanks", {}, "has 2 and 2"),
        (lag(params={"gain": 0.0}), {}, "does not move"),
        (lag(inputs=["u"]), {"model": RBF(5)}, "needs limits"),
        (LAG, {"model": "rfb"}, "rbf"),
        (LAG, {"forgetting": 1.5}, "forgetting"),
        (LAG, {"order": 0}, "order"),
        (LAG, {"pole": 1}, "pole"),
        (LAG, {"inverse_model": "mlp"}, "no inverse"),
    ],
)
def test_bad_input_is_refused_with_the_reason(plant, options, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.design(plant, "backthrough", **options)


def test_specialised_learning_follows_a_jacobian_whose_sign_changes():
    def update(t, x, u, params):
        return [x[0] + params["gain"] * math.tanh(4 * x[0] + 4) * u[0]]

    plant = lag(inputs={"u": (-0.5, 0.5)}, ranges={"y": (-3, 3)}).replace(update=update)
    controller = fz.design(plant, "specialised", pole=0)
    for level in (-2, 1):
        waves = {"reference": fz.sine(0.3, 23) + level, "initial": {"y": level}, "duration": 500}
        run = fz.simulate(plant, controller, params={"gain": 0.6}, **waves)
        assert rms(run["error"][-100:]) < 0.05
