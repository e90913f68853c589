"""Ways to lower an objective. Each yields a fit after every pass over the rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from fuzzyctl.learn.fuzzy.objective import Objective, Rows
from fuzzyctl.learn.marquardt import Fit, LevenbergMarquardt
from fuzzyctl.learn.online import RLS
from fuzzyctl.learn.unit import Unit

_SETTLED = 1 - 1e-6  # a step that leaves more than this share of the cost is the last
_POPULATION = 24
_BATCH = 64


def variable_projection(
    objective: Objective, rows: Rows, vector: np.ndarray, _: object
) -> Iterator[Fit]:
    """Levenberg-Marquardt. Leaving the conclusions undamped projects them out of the Jacobian."""
    fit, penalty, premises = _solved(objective, rows, vector), objective.penalty, ~objective.linear
    yield fit
    damping = 0.01 * fit.normal_equations[0].diagonal()[premises].max(initial=0.0) + 1e-12
    method = LevenbergMarquardt(penalty, damping, premises)
    for later in method.descend(partial(objective.projected, rows=rows), fit):
        yield later
        if penalty.cost(later) > _SETTLED * penalty.cost(fit):
            return
        fit = later


def hybrid(objective: Objective, rows: Rows, vector: np.ndarray, _: object) -> Iterator[Fit]:
    """Jang's rule: least squares for the conclusions, then a step down the premises' gradient,
    whose length grows while the error falls."""
    fit, penalty, length = _solved(objective, rows, vector), objective.penalty, 0.1
    yield fit
    while length > 1e-6:
        uphill = penalty.gradient(fit) * ~objective.linear
        moved = fit.parameters - length * uphill / (np.linalg.norm(uphill) or 1.0)
        trial = objective.projected(moved, rows)
        if penalty.cost(trial) < penalty.cost(fit):
            fit, length = trial, 1.1 * length
            yield fit
        else:
            length /= 2


def backpropagation(
    objective: Objective, rows: Rows, vector: np.ndarray, random: np.random.RandomState
) -> Iterator[Fit]:
    """Adam, on premises and conclusions alike."""
    total = rows.columns.shape[1]
    mean, square, steps = np.zeros_like(vector), np.zeros_like(vector), 0
    for epoch in count():
        for batch in _batches(rows, random.permutation(total)):
            blocks = objective.linearised(vector, batch)
            uphill = np.sum([slopes @ residuals for residuals, slopes in blocks], axis=0)
            mean, square = 0.9 * mean + 0.1 * uphill, 0.99 * square + 0.01 * uphill**2
            steps += 1
            direction = mean / (1 - 0.9**steps) / (np.sqrt(square / (1 - 0.99**steps)) + 1e-12)
            vector = vector - 0.02 / (1 + epoch / 50) * direction
        yield objective.fit(vector, rows)


def recursive_least_squares(
    objective: Objective, rows: Rows, vector: np.ndarray, _: object
) -> Iterator[Fit]:
    """One pass, a sample at a time. Knobs that act nonlinearly are linearised for each batch."""
    unit = Unit.blank(("",) * len(vector), ("",), bias=False)
    for batch in _batches(rows, np.arange(rows.columns.shape[1])):
        unit = replace(unit, weights=0 * unit.weights)  # they are the change since the last batch
        for residuals, slopes in objective.linearised(vector, batch):
            unit = unit.after(slopes.T, -residuals[:, np.newaxis], RLS(covariance=1e4))[0]
        vector = vector + unit.weights[0]
    yield objective.fit(vector, rows)


def genetic_search(
    objective: Objective, rows: Rows, vector: np.ndarray, random: np.random.RandomState
) -> Iterator[Fit]:
    """Tournaments, blended crossover and mutation of the premises, with least squares inside."""
    population, premises = [_solved(objective, rows, vector)], ~objective.linear
    for generation in count():
        yield population[0]
        ranks = random.randint(len(population), size=(_POPULATION, 2, 2)).min(axis=2)
        for one, other in ([population[rank].parameters for rank in pair] for pair in ranks):
            blend = random.uniform(-0.25, 1.25, len(one))
            mutates = premises & (random.rand(len(one)) < 0.25)
            mutation = mutates * random.normal(0, 0.3 / (1 + generation / 10), len(one))
            population.append(objective.projected(one + blend * (other - one) + mutation, rows))
        population = sorted(population, key=objective.penalty.cost)[:_POPULATION]


def _solved(objective: Objective, rows: Rows, vector: np.ndarray) -> Fit:
    """The conclusions for these premises, under a penalty that suits the data."""
    fit = objective.projected(vector, rows)
    for _ in range(3):
        objective.penalty.adapt(fit, fit)
        fit = objective.projected(fit.parameters, rows)
    return fit


def _batches(rows: Rows, order: np.ndarray) -> Iterator[Rows]:
    for start in range(0, len(order), _BATCH):
        yield Rows(*(part[:, order[start : start + _BATCH]] for part in rows))


class Method(NamedTuple):
    passes: Callable[[Objective, Rows, np.ndarray, np.random.RandomState], Iterator[Fit]]
    epochs: int


METHODS = {
    "varpro": Method(variable_projection, 60),
    "hybrid": Method(hybrid, 150),
    "backprop": Method(backpropagation, 300),
    "rls": Method(recursive_least_squares, 1),
    "genetic": Method(genetic_search, 40),
}
