"""Vectors in buffers. Long ones are looped over, so that a graph does not grow with them."""

from collections.abc import Callable, Sequence

from fuzzyctl.compiler.buffers import Buffer, load, size, store, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import repeat
from fuzzyctl.compiler.ops import multiply_add


def tabulate(entry: Callable[[Value], Value], count: int, spare: int = 0) -> Buffer:
    """A new buffer of `count` entries, followed by `spare` zeros."""
    return repeat(lambda i, into: store(into, i, entry(i)), count, zeros(count + spare))


def dot(vector: Buffer, weights: Buffer, start: Value = 0) -> Value:
    """Σ vector[i] weights[start + i]."""
    return dots(vector, weights, [start], size(vector))[0]


def dots(vector: Buffer, weights: Buffer, starts: Sequence[Value], count: Value) -> list[Value]:
    """The `dot` of the vector's first `count` values for each of several starts, in one loop."""

    def add(i: Value, totals: list[Value]) -> list[Value]:
        pairs = zip(starts, totals, strict=True)
        return [multiply_add(load(vector, i), load(weights, at + i), total) for at, total in pairs]

    return repeat(add, count, [0.0] * len(starts))


def add_scaled(weights: Buffer, start: Value, vector: Buffer, factor: Value) -> Buffer:
    """weights[start + i] += factor vector[i]."""

    def add(i: Value, into: Buffer) -> Buffer:
        return store(into, start + i, multiply_add(factor, load(vector, i), load(into, start + i)))

    return repeat(add, size(vector), weights)
