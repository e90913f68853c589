import gymnasium
import numpy as np
import pytest

import fuzzyctl as fz

CART = ["position", "velocity", "angle", "rate"]


def test_cartpole_follows_gymnasium_until_it_fails():
    run = fz.simulate("cartpole", lambda angle: 10 if angle > 0 else -10, seed=3)
    env = gymnasium.make("CartPole-v1").unwrapped
    env.reset()
    env.state = np.array([run[name][0] for name in CART])
    steps, done = 0, False
    while not done:
        done = env.step(int(env.state[2] > 0))[2]
        steps += 1
        assert [run[name][steps] for name in CART] == pytest.approx(env.state, abs=1e-9)
    assert (run.failed, run.cost, run.reason) == (True, np.inf, "the pole fell past 12°")
    assert run.lasted == run.time[steps]
    assert np.isnan(run["angle"][steps + 1 :]).all()


def test_pendulum_follows_gymnasium_and_costs_minus_its_return():
    run = fz.simulate("pendulum", lambda rate: 3 * rate, initial={"angle": 3.0})
    env = gymnasium.make("Pendulum-v1").unwrapped
    env.reset()
    env.state, total = np.array([3.0, 0.0]), 0.0
    for k in range(1, 201):
        total += env.step(np.array([3 * env.state[1]]))[1]
        angle = (env.state[0] + np.pi) % (2 * np.pi) - np.pi
        assert (run["angle"][k], run["rate"][k]) == pytest.approx((angle, env.state[1]), abs=1e-9)
    assert np.abs(run["rate"]).max() == 8
    assert run.cost == pytest.approx(-total, rel=1e-10)


def test_the_bundled_rules_balance_the_pole():
    assert fz.simulate("cartpole", episodes=2000, record=False).failed.mean() <= 0.01


def test_the_bundled_rules_swing_the_pendulum_up():
    runs = fz.simulate("pendulum", episodes=200)
    assert np.abs(runs["angle"][:, -20:]).max() < 0.05


def test_parameters_can_be_changed():
    start = {"initial": {"angle": 0.1}, "duration": 0.02}
    run = fz.simulate(fz.load_plant("cartpole", half_length=1.0), lambda: 0, **start)
    usual = fz.simulate("cartpole", lambda: 0, **start)
    assert run["rate"][1] == pytest.approx(usual["rate"][1] / 2)
