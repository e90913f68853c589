"""The way from a command to the plant: latency, loss, rate limits and dead time.

Times here are in samples. Buffers are indexed by the sample alone, never by a random draw, so
that episodes that run side by side read them together.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fuzzyctl.compiler.buffers import Buffer, load, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, repeat
from fuzzyctl.compiler.ops import clip, minimum, where
from fuzzyctl.compiler.trees import choose
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.guards import Vector

MOST_IN_FLIGHT = 100_000  # values that a delay may hold

Disturbances = Mapping[str, Value]


class Pieces(NamedTuple):
    """The inputs from one sample to the next: `at(i)` is when piece i starts, and its values.

    The first starts at 0 and each lasts until the next starts. Some may be empty.
    """

    total: int
    at: Callable[[Value], tuple[Value, Vector]]

    @classmethod
    def constant(cls, values: Vector) -> "Pieces":
        return cls(1, lambda _: (0.0, values))

    def map(self, change: Callable[[Value, Vector], Vector]) -> "Pieces":
        def at(i: Value) -> tuple[Value, Vector]:
            start, values = self.at(i)
            return start, change(start, values)

        return Pieces(self.total, at)

    def last_where(self, started: Callable[[Value], Value]) -> Vector:
        def look(i: Value, values: Vector) -> Vector:
            start, newer = self.at(i + 1)
            return choose(started(start), newer, values)

        return repeat(look, self.total - 1, self.at(0)[1], unrolled=1)

    def first(self) -> Vector:
        """The values in force at the sample instant itself."""
        return self.last_where(lambda start: start <= 0)


class _Ring:
    """The latest rows of a long table, each a time and then the inputs."""

    def __init__(self, rows: int, inputs: int) -> None:
        self.rows, self.width = 1 << (rows - 1).bit_length(), 1 + inputs
        if rows * self.width > MOST_IN_FLIGHT:
            raise FuzzyctlError(
                f"the delays keep {rows * self.width:,} values on their way, over the limit of "
                f"{MOST_IN_FLIGHT:,}; use a longer sample time"
            )

    def filled(self, row: Vector) -> Buffer:
        empty = zeros(self.rows * self.width)
        return fold(lambda i, ring: self.write(ring, i, row), self.rows, empty)

    def write(self, ring: Buffer, index: Value, row: Vector) -> Buffer:
        for column, value in enumerate(row):
            ring = store(ring, self._start(index) + column, value)
        return ring

    def read(self, ring: Buffer, index: Value) -> Vector:
        return [load(ring, self._start(index) + column) for column in range(self.width)]

    def _start(self, index: Value) -> Value:
        return (index & (self.rows - 1)) * self.width


class _Channel:
    """Carries commands that each take a time within `latencies`, or for ever.

    The actuator holds the newest command that has arrived, and so ignores one that is overtaken.
    """

    def __init__(self, latencies: tuple[int, int], rest: Vector) -> None:
        self.youngest, self.oldest = latencies
        self.ring, self.rest = _Ring(self.oldest + 1, len(rest)), rest

    def start(self) -> tuple[Buffer, Vector]:
        return self.ring.filled([math.inf, *self.rest]), self.rest

    def send(self, state: Any, k: Value, command: Vector, latency: Value) -> tuple[Any, Pieces]:
        def overtake(i: Value, ring: Buffer) -> Buffer:
            """An older command starts no later than this one, which may leave it no time."""
            earlier = self.ring.read(ring, k - 1 - i)[0]
            return self.ring.write(ring, k - 1 - i, [minimum(earlier, latency + (i + 1))])

        def at(i: Value) -> tuple[Value, Vector]:
            age = self.oldest + 1 - i
            taken, *values = self.ring.read(ring, k - age)
            return where(i == 0, 0.0, clip(taken - age, 0.0, 1.0)), choose(i == 0, held, values)

        ring, held = state
        spread = self.oldest - self.youngest
        ring = repeat(overtake, spread, self.ring.write(ring, k, [latency, *command]), unrolled=1)
        pieces = Pieces(spread + 2, at)
        return (ring, pieces.last_where(lambda start: start < 1)), pieces


class _DeadTime:
    """Shifts pieces by a fixed time."""

    def __init__(self, samples: float, pieces: int, rest: Vector) -> None:
        self.whole, self.part = math.floor(samples), samples % 1
        self.ring, self.rest = _Ring((self.whole + 2) * pieces, len(rest)), rest

    def start(self) -> Buffer:
        return self.ring.filled([0.0, *self.rest])

    def shift(self, ring: Buffer, k: Value, pieces: Pieces) -> tuple[Buffer, Pieces]:
        count = pieces.total
        spilt = count if self.part else 0  # pieces of the sample before, which reach into this one

        def keep(i: Value, ring: Buffer) -> Buffer:
            start, values = pieces.at(i)
            return self.ring.write(ring, k * count + i, [start, *values])

        def at(i: Value) -> tuple[Value, Vector]:
            start, *values = self.ring.read(ring, (k - self.whole) * count - spilt + i)
            return clip(start + where(i < spilt, self.part - 1, self.part), 0.0, 1.0), values

        ring = repeat(keep, count, ring, unrolled=1)
        return ring, Pieces(spilt + count, at)


class ActuatorState(NamedTuple):
    values: Vector  # at the last sample
    channel: Any
    dead_time: Buffer | None


class Actuators:
    """Each effect that a scenario lacks adds nothing to the loop.

    `latencies` bounds the whole samples that a command takes; it is None if all act at once.
    """

    def __init__(self, conditions: Conditions, latencies: tuple[int, int] | None) -> None:
        self.plant = plant = conditions.plant
        self.rest = [plant.rest[name] for name in plant.inputs]
        self.moves = [conditions.rate_limits.get(name, 0) * plant.dt for name in plant.inputs]
        never = conditions.timeline.samples  # anything later is as good as lost
        self.channel, self.dead_time, pieces = None, None, 1
        if latencies:
            self.channel = _Channel((min(latencies[0], never), min(latencies[1], never)), self.rest)
            if plant.continuous:
                pieces = self.channel.oldest - self.channel.youngest + 2
        if conditions.dead_time:
            self.dead_time = _DeadTime(min(conditions.dead_time, never), pieces, self.rest)

    def start(self) -> ActuatorState:
        channel, dead_time = self.channel, self.dead_time
        return ActuatorState(
            self.rest, channel and channel.start(), dead_time and dead_time.start()
        )

    def step(
        self,
        state: ActuatorState,
        k: Value,
        command: Vector,
        latency: Value,
        disturbances: Disturbances,
    ) -> tuple[ActuatorState, Pieces]:
        """Send a command. The pieces are what the plant feels, `disturbances` included."""
        names = self.plant.inputs
        channel, dead_time, pieces = None, None, Pieces.constant(command)
        if self.channel:
            channel, pieces = self.channel.send(state.channel, k, command, latency)
        now = self._approach(state.values, pieces.first())
        if pieces.total == 1 or not self.plant.continuous:
            pieces = Pieces.constant(now)
        elif any(self.moves):
            pieces = pieces.map(lambda start, u: choose(start > 0, self._approach(now, u), now))
        pieces = pieces.map(
            lambda _, u: [a + disturbances.get(name, 0) for name, a in zip(names, u, strict=True)]
        )
        if self.dead_time:
            dead_time, pieces = self.dead_time.shift(state.dead_time, k, pieces)
        return ActuatorState(now, channel, dead_time), pieces

    def foresee(
        self, state: ActuatorState, k: Value, disturbances: Disturbances
    ) -> tuple[ActuatorState, Pieces]:
        """The pieces that earlier commands make. `step` can follow, from the state returned."""
        after, pieces = self.step(state, k, state.values, math.inf, disturbances)
        channel = after.channel and (after.channel[0], state.channel[1])  # it holds what it held
        return ActuatorState(state.values, channel, after.dead_time), pieces

    def _approach(self, values: Vector, targets: Vector) -> Vector:
        return [
            clip(target, value - move, value + move) if move else target
            for value, target, move in zip(values, targets, self.moves, strict=True)
        ]
