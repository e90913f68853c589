"""Two draining tanks, each with its own pump, and a pipe between them."""

import math
from typing import Any

import fuzzyctl as fz

HEIGHT = 1.0  # m
LAMINAR = 0.02  # m; at a smaller head, the flow in the pipe is in proportion to it


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    def gained(level: float, pump: float) -> float:
        return params["supply"] * pump - (params["outlet"] * math.sqrt(level) if level > 0 else 0)

    head = x[0] - x[1]
    across = params["pipe"] * head / math.sqrt(math.sqrt(head**2 + LAMINAR**2))
    area = params["area"]
    return [(gained(x[0], u[0]) - across) / area, (gained(x[1], u[1]) + across) / area]


def cost(
    level1_error: float,
    level2_error: float,
    pump1: float,
    pump2: float,
    pump1_previous: float,
    pump2_previous: float,
) -> float:
    movement = (pump1 - pump1_previous) ** 2 + (pump2 - pump2_previous) ** 2
    return level1_error**2 + level2_error**2 + 0.05 * movement


plant = fz.Plant(
    description="Hold two different levels in tanks that leak into each other",
    derivative=derivative,
    states=["level1", "level2"],
    inputs={"pump1": (0, 1), "pump2": (0, 1)},
    tracks=["level1", "level2"],
    params={"area": 0.1, "supply": 0.005, "outlet": 0.00316, "pipe": 0.002},
    dt=0.5,
    duration=240,
    rest={"level1": 0.4, "level2": 0.4, "pump1": 0.4, "pump2": 0.4},
    ranges={"level1": (0, HEIGHT), "level2": (0, HEIGHT)},
    uncertainty={"supply": 0.15, "outlet": 0.15, "pipe": 0.3},
    cost=cost,
    fails={"a tank overflowed": lambda level1, level2: max(level1, level2) > HEIGHT},
    scenario=fz.Scenario(
        reference={"level1": fz.step(0.4, 0.6, at=10), "level2": fz.step(0.4, 0.7, at=90)},
        disturbance={"pump1": fz.step(0, -0.15, at=170)},
    ),
    units={
        "level1": "m",
        "level2": "m",
        "area": "m²",
        "supply": "m³/s",
        "outlet": "m³/s/√m",
        "pipe": "m³/s/√m",
    },
)
