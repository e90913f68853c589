"""Results as plain data for JSON, and as aligned columns for a terminal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fuzzyctl.errors import text_width


def plain(value: Any) -> Any:
    """Only what JSON has: named tuples become dicts, arrays lists, and NaN and infinity None."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def padded(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each cell, with spaces up to the width of its column."""
    widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
    return [
        [cell + " " * (width - text_width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in rows
    ]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join("  ".join(row).rstrip() for row in padded(rows))


def label(name: str, unit: str | None = None) -> str:
    return f"{name} ({unit})" if unit else name
