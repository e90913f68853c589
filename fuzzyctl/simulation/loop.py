"""The closed loop, as one formula: a sample, and an episode of samples.

`ClosedLoop` checks the wiring and traces users' functions, once. An `Episode` of it is made
inside a trace, so its seed, initial state and controller parameters can all be symbols.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fuzzyctl.compiler.buffers import Buffer, load, store
from fuzzyctl.compiler.faults import Fault, caught, fault_code, require
from fuzzyctl.compiler.graph import Value, current
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import clip, is_finite, where
from fuzzyctl.compiler.tracing import keep_in_step
from fuzzyctl.simulation.actuators import Actuators, ActuatorState
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.controllers import connect
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.dynamics import Dynamics
from fuzzyctl.simulation.integrator import Solution
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.scoring import Scoring
from fuzzyctl.simulation.tracking import Signals, Tracker
from fuzzyctl.simulation.windup import Windup
from fuzzyctl.simulation.wiring import DT, TIME, Catalog

DIVERGED = 1e30


class ClosedLoop:
    """A controller is a `Model`, a function, or None for an open loop.

    One with a method `for_plant(plant)`, which gives it that plant's names, is first asked to.
    """

    def __init__(
        self,
        plant: Plant,
        controller: Any = None,
        scenario: Scenario | None = None,
        wire: Mapping[str, str] | None = None,
    ) -> None:
        if hasattr(controller, "for_plant"):
            controller = controller.for_plant(plant)
        self.plant, self.controller = plant, controller
        self.conditions = conditions = Conditions(plant, Scenario.of(scenario))
        self.timeline = conditions.timeline
        self.dynamics = Dynamics(conditions)
        self.catalog = Catalog(conditions, plant.outputs, tracking=True)
        self.wired = connect(controller, self.catalog, wire)
        self.scoring = Scoring(conditions)
        keep_in_step([*self.dynamics.functions, *self.wired.functions, *self.scoring.functions])


class Schedule(NamedTuple):
    """What a network did to each sample of an episode. See `Network.play`."""

    elapsed: Buffer
    latency: Buffer
    latencies: Span


class State(NamedTuple):
    plant: Solution
    actuators: ActuatorState
    controller: Any
    seen: Signals  # the tracking memory for the controller, which has noise in it
    scored: Signals  # and for the cost


class Sample(NamedTuple):
    signals: Signals  # the true values
    read: Signals  # by the controller's names
    inner: Signals
    commands: Signals
    latency: Value  # in samples
    cost: Value


class Outcome(NamedTuple):
    """`ending` is 0 for a survivor, or else a place in `Episode.reasons`, counted from 1."""

    cost: Value  # as far as the episode got
    lasted: Value  # the number of its last sample
    ending: Value
    state: State
    records: Sequence[Buffer]


class Episode:
    """`initial` overrides the scenario's initial values, and `parameters` the controller's."""

    def __init__(
        self,
        loop: ClosedLoop,
        draws: Draws,
        initial: Mapping[str, Value] | None = None,
        parameters: Buffer | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self.loop, self.plant, self.conditions = loop, loop.plant, loop.conditions
        self.draws, self.initial = draws, initial or {}
        self.parameters, self.schedule = parameters, schedule
        self.actuators = Actuators(self.conditions, self._latencies())
        tracked = self.conditions.references
        self._seen = Tracker(tracked, loop.wired.reads.values())
        self._scored = Tracker(tracked, loop.scoring.reads)
        integrals = {*self._seen.integrals, *self._scored.integrals}
        self._windup = Windup(loop.wired, loop.catalog, integrals, parameters)
        #: Why an episode can end, once `run` has been traced.
        self.reasons: list[str] = []

    def start(self) -> State:
        x = [
            self.initial.get(name, self.conditions.initial_value(name, self.draws))
            for name in self.plant.states
        ]
        return State(
            self.loop.dynamics.start(x),
            self.actuators.start(),
            self.loop.wired.start(),
            self._seen.start(),
            self._scored.start(),
        )

    def run(
        self,
        records: Sequence[Buffer] = (),
        pick: Callable[[Sample], Sequence[Value]] = lambda _: (),
    ) -> Outcome:
        """All the samples, or those up to a failure. `pick` gives a value for each record."""

        def sample(k: Value, so_far: Outcome) -> Outcome:
            with caught() as faults:
                state, now = self.step(k, so_far.state)
            self.reasons = [fault.reason for fault in faults]
            written = [store(r, k, x) for r, x in zip(so_far.records, pick(now), strict=True)]
            return Outcome(so_far.cost + now.cost, k, fault_code(faults), state, written)

        start = Outcome(0.0, 0.0, 0.0, self.start(), records)
        return fold(sample, self.loop.timeline.samples, start, until=lambda now: now.ending > 0)

    def step(self, k: Value, state: State) -> tuple[State, Sample]:
        """Sample `k`, an integer. Failures are checks, for the caller to catch."""
        loop, plant, conditions = self.loop, self.plant, self.conditions
        pushes, params = (
            conditions.disturbances_at(k, self.draws),
            conditions.params_at(k, self.draws),
        )
        signals = params | self._observe(k, state, params, pushes)
        sound = _all_well()
        with caught() as controller_faults:
            controller, seen, read, values = self._control(k, state, signals, sound)
        commands = {
            name: clip(value, *plant.limits[name])
            for name, value in zip(plant.inputs, values, strict=False)
        }
        latency = self._latency(k)
        actuators, pieces = self.actuators.step(
            state.actuators, k, [*commands.values()], latency, [pushes.get(u, 0) for u in commands]
        )
        signals |= dict(zip(plant.inputs, actuators.values, strict=True))
        signals |= self._scored.step(state.scored, signals, plant.dt)
        scored = self._scored.remember(state.scored, signals, self._windup.holds(signals, values))
        # Leaving the safe region is the better reason, if the controller gives out there too.
        loop.scoring.check(signals, sound)
        current().faults.extend(controller_faults)

        acts = k < loop.timeline.steps
        cost = where(acts, loop.scoring.cost(signals, acts & _all_well()), 0.0)
        require(is_finite(cost), "the cost is not a finite number")
        later = loop.dynamics.advance(
            state.plant, signals[TIME], pieces, [*params.values()], acts & _all_well()
        )
        inner = dict(zip(loop.wired.inner, values[len(commands) :], strict=True))
        signals |= {f"{name}_disturbance": push for name, push in pushes.items()}
        sample = Sample(signals, read, inner, commands, latency, cost)
        return State(later, actuators, controller, seen, scored), sample

    def _observe(self, k: Value, state: State, params: Signals, pushes: Signals) -> Signals:
        """All that is known at a sample before the controller acts."""
        plant, conditions = self.plant, self.conditions
        known = {TIME: self.loop.timeline.time(k), DT: plant.dt}
        for name, value in zip(plant.inputs, state.actuators.values, strict=True):
            known[f"{name}_previous"] = value
        for suffix, at in (("reference", k), ("next_reference", k + 1)):
            references = conditions.references_at(at, self.draws)
            known |= {f"{h}_{suffix}": value for h, value in references.items()}
        for name, value in zip(plant.states, state.plant.x, strict=True):
            require(abs(value) < DIVERGED, f"the state '{name}' diverged or became undefined")
            known[name] = value
        for name, value in self.loop.dynamics.outputs(params | known, _all_well()).items():
            if callable(plant.readings[name]):
                require(is_finite(value), f"the output '{name}' is not a finite number")
            known[name] = value + pushes.get(name, 0)
        return known

    def _control(self, k: Value, state: State, signals: Signals, only_if: Value) -> Any:
        """The controller's next state and tracking memory, what it read, and what it gave."""
        wired, inputs = self.loop.wired, self.plant.inputs
        dt = load(self.schedule.elapsed, k) if self.schedule else self.plant.dt
        seen = signals | self.conditions.measure(signals, k, self.draws) | {DT: dt}

        def compute(before: Any) -> Any:
            known = seen | self._seen.step(state.seen, seen, dt)
            read = {name: known[signal] for name, signal in wired.reads.items()}
            after, values = wired.step(before[0], [*read.values()], dt, self.parameters, only_if)
            for name, value in zip(inputs, values, strict=False):
                require(is_finite(value), f"the controller's '{name}' is not a finite number")
            memory = self._seen.remember(state.seen, known, self._windup.holds(known, values))
            return after, memory, read, values

        nothing = [*self.actuators.rest, *[math.nan] * len(wired.inner)]
        idle = (state.controller, state.seen, dict.fromkeys(wired.reads, math.nan), nothing)
        return _checked_when(dt > 0, compute, idle) if self.schedule else compute(idle)

    def _latency(self, k: Value) -> Value:
        conditions = self.conditions
        latency = conditions.delay + (load(self.schedule.latency, k) if self.schedule else 0.0)
        if conditions.jitter:
            latency = latency + conditions.jitter * self.draws.uniform("jitter", k)
        if conditions.dropout:
            lost = self.draws.uniform("dropout", k) < conditions.dropout
            latency = where(lost, math.inf, latency)
        return latency

    def _latencies(self) -> Span | None:
        """The least and the most that `_latency` gives for a command that is not lost."""
        delay, jitter = self.conditions.delay, self.conditions.jitter
        least, most = self.schedule.latencies if self.schedule else (0.0, 0.0)
        timed = delay or jitter or self.conditions.dropout or self.schedule
        return (delay + least, delay + most + jitter) if timed else None


def _all_well() -> Value:
    """Whether no check has failed yet. Only calls to Python, and the integrator, look at it."""
    return fault_code(current().faults) == 0


def _checked_when(condition: Value, compute: Callable[[Any], Any], otherwise: Any) -> Any:
    """`when`, for work that has checks in it."""
    found: list[Fault] = []

    def branch(carry: Any) -> Any:
        with caught() as faults:
            result = compute(carry[0])
        found.extend(faults)
        return result, fault_code(faults)

    result, code = when(condition, branch, (otherwise, 0.0))
    for position, fault in enumerate(found, start=1):
        require(code != position, fault.reason, fault.error)
    return result
