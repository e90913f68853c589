"""A rule base's numbers as a free vector, of which any value gives a valid rule base."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, product
from typing import Any, Self

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.compiler.buffers import Buffer, load
from fuzzyctl.compiler.graph import Value, apply
from fuzzyctl.compiler.ops import clip, where
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.knobs.axes import Axis, stretch
from fuzzyctl.fuzzy.knobs.slots import Template
from fuzzyctl.fuzzy.knobs.ties import Ties, keep_symmetry_and_rest
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Expression, Number, RuleBase, names_in
from fuzzyctl.model import Model

KINDS = ("params", "conclusions", "terms", "weights")
_USUAL = KINDS[:3]
_ALL_DIGITS = 14
_WIDEST_BOUNDS = 50  # times the size of a parameter that shapes or weights read


class Knobs:
    """What may move in a rule base. The vector of zeros is the rule base as it was given, and
    a step of 0.1 in any of its `size` places is a modest change.

    `move` lists any of `KINDS`, and names of parameters, variables and terms ("angle.zero").
    `frozen` takes the same, and also rules by number, from 1. The terms of a variable that rules
    conclude count as conclusions. `symmetric` keeps the mirror symmetry and the zero output at
    rest that the rule base has. With `ordered=False`, the centres of curves may pass each other.
    """

    def __init__(
        self,
        base: RuleBase,
        move: str | Iterable[str] = _USUAL,
        frozen: str | Iterable[str | int] = (),
        *,
        symmetric: bool = False,
        ordered: bool = True,
    ) -> None:
        moving, still = ([x] if isinstance(x, str | int) else list(x) for x in (move, frozen))
        self.template = template = Template(base, weigh_all="weights" in moving)
        self._ties = ties = Ties(template.starts)
        ties.pin(template.starts.keys() - set(self._chosen(moving, with_params=False)))
        ties.pin(self._chosen(still, with_params=True))
        if symmetric:
            keep_symmetry_and_rest(template, ties)
        self._pin_tied_parameters()
        axes = [Axis(template, variable, ties) for variable in template.base.variables]
        self._spans = {name: axis.span for axis in axes for name in names_in(axis.knots)}
        held = [axis for axis in axes if ordered or axis.lines]
        for axis in held:
            axis.share_knots()
        self._runs = [run for axis in held for run in axis.runs()]
        self._bounds = self._safe_bounds([pair for axis in axes for pair in axis.orders()])
        self._pivots = template.pivots()
        self._free = [name for name in template.starts if ties.leader(name)[0] == name]
        self.size = len(self._free)
        slots = [template.slots.get(name) for name in self._free]
        #: Which places of the vector are offsets and coefficients of conclusions.
        self.linear = np.array([bool(slot and slot.linear) for slot in slots], dtype=bool)

    def model(self, vector: Any = None) -> "KnobModel":
        """A model whose parameters are the vector, for tracing and training."""
        return KnobModel(self, np.zeros(self.size) if vector is None else vector)

    def values(self, vector: Sequence[Value]) -> dict[str, Value]:
        """Each parameter and slot of the template. The vector may hold nodes."""
        amounts = dict(zip(self._free, vector, strict=True))
        moved: dict[str, Value] = {}
        for run in self._runs:
            moved.update(zip(run.names, run.places([amounts[n] for n in run.names]), strict=True))
        moved |= {name: self._turned(name, x) for name, x in amounts.items() if name not in moved}
        for offset in filter(moved.__contains__, self._pivots):
            for name, arm in self._pivots[offset]:
                if name in amounts:
                    moved[offset] += arm * self.template.slots[name].scale * amounts[name]
        return self._followed(moved)

    def rule_base(self, vector: Any, digits: int | None = None) -> RuleBase:
        """The rule base with plain numbers, each to so many digits of its own scale."""
        values, starts = self.values([float(x) for x in vector]), self.template.starts
        steps = self._steps(values, digits or _ALL_DIGITS)
        for name, start in starts.items():
            leader = self._ties.leader(name)[0]
            step = max(steps[leader or name], 1e-300)
            unmoved = math.isclose(values[name], start, rel_tol=10.0**-_ALL_DIGITS, abs_tol=step)
            # A number that no one wrote has no spelling to keep, and is rounded like the rest.
            if unmoved and (self.template.original.source or not digits or not leader):
                values[name] = start
                continue
            rounded = round(float(values[name]), -round(math.log10(step))) + 0.0
            values[name] = clip(rounded, *self._bounds.get(name, (-math.inf, math.inf)))
        return self.template.filled(values)

    def _steps(self, values: dict[str, float], digits: int) -> dict[str, float]:
        """What each number may be rounded to, without a knot's passing its neighbour."""
        steps = {name: self._scale(name, x) * 10.0**-digits for name, x in values.items()}
        for run in self._runs:
            places = [run.starts[0], *(values[name] for name in run.names), run.starts[-1]]
            for name, gaps in zip(run.names, pairwise(np.diff(places)), strict=True):
                steps[name] = min(steps[name], min(gaps) / 10)
        return steps

    def _followed(self, leaders: dict[str, Value]) -> dict[str, Value]:
        starts = self.template.starts
        values = dict(starts)
        for name, start in starts.items():
            leader, sign = self._ties.leader(name)
            if leader:
                values[name] = sign * leaders[leader] + (start - sign * starts[leader])
        return values

    def _turned(self, name: str, amount: Value) -> Value:
        start, slot = self.template.starts[name], self.template.slots.get(name)
        if slot:
            scale = self._spans[name] / 2 if slot.role == "knot" else slot.scale
            return start * stretch(amount) if slot.role == "size" else start + scale * amount
        if name not in self._bounds:
            return start + (abs(start) or 1.0) * amount
        low, high = self._bounds[name]
        scale = min(abs(start) or math.inf, (high - low) / 2)
        room = where(amount > 0, max(high - start, 1e-300), max(start - low, 1e-300))
        return clip(start + room * apply("tanh", scale * amount / room), low, high)

    def _scale(self, name: str, value: float) -> float:
        """The size against which a number's digits are counted."""
        slot = self.template.slots.get(name)
        if slot is None or slot.role == "size":
            return abs(value) or 1.0
        if slot.role == "knot":
            return self._spans[name]
        return slot.scale / (1 + abs(slot.middle) * slot.scale / slot.reach)

    def _chosen(self, choices: list[Any], with_params: bool) -> Iterator[str]:
        """The slots that some choices name, and perhaps the parameters that they read."""
        groups, slots = self._groups, self.template.slots
        for choice in map(str, choices):
            name = match_name(choice, list(groups))
            if name is None and choice.isdecimal():
                count = len(self.template.base.rules)
                raise FuzzyctlError(f"there is no rule {choice}; they run from 1 to {count}")
            if name is None:
                advice = hint(choice, [key for key in groups if not key.isdecimal()])
                raise FuzzyctlError(f"unknown parameter, variable or term '{choice}'; {advice}")
            is_param = name == "params" or name in self.template.starts
            all_of_them = is_param or (with_params and name not in KINDS)
            yield from (n for n in groups[name] if all_of_them or n in slots)

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        template = self.template
        params = list(template.original.params)
        groups: dict[str, list[str]] = {kind: [] for kind in KINDS} | {"params": params}
        for variable in template.base.variables:
            groups.setdefault(variable.name, [])
            for term in variable.terms:
                groups[f"{variable.name}.{term.name}"] = names = names_in(term.arguments)
                groups["terms" if variable.role == "input" else "conclusions"] += names
                groups[variable.name] += names
        for number, rule in enumerate(template.base.rules, start=1):
            groups[str(number)] = names_in([rule.weight])
            groups["weights"] += groups[str(number)]
            for conclusion in rule.conclusions:
                names = names_in(template.concluded(conclusion).arguments)
                for key in ("conclusions", conclusion.variable, str(number)):
                    groups[key] += names
        groups = {name: [name] for name in params} | groups
        return {key: [n for n in names if n in template.starts] for key, names in groups.items()}

    def _pin_tied_parameters(self) -> None:
        """A parameter keeps to bounds of its own, so it can neither lead nor follow."""
        for name in self.template.starts:
            leader = self._ties.leader(name)[0]
            if leader != name and {name, leader} - self.template.slots.keys():
                self._ties.pin([name])

    def _safe_bounds(
        self, orders: list[tuple[Expression, Expression]]
    ) -> dict[str, tuple[float, float]]:
        """The parameters' bounds, drawn in until their corners keep every pair in order."""
        template, starts = self.template, self.template.starts
        params = {p.name: p for p in template.original.parameters if self._ties.leader(p.name)[0]}
        box = {
            n: [min(*p.bounds, p.value), max(*p.bounds, p.value)]
            for n, p in params.items()
            if p.bounds
        }
        weights = [rule.weight for rule in template.base.rules if rule.weight]
        orders += [(Number(0.0), weight) for weight in weights if template.is_constant(weight)]
        for low, high in orders:
            names = [name for name in names_in([low, high]) if name in params]
            least = (template.value(high) - template.value(low)) / _WIDEST_BOUNDS
            for name in names:
                reach = _WIDEST_BOUNDS * (abs(starts[name]) or 1.0)
                box.setdefault(name, [starts[name] - reach, starts[name] + reach])
            for sides in product((0, 1), repeat=len(names)) if names else ():
                corner = dict(zip(names, sides, strict=True))
                for _ in range(400):
                    values = starts | {name: box[name][side] for name, side in corner.items()}
                    if evaluate(high, values) - evaluate(low, values) >= least:
                        break
                    for name, side in corner.items():
                        box[name][side] = starts[name] + 0.9 * (box[name][side] - starts[name])
        return {name: (low, high) for name, (low, high) in box.items()}


class KnobModel(Model):
    """A rule base whose parameters are the vector of some knobs."""

    def __init__(self, knobs: Knobs, vector: Any) -> None:
        self.knobs, self._start = knobs, FuzzyModel(knobs.template.original)
        start = self._start
        super().__init__(
            start.inputs, start.outputs, vector, inner=start.inner, ranges=start.ranges
        )

    @property
    def needs_dt(self) -> bool:
        return self._start.needs_dt

    def initial_state(self) -> Any:
        return Engine(self.knobs.template.base).initial_state() if self._start.has_state else ()

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        numbers = self.knobs.values([load(parameters, i) for i in range(self.knobs.size)])
        engine = Engine(self.knobs.template.base, numbers)
        state, values = engine.step(state, dict(zip(self.inputs, inputs, strict=True)), dt)
        return state, [values[name] for name in (*self.outputs, *self.inner)]

    def with_parameters(self, parameters: np.ndarray) -> Self:
        return type(self)(self.knobs, parameters)

    def settled(self, digits: int | None = None) -> FuzzyModel:
        """The same as a rule file with plain numbers."""
        return FuzzyModel(self.knobs.rule_base(self.parameters, digits))
