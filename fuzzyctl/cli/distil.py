"""`fuzzyctl distil`: turn any controller into a few rules."""

from typing import Annotated

from typer import Option

from fuzzyctl import api
from fuzzyctl.cli.common import (
    ControllerArgument,
    JsonOption,
    ParamOption,
    PlantArgument,
    SeedOption,
    WireOption,
    model_formats,
    working,
)
from fuzzyctl.cli.scenario import load_loop, scenario_flags
from fuzzyctl.cli.tune import OutputOption, finish, follower
from fuzzyctl.formats.values import assignments
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.views.destinations import check_destination


@scenario_flags
def command(
    plant_name: PlantArgument,
    controller_name: ControllerArgument = None,
    *,
    path: OutputOption = None,
    rules: Annotated[int, Option(metavar="N", help="At most this many rules.")] = 9,
    scenario: Scenario,
    param: ParamOption = None,
    wire: WireOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Turn any controller into a few readable rules that imitate it.

    For example: fuzzyctl distil cartpole mlp -o few.rules
    """
    check_destination(path, model_formats(has_rules=True))
    wiring = assignments(wire, "--wire", str)
    with working(f"Distilling for {plant_name}") as update:
        plant, teacher = load_loop(plant_name, controller_name, param)
        tuning = api.distil(
            plant, teacher, scenario, rules=rules, seed=seed, wire=wiring, progress=follower(update)
        )
    finish(tuning, path, as_json)
