"""The functions of a rule file that keep state: integral, derivative, previous and pid."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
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
    formulas: dict[str, list[Expression]] = {
        v.name: [v.computed_from]
        if v.computed_from
        else [term.arguments[0] for term in v.terms if term.shape is None]
        for v in base.variables
    }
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
        self._calls: dict[str, list[Call]] = defaultdict(list)
        for name, call in self.old:
            self._calls[name] += filter(None, [call])
        self._postponed: list[Callable[[], None]] = []

    def feed(self, variable: Variable, compute: Callable[[Recall], Value]) -> Value:
        """`compute(recall)`, with integrals wound no further than the variable's range needs."""
        name, calls = variable.name, self._calls[variable.name]
        delayed = {x for call in calls if call.function == "previous" for x in _within(call)}
        present = [call for call in calls if call not in delayed]
        value = compute(self._recaller(name, present, self.new))
        if variable.range is None or variable.unbounded:
            return value
        winding = [call for call in calls if call.function in _WINDING]
        now = [call for call in winding if (name, call) in self.new]
        # Apart, so that an inner integral can unwind while the one around it is held.
        inner = {x for call in now for x in _within(call)}
        for group in filter(None, ([c for c in now if (c in inner) == side] for side in (0, 1))):
            held: dict[Key, Any] = {}
            before = compute(self._recaller(name, present, held, still=group))
            self._hold_back(variable, group, before, value, held)
        if later := [call for call in winding if call not in now]:
            self._postponed.append(partial(self._hold_back_delayed, variable, compute, later))
        return value

    def state(self) -> Any:
        """The next state. What `previous` keeps is computed last, since it may look ahead."""
        for hold_back in self._postponed:
            hold_back()
        for key in self.old:
            name, call = key
            if call is None:
                self.new[key] = (self.values[name],)
            elif call.function == "previous":
                recall = self._recaller(name, [], self.new)
                self.new[key] = (evaluate(call.arguments[0], self.values, recall),)
        return (
            (True, *[self.new.get(key, old) for key, old in self.old.items()]) if self.old else ()
        )

    def _hold_back(
        self, variable: Variable, group: list[Call], before: Value, after: Value, held: Any
    ) -> None:
        """Undo the part of some integrals' step, from `before` to `after`, that left the range."""
        assert variable.range is not None
        limited = clip(after, *variable.range)
        outwards = (after - limited) * (after - before) > 0
        share = where(outwards, clip(divide(limited - before, after - before), 0.0, 1.0), 1.0)
        for call in group:
            key = variable.name, call
            (start, *_), (end, *others) = held[key], self.new[key]
            whole = call == variable.computed_from and call.function == "integral"
            self.new[key] = (limited if whole else start + share * (end - start), *others)

    def _hold_back_delayed(
        self, variable: Variable, compute: Callable[[Recall], Value], group: list[Call]
    ) -> None:
        """Integrals within `previous` are judged by what they will do once the delay is over."""
        name, calls = variable.name, self._calls[variable.name]
        held: dict[Key, Any] = {}
        wound: dict[Key, Any] = {}
        before = compute(self._recaller(name, calls, held, still=group, ahead=True))
        after = compute(self._recaller(name, calls, wound, ahead=True))
        self.new |= {(name, call): wound[name, call] for call in group}
        self._hold_back(variable, group, before, after, held)

    def _recaller(
        self,
        name: str,
        calls: list[Call],
        new: dict[Key, Any],
        still: Collection[Call] = (),
        ahead: bool = False,
    ) -> Recall:
        """The calls are made now, outside any loop. `ahead` takes the delay out of `previous`."""
        known: dict[Call, Value] = {}
        still = set(still)

        def recall(call: Call) -> Value:
            if ahead and call.function == "previous":
                return evaluate(call.arguments[0], self.values, recall)
            if call not in known:
                winding = 0.0 if call in still else self.dt
                known[call] = self._call((name, call), call, recall, new, winding)
            return known[call]

        for call in calls:
            recall(call)
        return recall

    def _call(
        self, key: Key, call: Call, recall: Recall, new: dict[Key, Any], winding: Value
    ) -> Value:
        """An integral advances by the time `winding`."""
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


def _within(call: Call) -> Iterator[Expression]:
    return parts(call.arguments[0])
