"""Puts a state feedback, an observer and a predictor together as one linear controller."""

import numpy as np
from scipy.linalg import null_space

from fuzzyctl.control.linear_controller import LinearController
from fuzzyctl.control.linearisation import Linearisation, Sampled
from fuzzyctl.control.observer import Observer
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions


class Assembly:
    """Each quantity here is a departure from the equilibrium, held as its weights on all that the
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
        plant, order = self.plant, len(self.linear.x)
        (law, update), first = self._law_and_update(K, L), self._first()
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

    def is_stable(self, K: np.ndarray, L: np.ndarray, gain: float) -> bool:
        """Whether the linear loop is stable if the inputs have so many times their effect."""
        law, update = self._law_and_update(K, L)
        A, B, late, _ = self.sampled
        x, memory = np.split(np.eye(len(A) + len(update)), [len(A)])
        constants = np.zeros((len(self.rows) + 1, len(x.T)))
        known = np.vstack([memory, self.linear.C @ x, constants])
        known = np.vstack([known, law @ known])
        *_, acting, earliest = self.u, *self.past
        moved = A @ x + gain * (B @ acting + late @ earliest) @ known
        return bool(abs(np.linalg.eigvals(np.vstack([moved, update @ known]))).max() < 1)

    def _law_and_update(self, K: np.ndarray, L: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order, inputs = self.linear.B.shape
        estimate = self.estimate + L @ (self.y - self.observer.C @ self.estimate)
        commands = [self.u, *self.past]
        ahead = [estimate]  # up to the sample at which the new command first acts, and one more
        for age in range(self.sampled.delay, -1, -1):
            ahead.append(self._advance(ahead[-1], commands[age], commands[age + 1]))
        x_goal, u_goal = np.split(self._goal(estimate[order:]), [order])
        departure = np.vstack([ahead[-2][:order] - x_goal, self.past[0] - u_goal])
        law = (u_goal - K @ departure + self.linear.u[:, None] * self.one)[:, :-inputs]
        return law, np.vstack([ahead[1], *commands[:-1]])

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
