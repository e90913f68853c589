"""Kalman filters for a normalised plant's state, and for constant disturbances to it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.linalg import block_diag, null_space, solve_discrete_are

from fuzzyctl.control.normalised import Normalised
from fuzzyctl.simulation.conditions import Conditions

_LEAST_NOISE = 1e-4
_PROCESS_NOISES = np.geomspace(1e-6, 1e-1, 11)  # in a sample
_SETTLED = 0.02  # what may be left of an error in the estimate after a fifth of an episode


class Observer:
    """The model e⁺ = A e + (the inputs' effect), y = C e, whose e is x and then disturbances.

    A plant that tracks gets one disturbance for each output. That is integral action: the
    estimates settle only once they explain each output, whatever is wrong with the model.
    """

    def __init__(self, conditions: Conditions, model: Normalised) -> None:
        order, self._steps = len(model.A), conditions.timeline.steps
        self._pushes = model.B + model.B_late
        effects = np.zeros((order + len(model.C), 0))
        if conditions.references:
            effects = _disturbances(np.vstack([model.A - np.eye(order), model.C]), self._pushes)
        self.A = block_diag(model.A, np.eye(effects.shape[1]))
        self.A[:order, order:] = effects[:order]
        self.C = np.hstack([model.C, effects[order:]])
        noise, grain = (
            np.array([sizes.get(name, 0.0) for name in model.plant.outputs]) / model.y_spans
            for sizes in (conditions.noise, conditions.quantisation)
        )
        variances = noise**2 + grain**2 / 12
        self._noise = np.diag(variances + _LEAST_NOISE**2)
        #: Whether the outputs give all of e, with no need for a filter.
        self.exact = not variances.any() and np.linalg.matrix_rank(self.C) == len(self.A)

    def gains(self) -> list[np.ndarray]:
        """Choices of L, for e += L (y − C e), from the gentlest that settles in good time."""
        if self.exact:
            return [np.linalg.pinv(self.C)]
        gains = list(self._kalman_gains())
        decays = [abs(np.linalg.eigvals(self.A - self.A @ L @ self.C)).max() for L in gains]
        enough = max(_SETTLED ** (5 / self._steps), np.sqrt(min(decays, default=0)))
        return [L for L, decay in zip(gains, decays, strict=True) if decay <= enough]

    def _kalman_gains(self) -> Iterator[np.ndarray]:
        order = len(self._pushes)
        on_states = self._pushes @ self._pushes.T + 1e-4 * np.eye(order)
        covariance = block_diag(on_states, np.eye(len(self.A) - order))
        for size in _PROCESS_NOISES:
            with suppress(np.linalg.LinAlgError, ValueError):  # too ill-conditioned to solve
                P = solve_discrete_are(self.A.T, self.C.T, size**2 * covariance, self._noise)
                yield np.linalg.solve(self.C @ P @ self.C.T + self._noise, self.C @ P).T


def _disturbances(still: np.ndarray, pushes: np.ndarray) -> np.ndarray:
    """Each disturbance's effect on the next x and on y: one on each input that can be told from
    a change of state, and then whatever those leave unexplained."""
    known = still
    for push in np.pad(pushes, ((0, len(still) - len(pushes)), (0, 0))).T:
        wider = np.column_stack([known, push])
        if np.linalg.matrix_rank(wider) == wider.shape[1]:
            known = wider
    return np.hstack([known[:, still.shape[1] :], 0.1 * null_space(known.T)])
