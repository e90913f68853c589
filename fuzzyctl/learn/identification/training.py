"""Trains one model of a log, on its error one step ahead or over free runs."""

from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from fuzzyctl.learn.estimator import rms
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.identification.starts import States
from fuzzyctl.learn.marquardt import LevenbergMarquardt
from fuzzyctl.neural.network import Network

_BLOCKS, _HELD_EVERY = 20, 4
_UPSETS, _UPSET_LENGTH = 40, 60
_UPSET_MARGIN = 0.2  # of the logged range, by which an upset may start outside it
_LEAD = 50  # rows that decide the start of a run
_SLOWEST = 1e-3  # deviations in a step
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
        """Runs that the log lacks: from any level, with its inputs spliced in new orders."""
        random, order = np.random.default_rng(seed), np.arange(_UPSETS * _UPSET_LENGTH)
        lengths = np.geomspace(1 + len(log) / 64, len(log) / 4, 8).astype(int)
        stretches = random.choice(lengths, len(order) // lengths[0] + 1)
        firsts = random.integers(lags.reach, len(log) - stretches)
        samples = np.concatenate([*map(np.arange, firsts, firsts + stretches)])[: len(order)]
        X, Y = lags.regressors(log.signals[samples], order), log.y[samples]
        shares = random.uniform(-_UPSET_MARGIN, 1 + _UPSET_MARGIN, Y.shape)
        levels = log.y.min(axis=0) + shares * np.ptp(log.y, axis=0)
        X[:, : lags.order * len(log.outputs)] = np.repeat(levels, lags.order, axis=1)
        return cls(X, Y, order % _UPSET_LENGTH == 0, order < 0, 0 * Y, 0 * Y + log.spread)

    def followed_by(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))

    def states(self, code: FreeRun, parameters: np.ndarray) -> States:
        return States.of(code, parameters, self.X, self.Y)

    def settled(self, code: FreeRun, parameters: np.ndarray) -> Self:
        """These runs, with the first one's start cleared of noise."""
        first = slice(np.append(self.restarts[1:], True).argmax() + 1)
        X, Y = self.X[first], self.Y[first]
        if len(X) < 5 * code.fed_back:
            return self
        states = States.of(code, parameters, X, Y)
        return self._replace(X=states.fitted(code, parameters, self.X, Y[:_LEAD]))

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
    """The training error, by a move away from some parameters and from the first run's start.

    So a penalty pulls back to them.
    """

    def __init__(self, runs: Runs, code: FreeRun, start: np.ndarray) -> None:
        self.runs, self.code = runs, code
        self.origin = np.append(start, runs.X[0, : code.fed_back])
        units = np.repeat(runs.unit[0], code.order)
        self._scales = np.append(_scales(runs, code, start), units)
        self._slopes = np.empty(0)

    def moved(self, move: np.ndarray) -> tuple[Runs, np.ndarray]:
        X, vector = self.runs.X.copy(), self.origin + self._scales * move
        parameters, X[0, : self.code.fed_back] = np.split(vector, [-self.code.fed_back])
        return self.runs._replace(X=X), parameters

    def error(self, move: np.ndarray) -> float:
        runs, parameters = self.moved(move)
        return np.nansum(runs.errors(self.code, parameters))

    def residuals(self, move: np.ndarray) -> np.ndarray:
        runs, parameters = self.moved(move)
        return runs.misses(self.code, parameters)[~runs.held]

    def jacobian(self, move: np.ndarray, rows: slice) -> np.ndarray:
        """Of every row, whatever is asked: in a free run, each needs all those before it."""
        runs, parameters = self.moved(move)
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


def _scales(runs: Runs, code: FreeRun, parameters: np.ndarray) -> np.ndarray:
    """A change of each parameter that matters about as much as the others'."""
    if not isinstance(code.model, Network):
        return np.ones(len(parameters))
    scales = code.model.parameter_scales
    if not runs.restarts.all():  # a run adds up its steps, so a slow plant's weights matter more
        Y, seen = code.run(parameters, runs.X, runs.restarts)
        steps = (Y - seen[:, : code.fed_back : code.order]) / runs.unit
        pace = np.nan_to_num(rms(steps[~runs.slack.any(axis=1)]), nan=1.0)
        scales[: code.model.weight_count] *= np.clip(pace, _SLOWEST, 1)
    return scales


def train(
    runs: Runs, code: FreeRun, start: np.ndarray, steps: int, penalised: bool = True
) -> np.ndarray:
    """The parameters of least error, held rows included, on the way down the training error."""
    objective: Any = _Objective(runs.settled(code, start), code, start)
    moves = [np.zeros_like(objective.origin)]
    errors = [objective.error(moves[0])]

    def watch(move: np.ndarray, _: np.ndarray) -> None:
        moves.append(move)
        errors.append(objective.error(move))
        stalled = min(errors) > _GAIN * min(errors[:-_PATIENCE], default=np.inf)
        if stalled or len(errors) > steps:
            raise StopIteration

    one_group = np.zeros(len(moves[0]), dtype=int)
    descend = LevenbergMarquardt(_FIRST_PENALTY, one_group) if penalised else LevenbergMarquardt(0)
    with suppress(StopIteration), np.errstate(all="ignore"):
        descend(objective, moves[0], watch)
    return objective.moved(moves[np.argmin(errors)])[1]
