"""What a neural controller is made of: a window on the past, and networks that go on learning."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fuzzyctl.compiler.buffers import Buffer, add_at
from fuzzyctl.compiler.faults import caught
from fuzzyctl.compiler.graph import Value, active
from fuzzyctl.compiler.loops import copy, when
from fuzzyctl.compiler.ops import where
from fuzzyctl.learn.fuzzy.features import RuleStrengths, as_rules
from fuzzyctl.learn.online import RLS
from fuzzyctl.model import Model
from fuzzyctl.neural.layers import Layers
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.vectors import dot

_OFFSET_RATE = 0.1


class Lags(NamedTuple):
    """The plant is y[k + horizon] − y[k] = f(situation, u[k]), and y has `order` lags in it.

    Models see changes of y and not its past values, which fast sampling makes nearly equal.
    """

    order: int
    horizon: int = 1

    @property
    def past_inputs(self) -> int:
        return self.order + self.horizon - 2

    def situation(self, ys: Sequence[Value], us: Sequence[Value]) -> list[Value]:
        """From y[k], y[k − 1], ... and u[k − 1], u[k − 2], ..."""
        changes = [ys[i] - ys[i + 1] for i in range(self.order - 1)]
        return [ys[0], *changes, *us[: self.past_inputs]]

    def names(self, y: str, u: str) -> list[str]:
        """Of the situation, the input, and the change that follows."""
        changes = [f"{y}_change_{i}" for i in range(1, self.order)]
        return [y, *changes, *[f"{u}_{i + 1}" for i in range(self.past_inputs)], u, f"{y}_change"]


class Learned(NamedTuple):
    weights: Buffer
    memory: Buffer


@dataclass(frozen=True)
class Part:
    """A network whose last weights adapt by `rule`, or stay fixed if that is None."""

    network: Network
    rule: RLS | None = None

    @property
    def model(self) -> Model:
        """The network, or the rule base that it stands for."""
        is_fuzzy = isinstance(self.network.hidden, RuleStrengths)
        return as_rules(self.network) if is_fuzzy else self.network

    @property
    def is_linear(self) -> bool:
        return self.network.hidden == Layers()

    def start(self) -> Learned | None:
        if self.rule is None:
            return None
        return Learned(copy(self.network.weights[0]), self.rule.start(self.network.feature_count))

    def output(self, learned: Learned | None, inputs: Sequence[Value]) -> Value:
        weights = learned.weights if learned else self.network.parameters
        return dot(self._features(inputs), weights)

    def teach(
        self, learned: Learned | None, inputs: Sequence[Value], target: Value, excited: Value
    ) -> Learned | None:
        """Unless the loop is `excited`, only the offset adapts.

        The inputs then vary by noise alone, and the feedback would bend the slopes to fit it.
        """
        if learned is None or (rule := self.rule) is None:
            return learned
        features = self._features(inputs)
        error = target - dot(features, learned.weights)

        def update(before: Learned) -> Learned:
            memory, weights = rule.update(before.memory, before.weights, features, [error])
            return Learned(weights, memory)

        weights, memory = when(excited, update, learned)
        for index in range(self.network.feature_count)[self.network.hidden.offsets]:
            weights = add_at(weights, index, where(excited, 0.0, _OFFSET_RATE * error))
        return Learned(weights, memory)

    def having(self, learned: Learned | None) -> Self:
        """The same part, with what it has learned as its first weights."""
        if learned is None:
            return self
        return replace(self, network=self.network.with_weights(learned.weights))

    def _features(self, inputs: Sequence[Value]) -> Buffer:
        """No check can leave a loop. Where no rule fires the features are NaN, which is caught."""
        with caught() if active() else nullcontext():
            return self.network.features(inputs)
