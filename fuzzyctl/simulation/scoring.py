"""How an episode is judged: the cost of a sample, and the plant's conditions for failure."""

from collections.abc import Mapping

import numpy as np

from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.profiles import RandomSteps
from fuzzyctl.simulation.scenario import as_cost
from fuzzyctl.simulation.wiring import TIME, Catalog, NamedFunction, NoReference

MOVEMENT_WEIGHT = 0.01
_DESCRIPTIONS = {
    "iae": "integral of absolute error",
    "ise": "integral of squared error",
    "itae": "integral of time × absolute error",
    "default": f"sum of squared error and {MOVEMENT_WEIGHT} × squared input movement, "
    "each scaled by its span (the default, as no cost is given)",
}


class Scoring:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions, self.plant = conditions, conditions.plant
        catalog = Catalog(conditions, [*self.plant.params, *self.plant.signals], tracking=True)
        self._fails = {
            reason: NamedFunction(condition, "`fails`", catalog)
            for reason, condition in self.plant.fails.items()
        }
        self._kind = self._choose(catalog)
        named = [*self._fails.values(), *[k for k in [self._kind] if isinstance(k, NamedFunction)]]
        self.functions = [function.user for function in named]
        self.reads = {signal for function in named for signal in function.reads.values()}

    @property
    def description(self) -> str | None:
        """What the cost is, in words; None if there is none."""
        if isinstance(self._kind, NamedFunction):
            return f"the {'scenario' if self.conditions.scenario.cost else 'plant'}'s own"
        return self._kind and _DESCRIPTIONS[self._kind]

    def check(self, signals: Mapping[str, Value], only_if: Value) -> None:
        for reason, fails in self._fails.items():
            require(fails(signals, only_if)[0] == 0, reason)

    def cost(self, signals: Mapping[str, Value], only_if: Value) -> Value:
        if isinstance(self._kind, NamedFunction):
            return self._kind(signals, only_if)[0]
        errors = {h: signals[f"{h}_error"] for h in self.conditions.references}
        match self._kind:
            case "iae":
                return sum(map(abs, errors.values())) * self.plant.dt
            case "ise":
                return sum(error**2 for error in errors.values()) * self.plant.dt
            case "itae":
                return sum(map(abs, errors.values())) * signals[TIME] * self.plant.dt
            case "default":
                moves = {u: signals[u] - signals[f"{u}_previous"] for u in self.plant.inputs}
                return self._squares(errors) + MOVEMENT_WEIGHT * self._squares(moves)
        return 0.0

    def span(self, name: str) -> float:
        """The width of a signal's range, or else of its reference and rest, or else 1."""
        course = self.conditions.references.get(name, 0.0)
        levels = [course.low, course.high] if isinstance(course, RandomSteps) else course
        ends = self.plant.ranges.get(name) or np.append(levels, self.plant.rest.get(name, 0.0))
        return float(np.ptp(ends)) or 1.0

    def _squares(self, values: Mapping[str, Value]) -> Value:
        return sum((value * (1 / self.span(name))) ** 2 for name, value in values.items())

    def _choose(self, catalog: Catalog) -> NamedFunction | str | None:
        """A plant's own cost lapses if it needs a reference and there is none."""
        asked, references = as_cost(self.conditions.scenario.cost), self.conditions.references
        cost = asked or self.plant.cost
        if callable(cost):
            try:
                return NamedFunction(cost, "the cost", catalog)
            except NoReference:
                if asked or references:
                    raise
                return None
        if asked and not references:
            raise FuzzyctlError(f"the cost '{asked}' needs a reference, and there is none")
        return (cost or "default") if references else None
