"""Calls from machine code back to Python, for a user's function that cannot be traced."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.graph import BOOL, REAL, TUPLE, Value, active, as_node


class Callback(NamedTuple):
    function: Callable[[list[float]], Sequence[float]]
    results: int
    #: It is seldom called, and minds no thread.
    rare: bool


def call_python(
    function: Callable[[list[float]], Sequence[float]],
    inputs: Sequence[Value],
    results: int,
    only_if: Value = True,
    rare: bool = False,
) -> list[Value]:
    """`function(inputs)`, each time that the program gets here; NaNs unless `only_if` holds.

    A program with such a call runs its rows one by one, in order, on the caller's thread unless
    the calls are `rare`. An exception stops it, and is raised again from `Program.run`. NumPy's
    warnings are off.
    """
    graph = active()
    if graph is None:
        with np.errstate(all="ignore"):
            return list(function([*map(float, inputs)])) if only_if else [np.nan] * results
    operands = (as_node(only_if, BOOL), *[as_node(value, REAL) for value in inputs])
    call = graph.unique("callback", operands, TUPLE, Callback(function, results, rare))
    return [graph.unique("item", (call,), REAL, position) for position in range(results)]


def answer(
    callbacks: Sequence[Callback], stop: Callable[[BaseException], None]
) -> Generator[None, Any, None]:
    """Is sent each call's message, and writes the results over it.

    A generator, since Ctrl-C can strike a function before its `try`, and ctypes would drop it.
    """
    try:
        while True:
            message = yield
            call = callbacks[int(message[0])]
            results = call.function(message[2 : 2 + int(message[1])])
            for position in range(call.results):
                message[position] = results[position]
    except GeneratorExit:
        return
    except BaseException as error:
        stop(error)
    yield
