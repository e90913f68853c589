"""A room that loses heat outdoors, and a radiator at the end of a long pipe."""

from typing import Any

import fuzzyctl as fz

HOUR = 3600  # s


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    temperature, radiator = x
    (heater,) = u
    lost = params["leakage"] * (temperature - params["outside"])
    return [(radiator - lost) / params["capacity"], (heater - radiator) / params["lag"]]


def cost(error: float, heater: float, heater_previous: float) -> float:
    return error**2 + (heater - heater_previous) ** 2


plant = fz.Plant(
    description="Heat a room through a slow radiator, as the weather turns cold",
    derivative=derivative,
    states=["temperature", "radiator"],
    inputs={"heater": (0, 4)},
    outputs=["temperature"],
    params={"capacity": 600.0, "leakage": 0.1, "lag": 600.0, "outside": 5.0},
    dt=60,
    dead_time=180,
    duration=8 * HOUR,
    rest={"temperature": 16, "radiator": 1.1, "heater": 1.1},
    ranges={"temperature": (10, 30), "radiator": (0, 4)},
    uncertainty={"capacity": 0.2, "leakage": 0.2, "lag": 0.2},
    cost=cost,
    scenario=fz.Scenario(
        reference=fz.step(16, 21, at=HOUR / 2),
        params={"outside": fz.ramp(5, -5, start=4 * HOUR, end=4.5 * HOUR)},
    ),
    units={
        "temperature": "°C",
        "radiator": "kW",
        "heater": "kW",
        "capacity": "kJ/K",
        "leakage": "kW/K",
        "lag": "s",
        "outside": "°C",
    },
)
