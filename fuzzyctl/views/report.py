"""A study as one HTML page, which needs no other file and runs no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from fuzzyctl.study import sweeps, tables
from fuzzyctl.study.recipes import OnlyInPython, replay_command
from fuzzyctl.study.results import Study
from fuzzyctl.study.rows import Row
from fuzzyctl.study.verdict import percent, relative_cost
from fuzzyctl.views.labels import fit_labels
from fuzzyctl.views.pages import TEMPLATES, image_address
from fuzzyctl.views.studies import KINDS, PANEL_INCHES, Panel, looks, panels_of, typical_episode
from fuzzyctl.views.study_workings import busiest_rules
from fuzzyctl.views.style import rendered, styled

#: Where each row's models were saved.
Files = Mapping[str, Sequence[Path]]

TEMPLATES.filters["percent"] = percent
TEMPLATES.globals |= {"relative_cost": relative_cost, "tables": tables, "sweeps": sweeps}


class Picture(NamedTuple):
    title: str
    address: str


def notebook_html(study: Study) -> str:
    parts: Any = TEMPLATES.get_template("report_parts.html").module
    return str(parts.brief(study.summary()))


def report_html(study: Study, files: Files) -> str:
    rows = study.ranking.rows
    return TEMPLATES.get_template("report.html").render(
        study=study,
        summary=study.summary(),
        looks=looks(study),
        typical=typical_episode(study) if rows else None,
        pictures={kind: [_picture(x) for x in panels_of(study, kind)] for kind in KINDS},
        rules={row.name: work for row in rows if (work := busiest_rules(study, row))},
        replays={row.name: _replay(study, row, files) for row in rows},
    )


@styled
def _picture(panel: Panel) -> Picture:
    """As an image of its own, the drawing's names and ids cannot touch the page."""
    figure = Figure(figsize=PANEL_INCHES)
    panel.draw(figure.add_subplot())
    fit_labels(figure)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fuzzyctl"}):
        data = rendered(
            figure, "svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return Picture(panel.title, image_address("svg+xml", data))


def _replay(study: Study, row: Row, files: Files) -> str:
    """A command for the worst episode; or a line of Python, if something exists only there."""
    plan, (trained, episode) = study.plan, row.worst
    path = str(files[row.name][trained]) if row.name in files else None
    scenario = plan.arena.for_episode(episode)
    try:
        return replay_command(plan.origin, path, row.entry.wire, scenario, plan.arena.seed, episode)
    except OnlyInPython:
        return f"study[{row.name!r}].replay({episode}, trained={trained})"
