"""Choices inside the loop's formula, and the checks that end an episode."""

from collections.abc import Callable, Sequence
from typing import Any

from fuzzyctl.compiler.faults import Fault, caught, fault_code, require
from fuzzyctl.compiler.graph import Value, current
from fuzzyctl.compiler.loops import when
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.trees import leaves, refill

Vector = Sequence[Value]


def choose(condition: Value, yes: Any, no: Any) -> Any:
    """`where`, for any nesting of values."""
    pairs = zip(leaves(yes), leaves(no), strict=True)
    return refill(yes, [where(condition, a, b) for a, b in pairs])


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
