"""Ways to lower an objective. Each yields a vector after every pass over the rows."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.program import Program
from fuzzyctl.learn.fuzzy.objective import Objective, Rows
from fuzzyctl.learn.online import RLS
from fuzzyctl.neural.vectors import dot, tabulate

Vectors = Iterator[np.ndarray]

_MOST_DAMPING = 1e8
_POPULATION = 24
_BATCH = 64


def variable_projection(objective: Objective, rows: Rows, vector: np.ndarray, _: object) -> Vectors:
    """Levenberg-Marquardt. Leaving the conclusions undamped projects them out of the Jacobian."""
    fit = objective.fit(_solved(objective, rows, vector), rows)
    yield fit.vector
    premises = ~objective.linear
    damping = 0.01 * fit.gram.diagonal()[premises].max(initial=0.0) + 1e-12
    while damping < _MOST_DAMPING:
        moved = objective.step(fit, damping * premises)
        trial = objective.fit(objective.with_conclusions(moved, rows), rows)
        if not objective.cost(trial) < objective.cost(fit):
            damping *= 4
            continue
        yield trial.vector
        if objective.cost(trial) > (1 - 1e-6) * objective.cost(fit):
            return
        fit, damping = trial, damping / 3
        objective.adapt(fit)


def hybrid(objective: Objective, rows: Rows, vector: np.ndarray, _: object) -> Vectors:
    """Jang's rule: least squares for the conclusions, then a step down the premises' gradient,
    whose length grows while the error falls."""
    fit, length = objective.fit(_solved(objective, rows, vector), rows), 0.1
    yield fit.vector
    while length > 1e-6:
        downhill = (fit.moment - objective.penalties * fit.vector) * ~objective.linear
        moved = fit.vector + length * downhill / (np.linalg.norm(downhill) or 1.0)
        trial = objective.fit(objective.with_conclusions(moved, rows), rows)
        if objective.cost(trial) < objective.cost(fit):
            fit, length = trial, 1.1 * length
            yield fit.vector
        else:
            length /= 2


def backpropagation(
    objective: Objective, rows: Rows, vector: np.ndarray, random: np.random.RandomState
) -> Vectors:
    """Adam, on premises and conclusions alike."""
    total = rows.columns.shape[1]
    mean, square, steps = np.zeros_like(vector), np.zeros_like(vector), 0
    for epoch in count():
        for batch in _batches(rows, random.permutation(total)):
            blocks = objective.linearised(vector, batch)
            downhill = np.sum([slopes @ errors for errors, slopes in blocks], axis=0)
            mean, square = 0.9 * mean + 0.1 * downhill, 0.99 * square + 0.01 * downhill**2
            steps += 1
            direction = mean / (1 - 0.9**steps) / (np.sqrt(square / (1 - 0.99**steps)) + 1e-12)
            vector = vector + 0.02 / (1 + epoch / 50) * direction
        yield vector


def recursive_least_squares(
    objective: Objective, rows: Rows, vector: np.ndarray, _: object
) -> Vectors:
    """One pass, a sample at a time. Knobs that act nonlinearly are linearised for each batch."""
    rule, width = RLS(covariance=1e4), len(vector)

    def learn(slopes: Buffer, errors: Buffer, *records: Buffer) -> Any:
        def update(k: Value, carry: Any) -> Any:
            features = tabulate(lambda i: load(slopes, k * width + i), width)
            memory, change = carry
            return rule.update(memory, change, features, [load(errors, k) - dot(features, change)])

        return fold(update, size(errors), records)

    program, memory = Program(learn, tables=2, records=2), rule.start(width)[np.newaxis]
    for batch in _batches(rows, np.arange(rows.columns.shape[1])):
        change = np.zeros((1, width))
        for errors, slopes in objective.linearised(vector, batch):
            program.run(1, buffers=[slopes.T.ravel(), errors, memory, change])
        vector = vector + change[0]
    yield vector


def genetic_search(
    objective: Objective, rows: Rows, vector: np.ndarray, random: np.random.RandomState
) -> Vectors:
    """Tournaments, blended crossover and mutation of the premises, with least squares inside."""

    def scored(genes: np.ndarray) -> tuple[float, np.ndarray]:
        solved = objective.with_conclusions(genes, rows)
        return objective.cost_at(solved, rows), solved

    vector = _solved(objective, rows, vector)
    population, premises = [scored(vector)], ~objective.linear
    for generation in count():
        yield population[0][1]
        ranks = random.randint(len(population), size=(_POPULATION, 2, 2)).min(axis=2)
        for one, other in ([population[rank][1] for rank in pair] for pair in ranks):
            blend = random.uniform(-0.25, 1.25, len(one))
            mutates = premises & (random.rand(len(one)) < 0.25)
            mutation = mutates * random.normal(0, 0.3 / (1 + generation / 10), len(one))
            population.append(scored(one + blend * (other - one) + mutation))
        population = sorted(population, key=lambda member: member[0])[:_POPULATION]


def _solved(objective: Objective, rows: Rows, vector: np.ndarray) -> np.ndarray:
    """The conclusions for these premises, under penalties that suit the data."""
    for _ in range(3):
        vector = objective.with_conclusions(vector, rows)
        objective.adapt(objective.fit(vector, rows))
    return objective.with_conclusions(vector, rows)


def _batches(rows: Rows, order: np.ndarray) -> Iterator[Rows]:
    for start in range(0, len(order), _BATCH):
        yield Rows(*(part[:, order[start : start + _BATCH]] for part in rows))


class Method(NamedTuple):
    passes: Callable[[Objective, Rows, np.ndarray, np.random.RandomState], Vectors]
    epochs: int


METHODS = {
    "varpro": Method(variable_projection, 60),
    "hybrid": Method(hybrid, 150),
    "backprop": Method(backpropagation, 300),
    "rls": Method(recursive_least_squares, 1),
    "genetic": Method(genetic_search, 40),
}
