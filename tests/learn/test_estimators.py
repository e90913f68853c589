import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

import fuzzyctl as fz
from fuzzyctl.learn import (
    MLP,
    RBF,
    Adaline,
    MLPClassifier,
    Perceptron,
    RBFClassifier,
    SupportVectorClassifier,
    SupportVectorRegressor,
)
from fuzzyctl.learn.adaline import METHODS

# Pascals against metres: far from 1, and from each other.
UNIT = np.random.default_rng(0).uniform(-1, 1, (400, 2))
X = UNIT * [2e4, 1e-4] + [1e5, 0]
CURVED = 500 + 40 * np.sin(2 * UNIT[:, 0]) * UNIT[:, 1]
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]


@pytest.mark.parametrize(
    "estimator",
    [
        Adaline(),
        Perceptron(epochs=20),
        MLP(3, epochs=10),
        MLPClassifier(3, epochs=10),
        RBF(12, width=10),
        RBFClassifier(12, width=3),
        SupportVectorRegressor(epsilon=0.1),
        SupportVectorClassifier(C=5),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("estimator", "share"),
    [
        (MLP(), 0.005),
        *[(MLP(method=name, epochs=400), 0.1) for name in ("bfgs", "cg", "batch", "online")],
        (RBF(), 0.001),
        *[(RBF(30, selection=name), 0.01) for name in ("kmeans", "grid")],
        (RBF(selection="lp", width=[2e4, 1e-4], tolerance=0.1), 0.02),
        (RBF(4, normalised=True, linear=True, tune=True), 0.02),
        (SupportVectorRegressor(), 0.02),
    ],
    ids=repr,
)
def test_raw_units_fit_well_on_unseen_rows(estimator, share):
    model = estimator.fit(X[:300], CURVED[:300]).model_
    assert np.sqrt(np.mean((model.predict(X[300:]) - CURVED[300:]) ** 2)) < share * CURVED.std()


@pytest.mark.parametrize("method", METHODS)
def test_each_adaline_method_finds_a_plane_in_raw_units(method):
    unit = Adaline(method).fit(X, np.column_stack([X @ [1e-3, 2e5] + 7, -X[:, 0]]))
    assert unit.coef_[0] == pytest.approx([1e-3, 2e5])
    assert unit.intercept_ == pytest.approx([7, 0], abs=1e-6)


@pytest.mark.parametrize(
    "estimator", [*map(Adaline, METHODS), MLP(), RBF(), SupportVectorRegressor()], ids=repr
)
@pytest.mark.parametrize("other", ["constant", "duplicate"])
def test_constant_and_duplicate_columns(estimator, other):
    x = np.linspace(0, 1, 40)
    rows = np.column_stack([x, np.full(40, 3.0) if other == "constant" else x])
    model = estimator.fit(rows, 2 * x + 1).model_
    tolerance = 1e-9 if isinstance(estimator, Adaline) else 3e-3
    assert model(0.5, 3 if other == "constant" else 0.5) == pytest.approx(2, abs=tolerance)


def test_an_mlp_does_not_fit_noise_or_idle_inputs():
    random = np.random.default_rng(1)
    rows = random.normal(size=(400, 6))
    truth = np.tanh(2 * rows[:, 0])
    fitted = MLP().fit(rows[:200], truth[:200] + random.normal(0, 0.3, 200))
    assert np.std(fitted.predict(rows[200:]) - truth[200:]) < 0.12


@pytest.mark.parametrize("estimator", [MLP(), RBF(), SupportVectorRegressor()], ids=repr)
def test_fast_wiggles_are_not_taken_for_noise(estimator):
    x, y = UNIT[:, :1], np.sin(20 * UNIT[:, 0])
    assert np.std(estimator.fit(x[:250], y[:250]).predict(x[250:]) - y[250:]) < 0.05


def test_regularisation_equals_scipys():
    rows, y = UNIT[:30], CURVED[:30]
    ours = RBF(selection="all", width=0.5, penalty=0.1, fit_intercept=False).fit(rows, y)
    peer = RBFInterpolator(rows, y, kernel="gaussian", epsilon=2**0.5, smoothing=0.1, degree=-1)
    assert ours.predict(UNIT[30:]) == pytest.approx(peer(UNIT[30:]))


@pytest.mark.parametrize("estimator", [MLPClassifier(), RBFClassifier(), SupportVectorClassifier()])
def test_classifiers(estimator):
    assert clone(estimator).fit(*XOR).model_.predict(XOR[0]).tolist() == XOR[1]
    rows, kinds = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[kinds]
    assert estimator.fit(rows[::2], names[::2]).score(rows[1::2], names[1::2]) > 0.9


def test_names_come_from_frames_or_keywords():
    frame = pd.DataFrame({"p": X[:, 0], "gap": X[:, 1], "force": CURVED})
    model = Adaline().fit(frame[["p", "gap"]], frame["force"]).model_
    assert (model.inputs, model.outputs) == (("p", "gap"), ("force",))
    assert model.ranges["gap"] == (X[:, 1].min(), X[:, 1].max())
    assert Adaline().fit(X, X, outputs=["a", "b"]).model_(x1=1e5, x2=0) == pytest.approx((1e5, 0))


@pytest.mark.parametrize("estimator", [MLP(), RBF(), SupportVectorRegressor(), Adaline("lms")])
def test_ctrl_c_keeps_the_best_model_so_far(estimator):
    def interrupt(step, done):
        assert 0 <= done <= 1
        if len(estimator.history_) == 5:
            raise KeyboardInterrupt

    y = CURVED + 100 * UNIT[:, 0]
    estimator.fit(X, y, progress=interrupt)
    assert estimator.interrupted_
    best = min(estimator.history_, key=lambda step: step.error)
    assert np.std(estimator.predict(X) - y) == pytest.approx(best.training, rel=0.3)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Adaline("rsl"), "did you mean 'rls'"),
        (Adaline("rls", forgetting=1.5), "forgetting must be"),
        (Adaline("gradient", rate=1), "diverges here"),
        (MLP(activation="tan"), "did you mean 'tanh'"),
        (MLP((4, 0)), "whole number of neurons"),
        (MLP((50_000, 50_000)), "over the limit"),
        (MLP(method="batch", rate=1e3), "lower the rate"),
        (RBF(basis="gauss"), "did you mean 'gaussian'"),
        (RBF(width="auto"), "width must be"),
        (RBF(width=[1, 2, 3]), "width must be"),
        (RBF([[1, 2, 3]]), "each centre needs 2"),
        (SupportVectorRegressor(C=-1), "C must be"),
    ],
)
def test_bad_settings(estimator, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        estimator.fit(X, CURVED)


def test_bad_data():
    with pytest.raises(fz.FuzzyctlError, match="'x2' is NaN in row 1"):
        Adaline().fit([[1, 2], [3, np.nan]], [1, 2])
    with pytest.raises(fz.FuzzyctlError, match="'kmeans' or 'ols'"):
        RBF(selection="grid").fit(np.eye(20), np.arange(20))
    with pytest.raises(fz.FuzzyctlError, match="no hard margin"):
        SupportVectorClassifier("linear", C=np.inf).fit(*XOR)


def test_a_table_too_wide_for_a_covariance_is_refused():
    X = np.eye(3, 200_000)
    for fit in (Adaline().fit, Adaline("rls").fit, Adaline().partial_fit):
        with pytest.raises(fz.FuzzyctlError, match="200,001 weights"):
            fit(X, X[:, 0])


def test_an_rbf_network_keeps_its_digits_in_single_precision():
    fitted = RBF().fit(X, CURVED)
    terms = fitted.model_.design(X).astype("f4") * fitted.model_.weights.astype("f4")
    assert terms.sum(axis=1) == pytest.approx(fitted.predict(X), abs=2e-4 * CURVED.std())
