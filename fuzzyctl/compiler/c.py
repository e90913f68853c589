"""A graph as the body of a C99 function that needs only `math.h`, and is valid C++ too."""

import math
import textwrap
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import storage
from fuzzyctl.compiler.graph import BOOL, BUFFER, INT, REAL, REAL_FUNCTIONS, Node, ancestry
from fuzzyctl.compiler.single import single
from fuzzyctl.errors import FuzzyctlError

_OPERATORS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "multiply_add": "{0} * {1} + {2}",
    "negative": "-{0}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "shift_left": "{0} << {1}",
    "shift_right": "{0} >> {1}",
    "select": "{0} ? {1} : {2}",
    "minimum": "{0} < {1} ? {0} : {1}",
    "maximum": "{0} > {1} ? {0} : {1}",
}
_WRAPPING = ("add", "subtract", "multiply", "shift_left", "shift_right")
_FUNCTIONS = {name: name.replace("arc", "a") for name in REAL_FUNCTIONS} | {
    "absolute": "fabs",
    "power": "pow",
}
# On a microcontroller a call is shorter than a comparison of reals, which GCC does not foresee.
_OUT_OF_LINE = "#ifdef __OPTIMIZE_SIZE__\n__attribute__((noinline))\n#endif\n"
_HELPERS = {
    "minimum": (_OUT_OF_LINE + "static {real} {name}({real} a, {real} b)", "return a < b ? a : b;"),
    "maximum": (_OUT_OF_LINE + "static {real} {name}({real} a, {real} b)", "return a > b ? a : b;"),
    "remainder": (
        "static {real} {name}({real} a, {real} b)",
        "const {real} r = fmod{f}(a, b);",
        "return r != 0 && (r < 0) != (b < 0) ? r + b : r;",
    ),
    "clamp": (
        "static {integer} {name}({integer} i, {integer} last)",
        "return i < 0 ? 0 : i < last ? i : last;",
    ),
    "whole": (
        "static {integer} {name}({real} x)",
        "const {real} most = {most};",
        "return ({integer})(fabs{f}(x) < most ? x : x > 0 ? most : x < 0 ? -most : 0);",
    ),
}


class Array(NamedTuple):
    name: str
    size: int


class Check(NamedTuple):
    """The function returns `status` if `fails` holds."""

    fails: Node
    status: int


class Printer:
    """`definitions` gains the tables and helpers of each body. Their names begin with `prefix`."""

    def __init__(self, real: str, prefix: str) -> None:
        self.real, self.prefix = real, prefix
        self.definitions: dict[str, str] = {}
        self._f = "f" if real == "float" else ""
        self._names: dict[int, str] = {}

    def body(
        self, roots: Sequence[Node], arrays: Mapping[int, Array], checks: Sequence[Check] = ()
    ) -> list[str]:
        """The statements that give `roots`. `arrays` names the buffer arguments, by their slots.

        Each check comes as early as its order allows, so what was traced after the last one runs
        only on success.
        """
        roots = [*roots, *(check.fails for check in checks)]
        self._live, self._arrays = _live(roots), arrays
        self._names.clear()
        self._bytes = {number for number, node in self._live.items() if _holds_bytes(node)}
        self._wide = any(map(_needs_64_bits, self._live.values()))
        self._types = {REAL: self.real, BOOL: "int", INT: "long long" if self._wide else "long"}
        lines: list[str] = []
        waiting = deque(checks)
        for node in self._block(roots, 0):
            lines += self._statement(node)
            while waiting and waiting[0].fails.number <= node.number:
                fails, status = waiting.popleft()
                lines.append(f"if ({self._text(fails)}) return {status};")
        used = {node.data for node in self._live.values() if node.op == "argument"}
        return [f"(void){a.name};" for slot, a in arrays.items() if slot not in used] + lines

    def _block(self, roots: Sequence[Node], depth: int) -> list[Node]:
        return [node for node in ancestry(roots, depth)[0] if node.number in self._live]

    def _statement(self, node: Node) -> Iterator[str]:
        if node.number in self._names:
            return
        match node.op:
            case "constant" | "argument" | "table" | "index" | "carry" | "item":
                pass
            case "callback":
                raise FuzzyctlError("a function that runs in Python cannot be written as C")
            case "fold":
                yield from self._loop(node)
            case "zeros":
                yield f"{self.real} {self._name(node, 'buffer')}[{max(node.data, 1)}] = {{0}};"
            case "store":
                yield f"{self._cell(node.args[0], node.args[1])} = {self._text(node.args[2])};"
            case "load_row":
                start = self._cell(node.args[0], node.args[1], node.data)
                element = "unsigned char" if node.args[0].number in self._bytes else self.real
                yield f"const {element} *{self._name(node, 'row')} = &{start};"
            case _:
                value = self._expression(node)
                yield f"const {self._types[node.kind]} {self._name(node)} = {value};"

    def _loop(self, node: Node) -> Iterator[str]:
        loop, count = node.data, node.args[0]
        carried = [
            (carry, result)
            for carry, result in zip(loop.carries, loop.results, strict=True)
            if carry.kind is not BUFFER and carry.number in self._live
        ]
        for carry, _ in carried:
            yield f"{self._types[carry.kind]} {self._name(carry, 's')} = {self._text(carry.data)};"
        if count.kind is BOOL:
            yield f"if ({self._text(count)}) {{"
        else:
            i = self._name(loop.index, "i")
            yield f"for ({self._types[INT]} {i} = 0; {i} < {self._integer(count)}; {i}++) {{"
        lines: list[str] = []
        if loop.done is not None:
            for inner in self._block([loop.done], loop.depth):
                lines += self._statement(inner)
            lines.append(f"if ({self._text(loop.done)}) break;")
        for inner in self._block(loop.results, loop.depth):
            lines += self._statement(inner)
        yield from indented([*lines, *self._advance(carried)])
        yield "}"

    def _advance(self, carried: Sequence[tuple[Node, Node]]) -> Iterator[str]:
        """Carries change all at once, so one that takes another's value needs a copy of it."""
        assignments = []
        for carry, result in carried:
            name, value = self._text(carry), self._text(result)
            if result.op == "carry" and result is not carry:
                yield f"const {self._types[carry.kind]} next_{name} = {value};"
                value = f"next_{name}"
            if result is not carry:
                assignments.append(f"{name} = {value};")
        yield from assignments

    def _expression(self, node: Node) -> str:
        op, first = node.op, node.args[0]
        if op == "load":
            return self._cell(first, node.args[1])
        if op == "size":
            return str(self._array(first).size)
        if op == "convert":
            cast = f"({self.real}){self._text(first)}"
            return self._integer(first) if node.kind is INT else cast
        args = [self._text(arg) for arg in node.args]
        if op == "xor" and node.kind is BOOL and args[1] == "1":
            return f"!{args[0]}"
        if node.kind is INT and op in _WRAPPING and self._wide:
            return f"(long long)((unsigned long long){_OPERATORS[op].format(*args)})"
        if op in _OPERATORS and not (op in _HELPERS and node.kind is REAL):
            return _OPERATORS[op].format(*args)
        called = self._helper(op) if op in _HELPERS else _FUNCTIONS[op] + self._f
        return f"{called}({', '.join(args)})"

    def _text(self, node: Node) -> str:
        if node.op == "item":
            whole = node.args[0]
            if whole.op == "fold":
                return self._names[whole.data.carries[node.data].number]
            cast = f"({self.real})" if whole.args[0].number in self._bytes else ""
            return f"{cast}{self._names[whole.number]}[{node.data}]"
        if node.op != "constant":
            return self._names[node.number]
        if node.kind is REAL:
            return self._real(node.data)
        return f"(long long){node.data % 2**64}ULL" if _needs_64_bits(node) else f"{node.data:d}"

    def _real(self, value: float) -> str:
        if not math.isfinite(value):
            return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return f"{np.float32(single(value))!s}f" if self._f else repr(float(value))

    def _integer(self, node: Node) -> str:
        if node.kind is not REAL:
            return self._text(node)
        if node.op == "constant" and math.isfinite(node.data):
            return str(int(node.data))
        return f"{self._helper('whole')}({self._text(node)})"

    def _cell(self, buffer: Node, index: Node, width: int = 1) -> str:
        name, size = self._array(buffer)
        last = max(size - width, 0)
        if index.op == "constant":
            return f"{name}[{int(min(index.data, last)) if index.data > 0 else 0}]"
        return f"{name}[{self._helper('clamp')}({self._integer(index)}, {last})]"

    def _array(self, buffer: Node) -> Array:
        root = storage(buffer)
        if root.op == "argument":
            return self._arrays[root.data]
        if root.op == "zeros":
            return Array(self._names[root.number], root.data)
        if root.number not in self._names:
            name = self._names[root.number] = f"{self.prefix}_table{len(self.definitions)}"
            self.definitions[name] = self._table(name, root)
        return Array(self._names[root.number], len(root.data))

    def _table(self, name: str, table: Node) -> str:
        small = table.number in self._bytes
        element, text = ("unsigned char", "{:.0f}".format) if small else (self.real, self._real)
        rows = textwrap.wrap(", ".join(map(text, table.data)) or "0", 96, break_on_hyphens=False)
        return "\n".join([f"static const {element} {name}[] = {{", *indented(rows), "};"])

    def _helper(self, job: str) -> str:
        name = f"{self.prefix}_{job}{'64' * self._wide}"
        most = self._real(2.0**62 if self._wide else 2.0**30)
        words = {"real": self.real, "integer": self._types[INT], "f": self._f, "most": most}
        signature, *body = (line.format(name=name, **words) for line in _HELPERS[job])
        self.definitions[name] = function(signature, body)
        return name

    def _name(self, node: Node, stem: str = "v") -> str:
        self._names[node.number] = f"{stem}{len(self._names)}"
        return self._names[node.number]


def function(signature: str, body: Sequence[str]) -> str:
    return "\n".join([signature, "{", *indented(body), "}"])


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _holds_bytes(node: Node) -> bool:
    """Rule tables are mostly small whole numbers, and a byte for each saves flash memory."""
    if node.op != "table":
        return False
    return bool(np.isin(node.data, range(256)).all() and not np.signbit(node.data).any())


def _needs_64_bits(node: Node) -> bool:
    return node.kind is INT and node.op == "constant" and abs(node.data) >= 2**31


def _live(roots: Sequence[Node]) -> dict[int, Node]:
    """The nodes that matter. Unlike `ancestry`, this leaves out carries that nothing reads."""
    live: dict[int, Node] = {}
    results: dict[int, Node] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node.number in live:
            continue
        live[node.number] = node
        if node.op == "fold":
            loop = node.data
            results |= {c.number: r for c, r in zip(loop.carries, loop.results, strict=True)}
            pending += [node.args[0]] if loop.done is None else [node.args[0], loop.done]
        elif node.op == "carry":
            pending += [node.data, results[node.number]]
        elif node.op == "item" and node.args[0].op == "fold":
            pending += [node.args[0].data.carries[node.data], node.args[0]]  # the loop comes first
        else:
            pending += node.args
    return live
