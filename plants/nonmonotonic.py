"""y⁺ = sin y sin u − u/π: Example 7.5 of Kecman's Learning and Soft Computing."""

import math
from typing import Any

import fuzzyctl as fz


def update(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    (y,) = x
    return [params["ripple"] * math.sin(y) * math.sin(u[0]) - params["gain"] * u[0] / math.pi]


plant = fz.Plant(
    description="A plant with several inputs for one output, y⁺ = sin y sin u − u/π",
    update=update,
    states=["y"],
    inputs={"u": (-7.5, 7.5)},
    params={"ripple": 1.0, "gain": 1.0},
    dt=1,
    duration=200,
    ranges={"y": (-3.4, 3.4)},
    uncertainty={"ripple": 0.1, "gain": 0.1},
    cost="ise",
    scenario=fz.Scenario(reference=fz.sine(1, period=25) + fz.sine(0.5, period=10)),
)
