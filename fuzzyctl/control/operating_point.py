"""What a linear design takes from a scenario: the references to work around, and the delay."""

from dataclasses import replace

import numpy as np

from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import RandomSteps, random_steps
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import Course


def with_references(plant: Plant, scenario: Scenario) -> Scenario:
    """If the scenario has no references, steps over the middle of each tracked output's range."""
    conditions = Conditions(plant, scenario)
    if conditions.references or not plant.tracks:
        return scenario
    hold = conditions.timeline.steps * plant.dt / 2
    middles = {h: np.quantile(plant.usual_range(h), [0.25, 0.75]) for h in plant.tracks}
    steps = {h: random_steps(low, high, hold) for h, (low, high) in middles.items()}
    return replace(conditions.scenario, reference=steps)


def usual_references(conditions: Conditions) -> dict[str, float]:
    def mean(course: Course) -> float:
        levels = (course.low, course.high) if isinstance(course, RandomSteps) else course
        return float(np.atleast_1d(levels)[: conditions.timeline.steps].mean())

    return {h: mean(course) for h, course in conditions.references.items()}


def usual_delay(conditions: Conditions) -> float:
    """The samples from a measurement until the plant feels the answer to it."""
    return conditions.dead_time + conditions.delay + conditions.jitter / 2
