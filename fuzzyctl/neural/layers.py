"""The hidden layers of a multilayer perceptron. A linear unit is one that has none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store, zeros
from fuzzyctl.compiler.graph import Value, apply
from fuzzyctl.compiler.loops import UNROLLED, fold, repeat
from fuzzyctl.compiler.ops import maximum
from fuzzyctl.errors import InputError, hint
from fuzzyctl.neural.network import Hidden, Network, Ranges
from fuzzyctl.neural.vectors import dots, tabulate

_WIDE, _TOGETHER = 48, 4

ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "tanh": lambda u: apply("tanh", u),
    "bipolar": lambda u: apply("tanh", 0.5 * u),
    "logistic": lambda u: 0.5 + 0.5 * apply("tanh", 0.5 * u),
    "relu": lambda u: maximum(0.0, u),
    "linear": lambda u: u,
}


@dataclass(frozen=True)
class Layers(Hidden):
    """Parameters go layer by layer and neuron by neuron: its weights, and then its bias.

    The features are the outputs of the last layer, and 1.
    """

    sizes: tuple[int, ...] = ()
    activation: str = "tanh"
    kind: Literal["layers"] = field(default="layers", repr=False)

    def __post_init__(self) -> None:
        if (name := self.activation) not in ACTIVATIONS:
            raise InputError(f"unknown activation '{name}'; {hint(str(name), ACTIVATIONS)}")
        if not all(isinstance(count, int) and count > 0 for count in self.sizes):
            raise InputError(f"a layer has a whole number of neurons from 1 up, not {self.sizes}")

    def feature_count(self, inputs: int) -> int:
        return (inputs, *self.sizes)[-1] + 1

    def parameter_count(self, inputs: int) -> int:
        return sum((before + 1) * count for before, count in pairwise((inputs, *self.sizes)))

    def features(self, x: Buffer, parameters: Buffer, start: int) -> Buffer:
        fan_in = size(x)
        if not self.sizes:
            x = tabulate(partial(load, x), fan_in, spare=1)
        for count in self.sizes:
            x = self._layer(x, fan_in, count, parameters, start)
            start, fan_in = start + count * (fan_in + 1), count
        return store(x, fan_in, 1.0)

    def _layer(self, x: Buffer, fan_in: int, count: int, parameters: Buffer, start: int) -> Buffer:
        """A wide layer sums several neurons at once, so that no addition waits for the last."""
        together = _TOGETHER if count >= _WIDE else 1

        def neurons(first: Value, number: int, into: Buffer) -> Buffer:
            starts = [start + (first + j) * (fan_in + 1) for j in range(number)]
            for j, total in enumerate(dots(x, parameters, starts, fan_in)):
                total += load(parameters, starts[j] + fan_in)
                into = store(into, first + j, ACTIVATIONS[self.activation](total))
            return into

        groups, rest = divmod(count, together)
        # Neurons that are loops themselves gain nothing by being written out.
        loop = repeat if fan_in <= UNROLLED else fold
        layer = loop(lambda i, to: neurons(i * together, together, to), groups, zeros(count + 1))
        return neurons(count - rest, rest, layer) if rest else layer


def layered(
    matrices: Sequence[np.ndarray],
    inputs: Sequence[str],
    outputs: Sequence[str],
    activation: str = "tanh",
    ranges: Ranges | None = None,
) -> Network:
    """A network from a matrix for each layer: a row for each neuron, with its bias last."""
    *hidden, last = matrices
    layers = Layers(tuple(len(matrix) for matrix in hidden), activation)
    parameters = np.concatenate([last, *hidden], axis=None)
    return Network(layers, inputs, outputs, parameters, ranges=ranges)


def fresh_mlp(
    inputs: Ranges,
    outputs: Ranges,
    hidden: Sequence[int] = (8,),
    activation: str = "tanh",
    seed: int = 0,
    steepness: float = 1.0,
) -> Network:
    """An untrained MLP whose outputs stay near the middle of their ranges.

    Weights are random, and scaled by fan-in; those of the first layer by `steepness` too. With
    `hidden=()` it is a linear unit.
    """
    random = np.random.default_rng(seed)
    sizes = len(inputs), *Layers(tuple(hidden)).sizes, len(outputs)
    matrices = [random.normal(0, (n + 1) ** -0.5, (count, n + 1)) for n, count in pairwise(sizes)]
    matrices[0] *= steepness
    matrices[-1] *= 0.1
    return layered(matrices, list(inputs), list(outputs), activation).over(inputs, outputs)
