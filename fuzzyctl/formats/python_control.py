"""python-control's systems as plants, and models as its systems."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import Parameter, Signature
from itertools import product
from typing import Any

import control
import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation.linear import state_space
from fuzzyctl.simulation.plant import Plant

_DT = 0.01  # s, for a continuous system with no poles to go by
_LONGEST = 20_000  # samples in a default episode


def from_control(system: Any, **options: Any) -> Plant:
    """The options are `Plant`'s. `states`, `inputs` and `outputs` rename signals, in order."""
    if isinstance(system, control.TransferFunction):
        try:
            system = control.ss(system)
        except (ValueError, NotImplementedError) as error:
            raise FuzzyctlError(f"python-control found no state-space form: {error}") from None
    if not isinstance(system, control.NonlinearIOSystem) or not (system.nstates and system.ninputs):
        raise FuzzyctlError("a python-control system needs states and inputs to serve as a plant")
    discrete = system.isdtime(strict=True)
    if discrete and system.dt is not True and options.setdefault("dt", system.dt) != system.dt:
        raise FuzzyctlError(f"the system is discrete, so dt must be its own, {system.dt:g}")
    defaults = {"states": _names(system.state_labels), "inputs": _names(system.input_labels)}
    defaults["outputs"] = _names(system.output_labels or system.state_labels)
    for kind, names in defaults.items():
        if len(options.setdefault(kind, names)) != len(names):
            raise FuzzyctlError(f"the system has {len(names)} {kind}, so give as many names")
    if isinstance(system, control.StateSpace):
        options = ({"dt": 1.0} if discrete else _timing(system.poles())) | options
        return state_space(system.A, system.B, system.C, system.D, discrete=discrete, **options)
    return _nonlinear(system, discrete, {"dt": 1.0 if discrete else _DT} | options)


def to_control(model: Model, dt: float | None, name: str | None) -> Any:
    """A model with state gives a discrete system, whose zero state is a model just started."""
    step = model.start(dt)
    names = {"inputs": list(model.inputs), "outputs": list(model.outputs), "name": name}
    if not model.has_state:
        return control.nlsys(None, lambda t, x, u, params: step(*u), dt=dt, **names)
    memory = step.memory
    first = memory.copy()
    known = np.isfinite(first)  # a memory that starts as NaN shows as zero until it is set

    def output(t: float, x: np.ndarray, u: np.ndarray, params: Any) -> Any:
        memory[:] = np.where(known, first + x, np.where(np.any(x), x, first))
        return step(*u)

    def update(t: float, x: np.ndarray, u: np.ndarray, params: Any) -> np.ndarray:
        output(t, x, u, params)
        return memory - np.where(known, first, 0.0)

    return control.nlsys(update, output, states=len(first), dt=step.dt, **names)


def _names(labels: Sequence[str]) -> list[str]:
    """Names that a function can have as parameters: `x[0]` is `x1`, and a lone `u[0]` is `u`."""

    def number(match: re.Match[str]) -> str:
        return str(int(match[1]) + 1) if labels[1:] else ""

    return [re.sub(r"\W|^(?=\d)", "_", re.sub(r"\[(\d+)\]$", number, label)) for label in labels]


def _timing(poles: np.ndarray) -> dict[str, float]:
    """A round sample time that resolves the fastest pole, and time for the slowest to settle."""
    poles = poles[abs(poles) > 1e-9]
    if not len(poles):
        return {"dt": _DT}
    dt = 10.0 ** np.floor(np.log10(0.3 / abs(poles).max()))
    settling = 10 / np.maximum(abs(poles.real), 0.1 * abs(poles)).min()
    return {"dt": dt, "duration": dt * np.clip(round(settling / dt, -2), 500, _LONGEST)}


def _nonlinear(system: Any, discrete: bool, options: dict[str, Any]) -> Plant:
    options["params"] = params = system.params | options.get("params", {})
    joined = isinstance(system, control.InterconnectedSystem)  # its parts have their own params
    equations, read = (system.dynamics, system.output) if joined else (system.updfcn, system.outfcn)
    states, inputs = list(options["states"]), list(options["inputs"])
    if read is None:
        options["outputs"] = dict(zip(options["outputs"], states, strict=False))
    else:
        fed = inputs if _reads_inputs(read, len(states), len(inputs), params) else []
        options["outputs"] = {
            name: _output(read, position, states, fed, len(inputs), params)
            for position, name in enumerate(options["outputs"])
        }
    options["update" if discrete else "derivative"] = equations
    return Plant(**options)


def _reads_inputs(read: Callable[..., Any], states: int, inputs: int, params: Any) -> bool:
    """Large inputs show through a dead zone, and small ones where large ones overflow."""
    for level, value in product((0.5, -3.0, 100.0), (0.37, 1e6, -1e6)):
        x = level * np.linspace(0.6, 1.4, states)
        with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
            usual = read(abs(level), x, np.zeros(inputs), params)
            try:
                other = read(abs(level), x, np.full(inputs, value), params)
            except (ArithmeticError, ValueError):
                return True
            if not np.array_equal(usual, other, equal_nan=True):
                return True
    return False


def _output(
    read: Callable[..., Any],
    position: int,
    states: list[str],
    fed: list[str],
    inputs: int,
    params: dict[str, Any],
) -> Callable[..., Any]:
    """One output, as a function that names the time, states, inputs that feed it and parameters."""
    signals = ["time", *states, *fed]
    named = [name for name in params if name.isidentifier() and name not in signals]

    def output(time: float, **values: Any) -> Any:
        x = np.array([values.pop(name) for name in states])
        u = np.array([values.pop(name) for name in fed] or [0.0] * inputs)
        return np.ravel(read(time, x, u, params | values))[position]

    reads = [Parameter(name, Parameter.KEYWORD_ONLY) for name in (*signals, *named)]
    output.__signature__ = Signature(reads)  # type: ignore[attr-defined]
    return output
