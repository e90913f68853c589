"""A Gymnasium environment as a plant, whose cost is minus its return."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from threading import get_ident
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation.plant import Formula, Plant

# After the observation. `rewarded` holds while every step but the last has earned a reward.
_BOOKKEEPING = ("seed", "reward", "terminated", "truncated", "rewarded")


def from_gymnasium(env: gymnasium.Env, **options: Any) -> Plant:
    """The options are `Plant`'s. `outputs` and `inputs` name the observations and the actions."""
    if not env.observation_space.is_np_flattenable:
        raise FuzzyctlError(f"observations must be numbers, not {env.observation_space}")
    seen: Any = spaces.flatten_space(env.observation_space)
    outputs = _named(options.pop("outputs", None), "observation", seen.low, seen.high)
    inputs = _named(options.pop("inputs", None), "action", *_limits(env.action_space))
    steps = env.spec and env.spec.max_episode_steps
    dt = options.pop("dt", _sample_time(env.unwrapped))
    player, size = _Player(env, dt, steps or math.inf), len(outputs) + len(_BOOKKEEPING)
    defaults: dict[str, Any] = {
        "name": env.spec.id if env.spec else type(env.unwrapped).__name__,
        "initial": {"seed": (0, 2**31)},
        "ranges": {name: ends for name, ends in outputs.items() if max(map(abs, ends)) < 1e30},
        # A reward is known a sample after its action, so the last one needs a sample more.
        "duration": (steps + 1) * dt if steps else None,
        "cost": lambda reward: -reward,
        # Where staying alive is what pays, an end is a failure. Elsewhere it may be the goal.
        "fails": {"the environment terminated": lambda terminated, rewarded: terminated * rewarded},
    }
    return Plant(
        Formula(lambda t, x, u, params: call_python(player.step, [t, *x, *u], size)),
        reset=partial(call_python, player.reset, results=size),
        states=[*outputs, *_BOOKKEEPING],
        inputs=inputs,
        outputs=list(outputs),
        dt=dt,
        **defaults | options,
    )


class _Player:
    """Plays episodes one after another. Each further thread gets a copy of the environment."""

    def __init__(self, env: gymnasium.Env, dt: float, steps: float) -> None:
        self._first, self._copies = env, {get_ident(): env}
        self._dt, self._steps = dt, steps
        self._observations = spaces.flatdim(env.observation_space)

    def reset(self, x: list[float]) -> list[float]:
        seed = x[self._observations]
        if any(x[: self._observations]) or seed < 0:
            raise FuzzyctlError(
                "an environment chooses its own start: `initial` can only give a seed, 0 or more"
            )
        if get_ident() not in self._copies:
            self._copies[get_ident()] = copy.deepcopy(self._first)
        observation, _ = self._copies[get_ident()].reset(seed=int(seed))
        return [*self._flat(observation), int(seed), 0.0, 0.0, 0.0, 1.0]

    def step(self, values: list[float]) -> list[float]:
        t, *before = values[: 1 + self._observations]
        seed, reward, terminated, truncated, rewarded, *u = values[1 + self._observations :]
        if terminated or truncated or not np.isfinite(u).all():
            return [*before, seed, 0.0, terminated, truncated, rewarded]
        env = self._copies[get_ident()]
        after, earned, terminated, truncated, _ = env.step(_action(env.action_space, u))
        # The scenario's duration takes the place of the environment's time limit.
        truncated = truncated and round(t / self._dt) + 1 < self._steps
        rewarded = rewarded and (float(earned) > 0 or (terminated and reward > 0))
        return [*self._flat(after), seed, *map(float, (earned, terminated, truncated, rewarded))]

    def _flat(self, observation: Any) -> list[float]:
        return np.array(spaces.flatten(self._first.observation_space, observation)).tolist()


def _sample_time(env: Any) -> float:
    return getattr(env, "dt", None) or getattr(env, "tau", None) or 1.0


def _limits(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, spaces.Discrete):
        return [space.start], [space.start + space.n - 1]
    raise FuzzyctlError(f"an environment's actions must be a Box or Discrete, not {space}")


def _action(space: Any, u: list[float]) -> Any:
    within = np.clip(u, *_limits(space))
    if isinstance(space, spaces.Discrete):
        return round(within[0])
    return within.reshape(space.shape).astype(space.dtype)


def _named(names: Sequence[str] | None, word: str, low: Any, high: Any) -> dict[str, Any]:
    names = names or ([f"{word}{i + 1}" for i in range(len(low))] if len(low) > 1 else [word])
    if isinstance(names, str) or len(set(names)) != len(low):
        raise FuzzyctlError(f"the environment has {len(low)} {word}(s), so give as many names")
    return {name: (float(a), float(b)) for name, a, b in zip(names, low, high, strict=True)}
