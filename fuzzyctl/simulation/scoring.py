"""How an episode is judged: the cost of a sample, and the plant's conditions for failure."""

from collections.abc import Hashable

from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.scenario import as_cost
from fuzzyctl.simulation.tracking import Signals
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
        self.is_default = self._kind == "default"
        named = [*self._fails.values(), *[k for k in [self._kind] if isinstance(k, NamedFunction)]]
        self.functions = [function.user for function in named]
        self.reads = {signal for function in named for signal in function.reads.values()}

    @property
    def description(self) -> str | None:
        """What the cost is, in words; None if there is none."""
        if isinstance(self._kind, NamedFunction):
            return f"the {'scenario' if self.conditions.scenario.cost else 'plant'}'s own"
        return self._kind and _DESCRIPTIONS[self._kind]

    @property
    def structure(self) -> Hashable:
        cost = self._kind.structure if isinstance(self._kind, NamedFunction) else self._kind
        return cost, *[(reason, fails.structure) for reason, fails in self._fails.items()]

    def check(self, signals: Signals, only_if: Value) -> None:
        for reason, fails in self._fails.items():
            require(fails(signals, only_if)[0] == 0, reason)

    def cost(self, signals: Signals, scales: Signals, only_if: Value) -> Value:
        """`scales` are those of `Conditions`."""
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
                return _squares(errors, scales) + MOVEMENT_WEIGHT * _squares(moves, scales)
        return 0.0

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


def _squares(values: Signals, scales: Signals) -> Value:
    return sum((value * scales[name]) ** 2 for name, value in values.items())
