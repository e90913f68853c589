"""A scenario checked against a plant, and made ready for the loop."""

import copy
import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.graph import Value, apply
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.checks import Span, by_name
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.network import Schedule
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import Logged, RandomSteps
from fuzzyctl.simulation.scenario import Scenario, as_spread
from fuzzyctl.simulation.timeline import Course, Timeline, extent, in_samples, is_by_sample
from fuzzyctl.simulation.tracking import tracking_names

_DEFAULT_STEPS = 500
_NUMBERS = ("steps", "references", "disturbances", "params", "scales")


class Conditions:
    """Gives what the scenario does at each sample of an episode."""

    def __init__(self, plant: Plant, asked: Scenario) -> None:
        self.plant = plant
        self.scenario = scenario = asked.over(plant.scenario)
        duration = _duration(asked, plant) or _duration(scenario, plant) or plant.duration
        self.timeline = Timeline(plant.dt, duration or _DEFAULT_STEPS * plant.dt)
        outputs, scalars, course = plant.outputs, plant.scalars, self.timeline.course

        starts = plant.initial if scenario.initial is None else scenario.initial
        measured = [x for x in plant.states if x in outputs]  # which a bare number may stand for
        named = measured if np.isscalar(starts) and measured else plant.states
        self.initial = by_name(starts, "initial", "state", named, _start)
        trackable = outputs if isinstance(scenario.reference, Mapping) else plant.tracks or outputs
        self.references = by_name(scenario.reference, "reference", "output", trackable, course)
        self.tracked = tuple(dict.fromkeys([*plant.tracks, *self.references]))
        full_names = tracking_names(self.tracked).values()
        if taken := {*plant.signals, *plant.params}.intersection(full_names):
            raise FuzzyctlError(f"'{taken.pop()}' is the name of a tracking signal; rename it")
        open_to = (*plant.inputs, *outputs, *scalars)
        self.disturbances = by_name(scenario.disturbance, "disturbance", "signal", open_to, course)
        self.params = by_name(scenario.params, "params", "parameter", scalars, course)
        self.uncertainty = _uncertainty(scenario.uncertainty, plant)
        changed = {*self.params, *self.uncertainty, *self.disturbances.keys() - set(plant.signals)}
        #: The parameters that differ from the plant's own, by episode or by sample.
        self.varying = [name for name in scalars if name in changed]

        size = checks.not_negative
        self.noise = by_name(scenario.noise, "noise", "output", outputs, size)
        self.quantisation = by_name(scenario.quantisation, "quantisation", "output", outputs, size)
        self.rate_limits = by_name(
            scenario.rate_limit, "rate_limit", "input", plant.inputs, checks.positive
        )
        #: In samples.
        self.delay, self.jitter, self.dead_time = (
            float(in_samples(seconds, plant.dt)) if seconds else 0.0
            for seconds in (scenario.delay, scenario.jitter, plant.dead_time)
        )
        self.dropout = float(scenario.dropout or 0)
        if self.dead_time % 1 and not plant.continuous:
            raise FuzzyctlError(
                f"a discrete plant's dead_time must be whole samples, not {self.dead_time:g}"
            )
        self.steps = float(self.timeline.steps)
        #: What the default cost multiplies each error and each movement of an input by.
        self.scales = {name: 1 / self.span(name) for name in [*self.references, *plant.inputs]}

    @property
    def numbers(self) -> dict[str, Any]:
        """The attributes that a compiled loop takes as arguments."""
        drawn = {name: x for name, x in self.initial.items() if not isinstance(x, np.ndarray)}
        return {name: getattr(self, name) for name in _NUMBERS} | {"initial": drawn}

    def with_numbers(self, numbers: Mapping[str, Any]) -> "Conditions":
        changed = copy.copy(self)
        vars(changed).update(numbers)
        return changed

    @property
    def structure(self) -> Hashable:
        """All else that a compiled loop takes from the scenario."""
        numbers = self.numbers
        kinds = [x if isinstance(x, RandomSteps) else isinstance(x, float) for x in leaves(numbers)]
        fixed = vars(self) | refill(numbers, kinds)
        del fixed["plant"], fixed["scenario"], fixed["timeline"]
        # The actuators keep no command for longer than the episode lasts.
        waits = self.delay or self.jitter or self.dead_time or self.scenario.network
        return repr([fixed, list(self.initial), bool(waits) and self.steps])

    def span(self, name: str) -> float:
        """The width of a signal's range, or else of its reference and rest, or else 1."""
        plant = self.plant
        rest = plant.rest.get(name, 0.0)
        low, high = plant.ranges.get(name) or extent(self.references.get(name, 0.0), rest)
        return high - low or 1.0

    @property
    def initial_arrays(self) -> dict[str, np.ndarray]:
        """The initial values that are given episode by episode."""
        return {name: x for name, x in self.initial.items() if isinstance(x, np.ndarray)}

    @property
    def varies(self) -> bool:
        """Whether one episode can differ from the next. A range of no width draws nothing."""
        courses = [*self.references.values(), *self.disturbances.values(), *self.params.values()]
        spans = [
            *self.initial.values(),
            *[(x.low, x.high) for x in courses if isinstance(x, RandomSteps)],
            *[x if isinstance(x, tuple) else (0, x) for x in self.uncertainty.values()],
        ]
        timing = self.jitter or 0 < self.dropout < 1 or self.scenario.network
        return bool(timing or any(self.noise.values()) or any(map(np.ptp, spans)))

    def initial_value(self, state: str, draws: Draws) -> Value:
        start = self.initial.get(state, self.plant.rest[state])
        return draws.between(*start, f"initial {state}") if isinstance(start, tuple) else start

    def references_at(self, k: Value, draws: Draws) -> dict[str, Value]:
        return self._look_up(self.references, "reference", k, draws)

    def disturbances_at(self, k: Value, draws: Draws) -> dict[str, Value]:
        return self._look_up(self.disturbances, "disturbance", k, draws)

    def params_at(self, k: Value, draws: Draws) -> dict[str, Value]:
        """The values of the varying parameters."""
        nominal = self.plant.params
        values = nominal | self._look_up(self.params, "params", k, draws)
        for name, spread in self.uncertainty.items():
            stream = f"uncertainty {name}"
            if isinstance(spread, tuple):
                values[name] = values[name] - nominal[name] + draws.between(*spread, stream)
            else:
                values[name] = values[name] * draws.between(1 - spread, 1 + spread, stream)
        for name, amount in self.disturbances_at(k, draws).items():
            if name not in self.plant.signals:
                values[name] = values[name] + amount
        return {name: values[name] for name in self.varying}

    def latency_at(self, k: Value, draws: Draws, schedule: Schedule | None) -> Value:
        """How many samples a command takes to arrive; infinite if it is lost."""
        chance, share = draws.pair("timing", k)
        latency = self.delay + (load(schedule.latency, k) if schedule else 0.0)
        if self.jitter:
            latency = latency + self.jitter * share
        return where(chance < self.dropout, math.inf, latency) if self.dropout else latency

    def latency_bounds(self, schedule: Schedule | None) -> tuple[int, int] | None:
        """The least and the most whole samples that a command takes; None if all act at once."""
        if not (self.delay or self.jitter or self.dropout or schedule):
            return None
        least, most = schedule.latencies if schedule else (0.0, 0.0)
        return math.floor(self.delay + least), math.floor(self.delay + most + self.jitter)

    def measure(self, outputs: Mapping[str, Value], k: Value, draws: Draws) -> dict[str, Value]:
        """The outputs as the sensors report them."""
        measured = {}
        for channel, name in enumerate(self.plant.outputs):
            value = outputs[name]
            if deviation := self.noise.get(name):
                value = value + deviation * draws.normal(channel, k)
            if resolution := self.quantisation.get(name):
                value = apply("rint", value / resolution) * resolution
            measured[name] = value
        return measured

    def _look_up(
        self, courses: Mapping[str, Course], kind: str, k: Value, draws: Draws
    ) -> dict[str, Value]:
        return {
            name: self.timeline.look_up(course, k, draws, f"{kind} {name}")
            for name, course in courses.items()
        }


def _duration(scenario: Scenario, plant: Plant) -> float | None:
    """The duration that a scenario states, or else implies by a profile that has an end."""
    if scenario.duration:
        return scenario.duration
    for option in (scenario.reference, scenario.disturbance, scenario.params):
        profiles: Any = option.values() if isinstance(option, Mapping) else [option]
        for profile in profiles:
            if isinstance(profile, Logged):
                return profile.times[-1]
            if is_by_sample(profile) and len(profile) > 1:
                return (len(profile) - 1) * plant.dt
    return None


def _start(value: Any, what: str) -> float | Span | np.ndarray:
    if isinstance(value, tuple) and len(value) == 2:
        return checks.span(value, what)
    return checks.series(value, what) if np.ndim(value) else checks.number(value, what)


def _uncertainty(asked: Any, plant: Plant) -> dict[str, float | Span]:
    if asked is True and not plant.uncertainty:
        raise FuzzyctlError(
            "the plant declares no uncertainty; name the parameters, as in {'mass': 0.1}"
        )
    if isinstance(asked, bool):
        return plant.uncertainty if asked else {}
    return by_name(asked, "uncertainty", "parameter", plant.scalars, as_spread)
