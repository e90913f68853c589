"""Run a recorded graph again: on numbers to evaluate it, or on nodes to copy or rewrite it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fuzzyctl.compiler import buffers
from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.graph import BOOL, Node, Value, ancestry, apply, convert
from fuzzyctl.compiler.loops import Loop, fold, when

Rewrites = Mapping[str, Callable[..., Value]]

#: How to redo each operation that `apply` does not know, given its data and operands.
STRUCTURAL: dict[str, Callable[..., Value]] = {
    "constant": lambda value: value,
    "table": lambda table: table,
    "zeros": buffers.zeros,
    "convert": lambda kind, value: convert(value, kind),
    "item": lambda position, values: values[position],
    "size": lambda _, buffer: buffers.size(buffer),
    "load": lambda _, *args: buffers.load(*args),
    "load_row": lambda width, table, start: buffers.load_row(table, start, width),
    "store": lambda _, *args: buffers.store(*args),
    "callback": lambda call, only_if, *args: call_python(
        call.function, args, call.results, only_if, call.rare
    ),
}


def replay(
    roots: Sequence[Node],
    values: dict[int, Any],
    depth: int = 0,
    rewrites: Rewrites | None = None,
) -> list[Value]:
    """The values of the roots, given in `values`, by node number, those of their arguments.

    Nodes above `depth` must be given too. `values` gains every node that is computed.
    `rewrites` replaces operations by formulas.
    """
    rewrites = rewrites or {}
    for node in ancestry(roots, depth)[0]:
        if node.number in values:
            continue
        args = [values[arg.number] for arg in node.args]
        if node.op == "fold":
            value = _replay_loop(node.data, args, values, rewrites)
        elif node.op in STRUCTURAL:
            value = STRUCTURAL[node.op](node.data, *args)
        elif node.op in rewrites and any(isinstance(arg, Node) for arg in args):
            value = rewrites[node.op](*args)
        else:
            value = apply(node.op, *args)
        values[node.number] = value
    return [values[root.number] for root in roots]


def _replay_loop(loop: Loop, args: list[Value], outer: dict[int, Any], rewrites: Rewrites) -> Any:
    def inside(roots: Sequence[Node], carry: Sequence[Value], index: Value = 0) -> list[Value]:
        given = {node.number: value for node, value in zip(loop.carries, carry, strict=True)}
        return replay(roots, {**outer, **given, loop.index.number: index}, loop.depth, rewrites)

    count, initial, done = args[0], args[1 : 1 + len(loop.carries)], loop.done
    if isinstance(count, Node) and count.kind is BOOL:
        return when(count, lambda carry: inside(loop.results, carry), initial)
    until = None if done is None else lambda carry: inside([done], carry)[0]
    return fold(lambda index, carry: inside(loop.results, carry, index), count, initial, until)
