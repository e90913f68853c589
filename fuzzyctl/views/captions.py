"""What figures, notebooks and the studio say of a run, and which of its signals they show."""

import numpy as np

from fuzzyctl.simulation.run import Run

MOST_IN_COLUMN = 6


def outcome(run: Run) -> str:
    name = run.plant.name
    if not run.single:
        return f"{name}: {run.episodes:,} episodes, {run.failed.sum():,} failed"
    if run.failed:
        return f"{name} failed at {run.lasted:g} s: {run.reason}"
    return name if run.cost is None else f"{name}: cost {run.cost:.4g}"


def seen_by_rules(run: Run) -> dict[str, np.ndarray]:
    """Every signal. The controller's own names come last, since they may hide the plant's."""
    return run.signals | run.inner | run.read


def usual_signals(run: Run) -> list[str]:
    """Hidden states are left out where they would crowd the rest."""
    plant = run.plant
    fits = len(plant.signals) <= MOST_IN_COLUMN and not run.tracked
    return list(plant.signals if fits else (*plant.outputs, *plant.inputs))
