"""How many samples a command takes to arrive: a fixed delay, draws, and what a network played."""

import math

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import where
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.network import Schedule


def latency_at(k: Value, conditions: Conditions, draws: Draws, schedule: Schedule | None) -> Value:
    """Infinite for a command that is lost."""
    chance, share = draws.pair("timing", k)
    latency = conditions.delay + (load(schedule.latency, k) if schedule else 0.0)
    if conditions.jitter:
        latency = latency + conditions.jitter * share
    if conditions.dropout:
        latency = where(chance < conditions.dropout, math.inf, latency)
    return latency


def latency_bounds(conditions: Conditions, schedule: Schedule | None) -> Span | None:
    """The least and the most for a command that is not lost; None if all act at once."""
    if not (conditions.delay or conditions.jitter or conditions.dropout or schedule):
        return None
    least, most = schedule.latencies if schedule else (0.0, 0.0)
    return conditions.delay + least, conditions.delay + most + conditions.jitter
