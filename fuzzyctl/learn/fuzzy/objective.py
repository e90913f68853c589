"""A rule base's error on some rows, and its derivatives by the knobs, which the graph gives."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.derivatives import value_and_gradient
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.program import Program
from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.learn.data import Data
from fuzzyctl.learn.marquardt import Fit, Penalty, noise_variance

# Compiling takes time in proportion to the lanes, and is most of the cost of a usual fit.
_LANES = 4
_ROWS_AT_A_TIME = 488  # their slopes stay in the cache; a power of two would crowd its lines
_LEAST_NOISE = 1e-12  # as a share of the targets' variance: exact data must still be solvable


class Rows(NamedTuple):
    """Inputs as (inputs, rows), and targets as (outputs, rows)."""

    columns: np.ndarray
    targets: np.ndarray


class KnobPenalty(Penalty):
    """Draws each knob towards the rule base's start. By MacKay's evidence, the strength on the
    conclusions, and that on the premises, is the noise's variance over that of their knobs."""

    def __init__(self, linear: np.ndarray) -> None:
        super().__init__(np.full(len(linear), 1e-3))
        self._linear = linear
        #: How many of the knobs the data, and not the penalty, have decided.
        self.freedom = 0.0

    def adapt(self, fit: Fit, later: Fit) -> None:
        determined = self.determined(later)
        self.freedom = determined.sum()
        noise = max(noise_variance(later, self.freedom), _LEAST_NOISE)
        for group, usual in ((self._linear, 1.0), (~self._linear, 0.5)):
            # One imagined knob of the usual size keeps this sound while none has moved.
            spread = (later.parameters[group] ** 2).sum() + usual**2
            self.strengths[group] = noise * (determined[group].sum() + 1) / spread


class Objective:
    """Residuals are in deviations of each output. `linear` marks the knobs of conclusions that
    least squares can solve for."""

    def __init__(self, knobs: Knobs, data: Data) -> None:
        self.knobs, self.data = knobs, data
        self.linear = knobs.linear
        self.penalty = KnobPenalty(self.linear)
        self._program = Program(self._outputs_and_slopes, len(data.inputs), tables=1)

    def _outputs_and_slopes(self, *arguments: Value) -> list[Any]:
        model, named = self.knobs.model(), dict(zip(self.data.inputs, arguments, strict=False))
        vector = [load(arguments[-1], i) for i in range(self.knobs.size)]
        with caught():  # a row with no answer gives NaN, and so a step that is not taken
            results = model.formula((), [named[name] for name in model.inputs], vector, 1.0)[1]
        spreads = zip(self.data.outputs, self.data.y_scaling.spread.tolist(), strict=True)
        scaled = [results[model.outputs.index(name)] * (1 / spread) for name, spread in spreads]
        return [value_and_gradient(output, vector) for output in scaled]

    def rows(self, numbers: np.ndarray) -> Rows:
        scaled = self.data.Y[numbers] / self.data.y_scaling.spread
        return Rows(self.data.X[numbers].T.copy(), scaled.T.copy())

    def linearised(self, vector: np.ndarray, rows: Rows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The residuals of a block of rows at a time, and their Jacobian, (knobs, residuals)."""
        for start in range(0, rows.columns.shape[1], _ROWS_AT_A_TIME):
            columns, targets = (part[:, start : start + _ROWS_AT_A_TIME] for part in rows)
            results = self._program.run(columns.shape[1], columns, [vector], lanes=_LANES)
            for target, found in zip(targets, np.split(results, len(targets)), strict=True):
                slopes = found[1:]
                if not np.isfinite(slopes.sum()):
                    slopes[~np.isfinite(slopes)] = 0.0
                yield found[0] - target, slopes

    def residuals(self, vector: np.ndarray, rows: Rows) -> np.ndarray:
        """As (rows, outputs)."""
        return _joined([residuals for residuals, _ in self.linearised(vector, rows)], rows)

    def fit(self, vector: np.ndarray, rows: Rows, among: Any = slice(None)) -> Fit:
        """With only the knobs `among` as its parameters."""
        blocks, gram, gradient = [], np.zeros(()), np.zeros(())
        for residuals, slopes in self.linearised(vector, rows):
            part = slopes[among]
            gram, gradient = gram + part @ part.T, gradient + part @ residuals
            blocks.append(residuals)
        return Fit(vector[among], _joined(blocks, rows), lambda: (gram, gradient))

    def with_conclusions(self, vector: np.ndarray, rows: Rows) -> np.ndarray:
        """The same premises, with the conclusions that suit them best."""
        solved = vector.copy()
        if self.linear.any():
            penalty = Penalty(self.penalty.strengths[self.linear])
            solved[self.linear] = penalty.step(self.fit(vector, rows, self.linear))
        return solved if np.isfinite(solved).all() else vector

    def projected(self, vector: np.ndarray, rows: Rows) -> Fit:
        """The fit of these premises, with their best conclusions."""
        return self.fit(self.with_conclusions(vector, rows), rows)


def _joined(blocks: list[np.ndarray], rows: Rows) -> np.ndarray:
    outputs = len(rows.targets)
    return np.array([np.concatenate([[], *blocks[k::outputs]]) for k in range(outputs)]).T
