"""Loops and branches, which keep a graph small however much work it stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fuzzyctl.compiler.buffers import Buffer, consume, is_buffer, load, size, storage, store, zeros
from fuzzyctl.compiler.graph import (
    BOOL,
    BUFFER,
    INT,
    REAL,
    TUPLE,
    Node,
    Value,
    active,
    ancestry,
    as_node,
    current,
    kind_of,
)
from fuzzyctl.compiler.trees import leaves, refill

UNROLLED = 9


@dataclass(frozen=True, eq=False)
class Loop:
    """The data of a `fold` node, whose arguments are the count, the initial values, and all
    that the body reads from outside. A count that is a truth value makes the loop a branch."""

    index: Node
    carries: tuple[Node, ...]
    results: tuple[Node, ...]
    done: Node | None

    @property
    def depth(self) -> int:
        return self.index.depth


def fold(
    body: Callable[[Value, Any], Any],
    count: Value,
    initial: Any,
    until: Callable[[Any], Value] | None = None,
) -> Any:
    """Repeat `carry = body(index, carry)` `count` times, or stop early once `until(carry)`.

    The carry is any nesting of tuples, lists and dicts of reals, truth values and buffers.
    """
    if active():
        return _record_loop(body, as_node(count), initial, until)
    carry = initial
    for index in range(int(count)):
        if until and until(carry):
            break
        carry = body(index, carry)
    return carry


def repeat(
    body: Callable[[Value, Any], Any], count: Value, initial: Any, unrolled: int = UNROLLED
) -> Any:
    """`fold`, written out in full if it has no more steps than `unrolled`."""
    if not isinstance(count, int) or count > unrolled:
        return fold(body, count, initial)
    for index in range(count):
        initial = body(index, initial)
    return initial


def when(condition: Value, compute: Callable[[Any], Any], otherwise: Any) -> Any:
    """`compute(otherwise) if condition else otherwise`, with no work unless it is needed."""
    if not isinstance(condition, Node):
        return compute(otherwise) if condition else otherwise
    return _record_loop(lambda _, carry: compute(carry), as_node(condition, BOOL), otherwise, None)


def copy(source: Buffer, target: Buffer | None = None, start: Value = 0) -> Buffer:
    """Fill `target`, or a new buffer that can be written, from `source[start:]`."""
    if target is None:
        target = zeros(size(source))
    return fold(lambda i, into: store(into, i, load(source, start + i)), size(target), target)


def _first_value(value: Value) -> Node:
    if is_buffer(value):
        return consume(value)
    return as_node(value, BOOL if kind_of(value) is BOOL else REAL)


def _record_loop(
    body: Callable[[Value, Any], Any], count: Node, initial: Any, until: Callable[..., Value] | None
) -> Any:
    graph = current()
    firsts = [_first_value(value) for value in leaves(initial)]
    floor, known, faults = graph.floor, len(graph.shared), len(graph.faults)
    graph.depth += 1
    if count.kind is BOOL:
        graph.floor = graph.depth
    try:
        index = graph.unique("index", (), INT)
        carries = tuple(graph.unique("carry", (), first.kind, first) for first in firsts)
        done = as_node(until(refill(initial, carries)), BOOL) if until else None
        returned = leaves(body(index, refill(initial, carries)))
        results = tuple(as_node(r, c.kind) for r, c in zip(returned, carries, strict=True))
    finally:
        for key in list(islice(reversed(graph.shared), len(graph.shared) - known)):
            if graph.shared[key].depth >= graph.depth:
                del graph.shared[key]
        graph.depth, graph.floor = graph.depth - 1, floor
    if len(graph.faults) > faults:
        raise RuntimeError("a loop's body must catch its own faults")
    for first, result in zip(firsts, results, strict=True):
        if first.kind is BUFFER and storage(first) is not storage(result):
            raise RuntimeError("a loop must return each buffer in the place where it took it")
    _, outside = ancestry(results if done is None else (*results, done), index.depth)
    loop = graph.unique(
        "fold", (count, *firsts, *outside), TUPLE, Loop(index, carries, results, done)
    )
    return refill(
        initial, [graph.unique("item", (loop,), c.kind, i) for i, c in enumerate(carries)]
    )
