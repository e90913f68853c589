"""What a linear design takes from a scenario: the references to work around, and the delay."""

import warnings
from dataclasses import replace

import numpy as np

from fuzzyctl.errors import FuzzyctlWarning
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import RandomSteps, random_steps
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import Course, extent

_FAR_FROM_ONE = 30


def with_references(plant: Plant, scenario: Scenario) -> Scenario:
    """If the scenario has no references, steps over the middle of each tracked output's range."""
    conditions = Conditions(plant, scenario)
    if conditions.references or not plant.tracks:
        return scenario
    hold = conditions.timeline.steps * plant.dt / 2
    middles = {h: np.quantile(plant.usual_range(h), [0.25, 0.75]) for h in plant.tracks}
    steps = {h: random_steps(low, high, hold) for h, (low, high) in middles.items()}
    return replace(conditions.scenario, reference=steps)


def with_ranges(conditions: Conditions) -> Conditions:
    """The same, on a plant where signals with no range have the one that the references imply."""
    plant, ranges = conditions.plant, dict(conditions.plant.ranges)
    for h, course in conditions.references.items():
        low, high = extent(course, plant.rest.get(h, 0.0))
        if low < high and not plant.has_range(h):
            ranges[h] = low, high
    for u in plant.inputs:
        if u not in ranges and (span := conditions.span(u)) > 1:
            ranges[u] = plant.rest[u] - span / 2, plant.rest[u] + span / 2
    scenario = replace(conditions.scenario, duration=conditions.timeline.duration)
    return Conditions(plant.replace(ranges=ranges), scenario)


def warn_of_unscaled_inputs(conditions: Conditions, needed: np.ndarray) -> None:
    """The default cost takes 1 for an unknown span. If far more is `needed`, idling is cheapest."""
    plant = conditions.plant
    if conditions.scenario.cost or plant.cost:
        return
    for name, value in zip(plant.inputs, needed, strict=True):
        if name not in plant.ranges and abs(value - plant.rest[name]) > _FAR_FROM_ONE:
            message = (
                f"holding the reference takes {name} = {value:.3g}, but the default cost charges "
                f"for moving '{name}' as if its span were 1; give it limits, or give a cost"
            )
            warnings.warn(message, FuzzyctlWarning, stacklevel=5)


def usual_references(conditions: Conditions) -> dict[str, float]:
    def mean(course: Course) -> float:
        levels = (course.low, course.high) if isinstance(course, RandomSteps) else course
        return float(np.atleast_1d(levels)[: conditions.timeline.steps].mean())

    return {h: mean(course) for h, course in conditions.references.items()}


def usual_delay(conditions: Conditions) -> float:
    """The samples from a measurement until the plant feels the answer to it."""
    return conditions.dead_time + conditions.delay + conditions.jitter / 2
