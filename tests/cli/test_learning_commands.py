from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import fuzzyctl as fz
from fuzzyctl.learn.estimator import Estimator
from fuzzyctl.learn.excitation import random_steps


def write(name, separator=",", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    Path(name).write_text(text if separator == "," else "A title\n\n" + text.replace(".", ","))


@pytest.fixture
def data(cli):
    x = np.random.default_rng(0).uniform(-2, 2, 150)
    columns = {"time": range(150), "Flow (l/s)": x, "fixed": [3] * 150, "y": np.tanh(2 * x)}
    columns["side"] = np.where(abs(x) < 1, "inner", "=outer")
    write("data.csv", **columns)
    write("german.csv", ";", **columns)


def test_fit_writes_rules_that_eval_runs_on_a_table(cli, data):
    fit = cli("fit data.csv --target Y --rules 3 -o model.rules --plot fit.png --json")
    linear, fuzzy = (row["held_out"] for row in fit.json["errors"])
    assert fuzzy < 0.02 < 0.2 < linear
    assert fit.json["inputs"] == ["Flow (l/s)", "fixed"]
    assert Path("fit.png").stat().st_size > 10_000
    assert cli("fit german.csv --target y --rules 3 --json").json == fit.json
    assert fz.load("model.rules")(Flow_l_s=0.5, fixed=3) == pytest.approx(np.tanh(1), abs=0.03)
    assert cli("eval model.rules --data german.csv --json").json["errors"]["y"] < 0.02
    assert cli("eval model.rules --data data.csv").out.startswith("Flow_l_s,fixed,y,y_measured\n")


def test_a_target_of_words_is_classified(cli, data):
    fit = cli("fit data.csv --target side --input flow_l_s -o side.json --json")
    assert fit.json["errors"][1]["held_out"] < 0.1
    assert ",'=outer,'=outer\n" in cli("eval side.json --data data.csv").out
    assert cli("eval side.json flow_l_s=0").out == "side = 1 (inner)\n"


def test_ctrl_c_saves_the_best_model_so_far(cli, data, monkeypatch):
    report = Estimator._report

    def press(self, *step):
        report(self, *step)
        if len(self.history_) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Estimator, "_report", press)
    assert cli("fit data.csv --target y --rules 3 -o model.rules").status == 130
    assert len(fz.load("model.rules").rules) == 3


def test_identify_writes_a_plant_that_simulate_takes(cli):
    valve = random_steps(200, 0, 1)
    write(
        "log.csv",
        ";",
        t=np.arange(200) / 2,
        valve=valve,
        level=lfilter([0, 0, 1], [1, -0.8], valve),
    )
    line = "identify log.csv --input valve --output level --model linear"
    found = cli(f"{line} -o tank.json --plot tank.png --json").json
    assert (found["lags"], found["delay"], found["dt"]) == (1, [1], 0.5)
    assert found["errors"][0]["rmse"] < 1e-9
    assert cli("simulate tank.json").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit data.csv --target yy", "did you mean 'y'"),
        ("fit data.csv --target y --input side", "row 2, column 'side'"),
        ("fit data.csv --target y --model mlp -o a.rules", "cannot write a.rules"),
        ("fit data.csv --target y --terms 900", "clustering"),
        ("identify data.csv --input y --output y", "named twice"),
        ("eval braking --data data.csv", "no column"),
    ],
)
def test_bad_input(cli, data, line, message):
    result = cli(line)
    assert result.status == 2
    assert message in result.err
