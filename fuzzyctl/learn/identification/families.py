"""The kinds of model that `identify` tries: their sizes, and where their training starts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans
from sklearn.base import clone

from fuzzyctl.errors import InputError, hint
from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.learn.estimator import Regressor
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.learn.svm import SupportVectorRegressor
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import fresh_mlp, layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial
from fuzzyctl.neural.scaling import Scaling


class Task(NamedTuple):
    """Regressors and targets, in the log's own units."""

    log: Log
    lags: Lags
    X: np.ndarray
    Y: np.ndarray


class Family(NamedTuple):
    """`start(task, size, seed)` gives a model. If it is `fitted`, an estimator made it."""

    name: str
    start: Callable[[Task, int, int], Model]
    sizes: tuple[int, ...] = (1,)
    unit: str = ""
    fitted: bool = False


def _scaled(task: Task) -> tuple[np.ndarray, np.ndarray]:
    inputs, outputs = _scalings(task)
    return inputs.apply(task.X), outputs.apply(task.Y)


def _scalings(task: Task) -> tuple[Scaling, Scaling]:
    count = len(task.log.outputs)
    signals = [signal for signal, _ in task.lags.taps(count)]
    centre, spread = task.log.scaling
    return Scaling(centre[signals], spread[signals]), Scaling(centre[:count], spread[:count])


def _in_units(network: Network, task: Task) -> Network:
    log = task.log
    spans = list(log.ranges.values())
    taps = zip(network.inputs, task.lags.taps(len(log.outputs)), strict=True)
    ranges = {name: spans[signal] for name, (signal, _) in taps}
    return network.in_units(*_scalings(task), ranges | {y: log.ranges[y] for y in log.outputs})


def _arx(task: Task) -> np.ndarray:
    """Least squares: a row for each output, with its constant last."""
    X, Y = _scaled(task)
    return ridge(np.column_stack([X, np.ones(len(X))]), Y).T


def _linear(task: Task, size: int, seed: int) -> Network:
    return _in_units(layered([_arx(task)], task.lags.names(task.log), task.log.outputs), task)


def _clustered(task: Task, size: int, seed: int, linear: bool) -> Network:
    """Gaussians that overlap widely, so that the model between and beyond them is smooth."""
    X = _scaled(task)[0]
    centres = np.resize(kmeans(X, size, iter=3, seed=seed)[0], (size, X.shape[1]))
    hidden = Radial(size, normalised=True, linear=linear, bias=False)
    width = 1.5 * X.shape[1] ** 0.5
    return hidden.network(task.lags.names(task.log), task.log.outputs, centres, width)


def _fuzzy(task: Task, size: int, seed: int) -> Network:
    """Takagi-Sugeno rules, which all conclude the same linear model at first."""
    weights = np.repeat(np.roll(_arx(task), 1, axis=1), size, axis=1)
    return _in_units(_clustered(task, size, seed, linear=True).with_weights(weights), task)


def _rbf(task: Task, size: int, seed: int) -> Network:
    network, (X, Y) = _clustered(task, size, seed, linear=False), _scaled(task)
    return _in_units(network.with_weights(ridge(network.design(X), Y, 1e-6).T), task)


def _mlp(task: Task, size: int, seed: int) -> Network:
    names = task.lags.names(task.log), task.log.outputs
    inputs, outputs = (dict.fromkeys(each, (-1.0, 1.0)) for each in names)
    return _in_units(fresh_mlp(inputs, outputs, [size], seed=seed), task)


def _of_estimator(name: str, estimator: Regressor) -> Family:
    def start(task: Task, size: int, seed: int) -> Model:
        names = {"inputs": task.lags.names(task.log), "outputs": task.log.outputs}
        fitted = clone(estimator).fit(task.X, task.Y, **names)
        if fitted.interrupted_:
            raise KeyboardInterrupt
        model = fitted.model_
        return Knobs(model.base).model() if isinstance(model, FuzzyModel) else model

    return Family(name, start, fitted=True)


LINEAR = Family("linear", _linear)
FAMILIES = {
    "fuzzy": Family("fuzzy", _fuzzy, (1, 2, 3, 5, 8, 12, 18), "rules"),
    "linear": LINEAR,
    "arx": LINEAR,
    "mlp": Family("mlp", _mlp, (2, 4, 7, 12, 20), "neurons"),
    "rbf": Family("rbf", _rbf, (4, 8, 14, 24), "centres"),
    "svr": _of_estimator("svr", SupportVectorRegressor()),
}


def family_of(model: Any) -> Family:
    if isinstance(model, Regressor):
        return _of_estimator(type(model).__name__, model)
    if not isinstance(model, str) or model.lower() not in FAMILIES:
        raise InputError(f"unknown model {model!r:.60}; {hint(str(model), FAMILIES)}")
    return FAMILIES[model.lower()]
