"""What every estimator shares: checks, names, scaling, a history, and surviving Ctrl-C."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzyctl.errors import hint
from fuzzyctl.learn.data import Data, FitError, column_names
from fuzzyctl.model import Model

NUMBERS = {"dtype": np.float64, "ensure_all_finite": False}


class Step(NamedTuple):
    """RMS errors in the outputs' own units. `validation` is NaN where no rows were held out."""

    training: float
    validation: float = math.nan

    @property
    def error(self) -> float:
        """The one to go by."""
        return self.training if math.isnan(self.validation) else self.validation


#: Called with the step just made, and the share of the work that is done, from 0 to 1.
Progress = Callable[[Step, float], None]


class Estimator(BaseEstimator):
    """A subclass gives `_train`, and calls `_report` from it as it goes.

    After `fit`, `model_` is the `Model`, `history_` has a `Step` for each report, and
    `interrupted_` tells whether Ctrl-C ended training with the best model up to then.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Names come from `inputs` and `outputs`, or from data frames, or are x1, x2, ... and y."""
        data = self._data(X, y, inputs, outputs)
        self.history_: list[Step] = []
        self.interrupted_ = False
        self._progress = progress
        self._best: tuple[float, Callable[[], Model]] | None = None
        try:
            model = self._train(data)
        except KeyboardInterrupt:
            if self._best is None:
                raise
            model, self.interrupted_ = self._best_model(), True
        finally:
            self._progress = self._best = None  # closures, which could not be pickled
        self.model_ = self._finished(model)
        return self

    def _finished(self, model: Any) -> Any:
        """`model_`, from what `_train` gave."""
        return model

    def _train(self, data: Data) -> Model:
        """The fitted model, which takes and gives the user's own units."""
        raise NotImplementedError

    def _report(self, step: Step, done: float, build: Callable[[], Model]) -> None:
        """Record a step. `build` makes its model, perhaps much later: bind it to copies."""
        if math.isfinite(step.error) and (self._best is None or step.error <= self._best[0]):
            self._best = step.error, build
        self.history_.append(step)
        if self._progress:
            self._progress(step, done)

    def _best_model(self) -> Model:
        """The model of the step with the least validation error, or else training error."""
        if self._best is None:
            raise FitError("training diverged: lower the rate")
        return self._best[1]()

    def _data(self, X: Any, y: Any, inputs: Any, outputs: Any, reset: bool = True) -> Data:
        inputs = _labels(X) if inputs is None else inputs
        outputs = _labels(y) if outputs is None else outputs
        with _as_fit_error():
            rows, targets, outputs = self._arrays(X, y, outputs, reset)
        if len(rows) != len(targets):
            raise FitError(f"X has {len(rows)} rows, but y has {len(targets)}")
        inputs = column_names(inputs, rows.shape[1], "x")
        outputs = column_names(outputs, targets.shape[1], "y")
        if twice := [name for name, count in Counter(inputs + outputs).items() if count > 1]:
            raise FitError(f"two columns are called '{twice[0]}'")
        _require_finite(rows, inputs)
        _require_finite(targets, outputs)
        return Data(rows, targets, inputs, outputs)

    def _arrays(self, X: Any, y: Any, outputs: Any, reset: bool) -> tuple[Any, Any, Any]:
        """X and the targets as matrices, and the names of the outputs if they have any."""
        if not (is_array(y, (1, 2)) and y.dtype == float and self._takes(X, reset)):
            checks = NUMBERS, {**NUMBERS, "ensure_2d": False}
            X, y = validate_data(self, X, y, reset=reset, validate_separately=checks)
        self._flat = y.ndim == 1
        return X, y.reshape(len(y), -1), outputs

    def _rows(self, X: Any) -> np.ndarray:
        """X, checked."""
        if not (hasattr(self, "model_") and self._takes(X, reset=False)):
            check_is_fitted(self, "model_")
            with _as_fit_error():
                X = validate_data(self, X, reset=False, **NUMBERS)
        _require_finite(X, self.model_.inputs)
        return X

    def _takes(self, X: Any, reset: bool) -> bool:
        """Whether X is a plain matrix, which needs none of scikit-learn's slow checks."""
        if not is_array(X, (2,)) or X.dtype != float or hasattr(self, "feature_names_in_"):
            return False
        if reset:
            self.n_features_in_ = X.shape[1]
        return X.shape[1] == self.n_features_in_

    def _random(self) -> np.random.RandomState:
        with _as_fit_error():
            return check_random_state(self.random_state)

    def _choice(self, setting: str, valid: Collection[str]) -> str:
        """A setting that must be one of some words."""
        value = getattr(self, setting)
        if not isinstance(value, str) or value not in valid:
            raise FitError(f"unknown {setting} {value!r}; {hint(str(value), valid)}")
        return value

    def _require(self, kind: str, *settings: str, optional: bool = False) -> None:
        """Check that settings are numbers of a kind in `_KINDS`, or None if they are optional."""
        words, holds = _KINDS[kind]
        for setting in settings:
            value = getattr(self, setting)
            if not (optional if value is None else isinstance(value, Real) and holds(value)):
                raise FitError(f"{setting} must be {words}, not {value!r}")


_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "count": ("a whole number from 1 up", lambda x: isinstance(x, Integral) and int(x) > 0),
    "positive": ("a number above 0", lambda x: x > 0),
    "nonnegative": ("a finite number from 0 up", lambda x: 0 <= x < math.inf),
    "share": ("at least 0 and below 1", lambda x: 0 <= x < 1),
}


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        outputs = self.model_.predict(rows)
        return outputs if self._flat else outputs.reshape(len(rows), -1)


@contextmanager
def _as_fit_error() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise FitError(str(error)) from None


def is_array(values: Any, dimensions: Collection[int]) -> bool:
    """Whether this is NumPy's own kind of array, with something in it."""
    return type(values) is np.ndarray and values.ndim in dimensions and values.size > 0


def _labels(table: Any) -> list[str] | None:
    labels = list(getattr(table, "columns", [getattr(table, "name", None)]))
    return labels if all(isinstance(label, str) for label in labels) else None


def _require_finite(rows: np.ndarray, names: Sequence[str]) -> None:
    if not (finite := np.isfinite(rows)).all():
        row, column = np.argwhere(~finite)[0]
        value = "NaN" if np.isnan(rows[row, column]) else "infinite"
        raise FitError(f"'{names[column]}' is {value} in row {row}")
