"""Ways down a network's squared error, plus a penalty on the squares of its parameters.

Each calls `watch(parameters, residuals)` after every step, which raises StopIteration to end it.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import optimize

from fuzzyctl.learn.estimator import Data, Estimator, FitError, Step
from fuzzyctl.learn.objective import Objective, cost
from fuzzyctl.neural.network import Network

Watch = Callable[[np.ndarray, np.ndarray], None]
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
    made, last_gain, best, least = 0, 0, network, np.inf
    to_beat = np.inf

    def watch(parameters: np.ndarray, residuals: np.ndarray) -> None:
        nonlocal made, last_gain, best, least, to_beat
        with np.errstate(over="ignore", invalid="ignore"):
            step = Step(data.error(residuals), data.error(validation.residuals(parameters)))
        if not step.training <= _DIVERGED * data.y_scaling.spread.max():
            raise FitError("training diverged: lower the rate")
        made, moved = made + 1, network.with_parameters(parameters)
        if step.error < least:
            best, least = moved, step.error
        if step.error < to_beat:
            last_gain, to_beat = made, _GAIN * step.error
        done = 1 - 0.5 ** (len(estimator.history_) / patience)  # a guess: the end is not known
        estimator._report(step, done, partial(data.restore, moved))
        if made >= steps or made - last_gain >= patience:
            raise StopIteration

    with suppress(StopIteration):
        optimiser(training, network.parameters, watch)
    return least, best


def finish(network: Network, data: Data, optimiser: Optimiser, steps: int) -> Network:
    """Some more steps on all the rows, so that those held out are not wasted."""
    reached = [network.parameters]

    def watch(parameters: np.ndarray, _: np.ndarray) -> None:
        reached.append(parameters)
        if len(reached) > steps:
            raise StopIteration

    with suppress(StopIteration):
        optimiser(Objective(network, *data.scaled()), network.parameters, watch)
    return network.with_parameters(reached[-1])


def by_line_search(
    method: str, objective: Objective, parameters: np.ndarray, watch: Watch, penalty: float
) -> None:
    residuals = np.empty(0)

    def cost_and_slope(trial: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal residuals
        residuals = objective.residuals(trial)
        return cost(residuals, trial, penalty), objective.gradient(trial) + penalty * trial

    optimize.minimize(
        cost_and_slope,
        parameters,
        jac=True,
        method=method,
        tol=1e-14,
        callback=lambda p: watch(p, residuals),
    )


bfgs = partial(by_line_search, "L-BFGS-B")
conjugate_gradients = partial(by_line_search, "CG")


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
        watch(parameters, objective.residuals(parameters))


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
        watch(state[0], objective.residuals(state[0]))
