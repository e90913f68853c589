"""Jumps in the control surface. A model built only of continuous parts has none."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from fuzzyctl.checking.findings import Finding, spell
from fuzzyctl.checking.supports import ABRUPT_NORMS
from fuzzyctl.checking.surface import Span, Surface
from fuzzyctl.fuzzy.formulas import COMPARISONS
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Call, Expression, Number, names_in, parts
from fuzzyctl.fuzzy.shapes import FuzzySet, Polyline

_JUMPING = {*COMPARISONS, "sign", "floor", "ceil", "round", "mod", "tan", "atan2"}
_LEAST_JUMP = 1e-5  # of a set's height, or of an output's spread
_HALVINGS = 64


def jumps(surface: Surface, model: FuzzyModel) -> Iterator[Finding]:
    proved = is_continuous(model)
    # Against the far tail of a curve, a rule can take over between one number and the next.
    has_tails = not all(isinstance(shape, Polyline) for shape, _ in _tested_sets(model))
    for name in model.outputs:
        found = _find_jump(surface, name) if has_tails or not proved else None
        claim = f"'{name}' is continuous wherever rules fire"
        yield found or surface.answer("jump", name, claim, "proved" if proved else "undecided")


def is_continuous(model: FuzzyModel) -> bool:
    """True is a proof. False means only that some part may jump."""
    base, blocks = model.base, {rule.block for rule in model.rules}
    inferences = [base.inference_of(owner) for owner in (*blocks, *base.variables)]
    formulas = [x for v in base.variables for t in v.terms for x in t.arguments]
    formulas += filter(None, [v.computed_from for v in base.variables])
    formulas += filter(None, [rule.weight for rule in base.rules])
    formulas += [c.value for r in base.rules for c in r.conclusions if isinstance(c.value, Call)]
    return not (
        any(block and block.activation for block in blocks)
        or any(i.defuzzify not in ("centroid", "weighted_sum") for i in inferences)
        or any(norm in astuple(i) for i in inferences for norm in ABRUPT_NORMS)
        or any(_may_jump(part, model) for formula in formulas for part in parts(formula))
        or any(has_edge(shape, span) for shape, span in _tested_sets(model))
    )


def _tested_sets(model: FuzzyModel) -> list[tuple[FuzzySet, Span | None]]:
    tested = {(c.variable, c.term) for c in model.base.tested if not c.concluded}
    return [(model.engine.sets[name][term], model.engine.spans[name]) for name, term in tested]


def _may_jump(part: Expression, model: FuzzyModel) -> bool:
    """A pole counts, since a clip turns it into a jump."""
    if not isinstance(part, Call):
        return False
    others = part.arguments[1:]
    if part.function == "/":
        return not {*names_in(others)} <= model.engine.constants.keys()
    if part.function in ("^", "pow"):
        return not (isinstance(others[0], Number) and others[0].value > 0)
    return part.function in _JUMPING


def has_edge(shape: FuzzySet, span: Span | None) -> bool:
    """A set is smooth between its knots, so a vertical edge can only stand on one."""
    knots = np.array(shape.knots(-np.inf, np.inf))
    sides = [np.nextafter(knots, -np.inf), knots, np.nextafter(knots, np.inf)]
    with np.errstate(all="ignore"):
        degrees = [shape.degree(np.clip(x, *span) if span else x) for x in sides]
    return bool((np.ptp(degrees, axis=0) > _LEAST_JUMP * np.max(degrees, initial=0)).any())


def _find_jump(surface: Surface, name: str) -> Finding | None:
    """Halve short steps, keeping the half that changes more, until their ends are neighbours."""
    steps = [surface.steps_along(row, 64) for row in range(len(surface.model.inputs))]
    left, right = map(np.hstack, zip(*steps, strict=True))
    before, after = (surface.values(points)[name] for points in (left, right))
    least = _LEAST_JUMP * surface.spread(name)
    for _ in range(_HALVINGS):
        middle = (left + right) / 2
        between = surface.values(middle)[name]
        lower = abs(between - before) > abs(after - between)
        left, before = np.where(lower, left, middle), np.where(lower, before, between)
        right, after = np.where(lower, middle, right), np.where(lower, between, after)
        steep = abs(after - before) > least
        if not steep.any():
            return None
        left, right, before, after = (x[..., steep].copy() for x in (left, right, before, after))
    best = abs(after - before).argmax()
    at, other = surface.named(left[:, best]), surface.named(right[:, best])
    moved = max(at, key=lambda key: other[key] - at[key])
    change = f"from {before[best]:.6g} to {after[best]:.6g}"
    message = f"'{name}' jumps {change} at {spell(at)}, as '{moved}' rises"
    return surface.answer("jump", name, message, at=at, other=other)
