"""`fuzzyctl convert`: a model in another format."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fuzzyctl.cli import options
from fuzzyctl.cli.loading import load_model
from fuzzyctl.cli.output import note


def command(
    source: options.Model,
    target: Annotated[
        Path,
        Argument(metavar="FILE", help="A .rules, .fis, .fcl, .fll, .json or .c file to write."),
    ],
    param: options.Param = None,
    samples: options.Samples = None,
    block: Annotated[
        str | None, Option(metavar="NAME", help="Which function block of an .fcl file to read.")
    ] = None,
    dialect: Annotated[
        str | None, Option(metavar="TOOL", help="Write .fcl for jfuzzylogic, .fis for matlab.")
    ] = None,
    dt: Annotated[float | None, Option(help="The sample time of C code with state.")] = None,
    precision: Annotated[
        str | None, Option(metavar="TYPE", help="Write C in double or float.")
    ] = None,
) -> None:
    """Write a model in the format that the file's extension names.

    For example: fuzzyctl convert tipper.fis tipper.rules
    """
    settings = {"dialect": dialect, "dt": dt, "precision": precision}
    model = load_model(source, param, samples=samples, block=block)
    model.save(target, **{name: value for name, value in settings.items() if value is not None})
    note(f"wrote {target}" + (" and its header" if target.suffix.lower() == ".c" else ""))
