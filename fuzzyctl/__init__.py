"""Fuzzy-logic control and simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fuzzyctl.api import check as check
from fuzzyctl.api import design as design
from fuzzyctl.api import distil as distil
from fuzzyctl.api import linearise as linearise
from fuzzyctl.api import load as load
from fuzzyctl.api import load_plant as load_plant
from fuzzyctl.api import parse as parse
from fuzzyctl.api import simulate as simulate
from fuzzyctl.api import to_control as to_control
from fuzzyctl.api import to_gymnasium as to_gymnasium
from fuzzyctl.api import tune as tune
from fuzzyctl.errors import FuzzyctlError as FuzzyctlError
from fuzzyctl.errors import FuzzyctlWarning as FuzzyctlWarning

if TYPE_CHECKING:
    from fuzzyctl.comparing import compare as compare
    from fuzzyctl.control.pid import PID as PID
    from fuzzyctl.learn.identification.identify import identify as identify
    from fuzzyctl.model import Model as Model
    from fuzzyctl.simulation.linear import state_space as state_space
    from fuzzyctl.simulation.linear import transfer_function as transfer_function
    from fuzzyctl.simulation.network import Clock as Clock
    from fuzzyctl.simulation.network import Load as Load
    from fuzzyctl.simulation.network import Network as Network
    from fuzzyctl.simulation.plant import Plant as Plant
    from fuzzyctl.simulation.profiles import ramp as ramp
    from fuzzyctl.simulation.profiles import random_steps as random_steps
    from fuzzyctl.simulation.profiles import recorded as recorded
    from fuzzyctl.simulation.profiles import sine as sine
    from fuzzyctl.simulation.profiles import square as square
    from fuzzyctl.simulation.profiles import step as step
    from fuzzyctl.simulation.run import Run as Run
    from fuzzyctl.simulation.scenario import Scenario as Scenario

# Each of these is imported when it is first used, so that a command starts quickly.
_MODULES = {
    "comparing": ("compare",),
    "control.pid": ("PID",),
    "learn.identification.identify": ("identify",),
    "model": ("Model",),
    "simulation.linear": ("state_space", "transfer_function"),
    "simulation.network": ("Clock", "Load", "Network"),
    "simulation.plant": ("Plant",),
    "simulation.profiles": ("ramp", "random_steps", "recorded", "sine", "square", "step"),
    "simulation.run": ("Run",),
    "simulation.scenario": ("Scenario",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = ["FuzzyctlError", "FuzzyctlWarning", "design", "load", "load_plant", "parse", "simulate"]
__all__.extend(["check", "distil", "linearise", "to_control", "to_gymnasium", "tune", *_HOMES])


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fuzzyctl' has no attribute '{name}'")
    return getattr(import_module(f"fuzzyctl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
