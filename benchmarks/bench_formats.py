"""Reading and writing files, against pyfuzzylite, scikit-fuzzy, NumPy and pandas.

pyfuzzylite runs as an outside program: `PYFUZZYLITE` names the Python of its own environment.
"""

import json
import os
import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from grids import grid
from harness import Row, best_time
from skfuzzy.control import ControlSystemSimulation

import fuzzyctl as fz
from fuzzyctl.formats.tables import read_table, write_table

_TIME_PYFUZZYLITE = """
import json, sys
import fuzzylite, numpy
from harness import best_time

def load():
    return fuzzylite.FllImporter().from_file(sys.argv[1])

def convert():
    fuzzylite.FllExporter().to_file(sys.argv[1] + ".copy", load())

def run(columns):
    for variable, column in zip(engine.input_variables, columns):
        variable.value = column
    engine.process()

engine, X = load(), numpy.array(json.load(sys.stdin))
times = best_time(load), best_time(lambda: run(X[0])), best_time(lambda: run(X.T), len(X))
json.dump([*times, best_time(convert)], sys.stdout)
"""


def pyfuzzylite_times(path: Path, X: np.ndarray) -> list[float]:
    """To load, for a call, for a row of a batch, and to load and save. It takes 100 samples."""
    coarse = path.with_name("coarse.fll")
    coarse.write_text(path.read_text().replace("Centroid 10000", "Centroid 100"))
    command = [os.environ["PYFUZZYLITE"], "-c", _TIME_PYFUZZYLITE, str(coarse)]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    text = json.dumps(X.tolist())
    return json.loads(subprocess.check_output(command, input=text, text=True, env=environment))


def files(name: str, model: fz.Model, folder: Path, rng: np.random.Generator) -> Iterator[Row]:
    paths = [folder / f"model{suffix}" for suffix in (".fll", ".rules", ".fis", ".fcl")]
    for path in paths:
        model.save(path)
    X = rng.random((100_000, len(model.inputs)))
    load, call, row, convert = pyfuzzylite_times(paths[0], X[:2000])
    for path in paths:
        job, imported = f"{path.suffix}, {name}", fz.load(path)
        ours = best_time(lambda path=path: fz.load(path))
        yield Row(f"Load {job}", "file", ours, "pyfuzzylite (.fll)", load)
        if path.suffix == ".rules":
            continue  # its batches are timed with the grids
        ours = best_time(lambda imported=imported: imported.predict(X), len(X))
        yield Row(f"`predict`, {job}", "row", ours, "pyfuzzylite", row, target=200)
    ours = best_time(lambda: fz.load(paths[0]).save(folder / "copy.fll"))
    note = "only ours waits for the disk, so that a crash loses nothing"
    yield Row(f"Load and save .fll, {name}", "file", ours, "pyfuzzylite", convert, note=note)
    point = X[0].tolist()
    ours = best_time(lambda: imported(*point))
    yield Row(f"Single call, imported, {name}", "call", ours, "pyfuzzylite", call)


def control_system(model: fz.Model, rng: np.random.Generator) -> Iterator[Row]:
    system = model.to_skfuzzy(points=101)
    imported, simulation = fz.load(system), ControlSystemSimulation(system, cache=False)
    X = rng.random((100_000, len(imported.inputs)))

    def compute() -> None:
        simulation.inputs(dict(zip(imported.inputs, X[:200].T, strict=True)))
        simulation.compute()

    ours, theirs = best_time(lambda: imported.predict(X), len(X)), best_time(compute, 200)
    yield Row(
        "`predict`, ControlSystem, 49 Mamdani rules", "row", ours, "scikit-fuzzy", theirs, 200
    )


def tables(folder: Path, rng: np.random.Generator, count: int = 500_000) -> Iterator[Row]:
    path, X = folder / "table.csv", rng.normal(size=(count, 3)).round(6)
    ours = best_time(lambda: write_table(path, list(zip("abc", X.T, strict=True))), count)
    theirs = best_time(lambda: np.savetxt(folder / "theirs.csv", X, "%.6f", ","), count)
    yield Row("Write a table of 3 columns", "row", ours, "numpy.savetxt", theirs)
    ours = best_time(lambda: list(map(read_table(path).numbers, "abc")), count)
    theirs = best_time(lambda: np.loadtxt(path, delimiter=",", skiprows=1), count)
    yield Row("Read a table of 3 columns", "row", ours, "numpy.loadtxt", theirs)
    with pd.option_context("mode.max_threads", 1):
        theirs = best_time(lambda: pd.read_csv(path), count)
    yield Row("Read a table of 3 columns", "row", ours, "pandas", theirs, note="one thread each")


def rows(rng: np.random.Generator) -> Iterator[Row]:
    systems = {
        "49 Mamdani rules": grid(rng, "mamdani", 2, 7),
        "625 Sugeno rules": grid(rng, "additive", 4, 5, ("triangle", "singleton")),
    }
    models = {name: fz.parse(system.text()) for name, system in systems.items()}
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name, model in models.items() if os.environ.get("PYFUZZYLITE") else ():
            yield from files(name, model, Path(folder), rng)
        yield from control_system(models["49 Mamdani rules"], rng)
        yield from tables(Path(folder), rng)
