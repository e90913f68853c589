"""Worked examples from Kecman (2001) and Jang (1997): a test for each case in textbook.json."""

import json
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import fuzzyctl as fz
from fuzzyctl.learn import RBF, Adaline, Perceptron, SupportVectorClassifier
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.learn.selection import orthogonal_least_squares
from fuzzyctl.neural.radial import Radial

CASES = {c["id"]: c for c in json.loads(Path(__file__).with_name("textbook.json").read_text())}


class Case:
    def __init__(self, name):
        self.case = CASES[name]

    def __getitem__(self, key):
        return np.array(self.case["inputs"][key])

    def expected(self, key):
        return np.array(self.case["expected"][key])

    def check(self, **found):
        for key, value in found.items():
            tolerance = self.case["tolerance"]
            tolerance = tolerance[key] if isinstance(tolerance, dict) else tolerance
            np.testing.assert_allclose(value, self.expected(key), 0, tolerance, err_msg=key)


@pytest.fixture
def case(request):
    return Case(request.node.originalname.removeprefix("test_"))


def design(centres, basis, width):
    column = np.reshape(centres, (-1, 1)).astype(float)
    return Radial(len(column), basis, bias=False).network("x", "y", column, width).design(column)


def interpolate(x, y, basis, width):
    return RBF(x, basis=basis, width=width, penalty=0, fit_intercept=False).fit(x[:, None], y)


def hard_margin(case, kernel, **settings):
    """The machine's scores, and the multiplier of each row."""
    X, y = case["X"], case["y"]
    fitted = SupportVectorClassifier(kernel, C=math.inf, scale=False, **settings).fit(X, y)
    assert fitted.model_.predict(X).tolist() == y.tolist()
    scores = fitted.model_.scores
    vectors = scores.parameters[scores.weight_count :].reshape(-1, X.shape[1])
    places = (X[:, None] == vectors).all(axis=2)
    return scores, y * (places @ scores.weights[0, :-1]), places


def test_every_case_has_a_test():
    assert {f"test_{name}" for name in CASES} <= set(globals())


def test_polynomial_fit(case):
    for degree in (5, 3):
        fitted = Adaline().fit(case["x"][:, None] ** np.arange(1, degree + 1), case["y"])
        case.check(**{f"degree{degree}_w1_to_w{degree}_then_w0": fitted.model_.parameters})


def test_spline_rbf_interpolation(case):
    for basis in ("linear", "cubic"):
        case.check(**{f"w_{basis}": interpolate(case["x"], case["y"], basis, 1).model_.weights[0]})


def test_svm_hard_margin_1d(case):
    scores, alpha, _ = hard_margin(case, "linear")
    slope = scores(1) - scores(0)
    case.check(w=[slope], b=scores(0), alpha=alpha, margin=2 / abs(slope))
    case.check(support_x=case["X"][alpha > 0, 0])


def test_svm_hard_margin_2d(case):
    scores, alpha, _ = hard_margin(case, "linear")
    b = scores(0, 0)
    case.check(w=[scores(1, 0) - b, scores(0, 1) - b], b=b, alpha=alpha)
    case.check(n_support=scores.hidden.vectors)
    least_squares = Adaline().fit(case["X"], case["y"]).model_.parameters
    case.check(least_squares_w_b_scaled_to_b5=5 * least_squares / least_squares[-1])


def test_svm_xor_gaussian(case):
    scores, alpha, places = hard_margin(case, "gaussian", gamma=2)
    kernels = scores.design(case["X"])[:, :-1] @ places.T
    case.check(H=kernels * np.outer(case["y"], case["y"]), alpha=alpha)
    case.check(decision_at_X=scores.predict(case["X"]), b_if_bias_is_fitted=scores.weights[0, -1])


def test_svm_xor_polynomial(case):
    scores, alpha, places = hard_margin(case, "polynomial", gamma=1, degree=2)
    kernels = scores.design(case["X"])[:, :-1] @ places.T
    case.check(H=kernels * np.outer(case["y"], case["y"]), alpha_if_bias_is_fitted=alpha)
    case.check(decision_at_X=scores.predict(case["X"]), b_if_bias_is_fitted=scores.weights[0, -1])


def test_perceptron_first_step(case):
    unit = Perceptron(initial=case["W1"])
    unit.partial_fit([case["x"][:2]], [case["d"].argmax()], classes=[0, 1, 2])
    weights = unit.model_.scores.weights
    case.check(W2=weights, dW=weights - case["W1"])


def test_perceptron_converged(case):
    unit = Perceptron(initial=case["W1"]).fit(case["X_with_bias"][:, :2], case["D"].argmax(axis=1))
    case.check(W=unit.model_.scores.weights, epochs_including_clean_pass=len(unit.history_))


def test_xor_two_layer_threshold(case):
    def fire(rows, targets, weights, threshold):
        unit = Perceptron(initial=[*weights, -threshold]).fit(rows, targets)
        assert unit.coef_.tolist() == [list(weights)]  # the book's weights make no mistake
        return unit.predict(rows)

    X, gates = case["X"], ([0, 0, 0, 1], [0, 1, 1, 1])
    layer = zip(gates, case["hidden_w"], case["hidden_thresholds"], strict=True)
    hidden = np.column_stack([fire(X, *unit) for unit in layer])
    output = fire(hidden, [0, 1, 1, 0], case["output_w"], case["output_threshold"])
    case.check(hidden_first_two=hidden[:2], output=output)


def test_adaline_second_order_id(case):
    u = case["u"]
    y = signal.lsim((case["num"], case["den"]), u, 0.25 * np.arange(len(u)), interp=False)[1]
    X = np.column_stack([u[1:-1], u[:-2], y[1:-1], y[:-2]])
    exact = Adaline(fit_intercept=False).fit(X, y[2:]).coef_
    case.check(noise_free_pinv_weights=exact)
    for method in ("newton", "gradient", "lms", "nlms", "rls"):
        case.check(true_weights=Adaline(method, fit_intercept=False).fit(X, y[2:]).coef_)
    for covariance in (1e4, 1e8, 1e12, 1e15):
        unit = Adaline("rls", covariance=covariance, fit_intercept=False).fit(X, y[2:])
        book = float(case.case["expected"]["rls_max_weight_error"][f"box3.3_P0={covariance:.0e}"])
        assert abs(unit.coef_ - exact).max() < 1.1 * book + 1e-14


def test_rbf_design_matrices(case):
    centres, sigma = case["centres"], case["sigma"]
    case.check(G_linear=design(centres, "linear", 1), G_gauss=design(centres, "gaussian", sigma))
    fitted = interpolate(centres, np.sin(centres), "gaussian", sigma)
    case.check(w_gauss_for_sin=fitted.model_.weights[0])


def test_rbf_width_and_orthogonality(case):
    narrow, wide = (design([0, 1, 2], "gaussian", width) for width in case["sigma_over_spacing"])
    case.check(G_narrow=narrow, G_wide=wide)


def test_ols_greedy_is_suboptimal(case):
    G, y = case["G"], case["y"]

    def error(columns):
        return np.sum((G[:, columns] @ ridge(G[:, columns], y) - y) ** 2)

    columns, shares = orthogonal_least_squares(G, y, 2)
    case.check(ols_columns=columns, error_reduction_ratios=shares, ols_sse=error(columns))
    best = min(map(list, combinations(range(3), 2)), key=error)
    case.check(best_columns=best, best_sse=error(best))


def test_zoh_discretisation(case):
    plant = fz.transfer_function(case["num"], case["den"], dt=2)
    run = fz.simulate(plant, lambda t: np.sin(t) + np.sin(0.3 * t * t), duration=60)
    u, y = run["u"], run["y"]
    X = np.column_stack([u[1:-1], u[:-2], -y[1:-1], -y[:-2]])
    weights = Adaline(fit_intercept=False).fit(X, y[2:]).coef_
    case.check(num_z=[0, *weights[:2]], den_z=[1, *weights[2:]])


def test_rbf_inbetweening(case):
    model = interpolate(case["centres"], case["D"], "gaussian", case["sigma"]).model_
    printed = [0, 2, 4, 5, 6]
    case.check(G=model.design(case["centres"][:, None]), W_cols_0_2_4_5_6=model.weights[printed].T)
    case.check(O_cols_0_2_4_5_6=model.predict(case["new_inputs"][:, None])[:, printed])
