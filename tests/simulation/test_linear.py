import numpy as np
import pytest
from scipy import signal

import fuzzyctl as fz


@pytest.mark.parametrize("late", [0, 0.13])
@pytest.mark.parametrize("cause", ["delay", "dead_time"])
def test_direct_feedthrough_gives_the_true_step_response(late, cause):
    top, bottom = [3, -1, 4], [2, 3, 5]
    plant = fz.transfer_function(top, bottom, dt=0.1, dead_time=late * (cause == "dead_time"))
    run = fz.simulate(plant, lambda: 1, delay=late * (cause == "delay"), params={"gain": 2})
    since = run.time - late
    expected = [signal.step((top, bottom), T=[0, t])[1][1] if t > 0 else 0 for t in since[:40]]
    assert run["y"][:40] == pytest.approx(2 * np.array(expected), abs=1e-8)


def test_direct_feedthrough_passes_on_the_input_that_is_still_held():
    plant = fz.state_space(0, [[1, 0]], [[1], [0]], [[0, 2], [3, 0]], dt=1)
    run = fz.simulate(plant, lambda t: {"u1": t + 1, "u2": -1}, duration=3)
    assert run["y1"] == pytest.approx([0, 1 - 2, 3 - 2, 6 - 2])
    assert run["y2"] == pytest.approx([0, 3, 6, 9])
    with pytest.raises(fz.FuzzyctlError, match="direct feedthrough"):
        fz.linearise(plant)
