"""A loop's program serves later calls, and never one that it would answer wrongly."""

import gc
import inspect
import math
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import ModuleType

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.compiler.tracing import function
from fuzzyctl.simulation import programs

GAIN = 1.0


def lag(**options):
    return fz.Plant(
        lambda t, x, u, p: p["pole"] * x + GAIN * u,
        **{"states": ["x"], "inputs": ["u"], "dt": 1, "params": {"pole": 0.5}} | options,
    )


def test_other_numbers_need_no_new_program():
    plant, pid = lag(), fz.PID(0.3, 0.1)
    fz.simulate(plant, pid, reference=1, initial=0, noise=0.1, duration=5)
    misses = programs._slot.cache_info().misses
    run = fz.simulate(lag(), pid, reference=3, initial=2, noise=0.1, duration=90, seed=2**63 + 1)
    assert programs._slot.cache_info().misses == misses
    assert (len(run.time), run["x"][0]) == (91, 2)
    assert run["x"][-20:].mean() == pytest.approx(3, abs=0.1)


# Two or more values for each argument, which differ in what reaches the compiled loop.
PLANT_CHANGES = {
    "update": [lambda t, x, u, p, k=k: k * p["pole"] * x + u for k in (0.3, 0.6)],
    "derivative": [lambda t, x, u, p, k=k: k * x + u for k in (-0.3, -0.6)],
    "states": [["x"], ["z"]],
    "inputs": [{"u": (0, 0.1)}, {"u": (0, 0.2)}, ["v"]],
    "dt": [0.5, 0.25],
    "params": [{"pole": 0.7}, {"pole": np.array(0.2)}, {"pole": np.array(0.3)}],
    "outputs": [{"y": "x"}, {"y": lambda x: 3 * x}, {"y": lambda x: 4 * x}, {"y": lambda u: u}],
    "tracks": [[], ["x"]],
    "initial": [{"x": 1}, {"x": 2}, {"x": (0, 1)}, {"x": (0, 2)}],
    "rest": [{"x": 1}, {"x": 2}, {"u": 1}],
    "ranges": [{"x": (0, 3)}, {"x": (0, 4)}, {"u": (0, 3)}],
    "valid": [{"x": (-9, 9)}, {"u": (-9, 9)}],
    "uncertainty": [{"pole": 0.1}, {"pole": 0.2}],
    "dead_time": [2, 3],
    "duration": [4, 5],
    "cost": ["iae", "ise", lambda x: 3 * x, lambda x: 4 * x, lambda u: 3 * u],
    "fails": [{"high": lambda x: x > 0.5}, {"over": lambda x: x > 0.5}, {"over": lambda x: x > 9}],
    "scenario": [fz.Scenario(noise=0.1), fz.Scenario(noise=0.2)],
    "controller": [fz.PID(0.2, 0.1), fz.PID(0.2, 0.2), lambda x: 3 - x, lambda error: 3 - error],
    "units": [{"x": "m"}],
    "reset": [lambda x: [3.0], lambda x: [4.0]],
    "name": ["other"],
    "description": ["other"],
}
PROFILES = [
    *(3, 4, np.arange(7), np.ones(7), fz.step(0, 2, at=3), fz.sine(1, 5), lambda t: t),
    *[fz.random_steps(*steps) for steps in [(0, 1, 2), (0.5, 1, 2), (0, 3, 2), (0, 1, 3)]],
]
SCENARIO_CHANGES = {
    "duration": [4, 12],
    "initial": [1, 2, (0, 1), (0, 2), [1, 2], [3, 4, 5]],
    "reference": PROFILES,
    "disturbance": [{name: x} for name in ("u", "x", "pole") for x in (0.1, 0.2)],
    "params": [{"pole": 0.1}, {"pole": 0.2}],
    "uncertainty": [{"pole": 0.1}, {"pole": 0.2}, {"pole": (0.1, 0.2)}],
    "cost": PLANT_CHANGES["cost"],
    "delay": [2, 3, 2.5],
    "network": [fz.Network()],
    **{name: [0.1, 0.3] for name in ("noise", "quantisation", "rate_limit", "jitter", "dropout")},
}
NETWORK_CHANGES = {
    **{name: [fz.Clock(2), fz.Clock(2, 0.5)] for name in ("sensor", "controller", "actuator")},
    **{name: [0.2, 0.4, 1.5] for name in ("transmission", "computation")},
    **{name: [[fz.Load(2, 1.5, -1)]] for name in ("traffic", "tasks")},
    "outages": [[(1, 3)]],
    "processes": [[lambda world: (yield world.bus.request())]],
}


def outcome(plant, **keywords):
    run = fz.simulate(plant, **keywords)
    return run.signals, run.read, run.cost, run.reason, run.reached


def assert_reuse_changes_nothing(calls):
    """Each call runs after all those before it, and then with nothing kept."""
    reused = [call() for call in calls]
    for call, result in zip(calls, reused, strict=True):
        programs._slot.cache_clear()
        function._traces.cache_clear()
        np.testing.assert_equal(result, call())


@pytest.mark.parametrize(
    ("kind", "changes"),
    [(fz.Plant, PLANT_CHANGES), (fz.Scenario, SCENARIO_CHANGES), (fz.Network, NETWORK_CHANGES)],
)
def test_every_argument_has_changes_to_try(kind, changes):
    assert set(changes) == set(inspect.signature(kind).parameters) - {"unknown"}


USUAL = lag(duration=6, controller=fz.PID(0.3, 0.1))


@pytest.mark.parametrize("name", PLANT_CHANGES)
def test_a_changed_plant_gets_the_right_program(name):
    other = {"update": None} if name == "derivative" else {}
    asked = {"uncertainty": True} if name == "uncertainty" else {}
    plants = [USUAL.replace(**other, **{name: value}) for value in PLANT_CHANGES[name]]
    calls = [partial(outcome, plant, reference=1, **asked) for plant in plants]
    assert_reuse_changes_nothing([partial(outcome, USUAL, reference=1), *calls])


@pytest.mark.parametrize("name", SCENARIO_CHANGES)
def test_a_changed_scenario_gets_the_right_program(name):
    changes = [{}, *[{name: value} for value in SCENARIO_CHANGES[name]]]
    assert_reuse_changes_nothing([partial(outcome, USUAL, **{"reference": 1} | x) for x in changes])


@pytest.mark.parametrize("name", NETWORK_CHANGES)
def test_a_changed_network_gets_the_right_program(name):
    plant = fz.transfer_function(1, [1, 1], dt=1, duration=6, controller=USUAL.controller)
    networks = [fz.Network(), *[fz.Network(**{name: value}) for value in NETWORK_CHANGES[name]]]
    assert_reuse_changes_nothing(
        [partial(outcome, plant, reference=1, network=x) for x in networks]
    )


def test_other_calls_get_the_right_program():
    rules = fz.parse("input e [-9, 9]: N, P\noutput u\nIF e IS N THEN u = 0\nIF e IS P THEN u = 3")
    linear = fz.state_space(0.5, 1, discrete=True, dt=1, duration=6, controller=rules)
    changes = [
        *[{"delay": 8, "duration": duration} for duration in (4, 12)],
        *[{"noise": 0.1, "seed": seed} for seed in (0, 2**32, 2**60, 2**60 + 1)],
        *[{"noise": 0.1, "episode": episode} for episode in (1, 2)],
        *[
            {"controller": controller, "wire": {"e": signal}}
            for controller in (rules, lambda e: e / 4)
            for signal in ("x", "error", "t")
        ],
    ]
    gains = [linear.replace(params={"gain": np.array(gain)}) for gain in (2.0, 3.0)]
    assert_reuse_changes_nothing(
        [partial(outcome, USUAL, reference=1, **change) for change in changes]
        + [partial(outcome, plant, wire={"e": "x1"}) for plant in gains]
    )


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
def test_a_controller_sees_what_a_plant_in_python_changes():
    def commands(shared):
        level = [1.0]
        changed = level if shared else [1.0]

        def update(t, x, u, params):
            changed[0] += 1
            return x

        plant = fz.Plant(update, states=["x"], inputs=["u"], dt=1)
        return fz.simulate(plant, lambda: level[0], duration=2)["u"].tolist()

    assert commands(shared=False) == [1, 1, 1]
    assert commands(shared=True) == [1, 2, 3]


def test_a_random_network_needs_no_new_program_for_each_seed():
    network = fz.Network(computation=lambda random: random.uniform(0.1, 0.9))
    fz.simulate(USUAL, reference=1, network=network)
    misses = programs._slot.cache_info().misses
    fz.simulate(USUAL, reference=1, network=network, seed=1)
    assert programs._slot.cache_info().misses == misses


def test_threads_can_simulate_at_once():
    def cost(number):
        plant = USUAL.with_params(pole=number % 3 / 7)
        return fz.simulate(plant, reference=number, noise=0.1, seed=number, episodes=3).cost

    programs._slot.cache_clear()
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(cost, range(24)))
    np.testing.assert_equal(together, list(map(cost, range(24))))


def test_a_changed_global_is_seen(monkeypatch):
    class Constant(fz.Model):
        def formula(self, state, inputs, parameters, dt):
            return state, [GAIN]

    plant, model = lag(), Constant([], ["u"])
    pure = fz.state_space(0, 1, discrete=True, dt=1, states=["x"])
    for gain in (2.0, 3.0):
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert fz.simulate(plant, lambda: 1, duration=1)["x"][1] == gain
        assert fz.simulate(pure, lambda: GAIN, duration=1)["x"][1] == gain
        assert fz.simulate(pure, model, duration=1)["x"][1] == gain


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
def test_a_reused_program_calls_the_functions_of_this_call():
    class Counter:
        def __init__(self, step):
            self.step, self.total = step, 0

        def __call__(self, x):
            self.total += self.step
            return self.total

    def refusing(message):
        def controller(x):
            if x > 1:
                raise RuntimeError(message)
            return 1

        return controller

    for step in (1, 2):
        runs = fz.simulate(lag(), Counter(step), duration=2, episodes=2)
        assert runs["u"].tolist() == [[step, 2 * step, 3 * step]] * 2
        with pytest.raises(fz.FuzzyctlError, match=f"stop {step}"):
            fz.simulate(lag(), refusing(f"stop {step}"))


def test_a_change_that_no_probe_meets_is_seen():
    """The probes lie within ±1, so only the key of a kept trace can tell these apart."""
    space = {"math": math, "K": 1.0, "TABLE": np.ones(2), "ROWS": [{"k": 1.0}], "wave": math.cos}
    source = """
def helper(k=1.0, *, named=1.0):
    return k * named * sum(K * TABLE[1] * row["k"] for row in ROWS) * wave(0.5)
def make(enclosed):
    return lambda t, x, u, p: x[0] + (x[0] > 5) * enclosed * p["k"] * p["list"][0] * helper()
"""
    exec(source, space)
    helper, update = space["helper"], space["make"](1.0)
    params = {"k": 1.0, "list": [1.0]}
    for change in [
        lambda: None,
        lambda: space.update(K=2.0),
        lambda: space.update(wave=np.sin),
        lambda: space["TABLE"].fill(3),
        lambda: space["ROWS"][0].update(k=5.0),
        lambda: space["ROWS"].append({"k": 1.0}),
        lambda: setattr(helper, "__defaults__", (7.0,)),
        lambda: helper.__kwdefaults__.update(named=0.5),
        lambda: setattr(update.__closure__[0], "cell_contents", 1.5),
        lambda: params.update(k=0.3),
        lambda: params["list"].insert(0, 0.7),
        lambda: space.update(sum=max),
        lambda: space.update(helper=lambda: 4.0),
    ]:
        change()
        plant = fz.Plant(update, states=["x"], inputs=["u"], dt=1, params=params)
        run = fz.simulate(plant, initial=6, duration=1)
        assert run["x"][1] == pytest.approx(update(0, [6], [0], params))


def test_a_change_in_a_module_or_an_attribute_is_seen(monkeypatch):
    def importing(x):
        import settings_of_a_test

        return settings_of_a_test.level * (x > 5)

    def with_attribute(x):
        return with_attribute.level * (x > 5)

    monkeypatch.setitem(sys.modules, "settings_of_a_test", module := ModuleType("settings"))
    for level in (3, 4):
        module.level = with_attribute.level = level
        for controller in (importing, with_attribute):
            assert fz.simulate(lag(), controller, initial=6, duration=1)["u"][0] == level


def test_an_edited_rule_file_is_read_again(tmp_path):
    for level in (1, 2):
        text = f"input x [0, 1]: low, high\noutput u\nIF x IS low THEN u = {level}"
        (tmp_path / "c.rules").write_text(text)
        assert fz.simulate(lag(), tmp_path / "c.rules", duration=1)["u"][0] == level


def test_a_plant_and_its_run_survive_pickling():
    run = pickle.loads(pickle.dumps(fz.simulate(lag(), fz.PID(1), reference=1)))
    assert fz.simulate(run.plant, run.controller, reference=1).cost == run.cost


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
@pytest.mark.parametrize("make", [lambda: fz.PID(0.3), lambda: lambda x: float(str(x))])
def test_nothing_of_a_call_is_kept_alive(make):
    plant, controller = lag(), make()
    fz.simulate(plant, controller, reference=fz.sine(1, 5))
    dropped = [weakref.ref(each) for each in (plant, plant.equations, controller)]
    del plant, controller
    gc.collect()
    assert [each() for each in dropped] == [None] * 3


@pytest.mark.parametrize("record", [True, False])
def test_leaving_a_valid_range_warns_with_or_without_a_record(record):
    plant = lag(valid={"x": (0, 1)})
    fz.simulate(plant, lambda: 0.5, record=record)
    with pytest.warns(
        fz.FuzzyctlWarning, match="'x' reached -3, outside the valid range of 0 to 1"
    ):
        fz.simulate(plant, lambda: 0.5, initial=[0, -3, 2], record=record)
