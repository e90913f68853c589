"""Linear units against padasip and scikit-learn, and networks and SVMs against scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import padasip
from first_fit import first_fit, fit
from harness import Row, best_time
from sklearn import linear_model
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_friedman1, make_friedman3
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import fuzzyctl as fz
from fuzzyctl.learn import MLP, RBF, Adaline, Perceptron, SupportVectorRegressor

_SAMPLES = 1_000_000
_PEER_SAMPLES = 20_000  # padasip's time for a sample does not depend on how many there are
_PENALTIES, _GAMMAS = np.geomspace(1e-8, 1, 9), [0.003, 0.01, 0.03, 0.1, 0.3]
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
    yield from _single_rows(rng)
    for count, inputs in ((200, 4), (100_000, 20)):
        yield from _linear_units(rng, count, inputs)
    seed = int(rng.integers(2**31))
    first = make_friedman1(4000, noise=0.5, random_state=seed)
    third = make_friedman3(4000, noise=0.02, random_state=seed)
    networks = [MLPRegressor(**each, max_iter=2000, random_state=0) for each in _PEER_SETTINGS]
    yield from _fits({"MLP, Friedman 1": MLP()}, networks, *first)
    yield from _fits({"MLP, Friedman 3": MLP()}, networks, *third)
    # The second of a pair has settings that ask for less work, to come nearer the peer's error.
    pair = {"MLP, 200 rows": MLP(), "MLP, 200 rows, 6 neurons": MLP(6)}
    yield from _fits(pair, networks, *[part[:400] for part in first])
    wide = MLPRegressor(
        hidden_layer_sizes=(64, 64), activation="tanh", solver="lbfgs", max_iter=300
    )
    brief = MLP((64, 64), penalty=1, epochs=80)
    pair = {"MLP of 64 × 64 neurons": MLP((64, 64)), "The same, 80 steps at a penalty of 1": brief}
    yield from _fits(pair, [wide], *first)
    radial = make_pipeline(
        Nystroem(n_components=256, random_state=0), linear_model.RidgeCV(_PENALTIES)
    )
    search = GridSearchCV(radial, {"nystroem__gamma": _GAMMAS}, cv=3)
    yield from _fits({"RBF": RBF(), "RBF, 64 centres": RBF(64)}, [search], *third)
    search = GridSearchCV(SVR(epsilon=0.05), {"C": [1, 10, 100], "gamma": _GAMMAS[1:]}, cv=3)
    yield from _fits({"SVR, with a search": SupportVectorRegressor()}, [search], *third)
    for layers in ((64, 64), (256, 256)):
        yield _prediction(rng, layers)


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


def _single_rows(rng: np.random.Generator) -> Iterator[Row]:
    X, y = rng.normal(size=(1, 4)), rng.normal(size=1)
    for name, peer in (
        ("lms", padasip.filters.FilterLMS(4, mu=0.01)),
        ("rls", padasip.filters.FilterRLS(4, mu=1)),
    ):
        ours = best_time(partial(Adaline(name).partial_fit(X, y).partial_fit, X, y))
        theirs = best_time(partial(peer.adapt, y[0], X[0]))
        yield Row(f"{name.upper()}, one partial_fit a sample", "sample", ours, "padasip", theirs)


def _linear_units(rng: np.random.Generator, count: int, inputs: int) -> Iterator[Row]:
    X = rng.normal(size=(count, inputs))
    y = X @ rng.normal(size=inputs) + rng.normal(size=count)
    for name, unit, peer, target in (
        ("Adaline", Adaline(), linear_model.LinearRegression(), y),
        (
            "Perceptron, 10 passes",
            Perceptron(epochs=10),
            linear_model.Perceptron(max_iter=10, tol=None),
            y > 0,
        ),
    ):
        ours, theirs = (best_time(partial(each.fit, X, target)) for each in (unit, peer))
        yield Row(f"{name}, {count:,} rows", "fit", ours, "scikit-learn", theirs)


def _fits(jobs: dict[str, Any], peers: list[Any], X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    """Each of ours, against the one of the peers that does best on held-out rows."""
    theirs = min(fit(_scaled(peer), X, y, len(X) // 2) for peer in peers)
    for job, estimator in jobs.items():
        ours = first_fit(estimator, X, y, len(X) // 2)
        note = f"held-out RMSE {ours.error:.3g} against {theirs.error:.3g}; compiling included"
        yield Row(job, "fit", ours.seconds, "scikit-learn", theirs.seconds, 2, note)


def _scaled(peer: Any) -> Any:
    pipeline = make_pipeline(StandardScaler(), peer)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def _prediction(rng: np.random.Generator, layers: tuple[int, int]) -> Row:
    X = rng.normal(size=(20_000, 20))
    peer = MLPRegressor(hidden_layer_sizes=layers).partial_fit(X[:100], X[:100, 0])
    ours, theirs = (best_time(partial(each.predict, X), len(X)) for each in (fz.load(peer), peer))
    return Row("predict, {} × {} neurons".format(*layers), "row", ours, "scikit-learn", theirs)
