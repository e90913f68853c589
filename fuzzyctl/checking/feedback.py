"""A closed loop near its equilibrium: where that is, and the linear loops that hold around it."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from fuzzyctl.checking.findings import Point
from fuzzyctl.checking.margins import LinearLoop
from fuzzyctl.compiler.buffers import is_buffer
from fuzzyctl.compiler.graph import BOOL, Value, kind_of
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.control.linearisation import Differentiated, Equations, spans
from fuzzyctl.control.operating_point import usual_delay
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode

_AT_REST = 1e-9  # the most that an equilibrium may miss by, as a share of each span
_STEP_ASIDE = 1e-9  # of each span
_DIRECTIONS = 64
_SAME_SLOPES = 1e-3
_MOST_STATES = 500


class Feedback:
    """A point is the plant's state, its last inputs, and then the controller's memory.

    `loop` has constant references and disturbances, and `ideal` is it without any delay.
    """

    def __init__(self, loop: ClosedLoop, ideal: ClosedLoop) -> None:
        self.conditions, self.ideal, self.plant = loop.conditions, ideal, loop.plant
        self.equations = Equations(loop.plant)
        self.order, self.size = self.equations.order, len(self.equations.names)
        pushes: Any = self.conditions.disturbances
        self.pushes = np.array([0.0] * self.order + [pushes.get(n, 0.0) for n in self.plant.inputs])
        memory = leaves((ideal.wired.start(), Episode(ideal, Draws(0, 0)).start().seen))
        if any(map(is_buffer, memory)):
            raise FuzzyctlError("the controller learns as it runs, so it has no fixed linear model")
        self.memory = np.nan_to_num([x for x in memory if kind_of(x) is not BOOL])
        self.scales = np.append(self.equations.scales, np.ones(len(self.memory)))
        self.controller = Differentiated(self._formula, self.scales)
        self._outputs = Differentiated(lambda *point: self._sample(point)[1], self.scales)

    def _sample(self, point: Any) -> tuple[list[Value], list[Value]]:
        """The commands and the next memory; and the outputs. A flag says that a run has begun."""
        episode = Episode(self.ideal, Draws(0, 0))
        start, given = episode.start(), iter(point[self.size :])
        memory = start.controller, start.seen
        controller, seen = refill(
            memory, [True if kind_of(x) is BOOL else next(given) for x in leaves(memory)]
        )
        state = start._replace(
            plant=self.ideal.dynamics.start(point[: self.order]),
            actuators=start.actuators._replace(values=point[self.order : self.size]),
            controller=controller,
            seen=seen,
        )
        after, sample = episode.step(0, state)
        kept = zip(leaves(memory), leaves((after.controller, after.seen)), strict=True)
        remembered = [new for old, new in kept if kind_of(old) is not BOOL]
        return [*sample.commands.values(), *remembered], [
            sample.signals[n] for n in self.plant.outputs
        ]

    def _formula(self, *point: Value) -> list[Value]:
        return self._sample(point)[0]

    def signals(self, point: np.ndarray) -> Point:
        names = [*self.equations.names, *self.plant.outputs]
        values = np.append(point[: self.size], self._outputs(point)[0])
        values[abs(values) < 1e-12 * spans(self.plant, names)] = 0.0
        found = dict(zip(names, values.tolist(), strict=True))
        return {name: found[name] for name in self.plant.signals}

    def equilibrium(self, references: Point, settled: Point) -> np.ndarray:
        """The one nearest to the references, or else to where a run has `settled`."""
        names, rest = self.equations.names, self.plant.rest
        starts = [np.array([known[name] for name in names]) for known in (rest, rest | settled)]
        with suppress(FuzzyctlError):
            starts.insert(0, self.equations.equilibrium(references) - self.pushes)
        for start in starts:
            point = np.append(start, self.memory)
            once = self.controller(point)[0]
            if not np.array_equal(once, self.controller(point)[0], equal_nan=True):
                raise FuzzyctlError("the controller keeps its state in Python, out of sight")
            remembered = np.append(start, once[self.size - self.order :])
            for guess in (point, remembered):
                if abs(self._misses(found := self._settle(guess))[0]).max() < _AT_REST:
                    return found
        raise FuzzyctlError("found no point where the loop stands still")

    def _settle(self, start: np.ndarray) -> np.ndarray:
        misses = self._misses(start)[0]
        if not np.isfinite(misses).all() or abs(misses).max() < 1e-14:
            return start
        return least_squares(
            lambda point: self._misses(point)[0],
            start,
            lambda point: np.nan_to_num(self._misses(point)[1], posinf=0, neginf=0),
            method="lm",
            xtol=1e-15,
            ftol=1e-15,
            gtol=1e-15,
            max_nfev=300,
        ).x

    def _misses(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves, slopes = self.equations.misses(point[: self.size] + self.pushes, {})
        values, gains = self.controller(point)
        scales, own = self.scales[self.order :], np.eye(len(point))[self.order :]
        return (
            np.append(moves, (values - point[self.order :]) / scales),
            np.vstack(
                [np.pad(slopes, [(0, 0), (0, len(self.memory))]), (gains - own) / scales[:, None]]
            ),
        )

    def sides(self, point: np.ndarray) -> list[LinearLoop]:
        """One linear loop where the controller is smooth, and one for each side of a corner."""
        steps = np.random.default_rng(0).normal(size=(_DIRECTIONS // 2, len(point)))
        steps *= _STEP_ASIDE * self.scales
        here, weights = self.controller(point)[0], self.scales / self.scales[self.order :, None]
        groups: list[list[np.ndarray]] = []
        for step in (*steps, *-steps):
            values, gains = self.controller(point + step)
            if not (abs(values - here - gains @ step) / self.scales[self.order :]).max() < 1e-5:
                raise FuzzyctlError(
                    "the controller jumps or fails at the equilibrium, so has no slope"
                )
            slack = _SAME_SLOPES * abs(gains * weights).max(axis=1, keepdims=True) + 1e-6
            alike = (g for g in groups if (abs(g[0] - gains) * weights <= slack).all())
            group = next(alike, [])
            if not group:
                groups.append(group)
            group.append(gains)
        return [self._joined(point, np.mean(group, axis=0)) for group in groups]

    def _joined(self, point: np.ndarray, gains: np.ndarray) -> LinearLoop:
        """The state is the plant's, the memory, and then the commands that are on their way."""
        plant = self.equations.linearised(point[: self.size] + self.pushes)
        A, B, late, delay = plant.sampled(usual_delay(self.conditions))
        last = 1 + math.ceil(self.conditions.delay)  # the age of the input that was last applied
        order, inputs = B.shape
        first = order + len(self.memory)
        size = first + inputs * max(delay + 1, last)
        if size > _MOST_STATES:
            raise FuzzyctlError(
                f"the delays make {size:,} states, over the limit of {_MOST_STATES}"
            )
        picks = np.eye(size + inputs)  # of the state, and then of the newest command
        sent = [picks[size:], *np.split(picks[first:size], (size - first) // inputs)]
        commands, memory = np.split(
            gains @ np.vstack([picks[:order], sent[last], picks[order:first]]), [inputs]
        )
        moves = np.vstack(
            [A @ picks[:order] + B @ sent[delay] + late @ sent[delay + 1], memory, *sent[:-1]]
        )
        return LinearLoop(moves[:, :size], moves[:, size:], commands[:, :size], self.plant.dt)
