"""One run of a method: stopped by rows that it does not see, and then finished on all of them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.learn.data import Data, rms
from fuzzyctl.learn.estimator import Step
from fuzzyctl.learn.fuzzy.methods import Method
from fuzzyctl.learn.fuzzy.objective import Objective, Rows
from fuzzyctl.learn.marquardt import Fit
from fuzzyctl.learn.stopping import EarlyStopping

# Of a long table, a sample is enough to place the premises.
_ROWS_FOR_A_KNOB, _ROWS_ALWAYS_USED = 12, 4000


class Training:
    """`stopping` has the best vector, and its error as a share of the targets' deviation."""

    def __init__(
        self,
        knobs: Knobs,
        data: Data,
        split: tuple[np.ndarray, np.ndarray],
        method: Method,
        random: np.random.RandomState,
    ) -> None:
        self.knobs, self.data, self.method, self.random = knobs, data, method, random
        self.objective = Objective(knobs, data)
        most = max(_ROWS_ALWAYS_USED, _ROWS_FOR_A_KNOB * knobs.size)
        self._seen, self._held = split[0][:most], split[1][: most // 2]
        self.stopping = EarlyStopping(np.zeros(knobs.size), max(method.epochs // 3, 10) + 1)

    def steps(self) -> Iterator[tuple[Step, float]]:
        """The errors at the start and after each pass, and the share of the work that is done."""
        seen, held = map(self.objective.rows, (self._seen, self._held))
        for epoch, fit in enumerate(self._passes(seen, self.method.epochs)):
            checked = self.objective.residuals(fit.parameters, held)
            if checked.size:
                error = rms(checked)
            else:  # generalised cross-validation stands in
                spent = self.objective.penalty.freedom / fit.residuals.size
                error = rms(fit.residuals) / max(1 - spent, 0.01)
            self.stopping.record(fit.parameters, error)
            step = Step(self.data.error(fit.residuals), self.data.error(checked))
            yield step, epoch / self.method.epochs
            if self.stopping.stalled:
                return

    def finish(self) -> np.ndarray:
        """The best vector, after half as many passes again over the held rows too."""
        objective, vector = self.objective, self.stopping.best
        used = np.concatenate([self._seen, self._held])
        if self.stopping.useful_steps <= 1:
            return vector
        if len(self._held):
            passes = self._passes(objective.rows(used), self.stopping.useful_steps // 2)
            vector = min(passes, key=objective.penalty.cost).parameters
        if len(used) < len(self.data.X):
            vector = objective.with_conclusions(vector, objective.rows(np.arange(len(self.data.X))))
        return vector

    def _passes(self, rows: Rows, count: int) -> Iterator[Fit]:
        """The best fit so far, and then that after each pass from there."""
        start = self.stopping.best
        yield self.objective.fit(start, rows)
        yield from islice(self.method.passes(self.objective, rows, start, self.random), count)
