"""scikit-fuzzy's systems here, and ours there."""

import numpy as np
import pytest

import fuzzyctl as fz

skfuzzy = pytest.importorskip("skfuzzy")
control = pytest.importorskip("skfuzzy.control")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def theirs(system, names, rows, output):
    simulation, found = control.ControlSystemSimulation(system, cache=False), []
    for row in rows:
        simulation.inputs(dict(zip(names, row, strict=True)))
        simulation.compute()
        found.append(simulation.output[output])
    return np.array(found)


def tipping():
    quality = control.Antecedent(np.arange(11), "quality")
    service = control.Antecedent(np.arange(11), "service")
    tip = control.Consequent(np.arange(26), "tip")
    quality.automf(3)
    service.automf(3)
    for name, corners in {"low": [0, 0, 13], "medium": [0, 13, 25], "high": [13, 25, 25]}.items():
        tip[name] = skfuzzy.trimf(tip.universe, corners)
    return control.ControlSystem(
        [
            control.Rule(quality["poor"] | service["poor"], tip["low"]),
            control.Rule(service["average"], tip["medium"]),
            control.Rule(service["good"] | quality["good"], tip["high"]),
        ]
    )


def test_the_tipping_example():
    model = fz.load(tipping())
    assert (model.inputs, model.outputs) == (("quality", "service"), ("tip",))
    assert [term.shape for term in model.base.variable["tip"].terms] == ["ramp", "triangle", "ramp"]
    rows = np.random.default_rng(0).uniform(-1, 11, (20, 2))
    assert model.predict(rows) == pytest.approx(
        theirs(tipping(), model.inputs, rows, "tip"), abs=0.03
    )


def random_system(rng, method):
    def variable(kind, label, *more):
        made = kind(np.linspace(-1, 3, 401), label, *more)
        x = made.universe
        made["line"] = skfuzzy.trapmf(x, np.sort(rng.uniform(-1, 3, 4)))
        made["bell"] = skfuzzy.gaussmf(x, rng.uniform(0, 2), rng.uniform(0.5, 1))
        made["custom"] = np.sin(rng.uniform(1, 3) * x) ** 2 * (x + 2) / 5
        return made

    def term(of):
        return of[rng.choice(list(of.terms))]

    a, b = (variable(control.Antecedent, label) for label in "ab")
    inner, y = variable(control.Consequent, "inner"), variable(control.Consequent, "y", method)
    rules = [
        control.Rule(a["bell"], [term(y) % 0.5, inner["bell"]]),
        control.Rule(inner["bell"] & a["bell"], y["line"]),
        control.Rule(term(a) & ~term(b), term(y), and_func=np.multiply),
        control.Rule(~(term(a) | term(b)) | term(b), term(y) % 0.8),
    ]
    return control.ControlSystem(rules)


@pytest.mark.parametrize(
    ("seed", "method"), list(enumerate(["centroid", "bisector", "som", "lom"]))
)
def test_random_systems_with_arrays_of_their_own(seed, method):
    rng = np.random.default_rng(seed)
    system, rows = random_system(rng, method), rng.uniform(-1.5, 3.5, (6, 2))
    model = fz.load(system)
    found = model.predict(rows)[:, model.outputs.index("y")]
    error = 0.01 if method.endswith("om") else 1e-3  # it finds a maximum to within one sample
    assert found == pytest.approx(theirs(system, model.inputs, rows, "y"), abs=error)


RULES = """
    inference {}
    input a [0, 1]: low, high
    input b [-2, 2]
      near = gaussian(0, 1)
      step = trapezoid(0, 0, 1, 2)
    output y [0, 10]
      small = {}
      large = {}
    IF a IS very low OR b IS step THEN y IS small
    IF a IS high AND b IS NOT near THEN y IS large WITH 0.7
    IF b IS near THEN y IS large"""


@pytest.mark.parametrize(
    "choices",
    [
        ("mamdani", "triangle(1, 1, 6.2)", "gaussian(7, 1)"),
        ("additive", "triangle(1, 1, 6.2)", "gaussian(7, 1)"),
        ("additive(and=einstein)", "1", "8"),
        ("mamdani", "1", "8"),
    ],
)
def test_a_model_converts_back(choices):
    model = fz.parse(RULES.format(*choices))
    rows = np.random.default_rng(0).uniform([-0.2, -2.5], [1.2, 2.5], (8, 2))
    found = theirs(model.to_skfuzzy(), model.inputs, rows, "y")
    assert found == pytest.approx(model.predict(rows), abs=1e-3)


def test_what_does_not_convert_is_named():
    with pytest.raises(fz.FuzzyctlError, match="cannot express output 'y'"):
        fz.parse(RULES.format("additive", "1", "2 * a")).to_skfuzzy()
    system = tipping()
    next(iter(system.rules)).and_func = lambda a, b: (a + b) / 2
    with pytest.raises(fz.FuzzyctlError, match="and_func of a rule"):
        fz.load(system)
