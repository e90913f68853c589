"""Loads the models and plants that a command names, with the changes of `--param`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzzyctl import api
from fuzzyctl.arguments import match_name
from fuzzyctl.cli.options import Pairs
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.registry import RULE_FORMATS
from fuzzyctl.formats.values import assignments, number
from fuzzyctl.model import Model

if TYPE_CHECKING:
    from fuzzyctl.simulation.plant import Plant


def load_model(source: str, param: Pairs = None, **options: Any) -> Model:
    return with_params(api.load(source, **options), assignments(param, "--param", number))


def with_params(model: Any, values: Mapping[str, float]) -> Any:
    if values and not hasattr(model, "with_params"):
        raise FuzzyctlError(f"--param {next(iter(values))}: this model has no named parameters")
    return model.with_params(**values) if values else model


def load_loop(plant_name: str, controller: str | None, param: Pairs) -> tuple["Plant", Any]:
    """A plant and its controller, each with those of `--param` that are its own.

    Unless it has parameters to change, the controller is left as it was named.
    """
    if controller and "=" in controller and not Path(controller).exists():
        raise FuzzyctlError(f"'{controller}' is no controller; each NAME=VALUE needs its own flag")
    if Path(plant_name).suffix.lower() in RULE_FORMATS:
        raise FuzzyctlError(f"{plant_name} holds rules; name the plant first, then the controller")
    plant, values = api.load_plant(plant_name), assignments(param, "--param", number)
    if not values:
        return plant, controller
    # A design method has no parameters yet, and must wait for the plant to have its own.
    is_designed = api.is_method(controller or plant.controller)
    model = None if is_designed else api.load_controller(controller, plant)
    owners = {"plant": plant.params, "controller": getattr(model, "params", {})}
    changes: dict[str, dict[str, float]] = {owner: {} for owner in owners}
    for given, value in values.items():
        owner, name = _owner(given, owners)
        changes[owner][name] = value
    if changes["controller"]:
        controller = with_params(model, changes["controller"])
    return with_params(plant, changes["plant"]), controller


def _owner(given: str, owners: dict[str, Any]) -> tuple[str, str]:
    matches = [
        (owner, name)
        for owner, params in owners.items()
        if (name := match_name(given.removeprefix(f"{owner}."), list(params)))
    ]
    if not matches:
        valid = [name for params in owners.values() for name in params]
        raise FuzzyctlError(f"--param: unknown parameter '{given}'; {hint(given, valid)}")
    if len(matches) > 1:
        raise FuzzyctlError(
            f"--param: both the plant and the controller have '{given}'; "
            f"write plant.{given} or controller.{given}"
        )
    return matches[0]
