from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV
from sklearn.utils.estimator_checks import check_estimator

import fuzzyctl as fz
from fuzzyctl.learn import FuzzyRegressor
from fuzzyctl.learn.fuzzy.features import as_network, as_rules

MACKEY_GLASS = Path(__file__).parents[3] / "shared/data/mackey_glass.csv"
RANDOM = np.random.default_rng(0)
X, FRESH = RANDOM.uniform([0, 1000], [4, 1002], (2, 300, 2))
MINE = """\
# My own rules.
inference mamdani
input heat [0, 4]: cold, mild, hot
input load [1000, 1002]: light, heavy
output fan [0, 10]
  slow = triangle(0, 2, 5)
  half = triangle(2, 5, 8)  # keep this
  fast = triangle(5, 8, 10)
IF heat IS cold THEN fan IS slow
IF heat IS mild AND load IS light THEN fan IS half
IF heat IS hot OR load IS heavy THEN fan IS fast
"""


def surface(rows):
    return 50 * np.sin(1.5 * rows[:, 0]) * (rows[:, 1] - 1000.5) + 300


def error(estimator, rows, targets):
    return np.sqrt(np.mean((estimator.predict(rows) - targets) ** 2))


@pytest.mark.parametrize(
    ("settings", "target"), [({"rules": 16}, 0.00075), ({"terms": 2, "shape": "bell"}, 0.0015)]
)
@pytest.mark.skipif(not MACKEY_GLASS.exists(), reason="needs the Mackey-Glass table")
def test_mackey_glass(settings, target):
    rows = np.loadtxt(MACKEY_GLASS, delimiter=",", skiprows=1, usecols=range(1, 6))
    fitted = FuzzyRegressor(**settings).fit(rows[:500, :4], rows[:500, 4])
    assert len(fitted.model_.rules) == 16
    assert error(fitted, rows[500:, :4], rows[500:, 4]) < target


@pytest.mark.parametrize("start", ["kmeans", "cmeans", "ols", "lp"])
def test_each_start_gives_a_file_with_ordered_terms(start, tmp_path):
    fitted = FuzzyRegressor(rules=6, start=start).fit(X, surface(X))
    assert error(fitted, FRESH, surface(FRESH)) < 0.01 * surface(X).std()
    fitted.model_.save(tmp_path / "fit.rules")
    loaded = fz.load(tmp_path / "fit.rules")
    assert (loaded.predict(FRESH) == fitted.predict(FRESH)).all()
    centres = [term.arguments[0].value for term in loaded.base.variable["x1"].terms]
    assert centres == sorted(centres)


@pytest.mark.parametrize("method", ["varpro", "hybrid", "backprop", "rls", "genetic"])
def test_each_method_leaves_a_linear_fit_far_behind(method):
    fitted = FuzzyRegressor(terms=3, method=method).fit(X, surface(X))
    assert error(fitted, FRESH, surface(FRESH)) < 0.1 * surface(X).std()


def test_recursive_least_squares_finds_the_conclusions_of_a_table():
    text = "input x [0, 4]: a, b, c\noutput y\n" + "IF x IS {} THEN y = {}\n" * 3
    start = fz.parse(text.format("a", 0, "b", 0, "c", 0))
    targets = np.interp(X[:, 0], [0, 2, 4], [1, -2, 5])
    model = FuzzyRegressor(start=start, method="rls").fit(X[:, :1], targets).model_
    assert [r.conclusions[0].value.value for r in model.rules] == pytest.approx([1, -2, 5], 1e-4)


def test_triangles_stay_ordered_and_cover_the_range_however_long_they_train():
    x = np.linspace(0, 1, 200)[:, np.newaxis]
    settings = {"shape": "triangle", "conclusions": "constant", "epochs": 500, "validation": 0}
    model = FuzzyRegressor(terms=5, **settings).fit(x, 1.0 * (x[:, 0] > 0.93)).model_
    for term in model.base.variable["x"].terms[1:]:
        assert all(a.value < b.value for a, b in pairwise(term.arguments))
    assert model.strengths({"x": np.linspace(0, 1, 5001)}).sum(axis=0) == pytest.approx(1)
    assert [model(0.9), model(0.96)] == pytest.approx([0, 1], abs=0.01)


def test_a_mamdani_file_is_tuned_in_place_with_columns_in_any_order(tmp_path):
    start, teacher = fz.parse(MINE), fz.parse(MINE.replace(" 8", " 6.5"))
    table, targets = pd.DataFrame({"Load": X[:, 1], "heat": X[:, 0]}), teacher.predict(X)
    fitted = FuzzyRegressor(start=start, frozen=["load", "fan.slow"]).fit(table, targets)
    assert error(fitted, table, targets) < 0.2 * np.std(start.predict(X) - targets)
    fitted.model_.save(tmp_path / "tuned.rules")
    text = (tmp_path / "tuned.rules").read_text()
    for kept in ("# My own", "]: light, heavy", "slow = triangle(0, 2, 5)", "# keep this"):
        assert kept in text


def test_constant_and_duplicate_columns_fit_well():
    x = np.linspace(0, 1, 30)
    rows = np.column_stack([x, np.full(30, 3.0), x])
    for settings in ({}, {"rules": 3}, {"terms": 2}):
        model = FuzzyRegressor(**settings).fit(rows, 2 * x + 1).model_
        assert model(0.5, 3, 0.5) == pytest.approx(2, abs=1e-6)


def test_several_outputs_share_their_rules():
    def both(rows):
        return np.column_stack([surface(rows), 1e-6 * rows[:, 0] ** 2])

    misses = FuzzyRegressor(rules=6).fit(X, both(X)).predict(FRESH) - both(FRESH)
    assert (misses.std(axis=0) < 0.02 * both(X).std(axis=0)).all()


def test_noise_is_not_fitted():
    rows, targets = load_diabetes(return_X_y=True)
    fitted, ridge = (e.fit(rows[:150], targets[:150]) for e in (FuzzyRegressor(rules=4), RidgeCV()))
    assert error(fitted, rows[150:], targets[150:]) < 1.05 * error(ridge, rows[150:], targets[150:])


def test_far_from_the_data_the_output_stays_near_it():
    far = FuzzyRegressor(rules=6).fit(X, surface(X)).predict(RANDOM.normal(0, 1e6, (50, 2)))
    assert abs(far - 300).max() < 1.1 * np.ptp(surface(X))


def test_ctrl_c_keeps_the_best_rules_so_far():
    def interrupt(step, done):
        if done > 0.05:
            raise KeyboardInterrupt

    fitted = FuzzyRegressor(rules=6).fit(X, surface(X), progress=interrupt)
    assert fitted.interrupted_
    assert error(fitted, FRESH, surface(FRESH)) < 0.2 * fitted.history_[0].validation


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"terms": 5}, r"390,625 rules.*clustering instead, such as with rules=\d"),
        ({"rules": 1000}, "at most 160 rules"),
        ({"rules": 4, "terms": 2}, "only one"),
        ({"rules": 4, "shape": "triangle"}, "would leave holes"),
        ({"method": "hybird"}, "did you mean 'hybrid'"),
        ({"start": fz.parse(MINE)}, "a column for each input: heat, load"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        FuzzyRegressor(**settings).fit(RANDOM.random((100, 8)), np.arange(100.0))


def test_it_is_a_scikit_learn_estimator():
    check_estimator(FuzzyRegressor(rules=2, epochs=3), on_skip=None)


@pytest.mark.parametrize("settings", [{"rules": 6}, {"terms": 3, "shape": "triangle"}])
def test_rules_become_a_network_that_is_linear_in_their_conclusions(settings):
    model = FuzzyRegressor(**settings).fit(X, surface(X)).model_
    network = as_network(model)
    assert network.design(FRESH) @ network.weights[0] == pytest.approx(model.predict(FRESH))
    adapted = network.with_weights(0.9 * network.weights + 1)
    assert as_rules(adapted).predict(FRESH) == pytest.approx(adapted.predict(FRESH))
    with pytest.raises(fz.FuzzyctlError, match="must be additive"):
        as_network(fz.parse(MINE))


def test_more_rules_are_tried_where_a_few_all_fail():
    x = np.random.default_rng(11).uniform(-1, 1, (1080, 1))
    y = np.sin(14 * x[:, 0]) * x[:, 0]
    assert FuzzyRegressor().fit(x[:80], y[:80]).score(x[80:], y[80:]) > 0.9
