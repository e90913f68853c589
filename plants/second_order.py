"""3 / (s² + s + 3): Example 3.6 of Kecman's Learning and Soft Computing."""

from typing import Any

import fuzzyctl as fz


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    y, rate = x
    return [rate, params["stiffness"] * (params["gain"] * u[0] - y) - params["friction"] * rate]


plant = fz.Plant(
    description="A lightly damped linear plant, 3 / (s² + s + 3)",
    derivative=derivative,
    states=["y", "rate"],
    inputs={"u": (-5, 5)},
    outputs=["y"],
    params={"gain": 1.0, "stiffness": 3.0, "friction": 1.0},
    dt=0.25,
    duration=40,
    ranges={"y": (-2, 2), "rate": (-3, 3)},
    uncertainty={"gain": 0.2, "stiffness": 0.2, "friction": 0.2},
    cost=lambda error, u, u_previous: error**2 + 0.1 * (u - u_previous) ** 2,
    scenario=fz.Scenario(reference=fz.step(0, 1, at=1) + fz.step(0, -1.5, at=20)),
    units={"stiffness": "1/s²", "friction": "1/s"},
)
