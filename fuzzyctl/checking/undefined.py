"""Inputs at which a formula has no value, such as the root of a negative number."""

from collections.abc import Iterator

import numpy as np

from fuzzyctl.checking.findings import Finding, spell
from fuzzyctl.checking.surface import Surface
from fuzzyctl.compiler.faults import Fault, caught, fault_code
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.program import Program
from fuzzyctl.errors import NoRuleFires
from fuzzyctl.fuzzy.model import FuzzyModel


def undefined(surface: Surface, model: FuzzyModel) -> Iterator[Finding]:
    """These are sought among samples, so finding none proves nothing."""
    variables, outputs = model.base.variables, model.engine.output_rules.values()
    computes = any(variable.computed_from for variable in variables)
    if not computes and not any(rules.conclusions.has_formulas for rules in outputs):
        return
    faults: list[Fault] = []

    def first_fault(*inputs: Value) -> Value:
        with caught() as traced:
            model.step((), inputs, 1.0)
        faults.extend(traced)
        return fault_code(traced)

    # Round numbers read better, and are where a divisor is usually zero.
    rounded = [surface.samples.round(digits) for digits in (0, 1, 2)]
    points = np.clip(np.hstack([*rounded, surface.samples]), surface.lows, surface.highs)
    (codes,) = Program(first_fault, len(points)).run(points.shape[1], points)
    for code, fault in enumerate(faults, start=1):
        if fault.error is not NoRuleFires and (found := codes == code).any():
            at = surface.named(points[:, found.argmax()])
            name = next(v.name for v in variables if f" '{v.name}' " in fault.reason)
            yield surface.answer("undefined", name, f"{fault.reason} at {spell(at)}", at=at)
