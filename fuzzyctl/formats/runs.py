"""Writes a run as CSV."""

from os import PathLike
from typing import Any

import numpy as np

from fuzzyctl.formats.tables import write_table
from fuzzyctl.simulation.run import Run


def save_run(run: Run, path: str | PathLike[str]) -> None:
    write_table(path, _by_sample(run) if run.recorded else _by_episode(run))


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
    columns["reason"] = np.atleast_1d(run.reason)
    return [(name, np.atleast_1d(x)) for name, x in columns.items() if x is not None]
