import numpy as np
import pytest
from sklearn.linear_model import Ridge

from fuzzyctl.learn.least_squares import ridge, validated_ridge
from fuzzyctl.learn.objective import Objective
from fuzzyctl.learn.selection import linear_programming, orthogonal_least_squares
from fuzzyctl.neural.layers import fresh_mlp
from fuzzyctl.neural.radial import fresh_rbf

RANDOM = np.random.default_rng(0)
DESIGN, TARGETS = RANDOM.normal(size=(45, 12)), RANDOM.normal(size=(45, 2))
INPUTS, OUTPUTS = dict.fromkeys("ab", (-1, 1)), dict.fromkeys("yz", (-1, 1))


@pytest.mark.parametrize("penalty", [0, 1e-12, 3])
def test_ridge_equals_scikit_learns(penalty):
    peer = Ridge(penalty, fit_intercept=False).fit(DESIGN, TARGETS)
    assert ridge(DESIGN, TARGETS, penalty) == pytest.approx(peer.coef_.T)


def test_held_out_residuals_are_those_of_refitting():
    fit = validated_ridge(DESIGN, TARGETS)
    weights = ridge(DESIGN[1:], TARGETS[1:], fit.penalty)
    assert fit.held_out[0] == pytest.approx(TARGETS[0] - DESIGN[0] @ weights)


def test_both_selections_find_the_columns_that_made_the_target():
    target = DESIGN[:, [7, 2, 9]] @ [9, -4, 1]
    assert orthogonal_least_squares(DESIGN, target, 12)[0] == [7, 2, 9]
    assert linear_programming(DESIGN, target, 0.0)[:3] == [7, 2, 9]
    assert len(linear_programming(DESIGN, target, 4.0)) <= 4


@pytest.mark.parametrize(
    "network",
    [fresh_mlp(INPUTS, OUTPUTS, (9, 3)), fresh_rbf(INPUTS, OUTPUTS, normalised=True, linear=True)],
)
def test_derivatives_equal_finite_differences(network):
    objective = Objective(network, DESIGN[:, :2], TARGETS)
    at = network.parameters + np.random.default_rng(1).normal(0, 0.2, len(network.parameters))
    steps = 1e-6 * np.eye(len(at))
    differences = [objective.residuals(at + h) - objective.residuals(at - h) for h in steps]
    slopes = np.reshape(differences, (len(at), -1)).T / 2e-6
    np.testing.assert_allclose(objective.jacobian(at), slopes, atol=1e-7)
    gradient = slopes.T @ objective.residuals(at).ravel()
    np.testing.assert_allclose(objective.gradient(at), gradient, atol=1e-6)
    state = np.array([at, np.ones_like(at)])
    objective.descend(state, np.array([4]), rate=0.1, momentum=0.5, decay=0.0)
    expected = at + 0.5 - 0.1 * slopes[8:10].T @ objective.residuals(at)[4]
    np.testing.assert_allclose(state[0], expected, atol=1e-7)
