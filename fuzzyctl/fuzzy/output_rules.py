"""Fires the rules about one variable, each in the way that takes the least work."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import when
from fuzzyctl.compiler.ops import exp, log, maximum, minimum, negate
from fuzzyctl.fuzzy.accumulators import Average, Compute
from fuzzyctl.fuzzy.conclusions import Conclusions
from fuzzyctl.fuzzy.firing import MOST_UNROLLED, Entry, Firing, Listed, Unrolled
from fuzzyctl.fuzzy.grids import Interpolation, Spans, Window, find_grids
from fuzzyctl.fuzzy.premises import FAINT, RESCALED, Degrees, LogDegrees, Sets
from fuzzyctl.fuzzy.rulebase import Expression, Is, Premise
from fuzzyctl.fuzzy.terms import is_curved

_NOTHING = -1e300  # below the logarithm of any strength

Plan = list[tuple[Hashable, Firing]]
#: The degrees, or their logarithms, of the clauses that stand in for whole premises.
Given = Callable[[type[Degrees]], Mapping[Is, Value]]


class OutputRules:
    """Each rule is a premise, a conclusion and a weight, and `clauses` are those of all premises.

    `given_curves` tells whether curves are behind the degrees that `evaluate` is given.
    """

    def __init__(
        self,
        rules: Sequence[tuple[Premise, str | Expression, Value]],
        clauses: Sequence[Is],
        conclusions: Conclusions,
        sets: Sets,
        spans: Spans,
        given_curves: bool,
    ) -> None:
        self.conclusions, self.sets, self.spans = conclusions, sets, spans
        self._by_form: dict[Hashable, list[Entry]] = defaultdict(list)
        for premise, conclusion, weight in rules:
            form, row = conclusions.row(conclusion, weight)
            self._by_form[form].append(Entry(premise, row))
        tested = {(c.variable, c.term) for c in clauses if c.variable in sets}
        self.tested = sorted({variable for variable, _ in tested})
        self._can_underflow = given_curves or any(is_curved(sets[v][term]) for v, term in tested)

    def evaluate(
        self, point: Mapping[str, Value], compute: Compute, given: Given
    ) -> tuple[Value, Value]:
        """The variable's value at a point of the tested variables, and whether it has one."""
        accumulator, inference = self.conclusions.accumulator, self.conclusions.inference
        plans = [self._plan, self._compact_plan] if self._can_underflow else [self._plan]
        visits = max(sum(firing.visits for _, firing in plan) for plan in plans)
        loops = any(isinstance(firing, Listed) for _, firing in self._plan)
        carry = accumulator.start(visits, loops)
        degrees = Degrees(self.sets, point, inference, given(Degrees))
        for form, firing in self._plan:
            carry = firing.fire(degrees, partial(accumulator.add, form, compute), carry)
        if not self._can_underflow:
            return accumulator.finish(carry, compute)

        def logs() -> LogDegrees:
            return LogDegrees(self.sets, point, inference, given(LogDegrees))

        if inference.defuzzify == "weighted_sum":  # it is right to come to nothing
            value, fired = accumulator.finish(carry, compute)
            return value, when(negate(fired), lambda _: self._greatest(logs()) > _NOTHING, fired)
        is_faint = accumulator.strength(carry) < FAINT
        carry = when(
            is_faint, lambda old: self._rescaled(logs(), compute, accumulator.clear(old)), carry
        )
        return accumulator.finish(carry, compute)

    def _greatest(self, logs: LogDegrees) -> Value:
        def stronger(greatest: Value, logarithm: Value, row: Sequence[Value]) -> Value:
            return maximum(logarithm + log(row[0]), greatest)

        greatest = _NOTHING
        for _, firing in self._compact_plan:
            greatest = firing.fire(logs, stronger, greatest)
        return greatest

    def _rescaled(self, logs: LogDegrees, compute: Compute, carry: Any) -> Any:
        greatest = self._greatest(logs)

        def add(form: Hashable, carry: Any, logarithm: Value, row: Sequence[Value]) -> Any:
            # The cap keeps a rule of weight zero from giving zero times infinity.
            strength = exp(minimum(logarithm - greatest + math.log(RESCALED), 0.0))
            return self.conclusions.accumulator.add(form, compute, carry, strength, row)

        for form, firing in self._compact_plan:
            carry = firing.fire(logs, partial(add, form), carry)
        return carry

    @cached_property
    def _plan(self) -> Plan:
        plan: Plan = []
        loose: dict[Hashable, list[Entry]] = {}
        multiplies = self.conclusions.inference.conjunction == "product"
        sums = multiplies and isinstance(self.conclusions.accumulator, Average)
        for form, entries in self._by_form.items():
            grids, loose[form] = find_grids(entries, self.sets)
            for grid in grids:
                smooth = Interpolation.over(grid, self.spans) if sums and form is None else None
                if firing := smooth or Window.over(grid):
                    plan.append((form, firing))
                else:
                    loose[form] += grid.entries
        many = sum(map(len, loose.values())) > MOST_UNROLLED
        return plan + [(form, _in_turn(rest, many)) for form, rest in loose.items() if rest]

    @cached_property
    def _compact_plan(self) -> Plan:
        return [(form, _in_turn(entries, True)) for form, entries in self._by_form.items()]


def _in_turn(entries: Sequence[Entry], loop: bool) -> Firing:
    if loop and len(entries) > 2 and not any(entry.is_traced for entry in entries):
        return Listed(entries)
    return Unrolled(entries)
