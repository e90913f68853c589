"""The kinds of model that `identify` tries: their sizes, and where their training starts."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.cluster.vq import kmeans

from fuzzyctl import learn
from fuzzyctl.errors import InputError, hint
from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.learn.data import Data
from fuzzyctl.learn.identification.lags import Lags, with_changes
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.identification.runs import Runs
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import fresh_mlp, layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial
from fuzzyctl.neural.scaling import Scaling

_CLUSTERED = 500  # rows that place the centres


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


class Task(NamedTuple):
    """Rows to fit one step ahead. `units` has the model's names, and scalings that depend on
    neither the rows nor the delays, so that every start suits the same machine code."""

    shape: Shape
    rows: Runs
    units: Data
    seed: int

    @classmethod
    def of(cls, log: Log, shape: Shape, seed: int, hold: bool = False) -> Self:
        order, delays = shape.lags
        X = Lags(order, (0,) * len(delays)).regressors(log.signals, np.arange(len(log)))
        units = Data(_as_read(X, log.y, order), log.y, tuple(shape.lags.names(log)), log.outputs)
        return cls(shape, Runs.of(log, shape.lags, 1, hold=hold), units, seed)

    def with_rows(self, X: np.ndarray, Y: np.ndarray) -> Self:
        return self._replace(rows=self.rows._replace(X=X, Y=Y))

    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are not held out, as the model reads them."""
        X, Y = (table.compress(~self.rows.held, axis=0) for table in self.rows[:2])
        return _as_read(X, Y, self.shape.lags.order), Y

    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        X, Y = self.samples()
        return self.units.x_scaling.apply(X), self.units.y_scaling.apply(Y)


def _as_read(X: np.ndarray, Y: np.ndarray, order: int) -> np.ndarray:
    return np.array(with_changes(list(X.T), order, Y.shape[1])).T


def _arx(task: Task) -> np.ndarray:
    """Least squares: a row for each output, with its constant last."""
    X, Y = task.scaled()
    return ridge(np.column_stack([X, np.ones(len(X))]), Y).T


def _linear(task: Task) -> Network:
    return task.units.restore(layered([_arx(task)], task.units.inputs, task.units.outputs))


def _clustered(task: Task, linear: bool, tested: np.ndarray) -> Network:
    """Gaussians that overlap widely, so that the model between and beyond them is smooth.

    They are flat along the inputs that are not `tested`, and no gradient changes that.
    """
    X, size = task.scaled()[0], task.shape.size
    spread = Scaling.of_data(X).spread
    points = X[:: len(X) // _CLUSTERED + 1] * tested / spread
    found = kmeans(points, min(size, len(points)), iter=2, thresh=1e-3, seed=task.seed)[0]
    centres = spread * np.resize(found, (size, X.shape[1]))
    widths = np.where(tested, 1.5 * tested.sum() ** 0.5 * spread, np.inf)
    hidden = Radial(size, normalised=True, linear=linear, bias=False)
    return hidden.network(task.units.inputs, task.units.outputs, centres, widths)


def _fuzzy(task: Task) -> Network:
    """Takagi-Sugeno rules, which all conclude the same linear model at first."""
    _, lags, size, broad = task.shape
    signal, age = np.divmod(np.arange(len(task.units.inputs)), lags.order)
    latest = age < np.where(signal < len(task.units.outputs), 2, 1)
    network = _clustered(task, linear=True, tested=latest | broad)
    weights = np.repeat(np.roll(_arx(task), 1, axis=1), size, axis=1)
    return task.units.restore(network.with_weights(weights))


def lengthened(rules: Any, longer: Any) -> Network:
    """A fuzzy model like `longer`, which has more lags, that equals `rules`."""
    size, places = rules.hidden.units, [longer.inputs.index(name) for name in rules.inputs]
    weights = np.zeros((len(longer.outputs), 1 + len(longer.inputs), size))
    weights[:, [0, *np.add(places, 1)]] = rules.weights.reshape(len(weights), -1, size)
    terms = longer.parameters[longer.weight_count :].reshape(2, size, -1).copy()
    terms[0] = 0  # terms that are alike in all rules favour none
    terms[..., places] = rules.parameters[rules.weight_count :].reshape(2, size, -1)
    return longer.with_parameters(np.append(weights, terms))


def _rbf(task: Task) -> Network:
    X, Y = task.scaled()
    network = _clustered(task, linear=False, tested=np.full(X.shape[1], True))
    return task.units.restore(network.with_weights(ridge(network.design(X), Y, 1e-6).T))


def _mlp(task: Task) -> Network:
    inputs, outputs = (
        dict.fromkeys(n, (-1.0, 1.0)) for n in (task.units.inputs, task.units.outputs)
    )
    return task.units.restore(fresh_mlp(inputs, outputs, [task.shape.size], seed=task.seed))


def _of_estimator(name: str, estimator: Any) -> Family:
    from sklearn.base import clone  # the other families are spared the second that this takes

    def start(task: Task) -> Model:
        names = {"inputs": task.units.inputs, "outputs": task.units.outputs}
        fitted = clone(estimator).fit(*task.samples(), **names)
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
}


def family_of(model: Any) -> Family:
    if not isinstance(model, str):
        from fuzzyctl.learn.estimator import Regressor

        if isinstance(model, Regressor):
            return _of_estimator(type(model).__name__, model)
    name = str(model).lower()
    if name == "svr":
        return _of_estimator(name, learn.SupportVectorRegressor())
    if name not in FAMILIES:
        raise InputError(f"unknown model {model!r:.60}; {hint(name, [*FAMILIES, 'svr'])}")
    return FAMILIES[name]
