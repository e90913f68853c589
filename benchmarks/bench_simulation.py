"""Closed loops against Gymnasium's vector environment and python-control."""

from collections.abc import Iterator
from itertools import product

import control
import gymnasium
import numpy as np
from harness import Row, best_time

import fuzzyctl as fz

GAINS = np.array([1.0, 2.0, 30.0, 5.0])
SPANS = {"position": 2.4, "velocity": 2.0, "angle": 0.21, "rate": 1.5}
EPISODES, STEPS = 10_000, 500
LONG_RUN = 500_000


def balancing_rules(rng: np.random.Generator) -> str:
    """81 rules near the linear policy that the peers get."""
    terms = {"negative": -1, "zero": 0, "positive": 1}
    lines = [f"input {name} [{-span}, {span}]: {', '.join(terms)}" for name, span in SPANS.items()]
    lines.append("output force [-10, 10]")
    for cell in product(terms, repeat=4):
        premise = " AND ".join(f"{name} IS {term}" for name, term in zip(SPANS, cell, strict=True))
        peak = np.multiply([terms[term] for term in cell], list(SPANS.values()))
        lines.append(f"IF {premise} THEN force = {GAINS @ peak * rng.uniform(0.95, 1.05)}")
    return "\n".join(lines)


def gymnasium_step(episodes: int) -> float:
    environments = gymnasium.make_vec("CartPole-v1", episodes, "vector_entry_point")
    gains = GAINS.astype(np.float32)

    def run() -> None:
        seen, _ = environments.reset(seed=0)
        for _ in range(100):
            seen, *_ = environments.step((seen @ gains > 0).astype(int))

    return best_time(run, episodes * 100)


def python_control_step(plant: fz.Plant) -> float:
    def update(t, x, _, params):
        return plant.equations(t, x, [np.clip(GAINS @ x, -10, 10)], params)

    system = control.nlsys(update, states=4, inputs=0, dt=plant.dt, params=plant.params)
    times = np.arange(5000) * plant.dt
    return best_time(
        lambda: control.input_output_response(system, times, 0, [0, 0, 0.1, 0]), len(times)
    )


def rows(rng: np.random.Generator) -> Iterator[Row]:
    plant, model = fz.load_plant("cartpole"), fz.parse(balancing_rules(rng))

    def many(controller=model, **scenario) -> float:
        def run() -> fz.Run:
            return fz.simulate(plant, controller, episodes=EPISODES, record=False, **scenario)

        assert not run().failed.any()
        return best_time(run, EPISODES * STEPS)

    def one(controller, steps: int) -> float:
        scenario = fz.Scenario(initial={"angle": 0.1}, duration=steps * plant.dt)
        assert not fz.simulate(plant, controller, scenario).failed
        return best_time(lambda: fz.simulate(plant, controller, scenario), steps)

    ideal, vector = many(), min(map(gymnasium_step, (1000, 4000, EPISODES)))
    yield Row("10,000 cart-pole episodes, 81 rules", "step", ideal, "Gymnasium", vector, 4)
    real = many(noise={"angle": 0.001}, delay=0.005, jitter=0.005, dropout=0.05)
    job = "The same with noise, jitter and dropout"
    yield Row(job, "step", real, "the ideal loop", ideal, 1 / 5)
    theirs = python_control_step(plant)
    job = "One recorded episode of 500,000 steps"
    yield Row(job, "step", one(model, LONG_RUN), "python-control", theirs, 200)
    yield Row("One episode of 500 steps", "step", one(model, STEPS), "python-control", theirs)

    def untraceable(position, velocity, angle, rate):
        calls.append(None)
        return GAINS @ [position, velocity, angle, rate]

    calls: list[None] = []
    job = "One episode, with a controller that runs in Python"
    yield Row(job, "step", one(untraceable, 20_000), "python-control", theirs, 2)
