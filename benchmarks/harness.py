"""What every benchmark shares: fair timing, and the row that it reports.

A benchmark file has `def rows(rng) -> Iterator[Row]`, and draws its inputs from `rng`.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

_SECONDS = 0.3
_SHORTEST_BATCH = 0.01


class Row(NamedTuple):
    """Times are in seconds for each `unit`. `target` is the least ratio that we aim for."""

    job: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float = 2
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def best_time(job: Callable[[], object], units: float = 1) -> float:
    """The shortest time of a job for each of its units, after one run to warm up."""
    first = _timed(job, 1)
    repeats = max(1, int(_SHORTEST_BATCH / _timed(job, 1))) if first < 1 else 1
    times = [first]
    while sum(times[1:]) * repeats < _SECONDS or (len(times) < 4 and times[-1] < 1):
        times.append(_timed(job, repeats))
    return min(times) / units


def _timed(job: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        job()
    return (time.perf_counter() - start) / repeats
