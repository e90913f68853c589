"""Keeps tuning from losing what a cost does not see: a loop that settles, and integral action."""

import math

import numpy as np

from fuzzyctl.control.operating_point import usual_references
from fuzzyctl.control.pid import PID
from fuzzyctl.control.search import Search
from fuzzyctl.control.task import Task
from fuzzyctl.model import Model
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.runner import run_episodes
from fuzzyctl.simulation.scenario import Scenario

_LONGER = 4  # than an episode
_STILL = 0.01  # of the distance that an input covers
_SLOWEST_INTEGRAL = 0.5  # its time, as a share of an episode
_SHARES = np.geomspace(1, 1 / 64, 25)


def ringing(task: Task, model: Model, after: float) -> float:
    """How far the inputs still move to and fro after so many episodes' time, as a share of all
    that they cover. The references are steady, and nothing is left to chance."""
    shares = [0.0]
    plant = task.plant.replace(scenario=None)
    for conditions in task.conditions:
        scenario, timeline = conditions.scenario, conditions.timeline
        steady = Scenario(
            duration=_LONGER * timeline.duration,
            initial={name: np.mean(start) for name, start in conditions.initial.items()},
            reference=usual_references(conditions),
            delay=(scenario.delay or 0) + (scenario.jitter or 0) / 2,
            rate_limit=scenario.rate_limit,
            cost="iae",
        )
        run = run_episodes(ClosedLoop(plant, model, steady, task.wire))
        for name in plant.inputs:
            moves = np.diff(run[name][round(after * timeline.steps) :])
            shares.append((abs(moves).sum() - abs(moves.sum())) / (np.ptp(run[name]) or 1.0))
    return math.inf if np.isnan(shares).any() else max(shares)


def keep_settling(search: Search) -> None:
    """If a tracking loop settled at the start and no longer does, move the best point back.

    A cost that charges little for movement can prefer a limit cycle.
    """

    def at(share: float, after: float) -> float:
        model = search.model.with_parameters(search.parameters(share * search.best))
        return ringing(search.task, model, after)

    tracks = all(each.references for each in search.task.conditions)
    if tracks and at(1, _LONGER - 1) > _STILL >= at(0, _LONGER - 1):
        # Far enough to be well damped, and not merely stable.
        allowed = max(at(0, 0.25), _STILL)
        search.best = search.best * next((x for x in _SHARES if at(x, 0.25) <= allowed), 0.0)


def keep_integral(search: Search) -> None:
    """With no disturbance to reject, a PID's integral earns little, and can fade or change sign.

    So its time, kp / ki, grows no longer than half an episode, or than it was at the start.
    """
    pid, conditions = search.model, search.task.conditions
    if not isinstance(pid, PID) or any(each.disturbances for each in conditions):
        return
    slowest = _SLOWEST_INTEGRAL * max(each.timeline.duration for each in conditions)
    start, tuned = pid.parameters, search.parameters(search.best)
    for kp in range(0, len(start), len(start) // len(pid.outputs)):
        ki = kp + 1
        if not (search.scales[ki] and start[kp] and tuned[kp]):
            continue
        rate = np.clip(start[ki] / start[kp], 0, 1 / slowest)
        if tuned[ki] / tuned[kp] < rate:
            search.best[ki] = (rate * tuned[kp] - start[ki]) / search.scales[ki]
