"""Recognises other libraries' objects that can serve as plants, without importing them."""

from importlib import import_module
from inspect import signature
from typing import Any

from fuzzyctl.simulation.plant import Plant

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
