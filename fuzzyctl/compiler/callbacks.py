"""Calls from machine code back to Python, for a user's function that cannot be traced."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzyctl.compiler.graph import BOOL, REAL, TUPLE, Value, active, as_node


class Callback(NamedTuple):
    function: Callable[[list[float]], Sequence[float]]
    results: int


def call_python(
    function: Callable[[list[float]], Sequence[float]],
    inputs: Sequence[Value],
    results: int,
    only_if: Value = True,
) -> list[Value]:
    """`function(inputs)`, each time that the program gets here; NaNs unless `only_if` holds.

    A program with such a call runs its rows one by one, in order, on the caller's thread. An
    exception stops it, and is raised again from `Program.run`.
    """
    graph = active()
    if graph is None:
        return list(function(list(inputs))) if only_if else [float("nan")] * results
    operands = (as_node(only_if, BOOL), *[as_node(value, REAL) for value in inputs])
    call = graph.unique("callback", operands, TUPLE, Callback(function, results))
    return [graph.unique("item", (call,), REAL, position) for position in range(results)]
