import csv
import html
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fuzzyctl as fz
from fuzzyctl.cli import main

NASTY = "=<script>alert(1)</script> & 50%_$x$"
STUDY = """
plant = "../lag.py"
episodes = 30
seeds = 2
budget = 3e4
params = { gain = 0.6 }
sweeps = { delay = [0, 0.3] }

[scenario]
initial = { x = [-0.5, 1] }
reference = "step(0, 0.5, at=1) + sine(0.1, 2, offset=0.1)"
disturbance = { u = "random_steps(-0.2, 0.2, hold=0.5)" }
uncertainty = { gain = 0.1 }
noise = 0.01
dropout = 0.1

[controllers]
mine = "../mine.rules"
tuned = { use = "../mine.rules", tune = true }
"""


def blocks(page, kind):
    found = re.findall(rf"<pre {kind}>(.*?)</pre>", page, re.DOTALL)
    return [html.unescape(re.sub("</?span>", "", block)) for block in found]


def run_json(capsys, *words):
    capsys.readouterr()
    main([*words, "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def study_file(folder):
    (folder / "studies").mkdir()
    (folder / "studies/study.toml").write_text(STUDY)
    return folder / "studies/study.toml"


def test_the_page_replays_its_episodes_and_reruns_its_study(study_file, folder, capsys):
    first = run_json(capsys, "compare", str(study_file), "--seed", "4", "-o", "my page.html")
    page = (folder / "my page.html").read_text(encoding="utf-8")
    commands = blocks(page, 'class="replay"')
    for command, row in zip(commands, first["controllers"].values(), strict=True):
        assert run_json(capsys, *shlex.split(command)[1:])["cost"] == row["worst"]["cost"]
    (folder / "again.toml").write_text(*blocks(page, 'id="study"'))
    again = run_json(capsys, "compare", "again.toml", "--store", "none")
    assert first | {"timings": None} == again | {"timings": None}


def test_a_table_beside_a_study_file_is_found_kept_and_sets_the_duration(study_file, capsys):
    table, rows = study_file.with_name("log.csv"), "time,x\n0,0\n0.7,1\n"
    table.write_text(rows)
    study_file.write_text(re.sub('reference = ".*"', 'reference = "log.csv:x"', STUDY))
    assert main(["compare", str(study_file), "-o", str(table)]) == 2
    assert table.read_text() == rows
    first = run_json(capsys, "compare", str(study_file), "--seeds", "1")
    assert first["duration"] == pytest.approx(0.7)
    Path("again.toml").write_text(first["study_file"])
    assert run_json(capsys, "compare", "again.toml")["controllers"] == first["controllers"]


def test_a_bundled_plant_from_python_is_replayed_by_command(folder, capsys):
    plant = fz.load_plant("cartpole", pole_mass=0.3)
    starts = {"angle": [0.01, 0.2, -0.05]}
    study = fz.compare(plant, ["cartpole"], initial=starts, duration=1, sweeps=False)
    study.save("page.html")
    (command,) = blocks((folder / "page.html").read_text(encoding="utf-8"), 'class="replay"')
    replayed, run = run_json(capsys, *shlex.split(command)[1:]), study["cartpole"].replay(1)
    assert replayed["final"] == run.summary()["final"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 2", "sedes = 2\nlevel = 7", r"level.*\n.*unknown key 'sedes'; did you mean"),
        ("noise =", "nosie =", "did you mean 'noise'"),
        ("tune =", "tuen =", "'controllers.tuned.tuen'; did you mean 'tune'"),
        ("step(", "stpe(", "scenario.reference: unknown profile"),
        ("gain = 0.6", "gian = 0.6", "did you mean 'gain'"),
        ('mine = "../mine', 'mine = "../yours', "cannot read .*yours.rules"),
        ("episodes = 30", "episodes = ", "line 3"),
        ('plant = "../lag.py"', "", "plant: Field required"),
    ],
)
def test_a_study_file_is_checked_whole(study_file, folder, capsys, old, new, message):
    study_file.write_text(STUDY.replace(old, new))
    assert main(["compare", str(study_file)]) == 2
    assert re.search(f"study.toml: .*{message}", capsys.readouterr().err)
    assert not (folder / ".fuzzyctl").exists()


def test_the_command_prints_a_table_and_a_verdict(folder, capsys):
    line = "compare lag.py mine.rules pid --tune --seeds 2 --budget 3e4 --sweep gain=0.5,9"
    assert main([*line.split(), "-o", "page.htm"]) == 2
    assert main(line.split()) == 1
    out = capsys.readouterr().out
    assert re.search(r"controller +cost +failures.*\nmine tuned .*\nmine ", out)
    assert "pid has no results" in out


def test_a_study_with_no_results_still_has_a_page(compare, folder):
    compare(["pid"]).save("all")
    assert "No controller could be run" in (folder / "all/report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def saved(tmp_path_factory, write_files):
    folder = write_files(tmp_path_factory.mktemp("saved"))
    controllers = {NASTY: folder / "mine.rules", "runs away": lambda x: 2 * x, "broken": "pid"}
    study = fz.compare(folder / "lag.py", controllers, episodes=40, sweeps={"gain": [0.5, 9]})
    study.save(folder / "all")
    return study, folder / "all"


def test_names_stay_text_in_every_format(saved):
    study, folder = saved
    for page in ((folder / "report.html").read_text(encoding="utf-8"), study._repr_html_()):
        assert "<script" not in page and html.escape(NASTY) in page
    with (folder / "results.csv").open(encoding="utf-8") as file:
        first, second, third = csv.DictReader(file)
    assert first["controller"] == f"'{NASTY}"
    assert float(first["cost"]) == study[NASTY].cost.mean()
    assert float(second["failure_rate"]) == study["runs away"].failed.mean()
    assert "reference" in third["error"]
    assert r"\& 50\%\_\$x\$" in (folder / "results.tex").read_text(encoding="utf-8")
    assert json.loads((folder / "results.json").read_text())["best"] == [NASTY]
    assert (folder / "sweeps.pdf").read_bytes().startswith(b"%PDF")
    (rules,) = (folder / "controllers").iterdir()
    assert fz.load(rules)(0.3) == study[NASTY].model(0.3)
    figure = study.plot("trajectories")
    assert [text.get_text().replace("\n", "") for text in figure.legends[0].texts] == [
        NASTY,
        "runs away",
    ]
    plt.close(figure)


def test_the_page_fits_a_browser_and_asks_for_nothing_else(saved):
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    address, asked = (saved[1] / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        assert page.inner_text("h1") == f"{NASTY} is best on lag."
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)").count(False)
            == 0
        )
        for width in (1400, 340):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in asked if not url.startswith("data:")] == [address]
