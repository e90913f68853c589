"""Draws the terms of a variable."""

import math
from typing import Any

import numpy as np

from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.rulebase import Term, Variable, names_in, parts
from fuzzyctl.fuzzy.shapes import Polyline
from fuzzyctl.printing import label

_POINTS = 401
_MOST_NAMES = 15
_LEGEND_WIDTH = 64  # characters


def drawable(engine: Engine) -> list[Variable]:
    return [variable for variable in engine.base.variables if drawable_terms(engine, variable)]


def draw_terms(axes: Any, engine: Engine, variable: Variable) -> None:
    """Sets are areas and singletons are stems. A formula has no picture."""
    terms, lines = drawable_terms(engine, variable), []
    for term in terms:
        x, degree = outline(engine, variable, term)
        stem = {"marker": "o", "markevery": [1], "clip_on": False} if x[0] == x[-1] else {}
        lines += axes.plot(x, degree, **stem)
        axes.fill_between(x, degree, color=lines[-1].get_color(), alpha=0.1, linewidth=0)
    if variable.range:
        axes.update_datalim([(end, 0) for end in variable.range])
    axes.margins(x=0.02)
    axes.set(xlabel=label(variable.name, variable.unit), ylim=(0, 1.05), yticks=[0, 0.5, 1])
    if len(terms) <= _MOST_NAMES:
        names = [term.name for term in terms]
        columns = math.ceil(len(names) / legend_rows(terms))
        order = sorted(range(len(names)), key=lambda i: i % columns)  # legends fill by column
        lines, names = [lines[i] for i in order], [names[i] for i in order]
        spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1, "borderpad": 0}
        axes.legend(lines, names, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1), **spacing)


def legend_rows(terms: list[Term]) -> int:
    widths = [4 + len(term.name) for term in terms]
    if sum(widths) <= _LEGEND_WIDTH or len(terms) > _MOST_NAMES:
        return 1
    return math.ceil(len(terms) / max(1, _LEGEND_WIDTH // max(widths)))


def drawable_terms(engine: Engine, variable: Variable) -> list[Term]:
    def is_constant(term: Term) -> bool:
        remembers = any((variable.name, p) in engine.memories for p in parts(term.arguments[0]))
        return {*names_in(term.arguments)} <= engine.constants.keys() and not remembers

    return [term for term in variable.terms if term.shape or is_constant(term)]


def outline(engine: Engine, variable: Variable, term: Term) -> tuple[Any, Any]:
    shape = engine.sets[variable.name].get(term.name)
    if shape is None:
        return [evaluate(term.arguments[0], engine.constants)] * 2, [0, 1]
    low, high = variable.range or (-1.0, 1.0)
    # With each knot and the points just beside it, narrow peaks and vertical edges are exact.
    beside = np.add.outer(shape.knots(low, high), np.array([-1e-9, 0, 1e-9]) * (high - low))
    even = np.linspace(low, high, 2 if isinstance(shape, Polyline) else _POINTS)
    x = np.union1d(even, beside.clip(low, high))
    with np.errstate(all="ignore"):
        return x, np.broadcast_to(shape.degree(x), x.shape)
