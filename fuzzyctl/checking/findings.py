"""An answer to one question about a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fuzzyctl.errors import Place

Point = dict[str, float]


@dataclass(frozen=True)
class Finding:
    """The verdict is on the claim that all is well, so a gap is "refuted".

    `at` is a witness, and `other` the second point of a jump, a fall or a mirror. `memory` has
    the values that the witness assumes for calls such as `derivative(x)`. A gap's `region` is its
    extent in the variables that the rules test.
    """

    kind: str
    message: str
    place: Place | None = None
    verdict: Literal["proved", "refuted", "undecided"] = "refuted"
    variable: str | None = None
    at: Point | None = None
    other: Point | None = None
    memory: Point | None = None
    region: dict[str, tuple[float, float]] | None = None

    def summary(self) -> dict[str, Any]:
        place = self.place
        where = place and {"file": place.source.name, "line": place.line, "column": place.column}
        return vars(self) | {"place": where}

    def __str__(self) -> str:
        labels = {
            "refuted": f"{self.kind}:",
            "undecided": "undecided: whether",
            "proved": "proved:",
        }
        place = f"{self.place!r}: " if self.place else ""
        return f"{place}{labels[self.verdict]} {self.message}"


def spell(point: Mapping[str, float]) -> str:
    """With every digit, so that a witness can be pasted into `fuzzyctl eval`."""
    return " ".join(f"{name}={x!r}".removesuffix(".0") for name, x in point.items())
