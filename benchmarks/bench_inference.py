"""Batches and single calls against ferrifuzz, with the answers compared."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from bench_formats import pyfuzzylite_times
from grids import System, grid, sparse, sugeno
from harness import Row, best_time

import fuzzyctl as fz

ADDITIVE = {"and_method": "product", "or_method": "probor", "defuzz_method": "weighted_average"}
ROWS = 100_000
POINTS = ("triangle", "singleton")
OUTPUTS = {
    "Gaussian": "gaussian",
    "bell": "bell",
    "sigmoid": "sigmoid",
    "mixed": "triangle gaussian bell",
    "wide triangular": "wide",
}
SLOW_METHODS = {
    "Larsen": ("larsen", {"implication": "larsen"}),
    "Mamdani, bisector": ("mamdani(defuzzify=bisector)", {"defuzz_method": "bisector"}),
}


def batch(job: str, system: System, methods: dict, rng, target: float, rows: int = ROWS) -> Row:
    model, peer = fz.parse(system.text()), system.for_ferrifuzz(**methods)
    X = rng.random((rows, len(system.inputs)))
    few = X[: max(10, 500_000 // len(system.rules))]
    columns = dict(zip(system.inputs, few.T.copy(), strict=True))
    gap = np.median(abs(model.predict(few) - peer.compute_batch(columns)["y"]))
    ours = best_time(lambda: model.predict(X), len(X))
    theirs = best_time(lambda: peer.compute_batch(columns), len(few))
    return Row(job, "row", ours, "ferrifuzz", theirs, target, f"median difference {gap:.0e}")


def single(job: str, system: System, methods: dict, rng) -> Row:
    model, peer = fz.parse(system.text()), system.for_ferrifuzz(**methods)
    points = rng.random((200, len(system.inputs))).tolist()
    ours = best_time(lambda: [model(*point) for point in points], len(points))
    theirs = best_time(lambda: [peer.evaluate(point) for point in points], len(points))
    return Row(job, "call", ours, "ferrifuzz", theirs)


def by_keyword(system: System, rng) -> Row:
    model, peer = fz.parse(system.text()), system.for_ferrifuzz(**ADDITIVE)
    points = rng.random((200, 2)).tolist()
    ours = best_time(lambda: [model(x0=a, x1=b) for a, b in points], len(points))
    theirs = best_time(lambda: [peer.compute({"x0": a, "x1": b}) for a, b in points], len(points))
    return Row("Single call by keyword, 49 additive rules", "call", ours, "ferrifuzz", theirs)


def unmerged(rng) -> Iterator[Row]:
    """Aggregates other than the maximum, which ferrifuzz lacks."""
    for shape in ("triangle", "gaussian"):
        system = grid(rng, "mamdani(aggregate=probor)", 2, 7, ("gaussian", shape))
        model, X = fz.parse(system.text()), rng.random((2000, 2))
        with TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model.fll"))
            theirs = pyfuzzylite_times(path, X)[2]
        job = f"`predict`, 49 Gaussian rules, probabilistic sum of {shape} sets"
        ours = best_time(partial(model.predict, X), len(X))
        yield Row(job, "row", ours, "pyfuzzylite", theirs, 20, "it takes 100 samples")


def rows(rng: np.random.Generator) -> Iterator[Row]:
    usual = {
        "49 additive rules": (grid(rng, "additive", 2, 7, POINTS), ADDITIVE),
        "2,401 additive rules": (grid(rng, "additive", 4, 7, POINTS), ADDITIVE),
        "49 Mamdani rules": (grid(rng, "mamdani", 2, 7), {}),
        "625 Mamdani rules": (grid(rng, "mamdani", 4, 5), {}),
    }
    others = {
        "49 additive, Gaussians": (
            grid(rng, "additive", 2, 7, ("gaussian", "singleton")),
            ADDITIVE,
        ),
        "625 additive, bells": (grid(rng, "additive", 4, 5, ("bell", "singleton")), ADDITIVE),
        "49 Mamdani, Gaussians": (grid(rng, "mamdani", 2, 7, ("gaussian", "gaussian")), {}),
        "49 Mamdani, bell outputs": (grid(rng, "mamdani", 2, 7, ("triangle", "bell")), {}),
        "49 Larsen": (grid(rng, "larsen", 2, 7), {"implication": "larsen"}),
        "49 Mamdani, bisector": (
            grid(rng, "mamdani(defuzzify=bisector)", 2, 7),
            {"defuzz_method": "bisector"},
        ),
        "49 Mamdani, mean of maxima": (
            grid(rng, "mamdani(defuzzify=mean_of_maxima)", 2, 7),
            {"defuzz_method": "mom"},
        ),
        "49 Takagi-Sugeno, linear": (sugeno(rng, 2, 7, "triangle"), ADDITIVE),
        "625 Takagi-Sugeno, linear": (sugeno(rng, 4, 5, "triangle"), ADDITIVE),
        "49 Takagi-Sugeno, linear, Gaussians": (sugeno(rng, 2, 7, "gaussian"), ADDITIVE),
        **{
            f"49 {method}, {name} outputs": (grid(rng, inference, 2, 7, ("triangle", shape)), peer)
            for method, (inference, peer) in SLOW_METHODS.items()
            for name, shape in OUTPUTS.items()
        },
        "60 sparse AND/OR, additive": (sparse(rng, "additive", "singleton"), ADDITIVE),
        "60 sparse AND/OR, Mamdani": (sparse(rng, "mamdani", "triangle"), {}),
    }
    for name, case in usual.items():
        yield batch(f"`predict`, {name}", *case, rng, target=200)
    for name, case in others.items():
        yield batch(f"`predict`, {name}", *case, rng, target=20)
    if os.environ.get("PYFUZZYLITE"):
        yield from unmerged(rng)
    for name in ("49 additive rules", "49 Mamdani rules"):
        yield batch(f"`predict`, 10 rows, {name}", *usual[name], rng, target=2, rows=10)
    yield by_keyword(usual["49 additive rules"][0], rng)
    for name, case in (usual | others).items():
        yield single(f"Single call, {name}", *case, rng)
