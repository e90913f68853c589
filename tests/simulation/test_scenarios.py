import numpy as np
import pytest
from scipy import stats

import fuzzyctl as fz


def echo(**options):
    """y follows gain · u, one sample later."""
    given = {"states": ["y"], "inputs": {"u": (-1, 1)}, "params": {"gain": 2.0}, "dt": 0.1}
    return fz.Plant(lambda t, x, u, params: params["gain"] * u, **given | options)


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        (3, [3] * 7),
        (fz.step(1, 2, at=3 * 0.1), [1, 1, 1, 2, 2, 2, 2]),
        (fz.ramp(0, 3, 0.1, end=0.4), [0, 0, 1, 2, 3, 3, 3]),
        (fz.sine(2, 0.4, offset=1), [1, 3, 1, -1, 1, 3, 1]),
        (fz.square(1, -1, 0.2), [1, -1, 1, -1, 1, -1, 1]),
        (fz.recorded([0.1, 0.3], [1, 3]), [1, 1, 2, 3, 3, 3, 3]),
        (fz.recorded([0, 0.2, 0.5], [1, 3, 2], hold=True) + 1, [2, 2, 4, 4, 4, 3, 3]),
        (lambda t: 1 if t > 0.3 else 0, [0, 0, 0, 0, 1, 1, 1]),
        (np.arange(7), range(7)),
    ],
)
def test_references(profile, expected):
    run = fz.simulate(echo(), reference=profile, duration=0.6)
    assert run["y_reference"] == pytest.approx(list(expected))


def test_the_next_reference_makes_output_k_meet_reference_k():
    reference = np.sin(np.arange(30))
    run = fz.simulate(echo(), lambda next_reference: next_reference / 2, reference=reference)
    assert run["y"] == pytest.approx(reference)


def test_random_steps_differ_by_episode():
    runs = fz.simulate(echo(), reference=fz.random_steps(1, 2, 0.3), duration=0.5, episodes=500)
    levels = runs["reference"]
    assert (levels[:, :3] == levels[:, :1]).all()
    assert stats.kstest(levels[:, 2:4].ravel(), "uniform", (1, 1)).pvalue > 0.01


def test_a_disturbance_adds_to_the_signal_that_it_names():
    pushes = {"u": 0.5, "y": fz.step(0, 10, at=0.2), "gain": [0, 0, 1, 1]}
    run = fz.simulate(echo(), lambda y: 5, disturbance=pushes)
    assert run["y"].tolist() == run.read["y"].tolist() == [0, 3, 13, 14.5]
    assert run["u"].tolist() == [1] * 4


def test_noise_is_normal_independent_and_not_scored():
    plant = fz.state_space(np.zeros((3, 3)), [0, 0, 0], dt=1, cost=lambda x1: x1**2)
    noise = {"x1": 0.1, "x2": 2, "x3": 1}
    runs = fz.simulate(plant, lambda x1, x2, x3: 0, noise=noise, episodes=100, duration=99)
    seen = np.array([runs.read[name] / deviation for name, deviation in noise.items()])
    assert stats.kstest(seen.ravel(), "norm").pvalue > 0.01
    neighbours = [*seen[:, 1:, 1:], seen[0, :-1, 1:], seen[0, 1:, :-1]]
    assert np.corrcoef([x.ravel() for x in neighbours]) == pytest.approx(np.eye(5), abs=0.04)
    assert not runs.cost.any()


def test_quantisation():
    run = fz.simulate(echo(), lambda y: 0.33, quantisation=0.25, duration=0.1)
    assert (run["y"][1], run.read["y"][1]) == (0.66, 0.75)


def test_parameters_drift_and_are_drawn_only_on_request():
    plant = echo(uncertainty={"gain": 0.5}, duration=0.3)
    run = fz.simulate(plant, lambda: 1, params={"gain": fz.ramp(2, 4, end=0.2)})
    assert run["y"].tolist() == [0, 2, 3, 4]
    for asked, low, width in [(True, 1, 2), ({"gain": (5, 6)}, 5, 1)]:
        runs = fz.simulate(plant, lambda: 1, uncertainty=asked, episodes=500)
        assert (runs["y"][:, 1:] == runs["gain"][:, :1]).all()
        assert stats.kstest(runs["y"][:, 1], "uniform", (low, width)).pvalue > 0.01


def test_a_scenario_is_completed_by_the_plants_own():
    plant = echo(scenario=fz.Scenario(reference=1, disturbance={"y": 5}, duration=0.2))
    assert fz.simulate(plant, delay=0.1)["error"].tolist() == [-4] * 3
    assert fz.simulate(plant, None, fz.Scenario(reference=2), duration=0.1)["error"].tolist() == [
        2,
        2,
    ]


def test_states_that_are_not_named_start_at_rest():
    options = {"initial": {"x1": (1, 2), "x2": (1, 2)}, "rest": {"x2": 7}}
    plant = fz.state_space(np.zeros((3, 3)), [0, 0, 0], dt=1, duration=1, **options)
    run = fz.simulate(plant, initial={"x3": 4})
    assert [run[name][0] for name in plant.states] == [0, 7, 4]
