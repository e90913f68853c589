"""A variable as another tool's file describes it, and what that means in our terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from fuzzyctl.errors import Place, RuleFileError
from fuzzyctl.formats.foreign.imported_terms import (
    CURVES,
    OWN,
    curve_of,
    hull,
    numbers_of,
    numeric_term,
    renamed,
)
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number, Term, Variable

_FAR = 1e15  # where a lock ends, if its range is open on that side


@dataclass
class Draft:
    """`locked` is clamped to its range. `method` is a defuzzifier of `vocabulary.py`."""

    name: str
    role: Literal["input", "signal", "output"]
    place: Place | None = None
    range: tuple[float, float] | None = None
    terms: list[Term] = field(default_factory=list)
    locked: bool = False
    enabled: bool = True
    default: float | None = math.nan
    holds: bool = False
    method: str = "centroid"
    aggregate: str = "sum"

    @property
    def has_range(self) -> bool:
        return self.range is not None and 0 < self.range[1] - self.range[0] < math.inf

    @property
    def limits(self) -> tuple[float, float] | None:
        """What it is clamped to, if anything."""
        if not (self.locked and self.range and any(map(math.isfinite, self.range))):
            return None
        low, high = (math.copysign(_FAR, end) if math.isinf(end) else end for end in self.range)
        return (low, high) if low < high else None

    @property
    def is_weighted(self) -> bool:
        """Whether each rule concludes a point, so that nothing is integrated."""
        return self.role != "input" and (
            self.method.startswith("weighted") or all(map(_is_point, self.terms))
        )

    def reading(self) -> Expression:
        """What a formula sees of it."""
        own = Name(self.name)
        return Call("clip", (own, *map(Number, self.limits))) if self.limits else own

    def variable(self, inputs: Mapping[str, Expression]) -> Variable:
        """`inputs` has the reading of each input, in order."""
        if self.range and self.range[0] > self.range[1]:
            raise RuleFileError.at(self.place, f"the range of '{self.name}' runs from high to low")
        weighted, unbounded = self.is_weighted, not self.limits
        stated = self.range if self.has_range else None
        if weighted or self.role == "input":
            stated = self.limits or stated
        span = stated or hull(self.terms)
        terms = tuple(self._term(term, inputs, span, weighted) for term in self.terms)
        if self.role == "input":
            return Variable(self.name, "input", span, terms, unbounded=unbounded, place=self.place)
        default = self.default
        if not unbounded and default is not None and not math.isnan(default):
            default = min(max(default, span[0]), span[1])
        return Variable(
            self.name,
            self.role,
            span if stated or any(term.shape for term in terms) else None,
            terms,
            unbounded=unbounded and weighted,
            default="previous" if self.holds else default,
            first_default=default if self.holds else None,
            place=self.place,
        )

    def _term(
        self,
        term: Term,
        inputs: Mapping[str, Expression],
        span: tuple[float, float],
        weighted: bool,
    ) -> Term:
        if term.shape == "linear":
            term = replace(term, shape=None, arguments=(_linear(term, list(inputs)),))
        if term.shape in CURVES:
            term = replace(term, shape="curve", arguments=(curve_of(term),))
        is_lone_point = term.shape == "points" and len(term.arguments) == 2
        if weighted and (_is_point(term) or is_lone_point or term.shape == "function"):
            return Term(term.name, None, (renamed(term.arguments[0], inputs),), term.place)
        if self.role != "input" and _is_point(term):  # a set of no width has no area
            empty = numeric_term(term.name, "points", (span[0], 0, span[1], 0), term.place)
            return empty if term.shape else term
        if term.shape not in (None, "function", "curve"):
            return term
        own = Name(self.name)
        aliases = [self.name, OWN.name, *["x"] * (term.shape == "function")]
        formula = renamed(term.arguments[0], {**inputs, **dict.fromkeys(aliases, own)})
        return replace(term, shape="curve", arguments=(formula,))


def _is_point(term: Term) -> bool:
    if term.shape in (None, "linear"):
        return True
    numbers = numbers_of(term)
    if term.shape == "points":
        return len(set(numbers[::2])) == 1 and numbers[1] == numbers[-1] == 0
    return term.shape in ("triangle", "trapezoid") and len(set(numbers)) == 1


def _linear(term: Term, inputs: Sequence[str]) -> Expression:
    count, numbers = len(inputs), term.arguments
    if len(numbers) < max(count, 1) or any(x != Number(0) for x in numbers[count + 1 :]):
        message = f"a linear term takes {count + 1} numbers: one for each input, and a constant"
        raise RuleFileError.at(term.place, message)
    pairs = zip(numbers, inputs, strict=False)
    addends: list[Expression] = [Call("*", (k, Name(name))) for k, name in pairs if k != Number(0)]
    addends += [k for k in numbers[count : count + 1] if k != Number(0)]
    return Call("+", tuple(addends)) if len(addends) > 1 else [*addends, Number(0.0)][0]


def distinct(terms: Sequence[Term], keep_last: bool = False) -> list[Term]:
    """Of terms with one name, only the first or the last keeps it."""
    order = -1 if keep_last else 1
    names = unique([term.name or "term" for term in terms[::order]])[::order]
    pairs = zip(terms, names, strict=True)
    return [term if name == term.name else replace(term, name=name) for term, name in pairs]


def unique(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one."""
    taken = set(names)
    last: dict[str, int] = {}
    result = []
    for name in names:
        if name in last:
            original = name
            while name in taken:
                last[original] += 1
                name = f"{original}_{last[original]}"
            taken.add(name)
        last[name] = 1
        result.append(name)
    return result
