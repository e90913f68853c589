"""What traced code gets in place of libraries: a tracing version, or a refusal."""

import builtins
import itertools
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from fuzzyctl.compiler.graph import BOOL, Node, Untraceable, Value, convert
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.tracing.arrays import TracedArray, has_signals, traced_function, traced_ufunc
from fuzzyctl.compiler.tracing.numerics import ELEMENTWISE
from fuzzyctl.compiler.tracing.signals import (
    bare,
    is_plain,
    leaves_domain,
    real,
    signal,
    undefined_if,
    whole,
)
from fuzzyctl.compiler.tracing.source import CHANGES_STATE

_HARMLESS_BUILTINS = (
    *("abs", "all", "any", "dict", "divmod", "enumerate", "filter", "format", "frozenset"),
    *("iter", "len", "list", "map", "next", "object", "pow", "range", "repr", "reversed"),
    *("round", "set", "slice", "sorted", "str", "sum", "super", "tuple", "zip"),
)
#: The ids of the functions and classes that can do nothing but work on their arguments.
HARMLESS = {
    *[id(getattr(builtins, name)) for name in _HARMLESS_BUILTINS],
    *map(id, (tuple.__new__, reduce, partial, SimpleNamespace, math.prod)),
    *map(id, (itertools.product, itertools.pairwise, itertools.chain, itertools.accumulate)),
    *map(id, (operator.add, operator.sub, operator.mul, operator.truediv, operator.neg)),
}
_NUMPY_WITH_EFFECTS = ("save", "load", "set", "from", "genfrom", "memmap", "show", "info", "test")
_MATH_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_MATH_NAMES |= {"pow": "power", "remainder": ""}  # NumPy's remainder is another function
_MATH_THAT_RAISES = (
    *("sqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("pow", "fmod", "asin", "acos", "sinh", "cosh"),
)


class StandIn:
    """An object that cannot be copied. Its data can be read, and all else stops the trace."""

    def __init__(self, original: Any, copy: Callable[[Any], Any]) -> None:
        vars(self).update(_original=original, _copy=copy, _call=_tracing_version(original))

    def __getattr__(self, name: str) -> Any:
        original = self._original
        if name == "dtype" and isinstance(original, type):  # as in `array.astype(float)`
            return np.dtype(original)
        if isinstance(original, ModuleType) or name in getattr(original, "__dict__", ()):
            return self._copy(getattr(original, name))
        if isinstance(original, np.ufunc) and name == "reduce":
            return partial(traced_ufunc, original, name)
        if name.startswith("__"):  # Python and NumPy look for protocols
            raise AttributeError(name)
        return self._refuse()

    def __call__(self, *args: Any, **options: Any) -> Any:
        if self._call is None:
            self._refuse()
        return self._call(*map(_original, args), **{k: _original(v) for k, v in options.items()})

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if self._original is not np.r_ or any(isinstance(part, slice | str) for part in parts):
            self._refuse()
        return traced_function(np.concatenate, [[np.atleast_1d(part) for part in parts]], {})

    def __setattr__(self, _name: str, _value: Any) -> None:
        raise Untraceable(CHANGES_STATE)

    def _refuse(self, *_: Any) -> NoReturn:
        original = self._original
        named = original if hasattr(original, "__name__") else type(original)
        home = f"{getattr(named, '__module__', '')} {type(getattr(original, '__self__', 0))}"
        if "random" in home:
            advice = "draws random numbers; give `simulate` noise or a disturbance instead"
        elif original is print:
            advice = "writes output; remove it, and read the signals from the run"
        else:
            advice = "is not compiled; use arithmetic, `math` and NumPy, or move it out"
        raise Untraceable(f"`{named.__name__}` {advice}")

    __bool__ = __eq__ = __iter__ = __len__ = __setitem__ = __enter__ = __next__ = _refuse
    __hash__ = __repr__ = __float__ = _refuse


def _original(value: Any) -> Any:
    """A class, as in `dtype=float` or `isinstance(k, (int, float))`, must be the true one."""
    if type(value) is tuple:
        return tuple(map(_original, value))
    is_class = isinstance(value, StandIn) and isinstance(value._original, type)
    return value._original if is_class else value


def _tracing_version(function: Any) -> Callable[..., Any] | None:
    if not callable(function):
        return None
    if id(function) in _VERSIONS:
        return _VERSIONS[id(function)]
    if hasattr(type(function), "call_in_trace"):  # a model
        return function.call_in_trace
    if isinstance(function, np.ufunc):
        return partial(traced_ufunc, function, "__call__")
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
    if module == "math":
        return partial(_math, function)
    is_numpy = module in ("numpy", "numpy.linalg") and function is not np.matrix
    if is_numpy and name and not name.startswith(_NUMPY_WITH_EFFECTS):
        return lambda *args, **options: traced_function(function, args, options)
    return None


def _math(function: Callable[..., Any], *args: Any, **options: Any) -> Value:
    name = function.__name__
    if not has_signals(args):
        return function(*args, **options)
    if name in ("floor", "ceil", "trunc"):
        return whole(name, *args)
    if name == "log" and len(args) == 2:
        return _math(function, args[0]) / _math(function, args[1])
    formula = ELEMENTWISE.get(_MATH_NAMES.get(name, name))
    if formula is None:
        raise Untraceable(f"`math.{name}` is not compiled; write its formula")
    operands = [real(_scalar(arg)) for arg in args]
    result = reduce(formula, operands) if name == "hypot" and args[1:] else formula(*operands)
    if name in _MATH_THAT_RAISES:
        undefined_if(leaves_domain(result, *operands))
    if name in ("sin", "cos", "tan", "sqrt", "log", "asin", "acos"):
        undefined_if((abs(operands[0]) == math.inf) & (result != result))
    return signal(result, plain=True)


def _scalar(value: Any) -> Value:
    return value.item() if isinstance(value, TracedArray) else value


def _conversion(kind: type, formula: Callable[[Value], Value]) -> Callable[..., Value]:
    return lambda *args: formula(_scalar(*args)) if has_signals(args) else kind(*args)


def _extreme(function: Any, beats: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    """`min` or `max`, with no branch."""

    def better(best: Value, other: Value) -> Value:
        wins = beats(bare(other), bare(best))
        plain = where(wins, is_plain(other), is_plain(best))
        return signal(where(wins, bare(other), bare(best)), plain)

    def extreme(*args: Any, **options: Any) -> Value:
        values = list(args[0] if len(args) == 1 else args)
        if options or not has_signals(values) or any(np.ndim(bare(v)) for v in values):
            return function(values, **options)
        return reduce(better, [v[()] if isinstance(v, np.ndarray) else v for v in values])

    return extreme


def _question(function: Callable[..., Any]) -> Callable[..., Any]:
    """A question on a type has an answer if all that a signal may stand for give the same."""

    def ask(value: Any, *args: Any) -> Any:
        if isinstance(value, Node):
            samples = [True, np.True_] if value.kind is BOOL else [1, 1.0, np.float64(1)]
        else:
            samples = [value._original if isinstance(value, StandIn) else value]
        answers = {function(sample, *args) for sample in samples}
        if len(answers) > 1:
            raise Untraceable("the type of a signal is tested; remove the test")
        return answers.pop()

    return ask


def _getattr(value: Any, *args: Any) -> Any:
    if isinstance(value, Node):
        raise Untraceable("the type of a signal is tested; remove the test")
    return getattr(value, *args)


def _errstate(**settings: Any) -> np.errstate:
    if set(settings.values()) - {"ignore", "warn"}:
        raise Untraceable("NumPy is told to raise errors; test the value with `if` instead")
    return np.errstate(all="ignore")


_VERSIONS: dict[int, Callable[..., Any]] = {
    id(float): _conversion(float, lambda x: signal(real(x), plain=True)),
    id(np.float64): _conversion(np.float64, lambda x: signal(real(x))),
    id(int): _conversion(int, partial(whole, "trunc")),
    id(bool): _conversion(bool, lambda x: signal(convert(bare(x), BOOL), plain=True)),
    id(min): _extreme(min, operator.lt),
    id(max): _extreme(max, operator.gt),
    id(np.errstate): _errstate,
    id(getattr): _getattr,
    **{id(f): _question(f) for f in (isinstance, hasattr, callable, np.isscalar, np.iterable)},
}
