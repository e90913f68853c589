"""Identification and free runs against sysidentpy, and reading a long table against NumPy."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Row, best_time
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

import fuzzyctl as fz
from fuzzyctl.formats.tables import read_table
from fuzzyctl.learn.excitation import random_steps

SAMPLES, KNOWN = 2000, 30


def tank(rng):
    valve, level = random_steps(SAMPLES, 0.2, 1, hold=25, seed=rng.integers(1000)), [0.4, 0.4]
    for k in range(2, SAMPLES):
        level.append(level[-1] + 0.1 * (valve[k - 2] - np.sqrt(level[-1])))
    return valve, np.array(level)


def peer_run(model, u, y):
    return model.predict(X=u[:, None], y=y[: model.max_lag, None]).ravel()


def peer_fit(u, y, lags, degree):
    options = {"estimator": LeastSquares(), "basis_function": Polynomial(degree)}
    model = FROLS(ylag=lags, xlag=lags, n_info_values=min(15, 2 * lags * degree), **options)
    return model.fit(X=u[:, None], y=y[:, None])


def peer_search(u, y):
    """Its best of nine settings, by free-run error on the last fifth of the log."""
    cut = 4 * SAMPLES // 5
    models = [peer_fit(u[:cut], y[:cut], n, degree) for n in (2, 3, 5) for degree in (1, 2, 3)]
    with np.errstate(all="ignore"):
        errors = [np.std(peer_run(model, u[cut:], y[cut:]) - y[cut:]) for model in models]
    return models[np.nanargmin(errors)]


def rows(rng):
    (u, clean), (new_u, new_y) = tank(rng), tank(rng)
    y = clean + rng.normal(0, 0.01, SAMPLES)
    plant, peer = fz.identify(u, y), peer_search(u, y)
    runs = lambda: plant.simulate(new_u, new_y[:KNOWN]), lambda: peer_run(peer, new_u, new_y)
    errors = [np.sqrt(np.mean((run() - new_y) ** 2)) for run in runs]
    note = "free-run RMSE {:.2g} against {:.2g}".format(*errors)
    ours, theirs = best_time(lambda: fz.identify(u, y)), best_time(lambda: peer_search(u, y))
    yield Row("identify a noisy tank, with a search", "log", ours, "sysidentpy", theirs, note=note)
    ours, theirs = (best_time(run, SAMPLES) for run in runs)
    yield Row("free run of that model", "sample", ours, "sysidentpy", theirs)
    yield _reading(rng)


def _reading(rng, count=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        np.savetxt(path, rng.normal(size=(count, 3)), "%.6f", ",", header="a,b,c", comments="")
        ours = best_time(lambda: list(map(read_table(path).numbers, "abc")), count)
        theirs = best_time(lambda: np.genfromtxt(path, delimiter=",", names=True), count)
    return Row("read a million rows", "row", ours, "numpy.genfromtxt", theirs, target=1)
