"""The sample instants of an episode, and profiles looked up at them."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import is_buffer, load
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import floor
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.profiles import JUST_AFTER, Profile, RandomSteps

MOST_STEPS = 10**10
_SAME_INSTANT = 1e-7  # of a sample

#: A profile made ready for the loop: a constant, a table by sample, or steps to be drawn.
Course = float | np.ndarray | RandomSteps


def in_samples(seconds: Any, dt: float) -> Any:
    """A time in samples, which is whole if only rounding keeps it from being so."""
    samples = np.divide(seconds, dt)
    whole = np.rint(samples)
    with np.errstate(invalid="ignore"):  # a lost command takes for ever
        near = abs(samples - whole) <= _SAME_INSTANT + 1e-15 * abs(whole)
    return np.where(near, whole, samples)[()]


def extent(course: Course, *others: float) -> checks.Span:
    """The least and the greatest of a course's values, and of any others."""
    if isinstance(course, RandomSteps):
        ends = [course.low, course.high]
    else:
        ends = [course] if isinstance(course, float) else [course.min(), course.max()]
    return float(min(*ends, *others, math.inf)), float(max(*ends, *others, -math.inf))


def is_by_sample(profile: Any) -> bool:
    return isinstance(profile, list | tuple | range) or getattr(profile, "ndim", 0) > 0


@lru_cache
def _as_ratio(dt: float) -> tuple[float, float]:
    """As a ratio of whole numbers, 3 samples of 0.1 s take 0.3 s and not 0.30000000000000004."""
    ratio = Fraction(dt).limit_denominator(10**9)
    return (float(ratio.numerator), float(ratio.denominator)) if float(ratio) == dt else (dt, 1.0)


class Timeline:
    """Samples 0 to `steps`, `dt` apart. An input acts at each but the last."""

    def __init__(self, dt: float, duration: float) -> None:
        if duration / dt > MOST_STEPS:
            raise FuzzyctlError(
                f"a duration of {duration:g} s is over the limit of {MOST_STEPS:,} samples"
            )
        self.dt, self.steps = dt, math.floor(in_samples(duration, dt))
        if self.steps < 1:
            raise FuzzyctlError(f"a duration of {duration:g} s is less than a sample, {dt:g} s")
        self.samples = self.steps + 1
        self._ratio = _as_ratio(dt)

    @property
    def duration(self) -> float:
        return self.time(self.steps)

    def time(self, k: Value) -> Value:
        return k * self._ratio[0] / self._ratio[1]

    def course(self, profile: Any, what: str) -> Course:
        if isinstance(profile, RandomSteps):
            return profile
        if callable(profile):
            return checks.series(self._tabulate(profile, what), what)
        if not is_by_sample(profile):
            return checks.number(profile, what)
        table = checks.series(profile, what)
        if len(table) != self.samples:
            raise FuzzyctlError(
                f"{what} has {len(table):,} values, but {self.duration:g} s "
                f"at dt = {self.dt:g} are {self.samples:,} samples, counting the one at 0"
            )
        return table

    def look_up(self, course: Course, k: Value, draws: Draws, stream: str) -> Value:
        if isinstance(course, RandomSteps):
            turn = floor(self.time(k) * (JUST_AFTER / course.hold))
            return draws.between(course.low, course.high, stream, turn)
        return load(course, k) if is_buffer(course) else course

    def _tabulate(self, profile: Callable[[Any], Any], what: str) -> Any:
        checks.fits_in_memory(6 * self.samples, what, "shorten the duration")
        times = self.time(np.arange(self.samples + 1.0))  # the last sample has a next reference
        if isinstance(profile, Profile):
            return profile(times)
        values: list[Any] = []
        try:
            for t in times.tolist():
                values.append(profile(t))
        except Exception as error:
            if len(values) < self.samples:  # a function need not reach past the end
                raise FuzzyctlError(
                    f"{what} raised {type(error).__name__} at t = {t:g}: {error}"
                ) from error
        return values
