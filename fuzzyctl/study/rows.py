"""How one entry did, over all its training seeds."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.simulation.run import Run
from fuzzyctl.study import measures
from fuzzyctl.study.arena import Arena
from fuzzyctl.study.entries import Entry
from fuzzyctl.study.jobs import Attempt
from fuzzyctl.study.statistics import Sample
from fuzzyctl.study.sweeps import Swept


class Row:
    """`model` is the best seed's, as judged apart from the test episodes. `cost` and `failed`
    are its own, by episode. `costs` is (seeds, episodes), and the statistics come from that.

    If the entry crashed or could not be designed, `error` says why, and the rest raise it.
    """

    def __init__(self, name: str, entry: Entry, arena: Arena, attempts: Sequence[Attempt]) -> None:
        self.name, self.entry, self._arena, self._all = name, entry, arena, attempts
        self.error = next((attempt.error for attempt in attempts if attempt.error), None)

    @property
    def model(self) -> Any:
        return self.models[self._chosen]

    @property
    def models(self) -> list[Any]:
        return [attempt.training.controller for attempt in self._attempts]

    @property
    def cost(self) -> np.ndarray:
        """Infinite for a failed episode."""
        return self.costs[self._chosen]

    @property
    def failed(self) -> np.ndarray:
        return np.isinf(self.cost)

    @cached_property
    def costs(self) -> np.ndarray:
        return self._stacked("cost")

    @property
    def lost(self) -> np.ndarray:
        """The share of each episode that its failure cut off."""
        return self._stacked("lost")

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """By heading, each (seeds, the first episodes)."""
        return self._group(measures.METRIC)

    @cached_property
    def swept(self) -> dict[str, Swept]:
        """By the sweep's name."""
        return {name: Swept.of(costs) for name, costs in self._group(measures.SWEEP).items()}

    @property
    def steps(self) -> int | None:
        """The most simulated steps that a seed's training took, where they were counted."""
        return max(attempt.training.steps for attempt in self._attempts) or None

    @property
    def teacher(self) -> str | None:
        return self._attempts[0].training.teacher or None

    @property
    def training_seconds(self) -> np.ndarray:
        return np.array([attempt.training.seconds for attempt in self._attempts])

    @cached_property
    def call_seconds(self) -> float | None:
        return measures.time_per_call(self.worst_run)

    @cached_property
    def parameters(self) -> int | None:
        """Rules count as they were given: a point that is tuned out of its range looks fixed."""
        model, given = self.model, self.entry.use
        return measures.count_parameters(given if isinstance(given, FuzzyModel) else model)

    @cached_property
    def reads(self) -> list[str]:
        reads = self._arena.loop(self.model, self.entry.wire).wired.reads
        return list(dict.fromkeys(reads.values()))

    @property
    def worst(self) -> tuple[int, int]:
        """Of all seeds and episodes, the earliest failure or else the costliest: their indexes."""
        place = np.lexsort([self.lost.ravel(), self.costs.ravel()])[-1]
        return divmod(int(place), self.costs.shape[1])

    @cached_property
    def worst_run(self) -> Run:
        return self.replay(self.worst[1], self.worst[0])

    def replay(self, episode: int, trained: int | None = None) -> Run:
        """One test episode, with all its signals. `trained` is a place in `models`."""
        model = self.model if trained is None else self.models[trained]
        return self._arena.replay(model, self.entry.wire, episode)

    def sample(self, values: np.ndarray) -> Sample:
        return Sample(values, self.entry.trained)

    def require_results(self) -> None:
        if self.error:
            raise FuzzyctlError(f"'{self.name}' has no results: {self.error}")

    @property
    def _attempts(self) -> Sequence[Attempt]:
        self.require_results()
        return self._all

    @cached_property
    def _chosen(self) -> int:
        costs = np.ma.masked_invalid(self._stacked("validation"))
        return int(np.lexsort([costs.filled(0).sum(axis=1), -costs.count(axis=1)])[0])

    def _stacked(self, key: str) -> np.ndarray:
        return np.array([attempt.measured[key] for attempt in self._attempts])

    def _group(self, prefix: str) -> dict[str, np.ndarray]:
        keys = [key for key in self._attempts[0].measured if key.startswith(prefix)]
        return {key.removeprefix(prefix): self._stacked(key) for key in keys}

    def __repr__(self) -> str:
        outcome = self.error or f"{self.cost.size:,} episodes, {self.failed.sum():,} failed"
        return f"<Row {self.name}: {outcome}>"
