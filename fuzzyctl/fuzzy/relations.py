"""Fuzzy relations: matrices of degrees, their compositions, and inference by composition."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fuzzyctl.errors import InputError, hint
from fuzzyctl.fuzzy.operators import T_NORMS, Norm

#: How each composition joins two links of a chain. The strongest chain counts.
COMPOSITIONS: dict[str, Norm] = {
    "max-min": np.minimum,
    "max-product": np.multiply,
    "max-average": lambda a, b: (a + b) / 2,
}


def compose(first: ArrayLike, second: ArrayLike, method: str = "max-min") -> np.ndarray:
    """`first ∘ second`. Either may be a fuzzy set, a vector, and shapes follow those of `@`."""
    join = _choose("composition", method, COMPOSITIONS)
    left, right = _degrees("first", first, (1, 2)), _degrees("second", second, (1, 2))
    if left.shape[-1] != len(right):
        raise InputError(
            f"cannot compose shapes {left.shape} and {right.shape}: the first leads to "
            f"{left.shape[-1]} elements, but the second starts from {len(right)}"
        )
    # One link at a time, so that memory stays at the size of the result.
    result = np.zeros(left.shape[:-1] + right.shape[1:])
    for into, out_of in zip(left.T, right, strict=True):
        np.maximum(result, _outer(join, into, out_of), out=result)
    return result[()]


def rule_relation(
    premise: ArrayLike, conclusion: ArrayLike, implication: str = "minimum"
) -> np.ndarray:
    """IF premise THEN conclusion, with a row for each element of the premise's universe.

    Several rules make one relation by `np.maximum`.
    """
    norm = _choose("implication", implication, T_NORMS)
    return _outer(
        norm, _degrees("premise", premise, (1,)), _degrees("conclusion", conclusion, (1,))
    )


def infer(fact: ArrayLike, relation: ArrayLike, method: str = "max-min") -> np.ndarray:
    """The fuzzy set that a relation concludes from a fuzzy set: `fact ∘ relation`."""
    return compose(_degrees("fact", fact, (1,)), _degrees("relation", relation, (2,)), method)


def _outer(join: Norm, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return join(np.reshape(a, a.shape + (1,) * b.ndim), b)


def _choose(what: str, name: str, choices: Mapping[str, Norm]) -> Norm:
    if name not in choices:
        raise InputError(f"unknown {what} '{name}'; {hint(str(name), choices)}")
    return choices[name]


def _degrees(name: str, values: ArrayLike, dimensions: tuple[int, ...]) -> np.ndarray:
    try:
        degrees = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"'{name}' must hold numbers, in rows of equal length") from None
    if degrees.ndim not in dimensions or not degrees.size:
        wanted = " or ".join({1: "a vector", 2: "a matrix"}[count] for count in dimensions)
        raise InputError(f"'{name}' must be {wanted} of degrees, not of shape {degrees.shape}")
    outside = np.argwhere(~((degrees >= 0) & (degrees <= 1)))
    if len(outside):
        at = outside[0].tolist()
        raise InputError(f"{name}{at} is {degrees[*at]}, but a degree lies between 0 and 1")
    return degrees
