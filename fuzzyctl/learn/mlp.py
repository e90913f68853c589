"""Multilayer perceptrons, trained until their validation error stops falling."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzyctl.learn import descent
from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.estimator import Data, Estimator, Regressor
from fuzzyctl.learn.marquardt import LevenbergMarquardt
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import fresh_mlp, layered

#: The most steps of each method, and how many may pass with no progress.
_STEPS = {
    "lm": (200, 15),
    "bfgs": (3000, 100),
    "cg": (3000, 100),
    "batch": (10_000, 500),
    "online": (2000, 100),
}
_FIRST_PENALTY, _LAST_STEPS = 0.3, 15
_MOST_FOR_LM = 800  # parameters: its work grows as their cube


class _MLP(Estimator):
    """hidden: the neurons in each hidden layer; by default (12, 8), or more for many outputs.
    activation: "tanh", "bipolar", "logistic", "relu" or "linear". Outputs are linear.
    method: "lm" (Levenberg-Marquardt), "bfgs", "cg", or backpropagation in a "batch" or "online",
        which take `rate` and `momentum`. "auto" is "lm", or "bfgs" for a large network.
    penalty: on the squares of the weights. By default "lm" finds it, and the others take little.
    validation: the share of rows that is held out to stop on.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        *,
        activation: str = "tanh",
        method: str = "auto",
        penalty: float | None = None,
        rate: float | None = None,
        momentum: float = 0.9,
        epochs: int | None = None,
        validation: float = 0.15,
        random_state: Any = 0,
    ) -> None:
        self.hidden, self.activation, self.method = hidden, activation, method
        self.penalty, self.rate, self.momentum = penalty, rate, momentum
        self.epochs, self.validation, self.random_state = epochs, validation, random_state

    def _train(self, data: Data) -> Model:
        method = self._choice("method", ["auto", *_STEPS])
        self._require("nonnegative", "penalty", optional=True)
        self._require("positive", "rate", optional=True)
        self._require("count", "epochs", optional=True)
        self._require("share", "momentum", "validation")
        random = self._random()
        inputs, outputs = (dict.fromkeys(names, (-1, 1)) for names in (data.inputs, data.outputs))
        usual = (12, 8) if len(outputs) <= 4 else 16 + 4 * len(outputs)
        sizes = np.ravel(usual if self.hidden is None else self.hidden).tolist()
        seed = random.randint(2**31)
        # Nguyen and Widrow: where inputs are few, each neuron starts on its own slice of them.
        steepness = max(0.7 * 12 ** (1 / len(inputs)), 1.0)
        network = fresh_mlp(inputs, outputs, sizes, self.activation, seed, steepness)
        if method == "auto":
            method = "lm" if len(network.parameters) <= _MOST_FOR_LM else "bfgs"
        rows = data.split(self.validation, random)
        validated = len(rows[1]) > 0
        probable = method == "lm" and validated and self.penalty is None
        optimiser: descent.Optimiser
        if probable:
            optimiser = LevenbergMarquardt(
                _FIRST_PENALTY, _groups(len(inputs), sizes, len(outputs))
            )
        else:
            optimiser = self._optimiser(method, random, validated)
        steps, patience = _STEPS[method]
        best = descent.train(self, network, data, rows, optimiser, self.epochs or steps, patience)
        return data.restore(
            descent.finish(best, data, optimiser, _LAST_STEPS) if probable else best
        )

    def _optimiser(self, method: str, random: Any, validated: bool) -> descent.Optimiser:
        penalty = (1e-2 if validated else 1e-6) if self.penalty is None else self.penalty
        if method == "lm":
            return LevenbergMarquardt(penalty)
        optimisers: dict[str, Any] = {
            "bfgs": descent.bfgs,
            "cg": descent.conjugate_gradients,
            "batch": partial(
                descent.batch_backpropagation, rate=self.rate or 0.1, momentum=self.momentum
            ),
            "online": partial(
                descent.online_backpropagation,
                rate=self.rate or 0.003,
                momentum=self.momentum,
                random=random,
            ),
        }
        return partial(optimisers[method], penalty=penalty)


def _groups(inputs: int, hidden: Sequence[int], outputs: int) -> np.ndarray:
    """The parameters that share a penalty: each input's weights, each later layer's, all biases."""
    matrices = []
    for layer, (before, count) in enumerate(pairwise((inputs, *hidden, outputs))):
        weights = np.full(before, inputs + layer) if layer else np.arange(1, inputs + 1)
        matrices.append(np.tile([*weights, 0], (count, 1)))
    return layered(matrices, [""] * inputs, [""] * outputs).parameters.astype(int)


class MLP(Regressor, _MLP):
    __doc__ = _MLP.__doc__


class MLPClassifier(Classifier, _MLP):
    __doc__ = _MLP.__doc__
