"""Scenarios to train on, which are like the one that a controller will be tested on."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import random_steps
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import Course, extent

_ROOM = 0.1  # of the size of a step or a start, on each side
_NUDGE = 0.01  # of a state's usual range
_MOST_STEPS = 20


def count_changes(course: Course) -> int:
    return int(np.count_nonzero(np.diff(course))) if isinstance(course, np.ndarray) else 0


def with_random_steps(plant: Plant, scenario: Scenario) -> Scenario:
    """The scenario with random steps in place of fixed ones, over a little more than their range.

    A network would learn fixed steps by heart, with the error's integral for a clock.
    """
    conditions = Conditions(plant, scenario)
    duration = conditions.timeline.duration
    drawn = {}
    for h, course in conditions.references.items():
        if isinstance(course, np.ndarray) and 0 < (count := count_changes(course)) <= _MOST_STEPS:
            levels = _widened(plant, h, *extent(course), _ROOM * np.ptp(course))
            drawn[h] = random_steps(*levels, hold=(duration + plant.dt) / max(count, 2))
    given = conditions.scenario.reference
    reference = {**given, **drawn} if isinstance(given, Mapping) else drawn
    return (
        replace(conditions.scenario, reference=reference, duration=duration) if drawn else scenario
    )


def rehearsal(plant: Plant, scenario: Scenario) -> Scenario:
    """A scenario whose episodes are near those of another, but never the same.

    Starts that are listed by episode give way to their span. Where that leaves nothing random,
    every profile is made a tenth larger, and the start is drawn from nearby.
    """
    conditions = Conditions(plant, scenario)
    if listed := conditions.initial_arrays:
        spans = {name: (starts.min(), starts.max()) for name, starts in listed.items()}
        scenario = replace(scenario, initial=conditions.initial | spans)
    scenario = with_random_steps(plant, scenario)
    conditions = Conditions(plant, scenario)
    return scenario if conditions.varies else _perturbed(conditions)


def _perturbed(conditions: Conditions) -> Scenario:
    plant, timeline = conditions.plant, conditions.timeline

    def larger(courses: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: (x + _ROOM * (x - x[0]))[: timeline.samples] if np.ndim(x) else x
            for name, x in courses.items()
        }

    starts = {}
    for name in plant.states:
        start = float(np.mean(conditions.initial.get(name, plant.rest[name])))
        room = _ROOM * abs(start - plant.rest[name]) or _NUDGE * np.ptp(plant.usual_range(name))
        starts[name] = _widened(plant, name, start, start, room)
    return replace(
        conditions.scenario,
        duration=timeline.duration,
        initial=starts,
        reference=larger(conditions.references) or None,
        disturbance=larger(conditions.disturbances),
    )


def _widened(plant: Plant, name: str, least: float, most: float, room: float) -> Span:
    """With room on each side, as far as the signal's range allows."""
    low, high = plant.ranges.get(name, (-math.inf, math.inf))
    return max(least - room, min(low, least)), min(most + room, max(high, most))
