"""`fuzzyctl tune`: lower a plant's cost by changing the numbers of a controller."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from fuzzyctl import api
from fuzzyctl.cli import FINDING, INTERRUPTED
from fuzzyctl.cli.common import (
    ControllerArgument,
    JsonOption,
    ParamOption,
    PlantArgument,
    SeedOption,
    WireOption,
    file_option,
    note,
    print_json,
    progress,
)
from fuzzyctl.cli.scenario import load_loop, scenario_flags
from fuzzyctl.formats.values import assignments
from fuzzyctl.simulation.scenario import Scenario

if TYPE_CHECKING:
    from fuzzyctl.control.tuning import Tuning

OutputOption = Annotated[
    Path | None, file_option("-o", "--output", help="Save it, as .rules, .json or .c.")
]
Names = list[str] | None


@scenario_flags
def command(
    plant_name: PlantArgument,
    controller_name: ControllerArgument = None,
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
    param: ParamOption = None,
    wire: WireOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Tune a controller in closed loop. Ctrl-C keeps the best so far.

    For example: fuzzyctl tune pendulum mine.rules -o tuned.rules

    In place of a file, fuzzy, mlp, rbf or svr trains a controller from nothing.
    """
    plant, controller = load_loop(plant_name, controller_name, param)
    method_name = str(controller).lower()
    if method_name not in ("fuzzy", "mlp", "rbf", "svr"):
        controller = api.load_controller(controller, plant, scenario, seed)
    check_output(path, method_name in ("fuzzy", "rbf") or hasattr(controller, "rules"))
    with following(f"Tuning for {plant.name}") as follow:
        tuning = api.tune(
            plant,
            controller,
            scenario,
            seed=seed,
            budget=budget,
            method=method,
            move=_split(move),
            frozen=_split(freeze) or (),
            symmetric=symmetric,
            wire=assignments(wire, "--wire", str),
            progress=follow,
        )
    finish(tuning, path, as_json)


def check_output(path: Path | None, has_rules: bool) -> None:
    """Refuse a bad path before any long work."""
    if path:
        from fuzzyctl.views.style import check_destination

        check_destination(path, [".rules", ".fis", ".fcl", ".fll"] * has_rules + [".json", ".c"])


def _split(texts: Names) -> Names:
    return texts and [name.strip() for text in texts for name in text.split(",")]


@contextmanager
def following(description: str) -> Iterator[Any]:
    with progress(description) as update:
        yield lambda checkpoint: update(checkpoint.steps, checkpoint.budget)


def finish(tuning: "Tuning", path: Path | None, as_json: bool) -> None:
    print_json(tuning.summary()) if as_json else print(tuning)
    if path:
        tuning.model.save(path)
    note(f"wrote {path}" if path else "nothing was saved; -o FILE saves it")
    if tuning.interrupted or tuning.after.failure_rate:
        raise Exit(INTERRUPTED if tuning.interrupted else FINDING)
