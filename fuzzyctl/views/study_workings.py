"""Looks inside a study's controllers: what their commands depend on, and which rules give them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.simulation.controllers import _drivers as drivers
from fuzzyctl.simulation.run import Run
from fuzzyctl.study.results import Study
from fuzzyctl.study.rows import Row
from fuzzyctl.views.responses import Response

_MOST_SAMPLES = 20_000
_POINTS = 61
_RULES_SHOWN = 8


class Work(NamedTuple):
    number: int
    text: str
    #: Its mean strength, with each sample weighted by the size of the command.
    strength: float
    #: The share of samples at which it fires at all.
    firing: float


def busiest_rules(study: Study, row: Row) -> list[Work]:
    """Weighted by the command, or the rule for doing nothing at rest would always come first."""
    if not isinstance(row.model, FuzzyModel):
        return []
    run, plant = _recorded(study, row), study.plant
    reached = np.isfinite(run[plant.inputs[0]])
    signals = run.signals | run._field("inner") | run.read
    strengths = np.nan_to_num(row.model.strengths({n: x[reached] for n, x in signals.items()}))
    effort = sum(
        abs(run[u][reached] - plant.rest[u]) / np.ptp(plant.usual_range(u)) for u in plant.inputs
    )
    shares = strengths @ effort / (np.sum(effort) or 1.0)
    return [
        Work(index + 1, str(row.model.rules[index]), shares[index], np.mean(strengths[index] > 0))
        for index in np.argsort(-shares, kind="stable")[:_RULES_SHOWN].tolist()
        if shares[index]
    ]


def surfaces(study: Study) -> dict[str, tuple[list[str], list[np.ndarray]]]:
    """For each model: its axes, and grids of them and of its command to the plant's first input.

    The axes are the signals that sway the controllers most, over the values that they met, and
    so are the same for all that read the same.
    """
    plant = study.plant
    runs = {x.name: _recorded(study, x) for x in study.ranking.rows if isinstance(x.model, Model)}
    sway: Counter[str] = Counter()
    for run in runs.values():
        sway.update(_sway(run))
    found = {}
    for name, run in runs.items():
        met = {x: _finite([r.read[x] for r in runs.values() if x in r.read]) for x in run.read}
        moving = [x for x in met if met[x].size and np.ptp(met[x])]
        if axes := sorted(moving, key=lambda x: -sway[x])[:2]:
            spans = {x: (met[x].min(), met[x].max()) for x in sorted(axes, key=moving.index)}
            held = {x: float(np.median(met[x])) for x in met if x not in axes}
            output = drivers(run.controller.outputs, plant.inputs, study[name].entry.wire or {})[0]
            *grids, command = Response(run.controller, output, spans, held).sample(
                _POINTS, plant.dt
            )
            found[name] = list(spans), [*grids, command.clip(*plant.limits[plant.inputs[0]])]
    return found


def _recorded(study: Study, row: Row) -> Run:
    arena = study.plan.arena
    count = max(1, _MOST_SAMPLES // arena.conditions.timeline.samples)
    return arena.run(row.model, row.entry.wire, count, record=True)


def _finite(arrays: list[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(arrays).compressed()


def _sway(run: Run) -> dict[str, float]:
    """How much each signal moves the command, by least squares. The largest counts as 1."""
    table = np.array([x.ravel() for x in (*run.read.values(), run[run.plant.inputs[0]])]).T
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < 2:
        return {}
    table = table - table.mean(axis=0)
    sizes = abs(np.linalg.lstsq(table[:, :-1], table[:, -1])[0]) * table[:, :-1].std(axis=0)
    return dict(zip(run.read, sizes / (sizes.max(initial=0) or 1.0), strict=True))
