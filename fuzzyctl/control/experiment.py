"""Open-loop trials of a plant, and what they show: its delay, its order and its zeros."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.faults import require
from fuzzyctl.control.parts import Lags
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.learn.adaline import Adaline
from fuzzyctl.learn.data import rms
from fuzzyctl.learn.mlp import MLP
from fuzzyctl.model import Model
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import random_steps
from fuzzyctl.simulation.runner import run_episodes
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import extent

MOST_ORDER, MOST_HORIZON = 8, 50
_MOST_NONLINEAR_ORDER = 4
_SHORT_TRAINING = 40  # epochs
_HOLDS = (1, 3, 10, 30, 100)  # in samples: short ones show the dynamics, and long ones the range
_EPISODES, _LEVELS = 64, 6
_LONGEST = _LEVELS * max(_HOLDS) + 2 * (MOST_HORIZON + MOST_ORDER)  # trial, in samples
_FEWEST_ROWS, _ROWS_TO_COMPARE = 100, 800
_GOOD_FIT, _USELESS_FIT = 2e-3, 0.25  # of the input's effect


class Trial(NamedTuple):
    """Arrays of (episodes, samples). The input changes every `hold` samples."""

    u: np.ndarray
    y: np.ndarray
    measured: np.ndarray
    hold: int


class Rows(NamedTuple):
    situations: np.ndarray
    u: np.ndarray
    change: np.ndarray

    @property
    def causes(self) -> np.ndarray:
        return np.column_stack([self.situations, self.u])


class Structure(NamedTuple):
    order: int
    family: str
    error: float
    model: Model  # of one step, with the delay taken out
    rows: Rows


class _PassThrough(Model):
    """Reads the sensor, and passes the reference on as the command, for so many samples."""

    def initial_state(self) -> Any:
        return (0.0,)

    def formula(self, state: Any, inputs: Any, parameters: Any, dt: Any) -> tuple[Any, Any]:
        (count,) = state
        require(count <= load(parameters, 0), "the trial is over")
        return (count + 1,), inputs[1:]


class Experiment:
    """The plant is nominal. Of the scenario, it meets the delay, noise and quantisation."""

    def __init__(self, plant: Plant, scenario: Scenario, seed: int) -> None:
        conditions = Conditions(plant, scenario)
        self.y, self.u = _signals(conditions)
        self._plant = plant.replace(scenario=None, cost=None, fails=None)
        self._scenario, self._seed = conditions.scenario, seed
        self._most_order = len(plant.states) + bool((conditions.delay + conditions.dead_time) % 1)
        self.horizon, self.effect = self._first_effect()
        self._trials: list[Trial] = []
        self.span = plant.ranges.get(self.y) or _around_reference(conditions, self.y)
        for share in (1, 0.1, 0.01):  # gentler, if a strong input leaves too little within the span
            self._trials += [self._excite(hold, share) for hold in _HOLDS]
            diverged = not all(np.isfinite(trial.y).all() for trial in self._trials)
            if diverged and self.span[1] == math.inf:
                self.span = plant.usual_range(self.y)
            if len(self.rows(Lags(2, self.horizon)).u) >= _ROWS_TO_COMPARE:
                break

    def rows(self, lags: Lags, exact: bool = False, most: int | None = None) -> Rows:
        """Shuffled samples at which the input changed, and the output lay within its span.

        If the lags have a shorter horizon than the plant, the outputs are taken that much later.
        """
        margin = 0.1 * (self.span[1] - self.span[0])
        tables = []
        for u, y, measured, hold in self._trials:
            y, later = y if exact else measured, self.horizon - lags.horizon
            k = np.arange(0, u.shape[1] - self.horizon, hold)
            k = k[k >= lags.past_inputs][: _LEVELS * (4 if hold == 1 else 1)]
            ys = [y[:, k + later - i] for i in range(lags.order)]
            us = [u[:, k - 1 - i] for i in range(lags.past_inputs)]
            table = np.dstack([*lags.situation(ys, us), u[:, k], y[:, k + self.horizon] - ys[0]])
            inside = (ys[0] > self.span[0] - margin) & (ys[0] < self.span[1] + margin)
            tables.append(table[inside & np.isfinite(table).all(axis=2)])
        table = np.random.default_rng(self._seed).permutation(np.vstack(tables))[:most]
        return Rows(table[:, :-2], table[:, -2], table[:, -1])

    def structure(self) -> Structure:
        """The first model that fits well, or else the simplest that is near the best."""
        tried = []
        for candidate in self._candidates():
            if candidate.error <= _GOOD_FIT * self.effect:
                return candidate
            tried.append(candidate)
        least = min((each.error for each in tried), default=math.inf)
        if least > _USELESS_FIT * self.effect:
            raise FuzzyctlError(
                f"no model learned from open-loop trials of {self._plant.name} can tell what "
                f"'{self.u}' does to '{self.y}'; give the plant `ranges` that say where "
                f"'{self.y}' works, try a longer dt, or use 'pid' or 'lqr'"
            )
        return min((each for each in tried if each.error <= 2 * least), key=lambda each: each.order)

    def _candidates(self) -> Iterator[Structure]:
        """The linear ones come first, since they cost so little."""
        # With no orders to choose from, a short training shows whether an MLP is needed.
        mlp = MLP((20,), epochs=_SHORT_TRAINING if self._most_order == 1 else None)
        families = [("adaline", Adaline(), MOST_ORDER), ("mlp", mlp, _MOST_NONLINEAR_ORDER)]
        for family, estimator, most in families:
            for order in range(1, min(self._most_order, most) + 1):
                rows = self.rows(Lags(order), exact=True, most=_ROWS_TO_COMPARE)
                if len(rows.u) < _FEWEST_ROWS:
                    break
                X, train = rows.causes, slice(len(rows.u) // 4, None)
                model = estimator.fit(X[train], rows.change[train]).model_
                error = rms((model.predict(X) - rows.change)[: train.start])
                yield Structure(order, family, error, model, rows)

    def _first_effect(self) -> tuple[int, float]:
        """How many samples pass before the input moves the output, and how far it then does."""
        low, high = self._plant.usual_range(self.u)
        # Not mirror images, which an even plant would confuse.
        levels = low + (high - low) * np.array([0.01, 0.8])
        first, second = (self._run(level, level, MOST_HORIZON, 0).y for level in levels)
        differences = np.nan_to_num(first - second)
        if not len(moved := np.flatnonzero(differences.any(axis=0))):
            raise FuzzyctlError(
                f"'{self.u}' does not move '{self.y}' within {MOST_HORIZON} samples, "
                "which is the most that a neural scheme looks ahead; use a longer dt"
            )
        if not moved[0]:
            raise FuzzyctlError(
                f"'{self.u}' moves '{self.y}' in the same sample, and a neural scheme looks at "
                "least one ahead; use 'pid' or 'lqr', or give the plant a dead_time"
            )
        return int(moved[0]), rms(differences[:, moved[0]])

    def _excite(self, hold: int, share: float) -> Trial:
        plant = self._plant
        low, high = plant.rest[self.u] * (1 - share) + share * np.array(plant.usual_range(self.u))
        steps = _LEVELS * hold + 2 * (self.horizon + MOST_ORDER)
        return self._run(low, high, steps, hold)

    def _run(self, low: float, high: float, steps: int, hold: int) -> Trial:
        """The input's levels pose as the reference, which each episode draws for itself.

        Trials have one duration and are cut short, so that they can share machine code.
        """
        plant, given = self._plant, self._scenario
        scenario = Scenario(
            duration=_LONGEST * plant.dt,
            initial=plant.initial | {x: plant.ranges[x] for x in plant.states if x in plant.ranges},
            reference={self.y: random_steps(low, high, max(hold, 1) * plant.dt)},
            cost="iae",
            noise=given.noise,
            quantisation=given.quantisation,
            delay=given.delay,
        )
        inputs = self.y, f"{self.y}_reference"
        loop = ClosedLoop(plant, _PassThrough(inputs, [self.u], [steps]), scenario)
        run = run_episodes(loop, _EPISODES, self._seed, first=hold * _EPISODES)
        signals = run[inputs[1]], run[self.y], run.read[self.y]
        u, y, measured = (signal[:, : steps + 1] for signal in signals)
        return Trial(u, y, measured, hold)


def zeros(structure: Structure) -> list[np.ndarray]:
    """The zeros of the model's linearisation, at each of some points of the trials."""
    X, order = structure.rows.causes[:_FEWEST_ROWS], structure.order
    nudges = np.diag(0.01 * X.std(axis=0))
    newest_first = [-1, *range(order, 2 * order - 1)]
    predict = structure.model.predict
    slopes = [
        (predict(X + nudges[i]) - predict(X - nudges[i])) / nudges[i, i] for i in newest_first
    ]
    return [np.roots(row) for row in np.transpose(slopes)]


def _around_reference(conditions: Conditions, y: str) -> Span:
    """Well beyond where the output is asked to go; or everywhere, if nothing is asked."""
    if (course := conditions.references.get(y)) is None:
        return -math.inf, math.inf
    low, high = extent(course, *conditions.plant.usual_range(y))
    return low - (high - low) / 2, high + (high - low) / 2


def _signals(conditions: Conditions) -> tuple[str, str]:
    plant = conditions.plant
    tracked = tuple(conditions.references) or conditions.tracked
    if len(tracked) != 1 or len(plant.inputs) != 1:
        remedy = "" if tracked else f"; give a reference, as in {{'{plant.outputs[0]}': 1.0}}"
        raise FuzzyctlError(
            "a neural scheme needs one input and one tracked output, but "
            f"{plant.name} has {len(plant.inputs)} and {len(tracked)}{remedy}"
        )
    return tracked[0], plant.inputs[0]
