"""The account of one tuning or design: the steps that it may simulate, and how it is going."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from fuzzyctl.simulation import checks


class Score(NamedTuple):
    """Scores compare as tuples do, so that failing never looks cheap, and failing early least."""

    failure_rate: float
    #: The share of all samples that failures cut off.
    lost: float
    #: The mean of the survivors; infinite if there are none.
    cost: float

    def beats(self, other: "Score", margin: float) -> bool:
        """Whether it is lower by more than a share."""
        if self.failure_rate != other.failure_rate:
            return self.failure_rate < other.failure_rate
        if self.lost < other.lost * (1 - margin):
            return True
        return self.lost <= other.lost and self.cost + margin * abs(self.cost) < other.cost

    def __str__(self) -> str:
        if self.failure_rate == 1:
            return "every episode fails"
        failing = f" ({self.failure_rate:.1%} of episodes fail)" if self.failure_rate else ""
        return f"cost {self.cost:.6g}{failing}"


class Checkpoint(NamedTuple):
    """The best score on the validation episodes, after so many simulated steps."""

    steps: int
    budget: int
    method: str
    score: Score


WORST = Score(math.inf, math.inf, math.inf)

#: Hears of each checkpoint, and returns True to stop there.
Progress = Callable[[Checkpoint], bool | None]


class Stop(Exception):
    """The budget is spent, or the user has asked to stop."""


class Effort:
    def __init__(self, budget: float, progress: Progress | None) -> None:
        self.budget = self._limit = checks.whole(budget, "budget", 1)
        self.steps = 0
        self.history: list[Checkpoint] = []
        self.interrupted = False
        self._progress, self._began = progress, time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def left(self) -> int:
        return self._limit - self.steps

    def afford(self, steps: int) -> None:
        if steps > self.left:
            raise Stop

    def report(self, method: str, score: Score) -> None:
        self.history.append(Checkpoint(self.steps, self.budget, method, score))
        if self._progress and self._progress(self.history[-1]):
            self.interrupted = True
        if self.interrupted:
            raise Stop

    @contextmanager
    def keeping(self, steps: float) -> Iterator[None]:
        """Work that must leave so many steps for what follows."""
        limit, self._limit = self._limit, self._limit - math.ceil(steps)
        try:
            yield
        finally:
            self._limit = limit

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """Work that may be cut short at any point, by the budget or by the user."""
        try:
            yield
        except Stop:
            pass
        except KeyboardInterrupt:
            self.interrupted = True


_lock, _limits = threading.Lock(), ExitStack()
_users: list[None] = []


@contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """BLAS rounds differently on more threads, and a search would magnify the difference.

    The limit holds for the whole process, so the last of several searches is the one to lift it.
    """
    with _lock:
        if not _users:
            _limits.enter_context(threadpool_limits(1, "blas"))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limits.close()
