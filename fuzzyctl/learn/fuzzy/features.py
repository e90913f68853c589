"""A rule base as a network, whose last weights are its conclusions and so can adapt on line."""

from dataclasses import replace
from functools import reduce

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, buffer_of, load
from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import exp, maximum
from fuzzyctl.errors import FuzzyctlError, NoRuleFires
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.premises import Degrees, LogDegrees
from fuzzyctl.fuzzy.rulebase import Inference, Rule
from fuzzyctl.fuzzy.shapes import Polyline
from fuzzyctl.learn.fuzzy.from_network import conclusions
from fuzzyctl.neural.network import Hidden, Network
from fuzzyctl.neural.scaling import Scaling

_NEEDS = "for its output to be linear in its conclusions, a rule base must"


class RuleStrengths(Hidden):
    """The rules' strengths, which sum to 1; if `linear`, then those times each scaled input."""

    def __init__(self, model: FuzzyModel, linear: bool) -> None:
        self.model, self.linear = model, linear
        self.scaling = Scaling.of_ranges(model.ranges[name] for name in model.inputs)

    def feature_count(self, inputs: int) -> int:
        return len(self.model.rules) * (1 + self.linear * inputs)

    def parameter_count(self, inputs: int) -> int:
        return 0

    @property
    def offsets(self) -> slice:
        return slice(len(self.model.rules))

    def features(self, x: Buffer, parameters: Buffer, start: int) -> Buffer:
        scaled = [load(x, i) for i in range(len(self.model.inputs))]
        own = zip(self.model.inputs, scaled, *(part.tolist() for part in self.scaling), strict=True)
        strengths = self._strengths({name: middle + z * spread for name, z, middle, spread in own})
        total = sum(strengths)
        require(total > 0, "no rule fires", NoRuleFires)
        shares = [strength * (1 / total) for strength in strengths]
        return buffer_of(shares + [share * z for z in scaled * self.linear for share in shares])

    def _strengths(self, inputs: dict[str, Value]) -> list[Value]:
        engine = self.model.engine
        shapes = [shape for terms in engine.sets.values() for shape in terms.values()]
        kind = Degrees if all(isinstance(shape, Polyline) for shape in shapes) else LogDegrees
        degrees = kind(engine.sets, engine.point(inputs, list(inputs)), engine.base.inference)
        found = [degrees.of_premise(rule.premise) for rule in engine.base.rules]
        if kind is LogDegrees:  # relative to the strongest, so that they cannot all underflow
            greatest = reduce(maximum, found)
            found = [exp(logarithm - greatest) for logarithm in found]
        return [strength * weight for strength, weight in zip(found, engine.weights, strict=True)]


def as_network(model: FuzzyModel) -> Network:
    """The same function, but for the clipping of outputs to their ranges."""
    inference = replace(model.base.inference, conjunction="product")
    plain = replace(inference, disjunction="probabilistic_sum") == Inference()
    if model.inner or model.has_state or model.engine.special or not plain:
        raise FuzzyctlError(f"{_NEEDS} be additive, with no signals, state or rule blocks")
    planes = np.array([[_plane(model, rule, y) for rule in model.rules] for y in model.outputs])
    hidden = RuleStrengths(model, linear=bool(planes[..., 1:].any()))
    weights = planes.transpose(0, 2, 1)[:, : None if hidden.linear else 1]
    names = model.inputs, model.outputs
    return Network(hidden, *names, weights.ravel(), hidden.scaling, model.ranges)


def as_rules(network: Network) -> FuzzyModel:
    """The rule base that a network came from, with the network's weights as its conclusions."""
    if not isinstance(network.hidden, RuleStrengths):
        raise FuzzyctlError("this network was not made from a rule base")
    base = network.hidden.model.base
    rules = [
        replace(rule, conclusions=conclusions(network, unit, len(base.rules)))
        for unit, rule in enumerate(base.rules)
    ]
    return FuzzyModel(replace(base, rules=tuple(rules)))


def _plane(model: FuzzyModel, rule: Rule, output: str) -> np.ndarray:
    """A conclusion's value in the middle of the inputs, and its rise from there to each end."""
    terms = {t.name: t.arguments[0] for t in model.base.variable[output].terms if not t.shape}
    stated = [c.value for c in rule.conclusions if c.variable == output]
    formulas = [terms.get(value) if isinstance(value, str) else value for value in stated]
    if len(formulas) != 1 or formulas[0] is None:
        raise FuzzyctlError(f"{_NEEDS} give each output a number or a formula, unlike: {rule}")
    count = len(model.inputs)
    checks = np.random.default_rng(0).uniform(-1, 1, (16, count))
    probes = np.vstack([np.zeros(count), np.eye(count), checks])
    columns = Scaling.of_ranges(model.ranges[name] for name in model.inputs).undo(probes).T
    point = model.engine.constants | dict(zip(model.inputs, columns, strict=True))
    values = evaluate(formulas[0], point) + np.zeros(len(probes))
    rises = values[1 : count + 1] - values[0]
    if not np.allclose(values, values[0] + probes @ rises, atol=1e-9 * abs(values).max()):
        raise FuzzyctlError(f"{_NEEDS} have formulas that are linear in the inputs, unlike: {rule}")
    return np.append(values[0], rises)
