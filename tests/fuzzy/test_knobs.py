from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from strategies import rule_bases

import fuzzyctl as fz
from fuzzyctl.compiler.program import Program
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.writer import format_rules
from fuzzyctl.fuzzy.changes import changes
from fuzzyctl.fuzzy.knobs import KINDS, Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.validation import validate

TABLE = """
input e [-1, 1]: nb, ns, z, ps, pb
input de [-2, 2]: n, z, p
output u [-3, 3]
table u
| e \\ de | n  | z  | p |
| nb      | -3 | -2 | -1 |
| ns      | -2 | -1 | 0 |
| z       | -1 | 0  | 1 |
| ps      | 0  | 1  | 2 |
| pb      | 1  | 2  | 3 |
"""
SETS = """
inference mamdani
input e [-1, 1]
  n = sigmoid(-0.4, -5)
  z = bell(0, 0.3, 2)
  p = sigmoid(0.4, 5)
input de [-2, 2]: n, p
output u [-3, 3]
  n = triangle(-3, -2, -0.5)
  z = triangle(-1, 0, 1)
  p = triangle(0.5, 2, 3)
IF e IS n AND de IS n THEN u IS n
IF e IS z THEN u IS z
IF de IS p AND e IS p THEN u IS p
"""
FORMULAS = """
param k = 2 [1, 3]
input e [-1, 1]: n, z, p
input de [-2, 2]: any, other
output u
IF e IS n THEN u = -1 + 2*e - 0.5*de
IF e IS z THEN u = k*e + 0.3*de + 0
IF e IS p THEN u = 2*e - de*0.5 + 1
"""
STEERED = """
param w = 0.3
param top = 0.5 [0, 9]
param weight = 1
input e [-1, 1]
  n = trapezoid(-1, -1, -0.8, -w + 0.2)
  z = triangle(-w, 0, w)
  p = trapezoid(0.1, top, 1, 1)
input de [-2, 2]: n, p
output u [0, 10]: low, middle, high
IF e IS n THEN u IS low WITH weight
IF e IS z THEN u IS middle
IF e IS p THEN u IS high
"""
POINTS = np.stack(np.meshgrid(np.linspace(-1, 1, 201), np.linspace(-2, 2, 5)), -1).reshape(-1, 2)


def vectors(knobs, sizes=(0.3, 3, 1000)):
    return [np.random.default_rng(n).normal(0, size, knobs.size) for n, size in enumerate(sizes)]


def knots(term):
    return [argument.value for argument in term.arguments]


@pytest.mark.parametrize("symmetric", [False, True])
def test_any_vector_gives_a_valid_rule_base_that_saves_and_loads(symmetric):
    @settings(
        max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
    )
    @given(rule_bases())
    def holds(base):
        base = parse_rules("# mine\n" + format_rules(base))
        knobs = Knobs(base, KINDS, symmetric=symmetric)
        assert knobs.rule_base(np.zeros(knobs.size)) == base
        for vector in vectors(knobs, (1, 1000)):
            moved = knobs.rule_base(vector, digits=3)
            validate(moved)
            text = format_rules(moved)
            assert text.startswith("# mine") and parse_rules(text) == moved

    holds()


@pytest.mark.parametrize("text", [TABLE, SETS, FORMULAS, STEERED], ids=range(4))
def test_the_traced_model_is_the_settled_one_and_has_no_holes(text):
    knobs = Knobs(parse_rules(text), KINDS)
    model = knobs.model()
    program = Program(lambda e, de, vector: model.step((), (e, de), 1.0, vector)[1], 2, 1)
    modest, *wild = vectors(knobs)
    traced = program.run(len(POINTS), POINTS.T, [modest])[0]
    # Output sets that move are integrated by sampling.
    tolerance = 0.01 if text is SETS else 1e-10
    assert traced == pytest.approx(knobs.model(modest).settled().predict(POINTS), abs=tolerance)
    for vector in wild:
        settled = knobs.rule_base(vector, digits=2)
        validate(settled)
        assert np.isfinite(FuzzyModel(settled).predict(POINTS)).all()


def test_neighbours_keep_their_shared_knots_in_order():
    knobs = Knobs(parse_rules(TABLE))
    for vector in vectors(knobs):
        first, *inner, last = map(knots, knobs.rule_base(vector, 2).variable["e"].terms)
        peaks = [first[1], *(triangle[1] for triangle in inner), last[1]]
        assert all(a < b for a, b in pairwise(peaks))
        assert inner == [peaks[i : i + 3] for i in range(3)]


@pytest.mark.parametrize("text", [TABLE, SETS, FORMULAS], ids=range(3))
def test_symmetry_survives(text):
    start = fz.parse(text)
    knobs = Knobs(start.base, KINDS, symmetric=True)
    for vector in vectors(knobs, (0.3, 2)):
        model = knobs.model(vector).settled(digits=3)
        assert model.predict(POINTS) == pytest.approx(-model.predict(-POINTS), abs=1e-8)
        assert abs(model.predict(POINTS) - start.predict(POINTS)).max() > 0.05


def test_zero_at_rest_survives_without_symmetry():
    knobs = Knobs(parse_rules(TABLE.replace("| -3 |", "| -2.5 |")), KINDS, symmetric=True)
    assert knobs.size == 14 + 6 + 15  # all but the cell and the two peaks at rest
    for vector in vectors(knobs):
        assert knobs.model(vector).settled(3)(0, 0) == 0


def test_only_what_is_chosen_moves():
    def moved(text, *choice):
        base = parse_rules(text)
        knobs = Knobs(base, *choice)
        found = changes(base, knobs.rule_base(vectors(knobs)[0], 4))
        return {change.name.split()[0] for change in found}

    assert moved(FORMULAS, "K") == {"k"}
    assert moved(FORMULAS, ["conclusions", "params"], [2]) == {"1", "3"}
    assert moved(TABLE, "terms", ["de", "e.z"]) == {"e.nb", "e.ns", "e.ps", "e.pb"}
    with pytest.raises(fz.FuzzyctlError, match=r"did you mean 'e\.pb'"):
        Knobs(parse_rules(TABLE), frozen=["e.pbb"])
    with pytest.raises(fz.FuzzyctlError, match="1 to 15"):
        Knobs(parse_rules(TABLE), frozen=[16])


def test_a_parameter_reaches_its_bounds_and_no_further():
    knobs = Knobs(parse_rules(FORMULAS), "params")
    assert [knobs.model([x]).settled().params["k"] for x in (-1e9, 0, 1e9)] == [1, 2, 3]
