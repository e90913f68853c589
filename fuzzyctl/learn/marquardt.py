"""Levenberg-Marquardt on a network's squared error, with penalties that the data can choose."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import linalg
from scipy.linalg.lapack import dtrtri

from fuzzyctl.learn.objective import Objective, cost

_CURVATURE_RESIDUALS = 4000  # of more than this, a sample gives the curvature
_LEAST, _MOST = 1e-12, 1e10  # of the damping and the penalties
_FACTOR = 3  # by which either may change in a step
_RISE = 1.5  # slower, or the large errors of the first steps would be taken for noise


class LevenbergMarquardt:
    """Given `groups`, a number for each parameter, each group gets the penalty that is most
    probable (MacKay's evidence rule). An input that tells nothing then loses its weights.

    A second call goes on with the penalties and the damping that the first one left.
    """

    def __init__(self, penalty: float, groups: np.ndarray | None = None) -> None:
        self.penalty: np.ndarray | float = penalty
        self.groups, self.damping = groups, 1.0

    def __call__(self, objective: Objective, parameters: np.ndarray, watch: Callable) -> None:
        residuals = objective.residuals(parameters)
        while True:
            curvature, slope = self._quadratic(objective, parameters, residuals)
            before = cost(residuals, parameters, self.penalty)
            while self.damping < _MOST:
                with suppress(linalg.LinAlgError):
                    factor = linalg.cho_factor(curvature + self.damping * np.eye(len(slope)))
                    trial = parameters - linalg.cho_solve(factor, slope)
                    residuals = objective.residuals(trial)
                    if cost(residuals, trial, self.penalty) < before:
                        break
                self.damping *= _FACTOR
            else:
                return
            parameters, self.damping = trial, max(self.damping / _FACTOR, _LEAST)
            watch(parameters, residuals)
            if self.groups is not None:
                with suppress(linalg.LinAlgError):
                    self._weigh(self.groups, curvature, parameters, residuals)

    def _quadratic(
        self, objective: Objective, parameters: np.ndarray, residuals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        stride = -(-residuals.size // _CURVATURE_RESIDUALS)
        slopes = objective.jacobian(parameters, slice(None, None, stride))
        slope = slopes.T @ residuals.ravel() if stride == 1 else objective.gradient(parameters)
        curvature = slopes.T @ slopes * (residuals.size / len(slopes))
        curvature[np.diag_indices(len(slope))] += self.penalty
        return curvature, slope + self.penalty * parameters

    def _weigh(
        self, groups: np.ndarray, curvature: np.ndarray, weights: np.ndarray, residuals: np.ndarray
    ) -> None:
        variances = (dtrtri(linalg.cholesky(curvature))[0] ** 2).sum(axis=1)
        determined = np.bincount(groups, 1 - self.penalty * variances)
        noise = np.vdot(residuals, residuals) / max(residuals.size - determined.sum(), 1.0)
        probable = noise * determined / (np.bincount(groups, weights**2) + _LEAST)
        gradual = np.clip(probable[groups], self.penalty / _FACTOR, self.penalty * _RISE)
        self.penalty = np.clip(gradual, _LEAST, _MOST)
