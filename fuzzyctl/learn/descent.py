"""Ways down a network's squared error, plus a penalty on the squares of its parameters.

Each calls `watch(fit)` after every step, which raises StopIteration to end it.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

import numpy as np
from scipy import optimize

from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.estimator import Estimator, Step
from fuzzyctl.learn.marquardt import Fit, LevenbergMarquardt, Penalty
from fuzzyctl.learn.objective import Objective
from fuzzyctl.learn.stopping import EarlyStopping
from fuzzyctl.neural.network import Network

Watch = Callable[[Fit], None]
Optimiser = Callable[[Objective, np.ndarray, Watch], None]

_DIVERGED = 1e6  # an error of this many times the spread of the targets
_GAIN = 0.995  # an error must fall below this share of the best, to count as progress


def train(
    estimator: Estimator,
    network: Network,
    data: Data,
    rows: tuple[np.ndarray, np.ndarray],
    optimiser: Optimiser,
    steps: int,
    patience: int,
) -> tuple[float, Network]:
    """Move a network of scaled signals until the error on the second `rows` stops falling.

    Gives the error and the network of the best step.
    """
    X, Y = data.scaled()
    training, validation = (Objective(network, X[part], Y[part]) for part in rows)
    stopping = EarlyStopping(network.parameters, patience, _GAIN)

    def model_at(parameters: np.ndarray) -> Network:
        return data.restore(network.with_parameters(parameters))

    def watch(fit: Fit) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            step = Step(*map(data.error, (fit.residuals, validation.residuals(fit.parameters))))
        if not step.training <= _DIVERGED * data.y_scaling.spread.max():
            raise FitError("training diverged: lower the rate")
        parameters = fit.parameters.copy()
        stopping.record(parameters, step.error)
        done = 1 - 0.5 ** (len(estimator.history_) / patience)  # a guess: the end is not known
        estimator._report(step, done, partial(model_at, parameters))
        if stopping.stalled or stopping.steps >= steps:
            raise StopIteration

    with suppress(StopIteration):
        optimiser(training, network.parameters, watch)
    return stopping.error, network.with_parameters(stopping.best)


def finish(network: Network, data: Data, optimiser: Optimiser, steps: int) -> Network:
    """The network after some more steps, which see the validation rows too."""
    reached, taken = network.parameters, count(1)

    def watch(fit: Fit) -> None:
        nonlocal reached
        if next(taken) > steps:
            raise StopIteration
        reached = fit.parameters.copy()

    with suppress(StopIteration):
        optimiser(Objective(network, *data.scaled()), network.parameters, watch)
    return network.with_parameters(reached)


def marquardt(
    method: LevenbergMarquardt, objective: Objective, parameters: np.ndarray, watch: Watch
) -> None:
    for fit in method.descend(objective.fit, objective.fit(parameters)):
        watch(fit)


def by_line_search(
    method: str, objective: Objective, parameters: np.ndarray, watch: Watch, penalty: float
) -> None:
    latest = objective.fit(parameters)

    def cost_and_slope(trial: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal latest
        latest = objective.fit(trial)
        return Penalty(penalty).cost(latest) / 2, objective.gradient(trial) + penalty * trial

    optimize.minimize(
        cost_and_slope,
        parameters,
        jac=True,
        method=method,
        tol=1e-14,
        callback=lambda _: watch(latest),
    )


def batch_backpropagation(
    objective: Objective,
    parameters: np.ndarray,
    watch: Watch,
    penalty: float,
    rate: float,
    momentum: float,
) -> None:
    velocity = np.zeros_like(parameters)
    while True:
        slope = (objective.gradient(parameters) + penalty * parameters) / len(objective.X)
        velocity = momentum * velocity - rate * slope
        parameters = parameters + velocity
        watch(objective.fit(parameters))


def online_backpropagation(
    objective: Objective,
    parameters: np.ndarray,
    watch: Watch,
    penalty: float,
    rate: float,
    momentum: float,
    random: np.random.RandomState,
) -> None:
    state, rows = np.array([parameters, np.zeros_like(parameters)]), len(objective.X)
    while True:
        objective.descend(state, random.permutation(rows), rate, momentum, penalty / rows)
        watch(objective.fit(state[0]))
