"""The span of an input that has no range, but must go far beyond 1 to follow the references.

With a span of 1, the default cost would charge so much for moving it that idling would be best.
"""

import numpy as np

from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.dynamics import Dynamics
from fuzzyctl.simulation.timeline import extent

_SPANS = [10.0**power for power in range(16)]
_NUDGE = 0.01  # of a state's size; not less, since a square root is steep at zero


def weak_input_spans(conditions: Conditions, dynamics: Dynamics) -> dict[str, float]:
    """For each such input, the least power of ten that moves some output by over a tenth of its
    span in half an episode. The plant is taken to be linear in its states, not in its inputs."""
    plant, tracked = conditions.plant, conditions.references
    unranged = [name for name in plant.inputs if name not in plant.ranges]
    if not (unranged and tracked):
        return {}
    halfway = {h: sum(extent(x, plant.rest.get(h, 0.0))) / 2 for h, x in tracked.items()}
    states = plant.states[: plant.order]
    x = np.array([halfway.get(name, plant.rest[name]) for name in states])
    u = np.array([plant.rest[name] for name in plant.inputs])
    here = dynamics.try_out(x.tolist(), u.tolist(), tracked)

    def change(dx: np.ndarray, du: np.ndarray) -> np.ndarray:
        return dynamics.try_out((x + dx).tolist(), (u + du).tolist(), tracked) - here

    s = (2 + 2j) / conditions.timeline.duration  # off both axes, where poles are likely
    pole = s if plant.continuous else np.exp(s * plant.dt)
    needed = np.array([conditions.span(h) for h in tracked]) / 10
    found = {}
    with np.errstate(all="ignore"):
        nudges = np.diag(_NUDGE * np.maximum(abs(x), [conditions.span(name) for name in states]))
        slopes = np.transpose([change(dx, 0 * u) / dx.max() for dx in nudges])
        a, c = slopes[: len(x)], slopes[len(x) :]
        # From a change in the equations and outputs to that of the outputs, once states follow.
        response = np.hstack([c @ np.linalg.inv(pole * np.eye(len(x)) - a), np.eye(len(c))])
        for name in unranged:
            unit = np.equal(plant.inputs, name)
            enough = (n for n in _SPANS if any(abs(response @ change(0 * x, n * unit)) > needed))
            found[name] = next(enough, 1.0)
    return {name: span for name, span in found.items() if span > 1}
