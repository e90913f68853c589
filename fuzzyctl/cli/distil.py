"""`fuzzyctl distil`: turn any controller into a few rules."""

from typing import Annotated

from typer import Option

from fuzzyctl import api
from fuzzyctl.cli import options
from fuzzyctl.cli.loading import load_loop
from fuzzyctl.cli.output import working
from fuzzyctl.cli.scenario import scenario_flags
from fuzzyctl.cli.tune import OutputOption, finish, follower
from fuzzyctl.formats.values import assignments
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.views.destinations import check_destination, model_formats


@scenario_flags
def command(
    plant_name: options.Plant,
    controller_name: options.Controller = None,
    *,
    path: OutputOption = None,
    rules: Annotated[int, Option(metavar="N", help="At most this many rules.")] = 9,
    scenario: Scenario,
    param: options.Param = None,
    wire: options.Wire = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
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
