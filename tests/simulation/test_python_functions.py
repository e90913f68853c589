import itertools
import math
import warnings
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.runner import run_episodes

pytestmark = pytest.mark.filterwarnings("ignore::fuzzyctl.FuzzyctlWarning")

TOTAL = 0
GAIN = 1.0
SHARED = np.ones(2)
RULES = """
input x [-2, 2]: low, high
output u [-1, 1]: down, up
output v [0, 4]
  little = triangle(0, 1, 2)
  much = gaussian(3, 0.5)
IF x IS low THEN u IS up AND v IS little
IF x IS high THEN u IS down AND v IS much
"""


def plant(update=lambda t, x, u, params: x + u, **options):
    return fz.Plant(update, states=["x"], inputs=["u"], dt=1, duration=2, **options)


def in_a_global():
    globals()["TOTAL"] = 0

    def count():
        global TOTAL
        TOTAL += 1
        return TOTAL

    return count


def in_a_cell():
    total = 0

    def count():
        nonlocal total
        total += 1
        return total

    return count


def in_an_attribute():
    class Counter:
        total = 0

        def count(self):
            self.total += 1
            return self.total

    return Counter().count


def in_a_class():
    class Counter:
        total = 0

        def __call__(self):
            Counter.total += 1
            return Counter.total

    return Counter()


def in_a_slot():
    @dataclass(slots=True)
    class Counter:
        total: int = 0

        def __call__(self):
            self.total += 1
            return self.total

    return Counter()


def in_an_array():
    holder = SimpleNamespace(parts={"totals": np.zeros(2)})

    def count():
        holder.parts["totals"] += 1
        return holder.parts["totals"][1]

    return count


def in_containers():
    past, recent, seen = [], deque(maxlen=5), set()

    def count():
        past.append(1), recent.append(1), seen.add(len(past))
        return max(len(past), len(recent), len(seen))

    return count


def behind_bound_methods():
    past = []
    push, copy = past.append, past.copy
    return lambda: push(1) or len(copy())


def in_a_stepper():
    step = fz.parse(
        "input x [0, 2]: a, b\nsignal s [0, 2]: a, b\noutput y [0, 99]\n from integral(s)\n"
        "IF x IS a THEN s IS a\nIF x IS b THEN s IS b"
    ).start(dt=1)
    return lambda: step(1.0)


COUNTERS = [in_a_global, in_a_cell, in_an_attribute, in_a_class, in_a_slot, in_an_array]
COUNTERS += [in_containers, behind_bound_methods, in_a_stepper]


@pytest.mark.parametrize("make", COUNTERS)
def test_no_state_passes_from_one_episode_to_the_next(make):
    count = make()
    assert fz.simulate(plant(), count, episodes=3)["u"].tolist() == [[1, 2, 3]] * 3
    count = make()
    runs = fz.simulate(plant(lambda t, x, u, params: count()), episodes=3)
    assert runs["x"].tolist() == [[0, 1, 2]] * 3


def test_state_in_a_plants_parameters_is_put_back():
    def update(t, x, u, params):
        params["past"].append(t)
        return len(params["past"])

    runs = fz.simulate(plant(update, params={"past": []}), episodes=2)
    assert runs["x"].tolist() == [[0, 1, 2]] * 2


def test_a_log_keeps_every_episode_and_random_numbers_go_on():
    log, rng = ["start"], np.random.default_rng(0)

    def controller():
        log.append(rng.normal())
        return log[-1]

    runs = fz.simulate(plant(), controller, episodes=3)
    assert log == ["start", *np.random.default_rng(0).normal(size=9)]
    assert runs["u"].ravel().tolist() == log[1:]


def test_the_runs_of_a_study_leave_no_state_behind():
    count = in_a_cell()
    runs = [run_episodes(ClosedLoop(plant(), count)) for _ in range(2)]
    assert [run["u"].tolist() for run in runs] == [[1, 2, 3]] * 2


def test_a_plant_stays_compiled_beside_a_controller_that_cannot_change_it():
    loop = ClosedLoop(plant(lambda t, x, u, params: GAIN * SHARED[0] * u), in_a_global())
    assert all(function.traced for function in loop.dynamics.functions)
    assert not loop.wired.functions[0].traced


def set_gain(value):
    global GAIN
    GAIN = value


def gains():
    for value in itertools.count(2.0):
        set_gain(value)
        yield


@pytest.mark.parametrize("way", ["helper", "globals", "view", "generator", "parameter"])
def test_a_plant_feels_what_a_controller_changes(way, monkeypatch):
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    monkeypatch.setitem(globals(), "SHARED", np.ones(2))
    scaled = plant(lambda t, x, u, params: GAIN * SHARED[0] * params["k"], params={"k": 1.0})
    view, generator = SHARED[:1], gains()
    change = {
        "helper": lambda t: set_gain(t + 2),
        "globals": lambda t: globals().update(GAIN=t + 2),
        "view": lambda t: view.fill(t + 2),
        "generator": lambda t: next(generator),
        "parameter": lambda t: scaled.params.update(k=t + 2),
    }[way]
    assert fz.simulate(scaled, lambda t: change(t) or 0)["x"].tolist() == [0, 2, 3]


@pytest.mark.parametrize("inference", ["additive", "mamdani"])
def test_a_function_that_calls_a_model_compiles(inference):
    model = fz.parse(f"inference {inference}\n{RULES}")

    def controller(x):
        u, v = model(x=x / 2)
        return u * math.sqrt(v) if x > 0 else model(0.5)[0] + model(x)[1]

    with warnings.catch_warnings(action="error"):
        runs = fz.simulate(plant(), controller, initial={"x": np.linspace(-2, 2, 20)})
    assert runs["u"] == pytest.approx(np.vectorize(controller)(runs["x"]), abs=1e-9)


@pytest.mark.parametrize("log", [None, []])
def test_an_episode_fails_alone_where_a_called_model_has_no_rule(log):
    model = fz.parse("input x [0, 9]\n a = triangle(-1, 0, 3)\noutput u\nIF x IS a THEN u = 1")

    def controller(x):
        if log is not None:
            log.append(x)
        return model(x)

    runs = fz.simulate(plant(), controller, initial={"x": [0.0, 2.5]})
    assert runs.failed.tolist() == [False, True]
    assert runs.lasted.tolist() == [2, 1]
    assert log is not None or "no rule fires" in runs[1].reason


def test_a_class_is_no_controller():
    with pytest.raises(fz.FuzzyctlError, match=r"give an object, PID\(...\)"):
        fz.simulate(plant(), fz.PID)
