"""A controller that works out its own errors, rates and integrals, as the simulator does for it."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.model import Model
from fuzzyctl.simulation.tracking import Tracker
from fuzzyctl.simulation.windup import Windup

_ERROR = re.compile(r"(?:(.+)_)?(error(?:_rate|_integral)?)", re.IGNORECASE)
_UNNAMED = "measurement"  # what `error`, with no prefix, is the error of


def with_tracking(model: Model, dt: float | None, tracks: Collection[str] | None) -> Model:
    """The model to export. One that would have nothing to remember keeps its own inputs."""
    matches = [match for name in model.inputs if (match := _ERROR.fullmatch(name))]
    named = list(dict.fromkeys(match[1] for match in matches if match[1]))
    if isinstance(tracks, str):
        tracks = [tracks]
    if not isinstance(tracks, Collection | None):
        raise FuzzyctlError(f"tracks must be a list of names, not {tracks!r:.60}")
    sole = str(*tracks) if tracks and len(tracks) == 1 else _UNNAMED
    errors = {match[0]: (match[1] or sole, match[2].lower()) for match in matches}
    for name in set(map(str, tracks or ())) - {h for h, _ in errors.values()}:
        raise FuzzyctlError(f"the model reads no error of '{name}'; {hint(name, named)}")
    if tracks is not None:
        errors = {name: error for name, error in errors.items() if error[0] in tracks}
    remembers = any(suffix != "error" for _, suffix in errors.values())
    is_wanted = tracks or model.has_state or (remembers and dt is not None)
    return _Tracking(model, errors, sole) if errors and is_wanted else model


class _Tracking(Model):
    """`errors` has the tracked signal and the suffix of each input that is worked out here."""

    def __init__(self, model: Model, errors: dict[str, tuple[str, str]], sole: str) -> None:
        self.model = model
        self.reads = {name: "_".join(errors.get(name, [name])) for name in model.inputs}
        tracked = list(dict.fromkeys(h for h, _ in errors.values()))
        self.tracker = Tracker(tracked, self.reads.values())
        self.references = {
            h: "reference"
            if h == _UNNAMED or (h == sole and "reference" in self.reads)
            else f"{h}_reference"
            for h in tracked
        }
        inputs: list[str] = []
        for name in model.inputs:
            h = errors[name][0] if name in errors else None
            inputs += [h, self.references[h]] if h else [name]
        super().__init__(
            list(dict.fromkeys(inputs)), model.outputs, model.parameters, ranges=model.ranges
        )

    @property
    def has_state(self) -> bool:
        return self.model.has_state or bool(self.tracker.start())

    @property
    def needs_dt(self) -> bool:
        return self.model.needs_dt or bool(self.tracker.start())

    def initial_state(self) -> Any:
        return self.model.initial_state(), self.tracker.start()

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        known = dict(zip(self.inputs, inputs, strict=True))
        known |= {f"{h}_reference": known[name] for h, name in self.references.items()}
        known |= self.tracker.step(state[1], known, dt)
        read = [known[signal] for signal in self.reads.values()]
        after, values = self.model.step(state[0], read, dt)
        held = self._windup(dt).holds(known, values[: len(self.outputs)])
        return (after, self.tracker.remember(state[1], known, held)), values

    def _windup(self, dt: Value) -> Windup:
        """With no plant at hand, the ranges of the outputs stand for its actuators' limits."""
        model = self.model

        def trial(read: Sequence[Value]) -> Sequence[Value]:
            with caught():
                return model.step(model.initial_state(), read, dt)[1]

        limits = [model.ranges.get(name, (-math.inf, math.inf)) for name in model.outputs]
        reads = [(signal, model.ranges.get(name, (0, 0))) for name, signal in self.reads.items()]
        return Windup(limits, self.tracker.integrals, reads, trial)
