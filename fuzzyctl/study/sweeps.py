"""Changes to the plant or its sensing that no controller was trained for, one at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.printing import label
from fuzzyctl.simulation import checks
from fuzzyctl.study.arena import Arena

_FACTORS = (0.25, 0.5, 1, 1.5, 2, 4)
_NOISE_SHARES = (0, 0.001, 0.003, 0.01, 0.03, 0.1)
_SAMPLES_LATE = (0, 1, 2, 3, 10)
_MOST_PARAMETERS = 4
EPISODES = 64
#: A controller holds where at most this share of episodes fail, and its median cost is at most so
#: many times the lowest of the test. Cost counts, since a plant can shake without ever failing.
FAILURE_SHARE, COST_RATIO = 0.05, 4


class Sweep(NamedTuple):
    name: str
    unit: str
    values: tuple[float, ...]
    #: The value in the test episodes, if they have just one.
    nominal: float | None
    change: Callable[[Arena, float], Arena]

    def arenas(self, arena: Arena) -> Iterator[Arena]:
        """Noise and timing make episodes differ, even where the test has only one."""
        for value in self.values:
            changed = self.change(arena, value)
            count = min(arena.episodes, EPISODES) if arena.episodes > 1 else EPISODES
            yield replace(changed, episodes=count if changed.conditions.varies else 1)

    @property
    def label(self) -> str:
        return label(self.name, self.unit)


class Swept(NamedTuple):
    """How a controller did at each value of a sweep, over all its seeds and episodes."""

    median_cost: np.ndarray
    failure_rate: np.ndarray

    @classmethod
    def of(cls, costs: np.ndarray) -> "Swept":
        """From costs as (seeds, values, episodes)."""
        return cls(np.median(costs, axis=(0, 2)), np.isinf(costs).mean(axis=(0, 2)))

    def holds(self, lowest: float) -> np.ndarray:
        """At each value, given the lowest median cost of the test."""
        cheap = self.median_cost <= (COST_RATIO * lowest if lowest > 0 else np.inf)
        return cheap & (self.failure_rate <= FAILURE_SHARE)


def plan_sweeps(arena: Arena, asked: Mapping[str, Sequence[float]] | None) -> list[Sweep]:
    """`asked` is None for the usual ones, or the values by name. Each value is checked."""
    possible = {sweep.name: sweep for sweep in _possible(arena)}
    asked = _usual(arena) if asked is None else asked
    checks.known(asked, "sweeps", "name", possible)
    sweeps = []
    for name, given in asked.items():
        values = np.unique(checks.series(given, f"the sweep of '{name}'")).tolist()
        sweeps.append(possible[name]._replace(values=tuple(values)))
        list(sweeps[-1].arenas(arena))
    return sweeps


def _usual(arena: Arena) -> dict[str, Sequence[float]]:
    plant = arena.plant
    reals = [name for name, value in plant.params.items() if isinstance(value, float)]
    names = [name for name in plant.uncertainty or reals if plant.params[name]]
    return {
        **{name: [x * plant.params[name] for x in _FACTORS] for name in names[:_MOST_PARAMETERS]},
        "relative_noise": _NOISE_SHARES,
        "delay": [samples * plant.dt for samples in _SAMPLES_LATE],
    }


def _possible(arena: Arena) -> Iterator[Sweep]:
    """A parameter of the plant comes last, and so wins over another sweep of its name."""
    plant, scenario = arena.plant, arena.conditions.scenario
    for name, unit in (("delay", "s"), ("jitter", "s"), ("dropout", "")):
        yield Sweep(name, unit, (), getattr(scenario, name) or 0.0, partial(_with_timing, name))
    quiet = None if scenario.noise else 0.0
    yield Sweep("noise", "", (), quiet, partial(_with_noise, False))
    yield Sweep("relative_noise", "share of range", (), quiet, partial(_with_noise, True))
    for name in plant.scalars:
        unit = plant.units.get(name, "")
        yield Sweep(name, unit, (), plant.params[name], partial(_with_parameter, name))


def _with_scenario(arena: Arena, **changes: Any) -> Arena:
    return replace(arena, scenario=replace(arena.scenario, **changes))


def _with_timing(name: str, arena: Arena, value: float) -> Arena:
    return _with_scenario(arena, **{name: value})


def _with_noise(relative: bool, arena: Arena, size: float) -> Arena:
    span = arena.conditions.span if relative else lambda _: 1.0
    return _with_scenario(arena, noise={name: size * span(name) for name in arena.plant.outputs})


def _with_parameter(name: str, arena: Arena, value: float) -> Arena:
    """The parameter is held there: the scenario no longer draws it or sets it."""
    plant, conditions = arena.plant, arena.conditions
    drawn = {key: x for key, x in conditions.uncertainty.items() if key != name}
    profiles = checks.by_name(
        conditions.scenario.params, "params", "parameter", plant.scalars, lambda x, _: x
    )
    # With the uncertain ones all set by the scenario, their sweeps share one compiled program.
    # Any other parameter may compile only as a constant.
    if name in plant.uncertainty:
        nominal = {key: plant.params[key] for key in plant.uncertainty}
        return _with_scenario(arena, uncertainty=drawn, params=nominal | profiles | {name: value})
    profiles.pop(name, None)
    changed = replace(arena, plant=plant.with_params(**{name: value}))
    return _with_scenario(changed, uncertainty=drawn, params=profiles)
