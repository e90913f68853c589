"""What is measured of one controller: plain arrays by name, which can be stored and sent."""

import timeit
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.simulation.metrics import SETTLED, signal_metrics
from fuzzyctl.simulation.run import Run
from fuzzyctl.study.arena import Arena, Wire
from fuzzyctl.study.sweeps import Sweep

Arrays = dict[str, np.ndarray]

METRIC, SWEEP = "metric ", "sweep "
_RECORDED_EPISODES = 200
_MOST_RECORDED_SAMPLES = 2_000_000
_STEP_METRICS = {"rise_time": "s", "settling_time": "s", "overshoot": "%"}
_TIMING_SECONDS, _TIMINGS = 0.002, 5


def measure(
    arena: Arena, sweeps: Sequence[Sweep], controller: Any, wire: Wire, trained: bool
) -> Arrays:
    """The last axis of each array is the episode. A failure's cost is infinite."""
    run = arena.run(controller, wire)
    affordable = max(2, _MOST_RECORDED_SAMPLES // len(run.time))
    recorded = arena.run(controller, wire, min(_RECORDED_EPISODES, affordable), record=True)
    return {
        "cost": run.cost,
        "lost": 1 - run.lasted / run.duration,
        "validation": arena.validation(controller, wire).cost if trained else np.zeros(1),
        **{METRIC + name: values for name, values in _metrics(recorded).items()},
        **{SWEEP + sweep.name: _swept(arena, sweep, controller, wire) for sweep in sweeps},
    }


def _metrics(run: Run) -> Arrays:
    """By their headings. NaN for a failed episode, and for what never happens."""
    plant, found = run.plant, {}

    def heading(name: str, what: str, per: str = "") -> str:
        return f"{name} {what}" + (f" ({plant.units[name]}{per})" if name in plant.units else "")

    for name in run.tracked:
        metrics = signal_metrics(name, run.signals, run.time, plant)
        for metric, unit in _STEP_METRICS.items():
            found[f"{name} {metric.replace('_', ' ')} ({unit})"] = metrics[metric]
        found[heading(name, "RMS error")] = metrics["rms_error"]
    for name in () if run.tracked else plant.outputs:
        found[f"{name} settling time (s)"] = _settling_time(run, name)
    for name in plant.inputs:
        metrics = signal_metrics(name, run.signals, run.time, plant)
        found[heading(name, "effort, RMS")] = metrics["rms"]
        found[heading(name, "movement a second", "/s")] = metrics["movement"] / run.duration
    return {name: np.where(run.failed, np.nan, values) for name, values in found.items()}


def _settling_time(run: Run, name: str) -> np.ndarray:
    """With no reference: when an output is back at rest for good, to 2% of its peak."""
    away = abs(run[name] - run.plant.rest.get(name, 0.0))
    outside = away > SETTLED * away.max(axis=1, keepdims=True)
    last = np.where(outside, run.time + run.plant.dt, 0.0).max(axis=1)
    return np.where(outside[:, -1], np.nan, last)


def _swept(arena: Arena, sweep: Sweep, controller: Any, wire: Wire) -> np.ndarray:
    """Costs as (values, episodes). To raise an error out there is one more way to fail."""
    rows = []
    for changed in sweep.arenas(arena):
        try:
            rows.append(changed.run(controller, wire).cost)
        except FuzzyctlError:
            rows.append(np.array([np.inf]))
    return np.array(np.broadcast_arrays(*rows))


def count_parameters(controller: Any) -> int | None:
    """Of a rule file, the numbers that tuning could move. Of a function, nobody knows."""
    if isinstance(controller, FuzzyModel):
        return Knobs(controller.base, ("params", "conclusions", "terms")).size
    return int(np.count_nonzero(controller.parameters)) if isinstance(controller, Model) else None


def time_per_call(run: Run) -> float | None:
    """Seconds for one call from Python, on what the controller read at the start of a run."""
    read = {name: float(values[0]) for name, values in run.read.items()}
    try:
        if isinstance(model := run.controller, Model):
            call = partial(model.start(run.plant.dt), *read.values())
        else:
            call = partial(model, **read)
        call()  # a model compiles now
        count = 1 + int(_TIMING_SECONDS / timeit.timeit(call, number=1))
        return min(timeit.repeat(call, number=count, repeat=_TIMINGS)) / count
    except Exception:  # it has no answer there, which its failures already show
        return None
