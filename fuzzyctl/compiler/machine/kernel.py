"""The loop over rows that surrounds a graph's instructions.

It reads all that it works on from an array of 64-bit words: the flag to halt, the address and row
length of the results, the address of the constants, and then each argument's address, stride and
size.
"""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

from fuzzyctl.compiler.graph import Node, ancestry
from fuzzyctl.compiler.machine import native
from fuzzyctl.compiler.machine.assembly import Assembly, Operand, integer, real
from fuzzyctl.compiler.machine.emitter import JOB, SCRATCH, Emitter
from fuzzyctl.compiler.machine.memory import Memory

HALT, _RESULTS, _RESULTS_LENGTH, _POOL, _ARGUMENTS = range(5)
_SIGNATURE = "i64 @main(ptr %job, i64 %start, i64 %stop, ptr noalias %scratch, ptr %dispatch)"
_MAIN = ctypes.CFUNCTYPE(
    ctypes.c_int64,
    ctypes.c_void_p,
    ctypes.c_int64,
    ctypes.c_int64,
    ctypes.c_void_p,
    ctypes.c_void_p,
)


class Trace(NamedTuple):
    """Arguments are numbered: first the columns, then the tables, then the records."""

    columns: int
    tables: int
    outputs: Sequence[Node]
    written: Sequence[Node]
    fault: Node

    @property
    def roots(self) -> list[Node]:
        return [self.fault, *self.outputs, *self.written]


class Kernel:
    """`main` returns -1, or else the start of the first block of rows with a fault.

    The codes of that block's faults are then the first values of the scratch memory.
    """

    def __init__(self, trace: Trace, lanes: int, target: native.Target) -> None:
        self.trace, self.lanes = trace, lanes
        assembly, self.scratch_size = assemble(trace, lanes, target.fuses)
        self.code = native.Code(assembly, target)
        self.main = _MAIN(self.code.address)


class _Rows(NamedTuple):
    """An argument that has something for each row."""

    start: Operand
    stride: Operand
    size: Operand

    def at(self, code: Assembly, row: Operand) -> Operand:
        return code.offset(self.start, code.binary("mul", row, self.stride), "i8")


def assemble(trace: Trace, lanes: int, fuses: bool) -> tuple[str, int]:
    """The kernel's text, and how many reals of scratch memory it needs."""
    code = Assembly()

    def word(position: int, element: str = "i64") -> Operand:
        return code.read(code.offset(JOB, position), element)

    emitter = Emitter(code, trace.roots, lanes, fuses, word(_POOL, "ptr"))
    nodes = ancestry(trace.roots)[0]
    columns, records = {}, {}
    for node in [node for node in nodes if node.op == "argument"]:
        first = _ARGUMENTS + 3 * node.data
        argument = _Rows(word(first, "ptr"), word(first + 1), word(first + 2))
        if node.data < trace.columns:
            columns[node.number] = argument
        elif node.data < trace.columns + trace.tables:
            emitter.values[node.number] = Memory(code, [argument.start], argument.size)
        else:
            records[node.number] = argument
    emitter.emit(_same_in_every_row(nodes, {*columns, *records}))
    results, length = word(_RESULTS, "ptr"), word(_RESULTS_LENGTH)
    stop = Operand("%stop", "i64")
    last_row = code.binary("sub", stop, integer(1))
    before = code.block
    code.jump("test")

    code.begin("test")
    row, line = code.merge(Operand("%start", "i64"), before)
    more = code.binary("icmp slt", row, stop)
    code.branch(code.binary("icmp ule", more, emitter.halted()), "finished", "rows", rarely=True)

    code.begin("rows")
    emitter.values |= _read_columns(code, columns, row, last_row, lanes)
    for number, record in records.items():
        starts = [record.at(code, at) for at in _lane_rows(code, row, last_row, lanes)]
        emitter.values[number] = Memory(code, starts, record.size)
    emitter.emit(nodes)
    for position, output in enumerate(trace.outputs):
        at = code.binary("add", row, code.binary("mul", length, integer(position)))
        code.put(code.offset(results, at), emitter.in_lanes(output))
    fault = emitter.in_lanes(trace.fault)
    code.join(line, code.binary("add", row, integer(lanes)), code.block)
    code.branch(code.any(code.binary("fcmp une", fault, real(0.0))), "fault", "test", rarely=True)

    code.begin("fault")
    code.put(SCRATCH, fault)
    code.write(f"ret {row}")
    code.begin("finished")
    code.write("ret i64 -1")
    header = f"define {_SIGNATURE} nounwind {{\nentry:"
    return "\n".join([header, *code.lines, "}", *code.declarations.values()]), emitter.scratch_size


def _lane_rows(code: Assembly, row: Operand, last_row: Operand, lanes: int) -> list[Operand]:
    """Lanes past the end repeat the last row, and so read and write only what it does."""
    return [code.least(code.binary("add", row, integer(i)), last_row) for i in range(lanes)]


def _read_columns(
    code: Assembly, columns: dict[int, _Rows], row: Operand, last_row: Operand, lanes: int
) -> dict[int, Operand]:
    """A full block steps from lane to lane, which is quicker than finding each lane's row."""
    overhangs = code.binary("icmp sgt", code.binary("add", row, integer(lanes - 1)), last_row)
    code.branch(overhangs, "partial", "full", rarely=True)
    with code.scope():
        code.begin("full")
        usual = []
        for column in columns.values():
            places = [column.at(code, row)]
            while len(places) < lanes:
                places.append(code.offset(places[-1], column.stride, "i8"))
            usual.append(code.pack([code.read(place) for place in places]))
        code.jump("read")
    with code.scope():
        code.begin("partial")
        rows = _lane_rows(code, row, last_row, lanes)
        last = [code.pack([code.read(c.at(code, at)) for at in rows]) for c in columns.values()]
        code.jump("read")
    code.begin("read")
    values = {}
    for number, one, other in zip(columns, usual, last, strict=True):
        values[number], line = code.merge(one, "full")
        code.join(line, other, "partial")
    return values


def _same_in_every_row(nodes: Sequence[Node], varying: set[int]) -> list[Node]:
    for node in nodes:
        own = node.op in ("zeros", "fold", "callback")
        if own or any(arg.number in varying for arg in node.args):
            varying.add(node.number)
    return [node for node in nodes if node.number not in varying]
