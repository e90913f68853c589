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
)
from fuzzyctl.cli.scenario import load_loop, scenario_flags
from fuzzyctl.cli.tune import OutputOption, check_output, finish, following
from fuzzyctl.formats.values import assignments
from fuzzyctl.simulation.scenario import Scenario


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
    check_output(path, has_rules=True)
    plant, teacher = load_loop(plant_name, controller_name, param)
    wiring = assignments(wire, "--wire", str)
    with following(f"Distilling for {plant.name}") as follow:
        tuning = api.distil(
            plant, teacher, scenario, rules=rules, seed=seed, wire=wiring, progress=follow
        )
    finish(tuning, path, as_json)
