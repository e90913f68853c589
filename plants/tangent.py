"""y⁺ = 0.1 y + tan u: Example 7.3 of Kecman's Learning and Soft Computing."""

import math
from typing import Any

import fuzzyctl as fz


def update(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    return [params["memory"] * x[0] + params["gain"] * math.tan(u[0])]


plant = fz.Plant(
    description="A plant whose gain grows with its input, y⁺ = 0.1 y + tan u",
    update=update,
    states=["y"],
    inputs={"u": (-1, 1)},
    params={"memory": 0.1, "gain": 1.0},
    dt=1,
    duration=200,
    ranges={"y": (-1.75, 1.75)},
    uncertainty={"memory": 0.5, "gain": 0.1},
    cost="ise",
    scenario=fz.Scenario(reference=fz.recorded([0, 50, 150, 200], [0, 1.5, -1.5, 0])),
)
