"""The plots of terms, and what a drag of one of their points does to the text."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.language.patching import patched_text
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.rulebase import Number, Term, Variable
from fuzzyctl.printing import label
from fuzzyctl.studio.page_data import Data, numbers
from fuzzyctl.views.terms import drawable_terms, outline

#: In these, a centre is followed by a width, whose point stands that far to the right.
_CENTRED = ("gaussian", "bell")
#: In these, each place on the axis is followed by a degree, a slope or some other width.
_PAIRED = ("points", "gaussian_product", "cosine", "spike")
_STEPS = 200  # a drag stops at round numbers, at least so many in the range


def term_plots(engine: Engine) -> Iterator[Data]:
    for variable in engine.base.variables:
        if terms := drawable_terms(engine, variable):
            yield {
                "name": variable.name,
                "label": label(variable.name, variable.unit),
                "range": variable.range,
                "terms": [_term_plot(engine, variable, term) for term in terms],
            }


def _term_plot(engine: Engine, variable: Variable, term: Term) -> Data:
    x, degree = outline(engine, variable, term)
    shape = engine.sets[variable.name].get(term.name)
    handles = [
        {"index": index, "x": place, "y": float(shape.degree(place)) if shape else 1}
        for index, place in _points(engine, term).items()
        if isinstance(term.arguments[index], Number)  # a formula is its author's to change
    ]
    return {"name": term.name, "x": numbers(x), "y": numbers(degree), "handles": handles}


def _points(engine: Engine, term: Term) -> dict[int, float]:
    """The place on the axis that each argument stands for, if it stands for one."""
    if term.shape == "curve":
        return {}
    values = [float(evaluate(argument, engine.constants)) for argument in term.arguments]
    if term.shape in _CENTRED:
        return {0: values[0], 1: values[0] + values[1]}
    is_paired = term.shape in _PAIRED or str(term.shape).startswith("sigmoid")
    return dict(list(enumerate(values))[:: 2 if is_paired else 1])


def dragged(engine: Engine, variable: str, term: str, index: int, to: float, alone: bool) -> str:
    """The text with a point moved. Others at its place go with it, so a partition stays one."""
    base, owner = engine.base, engine.base.variable[variable]
    points = {each: _points(engine, each) for each in drawable_terms(engine, owner)}
    held = next(each for each in points if each.name == term)
    start, moving = points[held][index], {held: [index]}
    if not alone and not _is_width(held, index):
        moving = {each: _indices_at(start, each, points[each]) for each in points}
    fixed = [x for each in moving for x in _obstacles(each, points[each], moving[each])]
    low, high = owner.range or (0, max(abs(x) for xs in points.values() for x in xs.values()) or 1)
    digits = -math.floor(math.log10((high - low) / _STEPS))
    to = _short_of(fixed, start, min(max(to, low), high) if owner.range else to, digits)
    if _is_width(held, index):
        to = round(to - points[held][0], digits) or 10.0**-digits
    terms = tuple(_with_value(each, moving.get(each, []), to) for each in owner.terms)
    variables = tuple(replace(v, terms=terms) if v is owner else v for v in base.variables)
    text = base.source and patched_text(replace(base, variables=variables), base.source)
    if not text:
        raise FuzzyctlError(f"that point of '{term}' cannot stand at {to:g}")
    return text


def _is_width(term: Term, index: int) -> bool:
    return term.shape in _CENTRED and index == 1


def _indices_at(place: float, term: Term, points: dict[int, float]) -> list[int]:
    return [i for i in points if term.arguments[i] == Number(place) and not _is_width(term, i)]


def _obstacles(term: Term, points: dict[int, float], moving: list[int]) -> Iterator[float]:
    """A term's points keep their order, even the two of a vertical edge."""
    for index, x in points.items():
        if moving and index not in moving and not _is_width(term, index):
            yield math.nextafter(x, math.inf if index > moving[0] else -math.inf)


def _short_of(fixed: list[float], start: float, to: float, digits: int) -> float:
    """The round number nearest to `to` that a point can reach without meeting a fixed one."""
    step = 10.0**-digits
    low = max((x + step for x in fixed if x < start), default=-math.inf)
    high = min((x - step for x in fixed if x > start), default=math.inf)
    return round(min(max(to, low), high), digits) + 0.0 if low <= high else start


def _with_value(term: Term, indices: list[int], value: float) -> Term:
    arguments = [Number(value) if i in indices else x for i, x in enumerate(term.arguments)]
    return replace(term, arguments=tuple(arguments))
