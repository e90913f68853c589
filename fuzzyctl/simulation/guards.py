"""The checks inside the loop's formula that end an episode."""

from collections.abc import Callable, Sequence
from typing import Any

from fuzzyctl.compiler.faults import Fault, caught, fault_code, require
from fuzzyctl.compiler.graph import Value, current
from fuzzyctl.compiler.loops import when

Vector = Sequence[Value]


def all_well() -> Value:
    """Whether no check has failed yet. Only calls to Python, and the integrator, look at it."""
    return fault_code(current().faults) == 0


def checked_when(condition: Value, compute: Callable[[Any], Any], otherwise: Any) -> Any:
    """`when`, for work that has checks in it."""
    found: list[Fault] = []

    def branch(carry: Any) -> Any:
        with caught() as faults:
            result = compute(carry[0])
        found.extend(faults)
        return result, fault_code(faults)

    result, code = when(condition, branch, (otherwise, 0.0))
    for position, fault in enumerate(found, start=1):
        require(code != position, fault.reason, fault.error)
    return result
