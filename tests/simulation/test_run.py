import json
import pickle

import control
import numpy as np
import pandas
import pytest

import fuzzyctl as fz

NAMES = {
    "rise_time": "RiseTime",
    "settling_time": "SettlingTime",
    "settling_min": "SettlingMin",
    "settling_max": "SettlingMax",
    "overshoot": "Overshoot",
    "undershoot": "Undershoot",
    "peak": "Peak",
    "peak_time": "PeakTime",
}


@pytest.mark.parametrize("numerator", [[3], [-1, 3]])
@pytest.mark.parametrize("size", [1, -2])
@pytest.mark.parametrize("tracked", [True, False])
def test_step_metrics_match_python_control(numerator, size, tracked):
    plant = fz.transfer_function(numerator, [1, 1, 3], dt=0.05, duration=12)
    run = fz.simulate(plant, lambda: size, reference=size if tracked else None)
    expected = control.step_info(run["y"], run.time, final_output=size if tracked else None)
    found = {theirs: run.metrics["y"][ours] for ours, theirs in NAMES.items()}
    assert found == pytest.approx({name: expected[name] for name in found})


def test_a_step_is_measured_from_its_own_start():
    plant = fz.state_space(0, 1, 1, discrete=True, dt=1, initial={"x1": 60})
    path = [60, 60, 59.5, 63, 66, 65, 65, 0, 0]
    reference = fz.recorded([0, 2, 8], [60, 65, 0], hold=True)
    metrics = fz.simulate(plant, disturbance={"u": path}, reference=reference).metrics["y"]
    expected = {"overshoot": 20, "undershoot": 10, "peak": 66, "peak_time": 3, "settling_time": 4}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_what_never_happens_is_nan():
    plant = fz.transfer_function(1, [1, 1], dt=0.1)
    short = fz.simulate(plant, lambda: 0.5, reference=1).metrics["y"]
    assert np.isnan([short["rise_time"], short["settling_time"]]).all()
    assert short["final_error"] == pytest.approx(0.5)
    waving = fz.simulate(plant, reference=fz.sine(1, 5)).metrics["y"]
    assert np.isnan(waving["overshoot"])
    assert waving["rms_error"] == pytest.approx(0.5**0.5, rel=0.01)


@pytest.fixture(scope="module")
def runs():
    return fz.simulate("cartpole", initial={"angle": [0.05, 0.3, -0.1]}, duration=1)


def test_one_episode_of_many_is_a_run(runs):
    alone = fz.simulate("cartpole", initial={"angle": -0.1}, duration=1)
    assert (runs["angle"].shape, alone["angle"].shape) == ((3, 51), (51,))
    assert (runs[-1].cost, runs[-1].failed) == (alone.cost, False)
    assert runs.metrics["angle"]["overshoot"][2] == alone.metrics["angle"]["overshoot"]


def test_a_run_can_be_pickled():
    run = fz.simulate(fz.transfer_function(1, [1, 1], dt=0.5), reference=fz.step(0, 1, at=1))
    assert pickle.loads(pickle.dumps(run))["error_rate"][:4].tolist() == [0, 0, 2, 0]


def test_summaries_are_json(runs):
    many, one = (json.loads(json.dumps(r.summary(), allow_nan=False)) for r in (runs, runs[1]))
    assert (many["failed"], many["worst_episode"]) == (1, 1)
    assert many["cost"]["mean"] == pytest.approx(runs.cost[[0, 2]].mean())
    assert one["failure"] == {"time": 0, "reason": "the pole fell past 12°"}
    assert (one["cost"], one["final"]["angle"]) == (None, 0.3)


def test_runs_save_as_csv(runs, tmp_path):
    path = tmp_path / "run.csv"
    runs.save(path)
    table = pandas.read_csv(path)
    assert table.groupby("episode").size().tolist() == [51, 1, 51]
    assert table["force"].tolist()[-51:] == pytest.approx(runs["force"][2], rel=1e-12)
    fz.simulate("cartpole", initial={"angle": [0.05, 0.3]}, record=False).save(path)
    assert pandas.read_csv(path)["failed"].tolist() == [False, True]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    fz.simulate(fz.state_space(0, 1, states=["=1+1"], dt=1)).save(tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_text().startswith("time,'=1+1,u\n0.0,0.0,0.0\n")
