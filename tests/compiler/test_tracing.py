"""Users' code gives what plain Python gives, whether it is traced or not."""

import math
import random
import textwrap

import numpy as np
import pytest

from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.tracing.arrays import flatten, vector
from fuzzyctl.compiler.tracing.function import UserFunction, keep_in_step
from fuzzyctl.errors import FuzzyctlError, FuzzyctlWarning

HEADER = """\
import collections, contextlib, dataclasses, enum, functools, itertools, math, random, time, typing
from math import sin, sqrt, pi
import numpy as np
from numpy import cos
A = np.array([[0.0, 1.0, 0.5], [-2.0, -0.3, 0.0], [1.0, 0.0, 4.0]])
GAIN = 2.5
"""
PROBES = np.random.default_rng(0).normal(size=(3, 5))
# Halves meet the ties and the zeros, which random reals never do.
POINTS = np.vstack(
    [
        np.random.default_rng(1).normal(scale=2, size=(40, 5)),
        np.random.default_rng(2).integers(-3, 4, size=(80, 5)) / 2,
    ]
)


def call(function, values):
    """`a` and `b` are Python's floats, as a controller gets them; `x` is a plant's array."""
    return flatten(function(*values[:2], vector(values[2:]), {"k": 3.0, "gains": [1.0, 2.0]}))


@pytest.fixture
def define(tmp_path):
    def define(source):
        if "def " not in source and "f = " not in source:
            *steps, result = source.split("; ")
            source = "\n    ".join(["def f(a, b, x, p):", *steps, f"return {result}"])
        path = tmp_path / f"mine{len(list(tmp_path.iterdir()))}.py"
        path.write_text(HEADER + textwrap.dedent(source))
        names = {"__name__": "mine", "__file__": str(path)}
        exec(compile(path.read_text(), path, "exec"), names)
        return names

    return define


def in_python(function, point):
    with np.errstate(all="ignore"):
        try:
            return call(function, point.tolist())
        except (ArithmeticError, ValueError):
            return None


def compare(user, function):
    for point in POINTS:
        expected = in_python(function, point) or [math.nan] * user.results
        np.testing.assert_allclose(user(point.tolist()), expected, rtol=1e-11, atol=1e-12)


def count_results(function):
    return len(next(filter(None, (in_python(function, point) for point in POINTS))))


IDIOMS = [
    "a + 2 * b - x[0] / 3 + p['k'] * GAIN, -a, +b, abs(x[1])",
    "a**2, x[0] ** 3, abs(b) ** 1.5, 2**a, pow(a, 2)",
    "a % 1.5, x[0] // 0.5, divmod(a, 2), (a + pi) % (2 * pi) - pi",
    "p, q, r = x; q, r, p",
    "math.sin(a), sin(x[0]), cos(b), np.tanh(x), math.atan2(a, b), math.hypot(a, b, 1)",
    "math.copysign(2, a), math.fabs(b), math.radians(a), math.degrees(b), math.atan(a)",
    "math.floor(a), math.ceil(b), int(x[0]), round(x[1]), float(x[2]), math.trunc(a)",
    "math.copysign(1, int(a / 9))",
    "np.deg2rad(x), np.rad2deg(a), np.sign(x), np.square(b), np.abs(x), np.heaviside(a, 0.5)",
    "np.log10(abs(a) + 1), np.log2(4 + x[0] ** 2), math.log(2 + b * b, 3), np.exp2(a)",
    "min(a, b), max(a, 0, x[0]), max(x), min(abs(v) for v in x), max(-1, min(1, a))",
    "max(x, key=abs), sorted([a, b, 0.5])",
    "np.clip(a, -1, 1), np.clip(x, [-1, 0, 1], 2), x.clip(0, None), x[0].clip(-1, 1)",
    "np.clip(x, a_min=0, a_max=None), np.clip(x, min=-1, max=a), x.clip(max=1)",
    "np.maximum(x, 0), np.minimum(a, b), np.fmax(np.sqrt(x), 1), np.maximum(np.sqrt(x), 1)",
    "np.where(x > 0, np.sqrt(x), 0), np.where(a > b, 1, -1) * 2, np.where(a, 1.0, 2.0)",
    "np.select([a < -1, a < 1], [b, 2 * b], 7)",
    "a if a > b else 2 * b, 1 if -1 < a < 1 else 0",
    "a > 0 and b > 0, a or b, not x[0]",
    "(x[0] > 0) & (x[1] < 1) | ~(x[2] > 0), np.logical_and(a > 0, b), 3 * (a > 0), bool(a)",
    "(a > 0) + (b > 0), (x[0] > 0) + (x[1] > 0), (a > 0) - (a < 0), np.sum(x > 0), sum(x > 0)",
    "any(abs(v) > 1 for v in x), np.all(x > -1), (x > 0).any(), np.any([a > 0, b > 0])",
    "a in (0.5, 1.0), np.isclose(a, b), math.isnan(a), np.isfinite(x).all()",
    "np.array([x[1], -a, 0]), np.asarray([[a, 1], [2, b]], dtype=float).T",
    "d = np.zeros(3); d[0] = a; d[1:] = x[:2]; d[2] += 1; d",
    "d = np.zeros_like(x); d[0] = a > 0; d[1] = 2; d / 4",
    "d = np.empty((2, 2)); d[0] = a, b; d[1, :] = 1; d.flatten(), d.ravel(), d.shape",
    "d = np.ones(3); d *= a; d += x; d, np.full(2, b), np.full_like(x, a), np.ones_like(a)",
    "d = np.array([0.0, 1.0]); d[0] = b; d",
    "d = A.copy(); d[0, 0] = a; d @ x",
    "d = np.eye(2); d[0, 1] = a; d @ d.T",
    "d = x.copy(); d[d < 0] = 0; d, x",
    "d = np.array(x); e = np.asarray(x); e[0] = 9; d, x",
    "d = np.zeros(4); view = np.reshape(d, (2, 2)); view[1, 0] = a; d[:2][1] = b; d, view",
    "x[0] = max(x[0], 0); x",
    "A @ x + np.array([0, 1, 2]) * a, x @ A @ x, np.dot(A, x), A.dot(x), x.dot(x), A @ [a, b, 1]",
    "np.arange(9).reshape(3, 3) @ x, np.arange(3).dot(x), x.reshape(-1, 1).T @ A",
    "np.outer(x, x), np.cross(x, [1, a, 0]), np.diag(x) @ x, np.trace(A * a), np.diff(x)",
    "np.hstack([x, a, [1, b]]), np.concatenate((x[1:], [a])), np.append(x, 1), np.r_[a, x, 0]",
    "np.vstack([x, A]), np.stack([x, x], axis=1), np.roll(x, 1), x[::-1], x[[2, 0]]",
    "np.atleast_1d(a)[0], np.squeeze(x[:1]), np.ndim(a), np.shape(x), len(x), np.size(a)",
    "sum(x), x.sum(), np.sum(A * x, axis=0), np.prod(x), x.mean(), np.max(x), x.min(), x.cumsum()",
    "np.sum([a, b]), np.sin([a, b]), np.mean(A * a, axis=1), np.maximum.reduce(x)",
    "np.linalg.norm(x), np.linalg.norm([a, b], 1), np.linalg.norm(x, np.inf)",
    "np.linalg.solve(A + np.diag(x) / 17, x), np.linalg.inv(A) @ x",
    "np.linalg.inv(np.array([[a, 1.0], [-1.0, a]])), np.linalg.solve([[0, 2], [1, a]], [a, b])",
    "np.interp(a, [-1, 0, 0.5, 1, 3], [2, 0, 1, 5, -1]), np.interp(x, [0, 1], [a, b], -7, 7)",
    "grid = np.linspace(-2, 2, 1001); np.interp(a, grid, np.sin(grid))",
    "np.polyval([1, -2, 0.5], a), np.polyval(x, b), np.round(a, 1), np.round(x)",
    "x.astype(float), x.tolist(), x[0].item(), np.float64(a), A.astype(float)[0] * a",
    "[k * v for k, v in zip(p['gains'], x)], p.get('missing', 4) * a",
    "isinstance(a, (int, float)), isinstance(x, np.ndarray), np.isscalar(a), hasattr(a, '__len__')",
    "x.dtype == float, np.zeros(2, dtype=x.dtype) + a, np.finfo(float).eps * a",
    "import math as m; from numpy import tanh; m.cos(a) + tanh(b)",
    # Python raises where NumPy goes on, even if the value is then thrown away.
    "min(1, sqrt(a)), b",
    "min(1, np.sqrt(a)), b",
    "min(1, 1 / abs(a)), b",
    "min(1, 1 / abs(x[0])), b",
    "min(1, 1 / max(x[0], 0.0)), b",
    "1 / (1 + math.exp(900 * a)), b",
    "1 / (1 + np.exp(900 * a)), b",
    "sqrt(a) if a > 0 else math.log(b)",
    "min(1, sin(1 / x[0])), b",
    "a**0.5, b",
    "1 / 0 if a > 1 else b",
    """
    def f(a, b, x, p):
        if a > 1:
            return [1, b]
        elif a <= 1 and b > 0:
            force = b
        elif b <= 0:
            force = -a
        for _ in range(3):
            force += 0.1 * (force if force > 0 else 1)
        return np.array([force, 0])
    """,
    """
    def friction(speed, scale=GAIN, *, power=2):
        return scale * math.copysign(speed**power, speed)
    def horner(n, a):
        return 1 if n == 0 else a * horner(n - 1, a) + 1
    def f(a, b, x, p):
        with np.errstate(all="ignore"):
            return friction(a), functools.partial(friction, power=4)(b), horner(3, a)
    """,
    """
    from scipy import constants
    def f(a, b, x, p):
        return constants.g * sin(a)
    """,
    """
    def make(gain):
        def power(n, a):
            return gain if n == 0 else math.sin(a) * power(n - 1, a)
        return lambda offset, a, b, x, p: power(2, a) + offset
    f = functools.partial(make(3.0), 1.0)
    """,
    """
    class Body:
        gravity = 9.81
        def weight(self, angle):
            return self.mass * self.gravity * math.sin(angle)
    class Arm(Body):
        def __init__(self):
            self.lengths = [1.0, 2.0]
        @property
        def mass(self):
            return sum(self.lengths)
        @staticmethod
        def drag(speed):
            return max(speed, 0)
        def __call__(self, a, b, x, p):
            return super().weight(a) - self.drag(b)
    f = Arm()
    """,
    """
    @dataclasses.dataclass(frozen=True, slots=True)
    class Spring:
        stiffness: float = 2.0
        def force(self, a, b, x, p):
            return -self.stiffness * math.tanh(a) + Spring(b).stiffness
    f = Spring().force
    """,
    """
    class State(typing.NamedTuple):
        angle: float
        rate: float
    class Mode(enum.Enum):
        SOFT = 1
    REST, MODE = State(0.5, 0.0), Mode.SOFT
    def f(a, b, x, p):
        return State(a - REST.angle, b if MODE is Mode.SOFT else 0)
    """,
]


@pytest.mark.parametrize("source", IDIOMS, ids=lambda source: source.strip()[:50])
def test_idiom_is_traced(define, source):
    function = define(source)["f"]
    user = UserFunction(function, call, count_results(function), PROBES)
    assert user.traced
    compare(user, function)


# The line that the warning must name is marked.
UNTRACEABLE = {
    "global": "n = 0\ndef f(a, b, x, p):\n    global n\n    n += 1  #!\n    return n * a",
    "list": "log = []\ndef f(a, b, x, p):\n    log.append(a)  #!\n    return len(log)",
    "rare": "s = {'n': 0}\ndef f(a, b, x, p):\n    if a > 3:\n        s['n'] += 1  #!\n"
    "    return s['n']",
    "array": "def f(a, b, x, p):\n    A[0, 0] += a  #!\n    return A[0, 0]",
    "counts": "n = np.arange(2)\ndef f(a, b, x, p):\n    n[0] += 1  #!\n    return n[0]",
    "default": "def f(a, b, x, p, last=[0]):\n    last[0] += a  #!\n    return last[0]",
    "deque": "q = collections.deque([0, 0], 2)\ndef f(a, b, x, p):\n    q.append(a)  #!\n"
    "    return q[0]",
    "cell": "def make(s):\n    def f(a, b, x, p):\n        nonlocal s\n        s += a  #!\n"
    "        return s\n    return f\nf = make(0)",
    "attribute": "class C:\n    s = 0\n    def __call__(self, a, b, x, p):\n"
    "        self.s += a  #!\n        return self.s\nf = C()",
    "class": "class C:\n    n = 0\ndef f(a, b, x, p):\n    C.n += 1  #!\n    return C.n",
    "function": "def f(a, b, x, p):\n    f.n += 1  #!\n    return f.n\nf.n = 0",
    "helper": "log = []\ndef note(a):\n    log.append(a)  #!\ndef f(a, b, x, p):\n    note(a)\n"
    "    return len(log)",
    "bound": "log = []\nadd = log.append\ndef f(a, b, x, p):\n    add(a)  #!\n    return len(log)",
    "iterator": "ticks = itertools.count()\ndef f(a, b, x, p):\n    return next(ticks)  #!",
    "generator": "rng = np.random.default_rng(0)\ndef f(a, b, x, p):\n    return rng.normal()  #!",
    "random": "def f(a, b, x, p):\n    return random.gauss(a, 1)  #!",
    "np.random": "def f(a, b, x, p):\n    return a + np.random.randn()  #!",
    "time": "def f(a, b, x, p):\n    return a + (time.time() < 0)  #!",
    "while": "def f(a, b, x, p):\n    while a > 1:  #!\n        a -= 1\n    return a",
    "paths": "def f(a, b, x, p):\n    return sum(1 if sin(k * a) > 0 else 0 for k in range(9))  #!",
    "long": "def f(a, b, x, p):\n    return a * sum(sin(k * a) for k in range(5000))  #!",
    "library": "from fractions import Fraction\ndef f(a, b, x, p):\n"
    "    return float(Fraction(a))  #!",
    "scipy": "from scipy.special import erf\ndef f(a, b, x, p):\n    return erf(a)  #!",
    "index": "def f(a, b, x, p):\n    return [1, 2, 3][int(a) % 3]  #!",
    "key": "def f(a, b, x, p):\n    return {0.5: 1}.get(a, 0)  #!",
    "integers": "def f(a, b, x, p):\n    d = np.array([0, 0])\n    d[0] = a  #!\n    return d[0]",
    "truncated": "def f(a, b, x, p):\n    d = np.where(x > 0, 1, 0)\n    d[0] = (a > 3) / 2  #!\n"
    "    return d[0]",
    "isinstance": "def f(a, b, x, p):\n    return a if isinstance(a, float) else 0  #!",
    "type": "def f(a, b, x, p):\n    return a if type(a) is float else 0  #!",
    "is": "def f(a, b, x, p):\n    return 1 if (a > 3) is True else 0  #!",
    "except": "def f(a, b, x, p):\n    try:\n        return sqrt(a + 3)\n    except:  #!\n"
    "        return 0",
    "suppress": "def f(a, b, x, p):\n    with contextlib.suppress(ValueError):  #!\n"
    "        b = sqrt(a)\n    return b",
    "errstate": "def f(a, b, x, p):\n    with np.errstate(all='raise'):  #!\n"
    "        return min(1, 1 / abs(x[0]))",
    "numpy": "def f(a, b, x, p):\n    return np.median(x)  #!",
    "in place": "def f(a, b, x, p):\n    d = np.eye(2)\n    np.fill_diagonal(d, 3)  #!\n"
    "    return a * d[0, 0]",
    "complex": "def f(a, b, x, p):\n    return abs(a + 1j)  #!",
    "text": "def f(a, b, x, p):  #!\n    return len(f'{a:.1f}')",
}


@pytest.mark.parametrize("source", UNTRACEABLE.values(), ids=UNTRACEABLE)
def test_untraceable_code_runs_in_python_from_an_untouched_state(define, source):
    def answers(run):
        return [run(point) for point in POINTS]

    def seed():
        random.seed(0)
        np.random.seed(0)

    seed()
    twin = define(source)["f"]
    expected = answers(lambda point: in_python(twin, point) or [math.nan])
    seed()
    names = define(source)
    with pytest.warns(FuzzyctlWarning) as caught:
        user = UserFunction(names["f"], call, 1, PROBES)
        np.testing.assert_array_equal(answers(lambda point: user(point.tolist())), expected)
    number, text = next(
        line for line in enumerate((HEADER + source).splitlines(), 1) if "#!" in line[1]
    )
    assert not user.traced
    assert len(caught) == 1
    assert f"{names['__file__']}:{number}: " in str(caught[0].message)
    assert text.strip() in str(caught[0].message)


def test_a_line_is_reported_once_and_the_attempt_prints_nothing(define, capsys):
    function = define("print(a); a")["f"]
    with pytest.warns(FuzzyctlWarning, match="remove it") as caught:
        users = [UserFunction(function, call, 1, PROBES) for _ in range(2)]
    assert len(caught) == 1
    assert math.isnan(users[1]([1.0] * 5, only_if=False)[0])
    assert capsys.readouterr().out == ""


def test_parameters_that_change_make_a_function_impure(define):
    params = {"calls": 0}
    function = define("p['calls'] += 1; a")["f"]
    with pytest.warns(FuzzyctlWarning, match="outlives"):
        UserFunction(function, lambda f, values: [f(*values[:3], params)], 1, PROBES)
    assert params == {"calls": 0}


def test_helpers_in_the_users_other_modules_are_traced(define, tmp_path, monkeypatch):
    (tmp_path / "my_drag.py").write_text("import math\nK = 2\ndrag = lambda v: K * math.tanh(v)")
    monkeypatch.syspath_prepend(tmp_path)
    function = define("import my_drag\ndef f(a, b, x, p): return my_drag.drag(a) + my_drag.K")["f"]
    user = UserFunction(function, call, 1, PROBES)
    assert user.traced
    compare(user, function)


def test_a_changed_global_takes_effect_in_the_next_trace(define):
    names = define("GAIN * a + A[0, 0]")
    UserFunction(names["f"], call, 1, PROBES)
    names["GAIN"], names["A"][0, 0] = 10.0, 1.0
    assert UserFunction(names["f"], call, 1, PROBES)([2.0] * 5) == [21.0]


def test_fingerprints_tell_constants_tables_and_operations_apart(define):
    sources = ["3 * a", "4 * a", "3 + a", "3 * b", "a * 0.0", "a * -0.0"]
    sources += [f"np.interp(a, [0, 1, 2], [0, {y}, 0])" for y in (3, 4)]
    found = [UserFunction(define(s)["f"], call, 1, PROBES).fingerprint for s in sources * 2]
    assert len(set(found)) == len(sources)


def test_a_function_reads_what_one_in_python_writes(define):
    names = define("""
        def f(a, b, x, p):
            return GAIN * a
        def adapt(a, b, x, p):
            global GAIN
            GAIN += 1
            return 0
        def apart(a, b, x, p):
            return np.pi * sin(a) * p["k"]
    """)
    with pytest.warns(FuzzyctlWarning):
        reader, writer = (UserFunction(names[name], call, 1, PROBES) for name in ("f", "adapt"))
    apart = UserFunction(names["apart"], lambda f, v: [f(*v[:3], {"k": 1.0})], 1, PROBES)
    keep_in_step([reader, writer, apart])
    writer([0.0] * 5)
    assert reader([2.0] * 5) == [7.0]
    assert apart.traced


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("p['gain'] * a", r"KeyError: 'gain'; did you mean 'gains'\?\n    return p\['gain'\]"),
        ("x[3]", "IndexError"),
        ("x[0] ^ 2", r"TypeError.*a power is written `\*\*`"),
        ("a ^ 2", r"TypeError.*a power is written `\*\*`"),
        ("np.sine(a)", "AttributeError"),
        ("lenght * a", "NameError"),
        ("(x[0] > 0) - (x[0] < 0)", "TypeError"),
    ],
)
def test_a_mistake_names_its_line_and_gives_no_warning(define, source, message):
    with pytest.raises(FuzzyctlError, match=rf"mine0\.py:8: {message}"):
        UserFunction(define(source)["f"], call, 1, PROBES)([1.0] * 5)


def test_a_result_that_is_no_number_is_refused(define):
    with pytest.raises(FuzzyctlError, match="must return numbers, but it returned None"):
        UserFunction(define("None")["f"], call, 1, PROBES)


@pytest.mark.parametrize(
    "check", ["assert a < 5, f'{a:.1f} is high'", "if a >= 5: raise ValueError(f'{a} is high')"]
)
def test_a_branch_raises_only_when_it_is_taken(define, check):
    user = UserFunction(define(f"{check}; 2 * a")["f"], call, 1, PROBES)
    program = Program(lambda a, active: user([a] * 5, only_if=active > 0), columns=2)
    assert user.traced
    assert program.run(2, np.array([[1.0, 6.0], [1.0, 0.0]]))[0, 0] == 2
    with pytest.raises(FuzzyctlError, match=r"mine0\.py:8: \w+Error: 6\.0 is high"):
        program.run(2, np.array([[1.0, 6.0], [1.0, 1.0]]))


def test_a_function_can_be_traced_inside_another_trace(define):
    function = define("np.interp(a, [0, 1, 2], [0, 3, 1]) if b > 0 else sqrt(x[0]), A @ x")["f"]
    program = Program(lambda *values: UserFunction(function, call, 4, PROBES)(values), columns=5)
    expected = [in_python(function, point) or [math.nan] * 4 for point in POINTS]
    assert not program.callbacks
    np.testing.assert_allclose(program.run(len(POINTS), POINTS.T).T, expected, atol=1e-12)
