"""The episodes that train and validate a controller, for many parameter vectors at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, zeros
from fuzzyctl.compiler.derivatives import value_and_gradient
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy
from fuzzyctl.compiler.program import Program
from fuzzyctl.control.effort import Effort, Score
from fuzzyctl.model import Model
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode, Outcome, Sample
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario

#: A differentiated step is run forwards, run again, and run backwards.
STEPS_IN_A_GRADIENT = 3
_MOST_VALIDATION_STEPS = 300_000
_VALIDATIONS_IN_A_BUDGET = 100
_FEWEST_VALIDATION_EPISODES, _AMPLE_VALIDATION = 8, 256


def episode_numbers(episodes: range) -> np.ndarray:
    """`simulate` stops at 2**53, so it never draws these. Up here, reals are four apart."""
    return 2.0**54 + 4.0 * np.array(episodes)


class Outcomes(NamedTuple):
    """Arrays whose last axis is the episode."""

    cost: np.ndarray
    failed: np.ndarray
    lost: np.ndarray

    def score(self, row: int = 0) -> Score:
        cost, failed, lost = (array[row] for array in self)
        mean = np.inf if failed.all() else cost[~failed].mean()
        return Score(float(failed.mean()), float(lost.mean()), float(mean))


class Task:
    """A plant in its scenarios, and the supply of their episodes. The first ones validate."""

    def __init__(
        self,
        plant: Plant,
        scenarios: Sequence[Scenario | None],
        wire: Mapping[str, str] | None,
        seed: int,
        effort: Effort,
    ) -> None:
        self.plant, self.scenarios, self.wire = plant, scenarios, wire
        self.seed, self.effort = seed, effort
        self.random = np.random.default_rng(seed)
        self.conditions = [Conditions(plant, Scenario.of(each)) for each in scenarios]
        #: Of one episode in each scenario.
        self.samples = sum(each.timeline.samples for each in self.conditions)
        self.varies = any(each.varies for each in self.conditions)
        steps = min(effort.budget // _VALIDATIONS_IN_A_BUDGET, _MOST_VALIDATION_STEPS)
        count = max(steps // self.samples, _FEWEST_VALIDATION_EPISODES)
        self._drawn = 0
        self.validation = self.fresh(count)
        self.validation_steps = len(self.validation) * self.samples

    def fresh(self, count: int) -> range:
        """Episodes that nothing has met yet; only one, if they would all be the same."""
        first = self._drawn
        self._drawn += count if self.varies else 1
        return range(first, self._drawn)

    def batch(self, count: int) -> range:
        """Fresh episodes: so many, or fewer where the budget is tight."""
        share = min(1.0, len(self.validation) / _AMPLE_VALIDATION)
        return self.fresh(max(2, round(count * share)))

    def validate(self, model: Any, wired: bool = True) -> Score:
        return Trials(self, model, wired).outcomes(self.validation).score()


class Trials:
    """A controller on a task. Its own parameters can give way to the rows of `vectors`."""

    def __init__(self, task: Task, controller: Any, wired: bool = True) -> None:
        self.task = task
        names = task.wire if wired else None
        self.loops = [ClosedLoop(task.plant, controller, s, names) for s in task.scenarios]
        self._rigs = [_Rig(loop, task) for loop in self.loops]

    def outcomes(self, episodes: range, vectors: np.ndarray | None = None) -> Outcomes:
        """Each array is (vectors, episodes)."""
        count = 1 if vectors is None else len(vectors)
        self.task.effort.afford(count * len(episodes) * self.task.samples)
        return _joined([rig.outcomes(episodes, vectors) for rig in self._rigs])

    def gradients(self, episodes: range, vector: np.ndarray) -> tuple[Outcomes, np.ndarray]:
        """The outcomes, and the gradient of each episode's cost. May raise `NotDifferentiable`."""
        self.task.effort.afford(STEPS_IN_A_GRADIENT * len(episodes) * self.task.samples)
        outcomes, slopes = zip(*[r.gradients(episodes, vector) for r in self._rigs], strict=True)
        return _joined(outcomes), np.concatenate(slopes)

    def visits(self, episodes: range) -> np.ndarray:
        """A row for each sample that was reached: what a model read, then its inner signals."""
        self.task.effort.afford(len(episodes) * self.task.samples)
        rows = np.concatenate([rig.visits(episodes) for rig in self._rigs])
        return rows[np.isfinite(rows).all(axis=1)]


class _Rig:
    """The machine code of one closed loop, each piece made when it is first needed."""

    def __init__(self, loop: ClosedLoop, task: Task) -> None:
        self.loop, self.task, self.samples = loop, task, loop.timeline.samples
        self.size = len(loop.controller.parameters) if isinstance(loop.controller, Model) else 0
        self._programs: dict[Any, Program] = {}

    def outcomes(self, episodes: range, vectors: np.ndarray | None) -> Outcomes:
        if vectors is None:
            return self._run(self._as_it_is, episodes)
        records = [np.repeat(vectors, len(episodes), axis=0)]
        return self._run(self._by_row, episodes, records, copies=len(vectors))

    def gradients(self, episodes: range, vector: np.ndarray) -> tuple[Outcomes, np.ndarray]:
        records = [np.tile(vector, (len(episodes), 1)), np.empty((len(episodes), self.size))]
        return self._run(self._backwards, episodes, records, price=STEPS_IN_A_GRADIENT), records[1]

    def visits(self, episodes: range) -> np.ndarray:
        names = [*self.loop.wired.reads, *self.loop.wired.inner]
        records = [np.full((len(episodes), self.samples), np.nan) for _ in names]
        lost = self._run(self._recorded, episodes, records).lost[0]
        reached = np.arange(1, self.samples + 1) < self.samples * (1 - lost[:, np.newaxis]) + 0.5
        return np.stack([record[reached] for record in records], axis=1)

    def _as_it_is(self, episode: Callable[..., Episode]) -> Any:
        return _ends(episode(None).run())

    def _by_row(self, episode: Callable[..., Episode], vector: Buffer) -> Any:
        # A copy lies side by side with those of the other lanes, and so is faster to read.
        return _ends(episode(copy(vector, zeros(self.size))).run())

    def _backwards(self, episode: Callable[..., Episode], vector: Buffer, into: Buffer) -> Any:
        parameters = copy(vector, zeros(self.size))
        outcome = episode(parameters).run()
        cost, slopes = value_and_gradient(outcome.cost, parameters, steps=self.samples + 1)
        return cost, outcome.lasted, outcome.ending, copy(slopes, into)

    def _recorded(self, episode: Callable[..., Episode], *records: Buffer) -> Any:
        def pick(sample: Sample) -> list[Value]:
            return [*sample.read.values(), *sample.inner.values()]

        outcome = episode(None).run(records, pick)
        return _ends(outcome), outcome.records

    def _run(
        self,
        job: Callable[..., Any],
        episodes: range,
        records: Sequence[np.ndarray] = (),
        copies: int = 1,
        price: int = 1,
    ) -> Outcomes:
        loop, seed = self.loop, self.task.seed % 2**64
        starts, numbers = loop.conditions.initial_arrays, episode_numbers(episodes)
        columns = [numbers, *[values.take(episodes, mode="wrap") for values in starts.values()]]
        network = loop.conditions.scenario.network
        played = network.play(loop.timeline, seed, numbers) if network else None
        buffers = [*records, *[np.tile(x, (copies, 1)) for x in (played.arrays if played else ())]]

        def formula(number: Value, *rest: Value) -> Any:
            initial, given = dict(zip(starts, rest, strict=False)), rest[len(starts) :]
            schedule = played.with_arrays(given[len(records) :]) if played else None
            draws = Draws(seed, number)
            return job(lambda x: Episode(loop, draws, initial, x, schedule), *given[: len(records)])

        if played or job not in self._programs:  # a network's times shape the formula
            self._programs[job] = Program(formula, len(columns), records=len(buffers))
        tiled = [np.tile(column, copies) for column in columns]
        results = self._programs[job].run(len(tiled[0]), tiled, buffers, self.samples)
        cost, lasted, ending = results.reshape(3, copies, -1)
        self.task.effort.steps += price * int((lasted + 1).sum())
        return Outcomes(cost, ending > 0, 1 - (lasted + 1) / self.samples)


def _ends(outcome: Outcome) -> Any:
    return outcome.cost, outcome.lasted, outcome.ending


def _joined(parts: Sequence[Outcomes]) -> Outcomes:
    return Outcomes(*[np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)])
