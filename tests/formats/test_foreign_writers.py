"""The files that we write, read by ourselves, by fuzzylite and by pyfuzzylite."""

import re
import warnings
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from outside_programs import CORPUS, fuzzylite, is_faint, manifest, pyfuzzylite, table
from strategies import rule_bases

import fuzzyctl as fz
from fuzzyctl.cli import main
from fuzzyctl.fuzzy.model import FuzzyModel

pytestmark = pytest.mark.filterwarnings("ignore::fuzzyctl.FuzzyctlWarning")

HEAD = """
    param k = 2
    input "air speed" [0, 4]: low, "very", high
    input x [-1, 1]
      left = triangle(-2, -1, 0.5)
      right = trapezoid(-0.5, 0, 1, 1)
"""
GRID = """
    table y
    | "air speed" \\ x | left | right      |
    | low              | a    | b          |
    | "very"           | b    | a WITH 0.5 |
    | high             | b    | b          |
"""
SETS = "output y [0, 10]\n a = ramp(6, 1)\n b = gaussian(3*k, 1)\n"
POINTS = "output y [-9, 10]\n a = -1e-7\n b = 4*k\n"
EVERYWHERE = {
    "additive": HEAD + SETS + GRID,
    "mamdani": "inference mamdani" + HEAD + SETS + GRID + "IF x IS left THEN y IS NOT a",
    "hollow": "inference mamdani(aggregate=probor)"
    + (HEAD + SETS + "c = triangle(1, 2, 7)\ndefault 1" + GRID)
    + "IF x IS left THEN y IS NOT c WITH 0.5",
    "norms": "inference larsen(and=einstein, aggregate=probor)" + HEAD + SETS + GRID,
    "bisector": "inference mamdani(defuzzify=bisector)" + HEAD + SETS + GRID,
    "singletons": HEAD + POINTS + GRID + 'IF NOT (x IS left AND "air speed" IS low) THEN y = 3',
    "linear": HEAD + POINTS + "unbounded" + GRID + 'IF x IS left THEN y = (x - "air speed")/k - 1',
}
NOT_IN_FIS = {
    "formula": HEAD + POINTS + GRID + "IF x IS very left THEN y = -30 * max(sin(x), -0.5)^2",
    "merged": "inference additive(aggregate=max)" + HEAD + POINTS + GRID.replace("WITH 0.5", ""),
    "height": HEAD + SETS.replace("= ", "= 0.5 * ") + GRID,
    "tsukamoto": "inference tsukamoto"
    + HEAD
    + "output y [0, 10]\na = ramp(6, 1)\nb = ramp(2, 9)"
    + GRID,
    "implications": HEAD + SETS + GRID + "block clips(implication=min)\nIF x IS left THEN y IS b",
    "chained": "inference mamdani"
    + HEAD
    + SETS
    + "output z\n using aggregate=sum"
    + GRID
    + "block other(and=product)\nIF y IS concluded a AND x IS left THEN z = 1"
    + "\nIF y IS concluded b THEN z = 2",
}
ONLY_IN_FLL = {
    activation: HEAD + POINTS + f"default 1\nblock b(activation={activation})" + GRID
    for activation in ("highest(2)", "lowest(1)", "first(2, 0.1)", "last(1, 0)", "ge(0.3)")
}
CASES = {
    ".fis": EVERYWHERE,
    ".fcl": EVERYWHERE | NOT_IN_FIS,
    ".fll": EVERYWHERE | NOT_IN_FIS | ONLY_IN_FLL,
}
ROWS = np.random.default_rng(0).uniform([-1, -1.5], [5, 1.5], (20, 2))


def plainly(model, rows):
    """With no compilation, which would take longer than these few rows."""
    with np.errstate(all="ignore"):
        results = [model.step(model.initial_state(), list(row), 1.0)[1] for row in rows]
    return np.array(results)[:, : len(model.outputs)]


def outside(jobs):
    return pyfuzzylite(jobs) if jobs[0][0].suffix == ".fll" else [fuzzylite(*job) for job in jobs]


def written(suffix, case, folder, **options):
    path = folder / f"model{len(list(folder.iterdir()))}{suffix}"
    with warnings.catch_warnings(action="error"):
        compiled(case)[0].save(path, **options)
    return path


@cache
def compiled(case):
    """The model, and its values at the rows."""
    model = fz.parse(CASES[".fll"][case])
    return model, model.predict(ROWS).reshape(len(ROWS), -1)


@pytest.mark.parametrize(("suffix", "case"), [(s, case) for s in CASES for case in CASES[s]])
def test_a_written_file_gives_the_same_values_even_out_of_range(suffix, case, tmp_path):
    again = fz.load(written(suffix, case, tmp_path))
    assert plainly(again, ROWS[:4]) == pytest.approx(compiled(case)[1][:4], abs=1e-5)


@pytest.mark.parametrize("suffix", CASES)
def test_and_so_it_does_in_fuzzylite(suffix, tmp_path):
    jobs = [(written(suffix, case, tmp_path), ROWS[:12]) for case in CASES[suffix]]
    for case, found in zip(CASES[suffix], outside(jobs), strict=True):
        assert found == pytest.approx(compiled(case)[1][:12], abs=2e-3), case


@pytest.mark.parametrize("case", ["additive", "hollow", "linear", "merged", "implications"])
def test_the_dialect_of_jfuzzylogic_has_accu_in_its_rule_blocks(case, tmp_path):
    path = written(".fcl", case, tmp_path, dialect="jfuzzylogic")
    variables, rules = path.read_text().split("RULEBLOCK", 1)
    assert ("ACCU" in variables, "ACCU" in rules) == (False, True)
    assert plainly(fz.load(path), ROWS[:4]) == pytest.approx(compiled(case)[1][:4], abs=1e-5)


@settings(max_examples=10, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(rule_bases())
def test_any_rule_base_is_refused_or_reads_back_with_its_values(tmp_path_factory, base):
    model, folder = FuzzyModel(base), tmp_path_factory.mktemp("written")
    ends = np.array([model.ranges[name] for name in model.inputs]).T
    rows = np.random.default_rng(0).uniform(*ends, (2, len(model.inputs)))
    expected = plainly(model, rows)
    for path in (folder / f"model{suffix}" for suffix in CASES):
        with suppress(fz.FuzzyctlError):
            model.save(path)
        if path.exists():
            fired = np.isfinite(expected)
            assert plainly(fz.load(path), rows)[fired] == pytest.approx(expected[fired], abs=1e-4)


@pytest.mark.skipif(not CORPUS.exists(), reason="there is no corpus beside the checkout")
@pytest.mark.parametrize("suffix", CASES)
def test_the_corpus_rewritten_gives_its_reference_values_outside(suffix, tmp_path):
    jobs, references = [], []
    for number, entry in enumerate(param.values[0] for param in manifest("evaluate")):
        model, path = fz.load(CORPUS / entry["path"]), tmp_path / f"{number}{suffix}"
        inputs, expected = table(entry)
        kept = ~is_faint(model, inputs) if suffix != ".fll" else np.ones(len(inputs), bool)
        kept[[row for rows in entry["no_fire_rows"].values() for row in rows]] = False
        with suppress(fz.FuzzyctlError):
            model.save(path)
        if path.exists() and kept.any():
            jobs.append((path, inputs[kept][-2:]))
            references.append((entry, expected[kept][-2:]))
    assert len(jobs) > 35
    for found, (entry, expected) in zip(outside(jobs), references, strict=True):
        tolerance = 4 * np.array(entry["tolerance_abs"]) + 1e-9
        assert (abs(found - expected) <= tolerance).all(), entry["path"]


@pytest.mark.parametrize(
    ("suffix", "text", "named"),
    [
        (".fis", HEAD + POINTS + "IF x IS left THEN y = 30 * x", "output 'y'"),
        (".fis", HEAD + SETS + "default 1\nIF x IS left THEN y IS a", "no rule fires for 'y' at"),
        (".fis", HEAD + SETS + "IF x IS left THEN y IS NOT b", "rule 1"),
        (".fcl", "inference mamdani" + HEAD + POINTS + GRID, "dialect 'jfuzzylogic'"),
        (".fis", NOT_IN_FIS["merged"], "share a singleton"),
        (".fis", NOT_IN_FIS["height"], "term 'a' of 'y'"),
        (".fis", HEAD + SETS + "IF x IS very left THEN y IS a", "rule 1 (IF x IS very left"),
        (".fcl", ONLY_IN_FLL["ge(0.3)"], "rule 1"),
        (".fll", HEAD + SETS + GRID + "IF x IS left THEN y IS NOT b", "rule 7"),
        (".fll", HEAD + "output y\nIF x IS left THEN y = integral(x)", "no integral()"),
        (".fll", HEAD + "output y\n from 2 * x", "output 'y'"),
        (".fis", "output y [0, 1]: a, b\n default 0.2", "no input"),
    ],
)
def test_a_writer_names_what_it_cannot_express(suffix, text, named, tmp_path):
    with pytest.raises(fz.FuzzyctlError, match=re.escape(named)):
        fz.parse(text).save(tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())


def test_matlab_keeps_a_negated_curve(tmp_path):
    model = fz.parse(HEAD + SETS + GRID + "IF x IS left THEN y IS NOT b")
    model.save(tmp_path / "negated.fis", dialect="MATLAB")
    assert "0 1, -2 (1) : 1" in (tmp_path / "negated.fis").read_text()


def test_the_convert_command_shows_a_grid_and_the_meaning_of_its_source(tmp_path, capsys):
    source, target = tmp_path / "a.fis", tmp_path / "b.rules"
    fz.parse(EVERYWHERE["additive"]).save(source)
    head, rules = source.read_text().split("[Rules]\n")
    source.write_text(
        f"{head}[Rules]\n" + "".join(sorted(rules.splitlines(True), key=lambda r: r[2:]))
    )
    assert main(["convert", str(source), str(target), "--samples", "101"]) == 0
    for shown in ("samples=101", "unbounded", "default 5", "table y"):
        assert shown in target.read_text()
    assert "IF" not in target.read_text()
    assert main(["convert", str(source), str(tmp_path / "b.fl")]) == 2
    assert "did you mean" in capsys.readouterr().err
    assert main(["convert", str(source), str(target), "--dialect", "jfuzzylogic"]) == 2
    assert "a .rules file has no option 'dialect'" in capsys.readouterr().err
