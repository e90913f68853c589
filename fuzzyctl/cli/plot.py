"""`fuzzyctl plot`: a model's terms and control surface."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fuzzyctl.cli import options
from fuzzyctl.cli.loading import load_model
from fuzzyctl.cli.options import Pairs
from fuzzyctl.cli.output import write_figure
from fuzzyctl.formats.values import assignments, number_or_range
from fuzzyctl.views.destinations import check_destination


def command(
    source: options.Model,
    at: Annotated[
        Pairs,
        Argument(metavar="NAME=VALUE...", help="Hold an input there, or sweep it: NAME=LOW:HIGH."),
    ] = None,
    path: Annotated[Path | None, options.output("The picture. By default, MODEL.png.")] = None,
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help="overview, terms, surface, map or curve.")
    ] = "overview",
    x: Annotated[str | None, Option("--x", metavar="NAME", help="The first axis.")] = None,
    y: Annotated[str | None, Option("--y", metavar="NAME", help="The second axis.")] = None,
    of: Annotated[
        str | None, Option("--of", metavar="NAME", help="The output or signal to draw.")
    ] = None,
    param: options.Param = None,
    dt: Annotated[
        float, Option(metavar="SECONDS", help="The sample time, for a model with state.")
    ] = 0.01,
) -> None:
    """Draw a model's terms and control surface.

    For example: fuzzyctl plot braking --kind surface -o braking.png
    """
    model, held = load_model(source, param), assignments(at, "input", number_or_range)
    path = path or Path(f"{Path(source).stem}.png")
    check_destination(path)
    write_figure(model.plot(kind, x=x, y=y, output=of, at=held, dt=dt), path)
