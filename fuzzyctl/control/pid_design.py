"""PID gains for a plant: a start from its frequency response, then a search on its cost."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.optimize import differential_evolution, linear_sum_assignment

from fuzzyctl.control.linearisation import linearise, spans
from fuzzyctl.control.operating_point import (
    usual_delay,
    usual_references,
    with_ranges,
    with_references,
)
from fuzzyctl.control.pid import PID
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario

_FREQUENCIES, _STRIDE = 256, 16  # at every sixteenth, a start crosses over
_PHASE_MARGIN = np.radians(60)
_SENSITIVITY = 3.0
_EPISODES, _GENERATIONS = 8, 60
_EPISODES_IN_PYTHON, _GENERATIONS_IN_PYTHON = 2, 10
_FAILED = 1e100  # the least cost of a failed episode
_MEMBERS_FOR_A_LOOP = 32
# Searched: the logarithms of kp, ki and the derivative time, as multiples of their start; n, b, c.
_LOWEST, _START, _HIGHEST = np.array(
    [[-5, -4, -8, 2, 0, 0], [0, 0, 0, 10, 1, 1], [5, 5, 2, 20, 1, 1]]
)


def design_pid(
    plant: Plant, scenario: Scenario, seed: int, *, sensitivity: float = _SENSITIVITY
) -> PID:
    """`sensitivity` bounds the peak of the linearised loop's; 3 leaves a gain margin of 1.5."""
    if checks.number(sensitivity, "sensitivity") <= 1:
        raise FuzzyctlError(f"sensitivity must be above 1, not {sensitivity}")
    scenario = with_references(plant, scenario)
    task = Task(plant, [scenario], seed)
    problem = PIDProblem(task, sensitivity)
    generations = _GENERATIONS if problem.compiles else _GENERATIONS_IN_PYTHON
    best, cost = _search(problem.costs, problem.first_gains(), generations, task.random)
    if cost >= _FAILED / len(problem.episodes):
        raise FuzzyctlError(
            f"found no PID that keeps {plant.name} from failing; "
            "'lqr' can feed back more than the tracked output"
        )
    return problem.pid.with_parameters(best)


class PIDProblem:
    """The loops of a PID for a task, and what any settings of them cost."""

    def __init__(self, task: Task, sensitivity: float = _SENSITIVITY) -> None:
        conditions = with_ranges(task.conditions[0])
        _check_loops(conditions)
        self._plant, self._sensitivity = conditions.plant, sensitivity
        lowest = 2 / conditions.timeline.steps
        self._frequencies = np.geomspace(lowest, np.pi, _FREQUENCIES) / task.plant.dt
        self.loops, self._response = _loops(conditions, self._frequencies)
        self.pid = PID(0, b=1, loops=self.loops).for_plant(task.plant)
        self._trials = Trials(task, self.pid)
        self.compiles = self._trials.loops[0].compiles
        self.episodes = task.fresh(_EPISODES if self.compiles else _EPISODES_IN_PYTHON)

    def costs(self, parameters: np.ndarray) -> np.ndarray:
        """A search would take the gains to the brink of instability, so it pays for that."""
        cost, failed, lost = self._trials.outcomes(self.episodes, parameters)
        mean = np.where(failed, _FAILED * (1 + lost), cost).mean(axis=1)
        peaks = _sensitivity_peaks(parameters, self._response, self._frequencies, self._plant.dt)
        return mean + abs(mean) * np.clip(peaks - self._sensitivity, 0, 10)

    def first_gains(self) -> np.ndarray:
        """Each loop's kp, ki and kd. Lags of either sign compete, in case the response misleads."""
        plant, loops = self._plant, self.loops
        own = self._response[::_STRIDE].diagonal(axis1=1, axis2=2)
        lag = (
            np.ones_like(own) * (1 - 2j) * spans(plant, [*loops.values()]) / spans(plant, [*loops])
        )
        guesses = [own, lag, -lag, lag / 20, -lag / 20]
        starts = np.concatenate([_shaped(x, self._frequencies[::_STRIDE]) for x in guesses])
        return starts[self.costs(_settings(starts, _START)).argmin()]


def _check_loops(conditions: Conditions) -> None:
    plant, tracked = conditions.plant, conditions.references
    if not tracked:
        raise FuzzyctlError(
            f"a PID holds an output at a reference, and {plant.name} tracks none; use 'lqr', "
            f"or give a reference, as in reference={{'{plant.outputs[0]}': 0}}"
        )
    if len(tracked) != len(plant.inputs):
        raise FuzzyctlError(
            f"a PID has one loop for each input, but {plant.name} has {len(plant.inputs)} "
            f"input(s) and {len(tracked)} reference(s); use 'lqr'"
        )


def _loops(conditions: Conditions, frequencies: np.ndarray) -> tuple[dict[str, str], np.ndarray]:
    """The output that each input is to control, and the plant's response with its outputs in that
    order. The response is zero if the plant has no linearisation."""
    plant, tracked = conditions.plant, list(conditions.references)
    order, response = np.arange(len(tracked)), np.zeros((len(frequencies), *[len(tracked)] * 2))
    with suppress(FuzzyctlError, np.linalg.LinAlgError):
        linear = linearise(plant, **usual_references(conditions))
        rows = [plant.outputs.index(h) for h in tracked]
        response = linear.response(frequencies, usual_delay(conditions))[:, rows]
        relative_gains = (response[0].T * np.linalg.inv(response[0])).real
        order = linear_sum_assignment(abs(relative_gains - 1))[1]
    return {u: tracked[i] for u, i in zip(plant.inputs, order, strict=True)}, response[:, order]


def _sensitivity_peaks(
    parameters: np.ndarray, response: np.ndarray, frequencies: np.ndarray, dt: float
) -> np.ndarray:
    """For each row of parameters, the most that a loop magnifies a disturbance of its output."""
    loops = response.shape[-1]
    kp, ki, kd, n, *_ = np.moveaxis(parameters.reshape(len(parameters), 1, loops, -1), -1, 0)
    s = (1 - np.exp(-1j * frequencies[:, None] * dt)) / dt  # a backward difference
    feedback = kp + ki / s + kd * s / (1 + s * kd / (n * kp))
    sensitivity = np.linalg.inv(np.eye(loops) + response * feedback[:, :, None])
    return abs(sensitivity.diagonal(axis1=2, axis2=3)).max(axis=(1, 2))


def _shaped(response: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Gains that cross over at each frequency with the phase margin, as (frequency, loop, gain).

    The integral time is four times the derivative time, which puts the two zeros together.
    """
    wanted = -np.exp(1j * _PHASE_MARGIN) / np.where(abs(response) > 1e-100, response, 1.0)
    lead = np.clip(wanted.imag / wanted.real, -10, 10)
    kp = np.sign(wanted.real) * abs(wanted) / np.hypot(1, lead)
    derivative_time = (lead + np.hypot(1, lead)) / (2 * frequencies[:, None])
    return np.stack([kp, kp / (4 * derivative_time), kp * derivative_time], axis=-1)


def _settings(gains: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows of a PID's parameters, from gains and points of the search, each by loop."""
    gains = gains * np.exp(points[..., :3] + points[..., :1] * [0, 0, 1])
    others = np.broadcast_to(points[..., 3:], gains.shape)
    return np.concatenate([gains, others], axis=-1).reshape(len(gains), -1)


def _search(
    costs: Callable[[np.ndarray], np.ndarray],
    gains: np.ndarray,
    generations: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, float]:
    loops = len(gains)

    def settings(points: np.ndarray) -> np.ndarray:
        return _settings(gains, points.T.reshape(-1, loops, len(_START)))

    low, start, high = (np.tile(ends, loops) for ends in (_LOWEST, _START, _HIGHEST))
    members = random.uniform((start + low) / 2, high, (_MEMBERS_FOR_A_LOOP * loops, len(start)))
    members[0] = start
    found = differential_evolution(
        lambda points: costs(settings(points)),
        np.column_stack([low, high]),
        init=members,
        maxiter=generations,
        recombination=0.9,
        tol=1e-3,
        seed=random,
        polish=False,
        vectorized=True,
        updating="deferred",
    )
    return settings(found.x)[0], found.fun
