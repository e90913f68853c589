"""`fuzzyctl convert`: a model in another format."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fuzzyctl.cli.common import ModelArgument, ParamOption, SamplesOption, load_model


def command(
    source: ModelArgument,
    target: Annotated[
        Path,
        Argument(metavar="FILE", help="A .rules, .fis, .fcl, .fll, .json or .c file to write."),
    ],
    param: ParamOption = None,
    samples: SamplesOption = None,
    block: Annotated[
        str | None, Option(metavar="NAME", help="Which function block of an .fcl file to read.")
    ] = None,
) -> None:
    """Write a model in the format that the file's extension names.

    For example: fuzzyctl convert tipper.fis tipper.rules
    """
    load_model(source, param, samples=samples, block=block).save(target)
