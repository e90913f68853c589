"""The functions of a rule file that keep state: integral, derivative, previous and pid."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, divide, multiply_add, where
from fuzzyctl.fuzzy.formulas import MEMORIES, evaluate
from fuzzyctl.fuzzy.rulebase import Call, Expression, RuleBase, Variable, parts

Recall = Callable[[Call], Value]
#: A call in a variable's formulas, or with None, the variable's own last value.
Key = tuple[str, Call | None]

_SIZES = {"integral": 1, "derivative": 1, "previous": 1, "pid": 5}
_WINDING = ("integral", "pid")


def first_memories(base: RuleBase) -> dict[Key, tuple[float, ...]]:
    """All that a rule base remembers, as it is before the first sample."""
    formulas: dict[str, list[Expression]] = {v.name: [] for v in base.variables}
    for variable in base.variables:
        formulas[variable.name] += [t.arguments[0] for t in variable.terms if t.shape is None]
        formulas[variable.name] += filter(None, [variable.computed_from])
    for rule in base.rules:
        for conclusion in rule.conclusions:
            if isinstance(conclusion.value, Call):
                formulas[conclusion.variable].append(conclusion.value)
    memories: dict[Key, tuple[float, ...]] = {
        (name, part): (0.0,) * _SIZES[part.function]
        for name, expressions in formulas.items()
        for expression in expressions
        for part in parts(expression)
        if isinstance(part, Call) and part.function in MEMORIES
    }
    return memories | {
        (v.name, None): (math.nan,) for v in base.variables if v.default == "previous"
    }


class Memory:
    """One sample's reading and updating of the state, which is a flag and then the memories."""

    def __init__(
        self, keys: Iterable[Key], state: Any, values: Mapping[str, Value], dt: Value
    ) -> None:
        self.started, *stored = state or [False]
        self.old: dict[Key, Any] = dict(zip(keys, stored, strict=True))
        self.new: dict[Key, Any] = {}
        self.values, self.dt = values, dt

    def feed(self, variable: Variable, compute: Callable[[Recall], Value]) -> Value:
        """`compute(recall)`, with integrals wound no further than the variable's range needs."""
        name = variable.name
        delayed = {
            part
            for owner, call in self.old
            if owner == name and call and call.function == "previous"
            for part in parts(call.arguments[0])
        }
        calls = [c for owner, c in self.old if owner == name and c and c not in delayed]
        winding = [(name, call) for call in calls if call.function in _WINDING]
        if not winding or variable.range is None or variable.unbounded:
            return compute(self._recaller(name, calls, self.new, self.dt))
        held: dict[Key, Any] = {}
        before = compute(self._recaller(name, calls, held, 0.0))
        after = compute(self._recaller(name, calls, self.new, self.dt))
        limited = clip(after, *variable.range)
        outwards = (after - limited) * (after - before) > 0
        share = where(outwards, clip(divide(limited - before, after - before), 0.0, 1.0), 1.0)
        for key in winding:
            (start, *_), (end, *others) = held[key], self.new[key]
            whole = key[1] == variable.computed_from and key[1].function == "integral"
            self.new[key] = (limited if whole else start + share * (end - start), *others)
        return after

    def state(self) -> Any:
        """The next state. What `previous` keeps is computed last, since it may look ahead."""
        for key in self.old:
            name, call = key
            if call is None:
                self.new[key] = (self.values[name],)
            elif call.function == "previous":
                recall = self._recaller(name, [], self.new, self.dt)
                self.new[key] = (evaluate(call.arguments[0], self.values, recall),)
        return (
            (True, *[self.new.get(key, old) for key, old in self.old.items()]) if self.old else ()
        )

    def _recaller(
        self, name: str, calls: list[Call], new: dict[Key, Any], winding: Value
    ) -> Recall:
        """Integrals advance by the time `winding`. The calls are made now, outside any loop."""
        known: dict[Call, Value] = {}

        def recall(call: Call) -> Value:
            if call not in known:
                known[call] = self._call((name, call), call, recall, new, winding)
            return known[call]

        for call in calls:
            recall(call)
        return recall

    def _call(
        self, key: Key, call: Call, recall: Recall, new: dict[Key, Any], winding: Value
    ) -> Value:
        old = self.old[key]
        if call.function == "previous":
            first = evaluate(call.arguments[1], self.values, recall) if call.arguments[1:] else 0.0
            return where(self.started, old[0], first)
        x, *gains = [evaluate(argument, self.values, recall) for argument in call.arguments]
        if call.function == "integral":
            new.setdefault(key, (multiply_add(x, winding, old[0]),))
            return new[key][0]
        if call.function == "derivative":
            new[key] = (x,)
            return self._rate(x, old[0])
        (kp, ki, kd), (base, last, last_rate, last_kp, last_kd) = gains, old
        rate = self._rate(x, last)
        # The integral takes up what a change of gain would add, so that the output does not bump.
        base = base + (last_kp - kp) * last + (last_kd - kd) * last_rate + ki * x * winding
        new.setdefault(key, (base, x, rate, kp, kd))
        return base + kp * x + kd * rate

    def _rate(self, x: Value, last: Value) -> Value:
        return where(self.started, divide(x - last, self.dt), 0.0)
