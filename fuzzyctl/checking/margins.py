"""The poles and the stability margins of a sampled linear loop."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import matrix_balance, schur
from scipy.optimize import brentq

_NOTHING = 1e-8  # a pole or a loop gain that is only rounding
_ON_THE_CIRCLE = 1e-9


class Margins(NamedTuple):
    """The nearest to instability: a factor, degrees and seconds. Frequencies are in rad/s."""

    gain: float
    phase: float
    delay: float
    gain_frequency: float
    phase_frequency: float


class LinearLoop(NamedTuple):
    """x[k+1] = A x[k] + B u[k], closed by u = K x."""

    A: np.ndarray
    B: np.ndarray
    K: np.ndarray
    dt: float

    def poles(self) -> np.ndarray:
        """In z, the largest first. Those at zero, which are mere delays, are left out."""
        poles = np.linalg.eigvals(self.A + self.B @ self.K).astype(complex)
        return np.array(sorted(poles[abs(poles) > _NOTHING], key=abs, reverse=True))

    def stability(self) -> str:
        beyond = abs(self.poles()).max(initial=0) - 1
        if abs(beyond) < _ON_THE_CIRCLE:
            return "marginal"
        return "unstable" if beyond > 0 else "stable"

    def margins(self, column: int) -> Margins:
        """With the loop cut at one input, and closed at the others."""
        b, k = self.B[:, column], self.K[column]
        cut = self.A + np.delete(self.B, column, 1) @ np.delete(self.K, column, 0)
        balanced, scaling = matrix_balance(cut)
        triangle, basis = schur(balanced, output="complex")
        b, k = basis.conj().T @ np.linalg.solve(scaling, b), k @ scaling @ basis

        def loop_gain(angles: np.ndarray) -> np.ndarray:
            z, x = np.exp(1j * angles), np.zeros((len(b), len(angles)), complex)
            for i in reversed(range(len(b))):
                x[i] = (b[i] + triangle[i, i + 1 :] @ x[i + 1 :]) / (z - triangle[i, i])
            return -k @ x

        # A sharp resonance would slip between evenly spread angles, so they crowd round each pole.
        peaks = abs(np.angle([*np.diag(triangle), *self.poles()]))
        near = np.outer(peaks, 1 + np.outer([-1, 1], np.geomspace(1e-7, 0.1, 13)).ravel())
        grid = np.unique(
            [*np.geomspace(1e-7, np.pi, 2000), *np.linspace(0, np.pi, 2000), *near.flat]
        )
        grid = grid[(grid >= 1e-7) & (grid < np.pi)]
        with np.errstate(all="ignore"):
            real = np.array([0.0, *_roots(lambda x: loop_gain(x).imag, grid), np.pi])
            unit = _roots(lambda x: abs(loop_gain(x)) - 1, np.append(grid, np.pi))
            factors = -1 / loop_gain(real).real
        gains = [
            (g, x) for g, x in zip(factors, real, strict=True) if 100 * _NOTHING < g < 1 / _NOTHING
        ]
        phases = list(zip(np.angle(loop_gain(unit), deg=True) % 360 - 180, unit, strict=True))
        none = math.inf, math.nan
        gain, gain_angle = min(gains, key=lambda pair: abs(math.log(pair[0])), default=none)
        phase, phase_angle = min(phases, key=lambda pair: abs(pair[0]), default=none)
        delay = min((math.radians(p % 360) / x * self.dt for p, x in phases), default=math.inf)
        delay = delay if self.stability() != "unstable" else 0.0
        return Margins(
            *map(float, (gain, phase, delay, gain_angle / self.dt, phase_angle / self.dt))
        )


def _roots(function: Callable[[np.ndarray], np.ndarray], grid: np.ndarray) -> np.ndarray:
    def at(x: float) -> float:
        return function(np.array([x]))[0]

    brackets = [grid[i : i + 2] for i in np.flatnonzero(np.diff(function(grid) > 0))]
    return np.array([brentq(at, a, b, xtol=1e-16) for a, b in brackets if at(a) * at(b) <= 0])
