"""Refuses a bad path to write to, before the long work that would fill it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.registry import RULE_FORMATS

FIGURE_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps")
STUDY_FORMATS = (".html", ".pdf", ".json", ".csv", ".tex")


def model_formats(has_rules: bool) -> list[str]:
    return [*RULE_FORMATS * has_rules, ".json", ".c"]


def check_destination(
    path: str | os.PathLike[str] | None,
    formats: Iterable[str] = FIGURE_FORMATS,
    read: Iterable[Path] = (),
) -> None:
    """`formats` are the extensions that it may have. It may be none of those being `read`."""
    if path is None:
        return
    path = Path(path)
    check_not_read(path, read)
    if path.suffix.lower() not in formats:
        reason = f"its extension names no format; {hint(path.suffix, filter(None, formats))}"
    elif not os.path.isdir(path.parent):  # noqa: PTH112 (Path.is_dir raises on too long a name)
        reason = f"there is no folder {path.parent}"
    elif os.path.isdir(path):  # noqa: PTH112
        reason = "it is a folder"
    elif not os.access(path if os.path.exists(path) else path.parent, os.W_OK):  # noqa: PTH110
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
