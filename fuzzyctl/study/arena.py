"""What every controller of a study meets: one plant, one scenario, and the same episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fuzzyctl.control.task import _varies as varies
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.run import Run
from fuzzyctl.simulation.runner import run_episodes
from fuzzyctl.simulation.scenario import Scenario

Wire = Mapping[str, str] | None

_EPISODES, _EPISODES_IN_PYTHON = 1000, 100
_SELECTION_EPISODES = 100
_FIRST_SELECTION_EPISODE = 2**52


@dataclass(frozen=True)
class Arena:
    """The test episodes are those of `simulate(plant, ..., episodes=episodes, seed=seed)`."""

    plant: Plant
    scenario: Scenario
    seed: int
    episodes: int

    @classmethod
    def of(
        cls, plant: Plant, scenario: Scenario, seed: int, episodes: int | None, trains: bool
    ) -> Self:
        """Training must not meet the test episode, so uncertainty is drawn if nothing else is."""
        loop = ClosedLoop(plant, None, scenario)
        if loop.scoring.description is None:
            raise FuzzyctlError(f"{plant.name} has no cost to compare; give a cost or a reference")
        conditions = loop.conditions
        if not varies(conditions):
            if trains and plant.uncertainty and conditions.scenario.uncertainty is None:
                return cls.of(plant, replace(scenario, uncertainty=True), seed, episodes, trains)
            return cls(plant, scenario, seed, 1)
        if starts := conditions.initial_arrays:
            counts = {len(values) for values in starts.values()} | ({episodes} - {None})
            if len(counts) > 1:
                raise FuzzyctlError("`episodes` and the arrays in `initial` must agree in length")
            episodes = counts.pop()
        if episodes == 1:
            raise FuzzyctlError("these episodes vary, so a comparison needs at least two")
        usual = _EPISODES if compiles(loop) else _EPISODES_IN_PYTHON
        return cls(plant, scenario, seed, episodes or usual)

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.plant, self.scenario)

    @property
    def for_training(self) -> Scenario:
        """Starts listed by episode belong to the test, so training draws from their span."""
        return self._with_starts(lambda values: (values.min(), values.max()))

    def for_episode(self, number: int) -> Scenario:
        return self._with_starts(lambda values: float(values[number]))

    def loop(self, controller: Any, wire: Wire) -> ClosedLoop:
        return ClosedLoop(self.plant, controller, self.scenario, wire)

    def run(
        self, controller: Any, wire: Wire, most: int | None = None, record: bool = False
    ) -> Run:
        """The test episodes, or the first of them."""
        count = min(self.episodes, most or self.episodes)
        loop = ClosedLoop(self.plant, controller, self._with_starts(lambda x: x[:count]), wire)
        return run_episodes(loop, count, self.seed, record)

    def replay(self, controller: Any, wire: Wire, number: int) -> Run:
        loop = ClosedLoop(self.plant, controller, self.for_episode(number), wire)
        return run_episodes(loop, None, self.seed, first=number)

    def audition(self, controller: Any, wire: Wire) -> Run:
        """Episodes apart from the test, on which one of several seeds is chosen."""
        loop = ClosedLoop(self.plant, controller, self.for_training, wire)
        count = min(self.episodes, _SELECTION_EPISODES)
        return run_episodes(loop, count, self.seed, False, _FIRST_SELECTION_EPISODE)

    def _with_starts(self, change: Any) -> Scenario:
        conditions = self.conditions
        changed: dict[str, np.ndarray] = {
            name: change(values) for name, values in conditions.initial_arrays.items()
        }
        return (
            replace(self.scenario, initial=conditions.initial | changed)
            if changed
            else self.scenario
        )


def compiles(loop: ClosedLoop) -> bool:
    """A loop that calls Python is slow, and may keep state that threads must not share."""
    parts = loop.dynamics, loop.wired, loop.scoring
    return not loop.plant.reset and all(f.traced for part in parts for f in part.functions)
