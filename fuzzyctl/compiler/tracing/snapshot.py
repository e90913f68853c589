"""The contents of some Python objects, kept so that they can be put back in place."""

import gc
import operator
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from types import CellType
from typing import Any

import numpy as np

_ABSENT = object()


class Snapshot:
    """Each `keep` is shallow."""

    def __init__(self) -> None:
        self._restorers: list[Callable[[], Any]] = []
        #: Each list, its first items, and what has been taken off its end.
        self._lists: list[tuple[list[Any], list[Any], list[Any]]] = []

    def keep(self, data: list[Any] | dict[Any, Any] | set[Any] | deque[Any] | np.ndarray) -> None:
        if isinstance(data, list):
            self._lists.append((data, list(data), []))
        elif not isinstance(data, np.ndarray):
            self._restorers.append(partial(_refill, data, _items(data)))
        elif data.flags.writeable:
            self._restorers.append(partial(np.copyto, data, data.copy()))

    def keep_cell(self, cell: CellType) -> None:
        for value in gc.get_referents(cell):  # an empty cell has none
            self._restorers.append(partial(setattr, cell, "cell_contents", value))

    def keep_names(self, namespace: dict[str, Any], names: Iterable[str]) -> None:
        first = {name: namespace.get(name, _ABSENT) for name in names}
        self._restorers.append(partial(_assign, namespace, first))

    def keep_class(self, kind: type) -> None:
        for name, value in vars(kind).items():
            if not name.startswith("__"):
                self._restorers.append(partial(type.__setattr__, kind, name, value))

    def keep_slot(self, owner: Any, name: str) -> None:
        if hasattr(owner, name):
            self._restorers.append(partial(object.__setattr__, owner, name, getattr(owner, name)))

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


def _extends(items: list[Any], first: list[Any]) -> bool:
    return len(items) >= len(first) and all(map(operator.is_, items, first))
