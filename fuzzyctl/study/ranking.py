"""Which controllers differ, with the chance of any false claim held to one level."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from fuzzyctl.study import statistics
from fuzzyctl.study.rows import Row
from fuzzyctl.study.statistics import Estimate


class Difference(NamedTuple):
    """The first less the second. The intervals hold for all of a study's pairs at once."""

    first: str
    second: str
    cost: Estimate
    failure_rate: Estimate
    #: None for a tie.
    winner: str | None


class Ranking:
    """Of the rows that have results: the fewest failures first, and then the lowest cost."""

    def __init__(self, rows: Sequence[Row], level: float, negligible: float) -> None:
        self._level, self._negligible = level, negligible
        charged = statistics.charge_failures([x.costs for x in rows], [x.lost for x in rows])
        self._costs = {x.name: x.sample(costs) for x, costs in zip(rows, charged, strict=True)}
        self._failures = {x.name: x.sample(np.isinf(x.costs)) for x in rows}
        #: A failed episode is charged more than any survivor in the study.
        self.cost = {name: statistics.mean(x, level) for name, x in self._costs.items()}
        self.failure_rate = {name: statistics.rate(x, level) for name, x in self._failures.items()}
        self.rows = sorted(
            rows, key=lambda x: (self.failure_rate[x.name].mean, self.cost[x.name].mean)
        )
        # Bonferroni's split: a test of cost for each pair, and one of failures where any occur.
        safe = sum(not rate.mean for rate in self.failure_rate.values())
        self._tests = max(1, 2 * comb(len(rows), 2) - comb(safe, 2))

    def difference(self, first: str, second: str) -> Difference:
        """Failures decide first, and a lower cost never makes up for more of them."""
        cost, failures = (
            statistics.difference(samples[first], samples[second], self._level, self._tests)
            for samples in (self._costs, self._failures)
        )
        least = self._negligible * min(abs(self.cost[name].mean) for name in (first, second))
        sign = failures.sign or cost.sign * (abs(cost.mean) > least)
        more_failures = self.failure_rate[first].mean - self.failure_rate[second].mean
        winner = None if not sign or sign * more_failures < 0 else first if sign < 0 else second
        return Difference(first, second, cost, failures, winner)

    @cached_property
    def differences(self) -> list[Difference]:
        """Each row against each that ranks above it."""
        return [self.difference(b.name, a.name) for a, b in combinations(self.rows, 2)]

    @property
    def best(self) -> list[str]:
        """The rows that no other beats."""
        beaten = {x.first for x in self.differences if x.winner}
        return [row.name for row in self.rows if row.name not in beaten]
