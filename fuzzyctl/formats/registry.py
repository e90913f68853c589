"""Chooses the reader or writer of a model by the extension of its file."""

from collections.abc import Callable
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.files import write_whole
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model

# By name, so that a format costs no time at start-up unless it is used.
_RULE_READERS = {
    ".rules": "language.reader.read_rules",
    ".fis": "foreign.fis_reader.read_fis",
    ".fcl": "foreign.fcl_reader.read_fcl",
    ".fll": "foreign.fll_reader.read_fll",
}
_RULE_WRITERS = {
    ".rules": "language.writer.format_rules",
    ".fis": "foreign.fis_writer.format_fis",
    ".fcl": "foreign.fcl_writer.format_fcl",
    ".fll": "foreign.fll_writer.format_fll",
}
RULE_FORMATS = tuple(_RULE_WRITERS)
_MODEL_READERS = {".json": "saved_models.read_json"}
_MODEL_WRITERS = {".c": "c_export.save_c", ".json": "saved_models.save_json"}
_OPTIONS = {".c": ("dt", "precision", "tracks"), ".fcl": ("dialect",), ".fis": ("dialect",)}


def _function(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(".")
    return getattr(import_module(f"fuzzyctl.formats.{module}"), function)


def _unknown(action: str, path: Path, *known: dict[str, str]) -> FuzzyctlError:
    choices = hint(path.suffix, [suffix for formats in known for suffix in formats])
    return FuzzyctlError(f"cannot {action} {path}: its extension names no format; {choices}")


def load_model(path: str | PathLike[str], block: str | None = None) -> Model:
    path = Path(path)
    suffix = path.suffix.lower()
    if block is not None and suffix != ".fcl":
        raise FuzzyctlError(f"{path} has no function blocks to choose from, as an .fcl file has")
    if suffix in _MODEL_READERS:
        return _function(_MODEL_READERS[suffix])(path)
    if suffix not in _RULE_READERS:
        raise _unknown("read", path, _RULE_READERS, _MODEL_READERS)
    return FuzzyModel(_function(_RULE_READERS[suffix])(path, *filter(None, [block])))


def save_model(model: Model, path: str | PathLike[str], **options: Any) -> None:
    if not isinstance(path, str | PathLike):
        raise FuzzyctlError(f"expected the path of a file, not {path!r:.60}")
    path = Path(path)
    suffix = path.suffix.lower()
    for name in options.keys() - (valid := _OPTIONS.get(suffix, ())):
        raise FuzzyctlError(f"a {suffix} file has no option '{name}'; {hint(name, valid)}")
    if suffix in _MODEL_WRITERS:
        _function(_MODEL_WRITERS[suffix])(model, path, **options)
    elif suffix not in _RULE_WRITERS:
        raise _unknown("write", path, _RULE_WRITERS, _MODEL_WRITERS)
    else:
        base = _function("network_rules.as_rule_base")(model)
        write_whole(path, _function(_RULE_WRITERS[suffix])(base, **options))
