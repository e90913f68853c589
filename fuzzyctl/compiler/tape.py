"""The forward half of reverse mode: run loops so that each step can be run again later.

A taped loop notes its carries at the start of each step, and whatever the step loads from buffers
that will have changed. The rest of a step, inner loops included, is computed again when it is
needed, so the tapes of nested loops add up and do not multiply.
"""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from fuzzyctl.compiler.buffers import Buffer, add_at, load, storage, store, zeros
from fuzzyctl.compiler.graph import (
    BOOL,
    BUFFER,
    INT,
    Node,
    Value,
    ancestry,
    apply,
    convert,
    current,
    kind_of,
)
from fuzzyctl.compiler.loops import Loop, fold, when
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.replay import STRUCTURAL, replay
from fuzzyctl.errors import FuzzyctlError

_MOST_CELLS = 2**24
_TAPE = 0  # its key among the buffers; no node has this number

#: By node number. A buffer whose loads come from the tape is None.
Values = dict[int, Any]


class NotDifferentiable(FuzzyctlError):
    """No derivative can be had from this graph. A method that needs none may still work."""


class Cursor(NamedTuple):
    """A step of a taped loop, or of a loop inside it. Each noted node has a column of cells."""

    columns: dict[int, int]
    changing: set[int]  # the storages whose loads are noted
    row: Value = 0
    rows: int = 1

    def inside(self, index: Value, bound: int) -> "Cursor":
        return self._replace(row=self.row * bound + index, rows=self.rows * bound)


class Taped(NamedTuple):
    cursor: Cursor
    trips: Value


def body_of(loop: Loop) -> list[Node]:
    nodes, _ = ancestry(loop.results, loop.depth)
    return [node for node in nodes if node.op not in ("index", "carry")]


class Tape:
    """One buffer for all the loops of a gradient. Its first cell turns NaN if any overruns."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self._cells = zeros(1)
        #: The newest version of each buffer that every loop has to carry.
        self.buffers: dict[int, Buffer] = {_TAPE: self._cells}
        self._may_overrun = False

    def overrun(self) -> Value:
        """NaN if a loop took more steps than there was room for, else zero."""
        return load(self.buffers[_TAPE], 0) if self._may_overrun else 0.0

    def repeat(
        self,
        body: Callable[[Value, Any], Any],
        count: Value,
        initial: Any,
        until: Callable[[Any], Value] | None = None,
    ) -> Any:
        """`fold`, or `when` if the count is a truth value, that takes `buffers` along."""
        keys = list(self.buffers)

        def step(index: Value, carry: Any) -> Any:
            inner, self.buffers = carry[0], dict(carry[1])
            return body(index, inner), {key: self.buffers[key] for key in keys}

        start = (initial, self.buffers)
        if kind_of(count) is BOOL:
            final, self.buffers = when(count, lambda carry: step(0, carry), start)
        else:
            final, self.buffers = fold(step, count, start, until and (lambda c: until(c[0])))
        return final

    def run(
        self,
        nodes: Sequence[Node],
        values: Values,
        to_tape: Container[int] = (),
        reader: Cursor | None = None,
        writer: Cursor | None = None,
    ) -> dict[int, Taped]:
        """Record the nodes again, into `values`, and tape the loops that `to_tape` names."""
        taped = {}
        for node in nodes:
            args = [values[arg.number] for arg in node.args]
            if node.op == "callback":
                raise NotDifferentiable("a function that runs in Python has no derivative")
            if node.op != "fold":
                value = self._compute(node, args, reader)
                if writer and node.op == "load" and storage(node.args[0]).number in writer.changing:
                    self._write(writer, node, value)
            elif node.number in to_tape:
                cursor = Cursor({}, _changing(node, values))
                value, trips = self._run_loop(node, values, reader, cursor, is_taped=True)
                taped[node.number] = Taped(cursor, trips)
            else:
                value, trips = self._run_loop(node, values, reader, writer, is_taped=False)
                if writer and node.data.done is not None:
                    self._write(writer, node, trips)
            values[node.number] = value
        return taped

    def rewind(
        self, node: Node, taped: Taped, index: Value, outer: Values
    ) -> tuple[Values, Cursor]:
        """What a taped loop's body could see as one of its steps began."""
        loop, cursor = node.data, taped.cursor.inside(index, self._bound(node))
        values = {loop.index.number: index}
        for arg in node.args:
            changed = arg.kind is BUFFER and storage(arg).number in cursor.changing
            values[arg.number] = None if changed else outer[arg.number]
        for carry in loop.carries:
            values[carry.number] = (
                None if carry.kind is BUFFER else convert(self._read(cursor, carry), carry.kind)
            )
        return values, cursor

    def _compute(self, node: Node, args: list[Any], reader: Cursor | None) -> Value:
        if reader and node.op in ("load", "store") and args[0] is None:
            return self._read(reader, node) if node.op == "load" else None
        if node.op in STRUCTURAL:
            return STRUCTURAL[node.op](node.data, *args)
        return apply(node.op, *args)

    def _run_loop(
        self,
        node: Node,
        outer: Values,
        reader: Cursor | None,
        writer: Cursor | None,
        is_taped: bool,
    ) -> tuple[list[Value], Value]:
        """The final carries, and the number of steps taken."""
        loop, bound = node.data, self._bound(node)
        count, *initial = [outer[arg.number] for arg in node.args[: 1 + len(loop.carries)]]
        seen = {arg.number: outer[arg.number] for arg in node.args}
        fits = kind_of(count) is BOOL or (not isinstance(count, Node) and count <= bound)

        def given(carry: Sequence[Value]) -> Values:
            return seen | {c.number: value for c, value in zip(loop.carries, carry, strict=True)}

        def step(index: Value, state: Any) -> Any:
            values = given(state[0]) | {loop.index.number: index}
            reading, writing = (
                cursor and cursor.inside(index, bound) for cursor in (reader, writer)
            )
            cells = self._cells.data
            if writing and is_taped:
                for carry in loop.carries:
                    if carry.kind is not BUFFER:
                        self._write(writing, carry, values[carry.number])
            self.run(body_of(loop), values, (), reading, writing)
            if self._cells.data > cells and not fits:
                self._flag(index >= bound)
            return [values[result.number] for result in loop.results], state[1] + 1.0

        def done(state: Any) -> Value:
            return replay([loop.done], given(state[0]), loop.depth)[0]

        if loop.done is None:
            final, _ = self.repeat(step, count, (initial, 0.0))
            return final, count
        if reader:  # the test may read buffers that have changed
            trips = self._read(reader, node)
            return self.repeat(step, trips, (initial, 0.0))[0], trips
        return self.repeat(step, count, (initial, 0.0), done)

    def _bound(self, node: Node) -> int:
        count = node.args[0]
        if count.kind is BOOL:
            return 1
        if count.op != "constant":
            return self.steps
        return max(1, int(count.data if node.data.done is None else min(count.data, self.steps)))

    def _write(self, cursor: Cursor, node: Node, value: Value) -> None:
        cursor.columns[node.number] = self._cells.data
        self._cells.data += cursor.rows  # the buffer grows while it is traced
        if self._cells.data > _MOST_CELLS:
            raise NotDifferentiable(f"its loops would need a tape of over {_MOST_CELLS:,} values")
        self.buffers[_TAPE] = store(self.buffers[_TAPE], _cell(cursor, node), value)

    def _read(self, cursor: Cursor, node: Node) -> Value:
        return load(self.buffers[_TAPE], _cell(cursor, node))

    def _flag(self, overran: Value) -> None:
        self._may_overrun = True
        self.buffers[_TAPE] = add_at(self.buffers[_TAPE], 0, where(overran, math.nan, 0.0))


def _cell(cursor: Cursor, node: Node) -> Value:
    return convert(cursor.row, INT) + cursor.columns[node.number]


def _changing(loop: Node, values: Values) -> set[int]:
    """The storages that a loop uses, and that will not be as it found them."""
    overwritten = current().overwritten
    return {
        storage(arg).number
        for arg in loop.args
        if arg.kind is BUFFER and (arg.number in overwritten or values[arg.number] is None)
    }
