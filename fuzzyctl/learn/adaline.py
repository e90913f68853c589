"""The adaline: a linear unit, fitted for the least squared error in one of five ways."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from fuzzyctl.learn.data import Data, FitError, rms
from fuzzyctl.learn.estimator import Regressor, Step
from fuzzyctl.learn.incremental import Incremental
from fuzzyctl.learn.least_squares import shortest, triangular
from fuzzyctl.learn.online import LMS, NLMS, RLS, Rule, StableLMS
from fuzzyctl.neural.network import Network
from fuzzyctl.simulation.checks import fits_in_memory

_ONLINE = ("lms", "nlms", "rls")
METHODS = ("pseudoinverse", "newton", "gradient", *_ONLINE)
_UPDATES = 100_000  # LMS passes over the rows until it has made about this many
_MOST_PASSES = 1000
_GRADIENT_STEPS = 10_000
_COVARIANCE = 1e12
_SETTLED = 1e-13


class Adaline(Regressor, Incremental):
    """`coef_` and `intercept_` are in the data's own units.

    method: one of `METHODS`. `partial_fit` uses "rls" in place of those that need all the rows.
    rate: of "gradient" (on the mean error), "lms" and "nlms"; by default one that is stable.
    forgetting, covariance: λ and the first P of "rls".
    epochs: the most passes over the rows; by default one for "rls", and many for the others.

    `fit` scales the inputs, unless a rate or covariance is given: those apply to the data as it is.
    """

    def __init__(
        self,
        method: str = "pseudoinverse",
        *,
        rate: float | None = None,
        forgetting: float = 1.0,
        covariance: float | None = None,
        epochs: int | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.method, self.rate, self.epochs = method, rate, epochs
        self.forgetting, self.covariance = forgetting, covariance
        self.fit_intercept = fit_intercept

    def partial_fit(self, X: Any, y: Any, *, inputs: Any = None, outputs: Any = None) -> Self:
        """One pass over some more rows, in order."""
        return self if self._streamed(X, y) else self._partial_fit(X, y, inputs, outputs)

    @property
    def coef_(self) -> np.ndarray:
        return self.model_.weights[0 if self._flat else slice(None), :-1]

    @property
    def intercept_(self) -> Any:
        return self.model_.weights[0 if self._flat else slice(None), -1]

    def _rule(self) -> Rule:
        self._choice("method", METHODS)
        self._require("positive", "forgetting")
        self._require("positive", "rate", "covariance", optional=True)
        self._require("count", "epochs", optional=True)
        if self.forgetting != 1 and self.method in ("lms", "nlms"):
            raise FitError(f"forgetting belongs to the method 'rls', not to '{self.method}'")
        if self.method == "nlms":
            return NLMS(self.rate or 0.1)
        if self.method == "lms":
            return LMS(self.rate) if self.rate else StableLMS()
        return RLS(self.forgetting, self.covariance or _COVARIANCE)

    def _targets(self, y: np.ndarray) -> Any:
        shape = (1,) if self._flat else (1, len(self._unit.outputs))
        return y if type(y) is np.ndarray and y.shape == shape and y.dtype.kind in "fiu" else None

    def _rescale(self, data: Data) -> bool:
        if self.method in ("lms", "nlms") or self.covariance is not None:
            return False
        self._unit = self._unit.magnified(data.X)
        return bool((self._unit.idle & (data.X[0] == 0)).any())

    def _train(self, data: Data) -> Network:
        rule = self._rule()
        scaled = self.rate is None and self.covariance is None
        if self.method in _ONLINE or self.forgetting != 1:
            self._start(data, scaled)
            self._by_rows(data, rule)
        else:
            self._at_once(data, self._design(data, scaled))
        return self._unit.network()

    def _by_rows(self, data: Data, rule: Rule) -> None:
        usual = 1 if isinstance(rule, RLS) else min(-(-_UPDATES // len(data.X)), _MOST_PASSES)
        epochs = self.epochs or usual
        for epoch in range(1, epochs + 1):
            self._unit, error = self._unit.after(data.X, data.Y, rule)
            self._report(Step(error), epoch / epochs, self._unit.network)

    def _design(self, data: Data, scaled: bool) -> np.ndarray:
        """Start the unit, and give its features. All the work goes column by column."""
        count = len(data.inputs) + bool(self.fit_intercept)
        fits_in_memory(8 * count**2, f"solving for {count:,} weights", "use the method 'nlms'")
        design = np.empty((len(data.X), count), order="F")
        X, ones = np.hsplit(design, [len(data.inputs)])
        X[:], ones[:] = data.X, 1.0
        self._start(replace(data, X=X), scaled)
        self._unit = replace(self._unit, lows=X.min(axis=0), highs=X.max(axis=0))
        X -= self._unit.scaling.centre
        X /= self._unit.scaling.spread
        return design

    def _at_once(self, data: Data, design: np.ndarray) -> None:
        factor, projected = triangular(design, data.Y)
        first_information = 1 / (self.covariance or _COVARIANCE)
        memory = RLS.resume(triangular(factor, projected, first_information)[0])
        self._unit = replace(self._unit, memory=memory)
        if self.method == "pseudoinverse":
            self._reached(data, design, shortest(factor, projected, len(design)), 1.0)
            return
        hessian, pull = factor.T @ factor / len(design), factor.T @ projected / len(design)
        if self.method == "newton":
            self._reached(data, design, np.linalg.pinv(hessian, hermitian=True) @ pull, 1.0)
        else:
            self._descend(data, design, hessian, pull)

    def _descend(
        self, data: Data, design: np.ndarray, hessian: np.ndarray, pull: np.ndarray
    ) -> None:
        steepest = np.linalg.eigvalsh(hessian)[-1] or 1.0
        rate, epochs = self.rate or 1.5 / steepest, self.epochs or _GRADIENT_STEPS
        if rate >= 2 / steepest:
            raise FitError(f"a rate of {rate:g} diverges here: keep it below {2 / steepest:.3g}")
        weights = np.zeros_like(pull)
        for epoch in range(1, epochs + 1):
            change = rate * (pull - hessian @ weights)
            weights = weights + change
            last = epoch == epochs or rms(change) <= _SETTLED * rms(weights)
            if last or epoch.bit_count() == 1:
                self._reached(data, design, weights, 1.0 if last else epoch / epochs)
            if last:
                break

    def _reached(self, data: Data, design: np.ndarray, weights: np.ndarray, done: float) -> None:
        self._unit = replace(self._unit, weights=weights.T)
        self._report(Step(rms(data.Y - design @ weights)), done, self._unit.network)
