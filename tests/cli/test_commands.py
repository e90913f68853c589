import csv
from pathlib import Path

import pytest
from PIL import Image

import fuzzyctl as fz
from fuzzyctl.api import bundled_plants, bundled_rules

INTEGRATING = """
param gain = 2
input e [-1, 1]: low, high
signal change [-1, 1]: down, up
output u [-5, 5]
  from integral(gain * change)
IF e IS low THEN change IS down
IF e IS high THEN change IS up
"""
PLANT = """
import fuzzyctl as fz
print("loading")
def update(t, x, u, params):
    {first_line}
    return [x[0] + params["gain"] * u[0]]
plant = fz.Plant(update, states=["y"], inputs=["u"], params={{"gain": 1.0}}, dt=1, duration=2)
"""


@pytest.fixture
def own_files(cli):
    Path("pi.rules").write_text(INTEGRATING)
    Path("sum.py").write_text(PLANT.format(first_line="pass"))


def test_eval_interpolates_the_table(cli):
    force = 0.8 * (0.65 * 75 + 0.35 * 25) + 0.2 * (0.65 * 100 + 0.35 * 75)
    line = "eval braking distance=20 SPEED=49.5"
    assert cli(line) == (0, f"force = {force:g}\n", "")
    assert cli(f"{line} --json").json["outputs"] == {"force": pytest.approx(force)}
    assert "52.0%  IF distance IS near AND speed IS moderate" in cli(f"{line} --explain").out


@pytest.mark.parametrize("explain", ["", "--explain"])
def test_eval_takes_one_sample_of_a_model_with_state(cli, own_files, explain):
    assert "--dt" in cli(f"eval pi.rules e=0.5 {explain}").err
    result = cli(f"eval pi.rules e=0.5 --dt 0.1 --param gain=3 --json {explain}")
    assert result.json["outputs"]["u"] == pytest.approx(0.5 * 3 * 0.1)


def test_a_gap_is_an_error_or_else_null(cli):
    text = "input x [0, 2]\na = ramp(1, 0)\noutput y\n{}\nIF x IS a THEN y = 1"
    Path("gap.rules").write_text(text.format(""))
    assert cli("eval gap.rules x=2") == (2, "", "error: no rule fires for 'y' at x=2\n")
    Path("gap.rules").write_text(text.format("default nan"))
    assert cli("eval gap.rules x=2 --json").json["outputs"] == {"y": None}


def test_parameters_and_wires_reach_their_owners(cli, own_files):
    line = "simulate sum.py pi.rules --wire e=error --reference 0.5 -o run.csv --json"
    assert "plant.gain or controller.gain" in cli(f"{line} --param gain=1").err
    assert cli(f"{line} --param plant.gain=0.5,controller.gain=1").json["failed"] is False
    rows = csv.DictReader(Path("run.csv").read_text().splitlines())
    assert [float(row["y"]) for row in rows] == pytest.approx([0, 0.25, 0.25 + 0.5 * 0.75])


def test_flags_are_the_keywords_of_a_scenario(cli):
    flags = (
        "--initial angle=-0.1:0.1 --duration 1 --noise angle=0.002 --delay 0.02 --jitter 0.01 "
        "--dropout 0.1 --disturbance 'force=sine(1, 2)' --uncertainty all --rate-limit 500 "
        "--vary gravity=9 --quantisation rate=0.01 --episodes 5 --seed 3"
    )
    runs = fz.simulate(
        "cartpole",
        initial={"angle": (-0.1, 0.1)},
        duration=1,
        noise={"angle": 0.002},
        delay=0.02,
        jitter=0.01,
        dropout=0.1,
        disturbance={"force": fz.sine(1, 2)},
        uncertainty=True,
        rate_limit=500,
        params={"gravity": 9},
        quantisation={"rate": 0.01},
        episodes=5,
        seed=3,
        record=False,
    )
    assert cli(f"simulate cartpole {flags} --json").json == runs.summary()


def test_a_failure_is_a_finding_and_is_still_drawn(cli):
    pictures = "--plot a.svg --activity b.png --animate c.gif"
    result = cli(f"simulate cartpole --initial angle=0.2,rate=1:3 --episodes 12 {pictures}")
    assert result.status == 1
    assert "12: the pole fell" in result.out
    assert "12 failed" in Path("a.svg").read_text()
    assert [Image.open(name).format for name in ("b.png", "c.gif")] == ["PNG", "GIF"]


def test_a_plant_that_cannot_compile_gets_one_note(cli):
    Path("slow.py").write_text(PLANT.format(first_line="while x[0] > 1e9: x = x / 2"))
    result = cli("simulate slow.py --json")
    assert (result.status, result.json["failed"]) == (0, False)
    assert result.err.count("note: ") == 1
    assert "Warning" not in result.err


def test_plot_names_its_file_after_the_model(cli):
    assert cli("plot braking distance=20 --kind curve").status == 0
    assert Image.open("braking.png").format == "PNG"


def test_list_has_all_that_is_bundled(cli):
    listed = cli("list --json").json
    assert [*listed["plants"], *listed["rules"]] == [*bundled_plants(), *bundled_rules()]
    assert "speed, distance -> force" in cli("list").out


def test_starter_rules_balance_the_pole(cli):
    assert cli("new mine.rules --plant cartpole").status == 0
    assert cli("simulate cartpole mine.rules --episodes 20").status == 0


def test_a_starter_plant_and_its_rules_track(cli):
    assert cli("new block.py").status == cli("new block.rules --plant block.py").status == 0
    assert fz.simulate("block.py", "block.rules")["temperature"][-1] == pytest.approx(60, abs=1)


@pytest.mark.parametrize("tracks", [[], ["air: quality"]])
def test_starter_rules_run_with_odd_names_and_no_reference(cli, tracks):
    Path("odd.py").write_text(
        "import fuzzyctl as fz\n"
        "plant = fz.Plant(lambda t, x, u, p: x / 2 + u[0], states=['air: quality'], dt=1, "
        f"inputs=['and', 'b'], units={{'b': '#: 1'}}, duration=5, tracks={tracks})"
    )
    advice = cli("new odd.rules --plant odd.py").err.partition("try: fuzzyctl ")[2]
    assert cli(advice).status == 0


def test_starter_rules_follow_a_reference_that_the_plant_did_not_have(cli):
    Path("slow.py").write_text(
        "import fuzzyctl as fz\n"
        "plant = fz.Plant(lambda t, x, u, p: 0.9 * x + 0.01 * u, states=['y'], inputs=['u'], "
        "dt=1, duration=200, tracks=['y'])"
    )
    cli("new slow.rules --plant slow.py")
    assert fz.simulate("slow.py", "slow.rules", reference=1)["y"][-1] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("line", ["simulate tank", "compare tank tank"])
def test_results_never_replace_the_table_of_references(cli, line):
    Path("log.csv").write_text(table := "t,level\n0,1\n5,1.2\n")
    result = cli(f"{line} --reference level=log.csv:level -o ./log.csv")
    assert (result.status, Path("log.csv").read_text()) == (2, table)


def test_what_a_plant_prints_stays_out_of_the_json(cli):
    cli("new block.py")
    Path("block.py").write_text(Path("block.py").read_text() + "print('loaded')")
    assert cli("tune block.py pid --budget 1e5 --json").json


def test_compare_wires_each_file_by_its_own_names(cli):
    Path("p.rules").write_text("output u [0, 1]\n  from 5 * e")
    line = "compare tank tank p.rules --sweep none --json --wire e=error,u=valve"
    assert cli(line).json["controllers"]["p"]["reads"] == ["level_error"]
    assert "'z'" in cli(f"{line},z=level").err


def test_new_never_overwrites(cli):
    Path("mine.py").write_text("mine")
    assert cli("new mine.py").status == 2
    assert Path("mine.py").read_text() == "mine"
