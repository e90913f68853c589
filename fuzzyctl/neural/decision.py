"""A classifier as a model: its output is the label of the class that wins."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import maximum, where
from fuzzyctl.errors import InputError
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network


class Decision(Model):
    """`scores` has an output for each class; or of two, one that is negative for the first.

    Classes that are not all numbers come out as their positions, from 0.
    """

    def __init__(self, scores: Network, output: str, classes: Sequence[float | str]) -> None:
        inner = scores.outputs
        if len(inner) != len(score_names(output, classes)):
            raise InputError(f"{len(inner)} scores cannot choose among {len(classes)} classes")
        super().__init__(
            scores.inputs, [output], scores.parameters, inner=inner, ranges=scores.ranges
        )
        self.scores, self.classes = scores, tuple(classes)
        named = any(isinstance(label, str) for label in classes)
        self.labels = [float(i if named else label) for i, label in enumerate(classes)]

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        state, scores = self.scores.formula(state, inputs, parameters, dt)
        rivals = [0.0, *scores] if len(scores) == 1 else scores
        winner, highest = self.labels[0], rivals[0]
        for label, score in zip(self.labels[1:], rivals[1:], strict=True):
            winner, highest = where(score >= highest, label, winner), maximum(score, highest)
        return state, [winner, *scores]

    def with_parameters(self, parameters: np.ndarray) -> Self:
        return type(self)(self.scores.with_parameters(parameters), self.outputs[0], self.classes)


def score_names(output: str, classes: Sequence[Any]) -> list[str]:
    return [f"{output}_score"] if len(classes) == 2 else [f"{output}_{label}" for label in classes]
