"""The hidden layer of a radial basis function network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, size, store
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import repeat
from fuzzyctl.compiler.ops import exp, minimum, multiply_add, sqrt
from fuzzyctl.errors import InputError, hint
from fuzzyctl.neural.network import Hidden, Network, Ranges
from fuzzyctl.neural.vectors import tabulate

MOST_ON_A_GRID = 10_000
_TINY = 1e-300  # keeps the slope of a root finite at a centre

#: Functions of q, the squared distance in widths. A normalised network gives the least q of all
#: its units too, by which the bases that would underflow are raised together.
BASES: dict[str, Callable[[Value, Value], Value]] = {
    "gaussian": lambda q, least: exp(0.5 * (least - q)),
    "logistic": lambda q, least: exp(least - q) / (1 + exp(-q)),
    "multiquadric": lambda q, _: sqrt(1 + q),
    "inverse_multiquadric": lambda q, _: 1 / sqrt(1 + q),
    "linear": lambda q, _: sqrt(q + _TINY),
    "cubic": lambda q, _: q * sqrt(q + _TINY),
}


@dataclass(frozen=True)
class Radial(Hidden):
    """Parameters are the centres, (units, inputs), and then 1 / width for each of their numbers.

    The features are the units' activities; if `linear`, those times each input in turn; and if
    `bias`, 1. `normalised` activities sum to 1, so that the output is a weighted average.
    """

    units: int
    basis: str = "gaussian"
    normalised: bool = False
    linear: bool = False
    bias: bool = True
    kind: Literal["radial"] = field(default="radial", repr=False)

    def __post_init__(self) -> None:
        if self.basis not in BASES:
            raise InputError(f"unknown basis '{self.basis}'; {hint(str(self.basis), BASES)}")
        if self.units < 1:
            raise InputError(f"a network needs at least one unit, not {self.units}")

    def feature_count(self, inputs: int) -> int:
        return self.units * (1 + inputs * self.linear) + self.bias

    def parameter_count(self, inputs: int) -> int:
        return 2 * self.units * inputs

    @property
    def offsets(self) -> slice:
        return slice(self.units) if self.normalised else super().offsets

    def features(self, x: Buffer, parameters: Buffer, start: int) -> Buffer:
        units, count = self.units, self.feature_count(size(x))
        squares = tabulate(lambda j: self._squared_distance(x, parameters, start, j), units)
        least, factor = 0.0, 1.0
        if self.normalised:
            least = repeat(lambda j, low: minimum(load(squares, j), low), units, np.inf)
        raw = tabulate(lambda j: BASES[self.basis](load(squares, j), least), units)
        if self.normalised:
            factor = 1 / repeat(lambda j, total: total + load(raw, j), units, 0.0)

        def times_input(i: Value, into: Buffer) -> Buffer:
            at, gain = (i + 1) * units, factor * load(x, i)
            return repeat(lambda j, into: store(into, at + j, gain * load(raw, j)), units, into)

        features = tabulate(lambda j: factor * load(raw, j), units, spare=count - units)
        features = repeat(times_input, size(x) * self.linear, features)
        return store(features, count - 1, 1.0) if self.bias else features

    def _squared_distance(self, x: Buffer, parameters: Buffer, start: int, unit: Value) -> Value:
        centre = start + unit * size(x)
        sharpness = centre + self.units * size(x)

        def add(i: Value, total: Value) -> Value:
            distance = (load(x, i) - load(parameters, centre + i)) * load(parameters, sharpness + i)
            return multiply_add(distance, distance, total)

        return repeat(add, size(x), 0.0)

    def network(
        self,
        inputs: Sequence[str],
        outputs: Sequence[str],
        centres: np.ndarray,
        widths: np.ndarray | float,
    ) -> Network:
        """A network of these units, with weights of zero. Widths broadcast over the centres."""
        weights = np.zeros(len(outputs) * self.feature_count(len(inputs)))
        sharpness = 1 / np.broadcast_to(widths, centres.shape)
        return Network(self, inputs, outputs, np.concatenate([weights, centres, sharpness], None))


def grid(axes: Sequence[np.ndarray]) -> np.ndarray:
    """Every combination of a value from each axis, a row each."""
    if (count := np.prod([float(len(axis)) for axis in axes])) > MOST_ON_A_GRID:
        raise InputError(
            f"a grid over {len(axes)} inputs has {count:.0f} centres, and the limit is "
            f"{MOST_ON_A_GRID}: use fewer, or let 'kmeans' or 'ols' place them"
        )
    return np.array(list(product(*axes)))


def fresh_rbf(
    inputs: Ranges,
    outputs: Ranges,
    per_input: int = 3,
    width: float = 1.0,
    normalised: bool = False,
    linear: bool = False,
) -> Network:
    """Gaussians on a grid, `width` spacings wide. Each output is the middle of its range."""
    axis = np.linspace(-1, 1, per_input) if per_input > 1 else np.zeros(1)
    centres = grid([axis] * len(inputs))
    hidden = Radial(len(centres), "gaussian", normalised, linear, bias=not normalised)
    spacing = 2 / max(per_input - 1, 1)
    network = hidden.network(list(inputs), list(outputs), centres, width * spacing)
    return network.over(inputs, outputs)
