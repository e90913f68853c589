"""Each command from start to answer, beside the shortest script that does its job with a peer.

A command that no peer has is set against the time that a user should have to wait.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from grids import System, grid
from harness import Row, best_time

import fuzzyctl as fz

EVALUATE = """
table = np.loadtxt("in.csv", delimiter=",", skiprows=1)
np.savetxt("out.csv", np.c_[table, evaluate(*table.T)], "%.17g", ",", header="x0,x1,y")
"""
PLOT = """
import matplotlib.pyplot as plt
figure, (x0, x1) = plt.figure(figsize=(10.4, 4.8), layout="constrained"), np.mgrid[0:1:61j, 0:1:61j]
for row, terms in enumerate(variables.values()):
    axes = figure.add_subplot(3, 2, 2 * row + 1)
    for name, (_, *corners) in terms.items():
        axes.plot(corners, [0, 1, 0], label=name)
    axes.legend(ncols=7)
z = evaluate(x0.ravel(), x1.ravel()).reshape(x0.shape)
figure.add_subplot(122, projection="3d").plot_surface(x0, x1, z, rstride=1, cstride=1, cmap="jet")
figure.savefig("out.png", dpi=150)
"""
PLANT = """
import fuzzyctl as fz
plant = fz.Plant(
    lambda t, x, u, params: [x[0] + 0.1 * (u[0] - x[0] ** 3)],
    states=["y"], inputs=["u"], dt=0.1, duration=20, scenario=fz.Scenario(reference=1), cost="ise",
)
"""
RULES = """
param kp = 0.5
param ki = 0.1
output u
  from kp * error + integral(ki * error)
"""
LOOP = """
import control, numpy as np
def update(t, x, _, gains):
    integral = x[1] + 0.1 * gains["ki"] * (1 - x[0])
    return [x[0] + 0.1 * (gains["kp"] * (1 - x[0]) + integral - x[0] ** 3), integral]
loop = control.nlsys(update, states=2, inputs=0, dt=0.1, params={"kp": 0.5, "ki": 0.1})
def cost(gains, steps):
    params = dict(zip(["kp", "ki"], gains))
    y = control.input_output_response(loop, 0.1 * np.arange(steps + 1), params=params).states[0]
    return np.sum((1 - y) ** 2)
"""
TUNE = """
from scipy.optimize import minimize
print(minimize(cost, [0.5, 0.1], (200,), "Nelder-Mead", options={"fatol": 1e-3, "xatol": 1e-2}).x)
"""
FIT = """
import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
table = np.loadtxt("in.csv", delimiter=",", skiprows=1)
X, new_X, y, new_y = train_test_split(table[:, :-1], table[:, -1], test_size=0.2, random_state=0)
model = MLPRegressor(hidden_layer_sizes=20, activation="tanh", solver="lbfgs").fit(X, y)
print(np.std(model.predict(new_X) - new_y))
"""
IDENTIFY = """
import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares
u, y = np.loadtxt("in.csv", delimiter=",", skiprows=1).T[:, :, None]
cut = 4 * len(u) // 5
model = FROLS(ylag=2, xlag=2, estimator=LeastSquares(), basis_function=Polynomial(3))
model.fit(X=u[:cut], y=y[:cut])
print(np.std(model.predict(X=u[cut:], y=y[cut:]) - y[cut:]))
"""


def _time(*words: str) -> float:
    # Without its compiled files, Python would translate the source again at each start.
    settings = {name: x for name, x in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return best_time(partial(subprocess.run, words, check=True, capture_output=True, env=settings))


def _command(line: str) -> float:
    return _time(sys.executable, "-m", "fuzzyctl", *shlex.split(line))


def _script(text: str) -> float:
    return _time(sys.executable, "-c", text)


def _row(command: str, size: str, ours: float, peer: str, theirs: float, target: float = 2) -> Row:
    return Row(f"`fuzzyctl {command}`{size and ', '}{size}", "command", ours, peer, theirs, target)


def _save_table(header: str, *columns: np.ndarray) -> None:
    np.savetxt("in.csv", np.column_stack(columns), "%.6f", ",", header=header, comments="")


def _save_rules(system: System) -> None:
    Path("in.rules").write_text(system.text())
    fz.load("in.rules").save("in.fll")


def _with_ferrifuzz(system: System, job: str) -> float:
    return _script(f"""
import ferrifuzz, numpy as np
system, variables = ferrifuzz.FuzzySystem(), {system.variables}
for name, terms in variables.items():
    variable = ferrifuzz.Variable(name, 0, 1)
    for term, (_, *corners) in terms.items():
        variable[term] = ferrifuzz.mf.triangle(*corners)
    (system.add_output if name == "y" else system.add_input)(variable)
for rule in {system.rules}:
    system += rule
evaluate = lambda x0, x1: system.compute_batch({{"x0": x0.copy(), "x1": x1.copy()}})["y"]
{job}""")


def _rule_files(rng: np.random.Generator) -> Iterator[Row]:
    _save_rules(system := grid(rng, "mamdani", 2, 7))
    x0, x1 = rng.random(2)
    ours = _command(f"eval in.rules x0={x0} x1={x1} --explain")
    yield _row("eval", "", ours, "`import numpy`", _script("import numpy"), target=1 / 5)
    Path("in.fld").write_text(f"{x0} {x1}\n")
    theirs = _time(*shlex.split("fuzzylite -i in.fll -if fll -of fld -d in.fld"))
    yield _row("eval", "one point", ours, "fuzzylite", theirs)
    for count in (1000, 300_000):
        _save_table("x0,x1", *rng.random((2, count)))
        ours = _command("eval in.rules --data in.csv -o out.csv")
        yield _row("eval", f"{count:,} rows", ours, "ferrifuzz", _with_ferrifuzz(system, EVALUATE))
    ours = _command("plot in.rules --kind overview")
    yield _row("plot", "49 rules", ours, "ferrifuzz, Matplotlib", _with_ferrifuzz(system, PLOT), 1)
    for inputs in (2, 4):
        _save_rules(grid(rng, "mamdani", inputs, 7))
        size, ours = f"{7**inputs:,} rules", _command("convert in.fll out.fis")
        yield _row("convert", size, ours, "fuzzylite", _time("fuzzylite", "in.fll", "out.fis"))
        yield _row("check", size, _command("check in.rules"), "the time allowed", 3, 1)


def _loops() -> Iterator[Row]:
    Path("plant.py").write_text(PLANT)
    Path("pi.rules").write_text(RULES)
    for steps in (200, 100_000):
        ours = _command(f"simulate plant.py pi.rules --duration {steps / 10}")
        theirs = _script(LOOP + f"print(cost([0.5, 0.1], {steps}))")
        yield _row("simulate", f"{steps:,} steps", ours, "python-control", theirs)
    ours, theirs = _command("tune plant.py pi.rules -o out.rules"), _script(LOOP + TUNE)
    yield _row("tune", "two gains", ours, "python-control, SciPy", theirs)


def _learning(rng: np.random.Generator) -> Iterator[Row]:
    for count in (500, 10_000):
        a, b, noise = rng.uniform(-1, 1, (3, count))
        _save_table("a,b,y", a, b, np.sin(3 * a) * b + 0.05 * noise)
        ours = _command("fit in.csv --target y --model mlp")
        yield _row("fit", f"a network, {count:,} rows", ours, "scikit-learn", _script(FIT))
        u, y = np.repeat(rng.random(count // 10), 10), np.zeros(count)
        for k in range(1, count):
            y[k] = 0.8 * y[k - 1] + np.tanh(u[k - 1])
        _save_table("u,y", u, y + 0.02 * noise)
        ours = _command("identify in.csv --input u --output y --lags 2 --delay 0 --dt 1")
        yield _row("identify", f"{count:,} samples", ours, "sysidentpy", _script(IDENTIFY))


def _start_studio() -> None:
    line = [sys.executable, "-m", "fuzzyctl", "studio", "pi.rules", "--plant", "plant.py"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as studio:
        assert studio.stdout.readline().startswith(b"http")
        studio.terminate()


def _start_rules() -> None:
    Path("new.rules").unlink(missing_ok=True)
    line = [sys.executable, "-m", "fuzzyctl", "new", "new.rules", "--plant", "plant.py"]
    subprocess.run(line, check=True, capture_output=True)


def _without_peers() -> Iterator[Row]:
    for command, size, seconds, allowed in [
        ("list", "", _command("list"), 1),
        ("new", "rules for a plant", best_time(_start_rules), 2),
        ("studio", "until it listens", best_time(_start_studio), 1),
        ("check", "with a plant", _command("check tank --plant tank"), 2),
        ("distil", "from LQR", _command("distil cartpole lqr"), 2),
        ("compare", "rules and LQR", _command("compare cartpole cartpole lqr --store none"), 3),
    ]:
        yield _row(command, size, seconds, "the time allowed", allowed, 1)


def rows(rng: np.random.Generator) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield from _rule_files(rng)
        yield from _loops()
        yield from _learning(rng)
        yield from _without_peers()
