"""All the questions about a model, and their answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fuzzyctl.checking.findings import Finding
from fuzzyctl.checking.gaps import Coverage
from fuzzyctl.checking.jumps import jumps
from fuzzyctl.checking.monotonicity import DIRECTIONS, monotonicity
from fuzzyctl.checking.reach import Reach, reach
from fuzzyctl.checking.rules import clashes, dead_rules, unused_terms
from fuzzyctl.checking.supports import Supports
from fuzzyctl.checking.surface import Surface, without_memory
from fuzzyctl.checking.symmetry import symmetry
from fuzzyctl.checking.undefined import undefined
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model
from fuzzyctl.printing import plain
from fuzzyctl.simulation import checks

if TYPE_CHECKING:
    from fuzzyctl.checking.loop import LoopReport

Monotonic = str | Sequence[str] | Mapping[str, str]


class Report(list[Finding]):
    """The findings, which are none for a sound and complete rule base.

    A claim that could not be decided is a finding of the kind "undecided". The exception is
    continuity, which is not always wanted: it is only listed in `undecided`.
    """

    def __init__(
        self, answers: Iterable[Finding], surface: Surface | None, loop: "LoopReport | None"
    ) -> None:
        answers = [*answers, *(loop.findings if loop else ())]
        self.loop, self._surface = loop, surface
        self.proved = [a for a in answers if a.verdict == "proved"]
        self.undecided = [a for a in answers if a.verdict == "undecided"]
        self.extend(a for a in answers if a.verdict == "refuted")
        self.extend(replace(a, kind="undecided") for a in self.undecided if a.kind != "jump")

    @cached_property
    def ranges(self) -> dict[str, Reach]:
        """What each output can reach. It is worked out when it is first read."""
        surface = self._surface
        return {name: reach(surface, name) for name in surface.model.outputs} if surface else {}

    @property
    def assumptions(self) -> list[str]:
        return [*self._surface.assumptions()] if self._surface else []

    def summary(self) -> dict[str, Any]:
        lists = {"findings": self, "proved": self.proved, "undecided": self.undecided}
        return {key: [answer.summary() for answer in each] for key, each in lists.items()} | {
            "ranges": plain(self.ranges),
            "assumptions": self.assumptions,
            "loop": self.loop and self.loop.summary(),
        }

    def __str__(self) -> str:
        lines = [*map(str, self), *(str(a) for a in self.undecided if a.kind == "jump")]
        lines += [f"proved: {answer.message}" for answer in self.proved]
        lines += [f"'{name}' reaches {found}" for name, found in self.ranges.items()]
        lines += [f"assumed: {assumption}" for assumption in self.assumptions]
        lines += ["", str(self.loop)] if self.loop else []
        lines += ["", f"{len(self) or 'no'} finding{'s' * (len(self) != 1)}"]
        return "\n".join(lines).strip()

    def __repr__(self) -> str:
        title = f"<Report: {len(self)} found, {len(self.proved)} proved>"
        return "\n".join([title, *map(str, self)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook shows all that printing it would."""
        printer.text(str(self))


def check_model(
    model: Any,
    monotonic: Monotonic,
    mirror: bool,
    ranges: Mapping[str, Any] | None,
    seconds: float,
    loop: "LoopReport | None",
) -> Report:
    seconds = checks.positive(seconds, "the time limit")
    whole = model
    model = without_memory(model) if isinstance(model, FuzzyModel) else model
    if not isinstance(model, Model) or model.has_state or not model.inputs:
        if monotonic or mirror or not loop:
            raise FuzzyctlError("this controller has no fixed surface; check it with a plant")
        return Report([], None, loop)
    spans = checks.by_name(ranges, "ranges", "input", model.inputs, checks.span)
    surface, ways = Surface(model, spans, seconds), _directions(monotonic, model)
    answers = _about_rules(surface, model) if isinstance(model, FuzzyModel) else []
    covered = all(answer.verdict == "proved" for answer in answers if answer.kind == "gap")
    for name in model.outputs:
        answers += [
            monotonicity(surface, name, x, DIRECTIONS[way], covered) for x, way in ways.items()
        ]
        answers += [symmetry(surface, name)] if mirror else []
    return Report([_in_inputs_of(whole, answer) for answer in answers], surface, loop)


def _directions(monotonic: Monotonic, model: Model) -> Mapping[str, str]:
    if not isinstance(monotonic, Iterable):
        raise FuzzyctlError(f"monotonic names inputs, as in monotonic='{model.inputs[0]}'")
    named = [monotonic] if isinstance(monotonic, str) else monotonic
    ways = named if isinstance(named, Mapping) else dict.fromkeys(map(str, named), "either")
    checks.known(ways, "monotonic", "input", model.inputs)
    checks.known(map(str, ways.values()), "monotonic", "direction", DIRECTIONS)
    return ways


def _in_inputs_of(model: Model, found: Finding) -> Finding:
    """A witness on a model's surface, split into its real inputs and what it remembers."""
    if not (found.at and model.has_state):
        return found
    usual = {name: sum(model.ranges.get(name, ())) / 2 for name in model.inputs}
    at, other = (p and {n: p.get(n, x) for n, x in usual.items()} for p in (found.at, found.other))
    memory = {name: x for name, x in found.at.items() if name not in usual}
    return replace(found, at=at, other=other, memory=memory)


def _about_rules(surface: Surface, model: FuzzyModel) -> list[Finding]:
    supports = Supports(model, surface)
    names = [v.name for v in model.base.variables if v.role != "input" and not v.computed_from]
    gaps = [gap for name in names for gap in Coverage(surface, model, supports, name).findings()]
    return [
        *gaps,
        *undefined(surface, model),
        *dead_rules(model, supports),
        *clashes(model),
        *unused_terms(model),
        *jumps(surface, model),
    ]
