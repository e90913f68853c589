"""The signals that every trained controller reads, and the ranges over which it is laid out."""

import math
from collections.abc import Mapping

import numpy as np

from fuzzyctl.control.rehearsal import count_changes
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant

Ranges = dict[str, Span]

_SAMPLES_IN_A_TRANSIENT = 20
_MARGIN = 0.1  # of a range, on each side


def offered(conditions: Conditions) -> Ranges:
    """All that is measured, and each reference with its error and that error's rate and integral.

    A reference that moves all the time is read a sample ahead, or no output could meet it.
    """
    plant = conditions.plant
    ranges = {name: plant.usual_range(name) for name in plant.outputs}
    transient = _SAMPLES_IN_A_TRANSIENT * plant.dt
    for h, course in conditions.references.items():
        moves = count_changes(course) > conditions.timeline.samples / 2
        ranges[f"{h}_next_reference" if moves else f"{h}_reference"] = ranges[h]
        for suffix, factor in (("", 1), ("_rate", 1 / transient), ("_integral", transient)):
            reach = factor * conditions.span(h) / 2
            ranges[f"{h}_error{suffix}"] = -reach, reach
    return ranges


def limited(plant: Plant, commands: np.ndarray) -> np.ndarray:
    """Rows of commands, as the actuators would carry them out."""
    return np.clip(commands, *np.transpose([*plant.limits.values()]))


def covering(ranges: Mapping[str, Span], visited: np.ndarray) -> Ranges:
    """Round ranges that also hold the columns of `visited`. One about zero stays so."""
    covered = {}
    for (name, (low, high)), column in zip(ranges.items(), visited.T, strict=True):
        room = _MARGIN * np.ptp(column)
        least = low if column.min() >= low else column.min() - room
        most = high if column.max() <= high else column.max() + room
        if low == -high:
            least, most = min(least, -most), max(most, -least)
        covered[name] = (low, high) if (least, most) == (low, high) else rounded(least, most)
    return covered


def rounded(low: float, high: float) -> Span:
    """The nearest wider range that has about two digits."""
    digits = 1 - math.floor(math.log10((high - low) / 2))
    unit = 10.0**-digits
    low, high = math.floor(low / unit) * unit, math.ceil(high / unit) * unit
    return round(low, digits), round(high, digits)
