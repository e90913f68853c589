"""Rosenblatt's perceptron: o = sign(Wx), and W += rate (d − o) xᵀ."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.data import Data, FitError, rms
from fuzzyctl.learn.estimator import Step
from fuzzyctl.learn.online import LMS
from fuzzyctl.learn.unit import Unit
from fuzzyctl.model import Model


class Perceptron(Classifier):
    """One unit for two classes, or else one for each. Rows are taken in order.

    initial: the first weights, (units, inputs) and a last column for the bias if there is one.
        Without them `fit` scales the inputs, and starts from zero.

    `fit` ends after a pass with no mistake. If none comes, it keeps the pass that left the fewest.
    """

    _unit: Unit

    def __init__(
        self,
        *,
        rate: float = 1.0,
        epochs: int = 1000,
        initial: Any = None,
        fit_intercept: bool = True,
    ) -> None:
        self.rate, self.epochs = rate, epochs
        self.initial, self.fit_intercept = initial, fit_intercept

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """One pass over some more rows. Give `classes` at first, if those rows may lack one."""
        if hasattr(self, "model_"):
            data = self._data(X, y, self.model_.inputs, None, reset=False)
        else:
            self._declared = classes
            data = self._data(X, y, None, None)
            self._start(data, scaled=False)
            self.history_, self.interrupted_ = [], False
        self._unit, error = self._unit.after(data, LMS(self.rate), threshold=True)
        self.history_.append(Step(error))
        self._keep(self._unit.network(data))
        return self

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        declared = self.__dict__.pop("_declared", None)
        return np.unique(labels if declared is None else declared)

    def _start(self, data: Data, scaled: bool) -> None:
        self._require("positive", "rate")
        self._unit = Unit.fresh(data, bool(self.fit_intercept), scaled)
        if self.initial is not None:
            weights, shape = np.array(self.initial, dtype=float, ndmin=2), self._unit.weights.shape
            if weights.shape != shape:
                raise FitError(f"initial must have the shape {shape}, not {weights.shape}")
            self._unit = replace(self._unit, weights=weights)

    def _train(self, data: Data) -> Model:
        self._require("count", "epochs")
        self._start(data, scaled=self.initial is None)
        design = self._unit.design(data.X)
        for epoch in range(1, self.epochs + 1):
            self._unit, mistakes = self._unit.after(data, LMS(self.rate), threshold=True)
            step = Step(rms(data.Y - np.where(design @ self._unit.weights.T >= 0, 1, -1)))
            self._report(step, epoch / self.epochs, partial(self._unit.network, data))
            if not mistakes:
                break
        return self._best_model()

    def _keep(self, model: Any) -> None:
        super()._keep(model)
        self.coef_, self.intercept_ = model.weights[:, :-1], model.weights[:, -1]
