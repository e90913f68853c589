"""A solid ball that rolls on a beam, which a motor turns about its middle.

A positive angle lowers the positive end.
"""

import math
from typing import Any

import fuzzyctl as fz

END = 0.5  # m to either side
ROLLING = 5 / 7  # of the acceleration of a sliding ball


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    position, velocity, angle, rate = x
    (torque,) = u
    mass, gravity = params["ball_mass"], params["gravity"]
    acceleration = ROLLING * (gravity * math.sin(angle) + position * rate**2)
    from_ball = mass * position * (gravity * math.cos(angle) - 2 * velocity * rate)
    spin = (torque + from_ball) / (params["beam_inertia"] + mass * position**2)
    return [velocity, acceleration, rate, spin]


def cost(error: float, velocity: float, angle: float, rate: float, torque: float) -> float:
    return 10 * error**2 + velocity**2 + 5 * angle**2 + 0.1 * rate**2 + 0.1 * torque**2


plant = fz.Plant(
    description="Roll a ball to a place on a tilting beam",
    derivative=derivative,
    states=["position", "velocity", "angle", "rate"],
    inputs={"torque": (-2, 2)},
    tracks=["position"],
    params={"ball_mass": 0.2, "beam_inertia": 0.02, "gravity": 9.8},
    dt=0.02,
    duration=12,
    ranges={"position": (-END, END), "velocity": (-1, 1), "angle": (-0.3, 0.3), "rate": (-2, 2)},
    uncertainty={"ball_mass": 0.2, "beam_inertia": 0.2},
    cost=cost,
    fails={"the ball rolled off": lambda position: abs(position) > END},
    scenario=fz.Scenario(reference=fz.recorded([0, 1, 6], [0, 0.3, -0.2], hold=True)),
    units={
        "position": "m",
        "velocity": "m/s",
        "angle": "rad",
        "rate": "rad/s",
        "torque": "N·m",
        "ball_mass": "kg",
        "beam_inertia": "kg·m²",
        "gravity": "m/s²",
    },
)
