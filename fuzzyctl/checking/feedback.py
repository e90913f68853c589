"""A closed loop near its equilibrium: where that is, and the linear loops that hold around it."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from fuzzyctl.checking.findings import Point
from fuzzyctl.checking.margins import LinearLoop
from fuzzyctl.compiler.buffers import is_buffer
from fuzzyctl.compiler.faults import caught, fault_code
from fuzzyctl.compiler.graph import BOOL, Value, kind_of
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.control.linearisation import Differentiated, Equations, spans
from fuzzyctl.control.operating_point import usual_delay
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode, State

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
        self.loop, self.ideal = loop, ideal
        self.conditions, self.plant = loop.conditions, loop.plant
        self.equations = Equations(loop.plant)
        self.order, self.size = self.equations.order, len(self.equations.names)
        pushes: Any = self.conditions.disturbances
        self.pushes = np.array([0.0] * self.order + [pushes.get(n, 0.0) for n in self.plant.inputs])
        start = Episode(ideal, Draws(0, 0)).start()
        if any(map(is_buffer, leaves(start.controller))):
            raise FuzzyctlError("the controller learns as it runs, so it has no fixed linear model")
        self.scales = np.append(self.equations.scales, np.ones(len(_memory(start))))
        self.controller = Differentiated(lambda *point: self._sample(point)[0], self.scales)
        self._outputs = Program(lambda *point: self._sample(point)[1], len(self.scales))
        self._after = Program(self._run, 1 + self.order)

    def _sample(self, point: Any) -> tuple[list[Value], list[Value]]:
        """The commands and the next memory; and the outputs. A flag says that a run has begun."""
        episode = Episode(self.ideal, Draws(0, 0))
        start, given = episode.start(), iter(point[self.size :])
        memory = start.controller, start.seen
        filled = [kind_of(x) is BOOL or next(given) for x in leaves(memory)]
        controller, seen = refill(memory, filled)
        plant = self.ideal.dynamics.start(point[: self.order])
        actuators = start.actuators._replace(values=point[self.order : self.size])
        with caught():
            after, sample = episode.step(0, State(plant, actuators, controller, seen, start.scored))
        outputs = [sample.signals[name] for name in self.plant.outputs]
        return [*sample.commands.values(), *_memory(after)], outputs

    def _run(self, samples: Value, *x: Value) -> list[Value]:
        """The point that the loop has come to after so many samples, or when it fails."""
        episode = Episode(self.loop, Draws(0, 0), dict(zip(self.plant.states, x, strict=True)))

        def step(k: Value, so_far: tuple[State, Value]) -> tuple[State, Value]:
            with caught() as faults:
                state, _ = episode.step(k, so_far[0])
            return state, fault_code(faults)

        state, _ = fold(step, samples, (episode.start(), 0.0), until=lambda now: now[1] > 0)
        return [*state.plant.x, *state.actuators.values, *_memory(state)]

    def signals(self, point: np.ndarray) -> Point:
        names = [*self.equations.names, *self.plant.outputs]
        values = np.append(point[: self.size], self._outputs.run(1, point[:, None]))
        values[abs(values) < 1e-12 * spans(self.plant, names)] = 0.0
        found = dict(zip(names, values.tolist(), strict=True))
        return {name: found[name] for name in self.plant.signals}

    def equilibrium(self, references: Point) -> np.ndarray:
        """The one nearest to the references, or else to where a run from there settles."""
        home = np.array([self.plant.rest[name] for name in self.equations.names])
        with suppress(FuzzyctlError):
            home = self.equations.equilibrium(references) - self.pushes
        starts = [[samples, *home[: self.order]] for samples in (1, self.loop.timeline.steps)]
        begun, settled = self._after.run(2, np.array(starts, float).T.copy()).T
        begun[: self.size] = home
        self._require_no_hidden_state(begun)
        # The memory is fitted first, since a step in all at once may saturate the controller.
        fitted = self._settle(np.nan_to_num(begun), first=self.size)
        for start in (fitted, settled):
            if abs(self._misses(found := self._settle(start))[0]).max() < _AT_REST:
                return found
        raise FuzzyctlError("found no point where the loop stands still")

    def _require_no_hidden_state(self, point: np.ndarray) -> None:
        first, _, again = (self.controller(point + x * self.scales)[0] for x in (1e-4, -3e-4, 1e-4))
        if not np.array_equal(first, again, equal_nan=True):
            raise FuzzyctlError("the controller keeps its state in Python, out of sight")

    def _settle(self, start: np.ndarray, first: int = 0) -> np.ndarray:
        """Moves a point, from its place `first` on. Memory that never changes is left alone."""
        misses, slopes = self._misses(start)
        free = slopes.any(axis=1) | (misses != 0)
        free[: self.size], free[:first] = True, False
        if not (free.any() and np.isfinite(misses).all() and abs(misses).max() > 1e-14):
            return start

        def moved(values: np.ndarray) -> np.ndarray:
            point = start.copy()
            point[free] = values
            return point

        solution = least_squares(
            lambda values: self._misses(moved(values))[0],
            start[free],
            lambda values: np.nan_to_num(self._misses(moved(values))[1][:, free]),
            method="lm",
            max_nfev=300,
            **dict.fromkeys(("xtol", "ftol", "gtol"), 1e-15),
        )
        return moved(solution.x)

    def _misses(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves, slopes = self.equations.misses(point[: self.size] + self.pushes, {})
        values, gains = self.controller(point)
        scales, own = self.scales[self.order :], np.eye(len(point))[self.order :]
        slopes = np.pad(slopes, [(0, 0), (0, len(point) - self.size)])
        misses = np.append(moves, (values - point[self.order :]) / scales)
        return misses, np.vstack([slopes, (gains - own) / scales[:, None]])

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
            slack = _SAME_SLOPES * abs(gains * weights).max(axis=1, keepdims=True) + 1e-5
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
        first = len(point) - inputs
        size = first + inputs * max(delay + 1, last)
        if size > _MOST_STATES:
            raise FuzzyctlError(
                f"the delays make {size:,} states, over the limit of {_MOST_STATES}"
            )
        # Memory that never changes, such as an integral with no gain, would add a pole at 1.
        gains[inputs:] *= (gains[inputs:] != np.eye(len(point))[self.size :]).any(axis=1)[:, None]
        picks = np.eye(size + inputs)  # of the state, and then of the newest command
        sent = [picks[size:], *np.split(picks[first:size], (size - first) // inputs)]
        commands, memory = np.split(
            gains @ np.vstack([picks[:order], sent[last], picks[order:first]]), [inputs]
        )
        moves = np.vstack(
            [A @ picks[:order] + B @ sent[delay] + late @ sent[delay + 1], memory, *sent[:-1]]
        )
        return LinearLoop(moves[:, :size], moves[:, size:], commands[:, :size], self.plant.dt)


def _memory(state: State) -> list[Value]:
    return [x for x in leaves((state.controller, state.seen)) if kind_of(x) is not BOOL]
