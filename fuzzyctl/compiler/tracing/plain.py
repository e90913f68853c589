"""Knows a plain function again, by its code and by the values of all that it can read.

Plain are numbers, text, `math`, NumPy, and small containers and functions made of those alone.
"""

import dis
import math
from collections.abc import Hashable
from functools import lru_cache
from types import CodeType, FunctionType, NoneType
from typing import Any

import numpy as np

from fuzzyctl.compiler.tracing.source import is_library, nested_codes

_ATOMS = {NoneType, bool, int, float, str, np.float64}
_LIBRARY = {
    id(x): x for x in (math, np, *filter(callable, [*vars(math).values(), *vars(np).values()]))
}
_MOST_PARTS = 1000  # which also ends a cycle


def plain_key(*values: Any) -> Hashable:
    """Equal for values that no function can tell apart. None if they are not all plain."""
    key: list[Any] = []
    pending = list(values)
    while pending and len(key) + len(pending) < _MOST_PARTS:
        value = pending.pop()
        kind = type(value)
        if kind in _ATOMS:
            key.append((kind, repr(value)))  # which tells 0.0 from -0.0
        elif id(value) in _LIBRARY:
            key.append(id(value))
        elif kind in (tuple, list, dict):
            key.append((kind, len(value)))
            pending += [*value, *value.values()] if kind is dict else value
        elif kind is np.ndarray and value.dtype != object and value.size < _MOST_PARTS:
            key.append((value.dtype, value.shape, value.tobytes()))
        elif kind is FunctionType and (parts := _parts(value)):
            key.append(value.__code__)
            pending += parts
        else:
            return None
    return None if pending else tuple(key)


def _parts(function: FunctionType) -> list[Any] | None:
    names, namespace = _global_names(function.__code__), function.__globals__
    if names is None or vars(function) or is_library(namespace):
        return None
    try:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # one is still empty
        return None
    read = {name: namespace[name] for name in names if name in namespace}
    return [read, cells, function.__defaults__, function.__kwdefaults__]


@lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str] | None:
    """None if the code imports, and so may read anything."""
    steps = [step for each in nested_codes(code) for step in dis.get_instructions(each)]
    if any(step.opname == "IMPORT_NAME" for step in steps):
        return None
    return [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
