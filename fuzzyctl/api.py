"""Turns names and paths into objects, and hands them to the library."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from fuzzyctl.errors import FuzzyctlError, hint

if TYPE_CHECKING:
    from fuzzyctl.checking.report import Monotonic, Report
    from fuzzyctl.control.effort import Progress
    from fuzzyctl.control.linearisation import Linearisation
    from fuzzyctl.control.tuning import Names, Scenarios, Tuning
    from fuzzyctl.fuzzy.model import FuzzyModel
    from fuzzyctl.model import Model
    from fuzzyctl.simulation.plant import Plant
    from fuzzyctl.simulation.run import Run
    from fuzzyctl.simulation.scenario import Scenario

Source = str | os.PathLike[str]

_SMALL_FILE = 2**20  # bytes


def bundled_rules() -> dict[str, Path]:
    return _bundled("rules", ".rules")


def bundled_plants() -> dict[str, Path]:
    return _bundled("plants", ".py")


def load(source: Any, *, samples: int | None = None, block: str | None = None) -> "Model":
    """A model, from the name of a bundled rule file or the path of a file in any known format.

    A fitted scikit-learn estimator or pipeline, or a scikit-fuzzy `ControlSystem`, is converted.

    samples: sum output sets over so many points, as MATLAB does over 101, and not exactly.
    block: which of an .fcl file's function blocks to read.
    """
    from fuzzyctl.formats.registry import load_model
    from fuzzyctl.fuzzy.model import FuzzyModel
    from fuzzyctl.model import Model

    if samples is not None:
        model = load(source, block=block)
        if not isinstance(model, FuzzyModel):
            raise FuzzyctlError("samples= applies to the sets of rules, and this model has none")
        return model.with_samples(samples)
    if hasattr(getattr(source, "ctrl", source), "fuzzy_variables"):
        from fuzzyctl.formats.foreign.scikit_reader import from_scikit_fuzzy

        return FuzzyModel(from_scikit_fuzzy(source))
    if isinstance(source, Model):
        return source
    if hasattr(source, "get_params"):
        from fuzzyctl.learn.conversion import from_estimator

        return from_estimator(source)
    return load_model(_find(source, "rule file", bundled_rules()), block)


def parse(text: str) -> "FuzzyModel":
    """A model, from text in the rule language."""
    from fuzzyctl.formats.language.reader import parse_rules
    from fuzzyctl.fuzzy.model import FuzzyModel

    return FuzzyModel(parse_rules(text))


def load_plant(source: Any, /, **params: Any) -> "Plant":
    """A bundled plant, or the `plant` that a Python file defines, with any parameters changed.

    A python-control system or a Gymnasium environment is converted, and takes `Plant`'s options.
    """
    from fuzzyctl.formats.plant_files import foreign_plant, read_plant
    from fuzzyctl.simulation.plant import Plant

    if isinstance(source, Plant):
        return source.with_params(**params) if params else source
    if converted := foreign_plant(source, **params):
        return converted
    bundled = bundled_plants()
    path = _find(source, "plant", bundled)
    if path in bundled.values():
        plant = import_module(f"fuzzyctl.plants.{path.stem}").plant
        controller = plant.controller or bundled_rules().get(path.stem)
        plant = plant.replace(name=path.stem, controller=controller)
    else:
        plant = read_plant(path)
    return load_plant(plant, **params)


def is_method(controller: Any) -> TypeGuard[str]:
    """Whether it is the name of a design method."""
    from fuzzyctl.control.design import METHODS

    return isinstance(controller, str) and controller.lower() in METHODS


def load_controller(
    controller: Any, plant: "Plant", scenario: "Scenario | None" = None, seed: int = 0
) -> Any:
    """A model or a function, from one of those, a name, a path, or None for the plant's own.

    A design method's name gives a controller designed for the plant in this scenario.
    """
    from fuzzyctl.control.design import METHODS

    if controller is None:
        controller = plant.controller
    if type(controller).__module__.startswith("control."):
        from fuzzyctl.control.transfer import as_controller

        return as_controller(controller, plant)
    if not isinstance(controller, str | os.PathLike):
        return controller
    if is_method(controller):
        model = design(plant, controller, scenario, seed=seed)
        if model.training and model.training.interrupted:  # nothing should go on with half of it
            raise KeyboardInterrupt
        return model
    names = bundled_rules() | {method: Path(method) for method in METHODS}
    path = _find(controller, "controller", names)
    with suppress(OSError):  # `load` says what is wrong
        if path.suffix == ".rules" and path.is_file() and path.stat().st_size < _SMALL_FILE:
            return _load_once(path, path.read_bytes())
    return load(path)


def design(
    plant: "Source | Plant",
    method: str,
    scenario: "Scenario | None" = None,
    *,
    seed: int = 0,
    **keywords: Any,
) -> "Model":
    """A controller for a plant, by a method such as "pid" or "lqr".

    The other keywords are the method's own options, and those of `Scenario`.
    """
    from fuzzyctl.control.design import design_controller

    return design_controller(load_plant(plant), method, scenario, seed, **keywords)


def linearise(plant: "Source | Plant", /, **targets: float) -> "Linearisation":
    """The linear model at the equilibrium where signals have these values: `level=1.2`."""
    from fuzzyctl.control import linearisation

    return linearisation.linearise(load_plant(plant), **targets)


def simulate(
    plant: "Source | Plant",
    controller: Any = None,
    scenario: "Scenario | None" = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    episode: int = 0,
    record: bool = True,
    wire: Mapping[str, str] | None = None,
    **keywords: Any,
) -> "Run":
    """Run a controller against a plant. The other keywords are those of `Scenario`.

    controller: a model, a function whose parameters name signals, a bundled name, a path, or a
        design method. By default it is the plant's own, or else the inputs stay at rest.
    episodes: how many to run at once. The run then has an axis for them.
    seed, episode: decide all that is drawn. `episode` is the number of the first.
    record: False keeps only each episode's cost and failure.
    wire: the plant's name for each of the controller's inputs and outputs that has another.
    """
    from fuzzyctl.simulation.loop import ClosedLoop
    from fuzzyctl.simulation.runner import run_episodes
    from fuzzyctl.simulation.scenario import Scenario

    plant, scenario = load_plant(plant), Scenario.of(scenario, **keywords)
    loop = ClosedLoop(plant, load_controller(controller, plant, scenario, seed), scenario, wire)
    run = run_episodes(loop, episodes, seed, record, episode, keep_state=True)
    plant.warn_if_invalid(run.reached)
    return run


def tune(
    plant: "Source | Plant",
    model: Any = None,
    scenario: "Scenarios" = None,
    *,
    seed: int = 0,
    budget: float | None = None,
    method: str = "auto",
    move: "Names | None" = None,
    frozen: "Names" = (),
    symmetric: bool = True,
    wire: Mapping[str, str] | None = None,
    progress: "Progress | None" = None,
    **keywords: Any,
) -> "Tuning":
    """Lower a plant's cost by changing a model's numbers. The other keywords are `Scenario`'s.

    model: a model, a name or a path. "fuzzy", "mlp", "rbf" and "svr" start from nothing.
    scenario: one, or a list of them whose episodes count alike.
    budget: the most steps to simulate. Tuning ends sooner if it stops making progress.
    method: "gradient", "evolution", or "auto" for whichever serves at each stage.
    move, frozen: "params", "conclusions", "terms", "weights", or names in the model.
    symmetric: keep whatever symmetry and zero output at rest a rule file has.
    progress: hears of each `Checkpoint`, and returns True to stop, as Ctrl-C does.
    """
    from fuzzyctl.control import tuning
    from fuzzyctl.control.design import FAMILIES, designer

    plant, scenarios = load_plant(plant), tuning.as_scenarios(scenario, keywords)
    if isinstance(model, str) and model.lower() in FAMILIES:
        if move or frozen or wire or method != "auto":
            raise FuzzyctlError(f"'{model}' starts from nothing: it takes only a seed and a budget")
        return designer(model)(plant, scenarios, seed, budget=budget, progress=progress).training
    model = load_controller(model, plant, scenarios[0], seed)
    task = tuning.set_task(plant, model, scenarios, seed, budget, progress, wire)
    return tuning.tune(task, model, method, move, frozen, symmetric)


def distil(
    plant: "Source | Plant",
    teacher: Any = None,
    scenario: "Scenarios" = None,
    *,
    rules: int = 9,
    seed: int = 0,
    wire: Mapping[str, str] | None = None,
    progress: "Progress | None" = None,
    **keywords: Any,
) -> "Tuning":
    """At most so many rules that imitate any controller. The rest is as for `tune`."""
    from fuzzyctl.control import imitation, tuning

    plant, scenarios = load_plant(plant), tuning.as_scenarios(scenario, keywords)
    teacher = load_controller(teacher, plant, scenarios[0], seed)
    task = tuning.set_task(plant, teacher, scenarios, seed, None, progress, wire, needs_cost=False)
    return imitation.distil(task, teacher, rules)


def check(
    model: Any,
    plant: "Source | Plant | None" = None,
    scenario: "Scenario | None" = None,
    *,
    monotonic: "Monotonic" = (),
    symmetry: bool = False,
    ranges: Mapping[str, Any] | None = None,
    time_limit: float = 5.0,
    wire: Mapping[str, str] | None = None,
    seed: int = 0,
    **keywords: Any,
) -> "Report":
    """A model's gaps and other faults, each with a witness, and what was proved of it.

    plant: also analyse the closed loop, as the result's `loop`. Other keywords are `Scenario`'s.
    monotonic: inputs to check, or input -> "rising" or "falling".
    symmetry: check that mirroring the inputs about the middles of their ranges mirrors the outputs.
    ranges: input -> (low, high), in place of its own.
    time_limit: seconds for each question, after which it is undecided.
    """
    from fuzzyctl.checking.report import check_model
    from fuzzyctl.simulation.scenario import Scenario

    scenario, loop = Scenario.of(scenario, **keywords), None
    if plant is not None:
        from fuzzyctl.checking.loop import LoopReport

        plant = load_plant(plant)
        model = load_controller(model, plant, scenario, seed)
        loop = LoopReport(plant, model, scenario, wire)
    elif wire or any(value != {} for value in scenario.given.values()):
        raise FuzzyctlError("a scenario or a wiring describes a closed loop, so it needs a plant")
    return check_model(
        model if loop else load(model), monotonic, symmetry, ranges, time_limit, loop
    )


def to_control(model: Any, dt: float | None = None, name: str | None = None) -> Any:
    """A model as a python-control `NonlinearIOSystem`. One with state needs its sample time."""
    return _extra("python_control", "control").to_control(load(model), dt, name)


def to_gymnasium(
    plant: "Source | Plant",
    scenario: "Scenario | None" = None,
    *,
    observe: Sequence[str] | None = None,
    **keywords: Any,
) -> Any:
    """A plant as a Gymnasium environment. The other keywords are those of `Scenario`.

    observe: the signals in an observation; by default the outputs, and then the references.
    """
    from fuzzyctl.simulation.scenario import Scenario

    environment = _extra("gymnasium_environment", "gymnasium").PlantEnvironment
    return environment(load_plant(plant), Scenario.of(scenario, **keywords), observe)


@lru_cache(16)
def _load_once(path: Path, contents: bytes) -> "Model":
    """The same model while its file stays the same, so that its compiled loop serves again."""
    return load(path)


def _extra(module: str, extra: str) -> Any:
    if find_spec(extra) is None:
        raise FuzzyctlError(f"this needs the package {extra}: pip install 'fuzzyctl[{extra}]'")
    return import_module(f"fuzzyctl.formats.{module}")


@cache
def _bundled(package: str, suffix: str) -> dict[str, Path]:
    folder = Path(import_module(f"fuzzyctl.{package}").__path__[0])
    return {path.stem: path for path in sorted(folder.glob(f"[!_]*{suffix}"))}


def _find(source: Any, kind: str, bundled: Mapping[str, Path]) -> Path:
    """A bare name is a bundled one, whatever files lie in the working directory."""
    if not isinstance(source, str | os.PathLike):
        raise FuzzyctlError(f"expected a {kind}'s name or path, not a {type(source).__name__}")
    name = os.fspath(source)
    if name.lower() in bundled:
        return bundled[name.lower()]
    path = Path(name)
    if not path.suffix and path.name == name and not os.path.lexists(name):
        suffixes = {each.suffix for each in bundled.values() if each.suffix}
        nearby = [name + suffix for suffix in suffixes if Path(name + suffix).is_file()]
        advice = f"did you mean '{nearby[0]}'?" if nearby else hint(name, bundled)
        raise FuzzyctlError(f"no file or bundled {kind} is called '{name}'; {advice}")
    return path
