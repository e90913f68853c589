"""What a plant is: its equations, signals and limits, and what counts as doing well."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Never

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.errors import FuzzyctlError, FuzzyctlWarning
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.checks import Span, by_name
from fuzzyctl.simulation.pickling import PickledByValue
from fuzzyctl.simulation.scenario import Scenario, as_cost, as_spread

Function = Callable[..., Any]

_MARGIN = 0.1  # of a valid range, by which a run may pass it with no warning


class Combination(dict[str, float]):
    """An output that is a weighted sum: the weights, by state or input. The parameter `gain`
    multiplies those of inputs."""


class Formula(partial[Any]):
    """Equations that are written with the compiler's operations, and so need no tracing of
    Python. They are given `x` and `u` as lists."""


class Plant(PickledByValue):
    """A system to control. It never changes.

    Its equations are `f(t, x, u, params)`, as in python-control: `x` and `u` are arrays in the
    order of `states` and `inputs`. The functions in `outputs`, `cost` and `fails` instead name
    what they read: `lambda level, valve: ...`.

    update: gives the next state. Or else
    derivative: gives the state's rate of change; inputs are held between commands.
    states: names.
    inputs: name -> (low, high), or names if there are no limits.
    dt: the sample time, in seconds.
    params: name -> value, handed to the equations.
    outputs: what a controller can measure: names of states (by default all), or name -> function.
        A function may read inputs, which is direct feedthrough.
    tracks: the outputs that follow references; by default the only output.
    initial: state -> a number, or a range (low, high) from which each episode draws.
    rest: state or input -> its value when nothing else is said; zero by default.
    ranges: state or output -> its usual (low, high), which scales the default cost.
    valid: signal -> the (low, high) within which the equations are known to hold. `simulate`
        warns of a run that leaves it.
    uncertainty: parameter -> a share (0.1 is ±10%) or a range, drawn if a scenario asks.
    dead_time: seconds from the inputs to their effect.
    duration: of an episode, in seconds.
    cost: of one sample: a function, "iae", "ise" or "itae".
    fails: a condition that ends an episode, or reason -> condition.
    scenario: the default scenario.
    controller: the default controller.
    units: signal or parameter -> text.
    reset: for a plant whose true state is in another program: a formula that starts an episode
        there, given the initial states, and returns the real ones.
    """

    _valid_word = "valid"

    def __init__(
        self,
        update: Function | None = None,
        *,
        derivative: Function | None = None,
        states: Sequence[str] = (),
        inputs: Mapping[str, Any] | Sequence[str] = (),
        dt: float | None = None,
        params: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Function | str | Combination] | Sequence[str] | None = None,
        tracks: Sequence[str] | None = None,
        initial: Mapping[str, float | Span] | None = None,
        rest: Mapping[str, float] | None = None,
        ranges: Mapping[str, Span] | None = None,
        valid: Mapping[str, Span] | None = None,
        uncertainty: Mapping[str, float | Span] | None = None,
        dead_time: float = 0.0,
        duration: float | None = None,
        cost: Function | str | None = None,
        fails: Function | Mapping[str, Function] | None = None,
        scenario: Scenario | None = None,
        controller: Any = None,
        units: Mapping[str, str] | None = None,
        reset: Function | None = None,
        name: str | None = None,
        description: str = "",
        **unknown: Never,
    ) -> None:
        self._given = {key: x for key, x in locals().items() if key not in ("self", "unknown")}
        checks.known(unknown, "Plant", "argument", self._given)
        if (update is None) == (derivative is None):
            raise FuzzyctlError(
                "give a plant either `update`, for the next state, or `derivative`, for its rate"
            )
        self.continuous = update is None
        self.equations = _equations(update or derivative)
        if dt is None:
            raise FuzzyctlError("give the plant a sample time, `dt`")
        self.dt = checks.positive(dt, "dt")
        self.states, self.inputs = _names(states, "states"), _names(inputs, "inputs")
        limits = inputs if isinstance(inputs, Mapping) else dict.fromkeys(self.inputs)
        self.limits = by_name(limits, "the limits", "input", self.inputs, checks.limits)
        self.params = _params(params or {})
        #: How each output is found: by a function, or as a sum of states.
        self.readings = _readings(self.states if outputs is None else outputs, self.states)
        self.outputs = tuple(self.readings)
        #: How many states the equations have. After them come those of `held`.
        self.order = len(self.states)
        read = _inputs_read(self.readings.values(), [*self.states, *self.params], self.inputs)
        #: For each input that an output reads, the state that keeps the value last felt.
        self.held = {u: f"{u}_held" for u in read}
        self.states = _names([*self.states, *self.held.values()], "states")
        if shared := set(self.inputs) & {*self.states, *self.outputs}:
            raise FuzzyctlError(f"'{shared.pop()}' names both an input and a state or output")
        #: The outputs, the other states, and the inputs.
        self.signals = tuple(dict.fromkeys([*self.outputs, *self.states, *self.inputs]))
        self.tracks = _tracks(tracks, self.outputs)
        self.initial = by_name(initial, "initial", "state", self.states, _number_or_span)
        self.rest = self._rest(rest)
        self.ranges = {
            **{name: pair for name, pair in self.limits.items() if np.isfinite(pair).all()},
            **by_name(ranges, "ranges", "signal", self.signals, checks.span),
        }
        self.valid = by_name(valid, "valid", "signal", self.signals, checks.span)
        self.uncertainty = by_name(uncertainty, "uncertainty", "parameter", self.scalars, as_spread)
        self.dead_time = checks.not_negative(dead_time, "dead_time")
        self.duration = None if duration is None else checks.positive(duration, "duration")
        self.cost, self.fails = as_cost(cost), _failures(fails)
        self.scenario, self.controller = Scenario.of(scenario), controller
        named = (*self.signals, *self.params)
        self.units = by_name(units, "units", "signal", named, lambda unit, _: str(unit))
        self.reset, self.name, self.description = reset, name or "plant", description

    @property
    def scalars(self) -> list[str]:
        """The parameters that are plain numbers, which a scenario can vary."""
        return [name for name, value in self.params.items() if isinstance(value, float | int)]

    @property
    def direct(self) -> bool:
        """Whether an input shows in the outputs of its own sample: discrete direct feedthrough."""
        return bool(self.held) and not self.continuous

    def replace(self, **changes: Any) -> "Plant":
        """A new plant, with some of the constructor's arguments changed."""
        return Plant(**{**self._given, **changes})

    def with_params(self, /, **params: Any) -> "Plant":
        """A new plant, with other values of some parameters."""
        checks.known(params, self.name, "parameter", self.params)
        for name in params.keys() & self.scalars:
            checks.number(params[name], f"the parameter '{name}'")
        return self.replace(params={**self.params, **params})

    def has_range(self, name: str) -> bool:
        """Whether the plant says where a signal is likely to be."""
        return self._stated_range(name) is not None

    def usual_range(self, name: str) -> Span:
        """Where a signal is likely to be, as far as the plant says."""
        if stated := self._stated_range(name):
            return stated
        middle = self.rest.get(name, 0.0)
        low, high = self.limits.get(name, (-math.inf, math.inf))
        return max(low, middle - 1), min(high, middle + 1)

    def warn_if_invalid(self, signals: Mapping[str, np.ndarray]) -> None:
        """Warn of each signal that has a value well outside its `valid` range."""
        for name, (low, high) in self.valid.items():
            values, margin = signals[name], _MARGIN * (high - low) + 1e-9 * abs(high)
            outside = values[(values < low - margin) | (values > high + margin)]
            if outside.size:
                farthest = outside[abs(outside - (low + high) / 2).argmax()]
                message = (
                    f"'{name}' reached {farthest:.4g}, outside the {self._valid_word} range of "
                    f"{low:.4g} to {high:.4g}: there the plant's model is only a guess"
                )
                warnings.warn(message, FuzzyctlWarning, stacklevel=3)

    def _stated_range(self, name: str) -> Span | None:
        if name in self.held.values():
            name = name.removesuffix("_held")
        for stated in (self.ranges.get(name), self.initial.get(name)):
            if isinstance(stated, tuple) and stated[0] < stated[1]:
                return stated
        return None

    def _rest(self, given: Mapping[str, float] | None) -> dict[str, float]:
        rest = dict.fromkeys([*self.states, *self.inputs], 0.0)
        rest |= {name: start for name, start in self.initial.items() if isinstance(start, float)}
        rest |= by_name(given, "rest", "state or input", rest, checks.number)
        rest |= {name: min(max(rest[name], a), b) for name, (a, b) in self.limits.items()}
        return rest | {state: rest[u] for u, state in self.held.items()}

    def __repr__(self) -> str:
        return f"<Plant {self.name}: {', '.join(self.inputs)} -> {', '.join(self.outputs)}>"


def _names(given: Any, what: str) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise FuzzyctlError(f"{what} must be a list of names, not {given!r:.60}")
    if len(set(names)) < len(names):
        raise FuzzyctlError(f"{what} has '{max(names, key=names.count)}' twice")
    return names


def _equations(given: Any) -> Function:
    try:
        inspect.signature(given).bind("t", "x", "u", "params")
    except TypeError:
        raise FuzzyctlError("a plant's equations must be a function f(t, x, u, params)") from None
    except ValueError:  # a built-in has no signature to check
        pass
    return given


def _params(given: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise FuzzyctlError(f"params must be a dict of names and values, not {given!r:.60}")
    params = {name: v.item() if isinstance(v, np.generic) else v for name, v in given.items()}
    for name, value in params.items():
        if isinstance(value, float) and math.isnan(value):
            raise FuzzyctlError(f"the parameter '{name}' is NaN")
    return params


def _readings(outputs: Any, states: Sequence[str]) -> dict[str, Function | Combination]:
    if callable(outputs):
        raise FuzzyctlError("outputs must name each function, as in {'height': lambda x: 2 * x}")
    names = _names(outputs, "outputs")
    readings: Any = dict(outputs) if isinstance(outputs, Mapping) else {n: n for n in names}
    for name, source in readings.items():
        if callable(source) or isinstance(source, Combination):
            continue
        checks.known([source], "outputs", "state", states)
        readings[name] = Combination({source: 1.0})
    return readings


def _inputs_read(
    readings: Iterable[Function | Combination], others: Sequence[str], inputs: Sequence[str]
) -> list[str]:
    names: list[str] = []
    for source in readings:
        with suppress(TypeError, ValueError):  # no signature, which wiring will report
            names += inspect.signature(source).parameters if callable(source) else source
    return [u for u in inputs if any(match_name(name, [*others, *inputs]) == u for name in names)]


def _tracks(tracks: Sequence[str] | None, outputs: tuple[str, ...]) -> tuple[str, ...]:
    if tracks is None:
        return outputs if len(outputs) == 1 else ()
    names = _names(tracks, "tracks") if tracks else ()
    checks.known(names, "tracks", "output", outputs)
    return names


def _number_or_span(value: Any, what: str) -> float | Span:
    if isinstance(value, list | np.ndarray) and np.shape(value) not in ((), (2,)):
        raise FuzzyctlError(
            f"{what} must be a number or a range; name each state, as in {{'x': 0.5}}"
        )
    return checks.span(value, what) if np.ndim(value) else checks.number(value, what)


def _failures(fails: Any) -> dict[str, Function]:
    if not isinstance(fails, Mapping):
        fails = {} if fails is None else {"the plant's `fails` condition was met": fails}
    if not all(map(callable, fails.values())):
        raise FuzzyctlError("fails must be a function, or a dict of reasons and functions")
    return dict(fails)
