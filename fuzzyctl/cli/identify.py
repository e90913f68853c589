"""`fuzzyctl identify`: a plant from a log, or a forecast of a series."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import fuzzyctl
from fuzzyctl.cli import INTERRUPTED, options
from fuzzyctl.cli.data import open_table
from fuzzyctl.cli.options import Names
from fuzzyctl.cli.output import note, print_json, print_table, working, write_figure
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.tables import Table
from fuzzyctl.views.destinations import check_destination

if TYPE_CHECKING:
    from fuzzyctl.learn.identification.plant import IdentifiedPlant


def command(
    source: options.Table,
    outputs: Annotated[list[str], options.columns("--output", "What the plant gives.")],
    inputs: Annotated[
        Names, options.columns("--input", "What drives it; none to forecast.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="fuzzy, linear, mlp, rbf or svr.")] = "fuzzy",
    lags: Annotated[int | None, options.count("Past values of each signal.")] = None,
    delay: Annotated[
        list[int] | None, options.count("Dead time in samples, or each input's.")
    ] = None,
    size: Annotated[
        int | None, Option("--size", "--rules", metavar="N", help="Rules, neurons or centres.")
    ] = None,
    training: Annotated[str, Option(metavar="HOW", help="Or series-parallel.")] = "parallel",
    horizon: Annotated[int | None, options.count("The most steps that a run looks ahead.")] = None,
    forecast: Annotated[int | None, options.count("Print the next N values of a series.")] = None,
    time: Annotated[Names, options.columns("--time", "The timestamps, if not found.")] = None,
    dt: Annotated[
        float | None, Option(metavar="SECONDS", help="The sample time, in place of timestamps.")
    ] = None,
    decimal: options.Decimal = None,
    seed: options.Seed = 0,
    path: Annotated[Path | None, options.file("-o", help="Save the plant, as .json.")] = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Identify a plant from a log. Validation chooses lags, delay and size, unless given.

    For example: fuzzyctl identify log.csv --input valve --output level -o tank.json
    """
    check_destination(path, [".json"], read=[source])
    check_destination(plot, read=[source])
    if forecast is not None and (inputs or forecast < 1):
        raise FuzzyctlError("--forecast takes a count from 1 up, and a series with no --input")
    table, (measured, driving, clocks) = open_table(source, decimal, outputs, inputs, time)
    y, u = ({name: table.numbers(name) for name in names} for names in (measured, driving))
    dt = _sample_time(table, clocks, measured + driving) if dt is None else dt
    delays = delay[0] if delay and len(delay) == 1 else delay
    choices: dict[str, Any] = {"lags": lags, "delay": delays, "size": size, "horizon": horizon}
    with working("trying lags, delays and sizes"):
        plant = fuzzyctl.identify(
            u or None, y, model, training=training, dt=dt, seed=seed, **choices
        )
    if path:
        plant.save(path)
        note(f"saved the plant as {path}")
    _print(plant, forecast, as_json)
    if plot:
        write_figure(plant.plot(), plot)
    if plant.report and plant.report.interrupted:
        note("stopped early: this is the best model up to then")
        raise Exit(INTERRUPTED)


def _sample_time(table: Table, clocks: list[str], used: list[str]) -> float:
    if clocks := clocks or table.clock(used):
        return table.sample_time(clocks)
    note("no column of times was found, so a sample counts as 1 s; give --time or --dt")
    return 1.0


def _print(plant: "IdentifiedPlant", forecast: int | None, as_json: bool) -> None:
    assert plant.report
    report, shape = plant.report, plant.report.shape
    rows = [
        {"output": name, "measure": measure, "rmse": errors[name]}
        | {"linear": report.linear_errors[measure][name]}
        for name in plant.outputs
        for measure, errors in report.errors.items()
    ]
    ahead = plant.forecast(forecast).reshape(forecast, -1) if forecast else None
    if as_json:
        chosen = {"model": shape.family.name, "size": shape.size, "lags": plant.lags}
        chosen |= {"delay": plant.delays, "dt": plant.dt, "horizon": report.horizon}
        chosen |= {"errors": rows}
        if ahead is not None:
            chosen["forecast"] = dict(zip(plant.outputs, ahead.T, strict=True))
        print_json(chosen)
        return
    header = ["output", "RMSE", shape.family.name, "linear baseline"]
    print_table([header, *[list(row.values()) for row in rows]])
    runs = f"; free runs of {report.horizon} samples" if report.horizon else ""
    held = len(report.log) - report.cut
    print(f"\n{shape}; sample time {plant.dt:g} s; the last {held:,} samples held out{runs}")
    if ahead is not None:
        print()
        print_table([["step", *plant.outputs], *[[k + 1, *row] for k, row in enumerate(ahead)]])
