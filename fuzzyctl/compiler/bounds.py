"""Bounds on a formula over many boxes at once, which no point of a box can break.

They are loose where a variable is used twice, and tighten as a box shrinks. A box that straddles
a `select`, or two rows of a table, gets the hull of both sides however small it is: cut it there.
"""

import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.faults import Fault
from fuzzyctl.compiler.graph import BOOL, BUFFER, INT, REAL, Graph, Node, ancestry, as_node
from fuzzyctl.compiler.intervals import ANYTHING, NOTHING, RULES, Interval, either, exactly, hull
from fuzzyctl.compiler.trees import leaves, refill

_ANY_INTEGER = Interval(np.float64(-(2.0**63)), np.float64(2.0**63))
_UNKNOWN = {REAL: ANYTHING, BUFFER: ANYTHING, BOOL: Interval(np.float64(0), np.float64(1))}
_BITWISE = ("and", "or", "xor", "shift_left", "shift_right")


class Enclosure(NamedTuple):
    """The function's results, and its faults, with an `Interval` of arrays for each value."""

    values: Any
    faults: list[Fault]


class Bounds:
    """`function(*inputs)`, traced once. It returns reals and truth values in any nesting.

    Loops are followed for `steps` steps in all, or for `seconds`. What a loop has not settled by
    then is unbounded, as is the result of a callback.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: int,
        steps: int = 20_000,
        seconds: float = math.inf,
    ) -> None:
        with Graph().recording() as graph:
            self._inputs = [graph.argument(slot) for slot in range(inputs)]
            self._shape = function(*self._inputs)
            self._faults: list[Fault] = graph.faults
            wanted = [*leaves(self._shape), *(fault.happens for fault in graph.faults)]
            self._roots = [as_node(value) for value in wanted]
        self._steps, self._seconds = steps, seconds
        self._plans: dict[Any, list[tuple[Node, list[int]]]] = {}
        self._tables: dict[int, _Table] = {}

    def over(self, lows: Any, highs: Any) -> Enclosure:
        """The bounds in each box. `lows` and `highs` are (inputs, boxes), ends included."""
        lows, highs = np.asarray(lows, dtype=float), np.asarray(highs, dtype=float)
        self._boxes, self._steps_left = lows.shape[1], self._steps
        self._deadline = time.monotonic() + self._seconds
        sides = zip(self._inputs, lows, highs, strict=True)
        with np.errstate(all="ignore"):
            results = self._block(self._roots, {x.number: Interval(a, b) for x, a, b in sides}, 0)
        spread = (Interval(*[np.broadcast_to(x, self._boxes) for x in each]) for each in results)
        values = refill(self._shape, spread)
        return Enclosure(values, [fault._replace(happens=next(spread)) for fault in self._faults])

    def _block(self, roots: Sequence[Node], values: dict[int, Any], depth: int) -> list[Any]:
        key = (depth, *[root.number for root in roots])
        if key not in self._plans:
            self._plans[key] = _plan(roots, depth)
        for node, finished in self._plans[key]:
            if node.number not in values:
                values[node.number] = self._bound(node, values)
            for number in finished:
                del values[number]
        return [values[root.number] for root in roots]

    def _bound(self, node: Node, values: dict[int, Any]) -> Any:
        args = [values[arg.number] for arg in node.args]
        match node.op:
            case "fold":
                return self._loop(node, args)
            case "item":
                return args[0][node.data]
            case "callback":
                return [ANYTHING] * node.data.results
            case "table":
                return self._tables.setdefault(node.number, _Table(node.data))
            case "zeros":
                return _filled(exactly(0.0), (max(node.data, 1), self._boxes))
            case "load":
                return _load(*args)
            case "load_row":
                start = _places(args[1], args[0].size - node.data + 1)
                return [args[0].between(*[end + i for end in start]) for i in range(node.data)]
            case "store":
                return _store(*args)
        return _integer(node, args) if node.kind is INT else _real_or_truth(node, args)

    def _loop(self, node: Node, args: list[Any]) -> list[Interval]:
        """The hull of the carries at each step where the loop may stop."""
        loop = node.data
        outside = {arg.number: value for arg, value in zip(node.args, args, strict=True)}
        count, carries = args[0], args[1 : 1 + len(loop.carries)]
        final, running, index = [NOTHING] * len(carries), np.True_, 0
        while True:
            given = outside | {c.number: x for c, x in zip(loop.carries, carries, strict=True)}
            given[loop.index.number] = exactly(index)
            may_stop, must_stop = (count.low < index + 1) | count.nan, count.high < index + 1
            if loop.done is not None:
                (done,) = self._block([loop.done], dict(given), loop.depth)
                may_stop, must_stop = may_stop | done.possibly, must_stop | done.certainly
            final = _joined(final, running & may_stop, carries)
            running = running & ~must_stop
            if not running.any():
                return final
            if self._steps_left <= 0 or time.monotonic() > self._deadline:
                unknown = [
                    _filled(_UNKNOWN[carry.kind], np.shape(value.low))
                    for carry, value in zip(loop.carries, carries, strict=True)
                ]
                return _joined(final, running, unknown)
            self._steps_left -= 1
            carries, index = self._block(loop.results, given, loop.depth), index + 1


def _plan(roots: Sequence[Node], depth: int) -> list[tuple[Node, list[int]]]:
    """Each node in order, with those that it is the last to read, to keep memory small."""
    nodes, needed, plan = ancestry(roots, depth)[0], {root.number for root in roots}, []
    for node in reversed(nodes):
        finished = {arg.number for arg in node.args} - needed
        needed |= finished
        plan.append((node, list(finished)))
    return plan[::-1]


def _real_or_truth(node: Node, args: list[Interval]) -> Interval:
    if node.op == "constant":
        return exactly(node.data)
    return args[0] if node.op == "convert" else RULES[node.op](*args)


def _integer(node: Node, args: list[Interval]) -> Interval:
    """Integers are bounded as reals, for as long as those are exact and nothing wraps round."""
    if node.op in _BITWISE:
        is_shortened = node.op == "shift_right" and np.all(args[1].low >= 1)
        return Interval(np.float64(0), 2.0 ** (64 - args[1].low)) if is_shortened else _ANY_INTEGER
    result = _real_or_truth(node, args)
    if node.op == "convert":
        result = hull(RULES["trunc"](result), either(result.nan, exactly(0.0), NOTHING))
    is_exact = (result.low > -(2.0**53)) & (result.high < 2.0**53)
    return either(is_exact, Interval(result.low, result.high), _ANY_INTEGER)


def _joined(final: list[Interval], where: Any, carries: list[Interval]) -> list[Interval]:
    if not where.any():
        return final
    return [hull(a, either(where, b, NOTHING)) for a, b in zip(final, carries, strict=True)]


def _filled(value: Interval, shape: tuple[int, ...]) -> Interval:
    return Interval(*[np.full(shape, part) for part in value])


class _Table:
    def __init__(self, values: np.ndarray) -> None:
        self.values, self.size = values, len(values)

    def between(self, first: Any, last: Any) -> Interval:
        """Any stretch of a table is the union of two whose length is a power of two."""
        level = np.frexp(last - first + 1)[1] - 1
        starts = (first, last + 1 - 2**level)
        return hull(*[Interval(*[part[level, at] for part in self._stretches]) for at in starts])

    @cached_property
    def _stretches(self) -> list[np.ndarray]:
        levels = [exactly(self.values)]
        for level in range(self.size.bit_length() - 1):
            following = Interval(*[np.roll(part, -(2**level)) for part in levels[-1]])
            levels.append(hull(levels[-1], following))
        return [np.stack(parts) for parts in zip(*levels, strict=True)]


def _places(index: Interval, size: int) -> list[Any]:
    """The first and the last place that an index can reach. NaN reaches the first of all."""
    ends = (np.where(index.nan, 0, index.low), index.high)
    return [np.clip(end, 0, size - 1).astype(int) for end in ends]


def _reached(buffer: Interval, first: Any, last: Any) -> tuple[slice, Any]:
    """The rows of a buffer, which is (size, boxes), that matter, and which each box reaches."""
    rows = slice(first.min(initial=len(buffer.low) - 1), last.max(initial=0) + 1)
    places = np.arange(rows.start, rows.stop)[:, np.newaxis]
    return rows, (first <= places) & (places <= last)


def _load(buffer: Interval | _Table, index: Interval) -> Interval:
    if isinstance(buffer, _Table):
        return buffer.between(*_places(index, buffer.size))
    rows, reached = _reached(buffer, *_places(index, len(buffer.low)))
    low, high, nan = either(reached, Interval(*[part[rows] for part in buffer]), NOTHING)
    return Interval(low.min(axis=0, initial=np.inf), high.max(axis=0, initial=-np.inf), nan.any(0))


def _store(buffer: Interval, index: Interval, value: Interval) -> Interval:
    """A store that may land in several places leaves each with its old value or the new."""
    first, last = _places(index, len(buffer.low))
    rows, reached = _reached(buffer, first, last)
    old = Interval(*[part[rows] for part in buffer])
    new = either(reached, either(first == last, value, hull(old, value)), old)
    for part, changed in zip(buffer, new, strict=True):
        part[rows] = changed
    return buffer
