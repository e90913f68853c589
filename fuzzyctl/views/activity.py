"""Which rules fired along a run."""

import re
import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.simulation.run import Run
from fuzzyctl.views.captions import seen_by_rules
from fuzzyctl.views.style import FAINT

_MOST_RULES = 30
_LONGEST_TEXT = 110
_MOST_STRENGTHS = 2_000_000  # worked out at once
_SHADES = LinearSegmentedColormap.from_list("strength", ["white", "#b5e2cd", "#3fb58c"])


class Activity(NamedTuple):
    number: int
    text: str
    strengths: np.ndarray


def rule_activity(run: Run) -> list[Activity]:
    """The rules that fire most, in the file's order, with their strength at each sample."""
    model = run.controller
    if not isinstance(model, FuzzyModel):
        raise FuzzyctlError("only a fuzzy controller has rules whose activity can be drawn")
    if not run.single:
        raise FuzzyctlError("rule activity is drawn for one episode; choose one, as in runs[0]")
    signals = seen_by_rules(run)
    table = np.array(list(signals.values()))[:, run.time <= run.lasted]
    batches = np.array_split(table, 1 + table[0].size * len(model.rules) // _MOST_STRENGTHS, axis=1)

    def strengths(batch: np.ndarray) -> np.ndarray:
        return np.nan_to_num(model.strengths(dict(zip(signals, batch, strict=True))))

    totals = np.sum([strengths(batch).sum(axis=1) for batch in batches], axis=0)
    busiest = np.sort(np.argsort(-totals, kind="stable")[:_MOST_RULES])
    rows = np.hstack([strengths(batch)[busiest] for batch in batches])
    pairs = zip(busiest.tolist(), rows, strict=True)
    return [Activity(index + 1, str(model.rules[index]), row) for index, row in pairs]


def draw_activity(axes: Any, run: Run, rules: list[Activity]) -> None:
    rows = np.array([rule.strengths for rule in rules])
    extent = (0, rows.shape[1] * run.plant.dt, len(rules) - 0.5, -0.5)
    look = {"cmap": _SHADES, "aspect": "auto", "interpolation": "nearest"}
    shading = PowerNorm(0.5, 0, max(1, rows.max()))  # so that weak rules show too
    image = axes.imshow(rows, extent=extent, norm=shading, **look)
    place = axes.get_yaxis_transform()
    texts = [rule.text for rule in rules]
    if max(map(len, texts)) > _LONGEST_TEXT:  # the terms tell rules apart, so the variables go
        texts = [re.sub(r'("[^"]*"|\w+) IS ', "", text) for text in texts]
    for row, whole in enumerate(texts):
        text = textwrap.shorten(whole, _LONGEST_TEXT, placeholder=" …")
        axes.text(0.995, row, text, transform=place, size=7.5, ha="right", va="center_baseline")
    axes.hlines(np.arange(len(rules)) + 0.5, 0, 1, transform=place, color=FAINT, linewidth=0.6)
    axes.set_yticks(range(len(rules)), [str(rule.number) for rule in rules], size=8)
    total = len(run.controller.rules)
    axes.set_ylabel("rule" if len(rules) == total else f"the {len(rules)} busiest of {total} rules")
    axes.grid(False)
    scale = axes.figure.colorbar(
        image, cax=axes.inset_axes((1.01, 0, 0.015, 1)), label="strength", ticks=[0, 0.1, 0.5, 1]
    )
    scale.outline.set_visible(False)
