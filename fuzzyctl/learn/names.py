"""Names for signals, from the labels of columns."""

import re


def signal_name(label: str) -> str:
    """A column's label as a name that rule files and controllers can use."""
    name = re.sub(r"\W+", "_", label).strip("_")
    return name if name.isidentifier() else f"x{name}"
