"""Where a free run starts: the state that some noisy samples most probably came from."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares

from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.runs import Runs
from fuzzyctl.model import Model

_LEAD = 50  # rows that decide the start of a run through a log
_FITTED = 10  # samples, besides those that the first of them reads
_DEVIATIONS_IN_A_MEDIAN = 1.48  # of the sizes of Gaussian noise
_LEAST, _NARROWEST = 1e-9, 1e-3  # of the noise and of the states, in deviations of a signal


class States(NamedTuple):
    """How the past outputs that a model reads vary in its own runs, and the noise on each output.

    A slow plant's speed is a small difference between two samples. Taken as measured, their noise
    would start a long swing that the plant never made.
    """

    mean: np.ndarray
    #: Turns deviations from the mean into independent ones of size 1.
    whitening: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, code: FreeRun, parameters: np.ndarray, X: np.ndarray, Y: np.ndarray) -> Self:
        """From the regressors and the targets of a log."""
        calm = X.copy()
        calm[0, : code.fed_back] = np.repeat(Y[0], code.order)
        free, seen = code.run(parameters, calm, np.zeros(len(X)))
        one_step = code.run(parameters, X, np.ones(len(X)))[0]
        noise = np.fmin(*(np.median(abs(run - Y), axis=0) for run in (free, one_step)))
        past = np.nan_to_num(seen[len(X) // 10 :, : code.fed_back]).clip(-1e50, 1e50)
        spread = np.repeat(np.where(np.ptp(Y, axis=0) > 0, Y.std(axis=0), 1.0), code.order)
        _, sizes, axes = np.linalg.svd(np.atleast_2d(np.cov(past / spread, rowvar=False)))
        whitening = axes / spread / np.maximum(sizes**0.5, _NARROWEST)[:, np.newaxis]
        noise = np.maximum(_DEVIATIONS_IN_A_MEDIAN * noise, _LEAST * spread[:: code.order])
        return cls(past.mean(0), whitening, noise)

    def fitted(
        self, code: FreeRun, parameters: np.ndarray, X: np.ndarray, known: np.ndarray
    ) -> np.ndarray:
        """`X` with other past outputs in its first row, from which a run follows the `known`
        outputs of its first rows. A spike counts for little."""
        X, measured = X.copy(), X[0, : code.fed_back].copy()
        noise, lead = np.repeat(self.noise, code.order), X[: len(known) + 1]

        def misses(shift: np.ndarray) -> np.ndarray:
            X[0, : code.fed_back] = state = measured + noise * shift
            run = code.run(parameters, lead, np.zeros(len(lead)))[0][: len(known)]
            missed = np.nan_to_num((run - known) / self.noise).clip(-1e50, 1e50)
            return np.concatenate([shift, missed, self.whitening @ (state - self.mean)], None)

        calm = (steady(measured, code.order) - measured) / noise
        guess = min(0 * calm, calm, key=lambda shift: abs(misses(shift)).sum())
        misses(least_squares(misses, guess, loss="soft_l1", max_nfev=30).x)
        return X


def steady(state: np.ndarray, order: int) -> np.ndarray:
    """Each output's past values, all at their median."""
    return np.repeat(np.median(state.reshape(-1, order), axis=1), order)


def settled(code: FreeRun, model: Model, runs: Runs) -> np.ndarray:
    """The past outputs that the first of some runs starts from, cleared of noise."""
    first = slice(np.append(runs.restarts[1:], True).argmax() + 1)
    X, Y = runs.X[first], runs.Y[first]
    if len(X) >= 5 * code.fed_back:
        X = States.of(code, model.parameters, X, Y).fitted(code, model.parameters, X, Y[:_LEAD])
    return X[0, : code.fed_back]


def carried_on(
    code: FreeRun,
    parameters: np.ndarray,
    lags: Lags,
    usual: States | None,
    signals: np.ndarray,
    known: int,
) -> np.ndarray:
    """The outputs after the first `known` rows of `signals`, whose later outputs are not read."""
    outputs = signals[:, : code.outputs]
    if known == len(signals):
        return outputs[known:]
    first = min(known, max(known - _FITTED, lags.reach)) if usual else known
    X = lags.regressors(signals, np.arange(first, len(signals)))
    if usual:
        X = usual.fitted(code, parameters, X, outputs[first:known])
    return code.run(parameters, X, np.zeros(len(X)))[0][known - first :]
