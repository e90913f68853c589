"""Ways down a network's squared error, plus a penalty on the squares of its parameters.

Each calls `watch(parameters, residuals)` after every step, which raises StopIteration to end it.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import linalg, optimize
from scipy.linalg.lapack import dtrtri

from fuzzyctl.learn.estimator import Data, Estimator, Step
from fuzzyctl.learn.objective import Objective
from fuzzyctl.neural.network import Network

Watch = Callable[[np.ndarray, np.ndarray], None]
Optimiser = Callable[[Objective, np.ndarray, Watch], None]

_CURVATURE_RESIDUALS = 4000  # of more than this, a sample gives the curvature
_MOST_DAMPING = 1e10
_FIRST_PENALTY = 1e-2
_GAIN = 0.995  # an error must fall below this share of the best, to count as progress


def train(
    estimator: Estimator,
    network: Network,
    data: Data,
    rows: tuple[np.ndarray, np.ndarray],
    optimiser: Optimiser,
    steps: int,
    patience: int,
) -> None:
    """Move a network of scaled signals until the error on the second `rows` stops falling."""
    X, Y = data.scaled()
    training, validation = (Objective(network, X[part], Y[part]) for part in rows)
    made, best, since = 0, np.inf, 0

    def watch(parameters: np.ndarray, residuals: np.ndarray) -> None:
        nonlocal made, best, since
        with np.errstate(over="ignore", invalid="ignore"):
            step = Step(data.error(residuals), data.error(validation.residuals(parameters)))
        made, since = made + 1, since + 1
        if step.error < _GAIN * best:
            best, since = step.error, 0
        kept = parameters.copy()
        estimator._report(step, made / steps, lambda: data.restore(network.with_parameters(kept)))
        if made >= steps or since >= patience or not np.isfinite(step.error):
            raise StopIteration

    with suppress(StopIteration):
        watch(network.parameters, training.residuals(network.parameters))
        optimiser(training, network.parameters.copy(), watch)


def levenberg_marquardt(
    objective: Objective, parameters: np.ndarray, watch: Watch, penalty: float | None
) -> None:
    """With no penalty given, each step takes the most probable one (MacKay's evidence rule)."""
    decay, damping = _FIRST_PENALTY if penalty is None else penalty, 1.0
    identity = np.eye(len(parameters))
    residuals = objective.residuals(parameters)
    while True:
        curvature, slope = _quadratic_model(objective, parameters, residuals)
        cost = _cost(residuals, parameters, decay)
        while damping < _MOST_DAMPING:
            with suppress(linalg.LinAlgError):
                factor = linalg.cho_factor(curvature + (decay + damping) * identity)
                trial = parameters - linalg.cho_solve(factor, slope + decay * parameters)
                found = objective.residuals(trial)
                if _cost(found, trial, decay) < cost:
                    break
            damping *= 3
        else:
            return
        parameters, residuals, damping = trial, found, max(damping / 3, 1e-12)
        watch(parameters, residuals)
        if penalty is None:
            decay = _probable_penalty(curvature + decay * identity, decay, parameters, residuals)


def _cost(residuals: np.ndarray, parameters: np.ndarray, penalty: float) -> float:
    return 0.5 * float(np.vdot(residuals, residuals) + penalty * parameters @ parameters)


def _quadratic_model(
    objective: Objective, parameters: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    stride = -(-residuals.size // _CURVATURE_RESIDUALS)
    slopes = objective.jacobian(parameters, slice(None, None, stride))
    slope = slopes.T @ residuals.ravel() if stride == 1 else objective.gradient(parameters)
    return slopes.T @ slopes * (residuals.size / len(slopes)), slope


def _probable_penalty(
    curvature: np.ndarray, penalty: float, parameters: np.ndarray, residuals: np.ndarray
) -> float:
    try:
        inverse_root = dtrtri(linalg.cholesky(curvature))[0]
    except linalg.LinAlgError:
        return 10 * penalty
    determined = len(parameters) - penalty * np.vdot(inverse_root, inverse_root)
    noise = np.vdot(residuals, residuals) / max(residuals.size - determined, 1.0)
    probable = noise * determined / (parameters @ parameters)
    return float(np.clip(probable, max(penalty / 3, 1e-12), 1.5 * penalty))


def by_line_search(
    method: str, objective: Objective, parameters: np.ndarray, watch: Watch, penalty: float
) -> None:
    residuals = np.empty(0)

    def cost(trial: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal residuals
        residuals = objective.residuals(trial)
        return _cost(residuals, trial, penalty), objective.gradient(trial) + penalty * trial

    optimize.minimize(
        cost, parameters, jac=True, method=method, tol=1e-14, callback=lambda p: watch(p, residuals)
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
