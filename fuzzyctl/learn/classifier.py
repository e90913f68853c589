"""What classifiers share: they fit scores of +1 for a row's own class, and −1 for the others."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fuzzyctl.learn.data import FitError, column_names
from fuzzyctl.learn.estimator import NUMBERS, Estimator, is_array
from fuzzyctl.neural.decision import Decision, score_names


class Classifier(ClassifierMixin, Estimator):
    """`_train` gives the network of scores, and `model_` is the `Decision` that it makes."""

    def decision_function(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self.model_.scores.predict(rows)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        found = self.model_.predict(rows)
        return self.classes_[np.searchsorted(self.model_.labels, found)]

    def _arrays(self, X: Any, y: Any, outputs: Any, reset: bool) -> tuple[Any, Any, Any]:
        rows, labels = X, y
        if not (is_array(y, (1,)) and y.dtype.kind in "biuU" and self._takes(X, reset)):
            rows, labels = validate_data(self, X, y, reset=reset, **NUMBERS)
            check_classification_targets(labels)
        if reset:
            self.classes_ = self._classes(labels)
            (self._output,) = column_names(outputs, 1, "y")
        if len(self.classes_) < 2:
            raise FitError("there is only one class to learn")
        members = self.classes_[:, np.newaxis] == labels
        if not (known := members.any(axis=0)).all():
            raise FitError(f"the class {labels[~known][0]} is not one of {self.classes_}")
        names = score_names(self._output, self.classes_.tolist())
        return rows, np.ascontiguousarray(2.0 * members[-len(names) :].T - 1), names

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        return np.unique(labels)

    def _finished(self, model: Any) -> Decision:
        return Decision(model, self._output, self.classes_.tolist())
