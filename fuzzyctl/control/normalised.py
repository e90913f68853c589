"""A linearised plant in units of its signals' spans, where ranks and tolerances make sense."""

import math

import numpy as np

from fuzzyctl.control.linearisation import Linearisation, spans


class Normalised:
    """x[k+1] = A x[k] + B u[k − delay] + B_late u[k − delay − 1], and y = C x."""

    def __init__(self, linear: Linearisation, delay: float, steps: int) -> None:
        self.plant, self.linear = linear.plant, linear
        A, B, late, self.delay = linear.sampled(delay)
        x, y, u = self.x_spans, self.y_spans, self.u_spans = _spans(linear, A, B + late, steps)
        self.A, self.C = A * x / x[:, None], linear.C * x / y[:, None]
        self.B, self.B_late = B * u / x[:, None], late * u / x[:, None]


def _spans(linear: Linearisation, A: np.ndarray, B: np.ndarray, steps: int) -> list[np.ndarray]:
    """Of the states, outputs and inputs.

    One that the plant does not give is how far the signal moves under random inputs, of a size
    that keeps the others within their spans.
    """
    plant = linear.plant
    names = [*plant.states, *plant.outputs, *plant.inputs]
    sizes, given = spans(plant, names), np.array([plant.has_range(name) for name in names])
    u = sizes[-len(plant.inputs) :]
    gramian, power = (B * u) @ (B * u).T, A / max(1, *abs(np.linalg.eigvals(A)))
    for _ in range(math.ceil(math.log2(steps))):
        gramian, power = gramian + power @ gramian @ power.T, power @ power
    variances = np.append(gramian.diagonal(), (linear.C @ gramian @ linear.C.T).diagonal())
    moves = np.sqrt(abs(variances))
    guides = given[: len(moves)] & (moves > 0)
    share = min(sizes[: len(moves)][guides] / moves[guides], default=1.0)
    found = share * np.append(moves, u)
    sizes = np.where(given | (found == 0), sizes, found)
    return np.split(sizes, [len(plant.states), -len(u)])
