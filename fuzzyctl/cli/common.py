"""What commands share: arguments, loading what they name, and printing.

Results go to standard output, and notes and progress to standard error. `scenario.py` has the
flags of a scenario.
"""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fuzzyctl import api
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.values import assignments, number
from fuzzyctl.printing import aligned, plain

if TYPE_CHECKING:
    from fuzzyctl.model import Model

RULE_FORMATS = (".rules", ".fis", ".fcl", ".fll")


def pairs_option(flag: str, help: str, metavar: str = "NAME=VALUE") -> Any:
    """An option that may be repeated, for a parameter of type `Pairs`."""
    return Option(flag, metavar=metavar, help=help)


def file_option(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


def count_option(help: str) -> Any:
    return Option(metavar="N", help=help)


Pairs = Names = list[str] | None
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


def split_names(texts: Names) -> Names:
    """Of an option that may be repeated, or have commas between its names."""
    return texts and [name.strip() for text in texts for name in text.split(",")]


def model_formats(has_rules: bool) -> list[str]:
    return [*RULE_FORMATS * has_rules, ".json", ".c"]


def print_json(data: Any) -> None:
    """Strict JSON, which has null in place of NaN and infinity."""
    print(json.dumps(plain(data), indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    """Aligned columns. Reals have four digits, and None and NaN are dashes."""
    print(aligned([[_cell(value) for value in row] for row in plain(rows)]))


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def write_figure(figure: Any, path: Path, remark: str = "") -> None:
    from fuzzyctl.views.style import save_figure

    save_figure(figure, path)
    note(f"wrote {path}{remark}")


@contextmanager
def working(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Shows a bar, if standard error is a terminal, and gives `update(done, total=None)`.

    Meanwhile, whatever a user's plant prints is kept apart from the results.
    """
    with redirect_stdout(sys.stderr):
        if not sys.stderr.isatty():
            yield lambda done, total=None: None
            return
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, transient=True) as bar:
            task = bar.add_task(description, total=total)
            yield lambda done, total=None: bar.update(task, completed=done, total=total)
