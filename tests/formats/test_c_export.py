import re
from pathlib import Path

import numpy as np
import pytest
from c_tools import STRICT, Exported, run_tool

import fuzzyctl as fz
from fuzzyctl import learn
from fuzzyctl.compiler.buffers import load, store, zeros
from fuzzyctl.compiler.faults import require
from fuzzyctl.compiler.ops import where
from fuzzyctl.errors import FuzzyctlWarning
from fuzzyctl.formats.c_export import save_c
from fuzzyctl.model import Model

ROWS = np.random.default_rng(0).uniform(-1.1, 1.1, (200, 2))


def grid(inference, shape="triangle({0}, {1}, {2})"):
    """49 rules on uneven terms."""
    random, lines = np.random.default_rng(1), [f"inference {inference}"]
    for variable in ("input e", "input d", "output u"):
        peaks = [-1.3, -1, *np.linspace(-1, 1, 7)[1:-1] + random.uniform(-0.1, 0.1, 5), 1, 1.3]
        lines.append(f"{variable} [-1, 1] V")
        lines += [f"t{i} = {shape.format(*peaks[i:])}" for i in range(7)]
    cells = np.ndenumerate(random.integers(7, size=(7, 7)))
    lines += [f"IF e IS t{i} AND d IS t{j} THEN u IS t{k}" for (i, j), k in cells]
    return fz.parse("\n".join(lines))


@pytest.fixture(autouse=True)
def _fewer_trials(monkeypatch):
    monkeypatch.setattr("fuzzyctl.formats.c_step.CALLS", 4_000)


def test_a_model_with_no_input_has_a_header(tmp_path):
    fz.parse("output y\n from 2").save(tmp_path / "level.c")
    run_tool("cc", *STRICT, "-c", tmp_path / "level.c", "-o", tmp_path / "level.o")


def check_both_precisions(model, rows, expected, folder, **options):
    for precision, dtype, share in (("double", np.float64, 1e-12), ("float", np.float32, 3e-4)):
        path = folder / f"in_{precision}.c"
        model.save(path, precision=precision, **options)
        statuses, values = Exported(path, dtype=dtype).run(rows)
        assert not statuses.any()
        np.testing.assert_allclose(values[:, 0], expected, rtol=0, atol=share * np.ptp(expected))
    assert "double" not in path.read_text()


@pytest.mark.parametrize(
    "kind",
    [
        ["larsen"],
        ["mamdani(defuzzify=bisector)"],
        ["mamdani(defuzzify=bisector)", "gaussian({1}, 0.2)"],
    ],
    ids=str,
)
def test_rules_that_need_margins_hold_in_float_too(kind, tmp_path):
    model = grid(*kind)
    check_both_precisions(model, ROWS, model.predict(ROWS), tmp_path)


@pytest.mark.parametrize(
    "kind",
    [["additive"], ["mamdani"], ["mamdani(defuzzify=mom)"], ["mamdani", "gaussian({1}, 0.2)"]],
    ids=str,
)
def test_rules_give_the_models_values(kind, tmp_path):
    model = grid(*kind)
    model.save(tmp_path / "rules.c")
    statuses, values = Exported(tmp_path / "rules.c").run(ROWS)
    assert not statuses.any()
    np.testing.assert_allclose(values[:, 0], model.predict(ROWS), rtol=0, atol=2e-12)


@pytest.mark.parametrize("kind", ["MLP", "RBF", "SupportVectorRegressor"])
def test_a_network_gives_the_models_values(kind, tmp_path):
    estimator = getattr(learn, kind)(*[] if kind == "SupportVectorRegressor" else [5])
    model = estimator.fit(ROWS[:40], np.sin(2 * ROWS[:40, 0]) * ROWS[:40, 1]).model_
    check_both_precisions(model, ROWS, model.predict(ROWS), tmp_path)


@pytest.mark.parametrize(
    ("name", "method", "signals"),
    [
        ("tank", "pid", ["level", "level_reference"]),
        ("tank", "lqr", ["level", "level_reference"]),
        ("narendra", "indirect", ["y", "y_next_reference"]),
    ],
)
def test_a_designed_controller_repeats_its_run(name, method, signals, tmp_path):
    plant = fz.load_plant(name)
    model = fz.design(plant, method)
    run = fz.simulate(plant, model)
    rows = np.column_stack([run[signal] for signal in signals])
    check_both_precisions(model, rows, run[model.outputs[0]], tmp_path, dt=plant.dt)


def test_refusals_are_documented_and_write_nothing(tmp_path):
    text = "input x [0, 10] km/h\nlow = ramp(4, 0)\noutput y\nIF x IS low THEN y = 2*x"
    fz.parse(text).save(tmp_path / "gap.c")
    statuses, values = Exported(tmp_path / "gap.c").run([[1], [np.nan], [np.inf], [5]])
    header = (tmp_path / "gap.h").read_text()
    meanings = {0: "", **{int(n): why for n, why in re.findall(r" \* +(\d+)  (.*)", header)}}
    not_finite = "input 'x' is not a finite number"
    assert [meanings[s] for s in statuses] == ["", not_finite, not_finite, "no rule fires for 'y'"]
    assert values[:, 0].tolist() == [2, -999, -999, -999]
    assert "x: 0 to 10 km/h" in header


FUZZY_PI = """
input e [-1, 1]: negative, zero, positive
  from 2 * error
signal change [-1, 1]: close, hold, open
output valve [0, 1]
  from integral(0.5 * change)
IF e IS negative THEN change IS close
IF e IS zero THEN change IS hold
IF e IS positive THEN change IS open
"""
FUZZY_PID = """
input level_error [-1, 1]: negative, positive
input level_error_rate [-1, 1]
input level_error_integral [-5, 5]
output valve [0, 1]
IF level_error IS negative THEN valve = 3*level_error + level_error_integral
IF level_error IS positive THEN valve = 2*level_error + level_error_integral + level_error_rate/9
"""


@pytest.mark.parametrize("text", [FUZZY_PI, FUZZY_PID], ids=["pi", "pid"])
def test_a_controller_repeats_its_simulated_run(text, tmp_path):
    tank = fz.Plant(
        derivative=lambda t, x, u, params: [u[0] - 0.5 * x[0]],
        states=["level"],
        inputs={"valve": (0, 1)},
        dt=0.1,
    )
    model, reference = fz.parse(text), np.repeat([0.5, 3.0, 0.2], 67)  # 3 is out of reach
    run = fz.simulate(tank, model, reference={"level": reference}, duration=20)
    model.save(tmp_path / "heater.c", dt=0.1)
    statuses, values = Exported(tmp_path / "heater.c").run(np.c_[run["level"], reference])
    assert not statuses.any()
    assert run["valve"].max() == 1
    np.testing.assert_allclose(values[:, 0], run["valve"], rtol=0, atol=1e-12)


def test_a_controller_can_keep_its_own_inputs(tmp_path):
    model = fz.parse(FUZZY_PI)
    model.save(tmp_path / "own.c", dt=0.1, tracks=[])
    values = Exported(tmp_path / "own.c").run(ROWS[:, :1])[1]
    np.testing.assert_allclose(values[:, 0], model.predict(ROWS[:, :1], dt=0.1), atol=1e-12)


class Delay(Model):
    """Writes in its buffer before it makes its check."""

    def initial_state(self):
        return 0.0, store(zeros(3), 1, 7.0)

    def formula(self, state, inputs, parameters, dt):
        at, queue = state
        oldest = load(queue, at)
        queue = store(queue, at, inputs[0])
        require(load(queue, at) >= 0, "it is negative")
        return (where(at < 2, at + 1, 0.0), queue), [oldest]


def test_a_step_that_fails_changes_nothing(tmp_path):
    Delay(["x"], ["y"]).save(tmp_path / "queue.c", dt=1)
    statuses, values = Exported(tmp_path / "queue.c").run(np.c_[[1, -5, 2, np.nan, 3, 4, 5, 6]])
    assert statuses.tolist() == [0, 2, 0, 1, 0, 0, 0, 0]
    assert values[:, 0].tolist() == [0, -999, 7, -999, 0, 1, 2, 3]


def test_float_reports_the_error_that_gcc_shows(tmp_path):
    model, rows = grid("mamdani"), ROWS.astype(np.float32).astype(float)
    error = save_c(model, tmp_path / "small.c", precision="float")
    values = Exported(tmp_path / "small.c", dtype=np.float32).run(rows)[1][:, 0]
    shown = abs(values - model.predict(rows)).max()
    assert shown <= error.largest["u"] < min(5 * shown, 1e-5)
    assert f"u: {error.largest['u']:.2g}" in (tmp_path / "small.h").read_text()
    assert "double" not in (tmp_path / "small.c").read_text()


def test_a_model_too_fine_for_float_works_in_double(tmp_path):
    model = fz.parse("input x [0, 1]\noutput y\n  from (x + 1e8) - 1e8")
    with pytest.warns(FuzzyctlWarning, match="works in double"):
        model.save(tmp_path / "fine.c", precision="float")
    values = Exported(tmp_path / "fine.c", dtype=np.float32).run([[0.3]])[1]
    assert values[0, 0] == pytest.approx(0.3, abs=1e-7)


@pytest.mark.parametrize("floats", [["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"], []], ids=str)
def test_49_mamdani_rules_fit_a_cortex_m4(floats, tmp_path):
    grid("mamdani").save(tmp_path / "brake.c", precision="float")
    flags = [*STRICT, "-std=c99", "-Os", "-mcpu=cortex-m4", "-mthumb", "-fstack-usage", *floats]
    run_tool("arm-none-eabi-gcc", *flags, "-c", tmp_path / "brake.c", "-o", tmp_path / "brake.o")
    code, data, zeroed = run_tool("arm-none-eabi-size", tmp_path / "brake.o").split()[6:9]
    frames = re.findall(r"\t(\d+)\tstatic", (tmp_path / "brake.su").read_text())
    assert int(code) < 4096
    assert data == zeroed == "0"
    assert 0 < sum(map(int, frames)) < 256


@pytest.mark.parametrize("stem", ["2nd stage", "int", "sinf", "loop", "тормоз", "a.b-c"])
def test_no_name_breaks_out(stem, tmp_path):
    names = ["*/ #error /*", "a\n#error", "??/", "a b", "a_b", "A-B", "скорость", "\u202e\\", "*/"]
    model = Delay(names, ["/*", "*\\\n/"])
    model.formula = lambda state, inputs, *_: (state, inputs[:2])
    model.save(tmp_path / f"{stem}.c", dt=0.5)
    for language, standard in (("c", "c99"), ("c++", "c++11")):
        flags = [*STRICT, f"-std={standard}", "-fsyntax-only", "-x", language]
        run_tool("gcc", *flags, tmp_path / f"{stem}.c")
    assert len(set(re.findall(r"\w+_INPUT_\w+", (tmp_path / f"{stem}.h").read_text()))) == 9


def test_cpp_links_with_c(tmp_path):
    fz.parse(FUZZY_PI).save(tmp_path / "heater.c", dt=0.1)
    (tmp_path / "main.cpp").write_text(
        '#include "heater.h"\n#include <cstdio>\nint main() {\n'
        "heater_state state; heater_init(&state); double in[HEATER_INPUTS], out[HEATER_OUTPUTS];\n"
        "in[HEATER_INPUT_MEASUREMENT] = 0; in[HEATER_INPUT_REFERENCE] = 1;\n"
        'int status = heater_step(&state, in, out); std::printf("%d %g", status, out[0]); }\n'
    )
    run_tool("gcc", *STRICT, "-c", tmp_path / "heater.c", "-o", tmp_path / "heater.o")
    run_tool("g++", *STRICT, tmp_path / "main.cpp", tmp_path / "heater.o", "-o", tmp_path / "main")
    assert run_tool(str(tmp_path / "main")) == "0 0.05"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.c", {}, "give the sample time"),
        ("a.c", {"dt": -1}, "positive number"),
        ("a.c", {"dt": 1, "precision": "flaot"}, "did you mean 'float'"),
        ("a.c", {"dt": 1, "tracks": ["a", "b"]}, "reads no error of"),
        ('a"b.c', {"dt": 1}, "rename the file"),
        ("nowhere/a.c", {"dt": 1}, "cannot write"),
    ],
)
def test_bad_options_leave_no_file(name, options, message, tmp_path):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.parse(FUZZY_PI).save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_only_a_generated_header_is_replaced(tmp_path):
    model = fz.load("braking")
    model.save(tmp_path / "brake.c")
    model.save(tmp_path / "brake.c")
    (tmp_path / "brake.h").write_text("mine")
    with pytest.raises(fz.FuzzyctlError, match="not written by fuzzyctl"):
        model.save(tmp_path / "brake.c")
    assert (tmp_path / "brake.h").read_text() == "mine"


def test_the_header_has_the_sample_time_of_a_design(tmp_path):
    fz.load(Path(__file__).with_name("released") / "lqr.json").save(tmp_path / "lqr.c")
    assert f"#define LQR_DT {fz.load_plant('dc_motor').dt}" in (tmp_path / "lqr.h").read_text()
