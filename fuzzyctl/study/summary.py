"""All of a study's figures as plain data, from which every table is made."""

from contextlib import suppress
from typing import Any

import numpy as np

from fuzzyctl.printing import plain
from fuzzyctl.study import statistics
from fuzzyctl.study.fingerprints import versions
from fuzzyctl.study.recipes import OnlyInPython, study_text
from fuzzyctl.study.results import Study
from fuzzyctl.study.rows import Row
from fuzzyctl.study.sweeps import Sweep
from fuzzyctl.study.verdict import verdict


def summary(study: Study) -> dict[str, Any]:
    plan, ranking = study.plan, study.ranking
    loop = plan.arena.loop(None, None)
    errors = {row.name: {"error": row.error} for row in study.values() if row.error}
    return {
        "plant": study.plant.name,
        "verdict": verdict(study),
        "best": ranking.best,
        "cost_description": loop.scoring.description,
        "duration": loop.timeline.duration,
        "episodes": plan.arena.episodes,
        "seed": plan.settings.seed,
        "training_seeds": list(plan.settings.training_seeds),
        "budget": plan.budget,
        "level": plan.settings.level,
        "negligible": plan.settings.negligible,
        "controllers": {row.name: plain(_of_row(study, row)) for row in ranking.rows} | errors,
        "differences": plain(ranking.differences),
        "study_file": _study_file(study),
        "versions": versions(),
        "timings": {row.name: _timings(row, plan.settings.level) for row in ranking.rows},
    }


def _of_row(study: Study, row: Row) -> dict[str, Any]:
    ranking, level = study.ranking, study.plan.settings.level
    metrics = {
        heading: statistics.mean(row.sample(values), level)._asdict()
        | {"defined": np.isfinite(values).mean()}
        for heading, values in row.metrics.items()
    }
    trained, episode = row.worst
    return {
        "error": None,
        "cost": ranking.cost[row.name],
        "failure_rate": ranking.failure_rate[row.name],
        "metrics": metrics,
        "reads": row.reads,
        "parameters": row.parameters,
        "seeds": len(row.models),
        "steps": row.steps,
        "teacher": row.teacher,
        "worst": {"trained": trained, "episode": episode, "cost": row.costs[row.worst]},
        "sweeps": {sweep.name: _of_sweep(study, sweep, row) for sweep in study.plan.sweeps},
    }


def _of_sweep(study: Study, sweep: Sweep, row: Row) -> dict[str, Any]:
    """A failure counts as infinite in the median, which is None once half the episodes fail."""
    return {
        "values": sweep.values,
        "failure_rate": row.swept[sweep.name].failure_rate,
        "holds": study.holds[row.name][sweep.name],
        "median_cost": row.swept[sweep.name].median_cost,
    }


def _timings(row: Row, level: float) -> dict[str, float | None]:
    mean, _, high = statistics.mean(row.sample(row.training_seconds[:, np.newaxis]), level)
    seconds = {"training_seconds": mean, "training_margin": high - mean}
    return plain(seconds | {"call_seconds": row.call_seconds})


def _study_file(study: Study) -> str | None:
    plan = study.plan
    settings = plan.settings.model_copy(update={"budget": plan.budget})
    with suppress(OnlyInPython):
        return study_text(plan.origin, plan.entries, plan.arena.scenario, settings)
    return None
