"""Random numbers that depend on the seed, the episode's number and their purpose alone."""

import math
from typing import NamedTuple
from zlib import crc32

from fuzzyctl.compiler import ops
from fuzzyctl.compiler.graph import Value


class Draws(NamedTuple):
    """One episode's draws. Each purpose has its own stream, so that adding one moves no other."""

    seed: Value
    episode: Value

    def uniform(self, stream: str, k: Value = 0) -> Value:
        # `k` comes last, so that the work on the other counters is done before the loop.
        return ops.uniform(self.seed, crc32(stream.encode()), self.episode, k)

    def between(self, low: float, high: float, stream: str, k: Value = 0) -> Value:
        return low + (high - low) * self.uniform(stream, k)

    def pair(self, stream: str, k: Value) -> tuple[Value, Value]:
        """Two uniform numbers for the price of one: a draw, and the lower half of its digits."""
        first = self.uniform(stream, k)
        shifted = first * 2.0**26
        return first, shifted - ops.floor(shifted)

    def normal(self, channel: int, k: Value) -> Value:
        """Box and Muller's method, which serves two neighbouring channels at once."""
        number, second = divmod(channel, 2)
        height, turn = self.pair(f"noise {number}", k)
        wave = ops.sin if second else ops.cos
        return ops.sqrt(-2.0 * ops.log(height)) * wave(math.tau * turn)
