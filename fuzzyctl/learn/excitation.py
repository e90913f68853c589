"""Inputs that make a plant show its dynamics. Each is an array with a value for each sample."""

import numpy as np
from scipy import signal

from fuzzyctl.errors import InputError
from fuzzyctl.simulation.checks import positive, span, whole


def prbs(
    samples: int, low: float = -1.0, high: float = 1.0, *, hold: int = 1, seed: int = 0
) -> np.ndarray:
    """A maximum-length binary sequence, each bit held for `hold` samples. For linear models."""
    count = _levels(samples, hold)
    bits, _ = signal.max_len_seq(max(2, count.bit_length()))
    start = _random(seed).integers(len(bits))
    levels = np.take(span((low, high), "the levels"), np.roll(bits, start))
    return np.repeat(levels[:count], hold)[:samples]


def random_steps(
    samples: int, low: float = -1.0, high: float = 1.0, *, hold: int = 10, seed: int = 0
) -> np.ndarray:
    """Uniform levels, each held for a random time that averages `hold`. For nonlinear models."""
    _levels(samples, hold)
    random = _random(seed)
    changes = np.cumsum(random.integers(1, 2 * hold, samples))
    levels = random.uniform(*span((low, high), "the levels"), samples)
    return levels[np.searchsorted(changes, np.arange(samples), side="right")]


def chirp(
    samples: int,
    low: float = -1.0,
    high: float = 1.0,
    *,
    periods: tuple[float, float] | None = None,
) -> np.ndarray:
    """A sine whose period, in samples, sweeps geometrically; by default from samples / 4 to 4."""
    low, high = span((low, high), "the levels")
    time = np.arange(whole(samples, "samples", 1))
    first, last = (positive(period, "a period") for period in periods or (max(samples / 4, 4), 4))
    if min(first, last) <= 2:
        raise InputError(f"a period must be over 2 samples, not {min(first, last):g}")
    wave = signal.chirp(time, 1 / first, samples, 1 / last, "logarithmic", phi=-90)
    return low + (high - low) * (wave + 1) / 2


def _levels(samples: int, hold: int) -> int:
    return -(-whole(samples, "samples", 1) // whole(hold, "hold", 1))


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole(seed, "seed", 0))
