"""Support vector machines. scikit-learn trains them, and validation chooses their settings."""

import math
import warnings
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR

from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.conversion import kernel_machine
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.estimator import Estimator, Regressor, Step
from fuzzyctl.neural.kernels import KERNELS
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.scaling import Scaling

_ROWS = 1000  # the search uses no more than these, though the last fit uses all
_MOST_ROWS = 50_000  # its time grows as their square
_TRIALS = 40
_GAIN = 0.98  # a move must lower the error to this share
_ITERATIONS_A_ROW = 50  # in a trial: settings that need far more are not worth their time
#: The factor of one move in the search, and the least and most moves from the start.
_MOVES = {"C": (5.0, -3, 4), "gamma": (2.5, -5, 9), "epsilon": (4.0, -5, 1)}

Settings = dict[str, float]


class _Machine(Estimator):
    """kernel: "gaussian", "linear", "polynomial" or "sigmoid", of `gamma`, `degree` and `constant`.
    C: the price of an error; `math.inf` is a hard margin.
    epsilon: in regression, the error that costs nothing, in the targets' units.
    scale: whether C and gamma apply to standardised data, or to the data as it is.

    Validation chooses each of C, gamma and epsilon that is not given.
    """

    kernel: str
    degree: int
    constant: float
    scale: bool
    _FREE: tuple[str, ...]

    def _machine(self, settings: Settings, **shared: Any) -> Any:
        raise NotImplementedError

    def _given(self, data: Data) -> Settings:
        given = {name: getattr(self, name) for name in self._FREE}
        return {name: value for name, value in given.items() if value is not None}

    def _loss(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - targets

    def _train(self, data: Data) -> Network:
        self._choice("kernel", KERNELS)
        self._require("positive", "C", "gamma", optional=True)
        self._require("count", "degree")
        if len(data.X) > _MOST_ROWS:
            raise FitError(f"an SVM takes at most {_MOST_ROWS:,} rows: use fewer, or an RBF or MLP")
        if not self.scale:
            data = data.with_scalings(
                *[Scaling.identity(len(n)) for n in (data.inputs, data.outputs)]
            )
        settings = self._search(data)
        X, Y = data.scaled()
        machines = self._fit(settings, X, Y, _ITERATIONS_A_ROW * (5 if self.history_ else 100))
        if settings["C"] == math.inf and any(machine.fit_status_ for machine in machines):
            raise FitError("no hard margin fits these rows: give a finite C")
        if not self.history_:
            self._report(
                Step(self._error(data, machines, X, Y)), 1.0, partial(_model, data, machines)
            )
        return _model(data, machines)

    def _fit(self, settings: Settings, X: np.ndarray, Y: np.ndarray, effort: int) -> list[Any]:
        shared = {"kernel": KERNELS[self.kernel], "degree": self.degree, "coef0": self.constant}
        machine = partial(self._machine, settings, max_iter=effort * max(len(X), 100), **shared)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return [machine().fit(X, target) for target in Y.T]

    def _error(self, data: Data, machines: list[Any], X: np.ndarray, Y: np.ndarray) -> float:
        scores = [getattr(each, "decision_function", each.predict)(X) for each in machines]
        return data.error(self._loss(np.column_stack(scores), Y))

    def _search(self, data: Data) -> Settings:
        """Move one setting at a time, for as long as that lowers the validation error."""
        X, Y = data.scaled()
        given = self._given(data)
        usual = {"C": 5.0, "gamma": 0.5 / X.shape[1], "epsilon": 0.05}
        start = {name: usual[name] for name in self._FREE} | given
        unused = ["gamma"] if self.kernel == "linear" else []
        free = [name for name in start if name not in given and name not in unused]
        train, held = (part[:_ROWS] for part in data.split(0.25, self._random()))
        if not free or not len(held) or not np.ptp(Y[train], axis=0).all():
            return start

        def settings(moves: tuple[int, ...]) -> Settings:
            pairs = zip(free, moves, strict=True)
            return start | {name: start[name] * _MOVES[name][0] ** count for name, count in pairs}

        @cache
        def error(moves: tuple[int, ...]) -> float:
            machines = self._fit(settings(moves), X[train], Y[train], _ITERATIONS_A_ROW)
            step = Step(*[self._error(data, machines, X[rows], Y[rows]) for rows in (train, held)])
            done = min(len(self.history_) / _TRIALS, 1.0)
            self._report(step, done, partial(_model, data, machines))
            return step.validation

        # Kernels that are far too wide all fail alike, so small moves would never leave them.
        starts = [tuple(count * (name == "gamma") for name in free) for count in (0, 3, 6)]
        best, last = min(starts, key=error), None
        while best != last:
            last = best
            for axis, name in enumerate(free):
                counts = np.clip([best[axis] - 1, best[axis] + 1], *_MOVES[name][1:]).tolist()
                moved = [(*best[:axis], count, *best[axis + 1 :]) for count in counts]
                rival = min(moved, key=error)
                best = rival if error(rival) < _GAIN * error(best) else best
        return settings(best)


def _model(data: Data, machines: list[Any]) -> Network:
    return data.restore(kernel_machine(machines, data.inputs, data.outputs))


class SupportVectorRegressor(Regressor, _Machine):
    __doc__ = _Machine.__doc__
    _FREE = "C", "gamma", "epsilon"

    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        C: float | None = None,
        epsilon: float | None = None,
        gamma: float | None = None,
        degree: int = 3,
        constant: float = 1.0,
        scale: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.kernel, self.C, self.epsilon, self.gamma = kernel, C, epsilon, gamma
        self.degree, self.constant = degree, constant
        self.scale, self.random_state = scale, random_state

    def _given(self, data: Data) -> Settings:
        self._require("nonnegative", "epsilon", optional=True)
        given = super()._given(data)
        if "epsilon" in given:
            given["epsilon"] /= data.y_scaling.spread.max()
        return given

    def _machine(self, settings: Settings, **shared: Any) -> Any:
        return SVR(**settings, **shared, tol=float(np.clip(settings["epsilon"], 1e-5, 1e-3)))


class SupportVectorClassifier(Classifier, _Machine):
    __doc__ = _Machine.__doc__
    _FREE = "C", "gamma"

    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        C: float | None = None,
        gamma: float | None = None,
        degree: int = 3,
        constant: float = 1.0,
        scale: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.kernel, self.C, self.gamma = kernel, C, gamma
        self.degree, self.constant = degree, constant
        self.scale, self.random_state = scale, random_state

    def _train(self, data: Data) -> Network:
        labels = Scaling.identity(len(data.outputs))
        return super()._train(data.with_scalings(data.x_scaling, labels))

    def _loss(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.maximum(1 - scores * targets, 0)

    def _machine(self, settings: Settings, **shared: Any) -> Any:
        return SVC(**settings, **shared, tol=1e-7 if settings["C"] == math.inf else 1e-3)
