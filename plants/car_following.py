"""A car whose engine always pulls, and whose brake keeps it behind the car in front.

The problem is Example 6.14 of Kecman's Learning and Soft Computing; the physics is ours.
"""

import math
from typing import Any

import fuzzyctl as fz

KMH = 3.6  # km/h in a m/s


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    _, speed = x
    (force,) = u
    pull = params["engine"] * (1 - speed / params["top_speed"])
    braking = params["grip"] * force / 100 * math.tanh(speed / KMH)  # a brake cannot reverse a car
    return [(params["lead_speed"] - speed) / KMH, (pull - braking) * KMH]


def cost(error: float, force: float, force_previous: float) -> float:
    return (error / 10) ** 2 + (force / 50) ** 2 + ((force - force_previous) / 10) ** 2


plant = fz.Plant(
    description="Brake to keep a safe distance from the car in front",
    derivative=derivative,
    states=["distance", "speed"],
    inputs={"force": (0, 100)},
    tracks=["distance"],
    params={"lead_speed": 80.0, "top_speed": 140.0, "engine": 2.5, "grip": 8.0},
    dt=0.1,
    duration=60,
    initial={"distance": (50, 80), "speed": (90, 110)},
    rest={"distance": 30, "speed": 80},
    ranges={"distance": (0, 100), "speed": (0, 120)},
    uncertainty={"engine": 0.2, "grip": 0.2},
    cost=cost,
    fails={"the cars collided": lambda distance: distance <= 0},
    scenario=fz.Scenario(
        reference=30,
        params={"lead_speed": fz.recorded([20, 24, 35, 45], [80, 30, 30, 70])},
    ),
    units={
        "distance": "m",
        "speed": "km/h",
        "force": "%",
        "lead_speed": "km/h",
        "top_speed": "km/h",
        "engine": "m/s²",
        "grip": "m/s²",
    },
)
