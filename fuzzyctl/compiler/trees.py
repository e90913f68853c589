"""Nested tuples, lists and dicts of values, taken apart and put together again."""

from collections.abc import Iterable, Iterator
from typing import Any

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import where


def leaves(tree: Any) -> list[Value]:
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, tuple | list):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [] if tree is None else [tree]


def refill(tree: Any, values: Iterable[Value]) -> Any:
    """A tree of the same shape, with new leaves."""
    return _refill(tree, iter(values))


def choose(condition: Value, yes: Any, no: Any) -> Any:
    """`where`, for two trees of one shape."""
    pairs = zip(leaves(yes), leaves(no), strict=True)
    return refill(yes, [where(condition, *pair) for pair in pairs])


def _refill(tree: Any, values: Iterator[Value]) -> Any:
    if isinstance(tree, dict):
        return {key: _refill(branch, values) for key, branch in tree.items()}
    if isinstance(tree, tuple | list):
        branches = [_refill(branch, values) for branch in tree]
        return getattr(tree, "_make", type(tree))(branches)
    return None if tree is None else next(values)
