"""One contender of a study, and how its controller comes about."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from fuzzyctl.control import tuning
from fuzzyctl.control.design import design_controller, options_of
from fuzzyctl.control.effort import Progress
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.saved_models import SavedModel, describe
from fuzzyctl.simulation import checks
from fuzzyctl.study.arena import Arena, Wire
from fuzzyctl.study.measures import Arrays

#: These solve equations, so another seed would give the same controller.
_EXACT_METHODS = ("lqr",)
_TUNING: dict[str, Any] = {"method": "auto", "move": None, "frozen": (), "symmetric": True}
_SET_BY_THE_STUDY = ("budget", "progress")
_SAVED: TypeAdapter[SavedModel] = TypeAdapter(SavedModel)


def can_be_saved(controller: Any) -> bool:
    with suppress(FuzzyctlError):
        return bool(describe(controller))
    return False


class Training(NamedTuple):
    """A controller, and what it took. `steps` is 0 where nobody counted."""

    controller: Any
    seconds: float = 0.0
    steps: int = 0
    teacher: str = ""

    def as_arrays(self) -> Arrays:
        saved = self._replace(controller=describe(self.controller).model_dump_json())
        return {name: np.array(value) for name, value in saved._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Training":
        saved = cls(**{name: value.item() for name, value in arrays.items()})
        return saved._replace(controller=_SAVED.validate_json(saved.controller).build())


@dataclass(frozen=True)
class Entry:
    """`use` is a model, a function, or the name of a design method."""

    use: Any
    tune: bool = False
    wire: Wire = None
    #: Of the design method, or else of tuning.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The name or path by which a command would find it, if it has one.
    source: str | None = None

    @property
    def method(self) -> str | None:
        return self.use if isinstance(self.use, str) else None

    @property
    def trained(self) -> bool:
        """Whether it depends on a seed."""
        return self.tune or self.method not in (None, *_EXACT_METHODS)

    def check(self, place: str) -> None:
        if self.method and (self.tune or self.wire):
            raise FuzzyctlError(f"{place}: '{self.method}' is designed here: no `tune` or `wire`")
        own = options_of(self.method) if self.method else [*_TUNING] * self.tune
        checks.known(self.options, place, "option", [x for x in own if x not in _SET_BY_THE_STUDY])

    def train(self, arena: Arena, seed: int, budget: int, progress: Progress | None) -> Training:
        plant, began = arena.plant, time.perf_counter()
        scenario = arena.for_training if self.trained else arena.scenario
        if self.tune:
            task = tuning.set_task(plant, self.use, [scenario], seed, budget, progress, self.wire)
            account: Any = tuning.tune(task, self.use, **{**_TUNING, **self.options})
            model = account.model
        elif self.method:
            offered = {"budget": budget, "progress": progress}
            shared: Any = {key: x for key, x in offered.items() if key in options_of(self.method)}
            model = design_controller(plant, self.method, scenario, seed, **shared, **self.options)
            account = getattr(model, "training", None)
        else:
            return Training(self.use)
        if account and account.interrupted:  # half a training must not pass for a whole one
            raise KeyboardInterrupt
        spent = (account.steps, account.teacher or "") if account else ()
        return Training(model, time.perf_counter() - began, *spent)
