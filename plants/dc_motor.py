"""A permanent-magnet DC motor that drives a load."""

from typing import Any

import fuzzyctl as fz


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    speed, current = x
    (voltage,) = u
    torque = params["motor_constant"] * current - params["friction"] * speed - params["load"]
    drop = params["resistance"] * current + params["motor_constant"] * speed
    return [torque / params["inertia"], (voltage - drop) / params["inductance"]]


def cost(error: float, voltage: float, voltage_previous: float) -> float:
    return (error / 100) ** 2 + ((voltage - voltage_previous) / 24) ** 2


plant = fz.Plant(
    description="Hold the speed of a DC motor as its load changes",
    derivative=derivative,
    states=["speed", "current"],
    inputs={"voltage": (-24, 24)},
    tracks=["speed"],
    params={
        "resistance": 1.0,
        "inductance": 0.02,
        "motor_constant": 0.1,
        "inertia": 0.002,
        "friction": 0.0005,
        "load": 0.0,
    },
    dt=0.005,
    duration=3,
    ranges={"speed": (-230, 230), "current": (-24, 24)},
    uncertainty={"resistance": 0.2, "inertia": 0.3, "friction": 0.5},
    cost=cost,
    scenario=fz.Scenario(
        reference=fz.recorded([0, 0.1, 2], [0, 100, 50], hold=True),
        params={"load": fz.step(0, 0.5, at=1)},
    ),
    units={
        "speed": "rad/s",
        "current": "A",
        "voltage": "V",
        "resistance": "Ω",
        "inductance": "H",
        "motor_constant": "N·m/A",
        "inertia": "kg·m²",
        "friction": "N·m·s",
        "load": "N·m",
    },
)
