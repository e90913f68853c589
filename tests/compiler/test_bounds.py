import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyctl as fz
from fuzzyctl.compiler.bounds import Bounds
from fuzzyctl.compiler.buffers import add_at, load, load_row, store, zeros
from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.faults import caught, require
from fuzzyctl.compiler.graph import EVALUATE, INT, REAL, REAL_FUNCTIONS, apply, convert
from fuzzyctl.compiler.intervals import RULES
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import exp, floor, sin, sqrt, uniform, where
from fuzzyctl.compiler.program import Program
from fuzzyctl.fuzzy.shapes import Polyline

BINARY = [
    *("add", "subtract", "multiply", "divide", "remainder", "fmod", "power", "copysign"),
    *("arctan2", "hypot", "minimum", "maximum", "less", "less_equal", "equal", "not_equal"),
]
UNARY = ["negative", "absolute", *(op for op in REAL_FUNCTIONS if op not in BINARY)]
AWKWARD = np.array([0, 5e-324, 1e-300, 0.5, 1, np.pi / 2, 2, 3, np.pi, 709.8, 1e17, 1e308, np.inf])
AWKWARD = np.concatenate([AWKWARD, -AWKWARD])
TABLE = np.random.default_rng(0).normal(size=23)


def random_boxes(random, inputs, count, awkward):
    centres = random.normal(scale=3, size=(inputs, count))
    ends = centres + random.normal(size=(2, inputs, count)) * 10.0 ** random.uniform(-8, 1, count)
    ends = np.where(random.random(ends.shape) < awkward, random.choice(AWKWARD, ends.shape), ends)
    ends[1] = np.where(random.random(centres.shape) < 0.2, ends[0], ends[1])
    return np.sort(ends, axis=0)


def assert_sound(function, inputs, seed=0, boxes=400, awkward=0.3):
    """Machine code, at the ends of boxes and within them, never leaves the bounds."""
    random = np.random.default_rng(seed)
    lows, highs = random_boxes(random, inputs, boxes, awkward)
    bounds = Bounds(function, inputs).over(lows, highs).values
    program = Program(function, inputs)
    for _ in range(20):
        share = random.random(lows.shape)
        with np.errstate(all="ignore"):
            inside = np.nan_to_num(lows * share + highs * (1 - share))
        choices = [lows, highs, inside, np.rint(inside), random.choice(AWKWARD, lows.shape)]
        points = np.clip(np.choose(random.integers(5, size=lows.shape), choices), lows, highs)
        (values,) = program.run(boxes, points)
        escaped = ~np.where(np.isnan(values), bounds.nan, bounds.holds(values))
        assert not escaped.any(), (lows[:, escaped], highs[:, escaped], points[:, escaped])


def test_every_operation_has_a_rule():
    assert set(EVALUATE) - set(RULES) == {"shift_left", "shift_right"}


@pytest.mark.parametrize("op", [*UNARY, *BINARY, "multiply_add"])
def test_each_operation(op):
    inputs = 1 if op in UNARY else 2 if op in BINARY else 3
    assert_sound(lambda *xs: apply(op, *xs), inputs, boxes=5000)


def evaluate(tree, names):
    if not isinstance(tree, tuple):
        return names.get(tree, tree)
    op, *args = tree[0], *[evaluate(branch, names) for branch in tree[1:]]
    if op == "choose":
        return where((args[0] < args[1]) ^ ((args[2] > 0) | (args[0] == 1)), args[1], args[2])
    return convert(apply(op, *args), REAL)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.recursive(
        st.sampled_from(["x", "y", "x", "y", 0.0, 2.5, -1.0]),
        lambda inner: (
            st.tuples(st.sampled_from(UNARY), inner)
            | st.tuples(st.sampled_from(BINARY), inner, inner)
            | st.tuples(st.sampled_from(["choose", "multiply_add"]), inner, inner, inner)
        ),
        max_leaves=12,
    )
)
def test_random_expressions(tree):
    assert_sound(lambda x, y: evaluate(tree, {"x": x, "y": y}), 2)


def histogram(x, y):
    def count(i, bins):
        return add_at(bins, floor(x + i), y + load(bins, 0))

    bins = fold(count, 4, store(zeros(6), 2, x))
    bins = when(x > y, lambda bins: store(bins, y, 7.0), bins)
    return load(bins, y) + load(bins, 3)


def halvings(x, y):
    def halve(_, carry):
        return carry[0] / 2, carry[1] + 1, carry[0] < 1

    return fold(halve, where(y < 30, y, 30.0), (x, 0.0, False), until=lambda carry: carry[2])[1]


@pytest.mark.parametrize(
    "function",
    [
        histogram,
        halvings,
        lambda x, y: load(TABLE, x * 3 + sqrt(y)),
        lambda x, y: sum(load_row(TABLE, 3 * floor(x), 3)) * y,
        lambda x, y: convert(x, INT) * convert(y, INT) + uniform(x, 3),
    ],
)
def test_tables_buffers_loops_and_integers(function):
    assert_sound(function, 2)


@pytest.mark.parametrize("name", ["braking", "pendulum", "cartpole"])
def test_bundled_rules(name):
    model = fz.load(name)

    def output(*inputs):
        with caught():
            return model.step((), inputs, 1.0)[1][0]

    assert_sound(output, len(model.inputs))


def test_bounds_close_in_on_a_point():
    def function(x, y):
        return [histogram(x, y), halvings(x, y), exp(-x * x) * sin(y) / (1 + y), load(TABLE, x)]

    point = np.array([[2.3], [4.6]])
    bounds = Bounds(function, 2).over(point - 1e-9, point + 1e-9).values
    for (low, high, nan), exact in zip(bounds, function(2.3, 4.6), strict=True):
        assert [*low, *high] == pytest.approx([exact, exact], abs=1e-7)
        assert not nan


def test_a_gap_is_proved_to_the_last_bit():
    def covered(x):
        falling, rising = Polyline(((0.0, 1.0), (0.3, 0.0))), Polyline(((0.4, 0.0), (1.0, 1.0)))
        require(falling.degree(x) + rising.degree(x) > 0, "no rule fires")

    lows, highs = [[0.0, 0.3, 0.2]], [[np.nextafter(0.3, 0), 0.4, 0.5]]
    (fault,) = Bounds(covered, 1).over(lows, highs).faults
    assert fault.reason == "no rule fires"
    assert fault.happens.certainly.tolist() == [False, True, False]
    assert fault.happens.possibly.tolist() == [False, True, True]


def test_what_cannot_be_followed_is_unbounded():
    def function(x):
        return call_python(sorted, [x], 1)[0], fold(lambda _, total: total + 1, x, 0.0)

    called, counted = Bounds(function, 1, steps=50).over([[2.0, 2.0]], [[5.0, 1e9]]).values
    assert called.high.tolist() == [np.inf, np.inf]
    assert (counted.low.tolist(), counted.high.tolist()) == ([2, -np.inf], [5, np.inf])
