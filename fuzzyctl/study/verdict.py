"""What a study found, in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.study.ranking import Difference
from fuzzyctl.study.results import Study
from fuzzyctl.study.statistics import Estimate

#: A tie that leaves room for this share of the cost is one for want of evidence.
_LOOSE = 0.05
_ENOUGH_SEEDS = 5
_SPENT = 0.9  # of a budget, which cannot be used to the last step


def verdict(study: Study) -> list[str]:
    """A headline, and then the sentences that bear it out."""
    ranked = [row.name for row in study.ranking.rows]
    against = [_sentence(study, study.difference(name, ranked[0])) for name in ranked[1:]]
    errors = [f"{row.name} has no results: {row.error}" for row in study.values() if row.error]
    notes = [*_on_sweeps(study), *_caveats(study), *errors]
    return [_headline(study), *_on_fuzzy(study), *against, *notes]


def percent(share: float, sign: str = "") -> str:
    """Two digits, and never an exponent for a large one."""
    value = 100 * share
    return f"{value:{sign},.0f}%" if abs(value) >= 10 else f"{value:{sign}.2g}%"


def relative_cost(study: Study, difference: Difference) -> Estimate | None:
    """As a share of the second's cost, unless that is zero or less."""
    base = study.ranking.cost[difference.second].mean
    return Estimate(*[x / base for x in difference.cost]) if base > 0 else None


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _close_to_the_lead(study: Study) -> list[str]:
    best, cost = study.ranking.best, study.ranking.cost
    lead = cost[best[0]].mean if best else 0.0
    return [name for name in best if cost[name].mean - lead <= _LOOSE * abs(lead)]


def _headline(study: Study) -> str:
    ranking, plant = study.ranking, study.plant.name
    if not ranking.rows:
        return f"No controller could be run on {plant}."
    best = ranking.best
    failing = ranking.failure_rate[best[0]].mean
    if failing == 1:
        return f"Every controller fails every episode of {plant}."
    but = f", though {best[0]} fails {percent(failing)} of episodes." if failing else "."
    if len(ranking.rows) == 1:
        return f"Only {best[0]} was run on {plant}{but}"
    close = _close_to_the_lead(study)
    if doubtful := [name for name in best if name not in close]:
        leading = f"{_listed(close)} {'lead' if close[1:] else 'leads'} on {plant}"
        return f"{leading}, but the evidence does not rule out a tie with {_listed(doubtful)}."
    return f"{_listed(best)} {'tie for best' if best[1:] else 'is best'} on {plant}{but}"


def _on_fuzzy(study: Study) -> Iterator[str]:
    """The question that people come with, answered whichever way it went."""
    rows = study.ranking.rows
    fuzzy = [row.name for row in rows if isinstance(row.model, FuzzyModel)]
    others = [row.name for row in rows if row.name not in fuzzy]
    if fuzzy and others:
        outcomes: dict[str, list[str]] = {"loses to": [], "ties with": [], "beats": []}
        for name in others:
            winner = study.difference(fuzzy[0], name).winner
            outcomes[{name: "loses to", None: "ties with"}.get(winner, "beats")].append(name)
        parts = "; it ".join(f"{verb} {_listed(x)}" for verb, x in outcomes.items() if x)
        yield f"{fuzzy[0]} {parts}."


def _sentence(study: Study, difference: Difference) -> str:
    name, leader = difference.first, difference.second
    rates = [study.ranking.failure_rate[each].mean for each in (name, leader)]
    if any(rates):
        found = f"{name} fails {percent(rates[0])} of episodes, and {leader} {percent(rates[1])}"
        if difference.failure_rate.sign:
            return f"{found}."
        found += f". With failures charged, it costs {_more(study, difference)}"
    else:
        found = f"{name} costs {_more(study, difference)}"
    if difference.winner:
        return f"{found}."
    if difference.cost.sign:
        return f"{found}: {'so little that it is ' * (rates[0] == rates[1])}a tie."
    is_loose = difference.cost.high > _LOOSE * abs(study.ranking.cost[leader].mean)
    return f"{found}: a tie{', which more seeds or episodes may break' * is_loose}."


def _more(study: Study, difference: Difference) -> str:
    relative = relative_cost(study, difference)
    show: Any = percent if relative else lambda x, sign="": f"{x:{sign}.3g}"
    mean, low, high = relative or difference.cost
    size = f"{show(abs(mean))} {'less' if mean < 0 else 'more'} than" if mean else "the same as"
    sure = np.isfinite(low) and show(low) != show(high) and mean
    interval = f" ({show(low, '+')} to {show(high, '+')})" if sure else ""
    return f"{size} {difference.second}{interval}"


def _on_sweeps(study: Study) -> Iterator[str]:
    """What may decide between those that tie."""
    held = {x: sum(map(np.sum, study.holds[x].values())) for x in _close_to_the_lead(study)}
    if len(counts := sorted({*held.values()})) > 1:
        most = [name for name in held if held[name] == counts[-1]]
        tried = sum(len(sweep.values) for sweep in study.plan.sweeps)
        yield (
            f"Of those that tie, {_listed(most)} held at the most settings of the sweeps: "
            f"{counts[-1]} of {tried}, against {counts[-2]} for the next."
        )


def _caveats(study: Study) -> Iterator[str]:
    trains = any(row.entry.trained for row in study.ranking.rows)
    if study.plan.arena.episodes == 1 and study.ranking.rows:
        yield (
            "Nothing in this scenario is random, so the test is one episode. "
            "Add noise, uncertainty or a range of starts to learn more."
        )
    limit = _SPENT * study.plan.budget
    if spent := [row.name for row in study.ranking.rows if (row.steps or 0) > limit]:
        yield f"{_listed(spent)} ran out of budget, and might do better with more."
    if trains and study.plan.settings.seeds == 1:
        yield "One training seed cannot tell a method from its luck, so it wins and loses nothing."
    elif trains and (seeds := study.plan.settings.seeds) < _ENOUGH_SEEDS:
        yield f"With {seeds} training seeds the intervals are wide; use {_ENOUGH_SEEDS} or more."
