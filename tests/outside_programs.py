"""The shared corpus of other tools' files, and fuzzylite and pyfuzzylite as outside programs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

CORPUS = Path(__file__).parents[2] / "shared" / "formats" / "corpus"
RESOLUTION = 20_000

_RUN_PYFUZZYLITE = """
import json, sys
import fuzzylite, numpy

results = []
for text, rows in json.load(sys.stdin):
    engine = fuzzylite.FllImporter().from_string(text)
    results.append([])
    for row in rows:
        for variable, x in zip(engine.input_variables, row):
            variable.value = x
        engine.process()
        results[-1].append([numpy.ravel(v.value)[0].item() for v in engine.output_variables])
json.dump(results, sys.stdout)
"""


def manifest(*expected):
    path = CORPUS / "manifest.json"
    entries = json.loads(path.read_text(encoding="utf-8")) if path.exists() else []
    return [pytest.param(e, id=e["path"]) for e in entries if e["expect"] in expected]


def table(entry):
    """The inputs and the reference outputs of a file."""
    rows = np.loadtxt(CORPUS / entry["csv"], delimiter=",", skiprows=1, encoding="utf-8")
    return np.hsplit(rows, [len(entry["inputs"])])


def _program(name, advice):
    if found := name and shutil.which(name):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)


def _run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pyfuzzylite(jobs):
    """The outputs for each pair of an .fll file and rows of inputs."""
    advice = "set PYFUZZYLITE to the Python of an environment that has pyfuzzylite"
    python = _program(os.environ.get("PYFUZZYLITE"), advice)
    text = json.dumps([(path.read_text(), rows.tolist()) for path, rows in jobs])
    return [np.array(y) for y in json.loads(_run(python, "-c", _RUN_PYFUZZYLITE, text=text))]


def is_faint(model, rows):
    """The rows at which a rule is so weak that fuzzylite 6 drops it."""
    strengths = model.strengths(dict(zip(model.inputs, rows.T, strict=True)))
    return ((strengths > 0) & (strengths < 2e-6)).any(axis=0)


def fuzzylite(path, rows):
    """It samples only 100 points of an .fis or .fcl file, so its own translation gets more."""
    program = _program("fuzzylite", "fuzzylite is not installed")
    text = _run(program, "-i", path, "-of", "fll", "-decimals", "17")
    finer, data = path.with_suffix(".finer.fll"), path.with_suffix(".fld")
    finer.write_text(re.sub(r"(defuzzifier: \w+) \d+", rf"\1 {RESOLUTION}", text))
    np.savetxt(data, rows)
    options = ["-of", "fld", "-d", data, "-decimals", "12"]
    options += ["-dheader", "false", "-dinputs", "false"]
    return np.loadtxt(_run(program, "-i", finer, *options).splitlines(), ndmin=2)
