"""Identification and free runs against sysidentpy."""

from functools import partial

import numpy as np
from harness import Row, best_time
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

import fuzzyctl as fz

SAMPLES, LONG, KNOWN = 2000, 50_000, 30


def tank(rng, samples=SAMPLES, noise=0.0):
    valve, level = np.repeat(rng.uniform(0.2, 1, samples // 25), 25), [0.4, 0.4]
    for k in range(2, samples):
        level.append(level[-1] + 0.1 * (valve[k - 2] - np.sqrt(level[-1])))
    return valve, level + rng.normal(0, noise, samples)


def peer_run(model, u, y):
    return model.predict(X=u[:, None], y=y[: model.max_lag, None]).ravel()


def peer_fit(u, y, lags=2, degree=2):
    options = {"estimator": LeastSquares(), "basis_function": Polynomial(degree)}
    model = FROLS(ylag=lags, xlag=lags, n_info_values=min(15, 2 * lags * degree), **options)
    return model.fit(X=u[:, None], y=y[:, None])


def peer_search(u, y):
    """Its best of nine settings, by free-run error on the last fifth of the log."""
    cut = 4 * len(y) // 5
    models = [peer_fit(u[:cut], y[:cut], n, degree) for n in (2, 3, 5) for degree in (1, 2, 3)]
    with np.errstate(all="ignore"):
        errors = [np.std(peer_run(model, u[cut:], y[cut:]) - y[cut:]) for model in models]
    return models[np.nanargmin(errors)]


def peer_fit_and_check(u, y):
    """A fit of given settings, with the free run that `identify` reports as well."""
    model = peer_fit(u, y)
    peer_run(model, u, y)
    return model


def rows(rng):
    log, long_log, new = tank(rng, noise=0.01), tank(rng, LONG, 0.01), tank(rng)
    given = partial(fz.identify, lags=2, delay=0, size=3)
    searched, one_step = (partial(f, training="series-parallel") for f in (fz.identify, given))
    for job, fit, peer_job, data in (
        ("identify a noisy tank, with a search", fz.identify, peer_search, log),
        ("identify it, lags and size given", given, peer_fit_and_check, log),
        (f"the same from {LONG:,} samples", given, peer_fit_and_check, long_log),
        ("series-parallel, as the peer trains, with a search", searched, peer_search, log),
        ("series-parallel, lags and size given", one_step, peer_fit_and_check, log),
        (f"series-parallel, {LONG:,} samples", one_step, peer_fit_and_check, long_log),
    ):
        plant, peer = fit(*data), peer_job(*data)
        runs = partial(plant.simulate, new[0], new[1][:KNOWN]), partial(peer_run, peer, *new)
        errors = [np.sqrt(np.mean((run() - new[1]) ** 2)) for run in runs]
        note = "free-run RMSE {:.2g} against {:.2g}; machine code reused".format(*errors)
        ours, theirs = (best_time(partial(each, *data)) for each in (fit, peer_job))
        yield Row(job, "log", ours, "sysidentpy", theirs, note=note)
    ours, theirs = (best_time(run, SAMPLES) for run in runs)
    yield Row("free run of an identified tank", "sample", ours, "sysidentpy", theirs)
