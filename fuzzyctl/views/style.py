"""One look for every figure, and how figures are saved.

@styled
def plot_thing(thing):
    figure, (axes,) = panels(1)
    ...
    return figure
"""

import io
import math
from collections.abc import Callable, Sequence
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from fuzzyctl.formats.files import write_whole
from fuzzyctl.views.destinations import check_destination
from fuzzyctl.views.labels import fit_labels

P = ParamSpec("P")
T = TypeVar("T")

BLUE, ORANGE, GREEN, PURPLE, RED = "#2166ac", "#e08214", "#1b9e77", "#8064a2", "#c8372d"
INK, GREY, FAINT = "#24292f", "#6e7781", "#e6e8eb"
#: For series in turn. Red is kept for failures.
COLORS = (BLUE, ORANGE, GREEN, PURPLE, "#d6608f", "#8c6d31", "#35a7c9", "#7a9a01", GREY)

_LOOK: Any = {
    "text.parse_math": False,  # a name or a unit with $ signs in it stays as it was typed
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-7, 8),  # a factor in the corner is easily missed
    "image.cmap": "viridis",
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.prop_cycle": plt.cycler(color=COLORS),
    "grid.color": FAINT,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "figure.titlesize": 11.5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


def styled(draw: Callable[P, T]) -> Callable[P, T]:
    """Draw in the project's look, and leave the user's own Matplotlib settings as they were."""

    @wraps(draw)
    def draw_styled(*args: P.args, **options: P.kwargs) -> T:
        # This loads the backend. A notebook's then changes settings, which must outlast the look's.
        plt.draw_if_interactive()
        with mpl.rc_context(_LOOK):
            drawn = draw(*args, **options)
            if isinstance(drawn, Figure):
                fit_labels(drawn)
                _show_once(drawn)
            return drawn

    return draw_styled


def _show_once(figure: Any) -> None:
    """A notebook shows a cell's value and then each open figure, so one shown as a value closes."""
    if "inline" in plt.get_backend():
        figure._repr_html_ = partial(plt.close, figure)


def panels(
    count: int, columns: int = 1, size: tuple[float, float] = (7.5, 2.0), **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure with some axes, row by row, each of `size` inches. Options go to `subplots`."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    inches = size[0] * columns, size[1] * rows + 0.5
    figure, grid = plt.subplots(rows, columns, figsize=inches, squeeze=False, **options)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def draw_map(axes: Any, name: str, grids: Sequence[Any], scale: Any = None) -> None:
    """A surface from above, on an even grid, with contours. `scale` is that of the colours."""
    x, y, z = grids
    extent = x.min(), x.max(), y.min(), y.max()
    image = axes.imshow(
        z, norm=scale, extent=extent, origin="lower", aspect="auto", interpolation="none"
    )
    if np.ma.ptp(np.ma.masked_invalid(z)):
        axes.contour(x, y, z, levels=10, colors=INK, linewidths=0.4, linestyles="-", alpha=0.4)
    axes.figure.colorbar(image, label=name).outline.set_visible(False)
    axes.locator_params(nbins=5)
    axes.grid(False)


def scale_by_decades(axis: Any, values: Any, ratio: float) -> None:
    """Logarithmic, if the values are positive and the largest is over `ratio` times the least."""
    finite = np.asarray(values)[np.isfinite(values)]
    if finite.size and 0 < ratio * finite.min() < finite.max():
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:g}")  # the usual labels need the math text that is off
        axis.set_minor_locator(NullLocator())


@styled
def rendered(figure: Figure, format: str, **options: Any) -> bytes:
    """The figure as a file's contents. It is closed, or a notebook would show it as well."""
    data = io.BytesIO()
    if layout := figure.get_layout_engine():
        layout.execute(figure)  # left to `savefig`, this would draw everything twice
    with mpl.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
    figure.savefig(data, format=format, **options)
    plt.close(figure)
    return data.getvalue()


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """Write a figure whole, in the format that the extension names, and close it."""
    check_destination(path)
    write_whole(path, rendered(figure, Path(path).suffix[1:].lower()))
