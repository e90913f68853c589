"""Early stopping: keeps the best of a run of training steps, and tells when to give up."""

import math
from typing import Generic, TypeVar

T = TypeVar("T")


class EarlyStopping(Generic[T]):
    """A step makes progress if its error is below `gain` times that of the last one that did."""

    def __init__(self, start: T, patience: int, gain: float = 1.0) -> None:
        self.patience, self.gain = patience, gain
        self.best, self.error = start, math.inf
        #: How many steps were recorded, and how many of them up to the last progress.
        self.steps = self.useful_steps = 0
        self._to_beat = math.inf

    def record(self, reached: T, error: float) -> None:
        self.steps += 1
        if error < self.error:
            self.best, self.error = reached, error
        if error < self._to_beat:
            self.useful_steps, self._to_beat = self.steps, self.gain * error

    @property
    def stalled(self) -> bool:
        return self.steps - self.useful_steps >= self.patience
