"""A plant's equilibria, and the linear model that holds near one."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from fuzzyctl.compiler.derivatives import NotDifferentiable, jacobian
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.program import Program
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.actuators import Pieces
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.dynamics import Dynamics
from fuzzyctl.simulation.linear import zero_order_hold
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.wiring import DT, TIME

_NUDGE = 1e-6  # of a signal's span, for finite differences
_AT_REST = 1e-8  # the most that an equilibrium may miss by, as a share of each span


def spans(plant: Plant, names: Sequence[str]) -> np.ndarray:
    """The width of each signal's usual range."""
    return np.array([np.ptp(plant.usual_range(name)) or 1.0 for name in names])


class Differentiated:
    """A formula's values and Jacobian: exact, or by central differences if it calls Python."""

    def __init__(self, formula: Callable[..., Sequence[Value]], scales: np.ndarray) -> None:
        def with_slopes(*point: Value) -> list[Sequence[Value]]:
            with caught():
                values = formula(*point)
            return [values, jacobian(values, list(point)) if self.exact else []]

        self.exact, self._nudges = True, _NUDGE * scales
        try:
            self._program = Program(with_slopes, len(scales))
        except NotDifferentiable:
            self.exact = False
            self._program = Program(with_slopes, len(scales))

    def __call__(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = len(point)
        if self.exact:
            results = self._program.run(1, point[:, None])[:, 0]
            values, slopes = np.split(results, [len(results) // (1 + size)])
            return values, slopes.reshape(-1, size)
        steps = np.diag(self._nudges)
        points = point[:, None] + np.hstack([np.zeros((size, 1)), steps, -steps])
        values, above, below = np.split(self._program.run(1 + 2 * size, points), [1, 1 + size], 1)
        return values[:, 0], (above - below) / (2 * self._nudges)


class Sampled(NamedTuple):
    """x[k+1] = A x[k] + B u[k − delay] + B_late u[k − delay − 1]."""

    A: np.ndarray
    B: np.ndarray
    B_late: np.ndarray
    delay: int


class Linearisation(NamedTuple):
    """In departures from `x`, `u` and `y`: dx/dt, or else the next x, is Ax + Bu; y is Cx + Du.

    `Equations` keeps D at zero, and has the plant's held inputs among the states instead. Their
    rows of A and B give their next values.
    """

    plant: Plant
    x: np.ndarray
    u: np.ndarray
    y: np.ndarray
    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    D: np.ndarray

    def sampled(self, delay: float = 0.0) -> Sampled:
        """The exact model from sample to sample, if inputs act `delay` samples late."""
        order = self.plant.order
        A, B, held = self.A[:order, :order], self.B[:order], self.B[order:]
        late, samples = 0 * B, math.ceil(delay)
        if self.plant.continuous:
            _, early = zero_order_hold(A, B, self.plant.dt * (1 - delay % 1))
            A, whole = zero_order_hold(A, B, self.plant.dt)
            if not np.isfinite(A).all():
                raise FuzzyctlError(f"{self.plant.name} blows up within a sample; use a shorter dt")
            B, late, samples = early, whole - early, math.floor(delay)
        elif samples and len(held):  # a delayed input is measured a sample before the state moves
            B, late, samples = late, B, samples - 1
        B, late = np.vstack([B, held]), np.vstack([late, 0 * held])
        return Sampled(np.pad(A, (0, len(held))), B, late, samples)

    def response(self, frequencies: np.ndarray, delay: float = 0.0) -> np.ndarray:
        """The sampled plant's complex gain, as (frequency in rad/s, output, input)."""
        A, B, late, whole = self.sampled(delay)
        z = np.exp(1j * frequencies * self.plant.dt)[:, None, None]
        through_states = self.C @ np.linalg.solve(z * np.eye(len(A)) - A, B + late / z) / z**whole
        return through_states + self.D / z ** max(whole + self.plant.continuous, 1)


class Equations:
    """A plant's equations and outputs at time 0, as a function of one point: x, and then u."""

    def __init__(self, plant: Plant) -> None:
        if plant.reset:
            raise FuzzyctlError(f"{plant.name} hides its state, so it cannot be linearised")
        self.plant, self.order = plant, len(plant.states)
        self.names = [*plant.states, *plant.inputs]
        self.scales = spans(plant, self.names)
        self.bounds = np.array([plant.limits.get(n, (-np.inf, np.inf)) for n in self.names])
        # Taken as an update, a derivative comes back as it is. At rest the integrator would cross
        # a sample in one step, whose slopes are too rough.
        bare = plant.replace(update=plant.equations, derivative=None, dead_time=0, scenario=None)
        self._dynamics = Dynamics(Conditions(bare, Scenario()))
        self._evaluate = Differentiated(self._formula, self.scales)

    def linearised(self, point: np.ndarray) -> Linearisation:
        values, slopes = self._evaluate(point)
        if not np.isfinite(slopes).all():
            raise FuzzyctlError(f"{self.plant.name} has no finite slope at {self.describe(point)}")
        n = self.order
        x, u = np.split(point, [n])
        A, B, C, D = slopes[:n, :n], slopes[:n, n:], slopes[n:, :n], slopes[n:, n:]
        return Linearisation(self.plant, x, u, values[n:], A, B, C, D)

    def misses(self, point: np.ndarray, targets: Mapping[str, float]) -> tuple[np.ndarray, ...]:
        """How far the states move in a sample, and signals are from their targets, as shares of
        their spans; and the Jacobian of that."""
        plant, n, identity = self.plant, self.order, np.eye(len(point))
        table = np.column_stack(self._evaluate(point))
        own = np.column_stack([point, identity])
        moves = table[:n] - own[:n]
        if plant.continuous:
            moves[: plant.order] = table[: plant.order] * plant.dt
        rows = dict(zip([*self.names, *plant.outputs], [*own, *table[n:]], strict=True))
        misses = np.array([*moves, *[rows[name] for name in targets]])
        misses[n:, 0] -= list(targets.values())
        misses /= spans(plant, [*plant.states, *targets])[:, None]
        return misses[:, 0], misses[:, 1:]

    def equilibrium(self, targets: Mapping[str, float]) -> np.ndarray:
        """A point where the plant stands still, and signals have these values, near its rest."""
        rest = np.array([targets.get(name, self.plant.rest[name]) for name in self.names])
        middle = np.mean([self.plant.usual_range(name) for name in self.names], axis=1)
        for start in (rest, middle, middle + self.scales / 7):
            point = self._settle(np.clip(start, *self.bounds.T), targets)
            if abs(self.misses(point, targets)[0]).max() < _AT_REST:
                return point
        wanted = "".join(f", with {name} = {value:.4g}" for name, value in targets.items())
        raise FuzzyctlError(
            f"found no point where {self.plant.name} stands still within its limits{wanted}"
        )

    def describe(self, point: np.ndarray) -> str:
        shown = np.where(abs(point) < _AT_REST * self.scales, 0.0, point)
        return ", ".join(f"{name} = {x:.4g}" for name, x in zip(self.names, shown, strict=True))

    def _settle(self, start: np.ndarray, targets: Mapping[str, float]) -> np.ndarray:
        misses, slopes = self.misses(start, targets)
        if not np.isfinite(slopes).all() or not abs(misses).max() > 1e-14:
            return start
        # Each equation counts alike, since a state with no stated range may be of any size.
        sizes = abs(slopes * self.scales).max(axis=1)
        sizes[sizes < 1e-14] = 1.0
        return least_squares(
            lambda point: self.misses(point, targets)[0] / sizes,
            start,
            lambda x: np.nan_to_num(
                self.misses(x, targets)[1] / sizes[:, None], posinf=0, neginf=0
            ),
            bounds=self.bounds.T,
            method="dogbox",
            x_scale=self.scales,
            xtol=1e-14,
            ftol=1e-14,
            gtol=None,
        ).x

    def _formula(self, *point: Value) -> list[Value]:
        dynamics, plant = self._dynamics, self.plant
        x, u = point[: self.order], point[self.order :]
        known = {TIME: 0.0, DT: plant.dt} | dict(zip(plant.states, x, strict=True))
        known |= {f"{name}_previous": plant.rest[name] for name in plant.inputs}
        result = dynamics.advance(dynamics.start(x), 0.0, Pieces.constant(u), [])
        return [*result.x, *dynamics.outputs(known).values()]


def linearise(plant: Plant, /, **targets: float) -> Linearisation:
    """The linear model at the equilibrium where signals have these values: `level=1.2`."""
    equations = Equations(plant)
    targets = checks.by_name(targets, "linearise", "signal", plant.signals, checks.number)
    _, x, u, y, A, B, C, _ = equations.linearised(equations.equilibrium(targets))
    n = plant.order
    return Linearisation(plant, x[:n], u, y, A[:n, :n], B[:n], C[:, :n], C[:, n:] @ B[n:])
