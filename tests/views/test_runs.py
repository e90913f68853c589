import io

import numpy as np
import pytest
from PIL import Image

import fuzzyctl as fz

RULES = """
input e [-1, 1]: low, high
output u [-1, 1]: down, up
IF e IS low THEN u IS down
IF e IS high THEN u IS up
"""


def plant(**options):
    usual = {"states": ["y"], "inputs": {"u": (-1, 1)}, "dt": 1, "duration": 4}
    return fz.Plant(lambda t, x, u, params: x + u / 2, **usual | options)


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def test_signals_are_drawn_with_references_limits_and_the_failure():
    run = fz.simulate(plant(fails=lambda y: y > 1.2), lambda y: 5, reference=2)
    output, command = run.plot().axes
    np.testing.assert_equal(output.lines[0].get_ydata(), [0, 0.5, 1, 1.5, np.nan])
    assert lines(output)["reference"].get_ydata()[0] == 2
    assert lines(output)["failure"].get_xdata()[0] == 3
    assert lines(command)["limit"].get_ydata()[0] == 1


def test_what_was_measured_and_commanded_is_drawn_beside_what_was_true():
    run = fz.simulate("tank", noise=0.01, delay=0.5, duration=10)
    level, valve = ({x.get_label(): x.get_ydata() for x in axes.lines} for axes in run.plot().axes)
    assert np.array_equal(level["measured"], run.read["level"])
    assert np.array_equal(valve["commanded"], run["valve_command"])


def test_bands_are_of_the_episodes_still_running():
    starts = np.linspace(0, 2, 21)
    runs = fz.simulate(plant(fails=lambda y: y > 2.55), lambda y: 1, initial={"y": starts})
    median = lines(runs.plot("y").axes[0])["median"].get_ydata()
    assert median == pytest.approx(np.nanmedian(runs["y"], axis=0), abs=0.051)


def test_a_run_that_diverges_is_drawn():
    exploding = plant().replace(update=lambda t, x, u, params: -1e77 * x, duration=9)
    figure = fz.simulate(exploding, initial={"y": 1}).plot()
    figure.canvas.draw()
    assert "failed" in figure.get_suptitle()


def test_activity_is_the_strength_of_each_rule():
    run = fz.simulate(plant(), fz.parse(RULES), reference=1, wire={"e": "error"})
    error = 0.5 ** np.arange(5)
    shown = run.plot(activity=True).axes[-1].images[0].get_array()
    np.testing.assert_allclose(shown, [(1 - error) / 2, (1 + error) / 2])


def test_what_cannot_be_drawn_is_named():
    run = fz.simulate(plant(), lambda y: 0)
    with pytest.raises(fz.FuzzyctlError, match="no signal 'yy'"):
        run.plot("yy")
    with pytest.raises(fz.FuzzyctlError, match="only a fuzzy controller"):
        run.plot(activity=True)
    with pytest.raises(fz.FuzzyctlError, match="cannot animate"):
        run.animate()


@pytest.mark.parametrize(("name", "side"), [("cartpole", 1), ("pendulum", -1)])
def test_a_pendulum_leans_as_in_gymnasium_and_plays_in_real_time(name, side):
    animation = fz.simulate(name, initial={"angle": 0.15}, duration=0.4).animate()
    film = Image.open(io.BytesIO(animation.data))
    assert (film.n_frames - 1) * film.info["duration"] == 400
    red, _, blue = np.array(film.convert("RGB"), dtype=int).T
    columns, _ = np.nonzero(blue - red > 100)
    assert side * (columns.mean() - film.width / 2) > 5
    assert animation._repr_html_().startswith('<img src="data:image/gif')
