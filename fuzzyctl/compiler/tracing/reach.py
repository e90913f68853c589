"""All that a function which runs in Python can get at, and so may change."""

import dis
import gc
import sys
import types
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from fuzzyctl.compiler.tracing.snapshot import Snapshot
from fuzzyctl.compiler.tracing.source import is_library, nested_codes

_ATOMS = {type(None), bool, int, float, complex, str, bytes, np.float64, CodeType}
_HOLDERS = (
    *(tuple, frozenset, types.SimpleNamespace, ModuleType, CellType, FunctionType, partial),
    *(types.MethodType, types.BuiltinMethodType, property, staticmethod, classmethod),
)
_REACH_ANY_GLOBAL = {"globals", "exec", "eval"}


def identity(value: Any) -> int:
    """The same for all the objects through which the same data can be changed."""
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
    return id(vars(value) if isinstance(value, ModuleType) else value)


class Reach:
    """`snapshot` has variables, containers, arrays and users' objects, as they are now.

    It leaves out the insides of libraries, so that files stay open and random generators go on.
    """

    def __init__(self, functions: Iterable[Any]) -> None:
        #: The `identity` of each object that may change, and (namespace's id, name) of each global.
        self.writable: set[Hashable] = set()
        self.snapshot = self._keeping = Snapshot()
        self._seen: dict[int, Any] = {}
        self._foreign: list[Any] = []
        self._walk(list(functions), self._own_parts)
        self._keeping = Snapshot()  # of what lies behind a library's objects, and never restored
        self._walk(gc.get_referents(*self._foreign), self._parts)

    def _walk(self, pending: list[Any], parts: Callable[[Any], Iterable[Any]]) -> None:
        while pending:
            value = pending.pop()
            if type(value) in _ATOMS or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if type(value) is not CellType:  # which only an assignment changes
                self.writable.add(identity(value))
            pending += parts(value)

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return () if is_library(vars(value)) else self._assignable(vars(value), vars(value))
        if isinstance(value, type):
            return (*vars(value).values(), *value.__bases__) if _is_users(value) else ()
        if isinstance(value, np.ndarray):
            return value.flat if value.dtype == object else ()
        return gc.get_referents(value)

    def _own_parts(self, value: Any) -> Iterable[Any]:
        """The parts of an object, whose contents go into the snapshot, unless it is a library's."""
        kind = type(value)
        if isinstance(value, type | ModuleType):
            if isinstance(value, type) and _is_users(value):
                self._keeping.keep_class(value)
            return self._parts(value)
        if kind.__module__ == "fuzzyctl.stepper":  # the rest of a stepper is machine code
            return [value.memory]
        if isinstance(value, list | dict | set | deque) or kind is np.ndarray:
            self._keeping.keep(value)
        elif not _is_open(value):
            self._foreign.append(value)
            return ()
        for base in filter(_is_users, kind.__mro__):
            for name, member in vars(base).items():
                if type(member) is types.MemberDescriptorType:
                    self._keeping.keep_slot(value, name)
        return [getattr(value, "__dict__", None), *self._parts(value)]

    def _function(self, function: FunctionType) -> Iterator[Any]:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        yield from (*cells.values(), function.__defaults__, function.__kwdefaults__, vars(function))
        namespace = function.__globals__
        for code in nested_codes(function.__code__):
            for name in _assigned(code, "DEREF") & cells.keys():
                self.writable.add(id(cells[name]))
                self._keeping.keep_cell(cells[name])
            if not is_library(namespace):
                anything = _REACH_ANY_GLOBAL.intersection(code.co_names)
                assigned = namespace if anything else _assigned(code, "GLOBAL")
                yield from self._assignable(namespace, assigned)
                # A name that is no global may be that of a module which is imported here.
                yield from (namespace.get(name, sys.modules.get(name)) for name in code.co_names)

    def _assignable(self, namespace: dict[str, Any], names: Iterable[str]) -> list[Any]:
        """Note that these globals may change, and give their values."""
        if names := [name for name in names if not name.startswith("__")]:
            self.writable |= {id(namespace), *[(id(namespace), name) for name in names]}
            self._keeping.keep_names(namespace, names)
        return [namespace.get(name) for name in names]


def _is_users(kind: type) -> bool:
    module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    return "__module__" in vars(kind) and not is_library(module)


def _is_open(value: Any) -> bool:
    """Whether its state is plain data. Another package's callable object, such as a PID, counts."""
    package = type(value).__module__.partition(".")[0]
    is_another = package not in sys.stdlib_module_names and package not in ("fuzzyctl", "numpy")
    return isinstance(value, _HOLDERS) or _is_users(type(value)) or (callable(value) and is_another)


def _assigned(code: CodeType, scope: str) -> set[str]:
    operations = (f"STORE_{scope}", f"DELETE_{scope}")
    return {step.argval for step in dis.get_instructions(code) if step.opname in operations}
