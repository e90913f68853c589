"""Rosenblatt's perceptron: o = sign(Wx), and W += rate (d − o) xᵀ."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.estimator import Step
from fuzzyctl.learn.incremental import Incremental
from fuzzyctl.learn.online import LMS, Rule
from fuzzyctl.model import Model


class Perceptron(Classifier, Incremental):
    """One unit for two classes, or else one for each. Rows are taken in order.

    initial: the first weights, (units, inputs) and a last column for the bias if there is one.
        Without them `fit` scales the inputs, and starts from zero.

    `fit` ends after a pass with no mistake. If none comes, it keeps the pass that left the fewest.
    """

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
        if self._streamed(X, y):
            return self
        if not hasattr(self, "_unit"):
            self._declared = classes
        return self._partial_fit(X, y)

    @property
    def coef_(self) -> np.ndarray:
        return self.model_.scores.weights[:, :-1]

    @property
    def intercept_(self) -> np.ndarray:
        return self.model_.scores.weights[:, -1]

    def _rule(self) -> Rule:
        self._require("positive", "rate")
        return LMS(self.rate)

    def _targets(self, y: np.ndarray) -> Any:
        classes = self.classes_.tolist()
        if y.shape != (1,) or y.dtype == object or (label := y.item()) not in classes:
            return None
        return [1.0 if label == each else -1.0 for each in classes[-len(self._unit.outputs) :]]

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        declared = self.__dict__.pop("_declared", None)
        return np.unique(labels if declared is None else declared)

    def _start(self, data: Data, scaled: bool) -> None:
        super()._start(data, scaled)
        if self.initial is not None:
            weights, shape = np.array(self.initial, dtype=float, ndmin=2), self._unit.weights.shape
            if weights.shape != shape:
                raise FitError(f"initial must have the shape {shape}, not {weights.shape}")
            self._unit = replace(self._unit, weights=weights)

    def _train(self, data: Data) -> Model:
        self._require("count", "epochs")
        self._start(data, scaled=self.initial is None)
        rule, members = self._rule(), data.Y > 0
        for epoch in range(1, self.epochs + 1):
            self._unit, mistakes = self._unit.after(data.X, data.Y, rule)
            slopes, bias = self._unit.plane()
            wrong = np.count_nonzero((data.X @ slopes.T + bias >= 0) != members)
            step = Step(2 * (wrong / members.size) ** 0.5)  # the RMS, as each mistake is ±2
            self._report(step, epoch / self.epochs, self._unit.network)
            if not mistakes:
                break
        return self._best_model()
