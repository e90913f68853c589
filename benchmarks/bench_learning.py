"""On-line rules against padasip, and the MLP against scikit-learn's."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import padasip
from harness import Row, best_time
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_friedman1, make_friedman3
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fuzzyctl.learn import MLP, Adaline

_SAMPLES = 1_000_000
_PEER_SAMPLES = 20_000  # padasip's time for a sample does not depend on how many there are
_PEER_SETTINGS = [
    {"solver": "lbfgs", "activation": "tanh", "hidden_layer_sizes": (12, 8), "alpha": 0.01},
    {"solver": "lbfgs", "activation": "tanh", "hidden_layer_sizes": (12, 8), "alpha": 0.3},
    {"solver": "lbfgs", "activation": "tanh", "hidden_layer_sizes": (32,), "alpha": 0.1},
    {"solver": "lbfgs", "activation": "relu", "hidden_layer_sizes": (32, 32), "alpha": 0.3},
    {"solver": "adam", "hidden_layer_sizes": (64, 64), "early_stopping": True},
    {"solver": "adam"},
]


def rows(rng: np.random.Generator) -> Iterator[Row]:
    for weights, target in ((4, 50), (32, 10)):
        yield from _online(rng, weights, target)
    seed = int(rng.integers(2**31))
    yield _mlp("Friedman 1", *make_friedman1(4000, noise=0.5, random_state=seed))
    yield _mlp("Friedman 3", *make_friedman3(4000, noise=0.02, random_state=seed))


def _online(rng: np.random.Generator, weights: int, target: float) -> Iterator[Row]:
    X = rng.normal(size=(_SAMPLES, weights))
    y = X @ rng.normal(size=weights) + rng.normal(0, 0.1, _SAMPLES)
    filters = padasip.filters
    for name, settings, peer in (
        ("LMS", {"method": "lms", "rate": 0.005}, filters.FilterLMS(weights, mu=0.005)),
        ("RLS", {"method": "rls", "forgetting": 0.999}, filters.FilterRLS(weights, mu=0.999)),
    ):
        unit = Adaline(**settings, fit_intercept=False)
        ours = best_time(partial(unit.partial_fit, X, y), _SAMPLES)
        theirs = best_time(partial(peer.run, y[:_PEER_SAMPLES], X[:_PEER_SAMPLES]), _PEER_SAMPLES)
        yield Row(f"{name}, {weights} weights", "sample", ours, "padasip", theirs, target)


def _mlp(name: str, X: np.ndarray, y: np.ndarray) -> Row:
    """Our defaults, against the one of scikit-learn's settings that does best on held-out rows."""
    half = len(X) // 2

    def trial(make: Callable[[], Any]) -> tuple[float, float]:
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            fitted = make().fit(X[:half], y[:half])
        seconds = time.perf_counter() - start
        return float(np.sqrt(np.mean((fitted.predict(X[half:]) - y[half:]) ** 2))), seconds

    error, ours = trial(MLP)
    their_error, theirs = min(trial(partial(_scaled_peer, each)) for each in _PEER_SETTINGS)
    note = f"held-out RMSE {error:.3g} against {their_error:.3g}; compiling included"
    return Row(f"MLP, {name}", "fit", ours, "scikit-learn", theirs, 2, note)


def _scaled_peer(settings: dict[str, Any]) -> Any:
    network = MLPRegressor(**settings, max_iter=2000, random_state=0)
    pipeline = make_pipeline(StandardScaler(), network)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())
