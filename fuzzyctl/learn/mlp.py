"""Multilayer perceptrons, trained until their validation error stops falling."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzyctl.learn import descent
from fuzzyctl.learn.classifier import Classifier
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.estimator import Estimator, Regressor
from fuzzyctl.learn.marquardt import Evidence, LevenbergMarquardt, Penalty
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import Layers, fresh_mlp, layered
from fuzzyctl.neural.network import Network

#: The most steps of each method, and how many may pass with no progress.
_STEPS = {
    "lm": (200, 8),
    "bfgs": (3000, 60),
    "cg": (3000, 100),
    "batch": (10_000, 500),
    "online": (2000, 100),
}
_LAST_STEPS = 15  # on all the rows
_MOST_PARAMETERS = 1_000_000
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
        validation: float = 0.2,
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
        count = Layers((*sizes, len(outputs))).parameter_count(len(inputs))
        if count > _MOST_PARAMETERS:
            raise FitError(f"{count:,} weights are over the limit of {_MOST_PARAMETERS:,}")
        network = fresh_mlp(inputs, outputs, sizes, self.activation, seed, steepness)
        if method == "auto":
            method = "lm" if count <= _MOST_FOR_LM else "bfgs"
        rows = data.split(self.validation, random)
        steps, patience = self.epochs or _STEPS[method][0], _STEPS[method][1]
        train = partial(descent.train, self, network, data, rows, steps=steps, patience=patience)
        held = len(rows[1])
        if method == "lm" and held and self.penalty is None:
            groups = _groups(len(inputs), sizes, len(outputs))
            optimiser, network = _most_probable(train, data, groups, held)
            return data.restore(descent.finish(network, data, optimiser, _LAST_STEPS))
        optimiser = self._optimiser(method, random, validated=held > 0)
        network = train(optimiser)[1]
        if held and method in ("bfgs", "cg"):
            # Stopping early is what keeps such a network from the noise, so add only a little.
            useful = int(np.argmin([step.error for step in self.history_] or [0]))
            network = descent.finish(network, data, optimiser, min(useful // 4, 3 * _LAST_STEPS))
        return data.restore(network)

    def _optimiser(self, method: str, random: Any, validated: bool) -> descent.Optimiser:
        penalty = (1e-2 if validated else 1e-6) if self.penalty is None else self.penalty
        if method == "lm":
            return partial(descent.marquardt, LevenbergMarquardt(Penalty(penalty)))
        optimisers: dict[str, Any] = {
            "bfgs": partial(descent.by_line_search, "L-BFGS-B"),
            "cg": partial(descent.by_line_search, "CG"),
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


def _most_probable(
    train: Callable, data: Data, groups: np.ndarray, held: int
) -> tuple[descent.Optimiser, Network]:
    """Train with penalties that the data chooses. The optimiser keeps them.

    Where rows are few, penalties settle according to their start. So try several, and take the
    stiffest that validates within two standard errors of the best.
    """
    firsts = (0.3,) if data.Y.size > 2 * len(groups) else (3.0, 0.3, 0.03)
    tried = [partial(descent.marquardt, LevenbergMarquardt(Evidence(f, groups))) for f in firsts]
    errors, networks = zip(*map(train, tried), strict=True)
    chosen = np.argmax(np.array(errors) <= min(errors) * (1 + 2 / np.sqrt(2 * held)))
    return tried[chosen], networks[chosen]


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
