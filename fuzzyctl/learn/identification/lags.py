"""The past values from which a model predicts the next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fuzzyctl.learn.identification.logs import Log


class Lags(NamedTuple):
    """y[k] depends on `order` outputs from y[k − 1] back, and as many of each input from
    u[k − 1 − delay] back."""

    order: int
    delays: tuple[int, ...] = ()

    @property
    def reach(self) -> int:
        return self.order + max(self.delays, default=0)

    def taps(self, outputs: int) -> list[tuple[int, int]]:
        """Each regressor's signal, and how far back it looks. Outputs come first."""
        delays = enumerate([0] * outputs + list(self.delays))
        return [(signal, delay + 1 + i) for signal, delay in delays for i in range(self.order)]

    def names(self, log: Log) -> list[str]:
        """Of what a model reads: see `with_changes`."""
        signals, outputs = log.outputs + log.inputs, len(log.outputs)
        return [
            signals[signal]
            + (f"_change_{back - 1}" if signal < outputs and back > 1 else f"_{back}")
            for signal, back in self.taps(outputs)
        ]

    def regressors(self, signals: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """A row for each of some samples. Before the log, each signal is taken to be steady."""
        columns, backs = np.array(self.taps(signals.shape[1] - len(self.delays))).T
        past = np.maximum(samples[:, np.newaxis] - backs, 0)
        return np.ascontiguousarray(signals[past, columns])


def with_changes(x: Sequence[Any], order: int, outputs: int) -> list[Any]:
    """Regressors as a model reads them: each output's latest value, and then its latest changes.

    A slow signal's past values are all alike, and hide the speed on which friction and rate
    limits depend.
    """
    return [x[i - 1] - x[i] if i % order and i < order * outputs else x[i] for i in range(len(x))]


def likely_delays(log: Log, longest: int) -> tuple[int, ...]:
    """For each input, the delay at which it best predicts one step ahead, linearly or not."""
    scaled, outputs = log.scaling.apply(log.signals), len(log.outputs)
    start = longest + 4
    powers = scaled.T[:, np.newaxis] ** np.array([[1], [2], [3]])  # (signals, 3, samples)

    def past(signal: int, *backs: int) -> np.ndarray:
        return np.vstack([powers[signal, :, start - back : -back] for back in backs])

    def best_delay(signal: int, others: np.ndarray) -> int:
        basis = linalg.orth(others.T).T
        left = targets - basis.T @ (basis @ targets)  # what the other regressors leave

        def explained(delay: int) -> float:
            own = past(signal, delay + 1, delay + 2)
            shared, moment = own @ basis.T, own @ left
            gram = own @ own.T
            gram += 1e-12 * (gram.trace() or 1.0) * np.eye(len(own)) - shared @ shared.T
            return float(np.vdot(moment, np.linalg.solve(gram, moment)))

        return max(range(longest + 1), key=explained)

    targets, delays = scaled[start:, :outputs], [0] * len(log.inputs)
    history = [np.ones(len(targets)), *[past(signal, 1, 2, 3) for signal in range(outputs)]]
    for i in [*range(len(delays))] * min(len(delays), 2):
        rivals = [past(outputs + j, d + 1, d + 2) for j, d in enumerate(delays) if j != i]
        delays[i] = best_delay(outputs + i, np.vstack(history + rivals))
    return tuple(delays)
