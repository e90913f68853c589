"""What a rule's strength leaves of the set that it concludes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import minimum, where
from fuzzyctl.fuzzy.operators import T_NORMS
from fuzzyctl.fuzzy.rulebase import Inference


@dataclass(frozen=True, slots=True)
class Mixed(Inference):
    """For an output whose blocks differ in their implication: each set then has its own."""

    implications: tuple[str, ...] = ()


def for_set(inference: Inference, term: Value, job: Callable[[Inference], Value]) -> Value:
    """The result of a job under the implication of one set."""
    if not isinstance(inference, Mixed):
        return job(inference)
    result: Value = 0.0
    for name in dict.fromkeys(inference.implications):
        has_it = load(np.array([float(own == name) for own in inference.implications]), term) > 0
        result = where(has_it, job(replace(inference, implication=name)), result)
    return result


def imply(inference: Inference, term: Value, height: Value, degree: Value) -> Value:
    """What a rule leaves of a set's degree."""
    return for_set(inference, term, lambda own: _imply(own, height, degree))


def _imply(inference: Inference, height: Value, degree: Value) -> Value:
    """Most norms are defined only up to 1."""
    if inference.implication not in ("minimum", "product"):
        height = minimum(height, 1.0)
    implied = T_NORMS[inference.implication](height, degree)
    return minimum(implied, 1.0) if _is_capped(inference) else implied


def _is_capped(inference: Inference) -> bool:
    return inference.implication == "product" and inference.aggregate not in ("sum", "maximum")


def corner(inference: Inference, height: Value) -> Value:
    """The degree at which an implication has a corner, or else -1."""
    if inference.implication == "minimum":
        return height
    if inference.implication == "lukasiewicz":
        return 1 - height
    return 1 / where(height > 1, height, 1.0) if _is_capped(inference) else -1.0
