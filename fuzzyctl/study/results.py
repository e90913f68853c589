"""Runs a study, and holds what it found."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from fuzzyctl.control.tuning import default_budget
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.study.arena import Arena
from fuzzyctl.study.entries import Entry
from fuzzyctl.study.jobs import Job, run_jobs
from fuzzyctl.study.ranking import Difference, Ranking
from fuzzyctl.study.recipes import Origin
from fuzzyctl.study.rows import Row
from fuzzyctl.study.settings import Settings
from fuzzyctl.study.store import Store
from fuzzyctl.study.sweeps import Sweep, plan_sweeps

_SHARE_OF_A_BUDGET = 0.5  # of a lone design's, since a study has many trainings
_VALUES_AN_EPISODE = 8  # its cost and its length, and the copies that ranking makes


class UnknownController(FuzzyctlError, KeyError):
    __str__ = FuzzyctlError.__str__  # a KeyError would put its message in quotes


@dataclass(frozen=True)
class Plan:
    """A study that has been checked, with nothing left to choose."""

    arena: Arena
    entries: Mapping[str, Entry]
    sweeps: list[Sweep]
    settings: Settings
    budget: int
    origin: Origin

    @classmethod
    def of(
        cls,
        plant: Plant,
        entries: Mapping[str, Entry],
        scenario: Scenario,
        settings: Settings,
        origin: Origin,
    ) -> "Plan":
        if not entries:
            raise FuzzyctlError("there are no controllers to compare")
        for name, entry in entries.items():
            entry.check(f"the controller '{name}'")
        trains = any(entry.trained for entry in entries.values())
        arena = Arena.of(plant, scenario, settings.seed, settings.episodes, trains)
        jobs = sum(settings.seeds if entry.trained else 1 for entry in entries.values())
        checks.fits_in_memory(
            _VALUES_AN_EPISODE * jobs * arena.episodes, "this study", "use fewer seeds or episodes"
        )
        budget = settings.budget or default_budget(arena.loop(None, None), _SHARE_OF_A_BUDGET)
        return cls(arena, entries, plan_sweeps(arena, settings.sweeps), settings, budget, origin)

    def run(self, store: Store, scheduler: Any, progress: Callable[[int, int], Any]) -> "Study":
        seeds = self.settings.training_seeds
        named = [
            (name, Job(self.arena, self.sweeps, entry, seed, self.budget))
            for name, entry in self.entries.items()
            for seed in (seeds if entry.trained else seeds[:1])
        ]
        attempts, reused = run_jobs([job for _, job in named], store, scheduler, progress)
        rows = {}
        for name, entry in self.entries.items():
            own = [x for x, (owner, _) in zip(attempts, named, strict=True) if owner == name]
            rows[name] = Row(name, entry, self.arena, own)
        return Study(self, rows, reused)


class Study(Mapping[str, Row]):
    """`study["nn"]` is a `Row`. Print it for the table and the verdict."""

    def __init__(self, plan: Plan, rows: Mapping[str, Row], reused: int) -> None:
        self.plan, self.plant, self._rows = plan, plan.arena.plant, rows
        #: How many of its jobs, each one entry at one seed, were found finished in the store.
        self.reused = reused

    @cached_property
    def ranking(self) -> Ranking:
        finished, settings = [row for row in self.values() if not row.error], self.plan.settings
        return Ranking(finished, settings.level, settings.negligible)

    def difference(self, first: str, second: str) -> Difference:
        """The first less the second, with its `winner`: a name, or None for a tie."""
        for name in (first, second):
            self[name].require_results()
        return self.ranking.difference(first, second)

    @cached_property
    def holds(self) -> dict[str, dict[str, np.ndarray]]:
        """By controller and sweep: whether it still does its job at each value."""
        rows = self.ranking.rows
        lowest = min((float(np.median(row.costs)) for row in rows), default=0.0)
        return {row.name: {x: each.holds(lowest) for x, each in row.swept.items()} for row in rows}

    @property
    def verdict(self) -> str:
        from fuzzyctl.study.verdict import verdict

        return "\n".join(verdict(self))

    def summary(self) -> dict[str, Any]:
        """Plain data for JSON. All of it repeats in a rerun, but for what is under "timings"."""
        from fuzzyctl.study.summary import summary

        return summary(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write .html, .json, .csv, .tex or .pdf; or with no extension, a folder of all these."""
        from fuzzyctl.views.study_files import save_study

        save_study(self, path)

    def plot(self, kind: str = "trajectories") -> Any:
        """A figure: "trajectories", "costs", "differences", "sweeps", "surfaces" or "worst"."""
        from fuzzyctl.views.studies import plot_study

        return plot_study(self, kind)

    def __getitem__(self, name: str) -> Row:
        if name not in self._rows:
            raise UnknownController(f"the study has no '{name}'; {hint(str(name), self._rows)}")
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        from fuzzyctl.study.tables import as_text

        return as_text(self.summary())

    def _repr_html_(self) -> str:
        from fuzzyctl.views.report import notebook_html

        return notebook_html(self)
