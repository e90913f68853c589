"""A linear controller with limits, which is what an LQR and its observer come to."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip, where
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.checks import Span
from fuzzyctl.simulation.linear import product


class LinearController(Model):
    """With v for the inputs and then a 1, and s for the memory:

        s starts as `first` · v;  u = clip(`law` · [s, v]);  the next s is `update` · [s, v, u].

    The memory follows the clipped u, so it cannot wind up. The parameters are the law's entries.
    `gain` only records the state feedback K behind the law, as in u = −Kx.
    """

    def __init__(
        self,
        inputs: Sequence[str],
        limits: Mapping[str, Span],
        *,
        law: Any,
        gain: Any,
        first: Any = (),
        update: Any = (),
        dt: float,
        ranges: Mapping[str, Span] | None = None,
    ) -> None:
        self.limits = checks.by_name(limits, "limits", "output", limits, checks.limits)
        self.dt = checks.positive(dt, "dt")
        order, known, commands = len(first), len(inputs) + 1, len(limits)
        self.gain = _matrix(gain, "gain", commands, max(map(len, gain), default=0))
        self.law = _matrix(law, "law", commands, order + known)
        self.first = _matrix(first, "first", order, known)
        self.update = _matrix(update, "update", order, order + known + commands)
        super().__init__(inputs, list(limits), self.law.ravel(), ranges=ranges)

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        matrices = {key: getattr(self, key).tolist() for key in ("law", "gain", "first", "update")}
        names = {"inputs": self.inputs, "limits": self.limits, "ranges": self.ranges}
        return names | {"dt": self.dt} | matrices

    def with_parameters(self, parameters: np.ndarray) -> Self:
        settings: dict[str, Any] = self.settings | {"law": np.reshape(parameters, self.law.shape)}
        return type(self)(**settings)

    def for_plant(self, plant: Any) -> Self:
        self._check_dt(plant.dt)
        return self

    @property
    def needs_dt(self) -> bool:
        return False

    def start(self, dt: float | None = None) -> Any:
        self._check_dt(dt or self.dt)
        return super().start(dt or self.dt)

    def initial_state(self) -> Any:
        return (False, *[0.0] * len(self.first)) if len(self.first) else ()

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        started, *kept = state or [False]
        known = [*inputs, 1.0]
        firsts = product(self.first, known)
        known[:0] = [where(started, *pair) for pair in zip(kept, firsts, strict=True)]
        commands = [
            clip(sum(load(parameters, i * len(known) + j) * x for j, x in enumerate(known)), *ends)
            for i, ends in enumerate(self.limits.values())
        ]
        return state and (True, *product(self.update, [*known, *commands])), commands

    def _check_dt(self, dt: float) -> None:
        if self.has_state and not np.isclose(checks.positive(dt, "dt"), self.dt, atol=0):
            raise FuzzyctlError(
                f"this controller was designed for a sample time of {self.dt:g} s, not {dt:g} s"
            )


def _matrix(entries: Any, name: str, rows: int, columns: int) -> np.ndarray:
    if len(entries) != rows or any(len(checks.series(row, name)) != columns for row in entries):
        raise FuzzyctlError(f"{name} must have {rows} row(s) of {columns} numbers")
    return np.array(entries, dtype=float).reshape(rows, columns)
