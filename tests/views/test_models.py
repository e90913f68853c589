import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.views.models import KINDS
from fuzzyctl.views.responses import responses
from fuzzyctl.views.style import save_figure

PI = """
input e [-1, 1]: low, high
  from 2 * error
signal change [-3, 3]: down, up
output u [-5, 5]
  from integral(change)
IF e IS low THEN change IS down
IF e IS high THEN change IS up
"""
GAPS = """
input x [0, 3]
  left = trapezoid(0, 0, 1, 1)
  all = ramp(-2, -1)
output y
output z
IF x IS left THEN y = 2 * x
IF x IS all THEN z = x
"""


class Product(fz.Model):
    def formula(self, state, inputs, parameters, dt):
        return state, [inputs[0] * inputs[1] + inputs[2]]


def curve(figure, panel=0):
    return figure.axes[panel].lines[0].get_data()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_drawn_and_leaves_settings_alone(kind):
    plt.get_backend()
    before = dict(mpl.rcParams)
    figure = fz.load("braking").plot(kind)
    figure.canvas.draw()
    assert figure.axes[0].get_xlabel() == "speed (km/h)"
    assert plt.fignum_exists(figure.number)
    assert dict(mpl.rcParams) == before


def test_any_model_has_a_surface():
    model = Product(["a", "b", "c"], ["y"], ranges={"a": (0, 2), "c": (10, 20)})
    (response,) = responses(model, [], None, {"B": (3, 4)}, 2)
    b, a, y = response.sample(5, 1.0)
    assert (a.min(), a.max(), b.min(), b.max()) == (0, 2, 3, 4)
    assert y == pytest.approx(a * b + 15)
    assert model.plot().axes[0].get_title("left") == "c = 15"


def test_a_gap_is_blank_in_its_own_output_alone():
    figure = fz.parse(GAPS).plot("curve")
    x, y = curve(figure)
    assert y == pytest.approx(np.where(x <= 1, 2 * x, np.nan), nan_ok=True)
    assert curve(figure, 1)[1] == pytest.approx(x)


def test_a_model_with_state_shows_its_rules_or_its_first_sample():
    e, change = curve(fz.parse(PI).plot("curve"))
    assert change == pytest.approx(3 * e)
    error, u = curve(fz.parse(PI).plot("curve", x="error", dt=0.5))
    assert u == pytest.approx(0.5 * 3 * np.clip(2 * error, -1, 1))


def test_a_cascade_shows_each_stage_or_the_whole():
    model = fz.load("cartpole")
    stages = {r.output: list(r.axes) for r in responses(model, [], None, {}, 2)}
    assert stages == {"lean": ["position", "velocity"], "force": ["tilt", "rate"]}
    (whole,) = responses(model, ["angle", "rate"], None, {"position": 1}, 2)
    angle, rate, force = whole.sample(9, 1.0)
    assert force == pytest.approx(model(position=1, velocity=0, angle=angle, rate=rate))


def test_a_vertical_edge_is_drawn_upright():
    x, degree = curve(fz.parse(GAPS).plot("terms"))
    assert np.trapezoid(degree, x) == pytest.approx(1, abs=1e-8)


def test_names_are_never_mathtext(tmp_path):
    name = r"$\frac$"
    model = fz.parse(
        f'input "{name}" [0, 1]: _a, "{name}b"\noutput y\nIF "{name}" IS _a THEN y = 1'
    )
    figure = model.plot()
    figure.canvas.draw()
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == ["_a", f"{name}b"]
    save_figure(figure, tmp_path / "names.PDF")
    assert (tmp_path / "names.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "sped"}, "did you mean 'speed'"),
        ({"output": "forse"}, "did you mean 'force'"),
        ({"x": "speed", "at": {"speed": 1}}, "both an axis and held"),
        ({"at": {"speed": 1, "distance": 1}}, "nothing to draw"),
        ({"at": {"speed": np.nan}}, "finite number"),
        ({"kind": "curve", "x": "speed", "y": "distance"}, "too many axes"),
    ],
)
def test_bad_requests_are_named_and_leave_no_figure(options, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.load("braking").plot(**options)
    assert not plt.get_fignums()


@pytest.mark.parametrize(("name", "view"), [("braking", "3d"), ("pendulum", "rectilinear")])
def test_an_overview_shows_cliffs_from_above(name, view):
    assert fz.load(name).plot().subfigs[1].axes[0].name == view


ENTANGLED = """
input a [0, 1]: low, high
  near = curve(1 - abs(a - b))
input b [0, 1]: low, high
input c [0, 1]: low, high
output y [0, 1]: off, on
  default 0.25
output z [0, 1]: off, on
  default 0.75
"""
RIVALS = "block best(activation=highest(1))\nIF a IS low THEN y IS on\nIF b IS low THEN z IS on\n"
ECHO = "IF a IS low THEN y IS on\nIF y IS concluded on THEN z IS on\nIF b IS low THEN z IS off\n"


@pytest.mark.parametrize(
    ("rules", "axes"),
    [
        ("IF a IS low THEN z IS on WITH c\nIF a IS high THEN z IS off", ["a", "c"]),
        ("IF a IS near THEN z IS on\nIF a IS high THEN z IS off", ["a", "b"]),
        ("IF a IS low THEN z IS on\nIF c IS high THEN z IS off", ["a", "c"]),
        (RIVALS, ["a", "b"]),
        (ECHO, ["a", "b"]),
    ],
)
def test_rules_that_heed_more_than_their_premises_are_drawn_as_they_run(rules, axes):
    model = fz.parse(ENTANGLED + rules)
    (response,) = responses(model, [], "z", {}, 2)
    assert list(response.axes) == axes
    *grids, z = response.sample(7, 0.01)
    inputs = dict.fromkeys("abc", 0.5) | dict(zip(axes, grids, strict=True))
    np.testing.assert_allclose(z, model(**inputs)[1], atol=1e-12)


def test_a_variable_whose_rules_others_heed_cannot_be_held():
    model = fz.parse(ENTANGLED.replace("output y", "signal y") + ECHO)
    with pytest.raises(fz.FuzzyctlError, match="'y' cannot be an axis or be held"):
        model.plot(at={"y": 0.5})
