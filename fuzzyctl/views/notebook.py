"""How models, explanations and runs appear in a notebook: HTML that needs no script or file."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.rules_writer import format_rules
from fuzzyctl.fuzzy.explain import Explanation
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.simulation.run import Run
from fuzzyctl.views.captions import outcome
from fuzzyctl.views.pages import TEMPLATES, image_address
from fuzzyctl.views.style import styled

_MOST_LINES = 200
_MOST_RULES_DRAWN = 2500  # showing a value must not start a long computation
_MOST_EPISODES_DRAWN = 10_000
_DPI = 90

TEMPLATES.filters["figure"] = lambda x: "–" if x is None else f"{x:.4g}"
_PARTS: Any = TEMPLATES.get_template("notebook.html").module


def model_html(model: Model) -> str:
    """Rules have their plots and text. Of other models, only a whole surface is worth a plot."""
    if isinstance(model, FuzzyModel):
        lines = format_rules(model.base).splitlines()
        is_drawn = len(model.rules) <= _MOST_RULES_DRAWN
    else:
        lines, is_drawn = [], len(model.inputs) <= 2 and not model.has_state
    picture = is_drawn and _picture(model.plot)
    return str(_PARTS.model(repr(model).strip("<>"), picture, lines[:_MOST_LINES], len(lines)))


def explanation_html(explanation: Explanation) -> str:
    return str(_PARTS.explanation(explanation, explanation.rules[:_MOST_LINES]))


def run_html(run: Run) -> str:
    summary = run.summary() if run.single or not run.recorded else None
    picture = run.recorded and run.episodes <= _MOST_EPISODES_DRAWN and _picture(run.plot)
    tables: dict[str, Any] = {}
    if summary and run.single and run.recorded and not run.failed:
        tables = {name: summary["metrics"][name] for name in run.tracked}
    elif summary and not run.single and summary["cost"]:
        tables = {"cost of the survivors": summary["cost"]}
    return str(_PARTS.run(outcome(run), picture, tables))


@styled
def _picture(plot: Callable[[], Figure]) -> str | None:
    """The figure is closed, or the notebook would show it a second time."""
    try:
        figure, data = plot(), io.BytesIO()
    except FuzzyctlError:
        return None
    figure.savefig(data, format="png", dpi=_DPI)
    plt.close(figure)
    return image_address("png", data.getvalue())
