"""`fuzzyctl check`: prove what a rule file does, alone or with a plant."""

from typing import Annotated

from typer import Argument, Exit, Option

from fuzzyctl import api
from fuzzyctl.cli import FINDING, options
from fuzzyctl.cli.loading import load_loop, load_model
from fuzzyctl.cli.options import Pairs
from fuzzyctl.cli.output import print_json, working, write_figure
from fuzzyctl.cli.scenario import scenario_flags
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.values import assignments, number_or_range
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.views.destinations import check_destination


@scenario_flags
def command(
    source: Annotated[
        str, Argument(metavar="MODEL", help="A file or a name; with --plant, also a design method.")
    ],
    *,
    monotonic: Annotated[
        Pairs,
        options.pairs("--monotonic", "Check an input: NAME, NAME=rising or NAME=falling.", "NAME"),
    ] = None,
    symmetry: Annotated[
        bool, Option("--symmetry", help="Check that mirrored inputs mirror the outputs.")
    ] = False,
    ranges: Annotated[
        Pairs, options.pairs("--range", "Check an input over this range.", "NAME=LOW:HIGH")
    ] = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="For each question.")] = 5.0,
    plant_name: Annotated[
        str | None, Option("--plant", metavar="PLANT", help="Also check the loop with this plant.")
    ] = None,
    scenario: Scenario,
    param: options.Param = None,
    wire: options.Wire = None,
    seed: options.Seed = 0,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Prove a rule file free of gaps and other faults, or find them.

    For example: fuzzyctl check braking --monotonic speed

    The exit status is 1 if there is a finding.
    """
    check_destination(plot)
    if plot and not plant_name:
        raise FuzzyctlError("--plot draws the closed loop, so it needs --plant")
    asked = options.split_names(monotonic) or []
    ways = assignments([x if "=" in x else f"{x}=either" for x in asked], "--monotonic", str.lower)
    with working(f"Checking {source}"):
        if plant_name:
            plant, model = load_loop(plant_name, source, param)
        else:
            plant, model = None, load_model(source, param)
        report = api.check(
            model,
            plant,
            scenario,
            monotonic=ways,
            symmetry=symmetry,
            ranges=assignments(ranges, "--range", number_or_range),
            time_limit=time_limit,
            wire=assignments(wire, "--wire", str),
            seed=seed,
        )
    print_json(report.summary()) if as_json else print(report)
    if plot and report.loop:
        write_figure(report.loop.plot(), plot)
    if report:
        raise Exit(FINDING)
