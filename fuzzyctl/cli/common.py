"""What commands share: arguments, loading what they name, and printing.

Results go to standard output, and notes and progress to standard error. `scenario.py` has the
flags of a scenario.
"""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fuzzyctl import api
from fuzzyctl.errors import FuzzyctlError, text_width
from fuzzyctl.formats.values import assignments, number

if TYPE_CHECKING:
    from fuzzyctl.model import Model


def pairs_option(flag: str, help: str, metavar: str = "NAME=VALUE") -> Any:
    """An option that may be repeated, for a parameter of type `Pairs`."""
    return Option(flag, metavar=metavar, help=help)


def file_option(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


Pairs = list[str] | None
ModelArgument = Annotated[
    str, Argument(metavar="MODEL", help="A rule file or saved model, or a bundled name.")
]
PlantArgument = Annotated[
    str, Argument(metavar="PLANT", help="A .py file that defines `plant`, or a bundled name.")
]
ControllerArgument = Annotated[
    str | None,
    Argument(metavar="CONTROLLER", help="A file or a name. By default, the plant's own."),
]
ParamOption = Annotated[Pairs, pairs_option("--param", "Change a parameter.")]
WireOption = Annotated[
    Pairs, pairs_option("--wire", "Connect a controller's name to a plant's.", "NAME=SIGNAL")
]
SeedOption = Annotated[int, Option(metavar="N", help="Decides all that is random.")]
SamplesOption = Annotated[
    int | None, Option(metavar="N", help="Sum output sets over N points; MATLAB uses 101.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
PlotOption = Annotated[Path | None, file_option("--plot", help="Draw it, as .png, .svg or .pdf.")]


def load_model(source: str, param: Pairs = None, **options: Any) -> "Model":
    return with_params(api.load(source, **options), assignments(param, "--param", number))


def with_params(model: Any, values: Mapping[str, float]) -> Any:
    if values and not hasattr(model, "with_params"):
        raise FuzzyctlError(f"--param {next(iter(values))}: this model has no named parameters")
    return model.with_params(**values) if values else model


def print_json(data: Any) -> None:
    """Strict JSON, which has null in place of NaN and infinity."""
    print(json.dumps(_plain(data), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    """Aligned columns. Reals have four digits, and None and NaN are dashes."""
    cells = [[_cell(value) for value in row] for row in _plain(rows)]
    widths = [max(map(text_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - text_width(c)) for c, width in zip(row, widths, strict=True))
        print("  ".join(padded).rstrip())


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def note(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar, if standard error is a terminal. Gives `update(done, total=None)`."""
    if not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)
