"""What a neural controller is made of: a window on the past, and networks that go on learning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy, when
from fuzzyctl.compiler.ops import clip
from fuzzyctl.learn.online import RLS
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.vectors import dot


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
        changes = [f"{y}_change_{i}" for i in range(1, self.order)]
        return [y, *changes, *[f"{u}_{i + 1}" for i in range(self.past_inputs)]]


class Learned(NamedTuple):
    weights: Buffer
    memory: Buffer


@dataclass(frozen=True)
class Part:
    """A network whose last weights adapt by `rule`, or stay fixed if that is None.

    An error within `dead_zone` teaches nothing, so that noise cannot make the weights drift.
    """

    network: Network
    rule: RLS | None = None
    dead_zone: float = 0.0

    def start(self) -> Learned | None:
        if self.rule is None:
            return None
        return Learned(copy(self.network.weights[0]), self.rule.start(self.network.feature_count))

    def output(self, learned: Learned | None, inputs: Sequence[Value]) -> Value:
        weights = learned.weights if learned else self.network.parameters
        return dot(self.network.features(inputs), weights)

    def teach(
        self, learned: Learned | None, inputs: Sequence[Value], target: Value, only_if: Value
    ) -> Learned | None:
        if learned is None or (rule := self.rule) is None:
            return learned
        features = self.network.features(inputs)
        error = target - dot(features, learned.weights)
        excess = error - clip(error, -self.dead_zone, self.dead_zone)

        def update(before: Any) -> Learned:
            memory, weights = rule.update(before.memory, before.weights, features, [excess])
            return Learned(weights, memory)

        return when(only_if & (excess != 0), update, learned)

    def having(self, learned: Learned | None) -> Self:
        """The same part, with what it has learned as its first weights."""
        if learned is None:
            return self
        return replace(self, network=self.network.with_weights(learned.weights))
