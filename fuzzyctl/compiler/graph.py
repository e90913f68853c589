"""The expression graph: scalar nodes, folded and shared as they are built.

`apply` is the one way to compute. Given plain numbers it returns a number, and given a node it
records one, so a formula is written once and either runs or is traced.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import Any

import numpy as np

#: A number, a NumPy array or a node. Formulas treat them alike.
Value = Any


class Kind(Enum):
    REAL = "real"
    BOOL = "bool"
    INT = "int"  # 64 bits, for indices and bit patterns
    BUFFER = "buffer"
    TUPLE = "tuple"  # several results, which `item` nodes take apart

    __hash__ = object.__hash__  # Enum's own hash is Python code, and tracing hashes every node


REAL, BOOL, INT, BUFFER, TUPLE = Kind


class Untraceable(BaseException):
    """Stops a trace. It is no `Exception`, so that a user's `except` cannot swallow it."""


def _binary(op: str) -> tuple[Callable[..., Value], Callable[..., Value]]:
    def forward(self: "Node", other: Value) -> Value:
        return apply(op, self, other) if isinstance(other, _SCALARS) else NotImplemented

    def reflected(self: "Node", other: Value) -> Value:
        return apply(op, other, self) if isinstance(other, _SCALARS) else NotImplemented

    return forward, reflected


class Node:
    """One operation. `depth` counts the loops that it cannot be moved out of."""

    __slots__ = ("args", "data", "depth", "kind", "number", "op")

    def __init__(
        self, op: str, args: tuple["Node", ...], kind: Kind, data: Any, depth: int, number: int
    ) -> None:
        self.op, self.args, self.kind, self.data = op, args, kind, data
        self.depth, self.number = depth, number

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")
    __mod__, __rmod__ = _binary("remainder")
    __pow__, __rpow__ = _binary("power")
    __and__, __rand__ = _binary("and")
    __or__, __ror__ = _binary("or")
    __xor__, __rxor__ = _binary("xor")
    __lshift__, __rlshift__ = _binary("shift_left")
    __rshift__, __rrshift__ = _binary("shift_right")
    __lt__, __gt__ = _binary("less")
    __le__, __ge__ = _binary("less_equal")
    __eq__ = _binary("equal")[0]
    __ne__ = _binary("not_equal")[0]

    def __hash__(self) -> int:
        raise Untraceable("a signal is used as a key; compare it with `if` instead")

    def __neg__(self) -> Value:
        return apply("negative", self)

    def __pos__(self) -> Value:
        return self

    def __abs__(self) -> Value:
        return apply("absolute", self)

    def __invert__(self) -> Value:
        return apply("xor", self, True if self.kind is BOOL else -1)

    def __floordiv__(self, other: Value) -> Value:
        return apply("rint", (self - self % other) / other)

    def __rfloordiv__(self, other: Value) -> Value:
        return apply("rint", (other - other % self) / self)

    def __round__(self, digits: int | None = None) -> Value:
        if digits:
            raise Untraceable("`round` is given digits; write `round(x / step) * step`")
        return apply("rint", self)

    def __bool__(self) -> bool:
        return current().decide(convert(self, BOOL))

    def __float__(self) -> float:
        raise Untraceable("a signal is needed as a plain number; use NumPy's or math's functions")

    def __index__(self) -> int:
        raise Untraceable("a signal is used as an index or a count; use `if` or `np.interp`")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Value:
        return current().array_ufunc(ufunc, method, *args, **options)

    def __array_function__(self, function: Any, _types: Any, args: Any, options: Any) -> Value:
        return current().array_function(function, args, options)

    def __repr__(self) -> str:
        return f"<{self.op} #{self.number}>"


_SCALARS = (Node, float, int, np.number, np.bool_)
_NUMBER, _DEPTH = operator.attrgetter("number"), operator.attrgetter("depth")
_current: ContextVar["Graph | None"] = ContextVar("graph", default=None)


class Graph:
    """The nodes of one trace. They are numbered in program order, which is also their schedule."""

    def __init__(self) -> None:
        self.count = 0
        self.depth = 0  # loops that are open
        self.floor = 0  # depth of the innermost branch, out of which nothing is hoisted
        self.shared: dict[Any, Node] = {}
        self.overwritten: set[int] = set()  # buffers that a store has replaced
        self.guard: Value = True  # holds on the path that is being traced
        self.faults: list[Any] = []

    @contextmanager
    def recording(self) -> Iterator["Graph"]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def node(self, op: str, args: tuple[Node, ...], kind: Kind, data: Any = None) -> Node:
        """A pure node: the same one as before if it has been asked for already."""
        key = (op, data, *map(_NUMBER, args))
        node = self.shared.get(key)
        if node is None:
            depth = max(self.floor, *map(_DEPTH, args))
            node = self.shared[key] = self.unique(op, args, kind, data, depth)
        return node

    def unique(
        self, op: str, args: tuple[Node, ...], kind: Kind, data: Any = None, depth: int = -1
    ) -> Node:
        """A node that is never shared, and stays in the open loop unless a depth is given."""
        self.count += 1
        return Node(op, args, kind, data, self.depth if depth < 0 else depth, self.count)

    def constant(self, value: Any, kind: Kind) -> Node:
        value = float(value) if kind is REAL else int(value) if kind is INT else bool(value)
        key = (kind, value or str(value))  # -0.0 equals 0.0, but is another constant
        node = self.shared.get(key)
        if node is None:
            node = self.shared[key] = self.unique("constant", (), kind, value, depth=0)
        return node

    def argument(self, slot: int, kind: Kind = REAL) -> Node:
        return self.unique("argument", (), kind, slot)

    def decide(self, condition: Node) -> bool:
        """The answer to `if condition`. A formula of ours selects with `where` instead."""
        raise TypeError(f"{condition} has no truth value while it is traced")

    def array_ufunc(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Value:
        from fuzzyctl.compiler.tracing.arrays import traced_ufunc

        return traced_ufunc(ufunc, method, *args, **options)

    def array_function(self, function: Any, args: Any, options: Any) -> Value:
        from fuzzyctl.compiler.tracing.arrays import traced_function

        return traced_function(function, args, options)


def active() -> Graph | None:
    """The graph that is being recorded, if there is one."""
    return _current.get()


def current() -> Graph:
    graph = _current.get()
    if graph is None:
        raise RuntimeError("a node was used after its trace had ended")
    return graph


def _quiet(ufunc: Callable[..., Any]) -> Callable[..., Any]:
    """A NumPy function that gives infinity and NaN as machine code does: in silence."""

    def evaluate(*args: Any) -> Any:
        with np.errstate(all="ignore"):
            result = ufunc(*[np.asarray(arg, dtype=float) for arg in args])
        return result if result.ndim else float(result)

    return evaluate


def _select(condition: Any, yes: Any, no: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, yes, no)
    return yes if condition else no


#: Functions of reals that have NumPy's name and meaning.
REAL_FUNCTIONS = (
    *("divide", "remainder", "power", "copysign", "fmod", "arctan2", "hypot"),
    *("sqrt", "floor", "ceil", "trunc", "rint", "exp", "log", "sin", "cos", "tan", "tanh"),
    *("arcsin", "arccos", "arctan", "sinh", "cosh", "expm1", "log1p", "cbrt"),
)
_COMPARISONS = {
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
}
_BITWISE = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
}
EVALUATE: dict[str, Callable[..., Any]] = {
    **{name: _quiet(getattr(np, name)) for name in REAL_FUNCTIONS},
    **_COMPARISONS,
    **_ARITHMETIC,
    **_BITWISE,
    "negative": operator.neg,
    "absolute": abs,
    "multiply_add": lambda a, b, c: a * b + c,
    "select": _select,
    "minimum": lambda a, b: _select(a < b, a, b),
    "maximum": lambda a, b: _select(a > b, a, b),
}


def kind_of(value: Value) -> Kind:
    if isinstance(value, Node):
        return value.kind
    if isinstance(value, (bool, np.bool_)):
        return BOOL
    return INT if isinstance(value, (int, np.integer)) else REAL


def convert(value: Value, kind: Kind) -> Value:
    """A value as another kind. Reals become integers by truncation."""
    if not isinstance(value, Node):
        if kind is INT:
            return int(value) if np.isfinite(float(value)) else 0
        return float(value) if kind is REAL else bool(value)
    if value.kind is kind:
        return value
    return value != 0 if kind is BOOL else current().node("convert", (value,), kind, kind)


def as_node(value: Value, kind: Kind | None = None) -> Node:
    if isinstance(value, Node):
        return value if kind is None or value.kind is kind else convert(value, kind)
    return current().constant(value, kind or kind_of(value))


def _operand_kind(op: str, operands: Sequence[Value]) -> Kind:
    kinds = set(map(kind_of, operands))
    if op in _BITWISE:
        if REAL in kinds:
            raise TypeError(f"`{op}` needs truth values, such as (a < b)")
        return INT if INT in kinds else BOOL
    if REAL in kinds:
        return REAL
    if op == "select" and len(kinds) == 1:
        return kinds.pop()
    # Only an integer node makes integer arithmetic: Python's integers are reals to a user.
    counts = any(isinstance(operand, Node) and operand.kind is INT for operand in operands)
    closed = op in _ARITHMETIC or op in _COMPARISONS or op in ("minimum", "maximum")
    return INT if counts and closed else REAL


def _shortcut(op: str, args: Sequence[Value]) -> Value:
    """What an operation comes to, if that is something simpler, else None."""
    if op == "select":
        condition, yes, no = args
        if not isinstance(condition, Node):
            return yes if condition else no
        if _is_negation(condition):
            return apply("select", condition.args[0], no, yes)
        return yes if yes is no else None
    if op == "multiply_add":
        a, b, c = args
        trivial = _is(a, 1) or _is(b, 1) or _is(c, 0) or not (_traced(a) or _traced(b))
        return a * b + c if trivial else None
    if len(args) != 2:
        return None
    a, b = args
    if op in ("add", "multiply", "and", "or") and not isinstance(a, Node):
        a, b = b, a
    if isinstance(b, Node):
        return None
    if a.kind is BOOL:
        if op in ("and", "or") and kind_of(b) is BOOL:
            return a if bool(b) == (op == "and") else b
        return a.args[0] if op == "xor" and b is True and _is_negation(a) else None
    if a.op == "convert" and a.args[0].kind is BOOL and op in ("equal", "not_equal") and b == 0:
        return a.args[0] ^ True if op == "equal" else a.args[0]
    neutral = 0 if op in ("add", "subtract") else 1 if op in ("multiply", "divide") else None
    if b == neutral and (a.kind is REAL or (kind_of(b) is INT and op != "divide")):
        return a
    return _small_power(a, b) if op == "power" else None


def _is_negation(node: Node) -> bool:
    return node.op == "xor" and node.args[1].op == "constant" and node.args[1].data is True


def _small_power(base: Node, exponent: float) -> Value:
    if exponent == 0.5:
        return apply("sqrt", base)
    if exponent not in range(-8, 9):
        return None
    if exponent < 0:
        return 1.0 / _small_power(base, -exponent)
    if exponent == 0:
        return 1.0
    half = _small_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _traced(value: Value) -> bool:
    return isinstance(value, Node)


def _is(value: Value, constant: float) -> bool:
    return not isinstance(value, Node) and value == constant


def apply(op: str, *args: Value) -> Value:
    """Compute an operation of `EVALUATE`, or record it if an operand is a node."""
    for arg in args:
        if isinstance(arg, Node):
            break
    else:
        return EVALUATE[op](*args)
    if (known := _shortcut(op, args)) is not None:
        return known
    if op == "select":
        kind = _operand_kind(op, args[1:])
        nodes = (as_node(args[0], BOOL), as_node(args[1], kind), as_node(args[2], kind))
        return current().node(op, nodes, kind)
    kind = _operand_kind(op, args)
    operands = tuple([as_node(arg, kind) for arg in args])
    return current().node(op, operands, BOOL if op in _COMPARISONS else kind)


def ancestry(roots: Iterable[Node], depth: int = 0) -> tuple[list[Node], list[Node]]:
    """What the roots need at `depth` or deeper, in program order, and what that reads outside."""
    seen: dict[int, Node] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node.number not in seen:
            seen[node.number] = node
            if node.depth >= depth:
                pending.extend(node.args)
    nodes = [seen[number] for number in sorted(seen)]
    return [n for n in nodes if n.depth >= depth], [n for n in nodes if n.depth < depth]
