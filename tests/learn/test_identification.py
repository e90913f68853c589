import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import fuzzyctl as fz
from fuzzyctl.learn import MLP, FuzzyRegressor
from fuzzyctl.learn.excitation import prbs, random_steps
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import as_log
from fuzzyctl.learn.identification.runs import Runs
from fuzzyctl.neural.layers import fresh_mlp

DATA = Path(__file__).parents[3] / "shared" / "data"
U, NEW = (random_steps(400, hold=6, seed=seed) for seed in (0, 1))


def second_order(u):
    """Three samples of dead time, about an output of 50."""
    return 50 + lfilter([0, 0, 0, 0, 0.09, 0.08], [1, -1.6, 0.78], u)


def narendra(u):
    y = np.zeros(len(u))
    for k in range(1, len(u)):
        y[k] = y[k - 1] / (1 + y[k - 1] ** 2) + u[k - 1] ** 3
    return y


def miss(plant, system, u=0.9 * NEW):
    y = system(u)
    return np.sqrt(np.mean((plant.simulate(u, initial=y[:10]) - y) ** 2)) / y.std()


@pytest.fixture(scope="module")
def linear():
    times = pd.date_range("2030-01-01", periods=len(U), freq="100ms")
    log = pd.DataFrame({"valve": U, "Level (m)": second_order(U)}, index=times)
    return fz.identify(log["valve"], log[["Level (m)"]], "arx")


@pytest.fixture(scope="module")
def fuzzy():
    return fz.identify(U, narendra(U), lags=1, delay=0, size=5)


def test_lags_dead_time_and_sample_time_are_found(linear):
    assert (linear.lags, linear.delays, linear.dt) == (2, (3,), 0.1)
    assert (linear.inputs, linear.outputs) == (("valve",), ("Level_m",))
    assert linear.limits["valve"] == (U.min(), U.max())
    assert miss(linear, second_order) < 1e-8
    assert next(iter(linear.report.errors)) == "free run, held out"


def test_a_plant_starts_at_rest_and_runs_alike_in_a_closed_loop(linear, fuzzy):
    for plant in (linear, fuzzy):
        (u,), (y,) = plant.inputs, plant.outputs
        assert np.ptp(fz.simulate(plant)[y]) < 1e-7
        run = fz.simulate(plant, lambda t: 0.5 * np.sin(3 * t))
        commands = 0.5 * np.sin(3 * run.time)
        assert run[y] == pytest.approx(plant.simulate(commands), abs=1e-9), u


def test_a_run_that_leaves_the_logged_range_says_so(linear):
    with pytest.warns(fz.FuzzyctlWarning, match="outside the logged range"):
        assert miss(linear, second_order, 3 * NEW) < 1e-8
    with pytest.warns(fz.FuzzyctlWarning, match="'Level_m' reached"):
        fz.simulate(linear.replace(name="copy"), initial={"Level_m": 60})


def test_a_saved_plant_is_the_same_plant(linear, fuzzy, tmp_path):
    for plant in (linear, fuzzy):
        plant.save(tmp_path / "plant.json")
        for loaded in (fz.load_plant(tmp_path / "plant.json"), copy.deepcopy(plant)):
            assert (loaded.dt, loaded.rest, loaded.limits) == (plant.dt, plant.rest, plant.limits)
            assert loaded.simulate(NEW / 2).tolist() == plant.simulate(NEW / 2).tolist()


def test_rules_follow_a_nonlinear_plant(fuzzy, tmp_path):
    assert miss(fuzzy, narendra) < 0.03
    assert str(fuzzy.model.rules[0]).count(" IS ") == 2
    fuzzy.model.save(tmp_path / "plant.rules")
    assert fz.load(tmp_path / "plant.rules")(0.3, 0.5) == pytest.approx(
        0.3 / 1.09 + 0.125, abs=0.02
    )


@pytest.mark.parametrize(
    ("model", "size"), [("mlp", 7), ("rbf", 14), ("svr", None), (FuzzyRegressor(rules=5), None)]
)
def test_any_family_follows_it_one_step_ahead(model, size):
    plant = fz.identify(
        U, narendra(U), model, lags=1, delay=0, size=size, training="series-parallel"
    )
    assert miss(plant, narendra) < 0.1


@pytest.mark.parametrize("model", [FuzzyRegressor(rules=3), MLP(5)], ids=repr)
def test_an_estimators_model_is_trained_on_free_runs(model):
    plant = fz.identify(U, narendra(U), model, lags=1, delay=0)
    assert miss(plant, narendra) < 0.1


def test_parallel_training_escapes_the_bias_of_output_noise():
    u = prbs(1500, hold=4)
    y = second_order(u) + np.random.default_rng(0).normal(0, 0.1, len(u))
    one_step, free = (
        miss(fz.identify(u, y, "linear", lags=2, delay=3, training=how), second_order)
        for how in ("series-parallel", "parallel")
    )
    assert free < 0.02 < 0.1 < one_step


def test_noise_and_a_spike_in_the_initial_samples_start_no_swing():
    def slow(u):
        return lfilter([0, 0.002], [1, -1.968, 0.97], u)

    random = np.random.default_rng(0)
    u, new = (random_steps(800, hold=60, seed=seed) for seed in (2, 3))
    plant = fz.identify(u, slow(u) + random.normal(0, 0.03, 800), "linear", lags=2, delay=0)
    y = slow(new / 2)[200:]
    initial = y[:20] + random.normal(0, 0.03, 20) + 0.5 * (np.arange(20) == 18)
    assert plant.simulate(new[200:] / 2, initial)[20:] == pytest.approx(y[20:], abs=0.15)


@pytest.mark.filterwarnings("ignore::fuzzyctl.FuzzyctlWarning")
def test_a_model_comes_back_from_beyond_the_logged_range():
    def wiener(u):
        x = lfilter([0, 0, 0.05, 0.05], [1, -1.5, 0.6], u)
        return x + 0.5 * x**2

    u, new = (random_steps(1200, hold=15, seed=seed) for seed in (7, 507))
    noise = np.random.default_rng(7).normal(0, 0.01 * wiener(u).std(), len(u))
    plant = fz.identify(u, wiener(u) + noise, lags=2, delay=1, size=5)
    for inputs in (new, 1.3 * new):
        run = plant.simulate(inputs, wiener(inputs)[:30])
        assert np.std(run - wiener(inputs)) < 0.3 * wiener(inputs).std()


@pytest.mark.skipif(not DATA.exists(), reason="needs the buck converter's logs")
def test_a_buck_converter_is_followed_on_a_log_that_was_never_seen():
    seen, new = (pd.read_csv(DATA / f"buck_{name}.csv") for name in ("id", "valid"))
    run = fz.identify(seen["input"], seen["y"], lags=3).simulate(new["input"], new["y"][:10])
    assert np.sqrt(np.mean((run - new["y"]) ** 2)) <= 0.28


def test_several_inputs_and_outputs_with_their_own_delays():
    def system(u):
        first = lfilter([0, 0.3], [1, -0.7], u[:, 0])
        second = lfilter([0, 1], [1, -0.5], 0.2 * first + lfilter([0] * 6 + [1], 1, u[:, 1]))
        return np.column_stack([first, second])

    u = np.column_stack([U, NEW])
    plant = fz.identify(u, system(u), "linear")
    assert (plant.lags, plant.delays) == (1, (0, 6))
    assert miss(plant, system, 0.8 * u[::-1]) < 1e-8
    run = fz.simulate(plant, lambda t: {"u1": np.sin(t) / 2, "u2": np.cos(t) / 2})
    expected = plant.simulate(np.column_stack([np.sin(run.time), np.cos(run.time)]) / 2)
    assert run["y2"] == pytest.approx(expected[:, 1], abs=1e-9)


def test_a_series_is_forecast():
    wave = 3 + np.sin(0.3 * np.arange(230))
    assert fz.identify(y=wave[:200], model="arx").forecast(30) == pytest.approx(
        wave[200:], abs=1e-6
    )


def test_the_slopes_of_a_run_match_finite_differences(monkeypatch):
    monkeypatch.setattr("fuzzyctl.learn.identification.free_run._BLOCK", 7)
    log, lags = as_log(U[:40], np.column_stack([NEW[:40], U[40:80]]), None, None), Lags(2, (1,))
    model = fresh_mlp(*(dict.fromkeys(n, (-1, 1)) for n in (lags.names(log), log.outputs)), [2])
    code, runs = FreeRun(model, 2, np.array([[-9.0, 9]] * 2)), Runs.of(log, lags, 15)
    at = 3 * model.parameters
    blocks = code.slopes(at, code.run(at, runs.X, runs.restarts)[1], runs.restarts)
    slopes = np.concatenate([block for _, block in blocks])
    for i, step in enumerate(1e-6 * np.eye(len(at) + 4)):
        shift = np.zeros_like(runs.X)
        shift[0, :4] = step[-4:]
        up, down = (
            code.run(at + s * step[:-4], runs.X + s * shift, runs.restarts) for s in (1, -1)
        )
        change = up[0] - down[0]
        assert slopes[..., i] == pytest.approx(change / 2e-6, abs=1e-7)


def test_ctrl_c_keeps_the_best_model_so_far():
    def press(candidate):
        if candidate.validation < 1e-6:
            raise KeyboardInterrupt

    plant = fz.identify(U, second_order(U), delay=3, progress=press)
    assert plant.report.interrupted
    assert miss(plant, second_order) < 1e-6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"u": U[1:]}, "the inputs have 399 samples, but the outputs have 400"),
        ({"u": np.where(np.arange(400) == 7, np.nan, U)}, "'u' is nan at sample 7"),
        ({"u": 0 * U}, "'u' never changes"),
        ({"y": NEW * (np.arange(400) > 350)}, "'y' never changes in the first 320 samples"),
        ({"model": "fuzy"}, "did you mean 'fuzzy'"),
        ({"lags": 100}, "needs 500 samples"),
        ({"time": np.delete(np.arange(401), 9)}, "sample 9: there is a gap"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.identify(**{"u": U, "y": NEW} | arguments)
