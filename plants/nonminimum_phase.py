"""(s − 0.5) / (s³ + s² + 5s + 4): Example 7.1 of Kecman's Learning and Soft Computing.

At this sample time the sampled zeros lie just inside the unit circle, so the inverse is barely
stable. At a shorter one it is unstable.
"""

from typing import Any

import fuzzyctl as fz


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    y, x2, x3 = x
    push = params["gain"] * u[0]
    return [x2 - y, x3 - 5 * y + push, -4 * y - params["zero"] * push]


plant = fz.Plant(
    description="A linear plant that first moves the wrong way, (s − 0.5) / (s³ + s² + 5s + 4)",
    derivative=derivative,
    states=["y", "x2", "x3"],
    inputs={"u": (-20, 20)},
    outputs=["y"],
    params={"gain": 1.0, "zero": 0.5},
    dt=2.25,
    duration=450,
    ranges={"y": (-1, 1), "x2": (-2, 2), "x3": (-10, 10)},
    uncertainty={"gain": 0.2, "zero": 0.1},
    cost=lambda error, u, u_previous: error**2 + 0.001 * (u - u_previous) ** 2,
    scenario=fz.Scenario(reference=fz.sine(0.5, period=112.5) + fz.sine(0.25, period=45)),
    units={"zero": "1/s"},
)
