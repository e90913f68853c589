"""Plots of a run: its signals against time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fuzzyctl.printing import label
from fuzzyctl.simulation.run import Run
from fuzzyctl.views.activity import draw_activity, rule_activity
from fuzzyctl.views.captions import MOST_IN_COLUMN, outcome, usual_signals
from fuzzyctl.views.style import BLUE, GREY, INK, ORANGE, RED, panels, styled

_MOST_LINES = 10  # more episodes than this are drawn as bands
_HUGE = 1e150  # a diverging signal would overflow Matplotlib's arithmetic


@styled
def plot_run(run: Run, signals: Sequence[str] | str = (), *, activity: bool = False) -> Figure:
    """A panel for each signal, with its reference, its limits and the moment of any failure.

    signals: any that the run has. By default, the plant's.
    activity: add the strength of each rule along the run, for one episode of a fuzzy controller.
    """
    names = [signals] if isinstance(signals, str) else list(signals or usual_signals(run))
    values = [_rows(run, name) for name in names]
    if activity:
        rules = rule_activity(run)
        heights = [1.0] * len(names) + [0.3 + 0.19 * len(rules)]
        size = (8.0, sum(heights) / len(heights))
        figure, grid = panels(len(heights), size=size, sharex=True, height_ratios=heights)
        draw_activity(grid[-1], run, rules)
        columns = 1
    else:
        columns = 1 if len(names) <= MOST_IN_COLUMN else 2
        size = (8 if columns == 1 else 5.5, 1.3 if len(names) > 3 else 2.0)
        figure, grid = panels(len(names), columns, size, sharex=True)
    for axes, name, rows in zip(grid, names, values, strict=False):
        _draw_signal(axes, run, name, rows)
    for axes in grid[-columns:]:
        axes.set_xlabel("time (s)", visible=True)
        axes.tick_params(labelbottom=True)
    end = np.max(run.lasted)
    grid[0].set_xlim(0, min(run.duration, 1.03 * end + run.plant.dt))
    figure.suptitle(outcome(run), x=0.01, horizontalalignment="left", wrap=True)
    figure.align_ylabels()
    _add_legend(figure)
    return figure


def _rows(run: Run, name: str) -> np.ndarray:
    values = run[name]
    rows = np.broadcast_to(values, (run.episodes, values.shape[-1]))
    return np.where(abs(rows) < _HUGE, rows, np.nan)


def _draw_signal(axes: Any, run: Run, name: str, rows: np.ndarray) -> None:
    is_input = name in run.plant.inputs
    color, step = (ORANGE, "steps-post") if is_input else (BLUE, "default")
    if run.episodes > _MOST_LINES:
        _draw_bands(axes, run.time, rows, color)
    else:
        axes.plot(run.time, rows.T, color=color, drawstyle=step, alpha=run.episodes**-0.3)
    if run.single and f"{name}_command" in run:
        look = {"color": GREY, "linewidth": 0.7, "drawstyle": step, "zorder": 1.8}
        axes.plot(run.time, _rows(run, f"{name}_command")[0], label="commanded", **look)
    if run.single and name in run.read and not np.array_equal(run.read[name], rows[0], True):
        look = {"color": BLUE, "linewidth": 0.6, "alpha": 0.35, "zorder": 1.8}
        axes.plot(run.time, run.read[name], label="measured", **look)
    if name in run.tracked:
        _draw_reference(axes, run.time, _rows(run, f"{name}_reference"))
    _mark_failures(axes, run, rows)
    _draw_limits(axes, run.plant.limits.get(name, ()))
    axes.set_ylabel(label(name, run.plant.units.get(name)))


def _draw_bands(axes: Any, time: np.ndarray, rows: np.ndarray, color: str) -> None:
    """Quantiles of the episodes that are still running. Sorting puts the others, NaN, last."""
    last = np.maximum(np.isfinite(rows).sum(axis=0) - 1, 0)
    ranks = np.rint(np.outer([0, 0.05, 0.5, 0.95, 1], last)).astype(int)
    least, low, median, high, most = np.take_along_axis(np.sort(rows, axis=0), ranks, axis=0)
    axes.fill_between(time, least, most, color=color, alpha=0.13, linewidth=0, label="all episodes")
    axes.fill_between(time, low, high, color=color, alpha=0.28, linewidth=0, label="middle 90%")
    axes.plot(time, median, color=color, label="median")


def _draw_reference(axes: Any, time: np.ndarray, rows: np.ndarray) -> None:
    """Only if the episodes share it: a tangle of random references would show nothing."""
    highest = np.fmax.reduce(rows)
    if np.array_equal(highest, np.fmin.reduce(rows), equal_nan=True):
        axes.plot(time, highest, color=INK, linewidth=1, linestyle="--", label="reference")


def _mark_failures(axes: Any, run: Run, rows: np.ndarray) -> None:
    failed = np.flatnonzero(run.failed)
    times = np.atleast_1d(run.lasted)[failed]
    if run.single and run.failed:
        axes.axvline(run.lasted, color=RED, linewidth=1.2, label="failure")
    elif failed.size:
        ends = rows[failed, np.rint(times / run.plant.dt).astype(int)]
        axes.plot(times, ends, "x", color=RED, markersize=3.5, markeredgewidth=0.7, label="failure")


def _draw_limits(axes: Any, limits: Sequence[float]) -> None:
    """A limit that the signal comes nowhere near would only squash it."""
    low, high = axes.get_ylim()
    reach = (high - low) / 4
    for limit in limits:
        if low - reach <= limit <= high + reach:
            axes.axhline(limit, color=GREY, linewidth=1, linestyle=":", label="limit", zorder=1.9)


def _add_legend(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(text, handle)
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))
