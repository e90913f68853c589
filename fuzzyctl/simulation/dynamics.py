"""A plant's equations and outputs as formulas: what it shows now, and where it goes next."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value, active
from fuzzyctl.compiler.loops import repeat
from fuzzyctl.compiler.ops import minimum, negate, where
from fuzzyctl.compiler.tracing.arrays import vector
from fuzzyctl.compiler.tracing.function import UserFunction
from fuzzyctl.compiler.trees import choose
from fuzzyctl.simulation.actuators import Pieces
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.guards import Vector
from fuzzyctl.simulation.integrator import Solution, integrate
from fuzzyctl.simulation.linear import Linear
from fuzzyctl.simulation.plant import Combination, Formula
from fuzzyctl.simulation.wiring import DT, TIME, Catalog, NamedFunction, numbers_of


class Dynamics:
    def __init__(self, conditions: Conditions) -> None:
        self.plant = plant = conditions.plant
        self._varying = conditions.varying
        catalog = Catalog(conditions, [*plant.params, *plant.states, *plant.held], tracking=False)
        self._computed = {
            name: NamedFunction(source, f"the output '{name}'", catalog)
            for name, source in plant.readings.items()
            if callable(source)
        }
        self.functions = [named.user for named in self._computed.values()]
        self._expected = (
            f"the plant's {'derivative' if plant.continuous else 'update'} must return "
            f"{plant.order} value(s), for {', '.join(plant.states[: plant.order])}"
        )
        self._user: UserFunction | None = None
        if not isinstance(plant.equations, Formula):
            probes = catalog.probes(
                [TIME, *plant.states[: plant.order], *plant.inputs, *self._varying]
            )
            layout = "equations", plant.order, self._varying
            self._user = UserFunction(
                plant.equations, self._call, plant.order, probes, plant.params, layout
            )
            self.functions.append(self._user)

    @property
    def structure(self) -> Hashable:
        """All that a compiled loop takes from the plant, other than how it is scored."""
        plant = self.plant
        sums = {name: x if name not in self._computed else () for name, x in plant.readings.items()}
        data = plant.continuous, plant.dt, plant.states, plant.limits, plant.rest, plant.tracks
        equations: Hashable
        if self._user:
            equations = self._user.traced and self._user.fingerprint
        else:
            equations = weakref.ref(plant.equations), repr(plant.params)
        return (
            repr(
                [data, sums, [(name, plant.params[name]) for name in plant.scalars], [*plant.valid]]
            ),
            equations,
            *[named.structure for named in self._computed.values()],
        )

    def start(self, x: Vector) -> Solution:
        x = self.plant.reset(x) if self.plant.reset else x
        return Solution(x, [abs(value) for value in x[: self.plant.order] if self.plant.continuous])

    def outputs(self, known: Mapping[str, Value], only_if: Value = True) -> dict[str, Value]:
        """The outputs, from the states and whatever else is `known` at a sample."""
        known = {**known, **{u: known[state] for u, state in self.plant.held.items()}}
        return {
            name: self._computed[name](known, only_if)[0]
            if callable(source)
            else self._combine(source, known)
            for name, source in self.plant.readings.items()
        }

    def try_out(self, x: Vector, u: Vector, outputs: Iterable[str]) -> np.ndarray:
        """The equations' values and then some outputs, on numbers, for the nominal plant at time 0.

        Users' functions keep their state, and give NaN where they fail. So does a `Formula`, which
        may drive another program.
        """
        plant = self.plant
        values = [0.0, *x, *u, *[plant.params[name] for name in self._varying]]
        if isinstance(plant.equations, Linear):  # its formula is slow on many states
            a, b = plant.equations.args
            results = a @ x + plant.params.get("gain", 1.0) * b @ u
        else:
            results = self._user.try_out(values) if self._user else [np.nan] * plant.order
        known = plant.params | {TIME: 0.0, DT: plant.dt}
        known |= dict(zip(plant.states[: plant.order], x, strict=True))
        for name, value in zip(plant.inputs, u, strict=True):
            known |= dict.fromkeys([name, f"{name}_previous", plant.held.get(name, name)], value)

        def output(name: str) -> float:
            if not callable(source := plant.readings[name]):
                return self._combine(source, known)
            named = self._computed[name]
            return named.user.try_out([known[signal] for signal in named.reads.values()])[0]

        return np.array([*results, *map(output, outputs)])

    def holding(self, now: Solution, u: Vector) -> Solution:
        """The same state, with other values of the inputs that outputs read."""
        held = [u[self.plant.inputs.index(name)] for name in self.plant.held]
        return now._replace(x=[*now.x[: self.plant.order], *held])

    def advance(
        self,
        now: Solution,
        t: Value,
        pieces: Pieces,
        params: Vector,
        only_if: Value = True,
        part: Value = None,
    ) -> Solution:
        """The state a sample later, or `part` of one. `params` has the varying parameters."""
        plant = self.plant
        solvable = isinstance(plant.equations, Linear) and pieces.total == 1 and part is None
        if plant.continuous and not solvable:
            return self._integrate(now, t, pieces, params, only_if, 1.0 if part is None else part)
        u = pieces.first()
        values = [t, *now.x[: plant.order], *u, *params]
        if plant.continuous and isinstance(plant.equations, Linear):
            x = plant.equations.solved(plant.dt)(*self._arguments(values))
        else:
            x = self._equations(values, only_if)
        return self.holding(now._replace(x=x), u)

    def _integrate(
        self, now: Solution, t: Value, pieces: Pieces, params: Vector, only_if: Value, part: Value
    ) -> Solution:
        order = self.plant.order

        def cross(i: Value, solution: Solution) -> Solution:
            start, u = pieces.at(i)
            end = where(i + 1 < pieces.total, pieces.at(i + 1)[0], 1.0)
            length = where(only_if, (minimum(end, part) - start) * self.plant.dt, 0.0)

            def slope(t: Value, x: Vector) -> Vector:
                return self._equations([t, *x, *u, *params], length > 0)

            before = solution._replace(x=solution.x[:order])
            after = self.holding(integrate(slope, t + start * self.plant.dt, length, before), u)
            held = choose(length > 0, after.x[order:], solution.x[order:])
            return after._replace(x=[*after.x[:order], *held])

        later = repeat(cross, pieces.total, now, unrolled=1)
        require(
            negate(later.stuck),
            "the plant cannot be integrated over the next sample: it diverges, "
            "its derivative is undefined, or it is too stiff for its dt",
        )
        return later._replace(stuck=False)

    def _combine(self, weights: Combination, known: Mapping[str, Value]) -> Value:
        gain = known.get("gain", self.plant.params.get("gain", 1.0))
        return sum(
            (gain * weight if name in self.plant.held else weight) * known[name]
            for name, weight in weights.items()
        )

    def _equations(self, values: list[Value], only_if: Value) -> Vector:
        if self._user:
            return self._user(values, only_if)
        return self.plant.equations(*self._arguments(values))

    def _arguments(self, values: list[Value]) -> tuple[Value, Vector, Vector, dict[str, Any]]:
        inputs = 1 + self.plant.order
        varying = inputs + len(self.plant.inputs)
        params = self.plant.params | dict(zip(self._varying, values[varying:], strict=True))
        return values[0], values[1:inputs], values[inputs:varying], params

    def _call(self, function: Callable[..., Any], values: list[Value]) -> Vector:
        t, x, u, params = self._arguments(values)
        as_array = vector if active() else np.array
        returned = function(t, as_array(x), as_array(u), params)
        return numbers_of(self.plant.equations, returned, self.plant.order, self._expected)
