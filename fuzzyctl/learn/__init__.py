"""Models from data, as scikit-learn estimators. Each leaves a `Model` in `model_`."""

from importlib import import_module
from typing import Any

# Each of these is imported when it is first used: scikit-learn takes a second to load.
_HOMES = {
    "Adaline": "adaline",
    "FuzzyRegressor": "fuzzy.regressor",
    "MLP": "mlp",
    "MLPClassifier": "mlp",
    "Perceptron": "perceptron",
    "RBF": "rbf",
    "RBFClassifier": "rbf",
    "SupportVectorClassifier": "svm",
    "SupportVectorRegressor": "svm",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fuzzyctl.learn' has no attribute '{name}'")
    return getattr(import_module(f"fuzzyctl.learn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
