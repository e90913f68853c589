"""A key for an object that never changes."""

import weakref


class Identity:
    """Equal to another of the same object, which it does not keep alive."""

    def __init__(self, target: object) -> None:
        self._target, self._hash = weakref.ref(target), id(target)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self._target() is other._target() is not None
