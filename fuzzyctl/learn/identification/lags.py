"""The past values from which a model predicts the next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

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

    def powers(columns: np.ndarray, *backs: int) -> np.ndarray:
        return np.hstack([columns[start - b : -b] ** power for b in backs for power in (1, 2, 3)])

    def error(delays: list[int]) -> float:
        inputs = [powers(scaled[:, [outputs + i]], d + 1, d + 2) for i, d in enumerate(delays)]
        design = np.hstack([past, *inputs])
        weights = np.linalg.lstsq(design.T @ design, design.T @ targets)[0]
        return float(np.sum((design @ weights - targets) ** 2))

    targets = scaled[start:, :outputs]
    past = np.hstack([np.ones((len(targets), 1)), powers(scaled[:, :outputs], 1, 2, 3)])
    delays = [0] * len(log.inputs)
    for i in [*range(len(delays))] * min(len(delays), 2):
        delays[i] = min(range(longest + 1), key=lambda d: error([*delays[:i], d, *delays[i + 1 :]]))
    return tuple(delays)
