"""Controllers trained from nothing. Every family reads the same signals, and has the same start:
a linear law that is tuned first, out of the same budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.control.effort import WORST, Progress, single_threaded_algebra
from fuzzyctl.control.imitation import describe, imitate
from fuzzyctl.control.operating_point import with_ranges
from fuzzyctl.control.pid_design import PIDProblem
from fuzzyctl.control.rehearsal import with_random_steps
from fuzzyctl.control.signals import Ranges, covering, limited, offered
from fuzzyctl.control.tables import TERM_COUNTS, Table
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.control.tuning import Scenarios, Tuning, as_scenarios, improve, set_task
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.learn.least_squares import ridge
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import fresh_mlp, layered
from fuzzyctl.neural.radial import Radial
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.plant import Plant

_PILOT_SHARE = 0.25  # of the budget, at most
_FRESH_STARTS = 4
_IMITATION_VALIDATIONS = 14
_GAIN = 5  # of a neuron's first weights: enough that each bends somewhere within the ranges
_ROWS, _RIDGE = 2000, 1e-3
_SUPPORT_ROWS = 600


class Pilot(NamedTuple):
    """The ranges of what the linear law reads and commands, and rows of both."""

    inputs: Ranges
    outputs: Ranges
    X: np.ndarray
    Y: np.ndarray


def fuzzy(task: Task, *, rules: int = 81) -> Tuning:
    """A table of at most so many rules."""
    return _train(partial(_table, checks.whole(rules, "rules", 2)), task)


def mlp(task: Task, *, hidden: int = 8) -> Tuning:
    """A network with a hidden layer of so many tanh neurons."""
    return _train(partial(_perceptron, _size(hidden, "hidden", 1)), task)


def rbf(task: Task, *, units: int = 24) -> Tuning:
    """A normalised network of so many Gaussians, whose centres and widths are trained too."""
    return _train(partial(_radial, _size(units, "units", 2)), task)


def svr(task: Task, *, teacher: Any = None) -> Tuning:
    """A support vector machine that imitates a teacher: by default, an MLP trained for it."""
    from fuzzyctl.learn.svm import SupportVectorRegressor

    name, plant = describe(teacher), task.plant
    if teacher is None:
        reserve = min(_IMITATION_VALIDATIONS * task.validation_steps, task.effort.left / 2)
        with task.effort.keeping(reserve):
            teacher = mlp(task).model
        name = "an MLP, trained for the purpose"
    signals = list(offered(task.conditions[0]))

    def fit(X: np.ndarray, Y: np.ndarray) -> Iterator[Model]:
        # Commands beyond a limit are drawn in, but not cut off: a kernel cannot follow a corner.
        within = limited(plant, Y)
        span = np.ptp(within, axis=0) + 1e-100
        Y = within + span * np.arcsinh((Y - within) / span)
        for kernel in ("gaussian", "linear"):
            machine = SupportVectorRegressor(kernel).fit(X, Y, inputs=signals, outputs=plant.inputs)
            if machine.interrupted_:
                task.effort.interrupted = True
            yield machine.model_

    goal, score, pupil = imitate(task, teacher, signals, fit, _SUPPORT_ROWS)
    return replace(Tuning.of(task.effort, pupil, goal, score), teacher=name)


def train(
    family: Callable[..., Tuning],
    plant: Plant,
    scenario: Scenarios,
    seed: int,
    *,
    budget: float | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    asked = as_scenarios(scenario, {})
    scenarios = [with_random_steps(plant, each) for each in asked]
    task = set_task(plant, None, scenarios, seed, budget, progress)
    with single_threaded_algebra():
        tuning = replace(family(task, **options), random_steps=scenarios != asked)
    tuning.model.training = tuning
    return tuning.model


def _size(value: Any, option: str, least: int) -> int:
    count = checks.whole(value, option, least)
    checks.fits_in_memory(10 * _ROWS * count, f"{option}={count:,}", "ask for fewer")
    return count


def _train(start: Callable[[Task, Pilot], Model], task: Task) -> Tuning:
    model = start(task, _pilot(task))
    before = task.validate(model)
    after, model = improve(task, model, before, fresh_starts=_FRESH_STARTS)
    return Tuning.of(task.effort, model, before, after)


def _pilot(task: Task) -> Pilot:
    conditions = with_ranges(task.conditions[0])
    plant, inputs = conditions.plant, offered(conditions)
    outputs = {name: plant.usual_range(name) for name in plant.inputs}
    with task.effort.keeping((1 - _PILOT_SHARE) * task.effort.left):
        law, outputs = _first_law(task, inputs, outputs)
        law = improve(task, law, WORST, thorough=False)[1]
    visited = Trials(task, law).visits(task.batch(32))
    covered = covering(inputs, visited)
    X = task.random.choice(visited, _ROWS)
    outputs = covering(outputs, limited(plant, law.predict(X).reshape(_ROWS, -1)))
    # Most rows stay where the loop has been. A few go far, to keep a copy of the law sane there.
    anywhere = Scaling.of_ranges(covered.values()).undo(task.random.uniform(-1, 1, X.shape))
    X += (anywhere - X) * task.random.random((_ROWS, 1)) ** 40
    return Pilot(covered, outputs, X, law.predict(X).reshape(_ROWS, -1))


def _first_law(task: Task, inputs: Ranges, outputs: Ranges) -> tuple[Model, Ranges]:
    """A PID's first gains if they serve, or else idling; and the range of commands to search.

    On a sensitive plant, a search over the whole range finds only laws that saturate.
    """
    rest = np.array([task.plant.rest[u] for u in outputs])
    weights = np.outer(rest, np.eye(len(inputs) + 1)[-1])
    idle = fresh_mlp(inputs, outputs, hidden=()).with_weights(weights.copy())
    with suppress(FuzzyctlError), task.effort.stoppable():
        problem = PIDProblem(task)
        loops = zip(weights, problem.loops.values(), problem.first_gains(), strict=True)
        for row, h, gains in loops:
            for suffix, gain in zip(("error", "error_integral", "error_rate"), gains, strict=True):
                row[list(inputs).index(f"{h}_{suffix}")] = gain * inputs[f"{h}_{suffix}"][1]
        near = {
            u: (max(low, at - reach), min(high, at + reach))
            for (u, (low, high)), at, reach in zip(
                outputs.items(), rest, abs(weights[:, :-1]).max(axis=1), strict=True
            )
        }
        law = fresh_mlp(inputs, near, hidden=()).with_weights(weights)
        if not (score := task.validate(law)).failure_rate and score < task.validate(idle):
            return law, near
    return idle, outputs


def _table(rules: int, task: Task, pilot: Pilot) -> Model:
    """As many terms as fit. If some input gets none, the rules conclude formulas that read it."""
    counts = [1] * len(pilot.inputs)
    linear = 2 ** len(counts) > rules
    for count in TERM_COUNTS:
        for axis in range(len(counts)):
            cells = math.prod(counts) // counts[axis] * count
            if cells * (1 + linear * len(counts)) <= rules or cells == 2:
                counts[axis] = count
    return Table(task.plant, pilot.inputs, tuple(counts), linear).fitted(pilot.X, pilot.Y)


def _perceptron(hidden: int, task: Task, pilot: Pilot) -> Model:
    """A neuron for each output carries the linear law, and the others start with no say."""
    x = Scaling.of_ranges(pilot.inputs.values()).apply(pilot.X)
    y = Scaling.of_ranges(pilot.outputs.values()).apply(pilot.Y)
    law = ridge(np.column_stack([x, np.ones(len(x))]), y).T
    count, width = law.shape
    first = np.vstack(
        [law / 2, task.random.normal(0, _GAIN * width**-0.5, (max(hidden - count, 0), width))]
    )
    last = 2 * np.eye(count, len(first) + 1)
    names: Sequence[Any] = list(pilot.inputs), list(pilot.outputs)
    return layered([first, last], *names).over(pilot.inputs, pilot.outputs)


def _radial(units: int, task: Task, pilot: Pilot) -> Model:
    """Centres come in opposite pairs, so that the network can start as nearly linear."""
    from scipy.stats.qmc import Halton

    size = len(pilot.inputs)
    half = 2 * Halton(size, seed=task.random).random(units // 2) - 1
    centres = np.concatenate([half, -half, np.zeros((units % 2, size))])
    # A few inputs can be tiled with narrow units. Many cannot, and need units that overlap widely.
    width = max(4 * units ** (-2 / size), 1 / units)
    hidden = Radial(units, normalised=True, bias=False)
    network = hidden.network(list(pilot.inputs), list(pilot.outputs), centres, width)
    network = network.over(pilot.inputs, pilot.outputs)
    middle = pilot.Y.mean(axis=0)
    weights = ridge(network.design(pilot.X), pilot.Y - middle, _RIDGE)
    return network.with_weights((middle + weights).T)
