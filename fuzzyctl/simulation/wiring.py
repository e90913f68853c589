"""Wiring by name: which signals can be read, and users' functions that name what they read."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.tracing.arrays import flatten
from fuzzyctl.compiler.tracing.function import UserFunction
from fuzzyctl.compiler.tracing.source import definition
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.tracking import SUFFIXES, tracking_names

#: The loop's own names for time, which no signal of a user's can have.
TIME, DT = "the time", "the sample time"
CONTROLLER = "the controller"
_FLOATS = {float, np.float64}
_PROBES = 4
_GOLDEN = (5**0.5 - 1) / 2


class NoReference(FuzzyctlError):
    """A tracking signal is read, but the scenario gives no reference."""


class Catalog:
    """The signals that one kind of reader may name: time, and the plant's `signals`."""

    def __init__(self, conditions: Conditions, signals: Iterable[str], tracking: bool) -> None:
        self.conditions, self.plant = conditions, conditions.plant
        #: The loop's name of each signal, by every name that it goes by.
        self.names = {"t": TIME, "time": TIME, "dt": DT}
        self._tracking = tracking_names(conditions.tracked) if tracking else {}
        self.names |= self._tracking
        self.names |= {f"{name}_previous": f"{name}_previous" for name in self.plant.inputs}
        self.names |= {name: name for name in signals}

    def resolve(self, name: str, reader: str) -> str:
        found = match_name(name, self.names)
        if found is None:
            raise FuzzyctlError(f"{reader} reads '{name}', {self._why_not(name, reader)}")
        signal = self.names[found]
        for h in self.conditions.tracked:
            lacking = h not in self.conditions.references and signal not in self.plant.signals
            if lacking and signal in tracking_names([h]).values():
                raise NoReference(
                    f"{reader} reads '{name}', but '{h}' has no reference; "
                    f"give one, as in reference={{'{h}': 1.0}} or --reference {h}=1"
                )
        return signal

    def probes(self, signals: Sequence[str]) -> np.ndarray:
        """Some rows of plausible values."""
        return _spread(tuple(map(self.usual_range, signals)))

    def usual_range(self, signal: str) -> Span:
        plant, timeline = self.plant, self.conditions.timeline
        if signal in (TIME, DT):
            return (0.0, timeline.duration) if signal == TIME else (plant.dt, plant.dt)
        if signal in plant.signals:
            return plant.usual_range(signal)
        if signal in plant.scalars:
            return plant.params[signal], plant.params[signal]
        for suffix in ("_previous", "_next_reference", "_reference"):
            if signal.removesuffix(suffix) in plant.signals:
                return plant.usual_range(signal.removesuffix(suffix))
        return -1.0, 1.0

    def _why_not(self, name: str, reader: str) -> str:
        plant, tracked = self.plant, self.conditions.tracked
        if name in plant.inputs:
            return f"which is not decided yet; its last value is '{name}_previous'"
        if name in plant.states:
            return f"a state that is not measured; the outputs are {', '.join(plant.outputs)}"
        if name in SUFFIXES and len(tracked) > 1:
            return f"but several outputs are tracked; say which, as in '{tracked[0]}_{name}'"
        for h in plant.outputs:
            if h not in tracked and name in tracking_names([h]) and (not tracked or h in name):
                return f"but there is no reference; give one, as in reference={{'{h}': 1.0}}"
        rename = " (`wire` can rename it)" if reader == CONTROLLER else ""
        return f"which is no signal of {plant.name}{rename}; {hint(name, self.names)}"


@lru_cache
def _spread(ranges: tuple[Span, ...]) -> np.ndarray:
    """Rows that are spread evenly over the ranges, with no pattern across columns."""
    low, high = np.reshape(ranges, (-1, 2)).T
    counts = np.arange(1, 1 + _PROBES * len(ranges)).reshape(_PROBES, len(ranges))
    return low + (high - low) * (counts**2 * _GOLDEN % 1)


def numbers_of(function: Any, returned: Any, count: int, expected: str) -> list[Value]:
    """What a user's function returned, which must be `count` numbers."""
    plain = returned.tolist() if type(returned) is np.ndarray else returned
    if type(plain) in (list, tuple) and len(plain) == count and {*map(type, plain)} <= _FLOATS:
        return plain  # the usual case in Python, at every sample
    try:
        values = flatten(returned)
    except FuzzyctlError:
        raise mistake(
            function, f"{expected}, but it returned a {type(returned).__name__}"
        ) from None
    if len(values) != count:
        raise mistake(function, f"{expected}, but it returned {len(values)}")
    return values


def mistake(function: Any, message: str) -> FuzzyctlError:
    return FuzzyctlError(definition(function).noted(message))


def parameters_of(function: Callable[..., Any], reader: str) -> list[inspect.Parameter]:
    try:
        given = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        given = [inspect.Parameter("unknown", inspect.Parameter.VAR_POSITIONAL)]
    named = [p for p in given if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if given and not named:
        raise mistake(function, f"{reader} must name what it reads, as in `lambda angle: ...`")
    return named


class NamedFunction:
    """A user's function whose parameters name the signals that it reads.

    `unpack` turns what it returns into `results` values, and may depend on only `wire` and the
    plant's inputs. By default the function must return one number.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        reader: str,
        catalog: Catalog,
        wire: Mapping[str, str] | None = None,
        unpack: Callable[[Any], Sequence[Value]] | None = None,
        results: int = 1,
    ) -> None:
        parameters, wire = parameters_of(function, reader), wire or {}
        try:
            signals = {
                p.name: catalog.resolve(wire.get(p.name, p.name), reader)
                for p in parameters
                if p.default is p.empty or wire.get(p.name, p.name) in catalog.names
            }
        except FuzzyctlError as error:
            raise type(error)(definition(function).noted(str(error))) from None
        plant, varying = catalog.plant, catalog.conditions.varying
        constant = plant.params.keys() - {*varying, *plant.signals}
        fixed = {name: plant.params[s] for name, s in signals.items() if s in constant}
        #: The loop's name of each signal that it reads, by its own name for it.
        self.reads = {name: signal for name, signal in signals.items() if name not in fixed}
        by_position = [p for p in parameters if p.kind is p.POSITIONAL_ONLY]

        def call(copy: Callable[..., Any], values: list[Value]) -> Sequence[Value]:
            named = fixed | dict(zip(self.reads, values, strict=True))
            returned = copy(*[named.pop(p.name, p.default) for p in by_position], **named)
            if unpack:
                return unpack(returned)
            return numbers_of(function, returned, 1, f"{reader} must return one value")

        probes = catalog.probes(list(self.reads.values()))
        layout = list(self.reads), dict(wire), unpack and plant.inputs
        self.user = UserFunction(function, call, results, probes, fixed, layout)

    @property
    def structure(self) -> Hashable:
        return (
            *self.reads.items(),
            self.user.calls_a_model,
            self.user.traced and self.user.fingerprint,
        )

    def __call__(self, signals: Mapping[str, Value], only_if: Value = True) -> list[Value]:
        return self.user([signals[name] for name in self.reads.values()], only_if)
