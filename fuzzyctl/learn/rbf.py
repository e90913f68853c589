"""Radial basis function networks: place the centres, choose a width, and solve for the weights."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

from fuzzyctl.learn import descent
from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.estimator import Estimator, Regressor, Step
from fuzzyctl.learn.least_squares import ridge, validated_ridge
from fuzzyctl.learn.marquardt import LevenbergMarquardt, Penalty
from fuzzyctl.learn.selection import linear_programming, orthogonal_least_squares
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial, grid
from fuzzyctl.neural.scaling import Scaling

SELECTIONS = ("ols", "kmeans", "grid", "lp", "all")
_WIDTHS = 2.0 ** np.arange(3, -5, -0.75)  # in units of the data's radius
_PATIENCE = 3
_COUNTS = (4, 8, 16, 32, 64, 128, 256)
_ROWS = 2000  # the search uses no more than these, though the last fit uses all
_CANDIDATES = 400
_MOST_FEATURES = 5000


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
        network, width, penalty = self._search(data, X, Y, rows, random)
        on_every_row = self.selection == "all" and np.ndim(self.centres) == 0
        if on_every_row:
            network = self._network(data, X, width)
        if self.tune:
            optimiser = partial(descent.marquardt, LevenbergMarquardt(Penalty(0.0)))
            descent.train(self, network, data, rows, optimiser, 100, patience=10)
            return self._best_model()
        design = network.design(X)
        if on_every_row and self.penalty:
            # Regularisation in the space of the basis: w = (G + penalty I)⁻¹ d.
            design, penalty = design + self.penalty * np.eye(*design.shape), 0.0
        return data.restore(network.with_weights(ridge(design, Y, penalty).T))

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

    def _search(
        self, data: Data, X: np.ndarray, Y: np.ndarray, rows: Any, random: Any
    ) -> tuple[Network, Any, float]:
        """The network, width and penalty of least validation error."""
        train, held = (part[:_ROWS] for part in rows)
        widths = _WIDTHS * np.sqrt(X.shape[1])
        if self.width is not None:
            widths = np.array([np.ravel(self.width) / data.x_scaling.spread])
        fixed = self._placed(data, X, train, random)
        best: Any = None
        least, found_at = np.inf, 0
        for position, width in enumerate(widths, start=1):
            for centres in fixed or self._selected(data, X[train], Y[train], width):
                network = self._network(data, centres, width)
                fit = validated_ridge(network.design(X[train]), Y[train], self.penalty)
                network = network.with_weights(fit.weights.T)
                misses = network.design(X[held]) @ fit.weights - Y[held]
                step = Step(
                    *map(data.error, (fit.residuals, misses if len(held) else fit.held_out))
                )
                self._report(step, position / len(widths), partial(data.restore, network))
                if step.error < least:
                    best, least, found_at = (network, width, fit.penalty), step.error, position
            # Wide bases all fit a wiggly target equally badly, which is no reason to stop.
            if position - found_at >= _PATIENCE and least < 0.5 * data.error(Y):
                break
        return best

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
            means = [KMeans(count, random_state=random) for count in self._counts(rows)]
            return [each.fit(rows).cluster_centers_ for each in means]
        if self.selection == "grid":
            ends = list(zip(X.min(axis=0), X.max(axis=0), strict=True))
            varying = sum(low < high for low, high in ends) or 1
            sides = sorted({max(2, round(n ** (1 / varying))) for n in self._counts(rows)})
            return [grid([np.unique(np.linspace(*end, side)) for end in ends]) for side in sides]
        return [rows] if self.selection == "all" else []

    def _selected(self, data: Data, X: np.ndarray, Y: np.ndarray, width: Any) -> Iterator[Any]:
        pool = X[: max(_CANDIDATES, 2 * (self.centres or 0))]
        hidden = Radial(len(pool), self.basis, bool(self.normalised), bias=False)
        design = hidden.network(data.inputs, data.outputs, pool, width).design(X)
        if self.selection == "lp":
            sample = slice(len(pool))
            order = linear_programming(design[sample], Y[sample], self._tolerance(data, X, Y))
            yield pool[order[: self.centres]]
            return
        counts = self._counts(pool)
        order = orthogonal_least_squares(design, Y, counts[-1])[0]
        for count in sorted({min(count, len(order)) for count in counts}):
            yield pool[order[:count]]

    def _tolerance(self, data: Data, X: np.ndarray, Y: np.ndarray) -> float:
        """As given, or else about twice the noise, which shows between nearest neighbours."""
        if self.tolerance is not None:
            return self.tolerance / data.y_scaling.spread.max()
        neighbours = KDTree(X).query(X, k=[min(2, len(X))])[1][:, 0]
        return float(np.std(Y - Y[neighbours]))


class RBF(Regressor, _RBF):
    __doc__ = _RBF.__doc__


class RBFClassifier(Classifier, _RBF):
    __doc__ = _RBF.__doc__
