"""Writes LLVM's assembly text: blocks, vectors and the reach of names."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

_SUFFIXES = {"double": "f64", "i1": "i1", "i32": "i32", "i64": "i64"}


class Operand(NamedTuple):
    """A name or a literal, which is a scalar if `width` is 1 and otherwise a vector."""

    text: str
    element: str
    width: int = 1

    @property
    def type(self) -> str:
        return self.element if self.width == 1 else f"<{self.width} x {self.element}>"

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def integer(value: int, element: str = "i64") -> Operand:
    return Operand(str((value + 2**63) % 2**64 - 2**63), element)


def real(value: float) -> Operand:
    return Operand(f"0x{struct.pack('>d', value).hex()}", "double")


def truth(value: bool) -> Operand:
    return Operand("true" if value else "false", "i1")


class Assembly:
    """The body of one function. Scalars are spread over the lanes where they meet vectors.

    A vector of truth values is a mask of 64 bits a lane, as comparisons give it and blends take
    it. LLVM would otherwise pack and unpack it between blocks.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.block = "entry"
        self._names = 0
        self._known: dict[str, Operand] = {}

    def name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def write(self, instruction: str) -> None:
        self.lines.append(instruction)

    def effect(self, instruction: str, element: str, width: int = 1) -> Operand:
        result = Operand(f"%{self.name()}", element, width)
        self.lines.append(f"{result.text} = {instruction}")
        return result

    def pure(self, instruction: str, element: str, width: int = 1) -> Operand:
        """The result of an instruction, which is written only if it is not known already."""
        if instruction not in self._known:
            self._known[instruction] = self.effect(instruction, element, width)
        return self._known[instruction]

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Code that may be skipped, so that what it computes is unknown afterwards."""
        known = len(self._known)
        yield
        while len(self._known) > known:
            self._known.popitem()

    def begin(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def jump(self, block: str) -> None:
        self.write(f"br label %{block}")

    def branch(self, condition: Operand, yes: str, no: str, rarely: bool = False) -> None:
        """A block that is entered `rarely` bears the cost of saving registers itself."""
        odds = ', !prof !{!"branch_weights", i32 1, i32 1000}' if rarely else ""
        self.write(f"br {condition}, label %{yes}, label %{no}{odds}")

    def merge(self, first: Operand, block: str) -> tuple[Operand, int]:
        """A phi node, and the line to which `join` will add its other source."""
        text = f"phi {first.type} [{first.text}, %{block}]"
        return self.effect(text, first.element, first.width), len(self.lines) - 1

    def join(self, line: int, value: Operand, block: str) -> None:
        self.lines[line] += f", [{value.text}, %{block}]"

    def spread(self, value: Operand, width: int) -> Operand:
        if value.width == width:
            return value
        if value.element == "i1":
            value = self.cast("sext", value, "i64")
        vector = Operand("poison", value.element, width)
        if not value.text.startswith("%"):
            return vector._replace(text=f"<{', '.join([str(value)] * width)}>")
        first = self.pure(f"insertelement {vector}, {value}, i32 0", value.element, width)
        return self.shuffle(first, vector, [0] * width)

    def alike(self, *values: Operand) -> list[Operand]:
        width = max(value.width for value in values)
        return [self.spread(value, width) for value in values]

    def shuffle(self, a: Operand, b: Operand, order: Sequence[int]) -> Operand:
        picks = f"<{len(order)} x i32> <{', '.join(f'i32 {i}' for i in order)}>"
        return self.pure(f"shufflevector {a}, {b}, {picks}", a.element, len(order))

    def lane(self, value: Operand, lane: int) -> Operand:
        if value.width == 1:
            return value
        return self.pure(f"extractelement {value}, i32 {lane}", value.element)

    def pack(self, scalars: Sequence[Operand]) -> Operand:
        if len(scalars) == 1:
            return scalars[0]
        vector = Operand("poison", scalars[0].element, len(scalars))
        for lane, scalar in enumerate(scalars):
            vector = self.pure(f"insertelement {vector}, {scalar}, i32 {lane}", *vector[1:])
        return vector

    def binary(self, instruction: str, a: Operand, b: Operand) -> Operand:
        result = self._binary(instruction, a, b)
        is_mask = result.element == "i1" and result.width > 1
        return self.cast("sext", result, "i64") if is_mask else result

    def _binary(self, instruction: str, a: Operand, b: Operand) -> Operand:
        a, b = self.alike(a, b)
        element = "i1" if "cmp" in instruction else a.element
        return self.pure(f"{instruction} {a}, {b.text}", element, a.width)

    def negate(self, mask: Operand) -> Operand:
        return self.binary("xor", mask, truth(True))

    def _bits(self, mask: Operand) -> Operand:
        return mask if mask.element == "i1" else self._binary("icmp slt", mask, integer(0))

    def select(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        condition, yes, no = self.alike(condition, yes, no)
        condition = self._bits(condition)
        return self.pure(f"select {condition}, {yes}, {no}", yes.element, yes.width)

    def least(self, a: Operand, b: Operand) -> Operand:
        less = "fcmp olt" if a.element == "double" else "icmp slt"
        return self.select(self._binary(less, a, b), a, b)

    def greatest(self, a: Operand, b: Operand) -> Operand:
        greater = "fcmp ogt" if a.element == "double" else "icmp sgt"
        return self.select(self._binary(greater, a, b), a, b)

    def cast(self, instruction: str, value: Operand, element: str) -> Operand:
        result = value._replace(element=element)
        return self.pure(f"{instruction} {value} to {result.type}", element, value.width)

    def any(self, mask: Operand) -> Operand:
        if mask.width == 1:
            return mask
        bits = self.pure(f"bitcast {self._bits(mask)} to i{mask.width}", f"i{mask.width}")
        return self.binary("icmp ne", bits, integer(0, bits.element))

    def call(self, function: str, result: Operand, *arguments: Operand) -> Operand:
        """Call a pure function. `result` gives the type of what it returns."""
        types = ", ".join(argument.type for argument in arguments)
        self.declarations[function] = f"declare {result.type} @{function}({types})"
        listed = ", ".join(map(str, arguments))
        return self.pure(f"call {result.type} @{function}({listed})", *result[1:])

    def intrinsic(self, name: str, *arguments: Operand) -> Operand:
        alike = self.alike(*arguments)
        return self.call(f"llvm.{name}.{suffix(alike[0])}", alike[0], *alike)

    def offset(self, pointer: Operand, count: Operand | int, unit: str = "double") -> Operand:
        count = integer(count) if isinstance(count, int) else count
        return self.pure(f"getelementptr {unit}, {pointer}, {count}", "ptr")

    def read(self, pointer: Operand, element: str = "double", width: int = 1) -> Operand:
        kind = Operand("", element, width).type
        return self.effect(f"load {kind}, {pointer}, align 1", element, width)

    def put(self, pointer: Operand, value: Operand) -> None:
        self.write(f"store {value}, {pointer}, align 1")


def suffix(value: Operand) -> str:
    """How a type is spelt in the name of an intrinsic."""
    return ("" if value.width == 1 else f"v{value.width}") + _SUFFIXES[value.element]
