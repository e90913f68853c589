import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyctl as fz
from fuzzyctl.api import bundled_plants, bundled_rules
from fuzzyctl.studio.document import Document
from fuzzyctl.studio.loop import Loop
from fuzzyctl.studio.session import Session
from fuzzyctl.studio.terms import term_plots

SHAPES = """\
param w = 0.3
input x [0, 1]
  a = triangle(0, 0, 0.5)   # upright
  b = trapezoid(0, 0.5, 0.6, 1)
  c = gaussian(0.8, 0.1)
  d = points((0.2, 0), (0.9, 0.5))
  e = triangle(-w, 0.25, w)
  f = ramp(1, 0.6)
output y
  one = 1
  two = 2
IF x IS a OR x IS b THEN y IS one
IF x IS c OR x IS d OR x IS e OR x IS f
  THEN y IS two WITH x
"""
ALONE = Session(Document(bundled_rules()["braking"]), None)


def cells(session, text):
    (table,) = session.view(text, text)["tables"]
    return [cell for row in table["rows"] for cell in row if cell.get("ends")]


@pytest.mark.parametrize("name", ["braking", "cartpole", "pendulum", "room", "tank"])
def test_bundled_files_are_shown_with_their_own_runs(name):
    loop = Loop(fz.load_plant(name)) if name in bundled_plants() else None
    session = Session(Document(bundled_rules()[name]), loop)
    text = session.read()["text"]
    view = session.view(text, text)
    json.dumps([view, session.surfaces(text, {}, {}), session.probe(text, {})], allow_nan=False)
    assert not view["errors"]
    if loop:
        assert view["response"]["signals"][-1]["now"] == list(
            fz.simulate(name)[loop.plant.inputs[0]]
        )
        assert set(view["response"]["path"]) == set(dict(view["sliders"]))


def test_the_surface_and_the_probe_match_the_closed_form(session):
    text = session.read()["text"]
    (surface,) = session.surfaces(text, {}, {"u": ["y", "error"]})
    assert np.allclose(np.array(surface["z"]).T, np.linspace(-5, 5, 81))
    (stage,) = session.probe(text, {"error": 0.5, "y": 2})["stages"]
    assert stage["verdict"] == "u = 1.25"
    assert [rule["strength"] for rule in stage["rules"]] == pytest.approx([0.75, 0.25])


def test_a_gap_between_the_samples_is_still_marked():
    text = """input x [0, 1]
        a = ramp(0.3001, 0)
        b = ramp(0.3002, 1)
        output y [0, 1]: off, on
        IF x IS a THEN y IS off
        IF x IS b THEN y IS on"""
    assert None not in ALONE.surfaces(text, {}, {})[0]["z"]
    (gap,) = [finding for finding in ALONE.check(text) if finding["gap"]]
    assert gap["region"]["x"] == pytest.approx([0.3001, 0.3002])
    assert ALONE.probe(text, gap["at"])["stages"][0]["verdict"] == "y: no rule fires"


def test_errors_are_placed_in_the_units_of_a_browser():
    text = 'input "🎯" [0, 1]: a, b\noutput y\nIF "🎯" IS c THEN y = 1'
    (error,) = ALONE.view(text, text)["errors"]
    assert error["span"] == [2, 11, 2, 12]


def test_a_file_that_does_not_fit_the_plant_still_has_its_terms(session):
    view = session.view(SHAPES, "broken")
    assert view["terms"] and "response" not in view
    assert "'x'" in view["errors"][0]["message"]


@pytest.mark.parametrize(
    ("drag", "changes"),
    [
        (("b", 1, 0.4321, False), {"0, 0, 0.5": "0, 0, 0.432", "0, 0.5, 0.6": "0, 0.432, 0.6"}),
        (("b", 1, 0.4, True), {"0, 0.5, 0.6": "0, 0.4, 0.6"}),
        (("b", 1, 7, True), {"0, 0.5, 0.6": "0, 0.599, 0.6"}),
        (("a", 1, 0.1, True), {"0, 0, 0.5": "0, 0.1, 0.5"}),
        (("a", 0, 0.1, True), {"0, 0, 0.5": "-0.001, 0, 0.5"}),
        (("c", 1, 0.95, False), {"0.8, 0.1": "0.8, 0.15"}),
        (("c", 0, 0.95, False), {"0.8, 0.1": "0.95, 0.1"}),
        (("d", 2, 0.7, False), {"0.9, 0.5": "0.7, 0.5"}),
        (("f", 1, 2, True), {"1, 0.6)": "1, 0.999)"}),
    ],
)
def test_a_drag_changes_only_its_numbers(drag, changes):
    expected = SHAPES
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert ALONE.drag(SHAPES, "x", *drag)["text"] == expected


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-1, 3), st.booleans())
def test_every_drag_leaves_a_rule_file_with_its_comments(to, alone):
    for plot in ALONE.view(SHAPES, SHAPES)["terms"]:
        for term in plot["terms"]:
            for handle in term["handles"]:
                moved = ALONE.drag(SHAPES, plot["name"], term["name"], handle["index"], to, alone)
                assert "# upright" in moved["text"] and len(fz.parse(moved["text"]).rules) == 2


def test_a_cell_can_be_emptied_filled_and_refused(session):
    text = session.read()["text"]
    emptied = session.cell(text, *cells(session, text)[0]["ends"], "")["text"]
    assert emptied == text.replace("| less  | less |", "| -     | less |")
    ends = cells(session, emptied)[0]["ends"]
    assert session.cell(emptied, *ends, "less")["text"] == text
    with pytest.raises(fz.FuzzyctlError, match="did you mean 'less'"):
        session.cell(emptied, *ends, "les")


def test_the_conclusion_of_a_sentence_is_a_cell():
    edited = ALONE.cell(SHAPES, *cells(ALONE, SHAPES)[1]["ends"], "y = 3*x")["text"]
    assert edited == SHAPES.replace("y IS two WITH x", "y = 3*x")
    fired = ALONE.probe(SHAPES, {"x": 0.8})["stages"][0]["rules"]
    assert {rule["rule"] for rule in fired} == {cell["rule"] for cell in cells(ALONE, SHAPES)}


def test_a_save_keeps_line_endings_and_the_byte_order_mark(path, session):
    path.write_bytes(b"\xef\xbb\xbf# one\r\n# two\r\n")
    file = session.read()
    assert file["text"] == "# one\n# two\n"
    saved = session.save(file["text"] + "# three\n", file["version"])
    assert path.read_bytes() == b"\xef\xbb\xbf# one\r\n# two\r\n# three\r\n"
    assert session.read(saved["version"]) == {}


@pytest.mark.parametrize("theirs", ["# newer", ""])
def test_a_save_never_overwrites_a_newer_change(path, session, theirs):
    version = session.read()["version"]
    path.write_text(theirs)
    with pytest.raises(fz.FuzzyctlError, match="newer change"):
        session.save("# mine", version)
    assert path.read_text() == theirs


def test_a_change_made_during_a_save_is_kept(path, session, monkeypatch):
    version = session.read()["version"]
    monkeypatch.setattr("os.fsync", lambda _: path.write_text("# theirs"))
    with pytest.raises(fz.FuzzyctlError, match="newer change"):
        session.save("# mine", version)
    assert path.read_text() == "# theirs"


def test_each_triangle_is_drawn_with_its_corners():
    terms = [f"t{i}" for i in range(11)]
    model = fz.parse(f"input x [0, 1]: {', '.join(terms)}\noutput y [0, 1]\nIF x IS t0 THEN y = 1")
    x = np.linspace(0, 1, 101)
    for i, term in enumerate(next(term_plots(model.engine))["terms"]):
        expected = np.maximum(0, 1 - abs(10 * x - i))
        assert np.interp(x, term["x"], term["y"]) == pytest.approx(expected, abs=1e-6)
