"""One run of a method: stopped by rows that it does not see, and then finished on all of them."""

import math
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from fuzzyctl.fuzzy.knobs import Knobs
from fuzzyctl.learn.estimator import Data, Step
from fuzzyctl.learn.fuzzy.methods import Method
from fuzzyctl.learn.fuzzy.objective import Objective, Rows

# Of a long table, a sample is enough to place the premises.
_ROWS_FOR_A_KNOB, _ROWS_ALWAYS_USED = 12, 4000


class Training:
    """`best` is the vector with the least `error`, which is a share of the targets' deviation."""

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
        self.best, self.error, self._best_epoch = np.zeros(knobs.size), math.inf, 0

    def steps(self) -> Iterator[tuple[Step, float]]:
        """The errors at the start and after each pass, and the share of the work that is done."""
        seen, held = map(self.objective.rows, (self._seen, self._held))
        limit = self.method.epochs
        for epoch, vector in enumerate(chain([self.best], self._passes(seen, limit))):
            fitted, checked = (self._errors(vector, rows) for rows in (seen, held))
            error = math.sqrt(np.mean((checked if len(checked) else fitted) ** 2))
            if not len(checked):  # generalised cross-validation stands in
                error /= max(1 - self.objective.determined / fitted.size, 0.01)
            if error < self.error:
                self.best, self.error, self._best_epoch = vector, error, epoch
            yield Step(self.data.error(fitted), self.data.error(checked)), epoch / limit
            if epoch > self._best_epoch + max(limit // 3, 10):
                return

    def finish(self) -> np.ndarray:
        """The best vector, after half as many passes again over the held rows too."""
        vector, used = self.best, np.concatenate([self._seen, self._held])
        if not self._best_epoch:
            return vector
        everything = self.objective.rows(np.arange(len(self.data.X)))
        if len(self._held):
            rows = self.objective.rows(used)
            passes = chain([vector], self._passes(rows, math.ceil(self._best_epoch / 2)))
            vector = min(passes, key=lambda each: self.objective.cost_at(each, rows))
        if len(used) < len(self.data.X):
            vector = self.objective.with_conclusions(vector, everything)
        return vector

    def _passes(self, rows: Rows, count: int) -> Iterator[np.ndarray]:
        return islice(self.method.passes(self.objective, rows, self.best, self.random), count)

    def _errors(self, vector: np.ndarray, rows: Rows) -> np.ndarray:
        """As (rows, outputs)."""
        blocks = [errors for errors, _ in self.objective.linearised(vector, rows)]
        outputs = len(rows.targets)
        return np.array([np.concatenate([[], *blocks[k::outputs]]) for k in range(outputs)]).T
