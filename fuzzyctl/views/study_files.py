"""Saves a study: as one file, or as a folder of everything."""

import io
import json
import re
from collections.abc import Callable
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.backends.backend_pdf import PdfPages

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import write_whole
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.study.entries import can_be_saved
from fuzzyctl.study.results import Study
from fuzzyctl.study.tables import as_csv, as_latex
from fuzzyctl.views.destinations import check_study_destination, is_study_folder
from fuzzyctl.views.report import Files, report_html
from fuzzyctl.views.studies import KINDS, panels_of, plot_study
from fuzzyctl.views.style import styled

_TEXTS: dict[str, Callable[[Any], str]] = {
    ".json": lambda summary: json.dumps(summary, indent=2, allow_nan=False) + "\n",
    ".csv": as_csv,
    ".tex": as_latex,
}


def save_study(study: Study, path: str | PathLike[str]) -> None:
    """A page's commands replay controllers from files, so those are saved in a folder beside it."""
    path = Path(path)
    check_study_destination(path)
    if is_study_folder(path):
        _save_all(study, path)
    elif (suffix := path.suffix.lower()) == ".html":
        files = _save_controllers(study, path.with_name(f"{path.stem}-controllers"))
        write_whole(path, report_html(study, files))
    elif suffix == ".pdf":
        _save_figures(study, _kinds(study), path)
    else:
        write_whole(path, _TEXTS[suffix](study.summary()))


def _kinds(study: Study) -> list[str]:
    return [kind for kind in KINDS if panels_of(study, kind)]


def _save_all(study: Study, folder: Path) -> None:
    _make(folder)
    summary = study.summary()
    for suffix, as_text in _TEXTS.items():
        write_whole(folder / f"results{suffix}", as_text(summary))
    files = _save_controllers(study, folder / "controllers")
    write_whole(folder / "report.html", report_html(study, files))
    for kind in _kinds(study):
        _save_figures(study, [kind], folder / f"{kind}.pdf")


@styled
def _save_figures(study: Study, kinds: list[str], path: Path) -> None:
    if not kinds:
        raise FuzzyctlError(f"cannot write {path}: no controller has results to draw")
    data = io.BytesIO()
    with PdfPages(data) as pages:
        for kind in kinds:
            figure = plot_study(study, kind)
            pages.savefig(figure)
            plt.close(figure)
    write_whole(path, data.getvalue())


def _save_controllers(study: Study, folder: Path) -> Files:
    """Each model that a file can hold: NAME for the one that is shown, and NAME-SEED for all."""
    files, taken = {}, set[str]()
    for row in [row for row in study.ranking.rows if can_be_saved(row.model)]:
        word = re.sub(r"\W+", "_", row.name).strip("_").lower()[:60] or "controller"
        stem = next(x for n in count(1) if (x := f"{word}_{n}" if n > 1 else word) not in taken)
        taken.add(stem)
        shown = folder / f"{stem}.{'rules' if isinstance(row.model, FuzzyModel) else 'json'}"
        by_seed = [shown.with_stem(f"{stem}-{x}") for x in study.plan.settings.training_seeds]
        files[row.name] = by_seed if row.entry.trained else [shown]
        _make(folder)
        for path, model in zip([*files[row.name], shown], [*row.models, row.model], strict=True):
            model.save(path)
    return files


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FuzzyctlError(f"cannot make the folder {folder}: {error.strerror}") from None
