"""Models, plain functions and no controller at all, wired to a plant behind one interface."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

from fuzzyctl.arguments import match_name
from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.tracing.function import UserFunction
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.model import Model
from fuzzyctl.simulation.guards import Vector
from fuzzyctl.simulation.wiring import (
    CONTROLLER,
    Catalog,
    NamedFunction,
    mistake,
    numbers_of,
    parameters_of,
)


class Wired:
    """An open loop, whose inputs stay at rest. The other controllers refine it."""

    def __init__(self, catalog: Catalog) -> None:
        self.plant = catalog.plant
        #: The loop's name of each signal that it reads, by its own name for it.
        self.reads: dict[str, str] = {}
        #: What `step` gives after the commands.
        self.inner: Sequence[str] = ()
        self.functions: list[UserFunction] = []

    @property
    def structure(self) -> Hashable:
        """All that a compiled loop takes from the wiring, or from a function."""
        return None

    def start(self) -> Any:
        return ()

    def step(
        self, state: Any, read: Vector, dt: Value, parameters: Buffer | None, only_if: Value
    ) -> tuple[Any, Vector]:
        """The next state, and a command for each of the plant's inputs, then the inner signals."""
        return state, [self.plant.rest[name] for name in self.plant.inputs]

    def trial(self, read: Vector, parameters: Buffer | None) -> Vector:
        """What a new controller would first command, or NaNs. This leaves no trace in it."""
        with caught():
            return self.step(self.start(), read, self.plant.dt, parameters, True)[1]


class WiredModel(Wired):
    def __init__(self, model: Model, catalog: Catalog, wire: Mapping[str, str]) -> None:
        super().__init__(catalog)
        _check_wire(wire, [*model.inputs, *model.outputs])
        self.model = model
        # A lesson of imitation calls its teacher, whose state in Python each episode must reset.
        self.functions = getattr(model, "user_functions", [])
        self.reads = {
            name: catalog.resolve(wire.get(name, name), CONTROLLER) for name in model.inputs
        }
        driving = drivers_of(model.outputs, self.plant.inputs, wire)
        given = [*model.outputs, *model.inner]
        self.inner = [name for name in given if name not in driving]
        self._order = [given.index(name) for name in [*driving, *self.inner]]

    @property
    def structure(self) -> Hashable:
        return *self.reads.values(), *self._order

    def start(self) -> Any:
        return self.model.initial_state()

    def step(
        self, state: Any, read: Vector, dt: Value, parameters: Buffer | None, only_if: Value
    ) -> tuple[Any, Vector]:
        # Not `Model.step`, since the loop has checked these inputs already.
        parameters = self.model.parameters if parameters is None else parameters
        state, values = self.model.formula(state, read, parameters, dt)
        return state, [values[position] for position in self._order]


class WiredFunction(Wired):
    def __init__(
        self, function: Callable[..., Any], catalog: Catalog, wire: Mapping[str, str]
    ) -> None:
        super().__init__(catalog)
        inputs = self.plant.inputs
        renamed = [name for name, signal in wire.items() if signal in inputs]
        _check_wire(wire, [*renamed, *[p.name for p in parameters_of(function, CONTROLLER)]])

        def unpack(returned: Any) -> Vector:
            if isinstance(returned, float) and len(inputs) == 1:  # in Python, at every sample
                return [returned]
            if isinstance(returned, Mapping):
                keys = drivers_of(returned, inputs, wire, function)
                returned = [returned[key] for key in keys]
            elif len(inputs) > 1:
                example = ", ".join(f"'{name}': ..." for name in inputs)
                raise mistake(function, f"{CONTROLLER} must return a dict, as in {{{example}}}")
            expected = f"{CONTROLLER} must return a number for {' and '.join(inputs)}"
            return numbers_of(function, returned, len(inputs), expected)

        named = NamedFunction(function, CONTROLLER, catalog, wire, unpack, len(inputs))
        self.reads, self.user, self.functions = named.reads, named.user, [named.user]
        self._named = named

    @property
    def structure(self) -> Hashable:
        return self._named.structure  # which changes if `keep_in_step` sends it to Python

    def step(
        self, state: Any, read: Vector, dt: Value, parameters: Buffer | None, only_if: Value
    ) -> tuple[Any, Vector]:
        return state, self.user(read, only_if)

    def trial(self, read: Vector, parameters: Buffer | None) -> Vector:
        return self.user.try_out(read)


def connect(controller: Any, catalog: Catalog, wire: Mapping[str, str] | None) -> Wired:
    if not isinstance(wire, Mapping | None) or not all(
        isinstance(name, str) for pair in (wire or {}).items() for name in pair
    ):
        raise FuzzyctlError("wire must map the controller's names to the plant's: {'e': 'error'}")
    if controller is None:
        return Wired(catalog)
    if isinstance(controller, Model):
        return WiredModel(controller, catalog, wire or {})
    if callable(controller):
        return WiredFunction(controller, catalog, wire or {})
    raise FuzzyctlError(f"a controller is a model or a function, not {controller!r:.60}")


def _check_wire(wire: Mapping[str, str], names: Sequence[str]) -> None:
    for name in wire:
        if name not in names:
            raise FuzzyctlError(f"wire: {CONTROLLER} has no '{name}'; {hint(name, names)}")


def drivers_of(
    outputs: Collection[str], inputs: Sequence[str], wire: Mapping[str, str], function: Any = None
) -> list[str]:
    """The controller's output that drives each input. A model may have more; a `function` not."""

    def refuse(message: str) -> FuzzyctlError:
        return mistake(function, message) if function else FuzzyctlError(message)

    targets = {name: match_name(str(wire.get(name, name)), inputs) for name in outputs}
    undriven = [name for name in inputs if name not in targets.values()]
    for name, target in targets.items():
        if target is None and (undriven or function or name in wire):
            meant = str(wire.get(name, name))
            raise refuse(
                f"{CONTROLLER} sets '{meant}', which is no input of the plant "
                f"(`wire` can rename it); {hint(meant, inputs)}"
            )
    if undriven:
        raise refuse(f"{CONTROLLER} does not set the plant's input '{undriven[0]}'")
    drivers = {target: name for name, target in targets.items()}
    for name, target in targets.items():
        if target and drivers[target] != name:
            raise refuse(f"'{name}' and '{drivers[target]}' both set the input '{target}'")
    return [drivers[name] for name in inputs]
