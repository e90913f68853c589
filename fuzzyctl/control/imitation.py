"""Imitation: a teacher says what it would do in the states that its pupil gets into."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import clip
from fuzzyctl.control.effort import Score, single_threaded_algebra
from fuzzyctl.control.signals import offered, rounded
from fuzzyctl.control.tables import Table
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.control.tuning import Tuning
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.controllers import Wired
from fuzzyctl.simulation.wiring import DT, TIME

#: Makes a model from rows of its inputs and rows of the teacher's commands.
Fit = Callable[[np.ndarray, np.ndarray], Model]

_ROUNDS = 6
_EPISODES = 32
_AS_GOOD = 0.01  # a pupil within this share of its teacher's cost has finished
_ROWS_FOR_A_TABLE = 4000


class Lesson(Model):
    """The pupil drives, or with none the teacher. The inner signals are the teacher's commands."""

    def __init__(self, teacher: Wired, signals: Sequence[str], pupil: Model | None) -> None:
        self.teacher, self.signals, self.pupil = teacher, signals, pupil
        self._asked = [{TIME: "t", DT: "dt"}.get(x, x) for x in teacher.reads.values()]
        commands = teacher.plant.inputs
        inner = [f"advised {name}" for name in commands]
        super().__init__(list(dict.fromkeys([*signals, *self._asked])), commands, inner=inner)

    def initial_state(self) -> Any:
        return self.teacher.start()

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        known = dict(zip(self.inputs, inputs, strict=True))
        state, advice = self.teacher.step(state, [known[x] for x in self._asked], dt, None, True)
        limits, read = self.teacher.plant.limits.values(), [known[x] for x in self.signals]
        advice = [clip(x, *ends) for x, ends in zip(advice, limits, strict=False)]
        commands = self.pupil.step((), read, dt)[1] if self.pupil else advice
        return state, [*commands, *advice]


def imitate(
    task: Task, teacher: Any, signals: Sequence[str], fit: Fit, rows: int
) -> tuple[Score, Score, Model]:
    """The teacher's score, and the best pupil with its own. `fit` gets at most so many rows."""
    trials = Trials(task, teacher)
    goal, wired = trials.outcomes(task.validation).score(), trials.loops[0].wired
    seen: list[np.ndarray] = []
    pupils: list[tuple[Score, Model]] = []
    with task.effort.stoppable():
        for _ in range(_ROUNDS):
            lesson = Lesson(wired, signals, pupils[-1][1] if pupils else None)
            seen.append(Trials(task, lesson, wired=False).visits(task.batch(_EPISODES)))
            chosen = _sample(np.concatenate(seen), rows, task.random)
            pupil = fit(chosen[:, : len(signals)], chosen[:, -len(task.plant.inputs) :])
            pupils.append((task.validate(pupil, wired=False), pupil))
            task.effort.report("imitation", min(score for score, _ in pupils))
            if goal.cost and not goal.beats(pupils[-1][0], _AS_GOOD):
                break
    if not pupils:
        raise KeyboardInterrupt  # every budget allows one round, so nothing else can cause this
    return goal, *min(reversed(pupils), key=lambda pair: pair[0])


def _sample(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Half as they come, and half spread out, since a loop is at rest for most of its time."""
    if not len(rows):
        raise FuzzyctlError("the teacher fails before it has given one command")
    if len(rows) <= count:
        return rows
    rows = rows[random.permutation(len(rows))]
    cells = np.round(rows / (np.ptp(rows, axis=0) + 1e-300) * 30) @ random.random(rows.shape[1])
    spread = np.sort(np.unique(cells, return_index=True)[1])[: 3 * count // 4]
    return np.concatenate([rows[spread], rows[len(spread) - count :]])


def distil(task: Task, teacher: Any, rules: int) -> Tuning:
    plant, rules = task.plant, checks.whole(rules, "rules", 2)
    wired = Trials(task, teacher).loops[0].wired
    read = [signal for signal in wired.reads.values() if signal not in (TIME, DT)]
    # Rules have no memory. In place of a teacher's, they get the errors' rates and integrals.
    remembers = wired.start() or not all(function.traced for function in wired.functions)
    signals = list(dict.fromkeys([*read, *(offered(task.conditions[0]) if remembers else ())]))
    if not signals:
        raise FuzzyctlError("the teacher reads no signal of the plant, so no rule could follow it")

    def fit(X: np.ndarray, Y: np.ndarray) -> Model:
        ranges = dict(zip(signals, map(_range_of, X.T), strict=True))
        return Table(plant, ranges, (1,) * len(signals), True).grown(X, Y, rules).fitted(X, Y)

    with single_threaded_algebra():
        goal, score, pupil = imitate(task, teacher, signals, fit, _ROWS_FOR_A_TABLE)
    return replace(Tuning.of(task.effort, pupil, goal, score), teacher=describe(teacher))


def describe(teacher: Any) -> str:
    return getattr(teacher, "__name__", None) or repr(teacher).strip("<>")


def _range_of(column: np.ndarray) -> tuple[float, float]:
    low, high = float(column.min()), float(column.max())
    reach = max(-low, high) or 1.0
    lopsided = min(-low, high) < reach / 4 and high - low > 1e-9 * reach
    return rounded(low, high) if lopsided else rounded(-reach, reach)
