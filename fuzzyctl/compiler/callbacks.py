"""Calls from machine code back to Python, for a user's function that cannot be traced."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.graph import BOOL, REAL, TUPLE, Value, active, as_node


class Callback(NamedTuple):
    #: In a plan, which many programs share, this is only the function's number.
    function: Any
    inputs: int
    results: int
    #: It is seldom called, and minds neither the order of the calls nor their thread.
    rare: bool


def call_python(
    function: Callable[[list[float]], Sequence[float]],
    inputs: Sequence[Value],
    results: int,
    only_if: Value = True,
    rare: bool = False,
) -> list[Value]:
    """`function(inputs)`, each time that the program gets here; NaNs unless `only_if` holds.

    Unless the calls are `rare`, the program runs its rows one by one, in order, on the caller's
    thread. An exception stops it, and is raised again from `Program.run`. NumPy's warnings are off.
    """
    graph = active()
    if graph is None:
        with np.errstate(all="ignore"):
            return list(function([*map(float, inputs)])) if only_if else [np.nan] * results
    operands = (as_node(only_if, BOOL), *[as_node(value, REAL) for value in inputs])
    call = graph.unique("callback", operands, TUPLE, Callback(function, len(inputs), results, rare))
    return [graph.unique("item", (call,), REAL, position) for position in range(results)]


def answer(
    callbacks: Sequence[Callback], lanes: int, stop: Callable[[BaseException], None]
) -> Generator[None, Any, None]:
    """Is sent each call's message, and writes the results over it.

    A message is a row of `lanes` values for the callback's number, which is -1 in a lane that
    makes no call, and then such a row for each input.

    A generator, since Ctrl-C can strike a function before its `try`, and ctypes would drop it.
    """
    try:
        while True:
            message = yield
            for lane in range(lanes):
                if (number := message[lane]) >= 0:
                    function, inputs, results, _ = callbacks[int(number)]
                    values = function(message[lanes + lane : lanes * (1 + inputs) : lanes])
                    for position in range(results):
                        message[lanes * position + lane] = values[position]
    except GeneratorExit:
        return
    except BaseException as error:
        stop(error)
    yield
