"""What a control surface shows: one output over one or two axes, with the other inputs held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.compiler.faults import caught, fault_code
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.checks import Span
from fuzzyctl.views.slices import Slicer

UNKNOWN_RANGE = (-1.0, 1.0)


@dataclass(frozen=True)
class Response:
    """`model` is just the part that lies between the axes and the output."""

    model: Model
    output: str
    axes: dict[str, Span]
    held: dict[str, float]

    def sample(self, points: int, dt: float) -> list[np.ndarray]:
        """A grid for each axis, and then the output at the first sample: NaN where it has none."""
        grids = np.meshgrid(*(np.linspace(*span, points) for span in self.axes.values()))
        model = self.model

        def formula(*swept: Value) -> list[Value]:
            known = self.held | dict(zip(self.axes, swept, strict=True))
            with caught() as faults:
                _, values = model.step(model.initial_state(), [known[n] for n in model.inputs], dt)
            value = values[(*model.outputs, *model.inner).index(self.output)]
            return [where(fault_code(faults) == 0, value, np.nan)]

        (values,) = Program(formula, len(grids)).run(grids[0].size, [x.ravel() for x in grids])
        return [*grids, values.reshape(grids[0].shape)]


def responses(
    model: Model, axes: Sequence[str], output: str | None, at: Mapping[str, Any], dimensions: int
) -> list[Response]:
    """The responses that fit what is asked. `at` holds a name at a number, or sweeps a range.

    Unless only its outer inputs are named, a fuzzy model shows each set of its rules, over the
    variables that they test. That is the surface which its author drew, even in a fuzzy PI.
    """
    names = (*model.inputs, *model.inner)
    at = {_known(name, names, "input"): value for name, value in at.items()}
    spans = {n: checks.span(x, f"the range of '{n}'") for n, x in at.items() if np.ndim(x)}
    held = {n: checks.number(x, f"the value of '{n}'") for n, x in at.items() if n not in spans}
    if narrow := [name for name, (low, high) in spans.items() if low == high]:
        raise FuzzyctlError(f"the range of '{narrow[0]}' has no width; to hold it, give one number")
    swept = list(dict.fromkeys([*(_known(name, names, "input") for name in axes), *spans]))
    if len(swept) > dimensions:
        raise FuzzyctlError(f"too many axes for this kind of plot: {', '.join(swept)}")
    if both := held.keys() & swept:
        raise FuzzyctlError(f"'{both.pop()}' cannot be both an axis and held at one value")
    output = output and _known(output, (*model.outputs, *model.inner), "output")
    slicer = Slicer(model) if isinstance(model, FuzzyModel) else None
    if slicer and (bound := slicer.bound & {*swept, *held}):
        raise FuzzyctlError(
            f"'{min(bound)}' cannot be an axis or be held, since other rules depend on the "
            "strengths of its own; name the variables that its rules test"
        )
    found = []
    for target, candidates in _targets(model, slicer, {*swept, *held}, output).items():
        free = [name for name in dict.fromkeys([*swept, *candidates]) if name not in held]
        chosen = free[:dimensions]
        part = slicer.between({*chosen, *held} - {target}, target) if slicer else model
        # Rules that schedule a gain test one variable, and their conclusions read the others.
        chosen = [*chosen, *(n for n in part.inputs if n not in {*chosen, *held})][:dimensions]
        if chosen and {*swept} <= {*part.inputs} and target not in chosen:
            ranges = {n: spans.get(n) or model.ranges.get(n, UNKNOWN_RANGE) for n in chosen}
            others = {n: held.get(n, usual_value(model, n)) for n in part.inputs if n not in chosen}
            found.append(Response(part, target, ranges, others))
    if not found:
        raise FuzzyctlError("there is nothing to draw: no output depends on those axes")
    return found


def _known(name: str, valid: Sequence[str], kind: str) -> str:
    if (match := match_name(name, valid)) is None:
        raise FuzzyctlError(f"unknown {kind} '{name}'; {hint(name, valid)}")
    return match


def usual_value(model: Model, name: str) -> float:
    low, high = model.ranges.get(name, UNKNOWN_RANGE)
    return 0.0 if low < 0 < high else (low + high) / 2


def _targets(
    model: Model, slicer: Slicer | None, named: set[str], output: str | None
) -> dict[str, Sequence[str]]:
    """What to draw, each with the names that could be its axes."""
    tested: dict[str, list[str]] = {}
    if slicer and not (named and named <= set(model.inputs)):
        tested = {target: slicer.axes(target) for target in slicer.model.engine.output_rules}
    targets = [output] if output else list(tested or model.outputs)
    return {target: tested.get(target) or model.inputs for target in targets}
