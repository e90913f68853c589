"""The six schemes of neural control, as one model whose state holds the adapting weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import when
from fuzzyctl.compiler.ops import clip, maximum, minimum, where
from fuzzyctl.control.inversion import solve, solve_linear
from fuzzyctl.control.parts import Lags, Learned, Part
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import Layers
from fuzzyctl.simulation.checks import Span

#: The networks of each scheme: a model of the plant, and one of its inverse.
SCHEMES = {
    "inverse": ("inverse",),
    "indirect": ("inverse",),
    "specialised": ("inverse",),
    "distal": ("forward", "inverse"),
    "backthrough2": ("forward", "inverse"),
    "backthrough": ("forward",),
}
_RATE = 0.5  # the share of an error that a gradient step means to remove
_DAMPING = 0.25  # of the usual gain: keeps a step short where the plant's own gain vanishes
_TREND_RATE, _UNREST_RATE = 0.3, 0.05  # the weight of the newest sample in those means
_STILL, _MOST_NOISE, _BROKEN = 1e-4, 0.02, 0.1  # shares of the output's range
_NO_SETTINGS = ("self", "parts", "__class__")


class Memory(NamedTuple):
    """The lists go from the newest sample back."""

    ys: list[Value]
    us: list[Value]
    references: list[Value]
    age: Value  # in samples, until the lists are full
    trend: Value  # the recent mean of the reference
    unrest: Value  # and of the error's size
    learned: dict[str, Learned | None]


class NeuralController(Model):
    """Reads an output and its next reference, and gives the plant's input. See `fz.design`.

    parts: "forward" maps a situation and an input to the output's change, and "inverse" maps a
        situation and a wanted change to the input.
    rest: the input before the first sample.
    gain: the usual change of the output for a unit of input, with its sign.
    span: the usual range of the output.
    """

    needs_dt = False

    def __init__(
        self,
        parts: Mapping[str, Part],
        *,
        scheme: str,
        inputs: tuple[str, str],
        output: str,
        lags: tuple[int, int],
        limits: Span,
        rest: float,
        gain: float,
        span: Span,
    ) -> None:
        self.settings = {key: x for key, x in locals().items() if key not in _NO_SETTINGS}
        super().__init__(inputs, [output], ranges=dict.fromkeys(inputs, span) | {output: limits})
        self.scheme, self.parts, self.lags = scheme, dict(parts), Lags(*lags)
        self.limits, self.rest, self.gain, self.span = limits, rest, gain, span
        if scheme not in SCHEMES:
            raise FuzzyctlError(f"unknown scheme '{scheme}'; {hint(scheme, SCHEMES)}")
        shapes = {role: len(part.network.inputs) for role, part in parts.items()}
        count = self.lags.order + self.lags.past_inputs + 1
        if shapes != dict.fromkeys(SCHEMES[scheme], count):
            roles = " and ".join(SCHEMES[scheme])
            raise FuzzyctlError(f"'{scheme}' needs the networks {roles}, with {count} inputs each")

    def initial_state(self) -> Memory:
        order, horizon = self.lags
        us = [self.rest] * (self.lags.past_inputs + horizon)
        learned = {role: part.start() for role, part in self.parts.items()}
        return Memory([0.0] * (order + horizon - 1), us, [0.0] * horizon, 0.0, 0.0, 0.0, learned)

    def formula(
        self, state: Memory, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Memory, Sequence[Value]]:
        y, reference = inputs
        ys = [y, *[where(state.age > 0, past, y) for past in state.ys]]
        full = state.age >= len(state.us)
        learned = dict(when(full, partial(self._review, state, ys), state.learned))
        now, wanted = self.lags.situation(ys, state.us), reference - y
        if self.scheme.startswith("backthrough"):
            u = self._solve(learned["forward"], now, wanted, state.us[0])
        if part := self.parts.get("inverse"):
            if self.scheme == "backthrough2":
                learned["inverse"] = part.teach(learned["inverse"], [*now, wanted], u, True)
            u = clip(part.output(learned["inverse"], [*now, wanted]), *self.limits)
        us, references = [u, *state.us[:-1]], [reference, *state.references[:-1]]
        age = minimum(state.age + 1, len(us))
        due = where(state.age > 0, state.references[-1], y)
        trend = where(state.age > 0, state.trend + _TREND_RATE * (due - state.trend), y)
        unrest = state.unrest + _UNREST_RATE * (abs(due - y) - state.unrest)
        return Memory(ys[:-1], us, references, age, trend, unrest, learned), [u]

    def _excited(self, state: Memory) -> Value:
        """Whether the reference moves by more than the noise, or tracking has broken down."""
        low, high = self.span
        noise = minimum(2 * state.unrest, _MOST_NOISE * (high - low))
        moving = abs(state.references[-1] - state.trend) > maximum(noise, _STILL * (high - low))
        return moving | (state.unrest > _BROKEN * (high - low))

    def _review(self, state: Memory, ys: Sequence[Value], before: Any) -> dict[str, Any]:
        """Learn from the input whose effect has just been measured."""
        horizon, learned = self.lags.horizon, dict(before)
        then, u = self.lags.situation(ys[horizon:], state.us[horizon:]), state.us[horizon - 1]
        change, wanted = ys[0] - ys[horizon], state.references[-1] - ys[horizon]

        def teach(role: str, last_input: Value, target: Value) -> None:
            inputs, excited = [*then, last_input], self._excited(state)
            learned[role] = self.parts[role].teach(learned[role], inputs, target, excited)

        if "forward" in self.parts:
            teach("forward", u, change)
        if self.scheme == "indirect":
            teach("inverse", change, u)
        if self.scheme in ("specialised", "distal"):
            slope = self._slope(learned["forward"], then, u) if "forward" in learned else self.gain
            step = _RATE * (wanted - change) * slope / (slope**2 + (_DAMPING * self.gain) ** 2)
            # A target within the limits keeps the weights from winding up there.
            teach("inverse", wanted, clip(u + step, *self.limits))
        return learned

    def _slope(self, learned: Learned | None, situation: Sequence[Value], u: Value) -> Value:
        forward = self.parts["forward"]
        step = 0.01 * float(forward.network.scaling.spread[-1])
        above, below = (forward.output(learned, [*situation, u + d]) for d in (step, -step))
        return (above - below) / (2 * step)

    def _solve(
        self, learned: Learned | None, situation: Sequence[Value], wanted: Value, last: Value
    ) -> Value:
        forward = self.parts["forward"]
        method = solve_linear if forward.network.hidden == Layers() else solve
        return method(
            lambda u: forward.output(learned, [*situation, u]) - wanted, last, self.limits
        )

    @property
    def adapts(self) -> bool:
        return any(part.rule for part in self.parts.values())

    def frozen(self) -> "NeuralController":
        """The same controller, with weights that stay as they are."""
        return self.with_parts(
            {role: replace(part, rule=None) for role, part in self.parts.items()}
        )

    def with_parts(self, parts: Mapping[str, Part]) -> "NeuralController":
        return NeuralController(parts, **self.settings)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; {self.scheme}, order {self.lags.order}>"
