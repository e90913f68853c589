"""How models, explanations and runs appear in a notebook: HTML that needs no script or file."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.language.writer import format_rules
from fuzzyctl.fuzzy.explain import Explanation
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.printing import plain
from fuzzyctl.simulation.run import Run
from fuzzyctl.views.captions import outcome
from fuzzyctl.views.pages import TEMPLATES, image_address
from fuzzyctl.views.style import rendered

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
    picture = run.recorded and run.episodes <= _MOST_EPISODES_DRAWN and _picture(run.plot)
    tables: dict[str, Any] = {}
    if run.single and run.recorded and not run.failed:
        tables = plain({name: run.metrics[name] for name in run.tracked})
    elif not run.single and not run.recorded and (cost := run.summary()["cost"]):
        tables = {"cost of the survivors": cost}
    return str(_PARTS.run(outcome(run), picture, tables))


def _picture(plot: Callable[[], Figure]) -> str | None:
    try:
        return image_address("png", rendered(plot(), "png", dpi=_DPI))
    except FuzzyctlError:
        return None
