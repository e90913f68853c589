"""Imitation: a teacher says what it would do in the states that its pupil gets into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.control.effort import WORST, Score, single_threaded_algebra
from fuzzyctl.control.signals import limited, offered, rounded
from fuzzyctl.control.tables import Table
from fuzzyctl.control.task import Task, Trials
from fuzzyctl.control.tuning import Tuning
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.controllers import Wired
from fuzzyctl.simulation.wiring import DT, TIME

#: Makes one pupil or several from rows of its inputs and rows of the teacher's commands.
Fit = Callable[[np.ndarray, np.ndarray], Iterable[Model]]

_ROUNDS = 6
_EPISODES = 32
_FARTHEST = 2  # times the span of what the teacher itself visits
_AS_GOOD = 0.01  # a pupil within this share of its teacher's cost has finished
_ROWS_FOR_A_TABLE = 4000


class Lesson(Model):
    """The pupil drives, or with none the teacher. The inner signals are the teacher's commands."""

    def __init__(self, teacher: Wired, signals: Sequence[str], pupil: Model | None) -> None:
        self.teacher, self.signals, self.pupil = teacher, signals, pupil
        self.user_functions = teacher.functions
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
        advice, read = advice[: len(self.outputs)], [known[x] for x in self.signals]
        commands = self.pupil.step((), read, dt)[1] if self.pupil else advice
        return state, [*commands, *advice]


def imitate(
    task: Task, teacher: Any, signals: Sequence[str], fit: Fit, rows: int
) -> tuple[Score, Score, Model]:
    """The teacher's score, and the best pupil with its own. `fit` gets at most so many rows."""
    trials = Trials(task, teacher)
    goal, wired = trials.outcomes(task.validation).score(), trials.loops[0].wired
    seen, pupil = np.empty((0, len(signals) + len(task.plant.inputs))), None
    best: tuple[Score, Model] | None = None
    with task.effort.stoppable():
        for _ in range(_ROUNDS):
            lesson = Trials(task, Lesson(wired, signals, pupil), wired=False)
            visits = lesson.visits(task.batch(_EPISODES))
            X, Y = visits[:, : len(signals)], visits[:, -len(task.plant.inputs) :]
            if pupil is None:
                if not len(X):
                    raise FuzzyctlError("the teacher fails before it has given one command")
                home, reach = X.mean(axis=0), _FARTHEST * np.ptp(X, axis=0)
            # A pupil that is lost would fill its lessons with places where no good one goes.
            seen = np.vstack([seen, np.hstack([X, Y])[(abs(X - home) <= reach + 1e-9).all(axis=1)]])
            record = WORST
            for model in fit(*np.hsplit(_sample(seen, rows, task.random), [len(signals)])):
                if (score := task.validate(model, wired=False)) < record:
                    record, pupil = score, model
                if best is None or score <= best[0]:
                    best = score, model
                task.effort.report("imitation", best[0])
                if goal.cost and not goal.beats(score, _AS_GOOD):
                    return goal, *best
    if best is None:
        raise KeyboardInterrupt  # every budget allows one pupil, so nothing else can cause this
    return goal, *best


def _sample(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Some as they come, but most spread out, since a loop is at rest for most of its time."""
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
    memories = [name for name in offered(task.conditions[0]) if remembers and "_error" in name]
    signals = list(dict.fromkeys([*read, *memories]))
    # An output follows from its reference and its error, and all three would blur the slopes.
    signals = [h for h in signals if not {f"{h}_reference", f"{h}_error"} <= {*signals}]
    if not signals:
        raise FuzzyctlError("the teacher reads no signal of the plant, so no rule could follow it")

    def fit(X: np.ndarray, Y: np.ndarray) -> Iterator[Model]:
        Y = limited(plant, Y)
        ranges = dict(zip(signals, map(_range_of, X.T), strict=True))
        for table in Table(plant, ranges, (1,) * len(signals), True).grown(X, Y, rules):
            yield table.fitted(X, Y)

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
