"""The rule base to write for a model, in a format that holds only rules."""

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import RuleBase
from fuzzyctl.learn.fuzzy.from_network import rule_base
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial


def as_rule_base(model: Model) -> RuleBase:
    match model:
        case FuzzyModel():
            return model.base
        case Network(hidden=Radial(basis="gaussian", normalised=True, bias=False)):
            return rule_base(model)
    raise FuzzyctlError(
        "this model has no rules; save it as .json. "
        "Of networks, only a normalised Gaussian RBF is also a rule base"
    )
