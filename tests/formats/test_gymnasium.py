from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.optimize import minimize

import fuzzyctl as fz


def play(env, policy, seed):
    """An episode's observations, its return, and whether it was terminated."""
    seen, total, terminated, truncated = [env.reset(seed=seed)[0]], 0.0, False, False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, _ = env.step(policy(seen[-1]))
        seen, total = [*seen, observation], total + reward
    return np.array(seen), total, terminated


def test_an_environment_costs_minus_its_return():
    plant = fz.load_plant(gymnasium.make("Pendulum-v1"), outputs=["cos", "sin", "rate"])
    runs = fz.simulate(plant, lambda rate: -0.5 * rate, episodes=3)
    assert len(set(runs.cost)) == 3
    for run in runs:
        seed = int(run["seed"][0])
        seen, total, _ = play(gymnasium.make("Pendulum-v1"), lambda x: -0.5 * x[2:], seed)
        assert run["rate"][:201] == pytest.approx(seen[:, 2])
        assert run.cost == pytest.approx(-total)


def test_termination_is_a_failure_only_where_staying_alive_pays():
    cartpole = gymnasium.make("CartPole-v1")
    assert fz.simulate(cartpole, lambda: 1).reason == "the environment terminated"
    balance = lambda observation3, observation4: observation3 + 0.5 * observation4 > 0  # noqa: E731
    assert fz.simulate(cartpole, balance).cost == -500

    car = gymnasium.make("MountainCar-v0")
    run = fz.simulate(car, lambda observation2: 2 if observation2 > 0 else 0, initial={"seed": 4})
    assert (run.failed, run["terminated"][-1]) == (False, 1)
    assert run.cost == -play(car, lambda x: 2 if x[1] > 0 else 0, seed=4)[1]


def test_threads_do_not_share_an_environment():
    plant = fz.load_plant(gymnasium.make("Pendulum-v1"))

    def costs(seed):
        return fz.simulate(plant, lambda: 1, episodes=3, seed=seed, record=False).cost.tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(costs, [0, 1])) == [costs(0), costs(1)]


def test_what_an_environment_hides_is_refused():
    env = gymnasium.make("Pendulum-v1")
    with pytest.raises(fz.FuzzyctlError, match="chooses its own start"):
        fz.simulate(env, lambda: 0, initial={"observation1": 0.5})
    with pytest.raises(fz.FuzzyctlError, match="hides its state"):
        fz.design(env, "lqr")


@pytest.mark.filterwarnings("ignore:.*(normalized space|not having a spec)")
@pytest.mark.parametrize("name", ["cartpole", "room", "coupled_tanks"])
def test_a_plant_passes_gymnasiums_check(name):
    check_env(fz.to_gymnasium(name))


def test_an_environment_plays_the_episodes_of_simulate():
    scenario = fz.Scenario(noise=0.01, delay=0.25, jitter=0.1, dropout=0.1, uncertainty=True)
    env = fz.to_gymnasium("tank", scenario, observe=["error", "error_rate"])

    def policy(seen):
        return 0.4 + 3 * seen[:1] + 0.1 * seen[1:]

    runs = fz.simulate("tank", env.controller(policy), scenario, seed=5, episodes=2)
    for run, seed in zip(runs, [5, None], strict=True):
        seen, total, _ = play(env, policy, seed)
        assert seen[:, 0] == pytest.approx(run.read["error"], abs=1e-6)
        assert total == pytest.approx(-run.cost)


def test_failing_early_is_never_the_best_plan():
    env = fz.to_gymnasium("cartpole")
    _, fallen, terminated = play(env, lambda seen: [10], seed=0)
    _, balanced, _ = play(env, lambda seen: [seen @ [1, 2, 40, 8]], seed=0)
    assert terminated
    assert fallen < 100 * balanced


def test_an_agent_that_is_trained_on_the_environment_enters_simulate():
    class Agent:
        def __init__(self, weights):
            self.weights = weights

        def predict(self, seen, deterministic=False):
            return [seen @ self.weights], None

    plant = fz.state_space(
        1.1, 1, discrete=True, dt=1, duration=15, initial={"x1": 1}, cost=lambda x1, u: x1**2 + u**2
    )
    env = fz.to_gymnasium(plant)
    found = minimize(
        lambda w: -play(env, lambda x: Agent(w).predict(x)[0], 0)[1], [-0.3], method="Nelder-Mead"
    )
    run = fz.simulate(plant, env.controller(Agent(found.x)))
    assert run.cost == pytest.approx(fz.simulate(plant, "lqr").cost, rel=1e-5)
