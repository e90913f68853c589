"""Levenberg-Marquardt, and penalties that the data chooses. Networks, rule bases and identified
plants all train by it: each says how to make a `Fit` at some parameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

_LEAST, _MOST = 1e-12, 1e10  # of the damping and the penalties
_FACTOR = 3  # by which either may change in a step
_RISE = 1.5  # slower, or the large errors of the first steps would be taken for noise


@dataclass
class Fit:
    """The residuals r, outputs less targets, at some parameters.

    `linearise` gives JᵀJ and Jᵀr for their Jacobian J. It is called only if a step starts here.
    """

    parameters: np.ndarray
    residuals: np.ndarray
    linearise: Callable[[], tuple[np.ndarray, np.ndarray]]

    @cached_property
    def squares(self) -> float:
        return float(np.vdot(self.residuals, self.residuals))

    @cached_property
    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        return self.linearise()


F = TypeVar("F", bound=Fit)


class Penalty:
    """The cost is rᵀr + Σ strength × parameter². This class keeps its strengths fixed."""

    def __init__(self, strengths: Any) -> None:
        self.strengths = strengths

    def cost(self, fit: Fit) -> float:
        cost = fit.squares + (self.strengths * fit.parameters) @ fit.parameters
        return np.inf if np.isnan(cost) else cost

    def gradient(self, fit: Fit) -> np.ndarray:
        """Of half the cost."""
        return fit.normal_equations[1] + self.strengths * fit.parameters

    def step(self, fit: Fit, damping: Any = 0.0) -> np.ndarray:
        """The parameters after a Gauss-Newton step."""
        return fit.parameters - dpotrs(self._factor(fit, damping), self.gradient(fit), lower=1)[0]

    def adapt(self, fit: Fit, later: Fit) -> None:
        """Called after each step from `fit` to `later`."""

    def determined(self, fit: Fit) -> np.ndarray:
        """How far the data, and not the penalty, decides each parameter: from 0 to 1."""
        inverse = dtrtri(self._factor(fit), lower=1, overwrite_c=1)[0]
        return np.clip(1 - self.strengths * np.einsum("ij,ij->j", inverse, inverse), 0, 1)

    def _factor(self, fit: Fit, damping: Any = 0.0) -> np.ndarray:
        curvature = fit.normal_equations[0].astype(float).T
        floor = 1e-13 * curvature.trace()  # below this, rounding could make the sum indefinite
        curvature.flat[:: len(curvature) + 1] += np.maximum(self.strengths + damping, floor)
        return dpotrf(curvature, lower=1, overwrite_a=1)[0]


class Evidence(Penalty):
    """Each of the `groups` of parameters moves towards the strength that the data makes most
    probable (MacKay's evidence rule). An input that tells nothing then loses its weights."""

    def __init__(self, strength: float, groups: np.ndarray) -> None:
        super().__init__(strength)
        self.groups = groups

    def adapt(self, fit: Fit, later: Fit) -> None:
        determined = np.bincount(self.groups, self.determined(fit))
        sizes = np.bincount(self.groups, later.parameters**2) + _LEAST
        probable = noise_variance(later, determined.sum()) * determined / sizes
        gradual = np.clip(probable[self.groups], self.strengths / _FACTOR, self.strengths * _RISE)
        self.strengths = np.clip(gradual, _LEAST, _MOST)


def noise_variance(fit: Fit, determined: float) -> float:
    return fit.squares / max(fit.residuals.size - determined, 1.0)


@dataclass
class LevenbergMarquardt:
    """`damped` marks the parameters that the damping holds back. A second descent goes on with
    the penalty and the damping that the first one left."""

    penalty: Penalty
    damping: float = 1.0
    damped: np.ndarray | bool = True

    def descend(self, fit_at: Callable[[np.ndarray], F], fit: F) -> Iterator[F]:
        """The fit after each step, for as long as some step lowers the cost."""
        penalty = self.penalty
        while self.damping < _MOST and np.isfinite(fit.normal_equations[0].trace()):
            trial = fit_at(penalty.step(fit, self.damping * self.damped))
            if penalty.cost(trial) < penalty.cost(fit):
                self.damping = max(self.damping / _FACTOR, _LEAST)
                yield trial
                penalty.adapt(fit, trial)
                fit = trial
            else:
                self.damping *= _FACTOR
