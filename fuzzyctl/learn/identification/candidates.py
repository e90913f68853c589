"""Trains and scores a model of one given shape."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fuzzyctl.learn.identification.families import FUZZY, LINEAR, Shape, Task, lengthened
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.identification.training import Runs, train
from fuzzyctl.model import Model

MOST_PARAMETERS = 600  # a larger model stays as its estimator left it
_STEPS, _FINAL_STEPS = 30, 15
_ROWS = 4000  # with a horizon, a shorter log is played more than once, from other starts
_SMOOTHINGS = (3, 12)  # in samples
_SLACK = 3  # times the linear model's worst miss
_EXACT = 1e-6  # errors below this many deviations count as equal
_THRIFT = 0.08  # twice the parameters must lower the error by a factor of 2 to this power


class Candidate(NamedTuple):
    shape: Shape
    code: FreeRun
    parameters: np.ndarray
    #: Free-run errors in deviations of the outputs, and the figure by which candidates rank.
    training: float
    validation: float
    score: float


@dataclass
class Trainer:
    """`horizon` is the length of a run, if not the whole log."""

    log: Log
    parallel: bool
    horizon: int | None
    seed: int
    #: The range that each output of a nonlinear model may not leave.
    bounds: np.ndarray
    _made: dict[Shape, Candidate] = field(default_factory=dict)
    _made_upsets: dict[tuple[Lags, int], Runs] = field(default_factory=dict)

    def candidate(self, shape: Shape) -> Candidate:
        if shape not in self._made:
            one_step = Runs.of(self.log, shape.lags, 1, hold=True)
            code = self._code(shape, self.log, one_step)
            runs = self._runs(shape, self.log, hold=True)
            starts = self._starts(shape, one_step, code)
            best = min(starts, key=lambda each: sum(runs.settled(code, each).errors(code, each)))
            if self.parallel and self._trainable(shape, code):
                best = train(runs, code, best, _STEPS, shape.family is not LINEAR)
            self._made[shape] = self._scored(shape, code, best)
        return self._made[shape]

    def extended(self, candidate: Candidate, log: Log) -> Candidate:
        """The candidate after more training on all of a log, unless that unsettles it."""
        shape, code, start = candidate[:3]
        runs = self._runs(shape, log, hold=False) if self.parallel else Runs.of(log, shape.lags, 1)
        if self.parallel and shape.family is not LINEAR:
            for draw in (2, 3):  # upsets that the search has not learnt by heart
                runs = runs.followed_by(self._upsets(shape.lags, draw))
        if self._trainable(shape, code) and (self.parallel or shape.family is not LINEAR):
            parameters = train(runs, code, start, _FINAL_STEPS, shape.family is not LINEAR)
        else:
            code = self._code(shape, log, Runs.of(log, shape.lags, 1))
            parameters = code.model.parameters
        later = self._scored(shape, code, parameters)
        return later if later.score < 1.5 * candidate.score else candidate

    def _model(self, shape: Shape, log: Log, rows: Runs) -> Model:
        X, Y = rows.X[~rows.held], rows.Y[~rows.held]
        return shape.family.start(Task(log, shape, X, Y, self.seed))

    def _code(self, shape: Shape, log: Log, rows: Runs) -> FreeRun:
        free = np.array([-np.inf, np.inf]) if shape.family is LINEAR else 0.0
        return FreeRun(self._model(shape, log, rows), shape.lags.order, self.bounds + free)

    def _trainable(self, shape: Shape, code: FreeRun) -> bool:
        small = len(code.model.parameters) <= MOST_PARAMETERS and shape.family.name != "svr"
        return not shape.family.fitted or (self.parallel and small)

    def _starts(self, shape: Shape, one_step: Runs, code: FreeRun) -> Iterator[np.ndarray]:
        """The best fit one step ahead. Noise biases that; so also some that it biases less."""
        family, lags, own = shape.family, shape.lags, code.model.parameters
        yield own if family is LINEAR or family.fitted else train(one_step, code, own, _STEPS)
        if family.fitted or not self.parallel:
            return
        if family is LINEAR:  # a linear relation holds as well between averages of the rows
            for width in _SMOOTHINGS:
                X, Y = (gaussian_filter1d(table, width, axis=0) for table in one_step[:2])
                yield self._model(shape, self.log, one_step._replace(X=X, Y=Y)).parameters
            return
        guide, parameters = self.candidate(Shape(LINEAR, lags))[1:3]
        runs = Runs.of(self.log, lags, self.horizon or len(self.log)).settled(guide, parameters)
        Y, X = guide.run(parameters, runs.X, runs.restarts)
        imitation = one_step._replace(X=X, Y=Y)
        copy = self._model(shape, self.log, imitation)
        yield train(imitation, code, copy.parameters, _STEPS)
        if family is FUZZY and lags.order > 2:
            shorter = self.candidate(shape._replace(lags=lags._replace(order=2)))
            yield lengthened(shorter.code.model.with_parameters(shorter.parameters), copy)

    def _logged(self, lags: Lags, log: Log, hold: bool) -> Runs:
        passes = min(self.horizon or 1, max(_ROWS // len(log), 1), 4)
        return Runs.of(log, lags, self.horizon or len(log), passes, hold)

    def _runs(self, shape: Shape, log: Log, hold: bool) -> Runs:
        runs = self._logged(shape.lags, log, hold)
        return runs if shape.family is LINEAR else runs.followed_by(self._upsets(shape.lags, 0))

    def _upsets(self, lags: Lags, draw: int) -> Runs:
        """Where the log says nothing, a model should stay near the linear one."""
        if (lags, draw) not in self._made_upsets:
            guide = self.candidate(Shape(LINEAR, lags))[1:3]
            logged = self._logged(lags, self.log, hold=False).settled(*guide)
            worst = abs(logged.misses(*guide) * logged.unit).max(axis=0)
            runs = Runs.upsets(self.log, lags, self.seed + draw)
            near = np.nan_to_num(runs.outputs(*guide)).clip(*self.bounds.T)
            self._made_upsets[lags, draw] = runs._replace(Y=near, slack=runs.slack + _SLACK * worst)
        return self._made_upsets[lags, draw]

    def _scored(self, shape: Shape, code: FreeRun, parameters: np.ndarray) -> Candidate:
        runs = self._logged(shape.lags, self.log, hold=True).settled(code, parameters)
        training, validation = runs.errors(code, parameters)
        # A fit that is poor where it was trained is good elsewhere only by luck.
        score = max((training + validation) / 2, _EXACT)
        score *= max(int(np.count_nonzero(parameters)), 1) ** _THRIFT
        score *= 1 + self._wildness(shape, code, parameters)
        return Candidate(shape, code, parameters, training, validation, score)

    def _wildness(self, shape: Shape, code: FreeRun, parameters: np.ndarray) -> float:
        """How far a model strays in upsets that it was not trained on; 0 for a tame one."""
        if shape.family is not LINEAR:
            return self._upsets(shape.lags, 1).errors(code, parameters)[0]
        runs = Runs.of(self.log, shape.lags, len(self.log), passes=4)
        outputs = runs._replace(restarts=runs.held).outputs(code, parameters)
        low, high = self.bounds.T
        return float(not (abs(outputs - (low + high) / 2) < 10 * (high - low)).all())
