import pickle

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import fuzzyctl as fz
from fuzzyctl.study.arena import Arena


def test_rows_are_the_episodes_that_simulate_gives(compare, lag):
    study = compare({"mine": "mine.rules", "nn": "mlp", "p": lambda x: -x}, seed=3, noise=0.1)
    for row in study.values():
        runs = fz.simulate(lag, row.model, episodes=40, seed=3, noise=0.1, record=False)
        assert np.array_equal(row.cost, runs.cost)
        assert np.array_equal(row.failed, runs.failed)
    assert study["nn"].costs.shape == (2, 40)
    assert study["nn"].steps <= 30_000
    assert study["nn"].reads == ["x"]
    assert study.difference("mine", "p").winner == "p"


def test_lqr_costs_what_riccati_says_and_fuzzy_is_told_that_it_lost(compare, lag):
    study = compare(["mine.rules", "lqr"])
    starts = fz.simulate(lag, episodes=40)["x"][:, 0]
    (weight,) = solve_discrete_are([[0.9]], [[0.5]], [[1]], [[0.1]])
    assert study["lqr"].cost == pytest.approx(weight * starts**2)
    assert study.verdict.startswith("lqr is best on lag.\nmine loses to lqr.")


def test_the_same_law_twice_is_a_tie(compare):
    study = compare({"a": lambda x: -0.3 * x, "b": lambda x: -0.1 * x - 0.2 * x}, negligible=0)
    assert study.summary()["best"] in (["a", "b"], ["b", "a"])


def test_failing_at_once_ranks_last(lag):
    plant = lag.replace(fails=lambda u: u > 4)
    study = fz.compare(plant, {"quits": lambda x: 5.0, "poor": lambda x: -5.0}, sweeps=False)
    rows = study.summary()["controllers"]
    assert list(rows) == ["poor", "quits"]
    assert rows["quits"]["cost"]["mean"] > study["poor"].cost.max()


def test_a_crash_or_an_impossible_design_gets_a_row(compare):
    def crashes(x):
        raise RuntimeError("out of cheese")

    study = compare({"a": crashes, "b": "pid", "c": lambda speed: 0, "d": "mine.rules"})
    assert "out of cheese" in study["a"].error
    assert "reference" in study["b"].error
    assert "speed" in study["c"].error
    assert study.summary()["best"] == ["d"]
    assert "a has no results" in repr(study)
    with pytest.raises(fz.FuzzyctlError, match="out of cheese"):
        study["a"].cost.mean()


def test_a_sweep_finds_where_the_loop_goes_unstable(compare):
    # x' = (0.9 − gain) x is stable up to a gain of 1.9.
    study = compare({"p": lambda x: -x}, sweeps={"gain": [3, 0.5, 1.5, 4]})
    sweep = study.summary()["controllers"]["p"]["sweeps"]["gain"]
    assert sweep["holds"] == [True, True, False, False]
    assert sweep["failure_rate"] == [0, 0, 1, 1]


def test_an_uncertain_parameter_is_swept_as_if_the_plant_had_that_value(lag):
    plant = lag.replace(uncertainty={"gain": 0.2})
    study = fz.compare(plant, {"p": lambda x: -x}, episodes=20, sweeps={"gain": [0.25, 1]})
    runs = [fz.simulate(lag.with_params(gain=k), lambda x: -x, episodes=20) for k in (0.25, 1)]
    assert study["p"].swept["gain"].median_cost == pytest.approx([np.median(x.cost) for x in runs])


def test_tuning_leaves_the_count_of_parameters_as_it_was():
    entries = {"given": "tank", "tuned": {"use": "tank", "tune": True}}
    study = fz.compare("tank", entries, seeds=1, episodes=2, budget=300_000, sweeps=False)
    assert study["tuned"].parameters == study["given"].parameters == 14


def test_step_metrics_are_those_of_a_first_order_lag(lag):
    plant = lag.replace(cost=None, duration=8)
    hold = {"hold": lambda reference: 0.2 * reference}
    study = fz.compare(plant, hold, initial={"x": 0}, reference=1, sweeps=False)
    metrics = study.summary()["controllers"]["hold"]["metrics"]
    assert metrics["x settling time (s)"]["mean"] == pytest.approx(0.1 * 38)  # 0.9³⁸ < 2%
    assert metrics["u effort, RMS"]["mean"] == pytest.approx(0.2)
    assert "one episode" in study.verdict


def test_training_does_not_meet_the_test(lag):
    small = {"seeds": 2, "budget": 30_000, "sweeps": False}
    listed = fz.compare(lag, ["mlp"], initial={"x": [-1, 0.2, 0.5]}, **small)
    assert listed.plan.arena.for_training.initial == {"x": (-1, 0.5)}
    assert listed["mlp"].replay(1)["x"][0] == 0.2
    fixed = lag.replace(initial={"x": 1}, uncertainty={"gain": 0.1})
    assert len(set(fz.compare(fixed, ["mlp"], episodes=9, **small)["mlp"].cost)) == 9


@pytest.mark.parametrize(
    "scenario",
    [
        {"initial": {"x": 1}},
        {"initial": {"x": [1, 1]}, "noise": 0, "uncertainty": {"gain": 0}},
        {"initial": {"x": (0, 0)}, "reference": 1},
        {"initial": {}, "reference": fz.step(0, 1, at=1), "cost": "ise"},
        {"initial": {}, "reference": fz.sine(1, period=1)},
        {"initial": {}, "disturbance": {"u": fz.step(0, 1, at=1)}},
    ],
)
def test_with_nothing_random_neither_training_nor_selection_meets_the_test(lag, scenario):
    arena = Arena.of(lag, fz.Scenario(**scenario), 0, None, trains=True)
    test = arena.run(None, None)
    chosen_on = arena.validation(None, None).cost
    assert test.episodes == 1
    assert len(set(chosen_on)) == len(chosen_on) and test.cost[0] not in chosen_on


def test_tuning_and_design_train_on_the_same_unforeseen_steps(compare, monkeypatch):
    met = []

    def spy(search, *_):
        met.append(search.task.conditions[0].references["x"])

    monkeypatch.setattr("fuzzyctl.control.search.Search.run", spy)
    follower = fz.parse("param gain = 1\noutput u [-5, 5]\n  from gain * error")
    for controller in ({"use": follower, "tune": True}, "mlp"):
        met.clear()
        (row,) = compare([controller], reference=fz.step(0, 1, at=1), seeds=1).values()
        assert row.error is None
        assert set(met) == {fz.random_steps(-0.1, 1.1, hold=1.05)}


def test_a_plant_needs_a_cost(lag):
    with pytest.raises(fz.FuzzyctlError, match="no cost"):
        fz.compare(lag.replace(cost=None), ["mine.rules"])


def test_a_study_survives_pickle(compare):
    study = compare(["mine.rules", "lqr"], sweeps={"delay": [0, 0.1]})
    summary = study.summary()
    copied = pickle.loads(pickle.dumps(study))
    assert copied.summary() == summary
    assert copied["lqr"].replay(3).cost == pytest.approx(study["lqr"].cost[3])
