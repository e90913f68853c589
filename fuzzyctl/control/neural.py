"""The six schemes of neural control, as one model whose state holds the adapting weights."""

from collections.abc import Mapping, Sequence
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
from fuzzyctl.simulation.checks import Span

#: The networks of each scheme: a model of the plant, and one of its inverse.
SCHEMES = {
    "inverse": ("inverse",),
    "indirect": ("inverse",),
    "specialised": ("forward", "inverse"),
    "distal": ("forward", "inverse"),
    "backthrough2": ("forward", "inverse"),
    "backthrough": ("forward",),
}
_RATE = 0.5  # the share of an error that a gradient step means to remove
_DAMPING = 0.25  # of the usual gain: keeps a step short where the plant's own gain vanishes
_TREND_RATE, _UNREST_RATE = 0.3, 0.05  # the weight of the newest sample in those means
_STILL, _MOST_NOISE, _BROKEN = 1e-4, 0.02, 0.1  # shares of the output's span


class Memory(NamedTuple):
    """The lists go from the newest sample back."""

    ys: list[Value]
    us: list[Value]
    references: list[Value]
    wanted: list[Value]  # changes of the output
    target: Value  # for the output, before any blending
    age: Value  # in samples, until the lists are full
    trend: Value  # the recent mean of the reference
    unrest: Value  # and of the error's size
    learned: dict[str, Any]  # what each part's `start` gives


class NeuralController(Model):
    """Reads an output and its next reference, and gives the plant's input. See `fz.design`.

    parts: "forward" maps a situation and an input to the output's change, and "inverse" maps a
        situation and a wanted change to the input.
    rest: the input before the first sample.
    gain: the usual change of the output for a unit of input, with its sign.
    span: the usual range of the output.
    pole: the share of the present error that it means to leave; 0 is deadbeat.
    blend: the weight of the last target for the output, beside 1 for the new one. If the plant
        has a zero at -blend, this keeps the input from ringing.
    eases: whether a change of the reference counts as an error, which `pole` then softens too.
    holdback: the share of the way to the forward model's solution that the input does not go.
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
        pole: float = 0.0,
        blend: float = 0.0,
        eases: bool = False,
        holdback: float = 0.0,
    ) -> None:
        given = locals().items()
        self.settings = {key: x for key, x in given if key not in ("self", "parts", "__class__")}
        super().__init__(inputs, [output], ranges=dict.fromkeys(inputs, span) | {output: limits})
        self.scheme, self.parts, self.lags = scheme, dict(parts), Lags(*lags)
        self.limits, self.rest, self.gain, self.span = limits, rest, gain, span
        self.pole, self.blend, self.eases, self.holdback = pole, blend, eases, holdback
        if scheme not in SCHEMES:
            raise FuzzyctlError(f"unknown scheme '{scheme}'; {hint(scheme, SCHEMES)}")
        count = self.lags.order + self.lags.past_inputs + 1
        shapes = {role: len(part.network.inputs) for role, part in parts.items()}
        if shapes != dict.fromkeys(SCHEMES[scheme], count):
            roles = " and ".join(SCHEMES[scheme])
            raise FuzzyctlError(f"'{scheme}' needs the networks {roles}, with {count} inputs each")

    @property
    def adapts(self) -> bool:
        return any(part.rule for part in self.parts.values())

    def replace(self, **changes: Any) -> "NeuralController":
        """A new controller, with some of the constructor's arguments changed."""
        return NeuralController(**{"parts": self.parts, **self.settings, **changes})

    def frozen(self) -> "NeuralController":
        """The same controller, with weights that stay as they are."""
        return self.replace(parts={role: Part(part.network) for role, part in self.parts.items()})

    def initial_state(self) -> Memory:
        order, horizon = self.lags
        ys, us = [0.0] * (order + horizon - 1), [self.rest] * (self.lags.past_inputs + horizon)
        learned = {role: part.start() for role, part in self.parts.items()}
        return Memory(ys, us, [0.0] * horizon, [0.0] * horizon, 0.0, 0.0, 0.0, 0.0, learned)

    def formula(
        self, state: Memory, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Memory, Sequence[Value]]:
        y, reference = inputs
        started, full = state.age > 0, state.age >= len(state.us)
        ys = [y, *[where(started, past, y) for past in state.ys]]
        due = where(state.age >= self.lags.horizon, state.references[-1], reference)
        target = reference - self.pole * ((reference if self.eases else due) - y)
        wanted = (target + self.blend * where(started, state.target, y)) / (1 + self.blend) - y
        learned = when(full, partial(self._review, state, ys), state.learned)
        learned, u = self._act(learned, self.lags.situation(ys, state.us), wanted, state.us[0])
        return Memory(
            ys[:-1],
            [u, *state.us[:-1]],
            [reference, *state.references[:-1]],
            [wanted, *state.wanted[:-1]],
            target,
            minimum(state.age + 1, len(state.us)),
            where(started, state.trend + _TREND_RATE * (due - state.trend), y),
            state.unrest + _UNREST_RATE * (abs(due - y) - state.unrest),
            learned,
        ), [u]

    def _act(self, learned: dict[str, Any], now: list[Value], wanted: Value, last: Value) -> Any:
        """What has been learned by then, and the input."""
        if self.scheme.startswith("backthrough"):
            forward = self.parts["forward"]
            output = partial(forward.output, learned["forward"])
            method = solve_linear if forward.is_linear else solve
            solved = method(lambda u: output([*now, u]) - wanted, last, self.limits)
            if self.holdback:
                solved = solved + self.holdback * (last - solved)
            if self.scheme == "backthrough":
                return learned, solved
            taught = self.parts["inverse"].teach(learned["inverse"], [*now, wanted], solved, True)
            learned = learned | {"inverse": taught}
        u = self.parts["inverse"].output(learned["inverse"], [*now, wanted])
        return learned, clip(u, *self.limits)

    def _review(self, state: Memory, ys: Sequence[Value], before: Any) -> dict[str, Any]:
        """Learn from the input whose effect has just been measured."""
        horizon, learned = self.lags.horizon, dict(before)
        then, u = self.lags.situation(ys[horizon:], state.us[horizon:]), state.us[horizon - 1]
        change, wanted, excited = ys[0] - ys[horizon], state.wanted[-1], self._excited(state)

        def teach(role: str, given: Value, target: Value) -> None:
            learned[role] = self.parts[role].teach(learned[role], [*then, given], target, excited)

        if "forward" in self.parts:
            teach("forward", u, change)
        if self.scheme == "indirect":
            teach("inverse", change, u)
        if self.scheme in ("specialised", "distal"):
            slope = self._slope(learned["forward"], then, u)
            step = _RATE * (wanted - change) * slope / (slope**2 + (_DAMPING * self.gain) ** 2)
            # A target within the limits keeps the weights from winding up there.
            teach("inverse", wanted, clip(u + step, *self.limits))
        return learned

    def _excited(self, state: Memory) -> Value:
        """Whether the reference moves by more than the noise, or tracking has broken down."""
        width = self.span[1] - self.span[0]
        noise = minimum(2 * state.unrest, _MOST_NOISE * width)
        moving = abs(state.references[-1] - state.trend) > maximum(noise, _STILL * width)
        return moving | (state.unrest > _BROKEN * width)

    def _slope(self, learned: Learned | None, situation: Sequence[Value], u: Value) -> Value:
        forward = self.parts["forward"]
        step = 0.01 * float(forward.network.scaling.spread[-1])
        above, below = (forward.output(learned, [*situation, u + d]) for d in (step, -step))
        return (above - below) / (2 * step)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; {self.scheme}, order {self.lags.order}>"
