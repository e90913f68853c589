"""The flags that describe a closed loop, for every command that runs one."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from fuzzyctl.cli import options
from fuzzyctl.cli.options import Pairs
from fuzzyctl.formats.values import (
    assignments_or_value,
    number,
    number_or_range,
    profile,
)
from fuzzyctl.simulation.scenario import PROFILED, Scenario
from fuzzyctl.views.destinations import check_not_read


def _named(keyword: str, read: Callable[[str], Any], help: str) -> tuple[Any, Any]:
    flag = f"--{keyword.replace('_', '-')}"
    return (
        Annotated[Pairs, options.pairs(flag, help)],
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


def scenario_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's parameter `scenario: Scenario` by a flag for each of its keywords."""

    @wraps(command)
    def run(**given: Any) -> None:
        # Results must not replace the plant, the compared controllers, or a table of references.
        profiles = ",".join(x for name in PROFILED for x in given[name] or ())
        sources = [given["plant_name"] or "", *(given.get("names") or ())]
        for path in [given.get("path"), *(given.get("paths") or ())]:
            check_not_read(path, [*sources, *re.split("[=,:]", profiles)])
        keywords = {name: read(given.pop(name)) for name, (_, read) in _FLAGS.items()}
        command(scenario=Scenario(**keywords), **given)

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
