"""A python-control transfer function or state-space system, as a controller of the error."""

from typing import Any

import control
import numpy as np

from fuzzyctl.control.linear_controller import LinearController
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.plant import Plant


def as_controller(system: Any, plant: Plant) -> LinearController:
    """A continuous one is sampled by Tustin's rule."""
    if not isinstance(system, control.LTI) or not system.issiso() or len(plant.inputs) > 1:
        raise FuzzyctlError(
            "a python-control controller must be linear, from one error to the plant's one input"
        )
    if len(system.zeros()) > len(system.poles()):
        raise FuzzyctlError("the controller has more zeros than poles; add a filter, or use fz.PID")
    if system.isctime(strict=True) and len(system.poles()):
        system = system.sample(plant.dt, "tustin")
    sampled, (name,) = control.ss(system), plant.inputs
    law = np.hstack([sampled.C, sampled.D, [[plant.rest[name]]]])
    unused = np.zeros((sampled.nstates, 2))
    return LinearController(
        ["error"],
        plant.limits,
        law=law,
        gain=-law[:, :-1],
        first=unused,
        update=np.hstack([sampled.A, sampled.B, unused]),
        dt=plant.dt if system.dt is True else system.dt or plant.dt,
    )
