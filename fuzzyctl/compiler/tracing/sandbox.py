"""A copy of a user's function and of all that it reaches, for a trace to run in.

The originals are never touched. Whatever is not known to be safe to copy becomes a `StandIn`.
"""

import builtins
import operator
import sys
from abc import ABC, ABCMeta
from collections import OrderedDict, deque, namedtuple
from collections.abc import Callable, Hashable
from enum import Enum, EnumMeta
from functools import partial
from types import (
    CellType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any, Generic

import numpy as np

from fuzzyctl.compiler.graph import Node, Untraceable
from fuzzyctl.compiler.tracing.arrays import TracedArray, lifted
from fuzzyctl.compiler.tracing.reach import identity
from fuzzyctl.compiler.tracing.source import is_library, refusing
from fuzzyctl.compiler.tracing.stand_ins import HARMLESS, StandIn

_TUPLE_FIELD = type(namedtuple("_", "field").field)  # type: ignore[attr-defined]
_SHARED = {NoneType, bool, int, float, complex, str, bytes, range, slice, type(...), _TUPLE_FIELD}
_CONTAINERS = (object, tuple, list, dict, set, frozenset, deque, OrderedDict, SimpleNamespace)
_CLASS_MACHINERY = (
    *("__dict__", "__weakref__", "__slots__", "__del__", "__init_subclass__"),
    *("__abstractmethods__", "_abc_impl", "__dataclass_fields__"),
)


class Globals(dict[str, Any]):
    """A module's names, each copied when it is first read."""

    def __init__(
        self, original: dict[str, Any], copy: Callable[[Any], Any], read: set[Hashable]
    ) -> None:
        def import_module(name: str, _globals: Any = None, *args: Any) -> Any:
            if name.partition(".")[0] not in sys.modules:
                raise Untraceable(f"`{name}` is imported here; move that to the top of the file")
            return copy(__import__(name, original, *args))

        super().__init__(__builtins__={"__import__": import_module})
        self.original, self.copy_of, self.read = original, copy, read

    def __missing__(self, name: str) -> Any:
        self.read.add((id(self.original), name))
        return self.copy_of(self.original[name] if name in self.original else vars(builtins)[name])


class Sandbox:
    def __init__(self, function: Any) -> None:
        # The user's own package is no library to us, wherever it is installed.
        package = getattr(function, "__globals__", {}).get("__name__", "").partition(".")[0]
        self._home = None if package in ("fuzzyctl", "numpy") else package
        self._copies: dict[int, tuple[Any, Any]] = {}  # the original is kept, and so its id
        self._watched: list[tuple[Any, list[Any]]] = []
        self._read: set[Hashable] = set()

    def call(self, function: Any, /, *args: Any, **named: Any) -> Any:
        args, named = self.copy(args), {name: self.copy(value) for name, value in named.items()}
        return self.copy(function)(*args, **named)

    def reads(self) -> set[Hashable]:
        """What was reached that other code could change, in the terms of `Reach.writable`."""
        data = {id(c) for c, _ in self._watched if type(c) is not FunctionType or vars(c)}
        originals = [original for original, copy in self._copies.values() if id(copy) in data]
        return self._read | set(map(identity, originals))

    def changed(self) -> bool:
        """Whether any copy differs from what it was made as."""
        return not all(_same(_contents(copy), before) for copy, before in self._watched)

    def copy(self, value: Any) -> Any:
        if type(value) in _SHARED or id(value) in HARMLESS:
            return value
        if isinstance(value, Node | TracedArray | np.generic | np.dtype | Enum | EnumMeta):
            return value
        if id(value) not in self._copies:
            self._keep(value, self._new(value))
        return self._copies[id(value)][1]

    def _read_from(self, owner: Any, value: Any) -> Any:
        """Copy an attribute of a user's module, or of an object that has no copy."""
        self._read.add(identity(owner))
        return self.copy(value)

    def _keep(self, original: Any, copy: Any) -> Any:
        """Note a copy before it is filled, since its parts may lead back to it."""
        self._copies[id(original)] = (original, copy)
        return copy

    def _watch(self, copy: Any) -> Any:
        self._watched.append((copy, _contents(copy)))
        return copy

    def _new(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType and not self._is_library(value.__globals__):
            return self._function(value)
        if kind is MethodType and type(self.copy(value.__func__)) is FunctionType:
            return MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if kind is partial:
            return partial(
                self.copy(value.func), *self.copy(value.args), **self.copy(value.keywords)
            )
        if kind in (staticmethod, classmethod):
            return kind(self.copy(value.__func__))
        if kind is property:
            return property(*self.copy((value.fget, value.fset, value.fdel)))
        if kind is MappingProxyType:
            return MappingProxyType(self.copy(dict(value)))
        if kind is CellType:
            return self._cell(value)
        if kind is np.ndarray and value.dtype != object:
            return self._watch(lifted(value.copy()))
        if isinstance(value, type) and (copy := self._class(value)):
            return copy
        if not isinstance(value, type) and (copy := self._class(kind)):
            return self._instance(value, copy)
        is_constant = kind is ModuleType and self._is_library(vars(value))
        return StandIn(value, self.copy if is_constant else partial(self._read_from, value))

    def _is_library(self, module: dict[str, Any]) -> bool:
        return is_library(module) and module.get("__name__", "").partition(".")[0] != self._home

    def _function(self, function: FunctionType) -> Any:
        if refusal := refusing(function.__code__):
            return refusal
        cells = tuple(map(self.copy, function.__closure__ or ()))
        if id(function) in self._copies:  # it was reached through its own cells
            return self.copy(function)
        names = Globals(function.__globals__, self.copy, self._read)
        copy = self._keep(function, FunctionType(function.__code__, names, closure=cells))
        copy.__defaults__ = self.copy(function.__defaults__)
        copy.__kwdefaults__ = self.copy(function.__kwdefaults__)
        vars(copy).update({name: self.copy(value) for name, value in vars(function).items()})
        return self._watch(copy)

    def _cell(self, cell: CellType) -> CellType:
        copy = self._keep(cell, CellType())
        for value in _contents(cell):
            copy.cell_contents = self.copy(value)
        return self._watch(copy)

    def _class(self, kind: type) -> type | None:
        """The class that copies are to have, if there can be any."""
        if kind in _CONTAINERS or (issubclass(kind, Exception) and kind.__module__ == "builtins"):
            return kind
        if id(kind) in self._copies:
            copy = self._copies[id(kind)][1]
            return copy if isinstance(copy, type) else None
        module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
        in_python = "__module__" in vars(kind) and type(kind) in (type, ABCMeta)
        if not in_python or self._is_library(module) or hasattr(kind, "__exit__"):
            return None
        bases: Any = [self._class(b) for b in kind.__bases__ if b not in (ABC, Generic)]
        if None in bases or id(kind) in self._copies:
            return None if None in bases else self._class(kind)
        copy = self._keep(kind, type(kind.__name__, tuple(bases), {}))
        for name, member in vars(kind).items():
            if name not in _CLASS_MACHINERY and type(member) is not MemberDescriptorType:
                setattr(copy, name, self.copy(member))
        return self._watch(copy)

    def _instance(self, value: Any, kind: Any) -> Any:
        base: Any = next(base for base in kind.__mro__ if base in _CONTAINERS)
        if isinstance(value, Exception):
            return StandIn(value, self.copy)
        if base in (tuple, frozenset):
            copy = self._keep(value, base.__new__(kind, map(self.copy, base.__iter__(value))))
            if kind is base:
                return copy
        else:
            copy = self._keep(value, base.__new__(kind))
        if base in (dict, OrderedDict):
            for key, item in base.items(value):
                base.__setitem__(copy, self.copy(key), self.copy(item))
        elif base in (list, set, deque):
            limit = [value.maxlen] if base is deque else []
            base.__init__(copy, map(self.copy, base.__iter__(value)), *limit)
        for name, attribute in _attributes(value).items():
            vars(copy)[name] = self.copy(attribute)
        return self._watch(copy)


def _attributes(value: Any) -> dict[str, Any]:
    """What an object holds in its `__dict__` and its slots."""
    if type(value) in _CONTAINERS:
        return getattr(value, "__dict__", {})
    state: Any = object.__getstate__(value)
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state or {}


def _contents(value: Any) -> list[Any]:
    """All that can change in an object itself."""
    if isinstance(value, np.ndarray):
        elements = value.flat if isinstance(value, TracedArray) else [value.tobytes()]
        return [str(value.shape).encode(), *elements]
    if isinstance(value, CellType):
        return [] if value == CellType() else [value.cell_contents]
    attributes = getattr(value, "__dict__", {}) if type(value).__dictoffset__ else {}
    contents = [*attributes, *attributes.values()]
    if isinstance(value, dict):
        return [*contents, *value, *dict.values(value)]
    return [*contents, *value] if isinstance(value, list | set | deque) else contents


def _same(now: list[Any], before: list[Any]) -> bool:
    if len(now) != len(before) or all(map(operator.is_, now, before)):
        return len(now) == len(before)
    return all(
        a is b or (type(a) is type(b) is bytes and a == b) for a, b in zip(now, before, strict=True)
    )
