"""Trains and scores a model of one given shape."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fuzzyctl.learn.identification.families import LINEAR, Family, Task
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.identification.training import Runs, train

MOST_PARAMETERS = 600  # a larger model stays as its estimator left it
_STEPS, _FINAL_STEPS = 30, 15
_ROWS = 4000  # a shorter log is played more than once, from other starts
_SHORT_RUN = 12
_SLACK = 1.5  # times the linear model's worst miss
_EXACT = 1e-6  # errors below this many deviations count as equal
_THRIFT = 0.05  # twice the parameters must lower the error by a factor of 2 to this power


class Shape(NamedTuple):
    family: Family
    lags: Lags
    size: int = 1

    def __str__(self) -> str:
        size = [f"{self.family.unit} {self.size}"] if self.family.unit else []
        delays = [f"delay {'/'.join(map(str, self.lags.delays))}"] if self.lags.delays else []
        return ", ".join([self.family.name, *size, f"lags {self.lags.order}", *delays])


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
    """`horizon` is the length of a run, if not a good part of the log."""

    log: Log
    parallel: bool
    horizon: int | None
    seed: int
    #: The range that each output of a nonlinear model may not leave.
    bounds: np.ndarray
    _made: dict[Shape, Candidate] = field(default_factory=dict)
    _guides: dict[Lags, tuple[FreeRun, np.ndarray]] = field(default_factory=dict)

    def candidate(self, shape: Shape) -> Candidate:
        if shape not in self._made:
            one_step = Runs.of(self.log, shape.lags, 1, hold=True)
            code = self._code(shape, self.log, one_step)
            runs = self._runs(shape, self.log, hold=True)
            best = min(self._starts(shape, one_step, code), key=lambda p: sum(runs.errors(code, p)))
            if self.parallel and self._trainable(shape, code):
                best = train(runs, code, best, _STEPS, shape.family is not LINEAR)
            self._made[shape] = self._scored(shape, code, best)
        return self._made[shape]

    def extended(self, candidate: Candidate, log: Log) -> Candidate:
        """The candidate after more training on all of a log, unless that unsettles it."""
        shape, code, start = candidate[:3]
        runs = self._runs(shape, log, hold=False) if self.parallel else Runs.of(log, shape.lags, 1)
        if self.parallel and shape.family is not LINEAR:
            for more in (2, 3):  # upsets that the search has not learnt by heart
                runs = runs.followed_by(self._upsets(shape.lags, self.seed + more))
        if self._trainable(shape, code) and (self.parallel or shape.family is not LINEAR):
            parameters = train(runs, code, start, _FINAL_STEPS, shape.family is not LINEAR)
        else:
            code = self._code(shape, log, Runs.of(log, shape.lags, 1))
            parameters = code.model.parameters
        later = self._scored(shape, code, parameters)
        return later if later.score < 1.5 * candidate.score else candidate

    def _code(self, shape: Shape, log: Log, rows: Runs) -> FreeRun:
        task = Task(log, shape.lags, rows.X[~rows.held], rows.Y[~rows.held])
        free = np.array([-np.inf, np.inf]) if shape.family is LINEAR else 0.0
        model = shape.family.start(task, shape.size, self.seed)
        return FreeRun(model, shape.lags.order, self.bounds + free)

    def _trainable(self, shape: Shape, code: FreeRun) -> bool:
        small = len(code.model.parameters) <= MOST_PARAMETERS and shape.family.name != "svr"
        return not shape.family.fitted or (self.parallel and small)

    def _starts(self, shape: Shape, one_step: Runs, code: FreeRun) -> Iterator[np.ndarray]:
        """The best fit one step ahead. Noise biases that; so also a copy of the linear model."""
        if shape.family is LINEAR or shape.family.fitted:
            yield code.model.parameters
            return
        yield train(one_step, code, code.model.parameters, _STEPS)
        if self.parallel:
            imitation = one_step._replace(Y=one_step.outputs(*self._guide(shape.lags)))
            start = self._code(shape, self.log, imitation).model.parameters
            yield train(imitation, code, start, _STEPS)

    def _long_runs(self, lags: Lags, log: Log, passes: int, hold: bool) -> Runs:
        """From many measured starts: with only one, a model would lean on its noise."""
        return Runs.of(log, lags, self.horizon or len(log) // 4, passes, hold)

    def _mixed_runs(self, lags: Lags, log: Log, hold: bool) -> Runs:
        """Short runs start everywhere, and so find any place where noise would be amplified."""
        passes = 2 if len(log) <= _ROWS / 2 else 1
        short = Runs.of(log, lags, min(self.horizon or len(log), _SHORT_RUN), passes, hold)
        return short.followed_by(self._long_runs(lags, log, passes, hold))

    def _runs(self, shape: Shape, log: Log, hold: bool) -> Runs:
        if shape.family is LINEAR:
            return self._long_runs(shape.lags, log, 4 if len(log) <= _ROWS else 1, hold)
        upsets = self._upsets(shape.lags, self.seed)
        return self._mixed_runs(shape.lags, log, hold).followed_by(upsets)

    def _guide(self, lags: Lags) -> tuple[FreeRun, np.ndarray]:
        """A linear model that is trained on the same runs as the others."""
        if lags not in self._guides:
            code = self._code(Shape(LINEAR, lags), self.log, Runs.of(self.log, lags, 1))
            runs = self._mixed_runs(lags, self.log, hold=True)
            self._guides[lags] = code, train(runs, code, code.model.parameters, _STEPS, False)
        return self._guides[lags]

    def _upsets(self, lags: Lags, seed: int) -> Runs:
        """Where the log says nothing, a model should stay near the linear one."""
        code, parameters = self._guide(lags)
        logged, runs = self._long_runs(lags, self.log, 4, False), Runs.upsets(self.log, lags, seed)
        worst = abs(logged.misses(code, parameters) * logged.unit).max(axis=0)
        near = np.nan_to_num(runs.outputs(code, parameters)).clip(*self.bounds.T)
        return runs._replace(Y=near, slack=runs.slack + _SLACK * worst)

    def _scored(self, shape: Shape, code: FreeRun, parameters: np.ndarray) -> Candidate:
        runs = self._long_runs(shape.lags, self.log, 9 if len(self.log) < _ROWS else 3, hold=True)
        training, validation = runs.errors(code, parameters)
        # A fit that is poor where it was trained is good elsewhere only by luck.
        score = max(validation, (training + validation) / 2, _EXACT) * len(parameters) ** _THRIFT
        score *= 1 + self._wildness(shape, code, parameters)
        return Candidate(shape, code, parameters, training, validation, score)

    def _wildness(self, shape: Shape, code: FreeRun, parameters: np.ndarray) -> float:
        """How far a model strays in upsets that it was not trained on; 0 for a tame one."""
        if shape.family is not LINEAR:
            return self._upsets(shape.lags, self.seed + 1).errors(code, parameters)[0]
        one_step = Runs.of(self.log, shape.lags, len(self.log), passes=4)
        outputs = one_step._replace(restarts=one_step.held).outputs(code, parameters)
        low, high = self.bounds.T
        return float(not (abs(outputs - (low + high) / 2) < 10 * (high - low)).all())
