"""Fitted scikit-learn estimators as models, which can then be saved, exported and simulated."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import compose, exceptions, neural_network, pipeline, preprocessing, svm
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.learn.data import column_names
from fuzzyctl.learn.estimator import Estimator
from fuzzyctl.model import Model
from fuzzyctl.neural.decision import Decision, score_names
from fuzzyctl.neural.kernels import KERNELS, Kernel
from fuzzyctl.neural.layers import layered
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.scaling import Scaling

_KERNEL_MACHINES = (svm.SVR, svm.NuSVR, svm.SVC, svm.NuSVC)
_PERCEPTRONS = (neural_network.MLPRegressor, neural_network.MLPClassifier)
_SCALERS = (preprocessing.StandardScaler, preprocessing.RobustScaler, preprocessing.MaxAbsScaler)


def from_estimator(
    estimator: Any, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> Model:
    """The model of an SVM, an MLP or a linear model, alone or behind scalers."""
    try:
        check_is_fitted(estimator)
    except (exceptions.NotFittedError, TypeError):
        raise _refusal(estimator, "it is not fitted") from None
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Estimator):
        return estimator.model_
    inputs = getattr(estimator, "feature_names_in_", None) if inputs is None else inputs
    network = _network(estimator)
    inputs = column_names(inputs, len(network.inputs), "x")
    classes = estimator.classes_.tolist() if is_classifier(estimator) else None
    outputs = column_names(outputs, 1 if classes else len(network.outputs), "y")
    names = score_names(outputs[0], classes) if classes else outputs
    network = Network(network.hidden, inputs, names, network.parameters, network.scaling)
    model = Decision(network, outputs[0], classes) if classes else network
    _verify(estimator, model, network.scaling)
    return model


def kernel_machine(
    machines: Sequence[Any], inputs: Sequence[str], outputs: Sequence[str]
) -> Network:
    """One network from machines with the same kernel, each of which gives an output."""
    first = machines[0]
    kernels = {theirs: ours for ours, theirs in KERNELS.items()}
    if first.kernel not in kernels or len(first.intercept_) > 1 or first._sparse:
        raise _refusal(first, "it needs a built-in kernel, dense data, and at most two classes")
    pooled = np.vstack([machine.support_vectors_ for machine in machines])
    vectors, places = np.unique(pooled, axis=0, return_inverse=True)
    owners = np.repeat(range(len(machines)), [len(machine.support_) for machine in machines])
    weights = np.zeros((len(machines), len(vectors) + 1))
    np.add.at(weights, (owners, places.ravel()), np.hstack([m.dual_coef_[0] for m in machines]))
    weights[:, -1] = [machine.intercept_[0] for machine in machines]
    settings = float(first._gamma), int(first.degree), float(first.coef0)
    hidden = Kernel(len(vectors), kernels[first.kernel], *settings)
    return Network(hidden, inputs, outputs, np.append(weights, vectors))


def _network(estimator: Any) -> Network:
    """The function that an estimator computes, with columns that have no names yet."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, pipeline.Pipeline):
        *scalers, last = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        network = _network(last)
        for scaler in reversed(scalers):
            network = network.in_units(_scaling(scaler), Scaling.identity(len(network.outputs)))
        return network
    if isinstance(estimator, compose.TransformedTargetRegressor):
        network = _network(estimator.regressor_)
        unchanged = Scaling.identity(len(network.inputs))
        return network.in_units(unchanged, _scaling(estimator.transformer_))
    if isinstance(estimator, _KERNEL_MACHINES):
        return kernel_machine([estimator], [""] * estimator.n_features_in_, [""])
    if isinstance(estimator, _PERCEPTRONS):
        activation = estimator.activation.replace("identity", "linear")
        return _layered([w.T for w in estimator.coefs_], estimator.intercepts_, activation)
    if isinstance(getattr(estimator, "coef_", None), np.ndarray):
        return _layered([np.atleast_2d(estimator.coef_)], [getattr(estimator, "intercept_", 0.0)])
    if isinstance(model := getattr(estimator, "model_", None), Network | Decision):
        return model.scores if isinstance(model, Decision) else model
    raise _refusal(estimator, "only SVMs, MLPs and linear models convert")


def _layered(weights: Sequence[Any], biases: Sequence[Any], activation: str = "linear") -> Network:
    pairs = zip(weights, biases, strict=True)
    matrices = [np.column_stack([w, np.broadcast_to(b, len(w))]) for w, b in pairs]
    return layered(matrices, [""] * weights[0].shape[1], [""] * len(weights[-1]), activation)


def _scaling(scaler: Any) -> Scaling:
    if isinstance(scaler, preprocessing.MinMaxScaler) and not scaler.clip:
        return Scaling(-scaler.min_ / scaler.scale_, 1 / scaler.scale_)
    if not isinstance(scaler, _SCALERS) or getattr(scaler, "clip", False):
        raise _refusal(scaler, "of transformers, only scalers that do not clip convert")
    origin = np.zeros((1, scaler.n_features_in_))
    spread = np.ones(origin.size) if scaler.scale_ is None else scaler.scale_.astype(float)
    return Scaling(np.asarray(scaler.inverse_transform(origin))[0], spread)


def _verify(estimator: Any, model: Model, scaling: Scaling) -> None:
    """Refuse what only looks like a known estimator, such as a linear model with a link."""
    rows = scaling.undo(np.random.default_rng(0).normal(size=(64, len(model.inputs))))
    with warnings.catch_warnings(action="ignore"):  # that these rows have no column names
        expected = estimator.predict(rows)
    if isinstance(model, Decision):
        expected = np.take(model.labels, np.searchsorted(estimator.classes_, expected))
    gap = abs(model.predict(rows).ravel() - np.ravel(expected)).max()
    if not gap <= 1e-5 * abs(expected).max():
        raise _refusal(estimator, "its predictions are not those of its weights alone")


def _refusal(estimator: Any, reason: str) -> FuzzyctlError:
    return FuzzyctlError(f"cannot make a model of this {type(estimator).__name__}: {reason}")
