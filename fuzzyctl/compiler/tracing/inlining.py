"""One of our own formulas, called from a user's function that is being traced."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fuzzyctl.compiler.faults import fault_code
from fuzzyctl.compiler.graph import Graph, Node, Untraceable, Value, active, as_node
from fuzzyctl.compiler.replay import replay
from fuzzyctl.compiler.tracing.signals import Paths, real, signal, undefined_if


def inline(formula: Callable[..., Sequence[Value]], values: Sequence[Any]) -> list[Value]:
    """The formula's results as plain floats. Where a check of its fails, the call is undefined."""
    if not all(isinstance(value, Node | float | int | np.number) for value in values):
        raise Untraceable("a model is given an array; call it on one number an input")
    # A graph of its own, in which NumPy's calls give bare nodes, as formulas expect.
    with Graph().recording() as graph:
        arguments = [graph.argument(slot) for slot in range(len(values))]
        roots = [*map(as_node, formula(*arguments)), as_node(fault_code(graph.faults))]
    given = {node.number: real(value) for node, value in zip(arguments, values, strict=True)}
    *results, fault = replay(roots, given)
    undefined_if(fault != 0)
    if isinstance(paths := active(), Paths):
        paths.inlined = True
    return [signal(real(result), plain=True) for result in results]
