"""On random rule bases, no proof is contradicted by dense sampling, and each witness reproduces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyctl as fz

INFERENCES = [
    *["additive"] * 4,
    "mamdani",
    "larsen",
    "additive(and=lukasiewicz, or=lukasiewicz)",
    "additive(and=einstein, or=drastic)",
    "mamdani(defuzzify=mom)",
]
SHAPES = {"triangle": 3, "trapezoid": 4, "pi_curve": 4, "ramp": 2, "s_curve": 2}
# Every knot, and its mirror, is among these.
AXIS = np.arange(-80, 81) / 80


def random_term(random):
    shape = random.choice([*SHAPES, "ramp", "gaussian", "sigmoid"])
    if shape not in SHAPES:
        return f"{shape}({random.integers(-4, 5) / 4}, {random.choice([0.02, 0.5, 60])})"
    xs = random.choice(np.arange(-5, 6) / 4, SHAPES[shape], replace=SHAPES[shape] > 2)
    return f"{shape}({', '.join(map(str, sorted(xs) if len(xs) > 2 else xs))})"


def random_premise(random, depth=2):
    if not depth or random.random() < 0.4:
        hedge = random.choice(["", "", "", "NOT", "very", "extremely"])
        return f"{random.choice(['a', 'b'])} IS {hedge} t{random.integers(3)}"
    one, other = (random_premise(random, depth - 1) for _ in range(2))
    return f"{random.choice(['', '', 'NOT'])} ({one} {random.choice(['AND', 'OR'])} {other})"


def random_text(random):
    lines = [f"inference {random.choice(INFERENCES)}"]
    is_table = random.random() < 0.3
    for name in "ab":
        lines.append(f"input {name} [-1, 1]" + ": t0, t1, t2" * is_table)
        lines += [f"t{i} = {random_term(random)}" for i in range(3) if not is_table]
    if random.random() < 0.25:
        lines.append("from " + random.choice(["a", "a - c", "abs(c) - 0.5"]))
        lines += ["input c [-1, 1]"] * ("c" in lines[-1])
    lines.append(
        "output y [-1, 1]"
        + random.choice(
            [": t0, t1, t2", "\nt0 = ramp(0, -1)\nt1 = triangle(-1, 0, 1)\nt2 = ramp(0, 1)"]
        )
    )
    lines.append("default nan")
    if is_table:
        cells = [(i, j) for i in range(3) for j in range(3) if random.random() < 0.95]
        rules = [
            (f"a IS t{i} AND b IS t{j}", np.clip(i + j - 1 + (random.random() < 0.1), 0, 2))
            for i, j in cells
        ]
    else:
        rules = [(random_premise(random), random.integers(3)) for _ in range(random.integers(1, 6))]
    return "\n".join(lines + [f"IF {premise} THEN y IS t{term}" for premise, term in rules])


def assert_witnesses_reproduce(model, report):
    for found in report:
        here, there = (point and model(**point) for point in (found.at, found.other))
        if found.kind == "gap":
            assert np.isnan(here)
        elif found.kind == "jump":
            assert list(found.at.values()) == pytest.approx(list(found.other.values()), abs=1e-12)
            assert abs(here - there) > 1e-9
        elif found.kind == "monotonic":
            assert found.at["a"] < found.other["a"] and here > there
        elif found.kind == "symmetry":
            assert abs(here + there) > 1e-12


def assert_proofs_hold(model, report):
    points = np.meshgrid(*[AXIS] * len(model.inputs), indexing="ij")
    y, claims = model(*points), {answer.kind for answer in report.proved}
    if "gap" in claims:
        assert not np.isnan(y).any()
    if "monotonic" in claims:
        assert np.diff(y, axis=0).min() > -1e-8
    if "symmetry" in claims:
        np.testing.assert_allclose(y, -np.flip(y), atol=1e-8)
    if "jump" in claims and "gap" in claims:
        assert abs(model(*[x + 1e-13 for x in points]) - y).max() < 1e-3
    reach = report.ranges.get("y")
    if not np.isnan(y).all():
        assert reach.bounds[0] - 1e-9 <= np.nanmin(y) <= np.nanmax(y) <= reach.bounds[1] + 1e-9
        assert (model(**reach.at_low), model(**reach.at_high)) == pytest.approx(reach[:2])
    if dead := [found.place.line for found in report if found.kind == "dead_rule"]:
        lines = model.base.source.text.splitlines()
        rest = [line for number, line in enumerate(lines, start=1) if number not in dead]
        if rest[-1].startswith("IF"):
            np.testing.assert_allclose(fz.parse("\n".join(rest))(*points), y, atol=1e-6)


def check_seed(seed):
    model = fz.parse(random_text(np.random.default_rng(seed)))
    report = fz.check(model, monotonic={"a": "rising"}, symmetry=True, time_limit=0.1)
    assert_witnesses_reproduce(model, report)
    assert_proofs_hold(model, report)
    return report


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_proofs_hold_and_witnesses_reproduce(seed):
    check_seed(seed)
