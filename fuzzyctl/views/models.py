"""Plots of a model: its terms, and its control curves or surfaces."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.printing import label
from fuzzyctl.simulation import checks
from fuzzyctl.views.labels import wrapped
from fuzzyctl.views.responses import Response, responses
from fuzzyctl.views.style import FAINT, GREY, draw_map, styled
from fuzzyctl.views.terms import draw_terms, drawable, drawable_terms, legend_rows

KINDS = ("overview", "terms", "surface", "map", "curve")

_LONGEST_LABEL = 30  # that fits beside a surface in perspective
_CURVE_POINTS, _MAP_POINTS, _SURFACE_POINTS = 1001, 201, 61


class Group(NamedTuple):
    """Panels of one size, in inches. Each draws itself, given a figure and a cell of its grid."""

    panels: Sequence[Callable[[Any, Any], None]]
    width: float
    height: float
    usual_rows: int


@styled
def plot_model(
    model: Model,
    kind: str = "overview",
    *,
    x: str | None = None,
    y: str | None = None,
    output: str | None = None,
    at: Mapping[str, Any] | None = None,
    dt: float = 0.01,
) -> Figure:
    """A figure of a model. Where it has no value, such as where no rule fires, it is blank.

    kind: "terms"; a "surface" in perspective, a "map" from above, or a "curve" over one input;
        or an "overview" of terms and surfaces, with a map for a surface that has cliffs or
        long names.
    x, y: the axes: inputs, or a fuzzy model's inner signals. With `x` alone, a curve.
    output: the output or inner signal to draw. By default, each.
    at: name -> a number to hold it at, or a range (low, high) to sweep. The rest are held at
        zero, or if that is not inside their range, at its middle.
    dt: what keeps state is drawn at its first sample, which is this long.
    """
    checks.known([str(kind)], "plot", "kind", KINDS)
    groups = []
    if kind in ("overview", "terms") and isinstance(model, FuzzyModel) and drawable(model.engine):
        groups.append(_terms_group(model.engine))
    if kind != "terms":
        dimensions = 1 if kind == "curve" or (x and not y and kind == "overview") else 2
        found = responses(model, list(filter(None, [x, y])), output, at or {}, dimensions)
        draw = partial(_draw_response, _units(model), kind, checks.positive(dt, "dt"))
        groups.append(Group([partial(draw, each) for each in found], 5.6, 4.4, len(groups) + 1))
    if not groups:
        raise FuzzyctlError("this model has no terms to draw")
    return _arrange(groups)


def _arrange(groups: Sequence[Group]) -> Figure:
    """The groups side by side."""
    shapes, widths, heights = [], [], []
    for panels, width, height, usual_rows in groups:
        columns = min(3, math.ceil(len(panels) / usual_rows))
        shapes.append((math.ceil(len(panels) / columns), columns))
        widths.append(columns * width)
        heights.append(shapes[-1][0] * height)
    figure = plt.figure(figsize=(sum(widths), max(heights)))
    sides = figure.subfigures(1, len(groups), width_ratios=widths, squeeze=False).flat
    for side, (rows, columns), group in zip(sides, shapes, groups, strict=True):
        # Spare rows keep a few panels from being stretched to the height of the other group.
        grid = side.add_gridspec(max(rows, round(max(heights) / group.height / 1.5)), columns)
        for position, panel in enumerate(group.panels):
            panel(side, grid[position])
    return figure


def _terms_group(engine: Engine) -> Group:
    def draw(variable: Any, figure: Any, cell: Any) -> None:
        draw_terms(figure.add_subplot(cell), engine, variable)

    variables = drawable(engine)
    rows = max(legend_rows(drawable_terms(engine, variable)) for variable in variables)
    return Group([partial(draw, variable) for variable in variables], 4.8, 1.43 + 0.17 * rows, 6)


def _units(model: Model) -> dict[str, str]:
    return {v.name: v.unit for v in model.base.variables} if isinstance(model, FuzzyModel) else {}


def _draw_response(
    units: Mapping[str, str], kind: str, dt: float, response: Response, figure: Any, cell: Any
) -> None:
    labels = [label(name, units.get(name)) for name in (*response.axes, response.output)]
    is_wordy = max(map(len, labels)) > _LONGEST_LABEL
    if len(response.axes) == 1:
        axes = figure.add_subplot(cell, xlim=next(iter(response.axes.values())))
        axes.plot(*response.sample(_CURVE_POINTS, dt), linewidth=2)
    elif kind == "map" or (kind == "overview" and (is_wordy or _has_cliffs(response, dt))):
        axes = figure.add_subplot(cell)
        draw_map(axes, labels[2], response.sample(_MAP_POINTS, dt))
    else:
        axes = figure.add_subplot(cell, projection="3d", zlabel=labels[2])
        _draw_surface(axes, *response.sample(_SURFACE_POINTS, dt))
    axes.set(xlabel=labels[0], ylabel=labels[1])
    conditions = [f"{name} = {value:g}" for name, value in response.held.items()]
    conditions += [f"first sample of {dt:g} s"] if response.model.has_state else []
    title = wrapped(", ".join(conditions), 60)
    axes.set_title(title, loc="left", color=GREY, size=9)


def _has_cliffs(response: Response, dt: float) -> bool:
    """In perspective, a surface that switches hides behind its own walls."""
    z = np.ma.masked_invalid(response.sample(_SURFACE_POINTS, dt)[-1])
    return any(abs(np.diff(z, axis=axis)).max() > np.ma.ptp(z) / 3 for axis in (0, 1))


def _draw_surface(axes: Any, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> None:
    known = np.isfinite(z)
    if known.any():
        mesh = {"edgecolor": "#ffffff30", "linewidth": 0.2, "rstride": 1, "cstride": 1}
        axes.plot_surface(x, y, z, cmap="viridis", **mesh)
        # Look from the lowest corner, so that the high ground hides nothing.
        rise = z[known] - z[known].mean()
        east, north = (1 if rise @ (a[known] - a.mean()) < 0 else -1 for a in (x, y))
        axes.view_init(elev=26, azim=math.degrees(math.atan2(1.3 * north, east)))
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    axes.set_box_aspect((1, 1, 0.7), zoom=0.87)
    axes.locator_params(nbins=5)
    axes.locator_params("y", prune="both")  # or the two axes' labels meet at the near corner
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_major_formatter(lambda value, _: f"{round(value, 14) + 0:g}".replace("-", "−"))
        axis.set_rotate_label(True)
        axis.pane.set(facecolor="none", edgecolor=FAINT)
