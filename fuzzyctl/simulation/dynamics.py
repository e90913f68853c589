"""A plant's equations and outputs as formulas: what it shows now, and where it goes next."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from fuzzyctl.compiler.arrays import vector
from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import minimum, negate, where
from fuzzyctl.compiler.tracing import UserFunction
from fuzzyctl.simulation.actuators import Pieces, repeat
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.identity import Identity, fingerprint
from fuzzyctl.simulation.integrator import Solution, integrate
from fuzzyctl.simulation.plant import Formula
from fuzzyctl.simulation.wiring import TIME, Catalog, NamedFunction, numbers_of

Vector = Sequence[Value]


class Dynamics:
    def __init__(self, conditions: Conditions) -> None:
        self.plant = plant = conditions.plant
        self._varying = conditions.varying
        catalog = Catalog(conditions, [*plant.params, *plant.states], tracking=False)
        self._computed = {
            name: NamedFunction(source, f"the output '{name}'", catalog)
            for name, source in plant.readings.items()
            if callable(source)
        }
        self.functions = [named.user for named in self._computed.values()]
        self._user: UserFunction | None = None
        if not isinstance(plant.equations, Formula):
            probes = catalog.probes([TIME, *plant.states, *plant.inputs, *self._varying])
            self._user = UserFunction(
                plant.equations, self._call, len(plant.states), probes, plant.params
            )
            self.functions.append(self._user)

    @property
    def structure(self) -> Hashable:
        """All that a compiled loop takes from the plant, other than how it is scored."""
        plant = self.plant
        sums = {name: x if name not in self._computed else () for name, x in plant.readings.items()}
        params = {name: plant.params[name] for name in plant.scalars}
        data = plant.continuous, plant.dt, plant.states, plant.limits, plant.rest, plant.tracks
        return (
            repr([data, sums, params, list(plant.valid)]),
            fingerprint(self._user) if self._user else Identity(plant.equations),
            *[named.structure for named in self._computed.values()],
        )

    def start(self, x: Vector) -> Solution:
        x = self.plant.reset(x) if self.plant.reset else x
        return Solution(x, [abs(value) for value in x] if self.plant.continuous else [])

    def outputs(self, known: Mapping[str, Value], only_if: Value = True) -> dict[str, Value]:
        """The outputs, from the states and whatever else is `known` at a sample."""
        return {
            name: self._computed[name](known, only_if)[0]
            if callable(source)
            else sum(weight * known[state] for state, weight in source.items() if weight)
            for name, source in self.plant.readings.items()
        }

    def advance(
        self,
        now: Solution,
        t: Value,
        pieces: Pieces,
        params: Vector,
        only_if: Value = True,
        part: Value = 1.0,
    ) -> Solution:
        """The state a sample later, or `part` of one. `params` has the varying parameters."""
        if not self.plant.continuous:
            return now._replace(x=self._equations([t, *now.x, *pieces.first(), *params], only_if))

        def cross(i: Value, solution: Solution) -> Solution:
            start, u = pieces.at(i)
            end = where(i + 1 < pieces.total, pieces.at(i + 1)[0], 1.0)
            length = where(only_if, (minimum(end, part) - start) * self.plant.dt, 0.0)

            def slope(t: Value, x: Vector) -> Vector:
                return self._equations([t, *x, *u, *params], length > 0)

            if self.plant.jump:
                after = self.plant.jump(*self._arguments([t, *solution.x, *u, *params])[1:])
                x = [where(length > 0, *pair) for pair in zip(after, solution.x, strict=True)]
                solution = solution._replace(x=x)
            return integrate(slope, t + start * self.plant.dt, length, solution)

        later = repeat(cross, pieces.total, now)
        require(
            negate(later.stuck),
            "the plant cannot be integrated over the next sample: it diverges, "
            "its derivative is undefined, or it is too stiff for its dt",
        )
        return later._replace(stuck=False)

    def _equations(self, values: list[Value], only_if: Value) -> Vector:
        if self._user:
            return self._user(values, only_if)
        return self.plant.equations(*self._arguments(values))

    def _arguments(self, values: list[Value]) -> tuple[Value, Vector, Vector, dict[str, Any]]:
        inputs = 1 + len(self.plant.states)
        varying = inputs + len(self.plant.inputs)
        params = self.plant.params | dict(zip(self._varying, values[varying:], strict=True))
        return values[0], values[1:inputs], values[inputs:varying], params

    def _call(self, function: Callable[..., Any], values: list[Value]) -> Vector:
        plant = self.plant
        t, x, u, params = self._arguments(values)
        expected = (
            f"the plant's {'derivative' if plant.continuous else 'update'} must return "
            f"{len(plant.states)} value(s), for {', '.join(plant.states)}"
        )
        returned = function(t, vector(x), vector(u), params)
        return numbers_of(plant.equations, returned, len(plant.states), expected)
