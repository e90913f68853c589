"""Linear plants, from state-space matrices or a transfer function."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzyctl.compiler.graph import Value
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.checks import series
from fuzzyctl.simulation.plant import Combination, Formula, Plant


class Linear(Formula):
    """Equations whose arguments are A and B."""

    def solved(self, seconds: float) -> "Linear":
        """From a derivative, the exact update over a time in which the inputs are constant."""
        a, b = self.args
        return Linear(self.func, *zero_order_hold(a, b, seconds))


def state_space(
    A: Any, B: Any, C: Any = None, D: Any = None, *, discrete: bool = False, **options: Any
) -> Plant:
    """dx/dt = Ax + gain · Bu, y = Cx + gain · Du. Without C, y is x.

    With `discrete` the first equation gives the next x.

    The options are `Plant`'s, such as `dt` and `dead_time`. Names default to x1, x2, ..., u (or
    u1, u2, ...) and y. The parameter `gain`, 1, is there for scenarios to vary.
    """
    a = _matrix(A, "A")
    order = len(a)
    b = _matrix(B, "B").T if np.ndim(B) < 2 and order > 1 else _matrix(B, "B")
    c = None if C is None else _matrix(C, "C")
    if a.shape != (order, order) or len(b) != order or (c is not None and c.shape[1] != order):
        shapes = f"A is {a.shape}, B is {b.shape}" + ("" if c is None else f", C is {c.shape}")
        raise FuzzyctlError(f"A must be square, with B's rows and C's columns to match: {shapes}")
    d = None if D is None or not _matrix(D, "D").any() else _matrix(D, "D")
    if d is not None and (c is None or d.shape != (len(c), b.shape[1])):
        raise FuzzyctlError(f"D must have C's rows and B's columns, but it is {d.shape}")
    states = _names(options, "states", [f"x{i + 1}" for i in range(order)])
    inputs = _names(options, "inputs", _numbered("u", b.shape[1]))
    if c is not None:
        outputs = _names(options, "outputs", _numbered("y", len(c)))
        rows = c if d is None else np.hstack([c, d])
        options["outputs"] = {
            name: Combination({x: w for x, w in zip(states + inputs, row, strict=False) if w})
            for name, row in zip(outputs, rows.tolist(), strict=True)
        }
    options["params"] = {"gain": 1.0} | options.get("params", {})
    options["update" if discrete else "derivative"] = Linear(_equations, a, b)
    return Plant(**options)


def transfer_function(numerator: Any, denominator: Any, **options: Any) -> Plant:
    """A plant from u to y. Coefficients run from the highest power of s, or with `discrete` of z.

    The options are those of `state_space`.
    """
    top, bottom = (
        np.trim_zeros(series(np.atleast_1d(coefficients), what), "f")
        for coefficients, what in ((numerator, "the numerator"), (denominator, "the denominator"))
    )
    if len(top) > len(bottom) or len(bottom) < 2:
        raise FuzzyctlError(
            "the denominator's degree must be 1 or more, and no less than the numerator's"
        )
    # The observable form, whose first state is the output, less what passes straight through.
    order = len(bottom) - 1
    top, bottom = np.pad(top, (order + 1 - len(top), 0)) / bottom[0], bottom / bottom[0]
    a = np.eye(order, k=1)
    a[:, 0] = -bottom[1:]
    b = (top - top[0] * bottom)[1:, None]
    (output,) = _names(options, "outputs", ["y"])
    if top[0]:
        return state_space(a, b, np.eye(1, order), top[0], **options)
    options.setdefault("states", [output, *[f"x{i + 1}" for i in range(1, order)]])
    options["outputs"] = {output: options["states"][0]}
    return state_space(a, b, **options)


def zero_order_hold(a: np.ndarray, b: np.ndarray, seconds: float) -> list[np.ndarray]:
    """The exact A and B of the step from one instant to another, with the input constant."""
    from scipy.linalg import expm, matrix_balance

    joint = np.pad(np.hstack([a, b]), [(0, b.shape[1]), (0, 0)]) * seconds
    balanced, (scales, _) = matrix_balance(joint, permute=False, separate=True)
    with np.errstate(all="ignore"):  # an overflow shows as a state that diverges
        step = expm(balanced) * scales[:, None] / scales
    return np.hsplit(step[: len(a)], [len(a)])


def _equations(a: Any, b: Any, t: float, x: Any, u: Any, params: dict[str, Any]) -> list[Any]:
    return [
        own + params.get("gain", 1.0) * pushed
        for own, pushed in zip(product(a, x), product(b, u), strict=True)
    ]


def product(matrix: np.ndarray, values: Sequence[Value]) -> list[Value]:
    """A matrix times a vector, as a formula in which zeros cost nothing."""
    return [
        sum((weight * x for weight, x in zip(row, values, strict=True) if weight), 0.0)
        for row in matrix.tolist()
    ]


def _matrix(values: Any, name: str) -> np.ndarray:
    try:
        matrix = np.atleast_2d(np.array(values, dtype=float))
    except (TypeError, ValueError):
        raise FuzzyctlError(
            f"{name} must be a matrix of numbers, with rows of one length"
        ) from None
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise FuzzyctlError(f"{name} must be a matrix of finite numbers")
    return matrix


def _numbered(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{i + 1}" for i in range(count)]


def _names(options: dict[str, Any], kind: str, default: list[str]) -> list[str]:
    given = options.setdefault(kind, default)
    names = [given] if isinstance(given, str) else list(given)
    if len(names) != len(default):
        raise FuzzyctlError(f"the plant has {len(default)} {kind}, but {len(names)} are named")
    return names
