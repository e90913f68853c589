import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import fuzzyctl as fz
from fuzzyctl.compiler.loops import copy
from fuzzyctl.learn import Adaline, Perceptron
from fuzzyctl.learn.online import LMS, NLMS, RLS
from fuzzyctl.neural.radial import fresh_rbf


def noisy_plane(rows, inputs, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, inputs))
    return X, X @ np.arange(inputs) + random.normal(size=rows)


def rls(forgetting, **options):
    return Adaline("rls", forgetting=forgetting, fit_intercept=False, **options)


@pytest.mark.parametrize("inputs", [3, 12])
@pytest.mark.parametrize("method", ["lms", "nlms"])
def test_lms_follows_its_formula(method, inputs):
    X, y = noisy_plane(50, inputs)
    w = np.zeros(inputs)
    for x, d in zip(X, y, strict=True):
        w += 0.03 * (d - w @ x) * x / (x @ x if method == "nlms" else 1)
    unit = Adaline(method, rate=0.03, fit_intercept=False).partial_fit(X[:20], y[:20])
    assert unit.partial_fit(X[20:], y[20:]).coef_ == pytest.approx(w, abs=1e-12)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from([2, 12]), st.sampled_from([0.9, 1.0]), st.integers(0, 99))
def test_rls_is_weighted_least_squares(inputs, forgetting, seed):
    X, y = noisy_plane(60, inputs, seed)
    weight = forgetting ** (np.arange(60)[::-1] / 2)
    expected = np.linalg.lstsq(X * weight[:, None], y * weight)[0]
    assert rls(forgetting).partial_fit(X, y).coef_ == pytest.approx(expected, abs=1e-8)


def test_rls_over_many_blocks_of_rows_is_least_squares():
    X, y = noisy_plane(300_000, 9)
    assert rls(1).partial_fit(X, y).coef_ == pytest.approx(np.linalg.lstsq(X, y)[0], abs=1e-9)


@pytest.mark.parametrize("idle", [0, 500, 7000])
def test_rls_does_not_wind_up_while_idle(idle):
    X = np.vstack([np.zeros((idle, 2)), np.tile(np.eye(2), (50, 1))])
    assert rls(0.9).partial_fit(X, X @ [3, -2]).coef_ == pytest.approx([3, -2])


@pytest.mark.parametrize("row", [[1.0, 0.0, 0.0], [1.0, 1.0, 1.0], [3e5, 0.1, -7e3]])
def test_rls_goes_on_forgetting_under_a_constant_input(row):
    X = np.tile(row, (100_000, 1))
    unit = rls(0.9).partial_fit(X, np.full(len(X), 2.0)).partial_fit(X[:300], np.full(300, 5.0))
    assert unit.predict([row]) == pytest.approx(5)
    X = noisy_plane(500, 3)[0] * np.maximum(np.abs(row), 1)
    assert unit.partial_fit(X, X @ [1, 2, 3]).coef_ == pytest.approx([1, 2, 3], rel=1e-6)


def test_partial_fit_learns_from_tiny_inputs_that_start_at_rest():
    rows = np.random.default_rng(0).normal(size=(12, 2)) * [1e-9, 1e3]
    rows[:3] = 0
    whole, by_rows = Adaline("rls").partial_fit(rows, rows @ [2e9, 1e-3] + 1), Adaline("rls")
    for row in rows:
        by_rows.partial_fit([row], [row @ [2e9, 1e-3] + 1])
    for unit in (whole, by_rows):
        assert unit.coef_ == pytest.approx([2e9, 1e-3], rel=1e-6)


def test_partial_fit_goes_on_from_a_batch_fit():
    X, y = noisy_plane(80, 3)
    continued = Adaline().fit(X[:40], y[:40]).partial_fit(X[40:], y[40:])
    assert continued.model_.parameters == pytest.approx(Adaline().fit(X, y).model_.parameters)


def test_divergence_is_an_error_that_loses_nothing():
    X, y = noisy_plane(500, 3)
    unit = Adaline("lms", rate=0.01).partial_fit(X, y)
    before = unit.coef_
    with pytest.raises(fz.FuzzyctlError, match="lower the rate"):
        unit.partial_fit(1e3 * X, y)
    assert unit.partial_fit(X, y).coef_ == pytest.approx(before, abs=0.05)


class Adaptive(fz.Model):
    """Learns d from x as it goes, and gives its error."""

    def __init__(self, rule):
        super().__init__(["x", "d"], ["error"])
        self.rule, self.network = rule, fresh_rbf({"x": (-3, 3)}, {"d": (-1, 1)}, 11)

    def initial_state(self):
        return self.rule.start(self.network.feature_count), copy(self.network.parameters)

    def formula(self, state, inputs, parameters, dt):
        features = self.network.features(inputs[:1], state[1])
        error = inputs[1] - self.network.weigh(features, state[1])[0]
        return self.rule.update(*state, features, [error]), [error]


@pytest.mark.parametrize("rule", [LMS(0.2), NLMS(), RLS(0.99)])
def test_a_rule_adapts_a_network_alike_in_machine_code_and_in_python(rule):
    x = np.random.default_rng(0).uniform(-3, 3, 600)
    model, rows = Adaptive(rule), np.column_stack([x, np.sin(x)])
    errors = model.predict(rows, dt=1)
    assert abs(errors[-50:]).mean() < 0.02
    state = model.initial_state()
    for row, compiled in zip(rows[:20], errors, strict=False):
        state, (error,) = model.step(state, row, 1)
        assert error == pytest.approx(compiled, abs=1e-7)


@pytest.mark.parametrize(
    "estimator",
    [Adaline("rls"), Adaline("nlms"), Adaline("lms", rate=0.05), Perceptron()],
    ids=repr,
)
def test_one_row_at_a_time_equals_all_at_once(estimator):
    X, y = noisy_plane(30, 3)
    y = np.sign(y) if isinstance(estimator, Perceptron) else y
    first = np.argsort(y)[[0, -1]]
    by_rows, whole = (clone(estimator).partial_fit(X[first], y[first]) for _ in range(2))
    for k in range(30):
        by_rows.partial_fit(X[k : k + 1], y[k : k + 1])
        if k == 10:
            early = by_rows.model_, by_rows.model_.parameters.copy()
            for bad in ([[1, np.nan, 2]], [[1, np.inf, 2]], [[1.0, 2.0]], [["a", "b", "c"]], 3.0):
                with pytest.raises(fz.FuzzyctlError):
                    by_rows.partial_fit(bad, y[:1])
        if k == 20:
            by_rows = pickle.loads(pickle.dumps(by_rows))
    assert by_rows.coef_ == pytest.approx(whole.partial_fit(X, y).coef_)
    assert early[0].parameters.tolist() == early[1].tolist()


def test_a_rate_that_changes_between_rows_is_followed():
    unit, weight = Adaline("lms", fit_intercept=False), 0.0
    for rate in (0.5, 0.5, 0.1, 0.1, 0.3):
        weight += rate * (4 - weight)
        assert unit.set_params(rate=rate).partial_fit([[1]], [4]).coef_ == pytest.approx([weight])


@pytest.mark.parametrize(
    "estimator", [Adaline("lms"), Adaline("nlms"), Adaline(forgetting=0.98), Perceptron()], ids=repr
)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_the_quick_way_for_one_row_gives_every_digit_and_check_of_the_usual_way(estimator):
    X, y = noisy_plane(40, 11)
    y = np.sign(y) if isinstance(estimator, Perceptron) else y
    quick, usual = (clone(estimator).partial_fit(X[:20] / 9, y[:20]) for _ in range(2))
    for row, target in zip(X[:, np.newaxis], y[:, np.newaxis], strict=True):
        quick.partial_fit(row, target)
        usual = pickle.loads(pickle.dumps(usual)).partial_fit(row, target)  # a copy has no stream
    for bad in (np.matrix(X[:1]), X[:1] * np.nan, X[:1] * np.inf, X[:1] + 1j):
        for target in (-1.0, 1.0):
            with pytest.raises(fz.FuzzyctlError):
                quick.partial_fit(bad, [target])
    assert quick.coef_.tolist() == usual.coef_.tolist()
    assert [step.training for step in quick.history_] == [step.training for step in usual.history_]
