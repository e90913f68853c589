"""Arrays of signals, and NumPy's calls on them."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from fuzzyctl.compiler.graph import BOOL, REAL, Node, Untraceable, Value, kind_of
from fuzzyctl.compiler.tracing.numerics import ELEMENTWISE, FUNCTIONS, each, objects, reduction
from fuzzyctl.compiler.tracing.signals import Signal, bare, may_be_integer, real, signal
from fuzzyctl.errors import FuzzyctlError

_LARGEST_LIFTED = 400  # a larger constant array is a table, which nobody fills with signals

# These only move elements about, so NumPy's own code serves, and views stay views.
_MOVING = {
    *(np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack, np.block, np.append),
    *(np.reshape, np.ravel, np.squeeze, np.transpose, np.swapaxes, np.moveaxis, np.expand_dims),
    *(np.atleast_1d, np.atleast_2d, np.split, np.array_split, np.hsplit, np.vsplit, np.diag),
    *(np.flip, np.flipud, np.fliplr, np.roll, np.tile, np.repeat, np.delete, np.insert, np.take),
    *(np.copy, np.real, np.broadcast_to, np.diagonal, np.shape, np.ndim, np.size),
}
# These only add and multiply, which NumPy can do with any objects.
_ALGEBRA = {
    *(np.dot, np.matmul, np.inner, np.outer, np.cross, np.kron, np.trace),
    *(np.diff, np.cumsum, np.cumprod),
}
_FILLING = {np.zeros_like, np.ones_like, np.empty_like}
_MAKING = {np.array, np.asarray, np.asanyarray, np.ascontiguousarray}


class TracedArray(np.ndarray):
    """An array of objects that behaves as one of floats or, if all are such, of truth values."""

    __array_priority__ = 1.0

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return traced_ufunc(ufunc, method, *args, **options)

    def __array_function__(self, function: Any, _types: Any, args: Any, options: Any) -> Any:
        return traced_function(function, args, options)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(_map(_decided, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self.flags.writeable:
            raise Untraceable("this array may hold integers; make it with `np.zeros`")
        element = _as_truth if _is_mask(self) else _as_real
        super().__setitem__(_map(_decided, key), each(element, _map(_unwrapped, value)))

    @property
    def dtype(self) -> Any:
        return np.dtype(bool if _is_mask(self) else float)

    def astype(self, dtype: Any, **options: Any) -> Any:  # type: ignore[override]
        return traced_function(np.array, (self, dtype), options)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return np.dot(self, other)

    def cumsum(self, *args: Any, **options: Any) -> Any:
        return np.cumsum(self, *args, **options)

    def mean(self, *args: Any, **options: Any) -> Any:
        return np.mean(self, *args, **options)

    def fill(self, value: Any) -> None:
        self[...] = value

    def item(self, *index: Any) -> Any:
        return signal(super().item(*index), plain=True)

    def tolist(self) -> Any:
        return objects(each(partial(signal, plain=True), objects(self))).tolist()


def vector(values: Sequence[Value]) -> np.ndarray:
    """Values as the one-dimensional array that a user's function is given."""
    if any(isinstance(value, Node) for value in values):
        return _traced(objects([real(value) for value in values]))
    return np.array(values, dtype=float)


def flatten(result: Any) -> list[Value]:
    """The values in what a user's function returned: a number, or any nesting of sequences."""
    if isinstance(result, float | Node):
        return [result]
    if isinstance(result, np.ndarray):
        return flatten(np.asarray(result).tolist())
    if isinstance(result, list | tuple):
        return [value for part in result for value in flatten(part)]
    if isinstance(result, complex):
        if result.imag:  # Python's fractional power of a negative number
            raise FloatingPointError("the result is complex")
        return [result.real]
    if isinstance(result, Number | np.bool_):
        return [float(result)]  # type: ignore[arg-type]
    if hasattr(result, "tolist"):  # a tensor or a series
        return flatten(result.tolist())
    raise FuzzyctlError(f"the function must return numbers, but it returned {result!r}")


def has_signals(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        value = np.asarray(value)
        return value.dtype == object and any(map(has_signals, value.flat))
    if isinstance(value, list | tuple):
        return any(map(has_signals, value))
    return isinstance(value, Node)


def lifted(value: Any) -> Any:
    """A small array of floats as one that signals can be written into."""
    small = type(value) is np.ndarray and value.size <= _LARGEST_LIFTED
    return _traced(objects(value)) if small and value.dtype == float else value


def traced_ufunc(ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
    if (out := options.pop("out", None)) is not None:
        target = out[0] if isinstance(out, tuple) else out
        if not isinstance(target, TracedArray) or "where" in options:
            raise Untraceable("an array is changed in place; write `a = a + b` for `a += b`")
        target[...] = traced_ufunc(ufunc, method, *args, **options)
        return target
    name = ufunc.__name__
    if not has_signals(args):
        return _on_constants(getattr(ufunc, method), args, options)
    if name in ELEMENTWISE and method == "reduce":
        return _on_signals(partial(reduction, name), args, {"axis": 0, **options})
    if name in ELEMENTWISE and method == "__call__" and not options and len(args) == ufunc.nin:
        return _on_signals(partial(each, ELEMENTWISE[name]), args, {})
    if ufunc in _ALGEBRA and method == "__call__":
        return _on_signals(partial(_on_objects, ufunc), args, options)
    raise _unknown(ufunc)


def traced_function(function: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    if function in _MOVING and _has_traced(args):
        return _moved(function(*_map(_boxed, args), **options))
    if function in _MAKING:
        return _made(function, *args, **options)
    if function in _FILLING and has_signals(args[:1]):
        args = (np.zeros(np.shape(objects(args[0])), _made(np.array, args[0]).dtype), *args[1:])
    if not has_signals([args, *options.values()]):
        return _on_constants(function, args, options)
    if function in FUNCTIONS:
        return _on_signals(FUNCTIONS[function], args, options)
    if function in _ALGEBRA:
        return _on_signals(partial(_on_objects, function), args, options)
    raise _unknown(function)


def _unknown(function: Any) -> Untraceable:
    return Untraceable(f"this use of `np.{function.__name__}` is not compiled; write its formula")


def _made(function: Any, source: Any, dtype: Any = None, **options: Any) -> Any:
    """`np.array` and its like."""
    if (
        isinstance(source, TracedArray)
        and function is not np.array
        and dtype in (None, source.dtype)
    ):
        return source
    if not has_signals(source):
        return _on_constants(function, (source, dtype), options)
    if dtype is not None and np.dtype(dtype) != float:
        raise Untraceable(f"signals are stored as {np.dtype(dtype)}; leave `dtype` out")
    made = np.array(_map(_unwrapped, source), dtype=object, **options)
    return _computed(made) if dtype is None else _traced(objects(each(real, made)))


def _on_constants(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    args = _map(_constant, args)
    result = function(*args, **{name: _map(_constant, value) for name, value in options.items()})
    is_view = isinstance(result, np.ndarray) and any(
        isinstance(arg, np.ndarray) and np.may_share_memory(result, arg) for arg in args
    )
    return result if is_view else lifted(result)


def _on_signals(formula: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    options = {name: _map(_unwrapped, value) for name, value in options.items()}
    result = formula(*_map(_unwrapped, args), **options)
    return _computed(result) if isinstance(result, np.ndarray) else signal(result)


def _on_objects(function: Any, *args: Any, **options: Any) -> Any:
    return function(*[objects(a) if isinstance(a, Node | list) else a for a in args], **options)


def _map(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        parts = [_map(change, part) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    return change(value)


def _has_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_traced, value))
    return isinstance(value, TracedArray | Node)


def _is_mask(array: np.ndarray) -> bool:
    return array.size > 0 and all(kind_of(element) is BOOL for element in array.flat)


def _as_real(value: Value) -> Value:
    return signal(real(value))


def _as_truth(value: Value) -> Value:
    return signal(value if kind_of(value) is BOOL else value != 0)


def _traced(array: np.ndarray) -> TracedArray:
    """An array of objects, with each element changed in place to what NumPy would hold."""
    element = signal if _is_mask(array) else _as_real
    for index in np.ndindex(array.shape):
        array[index] = element(array[index])
    return array.view(TracedArray)


def _computed(array: np.ndarray) -> TracedArray:
    """A result. NumPy truncates what is written among integers, so that must not happen."""
    traced = _traced(array)
    traced.flags.writeable = _is_mask(traced) or not all(map(may_be_integer, traced.flat))
    return traced


def _moved(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return _map(_moved, result)
    if not isinstance(result, np.ndarray) or result.dtype != object:
        return lifted(result)
    kinds = {isinstance(e, Signal | np.generic) and kind_of(e) for e in result.flat}
    if kinds in ({REAL}, {BOOL}) and result.base is not None:
        return result.view(TracedArray)
    return _computed(objects(each(_unwrapped, result)))


def _boxed(value: Any) -> Any:
    """A value that NumPy will not hand back to us."""
    if isinstance(value, Node):
        return objects(value)
    return np.asarray(value) if isinstance(value, TracedArray) else value


def _unwrapped(value: Any) -> Any:
    """Bare nodes and Python's numbers, on which formulas work."""
    if isinstance(value, np.ndarray):
        return each(_unwrapped, objects(value))
    return value.item() if isinstance(value, np.generic) else bare(value)


def _constant(value: Any) -> Any:
    """An array as NumPy has it. A write to this copy would be lost, so it must fail."""
    if not isinstance(value, TracedArray):
        return value
    copy = np.array(objects(value), dtype=value.dtype)
    copy.flags.writeable = False
    return copy


def _decided(key: Any) -> Any:
    """An index. A mask of signals is as good as an `if` on each."""
    if isinstance(key, TracedArray) and _is_mask(key):
        return np.array([bool(element) for element in key.flat]).reshape(key.shape)
    if isinstance(key, TracedArray | Node):
        raise Untraceable("a signal is used as an index; use `if` or `np.interp`")
    return key
