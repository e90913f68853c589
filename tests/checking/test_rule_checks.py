import copy
import itertools
import pickle

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.api import bundled_rules
from fuzzyctl.errors import NoRuleFires

TWO_TERMS = "input x [0, 1]: low, high\noutput y [0, 1]: off, on\n"
RISING = "IF x IS low THEN y IS off\nIF x IS high THEN y IS on\n"
MAMDANI = """inference mamdani
input x [0, 1]: low, high
output y [0, 3]
  off = ramp(1, 0)
  on = ramp(2, 3)
"""


def kinds(report):
    return [finding.kind for finding in report]


def proved(report):
    return {answer.kind for answer in report.proved}


def grid(missing=None):
    head = "".join(f"input {name} [0, 6]: a, b, c, d, e, f, g\n" for name in "wxyz")
    rules = [
        "IF w IS {} AND x IS {} AND y IS {} AND z IS {} THEN u = 1\n".format(*terms)
        for terms in itertools.product("abcdefg", repeat=4)
        if "".join(terms) != missing
    ]
    return fz.parse(head + "output u [0, 2]\n" + "".join(rules))


@pytest.mark.parametrize("name", bundled_rules())
def test_bundled_rules_are_sound(name):
    report = fz.check(name)
    assert report == []
    assert "gap" in proved(report)


def test_a_full_grid_is_proved_and_one_missing_rule_is_found():
    assert "gap" in proved(fz.check(grid()))
    (gap,) = fz.check(grid(missing="cfbe"))
    assert (gap.kind, gap.at) == ("gap", {"w": 2, "x": 5, "y": 1, "z": 4})


@pytest.mark.parametrize("width", [1e-6, 1e-14, 0])
def test_a_narrow_gap_in_four_inputs(width):
    head = "".join(f"input {name} [0, 1]: low, high\n" for name in "wxy")
    head += f"input z [0, 1]\n low = ramp(0.37, 0)\n high = ramp({0.37 + width}, 1)\noutput u []\n"
    rules = [
        "IF w IS {} AND x IS {} AND y IS {} AND z IS {} THEN u = 1\n".format(*terms)
        for terms in itertools.product(["low", "high"], repeat=4)
    ]
    model = fz.parse(head + "".join(rules))
    (gap,) = fz.check(model)
    assert gap.region == {"w": (0, 1), "x": (0, 1), "y": (0, 1), "z": (0.37, 0.37 + width)}
    assert "z is above low and below high" in str(gap)
    with pytest.raises(NoRuleFires):
        model(**gap.at)


def test_a_default_does_not_hide_a_gap():
    model = fz.parse(TWO_TERMS + "default 0.25\nIF x IS low THEN y IS on")
    gap = fz.check(model)[0]
    assert (gap.kind, model(**gap.at)) == ("gap", 0.25)


def test_a_rule_of_no_weight_does_not_cover():
    text = "input x [0, 1]: low, high\noutput y [0, 1]\n off = ramp(1, 0)\n on = ramp(0, 1)\n"
    assert fz.check(fz.parse(text + RISING.replace("on", "on WITH 0")))[0].at == {"x": 1}


def test_a_hole_that_dependent_variables_cannot_reach_is_no_gap():
    text = """input a [0, 1]: low, high
    input b [0, 1]: low, high
      from {}
    output y []
    IF a IS low THEN y = 0
    IF a IS high AND b IS high THEN y = 1
    IF a IS low AND b IS low THEN y = 2"""
    assert "gap" in proved(fz.check(fz.parse(text.format("a"))))
    assert fz.check(fz.parse(text.format("1 - a")))[0].at == {"a": 1}


def test_a_witness_says_what_it_assumes_of_the_memory():
    text = bundled_rules()["tank"].read_text().replace("| hold   | close ", "| - | close ")
    model = fz.parse(text)
    (gap,) = fz.check(model)
    assert gap.memory["derivative(level)"] == 0
    with pytest.raises(NoRuleFires):
        model.start(dt=0.1)(**gap.at)


def test_faults_of_single_rules_have_their_places():
    text = """input x [0, 1]: low, middle, high
    output y [0, 1]: off, half, on
    IF x IS low OR x IS middle THEN y IS off
    IF x IS high THEN y IS on
    IF x IS low AND x IS high THEN y IS on
    IF x IS middle OR x IS low THEN y IS off
    IF x IS high THEN y IS off"""
    found = [(finding.kind, finding.place.line) for finding in fz.check(fz.parse(text))]
    assert found == [("dead_rule", 5), ("duplicate", 6), ("contradiction", 7), ("unused_term", 2)]


def test_a_term_that_a_formula_never_reaches_makes_a_dead_rule():
    text = "input x [-1, 1]: low, zero, high\n from abs(e)\noutput y [0, 1]: off, on\n"
    assert kinds(fz.check(fz.parse(text + RISING + "IF x IS zero THEN y = 0.5"))) == ["dead_rule"]


def test_a_centroid_stops_short_of_its_range():
    for text in (MAMDANI, MAMDANI.replace("mamdani", "additive")):
        reach = fz.check(fz.parse(text + RISING)).ranges["y"]
        assert (reach.low, reach.high) == pytest.approx((1 / 3, 8 / 3))
        assert reach.bounds[0] <= reach.low and reach.high <= reach.bounds[1]
    assert reach.verdict == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "inference mamdani(defuzzify=mom)\n" + TWO_TERMS + RISING,
        TWO_TERMS + RISING.replace("y IS on", "y = gt(x, 0.5)"),
        TWO_TERMS
        + RISING
        + "input z [0, 1]\n big = trapezoid(0.5, 0.5, 1, 1)\nIF z IS big THEN y IS on",
    ],
)
def test_a_jump_lies_between_neighbouring_points(text):
    model = fz.parse(text)
    (jump,) = [found for found in fz.check(model) if found.kind == "jump"]
    assert list(jump.at.values()) == pytest.approx(list(jump.other.values()), abs=1e-12)
    assert abs(model(**jump.at) - model(**jump.other)) > 0.1


def test_monotonicity_is_proved_or_refuted():
    braking = fz.load("braking")
    assert not fz.check(braking, monotonic={"speed": "rising", "distance": "falling"})
    (fall,) = fz.check(braking, monotonic={"distance": "rising"})
    assert fall.at["distance"] < fall.other["distance"]
    assert braking(**fall.at) > braking(**fall.other)
    curved = fz.parse(TWO_TERMS + RISING.replace("y IS on", "y = sqrt(1 + x) / 2"))
    assert "monotonic" in proved(fz.check(curved, monotonic="x"))


def test_a_narrow_dip_is_not_proved_away():
    dip = "y = 1 - 0.5 * exp(-((x - 0.6137) / 0.00001)^2)"
    report = fz.check(fz.parse(TWO_TERMS + RISING.replace("y IS on", dip)), monotonic="x")
    assert "monotonic" in kinds(report)


def test_symmetry_is_proved_or_refuted():
    assert "symmetry" in proved(fz.check("cartpole", symmetry=True))
    assert "symmetry" in proved(fz.check(fz.parse(MAMDANI + RISING), symmetry=True))
    model = fz.parse(TWO_TERMS + RISING.replace("on", "on WITH 0.9"))
    (found,) = fz.check(model, symmetry=True)
    assert model(**found.at) + model(**found.other) != pytest.approx(1)


@pytest.mark.parametrize(
    ("method", "inset", "is_symmetric"),
    [("centroid", 0.1, True), ("centroid", 0, False), ("bisector", 0.1, False)],
)
def test_samples_may_break_the_symmetry_of_mirrored_rules(method, inset, is_symmetric):
    model = fz.parse(f"""
        inference mamdani(samples=11, defuzzify={method})
        input x [-1, 1]: minus, plus
        output y [-1, 1]
          minus = trapezoid(-0.6 - {inset}, -0.6, -0.2, -0.2 + {inset})
          plus = trapezoid(0.2 - {inset}, 0.2, 0.6, 0.6 + {inset})
        IF x IS minus THEN y IS minus
        IF x IS plus THEN y IS plus
    """)
    x = np.linspace(0, 1, 21)
    assert np.allclose(model(x), -model(-x)) == is_symmetric
    assert ("symmetry" in proved(fz.check(model, symmetry=True))) == is_symmetric


def test_the_edge_of_a_very_low_set_is_a_jump():
    model = fz.parse("""
        input x [0, 1]
          low = 0.000001 * trapezoid(-1, -1, 0.6, 0.6)
          high = 0.000001 * trapezoid(0.4, 0.4, 2, 2)
        output y
        IF x IS low THEN y = 0
        IF x IS high THEN y = 1
    """)
    assert [found.kind for found in fz.check(model)] == ["jump"]


ABRUPT_HALVES = """
inference additive(and={})
input x [{}]: low, high
output y
IF x IS low AND x IS low THEN y = 0
IF x IS high AND x IS high THEN y = 1
"""
SIGNS = "output y\nIF e IS minus THEN y = 0\nIF e IS plus THEN y = 1"


@pytest.mark.parametrize("norm", ["lukasiewicz", "nilpotent"])
def test_a_gap_where_degrees_add_up_to_one_is_found(norm):
    (gap,) = fz.check(fz.parse(ABRUPT_HALVES.format(norm, "0, 0.3")), time_limit=2)
    assert (gap.kind, gap.at) == ("gap", {"x": pytest.approx(0.15, abs=1e-12)})


@pytest.mark.parametrize(
    "text",
    [
        ABRUPT_HALVES.format("lukasiewicz", "100000, 100000.3"),
        "input x [0, 1]\ninput e [-1, 1]\nfrom x*x - 0.5\nminus = ramp(0, -1)\nplus = ramp(0, 1)\n"
        + SIGNS,
        "input e [0, 1]\nminus = curve(0.5 - e*e)\nplus = curve(e*e - 0.5)\n" + SIGNS,
    ],
)
def test_a_gap_between_two_floats_is_not_proved_covered(text):
    report = fz.check(fz.parse(text))
    assert "gap" in {answer.kind for answer in report.undecided} - set(proved(report))


def test_what_time_does_not_settle_is_undecided():
    model = fz.parse(
        "inference additive(and=lukasiewicz)\n"
        + TWO_TERMS
        + RISING.replace("low", "low AND x IS somewhat low")
    )
    assert "gap" in proved(fz.check(model))
    (finding,) = fz.check(model, time_limit=1e-9)
    assert finding.kind == finding.verdict == "undecided"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic": "sped"}, "did you mean 'speed'"),
        ({"monotonic": {"speed": "up"}}, "rising"),
        ({"time_limit": 0}, "time limit"),
        ({"ranges": {"speed": 3}}, "speed"),
        ({"delay": 0.1}, "needs a plant"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fz.FuzzyctlError, match=message):
        fz.check("braking", **options)


def test_a_range_narrows_the_check():
    model = fz.parse(TWO_TERMS + "IF x IS low THEN y IS on")
    assert "gap" in proved(fz.check(model, ranges={"x": (0, 0.9)}))
    assert np.isclose(fz.check(model).ranges["y"].low, 1)


@pytest.mark.parametrize("formula", ["sqrt(x - 0.2)", "1 / (x - 0.3)", "log(x)", "exp(900 * x)"])
@pytest.mark.parametrize(
    "use", ["output z\nIF x IS low OR x IS high THEN z = {}", "output z\n  from {}"]
)
def test_a_formula_with_no_value_is_found(formula, use):
    model = fz.parse(TWO_TERMS + RISING + use.format(formula))
    (found,) = fz.check(model)
    assert found.kind == "undefined"
    with pytest.raises(fz.FuzzyctlError, match=f"'{found.variable}' is not a finite number"):
        model(**found.at)


def test_a_gap_is_found_in_whatever_units_an_undeclared_input_has():
    terms = "input x [0, 1]\n from pascals / 1e6\n low = ramp(0.5, 0)\n high = ramp(0.6, 1)\n"
    (gap,) = fz.check(fz.parse(terms + "output y [0, 1]: off, on\n" + RISING))
    assert 5e5 <= gap.at["pascals"] <= 6e5


def test_a_proof_says_when_it_needs_an_input_to_keep_to_its_range():
    assert fz.check(fz.parse(TWO_TERMS + RISING)).assumptions == []
    unbounded = fz.parse(TWO_TERMS.replace("high\n", "high\n  unbounded\n") + RISING)
    assert fz.check(unbounded).assumptions == ["'x' keeps to the range from 0 to 1"]


@pytest.mark.filterwarnings("error")
def test_an_input_can_be_held_at_one_value():
    model = fz.load("braking")
    reach = fz.check(model, ranges={"speed": (5, 5)}, time_limit=0.5).ranges["force"]
    assert reach.high == pytest.approx(model(distance=0, speed=5))


@pytest.mark.parametrize("monotonic", [True, [["x"]], {"x": ["rising"]}])
def test_monotonic_must_name_inputs(monotonic):
    with pytest.raises(fz.FuzzyctlError, match="monotonic"):
        fz.check(fz.parse(TWO_TERMS + RISING), monotonic=monotonic)


def test_rounding_in_an_output_that_stays_at_zero_is_no_finding():
    output = "output y [-1, 1]\n  still = triangle(-1, 0, 1)\n"
    rules = "IF x IS low THEN y IS very still\nIF x IS high THEN y IS very still"
    model = fz.parse("inference mamdani\ninput x [0, 1]: low, high\n" + output + rules)
    report = fz.check(model, monotonic="x", symmetry=True, time_limit=0.01)
    assert set(kinds(report)) <= {"undecided"}


def test_an_integral_reaches_the_whole_of_a_wide_range():
    found = fz.check(fz.parse("output power [0, 300000]\n  from integral(error)")).ranges["power"]
    assert (found.low, found.high, found.verdict) == (0, 300_000, "proved")


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_report_can_be_copied(copied):
    report = fz.check("tank")
    assert copied(report).summary() == report.summary()


def test_many_inputs_with_rules_of_their_own_are_proved_covered():
    terms = [f"t{j}" for j in range(15)]
    lines = [f"input x{i} [0, 1]: {', '.join(terms)}" for i in range(12)] + ["output y [0, 1]"]
    lines += [f"IF x{i} IS {term} THEN y = 0.5" for i in range(12) for term in terms]
    assert fz.check(fz.parse("\n".join(lines))) == []
