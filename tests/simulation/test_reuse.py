"""A loop's program serves later calls, and never one that it would answer wrongly."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.simulation import programs

GAIN = 1.0


def lag(**options):
    return fz.Plant(
        lambda t, x, u, p: p["pole"] * x + GAIN * u,
        **{"states": ["x"], "inputs": ["u"], "dt": 1, "params": {"pole": 0.5}} | options,
    )


def test_other_numbers_need_no_new_program():
    plant, pid = lag(), fz.PID(0.3, 0.1)
    fz.simulate(plant, pid, reference=1, initial=0, noise=0.1, duration=5)
    misses = programs._shared.cache_info().misses
    run = fz.simulate(lag(), pid, reference=3, initial=2, noise=0.1, duration=90, seed=2**63 + 1)
    assert programs._shared.cache_info().misses == misses
    assert (len(run.time), run["x"][0]) == (91, 2)
    assert run["x"][-20:].mean() == pytest.approx(3, abs=0.1)


def test_a_reused_program_gives_what_a_new_one_does():
    pid = fz.PID(0.3, 0.1)
    usual = {"reference": 1, "duration": 6}
    calls = [
        ({}, {}),
        ({}, {"reference": 4}),
        ({}, {"reference": fz.step(0, 2, at=3)}),
        ({}, {"reference": np.arange(7)}),
        *[({}, {"reference": fz.random_steps(0, high, 2)}) for high in (1, 2)],
        *[({}, {"initial": start}) for start in (1, (0, 1), (0, 2), [1, 2], [3, 4, 5])],
        *[({}, {"delay": 8, "duration": duration}) for duration in (4, 12)],
        *[({}, {"noise": 0.1, "seed": seed}) for seed in (0, 2**32, 2**60, 2**60 + 1)],
        *[({}, {option: x}) for option in ("noise", "rate_limit", "dropout") for x in (0.1, 0.3)],
        *[({}, {"cost": cost}) for cost in ("iae", lambda x: x, lambda u: u)],
        *[({"params": {"pole": pole}}, {"uncertainty": {"pole": 0.1}}) for pole in (0.5, 0.7)],
        *[({"fails": {reason: lambda x: x > 0.5}}, {}) for reason in ("high", "too high")],
        ({"inputs": {"u": (0, 0.1)}}, {}),
        ({"rest": {"x": 1}}, {}),
        ({"dt": 0.5}, {}),
    ]

    def outcome(options, scenario):
        run = fz.simulate(lag(**options), pid, **usual | scenario)
        return run["x"], run.cost, run.reason

    for call, reused in zip(calls, [outcome(*call) for call in calls], strict=True):
        programs._shared.cache_clear()
        np.testing.assert_equal(reused, outcome(*call))


def test_a_changed_global_is_seen(monkeypatch):
    class Constant(fz.Model):
        def formula(self, state, inputs, parameters, dt):
            return state, [GAIN]

    plant, model = lag(), Constant([], ["u"])
    pure = fz.state_space(0, 1, discrete=True, dt=1, states=["x"])
    for gain in (2.0, 3.0):
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert fz.simulate(plant, lambda: 1, duration=1)["x"][1] == gain
        assert fz.simulate(pure, lambda: GAIN, duration=1)["x"][1] == gain
        assert fz.simulate(pure, model, duration=1)["x"][1] == gain


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
def test_a_reused_program_calls_the_functions_of_this_call():
    class Counter:
        def __init__(self, step):
            self.step, self.total = step, 0

        def __call__(self, x):
            self.total += self.step
            return self.total

    def refusing(message):
        def controller(x):
            if x > 1:
                raise RuntimeError(message)
            return 1

        return controller

    for step in (1, 2):
        runs = fz.simulate(lag(), Counter(step), duration=2, episodes=2)
        assert runs["u"].tolist() == [[step, 2 * step, 3 * step]] * 2
        with pytest.raises(fz.FuzzyctlError, match=f"stop {step}"):
            fz.simulate(lag(), refusing(f"stop {step}"))


def test_an_edited_rule_file_is_read_again(tmp_path):
    for level in (1, 2):
        text = f"input x [0, 1]: low, high\noutput u\nIF x IS low THEN u = {level}"
        (tmp_path / "c.rules").write_text(text)
        assert fz.simulate(lag(), tmp_path / "c.rules", duration=1)["u"][0] == level


def test_a_plant_and_its_run_survive_pickling():
    run = pickle.loads(pickle.dumps(fz.simulate(lag(), fz.PID(1), reference=1)))
    assert fz.simulate(run.plant, run.controller, reference=1).cost == run.cost


def test_no_model_is_kept_alive():
    model = fz.PID(0.3)
    fz.simulate(lag(), model, reference=1)
    model = weakref.ref(model)
    gc.collect()
    assert model() is None


@pytest.mark.parametrize("record", [True, False])
def test_leaving_a_valid_range_warns_with_or_without_a_record(record):
    plant = lag(valid={"x": (0, 1)})
    fz.simulate(plant, lambda: 0.5, record=record)
    with pytest.warns(
        fz.FuzzyctlWarning, match="'x' reached -3, outside the valid range of 0 to 1"
    ):
        fz.simulate(plant, lambda: 0.5, initial=[0, -3, 2], record=record)
