"""Means and paired differences of arrays (training seeds, episodes), with confidence intervals.

Seeds and episodes are crossed: each trained controller meets each episode. So a mean varies with
both, and the two variances add. Their interaction is counted more than once, which errs wide.

Seeds are skewed: a training can go far wrong, but not far right. A few seeds often miss that tail,
and then look both better and steadier than they are. So an interval reaches further towards worse.
A permutation test would not help: five lognormal seeds all fall below their mean one time in six.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

#: A relative difference this small is rounding, however steady it is.
_ROUNDING = 1e-9
#: Found by simulation: the least that holds the level for lognormal seeds, whose skewness is 6.
_TAIL = 1.6


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """-1 or 1 if the whole interval is on that side of zero, or else 0."""
        return (self.low > 0) - (self.high < 0)


class Sample(NamedTuple):
    """`values` is (seeds, episodes). Only a controller that was trained varies by seed."""

    values: np.ndarray
    trained: bool

    @property
    def by_seed(self) -> list[np.ndarray]:
        return [_means(self.values, axis=1)] if self.trained else []

    def by_seed_with_tail(self, level: float) -> list[np.ndarray]:
        """Spread more widely, by as much as skewness stretches that side of Student's t."""
        stretch = _TAIL * -ndtri(level / 2)
        return [means * (1 + stretch / len(means) ** 0.5) for means in self.by_seed]


def mean(sample: Sample, level: float) -> Estimate:
    """Of the values that are not NaN."""
    if np.isnan(sample.values).all():
        return Estimate(np.nan, np.nan, np.nan)
    middle, by_episode = float(np.nanmean(sample.values)), _means(sample.values, axis=0)
    below = _margin(by_episode, sample.by_seed, level)
    above = _margin(by_episode, sample.by_seed_with_tail(level), level)
    return Estimate(middle, middle - below, middle + above)


def rate(sample: Sample, level: float) -> Estimate:
    """A share of episodes. With few events, Clopper and Pearson's interval is the wider."""
    share, low, high = mean(sample, level)
    if (episodes := sample.values.shape[1]) > 1:
        events = round(share * episodes)
        low = min(low, _least_share(events, episodes, level))
        high = max(high, 1 - _least_share(episodes - events, episodes, level))
    return Estimate(share, max(low, 0.0), min(high, 1.0))


def difference(first: Sample, second: Sample, level: float, tests: int = 1) -> Estimate:
    """The first's mean less the second's, paired by episode. So many `tests` share the level.

    The tail is allowed for at the whole level, since a row's lucky seeds sway all its tests alike.
    """
    paired = first.values.mean(axis=0) - second.values.mean(axis=0)
    if first.values.dtype == bool:  # events come whole, which matters when they are few
        slack = 1 / len(paired) if len(paired) > 1 else 0.0
    else:
        slack = _ROUNDING * float(abs(second.values).mean())
    below = _margin(paired, first.by_seed + second.by_seed_with_tail(level), level / tests) + slack
    above = _margin(paired, first.by_seed_with_tail(level) + second.by_seed, level / tests) + slack
    middle = float(paired.mean())
    return Estimate(middle, middle - below, middle + above)


def charge_failures(costs: Sequence[np.ndarray], lost: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Finite costs in which a failure is above every survivor's, and an earlier one higher still.

    `costs` has an array for each controller, and `lost` the share of each episode cut off.
    """
    survivors = np.concatenate([cost[np.isfinite(cost)] for cost in costs] or [[]])
    least, worst = (survivors.min(), survivors.max()) if survivors.size else (0.0, 0.0)
    step = max(abs(worst), worst - least) or 1.0
    pairs = zip(costs, lost, strict=True)
    return [np.where(np.isfinite(cost), cost, worst + step * (1 + cut)) for cost, cut in pairs]


def _least_share(events: int, episodes: int, level: float) -> float:
    """The lower end of Clopper and Pearson's interval."""
    return float(betaincinv(events, episodes - events + 1, level / 2)) if events else 0.0


def _means(values: np.ndarray, axis: int) -> np.ndarray:
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.nansum(values, axis=axis)[counts > 0] / counts[counts > 0]


def _margin(by_episode: np.ndarray, by_seed: list[np.ndarray], level: float) -> float:
    """Student's, with Satterthwaite's degrees of freedom.

    A lone episode is one that never varies. A lone seed says nothing of the others.
    """
    sources = [*by_seed, by_episode] if len(by_episode) > 1 else by_seed
    counts = np.array([len(source) for source in sources])
    if (counts < 2).any():
        return np.inf
    errors = np.array([source.std(ddof=1) for source in sources]) / np.sqrt(counts)
    margin = np.hypot.reduce(errors, initial=0.0)
    if margin:
        freedom = 1 / ((errors / margin) ** 4 / (counts - 1)).sum()
        margin *= -stdtrit(freedom, level / 2)
    return float(margin)
