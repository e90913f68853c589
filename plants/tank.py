"""A tank that a valve fills, and that drains through a hole by Torricelli's law."""

import math
from typing import Any

import fuzzyctl as fz

HEIGHT = 2.0  # m


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    (level,) = x
    (valve,) = u
    outflow = params["outlet"] * math.sqrt(level) if level > 0 else 0.0
    return [(params["supply"] * valve - outflow) / params["area"]]


def cost(error: float, valve: float, valve_previous: float) -> float:
    return error**2 + 0.5 * (valve - valve_previous) ** 2


plant = fz.Plant(
    description="Hold the level of water in a draining tank",
    derivative=derivative,
    states=["level"],
    inputs={"valve": (0, 1)},
    params={"area": 0.5, "supply": 0.1, "outlet": 0.0424},
    dt=0.1,
    duration=90,
    rest={"level": 0.5, "valve": 0.3},
    ranges={"level": (0, HEIGHT)},
    uncertainty={"supply": 0.2, "outlet": 0.2},
    cost=cost,
    fails={"the tank overflowed": lambda level: level > HEIGHT},
    scenario=fz.Scenario(
        reference=fz.recorded([0, 5, 60], [0.5, 1.2, 0.8], hold=True),
        disturbance={"outlet": fz.step(0, 0.02, at=35)},  # a second tap is opened
    ),
    units={"level": "m", "area": "m²", "supply": "m³/s", "outlet": "m³/s/√m"},
)
