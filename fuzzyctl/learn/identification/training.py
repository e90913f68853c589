"""Trains one model on some runs, together with the state that the first of them starts from."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from fuzzyctl.learn.data import rms
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.runs import Runs
from fuzzyctl.learn.marquardt import Evidence, Fit, LevenbergMarquardt, Penalty
from fuzzyctl.learn.stopping import EarlyStopping
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network

_SLOWEST = 1e-3  # deviations in a step
_PATIENCE = 5
_GAIN = 0.998  # an error must fall below this share of the best, to count as progress
_FIRST_PENALTY = 1e-2
_EXACT = 1e-10  # in deviations: only rounding is left


class Estimate(NamedTuple):
    """A model, and the past outputs from which it follows the log best."""

    model: Model
    state: np.ndarray


@dataclass
class _RunFit(Fit):
    #: RMS on the training rows, plus that on the held ones.
    error: float


class _Objective:
    """The errors after a move away from an estimate, so that a penalty pulls back to it."""

    def __init__(self, runs: Runs, code: FreeRun, start: Estimate) -> None:
        self.runs, self.code = runs, code
        self.origin = np.append(start.model.parameters, start.state)
        units = np.repeat(runs.unit, code.order)
        self._scales = np.append(_scales(runs.starting(start.state), code, start.model), units)
        self._trained, self._held = np.flatnonzero(~runs.held), np.flatnonzero(runs.held)
        self._run_numbers = runs.restarts.cumsum()

    def moved(self, move: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameters and the first state."""
        vector = self.origin + self._scales * move
        return vector[: -self.code.fed_back], vector[-self.code.fed_back :]

    def fit(self, move: np.ndarray) -> _RunFit:
        parameters, state = self.moved(move)
        outputs, seen = self.runs.starting(state).run(self.code, parameters)
        misses = self.runs.misses(outputs)
        residuals, held = misses.take(self._trained, 0), misses.take(self._held, 0)
        error = rms(residuals) + (rms(held) if held.size else 0.0)
        return _RunFit(move, residuals, partial(self._linearised, parameters, seen, misses), error)

    def _linearised(
        self, parameters: np.ndarray, seen: np.ndarray, misses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        runs = self.runs
        counted = ((misses != 0) | (runs.slack == 0)) & ~runs.held[:, np.newaxis]
        # Most upsets stay within their slack, and so need no derivatives.
        needed = np.bincount(self._run_numbers, counted.any(axis=1)) > 0
        rows = np.flatnonzero(needed[self._run_numbers])
        weights, misses = counted.take(rows, 0) / runs.unit, misses.take(rows, 0)
        gram, gradient = np.zeros(()), np.zeros(())
        for block, slopes in self.code.slopes(parameters, seen.take(rows, 0), runs.restarts[rows]):
            slopes *= weights[block, :, np.newaxis]
            slopes = slopes.reshape(-1, len(self._scales))
            gram, gradient = gram + slopes.T @ slopes, gradient + misses[block].ravel() @ slopes
        return gram * np.outer(self._scales, self._scales), gradient * self._scales


def _scales(runs: Runs, code: FreeRun, model: Model) -> np.ndarray:
    """A change of each parameter that matters about as much as the others'."""
    if not isinstance(model, Network):
        return np.ones(len(model.parameters))
    scales = model.parameter_scales
    if not runs.restarts.all():  # a run adds up its steps, so a slow plant's weights matter more
        Y, seen = runs.run(code, model.parameters)
        steps = (Y - seen[:, : code.fed_back : code.order]) / runs.unit
        pace = np.fmin(rms(steps[~runs.slack.any(axis=1)]), 1.0)
        scales[: model.weight_count] *= max(pace, _SLOWEST)
    return scales


@np.errstate(all="ignore")
def train(
    runs: Runs, code: FreeRun, start: Estimate, steps: int, penalised: bool = True
) -> Estimate:
    """The estimate of least error, held rows included, on the way down the training error."""
    objective = _Objective(runs, code, start)
    first = objective.fit(np.zeros_like(objective.origin))
    stopping = EarlyStopping(first.parameters, _PATIENCE, _GAIN)
    stopping.record(first.parameters, first.error)
    one_group = np.zeros(len(first.parameters), dtype=int)
    method = LevenbergMarquardt(Evidence(_FIRST_PENALTY, one_group) if penalised else Penalty(0.0))
    for fit in islice(method.descend(objective.fit, first), steps):
        stopping.record(fit.parameters, fit.error)
        if stopping.stalled or fit.error < _EXACT:
            break
    parameters, state = objective.moved(stopping.best)
    return Estimate(start.model.with_parameters(parameters), state)
