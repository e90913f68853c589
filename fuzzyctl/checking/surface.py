"""A model as a function on a box of inputs: its values at points, and a search through boxes."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyctl.checking.findings import Finding, Point
from fuzzyctl.compiler.bounds import Bounds
from fuzzyctl.compiler.faults import caught, fault_code
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.fuzzy.formulas import MEMORIES
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Call, Name, Variable
from fuzzyctl.fuzzy.shapes import Polyline
from fuzzyctl.model import Model

Span = tuple[float, float]

_EXTENTS = 10.0 ** np.arange(3, 13)  # an input with no range is taken to lie within ± one of these
_BOXES_AT_ONCE = 2048
_MOST_BOXES = 500_000


class Surface:
    """Points and boxes are arrays of (inputs, count). `seconds` is allowed for each question."""

    def __init__(self, model: Model, ranges: Mapping[str, Span], seconds: float) -> None:
        self.model, self.seconds = model, seconds
        self.ranges = model.ranges | dict(ranges)
        self._extent = self._extent_needed()
        self.lows, self.highs = self._boxes(np.array([self._extent]))

    def _boxes(self, extents: np.ndarray) -> np.ndarray:
        """The lows and highs of a box for each extent of the inputs that have no range."""
        spans = [self.ranges.get(name, (-extents, extents)) for name in self.model.inputs]
        return np.array([np.broadcast_arrays(*span, extents)[:2] for span in spans]).swapaxes(0, 1)

    def _extent_needed(self) -> float:
        """The least that lets inputs with no range drive each formula through its whole range."""
        model = self.model
        if not isinstance(model, FuzzyModel) or self.ranges.keys() >= set(model.inputs):
            return float(_EXTENTS[0])
        enough = np.ones(len(_EXTENTS), bool)
        for name, interval in self.bounds_over(*self._boxes(_EXTENTS)).items():
            if name in model.ranges and model.base.variable[name].computed_from:
                span = model.ranges[name]
                ends = np.clip([interval.low, interval.high], *span)
                enough &= (abs(ends - ends[:, -1:]) <= 1e-3 * np.ptp(span)).all(axis=0)
        return float(_EXTENTS[enough.argmax()])

    def __getstate__(self) -> dict[str, Any]:
        """Machine code cannot be copied, and is made again when it is needed."""
        return {key: x for key, x in vars(self).items() if key not in ("_program", "_bounds")}

    def assumptions(self) -> Iterator[str]:
        """What proofs take for granted. An input that is clamped to its range needs nothing."""
        clamps = self.model.engine.spans if isinstance(self.model, FuzzyModel) else {}
        for name, (low,), (high,) in zip(self.model.inputs, self.lows, self.highs, strict=True):
            span = f"from {low:g} to {high:g}"
            if name not in self.ranges:
                yield f"'{name}' takes any value {span}, whatever the other inputs are"
            elif clamps.get(name) != (low, high):
                yield f"'{name}' keeps to the range {span}"

    def formula(self, *inputs: Value) -> list[Value]:
        """The outputs and inner signals; NaN where the model raises an error."""
        with caught() as faults:
            values = self.model.step((), inputs, 1.0)[1]
        return [where(fault_code(faults) > 0, math.nan, value) for value in values]

    def values(self, points: np.ndarray) -> dict[str, np.ndarray]:
        model, results = self.model, self._program.run(points.shape[1], points)
        names = (*model.inputs, *model.outputs, *model.inner)
        return dict(zip(names, [*points, *results], strict=True))

    @cached_property
    def _program(self) -> Program:
        return Program(self.formula, len(self.model.inputs))

    def bounds_over(self, lows: np.ndarray, highs: np.ndarray) -> dict[str, Any]:
        """An interval for each output and inner signal, wherever the model gives them."""
        names = (*self.model.outputs, *self.model.inner)
        return dict(zip(names, self._bounds.over(lows, highs).values, strict=True))

    @cached_property
    def _bounds(self) -> Bounds:
        return self.bounds_on(lambda *x: list(self.model.step((), x, 1.0)[1]))

    def bounds_on(self, formula: Callable[..., Any]) -> Bounds:
        """The loops that integrate curved sets would take far longer than a question is allowed."""
        return Bounds(formula, len(self.model.inputs), seconds=self.seconds / 5)

    def named(self, point: np.ndarray) -> Point:
        return dict(zip(self.model.inputs, (point + 0.0).tolist(), strict=True))

    def answer(
        self, kind: str, name: str, message: str, verdict: Any = "refuted", **more: Any
    ) -> Finding:
        """A finding at the declaration of a variable."""
        place = self.model.base.variable[name].place if isinstance(self.model, FuzzyModel) else None
        return Finding(kind, message, place, verdict, name, **more)

    def spread(self, name: str) -> float:
        """The size of an output, of which tolerances are shares."""
        values = self.values(self.samples)[name]
        values = values[np.isfinite(values)]
        # Rounding goes with the size of what was summed, even if the sum is always zero.
        size = abs(np.append(values, self.ranges.get(name, 0))).max()
        return float(max(np.ptp(values), 1e-3 * size)) if len(values) else 1.0

    @cached_property
    def samples(self) -> np.ndarray:
        return self.scattered(16_384)

    def steps_along(self, row: int, lines: int) -> tuple[np.ndarray, np.ndarray]:
        """The ends of short steps up one input, from knot to knot, along some scattered lines."""
        points, (low,), (high,) = self.scattered(lines), self.lows[row], self.highs[row]
        xs = np.unique([*self.knots[row], *np.linspace(low, high, 33), *points[row, :32]])
        left, right = np.repeat([points, points], len(xs) - 1, axis=2)
        left[row], right[row] = np.tile(xs[:-1], lines), np.tile(xs[1:], lines)
        return left, right

    @cached_property
    def knots(self) -> list[np.ndarray]:
        """For each input, the ends of its range and the corners of its terms."""
        sets = self.model.engine.sets if isinstance(self.model, FuzzyModel) else {}
        knots = []
        for name, (low,), (high,) in zip(self.model.inputs, self.lows, self.highs, strict=True):
            lines = [shape for shape in sets.get(name, {}).values() if isinstance(shape, Polyline)]
            corners = [x for line in lines for x in line.knots(low, high)]
            ends = np.clip(self.model.ranges.get(name, ()), low, high)
            knots.append(np.unique([low, high, *ends, *corners]))
        return knots

    def scattered(self, count: int) -> np.ndarray:
        """Seeded points, half of whose coordinates are knots. They refute, and never prove."""
        random = np.random.default_rng(0)
        points = random.uniform(self.lows, self.highs, (len(self.lows), count))
        on_knots = random.random(points.shape) < np.linspace(-0.5, 1.5, count)
        for row, name in enumerate(self.model.inputs):
            if name not in self.ranges:  # its scale is unknown, so try them all
                points[row] *= 10 ** random.uniform(-3 - math.log10(self._extent), 0, count)
            else:
                knots = random.choice(self.knots[row], count)
                points[row] = np.where(on_knots[row], knots, points[row])
        return points

    def search(
        self,
        lows: np.ndarray,
        highs: np.ndarray,
        settled: Callable[[np.ndarray, np.ndarray], np.ndarray],
        refutes: Callable[[np.ndarray], np.ndarray],
        deadline: float,
    ) -> np.ndarray | bool:
        """Cut boxes until all are settled (True) or a point refutes (that point).

        It gives up (False) when time is up, or a box that is open is too small to cut.
        Boxes are a queue, which the lower halves of those left open join, and then the upper.
        """
        while lows.shape[1]:
            low, high = lows[:, :_BOXES_AT_ONCE], highs[:, :_BOXES_AT_ONCE]
            points = np.hstack([(low + high) / 2, low, high])
            if (found := refutes(points)).any():
                return points[:, found.argmax()]
            if time.monotonic() > deadline or lows.shape[1] > _MOST_BOXES:
                return False
            is_open = ~settled(low, high)
            if (is_open & (np.nextafter(low, high) == high).all(axis=0)).any():
                return False
            low, high = self.halves(low[:, is_open], high[:, is_open])
            lows = np.hstack([lows[:, _BOXES_AT_ONCE:], low])
            highs = np.hstack([highs[:, _BOXES_AT_ONCE:], high])
        return True

    def halves(self, lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bounds stay loose across a knot, so those are cut first, and then the longest side.

        Other than at a knot, the halves share their cut: a gap may lie between two floats.
        """
        cuts = (lows + highs) / 2
        below = cuts.copy()
        urgency = (highs - lows) / np.where(self.highs > self.lows, self.highs - self.lows, 1)
        urgency[np.nextafter(lows, highs) == highs] = -1
        for row, knots in enumerate(self.knots):
            first, end = (np.searchsorted(knots[:-1], x[row], "right") for x in (lows, highs))
            cuts[row] = np.where(end > first, knots[(first + end) // 2], cuts[row])
            below[row] = np.where(end > first, np.nextafter(cuts[row], -np.inf), cuts[row])
            urgency[row] += end - first
        chosen = np.arange(len(lows))[:, np.newaxis] == urgency.argmax(axis=0)
        below = np.where(chosen, below, highs)
        return np.hstack([lows, np.where(chosen, cuts, lows)]), np.hstack([below, highs])


def without_memory(model: FuzzyModel) -> FuzzyModel:
    """The same rules, with an input for each call that keeps state, such as `derivative(x)`."""
    if not model.has_state:
        return model
    added: dict[str, Variable] = {}

    def freed(part: Any) -> Any:
        if not isinstance(part, Call):
            return part
        if part.function not in MEMORIES:
            return replace(part, arguments=tuple(map(freed, part.arguments)))
        name = str(part)
        added[name] = Variable(name, "input", None)
        return Name(name)

    variables = [
        replace(
            v,
            computed_from=freed(v.computed_from),
            terms=tuple(replace(t, arguments=tuple(map(freed, t.arguments))) for t in v.terms),
            default=v.first_default if v.default == "previous" else v.default,
        )
        for v in model.base.variables
    ]
    rules = tuple(
        replace(rule, conclusions=tuple(replace(c, value=freed(c.value)) for c in rule.conclusions))
        for rule in model.rules
    )
    return FuzzyModel(replace(model.base, variables=(*variables, *added.values()), rules=rules))
