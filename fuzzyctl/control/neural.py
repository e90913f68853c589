"""The six schemes of neural control, as one model whose state holds the adapting weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import clip, is_finite, minimum, where
from fuzzyctl.compiler.program import Program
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
MOST_MOMENTS = 1000
_RATE = 0.5  # the share of an error that a gradient step means to remove
_DAMPING = 0.25  # of the usual gain: keeps a step short where the plant's own gain vanishes


class Memory(NamedTuple):
    """The lists go from the newest sample back."""

    ys: list[Value]
    us: list[Value]
    references: list[Value]
    age: Value  # in samples, until the lists are full
    learned: dict[str, Learned | None]


class NeuralController(Model):
    """Reads an output and its next reference, and gives the plant's input. See `fz.design`.

    parts: "forward" maps a situation and an input to the output's change, and "inverse" maps a
        situation and a wanted change to the input.
    rest: the input before the first sample.
    gain: the usual change of the output for a unit of input, with its sign.
    """

    needs_dt = False

    def __init__(
        self,
        scheme: str,
        inputs: Sequence[str],
        output: str,
        parts: Mapping[str, Part],
        lags: Lags,
        limits: Span,
        rest: float,
        gain: float,
        ranges: Mapping[str, Span] | None = None,
    ) -> None:
        super().__init__(inputs, [output], ranges=ranges)
        if scheme not in SCHEMES:
            raise FuzzyctlError(f"unknown scheme '{scheme}'; {hint(scheme, SCHEMES)}")
        shapes = {role: len(part.network.inputs) for role, part in parts.items()}
        count = lags.order + lags.past_inputs + 1
        if shapes != dict.fromkeys(SCHEMES[scheme], count):
            roles = " and ".join(SCHEMES[scheme])
            raise FuzzyctlError(f"'{scheme}' needs the networks {roles}, with {count} inputs each")
        self.scheme, self.parts, self.lags = scheme, dict(parts), lags
        self.limits, self.rest, self.gain = limits, rest, gain

    def initial_state(self) -> Memory:
        order, horizon = self.lags
        us = [self.rest] * (self.lags.past_inputs + horizon)
        learned = {role: part.start() for role, part in self.parts.items()}
        return Memory([0.0] * (order + horizon - 1), us, [0.0] * horizon, 0.0, learned)

    def formula(
        self, state: Memory, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Memory, Sequence[Value]]:
        y, reference = inputs
        ys = [y, *[where(state.age > 0, past, y) for past in state.ys]]
        learned = self._review(state, ys)
        now, wanted = self.lags.situation(ys, state.us), reference - y
        if self.scheme.startswith("backthrough"):
            u = self._solve(learned["forward"], now, wanted, state.us[0])
        if part := self.parts.get("inverse"):
            if self.scheme == "backthrough2":
                learned["inverse"] = part.teach(learned["inverse"], [*now, wanted], u, True)
            u = clip(part.output(learned["inverse"], [*now, wanted]), *self.limits)
        us, references = [u, *state.us[:-1]], [reference, *state.references[:-1]]
        return Memory(ys[:-1], us, references, minimum(state.age + 1, len(us)), learned), [u]

    def _review(self, state: Memory, ys: Sequence[Value]) -> dict[str, Learned | None]:
        """Learn from the input whose effect has just been measured."""
        horizon, learned = self.lags.horizon, dict(state.learned)
        then, u = self.lags.situation(ys[horizon:], state.us[horizon:]), state.us[horizon - 1]
        change, wanted = ys[0] - ys[horizon], state.references[-1] - ys[horizon]

        def teach(role: str, last_input: Value, target: Value) -> None:
            known = state.age >= len(state.us)
            learned[role] = self.parts[role].teach(
                learned[role], [*then, last_input], target, known
            )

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
        return method(lambda u: forward.output(learned, [*situation, u]) - wanted, last, self.limits)

    def adapted(self, state: Memory) -> "NeuralController":
        """A controller that starts with the weights in a state."""
        return self._with({role: p.having(state.learned[role]) for role, p in self.parts.items()})

    def frozen(self) -> "NeuralController":
        """The same controller, with weights that stay as they are."""
        return self._with({role: replace(part, rule=None) for role, part in self.parts.items()})

    def _with(self, parts: Mapping[str, Part]) -> "NeuralController":
        settings = self.lags, self.limits, self.rest, self.gain, self.ranges
        return NeuralController(self.scheme, self.inputs, self.outputs[0], parts, *settings)

    def weights_along(self, time: np.ndarray, read: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The adapting weights after each of some evenly spaced samples, and their "time".

        They depend on the readings alone, so these are played again and a run need not keep them.
        """
        stride = -(-len(time) // MOST_MOMENTS)
        ends = np.minimum(np.arange(stride, len(time) + stride, stride), len(time)) - 1
        counts = {role: p.network.feature_count for role, p in self.parts.items() if p.rule}
        tables = {role: np.empty((len(ends), count)) for role, count in counts.items()}

        def replay(ys: Buffer, references: Buffer, *records: Buffer) -> Any:
            def sample(k: Value, state: Memory) -> Memory:
                inputs = load(ys, k), load(references, k)
                ran = is_finite(inputs[0]) & (k < len(time))
                return when(ran, lambda old: self.formula(old, inputs, self.parameters, 1)[0], state)

            def moment(row: Value, carry: Any) -> Any:
                state = fold(lambda k, old: sample(row * stride + k, old), stride, carry[0])
                pairs = zip(tables, carry[1], strict=True)
                return state, [_put(into, row, state.learned[role][0]) for role, into in pairs]

            return fold(moment, len(ends), (self.initial_state(), records))[1]

        readings = [np.ascontiguousarray(read[name]) for name in self.inputs]
        rows = [table.reshape(1, -1) for table in tables.values()]
        Program(replay, tables=2, records=len(rows)).run(1, (), [*readings, *rows], len(time))
        return {"time": time[ends], **tables}

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; {self.scheme}, order {self.lags.order}>"


def _put(table: Buffer, row: Value, values: Buffer) -> Buffer:
    count = size(values)
    return fold(lambda i, into: store(into, row * count + i, load(values, i)), count, table)
