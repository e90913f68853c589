import pytest

import fuzzyctl as fz

LAG = """
import fuzzyctl as fz

LEAK = 0.9

def update(t, x, u, params):
    return [LEAK * x[0] + params["gain"] * u[0]]

plant = fz.Plant(
    update=update, states=["x"], inputs={"u": (-5, 5)}, params={"gain": 0.5}, dt=0.1, duration=2,
    initial={"x": (-1, 1)}, cost=lambda x, u: x**2 + 0.1 * u**2, fails=lambda x: abs(x) > 4,
)
"""
RULES = """
input x [-2, 2]: low, middle, high
output u [-1, 1]: down, none, up
IF x IS low THEN u IS up
IF x IS middle THEN u IS none
IF x IS high THEN u IS down
"""


@pytest.fixture(scope="session")
def write_files():
    def write(folder):
        (folder / "lag.py").write_text(LAG)
        (folder / "mine.rules").write_text(RULES)
        return folder

    return write


@pytest.fixture
def folder(tmp_path, monkeypatch, write_files):
    """The working directory, with a plant file and a rule file in it."""
    monkeypatch.chdir(tmp_path)
    return write_files(tmp_path)


@pytest.fixture
def lag(folder):
    return fz.load_plant("lag.py")


@pytest.fixture
def compare(folder):
    """A small study of the plant file."""
    small = {"episodes": 40, "seeds": 2, "budget": 30_000, "sweeps": False}
    return lambda controllers, **more: fz.compare("lag.py", controllers, **small | more)


@pytest.fixture
def numbers():
    return lambda study: {key: x for key, x in study.summary().items() if key != "timings"}
