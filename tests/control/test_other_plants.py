"""Designs for plants that are not bundled, in units that are far from 1."""

import control as ct
import numpy as np
import pytest

import fuzzyctl as fz

FUZZY_PI = """
param Ke = 1
param Kd = 0.2
param Ku = 100
input e [-1, 1]: N, Z, P
  from Ke * error
input d [-1, 1]: N, Z, P
  from Kd * error_rate
signal du [-1, 1]: N, Z, P
output u [-24, 24]
  from integral(Ku * du)
table du
| e \\ d | N | Z | P |
| N     | N | N | Z |
| Z     | N | Z | P |
| P     | Z | P | P |
"""


def resonance(output_unit=1.0, input_unit=1.0, time_unit=1.0):
    bottom = [time_unit**2, 0.3 * time_unit, 1]
    limits = {"u": (-3 * input_unit, 3 * input_unit)}
    return fz.transfer_function(output_unit / input_unit, bottom, dt=0.1 * time_unit, inputs=limits)


@pytest.mark.parametrize("method", ["lqr", "pid"])
@pytest.mark.parametrize("units", [(1e-9, 100, 1e-4), (1e6, 1e-5, 1e3)])
def test_units_make_no_difference(method, units):
    usual = fz.simulate(resonance(), method, reference=1).cost
    scaled = fz.simulate(resonance(*units), method, reference=units[0]).cost
    assert scaled == pytest.approx(usual, rel=0.01)


def test_a_stiff_motor_in_companion_form_gets_an_lqr():
    a = [[-1.4545e6, -8.6143e7, 0], [1, 0, 0], [0, 1, 0]]
    motor = fz.state_space(a, [1, 0, 0], [0, 0, 3.086e9], dt=1e-3, duration=0.2)
    assert fz.simulate(motor, "lqr", reference=1)["y"][-1] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("method", ["lqr", "pid"])
def test_a_weak_input_with_no_limits_is_worth_moving(method):
    car = fz.transfer_function(1, [1000, 50], dt=0.5)
    assert fz.simulate(car, method, reference=30)["y"][100:] == pytest.approx(30, rel=0.01)


def test_tuning_does_not_trade_a_stable_loop_for_a_limit_cycle():
    motor = fz.transfer_function(2, [1, 12, 20], dt=0.01, inputs={"u": (-24, 24)}, duration=5)
    rules = fz.parse(FUZZY_PI)
    tuning = fz.tune(motor, rules, reference=1, move="params", budget=5e5)
    assert tuning.after.cost < tuning.before.cost
    assert fz.simulate(motor, tuning.model, reference=1)["u"][-100:] == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pid_that_is_tuned_with_no_disturbance_still_rejects_one(sign):
    servo = fz.transfer_function(sign, [1, 1, 0], dt=0.05, inputs={"u": (-5, 5)}, duration=10)
    tuning = fz.tune(servo, fz.PID(2 * sign, sign, 0.1 * sign), reference=1, budget=3e5)
    assert tuning.after.cost < 0.3 * tuning.before.cost
    run = fz.simulate(servo, tuning.model, reference=1, disturbance={"u": 3}, duration=30)
    assert run["y"][-1] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("scheme", ["inverse", "backthrough"])
def test_a_neural_scheme_does_not_make_an_unlimited_input_ring(scheme, tmp_path):
    plant = fz.transfer_function(1, [1, 0.3, 1], dt=0.1)
    fz.design(plant, scheme).save(tmp_path / "c.json")
    run = fz.simulate(plant, tmp_path / "c.json", reference=1)
    assert run["u"][-400:] == pytest.approx(1, abs=0.01)
    assert run["y"][-1] == pytest.approx(1, abs=1e-3)


def test_a_neural_scheme_eases_an_unlimited_input_into_a_step():
    plant, step = fz.transfer_function(1, [1, 0.3, 1], dt=0.1), fz.step(0, 1, at=5)
    run = fz.simulate(plant, "backthrough", reference=step)
    assert run.metrics["u"]["peak"] < 20  # meeting it in one sample takes 200
    assert run["y"][-1] == pytest.approx(1, abs=1e-3)


def test_noise_does_not_make_the_solved_input_diverge():
    plant = fz.transfer_function(1, [1, 0.3, 1], dt=0.1)
    runs = fz.simulate(plant, "backthrough", reference=fz.square(1, 0, 20), noise=1e-3, episodes=8)
    assert abs(runs["u"]).max() < 20


def test_a_python_control_system_serves_as_the_controller():
    plant, lead = ct.tf(2, [1, 3, 1]), ct.tf([2, 1], [1, 0])
    run = fz.simulate(fz.load_plant(plant, dt=0.1), lead, reference=1, duration=8)
    loop = ct.feedback(plant.sample(0.1) * lead.sample(0.1, "tustin"))
    assert run["y"] == pytest.approx(ct.step_response(loop, run.time).outputs)
    assert fz.simulate(plant, ct.tf(2, 1), reference=1)["y"][-1] == pytest.approx(0.8, abs=1e-3)
    with pytest.raises(fz.FuzzyctlError, match="more zeros than poles"):
        fz.simulate(plant, ct.tf([0.1, 2, 1], [1, 0]), reference=1)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("lqr", {}, "blows up within a sample"),
        ("pid", {}, "found no PID"),
        ("mlp", {"hidden": 10**12}, "ask for fewer"),
        ("rbf", {"units": 10**12}, "ask for fewer"),
    ],
)
def test_hopeless_designs_are_refused(method, options, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.design(fz.transfer_function(1, [1, -1e5], dt=1), method, reference=1, **options)


@pytest.mark.parametrize("method", ["lqr", "pid"])
def test_a_weak_input_of_a_nonlinear_plant_is_worth_moving(method):
    car = fz.Plant(
        derivative=lambda t, x, u, p: (u - x**2) / 1000, states=["v"], inputs=["force"], dt=0.5
    )
    assert fz.simulate(car, method, reference=30)["v"][100:] == pytest.approx(30, rel=0.01)


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
@pytest.mark.parametrize(
    ("push", "span"),
    [(lambda u: u, 1), (lambda u: u / 3e3, 1e3), (lambda u: (u / 300) ** 3, 1e3), (lambda u: 0, 1)],
)
def test_the_default_cost_scales_an_input_by_what_the_reference_needs(push, span):
    calls = []

    def update(t, x, u, params):
        calls.append(t)
        return push(u) / 2

    plant = fz.Plant(update, states=["x"], inputs=["u"], outputs={"y": lambda x: 2 * x}, dt=1)
    run = fz.simulate(plant, lambda: 5, reference=1, duration=20)
    errors = ((1 - run["y"][:-1]) ** 2).sum()
    assert run.cost - errors == pytest.approx(0.01 * (5 / span) ** 2, rel=1e-6)
    assert len(calls) == 20


def test_a_network_does_as_well_as_a_pid_on_a_sensitive_column():
    lags = np.array([16.7, 21, 10.9, 14.4])
    column = fz.state_space(
        np.diag(-1 / lags),
        np.tile(np.eye(2), (2, 1)) / lags[:, None],
        [[12.8, -18.9, 0, 0], [0, 0, 6.6, -19.4]],
        dt=1,
        dead_time=1,
        inputs={"reflux": (-1, 1), "steam": (-1, 1)},
        scenario=fz.Scenario(reference={"y1": 1, "y2": 0.5}, duration=100),
    )
    network = fz.design(column, "mlp", budget=3e5)
    assert fz.simulate(column, network).cost < 1.2 * fz.simulate(column, "pid").cost


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
def test_a_teacher_that_keeps_state_starts_each_lesson_afresh():
    class PI:
        total = 0.0

        def __call__(self, error):
            self.total += 0.1 * error
            return 2 * error + self.total

    plant, teacher = fz.transfer_function(1, [1, 1], dt=0.1, initial={"y": (-1, 0)}), PI()
    result = fz.distil(plant, teacher, reference=1, duration=3)
    assert result.after.cost == pytest.approx(result.before.cost, rel=1e-3)
    assert teacher.total == 0
