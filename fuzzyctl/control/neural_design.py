"""Designs the schemes of neural control: excite the plant, fit networks, and let them adapt."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from fuzzyctl.control.experiment import MOST_ORDER, Experiment, Rows, Structure, zeros
from fuzzyctl.control.neural import SCHEMES, NeuralController
from fuzzyctl.control.operating_point import with_references
from fuzzyctl.control.parts import Lags, Part
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.learn.adaline import Adaline
from fuzzyctl.learn.data import rms
from fuzzyctl.learn.estimator import Regressor
from fuzzyctl.learn.fuzzy.features import as_network
from fuzzyctl.learn.fuzzy.regressor import FuzzyRegressor
from fuzzyctl.learn.mlp import MLP
from fuzzyctl.learn.online import RLS
from fuzzyctl.learn.rbf import RBF
from fuzzyctl.learn.svm import SupportVectorRegressor
from fuzzyctl.neural.network import Network
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.runner import run_episodes
from fuzzyctl.simulation.scenario import Scenario

#: An estimator of each family, for a seed.
FAMILIES: dict[str, Callable[[int], Regressor]] = {
    "adaline": lambda seed: Adaline(),
    "fuzzy": lambda seed: FuzzyRegressor(16, random_state=seed),
    "mlp": lambda seed: MLP((20,), random_state=seed),
    "rbf": lambda seed: RBF(64, tune=True, random_state=seed),
    "svr": lambda seed: SupportVectorRegressor(random_state=seed),
}
_LIKELY_CHANGE = 0.25  # of a plant, in deviations of what a network predicts
_MOST_VARIANCE = 300  # the variance of a network's first output, in units of that of one sample
_STABLE = 0.9999  # the largest zero that counts as inside the unit circle
_RINGING = 0.3  # the size of a negative zero whose ringing does not die at once
_HOLDBACK = 1 / 6
_NO_LIMIT = 1e30
_POLES = (0.0, 0.6, 0.85, 0.95, 0.98, 0.99)
_TRIAL = 2**40  # the number of an episode that no user will be scored on


def design_scheme(
    scheme: str,
    plant: Plant,
    scenario: Scenario,
    seed: int,
    *,
    model: str | Regressor | None = None,
    inverse_model: str | Regressor | None = None,
    order: int | None = None,
    samples: int = 1000,
    pole: float | None = None,
    adapt: bool = True,
    forgetting: float = 0.96,
) -> NeuralController:
    """model: a family, or an estimator such as `RBF(39)`. By default adaline or MLP, as fits.
    inverse_model: the same for the inverse network, if it is to differ.
    order: how many past outputs the networks read. By default validation chooses.
    samples: the most that the networks are first fitted to.
    pole: the share of an error to leave for the next sample. By default the cost chooses.
    adapt, forgetting: whether the last weights go on learning, and the λ of their RLS.
    """
    RLS(checks.number(forgetting, "forgetting"))
    if pole is not None and checks.not_negative(pole, "pole") >= 1:
        raise FuzzyctlError(f"pole must be below 1, not {pole}")
    if inverse_model is not None and "inverse" not in SCHEMES[scheme]:
        raise FuzzyctlError(f"'{scheme}' has no inverse network; 'backthrough2' has one")
    if order is not None and checks.whole(order, "order", 1) > MOST_ORDER:
        raise FuzzyctlError(f"order must be at most {MOST_ORDER}, not {order}")
    experiment = Experiment(plant, scenario, seed)
    y, u, structure = experiment.y, experiment.u, experiment.structure()
    _require_stable_inverse(structure, scheme, plant)
    lags = Lags(int(order or structure.order), experiment.horizon)
    rows = experiment.rows(lags, most=checks.whole(samples, "samples", 20))

    parts = {}
    for role in SCHEMES[scheme]:
        # A controller cannot carry the plant, so its Jacobian is that of a fit to its true outputs.
        is_plant = (scheme, role) == ("specialised", "forward")
        given = experiment.rows(lags, exact=True, most=samples) if is_plant else rows
        family = (inverse_model if role == "inverse" else None) or model or structure.family
        part = _fitted(_estimator(family, seed), role, given, lags.names(y, u), forgetting)
        parts[role] = Part(part.network) if is_plant or scheme == "inverse" else part
    if u not in plant.ranges and not all(part.is_linear for part in parts.values()):
        raise FuzzyctlError(f"a nonlinear model needs limits for the input '{u}' of {plant.name}")

    low, high = plant.ranges.get(u) or np.clip(plant.limits[u], -_NO_LIMIT, _NO_LIMIT).tolist()
    controller = NeuralController(
        parts,
        scheme=scheme,
        inputs=(y, f"{y}_next_reference"),
        output=u,
        lags=lags,
        limits=(low, high),
        rest=plant.rest[u],
        gain=float(Adaline().fit(rows.causes, rows.change).coef_[-1]),
        span=(float(rows.situations[:, 0].min()), float(rows.situations[:, 0].max())),
    )
    if pole is None:
        variants = _variants(controller, structure, Conditions(plant, scenario))
        controller = _fastest_cheap(variants, plant, scenario, seed)
    else:
        controller = controller.replace(pole=float(pole))
    return controller if adapt else controller.frozen()


def _variants(
    controller: NeuralController, structure: Structure, conditions: Conditions
) -> list[NeuralController]:
    """The settings that are worth a trial, with those that are preferred first."""
    leftmost = float(np.median([min(each.real, default=0) for each in zeros(structure)]))
    rings = -leftmost > _RINGING
    # Noise can take a fitted zero from near -1 to beyond it, where exact solutions diverge.
    noisy = any([*conditions.noise.values(), *conditions.quantisation.values()])
    risky = rings and noisy and controller.scheme.startswith("backthrough")
    unlimited = controller.outputs[0] not in conditions.plant.ranges
    return [
        controller.replace(pole=pole, blend=blend, eases=eases, holdback=holdback)
        for holdback in ([_HOLDBACK, 0.0] if risky else [0.0])
        for eases in ([False, True] if unlimited else [False])
        for pole in _POLES
        for blend in ([0.0, -leftmost] if rings else [0.0])
    ]


def _fastest_cheap(
    choices: list[NeuralController], plant: Plant, scenario: Scenario, seed: int
) -> NeuralController:
    """The first whose cost is near the least. Deadbeat control can saturate and overshoot."""
    scenario = with_references(plant, scenario)
    loops = [ClosedLoop(plant, each, scenario) for each in choices]
    costs = np.array([np.mean(run_episodes(x, None, seed, False, _TRIAL).cost) for x in loops])
    return choices[np.argmax(costs <= costs.min() + 0.25 * abs(costs.min()))]


def _estimator(family: Any, seed: int) -> Regressor:
    if isinstance(family, Regressor):
        return clone(family)
    if not isinstance(family, str) or family.lower() not in FAMILIES:
        raise FuzzyctlError(f"unknown model {family!r:.60}; {hint(str(family), FAMILIES)}")
    return FAMILIES[family.lower()](seed % 2**32)


def _fitted(
    estimator: Regressor, role: str, rows: Rows, names: list[str], forgetting: float
) -> Part:
    """The noisier the samples were, the less each new one may move the weights."""
    *situation, u, change = names
    given, target = (u, change) if role == "forward" else (change, u)
    signals = {u: rows.u, change: rows.change}
    X, targets = np.column_stack([rows.situations, signals[given]]), signals[target]
    fitted = estimator.fit(X, targets, inputs=[*situation, given], outputs=[target]).model_
    network = as_network(fitted) if isinstance(fitted, FuzzyModel) else fitted
    assert isinstance(network, Network)
    noise = rms(network.predict(X) - targets) / (_LIKELY_CHANGE * targets.std())
    variance = 1 / (1 / _MOST_VARIANCE + noise**2)
    energy = (network.design(X) ** 2).sum(axis=1).mean()
    return Part(network, RLS(forgetting, float(variance / energy)))


def _require_stable_inverse(structure: Structure, scheme: str, plant: Plant) -> None:
    if (zero := np.median([max(abs(each), default=0) for each in zeros(structure)])) > _STABLE:
        raise FuzzyctlError(
            f"'{scheme}' inverts the plant, but the inverse of {plant.name} is unstable: at "
            f"dt = {plant.dt:g} it has a zero of size {zero:.3g}, not inside the unit circle, so "
            "the input would never settle. Use 'pid' or 'lqr', or try a longer dt"
        )
