import numpy as np
import pytest
from c_tools import STRICT, Exported, run_tool

from fuzzyctl.compiler.buffers import add_at, load, load_row, store, zeros
from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.derivatives import gradient
from fuzzyctl.compiler.graph import EVALUATE, INT, REAL, apply, convert
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.ops import floor, multiply_add, sin, sqrt, uniform, where
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.c_export import save_c
from fuzzyctl.model import Model

BINARY = [
    *("add", "subtract", "multiply", "divide", "remainder", "fmod", "power", "copysign"),
    *("arctan2", "hypot", "minimum", "maximum", "less", "less_equal", "equal", "not_equal"),
]
OTHERS = {"and", "or", "xor", "shift_left", "shift_right", "select", "multiply_add"}
UNARY = sorted(set(EVALUATE) - OTHERS - set(BINARY))
TABLE = np.array([1.5, -2, 1e-300, np.inf, 4, 5, 6, -1e300, 8])


class Formula(Model):
    def __init__(self, function, outputs):
        super().__init__(["x", "y"], [f"z{i}" for i in range(outputs)])
        self.function = function

    def formula(self, state, inputs, parameters, dt):
        return (), self.function(*inputs)


def operations(x, y):
    return [
        *(apply(op, x) for op in UNARY),
        *(apply(op, x, y) for op in BINARY),
        where(((x < y) & (x > 0)) | ~(y > 1) ^ (x > -1), multiply_add(x, y, -2.5), -np.inf),
        x - -1.0,
        np.nan,
    ]


def tables(x, y):
    row = load_row(TABLE, convert(apply("minimum", abs(x), 6.0), INT), 3)
    return [load(TABLE, x * 3), load(TABLE, sqrt(y)), load(TABLE, y * 1e30), row[0], row[2]]


def loops(x, y):
    def swap(i, carry):
        a, b, unread, cells, far = carry
        inner = fold(lambda j, total: total + load(cells, j) * a, i, 0.0)
        cells = when(a > b, lambda cells: add_at(cells, floor(b), sin(inner)), cells)
        return b + 1, a, unread + 1, cells, far | (inner > 5)

    start = (x, y, 0.0, store(zeros(4), 9, y), False)
    a, b, _, cells, far = fold(swap, floor(x + 6), start, until=lambda carry: carry[4])
    return [a, b, load(cells, 0), load(cells, 3), far]


def draws_and_gradients(x, y):
    power = fold(lambda _, product: product * sin(x), 3, y)
    return [uniform(x, y), convert(convert(x * 1e15, INT) >> 3, REAL), *gradient(power, (x, y))]


@pytest.mark.parametrize(
    ("function", "outputs"),
    [(operations, len(UNARY) + len(BINARY) + 3), (tables, 5), (loops, 5), (draws_and_gradients, 4)],
)
def test_c_agrees_with_machine_code(function, outputs, tmp_path):
    model, path = Formula(function, outputs), tmp_path / "formula.c"
    rows = np.random.default_rng(0).normal(scale=2, size=(200, 2))
    rows[:50] = np.rint(rows[:50])
    save_c(model, path)
    statuses, values = Exported(path, outputs).run(rows)
    assert not statuses.any()
    np.testing.assert_allclose(values, model.predict(rows), rtol=1e-13, atol=1e-14)
    save_c(model, path, precision="float")
    run_tool("g++", *STRICT, "-O2", "-c", "-x", "c++", path, "-o", tmp_path / "formula.o")


def test_a_callback_is_refused(tmp_path):
    with pytest.raises(FuzzyctlError, match="runs in Python"):
        save_c(Formula(lambda x, y: call_python(sorted, [x, y], 2), 2), tmp_path / "a.c")
    assert not list(tmp_path.iterdir())
