"""Writes a study back as text: the file that reruns it, and the commands that replay episodes."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import tomli_w

from fuzzyctl.simulation.profiles import Points, RandomSteps, Sine, Square, Sum
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.study.arena import Wire
from fuzzyctl.study.entries import Entry
from fuzzyctl.study.settings import Settings


class OnlyInPython(Exception):
    """Something has no name or words outside the program that made it."""


@dataclass(frozen=True)
class Origin:
    """The plant's name or path, if it has one, and the study file's text, if there is one."""

    plant: str | None = None
    params: Mapping[str, float] = field(default_factory=dict)
    text: str | None = None


def study_text(
    origin: Origin, entries: Mapping[str, Entry], scenario: Scenario, settings: Settings
) -> str:
    if origin.text:
        return origin.text
    controllers = {}
    for name, entry in entries.items():
        extras = {"tune": entry.tune, "wire": entry.wire, "options": entry.options}
        table = {key: _words(value) for key, value in extras.items() if value}
        use = _words(entry.source)
        controllers[name] = {"use": use, **table} if table else use
    tables = {"params": origin.params, "scenario": scenario.given, "controllers": controllers}
    tables = {key: _words(table) for key, table in tables.items() if table}
    numbers = settings.model_dump(exclude_none=True)
    return tomli_w.dumps({"plant": _words(origin.plant), **numbers, **tables})


def replay_command(
    origin: Origin, controller: str | None, wire: Wire, scenario: Scenario, seed: int, episode: int
) -> str:
    paths = [_words(path) for path in (origin.plant, controller)]
    words = ["fuzzyctl", "simulate", *[f"./{x}" if x.startswith("-") else x for x in paths]]
    options = {"param": {f"plant.{name}": x for name, x in origin.params.items()}, "wire": wire}
    for keyword, value in (options | scenario.given).items():
        flag = "--vary" if keyword == "params" else f"--{keyword.replace('_', '-')}"
        is_own = keyword in options and not value
        words += [] if is_own else [x for text in _flag_values(value) for x in (flag, text)]
    return shlex.join([*words, "--seed", str(seed), "--episode", str(episode)])


def _flag_values(value: Any) -> Iterator[str]:
    def text(x: Any) -> str:
        return ":".join(map(str, _words(x))) if isinstance(x, tuple) else str(_words(x))

    if value is False or (isinstance(value, Mapping) and not value):
        raise OnlyInPython  # no flag takes away what the plant's own scenario has
    if isinstance(value, Mapping):
        yield from (f"{name}={text(x)}" for name, x in value.items())
    else:
        yield "all" if value is True else text(value)


def _words(value: Any) -> Any:
    """As plain data, in which profiles are text and no number loses a digit."""
    match value:
        case bool() | int() | str():
            return value
        case Real():
            return float(value)
        case tuple() | list() if isinstance(value, tuple) or all(isinstance(x, str) for x in value):
            return [_words(x) for x in value]
        case Mapping():
            return {name: _words(x) for name, x in value.items()}
        case Sum(first, Sum() as second):
            return f"{_words(first)} + ({_words(second)})"
        case Sum(first, second):
            return f"{_words(first)} + {_words(second)}"
        case Points((start, at), (before, after), True) if start == -float("inf"):
            return f"step({before}, {after}, at={at})"
        case Points(times, values, hold):
            return f"recorded({list(times)}, {list(values)}, hold={str(hold).lower()})"
        case Sine(amplitude, period, phase):
            return f"sine({amplitude}, {period}, phase={phase})"
        case Square(first, second, period):
            return f"square({first}, {second}, {period})"
        case RandomSteps(low, high, hold):
            return f"random_steps({low}, {high}, {hold})"
    raise OnlyInPython
