"""Controllers trained from nothing. Every family reads the same signals, and has the same start:
a linear law that is tuned first, out of the same budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.control.effort import WORST, Progress, single_threaded_algebra
from fuzzyctl.control.imitation import describe, imitate
from fuzzyctl.control.signals import Ranges, covering, offered, unforeseeable
from fuzzyctl.control.tables import MOST_TERMS, Table
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.control.tuning import Scenarios, Tuning, as_scenarios, improve, set_task
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import fresh_mlp, layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.plant import Plant

_PILOT_SHARE = 0.25  # of the budget, at most
_IMITATION_VALIDATIONS = 14
_WIDTH = 0.6
_SAMPLES = 1000
_SUPPORT_ROWS = 600


class Pilot(NamedTuple):
    """The linear law, and the ranges of what it reads and commands."""

    law: Network
    inputs: Ranges
    outputs: Ranges

    def samples(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Rows of inputs, more of them near the middle, and what the law commands there."""
        scaled = random.uniform(-1, 1, (_SAMPLES, len(self.inputs))) * random.random((_SAMPLES, 1))
        X = Scaling.of_ranges(self.inputs.values()).undo(scaled)
        return X, self.law.predict(X).reshape(_SAMPLES, -1)


def design_fuzzy(
    plant: Plant,
    scenario: Scenarios,
    seed: int,
    *,
    budget: float | None = None,
    progress: Progress | None = None,
    rules: int = 81,
) -> Model:
    """A table of at most so many rules."""
    start = partial(_table, checks.whole(rules, "rules", 2))
    return _design(plant, scenario, seed, budget, progress, partial(_train, start))


def design_mlp(
    plant: Plant,
    scenario: Scenarios,
    seed: int,
    *,
    budget: float | None = None,
    progress: Progress | None = None,
    hidden: int = 8,
) -> Model:
    """A network with a hidden layer of so many tanh neurons."""
    start = partial(_perceptron, checks.whole(hidden, "hidden", 1))
    return _design(plant, scenario, seed, budget, progress, partial(_train, start))


def design_rbf(
    plant: Plant,
    scenario: Scenarios,
    seed: int,
    *,
    budget: float | None = None,
    progress: Progress | None = None,
    units: int = 12,
) -> Model:
    """A normalised network of so many Gaussians, whose centres and widths are trained too."""
    start = partial(_radial, checks.whole(units, "units", 2))
    return _design(plant, scenario, seed, budget, progress, partial(_train, start))


def design_svr(
    plant: Plant,
    scenario: Scenarios,
    seed: int,
    *,
    budget: float | None = None,
    progress: Progress | None = None,
    teacher: Any = None,
) -> Model:
    """A support vector machine that imitates a teacher: by default, an MLP trained for it."""
    return _design(plant, scenario, seed, budget, progress, partial(_teach, teacher))


DESIGNS: dict[str, Callable[..., Model]] = {
    "fuzzy": design_fuzzy,
    "mlp": design_mlp,
    "rbf": design_rbf,
    "svr": design_svr,
}


def _design(
    plant: Plant,
    scenario: Scenarios,
    seed: int,
    budget: float | None,
    progress: Progress | None,
    train: Callable[[Task], Tuning],
) -> Model:
    scenarios = [unforeseeable(plant, each) for each in as_scenarios(scenario, {})]
    task = set_task(plant, None, scenarios, seed, budget, progress)
    with single_threaded_algebra():
        tuning = train(task)
    tuning.model.training = tuning
    return tuning.model


def _train(start: Callable[[Task, Pilot], Model], task: Task) -> Tuning:
    model = start(task, _pilot(task))
    before = task.validate(model)
    after, model = improve(task, model, before)
    return Tuning.of(task.effort, model, before, after)


def _pilot(task: Task) -> Pilot:
    plant, inputs = task.plant, offered(task.conditions[0])
    outputs = {name: plant.usual_range(name) for name in plant.inputs}
    law: Any = fresh_mlp(inputs, outputs, hidden=())
    law = law.with_weights(np.outer([plant.rest[u] for u in outputs], np.eye(len(inputs) + 1)[-1]))
    with task.effort.keeping((1 - _PILOT_SHARE) * task.effort.left):
        law = improve(task, law, WORST, thorough=False)[1]
    visited = Trials(task, law).visits(task.batch(32))
    commands = law.predict(visited).reshape(len(visited), -1)
    commands = np.clip(commands, *np.transpose(list(plant.limits.values())))
    return Pilot(law, covering(inputs, visited), covering(outputs, commands))


def _table(rules: int, task: Task, pilot: Pilot) -> Model:
    """As many terms as fit. If some input gets none, the rules conclude formulas that read it."""
    counts = [1] * len(pilot.inputs)
    linear = 2 ** len(counts) > rules
    for count in (2, *range(3, MOST_TERMS + 1, 2)):
        for axis in range(len(counts)):
            cells = math.prod(counts) // counts[axis] * count
            if cells * (1 + linear * len(counts)) <= rules or cells == 2:
                counts[axis] = count
    return Table(task.plant, pilot.inputs, tuple(counts), linear).fitted(
        *pilot.samples(task.random)
    )


def _perceptron(hidden: int, task: Task, pilot: Pilot) -> Model:
    """A neuron for each output carries the linear law, and the others start with no say."""
    X, Y = pilot.samples(task.random)
    x, y = (Scaling.of_ranges(r.values()).apply(a) for r, a in zip(pilot[1:], (X, Y), strict=True))
    law = ridge(np.column_stack([x, np.ones(len(x))]), y).T
    count, width = law.shape
    first = np.vstack(
        [law / 2, task.random.normal(0, 2 * width**-0.5, (max(hidden - count, 0), width))]
    )
    last = 2 * np.eye(count, len(first) + 1)
    names: Sequence[Any] = list(pilot.inputs), list(pilot.outputs)
    return layered([first, last], *names).over(pilot.inputs, pilot.outputs)


def _radial(units: int, task: Task, pilot: Pilot) -> Model:
    """Centres come in opposite pairs, so that the network can start as nearly linear."""
    size = len(pilot.inputs)
    turns = [np.linalg.qr(task.random.normal(size=(size, size)))[0] for _ in range(units)]
    directions = np.concatenate([np.eye(size), *turns])[: units // 2]
    directions[size:] *= task.random.uniform(0.2, 1, (len(directions[size:]), 1))
    centres = np.concatenate([directions, -directions, np.zeros((units % 2, size))])
    hidden = Radial(units, normalised=True, bias=False)
    network = hidden.network(list(pilot.inputs), list(pilot.outputs), centres, _WIDTH)
    network = network.over(pilot.inputs, pilot.outputs)
    X, Y = pilot.samples(task.random)
    middle = Y.mean(axis=0)
    return network.with_weights((middle + ridge(network.design(X), Y - middle, 1e-3)).T)


def _teach(teacher: Any, task: Task) -> Tuning:
    from fuzzyctl.learn.svm import SupportVectorRegressor

    name = describe(teacher)
    if teacher is None:
        with task.effort.keeping(
            min(_IMITATION_VALIDATIONS * task.validation_steps, task.effort.left / 2)
        ):
            teacher, name = _train(partial(_perceptron, 8), task).model, "an MLP, trained for it"
    signals = list(offered(task.conditions[0]))

    def fit(X: np.ndarray, Y: np.ndarray) -> Model:
        machine = SupportVectorRegressor()
        return machine.fit(X, Y, inputs=signals, outputs=task.plant.inputs).model_

    goal, score, pupil = imitate(task, teacher, signals, fit, _SUPPORT_ROWS)
    return replace(Tuning.of(task.effort, pupil, goal, score), teacher=name)
