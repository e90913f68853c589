"""`fuzzyctl compare`: train and test controllers on equal terms, and report which is best."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import fuzzyctl
from fuzzyctl.api import is_method
from fuzzyctl.cli import FINDING, INTERRUPTED, options
from fuzzyctl.cli.options import Pairs
from fuzzyctl.cli.output import note, print_json, working
from fuzzyctl.cli.scenario import scenario_flags
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.values import assignments, number
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.views.destinations import check_not_read, check_study_destination


@scenario_flags
def command(
    plant_name: Annotated[
        str, Argument(metavar="PLANT", help="A .py file, a bundled name, or a .toml study file.")
    ],
    names: Annotated[
        list[str] | None, Argument(metavar="[CONTROLLER]...", help="Files and design methods.")
    ] = None,
    *,
    paths: Annotated[
        list[Path] | None, options.output(".html, .json, .csv, .tex, .pdf, or a folder for all.")
    ] = None,
    tune: Annotated[bool, Option("--tune", help="Enter each file tuned as well.")] = False,
    episodes: Annotated[int | None, options.count("Test episodes: 1000.")] = None,
    seeds: Annotated[int | None, options.count("Trainings of each controller: 5.")] = None,
    budget: Annotated[
        float | None, options.count("The most steps that a training may simulate.")
    ] = None,
    seed: Annotated[int | None, options.count("Decides all that is random: 0.")] = None,
    level: Annotated[
        float | None, Option(metavar="SHARE", help="The chance of any false difference: 0.05.")
    ] = None,
    sweep: Annotated[
        Pairs, options.pairs("--sweep", "In place of the usual sweeps. Or 'none'.", "NAME=A,B,...")
    ] = None,
    scenario: Scenario,
    param: options.Param = None,
    wire: options.Wire = None,
    store: Annotated[
        str, Option(metavar="FOLDER", help="Keeps finished work, to resume from. Or 'none'.")
    ] = ".fuzzyctl",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on Dask.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare controllers fairly, and say which is best.

    For example: fuzzyctl compare my_plant.py mine.rules mlp pid -o report.html

    With none named, the plant's own is entered as written and tuned, against the usual rivals.
    The exit status is 1 if a controller crashed or could not be designed.
    """
    for path in paths or ():
        check_study_destination(path)
        if plant_name.lower().endswith(".toml"):
            from fuzzyctl.study.settings import files_read_by

            check_not_read(path, files_read_by(Path(plant_name)))
    asked = {"episodes": episodes, "seeds": seeds, "budget": budget, "seed": seed, "level": level}
    asked = {**asked, "sweeps": _sweeps(sweep) if sweep else None}
    kept = None if store == "none" else store
    try:
        with working(f"Comparing on {plant_name}") as update:
            study = fuzzyctl.compare(
                plant_name,
                _controllers(names or [], tune, assignments(wire, "--wire", str)) or None,
                scenario,
                plant_params=assignments(param, "--param", number),
                store=kept,
                scheduler=scheduler,
                progress=update,
                **{key: value for key, value in asked.items() if value is not None},
            )
            summary = study.summary()
    except KeyboardInterrupt:
        note(f"stopped; the same command resumes from {kept}" if kept else "stopped")
        raise Exit(INTERRUPTED) from None
    if study.reused:
        note(f"{study.reused} finished job(s) came from {store}")
    print_json(summary) if as_json else print(study)
    for path in paths or ():
        with working(f"Writing {path}"):
            study.save(path)
        note(f"wrote {path}")
    if not paths:
        note("for the full report, add -o report.html" + "; finished work is reused" * bool(kept))
    if any(row.error for row in study.values()):
        raise Exit(FINDING)


def _controllers(names: list[str], tune: bool, wire: dict[str, str]) -> list[Any]:
    """Each file takes the part of `wire` that is about its own inputs and outputs."""
    entries: list[dict[str, Any]] = [{"use": name} for name in names]
    files = [entry for entry in entries if not is_method(entry["use"])]
    unused = dict(wire)
    for entry in files if wire else ():
        model = fuzzyctl.load(entry["use"])
        entry["wire"] = {x: wire[x] for x in (*model.inputs, *model.outputs) if x in wire}
        unused = {x: signal for x, signal in unused.items() if x not in entry["wire"]}
    if unused:
        raise FuzzyctlError(f"--wire: none of the named controllers has '{next(iter(unused))}'")
    return entries + [entry | {"tune": True} for entry in files if tune]


def _sweeps(texts: list[str]) -> Any:
    if texts == ["none"]:
        return False
    return assignments(texts, "--sweep", lambda values: [number(x) for x in values.split(",")])
