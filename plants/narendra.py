"""y⁺ = y / (1 + y²) + u³: Narendra and Parthasarathy's plant, and Example 7.4 of Kecman's
Learning and Soft Computing."""

from typing import Any

import fuzzyctl as fz


def update(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    (y,) = x
    return [y / (1 + y**2) + params["gain"] * u[0] ** 3]


plant = fz.Plant(
    description="A plant with no gain at rest and much at its limits, y⁺ = y / (1 + y²) + u³",
    update=update,
    states=["y"],
    inputs={"u": (-1.4, 1.4)},
    params={"gain": 1.0},
    dt=1,
    duration=200,
    ranges={"y": (-3.25, 3.25)},
    uncertainty={"gain": 0.2},
    cost="ise",
    scenario=fz.Scenario(reference=fz.sine(1, period=25) + fz.sine(1, period=10)),
)
