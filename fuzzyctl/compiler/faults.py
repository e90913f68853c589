"""Checks inside formulas. On numbers a failed check raises; in a graph it becomes a code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fuzzyctl.compiler.graph import Node, Value, active, current
from fuzzyctl.compiler.ops import negate, where
from fuzzyctl.errors import FuzzyctlError


class Fault(NamedTuple):
    happens: Value
    reason: str
    error: type[FuzzyctlError]


class RowFault(Exception):
    """A check failed in compiled code, and `row` is the first row where one did."""

    def __init__(self, row: int, fault: Fault) -> None:
        self.row, self.error = row, fault.error(fault.reason)


def require(condition: Value, reason: str, error: type[FuzzyctlError] = FuzzyctlError) -> None:
    graph = active()
    if graph is None:
        if not condition:
            raise error(reason)
    elif isinstance(condition, Node) or not condition:
        graph.faults.append(Fault(negate(condition) & graph.guard, reason, error))


@contextmanager
def caught() -> Iterator[list[Fault]]:
    """Collect the checks that are traced inside, to act on them with `fault_code`."""
    graph = current()
    outer, graph.faults = graph.faults, []
    try:
        yield graph.faults
    finally:
        graph.faults = outer


def fault_code(faults: list[Fault]) -> Value:
    """Zero, or the position of the first fault that happens, counted from 1."""
    code: Value = 0.0
    for position, fault in reversed(list(enumerate(faults, start=1))):
        code = where(fault.happens, float(position), code)
    return code
