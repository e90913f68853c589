"""A car that only goes forward, seen from the middle of its lane. Left is positive.

`offset` and `heading` are measured from the lane, whose `curvature` the driver cannot see.
"""

import math
from typing import Any

import fuzzyctl as fz

VERGE = 2.0  # m to either side
RADIUS = 20.0  # m, of the corner
SPEED = 8.0  # m/s
QUARTER_TURN = math.pi / 2 * RADIUS / SPEED  # s


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    offset, heading, wheels = x
    (steering,) = u
    speed, curvature = params["speed"], params["curvature"]
    lane_turns = curvature * speed * math.cos(heading) / (1 - curvature * offset)
    car_turns = speed * math.tan(wheels) / params["wheelbase"]
    return [speed * math.sin(heading), car_turns - lane_turns, (steering - wheels) / params["lag"]]


def cost(error: float, heading: float, steering: float, steering_previous: float) -> float:
    return error**2 + 10 * heading**2 + 20 * (steering - steering_previous) ** 2


plant = fz.Plant(
    description="Steer a car into its lane, and round a corner",
    derivative=derivative,
    states=["offset", "heading", "wheels"],
    inputs={"steering": (-0.5, 0.5)},
    outputs=["offset", "heading"],
    tracks=["offset"],
    params={"speed": SPEED, "wheelbase": 2.7, "lag": 0.1, "curvature": 0.0},
    dt=0.05,
    duration=15,
    initial={"offset": (-1, 1), "heading": (-0.1, 0.1)},
    ranges={"offset": (-VERGE, VERGE), "heading": (-0.5, 0.5), "wheels": (-0.5, 0.5)},
    uncertainty={"speed": 0.2, "lag": 0.3},
    cost=cost,
    fails={"the car left the road": lambda offset: abs(offset) > VERGE},
    scenario=fz.Scenario(
        reference=0,
        params={"curvature": fz.recorded([0, 5, 5 + QUARTER_TURN], [0, 1 / RADIUS, 0], hold=True)},
    ),
    units={
        "offset": "m",
        "heading": "rad",
        "wheels": "rad",
        "steering": "rad",
        "speed": "m/s",
        "wheelbase": "m",
        "lag": "s",
        "curvature": "1/m",
    },
)
