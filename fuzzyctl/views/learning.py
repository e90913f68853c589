"""Pictures of how a model fits its data."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.views.labels import wrapped
from fuzzyctl.views.style import BLUE, FAINT, GREY, INK, ORANGE, panels, scale_by_decades, styled
from fuzzyctl.views.terms import draw_terms, drawable

if TYPE_CHECKING:
    from fuzzyctl.learn.identification.plant import IdentifiedPlant

_MOST_DOTS = 3000
_MOST_VARIABLES = 6
_PARTS = {"training": BLUE, "held out": ORANGE}


@styled
def plot_fit(
    estimator: Any, X: np.ndarray, Y: np.ndarray, held: np.ndarray | None = None
) -> Figure:
    """A fitted estimator: fit and residuals, its learning curve, and any terms before and after.

    `held` marks the rows that it was not trained on.
    """
    start: Any
    model, start = estimator.model_, getattr(estimator, "start_", None)
    Y = np.asarray(Y).reshape(len(X), -1)
    predicted = estimator.predict(X).reshape(Y.shape)
    held = np.zeros(len(Y), dtype=bool) if held is None else held
    variables = [v.name for v in drawable(model.engine)][:_MOST_VARIABLES] if start else []
    figure, grid = panels(
        2 * (len(model.outputs) + 1 + len(variables)), 2, size=(4.8, 2.5 if start else 3)
    )
    rows = zip(grid[::2], grid[1::2], strict=True)
    for name, y, guess in zip(model.outputs, Y.T, predicted.T, strict=True):
        draw = _draw_confusion if hasattr(estimator, "classes_") else _draw_fit
        draw(*next(rows), name, y, guess, held)
    curve, spread = next(rows)
    _draw_curve(curve, estimator.history_)
    if hasattr(estimator, "classes_"):
        spread.remove()
    else:
        _draw_spread(spread, model.outputs[0], Y[:, 0] - predicted[:, 0], held)
    for name, pair in zip(variables, rows, strict=True):
        for axes, rules, when in zip(pair, (start, model), ("before", "after"), strict=True):
            draw_terms(axes, rules.engine, rules.base.variable[name])
            axes.set_ylabel(f"degree, {when} training")
    return figure


@styled
def plot_identification(plant: "IdentifiedPlant") -> Figure:
    """Each output with its free run and residual, each input, and the search for a shape."""
    if plant.report is None:
        raise FuzzyctlError("a loaded plant has no log to draw")
    report, log = plant.report, plant.report.log
    time = np.arange(len(log)) * log.dt
    figure, (*traces, search) = panels(2 * len(log.outputs) + len(log.inputs) + 1, size=(9, 1.9))
    for i, name in enumerate(log.outputs):
        fit, residual = traces[2 * i : 2 * i + 2]
        fit.plot(time, log.y[:, i], color=GREY, linewidth=1, label="logged")
        fit.plot(time, report.predicted[:, i], color=BLUE, label="free run")
        fit.set_ylabel(name)
        residual.plot(time, log.y[:, i] - report.predicted[:, i], color=BLUE, linewidth=0.8)
        residual.set_ylabel("residual")
    for axes, name, u in zip(traces[2 * len(log.outputs) :], log.inputs, log.u.T, strict=True):
        axes.step(time, u, where="post", color=INK, linewidth=1)
        axes.set_ylabel(name)
    for axes in traces:
        axes.axvspan(time[report.cut], time[-1], color=FAINT, zorder=0, label="held out")
    traces[0].legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    traces[0].set_title(str(report.shape))
    traces[-1].set_xlabel("time (s)")
    for name in dict.fromkeys(shape.family.name for shape, _ in report.tried):
        own = [(i, e) for i, (shape, e) in enumerate(report.tried, 1) if shape.family.name == name]
        search.plot(*np.maximum(own, 1e-12).T, "o", markersize=4, label=name)
    search.set(xlabel="models, as they were tried", ylabel="validation error")
    search.margins(x=0.02)
    search.legend()
    scale_by_decades(search.yaxis, search.dataLim.intervaly, 100)
    return figure


def _draw_fit(fit: Any, residuals: Any, name: str, y: Any, guess: Any, held: np.ndarray) -> None:
    for (part, color), rows in zip(_PARTS.items(), (~held, held), strict=True):
        shown = np.flatnonzero(rows)[:: rows.sum() // _MOST_DOTS + 1]
        dots = {"s": 7, "color": color, "alpha": 0.6, "linewidths": 0, "label": part}
        fit.scatter(y[shown], guess[shown], **dots)
        residuals.scatter(guess[shown], (y - guess)[shown], **dots)
    fit.axline((y.mean(), y.mean()), slope=1, color=GREY, linewidth=0.8)
    fit.set(title="Fit", xlabel=f"measured {name}", ylabel="predicted", xmargin=0.03)
    fit.legend(markerscale=2)
    residuals.axhline(0, color=GREY, linewidth=0.8)
    residuals.set(title="Residuals", xlabel=f"predicted {name}", xmargin=0.03)


def _draw_confusion(left: Any, right: Any, name: str, y: Any, guess: Any, held: np.ndarray) -> None:
    classes = np.unique(y)
    for axes, part, rows in zip((left, right), _PARTS, (~held, held), strict=True):
        counts = (y[rows] == classes[:, None]).astype(int) @ (guess[rows, None] == classes)
        axes.imshow(counts, cmap="Blues", aspect="auto", vmin=0, vmax=2 * counts.max() + 1)
        for (row, column), count in np.ndenumerate(counts):
            axes.text(column, row, count, ha="center", va="center")
        names = [wrapped(str(x), 18) for x in classes]
        slant = {"rotation": 30, "ha": "right"} if len("  ".join(names)) > 36 else {}
        axes.set_xticks(range(len(classes)), names, **slant)
        axes.set_yticks(range(len(classes)), names)
        axes.set(title=part.capitalize(), xlabel="predicted", ylabel=name)
        axes.grid(False)


def _draw_curve(axes: Any, history: list[Any]) -> None:
    errors = np.maximum(np.reshape(history, (-1, 2)), 1e-16)
    for values, label, color in zip(errors.T, ("training", "validation"), (BLUE, INK), strict=True):
        if np.isfinite(values).any():
            axes.plot(values, ".-", color=color, linewidth=1, markersize=3, label=label)
    axes.set(title="Learning curve", xlabel="step", ylabel="RMSE", xmargin=0.03)
    axes.locator_params("x", integer=True)
    if axes.lines:
        axes.legend()
        scale_by_decades(axes.yaxis, errors, 100)


def _draw_spread(axes: Any, name: str, residuals: np.ndarray, held: np.ndarray) -> None:
    edges = np.linspace(-1, 1, 41) * (abs(residuals).max() or 1.0)
    for color, rows in zip(_PARTS.values(), (~held, held), strict=True):
        if rows.any():
            axes.hist(residuals[rows], edges, density=True, histtype="step", color=color)
    axes.set(title="Spread of the residuals", xlabel=f"measured less predicted {name}", yticks=[])
