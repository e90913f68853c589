"""`fuzzyctl tune`: lower a plant's cost by changing the numbers of a controller."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from fuzzyctl import api
from fuzzyctl.cli import FINDING, INTERRUPTED, options
from fuzzyctl.cli.loading import load_loop
from fuzzyctl.cli.options import Names
from fuzzyctl.cli.output import note, print_json, working
from fuzzyctl.cli.scenario import scenario_flags
from fuzzyctl.control.design import FAMILIES
from fuzzyctl.formats.values import assignments
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.views.destinations import check_destination, model_formats

if TYPE_CHECKING:
    from fuzzyctl.control.tuning import Tuning

OutputOption = Annotated[Path | None, options.output("Save it, as .rules, .json or .c.")]


@scenario_flags
def command(
    plant_name: options.Plant,
    controller_name: options.Controller = None,
    *,
    path: OutputOption = None,
    move: Annotated[
        Names,
        Option(metavar="NAME", help="params, conclusions, terms, weights, or a name in the file."),
    ] = None,
    freeze: Annotated[
        Names, Option(metavar="NAME", help="Hold still a name in the file, or a rule by number.")
    ] = None,
    symmetric: Annotated[
        bool, Option("--symmetric/--asymmetric", help="Keep symmetry, and zero output at rest.")
    ] = True,
    method: Annotated[str, Option(metavar="NAME", help="auto, gradient or evolution.")] = "auto",
    budget: Annotated[float | None, Option(metavar="STEPS", help="The most to simulate.")] = None,
    scenario: Scenario,
    param: options.Param = None,
    wire: options.Wire = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Tune a controller in closed loop. Ctrl-C keeps the best so far.

    For example: fuzzyctl tune pendulum mine.rules -o tuned.rules

    In place of a file, fuzzy, mlp, rbf or svr trains a controller from nothing.
    """
    _import_cmaes_quickly()
    with working(f"Tuning for {plant_name}") as update:
        plant, controller = load_loop(plant_name, controller_name, param)
        family = str(controller).lower()
        if family not in FAMILIES:
            controller = api.load_controller(controller, plant, scenario, seed)
        has_rules = family in ("fuzzy", "rbf") or hasattr(controller, "rules")
        check_destination(path, model_formats(has_rules))
        tuning = api.tune(
            plant,
            controller,
            scenario,
            seed=seed,
            budget=budget,
            method=method,
            move=options.split_names(move),
            frozen=options.split_names(freeze) or (),
            symmetric=symmetric,
            wire=assignments(wire, "--wire", str),
            progress=follower(update),
        )
    finish(tuning, path, as_json)


def _import_cmaes_quickly() -> None:
    """It takes `scipy.stats` if it can, for optimisers that tuning never uses.

    That is over a third of a short tuning. Only a command may hide it: no other thread imports.
    """
    if "scipy.stats" not in sys.modules:
        sys.modules["scipy.stats"] = None  # type: ignore[assignment]
        try:
            import_module("cmaes")
        finally:
            del sys.modules["scipy.stats"]


def follower(update: Callable[..., None]) -> Callable[[Any], None]:
    return lambda checkpoint: update(checkpoint.steps, checkpoint.budget)


def finish(tuning: "Tuning", path: Path | None, as_json: bool) -> None:
    print_json(tuning.summary()) if as_json else print(tuning)
    if path:
        tuning.model.save(path)
    note(f"wrote {path}" if path else "nothing was saved; -o FILE saves it")
    if tuning.interrupted or tuning.after.failure_rate:
        raise Exit(INTERRUPTED if tuning.interrupted else FINDING)
