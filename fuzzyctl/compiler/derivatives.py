"""Derivatives in reverse mode, recorded in the same trace as the formula.

`slopes` says what they are at corners, and `tape` how loops are run backwards.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from fuzzyctl.compiler.buffers import Buffer, add_at, load, size, storage, store, zeros
from fuzzyctl.compiler.graph import (
    BOOL,
    BUFFER,
    INT,
    REAL,
    TUPLE,
    Node,
    Value,
    ancestry,
    as_node,
    convert,
    current,
    kind_of,
)
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.slopes import is_zero, pull_back
from fuzzyctl.compiler.tape import Cursor, NotDifferentiable, Tape, Taped, Values, body_of
from fuzzyctl.compiler.trees import leaves, refill

__all__ = ["NotDifferentiable", "gradient", "jacobian", "value_and_gradient"]


def value_and_gradient(
    output: Value, wrt: Any, sizes: int | Sequence[int] = (), steps: int = 1000
) -> tuple[Value, Any]:
    """The output, and its derivatives by the real nodes and buffer nodes in `wrt`, nested alike.

    Use the value returned in place of `output`, and its loops run once and not twice.

    A buffer's gradient is a new buffer. `sizes` has the length of each buffer in `wrt` that is an
    argument of the program. `steps` bounds each loop that has an `until` or a traced count; in a
    row where one runs longer, the whole gradient is NaN.

    Raises `NotDifferentiable` if the output comes by way of a callback or a written record.
    """
    output, variables = as_node(output, REAL), leaves(wrt)
    if not all(isinstance(v, Node) and v.kind in (REAL, BUFFER) for v in variables):
        raise TypeError("derivatives are by real nodes and buffer nodes, not by plain numbers")
    tape = Tape(steps)
    lengths = iter([sizes] if isinstance(sizes, int) else sizes)
    for buffer in (variable for variable in variables if variable.kind is BUFFER):
        length = next(lengths, None) if storage(buffer).op == "argument" else size(buffer)
        if length is None:
            raise TypeError(f"`sizes` must give the length of {buffer}")
        tape.buffers[storage(buffer).number] = zeros(length)

    given = {variable.number for variable in variables}
    varying = _depending(ancestry([output])[0], given)
    nodes, values = _to_record_again(output, varying - given, given)
    adjoints = _Sweep(tape, values, varying).through(nodes, [(output, 1.0)])

    overrun = tape.overrun()
    gradients = [
        _spoilt_by(tape.buffers[storage(variable).number], overrun)
        if variable.kind is BUFFER
        else adjoints.get(variable.number, 0.0) + overrun
        for variable in variables
    ]
    return values[output.number], refill(wrt, gradients)


def gradient(output: Value, wrt: Any, sizes: int | Sequence[int] = (), steps: int = 1000) -> Any:
    """The derivatives alone. See `value_and_gradient`."""
    return value_and_gradient(output, wrt, sizes, steps)[1]


def jacobian(
    outputs: Iterable[Value], wrt: Any, sizes: int | Sequence[int] = (), steps: int = 1000
) -> list[Any]:
    """The gradient of each output."""
    return [gradient(output, wrt, sizes, steps) for output in outputs]


def _spoilt_by(buffer: Buffer, overrun: Value) -> Buffer:
    def spoil(whole: Buffer) -> Buffer:
        return fold(lambda index, into: store(into, index, overrun), size(whole), whole)

    return when(overrun != 0, spoil, buffer)


def _depending(nodes: Sequence[Node], sources: set[int]) -> set[int]:
    found = set(sources)
    for node in nodes:
        if any(arg.number in found for arg in node.args):
            found.add(node.number)
    return found


def _to_record_again(output: Node, varying: set[int], given: set[int]) -> tuple[list[Node], Values]:
    """What varies, with the making of any buffer that it needs and that is no longer there."""
    again: dict[int, Node] = {}
    kept: Values = {}
    pending = [output]
    while pending:
        node = pending.pop()
        gone = node.number in current().overwritten
        if gone and (node.op in ("argument", "carry") or node.number in given):
            raise NotDifferentiable("it reads a buffer that has been written since")
        if node.number in varying or gone or node.kind is TUPLE:
            if node.number not in again:
                again[node.number] = node
                pending.extend(node.args)
        else:
            plain = node.op in ("constant", "table") and node.number not in given
            kept[node.number] = node.data if plain else node
    return [again[number] for number in sorted(again)], kept


class _Sweep:
    """One pass back over the top level of a graph, or over one step of a loop.

    An adjoint is the derivative of the output by a node. A buffer's adjoint is a buffer, which
    the tape holds under the number of its storage.
    """

    def __init__(self, tape: Tape, values: Values, varying: set[int]) -> None:
        self.tape, self.values, self.varying = tape, values, varying
        self.adjoints: dict[int, Value] = {}
        self.items: dict[tuple[int, int], Value] = {}  # adjoints of what loops return

    def through(
        self,
        nodes: Sequence[Node],
        seeds: Iterable[tuple[Node, Value]],
        reader: Cursor | None = None,
    ) -> dict[int, Value]:
        taped = self.tape.run(nodes, self.values, self.varying, reader)
        for node in nodes:
            if node.op == "zeros":
                self.tape.buffers[node.number] = zeros(node.data)
        self._credit(seeds)
        for node in reversed(nodes):
            if node.number in taped:
                self._loop(node, taped[node.number])
            elif node.number in self.varying:
                self._operation(node)
        return self.adjoints

    def _credit(self, shares: Iterable[tuple[Node, Value]]) -> None:
        for node, share in shares:
            if node.kind is REAL and node.number in self.varying and not is_zero(share):
                self.adjoints[node.number] = self.adjoints.get(node.number, 0.0) + share

    def _operation(self, node: Node) -> None:
        adjoint, buffers = self.adjoints.get(node.number), self.tape.buffers
        args = [self.values[arg.number] for arg in node.args]
        if node.op == "store":
            key = storage(node).number
            self._credit([(node.args[2], load(buffers[key], args[1]))])
            buffers[key] = store(buffers[key], args[1], 0.0)
        elif adjoint is None or node.op == "convert":
            return
        elif node.op == "load":
            if node.args[0].number in self.varying:
                key = storage(node.args[0]).number
                buffers[key] = add_at(buffers[key], args[1], adjoint)
        elif node.op == "item":
            self.items[node.args[0].number, node.data] = adjoint
        else:
            shares = pull_back(node.op, adjoint, self.values[node.number], args)
            self._credit(zip(node.args, shares, strict=True))

    def _loop(self, node: Node, taped: Taped) -> None:
        loop, body = node.data, body_of(node.data)
        reals = [i for i, carry in enumerate(loop.carries) if carry.kind is REAL]
        outside = [arg for arg in node.args[1 + len(loop.carries) :] if arg.number in self.varying]
        varying = _depending(body, {n.number for n in (*loop.carries, *outside)})
        totals = [arg for arg in outside if arg.kind is REAL]
        is_branch = kind_of(taped.trips) is BOOL
        trips = taped.trips if is_branch else convert(taped.trips, INT)

        def step(back: Value, later: list[Value]) -> list[Value]:
            index = 0 if is_branch else trips - 1 - back
            values, reader = self.tape.rewind(node, taped, index, self.values)
            seeds = zip([*(loop.results[i] for i in reals), *totals], later, strict=True)
            adjoints = _Sweep(self.tape, values, varying).through(body, seeds, reader)
            earlier = [*(loop.carries[i] for i in reals), *totals]
            return [adjoints.get(each.number, 0.0) for each in earlier]

        last = [self.items.get((node.number, i), 0.0) for i in reals] + [0.0] * len(totals)
        first = self.tape.repeat(step, trips, last)
        self._credit(zip([*(node.args[1 + i] for i in reals), *totals], first, strict=True))
