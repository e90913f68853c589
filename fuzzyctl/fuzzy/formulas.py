"""What the formulas of a rule file mean."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import NamedTuple

from fuzzyctl.compiler import ops
from fuzzyctl.compiler.graph import Value, apply
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number

#: A declared name hides a constant. `e` is no constant, because it so often names an error.
CONSTANTS = {"pi": math.pi}


class Function(NamedTuple):
    compute: Callable[..., Value]
    fewest: int = 1
    most: float = 1


def _extreme(choose: Callable[[Value, Value], Value], *values: Value) -> Value:
    return reduce(lambda a, b: ops.where(a != a, a, choose(a, b)), values)


def _chain(operate: Callable[[Value, Value], Value]) -> Function:
    return Function(lambda *values: reduce(operate, values), 2, math.inf)


def _comparison(compare: Callable[[Value, Value], Value]) -> Function:
    return Function(lambda a, b: ops.where(compare(a, b), 1.0, 0.0), 2, 2)


COMPARISONS = ("lt", "le", "eq", "ne", "ge", "gt")
_CIRCULAR = ("sin", "cos", "tan")

FUNCTIONS = {
    **{name: _comparison(getattr(operator, name)) for name in COMPARISONS},
    "+": _chain(operator.add),
    "-": Function(operator.sub, 2, 2),
    "*": _chain(operator.mul),
    "/": _chain(ops.divide),
    "^": Function(ops.power, 2, 2),
    "negative": Function(operator.neg),
    "abs": Function(abs),
    "sign": Function(ops.sign),
    "min": Function(partial(_extreme, ops.minimum), 2, math.inf),
    "max": Function(partial(_extreme, ops.maximum), 2, math.inf),
    "clip": Function(ops.clip, 3, 3),
    "mod": Function(partial(apply, "remainder"), 2, 2),
    "pow": Function(ops.power, 2, 2),
    "hypot": Function(partial(apply, "hypot"), 2, 2),
    "atan2": Function(partial(apply, "arctan2"), 2, 2),
    "round": Function(partial(apply, "rint")),
    "log10": Function(lambda x: ops.log(x) / math.log(10)),
    **{f"a{name}": Function(partial(apply, f"arc{name}")) for name in _CIRCULAR},
    **{name: Function(partial(apply, name)) for name in ("sqrt", "exp", "log", "floor", "ceil")},
    **{name: Function(partial(apply, name)) for name in _CIRCULAR},
    **{f"{name}h": Function(partial(apply, f"{name}h")) for name in _CIRCULAR},
}

#: Functions that keep state, with the fewest and most arguments of each. See `memory.py`.
MEMORIES = {"integral": (1, 1), "derivative": (1, 1), "previous": (1, 2), "pid": (4, 4)}


def evaluate(
    expression: Expression,
    values: Mapping[str, Value],
    recall: Callable[[Call], Value] | None = None,
) -> Value:
    """The value of an expression. `recall` gives the value of each call that keeps state."""
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Name):
        name = expression.name
        return values[name] if name in values else CONSTANTS[name]
    if recall and expression.function in MEMORIES:
        return recall(expression)
    arguments = [evaluate(argument, values, recall) for argument in expression.arguments]
    return FUNCTIONS[expression.function].compute(*arguments)
