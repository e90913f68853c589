"""Functions of time, for references, disturbances and changing parameters. They can be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.checks import number, positive, series, span

# A jump counts from the sample that it is meant for, even if rounding put it just after.
JUST_AFTER = 1 + 1e-14


class Profile:
    """A function of time that takes whole arrays."""

    def __call__(self, t: Any) -> Any:
        raise NotImplementedError

    def __add__(self, other: "Profile | float") -> "Profile":
        if not isinstance(other, Profile):
            other = Points((0.0,), (number(other, "what is added to a profile"),), hold=True)
        return Sum(self, other)

    __radd__ = __add__


@dataclass(frozen=True)
class Sum(Profile):
    first: Profile
    second: Profile

    def __call__(self, t: Any) -> Any:
        return self.first(t) + self.second(t)


@dataclass(frozen=True)
class Points(Profile):
    times: tuple[float, ...]
    values: tuple[float, ...]
    hold: bool

    def __call__(self, t: Any) -> Any:
        if not self.hold:
            return np.interp(t, self.times, self.values)
        return np.take(self.values, np.searchsorted(self.times[1:], t * JUST_AFTER, side="right"))


class Logged(Points):
    """A file's column. An episode lasts as long as it does, unless a duration is given."""


@dataclass(frozen=True)
class Sine(Profile):
    amplitude: float
    period: float
    phase: float

    def __call__(self, t: Any) -> Any:
        return self.amplitude * np.sin(2 * np.pi * t / self.period + self.phase)


@dataclass(frozen=True)
class Square(Profile):
    first: float
    second: float
    period: float

    def __call__(self, t: Any) -> Any:
        return np.where(t * JUST_AFTER / self.period % 1 < 0.5, self.first, self.second)[()]


@dataclass(frozen=True)
class RandomSteps:
    """Drawn inside the loop, and so no function of time alone."""

    low: float
    high: float
    hold: float


def step(before: float, after: float, at: float = 0.0) -> Profile:
    """`before` until the time `at`, and `after` from then on."""
    values = number(before, "a step's first value"), number(after, "a step's second value")
    return Points((-np.inf, number(at, "a step's time")), values, hold=True)


def ramp(before: float, after: float, start: float = 0.0, *, end: float) -> Profile:
    """A straight line between the times `start` and `end`, and level outside them."""
    if number(end, "a ramp's end") <= number(start, "a ramp's start"):
        raise FuzzyctlError(f"a ramp must end after it starts, not go from {start} to {end} s")
    return recorded((start, end), (before, after))


def sine(amplitude: float, period: float, offset: float = 0.0, phase: float = 0.0) -> Profile:
    """offset + amplitude · sin(2πt / period + phase)."""
    wave = Sine(
        number(amplitude, "a sine's amplitude"),
        positive(period, "a sine's period"),
        number(phase, "a sine's phase"),
    )
    return wave + offset if offset else wave


def square(first: float, second: float, period: float) -> Profile:
    """`first` for half of each period, and then `second`."""
    values = number(first, "a square's first value"), number(second, "a square's second value")
    return Square(*values, positive(period, "a square's period"))


def recorded(times: Sequence[float], values: Sequence[float], hold: bool = False) -> Profile:
    """Straight lines through points, or with `hold` a step at each. Level outside them."""
    at, levels = series(times, "a profile's times"), series(values, "a profile's values")
    if len(at) != len(levels):
        raise FuzzyctlError(f"a profile has {len(at)} times but {len(levels)} values")
    if len(backward := np.flatnonzero(np.diff(at) <= 0)):
        earlier, later = at[backward[0] :][:2]
        raise FuzzyctlError(f"a profile's times must increase, but {later:g} follows {earlier:g}")
    return Points(tuple(at.tolist()), tuple(levels.tolist()), hold)


def random_steps(low: float, high: float, hold: float) -> RandomSteps:
    """A new uniform draw every `hold` seconds, different in each episode."""
    return RandomSteps(*span((low, high), "random steps"), positive(hold, "hold"))
