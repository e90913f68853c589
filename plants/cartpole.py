"""A pole hinged on a cart: Gymnasium's CartPole-v1, with any force up to its ±10 N."""

import math
from typing import Any

import fuzzyctl as fz

TRACK = 2.4  # m to either side
FALLEN = math.radians(12)
DT = 0.02


def update(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    position, velocity, angle, rate = x
    (force,) = u
    length = params["half_length"]
    per_mass = 1 / (params["cart_mass"] + params["pole_mass"])
    share = params["pole_mass"] * per_mass
    sin, cos = math.sin(angle), math.cos(angle)

    push = force * per_mass + share * length * rate**2 * sin
    spin = (params["gravity"] * sin - push * cos) / (length * (4 / 3 - share * cos**2))
    acceleration = push - share * length * spin * cos
    return [
        position + DT * velocity,
        velocity + DT * acceleration,
        angle + DT * rate,
        rate + DT * spin,
    ]


def cost(position: float, velocity: float, angle: float, rate: float, force: float) -> float:
    return position**2 + 0.1 * velocity**2 + 10 * angle**2 + 0.1 * rate**2 + 0.001 * force**2


plant = fz.Plant(
    description="Balance a pole on a cart, and keep the cart on its track",
    update=update,
    states=["position", "velocity", "angle", "rate"],
    inputs={"force": (-10, 10)},
    params={"cart_mass": 1.0, "pole_mass": 0.1, "half_length": 0.5, "gravity": 9.8},
    dt=DT,
    duration=10,
    initial=dict.fromkeys(["position", "velocity", "angle", "rate"], (-0.05, 0.05)),
    ranges={
        "position": (-TRACK, TRACK),
        "velocity": (-2, 2),
        "angle": (-FALLEN, FALLEN),
        "rate": (-2, 2),
    },
    uncertainty={"cart_mass": 0.2, "pole_mass": 0.2, "half_length": 0.2},
    cost=cost,
    fails={
        "the pole fell past 12°": lambda angle: abs(angle) > FALLEN,
        "the cart left the track": lambda position: abs(position) > TRACK,
    },
    units={
        "position": "m",
        "velocity": "m/s",
        "angle": "rad",
        "rate": "rad/s",
        "force": "N",
        "cart_mass": "kg",
        "pole_mass": "kg",
        "half_length": "m",
        "gravity": "m/s²",
    },
)
