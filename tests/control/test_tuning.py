import json
import warnings

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import fuzzyctl as fz
from fuzzyctl.cli import main
from fuzzyctl.control.effort import Score
from fuzzyctl.control.task import episode_numbers
from fuzzyctl.neural.layers import fresh_mlp

A, B = np.array([[1, 0.1], [0.1, 1]]), np.array([[0.005], [0.1]])
Q, R = np.diag([1, 0.1]), np.array([[0.05]])
UNSTABLE = fz.state_space(
    A,
    B,
    discrete=True,
    dt=0.1,
    duration=6,
    states=["x", "v"],
    initial={"x": (-1, 1), "v": (-1, 1)},
    cost=lambda x, v, u: x * x + 0.1 * v * v + 0.05 * u * u,
)
WEAK = """\
# Far too gentle.
input x [-2, 2]: left, middle, right  # metres
input v [-3, 3]: back, still, forth
output u

table u
| x \\ v  | back | still | forth |
|--------|------|-------|-------|
| left   | 2    | 1     | 0     |
| middle | 1    | 0     | -1    |
| right  | 0    | -1    | -2    |
"""
LAG = fz.transfer_function(1, [1, 2, 1], dt=0.1, duration=8, inputs={"u": (-3, 3)})


def share_of_the_optimum(model):
    """Riccati's x'Px is the least cost from each start."""
    runs = fz.simulate(UNSTABLE, model, episodes=1000, seed=3)
    starts = np.column_stack([runs["x"][:, 0], runs["v"][:, 0]])
    return runs.cost.sum() / np.einsum("ij,jk,ik", starts, solve_discrete_are(A, B, Q, R), starts)


@pytest.fixture(scope="module")
def tuned():
    return fz.tune(UNSTABLE, fz.parse(WEAK), budget=3e6)


def test_rules_come_within_a_percent_of_lqr(tuned):
    assert tuned.before.cost > 100 * tuned.after.cost
    assert share_of_the_optimum(tuned.model) == pytest.approx(1, abs=0.01)
    assert tuned.steps <= tuned.budget == 3e6


def test_a_network_comes_within_a_percent_of_lqr():
    network = fresh_mlp({"x": (-1, 1), "v": (-1, 1)}, {"u": (-1, 1)}, hidden=(4,))
    assert share_of_the_optimum(fz.tune(UNSTABLE, network, budget=5e6).model) < 1.01


@pytest.mark.parametrize("family", ["fuzzy", "mlp", "rbf", "svr"])
def test_every_family_comes_near_lqr_from_nothing(family):
    model = fz.design(UNSTABLE, family, budget=3e6)
    assert share_of_the_optimum(model) < 1.01
    assert model.inputs == ("x", "v")
    assert 0 < model.training.steps <= 3e6
    assert bool(model.training.teacher) == (family == "svr")


def test_the_file_keeps_its_words_symmetry_and_rest(tuned, tmp_path):
    tuned.model.save(tmp_path / "tuned.rules")
    text, model = (tmp_path / "tuned.rules").read_text(), fz.load(tmp_path / "tuned.rules")
    assert text.startswith("# Far too gentle.\n") and "# metres" in text and "table u" in text
    assert model.base == tuned.model.base
    assert model(0, 0) == 0
    assert model(0.3, -1.1) == pytest.approx(-model(-0.3, 1.1))


def test_only_what_is_chosen_moves():
    tuning = fz.tune(UNSTABLE, fz.parse(WEAK), move="conclusions", frozen=[1], budget=1e6)
    assert {change.kind for change in tuning.changes} == {"rule"}
    assert tuning.model(-2, -3) == 2


def test_pid_gains_move_but_not_its_filter():
    tuning = fz.tune(LAG, fz.PID(0.1), reference=1.0, cost="iae")
    run = fz.simulate(LAG, tuning.model, reference=1.0, cost="iae")
    assert run.cost == pytest.approx(tuning.after.cost) and run.cost < tuning.before.cost / 5
    assert {change.name for change in tuning.changes} == {"kp", "ki", "kd"}


@pytest.mark.parametrize("method", ["gradient", "evolution"])
def test_one_gain_finds_the_minimum_of_several_scenarios(method):
    plant = fz.Plant(lambda t, x, u, p: u, states=["y"], inputs=["u"], dt=1, duration=1)
    model = fz.parse("input y [-1, 1]: a, b\noutput u\nIF y IS a OR y IS b THEN u = 1")
    scenarios = [fz.Scenario(cost=lambda u: (u - 2) ** 2), fz.Scenario(cost=lambda u: (u - 4) ** 2)]
    tuning = fz.tune(plant, model, scenarios, method=method, move="conclusions")
    assert tuning.model(0) == pytest.approx(3, abs=0.05)


def test_a_plant_that_runs_in_python_is_tuned_by_evolution():
    def update(t, x, u, params):
        return [float(repr(float(0.9 * x[0] + 0.1 * u[0])))]

    plant = fz.Plant(update, states=["y"], inputs=["u"], dt=1, duration=10)
    with warnings.catch_warnings(action="ignore", category=fz.FuzzyctlWarning):
        tuning = fz.tune(plant, fz.PID(0.5), reference=1.0, budget=10_000)
    assert tuning.after.cost < tuning.before.cost / 2
    assert {checkpoint.method for checkpoint in tuning.history} == {"start", "evolution"}


def test_the_result_is_never_worse_than_the_start(tuned):
    again = fz.tune(UNSTABLE, tuned.model, method="evolution", budget=1e5)
    assert again.after <= again.before


def test_ctrl_c_keeps_the_best_so_far():
    def press(checkpoint):
        if checkpoint.score.cost < 100:
            raise KeyboardInterrupt

    tuning = fz.tune(UNSTABLE, fz.parse(WEAK), budget=3e6, progress=press)
    assert tuning.interrupted
    assert fz.simulate(UNSTABLE, tuning.model, episodes=100).cost.mean() < 150


def test_threads_do_not_change_the_result(monkeypatch):
    results = []
    for threads in "12":
        monkeypatch.setenv("FUZZYCTL_THREADS", threads)
        results.append(fz.tune("pendulum", fz.parse(SWING), budget=3e6).model.base)
    assert results[0] == results[1] != fz.parse(SWING).base


SWING = """
input angle [-pi, pi]: left, top, right
input rate [-8, 8]
output torque
IF angle IS top THEN torque = -10*angle - 2*rate
IF angle IS NOT top THEN torque = 5*rate
"""


def test_no_user_can_draw_a_training_episode():
    numbers = episode_numbers(range(1000))
    assert len(set(numbers)) == 1000
    with pytest.raises(fz.FuzzyctlError, match="numbered up to"):
        fz.simulate(UNSTABLE, episode=int(numbers[0]))


def test_failing_early_never_looks_cheap():
    survivor, late, early = Score(0, 0, 1e9), Score(0.1, 0.01, 5), Score(0.1, 0.09, 1)
    assert survivor < late < early
    assert survivor.beats(late, 0.01) and late.beats(early, 0.01)


def test_a_network_balances_the_pole_from_nothing():
    model = fz.design("cartpole", "mlp", seed=1, budget=5e6)
    assert fz.simulate("cartpole", model, episodes=1000, record=False).failed.mean() <= 0.01


def test_a_network_cannot_learn_when_a_step_comes():
    reference = fz.step(0, 1, at=4)
    model = fz.design(LAG, "mlp", reference=reference, budget=3e6)
    run = fz.simulate(LAG, model, reference=reference)
    assert {"y_reference", "y_error", "y_error_rate", "y_error_integral"} < set(model.inputs)
    assert abs(run["y"][:40]).max() < 0.15
    assert run["y"][-1] == pytest.approx(1, abs=0.1)


def test_distilled_rules_follow_a_function():
    def teacher(x, v):
        return -5 * x - 3 * v - 2 * abs(x)

    result = fz.distil(UNSTABLE, teacher, rules=5)
    assert len(result.model.rules) <= 5 and result.teacher == "teacher"
    assert result.after.cost <= 1.01 * result.before.cost


def test_a_teacher_with_memory_is_distilled_from_the_errors_rate_and_integral():
    result = fz.distil(LAG, fz.PID(1, 0.5), reference=fz.random_steps(-1, 1, hold=4))
    point = {"y_error": 0.3, "y_error_rate": 0.0, "y_error_integral": 0.4}
    given = {name: point[name] for name in result.model.inputs}
    assert result.model(**given) == pytest.approx(0.3 + 0.5 * 0.4, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gradiant"}, "did you mean 'gradient'"),
        ({"move": "conclusion"}, "did you mean 'conclusions'"),
        ({"budget": 10}, "too small"),
        ({"budget": -1}, "budget must be"),
        ({"frozen": ["conclusions", "terms"]}, "nothing to tune"),
        ({"model": lambda x: -x}, "only a model"),
        ({"plant": LAG, "model": "mlp"}, "no cost"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.tune(**{"plant": UNSTABLE, "model": fz.parse(WEAK), **options})


def test_the_commands(tmp_path, capsys):
    tuned, few = str(tmp_path / "tuned.rules"), str(tmp_path / "few.rules")
    assert main(["tune", "cartpole", "--budget", "2e6", "-o", tuned, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["after"]["cost"] < summary["before"]["cost"] / 2 and summary["changes"]
    assert main(["distil", "cartpole", tuned, "-o", few]) == 0
    assert not fz.simulate("cartpole", few, episodes=100, record=False).failed.any()
    assert main(["tune", "cartpole", "-o", str(tmp_path / "tuned.rulez")]) == 2
    assert "before" not in capsys.readouterr().out.split("pupil")[-1]
