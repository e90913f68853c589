"""The SimPy processes of one episode of a network."""

import math
from collections.abc import Callable, Generator
from typing import Any

import numpy as np
import simpy

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.network import Clock, Load, Network, Seconds
from fuzzyctl.simulation.timeline import Timeline, in_samples

MOST_EVENTS = 10_000  # in a sample
_INSTANT = 1e-9  # of a sample: a message that comes this soon after a tick is in time for it

Process = Generator[simpy.Event, Any, None]


class World:
    """What a user's process can use.

    env: the SimPy environment, whose time is in seconds.
    bus, processor: `simpy.PriorityResource`s. No job is interrupted.
    random: this episode's NumPy generator.
    online: while False, the bus loses messages.
    """

    def __init__(self, network: Network, timeline: Timeline, random: np.random.Generator) -> None:
        self.env = simpy.Environment()
        self.bus, self.processor = (simpy.PriorityResource(self.env) for _ in range(2))
        self.random, self.online = random, True
        #: By sample, when the sensor read it and when its command reached the actuator.
        self.sensed, self.arrived = np.full((2, timeline.samples), np.inf)
        #: The samples that the controller took.
        self.taken: list[int] = []
        self._network, self._timeline = network, timeline

    def play(self) -> None:
        try:
            self._start()
            self._run()
        except FuzzyctlError:
            raise
        except Exception as error:
            raise FuzzyctlError(
                f"a process of the network raised {type(error).__name__} "
                f"at t = {self.env.now:g}: {error}"
            ) from error

    def _start(self) -> None:
        network, env = self._network, self.env
        measured, received, computed, delivered = (simpy.Store(env) for _ in range(4))
        for process in network.processes:
            env.process(process(self))
        for resource, loads in ((self.bus, network.traffic), (self.processor, network.tasks)):
            for load in loads:
                env.process(self._load(load, resource))
        env.process(self._sense(measured))
        env.process(self._stage(measured, None, self.bus, self._transmit(received)))
        env.process(
            self._stage(received, network.controller, self.processor, self._compute(computed))
        )
        env.process(self._stage(computed, None, self.bus, self._transmit(delivered)))
        env.process(
            self._stage(delivered, network.actuator, simpy.PriorityResource(env), self._act)
        )

    def _run(self) -> None:
        for k in range(1, self._timeline.samples + 1):
            end = self._timeline.time(k)
            for _ in range(MOST_EVENTS):
                if self.env.peek() >= end:
                    break
                self.env.step()
            else:
                raise FuzzyctlError(
                    f"the network has over {MOST_EVENTS:,} events in the sample at "
                    f"t = {self.env.now:g}; does a process never let time pass?"
                )

    def _wait(self, seconds: Seconds, what: str) -> simpy.Timeout:
        if callable(seconds):
            seconds = checks.not_negative(seconds(self.random), what)
        return self.env.timeout(seconds)

    def _until(self, time: float) -> simpy.Timeout:
        return self.env.timeout(max(0.0, time - self.env.now))

    def _sense(self, outbox: simpy.Store) -> Process:
        """A reading is numbered by the sample in which it falls, and each has room for one."""
        timeline, clock = self._timeline, self._network.sensor
        k = 0
        while k < timeline.samples:
            time = timeline.time(k)
            if clock:
                time = clock.tick(clock.count_from(time - _INSTANT * timeline.dt))
                k = max(k, math.floor(in_samples(time, timeline.dt)))
            yield self._until(time)
            if k < timeline.samples:
                self.sensed[k] = time
                outbox.put(k)
            k += 1

    def _stage(
        self,
        inbox: simpy.Store,
        clock: Clock | None,
        resource: simpy.PriorityResource,
        work: Callable[[int], Process],
    ) -> Process:
        instant, tick = _INSTANT * self._timeline.dt, -1
        while True:
            k = yield inbox.get()
            if clock:
                tick = max(tick + 1, clock.count_from(self.env.now - 4 * instant))
                yield self._until(clock.tick(tick) + instant)
            with resource.request() as turn:
                yield turn
                k = max([k, *inbox.items])
                inbox.items.clear()
                yield from work(k)

    def _transmit(self, outbox: simpy.Store) -> Callable[[int], Process]:
        def work(k: int) -> Process:
            yield self._wait(self._network.transmission, "transmission")
            now = self.env.now + _INSTANT * self._timeline.dt
            if self.online and not any(a <= now < b for a, b in self._network.outages):
                outbox.put(k)

        return work

    def _compute(self, outbox: simpy.Store) -> Callable[[int], Process]:
        def work(k: int) -> Process:
            self.taken.append(k)
            yield self._wait(self._network.computation, "computation")
            outbox.put(k)

        return work

    def _act(self, k: int) -> Process:
        self.arrived[k] = self.env.now
        yield from ()

    def _load(self, load: Load, resource: simpy.PriorityResource) -> Process:
        """A job that falls due while the last one still waits is dropped, as a message is."""

        def job() -> Process:
            with resource.request(load.priority) as turn:
                yield turn
                waiting.clear()
                yield self._wait(load.duration, "a load's duration")

        waiting: list[simpy.Process] = []
        while True:
            if not waiting:
                waiting.append(self.env.process(job()))
            yield self._wait(load.interval, "a load's interval")
