"""A run's main figures, as plain data for JSON."""

from collections import Counter
from typing import Any

import numpy as np

from fuzzyctl.printing import plain
from fuzzyctl.simulation.run import Run


def summary(run: Run) -> dict[str, Any]:
    common = {
        "plant": run.plant.name,
        "dt": run.plant.dt,
        "duration": run.duration,
        "seed": run.seed,
        "episodes": run.episodes,
        "cost_description": run.cost_description,
    }
    return plain(common | (_of_one(run) if run.single else _of_many(run)))


def _of_one(run: Run) -> dict[str, Any]:
    figures = {
        "episode": run.episode,
        "cost": run.cost,
        "failed": run.failed,
        "failure": {"time": run.lasted, "reason": run.reason} if run.failed else None,
    }
    if run.recorded:
        last = round(run.lasted / run.plant.dt)
        figures["final"] = {name: run[name][last] for name in run.plant.signals}
        figures["metrics"] = run.metrics
    return figures


def _of_many(run: Run) -> dict[str, Any]:
    """The cost and the metrics are those of the survivors."""
    failed, cost = run.failed, run.cost
    figures = {
        "failed": int(failed.sum()),
        "failure_rate": failed.mean(),
        "reasons": dict(Counter(run.reason[failed]).most_common()),
        "cost": None if cost is None else _statistics(cost),
        "worst_episode": None,
    }
    if failed.any() or cost is not None:
        worst = np.where(failed, run.lasted, np.inf).argmin() if failed.any() else cost.argmax()
        figures["worst_episode"] = run.episode[worst]
    if run.recorded:
        figures["metrics"] = {
            name: {metric: _statistics(values) for metric, values in metrics.items()}
            for name, metrics in run.metrics.items()
        }
    return figures


def _statistics(values: np.ndarray) -> dict[str, Any] | None:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return None
    return {
        "mean": finite.mean(),
        "std": finite.std(),
        "min": finite.min(),
        "median": np.median(finite),
        "max": finite.max(),
        "count": finite.size,
    }
