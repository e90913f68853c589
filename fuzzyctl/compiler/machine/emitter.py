"""The nodes of a graph as LLVM instructions, with one lane for each row.

What is the same in every row stays scalar. Where lanes part ways in a loop, all go on under a
mask until the last is done.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from fuzzyctl.compiler.callbacks import Callback
from fuzzyctl.compiler.graph import BOOL, BUFFER, INT, REAL, Kind, Node, ancestry
from fuzzyctl.compiler.loops import Loop
from fuzzyctl.compiler.machine.assembly import Assembly, Operand, integer, real, suffix, truth
from fuzzyctl.compiler.machine.extents import Extents
from fuzzyctl.compiler.machine.memory import Memory
from fuzzyctl.compiler.outline import all_nodes

#: The parameters of a kernel that nodes use. The first word of the job is the flag to halt.
JOB, SCRATCH, DISPATCH = (Operand(name, "ptr") for name in ("%job", "%scratch", "%dispatch"))

_INSTRUCTIONS = {  # on reals, and on integers or truth values
    "add": ("fadd", "add"),
    "subtract": ("fsub", "sub"),
    "multiply": ("fmul", "mul"),
    "divide": ("fdiv", ""),
    "less": ("fcmp olt", "icmp slt"),
    "less_equal": ("fcmp ole", "icmp sle"),
    "equal": ("fcmp oeq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne"),
    "and": ("", "and"),
    "or": ("", "or"),
    "xor": ("", "xor"),
    "shift_left": ("", "shl"),
    "shift_right": ("", "lshr"),
}
_INTRINSICS = {"absolute": "fabs"} | {
    name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")
}
_LITERALS: dict[Kind, Callable[[Any], Operand]] = {REAL: real, INT: integer, BOOL: truth}
_SHORT_LOOP = 1000


class Emitter:
    def __init__(
        self, code: Assembly, roots: Sequence[Node], lanes: int, fuses: bool, pool: Operand
    ) -> None:
        self.code, self.lanes, self.fuses, self.pool = code, lanes, fuses, pool
        #: By node number: an operand, a `Memory`, or a list of those.
        self.values: dict[int, Any] = {}
        self.scratch_size = lanes  # the first places are for the codes of faults, and as a sink
        self._mask: Operand | None = None
        self._extents = Extents()
        self._lasting = _lasting_carries(roots)

    def emit(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.number not in self.values and node.op not in ("constant", "pooled"):
                self.values[node.number] = self._emit(node)
                self._extents.of(node)  # in order, so that a long sum needs no deep recursion

    def value(self, node: Node) -> Any:
        if node.op == "constant":
            return _LITERALS[node.kind](node.data)
        if node.op == "pooled":  # read where it is used, since registers are few
            address = self.code.offset(self.pool, node.data.start)
            return self.code.pure(f"load double, {address}, !invariant.load !{{}}", "double")
        return self.values[node.number]

    def in_lanes(self, node: Node) -> Any:
        value = self.value(node)
        return value if node.kind is BUFFER else self.code.spread(value, self.lanes)

    def halted(self) -> Operand:
        flag = self.code.effect(f"load volatile i64, {JOB}", "i64")
        return self.code.binary("icmp ne", flag, integer(0))

    def _emit(self, node: Node) -> Any:
        code, op = self.code, node.op
        if op == "fold":
            return self._branch(node) if node.args[0].kind is BOOL else self._loop(node)
        args = [self.value(arg) for arg in node.args]
        if op in _INSTRUCTIONS:
            return code.binary(_INSTRUCTIONS[op][node.args[0].kind is not REAL], *args)
        if op in _INTRINSICS:
            return code.intrinsic(_INTRINSICS[op], *args)
        match op:
            case "select":
                return code.select(*args)
            case "minimum":
                return code.least(*args)
            case "maximum":
                return code.greatest(*args)
            case "negative":
                return code.pure(f"fneg {args[0]}", "double", args[0].width)
            case "multiply_add" if self.fuses:
                return code.intrinsic("fma", *args)
            case "multiply_add":
                return code.binary("fadd", code.binary("fmul", *args[:2]), args[2])
            case "convert":
                return self._convert(args[0], node.args[0].kind, node.kind)
            case "reinterpret":
                return code.cast("bitcast", args[0], "double" if node.kind is REAL else "i64")
            case "libm":
                return self._libm(node.data, args)
            case "item":
                return args[0][node.data]
            case "table":
                start = code.offset(self.pool, node.data.start)
                return Memory(code, [start], integer(len(node.data)))
            case "zeros":
                return self._zeros(max(node.data, 1))
            case "size":
                return args[0].size
            case "load":
                return self._reached(node).load(args[1])
            case "load_row":
                return self._reached(node, node.data).load_row(args[1], node.data)
            case "store":
                self._reached(node).store(args[1], args[2], self._mask, SCRATCH)
                return args[0]
            case "callback":
                return self._callback(node.data, args[0], args[1:])
        raise NotImplementedError(op)

    def _reached(self, access: Node, width: int = 1) -> Memory:
        """The buffer of a load or store, with no clamp if the index cannot leave it."""
        memory, size = self.value(access.args[0]), self.value(access.args[0]).size.text
        inside = size.isdecimal() and self._extents.within(access.args[1], int(size) - width + 1)
        return replace(memory, clamps=False) if inside else memory

    def _convert(self, value: Operand, before: Kind, after: Kind) -> Operand:
        code, element = self.code, "double" if after is REAL else "i64"
        if before is BOOL:
            number = real if element == "double" else integer
            return code.select(value, number(1), number(0))
        if element == "double":
            return code.cast("sitofp", value, element)
        result = value._replace(element=element)
        return code.call(f"llvm.fptosi.sat.{suffix(result)}.{suffix(value)}", result, value)

    def _libm(self, function: str, args: Sequence[Operand]) -> Operand:
        code = self.code
        lanes = [[code.lane(arg, i) for arg in args] for i in range(max(a.width for a in args))]
        return code.pack([code.call(function, scalars[0], *scalars) for scalars in lanes])

    def _reserve(self, size: int) -> Operand:
        start = self.code.offset(SCRATCH, self.scratch_size)
        self.scratch_size += size * self.lanes
        return start

    def _zeros(self, size: int) -> Memory:
        code, start = self.code, self._reserve(size)
        code.declarations["memset"] = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"
        code.write(
            f"call void @llvm.memset.p0.i64({start}, i8 0, i64 {size * self.lanes * 8}, i1 0)"
        )
        starts = [code.offset(start, lane) for lane in range(self.lanes)]
        return Memory(code, starts, integer(size), interleaved=True)

    def _callback(self, call: Callback, only_if: Operand, inputs: list[Operand]) -> list[Operand]:
        code, lanes = self.code, self.lanes
        length = max(1 + call.inputs, call.results)
        start = self._reserve(length)
        places = [code.offset(start, i * lanes) for i in range(length)]
        wanted = self._within_mask(code.binary("and", only_if, code.negate(self.halted())))
        calling, after = code.name(), code.name()
        code.branch(code.any(wanted), calling, after, rarely=call.rare)
        with code.scope():
            code.begin(calling)
            number = code.select(wanted, real(call.function), real(-1))
            for place, value in zip(places, [number, *inputs], strict=False):
                code.put(place, code.spread(value, lanes))
            code.write(f"call void {DISPATCH.text}({start})")
            code.jump(after)
        code.begin(after)
        answers = [code.read(place, width=lanes) for place in places[: call.results]]
        return [code.select(wanted, answer, real(math.nan)) for answer in answers]

    def _within_mask(self, condition: Operand) -> Operand:
        return self.code.binary("and", condition, self._mask) if self._mask else condition

    def _body(self, loop: Loop, active: Operand) -> list[Any]:
        """The next value of each carry. Lanes that are not active keep those that last."""
        outer, masked = self._mask, active.width > 1
        if masked:
            self._mask = active
        self.emit(ancestry(loop.results, loop.depth)[0])
        self._mask = outer
        return [
            self.code.select(active, self.value(result), self.value(carry))
            if masked and carry.number in self._lasting and result is not carry
            else self.in_lanes(result)
            for carry, result in zip(loop.carries, loop.results, strict=True)
        ]

    def _branch(self, node: Node) -> list[Any]:
        code, loop = self.code, node.data
        firsts = [self.in_lanes(first) for first in node.args[1 : 1 + len(loop.carries)]]
        self.values |= {c.number: first for c, first in zip(loop.carries, firsts, strict=True)}
        self.values[loop.index.number] = integer(0)
        active = self._within_mask(self.value(node.args[0]))
        before, body, after = code.block, code.name(), code.name()
        code.branch(code.any(active), body, after, rarely=True)
        with code.scope():
            code.begin(body)
            results = self._body(loop, active)
            code.jump(after)
        last = code.block
        code.begin(after)
        merged, lines = self._merge(firsts, before)
        self._join(lines, results, last)
        return merged

    def _loop(self, node: Node) -> list[Any]:
        code, loop = self.code, node.data
        count = self.value(node.args[0])
        self._extents.enter(loop.index, node.args[0])
        firsts = [self.in_lanes(first) for first in node.args[1 : 1 + len(loop.carries)]]
        before, test, body, after = code.block, code.name(), code.name(), code.name()
        code.jump(test)
        code.begin(test)
        (index, *carries), lines = self._merge([integer(0), *firsts], before)
        self.values |= {c.number: value for c, value in zip(loop.carries, carries, strict=True)}
        self.values[loop.index.number] = index
        following = code.binary("add", index, integer(1))
        if count.element == "double":
            active = code.binary("fcmp ole", code.cast("sitofp", following, "double"), count)
        else:
            active = code.binary("icmp sle", following, count)
        if loop.done is not None:
            self.emit(ancestry([loop.done], loop.depth)[0])
            active = code.binary("and", active, code.negate(self.value(loop.done)))
        if active.width > 1:
            active = self._within_mask(active)
        goes_on = code.any(active)
        if not self._extents.within(loop.index, _SHORT_LOOP):
            goes_on = code.select(self.halted(), truth(False), goes_on)
        code.branch(goes_on, body, after)
        with code.scope():
            code.begin(body)
            results = self._body(loop, active)
            self._join(lines, [following, *results], code.block)
            code.jump(test)
        code.begin(after)
        return carries

    def _merge(self, firsts: list[Any], block: str) -> tuple[list[Any], dict[int, int]]:
        """Phi nodes for the values that are not buffers, and the line of each by its position."""
        merged, lines = list(firsts), {}
        for position, first in enumerate(firsts):
            if isinstance(first, Operand):
                merged[position], lines[position] = self.code.merge(first, block)
        return merged, lines

    def _join(self, lines: dict[int, int], results: list[Any], block: str) -> None:
        for position, line in lines.items():
            self.code.join(line, results[position], block)


def _lasting_carries(roots: Sequence[Node]) -> set[int]:
    """The carries whose values still matter in a lane that has left their loop."""
    lasting = []
    for node in all_nodes(roots):
        if node.op == "item" and node.args[0].op == "fold":
            lasting.append(node.args[0].data.carries[node.data])
        elif node.op == "fold" and node.data.done is not None:
            lasting += ancestry([node.data.done], node.data.depth)[0]
    return {node.number for node in lasting if node.kind is not BUFFER}
