"""Timing that needs real events, played by SimPy into times that the compiled loop follows.

A sample goes from the sensor over the bus to the controller, which needs the processor, and its
command goes over the bus to the actuator. Each stage keeps only its newest message.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.timeline import Timeline, in_samples

if TYPE_CHECKING:
    from fuzzyctl.simulation.events import World

#: Seconds, or a function that draws them from a NumPy generator.
Seconds = float | Callable[[np.random.Generator], float]


@dataclass(frozen=True)
class Clock:
    """Ticks every `period` seconds from `offset`. A `drift` of 0.001 makes each 0.1% longer."""

    period: float
    offset: float = 0.0
    drift: float = 0.0

    def __post_init__(self) -> None:
        checks.positive(self.period, "a clock's period")
        checks.not_negative(self.offset, "a clock's offset")
        checks.positive(1 + checks.number(self.drift, "a clock's drift"), "1 + a clock's drift")

    def tick(self, count: int) -> float:
        return self.offset + count * self.period * (1 + self.drift)

    def count_from(self, time: float) -> int:
        """The number of the first tick that is not before a time."""
        return max(0, math.ceil((time - self.offset) / (self.period * (1 + self.drift))))


@dataclass(frozen=True)
class Load:
    """Other work for the bus or the processor: a job of `duration` after each `interval`.

    The waiting job of the lowest `priority` goes next, and the loop's own have 0.
    """

    interval: Seconds
    duration: Seconds
    priority: int = 0

    def __post_init__(self) -> None:
        if not callable(self.interval):
            checks.positive(self.interval, "a load's interval")
        _check_seconds(self.duration, "a load's duration")


class Schedule(NamedTuple):
    """What a network did to each sample: three arrays of (episodes, samples), or rows of them."""

    #: The seconds since the last sample that the controller took; 0 if it never took this one.
    elapsed: Any
    #: The samples until the command reached the actuator; infinite if it never did.
    latency: Any
    #: The part of a sample by which the sensor was late.
    offset: Any
    #: The least and the most finite latency, and whether the sensor was ever late.
    latencies: checks.Span
    late: bool

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self[:3]

    def with_arrays(self, arrays: Sequence[Any]) -> "Schedule":
        return self._replace(**dict(zip(self._fields, arrays, strict=False)))


@dataclass(frozen=True, kw_only=True)
class Network:
    """With no clock, the sensor reports every sample, and the others act as messages come.

    sensor, controller, actuator: clocks.
    transmission: how long a message holds the bus.
    computation: how long the controller holds the processor.
    traffic, tasks: other loads on the bus, and on the processor.
    outages: pairs of times (start, end) between which the bus loses messages.
    processes: generator functions, each given the `World` of an episode.
    """

    sensor: Clock | None = None
    controller: Clock | None = None
    actuator: Clock | None = None
    transmission: Seconds = 0.0
    computation: Seconds = 0.0
    traffic: Sequence[Load] = ()
    tasks: Sequence[Load] = ()
    outages: Sequence[checks.Span] = ()
    processes: Sequence[Callable[["World"], Generator[Any, Any, Any]]] = ()

    def __post_init__(self) -> None:
        for name in ("sensor", "controller", "actuator"):
            if not isinstance(getattr(self, name), Clock | None):
                raise FuzzyctlError(f"a network's {name} must be a Clock")
        for name, loads in (("traffic", self.traffic), ("tasks", self.tasks)):
            if not isinstance(loads, Sequence) or not all(isinstance(x, Load) for x in loads):
                raise FuzzyctlError(f"a network's {name} must be a list of Loads")
        if not isinstance(self.processes, Sequence) or not all(map(callable, self.processes)):
            raise FuzzyctlError("a network's processes must be a list of generator functions")
        _check_seconds(self.transmission, "transmission")
        _check_seconds(self.computation, "computation")
        for outage in self.outages:
            checks.limits(outage, "an outage")

    def play(self, timeline: Timeline, seed: int, episodes: np.ndarray) -> Schedule:
        from fuzzyctl.simulation.events import World

        dt, shape = timeline.dt, (len(episodes), timeline.samples)
        if self.sensor and in_samples(self.sensor.period, dt) < 1:
            raise FuzzyctlError(
                f"the sensor's period is below the plant's dt, {dt:g} s; make that dt shorter"
            )
        checks.fits_in_memory(6 * math.prod(shape), "the network's times", "run fewer episodes")
        period = max([dt, *[clock.period for clock in (self.sensor, self.controller) if clock]])
        elapsed, latency, offset = np.zeros(shape), np.full(shape, np.inf), np.zeros(shape)
        for row, episode in enumerate(episodes):
            world = World(self, timeline, np.random.default_rng([seed, int(episode)]))
            world.play()
            taken = np.array(world.taken, dtype=int)
            offset[row, taken] = in_samples(world.sensed[taken] - timeline.time(taken), dt)
            elapsed[row, taken[:1]] = period
            elapsed[row, taken[1:]] = np.diff(taken + offset[row, taken]) * dt
            latency[row] = in_samples(world.arrived - timeline.time(np.arange(shape[1])), dt)
        finite = latency[np.isfinite(latency)]
        bounds = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        return Schedule(elapsed, latency, offset, bounds, bool(offset.any()))


def _check_seconds(seconds: Seconds, what: str) -> None:
    if not callable(seconds):
        checks.not_negative(seconds, what)
