import signal

import pytest

import fuzzyctl as fz
from fuzzyctl.simulation.loop import ClosedLoop
from fuzzyctl.simulation.runner import run_episodes

pytestmark = [
    pytest.mark.filterwarnings("ignore::fuzzyctl.FuzzyctlWarning"),
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer"),
]


def compiled(t, x, u, params):
    return x + 1


def asserting(t, x, u, params):
    assert x[0] >= 0
    return x + 1


def in_python(t, x, u, params):
    params["calls"][0] += 1
    return x + 1


@pytest.mark.parametrize(("update", "tries"), [(compiled, 1), (asserting, 1), (in_python, 12)])
def test_ctrl_c_stops_a_run_wherever_it_strikes(update, tries):
    plant = fz.Plant(update, states=["x"], inputs=["u"], dt=1, params={"calls": [0]}, duration=1e10)
    loop = ClosedLoop(plant)
    fz.simulate(plant, duration=1, record=False)  # so that no import is interrupted
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(tries):
            signal.setitimer(signal.ITIMER_REAL, 0.15)
            with pytest.raises(KeyboardInterrupt):
                run_episodes(loop, episodes=100, record=False)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
