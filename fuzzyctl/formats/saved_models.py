"""Models as versioned JSON.

Another kind of file, such as an identified plant, is a subclass of `Document` with its own
`format` and a `SavedModel` among its fields. `read_document` and `write_document` serve it too.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from fuzzyctl.control.linear_controller import LinearController
from fuzzyctl.control.neural import NeuralController
from fuzzyctl.control.parts import Part
from fuzzyctl.control.pid import PID
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import check_size, read_text, write_whole
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.writer import format_rules
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.learn.fuzzy.features import as_network
from fuzzyctl.learn.online import RLS
from fuzzyctl.model import Model
from fuzzyctl.neural.decision import Decision
from fuzzyctl.neural.kernels import Kernel
from fuzzyctl.neural.layers import Layers
from fuzzyctl.neural.network import Network
from fuzzyctl.neural.radial import Radial
from fuzzyctl.neural.scaling import Scaling


class Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SavedInput(Saved):
    name: str
    centre: float
    spread: PositiveFloat


class SavedNetwork(Saved):
    kind: Literal["network"] = "network"
    inputs: list[SavedInput] = Field(min_length=1)
    outputs: list[str] = Field(min_length=1)
    ranges: dict[str, tuple[float, float]]
    hidden: Layers | Radial | Kernel = Field(discriminator="kind")
    parameters: list[float]

    def build(self) -> Network:
        names = [each.name for each in self.inputs]
        if len(set(names)) < len(names) or len(set(self.outputs)) < len(self.outputs):
            raise FuzzyctlError("two inputs or two outputs have the same name")
        scaling = Scaling(*np.array([(each.centre, each.spread) for each in self.inputs]).T)
        return Network(self.hidden, names, self.outputs, self.parameters, scaling, self.ranges)


class SavedDecision(Saved):
    kind: Literal["decision"] = "decision"
    output: str
    classes: list[int | float | str] = Field(min_length=2)
    scores: SavedNetwork

    def build(self) -> Decision:
        return Decision(self.scores.build(), self.output, self.classes)


class SavedRules(Saved):
    kind: Literal["rules"] = "rules"
    text: str

    def build(self) -> FuzzyModel:
        return FuzzyModel(parse_rules(self.text))


#: JSON has no infinity, so null stands for no limit.
Limit = Annotated[float | None, BeforeValidator(lambda x: None if x in (-np.inf, np.inf) else x)]


class SavedPID(Saved):
    kind: Literal["pid"] = "pid"
    kp: list[float]
    ki: list[float]
    kd: list[float]
    n: list[float]
    b: list[float] | None = None
    c: list[float] | None = None
    loops: dict[str, str] | None
    limits: dict[str, tuple[Limit, Limit]]
    bias: dict[str, float]

    def build(self) -> PID:
        return PID(**self.model_dump(exclude={"kind"}))


class SavedLinearController(Saved):
    kind: Literal["linear_controller"] = "linear_controller"
    inputs: list[str] = Field(min_length=1)
    limits: dict[str, tuple[Limit, Limit]] = Field(min_length=1)
    ranges: dict[str, tuple[float, float]]
    dt: float
    law: list[list[float]]
    gain: list[list[float]]
    first: list[list[float]]
    update: list[list[float]]

    def build(self) -> LinearController:
        return LinearController(**self.model_dump(exclude={"kind"}))


class SavedPart(Saved):
    model: SavedNetwork | SavedRules = Field(discriminator="kind")
    #: The forgetting factor and the first covariance, if it adapts.
    rls: tuple[float, float] | None

    def build(self) -> Part:
        model = self.model.build()
        network = as_network(model) if isinstance(model, FuzzyModel) else model
        return Part(network, RLS(*self.rls) if self.rls else None)


class SavedNeuralController(Saved):
    kind: Literal["neural_controller"] = "neural_controller"
    scheme: str
    inputs: tuple[str, str]
    output: str
    parts: dict[str, SavedPart]
    lags: tuple[PositiveInt, PositiveInt]
    limits: tuple[float, float]
    rest: float
    gain: float
    span: tuple[float, float]
    pole: float
    blend: float = Field(0.0, ge=0)
    eases: bool = False
    holdback: float = Field(0.0, ge=0, lt=1)

    def build(self) -> NeuralController:
        parts = {role: part.build() for role, part in self.parts.items()}
        return NeuralController(parts, **self.model_dump(exclude={"kind", "parts"}))


SavedModel = Annotated[
    SavedNetwork
    | SavedDecision
    | SavedRules
    | SavedPID
    | SavedLinearController
    | SavedNeuralController,
    Field(discriminator="kind"),
]


class Document(Saved):
    format: str
    version: Literal[1]


class ModelDocument(Document):
    format: Literal["fuzzyctl model"]
    model: SavedModel


T = TypeVar("T")
AnyDocument = TypeVar("AnyDocument", bound=Document)


def describe(model: Model) -> SavedModel:
    """What is stored of a model. Its `build` makes the model again."""
    if isinstance(model, FuzzyModel):
        return SavedRules(text=format_rules(model.base))
    if isinstance(model, PID):
        return SavedPID(**model.settings)
    if isinstance(model, LinearController):
        return SavedLinearController(**model.settings)
    if isinstance(model, NeuralController):
        parts = {role: _part(part) for role, part in model.parts.items()}
        return SavedNeuralController(parts=parts, **model.settings)
    if isinstance(model, Decision):
        output, classes = model.outputs[0], list(model.classes)
        return SavedDecision(output=output, classes=classes, scores=_network(model.scores))
    if not isinstance(model, Network):
        raise FuzzyctlError(f"a {type(model).__name__} cannot be saved as JSON")
    return _network(model)


def _part(part: Part) -> SavedPart:
    rls = (part.rule.forgetting, part.rule.covariance) if part.rule else None
    return SavedPart.model_validate({"model": describe(part.model), "rls": rls})


def _network(model: Network) -> SavedNetwork:
    assert isinstance(model.hidden, Layers | Radial | Kernel)
    scaled = zip(model.inputs, *model.scaling, strict=True)
    return SavedNetwork(
        inputs=[SavedInput(name=name, centre=c, spread=s) for name, c, s in scaled],
        outputs=list(model.outputs),
        ranges=model.ranges,
        hidden=model.hidden,
        parameters=model.parameters.tolist(),
    )


def write_document(document: Document, path: Path) -> None:
    content = document.model_dump_json(indent=1).encode() + b"\n"
    check_size(str(path), len(content))  # or it could never be read
    write_whole(path, content)


def read_document(schema: type[AnyDocument], path: Path, build: Callable[[AnyDocument], T]) -> T:
    text = read_text(path).removeprefix("\ufeff")
    try:
        return build(schema.model_validate_json(text))
    except FuzzyctlError as error:
        raise FuzzyctlError(f"cannot read {path}: {error}") from None
    except ValidationError as error:
        faults = {".".join(map(str, fault["loc"])): fault for fault in error.errors()}
    if "format" in faults:
        (expected,) = get_args(schema.model_fields["format"].annotation)
        reason = f"it is not a {expected}"
    elif "version" in faults and isinstance(faults["version"]["input"], int):
        reason = f"it has version {faults['version']['input']}, which needs a later fuzzyctl"
    else:
        place, fault = next(iter(faults.items()))
        reason = f"{place}: {fault['msg']}".removeprefix(": ")
    raise FuzzyctlError(f"cannot read {path}: {reason}")


def save_json(model: Model, path: Path) -> None:
    write_document(ModelDocument(format="fuzzyctl model", version=1, model=describe(model)), path)


def read_json(path: Path) -> Model:
    return read_document(ModelDocument, path, lambda document: document.model.build())
