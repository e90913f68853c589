"""The kinds of model that `identify` tries: their sizes, and where their training starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans
from sklearn.base import clone

from fuzzyctl.errors import InputError, hint
from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.learn.estimator import Data, Regressor
from fuzzyctl.learn.identification.lags import Lags, with_changes
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.learn.svm import SupportVectorRegressor
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import fresh_mlp, layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial
from fuzzyctl.neural.scaling import Scaling


class Family(NamedTuple):
    """`start` gives the model that training begins with. If `fitted`, an estimator made it."""

    name: str
    start: Callable[["Task"], Model]
    sizes: tuple[int, ...] = (1,)
    unit: str = ""
    fitted: bool = False


class Shape(NamedTuple):
    """Unless they are `broad`, rules test only the latest values and the outputs' last change."""

    family: Family
    lags: Lags
    size: int = 1
    broad: bool = False

    def __str__(self) -> str:
        size = [f"{self.family.unit} {self.size}" + self.broad * " on all lags"]
        delays = [f"delay {'/'.join(map(str, self.lags.delays))}"] if self.lags.delays else []
        lags = f"lags {self.lags.order}"
        return ", ".join([self.family.name, *size * bool(self.family.unit), lags, *delays])


@dataclass
class Task:
    """Rows of a log to fit, in its own units."""

    log: Log
    shape: Shape
    regressors: np.ndarray
    Y: np.ndarray
    seed: int

    @cached_property
    def data(self) -> Data:
        return self._as_read(self.regressors, self.Y)

    @cached_property
    def whole(self) -> Data:
        """All of the log. It sets the units, so that every start suits the same machine code."""
        samples = np.arange(len(self.log))
        return self._as_read(self.shape.lags.regressors(self.log.signals, samples), self.log.y)

    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        return self.whole.x_scaling.apply(self.data.X), self.whole.y_scaling.apply(self.Y)

    def _as_read(self, X: np.ndarray, Y: np.ndarray) -> Data:
        lags, outputs = self.shape.lags, self.log.outputs
        columns = with_changes(list(X.T), lags.order, len(outputs))
        return Data(np.column_stack(columns), Y, tuple(lags.names(self.log)), outputs)


def _arx(task: Task) -> np.ndarray:
    """Least squares: a row for each output, with its constant last."""
    X, Y = task.scaled()
    return ridge(np.column_stack([X, np.ones(len(X))]), Y).T


def _linear(task: Task) -> Network:
    return task.whole.restore(layered([_arx(task)], task.data.inputs, task.data.outputs))


def _clustered(task: Task, linear: bool, tested: np.ndarray) -> Network:
    """Gaussians that overlap widely, so that the model between and beyond them is smooth.

    They are flat along the inputs that are not `tested`, and no gradient changes that.
    """
    X, size = task.scaled()[0], task.shape.size
    spread = Scaling.of_data(X).spread
    found = kmeans(X * tested / spread, size, iter=3, seed=task.seed)[0]
    centres = spread * np.resize(found, (size, X.shape[1]))
    widths = np.where(tested, 1.5 * tested.sum() ** 0.5 * spread, np.inf)
    hidden = Radial(size, normalised=True, linear=linear, bias=False)
    return hidden.network(task.data.inputs, task.data.outputs, centres, widths)


def _fuzzy(task: Task) -> Network:
    """Takagi-Sugeno rules, which all conclude the same linear model at first."""
    _, lags, size, broad = task.shape
    signal, age = np.divmod(np.arange(len(task.data.inputs)), lags.order)
    latest = age < np.where(signal < len(task.log.outputs), 2, 1)
    network = _clustered(task, linear=True, tested=latest | broad)
    weights = np.repeat(np.roll(_arx(task), 1, axis=1), size, axis=1)
    return task.whole.restore(network.with_weights(weights))


def lengthened(rules: Any, longer: Any) -> np.ndarray:
    """The parameters with which a fuzzy model of more lags equals one of fewer."""
    size, places = rules.hidden.units, [longer.inputs.index(name) for name in rules.inputs]
    weights = np.zeros((len(longer.outputs), 1 + len(longer.inputs), size))
    weights[:, [0, *np.add(places, 1)]] = rules.weights.reshape(len(weights), -1, size)
    terms = longer.parameters[longer.weight_count :].reshape(2, size, -1).copy()
    terms[0] = 0  # terms that are alike in all rules favour none
    terms[..., places] = rules.parameters[rules.weight_count :].reshape(2, size, -1)
    return np.append(weights, terms)


def _rbf(task: Task) -> Network:
    X, Y = task.scaled()
    network = _clustered(task, linear=False, tested=np.full(X.shape[1], True))
    return task.whole.restore(network.with_weights(ridge(network.design(X), Y, 1e-6).T))


def _mlp(task: Task) -> Network:
    inputs, outputs = (dict.fromkeys(n, (-1.0, 1.0)) for n in (task.data.inputs, task.data.outputs))
    return task.whole.restore(fresh_mlp(inputs, outputs, [task.shape.size], seed=task.seed))


def _of_estimator(name: str, estimator: Regressor) -> Family:
    def start(task: Task) -> Model:
        data = task.data
        fitted = clone(estimator).fit(data.X, data.Y, inputs=data.inputs, outputs=data.outputs)
        if fitted.interrupted_:
            raise KeyboardInterrupt
        model = fitted.model_
        return Knobs(model.base).model() if isinstance(model, FuzzyModel) else model

    return Family(name, start, fitted=True)


LINEAR = Family("linear", _linear)
FUZZY = Family("fuzzy", _fuzzy, (1, 2, 3, 5, 8, 12, 18), "rules")
FAMILIES = {
    "fuzzy": FUZZY,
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
