"""One kind of model for linear units, MLPs, RBF networks and kernel machines."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, buffer_of, zeros
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy
from fuzzyctl.compiler.program import Program
from fuzzyctl.errors import InputError
from fuzzyctl.model import Model
from fuzzyctl.neural.scaling import Scaling
from fuzzyctl.neural.vectors import dot

Ranges = Mapping[str, tuple[float, float]]


class Hidden:
    """All that lies between a network's scaled inputs and its last weights."""

    def feature_count(self, inputs: int) -> int:
        raise NotImplementedError

    def parameter_count(self, inputs: int) -> int:
        raise NotImplementedError

    def features(self, x: Buffer, parameters: Buffer, start: int) -> Buffer:
        """The features at `x`. This part's own parameters begin at `start`."""
        raise NotImplementedError

    @property
    def offsets(self) -> slice:
        """The features that sum to 1, whose weights therefore shift an output."""
        return slice(-1, None)


class Network(Model):
    """Each output is a weighted sum of the same features, which `hidden` makes from the inputs.

    `parameters` begins with those weights, output after output and in the outputs' own units, as
    the rules of `learn.online` expect. The parameters of `hidden` follow; they see scaled inputs.
    """

    def __init__(
        self,
        hidden: Hidden,
        inputs: Sequence[str],
        outputs: Sequence[str],
        parameters: Sequence[float] | np.ndarray,
        scaling: Scaling | None = None,
        ranges: Ranges | None = None,
    ) -> None:
        super().__init__(inputs, outputs, parameters, ranges=ranges)
        self.hidden = hidden
        self.scaling = scaling or Scaling.identity(len(inputs))
        self.feature_count = hidden.feature_count(len(inputs))
        self.weight_count = self.feature_count * len(outputs)
        needed, found = self.weight_count + hidden.parameter_count(len(inputs)), self.parameters
        if found.shape != (needed,):
            raise InputError(f"this network takes {needed} parameters, not {found.size}")
        if not np.isfinite(found).all():
            raise InputError("a network's parameters must be finite")

    @property
    def weights(self) -> np.ndarray:
        """The last weights, as (outputs, features)."""
        return self.parameters[: self.weight_count].reshape(len(self.outputs), -1)

    @property
    def parameter_scales(self) -> np.ndarray:
        """A change of each parameter that matters about as much as the others', for tuning."""
        spreads = Scaling.of_ranges(self.ranges.get(name, (-1, 1)) for name in self.outputs).spread
        rest = np.ones(len(self.parameters) - self.weight_count)
        return np.concatenate([np.repeat(spreads, self.feature_count), rest])

    def features(self, inputs: Sequence[Value], parameters: Buffer | None = None) -> Buffer:
        """A new buffer of the `feature_count` values in which the outputs are linear."""
        centres, spreads = (column.tolist() for column in self.scaling)
        scaled = [(x - c) * (1 / s) for x, c, s in zip(inputs, centres, spreads, strict=True)]
        parameters = self.parameters if parameters is None else parameters
        return self.hidden.features(buffer_of(scaled), parameters, self.weight_count)

    def weigh(self, features: Buffer, parameters: Buffer) -> list[Value]:
        """The outputs, given the features."""
        starts = range(0, self.weight_count, self.feature_count)
        return [dot(features, parameters, start) for start in starts]

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        return state, self.weigh(self.features(inputs, parameters), parameters)

    def design(self, X: np.ndarray) -> np.ndarray:
        """The features of rows of inputs, as (rows, features)."""
        matrix = np.empty((len(X), self.feature_count))
        if len(X):
            own = np.append(self.parameters[self.weight_count :], 0.0)  # a table cannot be empty
            scaled = self.scaling.apply(np.ascontiguousarray(X, dtype=float))
            _design(self.hidden, len(self.inputs)).run(len(X), (), [own, scaled, matrix])
        return matrix

    def with_parameters(self, parameters: np.ndarray) -> Self:
        names = self.inputs, self.outputs
        return type(self)(self.hidden, *names, parameters, self.scaling, self.ranges)

    def with_weights(self, weights: np.ndarray) -> Self:
        """The same model with other last weights, (outputs, features)."""
        return self.with_parameters(np.append(weights, self.parameters[self.weight_count :]))

    def in_units(self, inputs: Scaling, outputs: Scaling, ranges: Ranges | None = None) -> Self:
        """This network of scaled signals, made to take and give them in their own units."""
        weights = self.weights * outputs.spread[:, np.newaxis]
        weights[:, self.hidden.offsets] += outputs.centre[:, np.newaxis]
        parameters = np.append(weights, self.parameters[self.weight_count :])
        scaling = Scaling(inputs.undo(self.scaling.centre), inputs.spread * self.scaling.spread)
        return type(self)(self.hidden, self.inputs, self.outputs, parameters, scaling, ranges)

    def over(self, inputs: Ranges, outputs: Ranges) -> Self:
        """This network of signals within ±1, stretched over their ranges."""
        scalings = Scaling.of_ranges(inputs.values()), Scaling.of_ranges(outputs.values())
        return self.in_units(*scalings, {**inputs, **outputs})

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; {self.hidden}>"


@lru_cache(32)
def _design(hidden: Hidden, inputs: int) -> Program:
    """Networks of one shape share this, since a search makes them by the hundred."""

    def write(parameters: Buffer, x: Buffer, row: Buffer) -> Buffer:
        return copy(hidden.features(copy(x, zeros(inputs)), parameters, 0), row)

    return Program(write, tables=1, records=2)
