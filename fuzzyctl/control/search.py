"""Lowers the cost of a model's parameters: down the gradient, by evolution, or by turns."""

import numpy as np
from scipy.optimize import minimize

from fuzzyctl.compiler.derivatives import NotDifferentiable
from fuzzyctl.control.effort import WORST, Score
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.model import Model

METHODS = ("auto", "gradient", "evolution")

_MARGIN = 1e-3  # a smaller share of the cost is no progress
_WORTH_A_ROUND = 0.02
_FEWEST_EPISODES, _MOST_EPISODES = 8, 128
_STRIDE = 0.1  # a modest change of a point
_PROBE, _DIRECTIONS, _GREATEST_SURPRISE = 0.02, 4, 0.25
_ITERATIONS, _BETWEEN_VALIDATIONS = 60, 10
_FARTHEST = 1e12
_LARGEST_COVARIANCE = 150  # above this many parameters, CMA-ES keeps only their variances


class Search:
    """A point stands for the parameters `model.parameters + scales * point`.

    `best` is the point with the lowest score on the validation episodes so far.
    """

    def __init__(self, task: Task, model: Model, scales: np.ndarray) -> None:
        self.task, self.model, self.scales = task, model, scales
        self.trials = Trials(task, model)
        self.best, self.score = np.zeros(len(scales)), WORST
        self._differentiable = True

    def parameters(self, points: np.ndarray) -> np.ndarray:
        return self.model.parameters + self.scales * points

    def run(self, method: str) -> None:
        self._validate(self.best, "start")
        if method == "gradient":
            return self.descend()
        if method == "evolution":
            return self.evolve()
        while True:
            if self.score.failure_rate:
                self.evolve(until_safe=True)
            smooth = self.is_smooth()
            if smooth:
                self.descend()
            # Where descent has ended in a smooth valley, evolution only glances at the others.
            before = self.score
            self.evolve(glance=smooth and self.is_smooth())
            if not self.score.beats(before, _WORTH_A_ROUND) or not self.is_smooth():
                return None

    def is_smooth(self) -> bool:
        """Whether the gradient foretells what small steps from the best point do to the cost."""
        if self.score.failure_rate or not self._differentiable:
            return False
        episodes = self.task.fresh(4 * _FEWEST_EPISODES)
        try:
            here, slopes = self.trials.gradients(episodes, self.parameters(self.best))
        except NotDifferentiable:
            self._differentiable = False
            return False
        steps = self.task.random.normal(size=(_DIRECTIONS, len(self.best)))
        steps *= _PROBE / np.linalg.norm(steps, axis=1, keepdims=True)
        ahead, behind = (
            self.trials.outcomes(episodes, self.parameters(self.best + side)).cost - here.cost
            for side in (steps, -steps)
        )
        with np.errstate(all="ignore"):
            surprise = abs(ahead - behind - 2 * (steps * self.scales) @ slopes.T).sum()
            return bool(surprise < _GREATEST_SURPRISE * (abs(ahead) + abs(behind)).sum())

    def descend(self) -> None:
        """L-BFGS on one batch of episodes after another, each as large or larger than the last."""
        count, stalls = 2 * _FEWEST_EPISODES, 0
        while stalls < 2:
            before = self.score
            self._descend_on(self.task.fresh(count))
            stalls = 0 if self.score.beats(before, _MARGIN) else stalls + 1
            if not self.score.beats(before, _WORTH_A_ROUND):
                count = min(2 * count, _MOST_EPISODES)

    def _descend_on(self, episodes: range) -> None:
        start, levels, points = self.best, [], []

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
            if len(points) % _BETWEEN_VALIDATIONS == 0:
                before = self.score
                if not self._validate(points[-1], "gradient").beats(before, _MARGIN / 10):
                    raise StopIteration

        unit = _MARGIN * abs(self.score.cost) if 0 < abs(self.score.cost) < np.inf else 1.0
        options = {"maxiter": _ITERATIONS, "maxcor": 30, "maxls": 12, "gtol": 1e-9}
        minimize(objective, 0 * start, jac=True, method="L-BFGS-B", callback=check, options=options)
        if len(points) % _BETWEEN_VALIDATIONS:
            self._validate(points[-1], "gradient")

    def evolve(self, until_safe: bool = False, glance: bool = False) -> None:
        """CMA-ES. Each generation meets new episodes, and more of them as progress slows."""
        from cmaes import CMA, SepCMA

        size = len(self.best)
        population = 8 * round((8 + 6 * np.log(size + 1)) / 8)
        # The library needs two dimensions, so a lone parameter gets an idle companion.
        strategy = (CMA if size <= _LARGEST_COVARIANCE else SepCMA)(
            np.pad(self.best, (0, size == 1)),
            2 * _STRIDE,
            seed=self.task.random.integers(2**31),
            population_size=population,
        )
        count, stalls = _FEWEST_EPISODES, 0
        record = first = self.score if glance else WORST
        while not (until_safe and not self.score.failure_rate):
            for _ in range(_BETWEEN_VALIDATIONS // 2):
                points = np.array([strategy.ask() for _ in range(population)])
                if abs(points).max() > _FARTHEST or strategy.should_stop():
                    return
                scores = self._scores(points[:, :size], self.task.fresh(count))
                ranks = [sorted(scores).index(score) for score in scores]
                strategy.tell(list(zip(points, ranks, strict=True)))
            score = self._validate(strategy._mean[:size].copy(), "evolution")
            if score.beats(record, _MARGIN):
                record, stalls = score, 0
            elif (stalls := stalls + 1) == 4:
                if count == _MOST_EPISODES or record is first:
                    return
                count, stalls = 2 * count, 0

    def _scores(self, points: np.ndarray, episodes: range) -> list[Score]:
        outcomes = self.trials.outcomes(episodes, self.parameters(points))
        return [outcomes.score(row) for row in range(len(points))]

    def _validate(self, point: np.ndarray, method: str) -> Score:
        (score,) = self._scores(point[np.newaxis], self.task.validation)
        if score < self.score:
            self.best, self.score = point, score
        self.task.effort.report(method, self.score)
        return score
