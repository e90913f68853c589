"""A plant in its scenario as a Gymnasium environment, and its agents as controllers."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from fuzzyctl.compiler.buffers import Buffer, is_buffer, load
from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.faults import caught, fault_code
from fuzzyctl.compiler.graph import BOOL, INT, Value, convert, kind_of
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.conditions import Conditions
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario

_LARGEST = float(np.finfo(np.float32).max)


class PlantEnvironment(gymnasium.Env):
    """The simulator's own loop, a sample at a time. The reward is minus the sample's cost.

    `reset(seed=s)` starts episode 0 of `simulate(seed=s)`, and each `reset()` the next one.
    """

    def __init__(self, plant: Plant, scenario: Scenario, observe: Sequence[str] | None) -> None:
        conditions = Conditions(plant, scenario)
        usual = [*plant.outputs, *[f"{h}_reference" for h in conditions.references]]
        #: The signals in an observation, in order.
        self.observed = tuple(observe or usual)
        self._loop = ClosedLoop(plant, _Given(self.observed, plant.inputs), scenario)
        _check(self._loop)
        low, high = np.array(list(plant.limits.values()), dtype=np.float32).T
        self.action_space = gymnasium.spaces.Box(low, high)
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, (len(self.observed),))
        self._template = Episode(self._loop, Draws(0, 0)).start()
        buffers = sum(map(is_buffer, leaves(self._template)))
        columns = 3 + len(leaves(self._template)) - buffers
        self._advance = Program(self._sample, columns, records=1 + buffers)
        self._look = Program(
            lambda *given: self._sample(*given, look=True), columns, 0, 1 + buffers
        )
        self._draws: Draws | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None and self._draws:
            self._draws = Draws(self._draws.seed, self._draws.episode + 1)
        else:
            self._draws = Draws(int(self.np_random.integers(2**52)) if seed is None else seed, 0)
        starts = self._loop.conditions.initial_arrays
        initial = {name: x[self._draws.episode % len(x)] for name, x in starts.items()}
        state = leaves(Episode(self._loop, self._draws, initial).start())
        self._reals = [float(leaf) for leaf in state if not is_buffer(leaf)]
        self._buffers = [leaf[np.newaxis] for leaf in state if is_buffer(leaf)]
        self._k, self._worst, plant = 0, 0.0, self._loop.plant
        return self._observe(np.array([plant.rest[name] for name in plant.inputs]))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action, inputs = checks.series(np.ravel(action), "the action"), self._loop.plant.inputs
        if self._draws is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if len(action) != len(inputs):
            raise FuzzyctlError(f"an action must have a number for each of {', '.join(inputs)}")
        cost, broke, *self._reals = self._run(self._advance, action, self._buffers)
        self._k += 1
        observation, next_cost, fails = self._observe(action)
        left, failed = self._loop.timeline.steps - self._k, bool(broke or fails)
        self._worst = max([self._worst, *filter(np.isfinite, [cost, next_cost])])
        # Failing must not look cheap, so it is charged the worst so far for every sample left.
        cost = self._worst * (left + 1) if failed else cost
        return observation, -cost, failed, left <= 0 and not failed, {}

    def controller(self, agent: Any) -> Model:
        """A controller for `simulate`, from a function of an observation or from an object with
        Stable-Baselines3's `predict`."""
        policy = agent
        if hasattr(agent, "predict"):
            policy = lambda seen: agent.predict(seen, deterministic=True)[0]  # noqa: E731
        if not callable(policy):
            raise FuzzyctlError(f"an agent is a function or has `predict`, unlike {agent!r:.60}")
        return _Agent(self.observed, self._loop.plant.inputs, policy)

    def _observe(self, action: np.ndarray) -> tuple[np.ndarray, float, float]:
        """Try the next sample on a copy of the state, as what is seen comes before the action."""
        cost, fails, *seen = self._run(self._look, action, [x.copy() for x in self._buffers])
        return _observation(seen), cost, fails

    def _run(self, program: Program, action: np.ndarray, buffers: list[np.ndarray]) -> list[float]:
        assert self._draws
        columns = np.array([*self._draws, self._k, *self._reals], dtype=float)[:, np.newaxis]
        return program.run(1, columns, [action[np.newaxis], *buffers])[:, 0].tolist()

    def _sample(
        self, seed: Value, number: Value, k: Value, *rest: Value, look: bool = False
    ) -> Any:
        reals = iter([value for value in rest if not is_buffer(value)])
        buffers = iter([value for value in rest if is_buffer(value)])
        episode = Episode(self._loop, Draws(seed, number), parameters=next(buffers))

        def restored(leaf: Any) -> Value:
            if is_buffer(leaf):
                return next(buffers)
            return next(reals) != 0 if kind_of(leaf) is BOOL else next(reals)

        before = [restored(leaf) for leaf in leaves(self._template)]
        with caught() as faults:
            after, sample = episode.step(convert(k, INT), refill(self._template, before))
        if not look:
            return sample.cost, fault_code(faults), after
        failures = [fault for fault in faults if fault.reason in self._loop.plant.fails]
        return sample.cost, fault_code(failures), sample.read


class _Given(Model):
    """Commands whatever its parameters say."""

    def formula(self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value) -> Any:
        return (), [load(parameters, position) for position in range(len(self.outputs))]


class _Agent(Model):
    def __init__(self, inputs: Sequence[str], outputs: Sequence[str], policy: Callable) -> None:
        super().__init__(inputs, outputs)
        self._policy = policy

    def formula(self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value) -> Any:
        return (), call_python(self._act, inputs, len(self.outputs))

    def _act(self, seen: list[float]) -> list[float]:
        action = np.ravel(self._policy(_observation(seen)))
        if len(action) != len(self.outputs):
            raise FuzzyctlError(
                f"the agent must give a number for each of {', '.join(self.outputs)}"
            )
        return action.tolist()


def _observation(values: Sequence[float]) -> np.ndarray:
    return np.clip(np.nan_to_num(values), -_LARGEST, _LARGEST).astype(np.float32)


def _check(loop: ClosedLoop) -> None:
    if loop.scoring.description is None:
        raise FuzzyctlError(f"{loop.plant.name} has no cost to reward; give a cost, or a reference")
    if loop.conditions.scenario.network or loop.plant.reset:
        raise FuzzyctlError("an environment cannot hold a network or another environment")
    if any(signal.endswith("_error_integral") for signal in loop.wired.reads.values()):
        raise FuzzyctlError("an agent cannot observe an error's integral; observe the error")
