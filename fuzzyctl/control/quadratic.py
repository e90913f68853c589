"""Where a plant's cost is least, and the quadratic form that the cost has around there."""

from itertools import product

import numpy as np
from scipy.optimize import minimize

from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.program import Program
from fuzzyctl.control.linearisation import Equations, Linearisation, spans
from fuzzyctl.control.operating_point import usual_references
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.scoring import Scoring
from fuzzyctl.simulation.wiring import DT, TIME

# Of a signal's span. Differences over it are exact for a quadratic, and give a corner a curvature.
_REACH = 0.02


class Cost:
    """The cost of one sample, as a function of all the signals that it might read."""

    def __init__(self, conditions: Conditions) -> None:
        self.plant = plant = conditions.plant
        self.references = usual_references(conditions)
        #: Each signal that can vary, and the plant's signal that gives it a scale.
        self.scaled_as = {name: name for name in plant.signals}
        self.scaled_as |= {f"{name}_previous": name for name in plant.inputs}
        self.scaled_as |= {
            f"{h}_{end}": h for h in self.references for end in ("error", "error_rate")
        }
        fixed = plant.params | {TIME: conditions.timeline.duration / 2, DT: plant.dt}
        for h, value in self.references.items():
            fixed |= {f"{h}_reference": value, f"{h}_next_reference": value}
            fixed[f"{h}_error_integral"] = 0.0
        scoring = Scoring(conditions)

        def formula(*values: Value) -> Value:
            with caught():
                signals = fixed | dict(zip(self.scaled_as, values, strict=True))
                return scoring.cost(signals, conditions.scales, True)

        self._program = Program(formula, len(self.scaled_as))

    def best_equilibrium(self, equations: Equations) -> Linearisation:
        """On the references if there are any, and otherwise where standing still costs least."""
        start = equations.equilibrium(self.references)
        if self.references:
            return equations.linearised(start)

        def cost(move: np.ndarray) -> float:
            signals = self._signals(equations.linearised(start + move * equations.scales))
            return self._program.run(1, signals[:, None]).item()

        def misses(move: np.ndarray) -> np.ndarray:
            return equations.misses(start + move * equations.scales, {})[0]

        found = minimize(
            cost,
            np.zeros_like(start),
            method="SLSQP",
            jac="3-point",
            bounds=(equations.bounds - start[:, None]) / equations.scales[:, None],
            constraints={"type": "eq", "fun": misses},
            tol=1e-14,
        )
        better = found.success and found.fun < cost(0 * start) - 1e-12
        return equations.linearised(start + better * found.x * equations.scales)

    def weights(self, linear: Linearisation) -> np.ndarray:
        """W, such that the cost grows by zᵀWz for the departures z = (x, the last u, u)."""
        plant, (order, inputs) = self.plant, linear.B.shape
        x, previous, u = np.split(np.eye(order + 2 * inputs), [order, order + inputs])
        A, B, _, _ = linear.sampled()
        if plant.direct:  # the cost reads the outputs once the command acts
            x[plant.order :] = linear.B[plant.order :] @ u
        rows = dict(zip([*plant.states, *plant.inputs], [*x, *u], strict=True))
        rows |= {f"{name}_previous": row for name, row in zip(plant.inputs, previous, strict=True)}
        for h, reading in zip(plant.outputs, linear.C, strict=True):
            rows |= {h: reading @ x, f"{h}_error": -reading @ x}
            rows[f"{h}_error_rate"] = reading @ (x - A @ x - B @ u) / plant.dt
        signals = np.array([rows[name] for name in self.scaled_as])
        return signals.T @ self._curvature(self._signals(linear)) @ signals

    def _signals(self, linear: Linearisation) -> np.ndarray:
        plant = self.plant
        names = [*plant.states, *plant.outputs, *plant.inputs]
        values = dict(zip(names, [*linear.x, *linear.y, *linear.u], strict=True))
        values |= {f"{name}_previous": values[name] for name in plant.inputs}
        return np.array([values.get(name, 0.0) for name in self.scaled_as])

    def _curvature(self, centre: np.ndarray) -> np.ndarray:
        """Half the Hessian, less any direction in which the cost curves down."""
        reach = _REACH * spans(self.plant, list(self.scaled_as.values()))
        steps, size = np.diag(reach), len(centre)
        form = np.zeros((size, size))
        for one, other in product((1, -1), repeat=2):
            points = (centre + one * steps[:, None] + other * steps).reshape(-1, size)
            form += one * other / 8 * self._program.run(size**2, points.T).reshape(size, size)
        if not np.isfinite(form).all():
            raise FuzzyctlError("the cost is not a finite number near the plant's equilibrium")
        sizes, directions = np.linalg.eigh(form)
        if sizes[-1] <= 0:
            raise FuzzyctlError(
                f"LQR needs a cost that grows away from the equilibrium of {self.plant.name}; "
                "give one, as in cost=lambda x, u: x**2 + 0.1 * u**2, or a reference"
            )
        return (directions * np.maximum(sizes, 0)) @ directions.T / np.outer(reach, reach)
