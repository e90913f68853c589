"""Tunes any model in closed loop, and hands back one of the same kind that is no worse."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.program import Program
from fuzzyctl.control.effort import Checkpoint, Effort, Progress, Score, single_threaded_algebra
from fuzzyctl.control.pid import PID
from fuzzyctl.control.search import METHODS, Search
from fuzzyctl.control.settling import keep_integral, keep_settling
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.errors import FuzzyctlError, FuzzyctlWarning
from fuzzyctl.fuzzy.changes import Change, changes
from fuzzyctl.fuzzy.knobs import KnobModel, Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import extent
from fuzzyctl.simulation.tracking import tracking_names
from fuzzyctl.simulation.wiring import TIME

Scenarios = Scenario | Sequence[Scenario] | None
Names = str | Iterable[str]

# The default budget is as many steps as take this many operations, so no clock comes into it.
_OPERATIONS, _OPERATIONS_OF_A_FAMILY = 3e11, 850
_SLOW_BUDGET = 1_000_000  # for a loop that calls Python at every step
_FEWEST_VALIDATIONS = 20
_SHARE_OF_A_WIDTH = 0.2
_DIGITS = (2, 3, 4, 6)
_PRICE_OF_ROUNDING = 1e-3  # as a share of the cost


@dataclass(frozen=True, repr=False)
class Tuning:
    """A controller, and how it came about. Scores are those of the validation episodes."""

    model: Model
    before: Score
    after: Score
    #: How many steps were simulated, and how many were allowed.
    steps: int
    budget: int
    seconds: float
    #: Whether Ctrl-C or `progress` cut it short.
    interrupted: bool
    history: Sequence[Checkpoint]
    changes: Sequence[Change] = ()
    #: What the model imitates, in words. `before` is then the teacher's score.
    teacher: str | None = None
    #: Whether the scores are for random steps, in place of the scenario's fixed ones.
    random_steps: bool = False

    @classmethod
    def of(cls, effort: Effort, model: Model, before: Score, after: Score) -> "Tuning":
        spent = effort.steps, effort.budget, effort.seconds
        return cls(model, before, after, *spent, effort.interrupted, effort.history)

    def summary(self) -> dict[str, Any]:
        """The main figures, as plain data for JSON."""
        figures = {k: v for k, v in vars(self).items() if k not in ("model", "history")}
        scores = {"before": self.before._asdict(), "after": self.after._asdict()}
        return figures | scores | {"changes": [change._asdict() for change in self.changes]}

    def __repr__(self) -> str:
        labels = (f"teacher ({self.teacher})", "pupil") if self.teacher else ("before", "after")
        methods = dict.fromkeys(x.method for x in self.history if x.method != "start")
        spent = f"{self.steps:,} simulated steps in {self.seconds:.1f} s"
        spent += f", by {' and '.join(methods)}" if methods else ""
        lines = [f"{labels[0]}: {self.before}", f"{labels[1]}: {self.after}"]
        lines += ["both on random steps over the reference's levels"] * self.random_steps
        lines += [spent + (", until interrupted" if self.interrupted else "")]
        return "\n".join([*lines, *[f"  {change}" for change in self.changes]])


def tune(
    task: Task, model: Model, method: str, move: Names | None, frozen: Names, symmetric: bool
) -> Tuning:
    if not isinstance(model, Model):
        raise FuzzyctlError(
            f"only a model has parameters to tune, not {model!r:.60}; "
            "`distil` turns a function into rules"
        )
    checks.known([method], "method", "method", METHODS)
    loop = Trials(task, model).loops[0]
    start, reads = loop.controller, {*loop.wired.reads.values()}
    for h, course in loop.conditions.references.items():
        if np.ptp(extent(course)) and reads.isdisjoint([TIME, *tracking_names([h])]):
            message = f"the controller reads neither '{h}_reference' nor '{h}_error'"
            warnings.warn(
                f"{message}, so it cannot follow the reference", FuzzyctlWarning, stacklevel=3
            )
    with single_threaded_algebra():
        before = task.validate(start)
        after, tuned = improve(task, start, before, method, move, frozen, symmetric, settle=True)
    return replace(Tuning.of(task.effort, tuned, before, after), changes=_changes(start, tuned))


def as_scenarios(given: Scenarios, keywords: Mapping[str, Any]) -> list[Scenario]:
    several: Any = given if isinstance(given, list | tuple) and given else [given]
    return [Scenario.of(each, **keywords) for each in several]


def set_task(
    plant: Plant,
    controller: object,
    scenarios: Sequence[Scenario],
    seed: int,
    budget: float | None,
    progress: Progress | None,
    wire: Mapping[str, str] | None = None,
    needs_cost: bool = True,
) -> Task:
    """Checks all that a user has asked for, before any work."""
    loops = [ClosedLoop(plant, controller, each, wire) for each in scenarios]
    if needs_cost and not all(loop.scoring.description for loop in loops):
        raise FuzzyctlError(f"{plant.name} has no cost to lower; give it a cost, or a reference")
    effort = Effort(min(map(default_budget, loops)) if budget is None else budget, progress)
    task = Task(plant, scenarios, checks.whole(seed, "seed", 0), effort, wire)
    if effort.budget < (least := _FEWEST_VALIDATIONS * task.validation_steps):
        raise FuzzyctlError(
            f"a budget of {effort.budget:,} steps is too small for episodes of "
            f"{task.samples:,} samples; give at least {least:,}"
        )
    return task


def default_budget(loop: ClosedLoop, share: float = 1.0) -> int:
    """With no controller, it is one for all the families that may be trained.

    A compiled loop gets a `share` of the usual operations.
    """
    least = 1000 * loop.timeline.samples
    if loop.conditions.scenario.network or not loop.compiles:
        return max(_SLOW_BUDGET, least)

    def sample(number: Value) -> Value:
        episode = Episode(loop, Draws(0, number), dict.fromkeys(loop.plant.states, number))
        return episode.run().cost

    plan = Program(sample, columns=1).plan
    # A plan counts eight samples of an episode that may end early.
    operations = plan.operations / 8 + _OPERATIONS_OF_A_FAMILY * (not loop.controller)
    steps = share * min(_OPERATIONS / operations, 1e9)
    return max(int(float(f"{steps:.2g}")), least)


def improve(
    task: Task,
    model: Model,
    score: Score,
    method: str = "auto",
    move: Names | None = None,
    frozen: Names = (),
    symmetric: bool = False,
    thorough: bool = True,
    fresh_starts: int = 0,
    settle: bool = False,
) -> tuple[Score, Model]:
    """The best of a model, whose score is given, and all that a search finds."""
    if isinstance(model, FuzzyModel):
        moving = ("params", "conclusions", "terms") if move is None else move
        knobs = Knobs(model.base, moving, frozen, symmetric=symmetric)
        search = Search(task, knobs.model(), np.ones(knobs.size), fresh_starts)
    else:
        search = Search(task, model, _scales(model, move, frozen), fresh_starts)
    if not search.scales.any():
        raise FuzzyctlError("there is nothing to tune: no number of this model is free to move")
    with task.effort.keeping(len(_DIGITS) * task.validation_steps), task.effort.stoppable():
        search.run(method, thorough)
    if settle and search.best.any():
        keep_integral(search)
        with task.effort.stoppable():
            keep_settling(search)
    if not search.best.any():
        return score, model
    with task.effort.stoppable():
        return min([(score, model), *_rounded_models(search)], key=lambda pair: pair[0])
    # Ctrl-C came after the search, and must not cost its result.
    with task.effort.keeping(-len(_DIGITS) * task.validation_steps):
        return min([(score, model), *_rounded_models(search)], key=lambda pair: pair[0])


def _rounded_models(search: Search) -> Iterator[tuple[Score, Model]]:
    """The best model as the user is to have it: a rule file with ever more digits, until enough."""
    model = search.model.with_parameters(search.parameters(search.best))
    for candidate in map(model.settled, _DIGITS) if isinstance(model, KnobModel) else [model]:
        yield (score := search.task.validate(candidate)), candidate
        if not search.score.beats(score, _PRICE_OF_ROUNDING):
            return


def _scales(model: Model, move: Names | None, frozen: Names) -> np.ndarray:
    """How far each parameter goes in a large step. Only those with names can be held still."""
    sizes = abs(model.parameters)
    usual = sizes[sizes > 0].min() if sizes.any() else 1.0
    scales = getattr(model, "parameter_scales", np.where(sizes > 0, sizes, usual)).copy()
    if isinstance(model, Network) and isinstance(model.hidden, Radial):
        sharpness = np.split(sizes[model.weight_count :], 2)[1] + 1e-3
        scales[model.weight_count :] = _SHARE_OF_A_WIDTH * np.append(1 / sharpness, sharpness)
    names = list(getattr(model, "params", ()))
    if move is None and isinstance(model, PID):  # with no noise, its filter would be tuned away
        move = [name for name in names if name.endswith(("kp", "ki", "kd"))]
    moving, still = ([x] if isinstance(x, str) else list(x or ()) for x in (move, frozen))
    checks.known([*moving, *still], "tune", "parameter", [*names, "params"])
    for place, name in enumerate(names):
        chosen = move is None or {name, "params"}.intersection(moving)
        scales[place] *= bool(chosen) and not {name, "params"}.intersection(still)
    return scales


def _changes(before: Model, after: Model) -> list[Change]:
    if isinstance(before, FuzzyModel) and isinstance(after, FuzzyModel):
        return changes(before.base, after.base)
    old, new = getattr(before, "params", {}), getattr(after, "params", {})
    moved = [name for name in old if old[name] != new[name]]
    return [Change("parameter", name, f"{old[name]:.6g}", f"{new[name]:.6g}") for name in moved]
