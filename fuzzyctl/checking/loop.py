"""What a controller does to a plant, once the scenario's references and disturbances are steady."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.checking.feedback import Feedback
from fuzzyctl.checking.findings import Finding, Point, spell
from fuzzyctl.checking.margins import LinearLoop, Margins
from fuzzyctl.checking.recovery import map_axes, recovery, starts_of
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.printing import plain
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import RandomSteps
from fuzzyctl.simulation.runner import run_episodes
from fuzzyctl.simulation.scenario import Scenario

_LONGER = 4  # than the plant's episodes, so that a slow recovery is told from a cycle
_MOST_SAMPLES = 4000
_SIDES_SHOWN, _POLES_SHOWN = 4, 8


class Side(NamedTuple):
    """The linear loop at the equilibrium, or on one side of a corner there."""

    poles: np.ndarray
    stability: str
    margins: dict[str, Margins]

    def __str__(self) -> str:
        upper = [z for z in self.poles if z.imag >= 0 and abs(z) > 1e-3]
        poles = [f"{z.real:.4g}" + f" ± {z.imag:.4g}j" * bool(z.imag) for z in upper]
        shown = poles if len(poles) <= _POLES_SHOWN else [*poles[:_POLES_SHOWN], "..."]
        margins = [
            f"margins at {name}: gain ×{m.gain:.4g}, phase {m.phase:.4g}°, delay {m.delay:.4g} s"
            for name, m in self.margins.items()
            if self.stability != "unstable"  # they would read as room to spare
        ]
        return "\n  ".join([self.stability, f"poles in z: {', '.join(shown) or 0}", *margins])


class LoopReport:
    """`sides` has the least stable first. It is empty if there is no linear model: see `note`."""

    def __init__(
        self, plant: Plant, controller: Any, scenario: Scenario, wire: Mapping[str, str] | None
    ) -> None:
        conditions = Conditions(plant, scenario)
        plant, steady = _held(conditions)
        loop = ClosedLoop(plant, controller, steady, wire)
        self.plant, self.references = plant, steady.reference or {}
        self.equilibrium: Point | None = None
        self.sides: list[Side] = []
        self.note, self.method = "", "exact"
        try:
            bare = Scenario(reference=steady.reference, disturbance=steady.disturbance)
            self._linearise(loop, ClosedLoop(plant.replace(dead_time=0), controller, bare, wire))
        except FuzzyctlError as error:
            self.note = str(error)

        asked = conditions.initial if scenario.initial else {}
        home = plant.rest | (self.equilibrium or {})
        axes = map_axes(plant, asked, home)
        initial = {name: home[name] for name in plant.states} | asked | starts_of(axes)
        steps = conditions.timeline.steps
        duration = scenario.duration or plant.dt * max(steps, min(_LONGER * steps, _MOST_SAMPLES))
        runs = run_episodes(
            ClosedLoop(plant, controller, replace(steady, initial=initial, duration=duration), wire)
        )
        targets = self.equilibrium or self.references or dict.fromkeys(plant.outputs, 0.0) | home
        self.recovery = recovery(runs, axes, targets)

    def _linearise(self, loop: ClosedLoop, ideal: ClosedLoop) -> None:
        feedback = Feedback(loop, ideal)
        point = feedback.equilibrium(self.references)
        self.equilibrium = feedback.signals(point)
        if not (feedback.controller.exact and all(f.traced for f in loop.dynamics.functions)):
            self.method = "by finite differences"
        sides = [self._side(linear) for linear in feedback.sides(point)]
        distinct = {str(side): side for side in sides}  # a corner may lie outside the loop
        self.sides = sorted(distinct.values(), key=lambda side: -abs(side.poles).max(initial=0))

    def _side(self, linear: LinearLoop) -> Side:
        margins = {name: linear.margins(column) for column, name in enumerate(self.plant.inputs)}
        return Side(linear.poles(), linear.stability(), margins)

    @property
    def errors(self) -> Point:
        """The steady-state error of each tracked output: its reference less its value."""
        at = self.equilibrium
        return {name: float(r - at[name]) for name, r in self.references.items()} if at else {}

    @property
    def findings(self) -> list[Finding]:
        found = []
        if self.sides and self.sides[0].stability == "unstable":
            size = abs(self.sides[0].poles[0])
            where = " on one side of a corner" * (len(self.sides) > 1)
            message = f"the loop has a pole of size {size:.6g}{where} ({self.method})"
            found.append(Finding("unstable", message, at=self.equilibrium))
        for name, amplitude, period, start in self.recovery.cycles:
            swing = f"'{name}' swings by ±{amplitude:.4g} every {period:.4g} s"
            message = f"{swing}, starting from {spell(start)} (simulated)"
            found.append(Finding("limit_cycle", message, variable=name, at=start))
        if not found and "recovers" not in self.recovery.shares():
            found.append(Finding("no_recovery", "no initial state on the map recovers (simulated)"))
        return found

    def plot(self) -> Any:
        """A Matplotlib figure of the poles, and the map of initial states."""
        from fuzzyctl.views.stability import plot_stability

        return plot_stability(self)

    def summary(self) -> dict[str, Any]:
        sides = [
            side._replace(poles=np.column_stack([side.poles.real, side.poles.imag]))
            for side in self.sides
        ]
        linear: dict[str, Any] = {
            "method": self.method,
            "references": self.references,
            "note": self.note,
        }
        linear |= {"equilibrium": self.equilibrium, "errors": self.errors, "sides": sides}
        simulated = {"method": "simulated", "shares": self.recovery.shares()}
        return plain({"linear": linear, "recovery": simulated | self.recovery._asdict()})

    def __str__(self) -> str:
        following = f", following {_figures(self.references)}" if self.references else ""
        lines, found = [f"with {self.plant.name}{following}"], self.recovery
        for title, values in ("equilibrium", self.equilibrium), ("steady-state error", self.errors):
            lines += [f"{title} ({self.method}): {_figures(values)}"] if values else []
        lines += [f"no poles or margins: {self.note}"] if self.note else []
        if len(self.sides) > 1:
            lines.append(f"the control surface has {len(self.sides)} slopes at the equilibrium")
        for number, side in enumerate(self.sides[:_SIDES_SHOWN], start=1):
            title = f"linear loop at slope {number}" if self.sides[1:] else "linear loop"
            lines.append(f"{title} ({self.method}): {side}")
        lines.append(f"limit cycles (simulated): {len(found.cycles) or 'none seen'}")
        shares = ", ".join(f"{name} {share:.1%}" for name, share in found.shares().items())
        title = f"{found.outcomes.size} starts over {' and '.join(found.axes)}"
        return "\n".join([*lines, f"{title} (simulated for {found.duration:g} s): {shares}"])


def _figures(values: Point) -> str:
    return ", ".join(f"{name} = {round(x, 10) + 0:.6g}" for name, x in values.items())


def _held(conditions: Conditions) -> tuple[Plant, Scenario]:
    """The nominal plant, with each profile held at its last value, and nothing left to chance."""

    def last(courses: Mapping[str, Any]) -> Point:
        return {
            name: (c.low + c.high) / 2
            if isinstance(c, RandomSteps)
            else float(np.atleast_1d(c)[: conditions.timeline.steps][-1])
            for name, c in courses.items()
        }

    plant, scenario, pushes = conditions.plant, conditions.scenario, last(conditions.disturbances)
    if scenario.network:
        raise FuzzyctlError("a network has no steady state to check; give its usual delay instead")
    params = plant.params | last(conditions.params)
    params |= {name: params[name] + pushes.pop(name) for name in pushes.keys() - {*plant.signals}}
    steady = Scenario(
        duration=conditions.timeline.steps * plant.dt,
        reference=last(conditions.references) or None,
        disturbance=pushes,
        delay=(scenario.delay or 0) + (scenario.jitter or 0) / 2,
        quantisation=scenario.quantisation,
        rate_limit=scenario.rate_limit,
    )
    return plant.replace(params=params, scenario=None), steady
