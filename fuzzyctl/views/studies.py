"""Figures of a study. Each kind is a list of panels, which a page or a figure then lays out."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.printing import label
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.run import Run
from fuzzyctl.study.results import Study
from fuzzyctl.study.rows import Row
from fuzzyctl.study.sweeps import Sweep
from fuzzyctl.study.verdict import relative_cost
from fuzzyctl.views.labels import wrapped
from fuzzyctl.views.study_workings import Surface, surfaces
from fuzzyctl.views.style import COLORS, GREY, INK, RED, draw_map, panels, scale_by_decades, styled

PANEL_INCHES = 3.7, 2.5
# Good controllers often draw the same line, so each has its own dashes.
_DASHES = ((), (6, 2), (3, 3), (1, 2), (5, 2, 1, 2), (9, 3), (2, 5))
_MOST_SIGNALS = 9
_WIDE = 20  # the ratio of costs from which their axis is logarithmic
_VISIBLE = 0.01  # a smaller rate of failure lies on the axis


class Panel(NamedTuple):
    title: str
    draw: Callable[[Any], None]


def looks(study: Study) -> dict[str, dict[str, Any]]:
    """A colour and dashes for each row with results, in the order that the user gave."""
    names = [name for name, row in study.items() if not row.error]
    styles = zip(names, cycle(COLORS), cycle(_DASHES))
    return {name: {"color": color, "dashes": dashes} for name, color, dashes in styles}


def typical_episode(study: Study) -> int:
    """The one of middling difficulty for the controllers as a whole."""
    ranks = sum(row.cost.argsort(kind="stable").argsort() for row in study.ranking.rows)
    return int(np.argsort(ranks, kind="stable")[study.plan.arena.episodes // 2])


@styled
def plot_study(study: Study, kind: str) -> Figure:
    checks.known([str(kind)], "plot", "kind", KINDS)
    if not (found := panels_of(study, kind)):
        raise FuzzyctlError(f"this study has no {kind} to draw")
    figure, grid = panels(len(found), 2 if kind == "sweeps" or len(found) == 4 else 3, PANEL_INCHES)
    for axes, panel in zip(grid, found, strict=True):
        axes.set_title(wrapped(panel.title, 38))
        panel.draw(axes)
    if kind in ("trajectories", "sweeps"):
        lines = [Line2D([], [], **look) for look in looks(study).values()]
        columns = min(len(lines), 2 * len(grid), 6)
        figure.legend(
            lines, [*map(_short, looks(study))], loc="outside upper center", ncols=columns
        )
    return figure


def panels_of(study: Study, kind: str) -> list[Panel]:
    return list(KINDS[kind](study)) if study.ranking.rows else []


def _trajectories(study: Study) -> Iterator[Panel]:
    plant, episode = study.plant, typical_episode(study)
    runs = {name: study[name].replay(episode) for name in looks(study)}

    def draw(signal: str, axes: Any) -> None:
        for name, run in runs.items():
            _draw_signal(axes, run, run[signal], **looks(study)[name])
        longest = max(runs.values(), key=lambda run: run.lasted)
        if signal in longest.tracked:
            axes.plot(longest.time, longest[f"{signal}_reference"], color=INK, lw=0.7, zorder=1)

    for signal in [*plant.outputs[: max(1, _MOST_SIGNALS - len(plant.inputs))], *plant.inputs]:
        yield Panel(label(signal, plant.units.get(signal)), partial(draw, signal))


def _draw_signal(axes: Any, run: Run, values: np.ndarray, **look: Any) -> None:
    axes.plot(run.time, values, **look)
    if run.failed:
        last = round(run.lasted / run.plant.dt)
        axes.plot(run.time[last], values[last], "x", color=RED, clip_on=False, zorder=5)
    axes.set(xlabel="time (s)", xlim=(-0.02 * run.duration, run.duration))


def _costs(study: Study) -> Iterator[Panel]:
    def draw(axes: Any) -> None:
        rows = study.ranking.rows
        for place, row in enumerate(rows):
            if (survivors := row.costs[np.isfinite(row.costs)]).size:
                least, low, lower, median, upper, high, most = np.percentile(
                    survivors, [0, 5, 25, 50, 75, 95, 100]
                )
                color = looks(study)[row.name]["color"]
                spans = [least, low, lower], [most, high, upper]
                axes.hlines([place] * 3, *spans, color=color, linewidth=[0.6, 2.5, 9])
                axes.plot(median, place, "o", color="white", markeredgecolor=color, markersize=5)
        failing = [study.ranking.failure_rate[row.name].mean for row in rows]
        names = [
            _short(x.name) + f"\n{f:.1%} failed" * bool(f)
            for x, f in zip(rows, failing, strict=True)
        ]
        _list_rows(axes, names)
        scale_by_decades(axes.xaxis, np.concatenate([row.costs for row in rows]), _WIDE)
        axes.set_xlabel("cost of an episode that survived")

    yield Panel("How the cost is spread", draw)


def _differences(study: Study) -> Iterator[Panel]:
    leader, *others = [row.name for row in study.ranking.rows]
    differences = [study.difference(name, leader) for name in others]
    is_relative = study.ranking.cost[leader].mean > 0

    def draw(axes: Any) -> None:
        for place, difference in enumerate(differences):
            mean, low, high = relative_cost(study, difference) or difference.cost
            color = looks(study)[difference.first]["color"]
            axes.plot([low, high], [place, place], color=color, marker="|")
            axes.plot(mean, place, "o", color=color, mfc=color if difference.winner else "white")
        axes.axvline(0, color=INK, linewidth=0.8)
        _list_rows(axes, [*map(_short, others)])
        if is_relative:
            is_crowded = axes.dataLim.x0 < -0.05  # there is room for every other power of ten
            axes.set_xscale("symlog", linthresh=0.01, linscale=1.5, base=100 if is_crowded else 10)
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
            axes.update_datalim([(-0.01, 0), (0.01, 0)])
            axes.autoscale(axis="x")
        axes.set_xlabel("extra cost; hollow is a tie")

    if others:
        yield Panel(f"Against {leader}", draw)


def _short(name: str) -> str:
    return wrapped(name, 22)


def _list_rows(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set(ylim=(len(names) - 0.5, -0.5), xmargin=0.06)
    axes.grid(False, axis="y")


def _sweeps(study: Study) -> Iterator[Panel]:
    """The values stand evenly along the axis, whatever their sizes."""

    def draw(sweep: Sweep, curves: dict[str, np.ndarray], axes: Any) -> None:
        for name, curve in curves.items():
            axes.plot(curve, marker="o", markersize=3, clip_on=False, **looks(study)[name])
        if sweep.nominal in sweep.values:
            nominal = sweep.values.index(sweep.nominal)
            axes.axvline(nominal, color=GREY, alpha=0.15, linewidth=12, zorder=0)
        places = range(0, len(sweep.values), 1 + len(sweep.values) // 8)
        axes.set_xticks(places, [f"{sweep.values[place]:.3g}" for place in places])
        axes.set(xlabel=sweep.label, xlim=(-0.3, len(sweep.values) - 0.7))

    def draw_costs(sweep: Sweep, axes: Any) -> None:
        medians = {name: study[name].swept[sweep.name].median_cost for name in looks(study)}
        draw(sweep, medians, axes)
        scale_by_decades(axes.yaxis, [*medians.values()], _WIDE)

    def draw_failures(sweep: Sweep, axes: Any) -> None:
        draw(sweep, {x: study[x].swept[sweep.name].failure_rate for x in looks(study)}, axes)
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))

    for sweep in study.plan.sweeps:
        yield Panel(f"{sweep.name}: median cost", partial(draw_costs, sweep))
        failing = [row.swept[sweep.name].failure_rate for row in study.ranking.rows]
        if np.max(failing) >= _VISIBLE:
            yield Panel(f"{sweep.name}: failures", partial(draw_failures, sweep))


def _surfaces(study: Study) -> Iterator[Panel]:
    found = surfaces(study)

    def draw(surface: Surface, axes: Any) -> None:
        labels = [label(name, study.plant.units.get(name)) for name in surface.names]
        axes.set(xlabel=labels[0], ylabel=labels[1])
        if len(surface.grids) == 2:
            axes.plot(*surface.grids)
            return
        alike = [each.grids[-1] for each in found.values() if each.names[-1] == surface.names[-1]]
        scale = Normalize()
        scale.autoscale(np.ma.masked_invalid(np.concatenate(alike, axis=None)))
        draw_map(axes, labels[2], surface.grids, scale)

    for name, surface in found.items():
        yield Panel(name, partial(draw, surface))


def _worst(study: Study) -> Iterator[Panel]:
    plant = study.plant

    def draw(row: Row, axes: Any) -> None:
        run = row.worst_run
        span = study.plan.arena.conditions.span
        shown = [f"{h}_error" for h in run.tracked] or plant.outputs[:4]
        for name, color in zip([*shown, *plant.inputs], cycle(COLORS)):
            signal = name.removesuffix("_error") if run.tracked else name
            rest = plant.rest.get(name, 0.0)
            is_input = name in plant.inputs
            look = {"color": GREY, "lw": 0.8} if is_input else {"color": color, "zorder": 3}
            _draw_signal(axes, run, (run[name] - rest) / span(signal), label=_short(name), **look)
        axes.legend(ncols=2, fontsize=7.5, handlelength=1, columnspacing=1).set_in_layout(False)
        axes.set_ylabel("share of range")
        axes.yaxis.set_major_formatter(PercentFormatter(1))

    for row in study.ranking.rows:
        yield Panel(row.name, partial(draw, row))


KINDS: dict[str, Callable[[Study], Iterator[Panel]]] = {
    "trajectories": _trajectories,
    "costs": _costs,
    "differences": _differences,
    "sweeps": _sweeps,
    "surfaces": _surfaces,
    "worst": _worst,
}
