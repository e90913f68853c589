"""The episodes that train and validate a controller, for many parameter vectors at once."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, zeros
from fuzzyctl.compiler.derivatives import value_and_gradient
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy
from fuzzyctl.control.effort import Effort, Score
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.loop import ClosedLoop, Episode, Outcome, Sample
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.programs import Job, run_job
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
        seed: int,
        effort: Effort | None = None,
        wire: Mapping[str, str] | None = None,
    ) -> None:
        effort = effort or Effort(sys.maxsize, None)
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

    def outcomes(self, episodes: range, vectors: np.ndarray | None = None) -> Outcomes:
        """Each array is (vectors, episodes)."""
        copies = 1 if vectors is None else len(vectors)
        self.task.effort.afford(copies * len(episodes) * self.task.samples)
        job: Job = _own_cost if vectors is None else _Cost(vectors.shape[1])
        records = [] if vectors is None else [np.repeat(vectors, len(episodes), axis=0)]
        return _joined([self._run(loop, job, episodes, records, copies) for loop in self.loops])

    def gradients(self, episodes: range, vector: np.ndarray) -> tuple[Outcomes, np.ndarray]:
        """The outcomes, and the gradient of each episode's cost. May raise `NotDifferentiable`."""
        self.task.effort.afford(STEPS_IN_A_GRADIENT * len(episodes) * self.task.samples)
        vectors = np.tile(vector, (len(episodes), 1))
        slopes, outcomes = np.empty((len(self.loops), *vectors.shape)), []
        for loop, into in zip(self.loops, slopes, strict=True):
            job = _Gradient(len(vector), loop.timeline.samples)
            outcomes += [self._run(loop, job, episodes, [vectors, into], price=STEPS_IN_A_GRADIENT)]
        return _joined(outcomes), np.concatenate(slopes)

    def visits(self, episodes: range) -> np.ndarray:
        """A row for each sample that was reached: what a model read, then its inner signals."""
        self.task.effort.afford(len(episodes) * self.task.samples)
        tables = []
        for loop in self.loops:
            samples, signals = loop.timeline.samples, len(loop.wired.reads) + len(loop.wired.inner)
            records = np.full((signals, len(episodes), samples), np.nan)
            lost = self._run(loop, _visits, episodes, list(records)).lost.T
            tables.append(records[:, np.arange(samples) + 0.5 < samples * (1 - lost)].T)
        rows = np.concatenate(tables)
        return rows[np.isfinite(rows).all(axis=1)]

    def _run(
        self,
        loop: ClosedLoop,
        job: Job,
        episodes: range,
        records: Sequence[np.ndarray],
        copies: int = 1,
        price: int = 1,
    ) -> Outcomes:
        listed = loop.conditions.initial_arrays
        starts = {name: values.take(episodes, mode="wrap") for name, values in listed.items()}
        numbers = episode_numbers(episodes)
        results, _ = run_job(loop, job, self.task.seed, numbers, starts, records, copies)
        cost, lasted, ending = results.reshape(3, copies, -1)
        self.task.effort.steps += price * int((lasted + 1).sum())
        return Outcomes(cost, ending > 0, 1 - (lasted + 1) / loop.timeline.samples)


def _own_cost(episode: Callable[..., Episode]) -> Any:
    return _ends(episode().run())


@dataclass(frozen=True)
class _Cost:
    """The cost with a vector of so many parameters in place of the controller's own."""

    size: int

    def __call__(self, episode: Callable[..., Episode], vector: Buffer) -> Any:
        # A copy lies side by side with those of the other lanes, and so is faster to read.
        return _ends(episode(copy(vector, zeros(self.size))).run())


@dataclass(frozen=True)
class _Gradient:
    size: int
    samples: int

    def __call__(self, episode: Callable[..., Episode], vector: Buffer, into: Buffer) -> Any:
        parameters = copy(vector, zeros(self.size))
        outcome = episode(parameters).run()
        cost, slopes = value_and_gradient(outcome.cost, parameters, steps=self.samples + 1)
        return cost, outcome.lasted, outcome.ending, copy(slopes, into)


def _visits(episode: Callable[..., Episode], *records: Buffer) -> Any:
    def pick(sample: Sample) -> list[Value]:
        return [*sample.read.values(), *sample.inner.values()]

    outcome = episode().run(records, pick)
    return _ends(outcome), outcome.records


def _ends(outcome: Outcome) -> Any:
    return outcome.cost, outcome.lasted, outcome.ending


def _joined(parts: Sequence[Outcomes]) -> Outcomes:
    return Outcomes(*[np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)])
