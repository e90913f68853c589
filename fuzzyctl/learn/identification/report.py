"""How well an identified model does on the end of its log, which it was not trained on."""

from dataclasses import dataclass

import numpy as np

from fuzzyctl.learn.identification.candidates import Candidate
from fuzzyctl.learn.identification.families import Shape
from fuzzyctl.learn.identification.first_state import carried_on, settled
from fuzzyctl.learn.identification.logs import Log
from fuzzyctl.learn.identification.runs import Runs


@dataclass(frozen=True)
class Report:
    """How the model did before it was trained on the samples from `cut` on."""

    log: Log
    cut: int
    shape: Shape
    horizon: int | None
    #: RMS error by measure, and then by output.
    errors: dict[str, dict[str, float]]
    #: The same of the best linear model.
    linear_errors: dict[str, dict[str, float]]
    #: The free run, like `log.y`, started afresh at `cut`.
    predicted: np.ndarray
    #: Each shape that was tried, with its validation error in deviations of the outputs.
    tried: list[tuple[Shape, float]]
    interrupted: bool

    def __str__(self) -> str:
        lines = [
            f"{name}, {measure}: RMSE {error:.4g} (linear: {self.linear_errors[measure][name]:.4g})"
            for measure, errors in self.errors.items()
            for name, error in errors.items()
        ]
        return "\n".join([*lines, str(self.shape)])


def measured(
    candidate: Candidate, log: Log, cut: int, horizon: int | None
) -> tuple[dict[str, dict[str, float]], np.ndarray]:
    """The errors by measure and output, and the free run."""
    shape, code, (model, _) = candidate[:3]
    one_step, first = Runs.of(log, shape.lags, 1), shape.lags.reach
    since_cut = np.arange(first, len(log)) - cut
    free = one_step._replace(restarts=since_cut % (horizon or len(log)) == 0)
    runs = {
        "free run": candidate.run(free.starting(settled(code, model, free)))[0],
        "one step": candidate.run(one_step)[0],
    }
    if not horizon:
        usual = candidate.usual_states(log.part(0, cut))
        later = carried_on(code, model.parameters, shape.lags, usual, log.signals, cut)
        runs["free run"][since_cut >= 0] = later
    errors = {}
    for kind, run in runs.items():
        for part, rows in (("held out", since_cut >= 0), ("training", since_cut < 0)):
            misses = np.hypot.reduce((run - free.Y)[rows], axis=0) / np.sqrt(rows.sum())
            errors[f"{kind}, {part}"] = dict(zip(log.outputs, misses.tolist(), strict=True))
    return errors, np.vstack([log.y[:first], runs["free run"]])
