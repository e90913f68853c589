"""Puts a state feedback, an observer and a predictor together as one linear controller."""

import numpy as np
from scipy.linalg import null_space

from fuzzyctl.control.linear_controller import LinearController
from fuzzyctl.control.normalised import Normalised
from fuzzyctl.control.observer import Observer
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions


class Assembly:
    """Each quantity here is a normalised departure from the equilibrium, held as its weights on
    all that the controller knows: its estimate, its past commands, its inputs, a 1, and its new
    command.
    """

    def __init__(self, conditions: Conditions, model: Normalised, observer: Observer) -> None:
        self.plant, self.model, linear = conditions.plant, model, model.linear
        self.observer, self.tracked = observer, list(conditions.references)
        self.rows = rows = [self.plant.outputs.index(h) for h in self.tracked]
        inputs, outputs = len(linear.u), len(linear.y)
        sizes = [len(observer.A), inputs * (model.delay + 1), outputs, len(rows), 1, inputs]
        self.estimate, past, y, reference, self.one, u = np.split(
            np.eye(sum(sizes)), np.cumsum(sizes[:-1])
        )
        self.past = np.split(past, model.delay + 1)  # the newest first
        self.y = self._departure(y, linear.y, model.y_spans)
        self.u = self._departure(u, linear.u, model.u_spans)
        self.reference = self._departure(reference, linear.y[rows], model.y_spans[rows])

    def controller(self, K: np.ndarray, L: np.ndarray) -> LinearController:
        plant, model = self.plant, self.model
        (law, update), first = self._law_and_update(K, L), self._first()
        if abs(law[:, : len(update)] / model.u_spans[:, None]).max() < 1e-8 * abs(K).max():
            # It has no use for a memory.
            law, update, first = law[:, len(update) :], update[:0], first[:0]
        names = dict(zip(plant.outputs, plant.outputs, strict=True))
        names |= {f"{h}_reference": h for h in self.tracked}
        scaled_as = names | dict(zip(plant.inputs, plant.inputs, strict=True))
        return LinearController(
            list(names),
            plant.limits,
            law=law,
            gain=model.u_spans[:, None] * K[:, : len(model.A)] / model.x_spans,
            first=first,
            update=update,
            dt=plant.dt,
            ranges={
                name: plant.ranges[like] for name, like in scaled_as.items() if like in plant.ranges
            },
        )

    def is_stable(self, K: np.ndarray, L: np.ndarray, gain: float) -> bool:
        """Whether the linear loop is stable if the inputs have so many times their effect."""
        law, update = self._law_and_update(K, L)
        model = self.model
        x, memory = np.split(np.eye(len(model.A) + len(update)), [len(model.A)])
        constants = np.zeros((len(self.rows) + 1, len(x.T)))
        known = np.vstack([memory, model.y_spans[:, None] * model.C @ x, constants])
        known = np.vstack([known, law @ known])
        *_, acting, earliest = self.u, *self.past
        moved = model.A @ x + gain * (model.B @ acting + model.B_late @ earliest) @ known
        return bool(abs(np.linalg.eigvals(np.vstack([moved, update @ known]))).max() < 1)

    def _departure(self, values: np.ndarray, centres: np.ndarray, spans: np.ndarray) -> np.ndarray:
        return (values - centres[:, None] * self.one) / spans[:, None]

    def _law_and_update(self, K: np.ndarray, L: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order, inputs = self.model.B.shape
        estimate = self.estimate + L @ (self.y - self.observer.C @ self.estimate)
        commands = [self.u, *self.past]
        ahead = [estimate]  # up to the sample at which the new command first acts, and one more
        for age in range(self.model.delay, -1, -1):
            ahead.append(self._advance(ahead[-1], commands[age], commands[age + 1]))
        x_goal, u_goal = np.split(self._goal(estimate[order:]), [order])
        departure = np.vstack([ahead[-2][:order] - x_goal, self.past[0] - u_goal])
        command = self.model.u_spans[:, None] * (u_goal - K @ departure)
        law = (command + self.model.linear.u[:, None] * self.one)[:, :-inputs]
        return law, np.vstack([ahead[1], *commands[:-1]])

    def _advance(self, estimate: np.ndarray, u: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        later = self.observer.A @ estimate
        later[: len(self.model.A)] += self.model.B @ u + self.model.B_late @ earlier
        return later

    def _goal(self, disturbances: np.ndarray) -> np.ndarray:
        """The x and u that hold the tracked outputs on their references, against disturbances."""
        A, B = self.model.A, self.model.B + self.model.B_late
        order, C = len(A), self.observer.C[self.rows]
        free = np.zeros((len(C), B.shape[1]))
        still = np.block([[A - np.eye(order), B], [C[:, :order], free]])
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
        model, rest = self.model, self.plant.rest
        x, u = (
            self._departure(np.outer([rest[name] for name in names], self.one), centres, spans)
            for names, centres, spans in (
                (self.plant.states, model.linear.x, model.x_spans),
                (self.plant.inputs, model.linear.u, model.u_spans),
            )
        )
        x = x + np.linalg.pinv(model.C) @ (self.y - model.C @ x)
        disturbances = 0 * self.estimate[len(x) :]
        memory = np.vstack([x, disturbances, *[u] * len(self.past)])
        return memory[:, len(memory) : -len(u)]
