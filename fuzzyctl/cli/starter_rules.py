"""Writes a first rule file for a plant: a few drafts are tried on it, and the best is kept."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from fuzzyctl import api
from fuzzyctl.errors import FuzzyctlWarning
from fuzzyctl.formats.language.grids import format_grid
from fuzzyctl.formats.language.phrases import format_name, quote
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario

_TRIAL_EPISODES = 8
_MOST_PAIRS = 5
_SIGNS = ("negative", "zero", "positive")
_MOVES = ("drop", "lower", "hold", "raise", "boost")
_LEVELS = ("lowest", "low", "middle", "high", "highest")

_HEADER = """\
# A first controller for {name}. It runs as it is, and is yours to improve.
#
# It can read: {readable}
# It must set: {inputs}
#
# `input NAME [LOW, HIGH]: a, b, c` spreads the terms a, b and c evenly over a range. For other
# shapes, put lines such as `small = triangle(0, 1, 2)` or `big = gaussian(5, 1)` under it.
# Each cell of a table is a rule. Rules can also be written out, on lines of their own:
#   IF x IS negative AND y IS NOT zero THEN z IS high
"""

_INCREMENTAL = """
# A fuzzy PI: the rules say how to change {u}, and the changes add up.
param {gain} = {speed:.3g}  # the fastest change of {u} in a second

# Positive when {h} is too low. A narrower range makes the rules react more strongly.
input {e} [-{span:.3g}, {span:.3g}]: negative, zero, positive
  from {error}

input {de} [-{rate:.3g}, {rate:.3g}]: negative, zero, positive
  from derivative({e})

signal {change} [-1, 1]: {moves}

{table}

output {output}
  from {rest}integral({gain} * {change})
"""


def starter_rules(plant: Plant) -> str:
    readable = [*plant.outputs, *(f"{h}_{s}" for h in plant.tracks for s in ("reference", "error"))]
    header = _HEADER.format(
        name=" ".join(plant.name.split()),
        readable=", ".join(map(format_name, readable)),
        inputs=", ".join(map(format_name, plant.inputs)),
    )
    # The error weighted by time favours a draft that settles over one that starts fast and swings.
    scenario = Scenario(
        reference=trial_reference(plant) or None, cost="itae" if plant.tracks else None
    )
    drafts = _incremental_drafts(plant, scenario) if plant.tracks else _direct_drafts(plant)
    return header + min(drafts, key=lambda draft: _score(plant, scenario, draft))


def trial_reference(plant: Plant) -> dict[str, float]:
    """Something to follow, for a plant that tracks but has no reference of its own."""
    if plant.scenario.reference is not None:
        return {}
    return {h: float(np.interp(0.75, (0, 1), plant.usual_range(h))) for h in plant.tracks}


def _score(plant: Plant, scenario: Scenario, draft: str) -> tuple[float, float]:
    """Lower is better: first how long it survives, and then its cost."""
    with warnings.catch_warnings(action="ignore", category=FuzzyctlWarning):
        runs = api.simulate(
            plant, api.parse(draft), scenario, episodes=_TRIAL_EPISODES, record=False
        )
    return -runs.lasted.mean(), 0.0 if runs.cost is None else np.median(runs.cost)


def _direct_drafts(plant: Plant) -> Iterator[str]:
    """Each input from a table over two neighbouring outputs, such as an angle and its rate."""
    pairs: Sequence[Sequence[str]] = list(pairwise(plant.outputs))[:_MOST_PAIRS] or [plant.outputs]
    for read, signs in product(pairs, product((1, -1), repeat=len(pairs[0]))):
        inputs = [f"input {_declared(plant, name)}: {', '.join(_SIGNS)}" for name in read]
        outputs = [
            f"output {_declared(plant, u)}: {', '.join(_LEVELS)}\n\n"
            + _rules(format_name(u), [format_name(name) for name in read], signs, _LEVELS)
            for u in plant.inputs
        ]
        comment = "\n# A narrower range makes the rules react more strongly.\n"
        yield comment + "\n\n".join(["\n".join(inputs), *outputs]) + "\n"


def _incremental_drafts(plant: Plant, scenario: Scenario) -> Iterator[str]:
    """A loop for each input. In samples: its time to cross its range, and its integral time."""
    span = Conditions(plant, scenario).span
    for sign, crossing, lead in product((1, -1), (4, 20, 100, 500), (1, 5, 25, 125)):
        loops = [
            _loop(plant, h, u, span(h), sign, crossing * plant.dt, lead * plant.dt)
            for h, u in zip(plant.tracks, plant.inputs, strict=False)
        ]
        idle = [
            f"\noutput {_declared(plant, u)}\n  from {plant.rest[u]:g}  # not yet controlled\n"
            for u in plant.inputs[len(loops) :]
        ]
        yield "".join([*loops, *idle])


def _loop(
    plant: Plant, h: str, u: str, span: float, sign: int, crossing: float, lead: float
) -> str:
    e, de = format_name(f"{h}_e"), format_name(f"{h}_de")
    change, gain = format_name(f"{u}_change"), format_name(f"{u}_gain")
    return _INCREMENTAL.format(
        e=e,
        de=de,
        change=change,
        gain=gain,
        error=format_name(f"{h}_error"),
        h=format_name(h),
        u=format_name(u),
        speed=np.ptp(plant.usual_range(u)) / crossing,
        span=span,
        rate=span / lead,
        moves=", ".join(_MOVES),
        table=_rules(change, [e, de], (sign, sign), _MOVES),
        output=_declared(plant, u) if np.isfinite(plant.limits[u]).any() else format_name(u),
        rest=f"{plant.rest[u]:g} + " if plant.rest[u] else "",
    )


def _declared(plant: Plant, name: str) -> str:
    low, high = plant.usual_range(name)
    unit = plant.units.get(name, "")
    unit = quote(unit) if set(unit) & set(':#"') else unit
    return f"{format_name(name)} [{low:.4g}, {high:.4g}] {unit}".rstrip()


def _rules(output: str, read: Sequence[str], signs: Sequence[int], terms: Sequence[str]) -> str:
    """Rules whose conclusion rises or falls with each of one or two inputs."""
    steps = dict(zip(_SIGNS, (-1, 0, 1), strict=True))
    if len(read) == 1:
        return "\n".join(
            f"IF {read[0]} IS {term} THEN {output} IS {terms[2 + 2 * signs[0] * step]}"
            for term, step in steps.items()
        )
    rows = [[" \\ ".join(read), *_SIGNS]]
    for term, i in steps.items():
        rows.append([term, *(terms[2 + signs[0] * i + signs[1] * j] for j in steps.values())])
    return f"table {output}\n{format_grid(rows)}"
