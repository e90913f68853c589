"""A rule base's error on some rows, and its derivatives by the knobs, which the graph gives."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fuzzyctl.compiler.buffers import load
from fuzzyctl.compiler.derivatives import value_and_gradient
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.program import Program
from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.learn.estimator import Data

# Compiling takes time in proportion to the lanes, and is most of the cost of a usual fit.
_LANES = 4
_ROWS_AT_A_TIME = 2048
_LEAST_NOISE = 1e-12  # as a share of the targets' variance: exact data must still be solvable


class Rows(NamedTuple):
    """Inputs as (inputs, rows), and targets as (outputs, rows)."""

    columns: np.ndarray
    targets: np.ndarray


class Fit(NamedTuple):
    """The normal equations at a vector: JᵀJ, Jᵀe and eᵀe, over `size` scaled errors e."""

    vector: np.ndarray
    gram: np.ndarray
    moment: np.ndarray
    squares: float
    size: int


class Objective:
    """eᵀe + Σ penalty z². The penalties draw each knob z towards the rule base's start."""

    def __init__(self, knobs: Knobs, data: Data) -> None:
        self.knobs, self.data = knobs, data
        self.linear = knobs.linear
        self.penalties = np.full(knobs.size, 1e-3)
        #: How many of the knobs the data, and not the penalties, have decided.
        self.determined = 0.0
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
        """The errors of some rows at a time, and their Jacobian, as (knobs, errors)."""
        for start in range(0, rows.columns.shape[1], _ROWS_AT_A_TIME):
            columns, targets = (part[:, start : start + _ROWS_AT_A_TIME] for part in rows)
            results = self._program.run(columns.shape[1], columns, [vector], lanes=_LANES)
            for target, found in zip(targets, np.split(results, len(targets)), strict=True):
                slopes = found[1:]
                slopes[~np.isfinite(slopes)] = 0.0
                yield target - found[0], slopes

    def cost_at(self, vector: np.ndarray, rows: Rows) -> float:
        squares = sum(errors @ errors for errors, _ in self.linearised(vector, rows))
        return np.nan_to_num(squares + self.penalties @ vector**2, nan=np.inf)

    def fit(self, vector: np.ndarray, rows: Rows, among: Any = slice(None)) -> Fit:
        gram, moment, squares = 0.0, 0.0, 0.0
        for errors, slopes in self.linearised(vector, rows):
            part = slopes[among]
            gram, moment = gram + part @ part.T, moment + part @ errors
            squares += errors @ errors
        return Fit(vector, np.asarray(gram), np.asarray(moment), squares, rows.targets.size)

    def cost(self, fit: Fit) -> float:
        return fit.squares + self.penalties @ fit.vector**2

    def step(self, fit: Fit, damping: Any = 0.0, among: Any = slice(None)) -> np.ndarray:
        """The vector after a Gauss-Newton step, in the places that the fit was made `among`."""
        penalties, vector = self.penalties[among], fit.vector.copy()
        pull = fit.moment - penalties * vector[among]
        vector[among] += linalg.cho_solve(_factors(fit.gram, penalties + damping), pull)
        return vector

    def with_conclusions(self, vector: np.ndarray, rows: Rows) -> np.ndarray:
        """The same premises, with the conclusions that suit them best."""
        if not self.linear.any():
            return vector
        fit = self.fit(vector, rows, self.linear)
        return self.step(fit, among=self.linear) if np.isfinite(fit.squares) else vector

    def adapt(self, fit: Fit) -> None:
        """Set the penalties on conclusions and on premises by MacKay's evidence: each is the
        noise's variance over that of the knobs which the data determine."""
        inverse = linalg.cho_solve(_factors(fit.gram, self.penalties), np.eye(len(fit.gram)))
        determined = np.clip(1 - self.penalties * inverse.diagonal(), 0, 1)
        self.determined = determined.sum()
        noise = max(fit.squares / max(fit.size - self.determined, 1), _LEAST_NOISE)
        for group, usual in ((self.linear, 1.0), (~self.linear, 0.5)):
            # One imagined knob of the usual size keeps this sound while none has moved.
            spread = (fit.vector[group] ** 2).sum() + usual**2
            self.penalties[group] = noise * (determined[group].sum() + 1) / spread


def _factors(gram: np.ndarray, diagonal: np.ndarray) -> Any:
    floor = 1e-13 * gram.trace()  # below this, rounding could make the sum indefinite
    return linalg.cho_factor(gram + np.diag(np.maximum(diagonal, floor)), check_finite=False)
