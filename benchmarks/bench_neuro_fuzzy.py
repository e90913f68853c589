"""Neuro-fuzzy fits beside anfis-toolbox. Each of ours is a first fit, with all its compiling."""

import runpy
from pathlib import Path

import numpy as np
from anfis_toolbox import ANFISRegressor
from first_fit import first_fit, fit
from harness import Row

from fuzzyctl.learn import FuzzyRegressor

MACKEY_GLASS = Path(__file__).parents[1] / "examples" / "mackey_glass.py"


def rows(rng):
    series = *runpy.run_path(str(MACKEY_GLASS))["samples"]()[1:], 500
    best_of_six = {"mf_type": "bell", "optimizer": "hybrid_adam", "learning_rate": 0.01}
    peer = ANFISRegressor(n_mfs=2, epochs=500, random_state=0, **best_of_six)
    their_error, theirs, _ = fit(peer, *series)
    for job, settings in {"clusters": {"rules": 16}, "grid": {"terms": 2, "shape": "bell"}}.items():
        error, ours, _ = first_fit(FuzzyRegressor(**settings), *series)
        note = f"check RMSE {error:.5f} against {their_error:.5f}"
        yield Row(f"Mackey-Glass, 16 rules, {job}", "fit", ours, "anfis-toolbox", theirs, 10, note)

    X = rng.uniform(-1, 1, (1200, 2))
    small = X, np.sin(3 * X[:, 0]) * X[:, 1] + rng.normal(0, 0.01, len(X)), 1000
    their_error, theirs, _ = fit(ANFISRegressor(random_state=0), *small)
    for job, settings in {"a 3 × 3 grid": {"terms": 3}, "rules chosen": {}}.items():
        error, ours, _ = first_fit(FuzzyRegressor(**settings), *small)
        note = f"held-out RMSE {error:.3f} against {their_error:.3f}"
        yield Row(f"200 rows, {job}", "fit", ours, "anfis-toolbox", theirs, note=note)

    X = rng.uniform(-1, 1, (105_000, 8))
    y = np.sin(3 * X[:, 0] * X[:, 1]) + X[:, 2:].sum(axis=1) ** 2 / 4 + rng.normal(0, 0.05, len(X))
    small = first_fit(FuzzyRegressor(rules=32), X[-15_000:], y[-15_000:], 5000).seconds
    error, large, memory = first_fit(FuzzyRegressor(rules=32), X, y, 5000)
    note = f"{memory:.0f} MB at most; RMSE {error:.3f} with noise of 0.05"
    job = "100,000 rows, 8 inputs, 32 rules"
    yield Row(job, "row", large / 100_000, "ours on 10,000 rows", small / 10_000, 1, note)
