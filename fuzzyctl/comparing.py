"""`compare`: turns names, paths and study files into a plan, and runs it."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TypeGuard

from fuzzyctl import api
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.study.entries import Entry
from fuzzyctl.study.fingerprints import fingerprint
from fuzzyctl.study.recipes import Origin
from fuzzyctl.study.results import Plan, Study
from fuzzyctl.study.settings import Contender, Settings, read_study
from fuzzyctl.study.store import Store

Controllers = Mapping[str, Any] | Iterable[Any] | None


def compare(
    plant: api.Source | Plant,
    controllers: Controllers = None,
    scenario: Scenario | None = None,
    *,
    plant_params: Mapping[str, float] | None = None,
    store: api.Source | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], Any] | None = None,
    **keywords: Any,
) -> Study:
    """Train and test controllers on equal terms. `plant` can also be a study file, ending .toml.

    controllers: by name, or in a list: models, functions, paths and design methods; or dicts such
        as {"use": "mine.rules", "tune": True}, with `wire` and `options` if need be. By default,
        the plant's own as it is and tuned, against the usual rivals.
    plant_params: other values for the plant's parameters.
    seed: decides the test episodes and the training seeds.
    episodes, seeds: how many of each.
    budget: the most steps that one training may simulate.
    level: the chance of calling any two equals different.
    negligible: the share of the cost below which a difference is a tie, however sure it is.
    sweeps: False, or values by name: parameters, "noise", "relative_noise", "delay", ...
    store: a folder that keeps finished work, from which an interrupted study resumes.
    scheduler: a Dask `Client`, or a scheduler's address. By default, threads do the work.
    progress: is told how many jobs are done, and of how many.

    The other keywords are those of `Scenario`.
    """
    numbers = {key: keywords.pop(key) for key in Settings.model_fields if key in keywords}
    checks.known(keywords, "compare", "option", [*Settings.model_fields, *vars(Scenario())])
    scenario = Scenario.of(scenario, **keywords)
    if _is_named(plant) and Path(plant).suffix.lower() == ".toml":
        if controllers or plant_params:
            raise FuzzyctlError(
                f"{plant} names its own controllers and parameters; change them there"
            )
        plan = _plan_of_file(Path(plant), scenario, numbers)
    else:
        settings = Settings.checked(numbers, "compare")
        plan = _plan(plant, plant_params or {}, controllers, scenario, settings)
    kept = Store(Path(store) if store else None)
    return plan.run(kept, scheduler, progress or (lambda done, total: None))


def _plan(
    source: Any,
    params: Mapping[str, float],
    controllers: Controllers,
    scenario: Scenario,
    settings: Settings,
) -> Plan:
    plant = api.load_plant(source, **params)
    given = _usual(plant, scenario) if controllers is None else _by_name(controllers)
    entries = {name: _entry(name, each, plant) for name, each in given.items()}
    origin = Origin(os.fspath(source), params) if _is_named(source) else _recognised(plant)
    return Plan.of(plant, entries, scenario, settings, origin)


def _recognised(plant: Plant) -> Origin:
    """A bundled plant still has its name for commands, if only its parameters have changed."""
    if plant.name in api.bundled_plants():
        bundled = api.load_plant(plant.name)
        shared = [name for name in bundled.scalars if name in plant.scalars]
        changed = {x: plant.params[x] for x in shared if plant.params[x] != bundled.params[x]}
        if fingerprint(bundled.with_params(**changed)) == fingerprint(plant):
            return Origin(plant.name, changed)
    return Origin()


def _plan_of_file(path: Path, scenario: Scenario, numbers: Mapping[str, Any]) -> Plan:
    """Its paths start from its own folder, and what is given beside it wins."""

    def found(name: Any) -> Any:
        return str(path.parent / name) if isinstance(name, str) and Path(name).suffix else name

    file, text = read_study(path)
    own = file.model_dump(include={*Settings.model_fields})
    settings = Settings.checked(own | dict(numbers), "compare")
    controllers: Any = file.controllers and {
        name: dict(each) | {"use": found(each.use)} for name, each in file.controllers.items()
    }
    try:
        whole = Scenario.of(file.read_scenario(path.parent), **scenario.given)
        plan = _plan(found(file.plant), file.params, controllers, whole, settings)
    except FuzzyctlError as error:
        raise FuzzyctlError(f"{path}: {error}") from None
    is_changed = numbers or scenario.given
    return plan if is_changed else replace(plan, origin=replace(plan.origin, text=text))


def _usual(plant: Plant, scenario: Scenario) -> dict[str, Any]:
    own = plant.controller
    if isinstance(own, Path) and own in api.bundled_rules().values():
        own = own.stem
    if isinstance(own, Model) or (_is_named(own) and not api.is_method(own)):
        kind = "fuzzy" if isinstance(api.load(own), FuzzyModel) else "own"
        mine = {f"{kind} as written": own, f"{kind} tuned": {"use": own, "tune": True}}
    else:
        mine = {"own": own, "fuzzy": "fuzzy"} if own else {"fuzzy": "fuzzy"}
    has_loops = len(Conditions(plant, scenario).references) == len(plant.inputs)
    return mine | {name: name for name in ["mlp", "rbf", "svr", "lqr", *["pid"] * has_loops]}


def _by_name(controllers: Any) -> Mapping[str, Any]:
    if isinstance(controllers, Mapping):
        return {str(name): each for name, each in controllers.items()}
    several = isinstance(controllers, Iterable) and not _is_named(controllers)
    named: dict[str, Any] = {}
    for each in controllers if several else [controllers]:
        table = each if isinstance(each, Mapping) else {"use": each}
        use = table.get("use")
        stem = Path(use).stem if _is_named(use) else getattr(use, "__name__", type(use).__name__)
        stem += " tuned" * bool(table.get("tune"))
        names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
        named[next(name for name in names if name not in named)] = each
    return named


def _entry(name: str, given: Any, plant: Plant) -> Entry:
    place = f"the controller '{name}'"
    asked = Contender.checked(given if isinstance(given, Mapping) else {"use": given}, place)
    use, source = asked.use, os.fspath(asked.use) if _is_named(asked.use) else None
    if api.is_method(use):
        use = use.lower()
    elif source or hasattr(use, "get_params"):
        use = api.load_controller(use, plant) if source else api.load(use)
    elif not callable(use):
        raise FuzzyctlError(f"{place} must be a model, a function, a path or a method: {use!r:.60}")
    return Entry(use, asked.tune, asked.wire, asked.options, source)


def _is_named(value: Any) -> TypeGuard[api.Source]:
    return isinstance(value, str | os.PathLike)
