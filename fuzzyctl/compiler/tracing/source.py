"""Users' source code: whose it is, what in it a trace cannot follow, and how to point at it."""

import dis
import inspect
import linecache
import os
import re
import site
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fuzzyctl.compiler.graph import Untraceable
from fuzzyctl.errors import hint

CHANGES_STATE = "it changes something that outlives the call; make that a state, or a local name"
_LIBRARIES = (
    *(str(Path(os.__file__).parent), str(Path(np.__file__).parents[1])),
    *(*site.getsitepackages(), site.getusersitepackages()),
)
# Plants' equations, bundled or adapted from other libraries, which are traced as a user's are.
_PLANT_CODE = (
    "fuzzyctl.plants.",
    "fuzzyctl.formats.python_control",
    "fuzzyctl.formats.gymnasium_plant",
)


class Line(NamedTuple):
    file: str
    number: int

    def noted(self, message: str) -> str:
        place = f"{self.file}:{self.number}" if self.number else self.file
        return f"{place}: {message}\n    {linecache.getline(*self).strip()}".rstrip()


def is_library(module: dict[str, Any]) -> bool:
    """Whether these are the globals of installed code."""
    name, file = module.get("__name__", ""), module.get("__file__") or ""
    if name.startswith("fuzzyctl."):
        return not name.startswith(_PLANT_CODE)
    return name in sys.builtin_module_names or file.startswith(_LIBRARIES)


def definition(function: Any) -> Line:
    while isinstance(function, partial):
        function = function.func
    for candidate in (inspect.unwrap(function), type(function).__call__):
        code = getattr(candidate, "__code__", None)
        if code and not is_library(candidate.__globals__):
            return Line(code.co_filename, code.co_firstlineno)
    return Line(getattr(function, "__name__", type(function).__name__), 0)


def nested_codes(code: CodeType) -> list[CodeType]:
    """A function's code, and that of the functions and comprehensions in it."""
    parts = [part for part in code.co_consts if isinstance(part, CodeType)]
    return [code, *[each for part in parts for each in nested_codes(part)]]


def cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def remedy(error: Exception) -> str:
    """Advice on two common slips: MATLAB's power, and a misspelt key of the function's dicts."""
    if isinstance(error, TypeError) and re.search(r"'bitwise_xor'|for \^", str(error)):
        return "; a power is written `**`"
    if not (isinstance(error, KeyError) and error.args and isinstance(error.args[0], str)):
        return ""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    tables = [value for value in frame.f_locals.values() if isinstance(value, Mapping)]
    keys = [key for table in tables for key in table if isinstance(key, str)]
    return f"; {hint(error.args[0], keys)}" if keys else ""


def refusing(code: CodeType) -> Callable[..., NoReturn] | None:
    """A function that stops the trace, to be called in place of code that would mislead it."""
    if (found := _scan(code)) is None:
        return None

    def refuse(*_args: Any, **_named: Any) -> NoReturn:
        raise Untraceable(found[0], Line(code.co_filename, found[1]))

    return refuse


@lru_cache(maxsize=1024)
def _scan(code: CodeType) -> tuple[str, int] | None:
    """A statement whose effect a trace would not see, and its line."""
    steps = list(dis.get_instructions(code))
    for position, (step, following) in enumerate(pairwise(steps)):
        reason = None
        if step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            reason = CHANGES_STATE
        elif step.opname == "PUSH_EXC_INFO" and following.opname != "WITH_EXCEPT_START":
            reason = "`try` is not compiled; test the value with `if` instead"
        elif step.opname == "MATCH_CLASS" or (step.opname, step.argval) == (
            "LOAD_ATTR",
            "__class__",
        ):
            reason = "a type is tested; remove the test"
        elif step.opname == "LOAD_BUILD_CLASS":
            reason = "a class is defined in a function; move it out"
        elif following.opname == "IS_OP" and isinstance(step.argval, bool):
            reason = f"`is {step.argval}` is not compiled; test the value itself"
        if reason:
            lines = [s.positions.lineno for s in steps[position:] if s.positions]
            return reason, next(filter(None, lines), code.co_firstlineno)
    inner = (_scan(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return next(filter(None, inner), None)
