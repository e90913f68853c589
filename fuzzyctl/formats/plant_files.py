"""Plants from outside: a user's Python file, a saved plant, or another library's object."""

import linecache
import sys
import traceback
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from fuzzyctl.compiler.tracing.source import Line, cause
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import read_bytes
from fuzzyctl.simulation.plant import Plant

# By name, so that neither library is imported unless its object is given.
_CONVERTERS = {
    "control.iosys.InputOutputSystem": "python_control.from_control",
    "gymnasium.core.Env": "gymnasium_plant.from_gymnasium",
}


def foreign_plant(source: Any, /, **keywords: Any) -> Plant | None:
    """The keywords are `Plant`'s options, and values for parameters. None if it is unknown."""
    for kind in type(source).__mro__:
        if converter := _CONVERTERS.get(f"{kind.__module__}.{kind.__name__}"):
            module, name = converter.split(".")
            convert = getattr(import_module(f"fuzzyctl.formats.{module}"), name)
            options = {k: keywords.pop(k) for k in signature(Plant).parameters if k in keywords}
            return convert(source, **options).with_params(**keywords)
    return None


def read_plant(path: Path) -> Plant:
    if path.suffix.lower() == ".json":
        from fuzzyctl.formats.saved_plants import read_saved_plant

        return read_saved_plant(path)
    if path.suffix.lower() != ".py":
        raise FuzzyctlError(f"{path} is no plant: expected a bundled name, or a .py or .json file")
    defined = _run(path).get("plant")
    plant = foreign_plant(defined) or defined
    if not isinstance(plant, Plant):
        raise FuzzyctlError(
            f"{path} must define `plant`: an fz.Plant, "
            "a python-control system or a Gymnasium environment"
        )
    controller = plant.controller
    if isinstance(controller, str | Path) and Path(controller).suffix:
        controller = path.parent / controller
    return plant.replace(
        name=path.stem if plant.name == "plant" else plant.name, controller=controller
    )


def _run(path: Path) -> dict[str, Any]:
    """The file's names. As a script can, it can import the files beside it."""
    code, folder = read_bytes(path), str(path.resolve().parent)
    module = ModuleType(f"plant_file_{crc32(bytes(path.resolve())):x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look for their module there
    linecache.checkcache(str(path))
    sys.path.insert(0, folder)
    try:
        exec(compile(code, path, "exec"), vars(module))
    except SyntaxError as error:
        line = Line(error.filename or str(path), error.lineno or 0)
        raise FuzzyctlError(line.noted(error.msg)) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        number = next((f.lineno or 0 for f in frames[::-1] if f.filename == str(path)), 0)
        message = str(error) if isinstance(error, FuzzyctlError) else cause(error)
        raise FuzzyctlError(Line(str(path), number).noted(message)) from error
    finally:
        sys.path.remove(folder)
    return vars(module)
