import json

import control
import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.cli import main


def first_order(pole, **options):
    return fz.Plant(
        update=lambda t, x, u, params: [pole * x[0] + u[0]],
        states=["x"],
        dt=0.1,
        duration=20,
        **{"inputs": ["u"], **options},
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    ("denominator", "late"), [([1, 3, 3, 1], 0), ([1, 1, 2], 2), ([1, 2, 1], 1)]
)
def test_margins_and_poles_are_python_controls(denominator, late):
    dt, kp, ki = 0.25, 0.8, 0.3
    plant = fz.transfer_function([1], denominator, dt=dt)
    loop = fz.check(
        lambda error, error_integral: kp * error + ki * error_integral,
        plant,
        reference=1,
        delay=late * dt,
    ).loop
    z = control.tf([1, 0], [1], dt)
    gain = (kp + ki * dt * z / (z - 1)) * control.c2d(control.tf([1], denominator), dt) / z**late
    gm, pm, _, gain_frequency, phase_frequency, _ = control.stability_margins(gain, method="poly")
    (side,) = loop.sides
    (margins,) = side.margins.values()
    delay = np.radians(pm) / phase_frequency
    assert margins == pytest.approx((gm, pm, delay, gain_frequency, phase_frequency), rel=1e-6)
    poles = control.feedback(gain).poles()
    assert np.poly(side.poles) == pytest.approx(np.poly(poles[abs(poles) > 1e-8]), abs=1e-9)
    assert list(loop.errors.values()) == pytest.approx([0], abs=1e-9)


def test_a_proportional_loop_has_the_textbook_error_and_gain_margin():
    loop = fz.check(
        lambda error: 0.5 * error, first_order(0.5), reference=1, disturbance={"u": 0.1}
    ).loop
    assert loop.equilibrium == pytest.approx({"x": 0.6, "u": 0.2})
    assert loop.errors == pytest.approx({"x": 0.4})
    assert loop.sides[0].margins["u"].gain == pytest.approx(3)  # the pole reaches -1


def test_a_corner_has_poles_for_each_side():
    rules = """input x [-1, 1]: negative, zero, positive
    output u []
    IF x IS negative THEN u = 0.5
    IF x IS zero THEN u = 0
    IF x IS positive THEN u = -0.1"""
    report = fz.check(fz.parse(rules), first_order(1.2))
    assert [side.poles[0] for side in report.loop.sides] == pytest.approx([1.1, 0.7])
    assert [finding.kind for finding in report] == ["unstable"]


def test_a_relay_cycles():
    report = fz.check(lambda x: -0.3 * np.sign(x), first_order(0.5))
    (cycle,) = report.loop.recovery.cycles
    assert (cycle.amplitude, cycle.period) == pytest.approx((0.2, 0.2))
    assert report[0].kind == "limit_cycle"
    assert "jumps" in report.loop.note and not report.loop.sides


def test_the_map_ends_where_the_actuator_is_too_weak():
    plant = first_order(1.25, inputs={"u": (-1, 1)})
    found = fz.check(lambda x: -x, plant, initial={"x": (-6.1, 6.1)}).loop.recovery
    assert list(found.outcomes == "recovers") == list(abs(found.axes["x"]) < 4)


def test_state_that_is_hidden_in_python_is_only_simulated():
    total = [0.0]

    def controller(error):
        total[0] += 0.1 * error
        return total[0]

    with pytest.warns(fz.FuzzyctlWarning):
        loop = fz.check(controller, first_order(0.5), reference=1, duration=5).loop
    assert not loop.sides and "Python" in loop.note


def test_the_command_prints_places_and_exits_by_its_findings(tmp_path, capsys):
    path = tmp_path / "holed.rules"
    path.write_text("input x [0, 1]: low, high\noutput y []\nIF x IS low THEN y = 1\n")
    assert main(["check", str(path)]) == 1
    assert f"{path}:2:8: gap: no rule fires for 'y' at x=1" in capsys.readouterr().out
    assert main(["check", str(path), "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["at"] == {"x": 1}
    assert main(["check", "braking", "--monotonic", "speed,distance=falling"]) == 0
    assert main(["check", "braking", "--symmetry"]) == 1
    assert main(["check", "braking", "--plot", str(tmp_path / "map.png")]) == 2


def test_the_command_checks_and_draws_a_loop(tmp_path, capsys):
    picture = tmp_path / "map.svg"
    assert main(["check", "tank", "--plant", "tank", "--json", "--plot", str(picture)]) == 0
    loop = json.loads(capsys.readouterr().out)["loop"]
    assert (loop["linear"]["method"], loop["recovery"]["method"]) == ("exact", "simulated")
    assert loop["linear"]["errors"] == pytest.approx({"level": 0}, abs=1e-9)
    assert "recovers" in picture.read_text()


@pytest.mark.parametrize(("ki", "error"), [(0, 0.5), (1, 0)])
def test_memory_that_never_changes_is_no_integrator(ki, error):
    loop = fz.check(fz.PID(0.5, ki, b=0.5), first_order(0.5), reference=1).loop
    assert loop.errors == pytest.approx({"x": error}, abs=1e-9)
    assert loop.sides[0].stability == "stable"
