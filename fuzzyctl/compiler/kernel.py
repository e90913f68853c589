"""The loop over rows that surrounds a graph's instructions, and how it is called.

A job is an array of 64-bit words: the flag to halt, the count of rows, the address and row
length of the results, the address of the constants, and then each argument's address, stride
and size.
"""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyctl.compiler import native
from fuzzyctl.compiler.assembly import Assembly, Operand, integer, real
from fuzzyctl.compiler.emitter import JOB, SCRATCH, Emitter
from fuzzyctl.compiler.graph import Node, ancestry
from fuzzyctl.compiler.memory import Memory

HALT, _ROWS, _RESULTS, _RESULTS_LENGTH, _POOL, _ARGUMENTS = range(6)
_CACHE_LINE = 64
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


class Kernel:
    """Machine code that returns -1, or the start of the first block of rows with a fault."""

    def __init__(self, trace: Trace, lanes: int) -> None:
        target = native.host()
        self.lanes, self._tables = lanes, trace.tables
        assembly, emitter = assemble(trace, lanes, target.fuses)
        self.callbacks = emitter.callbacks
        self.code = native.compile_assembly(assembly, target)
        self._main = _MAIN(self.code.address)
        self._pool = np.concatenate([*emitter.data, [0.0]], dtype=float)
        self._pool_address = address(self._pool)
        self.scratch_size = emitter.scratch_size

    def job(
        self,
        rows: int,
        results: np.ndarray,
        columns: np.ndarray | Sequence[np.ndarray],
        buffers: Sequence[np.ndarray],
    ) -> ctypes.Array:
        """The words that describe some arrays, which the caller must keep alive."""
        words = [0, rows, address(results), results.shape[1], self._pool_address]
        if isinstance(columns, np.ndarray):
            _check(columns, columns.ndim == 2 and columns.shape[1] >= rows)
            start, (between, stride) = address(columns), columns.strides
            for position in range(len(columns)):
                words += (start + position * between, stride, rows)
        else:
            for column in columns:
                _check(column, column.ndim == 1 and len(column) >= rows)
                words += (address(column), column.strides[0], rows)
        for position, buffer in enumerate(buffers):
            shaped = buffer.shape[:-1] == (() if position < self._tables else (rows,))
            size = buffer.shape[-1]
            _check(buffer, shaped and size > 0 and (size == 1 or buffer.strides[-1] == 8))
            words += (address(buffer), buffer.strides[0], size)
        return (ctypes.c_int64 * len(words))(*words)

    def run(
        self, job: ctypes.Array, start: int, stop: int, dispatch: object = None
    ) -> tuple[int, int] | None:
        """Run some rows, without the GIL. Gives the first row with a fault, and its code."""
        scratch = np.empty(self.scratch_size + _CACHE_LINE // 8)
        unaligned = address(scratch)
        padding = -unaligned % _CACHE_LINE
        block = self._main(job, start, stop, unaligned + padding, dispatch)
        if block < 0:
            return None
        codes = scratch[padding // 8 :][: self.lanes]
        lane = int(np.flatnonzero(codes)[0])
        return block + lane, int(codes[lane])


def address(array: np.ndarray) -> int:
    return array.ctypes.data


def _check(array: np.ndarray, fits: bool) -> None:
    if not fits or array.dtype != float:
        raise TypeError(f"a program cannot take this {array.dtype} array of shape {array.shape}")


def assemble(trace: Trace, lanes: int, fuses: bool) -> tuple[str, Emitter]:
    code = Assembly()

    def word(position: int, element: str = "i64") -> Operand:
        return code.read(code.offset(JOB, position), element)

    emitter = Emitter(code, lanes, fuses, word(_POOL, "ptr"))
    nodes = ancestry([trace.fault, *trace.outputs, *trace.written])[0]
    places = {}
    for node in nodes:
        if node.op == "argument":
            at = _ARGUMENTS + 3 * node.data
            start, stride, size = word(at, "ptr"), word(at + 1), word(at + 2)
            if trace.columns <= node.data < trace.columns + trace.tables:
                emitter.values[node.number] = Memory(code, [start], size)
            else:
                places[node.number] = node.data < trace.columns, start, stride, size
    emitter.emit(_same_in_every_row(nodes, set(places)))
    results, length = word(_RESULTS, "ptr"), word(_RESULTS_LENGTH)
    last_row = code.binary("sub", word(_ROWS), integer(1))
    before = code.block
    code.jump("test")

    code.begin("test")
    row, line = code.merge(Operand("%start", "i64"), before)
    more = code.binary("icmp slt", row, Operand("%stop", "i64"))
    code.branch(code.binary("icmp ugt", more, emitter.halted()), "rows", "finished")

    code.begin("rows")
    # Lanes past the end repeat the last row, and so read and write only what it does.
    rows = [code.least(code.binary("add", row, integer(i)), last_row) for i in range(lanes)]
    for number, (is_column, start, stride, size) in places.items():
        starts = [code.offset(start, code.binary("mul", at, stride), "i8") for at in rows]
        emitter.values[number] = (
            code.pack([code.read(at) for at in starts]) if is_column else Memory(code, starts, size)
        )
    emitter.emit(nodes)
    for position, output in enumerate(trace.outputs):
        at = code.binary("add", row, code.binary("mul", length, integer(position)))
        code.put(code.offset(results, at), emitter.in_lanes(output))
    fault = emitter.in_lanes(trace.fault)
    code.join(line, code.binary("add", row, integer(lanes)), code.block)
    code.branch(code.any(code.binary("fcmp une", fault, real(0.0))), "fault", "test")

    code.begin("fault")
    code.put(SCRATCH, fault)
    code.write(f"ret {row}")
    code.begin("finished")
    code.write("ret i64 -1")
    header = f"define {_SIGNATURE} nounwind {{\nentry:"
    return "\n".join([header, *code.lines, "}", *code.declarations.values()]), emitter


def _same_in_every_row(nodes: Sequence[Node], varying: set[int]) -> list[Node]:
    for node in nodes:
        own = node.op in ("zeros", "fold", "callback")
        if own or any(arg.number in varying for arg in node.args):
            varying.add(node.number)
    return [node for node in nodes if node.number not in varying]
