"""The linear-quadratic regulator for a plant's own linearisation and cost."""

from itertools import product

import numpy as np
from scipy.linalg import solve_discrete_are

from fuzzyctl.control.linear_controller import LinearController
from fuzzyctl.control.linearisation import Equations
from fuzzyctl.control.lqr_assembly import Assembly
from fuzzyctl.control.normalised import Normalised
from fuzzyctl.control.observer import Observer
from fuzzyctl.control.operating_point import usual_delay, with_ranges, with_references
from fuzzyctl.control.quadratic import Cost
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.scoring import Scoring

MOST_DELAY = 1000  # samples
_NEGLIGIBLE = 1e-9
# For a cost that charges nothing for inputs: charges on their movement, against the rest of it.
_CHARGES = (10.0, 1.0, 1e-1, 1e-2, 1e-4)
_AS_GOOD = 0.005  # a gentler design is preferred if it costs no more than this share extra
_GAIN_MARGIN = 1.5
_EPISODES = 8


def design_lqr(plant: Plant, scenario: Scenario, seed: int) -> LinearController:
    if Scoring(Conditions(plant, scenario)).description is None:
        scenario = with_references(plant, scenario)
    conditions = with_ranges(Conditions(plant, scenario))
    equations, cost = Equations(conditions.plant), Cost(conditions)
    linear = cost.best_equilibrium(equations)
    model = Normalised(linear, usual_delay(conditions), conditions.timeline.steps)
    _check(model, equations.describe(np.append(linear.x, linear.u)))
    observer = Observer(conditions, model)
    assembly = Assembly(conditions, model, observer)
    filters = observer.gains()
    if not filters:
        raise FuzzyctlError(f"found no observer for the states of {plant.name}; measure more")
    feedbacks = [_feedback(model, each) for each in _with_charges(model, cost.weights(linear))]
    choices = list(product(feedbacks, filters))
    robust = [choice for choice in choices if assembly.is_stable(*choice, _GAIN_MARGIN)]
    designs = [assembly.controller(*choice) for choice in robust or choices]
    if len(designs) == 1:
        return designs[0]
    task = Task(plant, [scenario], seed)
    episodes = task.fresh(_EPISODES)
    scores = [Trials(task, each).outcomes(episodes).score() for each in designs]
    return designs[[min(scores).beats(score, _AS_GOOD) for score in scores].index(False)]


def _check(model: Normalised, place: str) -> None:
    """Hautus's tests: the inputs must reach each mode that does not decay, and outputs show it."""
    plant = model.plant
    if model.delay > MOST_DELAY:
        raise FuzzyctlError(f"LQR allows a delay of {MOST_DELAY} samples; use a longer dt")
    poles = np.linalg.eigvals(model.A)
    for pole in poles[abs(poles) > 1 - _NEGLIGIBLE]:
        shifted = model.A - pole * np.eye(len(poles))
        tests = {
            "no input moves": np.hstack([shifted, model.B + model.B_late]).T,
            "no output shows": np.vstack([shifted, model.C]),
        }
        for lack, matrix in tests.items():
            _, sizes, modes = np.linalg.svd(matrix)
            if sizes[-1] < _NEGLIGIBLE:
                raise FuzzyctlError(
                    f"LQR cannot stabilise {plant.name} at {place}: {lack} its mode in "
                    f"'{plant.states[abs(modes[-1]).argmax()]}', which does not decay"
                )


def _with_charges(model: Normalised, weights: np.ndarray) -> list[np.ndarray]:
    """The weights, normalised; or if some input is free of charge, choices that make it pay."""
    order, inputs = model.B.shape
    spans = np.concatenate([model.x_spans, model.u_spans, model.u_spans])
    weights = weights * np.outer(spans, spans)
    # A trace of cost on each state, since Riccati's equation fails on an integrator with none.
    weights = weights / weights.max() + np.diag((np.arange(len(spans)) < order) * 1e-12)
    if np.linalg.eigvalsh(weights[-inputs:, -inputs:])[0] > 1e-12:
        return [weights]
    moves = np.hstack([np.zeros((inputs, order)), -np.eye(inputs), np.eye(inputs)])
    return [weights + charge * moves.T @ moves for charge in _CHARGES]


def _feedback(model: Normalised, weights: np.ndarray) -> np.ndarray:
    """The optimal K for u = −K (x, the last u)."""
    order, inputs = model.B.shape
    A = np.pad(np.hstack([model.A, model.B_late]), ((0, inputs), (0, 0)))
    B = np.vstack([model.B, np.eye(inputs)])
    weights, size = (weights + weights.T) / 2, order + inputs
    Q, N, R = weights[:size, :size], weights[:size, size:], weights[size:, size:]
    try:
        P = solve_discrete_are(A, B, Q, R, s=N)
    except (np.linalg.LinAlgError, ValueError) as error:
        raise FuzzyctlError(f"LQR found no stabilising gain for this cost: {error}") from None
    return np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A + N.T)
