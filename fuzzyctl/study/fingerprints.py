"""A digest of all that a result depends on, down to the globals that a user's function reads."""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

from fuzzyctl.compiler.tracing.source import is_library
from fuzzyctl.formats.language.writer import format_rules
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.simulation.plant import Plant

_PLAIN = (NoneType, bool, int, float, complex, str, bytes, type(...), np.generic, np.ufunc)
_LIBRARIES = ("fuzzyctl", "numpy", "scipy", "llvmlite", "scikit-learn", "cmaes")


@cache
def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in _LIBRARIES}


def fingerprint(*values: Any) -> str | None:
    """None if something in there hides its contents, so that no result can be reused."""
    try:
        return _digest((versions(), _own_source(), values), {})
    except Exception:  # whatever an object raises when it is asked for its state
        return None


@cache
def _own_source() -> str:
    """A checkout changes without a new version number."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def _digest(value: Any, known: dict[int, tuple[Any, str]]) -> str:
    if isinstance(value, _PLAIN):
        return repr(value)
    if id(value) not in known:
        known[id(value)] = value, f"cycle {len(known)}"  # it is kept, and so is its id
        parts = [_digest(part, known) for part in _parts(value)]
        parts = sorted(parts) if isinstance(value, set | frozenset) else parts
        text = repr([type(value).__qualname__, parts])
        known[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
    return known[id(value)][1]


def _parts(value: Any) -> Any:
    match value:
        case np.ndarray() if value.dtype != object:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        case FuzzyModel():
            return [format_rules(value.base)]
        case Plant():
            return vars(value).items()
        case FunctionType():
            own = not is_library(value.__globals__)
            names = dict.fromkeys(_names(value.__code__)) if own else {}
            reached = {n: value.__globals__[n] for n in names if n in value.__globals__}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            defaults = value.__defaults__, value.__kwdefaults__
            return value.__code__, reached, cells, defaults, vars(value)
        case CodeType():
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        case ModuleType() if is_library(vars(value)):
            return value.__name__, getattr(value, "__version__", None)
        case ModuleType():
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        case type():
            members = vars(value).items() if _is_users_class(value) else ()
            return value.__qualname__, value.__bases__, [x for x in members if _is_written(*x)]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return value.fget, value.fset
        case _ if type(value) in (list, tuple, set, frozenset, dict):
            return value.items() if isinstance(value, Mapping) else value
    reduced = value.__reduce_ex__(4)  # an object's own account of its state; nothing is unpickled
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or not is_library(vars(module))


def _is_written(name: str, member: Any) -> bool:
    """Whether a member of a class is its author's, and not Python's bookkeeping."""
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
