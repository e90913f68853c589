"""Radial basis function networks: place the centres, choose a width, and solve for the weights."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fuzzyctl.learn import descent
from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.data import Data, FitError, rms
from fuzzyctl.learn.estimator import Estimator, Regressor, Step
from fuzzyctl.learn.least_squares import cancellation, ridge, validated_ridge
from fuzzyctl.learn.marquardt import LevenbergMarquardt, Penalty
from fuzzyctl.learn.selection import linear_programming, orthogonal_least_squares
from fuzzyctl.learn.stopping import EarlyStopping
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial, grid
from fuzzyctl.neural.scaling import Scaling

SELECTIONS = ("ols", "kmeans", "grid", "lp", "all")
_WIDTHS = 2.0 ** np.arange(3, -5, -0.75)  # in units of the data's radius
_NEAR = 2.0 ** np.arange(0.75, -1.6, -0.75)  # times the best width so far
_PATIENCE = 3
_RESHAPINGS, _GAIN = 3, 0.95  # each must lower the error to this share, to be worth another
_PROBES, _MOST_RESHAPED = 8000, 200  # slopes, and inputs: each slope costs a row of the design
_COUNTS = (4, 8, 16, 32, 64, 128, 256)
_ROWS = 2000  # the search uses no more than these, though the last fit uses all
_CANDIDATES = 400
_MOST_FEATURES = 5000
# Wide bases can fit by huge weights of opposite sign. An output's terms may add up to this many of
# its deviations, so that single precision still gives about four digits.
_CANCELLING = 10_000


class _Trial(NamedTuple):
    network: Network
    widths: np.ndarray
    penalty: float
    error: float


class _RBF(Estimator):
    """centres: how many, or an array of them. By default validation chooses.
    selection: "ols" (orthogonal least squares), "kmeans", "grid", "lp" (linear programming, to
        within `tolerance`), or "all" for a centre on each row.
    basis: "gaussian", "logistic", "multiquadric", "inverse_multiquadric", "linear" or "cubic".
    width: a number, or one for each input, in the data's units. By default validation chooses.
    penalty: on the squares of the weights. By default leave-one-out error chooses.
    normalised, linear: a weighted average in place of a sum; units with slopes of their own.
    tune: afterwards, move the centres and each of their widths by gradient.
    """

    def __init__(
        self,
        centres: Any = None,
        *,
        selection: str = "ols",
        basis: str = "gaussian",
        width: Any = None,
        penalty: float | None = None,
        tolerance: float | None = None,
        normalised: bool = False,
        linear: bool = False,
        tune: bool = False,
        fit_intercept: bool = True,
        validation: float = 0.2,
        random_state: Any = 0,
    ) -> None:
        self.centres, self.selection, self.basis, self.width = centres, selection, basis, width
        self.penalty, self.tolerance, self.tune = penalty, tolerance, tune
        self.normalised, self.linear, self.fit_intercept = normalised, linear, fit_intercept
        self.validation, self.random_state = validation, random_state

    def _train(self, data: Data) -> Model:
        self._check(data)
        if not (self.fit_intercept or self.normalised):
            data = data.with_scalings(data.x_scaling, Scaling.of_data(data.Y, centred=False))
        random = self._random()
        rows = data.split(self.validation, random)
        X, Y = data.scaled()
        network, width, penalty, _ = self._search(data, rows, random)
        on_every_row = self.selection == "all" and np.ndim(self.centres) == 0
        if on_every_row:
            network = self._network(data, X, width)
        if self.tune:
            optimiser = partial(descent.marquardt, LevenbergMarquardt(Penalty(penalty)))
            descent.train(self, network, data, rows, optimiser, 100, patience=10)
            return self._best_model()
        design = network.design(X)
        if on_every_row and self.penalty:
            # Regularisation in the space of the basis: w = (G + penalty I)⁻¹ d.
            design, penalty = design + self.penalty * np.eye(*design.shape), 0.0
        weights = ridge(design, Y, penalty)
        while self.penalty is None and cancellation(design, weights).max() > _CANCELLING:
            penalty *= 2
            weights = ridge(design, Y, penalty)
        return data.restore(network.with_weights(weights.T))

    def _check(self, data: Data) -> None:
        self._choice("selection", SELECTIONS)
        self._require("nonnegative", "penalty", "tolerance", optional=True)
        self._require("share", "validation")
        if np.ndim(self.centres) == 0:
            self._require("count", "centres", optional=True)
        elif np.column_stack([self.centres]).shape[1] != len(data.inputs):
            raise FitError(f"each centre needs {len(data.inputs)} numbers, one for each input")
        if self.width is not None:
            widths = np.ravel(self.width)
            positive = widths.dtype.kind in "iuf" and np.all(widths > 0)
            if not positive or len(widths) not in (1, len(data.inputs)):
                raise FitError(f"width must be above 0, or one such for each input: {self.width}")

    def _search(self, data: Data, rows: Any, random: Any) -> _Trial:
        """The trial of least validation error: first of round units, from wide to narrow, and
        then of units that are longer along the inputs that matter less."""
        train, held = (part[:_ROWS] for part in rows)
        X, Y = data.scaled()
        trial = partial(self._trial, data, X, Y, train, held, self._placed(data, X, train, random))
        if self.width is not None:
            return trial(np.ravel(self.width) / data.x_scaling.spread)
        stopping: EarlyStopping[Any] = EarlyStopping(None, _PATIENCE)
        for width in _WIDTHS * np.sqrt(X.shape[1]):
            found = trial(np.full(X.shape[1], width))
            stopping.record(found, found.error)
            # Wide bases all fit a wiggly target equally badly, which is no reason to stop.
            if stopping.stalled and stopping.error < 0.5 * data.error(Y):
                break
        probes = X[train[: min(_CANDIDATES, _PROBES // X.shape[1])]]
        for _ in range(_RESHAPINGS if 1 < X.shape[1] <= _MOST_RESHAPED else 0):
            before, widths = stopping.error, _reshaped(stopping.best, probes)
            for found in map(trial, np.outer(_NEAR, widths)):
                stopping.record(found, found.error)
            if stopping.error > _GAIN * before:
                break
        return stopping.best

    def _trial(
        self, data: Data, X: Any, Y: Any, train: Any, held: Any, placed: list[Any], widths: Any
    ) -> _Trial:
        """The best set of centres for these widths."""
        trials, rows = [], X[np.append(train, held)]
        sets = [(centres, None) for centres in placed]
        for centres, design in sets or self._selected(data, rows, Y[train], widths):
            network = self._network(data, centres, widths)
            design = network.design(rows) if design is None else design
            fit = validated_ridge(design[: len(train)], Y[train], self.penalty, _CANCELLING)
            network = network.with_weights(fit.weights.T)
            misses = design[len(train) :] @ fit.weights - Y[held] if len(held) else fit.held_out
            step = Step(data.error(fit.residuals), data.error(misses))
            done = 1 - 0.5 ** (len(self.history_) / 25)  # a guess: the end is not known
            self._report(step, done, partial(data.restore, network))
            trials.append(_Trial(network, widths, fit.penalty, step.error))
        return min(trials, key=lambda each: each.error)

    def _network(self, data: Data, centres: np.ndarray, width: Any) -> Network:
        bias = bool(self.fit_intercept) and not self.normalised
        hidden = Radial(len(centres), self.basis, bool(self.normalised), bool(self.linear), bias)
        if (count := hidden.feature_count(len(data.inputs))) > _MOST_FEATURES:
            raise FitError(
                f"{count} weights are over the limit of {_MOST_FEATURES}: use fewer centres"
            )
        return hidden.network(data.inputs, data.outputs, centres, width)

    def _counts(self, rows: np.ndarray) -> list[int]:
        if self.centres:
            return [min(self.centres, len(rows))]
        most = min(len(rows), 2 * _COUNTS[-1] // (1 + rows.shape[1] * bool(self.linear)))
        return sorted({min(count, max(most, 1)) for count in _COUNTS})

    def _placed(self, data: Data, X: np.ndarray, train: np.ndarray, random: Any) -> list[Any]:
        """The sets of centres to try, if they do not depend on the width."""
        if np.ndim(self.centres):
            return [data.x_scaling.apply(np.column_stack([self.centres]))]
        rows = np.unique(X[train], axis=0)
        if self.selection == "kmeans":
            from sklearn.cluster import KMeans  # slow to load

            means = [KMeans(count, random_state=random) for count in self._counts(rows)]
            return [each.fit(rows).cluster_centers_ for each in means]
        if self.selection == "grid":
            ends = list(zip(X.min(axis=0), X.max(axis=0), strict=True))
            varying = sum(low < high for low, high in ends) or 1
            sides = sorted({max(2, round(n ** (1 / varying))) for n in self._counts(rows)})
            return [grid([np.unique(np.linspace(*end, side)) for end in ends]) for side in sides]
        return [rows] if self.selection == "all" else []

    def _selected(self, data: Data, X: np.ndarray, Y: np.ndarray, width: Any) -> Iterator[Any]:
        """Sets of centres that suit the first rows of X, whose targets are Y. Each comes with its
        design on all of X, if that is only some columns of the pool's."""
        pool = X[: min(len(Y), max(_CANDIDATES, 2 * (self.centres or 0)))]
        hidden = Radial(len(pool), self.basis, bool(self.normalised))
        design = hidden.network(data.inputs, data.outputs, pool, width).design(X)
        if self.selection == "lp":
            sample, tolerance = slice(len(pool)), self._tolerance(data, X[: len(Y)], Y)
            order = linear_programming(design[sample, :-1], Y[sample], tolerance)
            counts = [self.centres or len(order)]
        else:
            counts = self._counts(pool)
            order = orthogonal_least_squares(design[: len(Y), :-1], Y, counts[-1])[0]
        for count in sorted({min(count, len(order)) for count in counts}):
            columns = order[:count] + [-1] * bool(self.fit_intercept)
            known = None if self.normalised or self.linear else design.take(columns, axis=1)
            yield pool[order[:count]], known

    def _tolerance(self, data: Data, X: np.ndarray, Y: np.ndarray) -> float:
        """As given, or else about twice the noise, which shows between nearest neighbours."""
        if self.tolerance is not None:
            return self.tolerance / data.y_scaling.spread.max()
        neighbours = KDTree(X).query(X, k=[min(2, len(X))])[1][:, 0]
        return float(np.std(Y - Y[neighbours]))


def _reshaped(trial: _Trial, X: np.ndarray) -> np.ndarray:
    """Widths of the same overall size, each in inverse proportion to the network's slope
    along its input."""
    network = trial.network
    here = network.design(X)
    moves = 0.01 * np.eye(X.shape[1])
    changes = ((network.design(X + move) - here) @ network.weights.T for move in moves)
    slopes = np.array(list(map(rms, changes))) + 1e-12
    sharpness = np.maximum(slopes / slopes.max(), 0.01)
    return rms(sharpness) / rms(1 / trial.widths) / sharpness


class RBF(Regressor, _RBF):
    __doc__ = _RBF.__doc__


class RBFClassifier(Classifier, _RBF):
    __doc__ = _RBF.__doc__
