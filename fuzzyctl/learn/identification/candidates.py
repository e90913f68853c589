"""Trains and scores a model of one given shape."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fuzzyctl.learn.identification.families import FUZZY, LINEAR, Family, Shape, Task, lengthened
from fuzzyctl.learn.identification.first_state import States, settled, steady
from fuzzyctl.learn.identification.free_run import FreeRun
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.identification.runs import Runs
from fuzzyctl.learn.identification.training import Estimate, train
from fuzzyctl.model import Model

MOST_PARAMETERS = 600  # a larger model stays as its estimator left it
_STEPS, _FINAL_STEPS = 30, 15
_ROWS = 4000  # with a horizon, a shorter log is played more than once, from other starts
_SMOOTHINGS = (3, 12)  # in samples
_SLACK = 3  # times the linear model's worst miss
_MOST_SPARE = 0.25  # of the logged range, by which the slack may exceed that miss
#: Shares of the logged range, by which outputs may leave it: the first that proves safe.
MARGINS = (1.0, 0.6, 0.35, 0.2, 0.1)
_STUCK = 0.5  # of the logged range: an upset that ends so far beyond its slack has not come back
_EXACT = 1e-6  # errors below this many deviations count as equal
# Twice the parameters must lower the error by a factor of 2 to this power. In a log of more than so
# many samples a smaller gain is real, and the power falls as the root of their number.
_THRIFT, _FEW_SAMPLES = 0.08, 400


class Candidate(NamedTuple):
    shape: Shape
    code: FreeRun
    estimate: Estimate
    #: Free-run errors in deviations of the outputs, and the figure by which candidates rank.
    training: float
    validation: float
    score: float

    def run(self, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
        return runs.run(self.code, self.estimate.model.parameters)

    def usual_states(self, log: Log) -> States:
        rows = Runs.of(log, self.shape.lags, 1)
        return States.of(self.code, self.estimate.model.parameters, rows.X, rows.Y)


@dataclass
class Trainer:
    """`horizon` is the length of a run, if not the whole log."""

    log: Log
    parallel: bool
    horizon: int | None
    seed: int
    #: The range that each output of a nonlinear model may not leave.
    bounds: np.ndarray
    _candidates: dict[Shape, Candidate] = field(default_factory=dict)
    _codes: dict[tuple[Family, int, int], FreeRun] = field(default_factory=dict)
    _made_upsets: dict[tuple[Lags, int], Runs] = field(default_factory=dict)

    def candidate(self, shape: Shape) -> Candidate:
        if shape not in self._candidates:
            task = Task.of(self.log, shape, self.seed, hold=True)
            model = shape.family.start(task)
            code, runs = self._code(shape, model), self._logged(shape.lags, self.log, hold=True)
            if shape.family is not LINEAR:
                runs = runs.followed_by(self._upsets(shape.lags, 0))
            best = min(
                starmap(Estimate, product(self._starts(task, code, model), self._states(task))),
                key=lambda each: sum(runs.starting(each.state).errors(code, each.model.parameters)),
            )
            if self.parallel and _trainable(shape, model):
                best = train(runs, code, best, _STEPS, shape.family is not LINEAR)
            self._candidates[shape] = self._scored(shape, code, best)
        return self._candidates[shape]

    def extended(self, candidate: Candidate, log: Log) -> Candidate:
        """The candidate after more training on all of a log, unless that unsettles it."""
        shape, code, (model, state) = candidate[:3]
        nonlinear = shape.family is not LINEAR
        if self.parallel and _trainable(shape, model):
            runs = self._logged(shape.lags, log, hold=False)
            same_start = np.array_equal(log.signals[: len(self.log)], self.log.signals)
            start = Estimate(model, state if same_start else settled(code, model, runs))
            if nonlinear:  # with upsets that the search has not learnt by heart
                runs = runs.followed_by(self._upsets(shape.lags, 2))
                runs = runs.followed_by(self._upsets(shape.lags, 3))
            model, first = train(runs, code, start, _FINAL_STEPS, nonlinear)
            state = first if same_start else state
        elif nonlinear and not shape.family.fitted:
            model = train(Runs.of(log, shape.lags, 1), code, candidate.estimate, _FINAL_STEPS).model
        else:
            model = shape.family.start(Task.of(log, shape, self.seed))
            code = FreeRun(model, code.order, code.bounds)
        later = self._scored(shape, code, Estimate(model, state))
        return later if later.score < 1.5 * candidate.score else candidate

    def confined(self, candidate: Candidate, log: Log) -> Candidate:
        """With the widest bounds from which the model comes back, as the linear one does.

        Training it to come back from so far would spoil its fit where there is data.
        """
        shape, code, (model, _) = candidate[:3]
        if shape.family is LINEAR:
            return candidate
        for margin in MARGINS:
            if margin < MARGINS[0]:
                code = FreeRun(model, code.order, log.bounds(margin))
            runs = self._guided(
                Runs.returns(self.log, shape.lags, self.seed, code.bounds), shape.lags
            )
            misses = runs.misses(runs.run(code, model.parameters)[0])[~runs.held] * runs.unit
            if (abs(misses) <= _STUCK * np.ptp(log.y, axis=0)).all():
                break
        return candidate._replace(code=code)

    def _code(self, shape: Shape, model: Model) -> FreeRun:
        """Models that differ only in their delays share their machine code."""
        key = shape.family, shape.size, shape.lags.order
        if shape.family.fitted or key not in self._codes:
            free = np.array([-np.inf, np.inf]) if shape.family is LINEAR else 0.0
            self._codes[key] = FreeRun(model, shape.lags.order, self.bounds + free)
        return self._codes[key]

    def _states(self, task: Task) -> list[np.ndarray]:
        """Past outputs to start from: as measured, steady, or as the linear model has them."""
        lags = task.shape.lags
        measured = task.rows.X[0, : lags.order * len(self.log.outputs)]
        states = [measured, steady(measured, lags.order)] if lags.order > 1 else [measured]
        if task.shape.family is not LINEAR:
            states.append(self.candidate(Shape(LINEAR, lags)).estimate.state)
        return states

    def _starts(self, task: Task, code: FreeRun, model: Model) -> Iterator[Model]:
        """The best fit one step ahead. Noise biases that; so also some that it biases less."""
        shape, one_step = task.shape, task.rows
        family, lags = shape.family, shape.lags

        def fitted(rows: Runs, model: Model) -> Model:
            return train(rows, code, Estimate(model, rows.X[0, : code.fed_back]), _STEPS).model

        yield model if family is LINEAR or family.fitted else fitted(one_step, model)
        if family.fitted or not self.parallel:
            return
        if family is LINEAR:  # a linear relation holds as well between averages of the rows
            for width in _SMOOTHINGS:
                X, Y = (gaussian_filter1d(table, width, axis=0) for table in one_step[:2])
                yield family.start(task.with_rows(X, Y))
            return
        guide = self.candidate(Shape(LINEAR, lags))
        runs = Runs.of(self.log, lags, self.horizon or len(self.log))
        Y, X = guide.run(runs.starting(guide.estimate.state))
        imitation = task.with_rows(X, Y)
        copy = family.start(imitation)
        # Rules begin as the linear model, and so imitate it already.
        yield copy if family is FUZZY else fitted(imitation.rows, copy)
        if family is FUZZY and lags.order > 2:
            shorter = self.candidate(shape._replace(lags=lags._replace(order=2)))
            yield lengthened(shorter.estimate.model, copy)

    def _logged(self, lags: Lags, log: Log, hold: bool) -> Runs:
        passes = min(self.horizon or 1, max(_ROWS // len(log), 1), 4)
        return Runs.of(log, lags, self.horizon or len(log), passes, hold)

    def _upsets(self, lags: Lags, draw: int) -> Runs:
        if (lags, draw) not in self._made_upsets:
            runs = Runs.upsets(self.log, lags, self.seed + draw)
            self._made_upsets[lags, draw] = self._guided(runs, lags)
        return self._made_upsets[lags, draw]

    def _guided(self, runs: Runs, lags: Lags) -> Runs:
        """Where the log says nothing, a model should stay near the linear one."""
        guide = self.candidate(Shape(LINEAR, lags))
        logged = self._logged(lags, self.log, hold=False).starting(guide.estimate.state)
        worst = abs(logged.misses(guide.run(logged)[0]) * logged.unit).max(axis=0)
        near = np.nan_to_num(guide.run(runs)[0]).clip(*self.bounds.T)
        # Beside a poor linear model, a slack that reached the bounds would excuse a runaway.
        slack = np.minimum(_SLACK * worst, worst + _MOST_SPARE * np.ptp(self.log.y, axis=0))
        return runs._replace(Y=near, slack=runs.slack + slack)

    def _scored(self, shape: Shape, code: FreeRun, estimate: Estimate) -> Candidate:
        parameters = estimate.model.parameters
        runs = self._logged(shape.lags, self.log, hold=True).starting(estimate.state)
        training, validation = runs.errors(code, parameters)
        # A fit that is poor where it was trained is good elsewhere only by luck.
        score = max((training + validation) / 2, _EXACT)
        thrift = _THRIFT * min(_FEW_SAMPLES / len(self.log), 1) ** 0.5
        score *= max(int(np.count_nonzero(parameters)), 1) ** thrift
        score *= 1 + self._wildness(shape, code, parameters)
        return Candidate(shape, code, estimate, training, validation, score)

    def _wildness(self, shape: Shape, code: FreeRun, parameters: np.ndarray) -> float:
        """How far a model strays in upsets that it was not trained on; 0 for a tame one."""
        if shape.family is not LINEAR:
            return self._upsets(shape.lags, 1).errors(code, parameters)[0]
        runs = Runs.of(self.log, shape.lags, len(self.log), passes=4)
        outputs = runs._replace(restarts=runs.held).run(code, parameters)[0]
        low, high = self.bounds.T
        return float(not (abs(outputs - (low + high) / 2) < 10 * (high - low)).all())


def _trainable(shape: Shape, model: Model) -> bool:
    small = len(model.parameters) <= MOST_PARAMETERS and shape.family.name != "svr"
    return small or not shape.family.fitted
