"""A heated block that cools to the air around it. Change it into your own plant."""

from typing import Any

import fuzzyctl as fz


def derivative(t: float, x: Any, u: Any, params: dict[str, float]) -> list[float]:
    """How fast each state changes. `x` and `u` are in the order of `states` and `inputs`.

    Write plain Python: `if`, `math` and NumPy all compile to machine code.
    """
    (temperature,) = x
    (power,) = u
    loss = params["conductance"] * (temperature - params["ambient"])
    return [(power - loss) / params["capacity"]]


plant = fz.Plant(
    derivative=derivative,  # or update=..., a function that gives the next state
    states=["temperature"],
    inputs={"power": (0, 100)},  # each with the limits of its actuator
    params={"capacity": 20.0, "conductance": 1.0, "ambient": 20.0},
    dt=0.1,  # seconds between the controller's samples
    duration=60,
    initial={"temperature": (18, 22)},  # a number, or a range from which each episode draws
    ranges={"temperature": (0, 100)},  # where it usually is
    tracks=["temperature"],  # controllers can read `error`, `error_rate` and `reference`
    scenario=fz.Scenario(reference={"temperature": fz.step(20, 60, at=5)}),
    fails={"the block overheated": lambda temperature: temperature > 100},
    units={"temperature": "°C", "power": "W"},
)
