"""All that a check found, and the order in which it asks its questions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fuzzyctl.checking.findings import Finding
from fuzzyctl.checking.gaps import Coverage
from fuzzyctl.checking.supports import Supports
from fuzzyctl.checking.surface import Span, Surface, without_memory
from fuzzyctl.fuzzy.model import FuzzyModel


class Report(Sequence[Finding]):
    def __init__(self, answers: Iterable[Finding]) -> None:
        answers = list(answers)
        self._findings = [a for a in answers if a.verdict == "refuted" or a.kind == "undecided"]
        self.proved = [a for a in answers if a.verdict == "proved"]

    def __getitem__(self, index: Any) -> Any:
        return self._findings[index]

    def __len__(self) -> int:
        return len(self._findings)


def check_model(model: Any, ranges: Mapping[str, Span], seconds: float) -> Report:
    if not isinstance(model, FuzzyModel):
        return Report([])
    model = without_memory(model)
    surface = Surface(model, ranges, seconds)
    supports = Supports(model, surface.ranges)
    names = [v.name for v in model.base.variables if v.role != "input" and not v.computed_from]
    return Report(f for name in names for f in Coverage(surface, model, supports, name).findings())
