"""The PID controller, with a filtered derivative and an integral that does not wind up."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Never, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, divide, maximum, minimum, where
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.plant import Plant

Setting = float | Sequence[float]

_ARGUMENTS = ("kp", "ki", "kd", "n", "b", "c", "loops", "limits", "bias")


class PID(Model):
    """u = bias + kp e + ki ∫e dt + kd de/dt. Each setting is a number, or a list by loop.

    n: the derivative's filter has the time constant kd / (n kp).
    b, c: the shares of a change in the reference that the proportional and derivative terms see.
        With either, the controller reads the reference as well as the error.
    loops: the plant's input -> the output that it controls. By default, they pair off in order.
    limits, bias: by input. By default they are the plant's limits, and its inputs at rest.
    """

    def __init__(
        self,
        kp: Setting = 0.0,
        ki: Setting = 0.0,
        kd: Setting = 0.0,
        *,
        n: Setting = 10.0,
        b: Setting | None = None,
        c: Setting | None = None,
        loops: Mapping[str, str] | None = None,
        limits: Mapping[str, Span] | Span | None = None,
        bias: Mapping[str, float] | float | None = None,
        **unknown: Never,
    ) -> None:
        checks.known(unknown, "PID", "argument", _ARGUMENTS)
        given = {"kp": kp, "ki": ki, "kd": kd, "n": n}
        if b is not None or c is not None:
            given |= {"b": 1.0 if b is None else b, "c": 1.0 if c is None else c}
        if not isinstance(loops, Mapping | None):
            raise FuzzyctlError("loops must map inputs to outputs, as in {'valve': 'level'}")
        table = _by_loop(given, len(loops or ()))
        #: The constructor's arguments, as plain data.
        self.settings: dict[str, Any] = dict(zip(given, table.T.tolist(), strict=True))
        self._columns = list(given)
        numbers = range(1, len(table) + 1)
        pairs = loops or ({f"u{i}": f"y{i}" for i in numbers} if len(table) > 1 else {"u": ""})
        self.limits = checks.by_name(limits, "limits", "input", pairs, checks.limits)
        self.bias = checks.by_name(bias, "bias", "input", pairs, checks.number)
        self.settings |= {"loops": loops and dict(loops), "limits": self.limits, "bias": self.bias}
        reads = ("error", "reference") if "b" in given else ("error",)
        inputs = [f"{h}_{suffix}" if h else suffix for h in pairs.values() for suffix in reads]
        ranges = {name: ends for name, ends in self.limits.items() if np.isfinite(ends).all()}
        super().__init__(inputs, list(pairs), table.ravel(), ranges=ranges)

    @property
    def params(self) -> dict[str, float]:
        """The parameters by name: `kp`, or with several loops, `valve_kp`."""
        prefixes = [f"{name}_" for name in self.outputs] if self.outputs[1:] else [""]
        names = [prefix + column for prefix in prefixes for column in self._columns]
        return dict(zip(names, self.parameters.tolist(), strict=True))

    def with_params(self, **changes: float) -> Self:
        changes = checks.by_name(changes, "PID", "parameter", self.params, checks.number)
        return self.with_parameters(np.array([*(self.params | changes).values()]))

    def with_parameters(self, parameters: np.ndarray) -> Self:
        columns = np.reshape(parameters, (len(self.outputs), -1)).T
        return self._replace(**dict(zip(self._columns, columns, strict=True)))

    def for_plant(self, plant: Plant) -> Self:
        """The same gains, with the plant's names and limits wherever it has none of its own."""
        loops = self.settings["loops"] or _paired(plant, len(self.outputs))
        own = list(self.outputs) * (len(loops) // len(self.outputs))

        def completed(mine: Mapping[str, Any], plants: Mapping[str, Any]) -> dict[str, Any]:
            found = {u: mine.get(o, plants.get(u)) for o, u in zip(own, loops, strict=True)}
            return {u: value for u, value in found.items() if value is not None}

        limits, bias = completed(self.limits, plant.limits), completed(self.bias, plant.rest)
        return self._replace(loops=loops, limits=limits, bias=bias)

    def initial_state(self) -> Any:
        return False, *[(0.0,) * (4 if "b" in self._columns else 3)] * len(self.outputs)

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        started, *memories = state
        width, reads = len(self._columns), len(inputs) // len(memories)
        commands = []
        for i, name in enumerate(self.outputs):
            settings = [load(parameters, i * width + column) for column in range(width)]
            read = inputs[i * reads : (i + 1) * reads]
            memories[i], command = self._loop(name, started, memories[i], read, settings, dt)
            commands.append(command)
        return (True, *memories), commands

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self.settings | changes)

    def _loop(
        self, name: str, started: Value, memory: Any, read: Any, settings: Any, dt: Value
    ) -> tuple[Any, Value]:
        kp, ki, kd, n, *weights = settings
        integral, rate, last, *origin = memory
        error = proportional = derived = read[0]
        if weights:
            origin = [where(started, origin[0], read[1])]
            proportional, derived = (error - (1 - w) * (read[1] - origin[0]) for w in weights)
        lag = where(n * kp == 0, 0.0, abs(divide(kd, where(n * kp == 0, 1.0, n * kp))))
        rate = where(started, (lag * rate + derived - last) / (lag + dt), 0.0)
        direct = self.bias.get(name, 0.0) + kp * proportional + kd * rate
        low, high = self.limits.get(name, (-math.inf, math.inf))
        # The integral may take the command up to a limit, but no further.
        least, most = minimum(integral, low - direct), maximum(integral, high - direct)
        integral = clip(integral + ki * error * dt, least, most)
        return (integral, rate, derived, *origin), clip(direct + integral, low, high)

    def __repr__(self) -> str:
        def shown(values: list[float]) -> str:
            text = ", ".join(f"{value:.4g}" for value in values)
            return f"[{text}]" if len(values) > 1 else text

        return f"PID({', '.join(f'{key}={shown(self.settings[key])}' for key in self._columns)})"


def _by_loop(settings: Mapping[str, Any], loops: int) -> np.ndarray:
    """A row for each loop, and a column for each setting."""
    columns = {name: checks.series(np.atleast_1d(x), name) for name, x in settings.items()}
    loops = loops or max(map(len, columns.values()))
    for name, column in columns.items():
        if len(column) not in (1, loops):
            raise FuzzyctlError(f"the PID has {loops} loop(s), but {len(column)} values of {name}")
    return np.transpose([np.broadcast_to(column, loops) for column in columns.values()])


def _paired(plant: Plant, loops: int) -> dict[str, str]:
    tracked = plant.tracks or ("",)  # whichever output the scenario gives a reference
    if len(tracked) != len(plant.inputs) or loops not in (1, len(tracked)):
        raise FuzzyctlError(
            f"a PID has one loop for each input and tracked output, but this one has {loops}, and "
            f"{plant.name} has {len(plant.inputs)} input(s) and tracks {len(plant.tracks)} "
            f"output(s); pair them, as in loops={{'{plant.inputs[0]}': '{plant.outputs[0]}'}}"
        )
    return dict(zip(plant.inputs, tracked, strict=True))
