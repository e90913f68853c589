"""What a user's code holds in place of a number, and the trace that follows all its branches."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from fuzzyctl.compiler.graph import (
    BOOL,
    REAL,
    Graph,
    Kind,
    Node,
    Untraceable,
    Value,
    active,
    apply,
    convert,
    kind_of,
)
from fuzzyctl.compiler.ops import is_finite, negate, where

_MOST_PATHS = 64
_MOST_QUESTIONS = 10_000  # on one path; a loop may ask the same one for ever
_MOST_NODES = 20_000  # compiling more would take longer than most runs in Python
_MAKE_WHOLE = ("convert", "trunc", "floor", "ceil", "rint")
_KEEP_WHOLE = ("constant", "select", "add", "subtract", "multiply", "remainder", "negative")


class Paths(Graph):
    """A graph of code that is run once for each way through its `if`s."""

    def __init__(self) -> None:
        super().__init__()
        self.paths = 1
        self.inlined = False  # a model has been called
        self._begin([])

    def _begin(self, script: list[bool]) -> None:
        self.script = script
        self.answers: dict[int, tuple[Node, bool]] = {}
        self.questions = 0
        self.undefined: Value = False  # Python would have raised an arithmetic error by here
        self.made_text = False

    def node(self, op: str, args: tuple[Node, ...], kind: Kind, data: Any = None) -> Node:
        if self.count > _MOST_NODES:
            raise Untraceable(f"it takes over {_MOST_NODES:,} operations; shorten its loops")
        return super().node(op, args, kind, data)

    def decide(self, condition: Node) -> bool:
        self.questions += 1
        if condition.number not in self.answers:
            position = len(self.answers)
            scripted = position < len(self.script)
            self.paths += not scripted
            self.answers[condition.number] = (condition, not scripted or self.script[position])
        if self.paths > _MOST_PATHS or self.questions > _MOST_QUESTIONS:
            raise Untraceable(
                f"a loop waits on a signal, or there are over {_MOST_PATHS} paths through the "
                "`if`s; use `for` with a fixed count, and `np.where`, `min` or `max`"
            )
        return self.answers[condition.number][1]

    def explore(self, run: Callable[[], list[Value]], script: Sequence[bool] = ()) -> list[Value]:
        """What `run` returns, selected from all the paths whose answers begin with `script`."""
        self._begin(list(script))
        results = run()
        taken = list(self.answers.values())
        while len(taken) > len(script):
            condition, _ = taken.pop()
            others = self.explore(run, [*[answer for _, answer in taken], False])
            results = [where(condition, yes, no) for yes, no in zip(results, others, strict=True)]
        return results


def undefined_if(condition: Value) -> None:
    if isinstance(graph := active(), Paths):
        graph.undefined = graph.undefined | condition


def leaves_domain(result: Value, *operands: Value) -> Value:
    """Where `math` would raise a domain or overflow error."""
    return reduce(operator.and_, map(is_finite, operands), negate(is_finite(result)))


def bare(value: Value) -> Value:
    return value.node if isinstance(value, Signal) else value


def is_plain(value: Value) -> Value:
    return value.plain if isinstance(value, Signal) else not isinstance(value, np.generic)


def signal(value: Value, plain: Value = False) -> Value:
    """A node or a number as the user's code is to see it."""
    if isinstance(value, Node):
        return Signal(bare(value), plain) if isinstance(active(), Paths) else value
    if plain is False:
        return np.bool_(value) if kind_of(value) is BOOL else np.float64(value)
    return value.item() if isinstance(value, np.generic) else value


def _operator(name: str, reflected: bool = False) -> Callable[..., Value]:
    def method(self: "Signal", other: Value) -> Value:
        if not isinstance(other, Node | float | int | np.number | np.bool_):
            return NotImplemented
        a, b = (bare(other), self.node) if reflected else (self.node, bare(other))
        plain = self.plain & is_plain(other)
        if name == "add" and kind_of(a) is kind_of(b) is BOOL and not plain:
            return signal(a | b)  # as NumPy adds truth values
        result = getattr(b if reflected else a, f"__{'r' * reflected}{name}__")(bare(other))
        if plain is not False and name in ("truediv", "floordiv", "mod"):
            undefined_if(plain & (b == 0))
        is_product = not isinstance(b, Node) and b in (2, 3, 4)  # and so overflows as one does
        if plain is not False and name == "pow" and not is_product:
            undefined_if(plain & leaves_domain(result, a, b))
        return signal(result, plain)

    return method


class Signal(Node):
    """A node that knows whether it stands for a `plain` Python number or for one of NumPy's.

    They differ: where NumPy gives infinity and goes on, Python raises an error.
    """

    __slots__ = ("node", "plain")
    shape, ndim, size = (), 0, 1

    def __init__(self, node: Node, plain: Value) -> None:
        super().__init__(node.op, node.args, node.kind, node.data, node.depth, node.number)
        self.node, self.plain = node, plain

    def __neg__(self) -> Value:
        return signal(-self.node, self.plain)

    def __abs__(self) -> Value:
        return signal(abs(self.node), self.plain)

    def __invert__(self) -> Value:
        return -1 - self if self.plain else signal(~self.node)

    def __round__(self, digits: int | None = None) -> Value:
        if digits is None:
            return whole("rint", self)
        return signal(round(self.node, digits), self.plain)

    def __divmod__(self, other: Value) -> tuple[Value, Value]:
        return self // other, self % other

    def __bool__(self) -> bool:
        return bool(self.node)

    def __format__(self, _specification: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        if isinstance(graph := active(), Paths):
            graph.made_text = True
        return repr(self.node)

    def item(self) -> Value:
        return signal(self, plain=True)

    def clip(self: Any, *args: Any, **options: Any) -> Value:
        return np.clip(self, *args, **options)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(Signal, f"__{_name}__", _operator(_name))
    setattr(Signal, f"__r{_name}__", _operator(_name, reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Signal, f"__{_name}__", _operator(_name))


def real(value: Value) -> Value:
    return convert(bare(value), REAL)


def may_be_integer(value: Value) -> bool:
    """Whether a value is whole by the way that it is computed. The graph has only reals."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if not isinstance(value, Node):
            if not float(value).is_integer():
                return False
        elif value.number not in seen and value.kind is not BOOL and value.op not in _MAKE_WHOLE:
            if value.op not in _KEEP_WHOLE:
                return False
            seen.add(value.number)
            pending += value.args or [value.data]
    return True


def whole(rounding: str, value: Value) -> Value:
    """A value as a Python integer, which is never infinite, NaN or minus zero."""
    value = real(value)
    undefined_if(negate(is_finite(value)))
    rounded = apply(rounding, value)
    return signal(where(rounded == 0, 0.0, rounded), plain=True)
