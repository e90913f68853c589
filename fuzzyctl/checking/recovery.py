"""What becomes of a loop from a grid of initial states. All of this is simulated."""

from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.checking.findings import Point
from fuzzyctl.control.linearisation import spans
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.run import Run

OUTCOMES = ("recovers", "settles elsewhere", "still moving", "cycles", "fails")

_POINTS = {1: 101, 2: 25}  # along each axis
_NEAR, _STILL = 0.02, 0.001  # of an output's usual range
_STEADY = 0.02  # the most that a cycle's amplitude changes from one quarter of a run to the next


class Cycle(NamedTuple):
    signal: str
    amplitude: float
    period: float
    start: Point


class Recovery(NamedTuple):
    """`outcomes` has a dimension for each of the `axes`, and holds names from `OUTCOMES`."""

    axes: dict[str, np.ndarray]
    outcomes: np.ndarray
    duration: float
    cycles: list[Cycle]

    def shares(self) -> dict[str, float]:
        shares = {name: float(np.mean(self.outcomes == name)) for name in OUTCOMES}
        return {name: share for name, share in shares.items() if share}


def map_axes(plant: Plant, asked: dict[str, Any], home: Point) -> dict[str, np.ndarray]:
    """The states that were given ranges, or else the first two, over their usual ranges.

    Those are widened to have the equilibrium, `home`, well inside.
    """
    ranges: dict[str, Any] = {name: x for name, x in asked.items() if isinstance(x, tuple)}
    if not ranges:
        free = [name for name in plant.states if name not in asked] or plant.states
        ranges = {name: _around(home[name], *plant.usual_range(name)) for name in free[:2]}
    if len(ranges) > 2:
        raise FuzzyctlError(
            f"the map has two axes, but initial gives ranges to {', '.join(ranges)}"
        )
    return {name: np.linspace(a, b, _POINTS[len(ranges)]) for name, (a, b) in ranges.items()}


def _around(home: float, low: float, high: float) -> tuple[float, float]:
    if low <= home <= high:
        return low, high
    margin = max(abs(home - low), abs(home - high)) / 2
    return min(low, home - margin), max(high, home + margin)


def starts_of(axes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    grids = np.meshgrid(*axes.values(), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(axes, grids, strict=True)}


def recovery(runs: Run, axes: dict[str, np.ndarray], targets: Point) -> Recovery:
    """A run recovers if its outputs stay near their `targets` through its last quarter."""
    plant, quarter = runs.plant, max(1, len(runs.time) // 4)
    names = plant.outputs
    scales = spans(plant, names)[:, None]
    ends = np.array([runs[name][:, -2 * quarter :] for name in names])
    before, last = np.split(ends, 2, axis=2)
    earlier, swings = (np.ptp(part, axis=2) / scales for part in (before, last))
    aimed = [(i, targets[name]) for i, name in enumerate(names) if name in targets]
    misses = [abs(last[i] - target).max(axis=1) / scales[i] for i, target in aimed]
    outcomes = np.select(
        [runs.failed, np.max(misses, axis=0) < _NEAR, swings.max(axis=0) < _STILL],
        ["fails", "recovers", "settles elsewhere"],
        "still moving",
    )
    cycles: list[Cycle] = []
    is_steady = (swings > _STILL) & (abs(swings - earlier) < _STEADY * swings)
    for episode in np.flatnonzero(~runs.failed & is_steady.any(axis=0)):
        row = swings[:, episode].argmax()
        wave = ends[row, episode]
        above = wave > (wave.min() + wave.max()) / 2
        rises = np.flatnonzero(above[1:] & ~above[:-1])
        if is_steady[row, episode] and len(rises) > 2:
            outcomes[episode] = "cycles"
            start = {name: float(runs[name][episode, 0]) for name in plant.states}
            cycle = Cycle(
                names[row], float(np.ptp(wave) / 2), float(np.diff(rises).mean() * plant.dt), start
            )
            if not any(np.allclose(cycle[1:3], other[1:3], rtol=0.25, atol=0) for other in cycles):
                cycles.append(cycle)
    return Recovery(axes, outcomes.reshape([len(x) for x in axes.values()]), runs.duration, cycles)
