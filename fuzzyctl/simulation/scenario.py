"""What happens to a plant in an episode, as a user describes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.network import Network

NAMED_COSTS = ("iae", "ise", "itae")
#: The fields of `Scenario` whose values are profiles.
PROFILED = ("reference", "disturbance", "params")


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario:
    """Whatever is left out comes from the plant's default scenario.

    A profile is a number, a function of time such as `step(...)`, or an array by sample. Where
    only one name is possible, a value may stand in place of {name: value}.

    duration: in seconds.
    initial: state -> a number, a tuple (low, high) to draw from, or an array by episode.
        States that it does not name start at rest.
    reference: output -> profile.
    disturbance: input, output or parameter -> a profile that adds to it.
    params: parameter -> a profile that takes its place.
    uncertainty: True to draw the plant's uncertain parameters for each episode, or else
        parameter -> a share (0.1 is ±10%) or a range.
    noise: output -> the standard deviation of its measurement.
    quantisation: output -> the resolution of its measurement.
    rate_limit: input -> the most that it can change in a second.
    delay: seconds from a measurement until its command reaches the actuator.
    jitter: each command is later still, by a uniform draw of up to this many seconds.
    dropout: the probability that a command is lost.
    network: clocks, a shared bus and other events, played by SimPy.
    cost: in place of the plant's.
    """

    duration: float | None = None
    initial: Mapping[str, Any] | None = None
    reference: Any = None
    disturbance: Mapping[str, Any] | None = None
    params: Mapping[str, Any] | None = None
    uncertainty: bool | Mapping[str, Any] | None = None
    noise: Mapping[str, float] | float | None = None
    quantisation: Mapping[str, float] | float | None = None
    rate_limit: Mapping[str, float] | float | None = None
    delay: float | None = None
    jitter: float | None = None
    dropout: float | None = None
    network: Network | None = None
    cost: Callable[..., Any] | str | None = None

    def __post_init__(self) -> None:
        if self.duration is not None:
            checks.positive(self.duration, "duration")
        for name in ("delay", "jitter", "dropout"):
            if getattr(self, name) is not None:
                checks.not_negative(getattr(self, name), name)
        if self.dropout and self.dropout > 1:
            raise FuzzyctlError(f"dropout is a probability, from 0 to 1, not {self.dropout}")
        if not isinstance(self.network, Network | None):
            raise FuzzyctlError(f"network must be a Network, not {self.network!r:.60}")
        as_cost(self.cost)

    @classmethod
    def of(cls, scenario: "Scenario | None" = None, /, **keywords: Any) -> "Scenario":
        """A scenario, with any of its keywords given beside it laid over it."""
        if not isinstance(scenario, Scenario | None):
            raise FuzzyctlError(f"scenario must be a Scenario, not {type(scenario).__name__}")
        if "dt" in keywords:
            raise FuzzyctlError("dt belongs to the plant, as in `plant.replace(dt=0.01)`")
        checks.known(keywords, "scenario", "option", cls.__dataclass_fields__)
        given = {name: value for name, value in keywords.items() if value is not None}
        return replace(scenario or cls(), **given) if given else scenario or cls()

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, default: "Scenario") -> "Scenario":
        """This scenario, completed by a default one."""
        # The default's events were timed for its own reference.
        dropped = {} if self.reference is None else {"disturbance": None, "params": None}
        return replace(default, **dropped | self.given)

    def __repr__(self) -> str:
        return f"Scenario({', '.join(f'{key}={value!r}' for key, value in self.given.items())})"


def as_cost(cost: Any) -> Callable[..., Any] | str | None:
    if cost is None or callable(cost):
        return cost
    if not isinstance(cost, str) or cost.lower() not in NAMED_COSTS:
        raise FuzzyctlError(
            f"unknown cost {cost!r:.60}; give a function, or {', '.join(NAMED_COSTS)}"
        )
    return cost.lower()


def as_spread(value: Any, what: str) -> float | checks.Span:
    """How uncertain a parameter is: a share of its value, or a range."""
    return checks.span(value, what) if np.ndim(value) else checks.not_negative(value, what)
