"""Writes a run as CSV."""

import csv
import io
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import write_whole
from fuzzyctl.simulation.checks import fits_in_memory
from fuzzyctl.simulation.run import Run

_ROWS_AT_ONCE = 10_000
_WORDS_FOR_A_CELL = 8  # of memory, as text that is copied on its way to the file


def save_run(run: Run, path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".csv", ""):
        raise FuzzyctlError(f"cannot write {path}: a run is saved as CSV; name the file .csv")
    columns = _by_sample(run) if run.recorded else _by_episode(run)
    rows = len(columns[0][1])
    fits_in_memory(_WORDS_FOR_A_CELL * rows * len(columns), str(path), "save fewer episodes")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_inert(name) for name, _ in columns)
    for start in range(0, rows, _ROWS_AT_ONCE):
        cells = [values[start : start + _ROWS_AT_ONCE].tolist() for _, values in columns]
        writer.writerows(zip(*cells, strict=True))
    write_whole(path, text.getvalue())


def _by_sample(run: Run) -> list[tuple[str, np.ndarray]]:
    """A failed episode has no rows after its end."""
    happened = run.time <= np.asarray(run.lasted)[..., None]
    leading = [] if run.single else [("episode", run.episode[:, None])]
    columns = [*leading, ("time", run.time), *run.signals.items()]
    return [(name, np.broadcast_to(x, happened.shape)[happened]) for name, x in columns]


def _by_episode(run: Run) -> list[tuple[str, np.ndarray]]:
    columns: dict[str, Any] = {
        name: getattr(run, name) for name in ("episode", "cost", "failed", "lasted")
    }
    reasons = np.atleast_1d(run.reason).tolist()
    columns["reason"] = np.array([reason and _inert(reason) for reason in reasons], dtype=object)
    return [(name, np.atleast_1d(x)) for name, x in columns.items() if x is not None]


def _inert(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
