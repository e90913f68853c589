"""A plant that was identified from a log."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fuzzyctl.compiler.graph import Value
from fuzzyctl.errors import FuzzyctlError, InputError
from fuzzyctl.learn.identification.first_state import States, carried_on
from fuzzyctl.learn.identification.free_run import FreeRun, predicted
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.logs import as_signals
from fuzzyctl.model import Model
from fuzzyctl.simulation.checks import Span, fits_in_memory, whole
from fuzzyctl.simulation.plant import Formula, Plant

if TYPE_CHECKING:
    from fuzzyctl.learn.identification.report import Report


@dataclass(frozen=True)
class Narx:
    """All that is known of an identified plant, and all that is saved."""

    #: The next outputs, from the regressors of `lags`.
    model: Model
    lags: Lags
    inputs: tuple[str, ...]
    dt: float
    logged: dict[str, Span]
    #: What the outputs are kept within, as (outputs, 2).
    bounds: np.ndarray
    rest: dict[str, float]
    #: The end of the logged outputs, from which a forecast goes on.
    tail: np.ndarray
    #: None if runs start from outputs as they were measured.
    usual: States | None

    @property
    def dead_samples(self) -> int:
        return min(self.lags.delays, default=0)

    def states(self) -> dict[str, list[str]]:
        """For each signal, the states that hold its past.

        An output's are its value and its last changes, so that a run which is given only the value
        starts as if that had been steady.
        """
        order, names = self.lags.order, {}
        for y in self.model.outputs:
            names[y] = [y, *[f"{y}_change_{back}" for back in range(1, order)]]
        for u, delay in zip(self.inputs, self.lags.delays, strict=True):
            names[u] = [f"{u}_past_{back}" for back in range(1, order + delay - self.dead_samples)]
        return names

    def advance(self, t: Value, x: Sequence[Value], u: Sequence[Value], params: Any) -> list[Value]:
        given, order, outputs = iter(x), self.lags.order, self.model.outputs
        held = {signal: [next(given) for _ in names] for signal, names in self.states().items()}
        regressors, later = [], []
        for y in outputs:
            regressors += [held[y][0] - sum(held[y][1 : back + 1]) for back in range(order)]
        for name, now in zip(self.inputs, u, strict=False):
            regressors += [now, *held[name]][-order:]
        values = predicted(self.model, order, regressors, self.model.parameters, self.bounds)
        for i, (y, value) in enumerate(zip(outputs, values, strict=True)):
            value = value if self.inputs else value + u[i]
            later += [value, value - held[y][0], *held[y][1:]][:order]
        for name, now in zip(self.inputs, u, strict=False):
            later += [now, *held[name]][:-1]
        return later


class IdentifiedPlant(Plant):
    """What `identify` gives. `model` predicts one step; `report` has the errors, unless the plant
    was loaded. A series with no inputs has a `NAME_shock` to add to each output, zero at rest."""

    _valid_word = "logged"

    def __init__(
        self, narx: Narx, report: "Report | None" = None, name: str = "identified"
    ) -> None:
        self.narx, self.report = narx, report
        self.model, self.lags, self.delays = narx.model, narx.lags.order, narx.lags.delays
        states, outputs = narx.states(), narx.model.outputs
        super().__init__(
            Formula(narx.advance),
            states=[state for names in states.values() for state in names],
            inputs={u: narx.logged[u] for u in narx.inputs} or [f"{y}_shock" for y in outputs],
            outputs=outputs,
            dt=narx.dt,
            dead_time=narx.dead_samples * narx.dt,
            rest=narx.rest | {state: narx.rest[u] for u in narx.inputs for state in states[u]},
            ranges={y: narx.logged[y] for y in outputs},
            valid=narx.logged,
            duration=(200 + 10 * narx.lags.reach) * narx.dt,
            name=name,
        )

    def simulate(self, u: Any, initial: Any = None) -> np.ndarray:
        """Outputs as long as the inputs `u`: those of `initial`, and then a free run.

        With no `initial`, the plant starts at rest. Of a series with no inputs, `u` is the length.
        """
        narx, count = self.narx, len(self.outputs)
        if isinstance(u, Integral) and not narx.inputs:
            fits_in_memory(3 * int(u) * len(self.model.inputs), "this forecast", "ask for less")
            u = np.empty((whole(u, "the length", 1), 0))
        inputs = as_signals(u, narx.inputs)
        rest = np.array([narx.rest[name] for name in self.outputs + narx.inputs])
        known = rest[np.newaxis, :count] if initial is None else as_signals(initial, self.outputs)
        if not 0 < len(known) <= len(inputs):
            raise InputError(f"initial needs from 1 to {len(inputs)} samples, not {len(known)}")
        signals = np.hstack([np.resize(known, (len(inputs), count)), inputs])
        before = int(initial is None)
        signals = np.vstack([*[rest] * before, signals])
        usual, start = None if before else narx.usual, before + len(known)
        run = carried_on(self._code, self.model.parameters, narx.lags, usual, signals, start)
        if not np.isfinite(run).all():
            raise FuzzyctlError(f"the run of {self.name} diverged: the plant is unstable")
        self.warn_if_invalid(
            dict(zip(self.outputs + narx.inputs, [*run.T, *inputs.T], strict=True))
        )
        outputs = np.vstack([known, run])
        return outputs[:, 0] if count == 1 else outputs

    def forecast(self, steps: int, history: Any = None) -> np.ndarray:
        """The next values of a series with no inputs: after `history`, or else after the log."""
        if self.narx.inputs:
            raise InputError("this plant has inputs: use `simulate(u, initial=...)`")
        past = self.narx.tail if history is None else as_signals(history, self.outputs)
        return self.simulate(len(past) + whole(steps, "steps", 1), past)[len(past) :]

    def replace(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        Plant.__init__(changed, **{**self._given, **changes})
        return changed

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON, which `load_plant` reads."""
        from fuzzyctl.formats.saved_plants import save_plant

        save_plant(self.narx, Path(path))

    def plot(self) -> Any:
        """A Matplotlib figure of the log, the free run and what it missed."""
        from fuzzyctl.views.learning import plot_identification

        return plot_identification(self)

    @cached_property
    def _code(self) -> FreeRun:
        return FreeRun(self.model, self.lags, self.narx.bounds)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_code"}

    def __str__(self) -> str:
        return str(self.report) if self.report else repr(self)
