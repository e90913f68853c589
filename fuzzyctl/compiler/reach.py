"""What a function that runs in Python can change, and a way to put that back."""

import dis
import gc
import operator
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import chain
from types import (
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from fuzzyctl.compiler.source import is_library

_ATOMS = {type(None), bool, int, float, complex, str, bytes, np.float64, CodeType}
_HOLDERS = (
    *(tuple, frozenset, SimpleNamespace, ModuleType, CellType, FunctionType, MethodType),
    *(partial, property, staticmethod, classmethod),
)
_REACH_ANY_GLOBAL = {"globals", "exec", "eval"}
_ABSENT = object()


def identity(value: Any) -> int:
    """The same for all the objects through which the same data can be changed."""
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
    return id(vars(value) if isinstance(value, ModuleType) else value)


class Reach:
    """All that some functions can get at, as it is now.

    `restore` puts back variables, containers, arrays and the attributes of users' objects. It
    leaves the insides of libraries alone, so files stay open and random generators go on.
    """

    def __init__(self, functions: Iterable[Any]) -> None:
        #: The `identity` of each object that may change, and (namespace's id, name) of each global.
        self.writable: set[Hashable] = set()
        self._seen: dict[int, Any] = {}
        self._restorers: list[Callable[[], Any]] = []
        self._lists: list[tuple[list[Any], list[Any], list[Any]]] = []
        self._foreign: list[Any] = []
        self._walk(list(functions), self._own_parts)
        own = len(self._restorers)
        self._walk(gc.get_referents(*self._foreign), self._any_parts)
        del self._restorers[own:]

    def restore(self) -> None:
        for items, first, added in self._lists:
            added += items[len(first) :] if _extends(items, first) else []
            items[:] = first
        for restore in self._restorers:
            restore()

    def return_logs(self) -> None:
        """Give each list that only grew what `restore` has taken from it."""
        for items, first, added in self._lists:
            if _extends(items, first):
                items[len(first) : len(first)] = added
            added.clear()

    def _walk(self, pending: list[Any], parts: Callable[[Any], Iterable[Any]]) -> None:
        while pending:
            value = pending.pop()
            if type(value) in _ATOMS or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if type(value) is not CellType:  # which only an assignment changes
                self.writable.add(identity(value))
            pending += parts(value)

    def _any_parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return () if is_library(vars(value)) else self._globals(vars(value), vars(value))
        if isinstance(value, type) and not _is_users(value):
            return ()
        if isinstance(value, np.ndarray):
            return value.flat if value.dtype == object else ()
        return gc.get_referents(value)

    def _own_parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, list):
            self._lists.append((value, list(value), []))
        elif isinstance(value, dict | set | deque):
            self._restorers.append(partial(_refill, value, _items(value)))
        elif type(value) is np.ndarray:
            if value.flags.writeable:
                self._restorers.append(partial(np.copyto, value, value.copy()))
        elif isinstance(value, type):
            if _is_users(value):
                self._attributes(value, [n for n in vars(value) if not n.startswith("__")])
                yield from (*vars(value).values(), *value.__bases__)
            return
        elif type(value).__module__ == "fuzzyctl.stepper":
            yield value.memory
            return
        elif not _is_open(value):
            self._foreign.append(value)
            return
        if _is_users(type(value)):
            self._attributes(value, _slots(type(value)))
        if not isinstance(value, ModuleType):
            yield getattr(value, "__dict__", None)
        yield from self._any_parts(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        yield from (*cells.values(), function.__defaults__, function.__kwdefaults__, vars(function))
        namespace = function.__globals__
        for code in _codes(function.__code__):
            for name in _assigned(code, "DEREF") & cells.keys():
                self.writable.add(id(cells[name]))
                self._restorers.append(
                    partial(_set_cell, cells[name], gc.get_referents(cells[name]))
                )
            if not is_library(namespace):
                anything = _REACH_ANY_GLOBAL.intersection(code.co_names)
                yield from self._globals(
                    namespace, namespace if anything else _assigned(code, "GLOBAL")
                )
                yield from (namespace.get(name, sys.modules.get(name)) for name in code.co_names)

    def _globals(self, namespace: dict[str, Any], names: Iterable[str]) -> list[Any]:
        """Note that these may be assigned, and give their values."""
        first = {name: namespace.get(name, _ABSENT) for name in names if not name.startswith("__")}
        if first:
            self.writable |= {id(namespace), *[(id(namespace), name) for name in first]}
            self._restorers.append(partial(_assign, namespace, first))
        return list(first.values())

    def _attributes(self, owner: Any, names: Iterable[str]) -> None:
        """Of a class, or in slots: those that no plain dict holds."""
        is_class = isinstance(owner, type)
        assign: Any = type.__setattr__ if is_class else object.__setattr__
        for name in names:
            if (
                value := vars(owner)[name] if is_class else getattr(owner, name, _ABSENT)
            ) is not _ABSENT:
                self._restorers.append(partial(assign, owner, name, value))


def _is_users(kind: type) -> bool:
    module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    return "__module__" in vars(kind) and not is_library(module)


def _is_open(value: Any) -> bool:
    """Whether its state is plain data. A library's callable object, such as a PID, counts."""
    kind = type(value)
    if isinstance(value, _HOLDERS):
        return True
    package = kind.__module__.partition(".")[0]
    return _is_users(kind) or (
        callable(value) and package not in (*sys.stdlib_module_names, "fuzzyctl", "numpy")
    )


def _slots(kind: type) -> list[str]:
    members = [member for base in kind.__mro__ for member in vars(base).items() if _is_users(base)]
    return [name for name, member in members if type(member) is MemberDescriptorType]


def _codes(code: CodeType) -> list[CodeType]:
    inner = [each for part in code.co_consts if isinstance(part, CodeType) for each in _codes(part)]
    return [code, *inner]


def _assigned(code: CodeType, scope: str) -> set[str]:
    operations = (f"STORE_{scope}", f"DELETE_{scope}")
    return {step.argval for step in dis.get_instructions(code) if step.opname in operations}


def _items(container: Any) -> list[Any]:
    return list(chain(*container.items()) if isinstance(container, dict) else container)


def _refill(container: Any, items: list[Any]) -> None:
    now = _items(container)
    if len(now) == len(items) and _extends(now, items):
        return
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(items[::2], items[1::2], strict=True):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(items)


def _assign(namespace: dict[str, Any], values: dict[str, Any]) -> None:
    namespace.update(values)
    for name in [name for name, value in values.items() if value is _ABSENT]:
        del namespace[name]


def _set_cell(cell: CellType, contents: list[Any]) -> None:
    for value in contents:
        cell.cell_contents = value


def _extends(items: list[Any], first: list[Any]) -> bool:
    return len(items) >= len(first) and all(map(operator.is_, items, first))
