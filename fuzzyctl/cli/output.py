"""Results go to standard output, and notes and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from fuzzyctl.printing import aligned, plain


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
