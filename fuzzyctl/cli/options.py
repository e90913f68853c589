"""The arguments and options that several commands take, as annotations for their parameters."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def pairs(flag: str, help: str, metavar: str = "NAME=VALUE") -> Any:
    """An option that may be repeated, for a parameter of type `Pairs`."""
    return Option(flag, metavar=metavar, help=help)


def file(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


def output(help: str) -> Any:
    return file("-o", "--output", help=help)


def count(help: str) -> Any:
    return Option(metavar="N", help=help)


def columns(flag: str, help: str) -> Any:
    return Option(flag, metavar="COLUMN", help=f"{help} Repeat it, or use commas, for several.")


Names = list[str] | None
Pairs = Names
Model = Annotated[
    str, Argument(metavar="MODEL", help="A rule file or saved model, or a bundled name.")
]
Plant = Annotated[
    str, Argument(metavar="PLANT", help="A .py file that defines `plant`, or a bundled name.")
]
Controller = Annotated[
    str | None,
    Argument(metavar="CONTROLLER", help="A file or a name. By default, the plant's own."),
]
Param = Annotated[Pairs, pairs("--param", "Change a parameter.")]
Wire = Annotated[Pairs, pairs("--wire", "Connect a controller's name to a plant's.", "NAME=SIGNAL")]
Seed = Annotated[int, Option(metavar="N", help="Decides all that is random.")]
Samples = Annotated[
    int | None, Option(metavar="N", help="Sum output sets over N points; MATLAB uses 101.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Plot = Annotated[Path | None, file("--plot", help="Draw it, as .png, .svg or .pdf.")]
Table = Annotated[Path, Argument(metavar="TABLE", help="A CSV file with named columns.")]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, if the table leaves it unclear.")
]


def split_names(texts: Names) -> Names:
    """Of an option that may be repeated, or have commas between its names."""
    return texts and [name.strip() for text in texts for name in text.split(",")]
