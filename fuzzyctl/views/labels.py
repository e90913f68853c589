"""Fits a figure's labels to the room that they have, however long a user's names and numbers."""

import re
import textwrap
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

_LETTER_WIDTH = 0.56  # of the font's size
_NARROWEST = 16  # letters
_WORD_END = re.compile(r"(?<=[_ ])")
_MOST_LINES = 3


def fit_labels(figure: Figure) -> None:
    for axes in figure.axes:
        width, height = (x * 72 / figure.dpi for x in axes.bbox.size)  # in points
        if axes.name == "3d":
            for axis in (axes.xaxis, axes.yaxis, axes.zaxis):  # type: ignore[attr-defined]
                _wrap_label(axis, 0.6 * width)
        else:
            _wrap_label(axes.xaxis, 1.1 * width)
            _wrap_label(axes.yaxis, 1.1 * height)
            _thin_ticks(axes.xaxis, width)


def wrapped(text: str, width: int) -> str:
    """In a few lines, which end after a space or an underscore if they can."""
    lines = [""]
    for word in _WORD_END.split(text):
        if len(lines[-1] + word.rstrip()) <= width:
            lines[-1] += word
        else:
            lines += textwrap.wrap(word, width, drop_whitespace=False)
    lines = [line.rstrip() for line in lines if line]
    if len(lines) > _MOST_LINES:  # the end of a name tells it from its like, and has its unit
        lines[_MOST_LINES - 1 :] = ["…" + lines[-1]]
    return "\n".join(lines)


def _letters(points: float, text: Any) -> int:
    return int(points / (_LETTER_WIDTH * text.get_fontsize()))


def _wrap_label(axis: Any, points: float) -> None:
    label = axis.label
    label.set_text(wrapped(label.get_text(), max(_NARROWEST, _letters(points, label))))
    if axis.axes.name == "3d":  # where the layout does not make room for more lines
        axis.labelpad += 6 * label.get_text().count("\n")


def _thin_ticks(axis: Any, points: float) -> None:
    """Matplotlib allows each label the room of about four digits."""
    locator = axis.get_major_locator()
    if isinstance(locator, AutoLocator):
        longest = max(map(len, axis.get_major_formatter().format_ticks(locator())))
        if longest > 4:
            locator.set_params(nbins=min(8, max(2, _letters(points, axis.label) // (longest + 3))))
