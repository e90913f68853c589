"""What a linear design takes from a scenario: the references to work around, and the delay."""

from dataclasses import replace

import numpy as np

from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.dynamics import Dynamics
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import RandomSteps, random_steps
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import Course, extent
from fuzzyctl.simulation.weak_inputs import weak_input_spans


def with_references(plant: Plant, scenario: Scenario) -> Scenario:
    """If the scenario has no references, steps over the middle of each tracked output's range."""
    conditions = Conditions(plant, scenario)
    if conditions.references or not plant.tracks:
        return scenario
    hold = conditions.timeline.duration / 2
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
    for u, span in weak_input_spans(conditions, Dynamics(conditions)).items():
        ranges[u] = plant.rest[u] - span / 2, plant.rest[u] + span / 2
    scenario = replace(conditions.scenario, duration=conditions.timeline.duration)
    return Conditions(plant.replace(ranges=ranges), scenario)


def usual_references(conditions: Conditions) -> dict[str, float]:
    def mean(course: Course) -> float:
        levels = (course.low, course.high) if isinstance(course, RandomSteps) else course
        return float(np.atleast_1d(levels)[: conditions.timeline.steps].mean())

    return {h: mean(course) for h, course in conditions.references.items()}


def usual_delay(conditions: Conditions) -> float:
    """The samples from a measurement until the plant feels the answer to it."""
    return conditions.dead_time + conditions.delay + conditions.jitter / 2
