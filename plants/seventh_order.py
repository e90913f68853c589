"""Seven lags in a row: Example 7.2 of Kecman's Learning and Soft Computing."""

from typing import Any

import fuzzyctl as fz

POLES = (1, 2, 5, 8, 10, 12, 15)  # 1/s
STATES = ["x1", "x2", "x3", "x4", "x5", "x6", "y"]


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    feeds = [params["gain"] * u[0], *x[:-1]]
    lags = zip(POLES, feeds, x, strict=True)
    return [params["speed"] * pole * (feed - state) for pole, feed, state in lags]


plant = fz.Plant(
    description="A linear plant of seventh order, which a model of second order nearly matches",
    derivative=derivative,
    states=STATES,
    inputs={"u": (-10, 10)},
    outputs=["y"],
    params={"gain": 0.5, "speed": 1.0},
    dt=1.75,
    duration=1312.5,  # 750 samples
    ranges=dict.fromkeys(STATES, (-2, 2)),
    uncertainty={"gain": 0.2, "speed": 0.2},
    cost=lambda error, u, u_previous: error**2 + 0.01 * (u - u_previous) ** 2,
    scenario=fz.Scenario(reference=fz.sine(1, period=175) + fz.sine(0.5, period=70)),
)
