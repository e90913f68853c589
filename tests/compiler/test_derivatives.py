import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fuzzyctl.compiler.buffers import add_at, load, load_row, store, zeros
from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.derivatives import NotDifferentiable, gradient, jacobian, value_and_gradient
from fuzzyctl.compiler.graph import EVALUATE, Graph, apply, as_node
from fuzzyctl.compiler.loops import copy, fold, when
from fuzzyctl.compiler.ops import clip, exp, floor, log, maximum, minimum, sin, sqrt, where
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.replay import replay
from fuzzyctl.fuzzy.shapes import Bell, Polyline, Sigmoid

BINARY = [
    *("add", "subtract", "multiply", "divide", "remainder", "fmod", "power", "copysign"),
    *("arctan2", "hypot", "minimum", "maximum"),
]
NOT_REAL = {"less", "less_equal", "equal", "not_equal", "and", "or", "xor"}
UNARY = sorted(
    set(EVALUATE) - {*BINARY, *NOT_REAL, "shift_left", "shift_right", "select", "multiply_add"}
)


def slopes(function, *point):
    """The gradient, by running its graph on numbers."""
    with Graph().recording() as graph:
        xs = [graph.argument(slot) for slot in range(len(point))]
        roots = [as_node(slope) for slope in gradient(function(*xs), xs)]
    return replay(roots, {x.number: value for x, value in zip(xs, point, strict=True)})


def differences(function, point, step=1e-6):
    moves = step * np.eye(len(point))
    return [(function(*(point + move)) - function(*(point - move))) / (2 * step) for move in moves]


@pytest.mark.parametrize("op", [*UNARY, *BINARY, "multiply_add"])
def test_each_operation(op):
    point = np.array([0.73, -0.31, 1.9][: 1 if op in UNARY else 2 if op in BINARY else 3])

    def function(*xs):
        return apply(op, *xs)

    assert slopes(function, *point) == pytest.approx(differences(function, point), abs=1e-7)


expressions = st.recursive(
    st.sampled_from(["x", "y", "z", 0.5, -2.0]),
    lambda inner: (
        st.tuples(st.sampled_from(UNARY), inner) | st.tuples(st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=8,
)


def evaluate(tree, names):
    if isinstance(tree, tuple):
        return apply(tree[0], *[evaluate(branch, names) for branch in tree[1:]])
    return names.get(tree, tree)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(expressions, st.integers(0, 1000))
def test_random_expressions(tree, seed):
    def function(x, y, z):
        return evaluate(tree, {"x": x, "y": y, "z": z})

    point = np.random.default_rng(seed).uniform(-1, 2, 3)
    with np.errstate(all="ignore"):
        fine, coarse = differences(function, point), differences(function, point, 1e-5)
        assume(abs(function(*point)) < 1e3 and np.allclose(fine, coarse, rtol=1e-5, atol=1e-6))
        assert slopes(function, *point) == pytest.approx(fine, rel=1e-4, abs=1e-5)


TRIANGLE = Polyline.through((0.0, 0.0), (1.0, 1.0), (2.0, 0.0))


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: where(x > 0, sqrt(x) * log(x), 3 * x), -1.0, 3),
        (lambda x: where(x != 0, sin(x) / x, 1.0), 0.0, 0),
        (lambda x: sqrt(x * x) + x, 0.0, 1),
        (lambda x: apply("hypot", x, x) + apply("arctan2", x, x), 0.0, 0),
        (lambda x: x**2.5 + 0.0**x, 0.0, 0),
        (lambda x: Bell(1.0, 2.0, 2.0).degree(x), 1.0, 0),
        (lambda x: Bell(x, 1 + x, 1 + x).log_degree(1.0), 1.0, 0),
        (lambda x: Sigmoid(0.0, x).degree(-1000.0), 5.0, 0),
        (lambda x: exp(TRIANGLE.log_degree(x) + x), -1.0, 0),
        (abs, 0.0, 1),
        (lambda x: minimum(2 * x, 3 * x) + maximum(10 * x, 20 * x), 0.0, 23),
        (lambda x: clip(x, 0.0, 1.0), 1.0, 1),
    ],
)
def test_corners_and_singular_points(function, x, expected):
    assert slopes(function, x) == [expected]


def closed_loop(gain, start):
    """Samples, each with an adaptive integrator, behind a delay queue, until the state is small."""

    def integrate(x, force):
        def attempt(_, carry):
            x, left = carry
            step = minimum(left, 0.05 / (0.3 + x * x))
            return x + step * (force - sin(x)), left - step

        return fold(attempt, 10**6, (x, 0.2), until=lambda carry: carry[1] <= 0)[0]

    def sample(k, carry):
        x, cost, queue, settled = carry
        slot = k - 3 * floor(k / 3)
        force = load(queue, slot)
        queue = store(queue, slot, -gain * x)
        x = when(x > 0.6, lambda x: x * (1 - 0.1 * gain), integrate(x, force))
        return x, cost + x * x + 0.01 * k * force * force, queue, settled | (abs(x) < 0.1)

    initial = (start, 0.0, store(zeros(3), 1, gain), False)
    return fold(sample, 40, initial, until=lambda carry: carry[3])[1]


def recurrent_layer(a, b):
    """Reads and writes one buffer in nested loops, with a count that differs by row."""

    def unit(i, cells):
        total = fold(lambda j, total: total + load(cells, j) * sin(a * j + i), i + 1, b)
        return store(cells, i + 1, apply("tanh", total))

    def layer(_, cells):
        scratch = fold(unit, 4, copy(cells))
        return fold(lambda i, cells: add_at(cells, i, a * load(scratch, 4 - i) ** 2), 5, cells)

    cells = fold(layer, floor(3 * a), store(zeros(5), 0, a * b))
    return load(cells, 0) * load(cells, 3)


def buffer_overwritten_later(a, b):
    cells = store(store(zeros(2), 0, a), 1, b)
    product = fold(lambda i, product: product * load(cells, i), 2, a)
    cells = store(cells, 0, product)
    return load(cells, 0) * load(cells, 1)


def test_reads_the_buffer_it_waits_on():
    def function(a):
        def drain(_, cells):
            cells = add_at(cells, 0, a)
            halve = lambda _, cells: store(cells, 0, load(cells, 0) * a * 0.5)  # noqa: E731
            return fold(halve, 50, cells, until=lambda cells: load(cells, 0) < 0.3)

        return load(fold(drain, 4, zeros(1)), 0)

    assert slopes(function, 1.3) == pytest.approx(differences(function, np.array([1.3])))


def table_rows(a, b):
    def term(i, total):
        offset, slope = load_row(TABLE, 2 * i, 2)
        return total * b + offset + slope * a + load((a, b, a * b), i)

    return fold(term, 3, 0.0)


TABLE = np.arange(6.0)


@pytest.mark.parametrize(
    "function", [closed_loop, recurrent_layer, buffer_overwritten_later, table_rows]
)
def test_loops_and_buffers(function):
    points = np.random.default_rng(0).uniform(0.2, 1.6, (11, 2))
    expected = np.array([[function(*point), *differences(function, point)] for point in points])
    assert slopes(function, *points[0]) == pytest.approx(expected[0, 1:], rel=1e-6, abs=1e-8)
    program = Program(lambda *xs: value_and_gradient(function(*xs), xs), columns=2)
    np.testing.assert_allclose(program.run(11, points.T).T, expected, 1e-6, 1e-8)
    np.testing.assert_allclose(program.run(1, points[:1].T).T, expected[:1], 1e-6, 1e-8)


def test_gradient_by_a_table_of_weights():
    def network(x, weights):
        def unit(i, hidden):
            return store(hidden, i, apply("tanh", load(weights, i) * x + load(weights, 4 + i)))

        hidden = fold(unit, 4, zeros(4))
        return fold(lambda i, y: y + load(weights, 8 + i) * load(hidden, i), 4, load(weights, 12))

    def traced(x, weights, into):
        by = gradient(network(x, weights), {"x": x, "weights": weights}, sizes=13)
        return by["x"], copy(by["weights"], into)

    weights, xs = np.random.default_rng(1).normal(size=13), np.linspace(-1, 1, 5)
    by_weights = np.zeros((5, 13))
    (by_x,) = Program(traced, 1, 1, 1).run(5, [xs], [weights, by_weights])
    hidden = np.tanh(np.outer(xs, weights[:4]) + weights[4:8])
    inner = (1 - hidden**2) * weights[8:12]
    assert by_x == pytest.approx(inner @ weights[:4])
    assert by_weights == pytest.approx(np.c_[inner * xs[:, None], inner, hidden, np.ones(5)])


def test_gradient_inside_a_loop_gives_newtons_method():
    def improve(target, x):
        cube = fold(lambda _, product: product * x, 3, 1.0)
        return x - (cube - target) / gradient(cube, x)

    program = Program(lambda target: fold(lambda _, x: improve(target, x), 20, 1.0), columns=1)
    assert program.run(2, [np.array([8.0, 27.0])])[0] == pytest.approx([2, 3])


def test_second_derivative():
    def curvature(x):
        return gradient(fold(lambda _, product: product * x, 4, 1.0), x)

    assert slopes(curvature, 2.0) == [48]


def test_jacobian():
    program = Program(lambda r, t: jacobian([r * sin(t), r, 1.0], (r, t)), columns=2)
    expected = [math.sin(1), 2 * math.cos(1), 1, 0, 0, 0]
    assert program.run(1, np.array([[2.0], [1.0]]))[:, 0] == pytest.approx(expected)


def test_a_loop_past_its_bound_spoils_only_its_own_row():
    def traced(x, count, table):
        power = fold(lambda _, product: product * x, count, load(table, 0))
        by_x, by_table = gradient(power, (x, table), sizes=1, steps=5)
        return by_x, load(by_table, 0)

    columns = np.array([[2.0, 2.0, 2.0], [5.0, 6.0, 0.0]])
    results = Program(traced, columns=2, tables=1).run(3, columns, [np.ones(1)])
    np.testing.assert_array_equal(results, [[80, np.nan, 0], [32, np.nan, 1]])


def test_a_callback_has_no_derivative():
    def step(_, x):
        return call_python(lambda values: values, [x], 1)[0]

    with pytest.raises(NotDifferentiable, match="runs in Python"):
        slopes(lambda x: fold(step, 3, x), 1.0)
