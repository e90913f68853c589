"""Large rule files, two threads, and learnt models against scikit-learn."""

import os
import time
from collections.abc import Callable, Iterator
from unittest.mock import patch

import numpy as np
from bench_inference import ADDITIVE, POINTS
from grids import System, grid
from harness import Row, best_time
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

import fuzzyctl as fz
from fuzzyctl.compiler.machine import plans


def first_answer(system: System) -> float:
    """From the text to a result, with no machine code to reuse."""
    text, point = system.text(), [0.3] * len(system.inputs)
    plans._shelf.cache_clear()
    start = time.perf_counter()
    fz.parse(text)(*point)
    return time.perf_counter() - start


def loading(rng: np.random.Generator) -> Iterator[Row]:
    first_answer(grid(rng, "additive", 1, 3, POINTS))  # imports are timed with the commands
    job, times = "Load, compile and answer, {:,} rules".format, []
    for inputs in (2, 5):
        system = grid(rng, "additive", inputs, 7, POINTS)
        times.append(first_answer(system))
        theirs = best_time(
            lambda s=system: s.for_ferrifuzz(**ADDITIVE).evaluate([0.3] * len(s.inputs))
        )
        note = "ferrifuzz is given Python objects, and compiles nothing"
        yield Row(job(7**inputs), "file", times[-1], "ferrifuzz", theirs, note=note)
    yield Row(job(7**5), "file", times[-1], "the time allowed", 3.0, target=1)
    larger = first_answer(grid(rng, "additive", 5, 11, POINTS))
    yield Row(job(11**5), "file", larger, "16,807 rules", times[-1], 1 / 14.4)


def on_two_threads(job: str, unit: str, run: Callable[[], object], units: int) -> Row:
    with patch.dict(os.environ, FUZZYCTL_THREADS="2"):
        two = best_time(run, units)
    return Row(f"Two threads, {job}", unit, two, "one thread", best_time(run, units), 1.7)


def threads(rng: np.random.Generator) -> Iterator[Row]:
    model, X = fz.parse(grid(rng, "mamdani", 4, 5).text()), rng.random((4_000_000, 4))
    yield on_two_threads("625 Mamdani rules", "row", lambda: model.predict(X), len(X))

    def episodes() -> fz.Run:
        return fz.simulate("cartpole", episodes=100_000, record=False)

    yield on_two_threads("100,000 episodes", "step", episodes, 100_000 * 500)


def learnt_models(rng: np.random.Generator) -> Iterator[Row]:
    plant = fz.load_plant("cartpole")
    X = rng.uniform(-1, 1, (600, 4)) * [0.5, 0.5, 0.1, 0.5]
    force = np.clip(X @ [1, 2, 30, 5], -10, 10)
    network = MLPRegressor(
        hidden_layer_sizes=(32, 32), activation="tanh", solver="lbfgs", tol=1e-2, random_state=0
    )
    many = np.repeat(X, 30, axis=0)
    for name, estimator in (("MLP", network), ("SVR", SVR(C=100))):
        yield from _against_estimator(name, estimator.fit(X, force), plant, many)


def _against_estimator(name: str, estimator, plant: fz.Plant, X: np.ndarray) -> Iterator[Row]:
    model, point, peer = fz.load(estimator), X[0].tolist(), "scikit-learn"
    batch = best_time(lambda: estimator.predict(X), len(X))
    single = best_time(lambda: estimator.predict(X[:1]))
    yield Row(f"`predict`, {name}", "row", best_time(lambda: model.predict(X), len(X)), peer, batch)
    yield Row(f"Single call, {name}", "call", best_time(lambda: model(*point)), peer, single)
    wire = dict(zip([*model.inputs, *model.outputs], [*plant.states, "force"], strict=True))
    steps = fz.simulate(plant, model, wire=wire).time.size
    ours = best_time(lambda: fz.simulate(plant, model, wire=wire), steps)
    yield Row(f"One episode under an {name}", "step", ours, f"{peer}'s call alone", single)


def rows(rng: np.random.Generator) -> Iterator[Row]:
    for topic in (loading, threads, learnt_models):
        yield from topic(rng)
