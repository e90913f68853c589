"""A reference or a disturbance, from a column of a table."""

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.tables import Table, read_table
from fuzzyctl.learn.timestamps import BadCell, time_unit
from fuzzyctl.simulation.profiles import Logged

_UNIX_TIME = 1e9  # seconds; a later time is a date, and no part of an episode


def read_profile(path: str, column: str | None = None) -> Logged | np.ndarray:
    """Straight lines between the rows, if a column tells the time; or else a row a sample."""
    table = read_table(path, [column] if column else [])
    name = table.find(column) if column else _only_signal(table)
    values = table.numbers(name)
    if not (clock := table.clock([name])):
        return values
    times = _times(table, clock)
    if (backward := np.diff(times) <= 0).any():
        fault = BadCell(int(backward.argmax()) + 1, "the time is no later than in the row before")
        raise table.located(fault, clock[-1])
    return Logged(tuple(times.tolist()), tuple(values.tolist()), hold=False)


def _only_signal(table: Table) -> str:
    clocks = table.time_columns()
    names = [name for name in table.names if name and name not in clocks and table.is_numeric(name)]
    if len(names) != 1:
        choices = ", ".join(filter(None, table.names))
        raise FuzzyctlError(f"name a column, as in {table.path}:COLUMN; choose from {choices}")
    return names[0]


def _times(table: Table, clock: list[str]) -> np.ndarray:
    """Seconds. Dates and clock times count from the first row."""
    if not table.is_numeric(clock[-1]):
        return np.arange(len(table)) * table.sample_time(clock)
    numbers = table.numbers(clock[-1])
    times = numbers * time_unit(numbers, clock[-1])
    return times - times[0] if times[0] > _UNIX_TIME else times
