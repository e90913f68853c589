"""Trains one model of a log, on its error one step ahead or over free runs."""

from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from fuzzyctl.learn.estimator import rms
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.marquardt import LevenbergMarquardt

_BLOCKS, _HELD_EVERY = 20, 4
_UPSETS, _UPSET_LENGTH = 40, 60
_PATIENCE = 6
_GAIN = 0.998  # an error must fall below this share of the best, to count as progress
_FIRST_PENALTY = 1e-2


class Runs(NamedTuple):
    """Rows to predict. At each of the `restarts`, a run takes its past outputs from `X` afresh."""

    X: np.ndarray
    Y: np.ndarray
    restarts: np.ndarray
    #: The rows that are kept out of training, to validate on.
    held: np.ndarray
    #: The miss that costs nothing, like `Y`.
    slack: np.ndarray
    #: The miss that counts as 1, like `Y`.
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
        return cls(X, Y, restarts, held, 0 * Y, 0 * Y + log.spread)

    @classmethod
    def upsets(cls, log: Log, lags: Lags, seed: int) -> Self:
        """Runs that the log lacks: from displaced starts, with its inputs spliced in new orders."""
        random, order = np.random.default_rng(seed), np.arange(_UPSETS * _UPSET_LENGTH)
        lengths = np.geomspace(1 + len(log) / 64, len(log) / 4, 8).astype(int)
        stretches = random.choice(lengths, len(order) // lengths[0] + 1)
        firsts = random.integers(lags.reach, len(log) - stretches)
        samples = np.concatenate([*map(np.arange, firsts, firsts + stretches)])[: len(order)]
        X, Y = lags.regressors(log.signals[samples], order), log.y[samples]
        shifts = random.uniform(-2, 2, (*Y.shape, 1)) + random.normal(
            0, 0.1, (*Y.shape, lags.order)
        )
        moves = (shifts * log.spread[:, np.newaxis]).reshape(len(X), -1)
        fed_back = slice(moves.shape[1])
        X[:, fed_back] = lags.regressors(log.signals, samples)[:, fed_back] + moves
        return cls(X, Y, order % _UPSET_LENGTH == 0, order < 0, 0 * Y, 0 * Y + log.spread)

    def followed_by(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))

    def outputs(self, code: FreeRun, parameters: np.ndarray) -> np.ndarray:
        return code.run(parameters, self.X, self.restarts)[0]

    def misses(self, code: FreeRun, parameters: np.ndarray) -> np.ndarray:
        """Beyond the slack, in deviations of each output."""
        misses = np.nan_to_num(self.outputs(code, parameters) - self.Y, nan=1e50).clip(-1e50, 1e50)
        return (misses - misses.clip(-self.slack, self.slack)) / self.unit

    def errors(self, code: FreeRun, parameters: np.ndarray) -> tuple[float, float]:
        """RMS on the training rows and on the held ones."""
        misses = self.misses(code, parameters)
        return rms(misses[~self.held]), rms(misses[self.held])


class _Objective:
    """The training error, by a move away from some parameters. So a penalty pulls back to them."""

    def __init__(self, runs: Runs, code: FreeRun, start: np.ndarray) -> None:
        self.runs, self.code, self.start = runs, code, start
        self._scales = getattr(code.model, "parameter_scales", 1.0)
        self._slopes = np.empty(0)

    def moved(self, move: np.ndarray) -> np.ndarray:
        return self.start + self._scales * move

    def residuals(self, move: np.ndarray) -> np.ndarray:
        return self.runs.misses(self.code, self.moved(move))[~self.runs.held]

    def jacobian(self, move: np.ndarray, rows: slice) -> np.ndarray:
        """Of every row, whatever is asked: in a free run, each needs all those before it."""
        runs, parameters = self.runs, self.moved(move)
        outputs, seen = self.code.run(parameters, runs.X, runs.restarts)
        slopes = self.code.slopes(parameters, seen, runs.restarts)
        slopes[abs(outputs - runs.Y) < runs.slack] = 0
        slopes *= self._scales
        slopes /= runs.unit[..., np.newaxis]
        self._slopes = slopes[~runs.held].reshape(-1, len(move))
        if not abs(self._slopes).max() < 1e100:
            raise StopIteration
        return self._slopes

    def gradient(self, move: np.ndarray) -> np.ndarray:
        return self._slopes.T @ self.residuals(move).ravel()


def train(
    runs: Runs, code: FreeRun, start: np.ndarray, steps: int, penalised: bool = True
) -> np.ndarray:
    """The parameters of least error, held rows included, on the way down the training error."""
    objective: Any = _Objective(runs, code, start)
    best, errors = start, [np.nansum(runs.errors(code, start))]

    def watch(move: np.ndarray, _: np.ndarray) -> None:
        nonlocal best
        errors.append(np.nansum(runs.errors(code, objective.moved(move))))
        if errors[-1] == min(errors):
            best = objective.moved(move)
        stalled = min(errors) > _GAIN * min(errors[:-_PATIENCE], default=np.inf)
        if stalled or len(errors) > steps:
            raise StopIteration

    one_group = np.zeros(len(start), dtype=int)
    descend = LevenbergMarquardt(_FIRST_PENALTY, one_group) if penalised else LevenbergMarquardt(0)
    with suppress(StopIteration), np.errstate(all="ignore"):
        descend(objective, np.zeros(len(start)), watch)
    return best
