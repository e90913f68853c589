"""Lowers the cost of a model's parameters: down the gradient, by evolution, or by turns."""

import numpy as np
from scipy.optimize import minimize

from fuzzyctl.compiler.derivatives import NotDifferentiable
from fuzzyctl.control.effort import WORST, Score
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.model import Model

METHODS = ("auto", "gradient", "evolution")

_MARGIN = 1e-3  # a smaller share of the cost is no progress
_LARGE_GAIN = 0.02  # and a greater share is reason to do the same again
_STRIDE = 0.1  # a modest change of a point

_PROBES, _PROBED_EPISODES, _GREATEST_MISMATCH = 4, 64, 0.25
_SMALLEST_BATCH, _LARGEST_BATCH = 16, 128
_ITERATIONS, _BETWEEN_CHECKS = 60, 10

#: The stages of evolution: episodes for each candidate, and the first spread of the candidates.
_FIRST_STAGE = (8, 0.4)
_STAGES = ((8, 1.0), (32, 0.3), (64, 0.15), (128, 0.08), (256, 0.04))
_GENERATIONS_BETWEEN_CHECKS, _PATIENCE, _SHORT_PATIENCE = 5, 12, 3
#: The share of the cost that is charged for straying. Without it, numbers that hardly matter, such
#: as those beyond a limit, wander off and take the spread of all the others with them.
_STRAYING_CHARGE = 0.002
_LARGEST_COVARIANCE = 150  # above this many parameters, CMA-ES keeps only their variances


class Search:
    """A point stands for the parameters `model.parameters + scales * point`.

    `best` is the point with the lowest score on the validation episodes so far. Evolution begins
    with so many `fresh_starts` from the model itself, each a chance to find the right valley.
    """

    def __init__(self, task: Task, model: Model, scales: np.ndarray, fresh_starts: int = 0) -> None:
        self.task, self.model, self.scales = task, model, scales
        self.trials = Trials(task, model)
        self.best, self.score = np.zeros(len(scales)), WORST
        self._differentiable, self._fresh_starts = True, fresh_starts

    def parameters(self, points: np.ndarray) -> np.ndarray:
        return self.model.parameters + self.scales * points

    def run(self, method: str, thorough: bool = True) -> None:
        """Unless `thorough`, "auto" skips the long evolution, where no episode fails."""
        self._validate(self.best, "start")
        if method == "auto":
            self._choose(thorough)
        elif method == "gradient":
            self.descend()
        else:
            self.evolve()

    def _choose(self, thorough: bool) -> None:
        if not self.is_smooth():
            self._evolve_on(*_FIRST_STAGE, margin=_LARGE_GAIN)
        while self.is_smooth():
            self.descend()
            # From the bottom of a smooth valley, a short search of the others is enough.
            before = self.score
            self._evolve_on(*_FIRST_STAGE, margin=_LARGE_GAIN, record=before)
            if not self.score.beats(before, _LARGE_GAIN) and self.is_smooth():
                return
        if thorough or self.score.failure_rate:
            self.evolve()
        if self.is_smooth():
            self.descend()

    def is_smooth(self) -> bool:
        """Whether the gradient foretells what modest steps from the best point do to the cost."""
        if self.score.failure_rate or not self._differentiable:
            return False
        episodes = self.task.batch(_PROBED_EPISODES)
        try:
            here, slopes = self.trials.gradients(episodes, self.parameters(self.best))
        except NotDifferentiable:
            self._differentiable = False
            return False
        steps = self.task.random.normal(size=(_PROBES, len(self.best)))
        steps *= _STRIDE / np.linalg.norm(steps, axis=1, keepdims=True)
        ahead, behind = (
            self.trials.outcomes(episodes, self.parameters(self.best + side)).cost - here.cost
            for side in (steps, -steps)
        )
        with np.errstate(all="ignore"):
            mismatch = abs(ahead - behind - 2 * (steps * self.scales) @ slopes.T).sum()
            return bool(mismatch < _GREATEST_MISMATCH * (abs(ahead) + abs(behind)).sum())

    def descend(self) -> None:
        """L-BFGS on one batch of episodes after another, and larger ones as progress slows."""
        batch, stalls = _SMALLEST_BATCH, 0
        while stalls < 2:
            before = self.score
            self._descend_on(self.task.batch(batch))
            stalls = 0 if self.score.beats(before, _MARGIN) else stalls + 1
            if not self.score.beats(before, _LARGE_GAIN):
                batch = min(2 * batch, _LARGEST_BATCH)

    def _descend_on(self, episodes: range) -> None:
        start = self.best
        levels: list[float] = []
        points: list[np.ndarray] = []

        def objective(strides: np.ndarray) -> tuple[float, np.ndarray]:
            vector = self.parameters(start + _STRIDE * strides)
            outcomes, slopes = self.trials.gradients(episodes, vector)
            if outcomes.failed.any() or not (abs(slopes) < 1e100).all():
                return max(levels, default=0.0) + 1, np.zeros(len(start))
            # Nearly a logarithm, which tames the cost of a loop that has gone unstable.
            cost, slope = outcomes.cost.mean(), slopes.mean(axis=0) * self.scales * _STRIDE
            levels.append(np.arcsinh(cost / unit))
            return levels[-1], slope / np.hypot(cost, unit)

        def check(strides: np.ndarray) -> None:
            points.append(start + _STRIDE * strides)
            if len(points) % _BETWEEN_CHECKS == 0:
                before = self.score
                if self._validate(points[-1], "gradient") >= before:  # it is fitting the batch
                    raise StopIteration

        unit = _MARGIN * abs(self.score.cost) if 0 < abs(self.score.cost) < np.inf else 1.0
        options = {"maxiter": _ITERATIONS, "maxcor": 30, "maxls": 12, "gtol": 1e-9}
        minimize(objective, 0 * start, jac=True, method="L-BFGS-B", callback=check, options=options)
        if len(points) % _BETWEEN_CHECKS:
            self._validate(points[-1], "gradient")

    def evolve(self) -> None:
        """CMA-ES from the best point again and again, ever more narrowly and on more episodes."""
        for _ in range(self._fresh_starts):
            self._evolve_on(*_STAGES[0], afresh=True)
        for stage in _STAGES[1:] if self._fresh_starts else _STAGES:
            before = WORST
            while self.score.beats(before, _MARGIN):
                before = self.score
                self._evolve_on(*stage)

    def _evolve_on(
        self,
        episodes: int,
        spread: float,
        margin: float = _MARGIN,
        record: Score = WORST,
        afresh: bool = False,
    ) -> None:
        """Goes on while its mean keeps beating its own `record` by a margin."""
        from cmaes import CMA, SepCMA

        origin, size = 0 * self.best if afresh else self.best, len(self.best)
        population = 8 * round(1 + 0.75 * np.log(size + 1))
        # The library needs two dimensions, so a lone parameter gets an idle companion.
        kind = CMA if size <= _LARGEST_COVARIANCE else SepCMA
        seed = self.task.random.integers(2**31)
        strategy = kind(np.zeros(max(size, 2)), spread, seed=seed, population_size=population)
        stalls = 0
        while stalls < (
            _PATIENCE if margin < _LARGE_GAIN or record.failure_rate else _SHORT_PATIENCE
        ):
            for _ in range(_GENERATIONS_BETWEEN_CHECKS):
                moves = np.array([strategy.ask() for _ in range(population)])
                ranks = self._ranks(origin, moves[:, :size], self.task.batch(episodes))
                strategy.tell(list(zip(moves, ranks, strict=True)))
            score = self._validate(origin + strategy.mean[:size], "evolution")
            record, stalls = (score, 0) if score.beats(record, margin) else (record, stalls + 1)
            if strategy.should_stop():
                return

    def _ranks(self, origin: np.ndarray, moves: np.ndarray, episodes: range) -> list[int]:
        charges = _STRAYING_CHARGE * (moves**2).mean(axis=1)
        pairs = zip(self._scores(origin + moves, episodes), charges.tolist(), strict=True)
        scores = [score._replace(cost=score.cost + x * abs(score.cost)) for score, x in pairs]
        return list(map(sorted(scores).index, scores))

    def _scores(self, points: np.ndarray, episodes: range) -> list[Score]:
        outcomes = self.trials.outcomes(episodes, self.parameters(points))
        return [outcomes.score(row) for row in range(len(points))]

    def _validate(self, point: np.ndarray, method: str) -> Score:
        (score,) = self._scores(point[np.newaxis], self.task.validation)
        if score < self.score:
            self.best, self.score = point, score
        self.task.effort.report(method, self.score)
        return score
