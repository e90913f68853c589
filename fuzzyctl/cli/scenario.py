"""The flags that describe a closed loop, for every command that runs one."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fuzzyctl import api
from fuzzyctl.arguments import match_name
from fuzzyctl.cli.common import RULE_FORMATS, Pairs, pairs_option, with_params
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.values import (
    assignments,
    assignments_or_value,
    number,
    number_or_range,
    profile,
)
from fuzzyctl.views.destinations import check_not_read

if TYPE_CHECKING:
    from fuzzyctl.simulation.plant import Plant


def _named(keyword: str, read: Callable[[str], Any], help: str) -> tuple[Any, Any]:
    flag = f"--{keyword.replace('_', '-')}"
    return (
        Annotated[Pairs, pairs_option(flag, help)],
        lambda texts: assignments_or_value(texts, flag, read),
    )


def _single(kind: Any, metavar: str, help: str) -> tuple[Any, Any]:
    return Annotated[kind | None, Option(metavar=metavar, help=help)], lambda value: value


def _uncertainty(help: str) -> tuple[Any, Any]:
    annotation, read = _named("uncertainty", number_or_range, help)
    return annotation, lambda texts: True if texts == ["all"] else read(texts)


# For each keyword of `Scenario`: its flag, and how to read what is typed there.
_FLAGS = {
    "duration": _single(float, "SECONDS", "The length of an episode."),
    "initial": _named("initial", number_or_range, "A state's start, or LOW:HIGH to draw it."),
    "reference": _named("reference", profile, "A number, 'step(0, 1, at=5)' or log.csv:COLUMN."),
    "disturbance": _named("disturbance", profile, "A number or profile, added to a signal."),
    "params": _named("vary", profile, "A profile for a parameter of the plant."),
    "uncertainty": _uncertainty("Draw a parameter: 0.1 is ±10%. Or 'all'."),
    "noise": _named("noise", number, "The standard deviation of a measurement."),
    "quantisation": _named("quantisation", number, "The resolution of a measurement."),
    "rate_limit": _named("rate_limit", number, "The most that an input changes in a second."),
    "delay": _single(float, "SECONDS", "From a measurement until its command arrives."),
    "jitter": _single(float, "SECONDS", "Each command is later still, by up to this."),
    "dropout": _single(float, "SHARE", "The probability that a command is lost."),
    "cost": _single(str, "NAME", "iae, ise or itae, in place of the plant's cost."),
}
_PROFILES = ("reference", "disturbance", "params")


def scenario_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's parameter `scenario: Scenario` by a flag for each of its keywords."""

    @wraps(command)
    def run(**options: Any) -> None:
        from fuzzyctl.simulation.scenario import Scenario

        # Results must not replace the plant, the compared controllers, or a table of references.
        profiles = ",".join(x for name in _PROFILES for x in options[name] or ())
        sources = [options["plant_name"] or "", *(options.get("names") or ())]
        for path in [options.get("path"), *(options.get("paths") or ())]:
            check_not_read(path, [*sources, *re.split("[=,:]", profiles)])
        keywords = {name: read(options.pop(name)) for name, (_, read) in _FLAGS.items()}
        command(scenario=Scenario(**keywords), **options)

    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [
        inspect.Parameter(name, keyword, default=None, annotation=annotation)
        for name, (annotation, _) in _FLAGS.items()
    ]
    own = [p.replace(kind=keyword) for p in inspect.signature(command).parameters.values()]
    parameters = [new for p in own for new in (flags if p.name == "scenario" else [p])]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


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
    model = (
        None
        if _is_method(controller or plant.controller)
        else api.load_controller(controller, plant)
    )
    owners = {"plant": plant.params, "controller": getattr(model, "params", {})}
    changes: dict[str, dict[str, float]] = {owner: {} for owner in owners}
    for given, value in values.items():
        owner, name = _owner(given, owners)
        changes[owner][name] = value
    if changes["controller"]:
        controller = with_params(model, changes["controller"])
    return with_params(plant, changes["plant"]), controller


def _is_method(controller: Any) -> bool:
    """A design method has no parameters yet, and must wait for the plant to have its own."""
    from fuzzyctl.control.design import METHODS

    return isinstance(controller, str) and controller.lower() in METHODS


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
