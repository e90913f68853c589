"""Closed loops against Gymnasium's vector environment and python-control."""

import math
import warnings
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


def python_control_step(plant: fz.Plant, steps: int) -> float:
    def update(t, x, _, params):
        return plant.equations(t, x, [np.clip(GAINS @ x, -10, 10)], params)

    system = control.nlsys(update, states=4, inputs=0, dt=plant.dt, params=plant.params)
    times = np.arange(steps + 1) * plant.dt
    start = [0, 0, 0.1, 0]
    return best_time(lambda: control.input_output_response(system, times, 0, start), steps)


def cartpole_rows(rng: np.random.Generator) -> Iterator[Row]:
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
    theirs = python_control_step(plant, 5000)
    job = "One recorded episode of 500,000 steps"
    yield Row(job, "step", one(model, LONG_RUN), "python-control", theirs, 200)
    for steps in (100, STEPS):
        job, peer = f"One episode of {steps} steps", python_control_step(plant, steps)
        yield Row(job, "step", one(model, steps), "python-control", peer)

    def untraceable(position, velocity, angle, rate):
        calls[0] += 1
        return GAINS @ [position, velocity, angle, rate]

    calls = [0]
    for steps in (STEPS, 20_000):
        job = f"One episode of {steps:,} steps, with a controller that runs in Python"
        yield Row(job, "step", one(untraceable, steps), "python-control", theirs)

    def update_in_python(t, x, u, params):
        calls[0] += 1
        return equations(t, x, u, params)

    equations, plant = plant.equations, plant.replace(update=update_in_python)
    job = "One episode of 5,000 steps, with a plant that runs in Python"
    yield Row(job, "step", one(model, 5000), "python-control", python_control_step(plant, 5000))


def linear_rows(rng: np.random.Generator) -> Iterator[Row]:
    """Four lags in a row under proportional control, which the peer gets sampled and closed."""
    system, dt = control.tf(1, np.poly(-rng.uniform(0.8, 1.25, 4))), 0.05
    plant, controller = fz.load_plant(system, dt=dt), fz.PID(0.5)
    closed = control.feedback(0.5 * control.ss(system).sample(dt))
    for steps in (500, 50_000):
        times = np.arange(steps + 1) * dt
        references = np.sin(rng.uniform(0.2, 0.5) * times)

        def ours(references=references):
            return fz.simulate(plant, controller, reference=references)["y"]

        def theirs(times=times, references=references):
            return control.forced_response(closed, times, references).outputs

        assert np.allclose(ours(), theirs())
        job = f"A linear loop, {steps:,} steps"
        yield Row(job, "step", best_time(ours, steps), "python-control", best_time(theirs, steps))


def continuous_rows(rng: np.random.Generator) -> Iterator[Row]:
    """A pendulum that swings freely. The peer's tolerance is 100 times as loose as ours."""

    def derivative(t, x, u, params):
        return [x[1], u[0] - 9.8 * math.sin(x[0]) - 0.02 * x[1]]

    plant = fz.Plant(derivative=derivative, states=["angle", "rate"], inputs=["torque"], dt=0.02)
    system, angle = control.nlsys(derivative, states=2, inputs=1), rng.uniform(1, 2)
    solver = {"method": "DOP853", "rtol": 1e-8, "atol": 1e-8}
    for steps in (500, 5000):
        times = np.arange(steps + 1) * plant.dt

        def ours(times=times):
            return fz.simulate(plant, initial={"angle": angle}, duration=times[-1])["angle"]

        def theirs(times=times):
            return control.input_output_response(
                system, times, 0, [angle, 0], solve_ivp_kwargs=solver
            ).states[0]

        assert np.allclose(ours(), theirs(), atol=1e-3)
        job = f"A continuous plant, {steps:,} samples"
        yield Row(job, "step", best_time(ours, steps), "python-control", best_time(theirs, steps))


def rows(rng: np.random.Generator) -> Iterator[Row]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*runs in Python", fz.FuzzyctlWarning)
        measured = list(cartpole_rows(rng))
    yield from (*measured, *linear_rows(rng), *continuous_rows(rng))
