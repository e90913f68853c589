"""Arrays of reals that are read and written at computed places.

Outside a trace a buffer is a flat NumPy array. Inside, such an array is a constant table, and
`zeros` makes a buffer that can be written. `store` uses up its buffer and returns
the next version, so that the write can happen in place.

An index is an integer or a whole real, and is clamped to the buffer: no access is out of bounds.
"""

from collections.abc import Sequence

import numpy as np

from fuzzyctl.compiler.graph import (
    BUFFER,
    INT,
    REAL,
    TUPLE,
    Node,
    Value,
    active,
    as_node,
    current,
)
from fuzzyctl.compiler.ops import where

#: A flat array, or a node that stands for one.
Buffer = Value


def is_buffer(value: Value) -> bool:
    return value.kind is BUFFER if isinstance(value, Node) else np.ndim(value) > 0


def storage(buffer: Node) -> Node:
    """The table, argument or `zeros` of which a buffer is a version."""
    while buffer.op not in ("table", "argument", "zeros"):
        if buffer.op == "item":
            buffer = buffer.args[0].args[1 + buffer.data]
        else:
            buffer = buffer.data if buffer.op == "carry" else buffer.args[0]
    return buffer


def as_buffer(buffer: Buffer) -> Node:
    graph = current()
    if isinstance(buffer, Node):
        if buffer.number in graph.overwritten:
            raise RuntimeError(f"{buffer} is used after it was overwritten")
        return buffer
    key = ("table", id(buffer))  # the node keeps the array, and so its id, alive
    if key not in graph.shared:
        graph.shared[key] = graph.unique("table", (), BUFFER, buffer, depth=0)
    return graph.shared[key]


def consume(buffer: Buffer) -> Node:
    """Take a buffer to write in it. Nothing may read this version again."""
    node = as_buffer(buffer)
    if storage(node).op == "table" or node.depth < current().depth:
        raise RuntimeError(f"{node} is read-only here: a loop writes only what it carries")
    current().overwritten.add(node.number)
    return node


def zeros(count: int) -> Buffer:
    graph = active()
    return graph.unique("zeros", (), BUFFER, count) if graph else np.zeros(count)


def size(buffer: Buffer) -> Value:
    """How many values a buffer holds. An argument's size is known only when the code runs."""
    if not isinstance(buffer, Node):
        return len(buffer)
    root = storage(buffer)
    if root.op == "argument":
        return current().node("size", (root,), INT)
    return root.data if root.op == "zeros" else len(root.data)


def _clamp(index: float, last: int) -> int:
    return int(min(index, last)) if index > 0 else 0


def load(buffer: Buffer | Sequence[Value], index: Value) -> Value:
    """The value at an index. A short tuple or list of values will also do as the buffer."""
    if not isinstance(buffer, Node) and not isinstance(index, Node):
        value = buffer[_clamp(index, len(buffer) - 1)]
        return float(value) if isinstance(buffer, np.ndarray) else value
    if isinstance(buffer, tuple | list):
        value = buffer[0]
        for position, candidate in enumerate(buffer[1:], start=1):
            value = where(index >= position, candidate, value)
        return value
    return current().node("load", (as_buffer(buffer), as_node(index)), REAL)


def load_row(table: Buffer, start: Value, width: int) -> list[Value]:
    """`width` neighbouring values. From a constant table, this is faster than a `load` of each."""
    constant = not isinstance(table, Node) or table.op == "table"
    if not constant or not isinstance(start, Node) or not 1 < width <= size(table):
        return [load(table, start + offset) for offset in range(width)]
    graph = current()
    row = graph.node("load_row", (as_buffer(table), start), TUPLE, width)
    return [graph.node("item", (row,), REAL, offset) for offset in range(width)]


def store(buffer: Buffer, index: Value, value: Value) -> Buffer:
    if not isinstance(buffer, Node) and not active():
        buffer[_clamp(index, len(buffer) - 1)] = value
        return buffer
    operands = (consume(buffer), as_node(index), as_node(value, REAL))
    return current().unique("store", operands, BUFFER)


def buffer_of(values: Sequence[Value], size: int = 0) -> Buffer:
    """A buffer that starts with some values. A greater `size` leaves room after them."""
    buffer = zeros(size or len(values))
    for index, value in enumerate(values):
        buffer = store(buffer, index, value)
    return buffer


def add_at(buffer: Buffer, index: Value, amount: Value) -> Buffer:
    return store(buffer, index, load(buffer, index) + amount)
