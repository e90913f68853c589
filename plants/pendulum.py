"""A rod on a motor too weak to lift it directly: Gymnasium's Pendulum-v1. Upright is angle 0."""

import math
from typing import Any

import fuzzyctl as fz

DT = 0.05
TOP_SPEED = 8.0  # rad/s


def update(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    angle, rate = x
    (torque,) = u
    mass, length = params["mass"], params["length"]
    spin = 3 * params["gravity"] / (2 * length) * math.sin(angle) + 3 / (mass * length**2) * torque
    rate = min(max(rate + DT * spin, -TOP_SPEED), TOP_SPEED)
    return [angle + DT * rate, rate]


def wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


plant = fz.Plant(
    description="Swing a pendulum up, and keep it there",
    update=update,
    states=["angle", "rate"],
    inputs={"torque": (-2, 2)},
    outputs={"angle": wrapped, "rate": "rate"},
    params={"mass": 1.0, "length": 1.0, "gravity": 10.0},
    dt=DT,
    duration=10,
    initial={"angle": (-math.pi, math.pi), "rate": (-1, 1)},
    ranges={"angle": (-math.pi, math.pi), "rate": (-TOP_SPEED, TOP_SPEED)},
    uncertainty={"mass": 0.2, "length": 0.1},
    cost=lambda angle, rate, torque: angle**2 + 0.1 * rate**2 + 0.001 * torque**2,
    units={
        "angle": "rad",
        "rate": "rad/s",
        "torque": "N·m",
        "mass": "kg",
        "length": "m",
        "gravity": "m/s²",
    },
)
