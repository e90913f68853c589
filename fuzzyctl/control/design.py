"""The methods that design a controller for a plant, by name."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from typing import Any

from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario

#: Each is `function(plant, scenario, seed, *, its own options) -> Model`, under fuzzyctl.control.
#: They are named here, so that a method is imported only when it is used.
METHODS = {
    "pid": "pid_design.design_pid",
    "lqr": "lqr.design_lqr",
    "fuzzy": "families.design_fuzzy",
    "mlp": "families.design_mlp",
    "rbf": "families.design_rbf",
    "svr": "families.design_svr",
    "inverse": "neural_design.inverse",
    "indirect": "neural_design.indirect",
    "specialised": "neural_design.specialised",
    "distal": "neural_design.distal",
    "backthrough": "neural_design.backthrough",
    "backthrough2": "neural_design.backthrough2",
}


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
    return _function(method)(plant, Scenario.of(scenario, **keywords), seed, **options)


def options_of(method: str) -> list[str]:
    parameters = inspect.signature(_function(method)).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def _function(method: str) -> Callable[..., Model]:
    module, name = METHODS[method.lower()].rsplit(".", 1)
    return getattr(import_module(f"fuzzyctl.control.{module}"), name)
