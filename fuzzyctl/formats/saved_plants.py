"""Identified plants as versioned JSON."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.saved_models import (
    Document,
    Saved,
    SavedModel,
    describe,
    read_document,
    write_document,
)
from fuzzyctl.learn.identification.first_state import States
from fuzzyctl.learn.identification.lags import Lags
from fuzzyctl.learn.identification.plant import IdentifiedPlant, Narx

_LONGEST_DELAY = 10_000


class SavedSignal(Saved):
    name: str
    logged: tuple[float, float]
    rest: float


class SavedInput(SavedSignal):
    delay: NonNegativeInt = Field(le=_LONGEST_DELAY)


class SavedOutput(SavedSignal):
    bounds: tuple[float, float] | None
    tail: list[float]


class SavedStates(Saved):
    mean: list[float]
    whitening: list[list[float]]
    noise: list[PositiveFloat]


class PlantDocument(Document):
    format: Literal["fuzzyctl plant"]
    dt: PositiveFloat
    lags: PositiveInt
    inputs: list[SavedInput]
    outputs: list[SavedOutput] = Field(min_length=1)
    model: SavedModel
    usual: SavedStates | None

    def build(self) -> Narx:
        model, signals = self.model.build(), [*self.outputs, *self.inputs]
        if (
            len(model.inputs) != self.lags * len({signal.name for signal in signals})
            or list(model.outputs) != [output.name for output in self.outputs]
            or any(len(output.tail) != self.lags for output in self.outputs)
            or (self.usual and not self._fits(self.usual))
        ):
            raise FuzzyctlError("its model does not match its lags, inputs and outputs")
        return Narx(
            model,
            Lags(self.lags, tuple(each.delay for each in self.inputs)),
            tuple(each.name for each in self.inputs),
            self.dt,
            {signal.name: signal.logged for signal in signals},
            np.array([output.bounds or (-np.inf, np.inf) for output in self.outputs]),
            {signal.name: signal.rest for signal in signals},
            np.array([output.tail for output in self.outputs]).T,
            States(*(np.array(part) for _, part in self.usual)) if self.usual else None,
        )

    def _fits(self, usual: SavedStates) -> bool:
        sizes = {len(usual.mean), len(usual.whitening), *map(len, usual.whitening)}
        return sizes == {self.lags * len(self.outputs)} and len(usual.noise) == len(self.outputs)


def save_plant(narx: Narx, path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise FuzzyctlError(f"cannot write {path}: an identified plant is saved as .json")
    common = {n: {"name": n, "logged": narx.logged[n], "rest": narx.rest[n]} for n in narx.logged}
    delays = zip(narx.inputs, narx.lags.delays, strict=True)
    outputs = zip(narx.model.outputs, narx.bounds.tolist(), narx.tail.T.tolist(), strict=True)
    content = {
        "format": "fuzzyctl plant",
        "version": 1,
        "dt": narx.dt,
        "lags": narx.lags.order,
        "inputs": [common[name] | {"delay": delay} for name, delay in delays],
        "outputs": [
            common[name] | {"bounds": bounds if np.isfinite(bounds).all() else None, "tail": tail}
            for name, bounds, tail in outputs
        ],
        "model": describe(narx.model),
        "usual": narx.usual and {key: part.tolist() for key, part in narx.usual._asdict().items()},
    }
    write_document(PlantDocument.model_validate(content), path)


def read_saved_plant(path: Path) -> IdentifiedPlant:
    return read_document(
        PlantDocument, path, lambda document: IdentifiedPlant(document.build(), name=path.stem)
    )
