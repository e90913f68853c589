"""Where a buffer's values lie, and the instructions that reach them from each lane."""

from dataclasses import dataclass

from fuzzyctl.compiler.machine.assembly import Assembly, Operand, integer, real


@dataclass
class Memory:
    """One start for a table that lanes share, or a start for each lane.

    The lanes of an `interleaved` buffer lie side by side, so one instruction reaches them all.
    """

    code: Assembly
    starts: list[Operand]
    size: Operand
    interleaved: bool = False
    clamps: bool = True

    def load(self, index: Operand) -> Operand:
        if self.interleaved and index.width == 1:
            return self.code.read(self._addresses(index)[0], width=len(self.starts))
        return self.code.pack([self.code.read(address) for address in self._addresses(index)])

    def load_row(self, start: Operand, width: int) -> list[Operand]:
        """Each lane reads its values in pairs, which two shuffles then turn into two vectors."""
        code, columns = self.code, []
        addresses = self._addresses(start, reach=width)
        lanes = len(addresses)
        paired = 0 if lanes == 1 else width // 2 * 2
        for at in range(0, paired, 2):
            pairs = [code.read(code.offset(address, at), width=2) for address in addresses]
            even, odd = self._concatenate(pairs[::2]), self._concatenate(pairs[1::2])
            for half in (0, 1):
                order = [i // 2 * 2 + half + i % 2 * lanes for i in range(lanes)]
                columns.append(code.shuffle(even, odd, order))
        for at in range(paired, width):
            columns.append(code.pack([code.read(code.offset(a, at)) for a in addresses]))
        return columns

    def store(self, index: Operand, value: Operand, mask: Operand | None, sink: Operand) -> None:
        """Write in the lanes of `mask`. The others keep their value, or write to `sink`."""
        code, addresses = self.code, self._addresses(index)
        if self.interleaved and index.width == 1:
            if mask:
                value = code.select(mask, value, self.load(index))
            code.put(addresses[0], code.spread(value, len(self.starts)))
            return
        for lane, address in enumerate(addresses):
            target = code.select(code.lane(mask, lane), address, sink) if mask else address
            code.put(target, code.lane(value, lane))

    def _addresses(self, index: Operand, reach: int = 1) -> list[Operand]:
        code = self.code
        last = code.binary("sub", self.size, integer(reach))
        if index.element == "double":
            index = code.least(code.greatest(index, real(0.0)), code.cast("sitofp", last, "double"))
            # Processors convert a vector to 32 bits at once, but to 64 bits lane by lane.
            index = code.cast("fptosi", index, "i64" if index.width == 1 else "i32")
        elif self.clamps:
            index = code.least(code.greatest(index, integer(0)), last)
        unit = f"[{len(self.starts)} x double]" if self.interleaved else "double"
        return [
            code.offset(self.starts[lane % len(self.starts)], code.lane(index, lane), unit)
            for lane in range(max(len(self.starts), index.width))
        ]

    def _concatenate(self, vectors: list[Operand]) -> Operand:
        while len(vectors) > 1:
            order = range(2 * vectors[0].width)
            halves = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [self.code.shuffle(low, high, order) for low, high in halves]
        return vectors[0]
