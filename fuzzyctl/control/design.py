"""The methods that design a controller for a plant, by name."""

import inspect
from dataclasses import fields
from functools import partial
from typing import Any

from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario

FAMILIES = ("fuzzy", "mlp", "rbf", "svr")
SCHEMES = ("inverse", "indirect", "specialised", "distal", "backthrough", "backthrough2")
METHODS = ("pid", "lqr", *FAMILIES, *SCHEMES)


def design_controller(
    plant: Plant, method: str, scenario: Scenario | None = None, seed: int = 0, **keywords: Any
) -> Model:
    """The keywords are the method's own options, and those of `Scenario`."""
    if not isinstance(method, str) or method.lower() not in METHODS:
        raise FuzzyctlError(f"unknown design method {method!r:.60}; {hint(str(method), METHODS)}")
    own = options_of(method)
    checks.known(keywords, method, "option", [*own, *[field.name for field in fields(Scenario)]])
    options = {name: keywords.pop(name) for name in own if name in keywords}
    seed = checks.whole(seed, "seed", 0)
    return designer(method)(plant, Scenario.of(scenario, **keywords), seed, **options)


def options_of(method: str) -> list[str]:
    design = designer(method)
    functions: list[Any] = [design, *filter(callable, design.args)]
    parameters = [each for f in functions for each in inspect.signature(f).parameters.values()]
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def designer(method: str) -> partial[Any]:
    """`function(plant, scenario, seed, *, its own options)`, which is imported only now."""
    method = method.lower()
    if method in FAMILIES:
        from fuzzyctl.control import families

        return partial(families.train, getattr(families, method))
    if method in SCHEMES:
        from fuzzyctl.control.neural_design import design_scheme

        return partial(design_scheme, method)
    from fuzzyctl.control import lqr, pid_design

    return partial(pid_design.design_pid if method == "pid" else lqr.design_lqr)
