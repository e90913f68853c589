"""Refuses a bad path to write to, before the long work that would fill it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fuzzyctl.errors import FuzzyctlError, hint

FIGURE_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps")
STUDY_FORMATS = (".html", ".pdf", ".json", ".csv", ".tex")


def check_destination(
    path: str | os.PathLike[str] | None, formats: Iterable[str] = FIGURE_FORMATS
) -> None:
    """`formats` are the extensions that it may have. None is no path, and so passes."""
    if path is None:
        return
    path = Path(path)
    if path.suffix.lower() not in formats:
        reason = f"its extension names no format; {hint(path.suffix, filter(None, formats))}"
    elif not os.path.isdir(path.parent):  # noqa: PTH112 (Path.is_dir raises on too long a name)
        reason = f"there is no folder {path.parent}"
    elif os.path.isdir(path):  # noqa: PTH112
        reason = "it is a folder"
    elif not os.access(path if os.path.lexists(path) else path.parent, os.W_OK):
        reason = "permission denied"
    else:
        return
    raise FuzzyctlError(f"cannot write {path}: {reason}")


def check_not_read(path: Path | None, sources: Iterable[str | Path]) -> None:
    for source in sources:
        with suppress(OSError, ValueError):  # one of the two is no file
            if path and path.samefile(source):
                raise FuzzyctlError(f"cannot write {path}: it is a file that is being read")


def is_study_folder(path: Path) -> bool:
    return not path.suffix or os.path.isdir(path)  # noqa: PTH112


def check_study_destination(path: Path) -> None:
    if not is_study_folder(path):
        check_destination(path, STUDY_FORMATS)
    elif any(map(os.path.isfile, (path, *path.parents))):
        raise FuzzyctlError(f"cannot make the folder {path}: a file is in the way")
