"""The linear-quadratic regulator for a plant's own linearisation and cost."""

import sys

import numpy as np
from scipy.linalg import null_space, solve_discrete_are

from fuzzyctl.control.effort import Effort
from fuzzyctl.control.linear_controller import LinearController
from fuzzyctl.control.linearisation import Equations, Linearisation, Sampled, spans
from fuzzyctl.control.observer import Observer
from fuzzyctl.control.operating_point import usual_delay, with_references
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
_EPISODES = 8


def design_lqr(plant: Plant, scenario: Scenario, seed: int) -> LinearController:
    if Scoring(Conditions(plant, scenario)).description is None:
        scenario = with_references(plant, scenario)
    conditions, equations = Conditions(plant, scenario), Equations(plant)
    cost = Cost(conditions)
    linear = cost.best_equilibrium(equations)
    sampled = linear.sampled(usual_delay(conditions))
    _check(linear, sampled, equations.describe(np.append(linear.x, linear.u)))
    observer = Observer(conditions, linear, sampled)
    assembly = _Assembly(conditions, linear, sampled, observer)
    filters = observer.gains()
    if not filters:
        raise FuzzyctlError(f"found no observer for the states of {plant.name}; measure more")
    designs = [
        assembly.controller(_feedback(sampled, weights), L)
        for weights in _with_charges(plant, cost.weights(linear))
        for L in filters
    ]
    if len(designs) == 1:
        return designs[0]
    task = Task(plant, [scenario], None, seed, Effort(sys.maxsize, None))
    episodes = task.fresh(_EPISODES)
    scores = [Trials(task, each).outcomes(episodes).score() for each in designs]
    return designs[[min(scores).beats(score, _AS_GOOD) for score in scores].index(False)]


def _check(linear: Linearisation, sampled: Sampled, place: str) -> None:
    """Hautus's tests: the inputs must reach each mode that does not decay, and outputs show it."""
    plant = linear.plant
    if sampled.delay > MOST_DELAY:
        raise FuzzyctlError(f"LQR allows a delay of {MOST_DELAY} samples; use a longer dt")
    x = spans(plant, plant.states)
    A = sampled.A * x / x[:, None]
    B = (sampled.B + sampled.B_late) * spans(plant, plant.inputs) / x[:, None]
    C = linear.C * x / spans(plant, plant.outputs)[:, None]
    for pole in np.linalg.eigvals(A):
        shifted = A - pole * np.eye(len(A))
        tests = {"no input moves": np.hstack([shifted, B]).T, "no output shows": [*shifted, *C]}
        for lack, matrix in tests.items():
            _, sizes, modes = np.linalg.svd(matrix)
            if abs(pole) > 1 - _NEGLIGIBLE and sizes[-1] < _NEGLIGIBLE:
                raise FuzzyctlError(
                    f"LQR cannot stabilise {plant.name} at {place}: {lack} its mode in "
                    f"'{plant.states[abs(modes[-1]).argmax()]}', which does not decay"
                )


def _with_charges(plant: Plant, weights: np.ndarray) -> list[np.ndarray]:
    """The weights; or if some input is free of charge, choices of them that make it pay."""
    order, inputs = len(plant.states), len(plant.inputs)
    scales = spans(plant, [*plant.states, *plant.inputs, *plant.inputs])
    scaled = weights * np.outer(scales, scales)
    size = scaled.max()
    # A trace of cost on each state, since Riccati's equation fails on an integrator with none.
    weights = weights + np.diag((np.arange(len(scales)) < order) * 1e-12 * size / scales**2)
    if np.linalg.eigvalsh(scaled[-inputs:, -inputs:])[0] > 1e-12 * size:
        return [weights]
    moves = np.hstack([np.zeros((inputs, order)), -np.eye(inputs), np.eye(inputs)]) / scales
    return [weights + charge * size * moves.T @ moves for charge in _CHARGES]


def _feedback(sampled: Sampled, weights: np.ndarray) -> np.ndarray:
    """The optimal K for u = −K (x, the last u)."""
    order, inputs = sampled.B.shape
    A = np.pad(np.hstack([sampled.A, sampled.B_late]), ((0, inputs), (0, 0)))
    B = np.vstack([sampled.B, np.eye(inputs)])
    weights, size = (weights + weights.T) / 2, order + inputs
    Q, N, R = weights[:size, :size], weights[:size, size:], weights[size:, size:]
    try:
        P = solve_discrete_are(A, B, Q, R, s=N)
    except (np.linalg.LinAlgError, ValueError) as error:
        raise FuzzyctlError(f"LQR found no stabilising gain for this cost: {error}") from None
    return np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A + N.T)


class _Assembly:
    """Puts a gain, an observer and a predictor together as one `LinearController`.

    Each quantity here is a departure from the equilibrium, held as its weights on all that the
    controller knows: its estimate, its past commands, its inputs, a 1, and its new command.
    """

    def __init__(
        self, conditions: Conditions, linear: Linearisation, sampled: Sampled, observer: Observer
    ) -> None:
        self.plant, self.linear, self.sampled = conditions.plant, linear, sampled
        self.observer, self.tracked = observer, list(conditions.references)
        self.rows = [self.plant.outputs.index(h) for h in self.tracked]
        inputs, outputs = len(linear.u), len(linear.y)
        sizes = [len(observer.A), inputs * (sampled.delay + 1), outputs, len(self.rows), 1, inputs]
        self.estimate, past, y, reference, self.one, u = np.split(
            np.eye(sum(sizes)), np.cumsum(sizes[:-1])
        )
        self.past = np.split(past, sampled.delay + 1)  # the newest first
        self.y, self.u = y - linear.y[:, None] * self.one, u - linear.u[:, None] * self.one
        self.reference = reference - linear.y[self.rows, None] * self.one

    def controller(self, K: np.ndarray, L: np.ndarray) -> LinearController:
        plant, order, inputs = self.plant, len(self.linear.x), len(self.linear.u)
        estimate = self.estimate + L @ (self.y - self.observer.C @ self.estimate)
        commands = [self.u, *self.past]
        ahead = [estimate]  # up to the sample at which the new command first acts, and one more
        for age in range(self.sampled.delay, -1, -1):
            ahead.append(self._advance(ahead[-1], commands[age], commands[age + 1]))
        x_goal, u_goal = np.split(self._goal(estimate[order:]), [order])
        departure = np.vstack([ahead[-2][:order] - x_goal, self.past[0] - u_goal])
        law = (u_goal - K @ departure + self.linear.u[:, None] * self.one)[:, :-inputs]
        update, first = np.vstack([ahead[1], *commands[:-1]]), self._first()
        if abs(law[:, : len(update)]).max() < 1e-8 * abs(K).max():  # it has no use for a memory
            law, update, first = law[:, len(update) :], update[:0], first[:0]
        names = dict(zip(plant.outputs, plant.outputs, strict=True))
        names |= {f"{h}_reference": h for h in self.tracked}
        kin = names | dict(zip(plant.inputs, plant.inputs, strict=True))
        return LinearController(
            list(names),
            plant.limits,
            law=law,
            gain=K[:, :order],
            first=first,
            update=update,
            dt=plant.dt,
            ranges={name: plant.ranges[like] for name, like in kin.items() if like in plant.ranges},
        )

    def _advance(self, estimate: np.ndarray, u: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        later = self.observer.A @ estimate
        later[: len(self.linear.x)] += self.sampled.B @ u + self.sampled.B_late @ earlier
        return later

    def _goal(self, disturbances: np.ndarray) -> np.ndarray:
        """The x and u that hold the tracked outputs on their references, against disturbances."""
        A, B, late, _ = self.sampled
        order, C = len(A), self.observer.C[self.rows]
        free = np.zeros((len(C), B.shape[1]))
        still = np.block([[A - np.eye(order), B + late], [C[:, :order], free]])
        if null_space(still.T).size:
            raise FuzzyctlError(
                f"the inputs of {self.plant.name} cannot hold {' and '.join(self.tracked)} "
                "at any reference but one: there are too few, or they have no lasting effect"
            )
        pushed = self.observer.A[:order, order:] @ disturbances
        offsets = C[:, order:] @ disturbances
        return np.linalg.pinv(still) @ np.vstack([-pushed, self.reference - offsets])

    def _first(self) -> np.ndarray:
        """The plant is taken to start at rest, moved as little as explains its first outputs."""
        plant, linear = self.plant, self.linear
        x, u = (
            ([plant.rest[name] for name in names] - centre)[:, None] * self.one
            for names, centre in ((plant.states, linear.x), (plant.inputs, linear.u))
        )
        x = x + np.linalg.pinv(linear.C) @ (self.y - linear.C @ x)
        disturbances = 0 * self.estimate[len(x) :]
        memory = np.vstack([x, disturbances, *[u] * len(self.past)])
        return memory[:, len(memory) : -len(u)]
