"""Rows of a log, or of made-up upsets, arranged as free runs to train and score a model on."""

from typing import NamedTuple, Self

import numpy as np

from fuzzyctl.learn.data import rms
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log

_BLOCKS, _HELD_EVERY = 20, 4
_UPSETS, _UPSET_LENGTH = 40, 60
_UPSET_MARGIN = 0.2  # of the logged range, by which an upset may start outside it
_WORST = 1e50  # stands for the miss of a run that has diverged


class Runs(NamedTuple):
    """Rows to predict. At each of the `restarts`, a run takes its past outputs from `X` afresh."""

    X: np.ndarray
    Y: np.ndarray
    restarts: np.ndarray
    #: The rows that are kept out of training, to validate on.
    held: np.ndarray
    #: The miss that costs nothing, like `Y`.
    slack: np.ndarray
    #: The miss that counts as 1, for each output.
    unit: np.ndarray

    @classmethod
    def of(cls, log: Log, lags: Lags, horizon: int, passes: int = 1, hold: bool = False) -> Self:
        """A log played some times, each with its restarts at other samples.

        A horizon of 1 is series-parallel. With `hold`, blocks all along the log are held out.
        """
        once = np.arange(lags.reach, len(log))
        samples = np.tile(once, passes)
        offsets = np.repeat(np.arange(passes) * horizon // passes, len(once))
        restarts = (samples % horizon == offsets) | (samples == lags.reach)
        held = (samples * _BLOCKS // len(log) % _HELD_EVERY == _HELD_EVERY - 1) & hold
        X, Y = lags.regressors(log.signals, samples), log.y[samples]
        return cls(X, Y, restarts, held, 0 * Y, log.spread)

    @classmethod
    def upsets(cls, log: Log, lags: Lags, seed: int) -> Self:
        """Runs that the log lacks: from any level, with its inputs spliced in new orders."""
        random, order = np.random.default_rng(seed), np.arange(_UPSETS * _UPSET_LENGTH)
        lengths = np.geomspace(1 + len(log) / 64, len(log) / 4, 8).astype(int)
        stretches = random.choice(lengths, len(order) // lengths[0] + 1)
        stretches = stretches[: np.searchsorted(stretches.cumsum(), len(order)) + 1]
        firsts = random.integers(lags.reach, len(log) - stretches)
        samples = np.concatenate([*map(np.arange, firsts, firsts + stretches)])[: len(order)]
        X, Y = lags.regressors(log.signals[samples], order), log.y[samples]
        shares = random.uniform(-_UPSET_MARGIN, 1 + _UPSET_MARGIN, Y.shape)
        levels = log.y.min(axis=0) + shares * np.ptp(log.y, axis=0)
        X[:, : lags.order * len(log.outputs)] = np.repeat(levels, lags.order, axis=1)
        return cls(X, Y, order % _UPSET_LENGTH == 0, order < 0, 0 * Y, log.spread)

    @classmethod
    def returns(cls, log: Log, lags: Lags, seed: int, bounds: np.ndarray) -> Self:
        """Upsets that start on the `bounds`. All but the last third of each is held out."""
        runs, fed_back = cls.upsets(log, lags, seed), lags.order * len(bounds)
        low, high = np.repeat(bounds, lags.order, axis=0).T
        runs.X[:, :fed_back] = np.where(runs.X[:, :fed_back] < (low + high) / 2, low, high)
        return runs._replace(held=np.arange(len(runs.X)) % _UPSET_LENGTH < 2 * _UPSET_LENGTH // 3)

    def followed_by(self, other: Self) -> Self:
        X, Y, restarts, held, slack = map(np.concatenate, zip(self[:-1], other[:-1], strict=True))
        return type(self)(X, Y, restarts, held, slack, self.unit)

    def starting(self, state: np.ndarray) -> Self:
        """With other past outputs in the first row."""
        X = self.X.copy()
        X[0, : len(state)] = state
        return self._replace(X=X)

    def run(self, code: FreeRun, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return code.run(parameters, self.X, self.restarts)

    def misses(self, outputs: np.ndarray) -> np.ndarray:
        """Beyond the slack, in deviations of each output."""
        misses = np.fmax(np.fmin(outputs - self.Y, _WORST), -_WORST)
        return (misses - np.maximum(np.minimum(misses, self.slack), -self.slack)) / self.unit

    def errors(self, code: FreeRun, parameters: np.ndarray) -> tuple[float, float]:
        """RMS on the training rows and on the held ones."""
        misses = self.misses(self.run(code, parameters)[0])
        return rms(misses[~self.held]), rms(misses[self.held])
