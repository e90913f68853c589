"""The closed loop, as one formula: a sample, and an episode of samples.

`ClosedLoop` checks the wiring and traces users' functions, once. An `Episode` of it is made
inside a trace, so its seed, initial state and controller parameters can all be symbols.
"""

import math
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fuzzyctl.compiler.buffers import Buffer, load, store
from fuzzyctl.compiler.faults import caught, fault_code, require
from fuzzyctl.compiler.graph import INT, Value, convert, current
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.ops import clip, is_finite, maximum, minimum, where
from fuzzyctl.compiler.tracing.function import keep_in_step
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation.actuators import Actuators, ActuatorState
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.controllers import WiredModel, connect
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.dynamics import Dynamics
from fuzzyctl.simulation.guards import all_well, checked_when
from fuzzyctl.simulation.hidden import HiddenState
from fuzzyctl.simulation.integrator import Solution
from fuzzyctl.simulation.network import Schedule
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.scoring import Scoring
from fuzzyctl.simulation.tracking import Signals, Tracker
from fuzzyctl.simulation.weak_inputs import weak_input_spans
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
        if isinstance(controller, type):
            name = controller.__name__
            raise FuzzyctlError(f"the controller is the class {name}; give an object, {name}(...)")
        self._given = controller
        if hasattr(controller, "for_plant"):
            controller = controller.for_plant(plant)
        self.plant, self.controller = plant, controller
        self.conditions = conditions = Conditions(plant, Scenario.of(scenario))
        self.timeline = conditions.timeline
        self.dynamics = Dynamics(conditions)
        self.catalog = Catalog(conditions, plant.outputs, tracking=True)
        self.wired = connect(controller, self.catalog, wire)
        self.scoring = Scoring(conditions)
        functions = [*self.dynamics.functions, *self.wired.functions, *self.scoring.functions]
        keep_in_step(functions)
        if self.scoring.is_default:
            for name, span in weak_input_spans(conditions, self.dynamics).items():
                conditions.scales[name] = 1 / span
        self.hidden = HiddenState(functions)
        #: All whose methods the compiled loop may call.
        self.callers = [*functions, self.hidden]
        #: A loop that calls Python is slow, and may keep state that threads must not share.
        self.compiles = not plant.reset and all(function.traced for function in functions)
        #: What `programs.kept` holds for this loop alone, if its structure is unknown.
        self.slots: dict[Hashable, list[Any]] = {}

    @cached_property
    def structure(self) -> Hashable:
        """Equal for loops whose formulas are, but for the scenario's numbers. None if unknown.

        Our own models never change, but the formula of a user's subclass may read anything. So
        may a controller in Python, when `Windup` asks it which way an integral pushes.
        """
        model, reads = self._given, self.wired.reads.values()
        ours = isinstance(model, Model) and type(model).__module__.startswith("fuzzyctl.")
        in_python = not all(function.traced for function in self.wired.functions)
        asked = in_python and any(signal.endswith("_error_integral") for signal in reads)
        if self.plant.reset or asked or (isinstance(self.wired, WiredModel) and not ours):
            return None
        return (
            ours and weakref.ref(model),
            self.wired.structure,
            *[self.catalog.usual_range(signal) for signal in reads],
            self.conditions.structure,
            self.dynamics.structure,
            self.scoring.structure,
        )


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
    #: The least and the greatest value of each signal for which the plant has a `valid` range.
    reached: dict[str, tuple[Value, Value]]


class Episode:
    """`initial` overrides the scenario's initial values, and `parameters` the controller's.

    A scenario with a network needs the episode's row of what `Network.play` gives, as `schedule`.
    `conditions` are the loop's own, with symbols for their numbers.
    """

    def __init__(
        self,
        loop: ClosedLoop,
        draws: Draws,
        initial: Mapping[str, Value] | None = None,
        parameters: Buffer | None = None,
        schedule: Schedule | None = None,
        conditions: Conditions | None = None,
    ) -> None:
        if loop.conditions.scenario.network and not schedule:
            raise TypeError("an episode with a network needs its schedule")
        self.loop, self.plant, self.conditions = loop, loop.plant, conditions or loop.conditions
        self.draws, self.initial = draws, initial or {}
        self.parameters, self.schedule = parameters, schedule
        self.actuators = Actuators(self.conditions, self.conditions.latency_bounds(schedule))
        tracked = self.conditions.references
        self._seen = Tracker(tracked, loop.wired.reads.values())
        self._scored = Tracker(tracked, loop.scoring.reads)
        integrals = {*self._seen.integrals, *self._scored.integrals}
        self._windup = Windup(
            list(self.plant.limits.values()),
            integrals,
            [(signal, loop.catalog.usual_range(signal)) for signal in loop.wired.reads.values()],
            lambda read: loop.wired.trial(read, parameters),
        )
        #: Why an episode can end, once `run` has been traced.
        self.reasons: list[str] = []

    def start(self) -> State:
        x = [
            self.initial.get(name, self.conditions.initial_value(name, self.draws))
            for name in self.plant.states
        ]
        return State(
            self.loop.dynamics.start(self.loop.hidden.begin(x)),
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
            self.reasons[:] = [fault.reason for fault in faults]
            written = [store(r, k, x) for r, x in zip(so_far.records, pick(now), strict=True)]
            reached = {
                name: (minimum(now.signals[name], least), maximum(now.signals[name], most))
                for name, (least, most) in so_far.reached.items()
            }
            return Outcome(so_far.cost + now.cost, k, fault_code(faults), state, written, reached)

        nowhere = dict.fromkeys(self.plant.valid, (math.inf, -math.inf))
        start = Outcome(0.0, 0.0, 0.0, self.start(), records, nowhere)
        samples = convert(self.conditions.steps + 1, INT)
        return fold(sample, samples, start, until=lambda now: now.ending > 0)

    def step(self, k: Value, state: State) -> tuple[State, Sample]:
        """Sample `k`, an integer. Failures are checks, for the caller to catch."""
        loop, plant, conditions = self.loop, self.plant, self.conditions
        disturbances = conditions.disturbances_at(k, self.draws)
        params = conditions.params_at(k, self.draws)
        if plant.direct and (self.actuators.channel or self.actuators.dead_time):
            actuators, pieces = self.actuators.foresee(state.actuators, k, disturbances)
            felt = loop.dynamics.holding(state.plant, pieces.first())
            state = state._replace(plant=felt, actuators=actuators)
        signals = sensed = self._observe(k, state, params, disturbances)
        if self.schedule and self.schedule.late and plant.continuous:
            state, sensed = self._observe_late(k, state, params, disturbances, self.schedule)
        sound = all_well()
        with caught() as controller_faults:
            controller, seen, read, values = self._control(k, state, sensed, sound)
        commands = {
            name: clip(value, *plant.limits[name])
            for name, value in zip(plant.inputs, values, strict=False)
        }
        latency = conditions.latency_at(k, self.draws, self.schedule)
        actuators, pieces = self.actuators.step(
            state.actuators, k, [*commands.values()], latency, disturbances
        )
        if plant.direct:  # the sensors were read too early to see this sample's command
            felt = loop.dynamics.holding(state.plant, pieces.first())
            with caught() as output_faults:
                signals = self._observe(k, state._replace(plant=felt), params, disturbances)
            controller_faults += output_faults
        signals |= dict(zip(plant.inputs, actuators.values, strict=True))
        signals |= self._scored.step(state.scored, signals, plant.dt)
        scored = self._scored.remember(state.scored, signals, self._windup.holds(signals, values))
        # Leaving the safe region is the better reason, if the controller gives out there too.
        loop.scoring.check(signals, sound)
        current().faults.extend(controller_faults)

        acts = k < convert(conditions.steps, INT)
        cost = where(acts, loop.scoring.cost(signals, conditions.scales, acts & all_well()), 0.0)
        require(is_finite(cost), "the cost is not a finite number")
        later = loop.dynamics.advance(
            state.plant, signals[TIME], pieces, [*params.values()], acts & all_well()
        )
        inner = dict(zip(loop.wired.inner, values[len(commands) :], strict=True))
        signals |= {f"{name}_disturbance": amount for name, amount in disturbances.items()}
        sample = Sample(signals, read, inner, commands, latency, cost)
        return State(later, actuators, controller, seen, scored), sample

    def _observe(
        self, k: Value, state: State, params: Signals, disturbances: Signals, part: Value = 0
    ) -> Signals:
        """All that is known at a sample before the controller acts."""
        plant, conditions = self.plant, self.conditions
        known = params | {TIME: self.loop.timeline.time(k + part), DT: plant.dt}
        for name, value in zip(plant.inputs, state.actuators.values, strict=True):
            known[f"{name}_previous"] = value
        for suffix, at in (("reference", k), ("next_reference", k + 1)):
            references = conditions.references_at(at, self.draws)
            known |= {f"{h}_{suffix}": value for h, value in references.items()}
        for name, value in zip(plant.states, state.plant.x, strict=True):
            require(abs(value) < DIVERGED, f"the state '{name}' diverged or became undefined")
            known[name] = value
        for name, value in self.loop.dynamics.outputs(known, all_well()).items():
            if callable(plant.readings[name]):
                require(is_finite(value), f"the output '{name}' is not a finite number")
            known[name] = value + disturbances.get(name, 0)
        return known

    def _observe_late(
        self, k: Value, state: State, params: Signals, disturbances: Signals, schedule: Schedule
    ) -> tuple[State, Signals]:
        """What a sensor finds when its own clock ticks, part of a sample after `k`."""
        part, t = load(schedule.offset, k), self.loop.timeline.time(k)
        actuators, pieces = self.actuators.foresee(state.actuators, k, disturbances)
        then = self.loop.dynamics.advance(
            state.plant, t, pieces, [*params.values()], all_well(), part
        )
        sensed = self._observe(k, state._replace(plant=then), params, disturbances, part)
        return state._replace(actuators=actuators), sensed

    def _control(self, k: Value, state: State, signals: Signals, only_if: Value) -> Any:
        """The controller's next state and tracking memory, what it read, and what it gave."""
        wired, inputs = self.loop.wired, self.plant.inputs
        calls_a_model = any(function.calls_a_model for function in wired.functions)
        cause = ", as when no rule fires in a model that it calls" if calls_a_model else ""
        dt = load(self.schedule.elapsed, k) if self.schedule else self.plant.dt
        seen = signals | self.conditions.measure(signals, k, self.draws) | {DT: dt}

        def compute(before: Any) -> Any:
            known = seen | self._seen.step(state.seen, seen, dt)
            read = {name: known[signal] for name, signal in wired.reads.items()}
            after, values = wired.step(before[0], [*read.values()], dt, self.parameters, only_if)
            for name, value in zip(inputs, values, strict=False):
                require(
                    is_finite(value), f"the controller's '{name}' is not a finite number{cause}"
                )
            memory = self._seen.remember(state.seen, known, self._windup.holds(known, values))
            return after, memory, read, values

        nothing = [*self.actuators.rest, *[math.nan] * len(wired.inner)]
        idle = (state.controller, state.seen, dict.fromkeys(wired.reads, math.nan), nothing)
        return checked_when(dt > 0, compute, idle) if self.schedule else compute(idle)
