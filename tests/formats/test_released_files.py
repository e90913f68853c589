"""Files that version 0.1.0 saved, with the values that it gave. Never write them again."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import fuzzyctl as fz

FOLDER = Path(__file__).with_name("released")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def document(path):
    """Less the last digits of its numbers, which a conversion to rules and back may round."""
    text = path.read_text(encoding="utf-8")
    return json.loads(re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.10g}", text))


def holds(new, old):
    """Whether a document has all that an older one had."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_file_opens_whole(name, tmp_path):
    path, expected = FOLDER / f"{name}.json", EXPECTED[name]
    rows = np.array(expected["rows"])
    if name.startswith("plant"):
        loaded = fz.load_plant(path)
        values = loaded.simulate(rows, initial=expected["values"][:1])
    else:
        loaded = fz.load(path)
        values = loaded.predict(rows, expected["dt"])
    assert [*loaded.inputs, *loaded.outputs] == expected["inputs"] + expected["outputs"]
    np.testing.assert_allclose(values, expected["values"], rtol=1e-9, atol=1e-12)
    loaded.save(tmp_path / path.name)
    assert holds(document(tmp_path / path.name), document(path))
