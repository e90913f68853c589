"""What the commands that read tables share: choosing columns, and scoring predictions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fuzzyctl.cli.options import Names
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.tables import Table, read_table


def open_table(path: Path, decimal: str | None, *given: Names) -> tuple[Table, list[list[str]]]:
    """The table, and the columns that each of some options names. None may be named twice."""
    texts = [text for option in given for text in option or ()]
    table = read_table(path, [*texts, *",".join(texts).split(",")], decimal)

    def columns(text: str) -> list[str]:
        return list(map(table.find, [text] if table.has(text) else text.split(",")))

    chosen = [[name for text in option or () for name in columns(text)] for option in given]
    every = [name for names in chosen for name in names]
    if twice := [name for name in every if every.count(name) > 1]:
        raise FuzzyctlError(f"the column '{twice[0]}' is named twice")
    return table, chosen


def matrix(table: Table, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([table.numbers(name) for name in names])


def error_of(predicted: np.ndarray, measured: np.ndarray, classes: bool = False) -> float:
    """The RMS error; or of classes, the share that is wrong."""
    if classes:
        return float(np.mean(predicted != measured))
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))
