"""A study as its author describes it, in Python or in a TOML file, checked whole."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from fuzzyctl.compiler.trees import leaves
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.formats.files import read_text
from fuzzyctl.formats.values import profile
from fuzzyctl.simulation.scenario import PROFILED, Scenario

_RANGED = ("initial", "uncertainty")
_SCENARIO_KEYS = [field.name for field in fields(Scenario) if field.name != "network"]


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @classmethod
    def checked(cls, data: Mapping[str, Any], place: str) -> Self:
        """Every mistake is told at once, each with its key."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            lines = [f"{place}: {cls._explain(fault)}" for fault in error.errors()]
            raise FuzzyctlError("\n".join(lines)) from None

    @classmethod
    def _explain(cls, fault: Any) -> str:
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            valid = (Contender if fault["loc"][1:] else cls).model_fields
            return f"unknown key '{key}'; {hint(fault['loc'][-1], valid)}"
        return f"{key}: {fault['msg'].removeprefix('Value error, ')}"


class Settings(Checked):
    """None leaves the choice to the study, which asks less of a plant that runs in Python."""

    seed: int = Field(0, ge=0, le=2**32)
    seeds: int = Field(5, ge=1, le=999)
    episodes: int | None = Field(None, ge=1, le=1_000_000)
    budget: int | None = Field(None, ge=1)
    level: float = Field(0.05, gt=0, lt=1)
    negligible: float = Field(0.001, ge=0)
    #: None for the usual ones.
    sweeps: dict[str, list[float]] | None = None

    @field_validator("sweeps", mode="before")
    @classmethod
    def _on_or_off(cls, sweeps: Any) -> Any:
        return None if sweeps is True else {} if sweeps is False else sweeps

    @property
    def training_seeds(self) -> range:
        """None of them is the seed of the test episodes."""
        return range(1000 * self.seed + 1, 1000 * self.seed + 1 + self.seeds)


class Contender(Checked):
    use: Any
    tune: bool = False
    wire: dict[str, str] = {}
    options: dict[str, Any] = {}


class StudyFile(Settings):
    plant: str
    params: dict[str, float] = {}
    scenario: dict[str, Any] = {}
    controllers: dict[str, Contender] | None = None

    @field_validator("controllers", mode="before")
    @classmethod
    def _spelt_out(cls, controllers: Any) -> Any:
        if isinstance(controllers, list):
            controllers = {str(name): name for name in controllers}
        if not isinstance(controllers, dict):
            return controllers
        return {name: x if isinstance(x, dict) else {"use": x} for name, x in controllers.items()}

    @field_validator("scenario")
    @classmethod
    def _known(cls, scenario: dict[str, Any]) -> dict[str, Any]:
        unknown = [key for key in scenario if key not in _SCENARIO_KEYS]
        if faults := [f"unknown key '{key}'; {hint(key, _SCENARIO_KEYS)}" for key in unknown]:
            raise ValueError(" ".join(faults))
        return scenario

    def read_scenario(self, folder: Path) -> Scenario:
        """Text is a profile, and a pair in `initial` or `uncertainty` is a range."""

        def read(keyword: str, value: Any, place: str) -> Any:
            if isinstance(value, dict):
                return {name: read(keyword, x, f"{place}.{name}") for name, x in value.items()}
            if (keyword, value) == ("uncertainty", "all"):
                return True
            if isinstance(value, list) and keyword in _RANGED:
                return tuple(value)
            if not (isinstance(value, str) and keyword in PROFILED):
                return value
            try:
                return profile(str(folder / value) if _file_in(folder, value) else value)
            except FuzzyctlError as error:
                raise FuzzyctlError(f"{place}: {error}") from None

        return Scenario(
            **{key: read(key, x, f"scenario.{key}") for key, x in self.scenario.items()}
        )


def read_study(path: Path) -> tuple[StudyFile, str]:
    text = read_text(path).removeprefix("\ufeff")
    try:
        return StudyFile.checked(tomllib.loads(text), str(path)), text
    except tomllib.TOMLDecodeError as error:
        raise FuzzyctlError(f"{path}: {error}") from None


def files_read_by(path: Path) -> list[Path]:
    """The plant, controllers and tables that a study file names."""
    texts = [x for x in leaves(read_study(path)[0].model_dump()) if isinstance(x, str)]
    return [file for text in texts if (file := _file_in(path.parent, text))]


def _file_in(folder: Path, text: str) -> Path | None:
    """The file that `FILE` or `FILE:COLUMN` names, if there is one."""
    paths = folder / text, folder / text.rpartition(":")[0]
    return next(filter(os.path.isfile, paths), None)
