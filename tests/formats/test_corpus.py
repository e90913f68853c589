"""Public files by other authors, against the values that their own tools give."""

import warnings

import numpy as np
import pytest
from outside_programs import CORPUS, manifest, table

import fuzzyctl as fz
from fuzzyctl.errors import RuleFileError


@pytest.mark.parametrize("entry", manifest("evaluate"))
def test_a_file_gives_its_reference_values_and_so_does_its_conversion(entry, tmp_path):
    model, (inputs, expected) = fz.load(CORPUS / entry["path"]), table(entry)
    assert (list(model.inputs), list(model.outputs)) == (entry["inputs"], entry["outputs"])
    found = model.predict(inputs).reshape(expected.shape)
    for column, tolerance in enumerate(entry["tolerance_abs"]):
        np.testing.assert_allclose(found[:, column], expected[:, column], rtol=0, atol=tolerance)
    model.save(tmp_path / "converted.rules")
    again = fz.load(tmp_path / "converted.rules")
    if again.base != model.base:  # a table may put the rules in another order
        np.testing.assert_allclose(again.predict(inputs), found.squeeze(), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("entry", manifest("parse-only", "reject", "ambiguous"))
def test_a_doubtful_file_loads_or_gets_its_line(entry):
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            fz.load(CORPUS / entry["path"])
        except RuleFileError as error:
            assert all(problem.place for problem in error.problems)
        else:
            assert entry["expect"] == "parse-only" or (entry["expect"] == "ambiguous" and warned)


@pytest.mark.skipif(not CORPUS.exists(), reason="there is no corpus beside the checkout")
def test_101_samples_give_the_digits_of_matlabs_manual():
    model = fz.load(CORPUS / "fuzzylogic-jl/tipper.fis", samples=101)
    found = model.predict([[2, 1], [4, 5], [7, 8]])
    assert found.round(4).tolist() == [7.0169, 14.4585, 20.3414]
