import re

import numpy as np
import pytest

import fuzzyctl as fz

TANK = """\
import fuzzyctl as fz

def update(t, x, u, params):
    return x + u / params["area"]

plant = fz.Plant(update, states=["level"], inputs={"valve": (0, 1)}, params={"area": 2}, dt=1)
"""


def refused(message):
    return pytest.raises(fz.FuzzyctlError, match=re.escape(message))


def tank(**changes):
    given = {"states": ["level"], "inputs": {"valve": (0, 1)}, "params": {"area": 2.0}, "dt": 0.1}
    return fz.Plant(**{"update": lambda t, x, u, params: x + u} | given | changes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delay": -1}, "delay cannot be negative"),
        ({"dropout": 1.5}, "dropout is a probability"),
        ({"jitter": np.nan}, "jitter must be a finite number"),
        ({"dealy": 1}, "did you mean 'delay'?"),
        ({"reference": np.ones(5), "duration": 1}, "has 5 values, but 1 s at dt = 0.1 are 11"),
        ({"reference": [0, np.nan]}, "is nan at position 1"),
        ({"reference": lambda t: 1 / (t - 2)}, "ZeroDivisionError at t = 2"),
        ({"reference": {"levle": 1}}, "did you mean 'level'?"),
        ({"initial": {"levle": 1}}, "did you mean 'level'?"),
        ({"initial": {"level": np.nan}}, "initial of 'level' must be a finite number"),
        ({"initial": {"level": [1, 2]}, "episodes": 3}, "counts of episodes differ"),
        ({"noise": -1}, "noise of 'level' cannot be negative"),
        ({"disturbance": 1}, "must name its signal"),
        ({"params": {"aera": 1}}, "did you mean 'area'?"),
        ({"uncertainty": True}, "declares no uncertainty"),
        ({"cost": "iae"}, "needs a reference"),
        ({"cost": "mse"}, "unknown cost"),
        ({"cost": lambda levle: 0}, "did you mean 'level'?"),
        ({"duration": 0.01}, "less than a sample"),
        ({"duration": 1e300}, "over the limit"),
        ({"episodes": 0}, "episodes must be a whole number"),
        ({"episodes": 10**6, "duration": 10**6}, "use record=False"),
        ({"episodes": 10**13, "record": False}, "run them in parts"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"controller": lambda levle: 0}, "did you mean 'level'?"),
        ({"controller": lambda error: 0}, "'level' has no reference"),
        ({"controller": lambda valve: 0}, "'valve_previous'"),
        ({"controller": lambda *values: 0}, "must name what it reads"),
        ({"controller": lambda level: [1, 2]}, "a number for valve, but it returned 2"),
        ({"controller": lambda level: None}, "returned a NoneType"),
        ({"controller": lambda level: {"vlave": 1}}, "did you mean 'valve'?"),
        ({"controller": lambda e: 0, "wire": {"f": "level"}}, "has no 'f'"),
        ({"controller": "cartpole"}, "no signal of plant"),
        ({"controller": "cartpoel"}, "did you mean 'cartpole'?"),
        ({"controller": 3}, "a model or a function"),
    ],
)
def test_a_bad_simulation_is_refused(options, message):
    with refused(message):
        fz.simulate(tank(), **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"update": None}, "either `update`"),
        ({"dt": 0}, "dt must be positive"),
        ({"states": ["a", "a"]}, "'a' twice"),
        ({"inputs": {"valve": (1, 0)}}, "from low to high"),
        ({"inputs": ["level"]}, "names both"),
        ({"outputs": ["levle"]}, "did you mean 'level'?"),
        ({"tracks": ["levle"]}, "did you mean 'level'?"),
        ({"dead_time": 0.25}, "whole samples"),
        ({"update": lambda t, x, u, p: [1, 2]}, "must return 1 value(s), for level"),
        ({"update": lambda t, x, u, p: p["aera"]}, "did you mean 'area'?"),
        ({"update": lambda x, u: x}, "(t, x, u, params)"),
        ({"states": ["level", "level_error"], "tracks": ["level"]}, "rename it"),
    ],
)
def test_a_bad_plant_is_refused(changes, message):
    with refused(message):
        fz.simulate(tank(**changes))


def test_bad_linear_plants_are_refused():
    with refused("no less than the numerator's"):
        fz.transfer_function([1, 1, 1], [1, 2], dt=1)
    with refused("A is (2, 2), B is (3, 1)"):
        fz.state_space(np.eye(2), [1, 2, 3], dt=1)


def test_a_run_names_what_it_lacks():
    with refused("did you mean 'level'?"):
        fz.simulate(tank())["levle"]
    with refused("record=True"):
        fz.simulate(tank(), record=False)["level"]


def test_a_plant_file_loads(tmp_path):
    (tmp_path / "mine.py").write_text(TANK)
    run = fz.simulate(fz.load_plant(tmp_path / "mine.py", area=4), lambda: 1, duration=2)
    assert (run.plant.name, run["level"].tolist()) == ("mine", [0, 0.25, 0.5])
    with refused("did you mean 'area'?"):
        fz.load_plant(tmp_path / "mine.py", aera=4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("params):", "params)", "mine.py:3: expected ':'"),
        ("dt=1", "dt=-1", "mine.py:6: dt must be positive"),
        ("dt=1", "dt=1, intial={}", "did you mean 'initial'?"),
        ("plant =", "tank =", "must define `plant"),
        ("x + u", "x + v", "mine.py:4: NameError"),
    ],
)
def test_a_mistake_in_a_plant_file_has_its_place(tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text(TANK.replace(old, new))
    with refused(message):
        fz.simulate(tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tank(dt=None), "give the plant a sample time"),
        (lambda: tank(states=[1]), "states must be a list of names"),
        (lambda: tank(params=[1]), "params must be a dict"),
        (lambda: tank(params={"area": np.nan}), "'area' is NaN"),
        (lambda: tank(outputs=lambda level: level), "outputs must name each function"),
        (lambda: tank(initial=[1, 2, 3]), "must be a number or a range"),
        (lambda: tank(fails=3), "fails must be a function"),
        (lambda: tank(inputs={"valve": 3}), "must be a pair"),
        (lambda: fz.state_space([[1, 2], [3]], 1, dt=1), "A must be a matrix of numbers"),
        (lambda: fz.state_space(1, np.inf, dt=1), "B must be a matrix of finite numbers"),
        (lambda: fz.state_space(1, 1, 1, [1, 2], dt=1), "D must have C's rows"),
        (lambda: fz.state_space(1, 1, states=["a", "b"], dt=1), "but 2 are named"),
        (lambda: fz.ramp(0, 1, 2, end=1), "must end after it starts"),
        (lambda: fz.recorded([0, 1], [0]), "2 times but 1 values"),
        (lambda: fz.recorded([1, 0], [0, 0]), "0 follows 1"),
        (lambda: fz.Network(sensor=1), "sensor must be a Clock"),
        (lambda: fz.Network(tasks=[1]), "tasks must be a list of Loads"),
        (lambda: fz.Scenario(network=1), "network must be a Network"),
        (lambda: fz.simulate(tank(), 3), "a controller is a model or a function"),
        (lambda: fz.simulate(tank(), lambda: 0, wire=["e"]), "wire must map"),
    ],
)
def test_a_malformed_description_is_refused(make, message):
    with refused(message):
        make()
