"""What every controller of a study meets: one plant, one scenario, and the same episodes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from fuzzyctl.compiler.trees import leaves
from fuzzyctl.control.rehearsal import rehearsal
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.profiles import Logged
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
        """One episode says little of a training, so uncertainty is drawn if nothing else is."""
        loop = ClosedLoop(plant, None, scenario)
        if loop.scoring.description is None:
            raise FuzzyctlError(f"{plant.name} has no cost to compare; give a cost or a reference")
        conditions = loop.conditions
        # A table sets the duration, but would not once a report has written it out as a profile.
        if any(isinstance(value, Logged) for value in leaves(scenario.given)):
            scenario = replace(scenario, duration=loop.timeline.duration)
        if not conditions.varies:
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
        usual = _EPISODES if loop.compiles else _EPISODES_IN_PYTHON
        return cls(plant, scenario, seed, episodes or usual)

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.plant, self.scenario)

    @property
    def for_training(self) -> Scenario:
        return rehearsal(self.plant, self.scenario)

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

    def validation(self, controller: Any, wire: Wire) -> Run:
        """Episodes apart from the test, on which one of several seeds is chosen."""
        loop = ClosedLoop(self.plant, controller, self.for_training, wire)
        return run_episodes(loop, _SELECTION_EPISODES, self.seed, False, _FIRST_SELECTION_EPISODE)

    def _with_starts(self, change: Callable[[Any], Any]) -> Scenario:
        """The scenario with a change to the starts that are listed by episode."""
        conditions = self.conditions
        if changed := {name: change(x) for name, x in conditions.initial_arrays.items()}:
            return replace(self.scenario, initial=conditions.initial | changed)
        return self.scenario
