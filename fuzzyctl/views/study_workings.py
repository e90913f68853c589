"""Looks inside a study's controllers: what their commands depend on, and which rules give them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.simulation.controllers import drivers_of
from fuzzyctl.simulation.run import Run
from fuzzyctl.study.results import Study
from fuzzyctl.study.rows import Row
from fuzzyctl.views.captions import seen_by_rules
from fuzzyctl.views.responses import Response, responses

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


class Surface(NamedTuple):
    """Names and grids, each of one or two axes and then of what is drawn over them."""

    names: list[str]
    grids: list[np.ndarray]


def busiest_rules(study: Study, row: Row) -> list[Work]:
    """Weighted by the command, or the rule for doing nothing at rest would always come first."""
    if not isinstance(row.model, FuzzyModel):
        return []
    run, plant = _recorded(study, row), study.plant
    reached = np.isfinite(run[plant.inputs[0]])
    signals = seen_by_rules(run)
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


def surfaces(study: Study) -> dict[str, Surface]:
    """Each model's command to the plant's first input.

    The axes are the signals that sway the controllers most, over the values that they met, and
    so are the same for all that read the same.
    """
    runs = {x.name: _recorded(study, x) for x in study.ranking.rows if isinstance(x.model, Model)}
    sway: Counter[str] = Counter()
    for run in runs.values():
        sway.update(_sway(run))
    met = {x: _finite([run.read[x] for run in runs.values() if x in run.read]) for x in sway}
    ranked = [x for x, _ in sway.most_common() if met[x].size and np.ptp(met[x])]
    found = {}
    for name, run in runs.items():
        model, plant = run.controller, study.plant
        if isinstance(model, FuzzyModel) and model.has_state:
            # The first sample of a fuzzy PI says little, so it shows its table of rules.
            table = responses(model, [], None, {}, 2)[-1]
            found[name] = Surface([*table.axes, table.output], table.sample(_POINTS, plant.dt))
        elif axes := [x for x in ranked if x in model.inputs][:2]:
            spans = {x: _bulk(met[x]) for x in axes}
            others = [x for x in model.inputs if x not in axes]
            held = {x: float(np.median(met[x]) if met[x].size else 0) for x in others}
            output = drivers_of(model.outputs, plant.inputs, study[name].entry.wire or {})[0]
            *grids, command = Response(model, output, spans, held).sample(_POINTS, plant.dt)
            command = command.clip(*plant.limits[plant.inputs[0]])
            found[name] = Surface([*axes, plant.inputs[0]], [*grids, command])
    return found


def _recorded(study: Study, row: Row) -> Run:
    arena = study.plan.arena
    count = max(1, _MOST_SAMPLES // arena.conditions.timeline.samples)
    return arena.run(row.model, row.entry.wire, count, record=True)


def _bulk(values: np.ndarray) -> tuple[float, float]:
    """Their range, but for rare spikes, such as that of a rate at a step of the reference."""
    low, high = np.percentile(values, [0.5, 99.5])
    return (low, high) if low < high else (values.min(), values.max())


def _finite(arrays: list[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(arrays).compressed()


def _sway(run: Run) -> dict[str, float]:
    """How much each signal moves the command, by least squares. The largest counts as 1."""
    table = np.array([x.ravel() for x in (*run.read.values(), run[run.plant.inputs[0]])]).T
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < 2:
        return dict.fromkeys(run.read, 0.0)
    table = table - table.mean(axis=0)
    sizes = abs(np.linalg.lstsq(table[:, :-1], table[:, -1])[0]) * table[:, :-1].std(axis=0)
    return dict(zip(run.read, sizes / (sizes.max(initial=0) or 1.0), strict=True))
